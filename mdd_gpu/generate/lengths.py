"""The steps that keep track of counted buffers' lengths.

A length is a single value on the host. Wherever a counted buffer is up to date on the device, its
`DeviceBuffer` has that length too, so copies, swaps and called routines need to know nothing of this.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from mdd_gpu.generate import context as view
from mdd_gpu.generate.filters import quoted
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import buffers_in, launches_in

if TYPE_CHECKING:
    from mdd_gpu.generate.procedures import ProcedureBuilder


class LengthBuilder:
    """For one procedure."""

    def __init__(self, outer: ProcedureBuilder) -> None:
        self.outer = outer
        self.counted = [buffer for buffer in outer.routine.buffers if buffer in outer.routine.counted]
        # On ranks, a twin shares the length of the buffer that it stands for.
        self.own = [buffer for buffer in self.counted if not buffer.stands_for]
        # The buffers that a launch is the first to use, and gives a length. It is of no matter what they had.
        self.first_set: dict[ir.Buffer, ir.Step] = {}
        seen: set[ir.Buffer] = set()
        for step in outer.procedure.steps if self.counted else ():
            sized = (buffer for launch in launches_in(step) for buffer, _ in launch.lengths)
            self.first_set |= {buffer: step for buffer in sized if buffer not in seen and not buffer.split}
            seen.update(buffers_in([step]))

    def name(self, buffer: ir.Buffer) -> str:
        return self.outer.names[buffer.length.name]

    def storage(self, buffer: ir.Buffer) -> view.Storage:
        length = buffer.length
        return view.Storage(
            length.key, length.name, self.name(buffer), self.outer.symbols.type(length.type), (), False, False
        )

    def own_storage(self) -> list[view.Storage]:
        """The caller has that for results."""
        return [self.storage(buffer) for buffer in self.own if buffer.is_temporary]

    def at_start(self) -> Iterator[view.Step]:
        for buffer in (buffer for buffer in self.own if buffer not in self.first_set):
            yield view.Assign(buffer.key, "", self.name(buffer), self.room(buffer))

    def room(self, buffer: ir.Buffer) -> str:
        return self.outer.printer.extent(self.outer.note(buffer.whole_shape[0]))

    def setting(self, step: ir.Step, buffer: ir.Buffer, length: ex.Expr) -> Iterator[view.Step]:
        """Checks that there is room, unless that is plain to see."""
        outer = self.outer
        value = outer.printer.extent(outer.note(length))
        room = buffer.whole_shape[0]
        if length != room and not any(
            length == other.whole_in_use[0] and other.whole_shape[0] == room for other in self.counted
        ):
            given = quoted(f"'{buffer.given_name}'"), value, self.room(buffer)
            value = f"{outer.printer.runtime}within_room({', '.join(given)})"
        yield view.Assign(step.key, "", self.name(buffer), value)
        if self.first_set.get(buffer) is not step or length != room:
            yield from self.resizing(step, buffer)

    def resizing(self, step: ir.Step, buffer: ir.Buffer) -> Iterator[view.Step]:
        """For a step that writes the buffer, if it does so on the device."""
        outer = self.outer
        is_on_device = any(access.buffer is buffer and access.side == ir.DEVICE for access in step.accesses)
        if is_on_device and buffer in outer.routine.counted and buffer not in outer.symbols.constants:
            shape = outer.printer.shape(map(outer.note, buffer.shape_in_use))
            yield replace(outer.helper(step, f"{outer.device_names[buffer]}.resize", shape), doc="")
