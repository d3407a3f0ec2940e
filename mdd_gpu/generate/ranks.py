"""Names a rank's parts, and prepares the moves between them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mdd_gpu.generate import context as view
from mdd_gpu.generate.filters import quoted
from mdd_gpu.generate.languages import HostLanguage
from mdd_gpu.generate.naming import identifier
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Join, Move, Route
from mdd_gpu.ir.splits import Cut, Split

if TYPE_CHECKING:
    from mdd_gpu.generate.procedures import ProcedureBuilder


def spelled(split: Split, printer: HostLanguage) -> str:
    """As a call of runtime/common/parts.h, or of parts.py. It is no rim and no interior."""
    layout, runtime = split.layout, printer.ranks_runtime
    scope = f"{runtime}Cut{printer.runtime.removeprefix('mdd')}"
    cuts = [" | ".join(scope + str(flag.name).lower() for flag in cut or [Cut.PLAIN]) for cut in layout.cuts]
    given = [list(map(printer.extent, split.extents)), *([cuts] if any(layout.cuts) else [])]
    operands = (printer.listed(texts) if layout.kind == "blocks" else texts[0] for texts in given)
    return f"{runtime}{layout.kind}({', '.join(operands)})"


class PartBuilder:
    """For one procedure. A part is named after the first buffer that has it."""

    def __init__(self, outer: ProcedureBuilder) -> None:
        self.outer = outer
        self._names: dict[Split, str] = {}
        self._used: dict[str, str] = {}

    def name(self, split: Split) -> str:
        if split not in self._names:
            buffers = (
                buffer for buffer in self.outer.procedure.buffers if buffer.split == split and buffer.shape
            )
            owner = next((buffer.name.rstrip("_") for buffer in buffers), "")
            wanted = f"{owner}_part" if owner else "interior" if split.layout.halos else split.layout.kind
            self._names[split] = self.outer.locals.take(identifier(wanted, "my"))
        self._used[self._names[split]] = self._spelled(split)
        for extent in split.extents:
            self.outer.note(extent)
        return self._names[split]

    def take_used(self) -> tuple[tuple[str, str], ...]:
        """The names and splits of those that were asked for since the last time."""
        used, self._used = self._used, {}
        return tuple(used.items())

    def _spelled(self, split: Split) -> str:
        layout, printer = split.layout, self.outer.printer
        if not layout.halos:
            return spelled(split, printer)
        whole = f"{self.name(Split(layout.bare, split.extents))}.split"
        makers = ("periodic_halo" if halo.is_periodic else "halo" for halo in layout.halos)
        halos = printer.listed(
            f"{printer.ranks_runtime}{maker}({halo.depth})"
            for maker, halo in zip(makers, layout.halos, strict=True)
        )
        if layout.side:
            return f"{whole}.{layout.side.end}_rim({layout.side.axis}, {halos})"
        return f"{whole}.interior({halos})"

    def _array(self, step: ir.Step, buffer: ir.Buffer) -> str:
        """A length is on the host, and no access says so."""
        sides = (access.side for access in step.accesses if access.buffer is buffer)
        return self.outer.storage_name(buffer, next(sides, ir.HOST))

    def _route(self, step: Move, route: Route) -> str:
        outer = self.outer
        source, target = self._array(step, route.source), self._array(step, route.target)
        shape = outer.printer.shape(map(outer.note, route.shape))
        given = source, self.name(route.had), target, self.name(route.wanted), shape
        return f"{outer.printer.ranks_runtime}Move({', '.join(given)})"

    def move(self, step: Move) -> Iterator[view.Step]:
        outer = self.outer
        routes = () if step.action == "finish_moves" else step.routes
        for route in routes:
            yield from outer.lengths.resizing(step, route.target)
        given = (self._route(step, route) for route in routes)
        yield outer.helper(step, f"{outer.symbols.context}.{step.action}", *given)

    def join(self, step: Join) -> Iterator[view.Step]:
        outer = self.outer
        assert step.target.split
        given = (
            *(quoted(step.subject), self._array(step, step.source)),
            outer.printer.extent(step.source.shape_in_use[0]),
            *(self._array(step, step.target), self.name(step.target.split)),
            outer.printer.extent(outer.note(step.room)),
        )
        total = f"{outer.symbols.context}.join({', '.join(given)})"
        yield view.Assign(step.key, "", outer.lengths.name(step.target), total)
        yield from outer.lengths.resizing(step, step.target)
