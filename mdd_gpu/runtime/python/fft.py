"""Fourier transforms by cuFFT. fft.h is the same in C++, and explains it."""

from ctypes import byref, c_int, c_int64, c_size_t

import numpy as np

from .arguments import Shape
from .buffers import DeviceBuffer, copy_on_device
from .context import Context
from .data_types import address, stream_of
from .libraries import call

_LETTERS = {"float32": "R", "complex64": "C", "float64": "D", "complex128": "Z"}
_TYPES = {"R2C": 0x2A, "C2R": 0x2C, "C2C": 0x29, "D2Z": 0x6A, "Z2D": 0x6C, "Z2Z": 0x69}


class _Plan:
    def __init__(self, step: str, lengths: Shape, batch: int, kind: str) -> None:
        self.cufft, self.work_bytes = c_int(), c_size_t()
        call("cufft", "cufftCreate", step, byref(self.cufft))
        sizes, packed = (c_int64 * len(lengths))(*lengths), (None, c_int64(1), c_int64(0))
        arguments = (
            len(lengths),
            sizes,
            *packed,
            *packed,
            _TYPES[kind],
            c_int64(batch),
            byref(self.work_bytes),
        )
        try:
            call("cufft", "cufftSetAutoAllocation", step, self.cufft, 0)
            call("cufft", "cufftMakePlanMany64", step, self.cufft, *arguments)
        except RuntimeError:
            self.close()
            raise

    def close(self) -> None:
        call("cufft", "cufftDestroy", "", self.cufft)


def transform(
    context: Context,
    step: str,
    lengths: Shape,
    batch: int,
    x: DeviceBuffer,
    y: DeviceBuffer,
    is_inverse: bool,
) -> None:
    if lengths[-1] == 0:
        y.fill_with_zeros()
        return
    types = np.dtype(x.dtype), np.dtype(y.dtype)
    kind = "2".join(_LETTERS[of.name] for of in types)
    plan = context.kept(("cuFFT", step, lengths, batch, kind), lambda: _Plan(step, lengths, batch, kind))
    work_area = DeviceBuffer(context, step, (plan.work_bytes.value,), np.uint8)
    if work_area.bytes:
        call("cufft", "cufftSetWorkArea", step, plan.cufft, address(work_area))
    call("cufft", "cufftSetStream", step, plan.cufft, stream_of(context))
    alignment = max(of.itemsize for of in types)
    source, target = (
        DeviceBuffer(context, step, (array.bytes,), np.uint8) if array.pointer % alignment else array
        for array in (x, y)
    )
    if source is not x:
        copy_on_device(context, source.memory.address, x.memory.address, x.bytes)
    direction = [1 if is_inverse else -1] if types[0] == types[1] else []
    call("cufft", f"cufftExec{kind}", step, plan.cufft, address(source), address(target), *direction)
    if target is not y:
        copy_on_device(context, y.memory.address, target.memory.address, y.bytes)
    context.statistics.launches += 1
