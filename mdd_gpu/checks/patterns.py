"""Resolves patterns and stencils. Their code becomes functions, checked and generated as any other."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import stencils
from mdd_gpu.checks.operators import ready_operator
from mdd_gpu.checks.values import Values, scope_of
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, UNKNOWN
from mdd_gpu.model.tree import kind_of, unique_name
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import suggestion


def shaping_ports(kernel: mm.Kernel) -> list[mm.Port]:
    """Those of a pattern that have the shape of the elements which it goes through."""
    if isinstance(kernel, mm.Elementwise):
        return [port for port in kernel.ports if port.name not in lexer.split_names(kernel.whole)]
    if isinstance(kernel, mm.Reduce):
        return [port for port in kernel.ports if port.direction is mm.Direction.IN]
    return list(kernel.ports) if isinstance(kernel, mm.Scan) else []


def chosen_rank(kernel: mm.Kernel, connected: Mapping[mm.Port, ir.Buffer]) -> int | None:
    """None if the kernel says what its shapes are."""
    ports = shaping_ports(kernel)
    if not ports or any(port.shape.strip() for port in ports):
        return None
    return max((len(connected[port].shape) for port in ports if port in connected), default=1)


def resolve_pattern(values: Values, kernel: mm.Kernel, choices: ir.Choices) -> ir.Kernel | None:
    resolver = _Resolver(values, kernel, choices)
    if isinstance(kernel, mm.Map):
        return resolver.map(kernel)
    if isinstance(kernel, mm.Stencil):
        return resolver.stencil(kernel)
    assert isinstance(kernel, mm.Fold)
    return resolver.fold(kernel)


class _Resolver:
    def __init__(self, values: Values, kernel: mm.Kernel, choices: ir.Choices) -> None:
        self.values, self.report, self.kernel, self.choices = values, values.report, kernel, choices
        members: list[mm.Named] = [*kernel.ports, *kernel.parameters, *kernel.functionPorts]
        self.taken = {member.name for member in members}
        declared = tuple(map(values.parameter, kernel.parameters))
        ports, extents = values.ports(kernel.ports, scope_of(declared), self.taken)
        by_element, shaping = dict(zip(kernel.ports, ports, strict=True)), shaping_ports(kernel)
        self.hidden = tuple(self.extent(axis) for axis in range(choices.rank or 0))
        own_shapes = (by_element[port].shape for port in shaping if port.shape.strip())
        self.shape = next(own_shapes, tuple(size.reference for size in self.hidden))
        self.ports = {
            element: replace(port, shape=self.shape) if element in shaping and not port.shape else port
            for element, port in by_element.items()
        }
        self.visible = extents + declared
        self.parameters = self.hidden + self.visible

    def extent(self, axis: int) -> ir.Parameter:
        name = unique_name("n" if self.choices.rank == 1 else f"n{axis}", self.taken)
        self.taken.add(name)
        return ir.Parameter(self.report.keys[self.kernel], name, "", INT64)

    def refuse(self, message: str, feature: str = "") -> None:
        self.report.add(self.kernel, "pattern", message, feature=feature)

    def scalars(self, parameters: Iterable[ir.Parameter]) -> list[ir.FunctionParameter]:
        return [ir.FunctionParameter(given.key, given.name, "", given.type, "scalar") for given in parameters]

    def whole_ports(self, kernel: mm.Elementwise) -> frozenset[ir.Port] | None:
        """None if the ports make no sense."""
        kind = type(kernel).__name__.lower()
        by_name, shaping = {port.name: port for port in kernel.ports}, shaping_ports(kernel)
        for name in lexer.split_names(kernel.whole):
            if name not in by_name:
                self.refuse(f"whole names '{name}', which is no port{suggestion(name, by_name)}", "whole")
            elif by_name[name].direction is not mm.Direction.IN:
                self.refuse(
                    f"'{name}' cannot be whole, because it is written; that needs a custom kernel", "whole"
                )
        if not any(self.ports[port].writes for port in shaping):
            self.refuse(f"a {kind} needs an out or inout port")
            return None
        for element in shaping:
            if (shape := self.ports[element].shape) != self.shape and ex.is_valid(*shape, *self.shape):
                wanted = f"[{ex.show_list(self.shape)}]"
                message = f"the {kind} goes through {wanted}; to index another shape, name this port in whole"
                self.report.add(element, "pattern", message, feature="shape")
        return frozenset(port for element, port in self.ports.items() if element not in shaping)

    def stencil(self, kernel: mm.Stencil) -> ir.Stencil | None:
        if (whole := self.whole_ports(kernel)) is None:
            return None
        ports, rank = tuple(self.ports.values()), len(self.shape)
        if not stencils.check_fields(self.values, kernel, [port for port in ports if port not in whole]):
            return None
        parameters = stencils.port_parameters(self.values, ports, whole, self.taken)
        indices = self.values.indices(kernel, rank, kernel.body, self.taken)
        parameters += self.scalars(
            [*self.parameters, *(ir.Parameter("", name, "", INT64) for name in indices)]
        )
        part, choices = self.values.part(kernel), self.choices
        update = ir.Function(*part, None, tuple(parameters), kernel.body, "update", choices=choices)
        edges = stencils.edges(self.values, kernel, rank)
        read = [port for port in ports if port.reads and port not in whole]
        outside = stencils.outside(self.values, kernel, read if "constant" in edges else [], self.visible)
        settings = edges, outside, stencils.schedules(self.values, kernel)
        return ir.Stencil(
            *part, ports, self.parameters, self.shape, whole, indices, update, *settings, choices=choices
        )

    def map(self, kernel: mm.Map) -> ir.Map | None:
        if (whole := self.whole_ports(kernel)) is None:
            return None
        indices = self.values.indices(kernel, len(self.shape), kernel.body, self.taken)
        parameters = [
            ir.FunctionParameter(
                port.key,
                port.name,
                "",
                port.type,
                "read" if port in whole else "reference" if port.writes else "constant",
            )
            for port in self.ports.values()
        ]
        parameters += self.scalars(
            [*self.parameters, *(ir.Parameter("", name, "", INT64) for name in indices)]
        )
        part, choices = self.values.part(kernel), self.choices
        element_code = ir.Function(*part, None, tuple(parameters), kernel.body, "element", choices=choices)
        ports = tuple(self.ports.values())
        return ir.Map(
            *part, ports, self.parameters, self.shape, whole, indices, element_code, choices=choices
        )

    def fold(self, kernel: mm.Fold) -> ir.Fold | None:
        directions = {port.direction: port for port in kernel.ports}
        if len(kernel.ports) != 2 or set(directions) != {mm.Direction.IN, mm.Direction.OUT}:
            self.refuse(f"a {type(kernel).__name__.lower()} needs one in port and one out port")
            return None
        source, result = self.ports[directions[mm.Direction.IN]], self.ports[directions[mm.Direction.OUT]]
        if source.type is not result.type and UNKNOWN not in (source.type, result.type):
            types = f"'{source.name}' is {source.type.name} and '{result.name}' is {result.type.name}"
            self.refuse(f"its ports need one type, but {types}; convert in a map before it")
        axis = self.axis(kernel) if isinstance(kernel, mm.Reduce) else None
        shape = self.shape
        if isinstance(kernel, mm.Reduce):
            shape = () if axis is None else shape[:axis] + shape[axis + 1 :]
        if result.shape and result.shape != shape and ex.is_valid(*shape, *result.shape):
            message = f"the result has shape [{ex.show_list(shape)}]; say so, or leave the shape empty"
            self.report.add(
                result.key,
                "pattern",
                message,
                feature="shape",
                fix=self.report.setting(result.key, "shape", "", "Leave it empty"),
            )
        result = replace(result, shape=shape)
        ports = tuple(source if port.key == source.key else result for port in self.ports.values())
        operator, neutral, commutative = self.operator(kernel, source)
        fields = (
            *self.values.part(kernel),
            ports,
            self.parameters,
            source,
            result,
            operator,
            neutral,
            commutative,
        )
        if isinstance(kernel, mm.Scan):
            return ir.Scan(*fields, kernel.exclusive, choices=self.choices)
        return ir.Reduce(*fields, axis, choices=self.choices)

    def axis(self, kernel: mm.Reduce) -> int | None:
        if not kernel.axis.strip():
            return None
        axis, rank = self.values.expression(kernel, "axis", {}, INT64), len(self.shape)
        if isinstance(axis, ex.Literal) and -rank <= axis.value < rank:
            return int(axis.value) % rank
        if ex.is_valid(axis):
            self.refuse(f"there is no axis {kernel.axis.strip()} in an input of rank {rank}", "axis")
        return None

    def operator(self, kernel: mm.Fold, source: ir.Port) -> tuple[ir.Function, ir.Function, bool]:
        is_own = bool(lexer.code_tokens(kernel.body))
        body, neutral = kernel.body, kernel.identity.strip().rstrip(";")
        if is_own and (not neutral or "\n" in neutral):
            self.refuse("its own operator needs an identity on one line, such as 0 for a sum", "identity")
            neutral = "{}"
        elif not is_own:
            ready = ready_operator(kernel.operator.name, source.type)
            if ready is None and source.type is not UNKNOWN:
                self.refuse(
                    f"{kernel.operator.name} does not combine {source.type.name}; give it a body", "operator"
                )
            if neutral:
                message = f"its identity is not used: with no body, the operator is {kernel.operator.name}"
                self.report.add(kernel, "pattern", message, severity="warning", feature="identity")
            body, neutral = ready or ("return b;", "{}")
        for scalar in self.visible:
            if scalar.name in ("a", "b"):
                message = f"'{scalar.name}' is one of the two values that the {kind_of(kernel)} combines"
                self.report.add(scalar.key, "duplicate-name", message, feature="name")
        pair = [ir.FunctionParameter("", name, "", source.type, "value") for name in "ab"]
        scalars = tuple(self.scalars(self.visible))
        made = partial(
            ir.Function, self.report.keys[kernel], kernel.name, "", source.type, choices=self.choices
        )
        return (
            made((*pair, *scalars), body, "operator", "body" if is_own else ""),
            made(scalars, f"return {neutral};", "identity", "identity" if is_own else ""),
            kernel.commutative or not is_own,
        )
