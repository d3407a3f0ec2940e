"""Files of which each rank reads and writes its own cells, through MPI-IO. Only main.py needs this."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .arguments import Array, Shape
from .buffers import as_bytes
from .job import Job
from .parts import Part, copies, part_of
from .program import Draft
from .ranks import MPI
from .routes import Box, overlaps

_MOST_BYTES_AT_ONCE = 1 << 30  # MPI counts with an int
_NOTHING = Box(0, (1, 1, 0), (0, 0, 1))


def npy_header(description: str, shape: Shape) -> bytes:
    """As the programs in C++ write it, since they share checkpoints."""
    text = f"{{'descr': {description}, 'fortran_order': False, 'shape': {shape}, }}".encode()
    text = text.ljust((12 + len(text)) // 64 * 64 + 51) + b"\n"
    return b"\x93NUMPY\x02\x00" + len(text).to_bytes(4, "little") + text


class Share(NamedTuple):
    """What one rank has of an array."""

    array: Array
    description: str  # of its type, in a .npy file
    part: Part
    whole: Shape

    @property
    def whole_bytes(self) -> int:
        return math.prod(self.whole) * self.array.itemsize

    @property
    def header(self) -> bytes:
        return npy_header(self.description, self.whole)

    def own(self) -> tuple[Box, Box]:
        """The rank's own cells: in its array, and in the whole."""
        shape = self.whole or (1,)
        found = overlaps(self.part, part_of(copies(shape[0]), 0, 1), shape, self.array.itemsize)
        return next(found, (_NOTHING, _NOTHING))


def _in_pieces(box: Box) -> Iterator[Box]:
    """So that none has more bytes than MPI can count."""
    _, rows, width = box.shape
    most = [max(_MOST_BYTES_AT_ONCE // max(size, 1), 1) for size in (rows * width, width, 1)]
    for start in itertools.product(*map(range, (0, 0, 0), box.shape, most)):
        planes, rows, width = map(
            min, most, (extent - at for extent, at in zip(box.shape, start, strict=True))
        )
        yield Box(box.offset + sum(map(int.__mul__, start, box.strides)), (planes, rows, width), box.strides)


@contextmanager
def _type_of(box: Box) -> Iterator[Any]:
    """MPI wants no empty type for a file."""
    plane = MPI.BYTE.Create_hvector(box.shape[1], max(box.shape[2], 1), box.strides[1])
    whole = plane.Create_hvector(box.shape[0], 1, box.strides[0]).Commit()
    yield whole
    whole.Free()
    plane.Free()


class SharedFile:
    """Every rank makes all calls, and they raise on all ranks or on none."""

    def __init__(self, job: Job, path: str, mode: int, failure: str) -> None:
        self._job, self._failure = job, failure
        self.position = 0
        # MPICH takes what comes before a colon for the name of a file system.
        name = f"ufs:{path}" if ":" in path and "MPICH" in MPI.Get_library_version() else path
        with job.together(failure):
            self.file = MPI.File.Open(job.communicator, name, mode)

    def read(self, share: Share) -> None:
        with self._job.together(self._failure):
            if self.file.Get_size() < self.position + share.whole_bytes:
                raise ValueError(f"{self._failure}: it is cut short")
        self._transfer(self.file.Read_all, share.array, *share.own())
        self.position += share.whole_bytes

    def write(self, share: Share) -> None:
        is_copy = share.part.split.kind == "copies" and self._job.rank > 0
        self._transfer(self.file.Write_all, share.array, *((_NOTHING, _NOTHING) if is_copy else share.own()))
        self.position += share.whole_bytes

    def write_text(self, text: bytes) -> None:
        part = part_of(copies(len(text)), 0, 1)
        self.write(Share(np.frombuffer(text, np.uint8), "", part, (len(text),)))

    def _transfer(self, call: Any, array: Array, in_memory: Box, in_file: Box) -> None:
        """All ranks together, so that MPI can join their rows into long accesses."""
        pieces = list(zip(_in_pieces(in_memory), _in_pieces(in_file), strict=True))
        pieces += [(_NOTHING, _NOTHING)] * (
            self._job.communicator.allreduce(len(pieces), MPI.MAX) - len(pieces)
        )
        for here, there in pieces:
            with _type_of(here) as memory_type, _type_of(there) as file_type:
                with self._job.together(self._failure):
                    self.file.Set_view(self.position + there.offset, MPI.BYTE, file_type)
                with self._job.together(self._failure):
                    call([as_bytes(array)[here.offset :], int(here.bytes > 0), memory_type])


@contextmanager
def reading(job: Job, path: str, position: int) -> Iterator[SharedFile]:
    shared = SharedFile(job, path, MPI.MODE_RDONLY, f"cannot read {path}")
    shared.position = position
    yield shared
    shared.file.Close()


@contextmanager
def replacing(job: Job, path: str, is_trial: bool = False) -> Iterator[SharedFile]:
    """It grows as NAME.partial.ENDING, and takes its own name only when every rank has written its part."""
    draft = None
    try:
        with job.together():
            draft = Draft(path, is_plain=True) if job.rank == 0 else None
        partial = job.communicator.bcast(draft and str(draft.partial))
        shared = SharedFile(job, partial, MPI.MODE_WRONLY, f"cannot write {path}")
        yield shared
        with job.together(f"cannot write {path}"):
            shared.file.Sync()
        shared.file.Close()
        with job.together():
            if draft and not is_trial:
                draft.commit()
    finally:
        if draft:
            draft.close()
