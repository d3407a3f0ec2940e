"""Resolves a Reduce or a Scan. Its operator and identity become functions, checked as any other."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import FLOAT32, INT64, UNKNOWN, Record, Scalar, Type
from mdd_gpu.model.tree import kind_of
from mdd_gpu.ops.fold.kernels import Fold, Reduce, Scan
from mdd_gpu.ops.fold.operators import ready_operator
from mdd_gpu.support import lexer

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

# The ready operators on a struct: the sign that each needs, and its value. Of equal ones the first is kept.
_BY_SIGN = {
    **{
        "sum": ("+", "a + b"),
        "product": ("*", "a * b"),
        "min": ("<", "b < a ? b : a"),
        "max": ("<", "a < b ? b : a"),
    },
    **{"bitAnd": ("&", "a & b"), "bitOr": ("|", "a | b"), "bitXor": ("^", "a ^ b")},
}
_FROM_ZERO = ("sum", "bitOr", "bitXor")


def resolve_fold(resolver: KernelResolver, kernel: mm.Fold) -> Fold | None:
    directions = {port.direction: port for port in kernel.ports}
    if len(kernel.ports) != 2 or set(directions) != {mm.Direction.IN, mm.Direction.OUT}:
        resolver.refuse(f"a {resolver.kind} needs one in port and one out port")
        return None
    source, result = resolver.ports[directions[mm.Direction.IN]], resolver.ports[directions[mm.Direction.OUT]]
    accumulator = _accumulator(kernel, source.type, result.type)
    if result.type not in (source.type, accumulator) and UNKNOWN not in (source.type, result.type):
        types = f"'{source.name}' is {source.type.name} and '{result.name}' is {result.type.name}"
        resolver.refuse(f"its ports need one type, but {types}; convert in a map before it")
    axis = _axis(resolver, kernel)
    shape = resolver.shape
    if isinstance(kernel, mm.Reduce):
        shape = () if axis is None else shape[:axis] + shape[axis + 1 :]
    if result.shape and result.shape != shape and ex.is_valid(*shape, *result.shape):
        message = f"the result has shape [{ex.show_list(shape)}]; say so, or leave the shape empty"
        resolver.report.add(
            result.key,
            "pattern",
            message,
            feature="shape",
            fix=resolver.report.setting(result.key, "shape", "", "Leave it empty"),
        )
    result = replace(result, shape=shape)
    ports = tuple(source if port.key == source.key else result for port in resolver.ports.values())
    operator, neutral, commutative = _operator(resolver, kernel, accumulator)
    as_pattern = *resolver.part, ports, resolver.parameters, resolver.shape, frozenset([result]), (), None
    fields = *as_pattern, source, result, operator, neutral, commutative
    if isinstance(kernel, mm.Scan):
        return Scan(*fields, axis if len(shape) > 1 else None, kernel.exclusive, choices=resolver.choices)
    return Reduce(*fields, axis, choices=resolver.choices)


def _accumulator(kernel: mm.Fold, source: Type, result: Type) -> Type:
    """In float16, a sum of ones would stop at 2048."""
    is_arithmetic = kernel.operator.name in ("sum", "product") and not lexer.code_tokens(kernel.body)
    is_half = isinstance(source, Scalar) and source.is_half
    return FLOAT32 if is_half and (is_arithmetic or result is FLOAT32) else source


def _axis(resolver: KernelResolver, kernel: mm.Fold) -> int | None:
    if not kernel.axis.strip():
        return None
    axis, rank = resolver.values.expression(kernel, "axis", {}, INT64), len(resolver.shape)
    if isinstance(axis, ex.Literal) and -rank <= axis.value < rank:
        return int(axis.value) % rank
    if ex.is_valid(axis):
        resolver.refuse(f"there is no axis {kernel.axis.strip()} in an input of rank {rank}", "axis")
    return None


def _has_operator(resolver: KernelResolver, sign: str, of: Type) -> bool:
    """Whether a function of the model is that sign for two of a struct."""
    return isinstance(of, Record) and any(
        function.operator.strip() == sign
        and [parameter.type.strip() for parameter in function.parameters] == [of.name] * 2
        and function.returns.strip() == ("bool" if sign == "<" else of.name)
        for function in resolver.report.document.application.functions
    )


def _operator(resolver: KernelResolver, kernel: mm.Fold, of: Type) -> tuple[ir.Function, ir.Function, bool]:
    is_own = bool(lexer.code_tokens(kernel.body))
    body, neutral = kernel.body, kernel.identity.strip().rstrip(";")
    sign, by_sign = _BY_SIGN[kernel.operator.name]
    is_overloaded = not is_own and _has_operator(resolver, sign, of)
    if is_overloaded:
        body = f"return {by_sign};"
        if "\n" in neutral or not (neutral or kernel.operator.name in _FROM_ZERO):
            resolver.refuse(
                f"the {kernel.operator.name} of {of.name} needs an identity on one line", "identity"
            )
        neutral = neutral if neutral and "\n" not in neutral else "{}"
    elif is_own and (not neutral or "\n" in neutral):
        resolver.refuse("its own operator needs an identity on one line, such as 0 for a sum", "identity")
        neutral = "{}"
    elif not is_own:
        ready = ready_operator(kernel.operator.name, of)
        if ready is None and of is not UNKNOWN:
            remedy = f", or give the struct a function that is its {sign}" if isinstance(of, Record) else ""
            message = f"{kernel.operator.name} does not combine {of.name}; give it a body{remedy}"
            resolver.refuse(message, "operator")
        if neutral:
            message = f"its identity is not used: with no body, the operator is {kernel.operator.name}"
            resolver.report.add(kernel, "pattern", message, severity="warning", feature="identity")
        body, neutral = ready or ("return b;", "{}")
    for scalar in resolver.visible:
        if scalar.name in ("a", "b"):
            message = f"'{scalar.name}' is one of the two values that the {kind_of(kernel)} combines"
            resolver.report.add(scalar.key, "duplicate-name", message, feature="name")
    pair = [ir.FunctionParameter("", name, "", of, "value") for name in "ab"]
    scalars = tuple(resolver.scalars(resolver.visible))
    made = partial(ir.Function, resolver.report.keys[kernel], kernel.name, "", of, choices=resolver.choices)
    return (
        made((*pair, *scalars), body, "operator", "body" if is_own else ""),
        made(scalars, f"return {neutral};", "identity", "identity" if is_own or is_overloaded else ""),
        kernel.commutative or not (is_own or is_overloaded),
    )
