"""Keeps the graphics items in step with a routine's geometry and with what the checks have found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from PySide6.QtCore import QObject, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.types import format_bytes
from mdd_gpu.model.layout import Place
from mdd_gpu.model.tree import enclosing, lineage
from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.diagram.geometry import Geometry, Node, Tap
from mdd_gpu.ui.diagram.items import Ghostly, LineItem, NodeItem, OrderItem, TapItem, tap_ends
from mdd_gpu.ui.diagram.looks import Rows
from mdd_gpu.ui.diagram.painting import GHOST_HEIGHT, Accents, colour_of, ghost_box
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.theme import faded, theme
from mdd_gpu.ui.workers.messages import Answer, Edge, Ghost, Insight, Mark

K = TypeVar("K")
Item = TypeVar("Item", bound=QGraphicsItem)
_TapKey = tuple[mm.Element, mm.Element, float]


def _key(tap: Tap) -> _TapKey:
    return tap.step.element, tap.buffer.element, tap.offset


class Diagram(QGraphicsScene):
    def __init__(self, parent: QObject | None = None, *, editable: bool = True) -> None:
        super().__init__(parent)
        self.editable = editable
        self._overview: dict[str, list[QRectF]] | None = None
        self.geometry = Geometry(None, {})
        self.nodes: dict[mm.Element, NodeItem] = {}
        self.lines: dict[mm.Element, LineItem] = {}
        self.taps: dict[_TapKey, TapItem] = {}
        self.orders: dict[mm.Element, OrderItem] = {}
        self.problems: dict[mm.Element, list[Diagnostic]] = {}
        self.sizes: dict[mm.Element, int] = {}
        self._insights: dict[mm.Element, Insight] = {}
        self._selected: set[mm.Element] = set()
        self._lit: Mapping[mm.Element, frozenset[int]] = {}
        self._answer = Answer()
        self._places: Mapping[mm.Element, Place] = {}
        self._figures: dict[mm.Element, Rows] = {}
        self._copied: dict[tuple[mm.Element | None, str], str] = {}
        self._elements: Mapping[str, mm.Element] = {}
        self._marks: dict[mm.Element | None, list[Mark]] = {}

    def show_routine(self, routine: mm.Routine | None, places: Mapping[mm.Element, Place]) -> None:
        self.geometry = Geometry(
            routine, places, editable=self.editable, figures=self._figures, insights=self._insights
        )
        self._places = places
        nodes = self.geometry.nodes
        buffers = [element for element in nodes if isinstance(element, mm.Buffer)]
        taps = {_key(tap): tap for buffer in buffers for tap in nodes[buffer].taps}
        self._keep(self.nodes, nodes, lambda element: NodeItem(nodes[element], on_screen=self.editable))
        self._keep(self.lines, buffers, lambda _: LineItem())
        self._keep(self.taps, taps, lambda key: TapItem(taps[key]))
        self._keep(
            self.orders, [element for element, node in nodes.items() if node.previous], lambda _: OrderItem()
        )
        for element, node in nodes.items():
            self.nodes[element].show_node(node)
            if node.previous:
                self.orders[element].show_order(node.previous, node)
        for buffer in buffers:
            self._show_connections(nodes[buffer])
        self._show_accents(nodes)

    def _keep(self, items: dict[K, Item], wanted: Iterable[K], make: Callable[[K], Item]) -> None:
        keys = dict.fromkeys(wanted)
        for key in items.keys() - keys.keys():
            self.removeItem(items.pop(key))
        for key in keys:
            if key not in items:
                items[key] = make(key)
                self.addItem(items[key])

    def show_answer(self, answer: Answer, elements: Mapping[str, mm.Element]) -> None:
        self._answer, self._elements = answer, elements
        self.sizes = {elements[key]: size for key, size in answer.traffic.sizes.items()}
        self._marks = defaultdict(list)
        for mark in answer.traffic.marks:
            self._marks[elements.get(mark.buffer)].append(mark)
        self._copied = {
            (elements.get(key), to): words for (key, to), words in answer.figures.transfers.items()
        }
        figures = {elements[key]: rows for key, rows in answer.figures.kernels.items() if key in elements}
        insights = self._insights
        if answer.insights is not None:
            insights = {elements[key]: each for key, each in answer.insights.items() if key in elements}
        if (figures, insights) != (self._figures, self._insights):  # they change the size of nodes
            self._figures, self._insights = figures, insights
            self.show_routine(self.geometry.routine, self._places)
        launches = defaultdict(list)
        for element in self.nodes:
            if isinstance(element, mm.Launch):
                launches[element.kernel].append(element)
        plugged: dict[mm.Function | None, list[mm.Element]] = defaultdict(list)
        for element in self.nodes:
            if isinstance(element, mm.Plug):
                plugged[element.function].append(element)
        self.problems = defaultdict(list)
        for problem in answer.diagnostics:
            subject = elements.get(problem.element)
            shown_on = [each for each in lineage(subject) if each in self.nodes][:1]
            if function := enclosing(subject, mm.Function):
                shown_on = [*shown_on, *plugged[function]]
            kernel = enclosing(subject, mm.Kernel)
            for element in launches.get(kernel, []) if kernel else shown_on:
                self.problems[element].append(problem)
        for buffer in self.lines:
            self._show_line(self.geometry.nodes[buffer])
        self._show_accents(self.nodes)

    def show_selection(self, selection: Iterable[mm.Element]) -> None:
        before, self._selected = self._selected, set(selection)
        if kernels := {kernel for each in self._selected if (kernel := enclosing(each, mm.Kernel))}:
            self._selected |= {
                each for each in self.nodes if isinstance(each, mm.Launch) and each.kernel in kernels
            }
        changed = before ^ self._selected
        self._show_accents(changed)
        for element in changed:
            owner = element.eContainer() if isinstance(element, mm.Binding) else element
            for tap in self.geometry.nodes[owner].taps if owner in self.nodes and owner else ():
                self._show_tap(tap)

    def light(self, rows: Mapping[mm.Element, frozenset[int]]) -> None:
        before, self._lit = self._lit, rows
        self._show_accents({*before, *rows})

    def move_nodes(self, nodes: Iterable[Node], dx: float, dy: float) -> None:
        """For a drag that is under way. It lasts until the routine is shown again."""
        buffers: set[Node] = set()
        for node in nodes:
            node.x, node.y = node.x + dx, node.y + dy
            self.nodes[node.element].show_node(node)
            buffers.update(tap.buffer for tap in node.taps)
        for buffer in buffers:
            self._show_connections(buffer)

    def paint_overview(self, painter: QPainter) -> None:
        """Every node as a plain rectangle: for the minimap, and for a canvas too far out to read."""
        if self._overview is None:
            self._overview = {"container": []}
            for item in self.nodes.values():
                node, accents = item.node, item.accents
                style = "selected" if accents.selected else "error" if accents.errors else node.look.style
                style = "container" if node.look.style == "container" else style
                self._overview.setdefault(style, []).append(
                    QRectF(node.x, node.y, node.look.width, node.look.height)
                )
        painter.setPen(Qt.PenStyle.NoPen)
        for style, boxes in self._overview.items():
            colour = {"selected": theme().accent, "error": theme().error}.get(style) or colour_of(style)
            painter.setBrush(faded(colour, 0.2 if style == "container" else 0.9))
            painter.drawRects(boxes)

    def _show_accents(self, elements: Iterable[mm.Element]) -> None:
        self._overview = None
        for element in elements:
            if item := self.nodes.get(element):
                found = self.problems.get(element, ())
                errors = sum(problem.severity == "error" for problem in found)
                size = (
                    self.sizes.get(element.buffer)
                    if isinstance(element, mm.Transfer) and element.buffer
                    else None
                )
                lit = self._lit.get(element, frozenset())
                remark = "" if size is None else format_bytes(size)
                if isinstance(element, mm.Transfer):
                    remark = self._copied.get((element, element.to.name), remark)
                item.set_accents(Accents(element in self._selected, lit, errors, len(found) - errors, remark))

    def _show_connections(self, buffer: Node) -> None:
        for tap in buffer.taps:
            self._show_tap(tap)
        self._show_line(buffer)

    def _show_tap(self, tap: Tap) -> None:
        selected = bool(self._selected) and (
            tap.buffer.element in self._selected
            or (tap.socket is not None and tap.socket.binding in self._selected)
        )
        self.taps[_key(tap)].show_tap(tap, selected=selected)

    def _ghost_y(self, ghost: Ghost) -> float | None:
        """None if an edit since the answer has taken its place away."""
        owner, before = self._elements[ghost.owner], self._elements.get(ghost.before)
        if (owner, ghost.feature) not in self.geometry.arms or (before and before not in self.nodes):
            return None
        return self.geometry.slot_y(
            Slot(owner, ghost.feature, before if isinstance(before, mm.Step) else None)
        )

    def _show_line(self, buffer: Node) -> None:
        tapped = {tap.step.element: tap.y for tap in buffer.taps}
        ghosts: list[Ghostly] = []
        changes: list[tuple[float, frozenset[str]]] = []
        sides: frozenset[str] = frozenset()
        marks = self._marks.get(buffer.element, [])
        for mark in marks:
            if isinstance(mark.at, str):
                if (step := self._elements.get(mark.at)) in tapped and step:
                    changes.append((tapped[step], mark.sides))
                elif step is self.geometry.routine:
                    sides = mark.sides
            elif isinstance(mark.at, Edge):
                if arm := self.geometry.arms.get((self._elements[mark.at.owner], mark.at.feature)):
                    changes.append((arm.bottom if mark.at.is_bottom else arm.top, mark.sides))
            elif (y := self._ghost_y(mark.at)) is not None:
                if buffer.y - GHOST_HEIGHT < y < buffer.bottom + GHOST_HEIGHT / 2:
                    y = buffer.y - GHOST_HEIGHT if y < buffer.y else buffer.bottom + GHOST_HEIGHT
                y += GHOST_HEIGHT * any(ghost.y == y for ghost in ghosts)
                size = "" if mark.at.size is None else f" {format_bytes(mark.at.size)}"
                if copied := self._copied.get((buffer.element, mark.at.to)):
                    alike = [
                        each for each in marks if isinstance(each.at, Ghost) and each.at.to == mark.at.to
                    ]
                    size = f" {copied}" if len(alike) == 1 else size  # the figure is for all of them
                ghosts.append(
                    Ghostly(y, f"to {'GPU' if mark.at.to == 'device' else 'CPU'}{size}", mark.at.to)
                )
                changes.append((y, mark.sides))
        stops = [buffer.y + 1, *(tap.y for tap in buffer.taps), *(ghost.y for ghost in ghosts)]
        changes = [change for change in changes if change[0] <= max(stops)]
        top, segments = min(stops), []
        for y, next_sides in [*sorted(changes, key=lambda change: change[0]), (max(stops), sides)]:
            if y > top:
                segments.append((top, y, sides))
            top, sides = max(top, y), next_sides
        self.lines[buffer.element].show_line(buffer.middle, segments, ghosts)

    def bounds(self) -> QRectF:
        return self.itemsBoundingRect() if self.nodes else QRectF(-200, 0, 400, 240)

    def node_at(self, point: QPointF, reach: float = 7) -> Node | None:
        """The topmost. Of a container only the header counts, so that its inside is canvas."""
        x, y = point.x(), point.y()
        for node in reversed(self.geometry.nodes.values()):
            bottom = node.y + 30 if node.look.style == "container" else node.bottom
            if node.y <= y <= bottom and node.x - reach <= x <= node.right + reach:
                return node
        return None

    def tap_at(self, point: QPointF) -> Tap | None:
        near = (item.tap for item in self.taps.values() if abs(item.tap.y - point.y()) <= 5)
        return next(
            (tap for tap in near if min(tap_ends(tap)[:2]) + 8 < point.x() < max(tap_ends(tap)[:2])), None
        )

    def line_at(self, point: QPointF) -> Node | None:
        """The buffer whose line is at a point."""
        for buffer, item in self.lines.items():
            if abs(item.lane - point.x()) <= 8 and item.rect().contains(QPointF(item.lane, point.y())):
                return self.geometry.nodes[buffer]
        return None

    def ghost_at(self, point: QPointF) -> Ghostly | None:
        ghosts = ((item.lane, ghost) for item in self.lines.values() for ghost in item.ghosts)
        return next((ghost for x, ghost in ghosts if ghost_box(x, ghost.y, ghost.text).contains(point)), None)
