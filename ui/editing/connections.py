"""Connecting ports and buffers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.checker import resolve
from mdd_gpu.checks.names import usable_name
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.model.libraries.uses import with_libraries
from mdd_gpu.model.loading import Document
from mdd_gpu.model.tree import children, lineage, siblings
from mdd_gpu.model.usage import texts
from mdd_gpu.ops import shaping_ports
from mdd_gpu.support import lexer
from mdd_gpu.ui.editing import queries, structure
from mdd_gpu.ui.editing.queries import Socket, respelled
from mdd_gpu.ui.editing.shapes import PortShapes
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction


def connect(edit: Transaction, socket: Socket, buffer: mm.Buffer) -> None:
    if isinstance(socket.port, str):
        edit.set(socket.step, socket.port, buffer)
        if isinstance(socket.step, mm.Assign) and not socket.step.value.strip():
            edit.set(socket.step, "value", "false" if buffer.type == "bool" else "0")
    elif binding := socket.binding:
        edit.set(binding, "buffer", buffer)
    else:
        edit.add(socket.step, "bindings", mm.Binding(port=socket.port, buffer=buffer))
    order_first_use(edit, buffer)


def connect_new_buffer(edit: Transaction, socket: Socket, role: mm.Role | None = None) -> mm.Buffer:
    routine = queries.routine_of(socket.step)
    if isinstance(socket.port, str):
        partner = next((each.buffer for each in queries.sockets(socket.step) if each.buffer), None)
        role = mm.Role.TEMPORARY
        if socket.port == "stream":
            count = structure.ensure_parameter(edit, routine, "count", "int64", "100")
            partner = partner or mm.Buffer()
            partner = mm.Buffer(
                type=partner.type, shape=", ".join([count, *queries.split_extents(partner.shape)])
            )
            role = mm.Role.INPUT if socket.reads else mm.Role.OUTPUT
        elif isinstance(socket.step, mm.Assign):
            partner = mm.Buffer(type="int64")
        elif socket.port == "item" and partner:
            partner = mm.Buffer(type=partner.type, shape=", ".join(queries.split_extents(partner.shape)[1:]))
        buffer = structure.add_buffer(edit, routine, role, partner)
    else:
        by_flow = (
            mm.Role.INOUT
            if socket.reads and socket.writes
            else mm.Role.INPUT
            if socket.reads
            else mm.Role.OUTPUT
        )
        port, step = socket.port, socket.step
        of = queries.chosen_type(step, port.type) or "float32" if queries.has_open_type(port) else port.type
        shape = (
            _pattern_shape(edit, step, port)
            if queries.has_open_shape(port)
            else shape_in_routine(edit, step, port)
        )
        like = mm.Buffer(type=of, shape=shape)
        taken = structure.taken_names(routine)
        buffer = structure.add_buffer(edit, routine, role or by_flow, like)
        edit.set(buffer, "name", usable_name(socket.port.name, taken))
    connect(edit, socket, buffer)
    return buffer


def _pattern_shape(edit: Transaction, step: mm.Step, port: mm.Endpoint) -> str:
    """For a port that takes any shape: what the pattern's other buffers make it."""
    kernel = queries.definition(step)
    assert isinstance(kernel, mm.Kernel)
    shaping = shaping_ports(kernel)
    known = [each.buffer.shape for each in queries.sockets(step) if each.buffer and each.port in shaping]
    if known:
        return ", ".join(pattern_extents(kernel, port, queries.split_extents(known[0])))
    if port in shaping or (isinstance(kernel, mm.Select) and port.name != kernel.count.strip()):
        return structure.ensure_parameter(edit, queries.routine_of(step), "n", "int64", "1000")
    return ""


