"""The steps by which ranks hand each other cells."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions import Expr
from mdd_gpu.ir.splits import Split

Action = Literal["move", "start_moves", "finish_moves", "copy_own"]  # as runtime/common/ranks.h calls them


@dataclass(frozen=True)
class Route:
    """`target` gets the cells that it holds, from the ranks that own them in `source`. They may be one."""

    source: ir.Buffer
    had: Split
    target: ir.Buffer
    wanted: Split
    shape: tuple[Expr, ...]  # of the whole, as far as it is in use


@dataclass(frozen=True, eq=False)
class Move(ir.Step):
    """All ranks take it together. Only what is started and finished has several routes."""

    action: Action
    routes: tuple[Route, ...]


@dataclass(frozen=True, eq=False)
class Join(ir.Step):
    """`target` gets what is in use of every rank's `source`, in the order of the ranks, and that length."""

    source: ir.Buffer
    target: ir.Buffer
    room: Expr
    subject: str  # for the error, if that is too little
