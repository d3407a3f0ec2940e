"""Refuses an expression of C++ in which one operand changes what another uses, under any of its names.

C++ orders the operands of an assignment, a subscript, a shift and a call in braces, and a kernel's language
may not. A reference that has become a copy would also miss what the other arguments do to its place.
Two pointers or references from outside the loop count as apart, since the run checks that.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import permutations

from mdd_gpu.importer.source.syntax import Function, Node, RefusedError, Variable, callees, root_of


def _bases(node: Node) -> Iterator[Variable]:
    """The variables that hold a place, or through which a place or a pointer is reached."""
    if node.variable:
        yield node.variable
    is_part = node.kind in ("address", "member", "literal")
    for operand in node.children:
        if is_part or not operand.type.is_number:
            yield from _bases(operand)


def _changed_in(function: Function) -> Iterator[Variable]:
    """What it changes beyond its own variables, also in its calls, or the pointers to that."""
    for node in (node for each in (function, *callees(function.body)) for node in each.nodes):
        own = root_of(node.children[0]).variable if node.is_change else None
        if node.fills_memory or (node.is_change and (own is None or own.is_lasting)):
            yield from _bases(node.children[0])


class OperandOrder:
    def __init__(self, nodes: Iterable[Node]) -> None:
        """`nodes` are those of a loop and of the functions that it calls."""
        self.sources: dict[Variable, list[Variable]] = {}  # of what a reference or a pointer is given
        for node in nodes:
            for variable, value in node.given_pointers():
                self.sources.setdefault(variable, []).extend(_bases(value))

    def check(self, node: Node, where: str) -> None:
        is_ordered = node.kind in ("call", "assign", "index") or node.operator in ("<<", ">>")
        for first, second in permutations(node.children if is_ordered and node.file.is_cpp else (), 2):
            if changed := list(self._changed_by(first)):
                used = self._used_by(second, is_target=node.kind == "assign" and second is node.children[0])
                if shared := next((variable for variable in changed if variable in used), None):
                    reason = f"one operand changes '{shared.name}', which another uses{where}"
                    raise RefusedError(reason, node, "work them out in statements of their own")

    def _with_sources(self, variables: Iterable[Variable]) -> list[Variable]:
        found = list(dict.fromkeys(variables))
        for variable in found:
            found += [
                source for source in dict.fromkeys(self.sources.get(variable, ())) if source not in found
            ]
        return found

    def _changed_by(self, value: Node) -> Iterator[Variable]:
        """Or the pointers through which it changes something."""
        for node in value.walk():
            if node.is_change:
                place = node.children[0]
                own = root_of(place).variable
                yield from [own] if own else self._with_sources(_bases(place))
            elif node.function:
                reached = self._with_sources(_changed_in(node.function))
                yield from (variable for variable in reached if variable.is_lasting)
                pairs = zip(node.function.parameters, node.children, strict=False)
                lent = (given for to, given in pairs if to.type.kind == "pointer" and to in reached)
                yield from self._with_sources(base for given in lent for base in _bases(given))

    def _used_by(self, value: Node, *, is_target: bool) -> list[Variable]:
        """The target of an assignment only needs what tells where it is."""
        named = [node.variable for node in value.walk() if node.variable][is_target:]
        in_callees = (node.variable for function in callees(value) for node in function.nodes)
        return self._with_sources([*named, *(each for each in in_callees if each and each.is_lasting)])
