"""Paints lanes with their names, the taps and copies on them, and the legend."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from mdd_gpu.ui.diagram.findings import FUSED, Copies, Segment, Sides
from mdd_gpu.ui.diagram.geometry import Card, Lane, Tap
from mdd_gpu.ui.diagram.lettering import CENTRE, LEFT, text_width, write
from mdd_gpu.ui.diagram.painting import colour_of, pen, shape
from mdd_gpu.ui.theme import faded, theme

PILL_HEIGHT, LEGEND_HEIGHT = 15, 24
_REMARK_WIDTH = 200  # the room after a lane's head
_LONGEST_SLANTED_NAME = 84
_RESIDENCES = (
    ("on the CPU", Sides({"host"})),
    ("on the GPU", Sides({"device"})),
    ("on both", Sides({"host", "device"})),
    ("not stored", Sides({FUSED})),
)
_ACCESSES = (("read", True, False), ("written", False, True), ("both", True, True))
_DASHED, _DOTTED = Qt.PenStyle.DashLine, Qt.PenStyle.DotLine


def _paint_residence(painter: QPainter, line: QLineF, sides: Sides) -> None:
    """Solid and thick on the device, dashed on the host, and side by side for both."""
    colours = theme()
    aside = QPointF()
    if len(sides) == 2:
        aside = QPointF(0, 2.2) if line.dy() == 0 else QPointF(2.2, 0)
    if not sides or FUSED in sides:
        painter.setPen(pen(colours.device, 1.6, _DOTTED) if sides else pen(faded(colours.line, 0.8)))
        painter.drawLine(line)
    if "device" in sides:
        painter.setPen(pen(colours.device, 3))
        painter.drawLine(line.translated(-aside * 0.6))
    if "host" in sides:
        painter.setPen(pen(colours.host, 1.7, _DASHED))
        painter.drawLine(line.translated(aside))


def paint_lane(painter: QPainter, lane: Lane, segments: Sequence[Segment], view: QRectF) -> None:
    for top, bottom, sides in segments:
        if top < view.bottom() and bottom > view.top():
            # Dashes cost by their number. Cutting at a multiple of all patterns keeps them in place.
            start = top + max((view.top() - top) // 816, 0) * 816
            _paint_residence(painter, QLineF(lane.axis, start, lane.axis, min(bottom, view.bottom())), sides)
    if lane.is_result:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme().accent))
        painter.drawPolygon(
            [QPointF(lane.axis + dx, lane.end + dy) for dx, dy in ((-5, -1), (5, -1), (0, 6))]
        )


def paint_glow(painter: QPainter, lane: Lane, opacity: float) -> None:
    """Behind a lane that is selected, fits a connection, or is under the pointer."""
    colour = faded(theme().accent, opacity)
    shape(painter, QRectF(lane.axis - 8, lane.start, 16, lane.end + 8 - lane.start), 4, colour, None)
    if not lane.is_local:
        shape(painter, lane.box, 4, colour, None)


def paint_name(painter: QPainter, lane: Lane, remark: str | None) -> None:
    """With no remark, only the name."""
    colours, look = theme(), lane.look
    if lane.is_local:
        painter.fillRect(lane.box.adjusted(2, 1, 0, 0), faded(colours.canvas, 0.85))  # taps cross it
        _write_turned(
            painter, QPointF(lane.middle, lane.y + 2), 90, look.title, lane.bottom - lane.y - 3, "small"
        )
        return
    mark = QRectF(lane.axis - 4.5, lane.start - 4.5, 9, 9)
    shape(
        painter,
        mark,
        4.5 if lane.is_single_value else 1.5,
        colours.accent if look.tag else colours.faint,
        None,
    )
    box = lane.box.adjusted(19, 0, _REMARK_WIDTH, 0)
    if remark is None:
        write(painter, box, look.title, "far", colours.text)
        return
    for text, style, colour in (
        (look.title, "name", colours.text),
        (look.remark, "small", colours.faint),
        (look.tag, "tag", colours.accent),
        (remark, "small", colours.faint),
    ):
        if text:
            write(painter, box, text, style, colour)
            box.setLeft(box.left() + text_width(text, style) + 8)


def _write_turned(
    painter: QPainter, start: QPointF, angle: float, text: str, room: float, style: str
) -> None:
    painter.save()
    painter.translate(start)
    painter.rotate(angle)
    write(painter, QRectF(0, -8, room, 16), text, style, theme().text, LEFT)
    painter.restore()


def band_height(lanes: Iterable[Lane]) -> float:
    longest = max((text_width(lane.look.title, "text") for lane in lanes), default=0)
    return min(longest, _LONGEST_SLANTED_NAME) * 0.77 + 16


def paint_names_band(painter: QPainter, names: Sequence[tuple[float, Lane]], height: float) -> None:
    """At the top of the view, for lanes whose own names are out of it. Each comes with its x in the view."""
    left, right = min(x for x, _ in names) - 14, max(x for x, _ in names) + max(height * 0.8, 20)
    shape(painter, QRectF(left, -8, right - left, height + 8), 6, theme().surface, pen(theme().line))
    for x, lane in names:
        _write_turned(
            painter, QPointF(x - 2, height - 7), -50, lane.look.title, _LONGEST_SLANTED_NAME, "text"
        )


def _paint_access(painter: QPainter, at: QPointF, colour: str, *, reads: bool, writes: bool) -> None:
    """A ring reads, a disc writes, and a disc in a ring does both."""
    painter.setPen(pen(colour, 1.4))
    painter.setBrush(QColor(theme().canvas if reads else colour))
    radius = 5.4 if reads and writes else 4
    painter.drawEllipse(at, radius, radius)
    if reads and writes:
        painter.setBrush(QColor(colour))
        painter.drawEllipse(at, 2.2, 2.2)


def paint_taps(painter: QPainter, card: Card, chosen: Collection[Tap]) -> None:
    colours = theme()
    for y, taps in groupby(sorted(card.taps, key=lambda tap: tap.y), key=lambda tap: tap.y):
        row = list(taps)
        is_chosen = any(tap in chosen for tap in row)
        painter.setPen(pen(colours.accent, 1.8) if is_chosen else pen(colours.faint, 1.1))
        painter.drawLine(QLineF(min(tap.lane.axis for tap in row), y, card.x, y))
        for tap in row:
            colour = colours.accent if tap in chosen else colours.text
            _paint_access(painter, QPointF(tap.lane.axis, y), colour, reads=tap.reads, writes=tap.writes)


def pill_width(copies: Copies) -> float:
    return text_width(copies.text, "small") + 16


def paint_copies(painter: QPainter, copies: Copies, pill: QRectF, *, is_near: bool) -> None:
    """A pill in the steps' column, and a diamond on each lane."""
    colour, y = colour_of(copies.to), copies.y
    axes = [lane.axis for lane in copies.lanes if lane.start <= y <= lane.end and not copies.is_hidden]
    if axes:
        painter.setPen(pen(faded(colour, 0.7), 1, _DOTTED))
        painter.drawLine(QLineF(min(axes), y, pill.x(), y))
    painter.setPen(pen(theme().canvas))
    painter.setBrush(QColor(colour))
    for x in axes:
        painter.drawPolygon([QPointF(x + dx, y + dy) for dx, dy in ((0, -6), (6, 0), (0, 6), (-6, 0))])
    shape(painter, pill, PILL_HEIGHT / 2, theme().canvas, pen(colour, 1, _DASHED))
    if is_near:
        write(painter, pill, copies.text, "small", colour, CENTRE)


