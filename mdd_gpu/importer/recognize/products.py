"""Recognises the sum of a matrix product in a nest with two axes.

    for i, j in parallel
        ...
        for k  target += left(i, k) * right(k, j);
        ...

`left` and `right` are any expressions of arrays that the loop does not write. There can be several terms.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import reduce

from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.liveness import Flow
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.loop_trees import mentioned_in, set_by
from mdd_gpu.importer.analysis.statements import is_assertion
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.pieces import made_at
from mdd_gpu.importer.recognize.scalars import Scalars
from mdd_gpu.importer.recognize.updates import Update, update_of
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable

_FEW = 16  # rows, columns or summands, which are not worth a library
_MOST_TERMS = 4
ADVICE = "it has a matrix product, which --regroup would hand to a library"
_NO_PRODUCT = "it is no matrix product"


@dataclass(frozen=True, eq=False)
class Operand:
    """A nest over one axis and the sum's counter, whose body ends with `slot = value`."""

    nest: Nest
    slot: Node
    value: Node


@dataclass(frozen=True, eq=False)
class Product:
    head: Head  # of the sum
    terms: list[tuple[Operand, Operand]]
    rest: Nest  # with `target += slot` in place of the sum
    slot: Node
    has_summands: Node  # that stands for the test whether the sum has any
    is_free: bool  # whether a reduction clause allows it


def find_product(whole: Nest, nest: Nest, *, is_full: bool = False) -> Product | None:
    """`is_full` says that a test of its bounds, with which a piece may start, leaves no row or column out."""
    is_plain = not (nest.scalars.reductions or nest.atomics or nest.scratch.kept or nest.scratch.slices)
    if (
        len(nest.heads) != 2
        or not is_plain
        or nest.names.addressed
        or any(map(is_assertion, nest.names.nodes))
    ):
        return None
    statements = nest.body.statements
    is_guarded = is_full and len(statements) == 1 and statements[0].kind == "if" and not statements[0].parent
    if is_guarded:
        statements = statements[0].children[1].statements
    if any(node.kind in ("continue", "break") for node in nest.body.walk()):
        return None
    for number, loop in enumerate(statements):
        try:
            if loop.kind == "for" and loop.children[3].statements:
                return _Finder(whole, nest, statements[:number], loop).product()
        except RefusedError:
            continue
    return None


def _parts(node: Node, signs: Sequence[str], sign: int = 1) -> Iterator[tuple[int, Node]]:
    """The terms of a sum, or the factors of a product, as far as they are worked out in its type."""
    if node.kind != "binary" or node.operator not in signs:
        yield sign, node
        return
    for side, own in zip(node.children, (sign, -sign if node.operator == "-" else sign), strict=True):
        yield from _parts(side, signs, own) if side.type.name == node.type.name else [(own, side)]


def _with_replaced(node: Node, old: Node, new: Node) -> Node:
    if node is old:
        return new
    children = [_with_replaced(child, old, new) for child in node.children]
    return node if children == node.children else made_at(node, node.kind, children)


