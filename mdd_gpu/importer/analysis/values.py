"""The symbolic values of expressions, and the accesses that they make."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mdd_gpu.importer.analysis.terms import (
    Atom,
    Condition,
    Term,
    operation,
    terms_in,
    unknown,
)
from mdd_gpu.importer.source.syntax import (
    CType,
    Node,
    RefusedError,
    Variable,
)


@dataclass(frozen=True)
class Pointer:
    """`subscripts` has one for each axis so far; the last is the one that moves."""

    array: Variable | None  # none for an iteration's own memory
    subscripts: tuple[Term, ...] = (Term(),)
    members: tuple[str, ...] = ()  # once it is inside an element

    def moved(self, by: Term) -> Pointer:
        if self.members:
            return replace(self, members=(*self.members, "") if self.members[-1] else self.members)
        return replace(self, subscripts=(*self.subscripts[:-1], self.subscripts[-1] + by))


@dataclass(frozen=True, eq=False)
class Access:
    node: Node
    array: Variable
    subscripts: tuple[Term, ...]
    members: tuple[str, ...]  # an empty name stands for some element of an array in a struct
    reads: bool
    writes: bool
    counters: tuple[Atom, ...]  # of the loops around it
    conditions: tuple[Condition, ...]  # that are known to hold
    is_certain: bool  # whether it happens for all counters that meet those
    is_in_callee: bool
    guards: tuple[Condition, ...] = ()  # all that it happens under; a jump that may skip it is an unknown one
    call: Node | None = None  # in the loop's own text, that leads to it

    @property
    def is_unconditional(self) -> bool:
        return self.is_certain and not self.conditions


Value = Term | Pointer | None
UNSET = Pointer(None, ())


def conjuncts(condition: Condition | Term) -> Iterator[Condition]:
    assert not isinstance(condition, Term)
    inner = condition[1]
    if condition[0] == "and":
        yield from (part for each in condition[1:] for part in conjuncts(each))
    elif condition[0] == "not" and not isinstance(inner, Term) and inner[0] in ("or", "not"):
        yield from (
            part for each in inner[1:] for part in conjuncts(("not", each) if inner[0] == "or" else each)
        )
    else:
        yield condition


def chosen_term(test: Condition, first: Term, second: Term) -> Term:
    if first != second and not all(each.is_known for each in terms_in(test)):
        return unknown()
    return operation("choice", first, second, condition=test)


def merged_value(test: Condition, first: Value, second: Value, node: Node) -> Value:
    if isinstance(first, Pointer) or isinstance(second, Pointer):
        if not (
            isinstance(first, Pointer)
            and isinstance(second, Pointer)
            and (first.array, first.members) == (second.array, second.members)
        ):
            raise RefusedError("it chooses between pointers into different arrays", node)
        return replace(
            first,
            subscripts=tuple(
                chosen_term(test, *pair) for pair in zip(first.subscripts, second.subscripts, strict=False)
            ),
        )
    return chosen_term(test, first, second) if first and second else None


def check_alike(source: CType, target: CType, node: Node) -> None:
    shapes = [[(each.length, each.leaf.name) for each in of.layers[1:]] for of in (source, target)]
    is_alike = len(shapes[0]) == len(shapes[1]) and all(
        a == b or (None in (a[0], b[0]) and a[1] == b[1]) for a, b in zip(*shapes, strict=True)
    )
    if not is_alike and node.kind != "string":
        raise RefusedError("it converts a pointer to or from another type", node)


def type_worked_in(node: Node) -> CType:
    """That of `k += u` is the one that `u` is converted to."""
    is_mixed = node.kind == "assign" and node.operator not in ("<<=", ">>=")
    return node.children[1].used_as if is_mixed else node.type


def calculated(sign: str, a: Term, b: Term, of: CType) -> Term | None:
    if sign in ("<<", ">>") and 0 <= (b.constant or -1) < 31:
        sign, b = "*" if sign == "<<" else "/", Term.of(1 << b.offset)
        if sign == "/" and not of.is_unsigned:
            return chosen_term(("ge", a), operation("/", a, b), operation("/", a - b + 1, b))
    if sign == "&" and 0 < (mask := b.constant or 0) < 1 << 30 and mask & (mask + 1) == 0:
        return operation("%", operation("%", a, b + 1) + b + 1, b + 1)
    if sign in ("/", "%"):
        return operation(sign, a, b)
    result = a + b if sign == "+" else a - b if sign == "-" else a * b if sign == "*" else None
    # Unsigned products wrap on purpose, as in a hash.
    is_hash = result and of.is_unsigned and any(abs(factor) > 1 << 20 and m for m, factor in result.parts)
    return None if is_hash else result
