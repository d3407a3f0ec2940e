"""The command line of a program. Only main.py needs this."""

import argparse
import itertools
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import numpy.typing as npt

from .arguments import Array, as_input, require_shape, scalar
from .buffers import as_bytes
from .context import Context
from .device import cuda
from .number_types import is_real, split_lanes

ERRORS = ValueError, TypeError, RuntimeError, OSError, EOFError, MemoryError, KeyboardInterrupt
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Routine(NamedTuple):
    run: Callable[[Any], None]  # takes the program
    parameters: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    with_trial_data: tuple[str, ...] = ()  # inputs that are made up only if none is given
    has_stretches: bool = False  # whether it can save checkpoints


def _pairs(given: list[str], known: tuple[str, ...], kind: str) -> dict[str, str]:
    pairs = {name: value for name, _, value in (text.partition("=") for text in given)}
    for name in pairs:
        if name not in known:
            raise ValueError(f"there is no {kind} '{name}'; there are: {', '.join(known) or 'none'}")
    return pairs


def ending(path: str) -> str:
    return Path(path).suffix.lower()


def is_raw(path: str) -> bool:
    """Whether a file is to hold only the values' bytes."""
    return path == "-" or ending(path) in (".raw", ".bin", ".dat")


def _place_of(path: str) -> Path | None:
    """The file that writing to `path` replaces, behind any links. None for a device or a pipe."""
    if path == "-" or path.startswith(("/dev/std", "/dev/fd/", "\\\\.\\")):
        return None
    if Path(path).is_dir() or not path or path.endswith(("/", os.sep)):
        raise ValueError(f"cannot write {path}: it is a folder")
    return None if Path(path).exists() and not Path(path).is_file() else Path(os.path.realpath(path))


class Draft:
    """A file that grows as NAME.partial.ENDING, and takes its own name only when it is whole.

    So a failure never harms an older file. A device, a pipe and "-" are written directly.
    """

    def __init__(self, path: str, is_plain: bool = False) -> None:
        self._path, self.place = path, _place_of(path)
        if is_plain and not self.place:
            raise ValueError(f"cannot write {path}: ranks write only to plain files")
        self.partial: Path | None = None
        with self.naming_errors():
            if self.place:
                self.file = self._create(self.place)
            else:
                self.file = os.fdopen(os.dup(1), "wb") if path == "-" else Path(path).open("wb")  # noqa: SIM115

    def _create(self, place: Path) -> BinaryIO:
        if place.exists():
            place.open("ab").close()  # it may be read-only
        marks = (f".partial{number if number > 1 else ''}" for number in itertools.count(1))
        names = (place.with_name(place.stem + mark + place.suffix) for mark in marks)
        self.partial = next(name for name in names if not os.path.lexists(name))
        file = self.partial.open("xb")
        with suppress(OSError):  # there may be no older file, or no permissions on this disk
            shutil.copymode(place, self.partial)
        return file

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            label = "to standard output" if self._path == "-" else self._path
            raise OSError(f"cannot write {label}: {error.strerror or error}") from None

    def commit(self) -> None:
        with self.naming_errors():
            self.file.flush()
            if self.place and self.place.exists():
                os.fsync(self.file.fileno())
            self.file.close()
            if self.place and self.partial:
                self.partial.replace(self.place)
                self.partial = None

    def close(self, kept_bytes: int | None = None) -> None:
        """Removes it, unless it was committed. Or keeps its first bytes, under its name if that is free."""
        with suppress(OSError):
            self.file.close()
        if not (self.place and self.partial):
            return
        if kept_bytes is None:
            self.partial.unlink()
            return
        os.truncate(self.partial, kept_bytes)
        if self.place.exists():
            print(
                f"{self._path} is unchanged; the items that were finished are in {self.partial}",
                file=sys.stderr,
            )
        else:
            self.partial.replace(self.place)


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    draft = Draft(path)
    try:
        with draft.naming_errors():
            yield draft.file
        draft.commit()
    finally:
        draft.close()


def write_whole(path: str, text: str) -> None:
    with _replacing(path) as file:
        file.write(text.encode())


def _check_trial_data(routine: Routine, given: dict[str, str], asked: dict[str, str]) -> None:
    """So that a forgotten input is not made up."""
    for name in routine.inputs:
        if name in given and name in asked:
            raise ValueError(f"input '{name}' is given, and its initialiser is asked for too")
        if given and name in routine.with_trial_data and name not in given | asked:
            remedy = f"use --in {name}=FILE.npy, or --init {name} for its trial data"
            raise ValueError(f"input '{name}' is not given, although others are; {remedy}")


