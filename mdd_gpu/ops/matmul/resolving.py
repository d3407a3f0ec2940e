"""Checks a product's ports, and finds its sizes in their shapes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import FLOAT32, UNKNOWN, Scalar
from mdd_gpu.ops.launchers import ONE
from mdd_gpu.ops.library_steps import Shapes

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_LETTERS = {"plain": "N", "transposed": "T", "adjoint": "C"}


@dataclass(frozen=True, eq=False)
class Matmul(ir.LibraryStep):
    forms: tuple[str, str]  # as BLAS spells them
    batch: tuple[ex.Expr, ...]
    m: ex.Expr
    n: ex.Expr
    k: ex.Expr


def axes_of(element: mm.Matmul, left_rank: int, right_rank: int) -> list[list[str]]:
    """The names of the axes of each port."""
    count = max(left_rank, right_rank) - 2
    batch = ["batch"] if count == 1 else [f"batch{axis}" for axis in range(count)]

    def operand(rank: int, form: mm.MatrixForm, matrix: list[str]) -> list[str]:
        stored = matrix if form is mm.MatrixForm.PLAIN else matrix[::-1]
        return ["k"] if rank == 1 else stored if rank == 2 else [*batch, *stored]

    left, right = operand(left_rank, element.left, ["m", "k"]), operand(right_rank, element.right, ["k", "n"])
    return [left, right, [*batch, *(name for name in "mn" if name in left + right)]]


def resolve_matmul(resolver: KernelResolver, element: mm.Matmul) -> Matmul | None:
    shapes = Shapes(resolver)
    if [port.writes for port in shapes.ports] != [False, False, True]:
        resolver.refuse("a matmul has two in ports for the matrices, and then an out or inout port")
        return None
    left, right, _ = shapes.ports
    left_rank, right_rank = (2 if (rank := shapes.rank(port)) is None else rank for port in (left, right))
    if not (left_rank and right_rank):
        resolver.refuse("a matmul takes matrices or vectors; to scale by a single value, use a map")
        return None
    if left_rank != right_rank and min(left_rank, right_rank) > 2:
        resolver.refuse(
            f"'{left.name}' has {left_rank} axes and '{right.name}' has {right_rank}; "
            "both need the same batch, or one of them none"
        )
        return None
    _check_types(shapes)
    axes = axes_of(element, left_rank, right_rank)
    shapes.name_axes(dict(zip(shapes.ports, axes, strict=True)))
    return Matmul(
        *resolver.part,
        *shapes.members(),
        (_LETTERS[element.left.name], _LETTERS[element.right.name]),
        tuple(shapes.extents[name] for name in axes[2] if name.startswith("batch")),
        *(shapes.extents.get(name, ONE) for name in "mnk"),
        choices=resolver.choices,
    )


def _check_types(shapes: Shapes) -> None:
    left, right, result = shapes.ports
    of = left.type
    if UNKNOWN in (of, right.type, result.type):
        return
    if not isinstance(of, Scalar) or of.category not in ("float", "complex"):
        shapes.refuse_type(left, "a matmul takes real or complex numbers")
    elif right.type is not of:
        shapes.refuse_type(right, f"'{left.name}' is {of.name}, and a matmul needs one type for both")
    elif result.type not in (of, FLOAT32 if of.is_half else of):
        shapes.refuse_type(result, f"the product is {of.name}{' or float32' if of.is_half else ''}")
