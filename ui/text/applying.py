"""Makes the open model say what a text says, by changing only what differs.

The model's elements stay where the text still has them, and so does all that the editor keeps by element:
places, the selection, run settings. An element that an earlier text had comes back when the text has it
again, as after a cut and a paste.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Kind
from mdd_gpu.model.comments import Comment, comments_of
from mdd_gpu.model.copying import Twins
from mdd_gpu.model.libraries.guesses import is_guess
from mdd_gpu.model.libraries.uses import use_of
from mdd_gpu.model.notation.annotations import Annotations
from mdd_gpu.model.pairing import pair
from mdd_gpu.model.tree import dangling, walk, xmi_attributes
from mdd_gpu.ui.editing.transaction import Assignment, Transaction
from mdd_gpu.ui.text.reading import Reading


def apply_text(edit: Transaction, wanted: Reading, history: Sequence[Reading]) -> None:
    """`history` starts with the reading of the model as it is. Fills `wanted.in_model`."""
    written = list(walk(wanted.document.application))
    twins = wanted.in_model
    for earlier in history:
        if len(twins) < len(written):
            _recognize(earlier, wanted)
    taken = set(twins.values())
    for element in written:
        if element not in twins:
            twins[element] = type(element)()
        _recognize_by_place(element, twins, taken)
    lists = [
        (twins[owner], feature.name, [twins[member] for member in getattr(owner, feature.name)])
        for owner in written
        for feature in reflect.features_of_kind(type(owner), Kind.CHILDREN)
    ]
    changed = [
        (owner, name, members) for owner, name, members in lists if list(getattr(owner, name)) != members
    ]
    for owner, name, members in changed:  # all removals come first, so that nothing ever contains itself
        _remove_misplaced(edit, list(getattr(owner, name)), members)
    for owner, name, members in changed:
        _add_missing(edit, owner, name, members)
    for element in written:
        _set_values(edit, element, twins)
    _set_comments(edit, wanted.document.application, twins)


def _recognize(earlier: Reading, wanted: Reading) -> None:
    taken = set(wanted.in_model.values())
    for was, now in pair(earlier.document.application, wanted.document.application).items():
        live = earlier.in_model.get(was)
        if live and live not in taken and now not in wanted.in_model:
            wanted.in_model[now] = live


def _recognize_by_place(owner: mm.Element, twins: Twins, taken: set[mm.Element]) -> None:
    """Members that were typed over, such as a buffer whose uses still have its old name."""
    for feature in reflect.features_of_kind(type(owner), Kind.CHILDREN):
        new = [member for member in getattr(owner, feature.name) if member not in twins]
        old = [member for member in getattr(twins[owner], feature.name) if member not in taken] if new else []
        if list(map(type, old)) == list(map(type, new)):
            twins.update(zip(new, old, strict=True))
            taken.update(old)


def _remove_misplaced(edit: Transaction, present: list[mm.Element], wanted: list[mm.Element]) -> None:
    for verb, start, end, _, _ in SequenceMatcher(None, present, wanted, autojunk=False).get_opcodes():
        for member in present[start:end] if verb != "equal" else ():
            edit.remove(member)


def _add_missing(edit: Transaction, owner: mm.Element, feature: str, wanted: list[mm.Element]) -> None:
    present = set(getattr(owner, feature))
    for index, member in enumerate(wanted):
        if member not in present:
            if member.eContainer():  # which has left the model
                edit.remove(member)
            edit.add(owner, feature, member, index)


def _set_values(edit: Transaction, written: mm.Element, twins: Twins) -> None:
    live, earlier_operations = twins[written], len(edit.operations)
    for name, feature in reflect.features(type(written)).items():
        value = getattr(written, name)
        if feature.kind is Kind.REFERENCE:
            edit.set(live, name, twins.get(value, value))
        elif feature.kind is not Kind.CHILDREN:
            edit.set(live, name, list(value) if feature.many else value)
    for name, held in (("_dangling", dangling), ("_xmi_attributes", xmi_attributes)):
        if held(live) != held(written):
            _attach(edit, live, name, held(live), dict(held(written)))
    if isinstance(live, mm.Import) and isinstance(written, mm.Import) and use_of(live) != use_of(written):
        _attach(edit, live, "_use", use_of(live), use_of(written))  # the library that the references lead to
    is_typed = len(edit.operations) > earlier_operations or isinstance(written, mm.Parameter)
    if is_typed and bool(is_guess(live)) != bool(is_guess(written)):
        _attach(edit, live, "_is_guess", is_guess(live), is_guess(written))


def _attach(edit: Transaction, element: mm.Element, name: str, old: object, new: object) -> None:
    """Sets what a file gives an element beside its features."""
    edit.operations.append(Assignment(element, name, old, new))
    edit.operations[-1].apply(True)


def _set_comments(edit: Transaction, written: mm.Application, twins: Twins) -> None:
    """A comment can be held by its element or by that one's owner, so they are taken all or none."""
    if _spelled_comments(edit.application, {}) == _spelled_comments(written, twins):
        return
    for element, live in twins.items():
        old, new = comments_of(live), comments_of(element)
        if any((*vars(old).values(), *vars(new).values())):
            as_read = [twins[entry] if isinstance(entry, mm.Element) else entry for entry in new.as_read]
            _attach(edit, live, "_comments", old, replace(new, as_read=as_read))


def _spelled_comments(application: mm.Application, twins: Twins) -> object:
    def spelled(comments: list[Comment]) -> list[tuple[str, bool]]:
        return [(comment.text, comment.is_instruction) for comment in comments]

    return {
        (twins.get(element, element), place): spelled(comments)
        for element, places in Annotations(application).comments.items()
        for place, comments in places.items()
        if comments
    }
