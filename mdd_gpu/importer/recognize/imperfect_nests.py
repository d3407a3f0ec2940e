"""Makes one nest of two loops between which some values are worked out, as in `up = y - 1`."""

from __future__ import annotations

from dataclasses import replace

from mdd_gpu.importer.analysis.liveness import Flow, is_live_after
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.source.syntax import LOOPS, Node, RefusedError, callees


def sunk_into(names: Names, outer: Node, inner: Head) -> Head:
    """`inner` ends the body `outer`. It gets the statements before it, to repeat in every iteration."""
    if not (before := outer.statements[:-1]):
        return inner
    moved = replace(outer, kind="block", children=before, parent=None)
    nodes, inside = list(moved.walk()), list(inner.loop.walk())
    called = [node for function in callees(moved) for node in function.nodes]
    held = {names.of(each.children[0]) for each in nodes if each.is_change}
    declared = {each.variable for each in nodes if each.kind == "declare" and each.variable}
    varying = {
        variable
        for variable, changes in names.changes.items()
        if any(each in nodes or each in inside for each in changes)
    }
    own = {each for each in held if each} | declared
    if (
        None in held  # an element
        or any(each.pragmas or each.kind in (*LOOPS, "break", "continue", "switch") for each in nodes[1:])
        or any(each.kind in LOOPS or (each.is_change and not names.of(each.children[0])) for each in called)
        or (varying - declared) & Flow(names.of, moved).exposed.keys()
        or any(
            each.operator != "=" and names.of(each.children[0]) not in declared
            for each in nodes
            if each.is_change
        )
        or own & names.addressed
        or any(each.type.kind == "array" for each in own)
        or any(each.is_change and names.holder(each.children[0]) in own for each in inside)
        or any(is_live_after(names.program, each, names.root) for each in own - names.inner)
        or _names_in(nodes)
        & {each.variable.name for each in inside if each.kind == "declare" and each.variable}
    ):
        raise RefusedError("the statements before it cannot be repeated", inner.loop)
    return replace(inner, body=replace(moved, children=[*before, *inner.body.statements]))


def _names_in(nodes: list[Node]) -> set[str]:
    return {each.variable.name for each in nodes if each.variable}
