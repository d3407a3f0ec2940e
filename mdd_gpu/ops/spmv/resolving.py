"""Checks the ports of a sparse product."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import UNKNOWN
from mdd_gpu.ops.launchers import formula
from mdd_gpu.ops.library_steps import Shapes

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_INDICES = ("int32", "int64")
_NUMBERS = ("float32", "float64", "complex64", "complex128")


@dataclass(frozen=True, eq=False)
class Spmv(ir.LibraryStep):
    rows: ex.Expr
    width: ex.Expr
    entries: ex.Expr
    is_checked: bool
    checks_for: str = ""  # the product's name, if this is only the check of its matrix

    @cached_property
    def vetting(self) -> Spmv | None:
        if not self.is_checked:
            return None
        name = f"{self.name}_check"
        return replace(self, name=name, doc="", ports=self.ports[:2], is_checked=False, checks_for=self.name)

    @property
    def waits_for(self) -> str:
        return "the check of its matrix" if self.checks_for else ""


def resolve_spmv(resolver: KernelResolver, element: mm.Spmv) -> Spmv | None:
    shapes = Shapes(resolver)
    if [port.writes for port in shapes.ports] != [False] * 4 + [True]:
        resolver.refuse(
            "a spmv has in ports for the rows' starts, the columns, the values and the vector, "
            "and then an out or inout port"
        )
        return None
    starts, columns, values, x, y = shapes.ports
    for first, others, allowed in ((starts, [columns], _INDICES), (values, [x, y], _NUMBERS)):
        if first.type is not UNKNOWN and first.type.name not in allowed:
            shapes.refuse_type(first, f"it must be {', '.join(allowed[:-1])} or {allowed[-1]}")
            continue
        for port in others:
            if port.type is not first.type and UNKNOWN not in (port.type, first.type):
                shapes.refuse_type(
                    port, f"'{first.name}' is {first.type.name}, and a spmv needs one type for both"
                )
    shapes.name_axes({y: ["rows"], x: ["width"], columns: ["entries"], values: ["entries"]})
    rows, width, entries = map(shapes.extent, ("rows", "width", "entries"))
    shapes.require(starts, [formula("rows + 1", rows=rows)])
    return Spmv(
        *resolver.part, *shapes.members(), rows, width, entries, element.checked, choices=resolver.choices
    )
