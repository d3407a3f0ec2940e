"""Parts of buffers, and the steps that move rows between them."""

from __future__ import annotations

from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.splits import COPIES, FIRST_RANK, Layout, Split
from mdd_gpu.ops.launchers import ONE


def part_of(buffer: ir.Buffer, layout: Layout) -> ir.Buffer:
    """Constant memory has a size that is fixed when the kernels are built, which that of a part is not."""
    split = Split(layout, buffer.whole_shape[0] if buffer.shape else ONE)
    shape = (split.held, *buffer.shape[1:]) if buffer.shape else ()
    memory = "default" if buffer.is_constant else buffer.memory
    return replace(buffer, shape=shape, split=split, memory=memory)


def split_of(buffer: ir.Buffer) -> Split:
    assert buffer.split
    return buffer.split


def moving(source: ir.Buffer, target: ir.Buffer, side: ir.Side) -> ir.Move:
    accesses = [ir.Access(source, side, writes=source is target)]
    if source is not target:
        accesses.append(ir.Access(target, side, reads=False, writes=True))
    had, wanted = split_of(source), split_of(target)
    return ir.Move(source.key, "", "", tuple(accesses), source, had, target, wanted, source.shape[1:])


def broadcasting(buffer: ir.Buffer, side: ir.Side) -> ir.Move:
    rows = buffer.shape[0] if buffer.shape else ONE
    accesses = (ir.Access(buffer, side, writes=True),)
    had, wanted = Split(FIRST_RANK, rows), Split(COPIES, rows)
    return ir.Move(buffer.key, "", "", accesses, buffer, had, buffer, wanted, buffer.shape[1:])


def bytes_in(buffer: ir.Buffer, rows: int | None = None) -> str:
    """Of the whole buffer, or of so many of its rows."""
    shape = buffer.whole_shape if rows is None else buffer.shape[1:]
    factor = buffer.type.size * (1 if rows is None else rows)
    return ex.show(ex.simplify(ex.product([ex.Literal(factor), *shape])))
