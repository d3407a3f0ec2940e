"""A small copy of a model, in which a few bodies mean what they do in the whole."""

from __future__ import annotations

from collections.abc import Container, Iterable

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Kind
from mdd_gpu.model.copying import Twins, clone, redirect
from mdd_gpu.model.libraries.uses import set_use, use_of
from mdd_gpu.model.tree import lineage, references

_THINNED = ("kernels", "routines", "buffers", "steps", "thenSteps", "elseSteps")


def excerpt(application: mm.Application, owners: Iterable[mm.Element]) -> tuple[mm.Application, Twins]:
    """Of the kernels, routines, buffers and steps it has only the owners of the bodies, and what they need.

    A kernel comes with its first launch, which tells what it leaves open.
    """
    wanted = set(owners)
    unlaunched = {owner for owner in wanted if isinstance(owner, mm.Kernel)}
    pending: list[mm.Element] = [*application.routines] if unlaunched else []
    while pending and unlaunched:
        holder = pending.pop()
        for feature in _THINNED[3:]:
            for step in getattr(holder, feature, ()):
                if isinstance(step, mm.Launch) and step.kernel in unlaunched:
                    unlaunched.remove(step.kernel)
                    wanted.add(step)
                elif isinstance(step, mm.Loop | mm.Pipeline | mm.Branch):
                    pending.append(step)
    for step in [element for element in wanted if isinstance(element, mm.Step)]:
        wanted.update(getattr(element, feature.name) for element, feature in references(step))
    twins: Twins = {}
    copy = _thinned(application, {outer for element in wanted for outer in lineage(element)}, twins)
    assert isinstance(copy, mm.Application)
    redirect(copy, twins)
    for used, twin in zip(application.imports, copy.imports, strict=True):
        if use := use_of(used):
            set_use(twin, use)
    return copy, twins


def _thinned(element: mm.Element, kept: Container[mm.Element], twins: Twins) -> mm.Element:
    twin = twins[element] = type(element)()
    for name, feature in reflect.features(type(element)).items():
        value = getattr(element, name)
        if feature.kind is Kind.CHILDREN and name in _THINNED:
            value = [_thinned(member, kept, twins) for member in value if member in kept]
        elif feature.kind is Kind.CHILDREN:
            value = [clone(member, twins) for member in value]
        setattr(twin, name, list(value) if feature.many else value)
    return twin
