"""Fuses the reduce of a stencil's out port into its last pass, so that the port's grid takes no memory.

advance relax(u, change) by 48                  advance relax(u, change) by 48, combining change into partials
launch largest(change, residual)        ->      launch largest(partials, residual)
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Needs
from mdd_gpu.ir.plan import Advance, Folding, Procedure, buffers_in, map_blocks
from mdd_gpu.ops.fold.kernels import Reduce
from mdd_gpu.ops.map import Map
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil.partials import can_fold, partials_shape
from mdd_gpu.ops.stencil.uses import bind_stencil
from mdd_gpu.support.naming import unique_name


def fold_residuals(setting: Setting, procedure: Procedure) -> Procedure:
    folder = _Folder(setting, procedure)
    steps = folder.block(procedure.steps)
    for cleared, partials in folder.cleared.items():
        steps = tuple(_clearing(step, partials) if step is cleared else step for step in steps)
    return replace(procedure, steps=steps, hidden=(*procedure.hidden, *folder.added))


def _with_buffer(accesses: Sequence[ir.Access], old: ir.Buffer, new: ir.Buffer) -> tuple[ir.Access, ...]:
    return tuple(replace(access, buffer=new) if access.buffer is old else access for access in accesses)


def _clearing(step: ir.Initialize, partials: ir.Buffer) -> ir.Initialize:
    return replace(
        step, buffer=partials, accesses=_with_buffer(step.accesses, step.buffer, partials), zero=True
    )


def _is_plain_reduce(step: ir.Step) -> bool:
    """To one value and with a ready operator, for which the order of the cells does not matter."""
    if not (isinstance(step, ir.Launch) and isinstance(step.kernel, Reduce)):
        return False
    if step.kernel.accumulator is not step.kernel.source.type:
        return False
    return step.kernel.axis is None and not (step.kernel.operator.feature or step.counted)


class _Folder:
    def __init__(self, setting: Setting, procedure: Procedure) -> None:
        self.setting, self.procedure, self.bits = setting, procedure, Bits(procedure.buffers)
        self.added: list[ir.Buffer] = []
        self.cleared: dict[ir.Initialize, ir.Buffer] = {}

    def block(self, steps: Sequence[ir.Step]) -> tuple[ir.Step, ...]:
        done: list[ir.Step] = []
        for step in steps:
            if done and isinstance(done[-1], Advance) and _is_plain_reduce(step):
                assert isinstance(step, ir.Launch)
                done[-1:] = self.fused(done[-1], step) or (done[-1], step)
            else:
                done.append(map_blocks(step, self.block))
        return tuple(done)

    def fused(self, advance: Advance, launch: ir.Launch) -> tuple[Advance, ir.Launch] | None:
        assert isinstance(launch.kernel, Reduce)
        buffer = launch.buffers[launch.kernel.ports.index(launch.kernel.source)]
        uses = [access for access in advance.accesses if access.buffer is buffer]
        if (
            not uses
            or any(access.reads and not access.keeps for access in uses)
            or any(own.counted for own in advance.launches)
        ):
            return None
        if any(isinstance(own.kernel, Map) and own.keeps(buffer) for own in advance.launches):
            return None
        taken = (
            named.name for named in (*self.procedure.buffers, *self.added, *self.procedure.routine.parameters)
        )
        name = unique_name(f"{buffer.name}_partials", list(taken))
        partials = replace(
            buffer, name=name, doc="", reads=False, writes=False, memory="default", initializer=""
        )
        advance_alone, advance = advance, replace(advance, folding=Folding(buffer, launch.kernel, partials))
        use, _, arguments = bind_stencil(self.setting, advance)
        if not (use.time_step.folded and can_fold(self.setting.platform, use.tiling)):
            return None
        if len(advance.launches) > 1 and use.tiling.engine == "direct":
            return None
        shape = partials_shape(self.setting.platform, use, arguments[: use.time_step.rank])
        partials = replace(partials, shape=shape)
        if isinstance(advance.steps, ex.Literal) and advance.steps.value > 0:
            needs = Needs(self.bits, self.procedure.steps, self.procedure.homes, explicit=True)
            if needs.after[launch] & self.bits.both(buffer):
                return None
        elif not any(use.time_step.folded.shortfall) and (
            clearing := self.clearing(advance_alone, launch, buffer)
        ):
            self.cleared[clearing] = partials
        else:
            return None
        self.added.append(partials)
        return (
            replace(
                advance,
                accesses=_with_buffer(advance.accesses, buffer, partials),
                folding=Folding(buffer, launch.kernel, partials),
            ),
            replace(
                launch,
                accesses=_with_buffer(launch.accesses, buffer, partials),
                buffers=tuple(partials if given is buffer else given for given in launch.buffers),
            ),
        )

    def clearing(self, advance: Advance, launch: ir.Launch, buffer: ir.Buffer) -> ir.Initialize | None:
        """For a loop that may have no turn. If it then never has one, and the buffer only ever has the zeros
        of this step, the partial results can have those too.
        """
        parameters = {parameter.reference for parameter in self.procedure.routine.parameters}
        if not (buffer.is_temporary and parameters.issuperset(ex.names_in(advance.steps))):
            return None
        others = [step for step in _leaves(self.procedure.steps) if step not in (advance, launch)]
        match [step for step in others if buffer in buffers_in([step])]:
            case [ir.Initialize() as step] if step in self.procedure.steps and (
                step.zero or buffer.starts_as_zero
            ):
                return step
        return None


def _leaves(steps: Sequence[ir.Step]) -> Iterator[ir.Step]:
    """A pipeline's own accesses are to its streams."""
    for step in ir.walk(steps):
        if isinstance(step, ir.Loop):
            yield replace(step, steps=())
        elif not isinstance(step, ir.Branch):
            yield step
