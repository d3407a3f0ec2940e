"""A sparse matrix in CSR form times a vector, by cuSPARSE. sparse.h is the same in C++."""

from contextlib import ExitStack
from ctypes import byref, c_int64, c_size_t, c_void_p

import numpy as np

from .buffers import DeviceBuffer
from .context import Context
from .data_types import address, data_type, stream_of, zero_or_one
from .libraries import call

_INDEX_TYPES = {4: 2, 8: 3}  # by size
_BASE_ZERO, _NON_TRANSPOSE, _CSR_ALG2 = 0, 0, 3


class _Handle:
    def __init__(self, step: str) -> None:
        self.cusparse = c_void_p()
        call("cusparse", "cusparseCreate", step, byref(self.cusparse))

    def close(self) -> None:
        call("cusparse", "cusparseDestroy", "", self.cusparse)


def spmv(
    context: Context, step: str, rows: int, width: int, entries: int, starts: DeviceBuffer,
    columns: DeviceBuffer, values: DeviceBuffer, x: DeviceBuffer, y: DeviceBuffer, adds: bool,
) -> None:  # fmt: skip
    if entries == 0:
        if not adds:
            y.fill_with_zeros()
        return
    handle = context.kept("cuSPARSE", lambda: _Handle(step)).cusparse
    index, of = _INDEX_TYPES[np.dtype(starts.dtype).itemsize], data_type(values)
    with ExitStack() as descriptors:

        def described(create: str, destroy: str, *arguments: object) -> c_void_p:
            made = c_void_p()
            call("cusparse", f"cusparseCreate{create}", step, byref(made), *arguments, of)
            descriptors.callback(call, "cusparse", f"cusparseDestroy{destroy}", step, made)
            return made

        sizes, arrays = map(c_int64, (rows, width, entries)), map(address, (starts, columns, values))
        matrix = described("ConstCsr", "SpMat", *sizes, *arrays, index, index, _BASE_ZERO)
        vector = described("ConstDnVec", "DnVec", c_int64(width), address(x))
        result = described("DnVec", "DnVec", c_int64(rows), address(y))
        alpha, beta, size = zero_or_one(True, y), zero_or_one(adds, y), c_size_t()
        arguments = handle, _NON_TRANSPOSE, alpha, matrix, vector, beta, result, of, _CSR_ALG2
        call("cusparse", "cusparseSetStream", step, handle, stream_of(context))
        call("cusparse", "cusparseSpMV_bufferSize", step, *arguments, byref(size))
        workspace = DeviceBuffer(context, step, (size.value,), np.uint8)
        call("cusparse", "cusparseSpMV", step, *arguments, address(workspace))
    context.statistics.launches += 1
