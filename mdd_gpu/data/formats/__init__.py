"""The files that hold a buffer. The end of the name tells the format."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mdd_gpu.data.arrays import Array, as_elements, dtype_of, load_array
from mdd_gpu.data.formats import matrices, pictures, raw, tables
from mdd_gpu.data.formats.spares import spare_path
from mdd_gpu.ir import program as ir
from mdd_gpu.support.diagnostics import failure, os_failure
from mdd_gpu.support.files import is_stream, write_atomically

Remark = Callable[[str], object]  # hears of what was converted or left out
_CONVERTED = (".png", *tables.ENDINGS)
_ENDINGS = (".npy", *_CONVERTED, *raw.ENDINGS)


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in raw.ENDINGS


def is_converted(path: Path) -> bool:
    """Whether generated programs cannot read or write it."""
    return path.suffix.lower() in _CONVERTED


def is_raw_stream(path: Path) -> bool:
    """Whether a file is to be read as one item's bytes after another."""
    if not is_raw(path):
        return False
    with path.open("rb") as stream:
        start = stream.read(raw.SAMPLE_BYTES)
    raw.refuse_text(start, path)
    return not start.startswith(np.lib.format.MAGIC_PREFIX)


def read(buffer: ir.Buffer, path: Path, remark: Remark) -> Array:
    """Raw data has no shape of its own, and comes as one row."""
    if matrices.is_market(path):
        return matrices.read_dense(buffer, path)
    if not (is_converted(path) or is_raw(path)):
        return as_elements(load_array(path), buffer)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise os_failure("read", path, error) from None
    if content.startswith(np.lib.format.MAGIC_PREFIX):
        return as_elements(load_array(path), buffer)
    if is_raw(path):
        return raw.read(content, buffer, path)
    if path.suffix.lower() == ".png":
        return pictures.read(content, buffer, path, remark)
    return tables.read(content, buffer, path)


def _require_room(subject: str, dtype: np.dtype[Any], shape: tuple[int, ...], path: Path) -> None:
    suffix, cause = path.suffix.lower(), ""
    if path.is_dir():
        cause = pictures.cannot_hold(dtype, shape[1:])
    elif suffix == ".png":
        cause = pictures.cannot_hold(dtype, shape)
    elif suffix in tables.ENDINGS:
        cause = tables.cannot_hold(dtype, shape)
    elif suffix and suffix not in _ENDINGS and not is_stream(path):
        known = ", ".join(_ENDINGS)
        raise failure("file", f"cannot write {path.suffix} files; the name must end in one of {known}", path)
    if cause:
        raise failure("bad-input", f"{subject}{list(shape)}, and {cause}; use .npy", path)


def check_output(buffer: ir.Buffer, shape: tuple[int, ...], path: Path) -> None:
    """Raises if the format is unknown, or cannot hold the buffer."""
    _require_room(f"'{buffer.name}' is {buffer.type.name}", dtype_of(buffer.type), shape, path)


def write(result: Path, path: Path, remark: Remark, *, stretch: bool = False) -> None:
    """`result` is a .npy file. `stretch` makes a picture go from black to white."""
    array, suffix = load_array(result), path.suffix.lower()
    if suffix in tables.ENDINGS:  # further axes are laid out row by row
        write_atomically(path, tables.encode(array, "," if suffix == ".csv" else "\t"))
        return
    _require_room("the result has shape ", array.dtype, array.shape, path)
    if suffix == ".png":
        write_atomically(path, pictures.Encoder(remark, stretch=stretch).encode(array, path))
    else:
        write_atomically(path, array.tobytes() if is_raw(path) else result)


def deliver(result: Path, path: Path, remark: Remark, *, stretch: bool) -> None:
    """As `write`, for a result that is about to be deleted. What a picture cannot hold is saved beside it."""
    try:
        write(result, path, remark, stretch=stretch)
    except pictures.LevelsError:
        spare = spare_path(path.with_suffix(".npy"), "values")
        write_atomically(spare, result)
        remark(f"it is not written; the result is in {spare}")
        raise
