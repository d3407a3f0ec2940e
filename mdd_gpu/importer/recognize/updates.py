"""Recognises statements that add to a value, or keep the least or greatest of some."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mdd_gpu.importer.source.syntax import CType, Node

_FLIPPED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_EXTREMES = {"fmin": "fmin", "fminf": "fmin", "fmax": "fmax", "fmaxf": "fmax"}


class Pick(NamedTuple):
    """`value SIGN target ? value : target`, or with the two results exchanged."""

    sign: str
    takes_nan: bool = False  # as the exchanged form does; the value after a NaN then replaces it

    @property
    def operator(self) -> str:
        return "min" if ("<" in self.sign) != self.takes_nan else "max"

    def spelled(self, target: str, value: str) -> str:
        results = f"{target} : {value}" if self.takes_nan else f"{value} : {target}"
        return f"{value} {self.sign} {target} ? {results}"


@dataclass(frozen=True)
class Update:
    statement: Node
    target: Node
    operator: str  # one of OpenMP's, or fmin or fmax
    operands: tuple[tuple[int, Node | None], ...]  # each with its sign; None stands for 1
    uses: tuple[Node, ...]  # of the target, in the statement
    pick: Pick | None = None  # of a conditional extreme


def update_of(node: Node) -> Update | None:
    """For an assignment whose value is dropped."""
    if (
        not (node.is_change and node.is_statement and node.children[0].type.is_number)
        or node.children[0].has_effects()
    ):
        return None
    target = node.children[0]
    if node.kind == "step":
        return Update(node, target, "+", ((1 if "+" in node.operator else -1, None),), (target,))
    value = node.children[1]
    if node.operator != "=":
        found = node.operator[:-1].replace("-", "+"), [(-1 if node.operator == "-=" else 1, value)], [target]
    elif chosen := extreme_of(target, value):
        return Update(node, target, chosen[0].operator, ((1, chosen[1]),), (target, *chosen[2]), chosen[0])
    else:
        operator = (
            _EXTREMES.get(value.name, "")
            if value.kind == "call" and not value.function
            else value.operator.replace("-", "+") * (value.kind == "binary")
        )
        parts = list(_chain(value, operator, 1))
        own = [each for sign, each in parts if each.equals(target) and sign > 0]
        if len(own) != 1:
            return None
        found = operator, [each for each in parts if each[1] is not own[0]], [target, *own]
    operator, operands, uses = found
    is_logical, is_extreme = operator in ("&&", "||"), operator in ("fmin", "fmax")
    if operator not in ("+", "*", "&", "|", "^") and not (is_logical or is_extreme):
        return None
    truncates = (
        target.type.kind != "float"
        and not is_logical
        and any(each.type.kind == "float" for _, each in operands)
    )
    narrows = is_extreme and any(
        each.type.size < target.type.size for each in uses[-1].ancestors() if each.name in _EXTREMES
    )
    if truncates or narrows or (is_logical and any(each.has_effects() for _, each in operands)):
        return None
    if (
        target.type.kind == "bool"
        and not (is_logical or operator == "|" or all(each.type.kind == "bool" for _, each in operands))
    ) or (target.type.kind == "bool" and operator == "+"):
        return None
    return Update(node, target, operator, tuple(operands), tuple(uses))


def may_fail(value: Node) -> bool:
    """Whether some data could make working it out crash, or never end."""
    for node in value.walk():
        divides = (
            node.operator in ("/", "%") and node.type.kind == "int" and node.children[1].kind != "number"
        )
        gathers = node.kind == "index" and any(inner.kind == "index" for inner in node.children[1].walk())
        if divides or gathers or (node.kind == "call" and node.function):
            return True
    return False


def _chain(node: Node, operator: str, sign: int) -> Iterator[tuple[int, Node]]:
    own = (
        _EXTREMES.get(node.name)
        if node.kind == "call"
        else node.operator.replace("-", "+")
        if node.kind == "binary"
        else None
    )
    if own != operator:
        yield sign, node
        return
    yield from _chain(node.children[0], operator, sign)
    yield from _chain(node.children[1], operator, -sign if node.operator == "-" else sign)


def fits(value: CType, target: CType) -> bool:
    """Whether comparing with a target, and assigning to it, keep a value as it is."""
    if value.kind == target.kind and value.is_unsigned == target.is_unsigned:
        return value.size <= target.size
    return value.kind != "float" and value.size < target.size and not target.is_unsigned


def comparison(test: Node, is_target: Callable[[Node], bool]) -> tuple[str, Node, Node] | None:
    """`value < target` or the like, whichever way round it is written: the sign, the value and the target."""
    if test.kind != "binary" or test.operator not in _FLIPPED:
        return None
    left, right = test.children
    if is_target(right):
        return test.operator, left, right
    return (_FLIPPED[test.operator], right, left) if is_target(left) else None


def extreme_of(target: Node, value: Node) -> tuple[Pick, Node, list[Node]] | None:
    """`value` picks the lesser or the greater of the target and something else."""
    if value.kind == "call" and value.function and len(value.children) == 2:
        function, own = value.function, [each.equals(target) for each in value.children]
        types = {each.name for each in (function.returns, *(each.type for each in function.parameters))}
        parts = _selection(function.body.statements)
        if parts and own.count(True) == 1 and types == {target.type.name}:
            mine, other = (function.parameters[own.index(each)] for each in (True, False))
            found = picked(*parts, lambda node: node.variable is mine)
            if found and found[1].variable is other:
                return found[0], value.children[own.index(False)], [value.children[own.index(True)]]
    if value.kind == "choice" and (
        found := picked(value.children[0], value.children[1], value.children[2], target.equals)
    ):
        is_monotonic = fits(found[1].type, target.type) or found[1].type.kind == target.type.kind == "float"
        return found if is_monotonic else None
    return None


def _selection(statements: list[Node]) -> tuple[Node, Node, Node] | None:
    """The test and the two results of a function that only chooses."""
    if len(statements) == 1 and statements[0].kind == "return" and statements[0].children[0].kind == "choice":
        test, first, second = statements[0].children[0].children
        return test, first, second
    if not statements or statements[0].kind != "if":
        return None
    arms = [each for arm in statements[0].children[1:] for each in arm.statements] + statements[1:]
    if [each.kind for each in arms] != ["return"] * 2 or len(statements[0].children[1].statements) != 1:
        return None
    return statements[0].children[0], arms[0].children[0], arms[1].children[0]


def picked(
    test: Node, first: Node, second: Node, is_target: Callable[[Node], bool]
) -> tuple[Pick, Node, list[Node]] | None:
    if not (found := comparison(test, is_target)) or found[1].has_effects():
        return None
    sign, value, use = found
    for taken, kept, takes_nan in ((first, second, False), (second, first, True)):
        if taken.equals(value) and is_target(kept):
            return Pick(sign, takes_nan), value, [use, kept]
    return None


def conjuncts(test: Node) -> list[Node]:
    return [part for each in test.children for part in conjuncts(each)] if test.operator == "&&" else [test]
