"""Paints steps, plugged functions and notes. Host and device differ in shape and tag as well as in colour."""

from __future__ import annotations

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from mdd_gpu.ui.diagram.edges import paint_edge_row
from mdd_gpu.ui.diagram.geometry import SHARED_WIDTH, Card, Node
from mdd_gpu.ui.diagram.lettering import CENTRE, RIGHT, broken_in_two, elided, text_width, write, write_code
from mdd_gpu.ui.diagram.looks import FOOT, HEAD, HEAD_LINE, LINE, OFFER_WIDTH, PAD, ROW, TEXT_X
from mdd_gpu.ui.diagram.painting import colour_of, mixed, pen, shape
from mdd_gpu.ui.theme import faded, theme
from mdd_gpu.ui.workers.messages import Insight

_GLYPH = FOOT - 8  # the side of a stencil's neighbourhood
_FOOT_LINE = 13


def radius_of(node: Node) -> float:
    return {"device": 2, "host": 12, "note": 1, "function": 9}.get(node.look.style, 6)


def paint_frame(painter: QPainter, card: Card) -> None:
    colour, box, radius = colour_of(card.look.style), card.box, radius_of(card)
    is_plain = card.look.style == "control" and not card.look.tag
    tint = mixed(colour, 0.06 if is_plain else 0.15)
    head = QRectF(card.x, card.y, box.width(), card.look.head_height)
    if box.height() > head.height():
        shape(painter, box, radius, faded(colour, 0.05) if card.holds_cards else theme().surface, None)
        painter.fillRect(head.adjusted(0, radius, 0, 0), tint)
    shape(painter, head, radius, tint, None)
    shape(painter, box, radius, None, pen(faded(colour, 0.45 if is_plain or card.holds_cards else 0.85), 1.1))
    if card.look.style == "device":
        painter.fillRect(QRectF(card.x, card.y, 3.5, box.height()), QColor(colour))


def paint_from_afar(painter: QPainter, card: Card) -> None:
    """Only the statement, in large letters."""
    text = elided(" ".join(map(str.strip, card.look.statement)), "far", card.right - card.x - 2 * PAD)
    write_code(painter, card.x + PAD, card.y + HEAD / 2, text, "far", card.look.title)


def paint_head(painter: QPainter, card: Card, remark: str, *, editable: bool) -> None:
    colours, look, middle = theme(), card.look, card.y + HEAD / 2
    if editable or look.style == "container":
        corners = [(-4, -2), (0, 2), (4, -2)] if look.is_open else [(-2, -4), (2, 0), (-2, 4)]
        painter.setPen(pen(colours.faint, 1.5))
        painter.drawPolyline([QPointF(card.x + 13 + dx, middle + dy) for dx, dy in corners])
    write(
        painter, QRectF(card.x + 16, card.y, TEXT_X - 21, HEAD), str(card.number), "tag", colours.faint, RIGHT
    )
    for index, line in enumerate(look.statement):
        y = middle + HEAD_LINE * index
        write_code(painter, card.x + TEXT_X, y, line, "statement", look.title)
        if card.reading.is_disabled:
            painter.setPen(pen(colours.text))
            painter.drawLine(QLineF(card.x + TEXT_X, y, card.x + TEXT_X + text_width(line, "statement"), y))
    room = QRectF(card.x, card.y, card.right - card.x - PAD, HEAD)
    write(painter, room, look.tag, "tag", colour_of(look.style), RIGHT)
    room.setRight(room.right() - (text_width(look.tag, "tag") + PAD if look.tag else 0))
    if card.uses > 1:
        mark = QRectF(room.right() - SHARED_WIDTH + 6, middle - 8, SHARED_WIDTH - 6, 16)
        shape(painter, mark, 8, colours.surface, pen(colours.accent))
        write(painter, mark, f"SHARED ×{card.uses}", "tag", colours.accent, CENTRE)
        room.setRight(mark.left() - 6)
    write(painter, room, " · ".join(filter(None, (look.remark, remark))), "small", colours.faint, RIGHT)


def paint_ports(painter: QPainter, card: Card, lit: frozenset[int]) -> None:
    colours, look = theme(), card.look
    colour, names = colour_of(look.style), look.name_column
    for index, row in enumerate(look.rows):
        y = card.y + look.row_centre(index)
        if index in lit:
            painter.fillRect(
                QRectF(card.x, y - ROW / 2, card.right - card.x, ROW), faded(colours.accent, 0.25)
            )
        line = QRectF(card.x + TEXT_X, y - ROW / 2, card.right - card.x - TEXT_X, ROW)
        write(painter, line, row.name, "statement", colours.text if row.is_connected else colours.error)
        write(painter, line.adjusted(names, 0, 0, 0), row.detail, "small", colours.faint)
        painter.setPen(pen(colours.accent if index in lit else colour, 1.4))
        painter.setBrush(QColor(colour if row.is_connected else colours.surface))
        radius = 6 if index in lit else 3.5 if row.is_connected else 5
        painter.drawEllipse(QPointF(card.x, y), radius, radius)
    if look.can_grow:
        offer = QRectF(card.x + TEXT_X, card.y + look.row_centre(len(look.rows)) - ROW / 2, OFFER_WIDTH, ROW)
        write(painter, offer, "+ input", "small", colours.accent)
        write(painter, offer.translated(OFFER_WIDTH, 0), "+ output", "small", colours.accent)


