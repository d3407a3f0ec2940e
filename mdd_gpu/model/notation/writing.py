"""Writes a model as text, in its one canonical form."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from mdd_gpu import metamodel as mm
from mdd_gpu.model.notation import spelling
from mdd_gpu.model.notation.lists import WIDTH, Lists, result
from mdd_gpu.model.notation.spelling import FORMAT, INDENT

_KIND_WORDS = {cls: word for word, cls in spelling.KINDS.items()}
_TASK_WORDS = {mm.HostTask: "task", mm.SourceTask: "source", mm.DeviceTask: "device task"}
_AROUND = ("before", "after")
_WITH_A_BLOCK = (*_AROUND, "opening", "last")


def write(application: mm.Application) -> str:
    return _Writer(application).model()


def _expression(text: str) -> str:
    return spelling.raw(text, "EXPR")


class _Writer:
    """A method for one kind of element gives its text from its first indent on, without what is around it."""

    def __init__(self, application: mm.Application) -> None:
        self.application, self.lists = application, Lists(application)
        self.notes, self.reference = self.lists.notes, self.lists.reference

    def model(self) -> str:
        application, notes = self.application, self.notes
        extras = self.extras(application, ["name"], ("before", "opening", "last"))
        header = f"model {spelling.name(application.name)} format {FORMAT}{extras};"
        groups = [
            notes.above(application, "") + header + notes.trailing(application, "opening") + "\n",
            "".join(self.whole(each, "", self.use(each)) for each in application.imports),
            self.constants(application, ""),
            *(self.whole(each, "", self.struct(each)) for each in application.structs),
            *(self.whole(each, "", self.function(each)) for each in application.functions),
            *(self.whole(each, "", self.kernel(each)) for each in application.kernels),
            *(self.whole(each, "", self.routine(each)) for each in application.routines),
            notes.lines(application, "last", ""),
        ]
        return "\n".join(filter(None, groups))

    def whole(self, element: mm.Element, indent: str, text: str, *, with_doc: bool = True) -> str:
        above = self.notes.above(element, indent, with_doc=with_doc)
        return f"{above}{text}{self.notes.trailing(element, 'after')}\n"

    def extras(self, element: mm.Element, spelled: Collection[str], placed: Collection[str] = _AROUND) -> str:
        needs_string = element.doc and not spelling.doc_lines(element.doc)
        return self.notes.options(element, spelled, placed) + (
            f" {spelling.string(element.doc)}" if needs_string else ""
        )

    def block(
        self, owner: mm.Element, inner: str, indent: str, *, is_first: bool = True, is_last: bool = True
    ) -> str:
        opening = self.notes.trailing(owner, "opening") if is_first else ""
        inner += self.notes.lines(owner, "last", indent + INDENT) if is_last else ""
        return f"{{{opening}\n{inner}{indent}}}" if opening or inner else "{}"

    def with_body(self, head: str, body: str, indent: str) -> str:
        room = WIDTH - len(head.rpartition("\n")[2]) - 1
        return f"{head} {spelling.code(body, indent, room)}" if body else f"{head};"

    # Definitions

    def use(self, used: mm.Import) -> str:
        return f"use {spelling.string(used.path)}{self.extras(used, ['path'])};"

    def constants(self, owner: mm.Application | mm.Routine, indent: str) -> str:
        def spelled(constant: mm.Constant) -> str:
            declared = spelling.name(constant.name) + (
                f": {spelling.name(constant.type)}" if constant.type else ""
            )
            extras = self.extras(constant, ("name", "type", "value"))
            return f"{indent}const {declared} = {_expression(constant.value)}{extras};"

        return "".join(self.whole(constant, indent, spelled(constant)) for constant in owner.constants)

    def declarations(self, members: Iterable[mm.Typed]) -> str:
        items = (self.lists.member(member, INDENT) for member in members)
        return "".join(
            self.whole(member, INDENT, f"{INDENT}{text};", with_doc="\n" in member.doc)
            for member, text in items
        )

    def struct(self, struct: mm.Struct) -> str:
        head = f"struct {spelling.name(struct.name)}{self.extras(struct, ['name'], _WITH_A_BLOCK)}"
        return f"{head} {self.block(struct, self.declarations(struct.fields), '')}"

    def signature(self, word: str, definition: mm.Function | mm.Kernel, tail: str) -> str:
        types = (
            f"<{spelling.raw(definition.typeParameters, 'IN_ANGLES')}>" if definition.typeParameters else ""
        )
        tail += self.extras(definition, ("name", "typeParameters", "returns", "body"))
        head = f"{word} {spelling.name(definition.name)}{types}"
        return self.lists.joined(head, self.lists.of_definition(definition), tail, "")

    def function(self, function: mm.Function) -> str:
        return self.with_body(self.signature("function", function, result(function)), function.body, "")

    def kernel(self, kernel: mm.Kernel) -> str:
        head = self.signature(_KIND_WORDS[type(kernel)], kernel, "")
        if isinstance(kernel, mm.Stencil):
            for edge in kernel.edgeRules:
                value = f"({spelling.raw(edge.value, 'IN_PARENS')})" if edge.value else ""
                head += self.clause(edge, f"edge {edge.kind.name}{value}", ["kind", "value"])
            for schedule in kernel.schedules:
                head += self.clause(schedule, f"schedule {schedule.strategy.name}", ["strategy"])
        return self.with_body(head, getattr(kernel, "body", ""), "")

    def clause(self, element: mm.Element, start: str, spelled: Collection[str]) -> str:
        """On a line of its own, between a kernel's head and its body."""
        doc = f" {spelling.string(element.doc)}" if element.doc else ""
        options = self.notes.options(element, spelled, ["before"])
        return f"\n{self.notes.lines(element, 'before', INDENT)}{INDENT}{start}{options}{doc}"

    def routine(self, routine: mm.Routine) -> str:
        items, temporaries = self.lists.of_routine(routine)
        extras = self.extras(routine, ["name"], _WITH_A_BLOCK)
        head = self.lists.joined(f"routine {spelling.name(routine.name)}", items, extras, "")
        notes = "".join(
            self.whole(note, INDENT, f"{INDENT}note{self.extras(note, ())};") for note in routine.notes
        )
        declared = self.constants(routine, INDENT) + self.declarations(temporaries)
        return f"{head} {self.block(routine, declared + self.steps(routine.steps, INDENT) + notes, '')}"

    # Steps

    def steps(self, steps: Iterable[mm.Step], indent: str) -> str:
        return "".join(self.whole(step, indent, self.step(step, indent)) for step in steps)

    def step(self, step: mm.Step, indent: str) -> str:
        label = f"{spelling.name(step.name)}: " if step.name else ""
        if isinstance(step, mm.HostTask):
            head = f"{_TASK_WORDS[type(step)]} {spelling.name(step.name)}"
            extras = self.extras(step, ("name", "body"))
            return self.with_body(
                self.lists.joined(head, self.lists.of_task(step), extras, indent), step.body, indent
            )
        if isinstance(step, mm.Invocation):
            items = list(self.lists.of_invocation(step))
            return self.lists.joined(
                label + self.callee(step), items, f"{self.extras(step, ['name'])};", indent
            )
        if isinstance(step, mm.Loop | mm.Pipeline):
            return self.loop(step, indent + label, indent)
        if isinstance(step, mm.Branch):
            return indent + label + self.branch(step, indent)
        return f"{indent}{label}{self.simple(step)}{self.extras(step, ('name', 'to', 'value'))};"

    def callee(self, step: mm.Invocation) -> str:
        word = self.reference(step, "routine" if isinstance(step, mm.Call) else "kernel")
        is_routine = self.lists.scopes.is_routine(spelling.unquoted(word))
        if isinstance(step, mm.Launch):
            return ("launch " if is_routine else "") + word + self.lists.plugs(step)
        return word if is_routine else f"call {word}"

    def simple(self, step: mm.Step) -> str:
        def named(feature: str) -> str:
            return self.reference(step, feature)

        match step:
            case mm.Assign():
                return f"{named('buffer')} = {_expression(step.value)}"
            case mm.Swap():
                return f"swap {named('first')}, {named('second')}"
            case mm.Transfer():
                return f"copy {named('buffer')} to {step.to.name}"
            case mm.Source():
                return f"take {named('item')} from {named('stream')}"
            case mm.Sink():
                return f"put {named('item')} into {named('stream')}"
        raise AssertionError(f"the notation has no {type(step).__name__}")

    def loop(self, loop: mm.Loop | mm.Pipeline, start: str, indent: str) -> str:
        words, ending = [f"as {spelling.name(loop.counter)}"] if loop.counter else [], ""
        if isinstance(loop, mm.Pipeline):
            head = " ".join(["pipeline", *words]) + self.extras(loop, ("name", "counter"), _WITH_A_BLOCK)
        else:
            extras = self.extras(loop, ("name", "count", "counter", "condition", "until"), _WITH_A_BLOCK)
            words += [f"while {_expression(loop.condition)}"] if loop.condition else []
            if loop.count or (extras and not words):  # an option must not pass for the count
                words.insert(0, _expression(loop.count))
            head = " ".join(words if loop.condition and len(words) == 1 else ["repeat", *words]) + extras
            ending = f" until {_expression(loop.until)};" if loop.until else ""
        return f"{start}{head} {self.steps_of(loop, loop.steps, indent, len(start + head + ending))}{ending}"

    def steps_of(self, owner: mm.Element, steps: Collection[mm.Step], indent: str, used: int) -> str:
        """One short step stays on the line, of which so much is `used`."""
        inner = self.steps(steps, indent + INDENT)
        is_alone = inner.count("\n") == 1 and inner.endswith(";\n") and all(map(self.notes.is_bare, steps))
        has_comments = self.notes.at(owner, "opening") or self.notes.at(owner, "last")
        if is_alone and not has_comments and used + len(inner.strip()) + 5 <= WIDTH:
            return f"{{ {inner.strip()} }}"
        return self.block(owner, inner, indent)

    def branch(self, branch: mm.Branch, indent: str) -> str:
        head = (
            f"if {_expression(branch.condition)}{self.extras(branch, ('name', 'condition'), _WITH_A_BLOCK)} "
        )
        if not len(branch.elseSteps):
            return head + self.steps_of(
                branch, branch.thenSteps, indent, len(indent + head + branch.name) + 4
            )
        head += self.block(branch, self.steps(branch.thenSteps, indent + INDENT), indent, is_last=False)
        first, *others = branch.elseSteps
        if (
            isinstance(first, mm.Branch)
            and self.notes.is_bare(first)
            and not (others or first.name or self.notes.at(branch, "last"))
        ):
            return f"{head} else {self.branch(first, indent)}"
        otherwise = self.steps(branch.elseSteps, indent + INDENT)
        return f"{head} else {self.block(branch, otherwise, indent, is_first=False)}"
