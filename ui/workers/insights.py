"""What the plan does with each pattern, stencil and pipeline, for the diagram."""

from __future__ import annotations

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Fused, Plan, Staged
from mdd_gpu.passes.pipelines import slots_of, stage_label
from mdd_gpu.passes.stencils import stencil_uses
from mdd_gpu.platforms import CUDA, Platform
from mdd_gpu.ui.workers.messages import Insight


def insights_of(plan: Plan, platform: Platform = CUDA) -> dict[str, Insight]:
    """By the key of a launch or a pipeline. For the CPU, the plan is that in one memory."""
    found = {
        key: Insight("fused" if is_fused else "not fused", is_fused, f"{words[0].upper()}{words[1:]}.")
        for key, (is_fused, words) in plan.notes.items()
    }
    for step, use in stencil_uses(plan, platform):
        offsets = plan.program.facts_of(use.kernel.update).neighbourhood.offsets
        cells = frozenset().union(*offsets.values())
        found[step.key] = Insight(
            f"{platform.name}: {use.tiling.title}", use.tiling.depth > 1, use.tiling.reason, cells
        )
    for step in ir.walk(step for procedure in plan.procedures for step in procedure.steps):
        if isinstance(step, Staged):
            found[step.key] = _of_pipeline(step)
        elif isinstance(step, Fused) and step.key in found:
            found[step.key] = found[step.key]._replace(
                fused=tuple(launch.key for launch in step.launches),
                unstored=tuple(buffer.key for buffer in step.dropped),
            )
    return found


def _of_pipeline(pipeline: Staged) -> Insight:
    words = f"{ex.show(slots_of(pipeline))} in flight. "
    words += f"Not batched: {pipeline.unbatched}." if pipeline.unbatched else "Items are batched."
    if ties := ", ".join(f"'{buffer.name}'" for buffer in pipeline.ties):
        words += f" Carrying {ties} from item to item joins stages."
    return Insight("", True, words, stages=tuple((stage_label(each), each.kind) for each in pipeline.stages))
