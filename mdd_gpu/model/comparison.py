"""What differs between two models, in the models' own terms."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model.comments import all_comments
from mdd_gpu.model.tree import children, code_feature, dangling, describe, kind_of, label, lineage

_Pairs = dict[mm.Element, mm.Element]
_ALIKE_ENOUGH = 0.7  # the share of their words that an element keeps when it is only renamed


def compare(old: mm.Application, new: mm.Application) -> list[str]:
    """Lines of text; none if the models are the same."""
    pairs: _Pairs = {}
    _pair_up(old, new, pairs)
    return [*_differences(old, new, pairs), *_comment_differences(old, new)]


def _comment_differences(old: mm.Application, new: mm.Application) -> Iterator[str]:
    was, now = (
        Counter(" ".join(comment.text.split()) for comment in all_comments(side)) for side in (old, new)
    )
    yield from (f"- comment '{text}'" for text in (was - now).elements())
    yield from (f"+ comment '{text}'" for text in (now - was).elements())


def _words(element: mm.Element) -> list[str]:
    """What an element says, apart from its own name."""
    words = []
    for name, feature in reflect.features(type(element)).items():
        if feature.kind is not Kind.CHILDREN and name != "name":
            words += _shown(element, feature).split()
    return words + [word for child in children(element) for word in (label(child), *_words(child))]


def _shown(element: mm.Element, feature: Feature) -> str:
    value = getattr(element, feature.name)
    if feature.kind is Kind.REFERENCE:
        return label(value) if value else dangling(element).get(feature.name, "")
    if feature.kind is Kind.STRING:
        return ", ".join(value) if feature.many else str(value)
    return str(value.name) if feature.kind is Kind.ENUM else str(value).lower()


def _pair_up(old: mm.Element, new: mm.Element, pairs: _Pairs) -> None:
    """Lists come in the metamodel's order, so what a reference points at is paired before the reference."""
    pairs[old] = new
    for feature in reflect.features_of_kind(type(old), Kind.CHILDREN):
        for ours, theirs in _matches(getattr(old, feature.name), getattr(new, feature.name), pairs):
            _pair_up(ours, theirs, pairs)


def _identity(element: mm.Element, pairs: _Pairs) -> object:
    """Its name or, if it has none, what it refers to in the new model."""
    references = reflect.features_of_kind(type(element), Kind.REFERENCE)
    target = getattr(element, references[0].name) if references else None
    name = element.name if isinstance(element, mm.Named) else ""
    return type(element), name or (pairs.get(target, target) if target else None)


def _matches(
    old: Sequence[mm.Element], new: Sequence[mm.Element], pairs: _Pairs
) -> Iterator[tuple[mm.Element, mm.Element]]:
    waiting: dict[object, list[mm.Element]] = {}
    for element in new:
        waiting.setdefault(_identity(element, {}), []).append(element)
    matched: _Pairs = {}
    for exactly in (True, False):  # of several with one identity, the unchanged ones find each other first
        for element in old:
            candidates = [] if element in matched else waiting.get(_identity(element, pairs), [])
            if exactly:
                candidates = [each for each in candidates[:50] if _words(each) == _words(element)]
            if candidates:
                matched[element] = candidates[0]
                waiting[_identity(element, pairs)].remove(candidates[0])
    added = [element for elements in waiting.values() for element in elements]
    for element in (each for each in old if each not in matched):
        scores = {each: _likeness(element, each) for each in added[:50] if type(each) is type(element)}
        if scores and scores[best := max(scores, key=scores.__getitem__)] >= _ALIKE_ENOUGH:
            matched[element] = best
            added.remove(best)
    yield from ((element, matched[element]) for element in old if element in matched)


def _likeness(a: mm.Element, b: mm.Element) -> float:
    return difflib.SequenceMatcher(None, _words(a), _words(b), autojunk=False).ratio()


def _subject(element: mm.Element) -> str:
    words = describe(element)
    for outer in lineage(element.eContainer()):
        if isinstance(outer, mm.Loop | mm.Pipeline | mm.Branch | mm.Routine) and not words.endswith(
            describe(outer)
        ):
            words += f" in {describe(outer)}"
    return words


def _differences(old: mm.Element, new: mm.Element, pairs: _Pairs) -> Iterator[str]:
    for name, feature in reflect.features(type(old)).items():
        before, after = getattr(old, name), getattr(new, name)
        if feature.kind is Kind.CHILDREN:
            yield from _list_differences(new, feature, list(before), list(after), pairs)
        elif feature.kind is Kind.REFERENCE and before and pairs.get(before) is after and after:
            continue  # it may have been renamed, which is said once, where it stands
        elif (was := _shown(old, feature)) == (now := _shown(new, feature)):
            continue
        elif name == "name":
            yield f"~ {_subject(new)}: renamed from '{was}'"
        elif feature.multiline:
            yield f"~ {_subject(new)}: {name} changed"
            changed = difflib.unified_diff(was.splitlines(), now.splitlines(), lineterm="", n=1)
            yield from (f"    {line}" for line in list(changed)[2:])
        else:
            yield f"~ {_subject(new)}: {reflect.words(name)} '{was}' -> '{now}'"


def _list_differences(
    owner: mm.Element, feature: Feature, old: list[mm.Element], new: list[mm.Element], pairs: _Pairs
) -> Iterator[str]:
    kept = [pairs[element] for element in old if element in pairs]
    known = set(kept)
    yield from (f"- {_subject(element)}" for element in old if element not in pairs)
    for element in (each for each in new if each not in known):
        yield f"+ {_subject(element)}"
        if code := code_feature(element):
            yield from (f"    +{line}" for line in getattr(element, code.name).splitlines())
    order = [element for element in new if element in known]
    if kept != order and feature.type_name not in ("Binding", "Argument"):  # whose order means nothing
        names = ", ".join(label(element) or kind_of(element) for element in new)
        yield f"~ {_subject(owner)}: {reflect.words(feature.name)} are now in the order {names}"
    for element in old:
        if element in pairs:
            yield from _differences(element, pairs[element], pairs)
