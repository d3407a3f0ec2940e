"""A call starts its routine's outputs and temporaries anew. Inlined, that takes steps, where it can show."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions import CASTS
from mdd_gpu.model.copying import clone
from mdd_gpu.model.libraries.uses import IN_STEPS, meanings
from mdd_gpu.model.pairing import fingerprint
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.transaction import Transaction

_port = partial(mm.Port, type="T")


def restart(edit: Transaction, buffer: mm.Buffer, like: mm.Buffer, taken: Iterable[str]) -> mm.Step:
    """A step that gives a buffer what `like` starts with."""
    if like.initializer.strip() in ("", *ir.ZEROS):
        if not buffer.shape.strip() and buffer.type.strip() in CASTS:
            return mm.Assign(buffer=buffer, value="false" if buffer.type.strip() == "bool" else "0")
        ports = [_port(name="y", direction=mm.Direction.OUT)]
        return _launch(edit, mm.Map(name="clear", typeParameters="T", ports=ports, body="y = T{};"), buffer)
    routine = queries.routine_of(buffer)
    start = clone(like, {})
    start.name = usable_name(f"{buffer.name}_start", [*taken, *(other.name for other in routine.buffers)])
    start.role, start.shape, start.doc = mm.Role.TEMPORARY, buffer.shape, ""
    edit.add(routine, "buffers", start)
    ports = [_port(name="x"), _port(name="y", direction=mm.Direction.OUT)]
    return _launch(
        edit, mm.Map(name="restore", typeParameters="T", ports=ports, body="y = x;"), start, buffer
    )


def _launch(edit: Transaction, wanted: mm.Kernel, *buffers: mm.Buffer) -> mm.Launch:
    """Of the model's own such kernel, which is added if there is none."""
    kernel = next((own for own in edit.application.kernels if fingerprint(own) == fingerprint(wanted)), None)
    if kernel is None:
        wanted.name = usable_name(wanted.name, meanings(edit.application, IN_STEPS))
        kernel = edit.add(edit.application, "kernels", wanted)
    pairs = zip(kernel.ports, buffers, strict=True)
    return mm.Launch(kernel=kernel, bindings=[mm.Binding(port=port, buffer=buffer) for port, buffer in pairs])
