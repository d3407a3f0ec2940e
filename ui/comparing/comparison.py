"""Two versions of a model, with their changes by routine."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.model.comparison import Change, changes
from mdd_gpu.model.libraries.uses import all_keys
from mdd_gpu.model.loading import loads
from mdd_gpu.model.pairing import pair
from mdd_gpu.model.tree import children, enclosing, find_all


class Side:
    """A copy of its own, which no edit can change while it is shown."""

    def __init__(self, content: bytes, path: Path | None) -> None:
        self.content, self.path = content, path
        self.application = loads(content, path).application
        self.keys = all_keys(self.application)
        self.elements = {key: element for element, key in self.keys.items()}


class Routines(NamedTuple):
    old: mm.Routine | None
    new: mm.Routine | None

    @property
    def title(self) -> str:
        if self.old and self.new:
            return self.new.name
        return f"{self.new.name} (added)" if self.new else f"{self.old.name if self.old else ''} (removed)"


class Comparison:
    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        pairs = pair(old.application, new.application)
        self.changes = changes(old.application, new.application, pairs)
        origins = {pairs.get(routine): routine for routine in old.application.routines}
        self.routines = [Routines(origins.get(routine), routine) for routine in new.application.routines]
        self.routines += (
            Routines(routine, None) for routine in old.application.routines if routine not in pairs
        )

    def marked(self, *, is_new: bool) -> Iterator[tuple[str, mm.Element]]:
        """Each kind of change with an element of that side. A step inside an added loop is added too."""
        moved = {
            element
            for change in self.changes
            if change.kind == "moved"
            for element in (*change.old, *change.new)
        }
        for change in self.changes:
            for element in change.new if is_new else change.old:
                yield change.kind, element
                if change.kind in ("added", "removed"):
                    yield from ((change.kind, inner) for inner in _drawn_inside(element, moved))

    def places_of(self, change: Change) -> list[int]:
        """The numbers of the routines that hold what has changed, or else use it."""
        elements = (*change.new, *change.old)
        homes = {enclosing(element, mm.Routine) for element in elements} - {None}
        definitions = {enclosing(element, mm.Definition) for element in elements} - {None}
        return [
            number
            for number, routines in enumerate(self.routines)
            if any(routine in homes or definitions & _used_by(routine) for routine in routines if routine)
        ]


def _drawn_inside(element: mm.Element, moved: set[mm.Element]) -> Iterator[mm.Element]:
    for child in children(element):
        if isinstance(child, mm.Step | mm.Buffer) and child not in moved:
            yield child
            yield from _drawn_inside(child, moved)


def _used_by(routine: mm.Routine) -> set[mm.Element | None]:
    kernels = (launch.kernel for launch in find_all(routine, mm.Launch))
    return {*kernels, *(plug.function for plug in find_all(routine, mm.Plug))}
