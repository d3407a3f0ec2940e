"""A sparse matrix times a vector. The matrix is three arrays, in compressed sparse row (CSR) form:

    5 0 7      starts   0 2 2 3      row i has the entries from starts[i] to before starts[i + 1]
    0 0 0      columns  0 2 1
    0 4 0      values   5 7 4

The product trusts the indices. A launch of its own vets them first; see `ir/vetting.py`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ops.library_steps import LibraryOperation, StepBuilder, StepCode
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.spmv.lowering import lower_check, lower_product
from mdd_gpu.ops.spmv.resolving import Spmv, resolve_spmv

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver


class SpmvOperation(LibraryOperation[mm.Spmv, Spmv]):
    element, kernel = mm.Spmv, Spmv

    def resolve(self, resolver: KernelResolver, element: mm.Spmv) -> Spmv | None:
        return resolve_spmv(resolver, element)

    def summary(self, element: mm.Spmv) -> str:
        if len(element.ports) != 5:
            return ""
        *matrix, x, y = element.ports
        sign = "+=" if y.direction is mm.Direction.INOUT else "="
        return f"{y.name} {sign} csr({', '.join(port.name for port in matrix)}) @ {x.name}"

    def launch(self, setting: Setting, kernel: Spmv, build: StepBuilder) -> StepCode:
        return (lower_check if kernel.checks_for else lower_product)(setting.platform, kernel, build)
