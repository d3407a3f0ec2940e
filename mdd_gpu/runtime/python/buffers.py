"""Arrays on the host and on the device."""

import math

import numpy as np
import numpy.typing as npt
import pycuda.driver as cuda

from .arguments import Array, Shape
from .context import Context
from .device import start_cuda


def byte_count(name: str, shape: Shape, dtype: npt.DTypeLike) -> int:
    if min(shape, default=0) < 0:
        raise ValueError(f"'{name}' cannot have an extent of {min(shape)}")
    return math.prod(shape) * np.dtype(dtype).itemsize


def host_array(name: str, shape: Shape, dtype: npt.DTypeLike, pinned: bool = False) -> Array:
    size = byte_count(name, shape, dtype)
    if not (pinned and size):
        return np.zeros(shape, dtype)
    start_cuda()
    memory: Array = cuda.pagelocked_empty(size, np.uint8)
    return memory.view(dtype).reshape(shape)


def swap_contents(first: Array, second: Array) -> None:
    first[...], second[...] = second.copy(), first.copy()


def as_bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


class DeviceBuffer:
    """An array that has memory from a context's pool for as long as it exists."""

    def __init__(self, context: Context, name: str, shape: Shape, dtype: npt.DTypeLike) -> None:
        self.context = context
        self._name, self._dtype = name, dtype
        self._bytes = byte_count(name, shape, dtype)
        self._memory = context.pool.acquire(name, self._bytes)

    def __del__(self) -> None:
        if hasattr(self, "_memory"):
            self.context.pool.release(self._name, self._memory)

    @property
    def pointer(self) -> np.uintp:
        return np.uintp(int(self._memory.handle))

    def upload(self, host: Array) -> None:
        """Waits for the copy, and so for the work before it in the stream. So does `download`."""
        self.start_upload(as_bytes(host)[: self._bytes])
        self.context.wait()

    def download(self, host: Array) -> None:
        self.start_download(as_bytes(host)[: self._bytes])
        self.context.wait()

    def start_upload(self, host: Array) -> None:
        if host.nbytes:
            cuda.memcpy_htod_async(self._memory.handle, as_bytes(host), self.context.stream)
        self.context.statistics.bytes_to_device += host.nbytes

    def start_download(self, host: Array) -> None:
        if host.nbytes:
            cuda.memcpy_dtoh_async(as_bytes(host), self._memory.handle, self.context.stream)
        self.context.statistics.bytes_to_host += host.nbytes

    def fill_with_zeros(self) -> None:
        if self._bytes:
            cuda.memset_d8_async(self._memory.handle, 0, self._bytes, self.context.stream)

    def swap(self, other: "DeviceBuffer") -> None:
        """Exchanges the memory of two buffers. No data moves."""
        self._memory, other._memory = other._memory, self._memory
        self._bytes, other._bytes = other._bytes, self._bytes

    def resize(self, shape: Shape) -> None:
        """The contents stay if it gets no larger."""
        self._bytes = byte_count(self._name, shape, self._dtype)
        if self._bytes > self._memory.bytes:
            small, self._memory = self._memory, self.context.pool.acquire(self._name, self._bytes)
            self.context.pool.release(self._name, small)
