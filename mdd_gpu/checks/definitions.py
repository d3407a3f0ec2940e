"""Resolves functions and custom kernels."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.values import Scope, Values, scope_of
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Type, type_variable
from mdd_gpu.support.lexer import split_names

_DEFAULT_BLOCKS = {0: (), 1: (256,), 2: (8, 32), 3: (2, 4, 32)}


def resolve_function(values: Values, function: mm.Function) -> ir.Function:
    """A generic one has variables for its types."""
    choices = ir.Choices(tuple((name, type_variable(name)) for name in type_parameters(function)))
    with values.choosing(choices.types):
        parameters = tuple(
            ir.FunctionParameter(*values.part(parameter), values.type(parameter), parameter.passing.name)
            for parameter in function.parameters
        )
        returns = result_type(values, function)
    return ir.Function(*values.part(function), returns, parameters, function.body, choices=choices)


def result_type(values: Values, element: mm.Function | mm.FunctionPort) -> Type | None:
    return None if element.returns.strip() in ("", "void") else values.type(element, "returns")


def type_parameters(element: mm.Definition) -> list[str]:
    return list(dict.fromkeys(split_names(element.typeParameters)))


def resolve_custom_kernel(values: Values, kernel: mm.CustomKernel, choices: ir.Choices) -> ir.CustomKernel:
    declared = tuple(map(values.parameter, kernel.parameters))
    members: list[mm.Named] = [*kernel.ports, *kernel.parameters, *kernel.shared, *kernel.functionPorts]
    taken = {member.name for member in members}
    ports, extents = values.ports(kernel.ports, scope_of(declared), taken)
    scope = scope_of(extents + declared)
    threads = _range(values, kernel, ports, scope)
    shared = tuple(
        ir.Array(*values.part(array), values.type(array), values.extents(array, "shape", scope, least=1))
        for array in kernel.shared
    )
    return ir.CustomKernel(
        *values.part(kernel),
        ports=ports,
        parameters=extents + declared,
        range=threads,
        indices=values.indices(kernel, len(threads), kernel.body, taken),
        block=_block(values, kernel, len(threads)),
        guard=kernel.guard,
        shared=shared,
        body=kernel.body,
        choices=choices,
    )


def _range(
    values: Values, kernel: mm.CustomKernel, ports: tuple[ir.Port, ...], scope: Scope
) -> tuple[ex.Expr, ...]:
    if not kernel.range.strip():
        port = next((port for port in ports if port.writes), next(iter(ports), None))
        shape = port.shape if port else ()
        return shape if len(shape) <= 3 else (ex.product(shape),)
    threads = values.extents(kernel, "range", scope)
    if len(threads) > 3:
        message = f"its range has {len(threads)} axes, but a grid has at most three"
        values.report.add(kernel, "launch-shape", message, feature="range")
    return threads[:3]


def _block(values: Values, kernel: mm.CustomKernel, rank: int) -> tuple[int, ...]:
    extents = values.extents(kernel, "block", {}, least=1)
    block = tuple(int(extent.value) for extent in extents if isinstance(extent, ex.Literal))
    if not extents or len(block) < len(extents):
        return _DEFAULT_BLOCKS[rank]
    if len(block) != rank:
        message = f"its block and its range must have as many axes, but have {len(block)} and {rank}"
        values.report.add(kernel, "launch-shape", message, feature="block")
        return _DEFAULT_BLOCKS[rank]
    return block
