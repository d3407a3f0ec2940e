"""Finds the imported routines that have been edited, so that their loops on the host no longer do the same.

A routine has a tag such as `imported=main_line10 3fa2b61c`: its name and its digest, as it was imported.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.tree import children, find_all, label
from mdd_gpu.support import lexer

_TAG = "imported="
_WITHOUT_MEANING = ("doc", "tags", "schedules", "strategy")


def _words(element: mm.Element) -> Iterator[str]:
    for feature in reflect.features(type(element)).values():
        value = getattr(element, feature.name)
        if (
            feature.name in _WITHOUT_MEANING
            or feature.kind is reflect.Kind.CHILDREN
            or value == feature.default
        ):
            continue
        for item in value if feature.many else [value] if value else []:
            text = label(item) if feature.kind is reflect.Kind.REFERENCE else str(getattr(item, "name", item))
            yield from (feature.name, *(token.text for token in lexer.code_tokens(text)))
    for child in children(element):
        if reflect.containing_feature(child) not in _WITHOUT_MEANING:
            yield from _words(child)


def _digest(routine: mm.Routine, application: mm.Application) -> str:
    kernels = [launch.kernel for launch in find_all(routine, mm.Launch) if launch.kernel]
    words = [word for element in (routine, *kernels) for word in _words(element)]
    unseen = {function.name: function for function in application.functions}
    while called := sorted(unseen.keys() & set(words)):
        words += (word for name in called for word in _words(unseen.pop(name)))
    return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()[:8]


def mark_as_imported(application: mm.Application) -> None:
    for routine in application.routines:
        routine.tags.append(f"{_TAG}{routine.name} {_digest(routine, application)}")


def edited_loops(application: mm.Application) -> tuple[str, ...]:
    """By the names that they were imported with."""
    return tuple(
        found[1]
        for routine in application.routines
        for tag in routine.tags
        if (found := re.fullmatch(rf"{_TAG}(\w+) (\w+)", tag)) and found[2] != _digest(routine, application)
    )
