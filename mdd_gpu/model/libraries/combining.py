"""Makes one model of a model and what it uses of its libraries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from graphlib import TopologicalSorter

from mdd_gpu import metamodel as mm
from mdd_gpu.model.copying import Twins, clone, redirect
from mdd_gpu.model.libraries.mentions import mentions
from mdd_gpu.model.libraries.uses import IN_CODE, IN_STEPS, definitions, library_of, meanings, with_libraries
from mdd_gpu.model.tree import enclosing, lineage, references, walk


def needed_by(application: mm.Application, roots: Iterable[mm.Element]) -> list[mm.Element]:
    """The roots, and the definitions that they use at any depth, in the model or its libraries."""
    table = cache(lambda model: meanings(model, IN_CODE))
    models = set(with_libraries(application))

    def needs(root: mm.Element) -> Iterator[mm.Element]:
        for mention in mentions(root):
            meant = table(enclosing(root, mm.Application)).get(mention.name, ())
            yield from filter(mention.can_mean, meant)
        if isinstance(root, mm.Struct):  # no body names the operators that it uses
            functions = (function for model in with_libraries(application) for function in model.functions)
            for function in (function for function in functions if function.operator.strip()):
                known = table(enclosing(function, mm.Application))
                if any(root in known.get(parameter.type.strip(), ()) for parameter in function.parameters):
                    yield function
        for element, feature in references(root):
            for owner in lineage(getattr(element, feature.name)):
                if owner.eContainer() in models and owner not in lineage(root):
                    yield owner

    found = list(roots)
    known = set(found)
    for root in found:
        fresh = [needed for needed in dict.fromkeys(needs(root)) if needed not in known]
        found += fresh
        known.update(fresh)
    return found


def combined(application: mm.Application) -> tuple[mm.Application, Twins]:
    """A copy that needs no library, and the copy of each element. The model's own routines stay first."""
    needed = set(needed_by(application, definitions(application)))
    twins: Twins = {}
    whole = clone(application, twins)
    graph = {
        model: [library.application for library in filter(None, map(library_of, model.imports))]
        for model in with_libraries(application)
    }
    models = [model for model in TopologicalSorter(graph).static_order() if model is not application]
    for feature in (*IN_CODE, *IN_STEPS):
        borrowed = [each for model in models for each in definitions(model, (feature,)) if each in needed]
        members = getattr(whole, feature)
        for index, definition in enumerate(borrowed):
            members.insert(index if feature in IN_CODE else len(members), clone(definition, twins))
    redirect(whole, twins)
    inside = set(walk(whole))
    for element, reference in references(whole):
        if getattr(element, reference.name) not in inside:  # its library is gone
            setattr(element, reference.name, None)
    return whole, twins
