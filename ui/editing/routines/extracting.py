"""Moves steps into a new routine, and puts a call of that in their place.

A buffer's role in the new routine follows from what the steps do with it:

    only read                                                   input
    written, and what it held before cannot show                output
    written, and what it held before may be read or kept        inout
    a temporary that they fill and use, and nothing wants after temporary
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.model.copying import clone
from mdd_gpu.model.libraries.uses import IN_CODE, IN_STEPS, meanings
from mdd_gpu.model.tree import describe, find_all, references, siblings
from mdd_gpu.ui.editing import queries, structure
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.routines import vetting
from mdd_gpu.ui.editing.routines.analysis import Analysis, counters_around
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction, refusing


@refusing("Not extracted")
def extract(edit: Transaction, steps: Sequence[mm.Step], path: Path | None) -> mm.Call:
    """`steps` are in program order, and `path` is the model's file."""
    _check_selection(steps)
    first = next((step for step in steps if not step.disabled), steps[0])
    caller, before = queries.routine_of(first), vetting.analyse_for_change(edit, first, path)
    roles = _roles(before, steps)
    callee = mm.Routine(name=usable_name("part", meanings(edit.application, IN_STEPS)))
    lengths = _length_names(edit, before, steps, roles)
    inner = {buffer: _inner_buffer(buffer, role, lengths.get(buffer)) for buffer, role in roles.items()}
    callee.buffers.extend(list(inner.values()))
    call = mm.Call(routine=callee)
    for buffer, twin in inner.items():
        if twin.role is not mm.Role.TEMPORARY:
            call.bindings.append(mm.Binding(port=twin, buffer=buffer))
    _pass_scalars(call, callee, steps, lengths.values())

    # What may hold nothing yet counts as zeros. The call reads it for sure, so that has to be said.
    filled = before.surely_filled_before(before.steps([first])[0])
    for buffer, twin in inner.items():
        is_read = queries.flow_of(twin)[0]
        if is_read and before.buffer(buffer) not in filled and not buffer.initializer.strip():
            edit.set(buffer, "initializer", "{}")
    slot = queries.slot_of(steps[0])
    edit.add(edit.application, "routines", callee)
    edit.add(slot.owner, slot.feature, call, slot.position)
    structure.move_steps(edit, steps, Slot(callee, "steps"))
    for element, feature in references(callee):
        if replacement := inner.get(getattr(element, feature.name)):
            edit.set(element, feature.name, replacement)
    still_used = queries.buffers_used_by(caller, caller.steps)
    for buffer in inner:
        if buffer not in still_used and buffer.initializer.strip() in ("", *ir.ZEROS):
            edit.remove(buffer)
    vetting.finish(edit, caller, before, path)
    return call


def _check_selection(steps: Sequence[mm.Step]) -> None:
    if not steps:
        raise RefusedError("select the steps for the new routine")
    members = list(siblings(steps[0]))
    if members[members.index(steps[0]) :][: len(steps)] != list(steps):
        raise RefusedError("select steps that follow each other, in one loop or branch")
    for step in steps:
        if isinstance(step, mm.Source | mm.Sink | mm.SourceTask):
            raise RefusedError(f"{describe(step)} has to stay in its pipeline")


def _roles(analysis: Analysis, steps: Sequence[mm.Step]) -> dict[mm.Buffer, mm.Role]:
    """For the buffers that the steps use, in the caller's order."""
    caller, resolved = queries.routine_of(steps[0]), analysis.steps(steps)
    written = ir.written_in(resolved)
    accesses = list(ir.accesses_in(resolved))
    swapped = {
        b for step in ir.walk(resolved) if isinstance(step, ir.Swap) for b in (step.first, step.second)
    }
    touched = written | {access.buffer for access in accesses}
    filled = analysis.maybe_filled_before(next(step for step in steps if not step.disabled))
    inside = {inner for step in steps for inner in queries.steps_in(step)}
    disabled_outside = [step for step in find_all(caller, mm.Step) if step.disabled and step not in inside]
    wanted = analysis.needed_after(resolved[-1])
    wanted.update(map(analysis.buffer, queries.buffers_used_by(caller, disabled_outside)))
    consumed = swapped | {access.buffer for access in accesses if access.reads and not access.keeps}
    own = {buffer for buffer in written & consumed if buffer.is_temporary and buffer not in wanted}
    while own & (needed := analysis.needed_by(resolved, written - own)) & filled:
        own -= needed & filled

    roles = {}
    for buffer in queries.buffers_used_by(caller, steps):
        found = analysis.buffer(buffer)
        if found in analysis.routine.streamed and found in touched:
            raise RefusedError(f"'{buffer.name}' is a stream, and a call would take all of it at once")
        if found not in touched:
            raise RefusedError(f"only a disabled step uses '{buffer.name}'; enable it, or move it away")
        if found in own:
            roles[buffer] = mm.Role.TEMPORARY
        elif found not in written:
            roles[buffer] = mm.Role.INPUT
        elif found in needed and (found in filled or found in swapped):
            roles[buffer] = mm.Role.INOUT
        else:
            roles[buffer] = mm.Role.OUTPUT
    return roles


