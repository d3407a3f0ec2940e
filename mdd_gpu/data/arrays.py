"""Input arrays from files, and result arrays as text."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import numpy.typing as npt

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import BFLOAT16, Record, Type, rows_in
from mdd_gpu.runtime.python.arguments import NUMBERS, from_numbers, has_complex
from mdd_gpu.runtime.python.number_types import as_saved, as_vectors, bfloat16, is_real, placed, vector
from mdd_gpu.support.diagnostics import MddError, failure, os_failure

Array = npt.NDArray[Any]
ArrayT = TypeVar("ArrayT")  # on the host or the device
_MAGIC = b"\x93NUMPY"
_COMPLEX = "complex values need the type complex64 or complex128"


def dtype_of(of: Type) -> np.dtype[Any]:
    if isinstance(of, Record):
        fields = [(member.name, dtype_of(member.type), member.shape) for member in of.members]
        has_lanes = any(row.lane for row in rows_in(of))
        return placed(fields, of.offsets, of.size) if has_lanes else np.dtype(fields, align=True)
    if of.lane and of.category == "vector":
        return vector(of.lane.name, of.lanes)
    return np.dtype(bfloat16() if of is BFLOAT16 else of.name)


def _layout(dtype: np.dtype[Any]) -> str:
    """A type without its byte order and padding."""
    if dtype.names:
        return "{" + ", ".join(f"{name}: {_layout(dtype[name])}" for name in dtype.names) + "}"
    return f"{_layout(dtype.base)}{list(dtype.shape)}" if dtype.shape else dtype.name


def load_array(path: Path) -> Array:
    """Maps the file, so that its size does not matter."""
    try:
        with path.open("rb") as stream:
            if stream.read(len(_MAGIC)) != _MAGIC:
                raise failure(
                    "bad-input",
                    "this is not a .npy file; name other formats .csv, .png or, if raw, .bin",
                    path,
                )
        array: Array = as_saved(np.load(path, mmap_mode="r", allow_pickle=False))
    except OSError as error:
        raise os_failure("read", path, error) from None
    except MddError:
        raise
    except Exception as error:  # NumPy lets the errors of its header parser through
        cause = "the file is cut short" if "mmap length" in str(error) or "EOF" in str(error) else error
        raise failure("bad-input", f"cannot read the array: {cause}", path) from None
    return array


def require_real(name: str, value: Any, *, takes_complex: bool = False) -> None:
    """Converting would drop masks and imaginary parts, and make NaN of None."""
    if isinstance(value, list | tuple):
        for each in value:
            if type(each) not in (int, float, bool):
                require_real(name, each, takes_complex=takes_complex)
    elif np.ma.isMaskedArray(value) and 1 in np.ma.getmaskarray(value).tobytes():
        remedy = "choose what stands for them with .filled(VALUE)"
        raise failure("bad-input", f"'{name}' has masked values; {remedy}")
    elif value is None:
        raise failure("bad-input", f"'{name}' has None, which is no number")
    elif np.iscomplexobj(value) and not takes_complex:
        raise failure("bad-input", f"'{name}' is not real; {_COMPLEX}")


def as_array(name: str, value: npt.ArrayLike, buffer: ir.Buffer | None) -> Array:
    """An array of any library keeps its type, so that a wrong one is refused.

    A list or a single number takes the buffer's, if it fits.
    """
    require_real(name, value, takes_complex=buffer is None or has_complex(dtype_of(buffer.type)))
    try:
        if buffer and isinstance(value, NUMBERS):
            array = from_numbers(value, dtype_of(buffer.type), len(buffer.shape))
        else:
            array = as_elements(as_saved(np.asarray(value)), buffer) if buffer else np.asarray(value)
    except (ValueError, TypeError, OverflowError) as error:
        raise failure("bad-input", f"'{name}' is no array of the buffer's type: {error}") from None
    if array.dtype.hasobject:
        raise failure("bad-input", f"'{name}' is no array of numbers")
    return array


def as_elements(array: ArrayT, buffer: ir.Buffer) -> ArrayT:
    """The lanes of vectors may come as a last axis."""
    return cast("ArrayT", as_vectors(array, dtype_of(buffer.type), len(buffer.shape)))


def _how_to_convert(found: np.dtype[Any], wanted: np.dtype[Any]) -> str:
    """Nothing is advised that would lose more than rounding does."""
    if found.kind == "c" and wanted.kind != "c":
        return f"; {_COMPLEX}"
    if wanted.names or not (found.kind in "biuc" or is_real(found)):
        return ""
    if wanted.name == "bfloat16":
        return "; convert it with .astype(ml_dtypes.bfloat16)"
    is_safe = (wanted.kind in "fc" and wanted.itemsize > 2) or np.can_cast(found, wanted)
    return (
        f"; {'' if is_safe else 'if all its values fit that type, '}convert it with .astype('{wanted.name}')"
    )


def check_input(buffer: ir.Buffer, array: Array, path: Path) -> None:
    found, wanted = _layout(array.dtype), _layout(dtype_of(buffer.type))
    if found != wanted:
        hint = _how_to_convert(array.dtype, dtype_of(buffer.type))
        raise failure("bad-input", f"the array is {found}, but '{buffer.name}' is {wanted}{hint}", path)
    if array.ndim != len(buffer.shape):
        needs = f"[{ex.show_list(buffer.shape)}]" if buffer.shape else "a single value, of shape ()"
        raise failure("bad-input", f"the array has shape {array.shape}, but '{buffer.name}' is {needs}", path)


def plain_shape(buffer: ir.Buffer, path: Path) -> tuple[int, ...] | None:
    """That of a .npy file in the one form that generated programs read. Its data may be cut short."""
    try:
        with path.open("rb") as stream:
            start = stream.read(1 << 16)
    except OSError as error:
        raise os_failure("read", path, error) from None
    header = f"{{'descr': {buffer.type.npy_descr!r}, 'fortran_order': False, 'shape': (".encode()
    found = re.match(
        rb"\x93NUMPY(?:\x01...|\x02.....)" + re.escape(header) + rb"([0-9, ]*)\), \} *\n", start, re.DOTALL
    )
    shape = tuple(map(int, re.findall(rb"[0-9]+", found[1]))) if found else None
    return shape if shape is not None and len(shape) == len(buffer.shape) else None


def plain_file(buffer: ir.Buffer, array: Array, path: Path, folder: Path) -> Path:
    """A file that generated programs read: `path` itself, or a copy in `folder`."""
    if isinstance(array, np.memmap) and plain_shape(buffer, path) is not None:
        return path.absolute()
    copy = folder / f"in-{buffer.key}-{len([*folder.iterdir()])}.npy"
    np.save(copy, np.asarray(array, dtype_of(buffer.type), order="C"))
    return copy


def format_number(value: object) -> str:
    """The shortest text that reads back as the same value of its type."""
    if isinstance(value, np.generic) and value.dtype.name == "bfloat16":
        value = BFLOAT16.shortest(value.item())
    return (
        str(value).removesuffix(".0").strip("()" if isinstance(value, complex | np.complexfloating) else "")
    )


def describe_array(name: str, type_name: str, array: Array) -> str:
    if array.ndim == 0:
        return f"{name} = {format_number(array[()])}"
    shape = ", ".join(map(str, array.shape))
    corner = {1: 4, 2: 3}.get(array.ndim, 2)
    values = np.array2string(
        array,
        100,
        separator=", ",
        threshold=100,
        edgeitems=corner,
        formatter={"all": format_number}
        if not array.dtype.names
        else {"float_kind": format_number, "int_kind": str},
    )
    return f"{name}: {type_name}[{shape}] =" + ("\n" if "\n" in values else " ") + values
