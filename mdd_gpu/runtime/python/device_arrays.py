"""Arrays that are shared with other libraries, through DLPack and the CUDA array interface."""

import math
import weakref
from typing import Any

import numpy as np
import numpy.typing as npt

from .dlpack import CPU, CUDA, MANAGED, PINNED, Memory, capsule_of, memory_of
from .driver import DEFAULT_STREAM, Gpu, stream_handle
from .number_types import with_bfloat16


class _Block:
    """Device memory, which is freed with this. Freeing waits for the work that uses it."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        self.pointer = pointer = gpu.allocate(size) if size else 0
        if size:
            weakref.finalize(self, gpu.clean_up, lambda: gpu.free(pointer)).atexit = False


class DeviceArray:
    """An array on a GPU, in C order. `cupy.asarray` and `torch.from_dlpack` take it without a copy."""

    def __init__(self, memory: Memory, stream: Any, gpu: Gpu | None = None) -> None:
        self.memory, self.gpu = memory, gpu
        self.pointer, self.shape, self.dtype = memory.pointer, memory.shape, memory.dtype
        self.ndim, self.nbytes = len(self.shape), math.prod(self.shape) * self.dtype.itemsize
        self.stream = stream  # in which its values are ready; None if its library does not say

    @classmethod
    def empty(cls, gpu: Gpu, shape: tuple[int, ...], dtype: np.dtype[Any], stream: Any) -> "DeviceArray":
        block = _Block(gpu, math.prod(shape) * dtype.itemsize)
        return cls(Memory(block.pointer, shape, dtype, None, False, block), stream, gpu)

    def first_rows(self, length: int) -> "DeviceArray":
        return DeviceArray(self.memory._replace(shape=(length, *self.shape[1:])), self.stream, self.gpu)

    def get(self) -> npt.NDArray[Any]:
        """A copy in host memory."""
        assert self.gpu
        copy = np.empty(self.shape, self.dtype)
        with self.gpu.current():
            self.gpu.download(copy.ctypes.data, self.pointer, self.nbytes, self._handle)
        return copy

    @property
    def _handle(self) -> int:
        return stream_handle(self.stream or DEFAULT_STREAM)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self.pointer if self.nbytes else 0, self.memory.is_read_only),
            "shape": self.shape,
            "strides": None,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "stream": self._handle,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        assert self.gpu
        return CUDA, self.gpu.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        assert self.gpu
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("it is only shared where it is; .get() copies it to the host")
        if stream != -1:  # which asks for no order
            with self.gpu.current():
                self.gpu.order(self._handle, stream or DEFAULT_STREAM)
        return capsule_of(self.memory, self.gpu.device, max_version)

    def with_elements(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> "DeviceArray":
        """The same memory."""
        return DeviceArray(self.memory._replace(shape=shape, dtype=dtype), self.stream, self.gpu)

    def __array__(self, *arguments: object, **options: object) -> None:
        raise TypeError("the array is on a GPU; .get() copies it to the host")

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


def _described(interface: dict[str, Any], owner: object) -> Memory:
    if interface.get("mask") is not None:
        raise BufferError("it has a mask")
    pointer, is_read_only = interface["data"]
    dtype, strides = np.dtype(interface["typestr"]), interface.get("strides")
    if dtype.kind == "V" and any(name for name, *_ in interface.get("descr", ())):
        dtype = np.lib.format.descr_to_dtype(interface["descr"])
    dtype = with_bfloat16(dtype)
    return Memory(
        pointer or 0, tuple(interface["shape"]), dtype, strides and tuple(strides), is_read_only, owner
    )


def _on_device(name: str, memory: Memory, stream: int | None) -> DeviceArray:
    if memory.strides and not memory.as_array().flags.c_contiguous:
        raise ValueError(
            f"'{name}' is on a GPU, and so must be contiguous in C order; it has shape {memory.shape} "
            f"and strides {memory.strides}. Use cupy.ascontiguousarray or .contiguous()"
        )
    return DeviceArray(memory._replace(strides=None), stream)


def shared(name: str, value: Any, stream: Any = None) -> Any:
    """Another library's array as a NumPy array or a DeviceArray, without a copy. Any other value as it is.

    `stream` is the one that will use it, if the caller has chosen one.
    """
    if isinstance(value, np.ndarray | DeviceArray):
        return value
    try:
        interface = getattr(value, "__cuda_array_interface__", None)
        has_dlpack = hasattr(value, "__dlpack__") and hasattr(value, "__dlpack_device__")
        if interface and (interface.get("stream") or not has_dlpack):
            return _on_device(name, _described(interface, value), interface.get("stream"))
        if not has_dlpack:
            return value
        place = value.__dlpack_device__()[0]
        if place in (CPU, PINNED):
            return memory_of(value, None).as_array()
        if place not in (CUDA, MANAGED):
            raise BufferError(f"it is on a device of DLPack's type {int(place)}, and not the CPU or CUDA")
        return _on_device(name, memory_of(value, stream_handle(stream or DEFAULT_STREAM)), None)
    except (BufferError, RuntimeError) as error:
        raise ValueError(f"'{name}' cannot be shared: {error}") from None
