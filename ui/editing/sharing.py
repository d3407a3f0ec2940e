"""Steps that run one definition, so that editing it for one changes them all."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.model.copying import Twins
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.model.tree import kind_of, references
from mdd_gpu.ui.editing import libraries, queries
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction


def make_unique(edit: Transaction, step: mm.Invocation) -> mm.Named:
    """Gives the step a copy of its kernel or routine, and returns that."""
    shared = queries.definition(step)
    if shared is None:
        raise RefusedError("The step has no kernel or routine yet.")
    if not foreign_file(shared, edit.application) and queries.uses_of(edit.application, shared) == [step]:
        raise RefusedError(f"No other step uses {kind_of(shared)} '{shared.name}'.")
    twins: Twins = {}
    copy = libraries.add_copy(edit, shared, twins)
    for element, feature in references(step):
        if twin := twins.get(getattr(element, feature.name)):
            edit.set(element, feature.name, twin)
    return copy