def pattern_extents(kernel: mm.Kernel, port: mm.Endpoint, elements: Sequence[str]) -> list[str]:
    """Those of a port that takes any shape, when the pattern goes through `elements`."""
    extents = list(elements)
    if port in shaping_ports(kernel):
        return extents
    if isinstance(kernel, mm.Select) and port.name != kernel.count.strip():  # room for all elements
        return extents if len(extents) == 1 else [" * ".join(map(as_operand, extents)) or "1"]
    with suppress(ValueError, IndexError):
        del extents[int(kernel.axis if isinstance(kernel, mm.Reduce) else "")]
        return extents
    return []


def as_operand(expression: str) -> str:
    return expression if expression.replace("_", "").isalnum() else f"({expression})"


def with_values(extent: str, values: Mapping[str, str]) -> str:
    """With expressions in the place of its names."""
    if extent in values:
        return values[extent]
    text = respelled(
        extent, {name: as_operand(values[name]) for name in queries.words_of(extent) & {*values}}
    )
    with suppress(ex.ExpressionError):
        return ex.show(ex.parse(text)) if "(" in text else text  # with only the parentheses that are needed
    return text


def shape_in_routine(edit: Transaction, step: mm.Step, port: mm.Endpoint) -> str:
    """The port's shape, with its names replaced by what the step's arguments and other buffers make them."""
    known: dict[str, str] = {}
    shapes = PortShapes(edit.application)
    shape = shapes.of(step, port)
    for other in queries.sockets(step):
        if other.buffer and not isinstance(other.port, str) and other.port is not port:
            extents = map(queries.split_extents, (shapes.of(step, other.port), other.buffer.shape))
            known.update(zip(*extents, strict=False))
    for argument in step.arguments if isinstance(step, mm.Invocation) else ():
        if argument.parameter:
            known[argument.parameter.name] = argument.value
    default = ("1000", "1000", "256", "32")[min(len(queries.split_extents(shape)), 3)]
    for token in lexer.tokens(shape):
        is_variable = token.kind == "name" and not shape[token.end :].lstrip().startswith("(")
        if is_variable and not known.get(token.text):
            known[token.text] = structure.ensure_value(
                edit, queries.routine_of(step), token.text, "int64", default
            )
    return ", ".join(with_values(extent, known) for extent in queries.split_extents(shape))


def connect_ports(edit: Transaction, a: Socket, b: Socket) -> mm.Buffer:
    """Joins the port that writes to the one that reads, through the writer's buffer or a new temporary."""
    producer, consumer = (a, b) if a.writes and b.reads else (b, a)
    if not (producer.writes and consumer.reads) or a.step is b.step:
        raise RefusedError("Connect a port that writes to a port of another step that reads.")
    buffer = producer.buffer or connect_new_buffer(
        edit, producer, None if producer.reads else mm.Role.TEMPORARY
    )
    connect(edit, consumer, buffer)
    put_in_order(edit, producer.step, consumer.step)
    return buffer


def add_port(edit: Transaction, step: mm.Step, *, writes: bool, buffer: mm.Buffer | None = None) -> Socket:
    """A new port on a step's kernel or host task, for a buffer or else like the ports that it has."""
    owner = queries.definition(step)
    assert isinstance(owner, mm.Kernel | mm.HostTask)
    taken = {each.name for each in children(owner) if isinstance(each, mm.Named)}
    port = mm.Port(shape="n", direction=mm.Direction.OUT if writes else mm.Direction.IN)
    if buffer:
        port.name, port.type = usable_name(buffer.name, taken), buffer.type
        extents = queries.split_extents(buffer.shape)
        fresh = [
            usable_name(f"{port.name}_{'size' if len(extents) == 1 else axis}")
            for axis in range(len(extents))
        ]
        if isinstance(owner, mm.HostTask) and _has_data_length(edit.application, buffer):
            extents[0] = fresh[0]  # since the task would take the routine's name to mean all of the room
        port.shape = ", ".join(
            old if old.isalnum() or old.isidentifier() else new
            for old, new in zip(extents, fresh, strict=True)
        )
        if writes and buffer.role is mm.Role.INOUT:
            port.direction = mm.Direction.INOUT
    else:
        port.name = structure.free_name("output" if writes else "input", owner)
        if like := next(iter(owner.ports), None):
            port.type, port.shape = like.type, like.shape
    if isinstance(owner, mm.Elementwise):
        _fit_to_map(edit, owner, step, port, buffer)
    edit.add(owner, "ports", port)
    socket = Socket(step, port, *queries.flow_of(port))
    if buffer:
        connect(edit, socket, buffer)
    return socket


