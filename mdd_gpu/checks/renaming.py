"""Finds the bodies, expressions and types that use an element's name, and spells them with another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.bodies import survey_bodies
from mdd_gpu.checks.bodies.findings import Findings
from mdd_gpu.checks.checker import resolve
from mdd_gpu.checks.instances import is_generic
from mdd_gpu.checks.report import Report
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.model.copying import Twins
from mdd_gpu.model.excerpts import excerpt
from mdd_gpu.model.loading import Document
from mdd_gpu.model.tree import enclosing, lineage
from mdd_gpu.model.usage import texts
from mdd_gpu.support import lexer


class Respelling(NamedTuple):
    owner: mm.Element
    feature: str
    text: str
    captured: str = ""  # the new name, if the text already uses it for something else


def rename(application: mm.Application, element: mm.Element, feature: str, new: str) -> None:
    """Refuses nothing, so the name must be one that the model does not use."""
    for change in respellings(application, element, getattr(element, feature), new):
        setattr(change.owner, change.feature, change.text)
    setattr(element, feature, new)


def respellings(application: mm.Application, element: mm.Element, old: str, new: str) -> list[Respelling]:
    """To be applied in order."""
    changes = list(_changes(application, element, old, new))
    stencil = element.eContainer()
    is_inout = isinstance(element, mm.Port) and element.direction is mm.Direction.INOUT
    if is_inout and isinstance(stencil, mm.Stencil):  # the field has a second name, for its new value
        bodies = (change.text for change in changes if change[:2] == (stencil, "body"))
        body = next(bodies, stencil.body)
        uses = _tokens_named(body, next_name(old), members=False)
        changes.append(_respelled(stencil, "body", body, uses, next_name(new)))
    return changes


def _changes(application: mm.Application, element: mm.Element, old: str, new: str) -> Iterator[Respelling]:
    if isinstance(element, mm.Kernel | mm.Routine):
        return
    is_global = isinstance(element, mm.Struct | mm.Function | mm.Field)
    scope = (
        application
        if is_global
        else element
        if isinstance(element, mm.Loop | mm.Pipeline)
        else element.eContainer()
    )
    assert scope is not None
    if isinstance(element, mm.Struct):
        typed = texts(scope, "TypeName")
        yield from (
            Respelling(owner, name, new) for owner, name in typed if getattr(owner, name).strip() == old
        )
    kinds = ["TypeList"] * isinstance(element, mm.Struct) + ["NameList"] * isinstance(element, mm.Port)
    kinds += ["CValue"] * isinstance(
        element, mm.Struct | mm.Function | mm.Parameter | mm.FunctionPort | mm.Constant | mm.Port
    )
    for owner, name in texts(scope, *kinds):
        text = getattr(owner, name)
        if (
            name not in ("indices", "typeParameters", "edges", "sides")
            and not (isinstance(element, mm.Port) and name == "identity")
            and not _is_hidden(owner, element, old)
            and (uses := _tokens_named(text, old, members=False))
        ):
            yield Respelling(owner, name, _replaced(text, uses, new))
    if isinstance(element, mm.Parameter | mm.Buffer | mm.Loop | mm.Pipeline | mm.Constant):
        for owner, name in texts(scope, "Expression", "ExpressionList"):
            sees_it = not (isinstance(element, mm.Buffer) and isinstance(owner, mm.Array | mm.Constant))
            text = getattr(owner, name)
            uses = [
                t for t in lexer.tokens(text) if t.text == old and not text[t.end :].lstrip().startswith("(")
            ]
            if isinstance(owner, mm.Parameter):  # a default sees only the model's constants
                sees_it = _is_model_constant(element)
            if uses and sees_it and not _is_hidden(owner, element, old):
                yield _respelled(owner, name, text, uses, new)
    if not isinstance(element, mm.Buffer):
        yield from _in_bodies(application, element, scope, old, new)


def _is_hidden(user: mm.Element, element: mm.Element, name: str) -> bool:
    """Whether a host task's port hides a routine's name from the task, or anything a model's constant."""
    if _is_model_constant(element):
        return any(name in _declared_by(outer, user) for outer in lineage(user))
    task = enclosing(user, mm.HostTask)
    return task is not None and any(port.name == name and port is not element for port in task.ports)


def _is_model_constant(element: mm.Element) -> bool:
    return isinstance(element, mm.Constant) and isinstance(element.eContainer(), mm.Application)


def _declared_by(outer: mm.Element, user: mm.Element) -> list[str]:
    """The names that it gives to the expressions of `user`, which is inside it."""
    if isinstance(outer, mm.Loop | mm.Pipeline):
        return [outer.counter]
    if not isinstance(outer, mm.Kernel | mm.Routine) or isinstance(user, mm.Parameter):
        return []
    named: list[mm.Named] = [*outer.parameters]
    if isinstance(outer, mm.Routine):
        named += takewhile(lambda constant: constant is not user, outer.constants)
        if not isinstance(user, mm.Array | mm.Constant):
            named += (buffer for buffer in outer.buffers if not buffer.shape.strip())
    return [member.name for member in named]


def _in_bodies(
    application: mm.Application, element: mm.Element, scope: mm.Element, old: str, new: str
) -> Iterator[Respelling]:
    bodies = [(owner, name) for owner, name in texts(scope, "Code") if old in getattr(owner, name)]
    if not bodies:
        return
    twins: Twins = {}
    # What a generic function is instantiated with, only the whole model tells.
    if not any(isinstance(owner, mm.Function) and is_generic(owner) for owner, _ in bodies):
        application, twins = excerpt(application, (owner for owner, _ in bodies))
    report = Report(Document(application), keep_disabled=True)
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
        else "constant"
        if _is_model_constant(element)
        else "local"
    )
    mention = (kind, f"{struct.name}.{old}" if struct and is_field else old)
    for owner, name in bodies:
        text = getattr(owner, name)
        uses = _uses(text, old, mention, parsed.get(report.keys[twins.get(owner, owner)]))
        if uses and not (kind == "local" and _is_hidden(owner, element, old)):
            change = _respelled(owner, name, text, uses, new)
            yield change._replace(captured="") if is_field else change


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


def _respelled(owner: mm.Element, feature: str, text: str, uses: list[lexer.Token], new: str) -> Respelling:
    captured = new if _tokens_named(text, new, members=False) else ""
    return Respelling(owner, feature, _replaced(text, uses, new), captured)


def _replaced(text: str, uses: Iterable[lexer.Token], new: str) -> str:
    for token in reversed(list(uses)):
        text = text[: token.start] + new + text[token.end :]
    return text
