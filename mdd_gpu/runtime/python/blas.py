"""Matrix products by cuBLAS. blas.h is the same in C++, and explains it."""

from ctypes import byref, c_int64, c_size_t, c_void_p
from functools import partial

import numpy as np

from .buffers import DeviceBuffer
from .context import Context
from .data_types import address, data_type, has_doubles, stream_of, zero_or_one
from .device import cuda
from .libraries import call

_OPERATIONS = {"N": 0, "T": 1, "C": 2}
_COMPUTE_32F, _COMPUTE_64F, _GEMM_DEFAULT = 68, 70, -1
_DISALLOW_REDUCED_PRECISION_REDUCTION = 16


class _Handle:
    def __init__(self, step: str) -> None:
        self.workspace_bytes = (32 if cuda.Context.get_device().compute_capability()[0] >= 9 else 4) << 20
        self.cublas = c_void_p()
        call("cublas", "cublasCreate_v2", step, byref(self.cublas))
        call("cublas", "cublasSetMathMode", step, self.cublas, _DISALLOW_REDUCED_PRECISION_REDUCTION)

    def close(self) -> None:
        call("cublas", "cublasDestroy_v2", "", self.cublas)


def gemm(
    context: Context, step: str, a_form: str, b_form: str, m: int, n: int, k: int, a: DeviceBuffer,
    a_stride: int, b: DeviceBuffer, b_stride: int, c: DeviceBuffer, batch: int, adds: bool,
) -> None:  # fmt: skip
    if k == 0:
        if not adds:
            c.fill_with_zeros()
        return
    handle, cublas = context.kept("cuBLAS", lambda: _Handle(step)), partial(call, "cublas")
    workspace = DeviceBuffer(context, step, (handle.workspace_bytes,), np.uint8)
    cublas("cublasSetStream_v2", step, handle.cublas, stream_of(context))
    cublas("cublasSetWorkspace_v2", step, handle.cublas, address(workspace), c_size_t(workspace.bytes))

    def matrix(array: DeviceBuffer, row: int, stride: int) -> list[object]:
        return [address(array), data_type(array), c_int64(row), *([c_int64(stride)] if batch > 1 else [])]

    cublas(
        "cublasGemmStridedBatchedEx_64" if batch > 1 else "cublasGemmEx_64",
        step,
        handle.cublas,
        _OPERATIONS[b_form],
        _OPERATIONS[a_form],
        *map(c_int64, (n, m, k)),
        zero_or_one(True, a),
        *matrix(b, n if b_form == "N" else k, b_stride),
        *matrix(a, k if a_form == "N" else m, a_stride),
        zero_or_one(adds, a),
        *matrix(c, n, m * n),
        *([c_int64(batch)] if batch > 1 else []),
        _COMPUTE_64F if has_doubles(a) else _COMPUTE_32F,
        _GEMM_DEFAULT,
    )
    context.statistics.launches += 1
