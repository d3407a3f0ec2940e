"""Stencil launches, and the loops that only repeat one."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Advance, Plan, Procedure
from mdd_gpu.ir.types import INT64
from mdd_gpu.passes.strategies import Tiling, choose
from mdd_gpu.platforms import Platform


def is_stencil(step: ir.Step) -> bool:
    return isinstance(step, ir.Launch) and isinstance(step.kernel, ir.Stencil)


def block_stencils(procedure: Procedure) -> Procedure:
    """Hands each stencil to the cost model, together with its loop if nothing else happens in that."""
    if not any(map(is_stencil, ir.walk(procedure.steps))):
        return procedure
    return replace(procedure, steps=_block(procedure.steps, "it is not in a loop"))


def _block(steps: Sequence[ir.Step], obstacle: str) -> tuple[ir.Step, ...]:
    return tuple(_step(step, obstacle) for step in steps)


def _step(step: ir.Step, obstacle: str) -> ir.Step:
    if isinstance(step, ir.Launch) and is_stencil(step):
        return Advance(step.key, step.name, step.doc, step.accesses, step, ex.Literal(1), obstacle)
    if isinstance(step, ir.Branch):
        obstacle = "it is in a branch"
        return replace(
            step, then_steps=_block(step.then_steps, obstacle), else_steps=_block(step.else_steps, obstacle)
        )
    if not isinstance(step, ir.Loop):
        return step
    if obstacle := _obstacle(step):
        return replace(step, steps=_block(step.steps, obstacle))
    (launch,) = step.steps
    assert isinstance(launch, ir.Launch) and step.count
    doc = "\n".join(filter(None, (step.doc, launch.doc)))
    return Advance(launch.key, launch.name, doc, step.accesses + launch.accesses, launch, step.count, "")


def _obstacle(loop: ir.Loop) -> str:
    """Why the loop cannot become the steps of a stencil."""
    if isinstance(loop, ir.Pipeline):
        return "it is not in a loop"
    launch = loop.steps[0] if len(loop.steps) == 1 else None
    if not (isinstance(launch, ir.Launch) and isinstance(launch.kernel, ir.Stencil)):
        return "its loop has other steps or copies"
    if not launch.kernel.evolves:
        return "it has no inout field"
    if loop.condition:
        return "its loop tests a condition; put a loop with a count inside that one"
    checked = (extent for each in launch.requirements for extent in (each.found, each.wanted))
    if any(name.name == loop.counter for name in ex.names_in(*launch.arguments, *checked)):
        return f"an argument uses the counter {loop.counter}"
    return ""


@dataclass(frozen=True)
class StencilUse:
    """One generated stencil kernel."""

    kernel: ir.Stencil
    tiling: Tiling
    is_repeated: bool  # whether its launcher takes a number of steps
    constants: tuple[tuple[ir.Port, ir.Buffer], ...]
    scalars: tuple[ir.Parameter, ...]  # those that the update uses, other than the extents


class StencilCall(NamedTuple):
    """The arguments are the extents, the scalars, the values outside, and perhaps the steps."""

    use: StencilUse
    buffers: tuple[ir.Buffer, ...]
    arguments: tuple[ex.Expr, ...]


def stencil_call(
    program: ir.Program, step: ir.Step, platform: Platform, constants: Collection[ir.Buffer] = ()
) -> StencilCall | None:
    launch = step.launch if isinstance(step, Advance) else step
    if not (isinstance(launch, ir.Launch) and isinstance(kernel := launch.kernel, ir.Stencil)):
        return None
    bound = dict(zip(kernel.ports, launch.buffers, strict=True))
    values = {each.name: value for each, value in zip(kernel.parameters, launch.arguments, strict=True)}
    facts = program.facts_of(kernel.update)
    scalars = tuple(
        each
        for each in kernel.parameters
        if (facts.empty or each.name in facts.used) and each.reference not in kernel.shape
    )
    arguments = [ex.convert(extent, INT64, "an extent") for extent in bound[kernel.fields[0]].shape]
    arguments += [values[each.name] for each in scalars]
    arguments += [ex.substitute(value, values) for value in kernel.outside.values()]
    steps = (
        [ex.convert(step.steps, INT64, "steps")] if isinstance(step, Advance) and not step.obstacle else []
    )
    tiling = choose(program, kernel, platform, step.obstacle if isinstance(step, Advance) else None)
    fixed = tuple((port, buffer) for port, buffer in bound.items() if buffer in constants)
    buffers = tuple(buffer for buffer in launch.buffers if buffer not in constants)
    return StencilCall(StencilUse(kernel, tiling, bool(steps), fixed, scalars), buffers, (*arguments, *steps))


def stencil_uses(plan: Plan, platform: Platform) -> Iterator[tuple[ir.Step, StencilUse]]:
    for step in ir.walk(each for procedure in plan.procedures for each in procedure.steps):
        if call := stencil_call(plan.program, step, platform):
            yield step, call.use
