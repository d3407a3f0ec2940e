"""mdd-gpu plan"""

from __future__ import annotations

import argparse

from mdd_gpu.cli.common import load_checked
from mdd_gpu.ir.printer import plan_text
from mdd_gpu.ir.splits import manner_of
from mdd_gpu.passes import PASSES, for_platform, lower_launches, make_plan
from mdd_gpu.passes.ranks import for_ranks
from mdd_gpu.passes.stencils import stencil_uses
from mdd_gpu.support.diagnostics import failure, suggestion
from mdd_gpu.targets import load_target, template_folders

_FIRST = "place-copies"  # which makes the plain plan
_LAST = "lower-launches"  # which is for one platform


def main(options: argparse.Namespace) -> int:
    names = [_FIRST, *(step.name for step in PASSES), _LAST]
    last = options.after or _LAST
    if last not in names:
        hint = suggestion(last, names) or f"; the passes are {', '.join(names)}"
        raise failure("bad-input", f"there is no pass '{last}'{hint}")
    _, program = load_checked(options.model)
    platform = load_target(options.target, template_folders(options.model)).platform
    plan = make_plan(program, PASSES[: names.index(last)])
    manner = manner_of(on_ranks=options.mpi, in_blocks=options.blocks)
    plan = for_platform(for_ranks(plan, platform, manner) if manner else plan, platform)
    if last == _LAST:
        plan = lower_launches(plan, platform)
    print(plan_text(plan, {step: use.tiling.title for step, use in stencil_uses(plan, platform)}), end="")
    return 0
