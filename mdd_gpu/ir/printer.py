"""A plan as text, a step to a line. It is for people to read, and may change.

routine heat2d(u: inout on the host)
    copy u to the device
    advance diffuse(u, ny, nx, alpha) by steps
    copy u to the host
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import assert_never

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host, plan
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Join, Move

_INDENT = "    "


def plan_text(whole: plan.Plan, remarks: Mapping[ir.Step, str] | None = None) -> str:
    """A step's remark follows it on its line."""
    printer = _Printer(remarks or {})
    parts = [*map(printer.procedure, whole.procedures), *map(_launcher, whole.launchers)]
    return "\n\n".join(map("\n".join, parts)) + "\n"


def headline(step: ir.Step) -> str:
    """What a step does, without the steps inside it."""
    match step:
        case plan.Copy():
            return f"copy {step.buffer.name} to the {step.to}" + ("" if step.inferred else ", as drawn")
        case plan.Synchronize():
            return "wait for the device"
        case plan.StreamStep():
            words = {"use": "use stream", "record": "record event", "wait": "wait for event"}
            return f"{words[step.action]} {step.number}"
        case plan.Fused():
            unstored = _names(sorted(step.dropped, key=lambda buffer: buffer.name))
            return "as one kernel" + (f", never storing {unstored}" if unstored else "")
        case plan.Advance():
            stages = " + ".join(_invoked(launch.kernel.name, launch) for launch in step.launches)
            text = f"advance {stages} by {ex.show(step.steps)}"
            text += f" as {step.counter}" if step.counter else ""
            if step.folding:
                text += f", combining {step.folding.buffer.name} into {step.folding.partials.name}"
            return text
        case ir.Launch():
            return f"launch {_invoked(step.kernel.name, step)}"
        case ir.Call():
            return f"call {_invoked(step.routine.name, step)}"
        case ir.HostTask():
            return f"host task {step.name}({_names(step.buffers)})"
        case ir.Initialize():
            sides = _sides(access.side for access in step.accesses)
            return f"{'clear' if step.zero else 'initialise'} {step.buffer.name} on {sides}"
        case plan.Fill():
            return f"initialise {step.buffer.name} in a kernel"
        case ir.Assign():
            return f"{step.buffer.name} = {ex.show(step.value)} on {_sides(step.sides)}"
        case ir.Swap():
            return f"swap {step.first.name} and {step.second.name} on {_sides(step.sides)}"
        case plan.Row():
            row = f"{step.stream.name}[{step.counter}]"
            return f"copy {step.item.name} to {row}" if step.is_sink else f"copy {row} to {step.item.name}"
        case ir.Source():
            return f"take {step.item.name} from {step.stream.name}"
        case ir.Sink():
            return f"put {step.item.name} into {step.stream.name}"
        case ir.Transfer():
            return f"transfer {step.buffer.name} to the {step.to}"
        case Move():
            return _move_head(step)
        case Join():
            return f"join each rank's {step.source.name} in {step.target.name}"
        case ir.Branch():
            return f"if {ex.show(step.condition)}"
        case ir.Until():
            return f"until {ex.show(step.condition)}"
        case ir.Loop():
            return _loop_head(step)
    raise AssertionError(f"no words for a {type(step).__name__}")


def _names(parts: Iterable[ir.Part]) -> str:
    return ", ".join(part.name for part in parts)


def _sides(sides: Iterable[ir.Side]) -> str:
    return " and ".join(f"the {side}" for side in sides) or "neither side"


def _invoked(name: str, step: ir.Invocation) -> str:
    given = [buffer.name for buffer in step.buffers]
    if isinstance(step, ir.Launch):
        for broadcast in step.broadcasts:
            position = step.kernel.ports.index(broadcast.port)
            given[position] = f"broadcast {given[position]}"
    given += (f"*{value.name}" if ex.is_loaded(value) else ex.show(value) for value in step.arguments)
    lengths = "".join(
        f", with room for {ex.show(length)} in {buffer.name}"
        if buffer in step.cut
        else f", with {buffer.length.name} = {ex.show(length)}"
        for buffer, length in step.lengths
    )
    return f"{name}({', '.join(given)}){lengths}"


def _move_head(move: Move) -> str:
    targets, route = ", ".join(route.target.name for route in move.routes), move.routes[0]
    depth = max((halo.depth for halo in route.wanted.layout.halos), default=0)
    return {
        "move": f"move {route.source.name}, {route.had.layout}, to {targets}, {route.wanted.layout}",
        "start_moves": f"start to fill {targets}, with halos of {depth}",
        "finish_moves": f"wait for {targets}",
        "copy_own": f"copy the rank's own cells of {route.source.name} to {targets}",
    }[move.action]


