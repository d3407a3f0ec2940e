"""Types, arrays and streams as NVIDIA's libraries are told them."""

from ctypes import c_void_p
from typing import Any

import numpy as np

from .buffers import DeviceBuffer
from .context import Context

_DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2, "complex64": 4, "complex128": 5, "bfloat16": 14}
_DOUBLES = np.array([0, 1], np.complex128)
_FLOATS = _DOUBLES.astype(np.complex64)


def data_type(array: DeviceBuffer) -> int:
    return _DATA_TYPES[np.dtype(array.dtype).name]


def has_doubles(array: DeviceBuffer) -> bool:
    return np.dtype(array.dtype).name in ("float64", "complex128")


def zero_or_one(is_one: bool, like: DeviceBuffer) -> c_void_p:
    """Its address, in the type that a library works in, which is complex or real."""
    numbers: Any = _DOUBLES if has_doubles(like) else _FLOATS
    return c_void_p(numbers.ctypes.data + is_one * numbers.itemsize)


def address(array: DeviceBuffer) -> c_void_p:
    return c_void_p(int(array.pointer))


def stream_of(context: Context) -> c_void_p:
    return c_void_p(context.stream.handle if context.stream else None)
