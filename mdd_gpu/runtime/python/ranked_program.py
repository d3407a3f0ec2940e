"""The command line and the files of a program that runs on several ranks. Only main.py needs this."""

import argparse
import io
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from .arguments import Array, Shape
from .buffers import as_bytes
from .checkpoints import load_checkpoint, require_room_for_checkpoint, save_checkpoint
from .device import cuda, made_current, primary_context
from .job import Job
from .number_types import is_real, with_bfloat16
from .part_files import Share, reading, replacing
from .parts import Part
from .program import ERRORS, Program, Routine, is_raw, parser_for, write_whole
from .ranks import MPI, Ranks, bytes_of

_SHOWN = 8  # of an output's elements


def _exact_text(value: Any, dtype: np.dtype[Any]) -> str:
    if dtype.kind == "c":
        return ",".join(
            _exact_text(part, np.dtype(f"f{dtype.itemsize // 2}")) for part in (value.real, value.imag)
        )
    if dtype.names:
        return ",".join(_exact_text(lane, dtype[0]) for lane in value)
    return f"{value:.{17 if dtype.itemsize > 4 else 9}g}" if is_real(dtype) else str(int(value))


def _header_of(path: str) -> tuple[Shape, np.dtype[Any], int]:
    """And where the data starts."""
    if path == "-" or (Path(path).exists() and not Path(path).is_file()):
        raise ValueError(f"cannot read {path}: ranks read only plain .npy files")
    npy = np.lib.format
    try:
        with Path(path).open("rb") as file:
            read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, is_by_columns, dtype = read(file)
            if is_by_columns:
                raise ValueError("it is in Fortran's order; save numpy.ascontiguousarray of it")
            return shape, with_bfloat16(dtype), file.tell()
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


