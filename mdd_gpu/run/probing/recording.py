"""Tells the taps of a run what to keep, and reads it afterwards. `recorder.h` is the other end."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from mdd_gpu.data.arrays import dtype_of
from mdd_gpu.data.frames import Frame
from mdd_gpu.ir import program as ir

MOST_FRAMES, MOST_BYTES = 1024, 256 << 20
_NUMBER = struct.Struct("=q")


@dataclass(frozen=True)
class Recording:
    """The last pass is always kept. So is the first, with others at even steps, unless `frames` is 0."""

    folder: Path
    frames: int = MOST_FRAMES
    size: int = MOST_BYTES
    ends_the_run: bool = False  # at the first pass

    def begin(self) -> dict[str, str]:
        """Returns the variables for the program."""
        self.folder.mkdir()
        variables = {
            "MDD_PROBE_FOLDER": str(self.folder.absolute()),
            "MDD_PROBE_FRAMES": str(self.frames),
            "MDD_PROBE_BYTES": str(self.size),
        }
        if self.ends_the_run:
            variables["MDD_PROBE_ONCE"] = "1"
        return variables

    def frames_of(self, tap: int, buffer: ir.Buffer) -> list[Frame]:
        """In the order of the run."""
        found = (_read(path, buffer) for path in self.folder.glob(f"{tap}.*"))
        frames = sorted(filter(None, found), key=lambda frame: frame.number)
        return [frame for frame in frames if frame.path.suffix != ".last" or frame is frames[-1]]


def _number(stream: BinaryIO) -> int:
    return int(_NUMBER.unpack(stream.read(_NUMBER.size))[0])


def _numbers(stream: BinaryIO) -> tuple[int, ...]:
    return tuple(_number(stream) for _ in range(_number(stream)))


def _read(path: Path, buffer: ir.Buffer) -> Frame | None:
    """None if the program ended while it wrote the file."""
    with path.open("rb") as stream:
        try:
            number, shape, iterations = _number(stream), _numbers(stream), _numbers(stream)
        except struct.error:
            return None
        offset = stream.tell()
    if path.stat().st_size < offset + math.prod(shape) * buffer.type.size:
        return None
    return Frame(path, offset, dtype_of(buffer.type), shape, number, iterations)
