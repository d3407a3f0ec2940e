"""Parts of buffers, and the steps that move cells between them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Action, Move, Route
from mdd_gpu.ir.splits import COPIES, FIRST_RANK, Layout, Split
from mdd_gpu.ops.launchers import ONE

NewBuffer = Callable[[ir.Buffer, str], ir.Buffer]  # adds a temporary that is like another, for a purpose


def part_of(buffer: ir.Buffer, layout: Layout) -> ir.Buffer:
    """Constant memory has a size that is fixed when the kernels are built, which that of a part is not."""
    whole, axes = buffer.whole_shape, len(layout.cuts)
    split = Split(layout, whole[:axes] or (ONE,))
    memory = "default" if buffer.is_constant else buffer.memory
    return replace(buffer, shape=(*split.held, *whole[axes:]) if whole else (), split=split, memory=memory)


def split_of(buffer: ir.Buffer) -> Split:
    assert buffer.split
    return buffer.split


def route(source: ir.Buffer, target: ir.Buffer, *, is_counted: bool = False) -> Route:
    shape = source.whole_in_use if is_counted else source.whole_shape
    return Route(source, split_of(source), target, split_of(target), shape or (ONE,))


def moving(routes: Sequence[Route], side: ir.Side, action: Action = "move") -> Move:
    """Only a move or its start gives a target all that it holds."""
    keeps = action in ("finish_moves", "copy_own")
    accesses = [ir.Access(way.target, side, reads=keeps, writes=True) for way in routes]
    if action != "finish_moves":
        accesses[:0] = dict.fromkeys(ir.Access(way.source, side) for way in routes)
    return Move(routes[0].source.key, "", "", tuple(accesses), action, tuple(routes))


def broadcasting(buffer: ir.Buffer, side: ir.Side, *, is_counted: bool = False) -> Move:
    """From the first rank, of a buffer that all have whole."""
    rows, shape = buffer.shape[:1] or (ONE,), buffer.whole_in_use if is_counted else buffer.shape
    way = Route(buffer, Split(FIRST_RANK, rows), buffer, Split(COPIES, rows), shape or (ONE,))
    return Move(buffer.key, "", "", (ir.Access(buffer, side, writes=True),), "move", (way,))


def bytes_in(*buffers: ir.Buffer, rows: int | None = None) -> str:
    """Of the whole buffers together, or of so many rows of each."""
    factors = Counter[tuple[ex.Expr, ...]]()
    for buffer in buffers:
        shape = buffer.whole_shape if rows is None else buffer.whole_shape[1:]
        factors[shape] += buffer.type.size * (rows or 1)
    terms = ([ex.Literal(factor), *shape] if factor > 1 else shape for shape, factor in factors.items())
    return " + ".join(ex.show(ex.simplify(ex.product(term))) for term in terms)
