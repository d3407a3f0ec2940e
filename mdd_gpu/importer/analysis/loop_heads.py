"""Reads the head of a for loop: its counter, and the values that this takes."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from mdd_gpu.importer.analysis.ranges import interval, range_of
from mdd_gpu.importer.analysis.terms import Atom, Term
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable, comma_parts

_UNCONDITIONAL = ("block", "declarations", "declare", "assign", "binary", "unary", "cast", "index", "member")
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "!=": "!="}


@dataclass(frozen=True, eq=False)
class Head:
    loop: Node
    variable: Variable
    start: Node
    counter: Atom
    needs: tuple[Term, ...]  # that must not be negative, for the counter to mean what C does
    body: Node

    @property
    def first(self) -> Term:
        return self.counter.operands[0]

    @property
    def limit(self) -> Term:
        return self.counter.operands[1]

    @property
    def step(self) -> Term:
        return self.counter.operands[2]

    @property
    def is_plain(self) -> bool:
        """Whether it counts 0, 1, 2 and so on."""
        return (self.first.constant, self.step.constant) == (0, 1)


def read_head(names: Names, loop: Node, value: Callable[[Node, Variable, Term], Term]) -> Head:
    """`value` works out an expression, with a value for the counter."""
    first, test, step, body = loop.children
    first, step = _counting_part(names, first, loop), _counting_part(names, step, loop)
    declared = first.children[0] if first.kind == "declarations" and len(first.children) == 1 else None
    variable = (
        declared.variable if declared else names.of(first.children[0]) if first.operator == "=" else None
    )
    if variable is None or not (declared or first).children:
        raise RefusedError("its head does not start one counter")
    if variable.type.kind != "int" or variable.type.size < 4 or variable in names.addressed:
        raise RefusedError(f"its counter '{variable.name}' is not a plain int or a wider integer")
    if change := next((each for each in names.changes.get(variable, ()) if each.is_within(body)), None):
        raise RefusedError(f"its body changes the counter '{variable.name}'", change)
    if test.kind != "binary" or test.operator not in _MIRRORED or test.children[0].used_as.kind != "int":
        raise RefusedError(
            "its test is not one comparison of integers, so the number of iterations is not known ahead"
        )
    start, own = (declared or first).children[-1], Atom("unknown")
    begin, (left, right) = value(start, variable, Term.of(own)), test.children
    is_countdown = step.kind == "empty" and left.operator == "x--" and names.of(left.children[0]) is variable
    if start.has_effects() or right.has_effects() or (left.has_effects() and not is_countdown):
        raise RefusedError("its head has side effects")
    if is_countdown:  # as in i-- > 0
        sides, stride, begin = [Term.of(own) + 1], Term.of(-1), begin - 1
    else:
        sides = [value(left, variable, Term.of(own))]
        stride = _stride(names, step, variable, lambda node: value(node, variable, Term.of(own)), own)
    sides.append(value(right, variable, Term.of(own)))
    gap = sides[0] - sides[1]
    factor = gap.factor_of(own).constant or 0
    bound, sign = (Term.of(own) - gap * factor), test.operator if factor > 0 else _MIRRORED[test.operator]
    direction = stride.sign if sign == "!=" else 1 if "<" in sign else -1
    if (
        abs(factor) != 1
        or own in bound.leaves | stride.leaves
        or (sign == "!=" and abs(stride.constant or 0) != 1)
    ):
        raise RefusedError("its test does not compare the counter with a bound")
    if stride.constant is not None and stride.sign != direction:
        raise RefusedError("its counter moves away from its bound")
    limit = bound if sign in ("<=", ">=") else bound - direction
    needs = [stride * direction - 1, *[(limit - begin) * direction + 1] * (sign == "!=")]
    if left.used_as.is_unsigned or variable.type.is_unsigned:
        needs += [begin + is_countdown, limit + (1 if direction > 0 else 0 if is_countdown else stride)]
        # Nothing may wrap, from the first test to the last.
        values = [(side, left.used_as) for side in sides] + [(Term.of(own) + is_countdown, variable.type)]
        for (term, of), at in itertools.product(values, (begin, limit + stride)):
            tested = term.substituted({own: at})
            in_range = [tested, Term.of(range_of(of)[1]) - tested] if of.size < 8 else [tested]
            if of.is_unsigned and tested.is_known:
                needs += (each for each in in_range if interval(each)[0] < 0)
    elif sign != "!=" and (((limit - begin) * direction).constant or 0) < 0:
        raise RefusedError("it has no iterations, because its counter starts beyond its bound")
    counter = Atom("counter", variable, (begin, limit, stride), direction=direction)
    return Head(
        loop,
        variable,
        start,
        counter,
        tuple(each for each in needs if each.constant is None or each.offset < 0),
        body,
    )


def companions(names: Names, head: Head) -> dict[Variable, int]:
    """What moves by one in every iteration, like the pointer in `*to++ = 0`, and in which direction."""
    loop, found = head.loop, {}
    if abs(head.step.constant or 0) != 1 or any(each.kind == "continue" for each in loop.walk()):
        return {}
    for variable, changes in names.changes.items():
        own = [each for each in changes if each.is_within(loop) and not each.is_within(loop.children[0])]
        if len(own) != 1 or own[0].kind != "step" or variable is head.variable or variable in names.addressed:
            continue
        around = list(itertools.takewhile(lambda each: each is not loop, own[0].ancestors()))
        is_always = not own[0].is_within(loop.children[1]) and all(
            each.kind in _UNCONDITIONAL and each.operator not in ("&&", "||") for each in around
        )
        is_outer = not (variable.declaration and variable.declaration.is_within(head.body))
        if is_always and is_outer and variable.type.size >= 4 and names.of(own[0].children[0]) is variable:
            found[variable] = 1 if "+" in own[0].operator else -1
    return found


def _counting_part(names: Names, part: Node, loop: Node) -> Node:
    """Of `i = 0, sum = 0` or `i++, k += 2`. The rest must set plain variables that the count does not use."""
    parts = comma_parts(part)
    used = {names.of(each) for each in loop.children[1].walk()}
    own = [each for each in parts if each.is_change and names.of(each.children[0]) in used]
    if len(parts) == 1 or len(own) != 1:
        return part
    variable = names.of(own[0].children[0])
    counting = (each for head in loop.children[0:3:2] for each in comma_parts(head))
    used |= {
        names.of(node)
        for each in counting
        if each.is_change and names.of(each.children[0]) is variable
        for node in each.walk()
    }
    is_plain = all(
        each.is_change
        and each.children[0].kind == "name"
        and names.of(each.children[0]) not in used | names.addressed
        and all(node.kind in ("name", "number", "binary", "unary") for node in list(each.walk())[1:])
        for each in parts
        if each is not own[0]
    )
    return own[0] if is_plain else part


def _stride(names: Names, step: Node, variable: Variable, value: Callable[[Node], Term], own: Atom) -> Term:
    if (
        step.is_change
        and names.of(step.children[0]) is variable
        and not any(each.has_effects() for each in step.children)
    ):
        if step.kind == "step":
            return Term.of(1 if "+" in step.operator else -1)
        if step.operator in ("+=", "-=", "=") and step.children[1].type.kind == "int":
            amount = value(step.children[1])
            return (
                amount - Term.of(own)
                if step.operator == "="
                else amount * (1 if "+" in step.operator else -1)
            )
    raise RefusedError("its counter does not move by a fixed step")
