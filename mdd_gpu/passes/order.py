"""From a program to a plain plan, and the named optimisations from plan to plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Pass, Plan, Procedure
from mdd_gpu.passes.device_memory import plan_on_device
from mdd_gpu.passes.fusion import fuse
from mdd_gpu.passes.graphs import replay_loops
from mdd_gpu.passes.initializers import without_float64
from mdd_gpu.passes.one_memory import plan_in_one_memory
from mdd_gpu.passes.pipelines import stage_pipelines
from mdd_gpu.passes.procedures import lower, plan_procedure
from mdd_gpu.passes.reuse import reuse_memory
from mdd_gpu.passes.stencils import block_stencils, has_stencil
from mdd_gpu.passes.streams import use_streams
from mdd_gpu.platforms import CUDA, Platform


def _hoist_copies(plan: Plan) -> Plan:
    """Places the copies again, now keeping data on the side where a loop works on it."""

    def hoisted(procedure: Procedure) -> Procedure:
        if not any(isinstance(step, ir.Loop | ir.Branch) for step in procedure.steps):
            return procedure
        return plan_procedure(procedure.routine, procedure.homes, hoist=True, is_public=procedure.is_public)

    return replace(plan, procedures=tuple(map(hoisted, plan.procedures)))


def _fuse(plan: Plan) -> Plan:
    fused = list(map(fuse, plan.procedures))
    notes = {key: note for _, found in fused for key, note in found.items()}
    return replace(plan, procedures=tuple(procedure for procedure, _ in fused), notes={**plan.notes, **notes})


def _by_procedure(name: str, change: Callable[[Procedure], Procedure]) -> Pass:
    return Pass(name, lambda plan: replace(plan, procedures=tuple(map(change, plan.procedures))))


@cache
def _blocking(platform: Platform) -> Pass:
    """Whether steps are worth joining depends on the platform."""
    return Pass("block-stencils", partial(block_stencils, platform=platform))


_HOIST = Pass("hoist-copies", _hoist_copies)
_GRAPHS = Pass("replay-graphs", replay_loops)
_STREAMS = Pass("use-streams", use_streams)
PASSES = (
    _HOIST,
    Pass("fuse", _fuse),
    _blocking(CUDA),
    Pass("stage-pipelines", stage_pipelines),
    _by_procedure("reuse-memory", reuse_memory),
    _GRAPHS,
    _STREAMS,
)


def _optimized(plan: Plan, passes: Iterable[Pass]) -> Plan:
    for each in passes:
        plan = replace(each.apply(plan), passes=(*plan.passes, each))
    return plan


def make_plan(program: ir.Program, passes: Iterable[Pass] = PASSES) -> Plan:
    return _optimized(lower(program), passes)


def replanned(plan: Plan, ranked: ir.Program) -> Plan:
    """The plan of what one rank does. It waits for messages, which no graph and no second stream can."""
    return make_plan(ranked, (each for each in plan.passes if each not in (_GRAPHS, _STREAMS)))


def for_platform(plan: Plan, platform: Platform) -> Plan:
    """Kernels that run on the host get a plan of their own, with no copies to hoist and no streams."""
    passes = tuple(_blocking(platform) if each is _blocking(CUDA) else each for each in plan.passes)
    if platform.may_lack_float64 and (program := without_float64(plan.program)) is not plan.program:
        return make_plan(program, passes)
    if not platform.runs_on_host:
        return (
            make_plan(plan.program, passes) if passes != plan.passes and has_stencil(plan.program) else plan
        )
    planned = (
        replace(plan_in_one_memory(routine), is_public=routine in plan.program.routines)
        for routine in plan.program.all_routines
    )
    lowered = Plan(plan.program, tuple(planned))
    return _optimized(lowered, (each for each in passes if each not in (_HOIST, _GRAPHS, _STREAMS)))


def with_device_routines(plan: Plan, platform: Platform) -> Plan:
    """Adds to a platform's plan the procedures that run on the caller's device memory."""
    if platform.runs_on_host:
        return replace(plan, on_device=plan.callees)
    plain = plan_on_device(plan)
    added = _optimized(replace(plain, on_device={}), plan.passes).procedures
    optimized = dict(zip(plain.procedures, added, strict=True))
    on_device = {
        routine: optimized.get(procedure, procedure) for routine, procedure in plain.on_device.items()
    }
    return replace(plan, procedures=plan.procedures + added, on_device=on_device)