class RankedProgram(Program):
    """For buffers of which this rank has a part. Every rank makes the same calls."""

    context: Ranks

    def __init__(self, routine: Routine, options: argparse.Namespace, job: Job) -> None:
        super().__init__(routine, options, Ranks(MPI.COMM_WORLD, keeps_memory=False))
        self._job, self._options = job, options
        self._files: dict[str, tuple[Shape, int]] = {}  # of each input: its shape, and where the data starts
        self._shares: dict[str, Share] = {}
        self._identity: list[str] = []
        self._turn = 0

    def check_destinations(self) -> None:
        """So that a long run is not lost to a file that only some ranks can reach."""
        job, checkpoint = self._job, self._options.checkpoint
        with job.together():
            if job.rank == 0:
                super().check_destinations()
                saved = {Path(path).resolve() for path in (checkpoint, self._options.resume) if path}
                for path in filter(None, [*self.outputs.values(), self._options.stats]):
                    if Path(path).resolve() in saved:
                        raise ValueError(f"cannot write {path}: it is also the checkpoint")
                if checkpoint:
                    require_room_for_checkpoint(checkpoint)
        for path in filter(None, [*self.outputs.values(), checkpoint]):
            with replacing(job, path, is_trial=True):
                pass

    def open(self, name: str, dtype: npt.DTypeLike, sizes: tuple[str, ...]) -> None:
        if name not in self.inputs:
            return
        with self._job.together():
            shape, found, start = _header_of(self.inputs[name])
            if found != np.dtype(dtype):
                raise TypeError(f"'{name}' must be {np.dtype(dtype)}, not {found}")
            if len(shape) != len(sizes):
                raise ValueError(f"'{name}' must have rank {len(sizes)}, not shape {shape}")
        self._files[name] = shape, start
        for parameter, extent in zip(sizes, shape, strict=True):
            self.settings.setdefault(parameter, str(extent))

    def parameter(self, name: str, dtype: npt.DTypeLike, default: Any = None) -> Any:
        value = super().parameter(name, dtype, default)
        self._identity.append(f"{name} = {_exact_text(value, np.dtype(dtype))}")
        return value

    def place(self, name: str, array: Array, description: str, part: Part, whole: Shape) -> None:
        """Says where a buffer's cells belong. It comes before all else that is done with the buffer."""
        self._shares[name] = Share(array, description, part, whole)

    def shorten(self, name: str, length: int) -> None:
        share = self._shares[name]
        self._shares[name] = share._replace(whole=(length, *share.whole[1:]))

    def read_if_given(self, name: str, array: Array) -> bool:
        if name not in self._files:
            return False
        (shape, start), share = self._files[name], self._shares[name]._replace(array=array)
        if shape != share.whole:
            raise ValueError(f"'{name}' must have shape {share.whole}, not {shape}")
        with reading(self._job, self.inputs[name], start) as file:
            file.read(share)
        return True

    def load(self, *loaders: Callable[[], object]) -> None:
        """The first rank compiles, so that the others find the result in pycuda's cache."""
        for is_first in (True, False):
            with self._job.together():
                for load in loaders if is_first == (self._job.rank == 0) else ():
                    load()

    def resume(self, model: str, routine: str) -> bool:
        """Fills every buffer from a checkpoint, if the arguments name one. `model` tells it from others."""
        self._identity[:0] = f"model = {model}", f"routine = {routine}"
        if path := self._options.resume:
            self._turn = load_checkpoint(self._job, path, self._identity, self._shares.values())
        return bool(path)

    def stretches(self) -> Iterator[tuple[int, int]]:
        """The first turn of each, and the most turns. Between two it saves a checkpoint."""
        path, turns = self._options.checkpoint, self._options.checkpoint_every or sys.maxsize
        while True:
            yield self._turn, turns
            self._turn += turns
            save_checkpoint(self._job, path, self._turn, self._identity, self._shares.values())

    def write(self, name: str, array: Array) -> None:
        """Saves an output if the arguments name a file for it, and otherwise prints how it begins."""
        share = self._shares[name]._replace(array=array)
        if path := self.outputs.get(name):
            with replacing(self._job, path) as file:
                if not is_raw(path):
                    file.write_text(share.header)
                file.write(share)
            return
        start, (here, there) = np.zeros(min(math.prod(share.whole), _SHOWN), array.dtype), share.own()
        for plane, row in (
            np.ndindex(min(here.shape[0], _SHOWN), min(here.shape[1], _SHOWN)) if here.bytes else ()
        ):
            shown = as_bytes(start)[there.offset + plane * there.strides[0] + row * there.strides[1] :]
            shown[: here.shape[2]] = bytes_of(array, here)[plane, row, : shown.size]
        self._job.communicator.Allreduce(MPI.IN_PLACE, [as_bytes(start), MPI.BYTE], MPI.BOR)
        if self._job.rank == 0:
            rest = " ... (--out saves it)" if start.size < math.prod(share.whole) else ""
            print(f"{name}{share.whole or ''} =", *start, end=f"{rest}\n")

    def write_statistics(self) -> None:
        context, over_ranks = self.context, self._job.communicator.allreduce
        own = self.statistics | {
            "messages": context.messages,
            "bytes_between_ranks": context.bytes_between_ranks,
        }
        largest = "device_bytes_peak", "seconds"
        figures = {
            name: over_ranks(value, MPI.MAX if name in largest else MPI.SUM) for name, value in own.items()
        }
        with self._job.together():
            if self._options.stats and self._job.rank == 0:
                write_whole(self._options.stats, json.dumps({"ranks": self._job.size, **figures}) + "\n")


def _options(routines: dict[str, Routine], job: Job) -> argparse.Namespace:
    """Only the first rank says what is wrong with them."""
    parser = parser_for(routines)
    parser.add_argument("--checkpoint", metavar="FILE")
    parser.add_argument("--checkpoint-every", type=int, metavar="TURNS")
    parser.add_argument("--resume", metavar="FILE")
    with ExitStack() as stack:
        for redirect in (redirect_stdout, redirect_stderr) if job.rank else ():
            stack.enter_context(redirect(io.StringIO()))
        options = parser.parse_args()
        turns = options.checkpoint_every
        if bool(options.checkpoint) != (turns is not None) or (turns is not None and turns < 1):
            parser.error("--checkpoint and --checkpoint-every go together, with at least 1 turn")
        if (options.checkpoint or options.resume) and not routines[options.routine].has_stretches:
            parser.error("this routine was not generated with --checkpoints, or has no time loop")
    return options


def run(routines: dict[str, Routine]) -> int:
    """Runs the routine that the arguments choose, and returns the exit status."""
    job = Job()
    options = _options(routines, job)
    try:
        with job.together():  # ranks share GPUs only if there are too few
            cuda.init()
            device = primary_context(job.place_on_node % cuda.Device.count())
        with made_current(device):
            program = RankedProgram(routines[options.routine], options, job)
            program.check_destinations()
            with program.context.current():
                routines[options.routine].run(program)
            program.write_statistics()
    except (*ERRORS, cuda.Error) as error:
        job.report_failure(str(error) or "interrupted")
        return 1
    return 0
