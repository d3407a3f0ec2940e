"""Resolves functions."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.values import Values
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Type, type_variable
from mdd_gpu.support.lexer import split_names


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
