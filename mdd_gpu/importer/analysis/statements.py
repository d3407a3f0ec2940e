"""The statements that a kernel does not take as they stand: assertions, and arms that can never run."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator

from mdd_gpu.importer.source.syntax import Function, Node

_COMPARISONS = {
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt},
    **{">": operator.gt, "<=": operator.le, ">=": operator.ge},
}


def is_assertion(node: Node) -> bool:
    return node.kind == "call" and node.name == "assert" and not node.function and node.is_statement


def asserted(assertion: Node) -> list[Node]:
    """What has to hold. A kernel's pointers are never null, and neither is the string in `x && "why"`."""
    found, pending = [], [assertion.children[0]]
    while pending:
        test = pending.pop()
        if test.operator == "&&":
            pending += reversed(test.children)
        elif not _is_not_null(test):
            found.append(test)
    return found


def _is_not_null(test: Node) -> bool:
    if test.operator == "!=":
        sides = [side for side in test.children if not _is_null(side)]
        return len(sides) == 1 and _is_not_null(sides[0])
    return test.type.is_address and test.kind in ("name", "string")


def _is_null(node: Node) -> bool:
    return _is_null(node.children[0]) if node.kind == "cast" else node.value == 0


def _constant(node: Node) -> int | None:
    """Of a test that is made of numbers which are not negative."""
    value = node.variable.constant if node.variable else node.value
    if isinstance(value, int):
        return value if value >= 0 else None
    if node.operator not in ("!", "&&", "||", *_COMPARISONS):
        return None
    first, last = _constant(node.children[0]), _constant(node.children[-1])
    if first is None:
        return None
    if node.operator in ("&&", "||"):
        decisive = first if bool(first) == (node.operator == "||") else last
        return None if decisive is None else int(bool(decisive))
    if node.operator == "!":
        return int(not first)
    return None if last is None else int(_COMPARISONS[node.operator](first, last))


def dead_arm(choice: Node) -> Node | None:
    """That of `if (DEBUG) printf(...);`. One with no call does no harm, and is left as the user has it."""
    holds = _constant(choice.children[0]) if choice.kind == "if" else None
    arms = [] if holds is None else choice.children[2:] if holds else choice.children[1:2]
    kinds = {node.kind for arm in arms for node in arm.walk()}
    return arms[0] if "call" in kinds and not kinds & {"case", "default", "label"} else None


def live_nodes(
    root: Node, arguments: Callable[[Node], list[Node]] = lambda call: call.children
) -> Iterator[Node]:
    """In the order of the text, without what a kernel leaves out."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        dead = dead_arm(node)
        children = node.children
        if node.kind == "call":
            children = asserted(node) if is_assertion(node) else arguments(node)
        pending += (child for child in reversed(children) if child is not dead)


def live_callees(root: Node) -> list[Function]:
    """At any depth."""
    found: dict[Function, None] = {}
    pending = [root]
    while pending:
        for node in live_nodes(pending.pop()):
            if node.kind == "call" and node.function and node.function not in found:
                found[node.function] = None
                pending.append(node.function.body)
    return list(found)
