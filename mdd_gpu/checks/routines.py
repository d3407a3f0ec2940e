"""Resolves routines, their buffers and their steps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import cast

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.bindings import Binder, Signature
from mdd_gpu.checks.constants import resolve_constants
from mdd_gpu.checks.instances import Instances
from mdd_gpu.checks.lengths import check_lengths
from mdd_gpu.checks.ordering import dependency_order
from mdd_gpu.checks.own_files import resolve_includes
from mdd_gpu.checks.pipelines import check_place, resolve_terminal, stream_accesses
from mdd_gpu.checks.values import Scope, Values
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.placement import natural_homes
from mdd_gpu.ir.types import INT64, Scalar
from mdd_gpu.model.tree import find_all, lineage
from mdd_gpu.support import lexer

MAX_NESTING = 16


def resolve_routines(values: Values, instances: Instances) -> tuple[ir.Routine, ...]:
    routines = values.report.document.application.routines
    callees = {
        routine: [call.routine for call in find_all(routine, mm.Call) if call.routine] for routine in routines
    }
    done: dict[mm.Routine, ir.Routine] = {}
    for routine in dependency_order(values.report, callees, "calls itself"):
        done[routine] = _RoutineResolver(values, instances, done, routine).resolve()
    return tuple(done[routine] for routine in routines)


class _RoutineResolver:
    def __init__(
        self,
        values: Values,
        instances: Instances,
        routines: Mapping[mm.Routine, ir.Routine],
        routine: mm.Routine,
    ) -> None:
        self.values = values
        self.report = values.report
        self.instances = instances
        self.routines = routines
        self.routine = routine
        self.explicit = routine.transfers is mm.TransferMode.EXPLICIT
        self.parameters = tuple(map(values.parameter, routine.parameters))
        self.constants = resolve_constants(values, routine.constants, ir.scope_of(self.parameters))
        self.scope: Scope = {**ir.values_of(self.constants.values()), **ir.scope_of(self.parameters)}
        self.buffers = {buffer: self.buffer(buffer) for buffer in routine.buffers}
        self.binder = Binder(values, self.buffers)
        self.single_values = {
            buffer.name: buffer.reference for buffer in self.buffers.values() if buffer.is_single_value
        }

    def resolve(self) -> ir.Routine:
        steps = self.all_steps()
        buffers = tuple(self.buffers.values())
        starts = tuple(
            ir.initializing(buffer, [ir.HOST], zero=buffer.starts_as_zero)
            for buffer in buffers
            if buffer.initializer.strip() and not buffer.reads
        )
        part, counted = self.values.part(self.routine), frozenset(self.binder.lengths.counted)
        routine = ir.Routine(*part, self.explicit, self.parameters, buffers, starts + steps, {}, counted)
        has_program = bool(self.report.document.application.programSources)
        check_lengths(self.report, routine, has_program=has_program)
        homes = {  # a C program takes single values at once
            buffer: ir.HOST
            if self.explicit or buffer.is_constant or (has_program and not buffer.shape)
            else side
            for buffer, side in natural_homes(routine, ir.HOST).items()
        }
        return replace(routine, homes=homes, constants=tuple(self.constants.values()))

    def all_steps(self) -> tuple[ir.Step, ...]:
        """A step can make a buffer counted that an earlier one has used; see `lengths`."""
        counted = self.binder.lengths.counted
        while True:
            known = len(counted)
            steps = self.steps(self.routine.steps, self.scope)
            if len(counted) == known:
                return steps
            self.report.forget(("shape-mismatch", "data-length"), find_all(self.routine, mm.Binding))

    def buffer(self, buffer: mm.Buffer) -> ir.Buffer:
        shape = self.values.extents(buffer, "shape", self.scope)
        has_indices = buffer.initializer.strip() or buffer.indices.strip()
        is_input = buffer.role in (mm.Role.INPUT, mm.Role.INOUT)
        if is_input and buffer.optional and not buffer.initializer.strip():
            self.report.add(
                buffer, "incomplete", "it is optional, so it needs an initialiser", feature="optional"
            )
        return ir.Buffer(
            *self.values.part(buffer),
            self.values.type(buffer),
            shape,
            reads=is_input,
            writes=buffer.role in (mm.Role.OUTPUT, mm.Role.INOUT),
            memory=buffer.memory.name,
            indices=self.values.indices(buffer, len(shape), buffer.initializer, {*self.scope})
            if has_indices
            else (),
            initializer=buffer.initializer,
            is_optional=buffer.optional,
            constants=self.constants_in(buffer.initializer),
        )

    def constants_in(self, *texts: str) -> tuple[ir.Constant, ...]:
        words = {token.text for text in texts for token in lexer.code_tokens(text)} if self.constants else ()
        return tuple(constant for name, constant in self.constants.items() if name in words)

    def steps(self, steps: Iterable[mm.Step], scalars: Scope) -> tuple[ir.Step, ...]:
        """`scalars` are the parameters and constants, and the counters of the loops around these steps."""
        return tuple(self.step(step, scalars) or ir.Step(*self.values.part(step), ()) for step in steps)

    def step(self, step: mm.Step, scalars: Scope) -> ir.Step | None:
        scope = {**self.single_values, **scalars}
        if isinstance(step, mm.Launch):
            return self.launch(step, scope)
        if isinstance(step, mm.Call):
            return self.call(step, scope)
        if isinstance(step, mm.HostTask):
            return self.host_task(step, scalars)
        if isinstance(step, mm.Transfer):
            return self.transfer(step)
        if isinstance(step, mm.Swap):
            return self.swap(step)
        if isinstance(step, mm.Assign):
            return self.assign(step, scope)
        if isinstance(step, mm.Source | mm.Sink):
            return resolve_terminal(self.binder, step)
        if sum(isinstance(outer, mm.Step) for outer in lineage(step)) > MAX_NESTING:
            message = f"loops and branches nest at most {MAX_NESTING} deep; move the inner ones to a routine"
            self.report.add(step, "too-deep", message)
            return self.binder.unresolved(step)
        if isinstance(step, mm.Loop):
            return self.loop(step, scalars, scope)
        if isinstance(step, mm.Pipeline):
            return self.pipeline(step, scalars, scope)
        assert isinstance(step, mm.Branch)
        condition = self.values.expression(step, "condition", scope)
        return ir.Branch(
            *self.values.part(step),
            self.binder.host_reads(condition),
            condition,
            self.steps(step.thenSteps, scalars),
            self.steps(step.elseSteps, scalars),
        )

    def launch(self, step: mm.Launch, scope: Scope) -> ir.Step:
        if step.kernel is None or step.kernel not in self.report.keys:
            self.report.missing_reference(step, "kernel")
            return self.binder.unresolved(step)
        if (kernel := self.instances.launched(step, step.kernel, self.buffers)) is None:
            return self.binder.unresolved(step)
        signature = Signature(
            dict.fromkeys(kernel.ports, ir.DEVICE),
            kernel.parameters,
            step.kernel.name,
            kernel.cut,
            kernel if isinstance(kernel, ir.Pattern) else None,
        )
        bound, broadcasts = self.binder.bind(step, signature, scope)
        for buffer in bound["buffers"] if isinstance(kernel, ir.LibraryStep) else ():
            if buffer.is_constant:
                message = f"a {kernel.kind} cannot read '{buffer.name}', which is in constant memory"
                fix = self.report.setting(buffer.key, "memory", "default")
                self.report.add(step, "constant-memory", message, fix=fix)
        return ir.Launch(**bound, kernel=kernel, broadcasts=broadcasts)

    def call(self, step: mm.Call, scope: Scope) -> ir.Step:
        if step.routine is None:
            self.report.missing_reference(step, "routine")
        if step.routine is None or step.routine not in self.routines:  # recursion is reported already
            return self.binder.unresolved(step)
        callee = self.routines[step.routine]
        signature = Signature(dict(callee.homes.items()), callee.parameters, callee.name, callee.cut)
        bound, _ = self.binder.bind(step, signature, scope)
        return ir.Call(**bound, routine=callee)

    def host_task(self, step: mm.HostTask, scalars: Scope) -> ir.Step:
        port_names = {port.name for port in step.ports}
        mentioned = self.constants_in(step.body, *(port.shape for port in step.ports))
        variables = (value for name, value in scalars.items() if name not in self.constants)
        names = [value for value in variables if isinstance(value, ex.Name)]
        names += (constant.reference for constant in mentioned)
        visible = {name.name: name for name in names if name.name not in port_names}
        given = {name: scalars[name] for name in visible}
        ports, extents = self.values.ports(step.ports, visible, port_names)
        parameters = extents + tuple(
            ir.Parameter("", name, "", value.type) for name, value in visible.items()
        )
        includes, is_source = resolve_includes(self.report, step), isinstance(step, mm.SourceTask)
        side = ir.DEVICE if isinstance(step, mm.DeviceTask) else ir.HOST
        if side == ir.DEVICE and (words := {token.text for token in lexer.code_tokens(step.body)}):
            words.update(name.name for port in ports for name in ex.names_in(*port.shape))
            parameters = tuple(parameter for parameter in parameters if parameter.name in words)
        signature = Signature(dict.fromkeys(ports, side), parameters, step.name)
        bound, _ = self.binder.bind(step, signature, scalars, given=given)
        if side == ir.DEVICE:
            return ir.Launch(
                **bound, kernel=ir.DeviceTask(*self.values.part(step), ports, parameters, includes, step.body)
            )
        if is_source:
            check_place(self.report, step)
        return ir.HostTask(
            **bound,
            ports=ports,
            parameters=parameters,
            body=step.body,
            is_source=is_source,
            includes=includes,
        )

    def transfer(self, step: mm.Transfer) -> ir.Step | None:
        if (buffer := self.binder.buffer(step, "buffer")) is None:
            return None
        to = cast("ir.Side", step.to.name)
        # Among inferred copies, a Transfer only asks that the data be there by now.
        access = ir.Access(buffer, ir.other(to) if self.explicit else to)
        return ir.Transfer(*self.values.part(step), (access,), buffer, to)

    def swap(self, step: mm.Swap) -> ir.Step | None:
        first, second = self.binder.buffer(step, "first"), self.binder.buffer(step, "second")
        if first is None or second is None:
            return None
        if first is second:
            self.report.add(step, "conflicting-ports", f"it swaps '{first.name}' with itself")
            return None
        for buffer in (first, second):
            self.binder.check_writable(step, buffer, ir.DEVICE)
        requirements: list[ir.Requirement] = []
        if self.binder.check_alike(step, first, second, f"buffer '{second.name}'"):
            requirements = self.binder.compare_extents(step, first, second.shape, f"buffer '{second.name}'")
        if self.binder.lengths.counted & {first, second}:
            self.binder.lengths.count(first)
            self.binder.lengths.count(second)
        return ir.Swap(*self.values.part(step), (), first, second, tuple(requirements))

    def assign(self, step: mm.Assign, scope: Scope) -> ir.Step | None:
        """On the host, until `ir.placement` has chosen."""
        if (buffer := self.binder.buffer(step, "buffer")) is None:
            return None
        self.binder.check_writable(step, buffer, ir.HOST)
        value: ex.Expr = ex.INVALID
        if buffer.shape:
            message = f"'{buffer.name}' is an array, and only a single value can be assigned; use a map"
            self.report.add(step, "rank-mismatch", message, feature="buffer")
        elif not isinstance(buffer.type, Scalar) or buffer.type.lane:
            kind = buffer.type.name if isinstance(buffer.type, Scalar) else "a struct"
            message = f"'{buffer.name}' is {kind}, and only a scalar can be assigned; use a map"
            self.report.add(step, "type-mismatch", message, feature="buffer")
        elif not step.value.strip():
            self.report.add(step, "incomplete", "it needs a value", feature="value")
        else:
            value = self.values.expression(step, "value", scope, buffer.type, buffer.name)
        # It wraps as in C, so that the device can do it too. A rounded real number has to fit.
        if isinstance(value, ex.Convert) and not (
            value.type.category == "int" and any(map(ex.is_rounding, ex.parts_of(value)))
        ):
            value = replace(value, is_checked=False)
        operands = (access.buffer for access in self.binder.host_reads(value))
        return ir.assigning(ir.Part(*self.values.part(step)), buffer, value, operands, [ir.HOST])

    def loop(self, step: mm.Loop, scalars: Scope, scope: Scope) -> ir.Step:
        if not (step.count.strip() or step.condition.strip() or step.until.strip()):
            self.report.add(step, "incomplete", "it needs a count or a condition", feature="count")
        count = self.optional_number(step, "count", scope)
        counter, scalars = self.counter(step, scalars)
        inside = {**self.single_values, **scalars}
        condition = self.values.expression(step, "condition", inside) if step.condition.strip() else None
        steps = self.steps(step.steps, scalars)
        if step.until.strip():
            until = self.values.expression(step, "until", inside)
            steps += (ir.Until(self.report.keys[step], "", "", self.binder.host_reads(until), until),)
        return ir.Loop(
            *self.values.part(step),
            self.binder.host_reads(count),
            count,
            condition,
            counter,
            self.binder.host_reads(condition),
            steps,
            graph=step.graph,
        )

    def pipeline(self, step: mm.Pipeline, scalars: Scope, scope: Scope) -> ir.Step:
        if not (
            step.count.strip() or any(isinstance(inner, mm.Source | mm.SourceTask) for inner in step.steps)
        ):
            self.report.add(step, "incomplete", "it needs a source or a count", feature="count")
        count = self.optional_number(step, "count", scope)
        sizes = [self.optional_number(step, name, scalars) for name in ("inFlight", "batch")]
        for name, size in zip(("inFlight", "batch"), sizes, strict=True):
            if isinstance(size, ex.Literal) and size.value < 1:
                self.report.add(step, "pipeline", f"{name} must be at least 1", feature=name)
        counter, scalars = self.counter(step, scalars)
        steps = self.steps(step.steps, scalars)
        accesses = self.binder.host_reads(count) + stream_accesses(self.report, steps)
        return ir.Pipeline(
            *self.values.part(step), accesses, count, None, counter, (), steps, sizes[0], sizes[1]
        )

    def optional_number(self, step: mm.Step, feature: str, scope: Scope) -> ex.Expr | None:
        return self.values.expression(step, feature, scope, INT64) if getattr(step, feature).strip() else None

    def counter(self, step: mm.Loop | mm.Pipeline, scalars: Scope) -> tuple[str, Scope]:
        """Its name, and the scalars that the steps inside see."""
        if not (counter := step.counter.strip()):
            return "", scalars
        self.values.declare(step, "counter", counter, {*scalars, *self.binder.by_name})
        return counter, {**scalars, counter: ex.Name(counter, INT64)}
