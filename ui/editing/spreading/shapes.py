"""A new shape spreads through the steps, to what had the matching shape before.

    x[n] -> smooth -> y[n] -> edges(a[k], b[k + 1]) -> z[n + 1]

Making x `[2 * m]` makes y `[2 * m]` and z `[2 * m + 1]`. A port changes only if it would no longer fit, and
its code does not depend on what it was. Where it stops, the checks say what does not fit.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import INT64
from mdd_gpu.model.libraries.uses import IN_CODE, foreign_file, meanings
from mdd_gpu.model.tree import find_all
from mdd_gpu.model.usage import texts
from mdd_gpu.ops import shaping_ports
from mdd_gpu.support import lexer
from mdd_gpu.ui.editing import connections, queries, scope
from mdd_gpu.ui.editing.queries import split_extents
from mdd_gpu.ui.editing.shapes import PortShapes
from mdd_gpu.ui.editing.transaction import Transaction

Extents = Sequence[str]


def reshape(edit: Transaction, array: mm.Endpoint, shape: str) -> Sequence[mm.Typed]:
    """Returns what changed with it."""
    old = split_extents(array.shape)
    edit.set(array, "shape", shape)
    return _Spreading(edit).spread(array, old)


@lru_cache(maxsize=1000)
def _same(a: str, b: str) -> bool:
    if "".join(a.split()) == "".join(b.split()):
        return True
    with suppress(ex.ExpressionError):
        names = {word: ex.Name(word, INT64) for word in queries.words_of(f"{a} {b}")}
        return ex.difference(ex.resolve(ex.parse(a), names), ex.resolve(ex.parse(b), names)) == 0
    return False


def _alike(a: Extents, b: Extents) -> bool:
    return len(a) == len(b) and all(map(_same, a, b))


class _Spreading:
    def __init__(self, edit: Transaction) -> None:
        self.edit, self.shapes = edit, PortShapes(edit.application)
        self.constants = meanings(edit.application, IN_CODE).keys()
        self.steps_at: defaultdict[mm.Element, list[mm.Step]] = defaultdict(list)  # by buffer, and by port
        self.bound: dict[mm.Step, dict[mm.Endpoint, mm.Buffer]] = {}
        for step in (step for routine in edit.application.routines for step in queries.steps_in(routine)):
            if isinstance(step, mm.BoundStep):
                self.bound[step] = {b.port: b.buffer for b in step.bindings if b.port and b.buffer}
                ends: list[mm.Endpoint | None] = [*self.bound[step], *self.bound[step].values()]
            else:
                ends = [socket.buffer for socket in queries.sockets(step)]
            for end in filter(None, dict.fromkeys(ends)):
                self.steps_at[end].append(step)
        self.changed: dict[mm.Endpoint, None] = {}
        self.passed: set[mm.Step] = set()
        self.pending: deque[tuple[mm.Endpoint, Extents]] = deque()
        self.counts: dict[mm.Element | None, tuple[Extents, Extents]] = {}  # by pipeline: old and new

    def spread(self, first: mm.Endpoint, old: Extents) -> Sequence[mm.Typed]:
        self.changed[first] = None
        self.pending.append((first, old))
        self.follow_steps()
        for pipeline, (old_count, new_count) in list(self.counts.items()):
            self.follow_count(pipeline, old_count, new_count)
        self.follow_steps()
        return [array for array in self.changed if array is not first]

    def follow_steps(self) -> None:
        while self.pending:
            array, old = self.pending.popleft()
            new = split_extents(array.shape)
            for step in self.steps_at[array] if list(old) != new else ():
                if isinstance(step, mm.BoundStep):
                    if step in self.passed and all(b in self.changed for b in self.bound[step].values()):
                        continue
                    self.passed.add(step)
                    if array in self.bound[step]:
                        self.fit_buffer(step, array)
                    for port in (port for port, buffer in self.bound[step].items() if buffer is array):
                        self.through_port(step, port, old, new)
                elif isinstance(step, mm.Swap):
                    self.follow(step.second if step.first is array else step.first, old, new)
                elif isinstance(step, mm.Source | mm.Sink) and step.stream is array:
                    self.follow(step.item, old[1:], new[1:])
                    self.counts.setdefault(step.eContainer(), (old[:1], new[:1]))
                elif isinstance(step, mm.Source | mm.Sink) and step.stream:
                    count = split_extents(step.stream.shape)[:1]
                    self.follow(step.stream, [*count, *old], [*count, *new])

    def change(self, array: mm.Endpoint, new: Extents) -> None:
        old = split_extents(array.shape)
        if array not in self.changed and old != list(new) and not foreign_file(array, self.edit.application):
            self.changed[array] = None
            self.edit.set(array, "shape", ", ".join(new))
            self.pending.append((array, old))

    def follow(self, array: mm.Endpoint | None, old: Extents, new: Extents) -> None:
        if array and _alike(split_extents(array.shape), old):
            self.change(array, new)

    def follow_count(self, pipeline: mm.Element | None, old: Extents, new: Extents) -> None:
        """A pipeline's streams have as many items, also one whose items have just changed."""
        for end in pipeline.steps if isinstance(pipeline, mm.Pipeline) and old and new else ():
            if isinstance(end, mm.Source | mm.Sink) and end.stream:
                extents = split_extents(end.stream.shape)
                if _alike(extents[:1], old) and not _alike(old, new):
                    self.changed.pop(end.stream, None)
                    self.change(end.stream, [*new, *extents[1:]])

    # From a buffer to the others of its step

    def through_port(self, step: mm.BoundStep, port: mm.Endpoint, old: Extents, new: Extents) -> None:
        owner = port.eContainer()
        shaping = shaping_ports(owner) if isinstance(owner, mm.Kernel) else []
        if isinstance(owner, mm.Kernel) and port in shaping:
            if self.is_broadcast(step, port, shaping, old, new):
                return
            for other, buffer in self.bound[step].items():
                if queries.has_open_shape(other) or (other in shaping and queries.has_open_shape(port)):
                    self.follow(buffer, *(connections.pattern_extents(owner, other, e) for e in (old, new)))
        elif isinstance(owner, mm.Select) and queries.has_open_shape(port):
            return  # its room is the user's choice
        declared = split_extents(self.shapes.of(step, port))
        if declared and not port.shape.strip() and len(old) != len(new):
            self.fit_results(step)
            return
        if len(declared) == len(old) == len(new):
            self.through_extents(step, declared, old, new)
        elif len(declared) == len(old) and declared and new and self.is_only_use(step, port):
            self.change_rank(step, port, new)

    def fit_results(self, step: mm.BoundStep) -> None:
        """Of a library step, after the number of axes of what it reads has changed."""
        for port, buffer in self.bound[step].items():
            wanted = split_extents(self.shapes.of(step, port))
            if queries.flow_of(port)[1] and len(wanted) != queries.rank_of(buffer):
                self.change(buffer, split_extents(connections.shape_in_routine(self.edit, step, port)))

    def is_broadcast(
        self, step: mm.BoundStep, port: mm.Endpoint, shaping: Sequence[mm.Port], old: Extents, new: Extents
    ) -> bool:
        """Whether a map can repeat the new shape over another buffer that it reads."""
        if not isinstance(port.eContainer(), mm.Map) or queries.flow_of(port)[1] or len(new) > len(old):
            return False
        reads_another = any(other is not port and queries.flow_of(other)[0] for other in shaping)
        pairs = zip(reversed(old), reversed(new), strict=False)
        return reads_another and all(after == "1" or _same(before, after) for before, after in pairs)

    def through_extents(self, step: mm.BoundStep, declared: Extents, old: Extents, new: Extents) -> None:
        before, given = self.extent_values(step), self.given_names(step)
        after = dict(before)
        for extent, was, now in zip(declared, old, new, strict=True):
            if was == now:
                continue
            if extent.isidentifier() and extent not in given:
                before[extent], after[extent] = was, now
                for argument in step.arguments if isinstance(step, mm.Invocation) else ():
                    if (
                        argument.parameter
                        and argument.parameter.name == extent
                        and _same(argument.value, was)
                    ):
                        self.edit.set(argument, "value", now)
            elif _same(extent, was):
                self.change_fixed_extent(step, extent, now)
        for port, buffer in self.bound[step].items():
            extents, wanted = split_extents(buffer.shape), split_extents(self.shapes.of(step, port))
            if len(extents) == len(wanted):
                for axis, extent in enumerate(wanted):
                    was, now = (connections.with_values(extent, values) for values in (before, after))
                    if was != now and _same(extents[axis], was):
                        extents[axis] = now
                self.change(buffer, extents)

    def extent_values(self, step: mm.BoundStep) -> dict[str, str]:
        """In the routine's terms, what each name in the shapes of the step's ports stands for."""
        values: dict[str, str] = {}
        for port, buffer in self.bound[step].items():
            for extent, value in zip(
                split_extents(self.shapes.of(step, port)), split_extents(buffer.shape), strict=False
            ):
                if extent.isidentifier():
                    values.setdefault(extent, value)
        for argument in step.arguments if isinstance(step, mm.Invocation) else ():
            if argument.parameter:
                values[argument.parameter.name] = argument.value
        return values

    def given_names(self, step: mm.BoundStep) -> set[str]:
        """Those that fix an extent of a port, and do not take it from the buffer."""
        if isinstance(step, mm.HostTask):
            routine = queries.routine_of(step)
            return {*self.constants, *(named.name for named in (*routine.parameters, *routine.constants))}
        return self.constants - {parameter.name for parameter in queries.parameters_of(step)}

    # From a buffer to the ports

    def is_only_use(self, step: mm.BoundStep, port: mm.Endpoint) -> bool:
        users = [user for user in self.steps_at[port] if port in self.bound.get(user, ())]
        return users == [step] and not foreign_file(port, self.edit.application)

    def change_fixed_extent(self, step: mm.BoundStep, old: str, new: str) -> None:
        owner = queries.definition(step)
        assert owner
        can_say = isinstance(owner, mm.HostTask) or queries.words_of(new) <= self.constants
        if can_say and not _tokens_of(old) & _tokens_beside_shapes(owner):
            for port in queries.ports_of(step):
                self.change(port, [new if extent == old else extent for extent in split_extents(port.shape)])

    def change_rank(self, step: mm.BoundStep, port: mm.Endpoint, new: Extents) -> None:
        owner, old = port.eContainer(), split_extents(port.shape)
        assert owner
        used = _tokens_beside_shapes(owner)
        alike = [other for other in queries.ports_of(step) if split_extents(other.shape) == old]
        depends = _tokens_of(port.shape) & used
        if isinstance(owner, mm.CustomKernel):
            depends |= set(owner.range.split()) if len(old) == 1 else set(old)
        elif isinstance(owner, mm.Elementwise):
            depends |= used.intersection(scope.index_names(owner)) | set(owner.indices.split())
        elif isinstance(owner, mm.Fold):
            depends |= set(owner.axis.split())
        if depends or isinstance(owner, mm.Stencil):
            return
        names = list(new)
        if not isinstance(owner, mm.HostTask):
            taken = {*used, *self.constants, *(queries.words_in([owner]) - set(old))}
            for axis, extent in enumerate(new):
                names[axis] = usable_name(extent if extent.isidentifier() else f"n{axis}", taken)
                taken.add(names[axis])
        if isinstance(owner, mm.CustomKernel):  # its body still goes through flat pointers with one index
            ranging = min(owner.ports, key=lambda other: other.direction is mm.Direction.IN)
            if ranging in alike:
                self.edit.set(owner, "range", " * ".join(names))
        for other in alike:
            self.change(other, names)
            self.follow(self.bound[step].get(other), self.old_extents(step, alike, new), new)
        if isinstance(owner, mm.Routine):
            self.exchange_parameters(owner, old, names)

    def old_extents(self, step: mm.BoundStep, ports: Sequence[mm.Endpoint], new: Extents) -> Extents:
        shapes = (split_extents(self.bound[step][port].shape) for port in ports if port in self.bound[step])
        return next((shape for shape in shapes if shape != list(new)), new)

    def exchange_parameters(self, routine: mm.Routine, old: Extents, new: Extents) -> None:
        for buffer in routine.buffers:
            self.follow(buffer, old, new)
        in_shapes = {word for buffer in routine.buffers for word in queries.words_of(buffer.shape)}
        given = {argument.parameter for argument in find_all(self.edit.application, mm.Argument)}
        for parameter in list(routine.parameters):
            if parameter.name in old and parameter.name not in in_shapes and parameter not in given:
                self.edit.remove(parameter)
        for name in new:
            if not any(parameter.name == name for parameter in routine.parameters):
                self.edit.add(routine, "parameters", mm.Parameter(name=name, type="int64"))

    # From a port to its buffers

    def fit_buffer(self, step: mm.BoundStep, port: mm.Endpoint) -> None:
        buffer = self.bound[step][port]
        if buffer in self.changed or queries.has_open_shape(port) or self.shapes.of(step, port) != port.shape:
            return
        extents, wanted = split_extents(buffer.shape), split_extents(port.shape)
        if len(extents) != len(wanted):
            self.change(buffer, split_extents(connections.shape_in_routine(self.edit, step, port)))
            return
        given = self.given_names(step)
        values = {name: value for name, value in self.extent_values(step).items() if name not in given}
        for axis, extent in enumerate(wanted):
            is_fixed = extent in given or not extent.isidentifier()
            value = connections.with_values(extent, values)
            if is_fixed and queries.words_of(extent) <= {*given, *values} and not _same(extents[axis], value):
                extents[axis] = value
        self.change(buffer, extents)


def _tokens_of(text: str) -> set[str]:
    return {token.text for token in lexer.code_tokens(text) if token.kind in ("name", "number")}


def _tokens_beside_shapes(owner: mm.Element) -> set[str]:
    """The names and numbers in its code and expressions, without the shapes of its ports or buffers."""
    found: set[str] = set()
    for element, feature in texts(owner, "Code", "CValue", "Expression", "ExpressionList"):
        if not (isinstance(element, mm.Endpoint) and feature == "shape") and feature != "default":
            found |= _tokens_of(getattr(element, feature))
    return found
