"""Finds the buffers whose length depends on data.

Such a buffer is *counted*. Its declared shape is its room, and steps that read it see the length in use. It
starts where a kernel or a routine cuts an out port short, and spreads to what is made from it or swapped
with it:

    select(x[n]) -> kept     kept is counted
    square(kept) -> squares  so is this: it gets the length of kept

A buffer is counted in the whole routine or not at all, so its steps are resolved until no more turn up.
"""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir


class Lengths:
    """Of one routine."""

    def __init__(self) -> None:
        self.counted: set[ir.Buffer] = set()
        self._names: set[str] = set()

    def count(self, buffer: ir.Buffer) -> None:
        if buffer.shape:  # or else its rank has been reported
            self.counted.add(buffer)
            self._names.add(buffer.length.name)

    def depend_on_data(self, extents: Iterable[ex.Expr]) -> bool:
        return bool(self._names) and any(name.name in self._names for name in ex.names_in(*extents))


def check_lengths(report: Report, routine: ir.Routine, *, has_program: bool) -> None:
    """Refuses the places that cannot tell a length."""
    for step in ir.walk(routine.steps) if routine.counted else ():
        if isinstance(step, ir.Terminal):
            for buffer in routine.counted & {step.stream, step.item}:
                message = f"the length of '{buffer.name}' depends on the data, and a stream has fixed sizes"
                report.add(step.key, "data-length", message)
    for buffer in routine.cut if has_program else ():
        message = "its length depends on the data, which the C program that calls the routine cannot be told"
        report.add(buffer.key, "data-length", message)
