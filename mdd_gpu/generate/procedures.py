"""Prepares a procedure, and the routine that it is the public face of, for the templates."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mdd_gpu.generate import context as view
from mdd_gpu.generate.constants import NamedValues
from mdd_gpu.generate.languages import Cpp
from mdd_gpu.generate.lengths import LengthBuilder
from mdd_gpu.generate.naming import identifier
from mdd_gpu.generate.pipelines import PipelineBuilder
from mdd_gpu.generate.ranks import PartBuilder, spelled
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host, plan, splits
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Join, Move
from mdd_gpu.ir.plan import Advance, Replay, Staged, StreamStep, launches_in, runs_kernel
from mdd_gpu.ir.types import INT64, TYPES
from mdd_gpu.passes.pipelines import span_label

_UNSAFE = re.compile(r'[^ -~]|["\\]')  # a probe puts labels into JSON as they are
AnyKernel = view.Kernel | view.Pattern | view.Stencil | view.LibraryStep | view.OwnKernel
_Calling = ir.Invocation | plan.Fused | plan.Fill | Advance


@dataclass
class Callees:
    """The generated functions that steps call."""

    calls: Mapping[ir.Step, host.Call]
    kernels: Mapping[host.Launcher, AnyKernel]
    host_tasks: dict[str, view.HostTask] = field(default_factory=dict)
    initializers: dict[str, view.Initializer] = field(default_factory=dict)
    routines: dict[ir.Routine, view.Procedure] = field(default_factory=dict)


class ProcedureBuilder:
    def __init__(
        self, symbols: Symbols, callees: Callees, procedure: plan.Procedure, *names: str, is_traced: bool
    ) -> None:
        """A procedure that streams has a second name, for the function that does."""
        self.is_traced = is_traced
        self.symbols = symbols
        self.callees = callees
        self.procedure = procedure
        self.routine = routine = procedure.routine
        self.function_names = names
        self.inner_names = {name: self.inner_name(name) for name in names}
        self.context = view.Argument(symbols.context, symbols.scalar(symbols.context, INT64))
        steps = list(ir.walk(procedure.steps))
        called = {self.callee(step)[0] for step in steps if isinstance(step, _Calling) or runs_kernel(step)}
        filled = (buffer.filling for buffer in routine.buffers if buffer.filling in callees.initializers)
        called |= {callees.initializers[filling].name for filling in filled}
        called |= {
            symbols.constants[buffer].upload for buffer in routine.buffers if buffer in symbols.constants
        }
        self.locals = symbols.locals(symbols.language, called | {*names, *self.inner_names.values()})
        counters = [step.counter for step in steps if isinstance(step, ir.Loop) and step.counter]
        labels = dict.fromkeys(
            [
                *(each.name for each in (*routine.parameters, *procedure.buffers, *routine.constants)),
                *counters,
            ]
        )
        self.names = {label: self.locals.take(label) for label in labels}
        self.lengths = LengthBuilder(self)
        for buffer in self.lengths.own:
            self.names[buffer.length.name] = self.locals.take(identifier(f"{buffer.name}_length", "my"))
        if symbols.program.is_ranked:
            size = f"{symbols.context}.size"
            self.names[splits.RANK.name] = f"{symbols.context}.rank"
            self.names[splits.SIZE.name] = (
                f"static_cast<long long>({size})" if symbols.language is Cpp else size
            )
        self.parts = PartBuilder(self)
        self.printer = symbols.language(self.names, self.parts.name)
        self.used_storage = procedure.storage()
        in_rings = {place for step in steps if isinstance(step, Staged) for place in step.rings}
        on_device = {buffer for buffer, side in self.used_storage | in_rings if side == ir.DEVICE}
        self.device_names = {
            buffer: self.locals.take(identifier(f"d_{buffer.name}", "d"))
            for buffer in procedure.buffers
            if buffer in on_device or procedure.homes.get(buffer) == ir.DEVICE
        }
        self.anonymous_counters: list[str] = []
        self.used_scalars: set[str] = set()
        self.values = NamedValues(routine.constants)
        self.pipelines = PipelineBuilder(self)
        numbered = [step for step in steps if isinstance(step, StreamStep)]
        count = max((step.number + 1 for step in numbered if step.action == "use"), default=0)
        self.streams = (self.locals.take("streams"), count) if numbered else None

    def inner_name(self, name: str) -> str:
        """Users call a routine without a context. In Python only the function that streams is theirs."""
        is_streaming = name != self.function_names[0]
        if self.procedure.is_public and (self.symbols.language is Cpp or is_streaming):
            return self.symbols.private(f"{name}_with_context")
        return name

    def storage_name(self, buffer: ir.Buffer, side: ir.Side) -> str:
        return self.device_names[buffer] if side == ir.DEVICE else self.names[buffer.name]

    def note(self, expression: ex.Expr) -> ex.Expr:
        self.used_scalars.update(name.name for name in ex.names_in(expression))
        return expression

    def named(self, expression: ex.Expr) -> ex.Expr:
        """For a step, which sees the routine's constants."""
        return self.values.named(self.note(expression))

    def definitions(self) -> Iterator[view.Step]:
        for constant, value in self.values.definitions():
            name, of = self.names[constant.name], self.symbols.type(constant.type)
            yield view.Definition(constant.key, constant.doc, name, of, self.printer.text(value))

    def shape(self, buffer: ir.Buffer) -> tuple[str, ...]:
        return tuple(self.printer.extent(self.note(extent)) for extent in buffer.shape)

    def build(self) -> list[view.Procedure]:
        """The last is the one that takes arrays."""
        homes, owners = self.procedure.homes, self.procedure.owners
        steps = (*self.lengths.at_start(), *self.steps(self.procedure.steps, 0))
        steps = (*self.definitions(), *steps)
        storage = tuple(
            view.Storage(
                buffer.key,
                buffer.name,
                self.storage_name(buffer, side),
                self.symbols.type(buffer.type),
                self.shape(buffer),
                on_device=side == ir.DEVICE,
                pinned=buffer.memory == "pinned",
                owner=self.device_names[owners[buffer]] if side == ir.DEVICE and buffer in owners else "",
            )
            for side in ir.SIDES
            for buffer in sorted(
                self.procedure.buffers, key=lambda each: side == ir.DEVICE and each in owners
            )
            if (buffer, side) in self.used_storage
            and homes.get(buffer) != side
            and not (buffer in self.symbols.constants and side == ir.DEVICE)
        )
        routine, streamed = self.routine, self.procedure.streamed
        all_steps = list(ir.walk(self.procedure.steps))
        repeating = [step for step in all_steps if isinstance(step, ir.Loop | ir.Pipeline)]
        repeated = (step for outer in repeating for step in ir.walk(outer.steps))
        keeps_memory = self.procedure.keeps_scratch or any(
            isinstance(step, ir.Call | ir.Pipeline) for step in repeated
        )
        built = view.Procedure(
            routine.key,
            self.function_names[-1],
            self.inner_names[self.function_names[-1]],
            any(runs_kernel(step) or isinstance(step, ir.Call | ir.Pipeline | Move) for step in all_steps),
            routine.doc,
            self.procedure.is_public,
            self.parameters(streamed),
            (*storage, *self.lengths.own_storage()),
            self.locals.take("keeping") if keeps_memory else "",
            self.streams,
            steps,
        )
        if streamed:
            return [built, self.kept_apart(self.pipelines.with_arrays(built, self.function_names[0]))]
        return [replace(self.kept_apart(built), parts=self.parts.take_used())]

    def kept_apart(self, built: view.Procedure) -> view.Procedure:
        """On the CPU kernels work on the caller's arrays. An imported program has tested its own."""
        symbols, buffers = self.symbols, self.procedure.homes
        is_exposed = symbols.platform.runs_on_host and built.is_public and not symbols.program.program_sources
        if not is_exposed or len(buffers) < 2 or not any(buffer.writes for buffer in buffers):
            return built
        arrays = {
            buffer: view.Storage(
                buffer.key,
                buffer.name,
                self.names[buffer.name],
                symbols.type(buffer.type),
                self.shape(buffer),
                False,
                False,
            )
            for buffer in buffers
        }
        return replace(
            built,
            apart=self.locals.take("apart"),
            outputs=tuple(array for buffer, array in arrays.items() if buffer.writes),
            inputs=tuple(array for buffer, array in arrays.items() if not buffer.writes),
        )

    def parameters(self, streamed: Collection[ir.Buffer]) -> tuple[view.Variable, ...]:
        buffers = [
            self.pipelines.stream_parameter(buffer) if buffer in streamed else self.received(buffer, side)
            for buffer, side in self.procedure.homes.items()
        ]
        scalars = [
            self.symbols.scalar(self.names[each.name], each.type, used=each.name in self.used_scalars)
            for each in self.routine.parameters
            if not (streamed and each.name in self.routine.open_lengths)
        ]
        lengths = (
            self.symbols.pointer(self.lengths.name(cut), cut.length, ir.HOST) for cut in self.routine.cut
        )
        return (*buffers, *lengths, *scalars)

    def received(self, buffer: ir.Buffer, side: ir.Side) -> view.Variable:
        name, used = self.storage_name(buffer, side), (buffer, side) in self.used_storage
        if side == ir.HOST:
            return self.symbols.pointer(name, buffer, side, used=used)
        declaration = (
            f"{'mdd::DeviceBuffer' if buffer.writes else 'const mdd::View'}<{buffer.type.c}> &{name}"
        )
        return view.Variable(name, self.symbols.type(buffer.type), declaration, True, used, on_device=True)

    def steps(self, steps: Iterable[ir.Step], depth: int) -> tuple[view.Step, ...]:
        return tuple(built for step in steps for built in self.traced(step, self.step(step, depth)))

    def helper(self, step: ir.Step, function: str, *arguments: str) -> view.Invoke:
        """A call into the support code."""
        parameter = self.symbols.scalar("", INT64)
        return view.Invoke(
            step.key, step.doc, function, tuple(view.Argument(each, parameter) for each in arguments)
        )

    def runtime_call(self, step: ir.Step, function: str, *arguments: str) -> view.Invoke:
        return self.helper(step, self.printer.runtime + function, self.symbols.context, *arguments)

    def row(self, step: plan.Row) -> view.Invoke:
        given = self.device_names[step.item], self.device_names[step.stream], self.names[step.counter]
        if step.is_sink:
            return self.runtime_call(step, "put_row", *given, self.shape(step.stream)[0])
        return self.runtime_call(step, "take_row", *given)

    def traced(self, step: ir.Step, built: Iterable[view.Step]) -> Iterable[view.Step]:
        """With the calls of the probe that a traced run adds to the support code."""
        if not (self.is_traced and (label := span_label(step))):
            return built
        prefix = self.printer.runtime
        is_queued = not self.symbols.platform.runs_on_host and any(
            each.side == ir.DEVICE for each in step.accesses
        )
        begin = self.helper(step, f"{prefix}trace_begin", self.symbols.context, str(int(is_queued)))
        return [
            begin,
            *built,
            self.helper(
                step, f"{prefix}trace_end", json.dumps(_UNSAFE.sub("?", label)), json.dumps(step.key)
            ),
        ]

    def requirements(self, step: ir.Step) -> Iterator[view.Step]:
        """And the lengths that the step's results get, which the requirements of a fused step may read."""
        parts: Sequence[ir.Invocation | ir.Swap | ir.Terminal | plan.Row] = launches_in(step) or (
            [step] if isinstance(step, ir.Invocation | ir.Swap | ir.Terminal | plan.Row) else []
        )
        checked: set[ir.Requirement] = set()
        for part in parts:
            for need in (need for need in part.requirements if need not in checked):
                found, wanted = (self.printer.extent(self.named(e)) for e in (need.found, need.wanted))
                yield view.Require(step.key, "", found, wanted, need.subject)
                checked.add(need)
            for buffer, length in part.lengths if isinstance(part, ir.Invocation) else ():
                yield from self.lengths.setting(step, buffer, length)

    def step(self, step: ir.Step, depth: int) -> Iterator[view.Step]:
        key, doc = step.key, step.doc
        if isinstance(step, ir.Terminal):
            call = self.helper(step, self.pipelines.function(step), self.names[step.item.name])
            yield replace(call, is_source=isinstance(step, ir.Source))
            return
        yield from self.requirements(step)
        if isinstance(step, _Calling):
            yield self.invocation(step)
            for buffer in (buffer for launch in launches_in(step) for buffer in launch.cut):
                yield from self.lengths.resizing(step, buffer)
        elif isinstance(step, ir.Assign):
            yield from self.assignment(step)
        elif isinstance(step, plan.Copy) and step.by_value:
            value = self.printer.text(ex.Name(step.buffer.name, INT64, is_buffer=True))
            yield self.runtime_call(step, "send", self.device_names[step.buffer], value)
        elif isinstance(step, plan.Row):
            yield self.row(step)
        elif isinstance(step, Move):
            yield from self.parts.move(step)
        elif isinstance(step, Join):
            yield from self.parts.join(step)
        elif isinstance(step, plan.Copy):
            if step.to == ir.DEVICE:
                yield from self.lengths.resizing(step, step.buffer)
            names = self.names[step.buffer.name], self.device_names[step.buffer]
            yield view.Copy(key, doc, *names, step.to == ir.DEVICE, self.symbols.constants.get(step.buffer))
        elif isinstance(step, ir.Initialize) and step.zero:
            for side in (access.side for access in step.accesses):
                shape = () if side == ir.DEVICE else self.shape(step.buffer)
                yield view.Zero(key, doc, self.storage_name(step.buffer, side), side == ir.DEVICE, shape)
        elif isinstance(step, ir.Initialize):
            yield self.initialization(step.buffer)
        elif isinstance(step, ir.Swap):
            for side in step.sides:
                first, second = self.storage_name(step.first, side), self.storage_name(step.second, side)
                shape = () if side == ir.DEVICE else self.shape(step.first)
                yield view.Swap(
                    key, doc if side == step.sides[0] else "", first, second, side == ir.DEVICE, shape
                )
            if step.first in self.routine.counted:
                yield view.Swap(
                    key, "", self.lengths.name(step.first), self.lengths.name(step.second), False, ()
                )
        elif isinstance(step, StreamStep) and self.streams:
            yield self.helper(step, f"{self.streams[0]}.{step.action}", str(step.number))
        elif isinstance(step, ir.Pipeline):
            yield self.pipelines.build(step, depth)
        elif isinstance(step, ir.Loop):
            yield self.loop(step, depth)
        elif isinstance(step, ir.Until):
            yield view.Until(key, doc, self.printer.condition(self.named(step.condition)))
        elif isinstance(step, ir.Branch):
            condition = self.printer.condition(self.named(step.condition))
            yield view.Branch(
                key, doc, condition, self.steps(step.then_steps, depth), self.steps(step.else_steps, depth)
            )
        else:
            assert isinstance(step, plan.Synchronize)
            yield view.Step(key, doc)

    def assignment(self, step: ir.Assign) -> Iterator[view.Step]:
        if ir.DEVICE in step.sides:
            yield self.invocation(step)
        if ir.HOST in step.sides:
            value = self.printer.value(self.named(step.value), step.buffer.reference.type)
            yield view.Assign(
                step.key, "" if ir.DEVICE in step.sides else step.doc, self.names[step.buffer.name], value
            )

    def loop(self, loop: ir.Loop, depth: int) -> view.Loop:
        counter = self.names.get(loop.counter, "")
        if loop.count and not counter:
            if depth == len(self.anonymous_counters):
                self.anonymous_counters.append(self.locals.take("step", "inner_step", "innermost_step"))
            counter = self.anonymous_counters[depth]
            depth += 1
        count = self.printer.extent(self.named(loop.count)) if loop.count else ""
        condition = (
            self.printer.condition(self.named(loop.condition), joined=bool(count)) if loop.condition else ""
        )
        variable = self.locals.take(f"{counter.rstrip('_')}_count") if loop.accesses else ""
        period = (
            loop.period if isinstance(loop, Replay) and self.symbols.has_graphs and not self.is_traced else 0
        )
        return view.Loop(
            loop.key, loop.doc, counter, count, variable, condition, self.steps(loop.steps, depth), period
        )

    def callee(self, step: ir.Step) -> tuple[str, tuple[view.Variable, ...]]:
        function: view.Launcher | view.HostTask
        if call := self.callees.calls.get(step):
            function = self.callees.kernels[call.launcher].launcher
        elif isinstance(step, ir.Call):
            procedure = self.callees.routines[step.routine]
            return procedure.inner_name, procedure.parameters
        else:
            function = self.callees.host_tasks[step.identity]
        return function.name, function.parameters

    def invocation(self, step: _Calling | ir.Assign) -> view.Invoke:
        function, parameters = self.callee(step)
        given = self.callees.calls.get(step) or step
        assert isinstance(given, host.Call | ir.Invocation)
        buffers, values = list(given.buffers), list(given.arguments)
        if isinstance(step, ir.HostTask):
            by_name = {each.name: value for each, value in zip(step.parameters, values, strict=True)}
            values = [by_name[each.name] for each in parameters[len(buffers) :]]
            return view.Invoke(
                step.key,
                "",
                function,
                self.arguments(parameters, buffers, map(self.named, values)),
                True,
                step.is_source,
            )
        on_device = {access.buffer for access in step.accesses if access.side == ir.DEVICE}
        if isinstance(step, ir.Call):
            buffers += (buffer.length for buffer in step.cut)
        arguments = list(self.arguments(parameters, buffers, map(self.named, values), on_device))
        for position, buffer in enumerate(buffers):
            if isinstance(step, ir.Call) and buffer in step.counted and buffer not in on_device:
                in_use = self.printer.first_rows(arguments[position].value, buffer.shape_in_use[0])
                arguments[position] = replace(arguments[position], value=in_use)
        return view.Invoke(step.key, step.doc, function, (self.context, *arguments))

    def initialization(self, buffer: ir.Buffer) -> view.Invoke:
        function = self.callees.initializers[buffer.filling]
        scope = ir.values_of(buffer.constants)
        for axis, names in enumerate(function.part):
            assert buffer.split
            members: tuple[splits.Member, ...] = "first", "count", "before", "held"
            scope |= {
                name: buffer.split.part(member, axis) for name, member in zip(names, members, strict=False)
            }
        values = [
            scope.get(taken.name) or ex.Name(taken.name, TYPES[taken.type.name])
            for taken in function.parameters[1:]
        ]
        return view.Invoke(
            buffer.key, "", function.name, self.arguments(function.parameters, [buffer], values), True
        )

    def arguments(
        self,
        parameters: tuple[view.Variable, ...],
        buffers: list[ir.Buffer],
        values: Iterable[ex.Expr],
        on_device: Collection[ir.Buffer] = (),
    ) -> tuple[view.Argument, ...]:
        texts = [
            self.storage_name(buffer, ir.DEVICE if buffer in on_device else ir.HOST) for buffer in buffers
        ]
        texts += [
            self.printer.value(self.note(value), TYPES[parameter.type.name])
            for value, parameter in zip(values, parameters[len(buffers) :], strict=True)
        ]
        return tuple(map(view.Argument, texts, parameters))

    def interface(self, built: Sequence[view.Procedure]) -> view.Routine:
        routine = self.routine
        sources = routine.sizes_from_inputs
        parameters = tuple(
            view.Parameter(
                each.name,
                self.names[each.name],
                each.doc,
                self.symbols.type(each.type),
                self.printer.default(each.fallback, each.type) if each.fallback else "",
                (self.names[source[0].name], source[1]) if (source := sources.get(each.name)) else None,
            )
            for each in routine.parameters
        )
        return view.Routine(
            routine.key,
            routine.name,
            self.symbols.routine_names[routine],
            routine.doc,
            self.symbols.host.take(identifier(f"run_{routine.name}", "run")),
            self.locals.take("program"),
            parameters,
            tuple(map(self.interface_buffer, routine.interface)),
            built[-1],
            built[0] if len(built) > 1 else None,
            stretches=view.Stretches(**vars(routine.stretches)) if routine.stretches else None,
            parts=self.parts.take_used(),
        )

    def interface_buffer(self, buffer: ir.Buffer) -> view.Buffer:
        role = "inout" if buffer.reads and buffer.writes else "input" if buffer.reads else "output"
        extents = f"[{ex.show_list(buffer.whole_shape)}]" if buffer.shape else ""
        is_streamed, length = buffer in self.procedure.streamed, ex.show_list(buffer.shape[:1])
        made_by_code = buffer.reads and buffer.filling in self.callees.initializers
        return view.Buffer(
            key=buffer.key,
            label=buffer.name,
            name=self.names[buffer.name],
            doc=buffer.doc,
            type=self.symbols.type(buffer.type),
            shape=self.shape(buffer),
            summary=f"{role} {buffer.type.name}{extents}",
            size_labels=tuple(size.name if isinstance(size, ex.Name) else "" for size in buffer.whole_shape),
            is_input=buffer.reads,
            is_output=buffer.writes,
            pinned=buffer.memory == "pinned",
            starts_as_zero=buffer.starts_as_zero,
            initialize=self.initialization(buffer) if made_by_code else None,
            stream=self.pipelines.stream_function(buffer) if is_streamed else "",
            open_length=length if is_streamed and length in self.routine.open_lengths else "",
            item_sizes=tuple(name.name for name in ex.names_in(*buffer.shape[1:])),
            has_trial_data=buffer.has_trial_data,
            length=self.lengths.storage(buffer) if buffer in self.routine.counted else None,
            whole_shape=tuple(map(self.printer.extent, buffer.whole_shape)),
            split=spelled(buffer.split, self.printer) if buffer.split else "",
            part=self.parts.name(buffer.split) if buffer.split else "",
        )
