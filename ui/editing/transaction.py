"""The one way in which the editor changes a model: three small operations that can each be taken back."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.layout import Place, Places
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.model.tree import siblings

E = TypeVar("E", bound=mm.Element)


class RefusedError(Exception):
    """An edit that would do harm. Its text tells the user why."""


@contextmanager
def refusing(outcome: str) -> Iterator[None]:
    """Makes a sentence of a refusal that is only a reason."""
    try:
        yield
    except RefusedError as refusal:
        raise RefusedError(f"{outcome}: {str(refusal).removesuffix('.')}.") from None


@dataclass
class Assignment:
    element: mm.Element
    feature: str
    old: object
    new: object

    def apply(self, forwards: bool) -> None:
        setattr(self.element, self.feature, self.new if forwards else self.old)


@dataclass
class Membership:
    owner: mm.Element
    feature: str
    index: int
    element: mm.Element
    joins: bool

    def apply(self, forwards: bool) -> None:
        members = getattr(self.owner, self.feature)
        if self.joins == forwards:
            members.insert(self.index, self.element)
        else:
            members.remove(self.element)


@dataclass
class Placement:
    places: Places
    element: mm.Element
    old: Place | None
    new: Place | None

    def apply(self, forwards: bool) -> None:
        if place := self.new if forwards else self.old:
            self.places[self.element] = place
        else:
            del self.places[self.element]


Operation = Assignment | Membership | Placement


class Transaction:
    def __init__(self, application: mm.Application, places: Places) -> None:
        self.application = application
        self.places = places
        self.operations: list[Operation] = []

    def _do(self, operation: Operation) -> None:
        changed = operation.owner if isinstance(operation, Membership) else operation.element
        if file := foreign_file(changed, self.application):
            raise RefusedError(
                f"That belongs to {file.name}. Use Open Library, or Copy into Model, to change it."
            )
        operation.apply(True)
        self.operations.append(operation)

    def set(self, element: mm.Element, feature: str, value: object) -> None:
        old = getattr(element, feature)
        if reflect.features(type(element))[feature].many:
            old = list(old)
        if old != value:
            self._do(Assignment(element, feature, old, value))

    def add(self, owner: mm.Element, feature: str, element: E, index: int | None = None) -> E:
        self._do(
            Membership(
                owner, feature, len(getattr(owner, feature)) if index is None else index, element, True
            )
        )
        return element

    def remove(self, element: mm.Element) -> None:
        owner = element.eContainer()
        assert owner is not None
        feature = reflect.containing_feature(element)
        self._do(Membership(owner, feature, siblings(element).index(element), element, False))

    def place(self, element: mm.Element, place: Place | None) -> None:
        if self.places.get(element) != place:
            self._do(Placement(self.places, element, self.places.get(element), place))

    def roll_back(self) -> None:
        while self.operations:
            self.operations.pop().apply(False)
