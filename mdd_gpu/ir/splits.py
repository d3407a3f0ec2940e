"""How the rows of a buffer lie on the ranks. runtime/common/parts.h works out each rank's part."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import INT64

RANKS = ex.Name("<ranks>", INT64)  # the first operand of what only the runtime can work out
RANK, SIZE = ex.Name("<rank>", INT64), ex.Name("<size>", INT64)
Kind = Literal["copies", "on_first_rank", "slabs", "periodic_slabs", "staggered_slabs", "red_black_slabs"]
Member = Literal["first", "count", "before", "held", "origin"]
_ONE = ex.Literal(1)


@dataclass(frozen=True)
class Layout:
    """Buffers with as many rows and the same layout have the same parts."""

    kind: Kind  # the runtime's function that makes such a split
    halo: int = 0  # in rows, at each side

    def __str__(self) -> str:
        words = {"copies": "copied to every rank", "on_first_rank": "on the first rank"}
        if self.kind in words:
            return words[self.kind]
        halos = f" with {'periodic ' if self.kind == 'periodic_slabs' else ''}halos of {self.halo}"
        return "in slabs" + (halos if self.halo else "")


COPIES, FIRST_RANK, SLABS = Layout("copies"), Layout("on_first_rank"), Layout("slabs")


@dataclass(frozen=True)
class Split:
    layout: Layout
    rows: ex.Expr  # of the whole buffer; 1 for a single value

    @property
    def operands(self) -> tuple[ex.Expr, ...]:
        """Of the function that makes it."""
        return (self.rows, ex.Literal(self.layout.halo)) if self.layout.halo else (self.rows,)

    @property
    def grid(self) -> Split:
        """That of the fields which are not staggered, beside this one."""
        if self.layout.kind != "staggered_slabs":
            return self
        layout = Layout("slabs", self.layout.halo)
        match self.rows:
            case ex.Operation("-", (longer, ex.Literal(1))):
                return Split(layout, longer)
        return Split(layout, ex.simplify(ex.Operation("+", (self.rows, _ONE))))

    def part(self, member: Member) -> ex.Expr:
        """Of the rank at hand."""
        return ex.Apply(f"{self.layout.kind}.{member}", (RANKS, *self.operands))

    @property
    def held(self) -> ex.Expr:
        """Spelled so that the passes can see which fields differ by a row."""
        if self.layout == COPIES:
            return self.rows
        return self.part("held") if self.grid == self else ex.Operation("-", (self.grid.held, _ONE))
