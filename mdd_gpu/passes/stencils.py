"""Stencil launches, and the loops that only repeat stencils and maps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Needs
from mdd_gpu.ir.plan import Advance, Plan, Procedure, launches_in, map_blocks
from mdd_gpu.ops.map import Map
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil.strategies import choose, schedule_of
from mdd_gpu.ops.stencil.time_step import CannotJoinError, Grid, time_step_of
from mdd_gpu.ops.stencil.traits import traits_of
from mdd_gpu.ops.stencil.uses import StencilUse, bind_stencil
from mdd_gpu.passes.residuals import fold_residuals
from mdd_gpu.platforms import Platform

# More would not fit a kernel's registers and arguments, and take long to compile.
_MOST_STAGES, _MOST_ARRAYS = 8, 24
_OTHER_STEPS = "its loop has other steps or copies"


def is_stencil(step: ir.Step) -> bool:
    return isinstance(step, ir.Launch) and isinstance(step.kernel, ir.Stencil)


def _reaches_stencil(steps: Sequence[ir.Step]) -> bool:
    return any(
        _reaches_stencil(step.routine.steps) if isinstance(step, ir.Call) else is_stencil(step)
        for step in ir.walk(steps)
    )


def has_stencil(program: ir.Program) -> bool:
    return any(isinstance(kernel, ir.Stencil) for kernel in program.kernels)


def block_stencils(plan: Plan, platform: Platform) -> Plan:
    """Hands each stencil to the cost model, together with the rest of its time step, and its loop."""
    if not has_stencil(plan.program):
        return plan
    setting = Setting(plan.program, platform)

    def blocked(procedure: Procedure) -> Procedure:
        steps = _Blocker(setting, procedure).block(procedure.steps, "it is not in a loop")
        return fold_residuals(setting, replace(procedure, steps=steps))

    return replace(plan, procedures=tuple(map(blocked, plan.procedures)))


def _is_stage(step: ir.Step) -> bool:
    launches = launches_in(step)
    return bool(launches) and all(isinstance(launch.kernel, ir.Stencil | Map) for launch in launches)


class _Blocker:
    def __init__(self, setting: Setting, procedure: Procedure) -> None:
        self.setting, self.procedure, self.bits = setting, procedure, Bits(procedure.buffers)

    @cached_property
    def needs(self) -> Needs:
        return Needs(self.bits, self.procedure.steps, self.procedure.homes, explicit=True)

    def block(self, steps: Sequence[ir.Step], obstacle: str) -> tuple[ir.Step, ...]:
        return tuple(self.step(step, obstacle) for step in steps)

    def step(self, step: ir.Step, obstacle: str) -> ir.Step:
        if isinstance(step, ir.Launch) and is_stencil(step):
            return Advance(step.key, step.name, step.doc, step.accesses, (step,), ex.Literal(1), obstacle)
        if isinstance(step, ir.Branch):
            return map_blocks(step, lambda steps: self.block(steps, "it is in a branch"))
        if isinstance(step, ir.Pipeline):
            return replace(step, steps=self.block(step.steps, "it is not in a loop"))
        if not (isinstance(step, ir.Loop) and _reaches_stencil(step.steps)):
            return step
        try:
            return self.whole_loop(step)
        except CannotJoinError as error:
            return replace(step, steps=tuple(self.turn(step, str(error))))

    def whole_loop(self, loop: ir.Loop) -> Advance:
        steps = loop.steps[:-1] if loop.until else loop.steps
        launches = [launch for step in steps for launch in self.launches_of(step)]
        if loop.condition or loop.until or not loop.count:
            raise CannotJoinError("its loop tests a condition; put a loop with a count inside that one")
        advance = self.joined(launches, loop, loop.counter, "")
        doc = "\n".join(filter(None, (loop.doc, *(step.doc for step in steps))))
        accesses = advance.accesses if loop.runs_at_least_once else self.keeping(advance.accesses, loop)
        return replace(advance, doc=doc, accesses=loop.accesses + accesses, steps=loop.count)

    def keeping(self, accesses: Sequence[ir.Access], loop: ir.Loop) -> tuple[ir.Access, ...]:
        """After no turn, the results are as they were."""
        return tuple(
            replace(access, reads=True, keeps=True)
            if not access.reads and self.needs.after[loop] & self.bits.one(access.buffer, access.side)
            else access
            for access in accesses
        )

    def turn(self, loop: ir.Loop, obstacle: str) -> Iterator[ir.Step]:
        """The steps of a loop that stays. Neighbouring stencils and maps can still be one kernel."""
        for are_stages, group in groupby(loop.steps, _is_stage):
            steps = list(group)
            launches = [launch for step in steps for launch in launches_in(step)]
            if are_stages and len(launches) > 1 and any(map(is_stencil, launches)) and not loop.graph:
                with suppress(CannotJoinError):
                    advance = self.joined(launches, steps[-1], "", obstacle)
                    yield replace(advance, doc="\n".join(filter(None, (step.doc for step in steps))))
                    continue
            for step in self.block(steps, obstacle):
                yield replace(step, shares_spares=False) if loop.graph and isinstance(step, Advance) else step

    def joined(self, launches: Sequence[ir.Launch], last: ir.Step, counter: str, obstacle: str) -> Advance:
        """One time step of them. They end with the step `last`."""
        for launch in launches:
            require_steady_shapes(launch, counter, is_alone=len(launches) == 1)
        bound = time_step_of(self.setting, launches, counter)
        if not any(grid.is_exchanged for grid in bound.time_step.grids):
            raise CannotJoinError("it has no inout field")
        own = set(self.procedure.buffers)
        dropped = {buffer for buffer in bound.buffers if buffer not in own}  # the temporaries of callees
        if len(launches) > 1:
            arrays = zip(bound.time_step.arrays, bound.buffers, strict=True)
            passed = (buffer for array, buffer in arrays if isinstance(array, Grid) and not array.is_loaded)
            needed = self.needs.after[last]
            dropped |= {buffer for buffer in own.intersection(passed) if not needed & self.bits.both(buffer)}
            self.require_gain(launches, counter, dropped, obstacle)
        leader = next(launch for launch in launches if is_stencil(launch))
        return Advance(
            *(leader.key, leader.name if len(launches) == 1 else "", ""),
            accesses=_accesses(launches, dropped),
            launches=tuple(launches),
            steps=ex.Literal(1),
            obstacle=obstacle,
            counter=counter if any(number.varying for number in bound.time_step.numbers) else "",
            dropped=frozenset(dropped),
        )

    def launches_of(self, step: ir.Step) -> Sequence[ir.Launch]:
        if isinstance(step, ir.Call):
            on_device = all(access.side == ir.DEVICE for access in step.port_accesses)
            if not (on_device or self.setting.platform.runs_on_host):
                raise CannotJoinError(_OTHER_STEPS)
            return [launch for inner in inlined(step) for launch in self.launches_of(inner)]
        if not _is_stage(step):
            raise CannotJoinError(_OTHER_STEPS)
        return launches_in(step)

    def require_gain(
        self, launches: Sequence[ir.Launch], counter: str, dropped: set[ir.Buffer], obstacle: str
    ) -> None:
        program, platform = self.setting.program, self.setting.platform
        time_step = time_step_of(self.setting, launches, counter, dropped).time_step
        if len(time_step.stages) > _MOST_STAGES or len(time_step.arrays) > _MOST_ARRAYS:
            raise CannotJoinError(f"its loop has more than {_MOST_STAGES} stages or {_MOST_ARRAYS} buffers")
        if traits_of(program, time_step).has_effects:
            raise CannotJoinError("a body in its loop has effects that must not be repeated")
        joined, schedule = choose(program, time_step, platform, obstacle), schedule_of(time_step, platform)
        if schedule and schedule.strategy == "direct":
            raise CannotJoinError("a direct schedule keeps the steps of its loop apart")
        if joined.engine == "direct":
            raise CannotJoinError("the steps of its loop do not fit the chip together")
        is_asked = schedule and schedule.strategy == joined.strategy
        if not is_asked and joined.time >= sum(map(self.time_alone, launches)):
            raise CannotJoinError("the steps of its loop are quicker apart")

    def time_alone(self, launch: ir.Launch) -> float:
        """For a map, that of moving its elements."""
        if is_stencil(launch):
            time_step = time_step_of(self.setting, [launch]).time_step
            return choose(self.setting.program, time_step, self.setting.platform, _OTHER_STEPS).time
        ports = (port for port in launch.kernel.ports if port not in launch.gathered)
        return sum(port.type.size * (port.reads + port.writes) for port in ports)


def require_steady_shapes(launch: ir.Launch, counter: str, *, is_alone: bool) -> None:
    if launch.lengths:
        raise CannotJoinError(f"a step sets the length of '{launch.lengths[0][0].name}'")
    if launch.broadcasts:
        raise CannotJoinError(f"'{launch.kernel.name}' broadcasts '{launch.broadcasts[0].port.name}'")
    if launch.counted and not is_alone:
        raise CannotJoinError("a length in its loop depends on the data")
    checked = (extent for need in launch.requirements for extent in (need.found, need.wanted))
    if any(name.name == counter for name in ex.names_in(*checked)):
        raise CannotJoinError(f"a shape uses the counter {counter}")


def inlined(call: ir.Call) -> Iterator[ir.Step]:
    """The callee's steps, on the caller's buffers and values. Its temporaries are new in each call."""
    callee = call.routine
    if call.counted or callee.counted:
        raise CannotJoinError("a length in its loop depends on the data")
    if any(buffer.split for buffer in callee.buffers):  # whose parts follow from the callee's own parameters
        raise CannotJoinError(_OTHER_STEPS)
    values = {taken.name: value for taken, value in zip(callee.parameters, call.arguments, strict=True)}
    buffers = dict(zip(callee.interface, call.buffers, strict=True))
    for temporary in (buffer for buffer in callee.buffers if buffer.is_temporary):
        buffers[temporary] = replace(
            temporary, shape=tuple(_given(extent, values) for extent in temporary.shape)
        )
    sides = {access.buffer: access.side for access in call.port_accesses}
    given = call.accesses[: len(call.accesses) - len(call.buffers)]  # to the single values in its arguments
    requirements = call.requirements
    unset = {buffer for buffer in callee.buffers if not buffer.reads}
    for step in callee.steps:
        if not isinstance(step, ir.Launch | ir.Call) or len(step.accesses) > len(step.buffers):
            raise CannotJoinError(_OTHER_STEPS)
        if any(buffer.is_constant for buffer in step.buffers):
            raise CannotJoinError(_OTHER_STEPS)
        if zeros := [access.buffer for access in step.accesses if access.reads and access.buffer in unset]:
            raise CannotJoinError(f"each call starts with a new '{zeros[0].name}'")
        unset -= {access.buffer for access in step.accesses}
        requirements += tuple(
            replace(need, found=_given(need.found, values), wanted=_given(need.wanted, values))
            for need in step.requirements
        )
        moved = [replace(access, buffer=buffers[access.buffer]) for access in step.accesses]
        moved = [replace(access, side=sides.get(access.buffer, ir.DEVICE)) for access in moved]
        yield replace(
            step,
            accesses=(*given, *moved),
            buffers=tuple(buffers[buffer] for buffer in step.buffers),
            arguments=tuple(_given(argument, values) for argument in step.arguments),
            requirements=requirements,
        )
        requirements = ()
    if zeros := [buffer for buffer in callee.interface if buffer in unset]:
        raise CannotJoinError(f"each call starts with a new '{zeros[0].name}'")


def _given(expression: ex.Expr, values: dict[str, ex.Expr]) -> ex.Expr:
    """A number has the value that the callee's parameter would hold."""
    rounded = {
        name.name: ex.Literal(name.type.rounded(value.value))
        for name in ex.names_in(expression)
        if isinstance(value := values.get(name.name), ex.Literal) and name.type.category == "float"
    }
    try:
        return ex.simplify(ex.substitute(expression, values | rounded))
    except ex.ExpressionError as error:
        raise CannotJoinError(f"an argument in a call is wrong: {error}") from None


def _accesses(launches: Sequence[ir.Launch], dropped: set[ir.Buffer]) -> tuple[ir.Access, ...]:
    """What one launch reads of another's results does not come from memory."""
    found: list[ir.Access] = []
    written: set[ir.Buffer] = set()
    for access in (
        access for launch in launches for access in launch.accesses if access.buffer not in dropped
    ):
        if access.buffer not in written:
            found.append(access)
        written |= {access.buffer} if access.writes else set()
    return tuple(dict.fromkeys(found))


def stencil_uses(plan: Plan, platform: Platform) -> Iterator[tuple[ir.Step, StencilUse]]:
    """For a plan that was made for that platform."""
    for step in ir.walk(step for procedure in plan.procedures for step in procedure.steps):
        if any(map(is_stencil, launches_in(step))):
            yield step, bind_stencil(Setting(plan.program, platform), step).use
