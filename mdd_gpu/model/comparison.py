"""What differs between two models, in the models' own terms."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model.comments import all_comments
from mdd_gpu.model.pairing import Pairs, has_order, pair, shown
from mdd_gpu.model.tree import children, code_feature, describe, kind_of, label, lineage

_SIGNS = {"added": "+", "removed": "-", "changed": "~", "moved": "~"}


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "removed", "changed", "moved"]
    words: str
    old: tuple[mm.Element, ...] = ()  # what it is about, in each model
    new: tuple[mm.Element, ...] = ()
    texts: tuple[str, str] = ("", "")  # code or prose, before and after

    def lines(self) -> Iterator[str]:
        yield f"{_SIGNS[self.kind]} {self.words}"
        before, after = (text.splitlines() for text in self.texts)
        if self.kind == "added":
            yield from (f"    +{line}" for line in after)
        elif self.kind == "changed":
            changed = difflib.unified_diff(before, after, lineterm="", n=1)
            yield from (f"    {line}" for line in list(changed)[2:])


def compare(old: mm.Application, new: mm.Application) -> list[str]:
    """Lines of text; none if the models are the same."""
    return [line for change in changes(old, new, pair(old, new)) for line in change.lines()]


def changes(old: mm.Application, new: mm.Application, pairs: Pairs) -> list[Change]:
    origins = {now: was for was, now in pairs.items()}
    return [*_differences(old, new, pairs, origins), *_comment_differences(old, new)]


def _comment_differences(old: mm.Application, new: mm.Application) -> Iterator[Change]:
    was, now = (
        Counter(" ".join(comment.text.split()) for comment in all_comments(side)) for side in (old, new)
    )
    yield from (Change("removed", f"comment '{text}'") for text in (was - now).elements())
    yield from (Change("added", f"comment '{text}'") for text in (now - was).elements())


def _code_of(element: mm.Element) -> str:
    code = code_feature(element)
    return str(getattr(element, code.name)) if code else ""


def subject(element: mm.Element) -> str:
    """Words for an element that tell where it is, too."""
    words = describe(element)
    for outer in lineage(element.eContainer()):
        if isinstance(outer, mm.Loop | mm.Pipeline | mm.Branch | mm.Routine) and not words.endswith(
            describe(outer)
        ):
            words += f" in {describe(outer)}"
    return words


def _differences(old: mm.Element, new: mm.Element, pairs: Pairs, origins: Pairs) -> Iterator[Change]:
    for name, feature in reflect.features(type(old)).items():
        before, after = getattr(old, name), getattr(new, name)
        if feature.kind is Kind.CHILDREN:
            yield from _list_differences(new, feature, list(before), list(after), pairs, origins)
        elif feature.kind is Kind.REFERENCE and before and pairs.get(before) is after and after:
            continue  # it may have been renamed, which is said once, where it stands
        elif (was := shown(old, feature)) == (now := shown(new, feature)):
            continue
        elif name == "name":
            yield Change("changed", f"{subject(new)}: renamed from '{was}'", (old,), (new,))
        elif feature.multiline:
            yield Change("changed", f"{subject(new)}: {name} changed", (old,), (new,), (was, now))
        else:
            yield Change(
                "changed", f"{subject(new)}: {reflect.words(name)} '{was}' -> '{now}'", (old,), (new,)
            )


def _list_differences(
    owner: mm.Element,
    feature: Feature,
    old: list[mm.Element],
    new: list[mm.Element],
    pairs: Pairs,
    origins: Pairs,
) -> Iterator[Change]:
    staying = set(new)
    kept = [pairs[element] for element in old if pairs.get(element) in staying]
    known = set(kept)
    for element in old:
        if element not in pairs:
            yield Change("removed", subject(element), old=(element,), texts=(_code_of(element), ""))
    for element in (each for each in new if each not in known):
        if element not in origins:
            yield Change("added", subject(element), new=(element,), texts=("", _code_of(element)))
        yield from _arrivals(element, pairs, origins)
    order = [element for element in new if element in known]
    if kept != order and has_order(kept[0]):
        names = ", ".join(label(element) or kind_of(element) for element in new)
        runs = difflib.SequenceMatcher(None, kept, order, autojunk=False).get_matching_blocks()
        unmoved = {element for _, start, length in runs for element in order[start : start + length]}
        moved = tuple(element for element in order if element not in unmoved)
        words = f"{subject(owner)}: {reflect.words(feature.name)} are now in the order {names}"
        yield Change("moved", words, tuple(origins[element] for element in moved), moved)
    for element in kept:
        yield from _differences(origins[element], element, pairs, origins)


def _arrivals(element: mm.Element, pairs: Pairs, origins: Pairs) -> Iterator[Change]:
    """For an element that is new in its list: it, or the steps inside it, may have come from another."""
    if (origin := origins.get(element)) is None:
        for child in children(element):
            yield from _arrivals(child, pairs, origins)
    else:
        yield Change("moved", f"{subject(element)}: moved here from {home(origin)}", (origin,), (element,))
        yield from _differences(origin, element, pairs, origins)


def home(element: mm.Element) -> str:
    """Words for the list that holds an element."""
    owner = element.eContainer()
    assert owner is not None
    return f"the {reflect.words(reflect.containing_feature(element))} of {describe(owner)}"