def paint_probe(painter: QPainter, at: QPointF) -> None:
    """An eye, where the values that the editor shows are from."""
    colours = theme()
    painter.setPen(pen(colours.accent, 1.6))
    painter.setBrush(QColor(colours.surface))
    painter.drawEllipse(at, 9, 5.5)
    painter.setBrush(QColor(colours.accent))
    painter.drawEllipse(at, 2.4, 2.4)


def legend_width() -> float:
    lines = sum(text_width(words, "small") + 40 for words, _ in _RESIDENCES)
    return lines + sum(text_width(words, "small") + 28 for words, _, _ in _ACCESSES)


def paint_legend(painter: QPainter, x: float, y: float) -> None:
    for words, reads, writes in _ACCESSES:
        _paint_access(painter, QPointF(x + 6, y), theme().text, reads=reads, writes=writes)
        x = _write_label(painter, x + 16, y, words)
    for words, sides in _RESIDENCES:
        _paint_residence(painter, QLineF(x, y, x + 22, y), sides)
        x = _write_label(painter, x + 28, y, words)


def _write_label(painter: QPainter, x: float, y: float, words: str) -> float:
    width = text_width(words, "small")
    write(painter, QRectF(x, y - 10, width, 20), words, "small", theme().faint)
    return x + width + 12
