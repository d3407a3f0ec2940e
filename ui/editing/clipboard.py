"""Copy and paste. The clipboard holds a small model: the selection, and everything that it needs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Kind
from mdd_gpu.model.copying import Twins, clone, redirect
from mdd_gpu.model.libraries.combining import needed_by
from mdd_gpu.model.libraries.paths import file_at, path_problem, path_to
from mdd_gpu.model.libraries.uses import brought_by, library_of
from mdd_gpu.model.loading import loads
from mdd_gpu.model.relinking import relink
from mdd_gpu.model.saving import dumps
from mdd_gpu.model.tree import children, enclosing, keys, label, lineage, walk
from mdd_gpu.model.usage import texts
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.editing import queries, scope, structure
from mdd_gpu.ui.editing.libraries import use_library
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.renaming import rename
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction

MIME_TYPE = "application/x-mdd-gpu"
E = TypeVar("E", bound=mm.Element)


def _with_needs(
    application: mm.Application, routine: mm.Routine | None, chosen: Iterable[mm.Element]
) -> set[mm.Element]:
    named_in_code: list[mm.Named] = [*application.constants, *application.structs, *application.functions]
    locals_: list[mm.Named] = [*routine.parameters, *routine.constants, *routine.buffers] if routine else []
    needed: set[mm.Element] = set()
    pending = list(chosen)
    while pending:
        if (element := pending.pop()) in needed or enclosing(element, mm.Application) is not application:
            continue
        needed.add(element)
        is_local = element.eContainer() is not application
        for owner, name in texts(
            element, "Code", "CValue", "TypeName", "TypeList", "Expression", "ExpressionList"
        ):
            words = queries.words_of(getattr(owner, name))
            in_code = reflect.features(type(owner))[name].multiline
            visible = [each for each in locals_ if is_local and not (in_code and isinstance(each, mm.Buffer))]
            pending += [each for each in named_in_code + visible if each.name in words]
        for inner in walk(element):
            for feature in reflect.features_of_kind(type(inner), Kind.REFERENCE):
                target = getattr(inner, feature.name)
                if isinstance(target, mm.Definition | mm.Routine) or (
                    is_local and feature.type_name == "Buffer" and target
                ):
                    pending.append(target)
    return needed


def _imports_for(application: mm.Application, needed: set[mm.Element]) -> list[mm.Import]:
    """With whole paths, since the model that it is pasted into may be anywhere."""
    if not len(application.imports):
        return []
    models = {definition.eContainer() for definition in needed_by(application, needed)}
    imports = []
    for used in application.imports:
        if (library := library_of(used)) and models.intersection(brought_by(used)):
            models.difference_update(brought_by(used))
            imports.append(mm.Import(path=path_to(library.file, None)))
    return imports


def can_copy(element: mm.Element) -> bool:
    if isinstance(element, mm.Import):  # it comes along with what needs it
        return False
    return isinstance(element, mm.Step) or isinstance(element.eContainer(), mm.Application | mm.Routine)


def copy(application: mm.Application, routine: mm.Routine | None, selection: Sequence[mm.Element]) -> bytes:
    chosen = queries.outermost(filter(can_copy, selection))
    needed = _with_needs(application, routine, chosen)
    fragment, holder = mm.Application(imports=_imports_for(application, needed)), mm.Routine()
    relink(fragment)
    twins: Twins = {}
    for element in children(application):
        if element in needed:
            getattr(fragment, reflect.containing_feature(element)).append(clone(element, twins))
    redirect(fragment, twins)
    members = [member for member in children(routine) if not isinstance(member, mm.Step)] if routine else []
    for element in (*members, *queries.steps_in(routine)) if routine else ():
        if element in needed:
            feature = "steps" if isinstance(element, mm.Step) else reflect.containing_feature(element)
            getattr(holder, feature).append(clone(element, twins))
    redirect(holder, twins)
    fragment.routines.append(holder)
    ids = keys(fragment)
    selected = [ids[twins[element]] for element in chosen if element in twins]
    return json.dumps({"selected": selected, "model": dumps(fragment, ids).decode()}).encode()


def _content(element: mm.Element) -> object:
    """Equal for elements that say the same."""
    values: list[object] = [type(element)]
    for name, feature in reflect.features(type(element)).items():
        value = getattr(element, name)
        if feature.kind is Kind.CHILDREN:
            value = [_content(child) for child in value]
        values.append(label(value) if feature.kind is Kind.REFERENCE and value else value)
    return values


def _read(content: bytes) -> tuple[mm.Application, mm.Routine, list[mm.Element]]:
    try:
        envelope = json.loads(content)
        fragment = loads(envelope["model"].encode()).application
        selected = [element for element, key in keys(fragment).items() if key in envelope["selected"]]
        return fragment, fragment.routines[len(fragment.routines) - 1], selected
    except (MddError, ValueError, KeyError, TypeError, AttributeError, IndexError):
        raise RefusedError("The clipboard holds nothing that this version of mdd-gpu can paste.") from None


def paste(edit: Transaction, content: bytes, slot: Slot | None) -> list[mm.Element]:
    """Returns the copies of what was selected. What they need is shared if the model has the same already."""
    fragment, holder, selected = _read(content)
    routine = queries.routine_of(slot.owner) if slot else None
    if routine is None and any(children(holder)):
        raise RefusedError("Add a routine to paste into.")
    for used in fragment.imports:
        if not path_problem(used.path):
            use_library(edit, file_at(used.path, Path()))
    definitions = [each for each in children(fragment) if each is not holder and isinstance(each, mm.Named)]
    members: list[mm.Named] = [*holder.parameters, *holder.constants, *holder.buffers]
    pairs: list[tuple[mm.Named, mm.Element]] = [(each, edit.application) for each in definitions]
    pairs += [(each, routine) for each in members if routine]
    if slot:
        _keep_apart(fragment, holder, slot)
    shared = _settle_names(fragment, pairs, selected, routine)
    twins: Twins = {}
    for ours, theirs in shared.items():
        twins.update(zip(walk(ours), walk(theirs), strict=False))
    redirect(fragment, twins)

    def detached(element: E) -> E:
        getattr(element.eContainer(), reflect.containing_feature(element)).remove(element)
        return element

    arrivals: list[tuple[mm.Element, mm.Element]] = [pair for pair in pairs if pair[0] not in shared]
    arrivals += [(note, routine) for note in holder.notes if routine]
    for element, owner in arrivals:
        edit.add(owner, reflect.containing_feature(element), detached(element))
    for step in list(holder.steps) if slot else ():
        assert slot is not None
        structure.put_step(edit, detached(step), slot)
    return selected


def _keep_apart(fragment: mm.Application, holder: mm.Routine, slot: Slot) -> None:
    """Renames what would hide a name of another scope, or be hidden by one. `holder` goes to `slot`."""
    routine = queries.routine_of(slot.owner)
    constants, counters = scope.model_constants(routine), scope.counters(queries.steps_in(routine))
    values_there = scope.values_of(routine)
    seen_at_slot = values_there | scope.counters(lineage(slot.owner))
    hidden = (scope.mentioned_in(holder) - scope.values_of(holder)) & seen_at_slot
    taken = {*structure.taken_names(routine), *scope.mentioned_in(fragment)}
    taken |= {named.name for named in walk(fragment) if isinstance(named, mm.Named)}
    taken |= scope.counters(queries.steps_in(holder))

    def rename_afresh(element: mm.Element, feature: str) -> None:
        taken.add(name := usable_name(getattr(element, feature).strip(), taken))
        rename(Transaction(fragment, {}), element, name, feature)

    for constant in fragment.constants:
        if constant.name in hidden:
            rename_afresh(constant, "name")
    if borrowed := hidden & scope.model_constants(fragment):
        raise RefusedError(f"Not pasted: '{min(borrowed)}' of this routine would hide a library's constant.")
    arriving = scope.values_of(holder) - values_there
    clashing = arriving & counters
    if arriving & constants:
        clashing |= arriving & constants & scope.mentioned_in(routine)
    members: list[mm.Named] = [*holder.parameters, *holder.constants, *holder.buffers]
    for member in members:
        if member.name in clashing and scope.can_hide(member):
            rename_afresh(member, "name")
    for loop in queries.steps_in(holder):
        if scope.counters([loop]) & seen_at_slot:
            rename_afresh(loop, "counter")


def _settle_names(
    fragment: mm.Application,
    pairs: Sequence[tuple[mm.Named, mm.Element]],
    selected: Sequence[mm.Element],
    routine: mm.Routine | None,
) -> Twins:
    """Renames what would clash in its new owner. Returns the owner's own element for what it has already."""

    def namesakes(element: mm.Named, owner: mm.Element) -> dict[str, mm.Named]:
        return {each.name: each for each in queries.rivals(element, owner)}

    def is_same(ours: mm.Named, theirs: mm.Named) -> bool:
        if ours in selected or type(ours) is not type(theirs):
            return False
        if isinstance(ours, mm.Buffer) and isinstance(theirs, mm.Buffer):
            return queries.alike(ours, theirs)
        return (
            ours.type == theirs.type
            if isinstance(ours, mm.Parameter) and isinstance(theirs, mm.Parameter)
            else _content(ours) == _content(theirs)
        )

    scratch = Transaction(fragment, {})
    words = scope.mentioned_in(fragment)
    while True:  # a new name changes the elements that use it, which may then clash in their turn
        found = {ours: theirs for ours, owner in pairs if (theirs := namesakes(ours, owner).get(ours.name))}
        clashing = [
            (ours, owner) for ours, owner in pairs if ours in found and not is_same(ours, found[ours])
        ]
        if not clashing:
            return dict(found.items())
        for ours, owner in clashing:
            taken = {*words, *structure.taken_names(owner), *(other.name for other, _ in pairs)}
            taken |= structure.taken_names(routine) if routine else set()
            rename(scratch, ours, usable_name(ours.name, taken))
