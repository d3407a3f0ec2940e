"""The open model as a file, for the worker processes. It is made in slices, with input answered between."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from mdd_gpu import metamodel as mm
from mdd_gpu.model.libraries.uses import all_keyed
from mdd_gpu.model.saving import xmi_lines

_ELEMENTS_IN_A_SLICE = 250  # at most about 5 ms


@dataclass(frozen=True)
class Snapshot:
    """The model's file at one moment, and the elements that its keys meant then."""

    content: bytes = b""
    keys: Mapping[mm.Element, str] = field(default_factory=dict)
    elements: Mapping[str, mm.Element] = field(default_factory=dict)


class Exposure:
    """A snapshot in the making. An edit spoils it, so each edit needs a new one."""

    def __init__(self, application: mm.Application) -> None:
        self._snapshot = Snapshot()
        self._slices = self._take(application)

    def advance(self) -> bool:
        """Does one slice. Returns whether the snapshot was complete before."""
        return next(self._slices, True)

    def finish(self) -> Snapshot:
        while not self.advance():
            pass
        return self._snapshot

    def _take(self, application: mm.Application) -> Iterator[bool]:
        ids: dict[mm.Element, str] = {}
        pairs = all_keyed(application)
        while some_ids := dict(islice(pairs, _ELEMENTS_IN_A_SLICE)):
            ids |= some_ids
            yield False
        lines, parts = xmi_lines(application, ids), []
        while some := list(islice(lines, _ELEMENTS_IN_A_SLICE)):
            parts.append("\n".join([*some, ""]).encode())
            yield False
        self._snapshot = Snapshot(b"".join(parts), ids, {key: element for element, key in ids.items()})