class _Finder:
    def __init__(self, whole: Nest, nest: Nest, before: Sequence[Node], loop: Node) -> None:
        self.whole, self.nest, self.names, self.loop = whole, nest, nest.names, loop
        *inside, last = loop.children[3].statements
        update = update_of(last)
        if not (update and update.operator == "+" and update.target.type.name in ("float32", "float64")):
            raise RefusedError(_NO_PRODUCT)
        self.update: Update = update
        self.head = self.read_head()
        self.heads = [*nest.heads, self.head]
        self.definitions = [statement for statement in (*before, *inside) if self.is_definition(statement)]
        own = set().union(*(set_by(self.names, node) for node in (loop.children[0], *inside)))
        if (
            not set(inside) <= set(self.definitions)
            or len({head.variable.name for head in self.heads}) < len(self.heads)
            or own & mentioned_in(self.names, [update.target])
            or any((count_of(head.counter).constant or _FEW + 1) <= _FEW for head in self.heads)
        ):
            raise RefusedError(_NO_PRODUCT)
        self.own = own
        self.regroups_factors = False

    def read_head(self) -> Head:
        first, test, step, body = self.loop.children
        inside, variables = set(self.update.statement.walk()), set_by(self.names, first)
        counters = (c for access in self.nest.run.accesses if access.node in inside for c in access.counters)
        counter = next((counter for counter in counters if {counter.variable} == variables), None)
        if not (counter and counter.variable and counter.operands[2].constant) or step.operator == ",":
            raise RefusedError(_NO_PRODUCT)
        if not all(term.is_invariant for term in counter.operands) or test.has_effects():
            raise RefusedError(_NO_PRODUCT)
        return Head(self.loop, counter.variable, first, counter, (), body)

    def is_definition(self, statement: Node) -> bool:
        """It gives variables the only values that they have."""
        own, inner = set_by(self.names, statement), list(statement.walk())[1:]
        changes = [change for variable in own for change in self.names.changes.get(variable, ())]
        if statement.kind == "declarations":
            is_alone = not changes and all(declared.children for declared in statement.children)
        else:
            is_alone = statement.operator == "=" and changes == [statement]
        is_simple = all(variable.type.is_number or variable.type.kind == "pointer" for variable in own)
        return is_alone and is_simple and not any(node.is_change or node.function for node in inner)

    def head_of(self, variable: Variable) -> Head | None:
        """Loops that have become one axis may each have declared its counter."""
        declaration = variable.declaration
        outer = declaration and declaration.parent and declaration.parent.parent
        is_counter = bool(outer and outer.kind == "for" and variable in self.names.inner)
        for head in reversed(self.heads):
            if variable is head.variable or (is_counter and variable.name == head.variable.name):
                return head
        return None

    def needed_by(self, value: Node) -> tuple[list[Node], dict[Head, Variable]]:
        """The definitions and the counters that a value comes from."""
        needed, wanted = list[Node](), mentioned_in(self.names, [value])
        for definition in reversed(self.definitions):
            if (own := set_by(self.names, definition)) & wanted:
                needed.insert(0, definition)
                wanted = (wanted | mentioned_in(self.names, [definition])) - own
        counters = {}
        for variable in wanted:
            if head := self.head_of(variable):
                counters[head] = variable
            elif not self.names.is_invariant(variable) or variable in self.nest.run.private:
                raise RefusedError(_NO_PRODUCT)
        return needed, counters

    def sides(self, sign: int, term: Node) -> tuple[Node, Node]:
        """The factors that do not change along a row, and those that do."""
        of, column = self.update.target.type, self.nest.heads[1]
        if term.operator != "*" or term.kind != "binary" or term.type.name != of.name or term.has_effects():
            raise RefusedError(_NO_PRODUCT)
        factors = term.children
        if any(set(self.nest.heads) <= self.needed_by(factor)[1].keys() for factor in factors):
            factors, self.regroups_factors = [factor for _, factor in _parts(term, ["*"])], True
        found = []
        for is_right in (False, True):
            own = [factor for factor in factors if (column in self.needed_by(factor)[1]) == is_right]
            own = [
                factor if factor.type.name == of.name else made_at(term, "cast", [factor], of=of)
                for factor in own
            ]
            if not own:
                raise RefusedError(_NO_PRODUCT)
            found.append(reduce(lambda a, b: made_at(term, "binary", [a, b], "*", of), own))
        return found[0] if sign > 0 else made_at(term, "unary", [found[0]], "-", of), found[1]

    def operand(self, value: Node, axis: Head) -> Operand:
        nest, (needed, counters) = self.nest, self.needed_by(value)
        nodes = {node for part in (value, *needed) for node in part.walk()}
        run = copy(nest.run)
        run.accesses = [access for access in nest.run.accesses if access.node in nodes]
        arrays = {access.array for access in run.accesses}
        if (
            counters.keys() != {axis, self.head}
            or any(map(self.whole.is_written, arrays))
            or any(n.function for n in nodes)
        ):
            raise RefusedError(_NO_PRODUCT)
        slot = made_at(value, "name", [], of=value.type)
        body = made_at(
            self.loop, "block", [*needed, made_at(value, "assign", [slot, value], "=", value.type)]
        )
        heads = [replace(head, variable=counters[head], body=body) for head in (axis, self.head)]
        run.private = [variable for variable in nest.run.private if variable not in counters.values()]
        made = Nest(self.names, nest.clauses, heads, run, Scalars(private=list(run.private)))
        made.arrays = {
            array: [access for access in run.accesses if access.array is array] for array in arrays
        }
        return Operand(made, slot, value)

    def product(self) -> Product:
        nest, update, loop = self.nest, self.update, self.loop
        summands: list[tuple[int, Node]] = []
        for sign, operand in update.operands:
            if operand is None or operand.type.name != update.target.type.name:
                raise RefusedError(_NO_PRODUCT)
            summands += _parts(operand, ["+", "-"], sign)
        terms = [
            (self.operand(left, nest.heads[0]), self.operand(right, nest.heads[1]))
            for left, right in (self.sides(*summand) for summand in summands)
        ]
        slot, has_summands = (made_at(loop, "name", [], of=update.target.type) for _ in range(2))
        statement = made_at(loop, "assign", [update.target, slot], "+=", update.target.type)
        if count_of(self.head.counter).constant is None and not self.names.of(update.target):
            statement = made_at(loop, "if", [has_summands, statement])
        body = _with_replaced(nest.body, loop, statement)
        if len(terms) > _MOST_TERMS or self.own & Flow(self.names.of, body).exposed.keys():
            raise RefusedError(_NO_PRODUCT)
        summed, run = set(loop.walk()) - set(update.target.walk()), copy(nest.run)
        run.accesses = [access for access in run.accesses if access.node not in summed]
        rest = replace(nest, run=run, heads=[replace(head, body=body) for head in nest.heads])
        variable = self.names.of(update.target)
        reduced = (name for pragma in loop.pragmas for _, name, _ in pragma.reductions)
        is_free = bool(variable and variable.name in reduced) and not self.regroups_factors
        return Product(self.head, terms, rest, slot, has_summands, is_free)
