"""Renames an element together with the bodies, expressions and types that use its name."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.reserved import name_problem
from mdd_gpu.checks.renaming import respellings
from mdd_gpu.model.tree import describe, lineage
from mdd_gpu.support import lexer
from mdd_gpu.ui.editing import queries, scope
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
        changes = respellings(edit.application, element, old, new)
        for owner, text_feature, _, captured in changes:
            if captured or _would_be_hidden(element, new, owner, text_feature):
                raise RefusedError(
                    f"Not renamed: {describe(owner)} already uses '{captured or new}' for something else."
                )
        for owner, text_feature, text, _ in changes:
            edit.set(owner, text_feature, text)
    edit.set(element, feature, new)


def _would_be_hidden(element: mm.Element, new: str, user: mm.Element, feature: str) -> bool:
    """Whether the name means something else in a text that uses the element, even if nothing mentions it."""
    if isinstance(element, mm.Constant) and not scope.can_hide(element):
        around = (outer for outer in lineage(user) if not isinstance(outer, mm.Application))
        return any(new in scope.local_names(outer) for outer in around)
    return scope.can_hide(element) and feature in ("body", "initializer") and new in scope.local_names(user)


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
    if scope.can_hide(element) and new in scope.model_constants(element):
        reach = element if isinstance(element, mm.Loop | mm.Pipeline) else element.eContainer()
        if reach and new in scope.mentioned_in(reach):
            raise RefusedError(f"Not renamed: it would hide the constant '{new}' from {describe(reach)}.")