def _check_destinations(inputs: list[str], outputs: list[str], statistics: str | None) -> None:
    """So that a long run is not lost to a typo."""
    if statistics and _place_of(statistics) in {Path(path).resolve() for path in inputs}:
        raise ValueError(f"cannot write {statistics}: it is also an input")
    for path in outputs:
        if ending(path) not in ("", ".npy") and not is_raw(path) and _place_of(path):
            raise ValueError(
                f"cannot write {path}: the name must end in .npy or, for raw bytes, .raw, .bin or .dat"
            )
    places = set()
    for path in [*outputs, statistics] if statistics else outputs:
        if place := _place_of(path):
            if place in places:
                raise ValueError(f"cannot write {path}: it is also the file for another result")
            places.add(place)
            Draft(path).close()


def _parsed(text: str, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "c":
        return complex(*map(float, split_lanes(text, 2, is_complex=True)))
    if dtype.names:
        return [_parsed(lane, dtype[0]) for lane in split_lanes(text, len(dtype.names), is_complex=False)]
    return _TRUTH[text] if dtype.kind == "b" else float(text) if is_real(dtype) else int(text)


class Program:
    def __init__(self, routine: Routine, options: argparse.Namespace, context: Context) -> None:
        self.settings = _pairs(options.set, routine.parameters, "parameter")
        self.inputs = _pairs(options.inputs, routine.inputs, "input")
        self.outputs = _pairs(options.out, routine.outputs, "output")
        _check_trial_data(routine, self.inputs, _pairs(options.init, routine.inputs, "input"))
        self._statistics_path = options.stats
        self._arrays: dict[str, Array] = {}
        self.seconds = 0.0
        self.context = context  # that the routine runs in

    def check_destinations(self) -> None:
        _check_destinations(list(self.inputs.values()), list(self.outputs.values()), self._statistics_path)

    @property
    def statistics(self) -> dict[str, float]:
        counters = {
            name: value for name, value in vars(self.context.statistics).items() if name != "device_bytes"
        }
        return {**counters, "seconds": self.seconds}

    def open(self, name: str, dtype: npt.DTypeLike, sizes: tuple[str, ...]) -> None:
        """Loads an input's file, if it has one. `sizes` names the parameter that each axis gives."""
        if name in self.inputs:
            array = self._arrays[name] = as_input(name, np.load(self.inputs[name]), dtype, len(sizes))
            for parameter, extent in zip(sizes, array.shape, strict=True):
                self.settings.setdefault(parameter, str(extent))

    def parameter(self, name: str, dtype: npt.DTypeLike, default: Any = None) -> Any:
        if name not in self.settings:
            if default is None:
                raise ValueError(f"give a value with --set {name}=VALUE")
            return scalar(name, default, dtype)
        text = self.settings[name]
        try:
            value = _parsed(text, np.dtype(dtype))
        except (KeyError, ValueError):
            raise ValueError(f"'{name}' must be {np.dtype(dtype)}, not '{text}'") from None
        return scalar(name, value, dtype)

    def read_if_given(self, name: str, array: Array) -> bool:
        if name not in self._arrays:
            return False
        require_shape(name, self._arrays[name], array.shape)
        array[...] = self._arrays.pop(name)
        return True

    def read(self, name: str, array: Array) -> None:
        if not self.read_if_given(name, array):
            raise ValueError(f"give the data with --in {name}=FILE.npy")

    @contextmanager
    def clock(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - start

    def write(self, name: str, array: Array) -> None:
        """Saves an output if the arguments name a file for it, and otherwise prints it."""
        if name not in self.outputs:
            print(f"{name} = {array}")
            return
        with _replacing(self.outputs[name]) as file:
            if is_raw(self.outputs[name]):
                file.write(as_bytes(array).data)
            else:
                np.save(file, array)


def parser_for(routines: dict[str, Routine]) -> argparse.ArgumentParser:
    summary = "\n".join(
        f"{name}\n  parameters: {', '.join(routine.parameters)}\n"
        f"  inputs: {', '.join(routine.inputs)}\n  outputs: {', '.join(routine.outputs)}"
        for name, routine in routines.items()
    )
    parser = argparse.ArgumentParser(epilog=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--routine", choices=routines, default=next(iter(routines), None), required=not routines
    )
    parser.add_argument("--set", action="append", default=[], metavar="PARAMETER=VALUE")
    parser.add_argument("--in", dest="inputs", action="append", default=[], metavar="INPUT=FILE.npy")
    parser.add_argument("--init", action="append", default=[], metavar="INPUT")
    parser.add_argument("--out", action="append", default=[], metavar="OUTPUT=FILE.npy")
    parser.add_argument("--stats", metavar="FILE.json")
    return parser


def run(routines: dict[str, Routine]) -> int:
    """Runs the routine that the arguments choose, and returns the exit status."""
    options = parser_for(routines).parse_args()
    try:
        program = Program(routines[options.routine], options, Context(keeps_memory=False))
        program.check_destinations()
        routines[options.routine].run(program)
        if options.stats:
            write_whole(options.stats, json.dumps(program.statistics) + "\n")
    except (*ERRORS, cuda.Error) as error:
        print(f"error: {str(error) or 'interrupted'}", file=sys.stderr)
        return 1
    return 0
