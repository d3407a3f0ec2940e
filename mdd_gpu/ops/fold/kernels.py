"""Reduce and Scan, resolved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Type
from mdd_gpu.ops.launchers import passed
from mdd_gpu.ops.sweeps import Sweep


@dataclass(frozen=True, eq=False)
class Fold(ir.Pattern):
    """`operator` takes two values and then the parameters; `neutral` takes the parameters."""

    can_follow: ClassVar = True

    source: ir.Port
    result: ir.Port
    operator: ir.Function
    neutral: ir.Function
    commutative: bool
    axis: int | None

    @property
    def functions(self) -> tuple[ir.Function, ...]:
        return self.operator, self.neutral

    @property
    def accumulator(self) -> Type:
        """What the operator takes and gives. It is wider than the elements where halves are summed."""
        assert self.operator.returns
        return self.operator.returns

    @property
    def needs_scratch(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Reduce(Fold):
    is_batchable: ClassVar = True


@dataclass(frozen=True, eq=False)
class Scan(Fold):
    exclusive: bool

    @property
    def template(self) -> str:
        return "scan" if self.axis is None else "scan_axis"


class Parts(NamedTuple):
    """Of a sweep that ends in a fold."""

    kernel: Fold
    result: host.Array
    others: list[host.Argument]  # what a kernel that loads the elements takes besides
    operator_takes: list[host.Argument]

    @staticmethod
    def of(sweep: Sweep) -> Parts:
        stage = sweep.stages[-1]
        assert isinstance(stage.kernel, Fold)
        result, used = sweep.slot_of(stage.kernel.result).array, sweep.scalars_of(stage).values()
        others = passed(variable for variable in sweep.parameters if variable != result)
        return Parts(
            stage.kernel, result, others, passed(scalar for scalar in sweep.scalars if scalar in used)
        )


class Layout(NamedTuple):
    """A fold sees its input as rows × length × columns, and goes along the length."""

    rows: ex.Expr
    length: ex.Expr
    columns: ex.Expr

    @staticmethod
    def of(sweep: Sweep) -> Layout:
        kernel, extents = sweep.stages[-1].kernel, sweep.extents
        first, end = int(sweep.is_batched), sweep.rank
        if isinstance(kernel, Fold) and kernel.axis is not None:
            first += kernel.axis
            end = first + 1
        return Layout(ex.product(extents[:first]), ex.product(extents[first:end]), ex.product(extents[end:]))
