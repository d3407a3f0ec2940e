"""What a step does, in one statement such as `pq = dot(p, q)`. What is still missing stands in «»."""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import kind_of, label
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.queries import Socket


def one_line(text: str) -> str:
    return " ".join(text[:600].split())


def callee_of(step: mm.Step) -> str:
    """The name of what the step runs, if it runs something."""
    if not isinstance(step, mm.BoundStep):
        return ""
    owner = queries.definition(step)
    if owner is None:
        return "«routine»" if isinstance(step, mm.Call) else "«kernel»"
    return one_line(owner.name) or kind_of(owner)


def port_name(socket: Socket) -> str:
    return socket.port if isinstance(socket.port, str) else socket.port.name


def plugged_words(plug: mm.Plug) -> str:
    inner = ", ".join(map(plugged_words, plug.plugs))
    name = plug.function.name if plug.function else "«function»"
    return f"{name}({inner})" if inner else name


def statement_of(step: mm.Step) -> str:
    return one_line(_statement(step))


def _statement(step: mm.Step) -> str:
    if isinstance(step, mm.Branch):
        return f"if {step.condition.strip() or '«condition»'}"
    if isinstance(step, mm.Pipeline):
        return f"for each item {step.counter}".strip() + (f", at most {step.count}" if step.count else "")
    if isinstance(step, mm.Loop):
        return _loop(step)
    sockets = queries.sockets(step)
    names = [buffer.name if (buffer := socket.buffer) else f"«{port_name(socket)}»" for socket in sockets]
    if isinstance(step, mm.Assign):
        return f"{names[0]} = {step.value.strip() or '«value»'}"
    if isinstance(step, mm.Transfer):
        return f"copy {names[0]} to {'GPU' if step.to is mm.Side.DEVICE else 'CPU'}"
    if isinstance(step, mm.Swap):
        return f"swap {names[0]}, {names[1]}"
    if isinstance(step, mm.Source):
        return f"take {names[1]} from {names[0]}"
    if isinstance(step, mm.Sink):
        return f"put {names[0]} into {names[1]}"
    results = [name for name, socket in zip(names, sockets, strict=True) if socket.writes]
    operands = [name for name, socket in zip(names, sockets, strict=True) if socket.reads]
    call = f"{callee_of(step)}({', '.join([*operands, *_arguments(step)])})"
    return f"{', '.join(results)} = {call}" if results else call


def _arguments(step: mm.Step) -> Iterator[str]:
    for argument in step.arguments if isinstance(step, mm.Invocation) else ():
        name, value = label(argument), argument.value.strip()
        yield name if value == name else f"{name}={value or '«value»'}"
    if isinstance(step, mm.Launch):
        for port in queries.function_ports(step):
            plug = queries.plug_at(step, port)
            yield f"{port.name}={plugged_words(plug) if plug else '«function»'}"


def _loop(loop: mm.Loop) -> str:
    parts = []
    if loop.count:
        parts.append(
            f"repeat {loop.counter} < {loop.count}" if loop.counter else f"repeat {loop.count} times"
        )
    if loop.condition:
        parts.append(f"while {loop.condition}")
    if loop.until:
        parts.append(f"until {loop.until}" if parts else f"repeat until {loop.until}")
    if not parts:
        parts.append("repeat «count»")
    if loop.graph:
        parts.append("as a graph")
    return ", ".join(parts)


def listing(owner: mm.Element, depth: int = 0) -> Iterator[str]:
    """The statements of a routine, or of the steps in a step, indented."""
    for feature in queries.step_lists(owner):
        steps = [step for step in getattr(owner, feature) if not step.disabled]
        if steps and feature == "elseSteps":
            yield "    " * (depth - 1) + "else"
        for step in steps:
            yield "    " * depth + statement_of(step)
            yield from listing(step, depth + 1)
