"""Renames an element together with the bodies, expressions and types that use its name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.reserved import name_problem
from mdd_gpu.checks.bodies import survey_bodies
from mdd_gpu.checks.bodies.findings import Findings
from mdd_gpu.checks.checker import resolve
from mdd_gpu.checks.report import Report
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.model.loading import Document
from mdd_gpu.model.tree import describe, enclosing
from mdd_gpu.support import lexer
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction


def assign(edit: Transaction, element: mm.Element, feature: str, value: object) -> None:
    """Sets a feature as the user means it: a name that others use is renamed."""
    declares = (
        isinstance(element, mm.Loop | mm.Pipeline)
        if feature == "counter"
        else not isinstance(element, mm.Step | mm.Application)
    )
    if feature in ("name", "counter") and declares and isinstance(value, str):
        rename(edit, element, value.strip(), feature)
    else:
        edit.set(element, feature, value)


def rename(edit: Transaction, element: mm.Element, new: str, feature: str = "name") -> None:
    old = getattr(element, feature)
    if new == old:
        return
    if new or feature == "name":
        _check_name(edit, element, new)
    if new and lexer.is_identifier(old) and not any(rival.name == old for rival in _rivals(element)):
        for owner, text_feature, text in list(_changes(edit, element, old, new)):
            edit.set(owner, text_feature, text)
        _rename_next(edit, element, old, new)
    edit.set(element, feature, new)


def _rename_next(edit: Transaction, port: mm.Element, old: str, new: str) -> None:
    """A stencil's inout field has a second name, for its new value."""
    stencil = port.eContainer()
    if isinstance(stencil, mm.Stencil) and isinstance(port, mm.Port) and port.direction is mm.Direction.INOUT:
        _refuse_capture(stencil, stencil.body, next_name(new))
        uses = _tokens_named(stencil.body, next_name(old), members=False)
        edit.set(stencil, "body", _replaced(stencil.body, uses, next_name(new)))


def _rivals(element: mm.Element) -> list[mm.Named]:
    """What must not have the element's name."""
    owner = (
        queries.routine_of(element) if isinstance(element, mm.Loop | mm.Pipeline) else element.eContainer()
    )
    return queries.rivals(element, owner) if owner else []


def _check_name(edit: Transaction, element: mm.Element, new: str) -> None:
    structs = [struct.name for struct in edit.application.structs if struct is not element]
    if problem := name_problem(
        new, structs, in_bodies=not isinstance(element, mm.Kernel | mm.Routine | mm.Buffer)
    ):
        raise RefusedError(f"Not renamed: {problem[1]}.")
    if rival := next((each for each in _rivals(element) if each.name == new), None):
        raise RefusedError(f"Not renamed: {describe(rival)} has that name.")


def _changes(
    edit: Transaction, element: mm.Element, old: str, new: str
) -> Iterator[tuple[mm.Element, str, str]]:
    if isinstance(element, mm.Kernel | mm.Routine):
        return
    is_global = isinstance(element, mm.Struct | mm.Function | mm.Field)
    scope = (
        edit.application
        if is_global
        else element
        if isinstance(element, mm.Loop | mm.Pipeline)
        else element.eContainer()
    )
    assert scope is not None
    if isinstance(element, mm.Struct):
        typed = queries.texts(scope, "TypeName")
        yield from ((owner, name, new) for owner, name in typed if getattr(owner, name).strip() == old)
    kinds = ["TypeList"] * isinstance(element, mm.Struct) + ["NameList"] * isinstance(element, mm.Port)
    kinds += ["CValue"] * isinstance(element, mm.Struct | mm.Function | mm.Parameter | mm.FunctionPort)
    for owner, name in queries.texts(scope, *kinds):
        text = getattr(owner, name)
        if name not in ("indices", "typeParameters", "edges") and (
            uses := _tokens_named(text, old, members=False)
        ):
            yield owner, name, _replaced(text, uses, new)
    if isinstance(element, mm.Parameter | mm.Buffer | mm.Loop | mm.Pipeline):
        for owner, name in queries.texts(scope, "Expression", "ExpressionList"):
            sees_it = not (isinstance(element, mm.Buffer) and isinstance(owner, mm.Array))
            text = getattr(owner, name)
            uses = [
                t for t in lexer.tokens(text) if t.text == old and not text[t.end :].lstrip().startswith("(")
            ]
            if uses and sees_it and not _is_hidden(owner, element, old):
                _refuse_capture(owner, text, new)
                yield owner, name, _replaced(text, uses, new)
    if not isinstance(element, mm.Buffer):
        yield from _in_bodies(edit, element, scope, old, new)


def _is_hidden(user: mm.Element, element: mm.Element, name: str) -> bool:
    """Whether a host task's port hides a routine's name from the task."""
    task = enclosing(user, mm.HostTask)
    return task is not None and any(port.name == name and port is not element for port in task.ports)


def _in_bodies(
    edit: Transaction, element: mm.Element, scope: mm.Element, old: str, new: str
) -> Iterator[tuple[mm.Element, str, str]]:
    bodies = [(owner, name) for owner, name in queries.texts(scope, "Code") if old in getattr(owner, name)]
    if not bodies:
        return
    report = Report(Document(edit.application))
    surveyed = survey_bodies(resolve(report), old)[0]
    parsed = {body.owner.key: found for body, found in surveyed.items() if body.feature != "identity"}
    is_field, struct = isinstance(element, mm.Field), enclosing(element, mm.Struct)
    kind = (
        "field"
        if is_field
        else "struct"
        if struct
        else "function"
        if isinstance(element, mm.Function)
        else "local"
    )
    mention = (kind, f"{struct.name}.{old}" if struct and is_field else old)
    for owner, name in bodies:
        text = getattr(owner, name)
        uses = _uses(text, old, mention, parsed.get(report.keys[owner]))
        if uses and not (kind == "local" and _is_hidden(owner, element, old)):
            if not is_field:
                _refuse_capture(owner, text, new)
            yield owner, name, _replaced(text, uses, new)


def _tokens_named(text: str, name: str, *, members: bool) -> list[lexer.Token]:
    tokens = lexer.code_tokens(text)
    before = ["", *(token.text for token in tokens)]
    return [
        t
        for t, last in zip(tokens, before, strict=False)
        if t.text == name and (last in (".", "->")) == members
    ]


def _uses(text: str, old: str, mention: tuple[str, str], findings: Findings | None) -> list[lexer.Token]:
    """The tokens that mean the element. In a body with errors, all that have its name are taken to."""
    tokens = _tokens_named(text, old, members=mention[0] == "field")
    if findings is None or any(problem.severity == "error" for problem in findings.problems):
        return tokens
    places = {(each.line, each.column) for each in findings.mentions if (each.kind, each.name) == mention}

    def is_use(token: lexer.Token) -> bool:
        lead = text[text.rfind("\n", 0, token.start) + 1 : token.start]
        place = (text.count("\n", 0, token.start) + 1, len(lead.encode(errors="replace")) + 1)
        # The tree does not show where a name stands in a macro or its arguments.
        return place in places or bool(places and findings.macros) or "assert(" in lead

    return list(filter(is_use, tokens))


def _refuse_capture(owner: mm.Element, text: str, new: str) -> None:
    if _tokens_named(text, new, members=False):
        raise RefusedError(f"Not renamed: {describe(owner)} already uses '{new}' for something else.")


def _replaced(text: str, uses: Iterable[lexer.Token], new: str) -> str:
    for token in reversed(list(uses)):
        text = text[: token.start] + new + text[token.end :]
    return text
