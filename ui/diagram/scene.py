"""A routine's diagram: keeps its geometry and findings, paints the part in view, and says what is at a point.

It has no graphics items. A thousand of them would take longer to keep in step than an edit may.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from PySide6.QtCore import QObject, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsScene

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.outline import Outline
from mdd_gpu.model.layout import Place
from mdd_gpu.model.tree import enclosing
from mdd_gpu.ui.diagram import card_painting, host_flow, lane_painting, looks
from mdd_gpu.ui.diagram.findings import Copies, Facts, Findings
from mdd_gpu.ui.diagram.geometry import GAP, Card, Choices, Geometry, Lane, Node, Tap
from mdd_gpu.ui.diagram.host_flow import HostRow
from mdd_gpu.ui.diagram.lane_painting import PILL_HEIGHT
from mdd_gpu.ui.diagram.lettering import RIGHT, write
from mdd_gpu.ui.diagram.painting import DIMMED, FAR, NEAR, colour_of, paint_badge, pen, shape
from mdd_gpu.ui.diagram.readings import Readings
from mdd_gpu.ui.session import Probe
from mdd_gpu.ui.theme import faded, theme
from mdd_gpu.ui.workers.messages import Answer

_MARGIN_GAP, _FIGURES_WIDTH = 12, 230  # to the right of the steps
WHOLE = -1  # among the rows that are lit


class Diagram(QGraphicsScene):
    def __init__(self, parent: QObject | None = None, *, editable: bool = True) -> None:
        super().__init__(parent)
        self.readings, self.choices = Readings(editable=editable), Choices()
        self.outline: Outline | None = None  # of an imported program
        self.lit: Mapping[mm.Element, frozenset[int]] = {}  # the rows that a connection being drawn fits
        self.probe: Probe | None = None
        self.hovered: mm.Element | None = None
        self._selection: list[mm.Element] = []
        self._facts = Facts(Answer(), {})
        self.geometry = Geometry(None, {}, self.readings, self.choices)
        self._take_stock()

    @property
    def nodes(self) -> Mapping[mm.Element, Node]:
        return self.geometry.nodes

    def show_routine(
        self,
        routine: mm.Routine | None,
        places: Mapping[mm.Element, Place],
        touched: Iterable[mm.Element] | None = None,
    ) -> None:
        """`touched` is what has changed since the last time, if that is known."""
        self.readings.forget(touched)
        self.geometry = Geometry(routine, places, self.readings, self.choices)
        self._take_stock()

    def show_answer(self, answer: Answer, elements: Mapping[str, mm.Element]) -> None:
        self._facts = Facts(answer, elements, self._facts)
        self._take_stock()

    def show_selection(self, selection: Iterable[mm.Element]) -> None:
        self._selection = list(selection)
        self._find_selected()

    def _take_stock(self) -> None:
        geometry = self.geometry
        self.findings = Findings(self._facts, geometry)
        self.pills = dict(self._placed_pills())
        bounds = QRectF(geometry.area)
        for box in (*self.pills.values(), *(node.box for node in geometry.extras)):
            bounds |= box
        if self._facts.figures:
            bounds.setRight(max(bounds.right(), geometry.right + _MARGIN_GAP + _FIGURES_WIDTH))
        path = self.outline.path_to(geometry.routine.name) if self.outline and geometry.routine else []
        self.host_rows = host_flow.arrange(path, bounds.adjusted(-4, -6, 4, 0))
        self._bounds = (self.host_rows[0].frame if self.host_rows else None) or bounds
        self._find_selected()

    def _placed_pills(self) -> Iterator[tuple[Copies, QRectF]]:
        ends: dict[float, float] = {}
        for copies in self.findings.copies:
            x = copies.below.x if copies.below else copies.outer.x + 18 if copies.outer else 0
            start = ends.get(copies.y, self.geometry.right + _MARGIN_GAP if copies.is_hidden else x)
            pill = QRectF(start, copies.y - PILL_HEIGHT / 2, lane_painting.pill_width(copies), PILL_HEIGHT)
            ends[copies.y] = pill.right() + 6
            yield copies, pill

    def _find_selected(self) -> None:
        """A kernel is shown by its launches, a binding by its tap, and the rest by the node around it."""
        geometry = self.geometry
        kernels = {enclosing(element, mm.Kernel) for element in self._selection} - {None}
        self.selected: set[Node] = {card for card in geometry.cards if card.reading.kernel in kernels}
        self._bindings = {element for element in self._selection if isinstance(element, mm.Binding)}
        for element in self._selection:
            if element not in self._bindings and (node := geometry.node_for(element)):
                self.selected.add(node)
        self._overview: dict[str, list[QRectF]] | None = None
        self.update()

    def for_print(self, places: Mapping[mm.Element, Place]) -> Diagram:
        """The same picture, without what only serves editing."""
        copy = Diagram(editable=False)
        copy.choices, copy.outline, copy._facts = self.choices, self.outline, self._facts
        copy.readings.shows_bodies = self.readings.shows_bodies
        copy.show_routine(self.geometry.routine, places)
        return copy

    def bounds(self) -> QRectF:
        return QRectF(self._bounds)

    # Painting

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, QColor(theme().canvas))
        self.paint(painter, QRectF(rect), painter.worldTransform().m11())

    def paint(self, painter: QPainter, view: QRectF, zoom: float) -> None:
        if zoom < FAR:
            self.paint_overview(painter)
            return
        geometry, is_near = self.geometry, zoom >= NEAR
        top, bottom = view.top() - GAP, view.bottom() + GAP
        cards = [card for card in geometry.cards if card.y < bottom and card.bottom > top]
        lanes = [lane for lane in geometry.lanes.values() if lane.start < bottom and lane.end > top]
        for row in self.host_rows:
            host_flow.paint_host_row(painter, row)
        for lane in lanes:
            self._paint_lane(painter, lane, view)
        for card in cards:
            self.paint_card(painter, card, is_near=is_near)
        for copies, pill in self.pills.items():
            if top < copies.y < bottom:
                lane_painting.paint_copies(painter, copies, pill, is_near=is_near)
        for card in cards:
            painter.setOpacity(DIMMED if card.is_off else 1)
            lane_painting.paint_taps(painter, card, [tap for tap in card.taps if self._is_chosen(tap)])
        painter.setOpacity(1)
        for lane in lanes:
            self._paint_name(painter, lane, is_near=is_near)
        for node in geometry.extras:
            card_painting.paint_extra(painter, node)
        for node in (*cards, *geometry.extras):
            self._paint_accents(painter, node)
        if probed := self.probe_point():
            lane_painting.paint_probe(painter, probed)

    def _is_chosen(self, tap: Tap) -> bool:
        if tap.lane in self.selected or tap.step in self.selected:
            return True
        return bool(self._bindings and tap.socket and tap.socket.binding in self._bindings)

    def _paint_lane(self, painter: QPainter, lane: Lane, view: QRectF) -> None:
        if lane in self.selected or lane.element in self.lit:
            lane_painting.paint_glow(painter, lane, 0.2)
        elif lane.element is self.hovered:
            lane_painting.paint_glow(painter, lane, 0.09)
        lane_painting.paint_lane(painter, lane, self.findings.segments(lane), view)

    def _paint_name(self, painter: QPainter, lane: Lane, *, is_near: bool) -> None:
        lane_painting.paint_name(painter, lane, self.findings.remark_on(lane) if is_near else None)
        if problems := self.findings.problems.get(lane.element):
            paint_badge(painter, QPointF(lane.axis, lane.start + (16 if lane.is_local else 0)), problems)

    def paint_card(self, painter: QPainter, card: Card, *, is_near: bool = True) -> None:
        opacity, step = painter.opacity(), card.element
        painter.setOpacity(opacity * (DIMMED if card.is_off else 1))
        card_painting.paint_frame(painter, card)
        if card.holds_cards and (arm := self.geometry.arms.get((step, "thenSteps"))):
            card_painting.paint_else(painter, card, arm.bottom)
        if is_near:
            remark = self.findings.remark_on_transfer(step) if isinstance(step, mm.Transfer) else ""
            card_painting.paint_head(painter, card, remark, editable=self.readings.editable)
            card_painting.paint_ports(painter, card, self.lit.get(step, frozenset()))
            card_painting.paint_body(painter, card)
            self._paint_plan(painter, card)
            self._paint_figures(painter, card)
        else:
            card_painting.paint_from_afar(painter, card)
        painter.setOpacity(opacity)

    def _paint_plan(self, painter: QPainter, card: Card) -> None:
        """In the card's foot; of a pattern's fusion, in the gap above it."""
        if (insight := self._facts.insights.get(card.element)) is None:
            return
        if card.look.has_foot:
            card_painting.paint_foot(painter, card, insight)
        words = f"{insight.title}: {insight.words[:1].lower()}{insight.words[1:].removesuffix('.')}"
        if insight.is_of_ranks and not card.look.has_foot:
            self._paint_gap(painter, card, words.removesuffix(": "), is_fused=False)
        elif insight.joins:
            self._paint_gap(painter, card, "fused: one time step", is_fused=True)
        elif not (insight.cells or insight.stages) and (insight.is_optimized or _could_fuse(card)):
            is_midway = insight.is_optimized and not insight.fused  # the last step says it for all
            self._paint_gap(
                painter, card, insight.title if is_midway else words, is_fused=insight.is_optimized
            )

    def _paint_gap(self, painter: QPainter, card: Card, words: str, *, is_fused: bool) -> None:
        colours, gap = theme(), QRectF(card.x, card.y - GAP, card.right - card.x, GAP)
        if is_fused:
            painter.fillRect(gap, faded(colours.device, 0.15))
            painter.fillRect(QRectF(gap.x(), gap.y(), 3.5, GAP), QColor(colours.device))
        beside = (pill.right() + 8 for copies, pill in self.pills.items() if copies.below is card)
        gap.setLeft(max(beside, default=card.x + looks.TEXT_X))
        write(painter, gap, words, "small", colours.device if is_fused else colours.faint)

    def _paint_figures(self, painter: QPainter, card: Card) -> None:
        """As many of a profile's as fit beside the card."""
        if not (kernel := card.reading.kernel) or not (rows := self._facts.figures.get(kernel)):
            return
        rows = rows[: int(card.bottom - card.y + GAP - 8) // looks.LINE]
        box = QRectF(self.geometry.right + _MARGIN_GAP, card.y, _FIGURES_WIDTH, looks.LINE * len(rows) + 4)
        shape(painter, box, 3, faded(theme().device, 0.1), None)
        for index, (label, value) in enumerate(rows):
            line = QRectF(box.x() + 6, box.y() + 2 + looks.LINE * index, box.width() - 12, looks.LINE)
            write(painter, line, label, "small", theme().faint)
            write(painter, line, value, "small", theme().text, RIGHT)

    def _paint_accents(self, painter: QPainter, node: Node) -> None:
        if node in self.selected or WHOLE in self.lit.get(node.element, ()):
            ring = pen(theme().accent, 2) if node in self.selected else pen(faded(theme().accent, 0.45), 5)
            shape(painter, node.box.adjusted(-1, -1, 1, 1), card_painting.radius_of(node) + 1, None, ring)
        if problems := self.findings.problems.get(node.element):
            paint_badge(painter, QPointF(node.right, node.y + 1), problems)

    def paint_overview(self, painter: QPainter) -> None:
        """Steps and lanes as plain bars: for the minimap, and for a canvas too far out to read."""
        if self._overview is None:
            self._overview = self._bars()
        painter.setPen(Qt.PenStyle.NoPen)
        for style, boxes in self._overview.items():
            colour = {"selected": theme().accent, "error": theme().error}.get(style) or colour_of(style)
            painter.setBrush(faded(colour, 0.15 if style == "container" else 0.7))
            painter.drawRects(boxes)

    def _bars(self) -> dict[str, list[QRectF]]:
        bars: defaultdict[str, list[QRectF]] = defaultdict(list, container=[])
        for node in self.nodes.values():
            style, problems = node.look.style, self.findings.problems.get(node.element, ())
            if style != "container" and node in self.selected:
                style = "selected"
            elif style != "container" and any(problem.severity == "error" for problem in problems):
                style = "error"
            bars[style].append(
                QRectF(node.axis - 3, node.start, 6, node.end - node.start)
                if isinstance(node, Lane)
                else node.box
            )
        return bars

    def probe_point(self) -> QPointF | None:
        if self.probe is None or (lane := self.geometry.lanes.get(self.probe.buffer)) is None:
            return None
        card = self.geometry.card_of.get(self.probe.after) if self.probe.after else None
        return QPointF(lane.axis, min(card.bottom + GAP / 2, lane.end) if card else max(lane.start + 14, 0))

    # What is at a point

    def node_at(self, point: QPointF, reach: float = 7) -> Node | None:
        """The topmost. Of a container only the head counts, so that its inside is canvas."""
        x, y, geometry = point.x(), point.y(), self.geometry
        for node in (*geometry.extras, *geometry.lanes.values()):
            if node.y <= y <= node.bottom and node.x <= x <= node.right:
                return node
        for card in geometry.cards:
            if card.y <= y <= card.y + card.look.height and card.x - reach <= x <= card.right + reach:
                return card
        return None

    def tap_at(self, point: QPointF) -> Tap | None:
        """The mark on a lane."""
        lane = self.lane_at(point)
        return next((tap for tap in lane.taps if abs(tap.y - point.y()) <= 7), None) if lane else None

    def lane_at(self, point: QPointF) -> Lane | None:
        x, y = point.x(), point.y()
        lanes = self.geometry.lanes.values()
        return next(
            (lane for lane in lanes if abs(lane.axis - x) <= 9 and lane.start - 7 <= y <= lane.end + 7), None
        )

    def copies_at(self, point: QPointF) -> Copies | None:
        return next((copies for copies, pill in self.pills.items() if pill.contains(point)), None)

    def host_row_at(self, point: QPointF) -> HostRow | None:
        return next((row for row in self.host_rows if row.box.contains(point)), None)


def _could_fuse(card: Card) -> bool:
    """Otherwise it is plain to see why it does not."""
    before = card.previous
    is_pattern = before and isinstance(before.reading.kernel, mm.Map | mm.Select | mm.Fold)
    return bool(before and (is_pattern or isinstance(before.element, mm.Assign | mm.Transfer)))
