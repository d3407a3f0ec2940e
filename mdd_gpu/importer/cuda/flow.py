"""Questions about the loops and jumps of C++."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mdd_gpu.cfront.syntax import Syntax

LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT")


def jumps(node: Syntax, caught: frozenset[str] = frozenset()) -> Iterator[Syntax]:
    """Those that leave a statement."""
    if node.kind in ("RETURN_STMT", "GOTO_STMT", "BREAK_STMT", "CONTINUE_STMT") and node.kind not in caught:
        yield node
    if node.kind in (*LOOPS, "CXX_FOR_RANGE_STMT", "SWITCH_STMT"):
        caught |= {"BREAK_STMT", "CONTINUE_STMT" if node.kind != "SWITCH_STMT" else ""}
    for child in node.children if node.kind != "LAMBDA_EXPR" else ():
        yield from jumps(child, caught)


def statements_of(body: Syntax, limit: int) -> tuple[Sequence[Syntax], int]:
    return (body.children, body.end.offset - 1) if body.kind == "COMPOUND_STMT" else ([body], limit)


def counter_of(loop: Syntax) -> tuple[Syntax, Syntax] | None:
    """The variable that a for loop starts by setting, and its first value."""
    first = loop.children[0] if loop.kind == "FOR_STMT" and len(loop.children) == 4 else None
    if first and first.kind == "DECL_STMT" and len(first.children) == 1 and first.children[0].initializer:
        return first.children[0], first.children[0].initializer
    variable = first.children[0].bare.target if first and first.sign == "=" else None
    return (variable, first.children[1]) if first and variable else None


def only_counts(function: Syntax, variable: Syntax) -> bool:
    """Whether all its uses are inside loops that start by setting it."""
    pending = [function]
    while pending:
        node = pending.pop()
        if node.kind == "DECL_REF_EXPR" and node.variable == variable.identity:
            return False
        if not (counter := counter_of(node)) or counter[0].identity != variable.identity:
            pending += node.children
    return True
