"""What the diagram has read of the model. pyecore is slow, so after an edit only its share is read again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import lineage, walk
from mdd_gpu.ui.diagram import looks
from mdd_gpu.ui.diagram.looks import Look
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.queries import Socket

_EXPRESSIONS = ("count", "condition", "until", "value")


class StepReading(NamedTuple):
    look: Look
    sockets: list[Socket]
    buffers: list[mm.Buffer | None]  # for each socket
    words: frozenset[str]  # in its expressions, which can name single values
    plugs: dict[int, mm.Plug]  # by row
    kernel: mm.Kernel | None
    lists: dict[str, list[mm.Step]]
    is_disabled: bool
    is_unfinished: bool  # it has a port to connect, or none yet
    sources: frozenset[mm.Element]  # a change in any of these outdates it


class BufferReading(NamedTuple):
    look: Look
    name: str
    is_single_value: bool
    is_result: bool
    starts_empty: bool  # a temporary with no initialiser


class Readings:
    def __init__(self, *, editable: bool) -> None:
        self.editable = editable
        self.shows_bodies = True
        self._steps: dict[tuple[mm.Step, bool], StepReading] = {}
        self._buffers: dict[mm.Element, BufferReading] = {}
        self._launches: dict[mm.Element, Counter[mm.Kernel | None]] = {}

    def forget(self, touched: Iterable[mm.Element] | None = None) -> None:
        """What these elements have a part in, or else everything."""
        if touched is None:
            self._steps, self._buffers, self._launches = {}, {}, {}
            return
        changed = {outer for element in touched for outer in lineage(element)}
        self._steps = {key: read for key, read in self._steps.items() if changed.isdisjoint(read.sources)}
        for element in changed:
            self._buffers.pop(element, None)
            self._launches.pop(element, None)

    def step(self, step: mm.Step, *, is_open: bool) -> StepReading:
        if (reading := self._steps.get((step, is_open))) is None:
            reading = self._steps[step, is_open] = self._read(step, is_open=is_open)
        return reading

    def buffer(self, buffer: mm.Buffer) -> BufferReading:
        if (reading := self._buffers.get(buffer)) is None:
            reading = self._buffers[buffer] = BufferReading(
                looks.buffer_look(buffer),
                buffer.name,
                not buffer.shape.strip(),
                queries.flow_of(buffer)[1],
                buffer.role is mm.Role.TEMPORARY and not buffer.initializer.strip(),
            )
        return reading

    def launches_beside(self, routine: mm.Routine) -> Counter[mm.Kernel | None]:
        """How often the model's other routines launch each kernel."""
        total: Counter[mm.Kernel | None] = Counter()
        for other in getattr(routine.eContainer(), "routines", ()):
            if other is not routine:
                if other not in self._launches:
                    steps = queries.steps_in(other)
                    self._launches[other] = Counter(s.kernel for s in steps if isinstance(s, mm.Launch))
                total.update(self._launches[other])
        return total

    def _read(self, step: mm.Step, *, is_open: bool) -> StepReading:
        sockets, owner = queries.sockets(step), queries.definition(step)
        buffers = [socket.buffer for socket in sockets]
        expressions = [getattr(step, name, "") for name in _EXPRESSIONS]
        if isinstance(step, mm.Invocation):
            expressions += (argument.value for argument in step.arguments)
        plugs: dict[int, mm.Plug | None] = {}
        sources: list[mm.Element | None] = [step, owner, *buffers]
        if isinstance(step, mm.Launch):
            ports = enumerate(queries.function_ports(step), len(sockets))
            plugs = {row: queries.plug_at(step, port) for row, port in ports}
            sources += (
                inner.function for plug in step.plugs for inner in walk(plug) if isinstance(inner, mm.Plug)
            )
        if isinstance(owner, mm.Routine) and is_open:  # whose statements name kernels, routines and functions
            sources.append(owner.eContainer())
        return StepReading(
            looks.step_look(
                step, sockets, is_open=is_open, shows_body=self.shows_bodies, editable=self.editable
            ),
            sockets,
            buffers,
            frozenset(queries.words_of(" ".join(expressions))),
            {row: plug for row, plug in plugs.items() if plug},
            owner if isinstance(owner, mm.Kernel) else None,
            {feature: list(getattr(step, feature)) for feature in queries.step_lists(step)},
            step.disabled,
            None in buffers or None in plugs.values() or (isinstance(owner, mm.Kernel) and not sockets),
            frozenset(filter(None, sources)),
        )
