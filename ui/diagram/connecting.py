"""The gestures that connect ports to buffers, and function ports to functions."""

from __future__ import annotations

from typing import NamedTuple

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from mdd_gpu import metamodel as mm
from mdd_gpu.ui.diagram import looks
from mdd_gpu.ui.diagram.geometry import Card, Node
from mdd_gpu.ui.diagram.gestures import Gesture
from mdd_gpu.ui.diagram.scene import WHOLE, Diagram
from mdd_gpu.ui.editing import connections, plugs, queries
from mdd_gpu.ui.editing.queries import Socket
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction
from mdd_gpu.ui.session import Probe, Session
from mdd_gpu.ui.theme import theme


class NewPort(NamedTuple):
    """The "+ input" or "+ output" of a step."""

    step: mm.Step
    writes: bool


def gesture_at(session: Session, diagram: Diagram, point: QPointF) -> Gesture | None:
    """The one that starts there: on a tap, a lane, a port's row, the offer of a port, or a function."""
    if (tap := diagram.tap_at(point)) and tap.socket:
        return Connecting(session, diagram, point, tap.socket)
    node = diagram.node_at(point)
    if node is None:
        return Connecting(session, diagram, point, lane.element) if (lane := diagram.lane_at(point)) else None
    if pluggable := node.element if isinstance(node.element, mm.Plug) else function_port_at(node, point):
        return Plugging(session, diagram, point, pluggable)
    source = socket_at(node, point) or new_port_at(node, point)
    return Connecting(session, diagram, point, source) if source else None


def _row_at(card: Card, point: QPointF) -> int:
    return round((point.y() - card.y - card.look.row_centre(0)) / looks.ROW)


def socket_at(node: Node, point: QPointF) -> Socket | None:
    if isinstance(node, Card) and node.look.rows and 0 <= _row_at(node, point) < len(node.reading.sockets):
        return node.reading.sockets[_row_at(node, point)]
    return None


def function_port_at(node: Node, point: QPointF) -> tuple[mm.Launch, mm.FunctionPort] | None:
    if isinstance(node, Card) and isinstance(node.element, mm.Launch):
        row, first = _row_at(node, point), len(node.reading.sockets)
        if first <= row < len(node.look.rows):
            return node.element, queries.function_ports(node.element)[row - first]
    return None


def new_port_at(node: Node, point: QPointF) -> NewPort | None:
    if isinstance(node, Card) and node.look.can_grow and _row_at(node, point) == len(node.look.rows):
        along = point.x() - node.x - looks.TEXT_X + 8
        if 0 <= along < 2 * looks.OFFER_WIDTH:
            return NewPort(node.element, along > looks.OFFER_WIDTH)
    return None


def _can_grow(step: mm.Element | None) -> bool:
    return step is not None and isinstance(
        queries.definition(step), mm.CustomKernel | mm.Elementwise | mm.External | mm.HostTask
    )


