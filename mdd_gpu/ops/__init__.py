"""The kinds of kernel. Each has a module or package here, and templates in `templates/PLATFORM/ops`."""

from __future__ import annotations

from typing import Any

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.custom import CustomOperation
from mdd_gpu.ops.fft import FftOperation
from mdd_gpu.ops.fold import ReduceOperation, ScanOperation
from mdd_gpu.ops.indexed import INDEXED_OPERATIONS
from mdd_gpu.ops.map import MapOperation
from mdd_gpu.ops.matmul import MatmulOperation
from mdd_gpu.ops.operation import Operation
from mdd_gpu.ops.own_code import OwnCodeOperation
from mdd_gpu.ops.select import SelectOperation
from mdd_gpu.ops.spmv import SpmvOperation
from mdd_gpu.ops.stencil import StencilOperation

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    CustomOperation(),
    MapOperation(),
    OwnCodeOperation(),
    ReduceOperation(),
    ScanOperation(),
    SelectOperation(),
    StencilOperation(),
    *INDEXED_OPERATIONS,
    MatmulOperation(),
    FftOperation(),
    SpmvOperation(),
)


def operation_of(kernel: mm.Kernel | ir.Kernel) -> Operation[Any, Any]:
    return next(kind for kind in OPERATIONS if isinstance(kernel, (kind.element, kind.kernel)))


def shaping_ports(kernel: mm.Kernel) -> list[mm.Port]:
    """Those that have the shape of the elements which the kernel goes through."""
    return operation_of(kernel).shaping_ports(kernel)