def paint_body(painter: QPainter, card: Card) -> None:
    look = card.look
    top = card.y + look.body_top
    if look.lines and look.body_top > look.head_height:
        _paint_rule(painter, card, top)
    for index, line in enumerate(look.lines):
        write_code(painter, card.x + TEXT_X, top + 4 + LINE * (index + 0.5), line, "code")
    if look.more_lines:
        words = f"… {look.more_lines:,} more line{'' if look.more_lines == 1 else 's'}"
        write(
            painter,
            QRectF(card.x + TEXT_X, top + 4 + LINE * len(look.lines), 200, LINE),
            words,
            "small",
            theme().faint,
        )
    if look.edges:
        _paint_rule(painter, card, card.y + look.edges_top)
    for index, row in enumerate(look.edges):
        paint_edge_row(painter, card.x + TEXT_X, card.y + look.edges_top + 4 + LINE * (index + 0.5), row)


def _paint_rule(painter: QPainter, card: Card, y: float) -> None:
    painter.setPen(pen(faded(colour_of(card.look.style), 0.25)))
    painter.drawLine(QLineF(card.x, y, card.right, y))


def paint_else(painter: QPainter, card: Card, y: float) -> None:
    painter.setPen(pen(faded(theme().control, 0.6), 1, Qt.PenStyle.DashLine))
    painter.drawLine(QLineF(card.x, y, card.right, y))
    write_code(painter, card.x + TEXT_X, y + HEAD / 2, "else", "statement")


def paint_foot(painter: QPainter, card: Card, insight: Insight) -> None:
    """How a stencil or a pipeline is run, and why."""
    colours, top = theme(), card.y + card.look.height - FOOT
    line = QRectF(card.x + TEXT_X, top + 6, card.right - card.x - TEXT_X - PAD, LINE)
    if insight.stages:
        _paint_stages(painter, QRectF(line.x(), top + 5, line.width(), ROW), insight.stages)
        write(painter, line.translated(0, ROW + 2), insight.words, "small", colours.faint)
        return
    _paint_rule(painter, card, top)
    if insight.cells:
        _paint_neighbourhood(painter, QRectF(line.x(), top + 4, _GLYPH, _GLYPH), insight.cells)
        line.setLeft(line.x() + _GLYPH + PAD)
    reason = broken_in_two(insight.words, "small", line.width())
    line.moveTop(top + (FOOT - _FOOT_LINE * (len(reason) + 1)) / 2 - 1)
    write(
        painter, line, insight.title.upper(), "tag", colours.device if insight.is_optimized else colours.faint
    )
    for index, words in enumerate(reason, 1):
        write(painter, line.translated(0, _FOOT_LINE * index), words, "small", colours.faint)


def _paint_stages(painter: QPainter, box: QRectF, stages: tuple[tuple[str, str], ...]) -> None:
    """As arrows that fit into each other."""
    widths = [text_width(label, "small") + 22 for label, _ in stages]
    squeeze, x = min(box.width() / sum(widths), 1), box.x()
    for (label, kind), natural in zip(stages, widths, strict=True):
        width, colour = natural * squeeze, colour_of("device" if kind == "kernels" else kind)
        corners = [(0, 0), (width - 3, 0), (width + 4, 0.5), (width - 3, 1), (0, 1), (7, 0.5)]
        painter.setPen(pen(colour))
        painter.setBrush(mixed(colour, 0.16))
        painter.drawPolygon([QPointF(x + along, box.y() + box.height() * down) for along, down in corners])
        write(painter, QRectF(x + 12, box.y(), width - 18, box.height()), label, "small", theme().text)
        x += width


def _paint_neighbourhood(painter: QPainter, box: QRectF, cells: frozenset[tuple[int, ...]]) -> None:
    """A third axis slants away to the upper right."""
    colours, rank = theme(), len(next(iter(cells)))
    places = [(0, 0, 0)[rank:] + cell for cell in cells]
    reach = max(abs(offset) + 0.55 * abs(z) for z, *plane in places for offset in plane)
    pitch = min(box.width() / (2 * reach + 1), 14)
    side = pitch * (0.5 if rank == 3 else 0.84)
    for z, y, x in sorted(places, reverse=True):
        centre = box.center() + QPointF(x + 0.55 * z, y - 0.45 * z) * pitch
        fill = faded(colours.device, 0.25 if z else 0.55 if x or y else 1)
        shape(
            painter,
            QRectF(centre.x() - side / 2, centre.y() - side / 2, side, side),
            1,
            fill,
            pen(colours.device, 0.6),
        )


def paint_extra(painter: QPainter, node: Node) -> None:
    """A plugged function, or a note."""
    colours, box = theme(), node.box
    if node.look.style == "function":
        shape(painter, box, radius_of(node), colours.surface, pen(colours.accent, 1.3))
        write(painter, box.adjusted(9, 0, 0, 0), "ƒ", "title", colours.accent)
        write(painter, box.adjusted(22, 0, -6, 0), node.look.title, "text", colours.text)
        return
    shape(painter, box, radius_of(node), colours.note, pen(faded(colours.warning, 0.5)))
    for index, line in enumerate(node.look.lines):
        write(
            painter,
            QRectF(node.x + PAD, node.y + PAD + LINE * index, box.width() - PAD, LINE),
            line,
            "text",
            colours.text,
        )
