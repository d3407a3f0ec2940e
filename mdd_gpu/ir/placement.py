"""Chooses the side for what can be done on either: assignments, arguments and initialisers.

Fetching a value makes the host wait for the device, and sending one does not. So, going forwards, this finds
the sides on which each step could run without a fetch. Going backwards, it keeps those of them on which the
result is wanted. An argument that the host cannot know is left for the kernel to read:

    total = sum(x)                       total = sum(x)
    shrink(x, scale = 1.0 / total)  ─►   scale = 1.0 / total on the device, into a hidden single value
                                         shrink(x, scale = *scale)

With inferred transfers any choice is correct, since copies are added afterwards. With explicit ones nothing
is sent either, and a step that no side suits stays on the host, for the checks to report.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, takewhile

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import EVERYTHING, Bits, Guarantees, Needs
from mdd_gpu.ir.graphs import graph_obstacle
from mdd_gpu.ir.single_values import (
    host_names,
    host_names_of,
    movable_arguments,
    movable_inputs,
    suits_device,
    variant,
)

Homes = Mapping[ir.Buffer, ir.Side]


def place(routine: ir.Routine, homes: Homes) -> ir.Routine:
    """The routine with these homes, a side for every access, and the hidden values as its last buffers."""
    options = _Options(routine, homes)
    steps = options.block(routine.steps)
    placed = replace(routine, buffers=(*routine.buffers, *options.hidden), steps=steps, homes=homes)
    return replace(placed, steps=ir.map_steps(steps, _Wants(placed).narrowed))


def natural_homes(routine: ir.Routine, unused: ir.Side) -> dict[ir.Buffer, ir.Side]:
    """Where each buffer is first read or, for an output, last written.

    What it assigns is at home on the device, unless it needs that on the host: a caller need then never wait.
    """
    steps = [step for step in routine.steps if not isinstance(step, ir.Initialize)]
    first = ir.first_sides(steps)
    last = {access.buffer: access.side for access in ir.accesses_in(steps) if access.writes}
    homes = {buffer: (first if buffer.reads else last).get(buffer, unused) for buffer in routine.interface}
    assigned = {step.buffer for step in ir.walk(steps) if isinstance(step, ir.Assign)} & homes.keys()
    on_host = host_names_of(replace(routine, homes={})) if assigned else frozenset()
    return homes | {buffer: ir.DEVICE for buffer in assigned if buffer.name not in on_host}


def first_wanted(steps: Sequence[ir.Step]) -> dict[ir.Buffer, ir.Side]:
    """Where buffers are best given their first contents. A single value is better sent than fetched."""
    read = (access for access in ir.accesses_in(steps) if access.reads and access.side == ir.HOST)
    return ir.first_sides(steps) | {access.buffer: ir.HOST for access in read if not access.buffer.shape}


def _start_sides(routine: ir.Routine, step: ir.Initialize) -> tuple[ir.Side, ...]:
    is_free = step.zero or (step.launch is not None and not routine.explicit)
    return ir.SIDES if is_free and not step.buffer.is_constant else (ir.HOST,)


class _Fetches(Needs):
    """The host bits say which values the host is sure to need, whatever sides the steps get."""

    def _accesses(self, step: ir.Step) -> Sequence[ir.Access]:
        needed = host_names(step)
        accesses = (
            replace(access, reads=access.reads and access.buffer.name in needed) for access in step.accesses
        )
        return [access for access in accesses if access.reads or access.writes]


class _Options:
    """The forward half. An assignment gets every side that it could run on, the host last."""

    def __init__(self, routine: ir.Routine, homes: Homes) -> None:
        self.routine, self.bits = routine, Bits(routine.buffers)
        self.by_name = {buffer.name: buffer for buffer in routine.buffers}
        self.hidden: list[ir.Buffer] = []
        steps = list(ir.walk(routine.steps))
        loops = [step for step in steps if isinstance(step, ir.Loop)]
        self.names = {
            *self.by_name,
            *(taken.name for taken in routine.parameters),
            *(loop.counter for loop in loops),
        }
        # For each step of a graph: what changes in its loop, and so must stay on the device.
        self.in_graphs = {
            step: ir.written_in(loop.steps)
            for loop in loops
            if loop.graph and not routine.explicit and not graph_obstacle(routine, loop)
            for step in loop.steps
        }
        # The host may assign from a value that it would fetch later in any case.
        self.fetches: Mapping[ir.Step, int] = {}
        if not routine.explicit and any(isinstance(step, ir.Assign) for step in steps):
            self.fetches = _Fetches(self.bits, routine.steps, homes, explicit=False, certain=True).after
        missing = self.bits.at((buffer, ir.other(side)) for buffer, side in homes.items() if buffer.reads)
        self.valid = Guarantees(
            routine.steps, EVERYTHING & ~missing, self.effect, lambda loop: self.bits.read(loop.tested)
        ).before

    def operands(self, value: ex.Expr) -> list[ir.Buffer]:
        return [access.buffer for access in ir.host_reads(self.by_name, value)]

    def has(self, valid: int, side: ir.Side, buffers: Collection[ir.Buffer]) -> bool:
        return all(valid & self.bits.one(buffer, side) for buffer in buffers)

    def effect(self, step: ir.Step, valid: int) -> int:
        if isinstance(step, ir.Swap):
            return self.bits.swapped(valid, step)
        if isinstance(step, ir.Transfer):
            return valid | self.bits.one(step.buffer, step.to)
        if isinstance(step, ir.Initialize | ir.Assign):
            sides = (
                _start_sides(self.routine, step)
                if isinstance(step, ir.Initialize)
                else self.sides(step, valid)
            )
            return valid & ~self.bits.both(step.buffer) | self.bits.at((step.buffer, side) for side in sides)
        accesses = step.accesses
        if isinstance(step, ir.Launch | ir.Call):
            arguments, inputs = self.left_on_device(step, valid)
            on_host = (value for value in step.arguments if value not in arguments.values())
            accesses = (*ir.host_reads(self.by_name, *on_host), *_handed(step, inputs))
        return self.bits.after_writes(valid | self.bits.read(accesses), accesses)

    def sides(self, step: ir.Assign, valid: int) -> list[ir.Side]:
        if not suits_device(step):
            return [ir.HOST]
        if self.routine.explicit:
            return [side for side in ir.SIDES if self.has(valid, side, step.operands)] or [ir.HOST]
        soon = self.fetches.get(step, 0) & ~self.bits.both(step.buffer)
        suits_host = step not in self.in_graphs and self.has(valid | soon, ir.HOST, step.operands)
        return list(ir.SIDES) if suits_host else [ir.DEVICE]

    def left_on_device(
        self, step: ir.Launch | ir.Call, valid: int
    ) -> tuple[dict[ir.Parameter, ex.Expr], list[ir.Buffer]]:
        """The arguments that the host would have to fetch something for, and such inputs of a callee."""
        if not any(access.side == ir.HOST and access.buffer.is_single_value for access in step.accesses):
            return {}, []
        valid &= ~self.bits.at((buffer, ir.HOST) for buffer in self.in_graphs.get(step, ()))
        if not self.routine.explicit:
            valid |= self.bits.at(
                (self.by_name[name], ir.HOST) for name in host_names(step) & self.by_name.keys()
            )

        def stays(buffers: Collection[ir.Buffer]) -> bool:
            is_there = not self.routine.explicit or self.has(valid, ir.DEVICE, buffers)
            return is_there and not self.has(valid, ir.HOST, buffers)

        arguments = {
            taken: value for taken, value in movable_arguments(step).items() if stays(self.operands(value))
        }
        inputs = movable_inputs(step) if isinstance(step, ir.Call) else {}
        return arguments, [inner for inner, outer in inputs.items() if stays([outer])]

    def block(self, steps: Sequence[ir.Step]) -> tuple[ir.Step, ...]:
        done: list[ir.Step] = []
        for position, step in enumerate(steps):
            if isinstance(step, ir.Loop):
                done += self.loop(step)
            elif isinstance(step, ir.Branch):
                done.append(
                    replace(
                        step, then_steps=self.block(step.then_steps), else_steps=self.block(step.else_steps)
                    )
                )
            elif isinstance(step, ir.Assign):
                done.append(
                    ir.assigning(
                        step, step.buffer, step.value, step.operands, self.sides(step, self.valid[step])
                    )
                )
            elif isinstance(step, ir.Launch | ir.Call):
                done += self.invocation(step, steps[position + 1 :])
            else:
                done.append(step)
        return tuple(done)

    def loop(self, loop: ir.Loop) -> list[ir.Step]:
        """A hidden value that is the same in every repetition is worked out before the first."""
        steps = self.block(loop.steps)
        moved = {step.buffer for step in ir.walk(steps) if isinstance(step, ir.Transfer)}
        changing = {loop.counter, *(buffer.name for buffer in ir.written_in(steps) | moved)}
        early = [
            step
            for step in steps
            if isinstance(step, ir.Assign) and step.buffer in self.hidden
            if not any(name.name in changing for name in ex.names_in(step.value))
        ]
        rest = tuple(step for step in steps if step not in early)
        return [*(replace(step, key=loop.key) for step in early), replace(loop, steps=rest)]

    def invocation(self, step: ir.Launch | ir.Call, later: Sequence[ir.Step]) -> Iterator[ir.Step]:
        arguments, inputs = self.left_on_device(step, self.valid[step])
        if not (arguments or inputs):
            yield step
            return
        # A value cannot be read where it is while the same kernel, perhaps a fused one, writes it.
        written = ir.written_in([step, *takewhile(_may_fuse, later)])
        sources: dict[ir.Parameter, ir.Buffer] = {}
        for taken, value in arguments.items():
            if isinstance(value, ex.Name) and self.by_name[value.name] not in written:
                sources[taken] = self.by_name[value.name]
            else:
                sources[taken] = self.hide(step, taken)
                yield ir.assigning(
                    ir.Part(step.key, "", ""), sources[taken], value, self.operands(value), [ir.DEVICE]
                )
        yield self.launch(step, sources) if isinstance(step, ir.Launch) else self.call(step, sources, inputs)

    def hide(self, step: ir.Step, parameter: ir.Parameter) -> ir.Buffer:
        numbered = (f"{parameter.name}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in numbered if name not in self.names)
        self.names.add(name)
        self.hidden.append(ir.Buffer(step.key, name, "", parameter.type, (), False, False, "default", (), ""))
        return self.hidden[-1]

    def launch(self, step: ir.Launch, sources: Mapping[ir.Parameter, ir.Buffer]) -> ir.Launch:
        given = dict(zip(step.kernel.parameters, step.arguments, strict=True))
        on_host = ir.host_reads(
            self.by_name, *(value for taken, value in given.items() if taken not in sources)
        )
        on_device = (ir.Access(buffer, ir.DEVICE) for buffer in sources.values())
        given |= {taken: replace(buffer.reference, is_on_device=True) for taken, buffer in sources.items()}
        return replace(
            step, arguments=tuple(given.values()), accesses=(*on_host, *on_device, *step.port_accesses)
        )

    def call(
        self, step: ir.Call, sources: Mapping[ir.Parameter, ir.Buffer], inputs: Sequence[ir.Buffer]
    ) -> ir.Call:
        given = zip(step.routine.parameters, step.arguments, strict=True)
        arguments = tuple(value for taken, value in given if taken not in sources)
        added = (ir.Access(buffer, ir.DEVICE) for buffer in sources.values())
        return replace(
            step,
            routine=variant(step.routine, [*sources, *inputs]),
            buffers=(*step.buffers, *sources.values()),
            arguments=arguments,
            accesses=(*ir.host_reads(self.by_name, *arguments), *_handed(step, inputs), *added),
        )


def _handed(step: ir.Launch | ir.Call, on_device: Collection[ir.Buffer]) -> Sequence[ir.Access]:
    """The accesses to its buffers, if the callee takes these on the device."""
    if isinstance(step, ir.Launch) or not on_device:
        return step.port_accesses
    handed = zip(step.routine.homes, step.port_accesses, strict=True)
    return [replace(access, side=ir.DEVICE) if inner in on_device else access for inner, access in handed]


def _may_fuse(step: ir.Step) -> bool:
    return isinstance(step, ir.Launch) and isinstance(step.kernel, ir.Pattern)


class _Wants(Needs):
    """The backward half. An assignment wants its operands only on the sides where it will run."""

    def __init__(self, routine: ir.Routine) -> None:
        self.routine = routine
        super().__init__(Bits(routine.buffers), routine.steps, routine.homes, explicit=routine.explicit)
        others = (step for step in routine.steps if not isinstance(step, ir.Initialize))
        self.first: dict[ir.Buffer, ir.Side] = {}  # as yet, for a buffer that is cleared inside a loop
        self.first = first_wanted(ir.map_steps(others, self.narrowed))

    def _accesses(self, step: ir.Step) -> Sequence[ir.Access]:
        if not isinstance(step, ir.Assign):
            return step.accesses
        wanted = self._bits.sides(self.after[step], step.buffer)
        sides = [side for side in step.sides if side in wanted]
        if not sides and (wanted or not suits_device(step)):  # what can fail has to run, wanted or not
            sides = [step.sides[0]]
        return [access for access in step.accesses if access.side in sides]

    def narrowed(self, step: ir.Step) -> list[ir.Step]:
        if isinstance(step, ir.Initialize):
            sides = self.start_sides(step)
            return [replace(step, accesses=ir.initializing(step.buffer, sides, zero=step.zero).accesses)]
        if isinstance(step, ir.Assign):
            accesses = tuple(self._accesses(step))
            return [replace(step, accesses=accesses)] if accesses else []
        return [step]

    def start_sides(self, step: ir.Initialize) -> list[ir.Side]:
        buffer, possible = step.buffer, _start_sides(self.routine, step)
        if self.routine.explicit or ir.DEVICE not in possible:
            return list(possible)
        if self._bits.sides(self.after[step], buffer) == [ir.DEVICE]:
            return [ir.DEVICE]
        is_wanted = self.after[step] & self._bits.both(buffer)
        return [self.first.get(buffer, ir.HOST) if is_wanted else ir.HOST]
