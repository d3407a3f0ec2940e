"""Questions that the editor asks of a model, finished or not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.expressions import CASTS
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model.libraries.uses import with_libraries
from mdd_gpu.model.tree import children, enclosing, lineage, references, siblings, walk
from mdd_gpu.model.usage import texts
from mdd_gpu.support import lexer


class Slot(NamedTuple):
    """A position in a list of steps: before a step, or at the end."""

    owner: mm.Element
    feature: str
    before: mm.Step | None = None

    @property
    def position(self) -> int:
        steps = getattr(self.owner, self.feature)
        return int(steps.index(self.before)) if self.before else len(steps)


class Socket(NamedTuple):
    """Where a step takes a buffer: a port, or one of the step's own references, by name."""

    step: mm.Step
    port: mm.Endpoint | str
    reads: bool
    writes: bool

    @property
    def binding(self) -> mm.Binding | None:
        bindings = self.step.bindings if isinstance(self.step, mm.BoundStep) else ()
        return next((binding for binding in bindings if binding.port is self.port), None)

    @property
    def buffer(self) -> mm.Buffer | None:
        if isinstance(self.port, str):
            buffer: mm.Buffer | None = getattr(self.step, self.port)
            return buffer
        return binding.buffer if (binding := self.binding) else None


def slot_of(step: mm.Step, *, after: bool = False) -> Slot:
    owner, steps = step.eContainer(), siblings(step)
    assert owner is not None
    index = steps.index(step) + after
    return Slot(owner, reflect.containing_feature(step), steps[index] if index < len(steps) else None)


def step_lists(element: mm.Element) -> list[str]:
    return [f.name for f in reflect.features_of_kind(type(element), Kind.CHILDREN) if f.type_name == "Step"]


def steps_in(element: mm.Element) -> Iterator[mm.Step]:
    """At any depth, in program order, and first the element itself if it is a step."""
    if isinstance(element, mm.Step):
        yield element
    for feature in step_lists(element):
        for step in getattr(element, feature):
            yield from steps_in(step)


def routine_of(element: mm.Element) -> mm.Routine:
    routine = enclosing(element, mm.Routine)
    assert routine is not None
    return routine


def definition(step: mm.Element) -> mm.Kernel | mm.Routine | mm.HostTask | None:
    """What holds the ports of a step."""
    if isinstance(step, mm.Launch):
        return step.kernel
    if isinstance(step, mm.Call):
        return step.routine
    return step if isinstance(step, mm.HostTask) else None


def uses_of(application: mm.Application, used: mm.Element) -> list[mm.Invocation]:
    """The model's launches of a kernel, or calls of a routine."""
    steps = (step for routine in application.routines for step in steps_in(routine))
    return [step for step in steps if isinstance(step, mm.Invocation) and definition(step) is used]


def ports_of(step: mm.Element) -> list[mm.Endpoint]:
    owner = definition(step)
    if isinstance(owner, mm.Routine):
        return [buffer for buffer in owner.buffers if buffer.role is not mm.Role.TEMPORARY]
    return list(owner.ports) if owner else []


def parameters_of(step: mm.Element) -> list[mm.Parameter]:
    owner = definition(step)
    return list(owner.parameters) if isinstance(owner, mm.Kernel | mm.Routine) else []


def sockets(step: mm.Step) -> list[Socket]:
    if isinstance(step, mm.Source | mm.Sink):
        read, written = ("stream", "item") if isinstance(step, mm.Source) else ("item", "stream")
        return [Socket(step, read, True, False), Socket(step, written, False, True)]
    if isinstance(step, mm.Assign):
        is_counting = step.buffer is not None and step.buffer.name in words_of(step.value)
        return [Socket(step, "buffer", is_counting, True)]
    if not isinstance(step, mm.BoundStep):
        features = reflect.features_of_kind(type(step), Kind.REFERENCE)
        return [Socket(step, feature.name, True, isinstance(step, mm.Swap)) for feature in features]
    return [Socket(step, port, *flow_of(port)) for port in ports_of(step)]


def flow_of(port: mm.Endpoint) -> tuple[bool, bool]:
    """Whether data goes in through a port, or into a routine through a buffer, and whether it comes out."""
    word = (
        port.direction.name
        if isinstance(port, mm.Port)
        else port.role.name
        if isinstance(port, mm.Buffer)
        else ""
    )
    return word in ("in", "input", "inout"), word in ("out", "output", "inout")


def rank_of(array: mm.Array) -> int:
    return len(split_extents(array.shape))


def split_extents(shape: str) -> list[str]:
    if "(" not in shape and "/" not in shape:  # so that no comma is in a call or a comment
        return [extent.strip() for extent in shape.split(",")] if shape.strip() else []
    extents, depth, start = [], 0, 0
    for token in lexer.tokens(shape):
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if token.text == "," and depth == 0:
            extents.append(shape[start : token.start].strip())
            start = token.end
    return [*extents, shape[start:].strip()] if shape.strip() else []


def fits(socket: Socket, buffer: mm.Buffer) -> bool:
    """Whether connecting them would pass the checks of type, rank and role."""
    if socket.writes and buffer.role is mm.Role.INPUT:
        return False
    if isinstance(socket.step, mm.Assign):
        return rank_of(buffer) == 0 and buffer.type.strip() in CASTS
    others = [other for other in sockets(socket.step) if other.port != socket.port and other.buffer]
    if any(other.buffer is buffer and (other.writes or socket.writes) for other in others):
        return False
    model = next((other.buffer for other in others), None) if isinstance(socket.port, str) else socket.port
    if isinstance(socket.step, mm.Source | mm.Sink):
        if model is None:
            return socket.port == "item" or rank_of(buffer) > 0
        return model.type == buffer.type and rank_of(buffer) - rank_of(model) == (
            1 if socket.port == "stream" else -1
        )
    if (
        isinstance(model, mm.Port)
        and has_open_type(model)
        and (chosen := chosen_type(socket.step, model.type, model))
    ):
        return chosen == buffer.type and alike(model, buffer)
    return model is None or alike(model, buffer)


