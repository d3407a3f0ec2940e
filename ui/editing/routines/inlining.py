"""Puts a copy of a routine's steps in the place of a call.

Each parameter of the routine becomes the first of these that keeps the meaning:

    its argument, a name or an integer    part(x, n = m)         n is spelled m
    a constant of the caller              part(x, n = m + 1)     const n: int64 = m + 1;
    a single value, set before the steps  part(x, n = count)     n = count;
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.checks.values import bare_names
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.model.copying import Twins, clone, redirect
from mdd_gpu.model.libraries.mentions import mentions
from mdd_gpu.model.libraries.uses import IN_CODE, meanings
from mdd_gpu.model.tree import describe, enclosing, find_all, siblings
from mdd_gpu.model.usage import texts
from mdd_gpu.ui.editing import queries, structure
from mdd_gpu.ui.editing.routines import vetting
from mdd_gpu.ui.editing.routines.analysis import Analysis, counters_around, is_repeated
from mdd_gpu.ui.editing.routines.respelling import respell
from mdd_gpu.ui.editing.routines.restarting import restart
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction, refusing


@refusing("Not inlined")
def inline(edit: Transaction, call: mm.Call, path: Path | None) -> list[mm.Step]:
    """Returns the new steps. The routine stays in the model, whose file is `path`."""
    return _Inliner(edit, call, path).inline()


class _Inliner:
    def __init__(self, edit: Transaction, call: mm.Call, path: Path | None) -> None:
        self.edit, self.call, self.path = edit, call, path
        self.caller = queries.routine_of(call)
        self.before = vetting.analyse_for_change(edit, call, path)
        (resolved,) = self.before.steps([call])
        assert call.routine and isinstance(resolved, ir.Call)
        self.callee, self.resolved = call.routine, resolved
        self.counters = counters_around(call)
        self.is_repeated = is_repeated(call)
        self.may_be_skipped = isinstance(call.eContainer(), mm.Step)
        self.arguments = {
            parameter.name: value
            for parameter, value in zip(resolved.routine.parameters, resolved.arguments, strict=True)
        }
        twins: Twins = {}
        self.copy = clone(self.callee, twins)
        redirect(self.copy, twins)
        given = {twins[binding.port]: binding.buffer for binding in call.bindings if binding.port}
        self.bound = {own: buffer for own in self.copy.buffers if (buffer := given.get(own))}
        self.temporaries = [buffer for buffer in self.copy.buffers if buffer not in self.bound]
        self.in_caller = {*queries.words_in([self.caller]), *meanings(edit.application, IN_CODE)}
        self.in_callee = queries.words_in([self.callee])
        self.scalars: dict[str, str] = {}  # the new spelling of each parameter, constant and counter
        self.late: dict[str, str] = {}  # of those that have no value until the call's place: the old name
        self.assignments: list[mm.Step] = []

    def inline(self) -> list[mm.Step]:
        edit, call = self.edit, self.call
        self.check_names()
        self.check_state()
        sized = self.sized_by_data()
        self.take_parameters()
        self.take_constants()
        self.take_buffers_and_counters()
        filled = {buffer.name for buffer in self.before.maybe_filled_before(call)}
        steps = list(self.copy.steps)
        for step in (*self.assignments, *steps):
            if step.eContainer():
                siblings(step).remove(step)
            redirect(step, dict(self.bound.items()))
            structure.put_step(edit, step, queries.slot_of(call))
        starts = self.restarts(steps, filled)
        for step in starts:
            structure.put_step(edit, step, queries.slot_of(steps[0] if steps else call))
        edit.remove(call)
        after = vetting.finish(edit, self.caller, self.before, self.path)
        self.check_lengths(after, steps, sized)
        return [*self.assignments, *starts, *steps]

    def new_name(self, old: str) -> str:
        name = usable_name(old, self.in_caller | self.in_callee) if old in self.in_caller else old
        self.in_caller.add(name)
        return name

    # What forbids it

    def check_names(self) -> None:
        """The constants, structs and functions that the routine names must be the same in the caller."""
        home = enclosing(self.callee, mm.Application)
        assert home
        there, here = meanings(home, IN_CODE), meanings(self.edit.application, IN_CODE)
        scalars = {
            *self.counters,
            *(named.name for named in (*self.caller.parameters, *self.caller.constants)),
        }
        single_values = {buffer.name for buffer in self.caller.buffers if not buffer.shape.strip()}
        for mention in mentions(self.callee):
            name, user = mention.name, mention.user
            is_own_extent = isinstance(user, mm.Port) and name in bare_names(user.shape)
            is_own_extent |= isinstance(user, mm.HostTask) and name in _extents_of(user)
            if isinstance(user, mm.Parameter) or (is_own_extent and name not in there and name not in here):
                continue
            is_hidden = name in scalars or (name in single_values and not mention.is_in_code)
            if is_hidden or there.get(name) != here.get(name):
                raise RefusedError(
                    f"'{name}' in {describe(user)} would mean something else in '{self.caller.name}'; "
                    "rename one of them"
                )

    def check_state(self) -> None:
        """Code that runs at another time, or exists twice, must not be able to tell."""
        for task in find_all(self.callee, mm.HostTask):
            if "static" in queries.words_of(task.body.replace("static const", "")):
                raise RefusedError(f"{describe(task)} has a static variable, which a copy would not share")
        for start in self.resolved.routine.steps:
            if isinstance(start, ir.Initialize) and not (start.zero or start.launch):
                raise RefusedError(
                    f"the initialiser of '{start.buffer.name}' is host code, which would run at another time"
                )
        if not self.may_be_skipped:
            return
        # Temporaries are made when the caller starts, also if the call's place is never reached.
        extents = {extent for buffer in self.before.routine.buffers for extent in buffer.shape}
        for buffer in self.resolved.routine.buffers:
            for extent in buffer.shape if buffer.is_temporary else ():
                if not _is_natural(ex.substitute(extent, self.arguments), extents):
                    raise RefusedError(
                        f"the shape of '{buffer.name}' would be needed also when the call is not reached, "
                        "and might then be negative"
                    )

    def sized_by_data(self) -> list[mm.Buffer]:
        """The caller's buffers whose first extent is, for the routine, the length of a selection."""
        sized = []
        for name, value in self.arguments.items():
            if self.room_of(value):
                for buffer in self.copy.buffers:
                    extents = queries.split_extents(buffer.shape)
                    if extents[:1] == [name]:
                        sized.append(self.bound.get(buffer, buffer))
                    if name in queries.words_of(", ".join(extents[extents[:1] == [name] :])):
                        raise _changed_length(buffer)
        return sized

    def check_lengths(self, after: Analysis, steps: Sequence[mm.Step], sized: Sequence[mm.Buffer]) -> None:
        lengths: dict[ir.Buffer, list[ex.Expr]] = {}
        for step in ir.walk(after.steps(steps)):
            for written, length in step.lengths if isinstance(step, ir.Invocation) else ():
                lengths.setdefault(written, []).append(length)
        for buffer in sized:
            found = after.buffer(buffer)
            follows = all(isinstance(new, ex.Name) and new.is_buffer for new in lengths.get(found, ()))
            if found not in after.routine.counted or not follows or self.resolved.routine.counted:
                raise _changed_length(buffer)

    def room_of(self, argument: ex.Expr) -> str:
        """If the argument is the length of a buffer that depends on the data, its declared length."""
        for buffer in self.bound.values():
            found = self.before.buffer(buffer)
            if found in self.before.routine.counted and found.shape_in_use[0] in ex.names_in(argument):
                return queries.split_extents(buffer.shape)[0]
        return ""

    # Names

    def take_parameters(self) -> None:
        in_code = {
            word
            for owner, name in texts(self.copy, "Code")
            for word in queries.words_of(getattr(owner, name))
        }
        in_code.update(port.name for port in find_all(self.copy, mm.Port))
        in_code.update(extent for task in find_all(self.copy, mm.HostTask) for extent in _extents_of(task))
        used = queries.words_in([*self.copy.steps, *self.copy.constants, *self.temporaries])
        used.update(*(queries.words_of(buffer.initializer) for buffer in self.bound))
        for parameter in self.callee.parameters:
            name, value = parameter.name, self.arguments[parameter.name]
            if name not in used:
                continue
            if room := self.room_of(value):
                others = [*self.copy.steps, *self.copy.constants]
                if name in queries.words_in(others) or name in in_code:
                    raise RefusedError(f"its '{name}' is the length of a selection, which has no name here")
                self.scalars[name] = room
            elif (
                isinstance(value, ex.Name)
                and not value.is_buffer
                and (value.name == name or name not in in_code or value.name not in in_code)
            ):
                self.scalars[name] = value.name
                if value.name in self.counters:
                    self.late[value.name] = name
            elif (
                isinstance(value, ex.Literal)
                and parameter.type.strip() == "int64"
                and (value.value >= 0 and name not in in_code)
            ):
                self.scalars[name] = ex.show(value)
            else:
                self.declare(parameter, parameter.type, self.argument_text(parameter), value)

    def argument_text(self, parameter: mm.Parameter) -> str:
        for argument in self.call.arguments:
            if argument.parameter is parameter:
                return argument.value
        for buffer in self.copy.buffers:
            if buffer in self.bound:
                theirs = queries.split_extents(self.bound[buffer].shape)
                for own, given in zip(queries.split_extents(buffer.shape), theirs, strict=True):
                    if own == parameter.name and not queries.words_of(given) & self.varying():
                        return given
        return ex.show(self.arguments[parameter.name])

    def varying(self) -> set[str]:
        """The names that steps can use, and shapes and constants cannot."""
        return {*self.counters, *(buffer.name for buffer in self.caller.buffers)}

    def take_constants(self) -> None:
        for constant, resolved in zip(self.callee.constants, self.resolved.routine.constants, strict=True):
            value = ex.substitute(resolved.value, self.arguments)
            self.declare(constant, resolved.type.name, queries.respelled(constant.value, self.scalars), value)

    def declare(self, old: mm.Parameter | mm.Constant, type_name: str, text: str, value: ex.Expr) -> None:
        """As a constant if the caller can work it out when it starts, and else as a single value."""
        is_late = bool(self.varying() & queries.words_of(text)) or (
            self.may_be_skipped and ex.can_fail(value)
        )
        if not is_late:
            for own in self.caller.constants:
                is_same = (own.name, own.type, own.value) == (old.name, old.type, text)
                if is_same:
                    self.scalars[old.name] = own.name
                    return
        name = self.scalars[old.name] = self.new_name(old.name)
        if is_late:
            self.late[name] = old.name
            buffer = mm.Buffer(name=name, doc=old.doc, type=type_name, role=mm.Role.TEMPORARY)
            self.assignments.append(
                mm.Assign(buffer=self.edit.add(self.caller, "buffers", buffer), value=text)
            )
        else:
            self.edit.add(
                self.caller, "constants", mm.Constant(name=name, doc=old.doc, type=old.type, value=text)
            )

    def take_buffers_and_counters(self) -> None:
        own = {named.name for named in (*self.callee.parameters, *self.callee.constants)}
        for step in find_all(self.copy, mm.Step):
            if isinstance(step, mm.Loop | mm.Pipeline) and (counter := step.counter.strip()):
                own.add(counter)
                if counter not in self.scalars:
                    self.scalars[counter] = self.new_name(counter)
        constants = meanings(self.edit.application, IN_CODE)
        visible = {
            *self.counters,
            *(named.name for named in (*self.caller.parameters, *self.caller.constants)),
        }
        for task in find_all(self.copy, mm.HostTask):  # an extent of its own must not become the caller's
            captured = (_extents_of(task) - own - constants.keys()) & visible
            respell(task, {extent: self.new_name(extent) for extent in sorted(captured)}, {})
        names = {buffer: given.name for buffer, given in self.bound.items()}
        names |= {buffer: self.new_name(buffer.name) for buffer in self.temporaries}
        single_values = {buffer.name: name for buffer, name in names.items() if not buffer.shape.strip()}
        respell(self.copy, self.scalars, single_values)
        for task in find_all(self.copy, mm.HostTask):
            self.require_early(queries.words_in([task]) - {*self.counters}, describe(task))
        for buffer in self.temporaries:
            self.require_early(queries.words_of(buffer.shape), f"the shape of '{buffer.name}'")
            self.copy.buffers.remove(buffer)
            buffer.name = names[buffer]
            self.edit.add(self.caller, "buffers", buffer)

    def require_early(self, words: set[str], user: str) -> None:
        for name in sorted(words & self.late.keys()):
            raise RefusedError(f"{user} uses '{self.late[name]}', which has no value until the call")

    # First contents

    def restarts(self, steps: Sequence[mm.Step], filled: set[str]) -> list[mm.Step]:
        """`filled` names the caller's buffers that may hold data at the call."""
        outputs = {own: given for own, given in self.bound.items() if own.role is mm.Role.OUTPUT}
        if not outputs and not self.temporaries:
            return []
        analysis = Analysis(self.caller, self.path)
        results = (analysis.buffer(given) for own, given in self.bound.items() if queries.flow_of(own)[1])
        needed = analysis.needed_by(analysis.steps(steps), results)
        written = ir.written_in(analysis.steps(steps))
        starts = []
        for own, buffer in (outputs | {buffer: buffer for buffer in self.temporaries}).items():
            found, is_temporary = analysis.buffer(buffer), own is buffer
            if found in needed:
                self.require_early(queries.words_of(own.initializer), f"the initialiser of '{own.name}'")
                if is_temporary and not (self.is_repeated and found in written):
                    continue  # its own initialiser does it
                if is_temporary or own.initializer.strip() or buffer.name in filled:
                    if found in analysis.routine.counted:
                        raise _changed_length(buffer)
                    starts.append(restart(self.edit, buffer, own, self.in_caller))
            if is_temporary:
                self.edit.set(buffer, "initializer", "")
                self.edit.set(buffer, "indices", "")
        return starts


def _extents_of(task: mm.HostTask) -> set[str]:
    return {name for port in task.ports for name in bare_names(port.shape)}


def _is_natural(extent: ex.Expr, known: set[ex.Expr]) -> bool:
    """Whether it cannot be negative, given that the `known` extents are not."""
    if extent in known or (isinstance(extent, ex.Name) and extent.name.startswith("length(")):
        return True
    if isinstance(extent, ex.Literal):
        return extent.value >= 0
    if isinstance(extent, ex.Name) or ex.can_fail(extent):
        return False
    if isinstance(extent, ex.Operation) and extent.operator == "-":
        return False
    return all(_is_natural(operand, known) for operand in extent.operands)


def _changed_length(buffer: mm.Buffer) -> RefusedError:
    return RefusedError(f"the length of '{buffer.name}' depends on the data, and could come out otherwise")
