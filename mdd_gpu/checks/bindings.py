"""Matches a step's buffers and arguments with the ports and parameters of what it runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.broadcasting import as_repeated, broadcast, can_stretch
from mdd_gpu.checks.lengths import Lengths
from mdd_gpu.checks.values import Scope, Values
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import UNKNOWN
from mdd_gpu.model.tree import describe, find_all, siblings
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Fix


@dataclass(frozen=True)
class Signature:
    ports: Mapping[ir.Port, ir.Side]
    parameters: tuple[ir.Parameter, ...]
    name: str
    cut: tuple[ir.Port, ...] = ()  # of which it may fill less than their shape
    pattern: ir.Pattern | None = None  # if it is one, which may broadcast


class Bound(TypedDict):
    """The fields that every Invocation has."""

    key: str
    name: str
    doc: str
    accesses: tuple[ir.Access, ...]
    buffers: tuple[ir.Buffer, ...]
    arguments: tuple[ex.Expr, ...]
    requirements: tuple[ir.Requirement, ...]
    counted: frozenset[ir.Buffer]
    lengths: tuple[tuple[ir.Buffer, ex.Expr], ...]
    cut: tuple[ir.Buffer, ...]


def _declared_broadcasts(pattern: ir.Pattern | None) -> list[ir.Broadcast]:
    """Of the ports that declare a smaller shape than the pattern's."""
    if pattern is None:
        return []
    ports = (
        port for port in pattern.ports if port not in pattern.whole and can_stretch(port.shape, pattern.shape)
    )
    return [found for port in ports if (found := broadcast(port, port.shape, pattern.shape))]


def _is_spare(given: mm.Element) -> bool:
    """Whether a wrong binding or argument can go, without another value taking the place of the one meant."""
    if isinstance(given, mm.Binding):
        return all(other.buffer is given.buffer for other in siblings(given) if other.port is given.port) or (
            given.port is None
        )
    step = given.eContainer()
    assert isinstance(given, mm.Argument) and isinstance(step, mm.Launch | mm.Call)
    definition = step.kernel if isinstance(step, mm.Launch) else step.routine
    parameters = list(definition.parameters) if definition else []
    if given.parameter in parameters:
        return all(
            other.value == given.value for other in step.arguments if other.parameter is given.parameter
        )
    filled = {argument.parameter for argument in step.arguments}
    return not any(parameter.default.strip() and parameter not in filled for parameter in parameters)


def _truncates(buffer: ir.Buffer, other: ir.Array) -> bool:
    """Whether its initialiser could lose a fraction in the other's type."""
    tokens = lexer.code_tokens(buffer.initializer)
    is_plain = all(token.text.isdigit() or token.text in (*buffer.indices, *"+-*{}") for token in tokens)
    return not is_plain and getattr(other.type, "category", "") in ("int", "bool")


