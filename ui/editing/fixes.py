"""Carries out the quick fixes that the checks propose, and turns inferred copies into steps."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import program as ir
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Kind
from mdd_gpu.support.diagnostics import Fix
from mdd_gpu.ui.editing import connections, queries, structure
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.renaming import assign
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.workers.messages import Ghost, Traffic


def apply_fix(edit: Transaction, fix: Fix, elements: Mapping[str, mm.Element]) -> None:
    element, subject = elements[fix.element], elements.get(fix.subject)
    if fix.action == "set":
        feature = reflect.features(type(element))[fix.subject]
        value = reflect.enums()[feature.type_name][fix.value] if feature.kind is Kind.ENUM else fix.value
        assign(edit, element, fix.subject, value == "true" if feature.kind is Kind.BOOLEAN else value)
    elif fix.action == "delete":
        structure.delete(edit, [element])
    elif fix.action == "declare":
        _declare(edit, element, fix.subject, fix.value)
    elif fix.action == "supply" and isinstance(element, mm.Invocation) and isinstance(subject, mm.Parameter):
        structure.supply(edit, element, subject, for_trial=False)
    elif fix.action == "connect" and isinstance(element, mm.Step):
        _connect(edit, next(socket for socket in queries.sockets(element) if socket.port is subject))
    elif fix.action == "transfer" and isinstance(subject, mm.Buffer):
        _transfer(edit, element, subject, fix.value)
    elif fix.action == "test_after" and isinstance(element, mm.Loop):
        _test_after(edit, element)
    elif fix.action == "signature" and isinstance(element, mm.External):
        from mdd_gpu.ui.editing.externals import take_signature  # the importer takes long to load

        take_signature(edit, element)


def _test_after(edit: Transaction, loop: mm.Loop) -> None:
    """The opposite is spelled with !, since `a <= b` would not end the loop on a NaN as `a > b` did."""
    counter = loop.counter.strip()
    ending = f"!({queries.respelled(loop.condition.strip(), {counter: f'({counter} + 1)'})})"
    edit.set(loop, "until", f"({loop.until.strip()}) || {ending}" if loop.until.strip() else ending)
    edit.set(loop, "condition", "")


def _declare(edit: Transaction, element: mm.Element, name: str, type_: str) -> None:
    if isinstance(element, mm.Function):
        edit.add(element, "parameters", mm.FunctionParameter(name=name, type=type_))
    elif isinstance(element, mm.Kernel):
        parameter = edit.add(element, "parameters", mm.Parameter(name=name, type=type_))
        for launch in queries.uses_of(edit.application, element):
            structure.supply(edit, launch, parameter, for_trial=False)
    else:  # a size gets a default, as any trial's data does
        is_size = isinstance(element, mm.Buffer) and name in queries.words_of(element.shape)
        structure.ensure_parameter(edit, queries.routine_of(element), name, type_, "100" if is_size else "")


def _connect(edit: Transaction, socket: queries.Socket) -> None:
    name = socket.port if isinstance(socket.port, str) else socket.port.name
    buffers = queries.routine_of(socket.step).buffers
    if namesake := next((each for each in buffers if each.name == name and queries.fits(socket, each)), None):
        connections.connect(edit, socket, namesake)
    else:
        connections.connect_new_buffer(edit, socket)


def _copying(buffer: mm.Buffer, side: str) -> mm.Transfer:
    return mm.Transfer(buffer=buffer, to=reflect.enums()["Side"][side])


def _transfer(edit: Transaction, reader: mm.Element, buffer: mm.Buffer, side: str) -> None:
    def writes(element: mm.Element) -> bool:
        return any(
            s.writes and s.buffer is buffer
            for step in queries.steps_in(element)
            for s in queries.sockets(step)
        )

    if (
        isinstance(reader, mm.Loop)
        and buffer.name in queries.words_of(f"{reader.condition} {reader.until}")
        and writes(reader)
    ):
        structure.add_step(edit, _copying(buffer, side), Slot(reader, "steps"))
        if buffer.name not in queries.words_of(f"{reader.count} {reader.condition}"):
            return
    while isinstance(outer := reader.eContainer(), mm.Step) and not writes(outer):
        reader = outer
    slot = queries.slot_of(reader) if isinstance(reader, mm.Step) else Slot(reader, "steps")
    structure.add_step(edit, _copying(buffer, side), slot)


def _copies_first_zeros(ghost: Ghost, traffic: Traffic, buffer: mm.Buffer) -> bool:
    """With explicit transfers, they are on both sides from the start."""
    if queries.flow_of(buffer)[0] or buffer.initializer.strip() not in ir.ZEROS:
        return False
    changes = (mark.at for mark in traffic.marks if mark.buffer == ghost.buffer)
    return list(islice(changes, 2)) == [ghost.owner, ghost]


def make_explicit(
    edit: Transaction, routine: mm.Routine, traffic: Traffic, elements: Mapping[str, mm.Element]
) -> None:
    at_start = [
        mark for mark in traffic.marks if isinstance(mark.at, str) and elements.get(mark.at) is routine
    ]
    filled = {mark.buffer for mark in at_start}
    for ghost in traffic.ghosts:
        before, buffer = elements.get(ghost.before), elements[ghost.buffer]
        assert isinstance(buffer, mm.Buffer)
        # A Transfer cannot read the zeros that a buffer only gets for being read too early.
        if ghost.buffer in filled and not queries.flow_of(buffer)[0] and not buffer.initializer.strip():
            edit.set(buffer, "initializer", "{}")
        if _copies_first_zeros(ghost, traffic, buffer) and elements[ghost.owner] is routine:
            continue
        slot = Slot(elements[ghost.owner], ghost.feature, before if isinstance(before, mm.Step) else None)
        structure.add_step(edit, _copying(buffer, ghost.to), slot)
    # With explicit transfers an initialiser runs on the host, so one that ran on the device needs a copy too.
    for mark in reversed(at_start):
        started = elements.get(mark.buffer)
        if (
            mark.sides == {ir.DEVICE}
            and isinstance(started, mm.Buffer)
            and started.initializer.strip() not in ("", *ir.ZEROS)
        ):
            structure.add_step(
                edit, _copying(started, ir.DEVICE), Slot(routine, "steps", next(iter(routine.steps), None))
            )
    structure.delete(edit, [elements[key] for key in traffic.idle_transfers])
    edit.set(routine, "transfers", mm.TransferMode.EXPLICIT)