def has_open_type(array: mm.Typed) -> bool:
    owner = array.eContainer()
    return isinstance(owner, mm.Definition) and array.type in lexer.split_names(owner.typeParameters)


def has_open_shape(array: mm.Array) -> bool:
    owner = array.eContainer()
    is_whole = isinstance(owner, mm.Elementwise) and array.name in lexer.split_names(owner.whole)
    return isinstance(owner, mm.Elementwise | mm.Fold) and not array.shape.strip() and not is_whole


def chosen_type(step: mm.Step, name: str, ignoring: mm.Element | None = None) -> str:
    """What the buffers that are connected make a type parameter. Empty if none does."""
    connected = ((each.port, each.buffer) for each in sockets(step) if each.port is not ignoring)
    return next(
        (b.type for port, b in connected if b and isinstance(port, mm.Port) and port.type == name), ""
    )


def alike(a: mm.Array, b: mm.Array) -> bool:
    same_type = a.type == b.type or has_open_type(a) or has_open_type(b)
    return same_type and (rank_of(a) == rank_of(b) or has_open_shape(a) or has_open_shape(b))


def function_ports(holder: mm.Element) -> list[mm.FunctionPort]:
    """Those that a launch or a plug has to fill."""
    owner = holder.function if isinstance(holder, mm.Plug) else definition(holder)
    return list(owner.functionPorts) if isinstance(owner, mm.Definition) else []


def plug_at(holder: mm.Launch | mm.Plug, port: mm.FunctionPort) -> mm.Plug | None:
    return next((plug for plug in holder.plugs if plug.port is port), None)


def words_of(text: str) -> set[str]:
    return {token.text for token in lexer.tokens(text) if token.kind == "name"}


def respelled(text: str, spellings: Mapping[str, str]) -> str:
    """Members of structs, and names that are called, stay as they are."""
    edge = lexer.Token("symbol", "", 0)
    tokens = [edge, *lexer.code_tokens(text), edge]
    for before, token, after in reversed(list(zip(tokens, tokens[1:], tokens[2:], strict=False))):
        is_variable = token.kind == "name" and before.text not in (".", "->") and after.text != "("
        if is_variable and token.text in spellings:
            text = text[: token.start] + spellings[token.text] + text[token.end :]
    return text


def words_in(roots: Iterable[mm.Element]) -> set[str]:
    """The names that they declare, and all in their expressions and code."""
    words: set[str] = set()
    for root in roots:
        for owner, feature in texts(root, "Expression", "ExpressionList", "Code"):
            words |= words_of(getattr(owner, feature))
        for element in walk(root):
            if isinstance(element, mm.Loop | mm.Pipeline):
                words.add(element.counter.strip())
            elif isinstance(element, mm.Typed | mm.Constant):
                words.add(element.name)
    return words


def buffers_used_by(routine: mm.Routine, steps: Iterable[mm.Step]) -> list[mm.Buffer]:
    """Those that are connected at any depth, or that an expression reads. In the routine's order."""
    connected: set[mm.Element] = set()
    words: set[str] = set()
    for step in steps:
        connected.update(getattr(element, feature.name) for element, feature in references(step))
        for owner, name in texts(step, "Expression"):
            words |= words_of(getattr(owner, name))
    return [
        buffer
        for buffer in routine.buffers
        if buffer in connected or (buffer.name in words and not buffer.shape.strip())
    ]


def outermost(elements: Iterable[mm.Element]) -> list[mm.Element]:
    """Without those that lie inside another of them."""
    chosen = dict.fromkeys(elements)
    return [each for each in chosen if not any(owner in chosen for owner in lineage(each.eContainer()))]


def candidates(element: mm.Element, feature: Feature) -> list[mm.Element]:
    """What a reference can point at."""
    owner = element.eContainer()
    if isinstance(element, mm.Binding | mm.Argument) and owner and feature.type_name != "Buffer":
        return [*ports_of(owner)] if isinstance(element, mm.Binding) else [*parameters_of(owner)]
    if owner and feature.type_name == "FunctionPort":
        return [*function_ports(owner)]
    cls = reflect.classes()[feature.type_name]
    application = enclosing(owner, mm.Application)
    return [
        member
        for container in (*lineage(owner), *(with_libraries(application)[1:] if application else ()))
        for held in reflect.features_of_kind(type(container), Kind.CHILDREN)
        if held.type_name == feature.type_name
        for member in getattr(container, held.name)
        if isinstance(member, cls)
    ]


def rivals(element: mm.Element, owner: mm.Element) -> list[mm.Named]:
    """The members of `owner` whose names `element` must not have."""
    kinds: list[tuple[type[mm.Named], ...]] = [(mm.Kernel,), (mm.Routine,), (mm.Struct, mm.Function)]
    if isinstance(owner, mm.Application):
        kinds[-1] += (mm.Constant,)
    kind = next(
        (kind for kind in kinds if isinstance(element, kind)), (mm.Typed, mm.FunctionPort, mm.Constant)
    )
    named = (each for each in children(owner) if isinstance(each, mm.Named))
    return [each for each in named if isinstance(each, kind) and each is not element]
