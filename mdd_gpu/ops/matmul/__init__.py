"""The matrix product, with the shapes of NumPy's `matmul`:

    [batch..., m, k] @ [batch..., k, n] -> [batch..., m, n]

Either matrix may lack the batch's axes, and then serves all of it. A vector lacks m or n.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ops.library_steps import LibraryOperation, StepBuilder, StepCode
from mdd_gpu.ops.matmul.lowering import lower_matmul
from mdd_gpu.ops.matmul.resolving import Matmul, resolve_matmul
from mdd_gpu.ops.operation import Setting

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_MARKS = {"plain": "", "transposed": ".T", "adjoint": ".H"}


class MatmulOperation(LibraryOperation[mm.Matmul, Matmul]):
    element, kernel = mm.Matmul, Matmul

    def resolve(self, resolver: KernelResolver, element: mm.Matmul) -> Matmul | None:
        return resolve_matmul(resolver, element)

    def summary(self, element: mm.Matmul) -> str:
        if len(element.ports) != 3:
            return ""
        a, b, c = element.ports
        left, right = (_MARKS[form.name] for form in (element.left, element.right))
        return (
            f"{c.name} {'+=' if c.direction is mm.Direction.INOUT else '='} {a.name}{left} @ {b.name}{right}"
        )

    def launch(self, setting: Setting, kernel: Matmul, build: StepBuilder) -> StepCode:
        return lower_matmul(setting.platform, kernel, build)