class Connecting(Gesture):
    def __init__(
        self, session: Session, diagram: Diagram, start: QPointF, source: Socket | NewPort | mm.Buffer
    ) -> None:
        super().__init__(session, diagram, start)
        self.source = source

    def _suits_socket(self, socket: Socket) -> bool:
        source = self.source
        if isinstance(source, mm.Buffer):
            return queries.fits(socket, source)
        if isinstance(source, NewPort) or socket.step is source.step:
            return False
        if isinstance(socket.port, str) or isinstance(source.port, str):
            return False
        flows = (source.writes and socket.reads) or (source.reads and socket.writes)
        return flows and queries.alike(source.port, socket.port)

    def _suits_buffer(self, buffer: mm.Buffer) -> bool:
        if isinstance(self.source, NewPort):
            return not (self.source.writes and buffer.role is mm.Role.INPUT)
        return isinstance(self.source, Socket) and queries.fits(self.source, buffer)

    def begin(self) -> None:
        lit: dict[mm.Element, frozenset[int]] = {}
        for card in self.diagram.geometry.cards:
            sockets = enumerate(card.reading.sockets if card.look.rows else ())
            if rows := frozenset(row for row, socket in sockets if self._suits_socket(socket)):
                lit[card.element] = rows
        for lane in self.diagram.geometry.lanes.values():
            if self._suits_buffer(lane.element):
                lit[lane.element] = frozenset({WHOLE})
        self.diagram.lit = lit

    def cancel(self) -> None:
        self.diagram.lit = {}

    def click(self) -> None:
        source, session = self.source, self.session
        if isinstance(source, NewPort):
            session.edit("Add port", lambda edit: connections.connect_new_buffer(edit, self._socket(edit)))
            session.select([source.step])
        elif isinstance(source, mm.Buffer):
            session.select([source])
            session.look_at(Probe(source, self.diagram.geometry.step_above(self.start.y())))
        else:
            session.select([(self.diagram.tap_at(self.start) and source.binding) or source.step])

    def finish(self) -> None:
        self.cancel()
        target = self.diagram.lane_at(self.point) or self.diagram.node_at(self.point)
        self.session.edit("Connect", lambda edit: self._connect(edit, target))

    def _socket(self, edit: Transaction) -> Socket:
        if isinstance(self.source, NewPort):
            return connections.add_port(edit, self.source.step, writes=self.source.writes)
        assert isinstance(self.source, Socket)
        return self.source

    def _connect(self, edit: Transaction, target: Node | None) -> None:
        source, element = self.source, target.element if target else None
        socket = socket_at(target, self.point) if target else None
        if isinstance(source, mm.Buffer):
            if socket:
                connections.connect(edit, socket, source)
            elif target and _can_grow(element) and isinstance(element, mm.Step):
                footer = new_port_at(target, self.point)
                writes = footer.writes if footer else connections.would_write(source)
                connections.add_port(edit, element, writes=writes, buffer=source)
        elif isinstance(element, mm.Buffer):
            if isinstance(source, NewPort):
                connections.add_port(edit, source.step, writes=source.writes, buffer=element)
            else:
                connections.connect(edit, source, element)
        elif element is None:
            if not self.diagram.tap_at(self.start):  # a tap that misses a lane goes back
                connections.connect_new_buffer(edit, self._socket(edit))
        elif element is not source.step and socket:
            connections.connect_ports(edit, self._socket(edit), socket)
        elif element is not source.step and target and _can_grow(element) and isinstance(element, mm.Step):
            ours = self._socket(edit)
            role = None if ours.reads and ours.writes else mm.Role.TEMPORARY
            buffer = ours.buffer or connections.connect_new_buffer(edit, ours, role)
            connections.add_port(edit, element, writes=not ours.writes, buffer=buffer)
        elif element is not source.step:
            raise RefusedError(
                "Drop a connection on a buffer, on a port, or on empty canvas for a new buffer."
            )

    def paint(self, painter: QPainter) -> None:
        _paint_thread(painter, self.start, self.point)


def _paint_thread(painter: QPainter, start: QPointF, end: QPointF) -> None:
    painter.setPen(QPen(QColor(theme().accent), 2, Qt.PenStyle.DashLine))
    painter.drawLine(start, end)


class Plugging(Gesture):
    """From a function to a function port, or the other way. From a port to empty canvas makes a function."""

    def __init__(
        self,
        session: Session,
        diagram: Diagram,
        start: QPointF,
        source: mm.Plug | tuple[mm.Launch, mm.FunctionPort],
    ) -> None:
        super().__init__(session, diagram, start)
        self.source = source

    def begin(self) -> None:
        lit: dict[mm.Element, frozenset[int]] = {}
        for element, node in self.diagram.nodes.items():
            rows = range(len(node.reading.sockets), len(node.look.rows)) if isinstance(node, Card) else ()
            if isinstance(self.source, mm.Plug) and rows:
                lit[element] = frozenset(rows)
            elif not isinstance(self.source, mm.Plug) and isinstance(element, mm.Plug):
                lit[element] = frozenset({WHOLE})
        self.diagram.lit = lit

    def cancel(self) -> None:
        self.diagram.lit = {}

    def click(self) -> None:
        self.session.select([self.source if isinstance(self.source, mm.Plug) else self.source[0]])

    def finish(self) -> None:
        self.cancel()
        if made := self.session.edit("Plug in", self._plug):
            self.session.select([made])

    def _plug(self, edit: Transaction) -> mm.Plug:
        source, target = self.source, self.diagram.node_at(self.point)
        if isinstance(source, mm.Plug):
            if target and (place := function_port_at(target, self.point)):
                return plugs.plug_alike(edit, *place, source)
            raise RefusedError("Drop a function on a function port.")
        if target is None:
            return plugs.plug_new_function(edit, *source)
        if isinstance(target.element, mm.Plug):
            return plugs.plug_alike(edit, *source, target.element)
        raise RefusedError("Drop a function port on a function, or on empty canvas for a new one.")

    def paint(self, painter: QPainter) -> None:
        _paint_thread(painter, self.start, self.point)
