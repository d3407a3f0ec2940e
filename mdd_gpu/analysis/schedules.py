"""Stores a way to run a stencil in its schedule."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.ops.stencil.strategies import Tiling
from mdd_gpu.platforms import Platform

TUNED_ON = "Tuned on "  # starts the line of a schedule's doc that says where it was timed


def schedules_for(stencil: mm.Stencil, platform: str) -> list[mm.Schedule]:
    return [schedule for schedule in stencil.schedules if schedule.platform.name == platform]


def blank_schedule(platform: str) -> mm.Schedule:
    return mm.Schedule(platform=getattr(mm.Platform, platform.upper()))


def tuned_features(schedule: mm.Schedule, tiling: Tiling, doc: str) -> dict[str, object]:
    """Their new values. A schedule keeps its tags, and what the user wrote in its doc."""
    kept = (line for line in schedule.doc.splitlines() if not line.startswith(TUNED_ON))
    return {
        "strategy": getattr(mm.Strategy, tiling.strategy.upper()),
        "depth": str(tiling.depth) if tiling.depth > 1 else "",
        "doc": "\n".join([*kept, doc]).strip(),
    }


def set_schedule(stencil: mm.Stencil, platform: Platform, tiling: Tiling, doc: str = "") -> None:
    if not schedules_for(stencil, platform.name):
        stencil.schedules.append(blank_schedule(platform.name))
    for schedule in schedules_for(stencil, platform.name):
        for feature, value in tuned_features(schedule, tiling, doc).items():
            setattr(schedule, feature, value)
