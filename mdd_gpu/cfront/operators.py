"""The operators that a model's functions stand for. Each calls its function, and some follow from others:

function add(a: Vec, b: Vec) -> Vec operator(+)         a + b, and a += b
function same(a: Vec, b: Vec) -> bool operator(==)      a == b, and a != b
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.ir import program as ir

_ARITHMETIC = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")
# By the number of operands.
SIGNS = {1: ("+", "-", "!", "~"), 2: (*_ARITHMETIC, "==", "!=", "<", "<=", ">", ">=")}


class Overload(NamedTuple):
    head: str
    value: str
    is_derived: bool = False


class Meaning(NamedTuple):
    name: str  # of the model's function
    is_derived: bool


def is_operator(name: str) -> bool:
    return name.startswith("operator") and not name.isidentifier()


def is_update(sign: str) -> bool:
    return sign.endswith("=") and sign[:-1] in _ARITHMETIC


def signature(function: ir.Function, sign: str = "") -> tuple[str, ...]:
    return sign or function.operator, *(parameter.type.c for parameter in function.parameters)


def overloads(function: ir.Function, others: Iterable[ir.Function]) -> list[Overload]:
    if not (function.operator and function.returns):
        return []
    sign, *types = signature(function)
    result = function.returns.c
    names = [name + "_" * (name == function.name) for name in ("left", "right")[: len(types)]]
    declared = ", ".join(f"{of} {name}" for of, name in zip(types, names, strict=True))
    call = f"{function.name}({', '.join(names)})"
    found = [Overload(f"{result} operator{sign}({declared})", call)]
    if types[1:] and sign in _ARITHMETIC and result == types[0]:
        head = f"{result} &operator{sign}=({result} &{names[0]}, {types[1]} {names[1]})"
        found.append(Overload(head, f"{names[0]} = {call}", True))
    if sign == "==" and result == "bool" and signature(function, "!=") not in map(signature, others):
        found.append(Overload(f"bool operator!=({declared})", f"!{call}", True))
    return found


def declarations(function: ir.Function, others: Iterable[ir.Function]) -> list[str]:
    """For libclang, with a note of what each means."""
    return [
        f'__attribute__((annotate("{"=" * overload.is_derived}{function.name}"))) {overload.head};'
        for overload in overloads(function, others)
    ]


def function_of(declaration: Syntax) -> Meaning | None:
    notes = (child.name for child in declaration.children if child.kind == "ANNOTATE_ATTR")
    return next((Meaning(note.lstrip("="), note.startswith("=")) for note in notes), None)
