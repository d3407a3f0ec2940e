"""What the plan does with each pattern, stencil and pipeline, for the diagram."""

from __future__ import annotations

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Advance, Folding, Fused, Plan, Staged, launches_in
from mdd_gpu.ir.splits import Manner
from mdd_gpu.ops.stencil.uses import StencilUse
from mdd_gpu.passes.pipelines import slots_of, stage_label
from mdd_gpu.passes.ranks import split_program
from mdd_gpu.passes.stencils import is_stencil, stencil_uses
from mdd_gpu.platforms import CUDA, Platform
from mdd_gpu.ui.workers.messages import Insight


def insights_of(plan: Plan, platform: Platform = CUDA) -> dict[str, Insight]:
    """By the key of a launch or a pipeline. For the CPU, the plan is that in one memory."""
    found = {
        key: Insight("fused" if is_fused else "not fused", is_fused, f"{words[0].upper()}{words[1:]}.")
        for key, (is_fused, words) in plan.notes.items()
    }
    # A called routine's launches are shown as they run in the caller's loop.
    for step, use in sorted(stencil_uses(plan, platform), key=lambda pair: pair[1].is_repeated):
        found |= _of_time_step(plan, step, use, platform)
    for step in ir.walk(step for procedure in plan.procedures for step in procedure.steps):
        if isinstance(step, Staged):
            found[step.key] = _of_pipeline(step)
        elif isinstance(step, Fused) and step.key in found:
            found[step.key] = found[step.key]._replace(
                fused=tuple(launch.key for launch in step.launches),
                unstored=tuple(buffer.key for buffer in step.dropped),
            )
    return found


def on_ranks(
    plan: Plan, platform: Platform, manner: Manner, insights: dict[str, Insight]
) -> tuple[dict[str, Insight], dict[str, str]]:
    """The insights, with what each step sends in place of how it is fused; and how each buffer is split."""
    splitting, found = split_program(plan.program, platform, manner), dict(insights)
    for key, (_, words, is_split) in splitting.verdicts.items():
        found[key] = insights.get(key, Insight("", False, ""))._replace(
            title="split" if is_split else "gathered",
            is_optimized=is_split,
            words=words and f"{words[0].upper()}{words[1:]}.",
            joins=False,
            fused=(),
            unstored=(),
            is_of_ranks=True,
        )
    return found, splitting.layouts


def _of_time_step(plan: Plan, step: ir.Step, use: StencilUse, platform: Platform) -> dict[str, Insight]:
    launches, found = launches_in(step), {}
    leader = next(filter(is_stencil, launches))
    for launch in launches:
        if isinstance(launch.kernel, ir.Stencil):
            offsets = plan.program.facts_of(launch.kernel.update).neighbourhood.offsets
            found[launch.key] = Insight(
                f"{platform.name}: {use.tiling.title}",
                use.tiling.depth > 1 or len(launches) > 1,
                use.tiling.reason if launch is leader else f"In one kernel with '{leader.kernel.name}'.",
                frozenset().union(*offsets.values()),
                joins=launch is not launches[0],
            )
        elif launch is not launches[0]:
            found[launch.key] = Insight("fused", True, f"In one kernel with '{leader.kernel.name}'.")
    if isinstance(step, Advance):
        keys, unstored = [launch.key for launch in launches], [buffer.key for buffer in step.dropped]
        if step.folding and (reduce := _reduce_of(plan, step.folding)):
            words = f"The stencil's last pass combines '{step.folding.buffer.name}', and never stores it."
            found[reduce.key] = Insight("fused", True, words)
            keys.append(reduce.key)
            unstored.append(step.folding.buffer.key)
        found[keys[-1]] = found[keys[-1]]._replace(fused=tuple(keys), unstored=tuple(unstored))
    return found


def _reduce_of(plan: Plan, folding: Folding) -> ir.Launch | None:
    steps = ir.walk(step for procedure in plan.procedures for step in procedure.steps)
    return next((s for s in steps if isinstance(s, ir.Launch) and folding.partials in s.buffers), None)


def _of_pipeline(pipeline: Staged) -> Insight:
    words = f"{ex.show(slots_of(pipeline))} in flight. "
    words += f"Not batched: {pipeline.unbatched}." if pipeline.unbatched else "Items are batched."
    if ties := ", ".join(f"'{buffer.name}'" for buffer in pipeline.ties):
        words += f" Carrying {ties} from item to item joins stages."
    return Insight("", True, words, stages=tuple((stage_label(each), each.kind) for each in pipeline.stages))