def _has_data_length(application: mm.Application, buffer: mm.Buffer) -> bool:
    if not any(
        isinstance(kernel, mm.Select) for model in with_libraries(application) for kernel in model.kernels
    ):
        return False
    report = Report(Document(application), keep_disabled=True)
    return any(
        found.key == report.keys[buffer] for routine in resolve(report).routines for found in routine.counted
    )


def _fit_to_map(
    edit: Transaction, kernel: mm.Elementwise, step: mm.Step, port: mm.Port, buffer: mm.Buffer | None
) -> None:
    """A buffer of the map's shape goes element by element; an input of another is seen whole."""
    shaping = shaping_ports(kernel)
    shapes = [each.buffer.shape for each in queries.sockets(step) if each.buffer and each.port in shaping]
    if buffer and shapes and buffer.shape not in shapes and port.direction is mm.Direction.IN:
        edit.set(kernel, "whole", ", ".join([*lexer.split_names(kernel.whole), port.name]))
    else:
        port.shape = ""


def would_write(buffer: mm.Buffer) -> bool:
    """Whether a step that is given this buffer, with nothing else said, is meant to write it."""
    if buffer.role is mm.Role.INOUT:
        return True
    return buffer.role is not mm.Role.INPUT and not any(each.writes for each in _uses(buffer))


def _uses(buffer: mm.Buffer) -> list[Socket]:
    steps = queries.steps_in(queries.routine_of(buffer))
    return [socket for step in steps for socket in queries.sockets(step) if socket.buffer is buffer]


def order_first_use(edit: Transaction, buffer: mm.Buffer) -> None:
    """Puts the step that fills a buffer ahead of those that would read it empty."""
    if queries.flow_of(buffer)[0] or buffer.initializer.strip():
        return
    uses = [use for use in _uses(buffer) if isinstance(use.step, mm.BoundStep | mm.Assign)]
    if writer := next((use for use in uses if not use.reads), None):
        for reader in reversed(uses[: uses.index(writer)]):
            put_in_order(edit, writer.step, reader.step)


def put_in_order(edit: Transaction, producer: mm.Step, consumer: mm.Step) -> None:
    """Moves the consumer, and what depends on it, after the producer, unless that depends on it too."""
    lists = {id(siblings(each)): each for each in lineage(producer) if isinstance(each, mm.Step)}
    second = next(
        each for each in lineage(consumer) if isinstance(each, mm.Step) and id(siblings(each)) in lists
    )
    first, steps = lists[id(siblings(second))], list(siblings(second))
    if steps.index(first) <= steps.index(second):
        return
    moving = [second]
    reads, writes = _effects(second)
    for step in steps[steps.index(second) + 1 : steps.index(first)]:
        its_reads, its_writes = _effects(step)
        if its_reads & writes or its_writes & (reads | writes):
            moving.append(step)
            reads, writes = reads | its_reads, writes | its_writes
    if not _effects(first)[0] & writes:
        structure.move_steps(edit, moving, queries.slot_of(first, after=True))


def _effects(step: mm.Step) -> tuple[set[mm.Buffer], set[mm.Buffer]]:
    """What it reads, also in its expressions, and what it writes."""
    used = [socket for inner in queries.steps_in(step) for socket in queries.sockets(inner)]
    words = {
        word for owner, name in texts(step, "Expression") for word in queries.words_of(getattr(owner, name))
    }
    reads = {buffer for buffer in queries.routine_of(step).buffers if buffer.name in words}
    reads.update(socket.buffer for socket in used if socket.buffer and socket.reads)
    return reads, {socket.buffer for socket in used if socket.buffer and socket.writes}
