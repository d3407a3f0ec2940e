"""Turns a sketch into a routine, whose transfers are the copies that the host code made.

In a model one buffer is on both sides, where CUDA has two arrays. Two that are only copied to each other
become one buffer, unless they are to stay `apart`. Any other copy goes through a map on the device.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from typing import assert_never

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.carrying import require_carriable, words_for
from mdd_gpu.importer.cuda.kernels import LaunchedKernel, shown
from mdd_gpu.importer.cuda.sketch import Array, Local, Passage, Sketch, UndrawableError, is_whole
from mdd_gpu.importer.cuda.tasks import InCpp, TaskBuilder
from mdd_gpu.ir import expressions as ex
from mdd_gpu.model.tree import find_all
from mdd_gpu.model.usage import texts
from mdd_gpu.support import lexer
from mdd_gpu.support.naming import unique_name

_SIDE_MARK = re.compile(r"^(h|d|host|dev|device|gpu|cpu)_|_(h|d|host|dev|device|gpu|cpu|sent|received)$")
Kinds = (
    sketch.Passage
    | sketch.Copy
    | sketch.Clear
    | sketch.Launch
    | sketch.Swap
    | sketch.Assign
    | sketch.Loop
    | sketch.Branch
)


def pairs_in(drawn: Sketch, apart: Container[Array]) -> dict[Array, Array]:
    """For each array on the host that shares a buffer, the one on the device."""
    steps = sketch.walk(drawn.steps)
    if any(array.memory == "managed" for array in drawn.arrays):  # then the planner decides on the copies
        return {}
    partners: dict[Array, set[Array | None]] = {}
    for copy in (step for step in steps if isinstance(step, sketch.Copy) and step.crosses):
        there, here = (copy.target, copy.source) if copy.crosses == "up" else (copy.source, copy.target)
        partners.setdefault(here.array, set()).add(there.array if is_whole(there, copy.size) else None)
    swapped = [{step.first, step.second} for step in steps if isinstance(step, sketch.Swap)]
    pairs: dict[Array, Array] = {}
    for host, (device, *others) in partners.items():
        rivals = {device}.union(*(swapped if any(device in both for both in swapped) else ()))
        is_free = rivals.isdisjoint(pairs.values()) and not any(host in both for both in swapped)
        if device and not others and is_free and host not in apart:
            pairs[host] = device
    return pairs


class RoutineBuilder:
    def __init__(
        self,
        application: mm.Application,
        drawn: Sketch,
        source: str,
        apart: Container[Array],
        zeroed: Container[Array | Local],
    ) -> None:
        self._zeroed = zeroed
        self.application, self.sketch, self.source = application, drawn, source
        self.pairs = pairs_in(drawn, apart)
        self.buffers: dict[Array | Local, mm.Buffer] = {}
        self.origins: dict[mm.Element, sketch.Step] = {}
        self._taken = set(drawn.names)
        self._counters: list[str] = []
        self._titles: list[str] = []
        has_managed = any(array.memory == "managed" for array in drawn.arrays)
        function = drawn.function.name
        wanted = usable_name(application.name) if function == "main" else function
        self.routine = mm.Routine(
            name=unique_name(wanted, [routine.name for routine in application.routines]),
            transfers=mm.TransferMode.INFERRED if has_managed else mm.TransferMode.EXPLICIT,
        )

    def build(self) -> mm.Routine:
        for array in (array for array in self.sketch.arrays if array not in self.pairs):
            self._add_buffer(
                array, next((host for host, device in self.pairs.items() if device is array), array)
            )
        for local in (local for local in self.sketch.locals if local.is_carried):
            require_carriable(local)
            of, shape = (local.scalar.name, "") if local.scalar else ("uint64", str(words_for(local)))
            self.buffers[local] = mm.Buffer(
                name=local.name, type=of, shape=shape, role=mm.Role.TEMPORARY, initializer=local.start
            )
        for holder in (holder for holder in self.buffers if holder in self._zeroed):
            self.buffers[holder].initializer = "{}"
        self.routine.steps.extend(list(self.steps(self.sketch.steps)))
        self._add_what_is_used()
        return self.routine

    def _add_buffer(self, array: Array, host: Array) -> None:
        if not array.length:
            message = f"no copy tells how long '{array.name}' is"
            raise UndrawableError(
                self.sketch.function, f"{message}; if it is device memory, draw the routine yourself"
            )
        wanted = _SIDE_MARK.sub("", host.name) if host is not array and not host.is_argument else host.name
        name = usable_name(wanted or host.name, self._taken)
        self._taken.add(name)
        self.buffers[array] = self.buffers[host] = mm.Buffer(
            name=name,
            type=array.type.name,
            shape=ex.show(array.length),
            role=mm.Role.INOUT if host.is_argument else mm.Role.TEMPORARY,
            memory=mm.Memory.PINNED if host.memory == "pinned" else mm.Memory.DEFAULT,
            initializer="{}" if host.starts_as_zero else "",
        )

    def _add_what_is_used(self) -> None:
        routine, bound = self.routine, list(find_all(self.routine, mm.Binding))
        used = {binding.buffer for binding in bound}
        used |= {
            getattr(step, name, None)
            for step in find_all(routine, mm.Step)
            for name in ("buffer", "first", "second")
        }
        routine.buffers.extend([buffer for buffer in dict.fromkeys(self.buffers.values()) if buffer in used])
        for buffer in (buffer for buffer in routine.buffers if buffer.role is mm.Role.INOUT):
            buffer.role = self._role(buffer)
        written = (
            getattr(owner, name) for owner, name in texts(routine, "Code", "Expression", "ExpressionList")
        )
        words = {token.text for text in written for token in lexer.code_tokens(text)}
        for name, default in self.sketch.parameters.items():
            if name.name in words or default is None:
                given = shown(default, name.type) if default else ""
                routine.parameters.append(mm.Parameter(name=name.name, type=name.type.name, default=given))

    def _role(self, buffer: mm.Buffer) -> mm.Role:
        """Of an argument. The device may change an input's buffer, where the two share one."""
        directions = [
            b.port.direction
            for b in find_all(self.routine, mm.Binding)
            if b.buffer is buffer and isinstance(b.port, mm.Port)
        ]
        is_swapped = any(buffer in (swap.first, swap.second) for swap in find_all(self.routine, mm.Swap))
        if set(directions) <= {mm.Direction.IN} and not is_swapped:
            return mm.Role.INPUT
        sent = (step for step in find_all(self.routine, mm.Transfer) if step.buffer is buffer)
        is_sent = any(step.to is mm.Side.DEVICE for step in sent)
        tasks = [
            b for task in find_all(self.routine, mm.HostTask) for b in task.bindings if b.buffer is buffer
        ]
        return mm.Role.INOUT if is_sent or tasks else mm.Role.OUTPUT

    def steps(self, steps: Iterable[sketch.Step]) -> Iterator[mm.Step]:
        for step in steps:
            assert isinstance(step, Kinds)
            made = list(self._made_of(step))
            self.origins |= dict.fromkeys(made, step)
            made[0].doc = step.doc
            yield from made

    def _made_of(self, step: Kinds) -> Iterator[mm.Step]:
        match step:
            case Passage():
                yield self._task(step)
            case sketch.Copy():
                yield from self._copy(step)
            case sketch.Clear():
                yield self._launch(self._map("clear", "x = {};", out="x"), [step.array])
            case sketch.Launch():
                yield self._launch_external(step)
            case sketch.Swap():
                yield mm.Swap(first=self.buffers[step.first], second=self.buffers[step.second])
            case sketch.Assign():
                yield mm.Assign(buffer=self.buffers[step.target], value=ex.show(step.value))
            case sketch.Loop():
                self._counters.append(step.counter)
                count, condition, until = (
                    ex.show(part) if part else "" for part in (step.count, step.condition, step.until)
                )
                yield mm.Loop(
                    count=count,
                    counter=step.counter,
                    condition=condition,
                    until=until,
                    steps=list(self.steps(step.steps)),
                )
                self._counters.pop()
            case sketch.Branch():
                then_steps, else_steps = list(self.steps(step.then_steps)), list(self.steps(step.else_steps))
                yield mm.Branch(condition=ex.show(step.condition), thenSteps=then_steps, elseSteps=else_steps)
            case _:
                assert_never(step)

    def _task(self, passage: Passage) -> mm.HostTask:
        visible = {*(name.name for name in self.sketch.parameters), *filter(None, self._counters)}
        title = passage.title.replace(" ", "_") or f"line_{passage.node.location.line}"
        self._titles.append(
            title if title not in self._titles else unique_name(f"{title}_part", self._titles)
        )
        return TaskBuilder(passage, self.buffers, visible, self.source).build(self._titles[-1])

    def _copy(self, copy: sketch.Copy) -> Iterator[mm.Step]:
        target, source = self.buffers[copy.target.array], self.buffers[copy.source.array]
        if copy.crosses == "up":
            yield mm.Transfer(buffer=source, to=mm.Side.DEVICE)
        if target is not source or not copy.crosses:
            yield self._copy_on_device(copy)
        if copy.crosses == "down":
            yield mm.Transfer(buffer=target, to=mm.Side.HOST)

    def _copy_on_device(self, copy: sketch.Copy) -> mm.Step:
        is_alike = (
            copy.target.array.type is copy.source.array.type and copy.target.array is not copy.source.array
        )
        if is_alike and is_whole(copy.target, copy.size) and is_whole(copy.source, copy.size):
            return self._launch(
                self._map("duplicate", "to = from;", **{"in": "from", "out": "to"}),
                [copy.source.array, copy.target.array],
            )
        if any(name.is_buffer for name in ex.names_in(copy.size)):
            raise UndrawableError(copy.node, "the size of this copy changes as it runs")
        text = f"cudaMemcpyAsync(to, from, {InCpp().text(copy.size)}, cudaMemcpyDeviceToDevice, stream);"
        seen = {"from": sketch.Seen(None, copy.source), "to": sketch.Seen(None, copy.target)}
        return self._task(
            Passage(copy.node, True, None, 0, [text], [], seen, {"to"}, f"copy to {copy.target.array.name}")
        )

    def _map(self, name: str, body: str, **ports: str) -> mm.Kernel:
        made = [
            mm.Port(name=port, type="T", direction=mm.Direction.IN if way == "in" else mm.Direction.OUT)
            for way, port in ports.items()
        ]
        return self._known(mm.Map(name=name, typeParameters="T", ports=made, body=body))

    def _known(self, kernel: mm.Kernel) -> mm.Kernel:
        """The model's kernel that is like this one, or else this one as a new one of the model's."""
        for other in self.application.kernels:
            if _essence(other) == _essence(kernel):
                return other
        kernel.name = unique_name(kernel.name, [other.name for other in self.application.kernels])
        self.application.kernels.append(kernel)
        return kernel

    def _launch(self, kernel: mm.Kernel, arrays: Iterable[Array]) -> mm.Launch:
        bindings = [
            mm.Binding(port=port, buffer=self.buffers[array])
            for port, array in zip(kernel.ports, arrays, strict=True)
        ]
        return mm.Launch(kernel=kernel, bindings=bindings)

    def _launch_external(self, step: sketch.Launch) -> mm.Launch:
        maker = LaunchedKernel(self.sketch.file, step, self.source)
        kernel = self._known(maker.build())
        launch = self._launch(kernel, maker.ports)
        for parameter, value in zip(kernel.parameters, maker.values.values(), strict=True):
            launch.arguments.append(mm.Argument(parameter=parameter, value=value))
        return launch


def _essence(kernel: mm.Kernel) -> object:
    features = ("source", "function", "range", "grid", "block", "sharedBytes", "arguments", "body")
    ports = [(port.name, port.type, port.shape, port.direction) for port in kernel.ports]
    return (
        [getattr(kernel, name, "") for name in features],
        ports,
        [(p.name, p.type) for p in kernel.parameters],
    )
