"""Turns what the C library's `assert` expands to back into one call, with the condition as its argument."""

from __future__ import annotations

from mdd_gpu.importer.source.syntax import VOID, Node

_FAILURES = ("__assert_fail", "__assert_rtn", "__assert", "_assert")


def restore_assertions(body: Node) -> None:
    for failure in [node for node in body.walk() if node.kind == "call" and node.name in _FAILURES]:
        test = failure.parent
        if not (test and test.kind in ("if", "choice") and test.children[-1] is failure):
            continue
        whole, around = test, list(test.ancestors())[:3]
        if test.kind == "if":  # as in (void) sizeof (...), ({ if (x) ; else fail(); })
            if [node.kind for node in around] != ["block", "other", "binary"]:
                continue
            whole = around[-1]
        condition = test.children[0]
        while condition.kind == "cast" and condition.type.kind == "bool":
            condition = condition.children[0]
        whole.kind, whole.name, whole.operator, whole.type = "call", "assert", "", VOID
        whole.children, condition.parent = [condition], whole
