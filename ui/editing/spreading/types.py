"""A new type spreads over connections, to what had the same type before."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.types import TYPES
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.model.specializing import type_groups
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.transaction import Transaction


def retype(edit: Transaction, array: mm.Endpoint, new: str) -> list[mm.Typed]:
    """Returns what changed with it.

    A buffer that changes its precision also takes along what is computed with it. A port takes only what
    would not fit otherwise, which is how precisions are mixed.
    """
    old = array.type
    was_open = queries.has_open_type(array)
    edit.set(array, "type", new)
    if old == new or was_open or queries.has_open_type(array):
        return []
    changes_precision = isinstance(array, mm.Buffer) and _is_real(old) and _is_real(new)
    groups: defaultdict[mm.Typed, list[Sequence[mm.Typed]]] = defaultdict(list)
    for group in _groups(edit.application, changes_precision):
        for member in group:
            groups[member].append(group)
    changed: list[mm.Typed] = [array]
    for member in changed:
        for other in (other for group in groups[member] for other in group):
            can_follow = changes_precision or not isinstance(other, mm.Parameter)
            if other.type == old and can_follow and not foreign_file(other, edit.application):
                edit.set(other, "type", new)
                changed.append(other)
    return changed[1:]


def _is_real(type_name: str) -> bool:
    return type_name in TYPES and TYPES[type_name].category == "float"


def _groups(application: mm.Application, with_neighbours: bool) -> Iterator[Sequence[mm.Typed]]:
    for step in (step for routine in application.routines for step in queries.steps_in(routine)):
        yield from type_groups(step)
        if isinstance(step, mm.Source | mm.Sink):
            yield [buffer for buffer in (step.stream, step.item) if buffer]
        elif isinstance(step, mm.BoundStep):
            yield from ([b.port, b.buffer] for b in step.bindings if b.port and b.buffer)
            if with_neighbours and isinstance(step, mm.HostTask):
                yield [*step.ports]
        if with_neighbours:
            yield from _computed_together(step)
    for kernel in application.kernels:
        if with_neighbours:
            shared = kernel.shared if isinstance(kernel, mm.CustomKernel) else ()
            yield [*kernel.ports, *kernel.parameters, *shared]
        elif isinstance(kernel, mm.Fold | mm.Select):
            count = kernel.count.strip() if isinstance(kernel, mm.Select) else ""
            yield [port for port in kernel.ports if port.name != count]


def _computed_together(step: mm.Step) -> Iterator[list[mm.Typed]]:
    """What an assignment or an argument sets, with the values that it is worked out from."""
    targets: list[tuple[mm.Typed | None, str]] = []
    if isinstance(step, mm.Assign):
        targets = [(step.buffer, step.value)]
    elif isinstance(step, mm.Invocation):
        targets = [(argument.parameter, argument.value) for argument in step.arguments]
    for target, value in targets:
        if target and (words := queries.words_of(value)):
            routine = queries.routine_of(step)
            values = (*routine.parameters, *routine.buffers)
            yield [target, *(named for named in values if named.name in words)]
