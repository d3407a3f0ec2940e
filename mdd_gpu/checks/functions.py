"""Resolves functions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront import operators
from mdd_gpu.checks.values import Values
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import UNKNOWN, Record, Type, type_variable
from mdd_gpu.model.tree import enclosing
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
    resolved = ir.Function(*values.part(function), returns, parameters, function.body, choices=choices)
    if not (sign := function.operator.strip()):
        return resolved
    if problem := _operator_problem(function, resolved, sign):
        values.report.add(function, "operator", problem, feature="operator")
        return resolved
    return replace(resolved, operator=sign)


def _operator_problem(element: mm.Function, function: ir.Function, sign: str) -> str:
    counts = [count for count, signs in operators.SIGNS.items() if sign in signs]
    types = [parameter.type for parameter in function.parameters]
    if operators.is_update(sign):
        return f"define {sign[:-1]}, from which {sign} follows"
    if not counts:
        return f"'{sign}' is not among {' '.join(dict.fromkeys(operators.SIGNS[2] + operators.SIGNS[1]))}"
    if len(types) not in counts:
        return f"{sign} takes {' or '.join(map(str, counts))} operands, and this has {len(types)}"
    if function.choices.types or element.functionPorts:
        return "a generic function cannot be an operator"
    if not function.returns or any(parameter.passing != "value" for parameter in function.parameters):
        return "an operator takes values and returns one"
    if not any(isinstance(of, Record) or of is UNKNOWN for of in types):
        return "an operator needs a struct among its operands"
    if twin := next((other for other in _earlier(element) if _signature(other) == _signature(element)), None):
        return f"'{twin.name}' is {sign} for these types already"
    return ""


def _earlier(function: mm.Function) -> Iterator[mm.Function]:
    application = enclosing(function, mm.Application)
    return takewhile(lambda other: other is not function, application.functions if application else ())


def _signature(function: mm.Function) -> list[str]:
    return [function.operator.strip(), *(parameter.type.strip() for parameter in function.parameters)]


def result_type(values: Values, element: mm.Function | mm.FunctionPort) -> Type | None:
    return None if element.returns.strip() in ("", "void") else values.type(element, "returns")


def type_parameters(element: mm.Definition) -> list[str]:
    return list(dict.fromkeys(split_names(element.typeParameters)))
