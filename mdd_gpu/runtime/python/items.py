"""Files and pipes that a program reads and writes item by item. Only main.py needs this."""

import io
import os
import re
import select
import stat
import sys
import threading
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import numpy.typing as npt

from .arguments import Array, Shape
from .buffers import as_bytes
from .number_types import as_saved
from .pipeline import Source, current_item, is_abandoned
from .program import Draft, Program, ending, is_raw

_NPY = np.lib.format
_PATIENCE = 0.05  # seconds between looks at whether the pipeline has stopped


def _starts_as_text(path: str) -> bool:
    """Text goes by .dat too. It has no control characters, and lines with digits or nothing but numbers."""
    with Path(path).open("rb") as file:
        start = file.read(4096)
    if start.startswith(b"\xff\xfe"):  # UTF-16
        start = start.replace(b"\0", b"")
    if re.search(rb"[^\t\n\r -\xff]", start) or not re.search(rb"\d", start):
        return False
    return bool(re.search(rb"[\n\r]", start) or re.fullmatch(rb"[-+.,;eE\d \t]*", start))


def _read_header(file: BinaryIO) -> tuple[Shape, bool, np.dtype]:
    return (_NPY.read_array_header_1_0 if _NPY.read_magic(file) == (1, 0) else _NPY.read_array_header_2_0)(
        file
    )


def _read_some(file: io.FileIO, room: memoryview) -> int:
    """Waits for what arrives next. Nothing does at the end of the file, or if the pipeline stops."""
    if sys.platform != "win32":
        while not is_abandoned():
            if select.select([file], [], [], _PATIENCE)[0]:
                return file.readinto(room) or 0
        return 0
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        return file.readinto(room) or 0
    # Windows cannot tell whether a pipe has data, so a thread does the waiting.
    arrival: futures.Future[bytes] = futures.Future()
    wanted = len(room)

    def wait() -> None:
        try:
            arrival.set_result(file.read(wanted))
        except OSError as error:
            arrival.set_exception(error)

    threading.Thread(target=wait, daemon=True).start()
    while not futures.wait([arrival], _PATIENCE).done:
        if is_abandoned():
            return 0
    content = arrival.result()
    room[: len(content)] = content
    return len(content)


def open_items(program: Program, name: str, dtype: npt.DTypeLike, sizes: tuple[str, ...]) -> None:
    """As Program.open. A raw file has nothing to check."""
    if name in program.inputs and not is_raw(path := program.inputs[name]):
        with Path(path).open("rb") as file:
            shape, is_fortran, found = _read_header(file)
        if as_saved(np.empty(0, found)).dtype != np.dtype(dtype) or is_fortran or len(shape) != len(sizes):
            raise ValueError(f"{path} must hold {np.dtype(dtype)} of rank {len(sizes)}, in C order")
        for parameter, extent in zip(sizes, shape, strict=True):
            program.settings.setdefault(parameter, str(extent))


def require_item_sizes(program: Program, name: str, sizes: tuple[str, ...]) -> None:
    """A raw file tells no shape, and a default would only be a guess. So these must have been set."""
    options = " ".join(f"--set {size}=VALUE" for size in sizes if size not in program.settings)
    if options and is_raw(program.inputs.get(name, "")):
        raise ValueError(f"the raw items of '{name}' have no shape; give it with {options}")


def reader(program: Program, name: str, shape: Shape, length: str) -> Source:
    """`length` names the parameter that is the first extent, if only the stream needs it."""
    if name not in program.inputs:
        raise ValueError(f"give the data with --in {name}=FILE")
    path = program.inputs[name]
    if ending(path) == ".dat" and Path(path).is_file() and _starts_as_text(path):
        raise ValueError(f"{path} looks like text; save it as .npy or, if it is raw bytes, name it .bin")
    file = io.FileIO(os.dup(0) if path == "-" else path)
    if not is_raw(path) and (found := _read_header(file)[0]) != shape:
        raise ValueError(f"{path} has shape {found}, but '{name}' needs {shape}")
    count = None if length and length not in program.settings else shape[0]
    if count is None and 0 in shape[1:]:
        raise ValueError(f"the items of '{name}' are empty, so a raw file cannot count them")
    label, done = "standard input" if path == "-" else path, 0

    def take(room: memoryview) -> int:
        """Takes fewer bytes only at the end of the file, or if the pipeline stops while it waits."""
        taken = 0
        while taken < len(room) and (got := _read_some(file, room[taken:])):
            taken += got
        return taken

    def end() -> bool:
        if not is_abandoned():  # or else a thread may still be reading
            file.close()  # so that an output can replace it, on Windows too
        return False

    def read(item: Array) -> bool:
        nonlocal done
        if done == count:
            if is_raw(path) and take(memoryview(bytearray(1))):
                raise ValueError(f"{label} goes on after its {count} items")
            return end()
        room = as_bytes(item).data
        taken = take(room)
        if not done and is_raw(path) and bytes(room[:6]) == _NPY.MAGIC_PREFIX:
            raise ValueError(f"{label} is read as raw items, but starts as a .npy file does")
        if taken < len(room) and (taken or count is not None):
            raise ValueError(f"{label} is cut short: it has {taken} of this item's {len(room)} bytes")
        if item.dtype == np.bool_ and bytes(room[:taken]).translate(None, b"\0\1"):
            raise ValueError(f"{label} is read as bool, so each byte must be 0 or 1")
        done += 1
        return taken == len(room) or end()

    return read


class Writer:
    """After each batch its draft is a valid file, so that what was finished outlasts even a crash."""

    def __init__(self, program: Program, name: str, dtype: npt.DTypeLike, item: Shape) -> None:
        self._name, self._dtype, self._item, self._count = name, np.dtype(dtype), item, 0
        self._path = program.outputs.get(name, "")
        self._draft = Draft(self._path) if self._path else None
        self._finished_bytes: int | None = None  # at the last flush, if there were items
        self._is_sound = True  # whether no write has failed
        self._flush()

    def __call__(self, item: Array) -> None:
        self._count += 1
        if self._draft:
            self._is_sound = False
            with self._draft.naming_errors():
                self._draft.file.write(as_bytes(item).data)
            if (current := current_item()) and current.ends_batch:
                self._flush()
            self._is_sound = True

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *error: object) -> None:
        if not self._draft:
            if not any(error):
                print(f"{self._name}{(self._count, *self._item)} = ... (--out saves it)")
            return
        try:
            if not any(error):
                if not self._count and self._draft.place and self._draft.place.exists():
                    raise ValueError(f"{self._path} is unchanged, because the stream had no items")
                self._flush()
                self._draft.commit()
            elif self._is_sound:
                with suppress(OSError):  # an error is on its way out already
                    self._flush()
        finally:
            self._draft.close(self._finished_bytes)

    def _flush(self) -> None:
        if not self._draft:
            return
        file, place = self._draft.file, self._draft.place
        with self._draft.naming_errors():
            if not is_raw(self._path) and (place or ending(self._path) == ".npy"):
                file.seek(0)
                # NumPy leaves room in a header for the first axis to grow.
                header = {
                    "descr": _NPY.dtype_to_descr(self._dtype),
                    "fortran_order": False,
                    "shape": (self._count, *self._item),
                }
                _NPY.write_array_header_1_0(file, header)
                file.seek(0, os.SEEK_END)
            file.flush()
        if place and self._count:
            self._finished_bytes = file.tell()
