"""Buffers that a run hands back although they are no outputs, or as they are after some step."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, Value
from mdd_gpu.run.probing.recording import Recording
from mdd_gpu.run.probing.taps import START, Contents, Tapped, end_of, places_in, with_taps
from mdd_gpu.support.diagnostics import failure, os_failure, suggestion


@dataclass(frozen=True)
class Snapshot:
    tapped: Tapped
    values: dict[str, Value]  # of the parameters that the taps add
    where: str  # in words
    file: str

    def save(self, recording: Recording) -> dict[ir.Buffer, Path]:
        """As .npy files."""
        files = {}
        for tap, buffer in enumerate(self.tapped.buffers):
            frames = recording.frames_of(tap, buffer)
            if not frames:
                raise failure("run", f"the run never got to the point {self.where}", self.file)
            files[buffer] = recording.folder / f"out-{tap}.npy"
            try:
                np.save(files[buffer], frames[-1].load())
            except OSError as error:
                raise os_failure("write", files[buffer], error) from None
        return files


def plan_snapshot(
    program: ir.Program,
    routine: ir.Routine,
    file: str,
    names: Collection[str],
    after: str,
    iterations: Sequence[int],
) -> Snapshot | None:
    """None if the routine's own outputs are all that is wanted. After a step, no names mean every buffer."""
    buffers = {buffer.name: buffer for buffer in routine.buffers}
    for name in names:
        if name not in buffers:
            message = f"'{routine.name}' has no buffer '{name}'{suggestion(name, buffers)}"
            raise failure("bad-input", message, file)
    wanted = [buffer for name, buffer in buffers.items() if name in names and (after or not buffer.writes)]
    if not (wanted or after or iterations):
        return None
    place, where = (
        (_place_after(routine, after, file), f"after {after}") if after else (end_of(routine), "at the end")
    )
    if not names:
        wanted = [buffer for buffer in routine.buffers if buffer not in routine.streamed]
        contents = with_taps(program, routine, (), [place], wanted).contents
        wanted = [buffer for buffer in wanted if contents[place, buffer] is not Contents.NOTHING]
    tapped = with_taps(program, routine, (), [place], wanted)
    for buffer in wanted:
        if tapped.contents[place, buffer] is Contents.NOTHING:
            raise failure("bad-input", f"'{buffer.name}' holds nothing {where}", file)
    if len(iterations) > (loops := tapped.depths[place]):
        message = f"there are more iterations than loops around the point {where}, which has {loops}"
        raise failure("bad-input", message, file)
    for iteration in iterations:
        if not (isinstance(iteration, int | np.integer) and iteration >= 0 and INT64.holds(int(iteration))):
            raise failure("bad-input", f"an iteration is a whole number from 0, not {iteration!r}", file)
    if iterations:
        where += f" in iteration {', '.join(map(str, iterations))}"
    return Snapshot(tapped, tapped.choosing(place, None, iterations), where, file)


def _place_after(routine: ir.Routine, name: str, file: str) -> str:
    """A step goes by the end of its key: its name, or that of what it runs, and a number if that repeats."""
    places = {key.removeprefix(f"{routine.key}."): key for key in places_in(routine) if key != START}
    if name not in places:
        message = f"'{routine.name}' has no step '{name}'; it has {', '.join(places)[:400] or 'none'}"
        raise failure("bad-input", message, file)
    return places[name]