def _loop_head(loop: ir.Loop) -> str:
    words = ["pipeline" if isinstance(loop, ir.Pipeline) else "repeat"]
    if loop.count:
        words.append(f"{ex.show(loop.count)} times")
    if loop.condition:
        words.append(f"while {ex.show(loop.condition)}")
    if isinstance(loop, plan.Replay):
        words.append(f"as a graph of period {loop.period}")
    if isinstance(loop, plan.Staged) and loop.rings:
        words.append(
            "with rings for " + ", ".join(f"{buffer.name} on the {side}" for buffer, side in loop.rings)
        )
    return " ".join(words)


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (_INDENT + line for line in lines)


def _launcher(launcher: host.Launcher) -> Iterator[str]:
    yield f"launcher {launcher.label}({', '.join(parameter.name for parameter in launcher.parameters)})"
    yield from _operations(launcher.operations)


def _operations(operations: Iterable[host.Operation]) -> Iterator[str]:
    for operation in operations:
        yield _INDENT + statement(operation)
        for number, block in enumerate(host.blocks_of(operation)):
            if number:
                yield _INDENT + "else"
            yield from _indented(_operations(block))


def statement(operation: host.Operation) -> str:
    """What an operation does, without those inside it."""
    match operation:
        case host.Remark():
            return f"# {operation.text}"
        case host.Let():
            return f"let {operation.name.name} = {ex.show(operation.value)}"
        case host.Assign():
            return f"{operation.name.name} = {ex.show(operation.value)}"
        case host.Stop():
            return f"stop if {ex.show(operation.condition)}"
        case host.Limit():
            return f"fail if {ex.show(operation.length)} > {ex.show(operation.room)}"
        case host.Allocate():
            array = operation.array
            return f"allocate {array.name}: {array.type.name}[{ex.show_list(operation.shape)}]"
        case host.AskShared():
            return f"let {operation.name.name} = up to {operation.wanted} bytes of shared memory"
        case host.Clear():
            return f"clear {operation.array.name}"
        case host.Swap():
            return f"swap {operation.first.name} and {operation.second.name}"
        case host.Download():
            return f"download {operation.source.name} to {operation.target.name}"
        case host.Start():
            kernel = f"{operation.entry} kernel".lstrip()
            grid = f" on [{ex.show_list(operation.blocks)}] blocks of [{ex.show_list(operation.threads)}]"
            given = ", ".join(_value(argument.value) for argument in operation.arguments)
            return f"start {kernel}({given}){grid if operation.blocks else ''}"
        case host.Invoke():
            words = (
                f'"{given}"' if isinstance(given, str) else _value(given) for given in operation.arguments
            )
            return f"call {operation.module}.{operation.function}({', '.join(words)})"
        case host.WithLibrary():
            return f"if the project has {operation.library}"
        case host.For():
            return f"for {operation.counter.name} below {ex.show(operation.end)} by {operation.stride}"
        case host.While():
            return f"while {ex.show(operation.condition)}"
        case host.If():
            return f"if {ex.show(operation.condition)}"
    assert_never(operation)


def _value(value: host.Value) -> str:
    match value:
        case host.Array():
            return value.name
        case host.Choice():
            return f"{ex.show(value.condition)} ? {value.if_true.name} : {value.if_false.name}"
        case tuple():
            return f"{{{ex.show_list(value)}}}"
    return ex.show(value)


class _Printer:
    def __init__(self, remarks: Mapping[ir.Step, str]) -> None:
        self.remarks = remarks

    def procedure(self, procedure: plan.Procedure) -> Iterator[str]:
        interface = []
        for buffer, side in procedure.homes.items():
            role = "inout" if buffer.reads and buffer.writes else "input" if buffer.reads else "output"
            interface.append(f"{buffer.name}: {role} on the {side}")
            interface[-1] += f" {buffer.split.layout}" if buffer.split else ""
        yield f"routine {procedure.routine.name}({', '.join(interface)})"
        for buffer, owner in procedure.owners.items():
            yield f"{_INDENT}{buffer.name} uses the device memory of {owner.name}"
        for constant in procedure.routine.constants:
            yield f"{_INDENT}const {constant.name} = {ex.show(constant.value)}"
        yield from self.block(procedure.steps)

    def block(self, steps: Iterable[ir.Step]) -> Iterator[str]:
        return _indented(line for step in steps for line in self.step(step))

    def step(self, step: ir.Step) -> Iterator[str]:
        remark = self.remarks.get(step)
        yield headline(step) + (f"  # {remark}" if remark else "")
        match step:
            case plan.Fused():
                yield from self.block(step.launches)
            case plan.Staged():
                for stage in step.stages:
                    yield from _indented([f"{stage.kind} stage", *self.block(stage.steps)])
            case ir.Loop():
                yield from self.block(step.steps)
            case ir.Branch():
                yield from self.block(step.then_steps)
                if step.else_steps:
                    yield "else"
                    yield from self.block(step.else_steps)
