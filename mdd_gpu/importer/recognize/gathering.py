"""Checks that a loop only gathers in a variable, as its `reduction` clause says.

A kernel starts the variable anew in every iteration, and OpenMP once in every thread. Both give the same only
if each change is `total = total OPERATOR value`, and nothing else looks at the total.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdd_gpu.importer.recognize.updates import comparison, conjuncts, extreme_of, picked, update_of
from mdd_gpu.importer.source.syntax import Node, PassedOverError, Variable

_ON_FLAGS = ({"|", "||"}, {"&", "&&"})  # an update with one of a pair suits a clause with the other
_IDEMPOTENT = ("|", "||", "&", "&&", "min", "max")


def check_gathering(nodes: Sequence[Node], total: Variable, operator: str, *, is_exact: bool = False) -> None:
    """`nodes` include those of called functions. `is_exact` asks that the clause changes no value."""
    places = list(_places(nodes, total, set()))
    changes = [
        user for place in places if (user := place.parent) and user.is_change and user.children[0] is place
    ]
    explained = {use for change in changes for use in _uses(change, operator, is_exact=is_exact)}
    if operator in _IDEMPOTENT and not is_exact:
        explained.update(_raised_flags(changes, operator))
    if stray := next((place for place in places if place not in explained), None):
        raise PassedOverError(
            f"it uses '{total.name}' in another way than its clause reduction({operator}) says", stray
        )


def _places(nodes: Sequence[Node], variable: Variable, followed: set[Variable]) -> Iterator[Node]:
    """The numbers in it that the code names, also through pointers; and pointers that cannot be followed."""
    followed.add(variable)
    for place in (node for node in nodes if node.kind == "name" and node.variable is variable):
        while (user := place.parent) and _leads_on(user, place):
            place = user  # noqa: PLW2901
        if not (alias := _alias(place)):
            yield place
        elif alias not in followed:
            yield from _places(nodes, alias, followed)


def _leads_on(user: Node, place: Node) -> bool:
    is_moved = user.kind == "binary" and user.type.is_address
    return user.kind == "address" or (place.type.is_address and (user.kind == "index" or is_moved))


def _alias(pointer: Node) -> Variable | None:
    user = pointer.parent
    if not (user and pointer.type.is_address):
        return None
    if user.kind == "call" and user.function:
        return dict(zip(user.children, user.function.parameters, strict=False)).get(pointer)
    return user.variable if user.kind == "declare" else None


def _uses(change: Node, operator: str, *, is_exact: bool) -> Sequence[Node]:
    """Of its target, if the change gathers with the operator."""
    target = change.children[0]
    if update := update_of(change):
        used = update.operator.removeprefix("f")
        is_alike = {used, operator} in _ON_FLAGS and (target.type.kind == "bool" or not is_exact)
        return update.uses if used == operator or is_alike else ()
    if change.kind == "step":
        return [target] if operator == "+" and target.type.kind != "bool" and _is_dropped(change) else ()
    if not _is_dropped(change):
        return ()
    if change.operator == "/=":
        return [target] if operator == "*" and target.type.kind == "float" else ()
    if change.operator != "=":
        return ()
    uses = _folded(change.children[1], target, operator) or _tests_of_extreme(change, operator)
    return [target, *uses] if uses else ()


def _is_dropped(value: Node) -> bool:
    """As in `is_odd && count++;`"""
    user = value.parent
    if user and (user.kind == "choice" or user.operator in ("&&", "||")) and user.children[0] is not value:
        return _is_dropped(user)
    return value.is_statement


def _folded(value: Node, total: Node, operator: str) -> list[Node]:
    """The uses of a total in a value that is the total with something gathered in it."""
    if value.equals(total):
        return [value]
    parts = value.children
    for part in parts:
        is_choice = value.kind == "choice"
        chosen = picked(parts[0], parts[1], parts[2], part.equals) if is_choice else extreme_of(part, value)
        if chosen and chosen[0].operator == operator:
            found = [_folded(use, total, operator) for use in chosen[2]]
            if all(found):
                return [use for uses in found for use in uses]
    if value.kind == "choice":
        arms = [_folded(arm, total, operator) for arm in parts[1:]]
        return [*arms[0], *arms[1]] if all(arms) else []
    if value.type.kind != total.type.kind or (value.type.kind == "int" and value.type.size < total.type.size):
        return []
    called = value.name.removesuffix("f") if value.kind == "call" and not value.function else ""
    sign = value.operator if value.kind == "binary" else ""
    if value.kind == "cast" or sign == operator or called == f"f{operator}":
        carriers = parts
    elif (operator, sign) == ("+", "-") or ((operator, sign) == ("*", "/") and total.type.kind == "float"):
        carriers = parts[:1]
    else:
        carriers = parts[2:] if (operator, called) == ("+", "fma") else []
    return next(filter(None, (_folded(part, total, operator) for part in carriers)), [])


def _tests_of_extreme(assignment: Node, operator: str) -> list[Node]:
    """The uses of a total in the tests of `if (value > total) total = value;`"""
    total, value = assignment.children
    uses = []
    for outer in assignment.ancestors():
        if outer.kind == "block" and len(outer.statements) == 1:
            continue
        if outer.kind != "if" or len(outer.children) != 2:
            break
        tests = filter(None, (comparison(test, total.equals) for test in conjuncts(outer.children[0])))
        uses += [
            use
            for sign, offered, use in tests
            if offered.equals(value) and operator == ("min" if "<" in sign else "max")
        ]
    return uses


def _raised_flags(changes: Sequence[Node], operator: str) -> list[Node]:
    """The targets of `found = 1`, where it does not matter how many threads do that."""
    stores = [
        change
        for change in changes
        if change.operator == "=" and change.children[1].kind == "number" and _is_dropped(change)
    ]
    values = {store.children[1].value for store in stores}
    is_final = {bool(value) for value in values} == {operator == "||"} and operator in ("||", "&&")
    is_the_only_change = len(values) == 1 and len(stores) == len(changes)
    return [store.children[0] for store in stores] if is_final or is_the_only_change else []
