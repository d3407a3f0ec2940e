"""A kernel that stands for a `__global__` function, and what that is called with."""

from __future__ import annotations

from dataclasses import dataclass

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions import Expr


@dataclass(frozen=True)
class Pointer:
    port: ir.Port | None  # None for a null pointer
    c: str  # the parameter's type


@dataclass(frozen=True)
class Number:
    value: Expr
    c: str


@dataclass(frozen=True)
class Aggregate:
    members: tuple[Passed, ...]
    c: str


Passed = Pointer | Number | Aggregate


@dataclass(frozen=True, eq=False)
class External(ir.OwnCode):
    """Its only include is its file."""

    function: str  # with all its template arguments
    range: tuple[Expr, ...]  # the least number of threads, slowest first
    blocks: tuple[Expr, ...]
    block: tuple[Expr, ...]
    shared_bytes: Expr | None
    arguments: tuple[Passed, ...]
    variables: tuple[tuple[ir.Port, str], ...]  # the ports that stand for variables of the file, and those
    is_overloaded: bool
    declaration: Syntax | None = None  # if all of its file's device code could be read
