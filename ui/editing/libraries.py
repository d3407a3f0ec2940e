"""Using a library, and copying a definition out of one."""

from __future__ import annotations

from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.copying import Twins, clone, redirect
from mdd_gpu.model.libraries.combining import needed_by
from mdd_gpu.model.libraries.mentions import mentions
from mdd_gpu.model.libraries.uses import IN_CODE, brought_by, meanings, with_libraries
from mdd_gpu.model.relinking import import_for
from mdd_gpu.model.tree import describe, enclosing, references, walk
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction


def use_library(edit: Transaction, file: Path) -> mm.Import:
    """The model's import of the file, which is added if it has none."""
    try:
        used = import_for(edit.application, file)
    except MddError as error:
        raise RefusedError(f"Not used: {error.diagnostics[0].message}.") from None
    return used if used.eContainer() else edit.add(edit.application, "imports", used)


def refuse_if_needed(application: mm.Application, leaving: list[mm.Element]) -> None:
    """For elements that are about to be deleted. Steps must not lose their definitions unseen."""
    if not any(isinstance(element, mm.Import) for element in leaving):
        return
    kept = {model for used in application.imports if used not in leaving for model in brought_by(used)}
    lost = set(with_libraries(application)[1:]) - kept
    gone = {inner for element in leaving for inner in walk(element)}
    for element, feature in references(application):
        if element not in gone and enclosing(getattr(element, feature.name), mm.Application) in lost:
            raise RefusedError(
                f"The library is still used by {describe(element)}. Delete that, or use Copy into Model."
            )


def copy_into_model(edit: Transaction, definition: mm.Named) -> mm.Named:
    """The model's steps then use the copy. What that needs in its turn stays in the library."""
    twins: Twins = {}
    copy = add_copy(edit, definition, twins)
    for element, feature in references(edit.application):
        if twin := twins.get(getattr(element, feature.name)):
            edit.set(element, feature.name, twin)
    return copy


def add_copy(edit: Transaction, definition: mm.Named, twins: Twins) -> mm.Named:
    """Of a library's definition or the model's own, under a free name."""
    application = edit.application
    here, theirs = meanings(application, IN_CODE), set(needed_by(application, [definition]))
    for mention in mentions(definition):
        for other in filter(mention.can_mean, here.get(mention.name, ())):
            if other not in theirs:
                raise RefusedError(f"Not copied: it would then use another {describe(other)} than its own.")
    copy = clone(definition, twins)
    redirect(copy, twins)
    taken = [rival.name for rival in queries.rivals(copy, application)]
    copy.name = usable_name(copy.name, taken) if copy.name in taken else copy.name
    return edit.add(application, reflect.containing_feature(definition), copy)