def _length_names(
    edit: Transaction, analysis: Analysis, steps: Sequence[mm.Step], roles: Mapping[mm.Buffer, mm.Role]
) -> dict[mm.Buffer, str]:
    """A new first extent for each buffer whose length follows from a selection before the steps.

    In the routine that length is a fixed one, so the steps must not change it.
    """
    counted = analysis.routine.counted
    taken = {*queries.words_in([queries.routine_of(steps[0])]), *meanings(edit.application, IN_CODE)}
    names = {
        analysis.buffer(buffer): usable_name(f"{buffer.name}_length", taken)
        for buffer, role in roles.items()
        if analysis.buffer(buffer) in counted and role in (mm.Role.INPUT, mm.Role.INOUT)
    }
    if not names:
        return {}
    refusal = RefusedError(
        f"the length of '{next(iter(names)).name}' depends on the data, and these steps change such lengths; "
        "take in the step that selects it too"
    )
    for step in ir.walk(analysis.steps(steps)):
        if isinstance(step, ir.Swap) and step.first in counted:
            raise refusal
        if not isinstance(step, ir.Invocation):
            continue
        if step.cut:
            raise refusal
        for buffer, length in step.lengths:
            origins = (name for other, name in names.items() if other.shape_in_use[0] == length)
            origin = next(origins, "") if isinstance(length, ex.Name) else ""
            if not origin or names.setdefault(buffer, origin) != origin:
                raise refusal
    return {buffer: names[analysis.buffer(buffer)] for buffer in roles if analysis.buffer(buffer) in names}


def _inner_buffer(buffer: mm.Buffer, role: mm.Role, length: str | None) -> mm.Buffer:
    shape = ", ".join([length, *queries.split_extents(buffer.shape)[1:]]) if length else buffer.shape
    return mm.Buffer(
        name=buffer.name, doc=buffer.doc, type=buffer.type, shape=shape, role=role, memory=buffer.memory
    )


def _pass_scalars(
    call: mm.Call, callee: mm.Routine, steps: Sequence[mm.Step], lengths: Iterable[str]
) -> None:
    """Gives the routine, under the same names, the parameters, constants and counters that it mentions."""
    caller = queries.routine_of(steps[0])
    in_steps, in_declarations = queries.words_in(steps), queries.words_in(callee.buffers)
    for constant in reversed(list(caller.constants)):
        if constant.name in in_steps or constant.name in in_declarations:
            callee.constants.insert(0, clone(constant, {}))
            in_declarations |= queries.words_of(constant.value)
    for parameter in caller.parameters:
        if parameter.name in in_steps or parameter.name in in_declarations:
            callee.parameters.append(clone(parameter, {}))
    for counter in counters_around(steps[0]):
        if counter in in_steps:
            if counter in in_declarations:
                raise RefusedError(f"the counter '{counter}' hides a constant that is needed; rename one")
            callee.parameters.append(mm.Parameter(name=counter, type="int64"))
    interface = (buffer for buffer in callee.buffers if buffer.role is not mm.Role.TEMPORARY)
    extents = {extent for buffer in interface for extent in queries.split_extents(buffer.shape)}
    for parameter in callee.parameters:
        if parameter.name not in extents:
            call.arguments.append(mm.Argument(parameter=parameter, value=parameter.name))
    callee.parameters.extend([mm.Parameter(name=name, type="int64") for name in dict.fromkeys(lengths)])
