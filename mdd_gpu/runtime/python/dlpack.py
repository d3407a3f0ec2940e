"""Reads and makes DLPack capsules, in host or device memory. NumPy does that for host memory alone."""

import ctypes
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .number_types import as_lanes, bfloat16

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13  # the types of device
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_BRAIN = 4  # the kind of bfloat16
_READ_ONLY, _COPIED = 1, 2


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Memory(NamedTuple):
    """Where an array's elements are."""

    pointer: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...] | None  # in bytes; None for C order
    is_read_only: bool
    owner: object  # that keeps it alive

    def as_array(self) -> Any:
        """NumPy reads nothing of it until it is asked for values, so that works for device memory too."""
        data = {"data": (self.pointer, self.is_read_only), "shape": self.shape, "strides": self.strides}
        interface = {"version": 3, "typestr": f"|V{self.dtype.itemsize}", **data}
        holder = SimpleNamespace(__array_interface__=interface, owner=self.owner)
        return np.asarray(holder).view(self.dtype) if self.pointer else np.empty(self.shape, self.dtype)


def _opened(capsule: object) -> tuple[_Tensor, int]:
    """With its flags."""
    name = _name_of(capsule)
    if name != b"dltensor_versioned":
        return _Tensor.from_address(_pointer_in(capsule, b"dltensor")), 0
    whole = _Versioned.from_address(_pointer_in(capsule, name))
    return whole.tensor, whole.flags


def memory_of(array: Any, stream: int | None) -> Memory:
    """The array's library makes `stream` wait for it. The capsule, unconsumed, owns the memory."""
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # the protocol's way to tell that a library has the first version
        capsule = array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)
    tensor, flags = _opened(capsule)
    is_brain = (tensor.kind, tensor.bits) == (_BRAIN, 16)
    if not (tensor.kind in _KINDS or is_brain) or tensor.lanes != 1 or tensor.bits % 8:
        raise BufferError("NumPy has no such type of element")
    dtype = np.dtype(bfloat16() if is_brain else f"{_KINDS[tensor.kind]}{tensor.bits // 8}")
    shape = tuple(tensor.shape[axis] for axis in range(tensor.rank))
    strides = (
        tuple(tensor.strides[n] * dtype.itemsize for n in range(tensor.rank)) if tensor.strides else None
    )
    pointer = (tensor.data or 0) + tensor.byte_offset
    return Memory(pointer, shape, dtype, strides, bool(flags & (_READ_ONLY | _COPIED)), capsule)


def capsule_of(memory: Memory, device: int, max_version: tuple[int, int] | None) -> object:
    """For memory on a GPU. NumPy makes the capsule, and sees to its end; only the device is ours.

    The lanes of vectors become a last axis.
    """
    has_versions = max_version and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
    array, is_brain = as_lanes(memory.as_array()), memory.dtype.name == "bfloat16"
    array = array.view(np.uint16) if is_brain else array
    capsule = array.__dlpack__(**({"max_version": max_version} if has_versions else {}))
    tensor, _ = _opened(capsule)
    tensor.data, tensor.device_type, tensor.device = memory.pointer, CUDA, device
    if is_brain:
        tensor.kind = _BRAIN
    return capsule