class Binder:
    """Works for the steps of one routine."""

    def __init__(self, values: Values, buffers: Mapping[mm.Buffer, ir.Buffer]) -> None:
        self.values = values
        self.report = values.report
        self.buffers = buffers
        self.by_name = {buffer.name: buffer for buffer in buffers.values()}
        self.lengths = Lengths()

    def host_reads(self, *expressions: ex.Expr | None) -> tuple[ir.Access, ...]:
        return ir.host_reads(self.by_name, *expressions)

    def buffer(self, element: mm.Element, feature: str) -> ir.Buffer | None:
        buffer = getattr(element, feature)
        if buffer is None:
            self.report.missing_reference(element, feature)
        elif buffer not in self.buffers:
            message = f"{describe(buffer)} belongs to another routine"
            self.report.add(element, "dangling-reference", message, feature=feature)
        return self.buffers.get(buffer)

    def unresolved(self, step: mm.Step) -> ir.Step:
        """Stands in for a step with an error. It might write its buffers, so no further error follows."""
        buffers = [
            self.buffers[b.buffer]
            for b in find_all(step, mm.Binding)
            if b.buffer and b.buffer in self.buffers
        ]
        accesses = tuple(ir.Access(buffer, side, False, True) for buffer in buffers for side in ir.SIDES)
        return ir.Step(*self.values.part(step), accesses)

    def bind(
        self, step: mm.BoundStep, signature: Signature, scope: Scope, given: Scope | None = None
    ) -> tuple[Bound, tuple[ir.Broadcast, ...]]:
        bound = self._buffers(step, signature)
        self._check_conflicts(step, bound)
        fitting, flexible = {}, self._flexible(signature, bound)
        for port, (binding, buffer) in bound.items():
            alike = replace(port, shape=buffer.shape) if port in flexible else port
            if self.check_alike(binding, buffer, alike, f"port '{port.name}'"):
                fitting[port] = binding, buffer
            if port.writes:
                self.check_writable(binding, buffer, signature.ports[port])
            if isinstance(step, mm.Call) and buffer.is_constant and signature.ports[port] == ir.DEVICE:
                message = f"'{buffer.name}' is in constant memory, so '{port.name}' must be there too"
                self.report.add(binding, "constant-memory", message)
        values: dict[str, ex.Expr] = {**(given or {}), **self._arguments(step, signature, scope)}
        in_use = self._learn_extents(
            {port: buffer for port, (_, buffer) in fitting.items() if port not in flexible}, values
        )
        arguments = tuple(self._value(step, signature, slot, values, scope) for slot in signature.parameters)
        values |= {  # a shape has to follow from the value as the parameter holds it
            slot.name: ex.Literal(slot.type.rounded(value.value)) if isinstance(value, ex.Literal) else value
            for slot, value in zip(signature.parameters, arguments, strict=True)
            if slot.type.category == "float"
        }
        written = values | in_use
        broadcasts = _declared_broadcasts(signature.pattern)
        requirements: list[ir.Requirement] = []
        lengths: list[tuple[ir.Buffer, ex.Expr]] = []
        for port, (binding, buffer) in fitting.items():
            wanted = [ex.substitute(extent, values if port.reads else written) for extent in port.shape]
            if port in signature.cut:
                self.lengths.count(buffer)
            seen = buffer
            own = buffer.shape_in_use if buffer in self.lengths.counted else buffer.shape
            if port in flexible and (repeated := self._broadcast(port, own, wanted)):
                broadcasts.append(repeated)
                seen = replace(buffer, shape=tuple(as_repeated(repeated, own, wanted)))
                wanted = wanted[len(wanted) - len(own) :]
            elif len(own) != len(wanted):
                continue  # a wrong extent has been reported
            elif port.reads and wanted:
                seen = self._as_read(binding, buffer, wanted[0])
            elif wanted and (length := self._new_length(binding, buffer, wanted)):
                lengths.append((buffer, length))
            requirements += (  # a run has no line to show, so it names the step
                replace(need, subject=f"{need.subject} of '{signature.name}'") if signature.name else need
                for need in self.compare_extents(binding, seen, wanted, f"port '{port.name}'")
            )
        accesses = self.host_reads(*arguments) + tuple(
            ir.Access(buffer, signature.ports[port], port.reads, port.writes)
            for port, (_, buffer) in bound.items()
        )
        distinct = {(need.found, need.wanted): need for need in reversed(requirements)}
        return Bound(
            key=self.report.keys[step],
            name=step.name,
            doc=step.doc,
            accesses=accesses,
            buffers=tuple(buffer for _, buffer in bound.values()),
            arguments=arguments,
            requirements=tuple(reversed(distinct.values())),
            counted=frozenset(buffer for _, buffer in fitting.values() if buffer in self.lengths.counted),
            lengths=tuple(lengths),
            cut=tuple(fitting[port][1] for port in signature.cut if port in fitting),
        ), tuple(broadcasts)

    def _flexible(
        self, signature: Signature, bound: Mapping[ir.Port, tuple[mm.Binding, ir.Buffer]]
    ) -> set[ir.Port]:
        """The ports that follow the others' shape. One whose length depends on the data sets it instead."""
        return {
            port
            for port, (_, buffer) in bound.items()
            if signature.pattern and port in signature.pattern.flexible
            if len(buffer.shape) + (buffer in self.lengths.counted) <= len(port.shape)
        }

    def _broadcast(
        self, port: ir.Port, own: Sequence[ex.Expr], wanted: Sequence[ex.Expr]
    ) -> ir.Broadcast | None:
        """A fixed length beside one that depends on the data is more likely a mistake, and is warned of."""
        is_full = len(own) == len(wanted) and own[:1] != (ex.Literal(1),)
        return None if is_full and self.lengths.depend_on_data(wanted[:1]) else broadcast(port, own, wanted)

    def _learn_extents(
        self, bound: Mapping[ir.Port, ir.Buffer], values: dict[str, ex.Expr]
    ) -> dict[str, ex.Expr]:
        """The first port that has an extent tells its value, and a length in use goes before any room.

        Returns the lengths that arguments stand for, such as a select's count. A run compares the two.
        """
        counted = [port for port, buffer in bound.items() if port.reads and buffer in self.lengths.counted]
        in_use: dict[str, ex.Expr] = {}
        for port in (*counted, *bound):
            shape = bound[port].shape_in_use if port in counted else bound[port].shape
            for extent, actual in zip(port.shape, shape, strict=True):
                if isinstance(extent, ex.Name):
                    given = values.setdefault(extent.name, actual)
                    if self.lengths.depend_on_data([actual]) and any(
                        name.is_buffer for name in ex.names_in(given)
                    ):
                        in_use.setdefault(extent.name, actual)
        return in_use

    def _as_read(self, binding: mm.Binding, buffer: ir.Buffer, wanted: ex.Expr) -> ir.Buffer:
        """With the shape that a port sees. A length that has to be a fixed one seldom will be."""
        is_counted, message = buffer in self.lengths.counted, ""
        if is_counted and not any(name.is_buffer for name in ex.names_in(wanted)):
            message = (
                f"the length of '{buffer.name}' depends on the data, but the port needs {ex.show(wanted)}; "
                "give its first extent a name that nothing else has"
            )
        elif not is_counted and self.lengths.depend_on_data([wanted]):
            message = (
                f"'{buffer.name}' has a fixed length, but the port needs {ex.show(wanted)}; "
                "select it too, or fill it in a step that reads a buffer of that length"
            )
        if message and ex.is_valid(wanted):
            self.report.add(binding, "data-length", message, severity="warning")
        return replace(buffer, shape=buffer.shape_in_use) if is_counted else buffer

    def _new_length(self, binding: mm.Binding, buffer: ir.Buffer, wanted: list[ex.Expr]) -> ex.Expr | None:
        """For an out port that is to have this shape. What only has to fit the room is taken out of it."""
        if self.lengths.depend_on_data(wanted[1:]):
            shape = ex.show_list(wanted)
            message = f"'{buffer.name}' would be [{shape}], but only the first axis can depend on the data"
            self.report.add(binding, "data-length", message)
        length = wanted[0]
        if self.lengths.depend_on_data([length]):
            self.lengths.count(buffer)
            wanted[0] = buffer.shape[0]
        return length if buffer in self.lengths.counted else None

    def _target(self, element: mm.Element, feature: str, valid: Mapping[str, object], seen: set[str]) -> str:
        """The key of the port or parameter that a binding or argument is for; empty if it is wrong."""
        target = getattr(element, feature)
        key = self.report.keys.get(target, "")
        removal = Fix("Remove it", "delete", self.report.keys[element]) if _is_spare(element) else None
        if target is None:
            self.report.missing_reference(element, feature, removal)
        elif key not in valid:
            message = f"{describe(target)} is not a {feature} of what this step runs"
            self.report.add(element, "dangling-reference", message, feature=feature, fix=removal)
        elif key in seen:
            self.report.add(element, "conflicting-ports", f"the {feature} is given twice", fix=removal)
        else:
            seen.add(key)
            return key
        return ""

    def _buffers(
        self, step: mm.BoundStep, signature: Signature
    ) -> dict[ir.Port, tuple[mm.Binding, ir.Buffer]]:
        ports = {port.key: port for port in signature.ports}
        seen: set[str] = set()
        found = {}
        for binding in step.bindings:
            if (key := self._target(binding, "port", ports, seen)) and (
                buffer := self.buffer(binding, "buffer")
            ):
                found[key] = binding, buffer
        for key, port in ports.items():
            if key not in seen:
                fix = Fix(f"Connect a buffer to {port.name}", "connect", self.report.keys[step], key)
                self.report.add(step, "unbound-port", f"port '{port.name}' has no buffer", fix=fix)
        return {port: found[key] for key, port in ports.items() if key in found}

    def _arguments(self, step: mm.BoundStep, signature: Signature, scope: Scope) -> dict[str, ex.Expr]:
        parameters = {parameter.key: parameter for parameter in signature.parameters}
        seen: set[str] = set()
        found = {}
        for argument in step.arguments if isinstance(step, mm.Invocation) else ():
            if key := self._target(argument, "parameter", parameters, seen):
                name, scalar = parameters[key].name, parameters[key].type
                found[name] = self.values.expression(argument, "value", scope, scalar, name)
        return found

    def _value(
        self,
        step: mm.Step,
        signature: Signature,
        parameter: ir.Parameter,
        values: dict[str, ex.Expr],
        scope: Scope,
    ) -> ex.Expr:
        """The argument for a parameter. Completes `values` with it."""
        name = parameter.name
        from_shape = any(parameter.reference in port.shape for port in signature.ports)
        if name not in values and from_shape:
            values[name] = ex.INVALID  # the port that it would come from has been reported
        elif name not in values:
            values[name] = parameter.fallback or ex.INVALID
            is_known = name in self.values.with_constants(scope)
            title = f"Pass the routine's {name}" if is_known else f"Add the parameter {name} to the routine"
            fix = Fix(title, "supply", self.report.keys[step], parameter.key)
            if parameter.default is None:
                self.report.add(step, "missing-argument", f"parameter '{name}' has no value", fix=fix)
            elif name in scope:
                message = (
                    f"parameter '{name}' takes its default, {parameter.default}, not the routine's value"
                )
                self.report.add(step, "missing-argument", message, severity="warning", fix=fix)
        try:
            return ex.convert(values[name], parameter.type, name)
        except ex.ExpressionError as error:
            self.report.add(step, "type-mismatch", str(error))
            return ex.INVALID

    def _check_conflicts(self, step: mm.Step, bound: Mapping[ir.Port, tuple[mm.Binding, ir.Buffer]]) -> None:
        first: dict[ir.Buffer, ir.Port] = {}
        for port, (_, buffer) in bound.items():
            earlier = first.setdefault(buffer, port)
            if earlier is not port and (earlier.writes or port.writes):
                message = (
                    f"buffer '{buffer.name}' is bound to both '{earlier.name}' and '{port.name}', and is "
                    "written through one of them; use one inout port, or a second buffer"
                )
                self.report.add(step, "conflicting-ports", message)

    def check_writable(self, element: mm.Element, buffer: ir.Buffer, side: ir.Side) -> None:
        if buffer.reads and not buffer.writes:
            fix = self.report.setting(buffer.key, "role", "inout", f"Make {buffer.name} inout")
            self.report.add(
                element, "write-to-input", f"it changes '{buffer.name}', which is an input", fix=fix
            )
        elif buffer.is_constant and side == ir.DEVICE:
            fix = self.report.setting(buffer.key, "memory", "default")
            message = f"it changes '{buffer.name}', which is in constant memory"
            self.report.add(element, "constant-memory", message, fix=fix)

    def check_alike(self, element: mm.Element, buffer: ir.Buffer, other: ir.Array, words: str) -> bool:
        """Checks type and rank, and tells whether the extents can be compared."""
        if buffer.type is not other.type and UNKNOWN not in (buffer.type, other.type):
            fix = self.report.setting(
                buffer.key, "type", other.type.name, f"Make {buffer.name} {other.type.name}"
            )
            message = f"buffer '{buffer.name}' is {buffer.type.name}, but {words} is {other.type.name}"
            self.report.add(element, "type-mismatch", message, fix=None if _truncates(buffer, other) else fix)
        if len(buffer.shape) != len(other.shape) and ex.is_valid(*buffer.shape, *other.shape):
            message = (
                f"buffer '{buffer.name}' has rank {len(buffer.shape)}, [{ex.show_list(buffer.shape)}], "
                f"but {words} has rank {len(other.shape)}, [{ex.show_list(other.shape)}]"
            )
            self.report.add(element, "rank-mismatch", message)
        return len(buffer.shape) == len(other.shape)

    def compare_extents(
        self, element: mm.Element, buffer: ir.Buffer, shape: Sequence[ex.Expr], words: str
    ) -> list[ir.Requirement]:
        """Reports extents that cannot be equal, and returns those that only a run can compare."""
        requirements = []
        for axis, (found, wanted) in enumerate(zip(buffer.shape, shape, strict=True)):
            if not ex.is_valid(found, wanted) or found == wanted:
                continue
            subject = (
                f"axis {axis} of '{buffer.name}'" if len(shape) > 1 else f"the length of '{buffer.name}'"
            )
            try:
                wanted = ex.simplify(wanted)  # noqa: PLW2901
            except ex.ExpressionError as error:
                self.report.add(element, "expression", f"in the shape of {words}: {error}")
                continue
            gap = ex.difference(found, wanted)
            if gap is None:
                requirements.append(ir.Requirement(found, wanted, f"{subject} for {words}"))
            elif gap:
                message = f"{subject} is {ex.show(found)}, but {words} needs {ex.show(wanted)}"
                self.report.add(element, "shape-mismatch", message)
        return requirements
