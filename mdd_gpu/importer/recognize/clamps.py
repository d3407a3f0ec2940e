"""The ways in which programs write a neighbour whose index is clamped, beside a subscript for each axis."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from mdd_gpu.importer.analysis.dependence import asked_of
from mdd_gpu.importer.analysis.terms import Atom, Term, operation, split
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import Node


def split_choices(index: Term, strides: Sequence[Term], counters: Collection[Atom]) -> list[Term]:
    """As `split`, where a choice is between whole indices, as in `north = y == 0 ? here : here - width`."""
    for atom in index.atoms:
        is_whole = atom.kind == "choice" and any(len(arm.leaves & set(counters)) > 1 for arm in atom.operands)
        if is_whole and (factor := index.factor_of(atom)).constant:
            arms = (index + (arm - Term.of(atom)) * factor for arm in atom.operands)
            first, second = (split_choices(arm, strides, counters) for arm in arms)
            return [
                operation("choice", *pair, condition=atom.condition)
                for pair in zip(first, second, strict=True)
            ]
    return split(index, strides)


def element_of(nest: Nest, access: Access) -> Node | None:
    """What stands for the element in the nest's own text, such as the call of a function that returns it."""
    call = access.call
    if not (call and call.function):
        return None if access.is_in_callee else access.node
    function = call.function
    returns = [node for node in function.nodes if node.kind == "return"]
    arrays = (nest.names.of(given) for given in call.children if not given.type.is_number)
    is_accessor = (
        returns == function.body.statements[-1:]
        and [statement.children for statement in returns] == [[access.node]]
        and function.returns.name == access.node.type.name
        and sum(other.call is call for other in nest.run.accesses) == 1
        and all(array is access.array for array in arrays)
        and not any(given.has_effects() for given in call.children)
        and not any(other.node.is_within(call) for other in nest.run.accesses)
    )
    return call if is_accessor else None


def offset_within(
    access: Access, subscript: Term, counter: Atom, offset: Term, span: tuple[int, int]
) -> Term | None:
    """If the subscript is clamped to the counter's own range: its offset, as a choice among constants.

    That range need not be the grid, whose rows may be longer. `span` has the least and the greatest offset.
    """
    own = Term.of(counter)
    first, last = counter.operands[:2] if counter.direction > 0 else counter.operands[1::-1]
    variables = (atom.variable for atom in (own + first + last).leaves | first.leaves)
    if any(not variable or variable.type.is_unsigned for variable in variables):
        return None
    if any(atom.kind != "parameter" for atom in (*first.atoms, *last.atoms)):
        return None
    clamped = offset
    for side, room, reach in ((1, last - own, span[1]), (-1, own - first, -span[0])):
        shortened = Term()
        for distance in range(1, reach):
            shortened = operation(
                "choice", Term.of(side * distance), shortened, condition=("ge", room - distance)
            )
        if reach > 0:
            clamped = operation("choice", clamped, shortened, condition=("ge", room - offset * side))
    question = asked_of(access)
    found, at, low, high = map(question.term, (subscript, own + offset, first, last))
    cases = ((f"{at} < {low}", low), (f"{at} > {high}", high), (f"{low} <= {at} <= {high}", at))
    differs = " or ".join(f"({case} and {found} != {value})" for case, value in cases)
    return clamped if question.is_empty(f"({differs})") else None
