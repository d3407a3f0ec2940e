"""What each node says, and how large that makes it. Nothing here depends on the checks or on a run.

A step is a card:

    ▾ 4  q = apply_matrix(p, shift)        GPU      the head: its statement, in one line or more
         p   in float64[n]                          only while it is open: its ports,
         + input   + output                         and the offer of more
         q[i] = (2 + shift) * p[i] - ...            its body, or the start of a long one
         ▯ x_low: value(hot)                        a stencil's edges
                                                    the foot: room for a stencil's or a pipeline's plan
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.model.tree import enclosing
from mdd_gpu.ops import operation_of
from mdd_gpu.ui.diagram.edges import GLYPH_ROOM, EdgeRow, edge_rows
from mdd_gpu.ui.diagram.lettering import text_width
from mdd_gpu.ui.diagram.statements import callee_of, listing, one_line, plugged_words, port_name, statement_of
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.queries import Socket

GRID = 8
HEAD, HEAD_LINE, ROW, LINE, PAD = 26, 17, 20, 15, 10
CHEVRON, TEXT_X = 20, 42  # the room for the chevron, and where the text starts
BUFFER_HEIGHT = 19
FOOT = 44
OFFER_WIDTH = 72  # of "+ input" and of "+ output"
_STATEMENT_COLUMNS, _STATEMENT_LINES, _BODY_COLUMNS = 80, 4, 96
_SHORT_BODY, _START_OF_LONG_BODY, _OPEN_BODY = 8, 5, 40  # in lines
_WIDTH_OF_FOOT, _WIDTH_OF_STAGE, _WIDEST_FOOT = 560, 140, 740


class Row(NamedTuple):
    """A port."""

    name: str
    detail: str
    is_connected: bool


class Look(NamedTuple):
    style: str  # device, host, control, container, buffer, function or note
    title: str
    tag: str = ""
    width: float = 0  # the least that it needs
    height: float = 0  # of a container, without its steps
    statement: tuple[str, ...] = ()
    remark: str = ""  # before the tag
    rows: tuple[Row, ...] = ()
    lines: tuple[str, ...] = ()
    more_lines: int = 0  # that are left out
    edges: tuple[EdgeRow, ...] = ()
    is_open: bool = False
    can_grow: bool = False  # offers new ports
    has_foot: bool = False

    @property
    def head_height(self) -> float:
        return HEAD + HEAD_LINE * (len(self.statement) - 1)

    def row_centre(self, index: int) -> float:
        """The offer of new ports is the row after the last."""
        return self.head_height + 2 + ROW * (index + 0.5)

    @property
    def body_top(self) -> float:
        count = len(self.rows) + self.can_grow
        return self.head_height + (ROW * count + 4 if count else 0)

    @property
    def edges_top(self) -> float:
        return self.body_top + _height_of(len(self.lines) + bool(self.more_lines))

    @property
    def name_column(self) -> float:
        """The width that the names of ports take."""
        return max((text_width(row.name, "statement") for row in self.rows), default=0) + 14


def _height_of(lines: int) -> float:
    return LINE * lines + 8 if lines else 0


def type_words(array: mm.Array) -> str:
    return one_line(f"{array.type}[{array.shape}]" if array.shape.strip() else array.type)[:80]


def step_look(
    step: mm.Step, sockets: list[Socket], *, is_open: bool, shows_body: bool, editable: bool
) -> Look:
    """A container is open unless it is folded; another step, while it shows its ports."""
    owner, model = queries.definition(step), enclosing(step, mm.Application)
    library = foreign_file(owner, model) if model else None
    style, tag = _style_and_tag(step, owner)
    remarks = [one_line(step.name)[:40] if step.name != callee_of(step) else ""]
    remarks.append(f"from {library.name[:40]}" if library else "")
    remarks.append("red-black" if isinstance(owner, mm.Stencil) and owner.redBlack else "")
    if style == "container" and not is_open:
        count = sum(1 for _ in queries.steps_in(step)) - 1
        remarks.append(f"{count} step{'' if count == 1 else 's'}")
    statement = textwrap.wrap(
        statement_of(step),
        _STATEMENT_COLUMNS,
        subsequent_indent="  ",
        max_lines=_STATEMENT_LINES,
        placeholder=" …",
    )
    lines, more_lines = _shown_lines(
        _body(owner, is_open=is_open) if shows_body or is_open else [], is_open=is_open
    )
    if not is_open:
        lines = (*_other_names(sockets, lines), *lines)
    has_ports = isinstance(owner, mm.CustomKernel | mm.Elementwise | mm.External | mm.HostTask)
    stencil = owner if isinstance(owner, mm.Stencil) and (shows_body or is_open) else None
    look = Look(
        style,
        callee_of(step),
        tag,
        statement=tuple(statement),
        remark=" · ".join(filter(None, remarks)),
        rows=_rows(step, sockets) if is_open else (),
        lines=lines,
        more_lines=more_lines,
        edges=tuple(islice(edge_rows(stencil), _OPEN_BODY)) if stencil else (),
        is_open=is_open,
        can_grow=is_open and editable and has_ports and not library,
        has_foot=stencil is not None or (isinstance(step, mm.Pipeline) and is_open),
    )
    return _measured(look, _width_of_foot(step) if look.has_foot else 0)


def _width_of_foot(step: mm.Step) -> float:
    """A pipeline has about as many stages as steps."""
    stages = len(step.steps) + 1 if isinstance(step, mm.Pipeline) else 0
    return min(max(_WIDTH_OF_FOOT, _WIDTH_OF_STAGE * stages), _WIDEST_FOOT)


def _measured(look: Look, least_width: float) -> Look:
    beside = text_width(look.tag, "tag") + text_width(look.remark, "small") + 36
    widths = [
        max(text_width(line, "statement") for line in look.statement) + beside,
        *(look.name_column + text_width(row.detail, "small") + 140 for row in look.rows),
        *(text_width(line, "code") for line in look.lines),
        *(GLYPH_ROOM + text_width(row.words, "code") for row in look.edges),
        least_width,
    ]
    height = look.edges_top + _height_of(len(look.edges)) + (FOOT if look.has_foot else 0)
    return look._replace(width=TEXT_X + max(widths) + PAD, height=height)


def _style_and_tag(step: mm.Step, owner: mm.Element | None) -> tuple[str, str]:
    if queries.step_lists(step):
        return "container", ""
    if isinstance(step, mm.Launch):
        is_pattern = owner is not None and not isinstance(owner, mm.CustomKernel)
        return "device", f"{reflect.words(type(owner).__name__).upper() if is_pattern else 'KERNEL'} · GPU"
    if isinstance(step, mm.DeviceTask):
        return "device", "TASK · GPU"
    if isinstance(step, mm.HostTask | mm.Source | mm.Sink):
        return "host", "SOURCE · CPU" if isinstance(step, mm.SourceTask) else "CPU"
    return "control", "CALL" if isinstance(step, mm.Call) else ""


def _rows(step: mm.Step, sockets: list[Socket]) -> tuple[Row, ...]:
    rows = []
    for socket in sockets:
        direction = "inout" if socket.reads and socket.writes else "in" if socket.reads else "out"
        detail = "" if isinstance(socket.port, str) else f"{direction} {type_words(socket.port)}"
        rows.append(Row(one_line(port_name(socket))[:40], detail, socket.buffer is not None))
    if isinstance(step, mm.Launch):
        for port in queries.function_ports(step):
            signature = one_line(f"({port.takes}) → {port.returns or 'void'}")[:80]
            rows.append(Row(one_line(port.name)[:40], signature, bool(queries.plug_at(step, port))))
    return tuple(rows)


def _body(owner: mm.Element | None, *, is_open: bool) -> list[str]:
    if isinstance(owner, mm.Routine):
        return list(listing(owner)) if is_open else []
    if isinstance(owner, mm.External):
        function = f"{owner.function} " * bool(owner.function.strip())
        return [one_line(f"// {function}in {owner.source}")] if owner.source.strip() else []
    lines = textwrap.dedent(getattr(owner, "body", "").expandtabs(4)).strip("\n").rstrip().splitlines()
    if isinstance(owner, mm.LibraryStep):
        lines = [one_line(summary)] if (summary := operation_of(owner).summary(owner)) else []
    if isinstance(owner, mm.Fold):
        manner = [
            "" if lines else owner.operator.name,
            f"along axis {owner.axis}" if owner.axis.strip() else "",
            "exclusive" if isinstance(owner, mm.Scan) and owner.exclusive else "",
        ]
        if words := ", ".join(filter(None, manner)):
            lines.insert(0, f"// {one_line(words)}")
    return lines


def _other_names(sockets: list[Socket], lines: tuple[str, ...]) -> Iterable[str]:
    """Says which buffers the lines mean, where a port has another name than its buffer."""
    pairs = [(port_name(socket), buffer.name) for socket in sockets if (buffer := socket.buffer)]
    differing = [(port, buffer) for port, buffer in pairs if port != buffer]
    words = queries.words_of("\n".join(lines)) if differing else set()
    meanings = [f"{port} is {buffer}" for port, buffer in differing if port in words]
    return _wrapped(one_line(f"// {', '.join(meanings)}")) if meanings else ()


def _shown_lines(body: list[str], *, is_open: bool) -> tuple[tuple[str, ...], int]:
    count = _OPEN_BODY if is_open else _SHORT_BODY if len(body) <= _SHORT_BODY else _START_OF_LONG_BODY
    return tuple(part for line in islice(body, count) for part in _wrapped(line)), max(len(body) - count, 0)


def _wrapped(line: str) -> Iterable[str]:
    if len(line) <= _BODY_COLUMNS:
        return [line.rstrip()]
    indent = " " * min(len(line) - len(line.lstrip()) + 4, 24)
    return textwrap.wrap(
        line[:1000],
        _BODY_COLUMNS,
        subsequent_indent=indent,
        break_on_hyphens=False,
        max_lines=3,
        placeholder=" …",
    )


def buffer_look(buffer: mm.Buffer) -> Look:
    """The head of a lane: its name, its role and its type."""
    title, detail = one_line(buffer.name)[:60], type_words(buffer)
    start = one_line(buffer.initializer)
    if start and buffer.role in (mm.Role.OUTPUT, mm.Role.TEMPORARY):
        detail += f" = {start if len(start) <= 24 else '…'}"
    words = [
        "" if buffer.role is mm.Role.TEMPORARY else buffer.role.name,
        "" if buffer.memory is mm.Memory.DEFAULT else buffer.memory.name,
    ]
    tag = " · ".join(filter(None, words)).upper()
    width = 20 + text_width(title, "name") + text_width(detail, "small") + text_width(tag, "tag") + 20
    return Look("buffer", title, tag, width, BUFFER_HEIGHT, remark=detail)


def function_look(plug: mm.Plug) -> Look:
    title = one_line(plugged_words(plug))[:40]
    return Look("function", title, "", text_width(title, "text") + 34, ROW - 2)


def note_look(note: mm.Note) -> Look:
    text = note.doc[:4000] or "Type the note in Properties."
    lines = tuple(line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, 34) or [""])
    width = max(76, *(text_width(line, "text") for line in lines)) + 2 * PAD
    return Look("note", "", "", width, LINE * len(lines) + 2 * PAD, lines=lines)
