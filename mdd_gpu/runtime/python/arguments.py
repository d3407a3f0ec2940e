"""Checks and converts what a routine is given."""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from .number_types import as_saved, as_vectors, is_real, lane_of, nearest

Array = npt.NDArray[Any]
Shape = tuple[int, ...]
Triple = tuple[int, int, int]
NUMBERS = (list, tuple, range, int, float, complex, np.number, np.bool_)  # which have no type of their own


def scalar(name: str, value: Any, dtype: npt.DTypeLike) -> Any:
    """The Python number or tuple that a parameter holds. An integer is never rounded or wrapped."""
    exact: Any = np.dtype(dtype)
    if exact.kind == "c" and not np.ma.is_masked(value):
        return complex(
            *(scalar(name, part, f"f{exact.itemsize // 2}") for part in (np.real(value), np.imag(value)))
        )
    if exact.names:
        lanes = list(value) if isinstance(value, np.void) or np.ndim(value) else [value] * len(exact.names)
        if len(lanes) != len(exact.names):
            raise TypeError(f"'{name}' must be {len(exact.names)} numbers, not {value!r}")
        return tuple(scalar(name, lane, exact[0]) for lane in lanes)
    if np.iscomplexobj(value) or np.ma.is_masked(value):
        raise TypeError(f"'{name}' must be {exact}, not {value!r}")
    if is_real(exact):
        rounded = float(nearest(float(value), exact))
        if np.isinf(rounded) and np.isfinite(float(value)):
            raise ValueError(f"{float(value):g} does not fit the type of '{name}'")
        return rounded
    if exact.kind == "b":
        if value not in (False, True):
            raise TypeError(f"'{name}' must be True or False, not {value!r}")
        return bool(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"'{name}' must be an integer, not {value!r}") from None
    if not np.iinfo(exact).min <= number <= np.iinfo(exact).max:
        raise ValueError(f"{number} does not fit the type of '{name}'")
    return number


def _layout(dtype: np.dtype[Any]) -> object:
    """A type without its byte order and padding."""
    if dtype.names:
        return [(name, _layout(dtype[name])) for name in dtype.names]
    return (_layout(dtype.base), dtype.shape) if dtype.shape else dtype.name


def _widened(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.names:
        return np.dtype([(name, _widened(dtype[name].base), dtype[name].shape) for name in dtype.names])
    return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)


def _require_same(converted: Array, wide: Array) -> None:
    """NumPy wraps and truncates in silence. Only the rounding of real numbers is wanted."""
    if converted.dtype.names:
        for name in converted.dtype.names:
            _require_same(converted[name], wide[name])
        return
    is_rounded = is_real(converted.dtype) or converted.dtype.kind == "c"
    is_lost = np.isinf(converted) != np.isinf(wide) if is_rounded else converted != wide
    if is_lost.any():
        raise ValueError(f"{converted.dtype.name} cannot hold {str(wide[is_lost][0]).removesuffix('.0')}")


def has_complex(dtype: np.dtype[Any]) -> bool:
    return dtype.base.kind == "c" or any(has_complex(dtype.base[name]) for name in dtype.base.names or ())


def from_numbers(values: Any, wanted: np.dtype[Any], rank: int) -> Array:
    """For a list or a single number. Raises ValueError if the type does not hold them."""
    with np.errstate(all="ignore"):
        if (lane := lane_of(wanted)) and np.shape(values)[rank:] == (len(wanted.names or ()),):
            vectors: Array = as_vectors(from_numbers(values, lane, rank + 1), wanted, rank)
            return vectors
        array: Array = nearest(values, wanted) if wanted.name == "bfloat16" else np.asarray(values, wanted)
        _require_same(array, np.asarray(values, _widened(wanted)))
    return array


def _require_real(values: Any, takes_complex: bool) -> None:
    """Converting would drop masks and imaginary parts, and make NaN of None."""
    if isinstance(values, list | tuple):
        for each in values:
            if type(each) not in (int, float, bool):
                _require_real(each, takes_complex)
    elif np.ma.isMaskedArray(values) and 1 in np.ma.getmaskarray(values).tobytes():
        raise ValueError("some values are masked; choose what stands for them with .filled(VALUE)")
    elif values is None or (np.iscomplexobj(values) and not takes_complex):
        raise ValueError("it takes only numbers" if takes_complex else "it takes only real numbers")


def as_input(name: str, values: Any, dtype: npt.DTypeLike, rank: int) -> Array:
    """The values in C order and native byte order.

    Single numbers and lists take the type if they fit. An array of any library must have it already.
    """
    wanted = np.dtype(dtype)
    try:
        _require_real(values, has_complex(wanted))
        if isinstance(values, NUMBERS):
            array = from_numbers(values, wanted, rank)
        else:
            array = as_vectors(as_saved(np.asarray(values)), wanted, rank)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"'{name}' is {wanted}, and {error}") from None
    if _layout(array.dtype) != _layout(wanted):
        raise TypeError(f"'{name}' must be {wanted}, not {array.dtype}")
    array = np.asarray(array, wanted, order="C")
    if array.ndim != rank:
        raise ValueError(f"'{name}' must have rank {rank}, not shape {array.shape}")
    return array


def require_shape(name: str, array: Array, shape: Shape) -> None:
    if array.shape != shape:
        raise ValueError(f"'{name}' must have shape {shape}, not {array.shape}")


def within_room(subject: str, length: int, room: int) -> int:
    """For a buffer whose length depends on the data."""
    if not 0 <= length <= room:
        raise ValueError(f"{subject} needs a length of {length}, but its shape allows 0 to {room}")
    return length


def require_equal(found: int, wanted: int, subject: str) -> None:
    if found != wanted:
        raise ValueError(f"{subject} is {found}, but must be {wanted}")
