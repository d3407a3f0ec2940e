"""When a stage can put its results where old values are."""

from __future__ import annotations

from mdd_gpu.ops.stencil.geometry import UNCROSSED, rule_of
from mdd_gpu.ops.stencil.time_step import Grid, Input, Stage, TimeStep
from mdd_gpu.ops.stencil.traits import as_triple


def safe_in_place(time_step: TimeStep) -> list[Grid]:
    """Of one stencil's inout grids, those of which no cell reads what another writes at the same time."""
    stage = time_step.stages[0]
    changing = [read for read in stage.inputs if read.grid.is_exchanged]
    if stage.colour is None:
        return [read.grid for read in changing if read.reading.is_pointwise]
    return (
        [read.grid for read in changing]
        if all(_keeps_colours_apart(time_step, read) for read in changing)
        else []
    )


def _keeps_colours_apart(time_step: TimeStep, read: Input) -> bool:
    """Where a periodic axis has an odd extent, its two ends have the same colour."""
    offsets = [offset for offset in read.reading.offsets if any(offset)]
    if any(
        is_periodic and any(held)
        for is_periodic, held in zip(time_step.periodic, read.reading.held, strict=True)
    ):
        return False
    if all(edge == UNCROSSED or rule_of(edge) == "constant" for pair in read.reading.edges for edge in pair):
        return all(sum(offset) % 2 for offset in offsets)
    return all(sum(map(abs, offset)) == 1 for offset in offsets) and not any(read.grid.shortfall)


def ring_shifts(time_step: TimeStep) -> list[int]:
    """For each stage: it writes plane z over the old plane z - shift, which no stage needs any more.

    A walk along z does the stages in turn, each as far behind the one before it as it reads above.
    """
    stages, shifts = time_step.stages, []
    for number, stage in enumerate(stages):
        needed = [0]
        for grid in (output.grid for output in stage.outputs):
            lead = 0
            for back in range(len(stages)):
                reader = stages[number - back]
                if back and any(output.grid == grid for output in reader.outputs):
                    break
                needed += (
                    _planes_behind(read, is_own=not back) - lead
                    for read in reader.inputs
                    if read.grid == grid
                )
                lead += _ahead(reader)
        shifts.append(max(needed))
    return shifts


def _ahead(stage: Stage) -> int:
    return as_triple(above for _, above in stage.reach)[0]


def _planes_behind(read: Input, *, is_own: bool) -> int:
    """The oldest plane is free cell by cell, unless others read it. Earlier stages have done the row."""
    behind = as_triple(below for below, _ in read.reading.held)[0]
    _, along_y, along_x = as_triple(map(max, read.reading.held))
    is_read_beside = (along_y or (along_x and is_own)) and not (behind and read.reading.is_star)
    return behind + bool(is_read_beside)
