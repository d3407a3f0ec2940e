"""Makes one nest of two loops between which some values are worked out, as in `up = y - 1`.

Declarations move inward with them. That of the inner loop's counter goes, as the kernel declares its axes.
"""

from __future__ import annotations

from dataclasses import replace

from mdd_gpu.importer.analysis.liveness import Flow, is_live_after
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.source.syntax import LOOPS, Node, RefusedError, Variable, callees


def sunk_into(names: Names, outer: Node, inner: Head) -> Head:
    """`inner` ends the body `outer`. It gets the statements before it, to repeat in every iteration."""
    if not (before := _without_declaration(outer.statements[:-1], inner.variable)):
        return inner
    moved = replace(outer, kind="block", children=before, parent=None)
    nodes, inside = list(moved.walk()), list(inner.loop.walk())
    called = [node for function in callees(moved) for node in function.nodes]
    held = {names.of(node.children[0]) for node in nodes if node.is_change}
    declared = {node.variable for node in nodes if node.kind == "declare" and node.variable}
    varying = {
        variable
        for variable, changes in names.changes.items()
        if any(change in nodes or change in inside for change in changes)
    }
    own = {variable for variable in held if variable} | declared
    changed_inside = {names.holder(node.children[0]) for node in inside if node.is_change}
    if (
        None in held  # an element
        or any(node.pragmas or node.kind in (*LOOPS, "break", "continue", "switch") for node in nodes[1:])
        or any(node.kind in LOOPS or (node.is_change and not names.of(node.children[0])) for node in called)
        or (varying - declared) & Flow(names.of, moved).exposed.keys()
        or any(
            node.operator != "=" and names.of(node.children[0]) not in declared
            for node in nodes
            if node.is_change
        )
        or any(each.fills_memory for each in (*nodes, *called))
        or own & names.addressed
        or any(variable.type.kind == "array" for variable in own)
        or any(variable.type.members for variable in own if variable in changed_inside)
        or own & changed_inside & Flow(names.of, inner.body).exposed.keys()
        or any(is_live_after(names.program, variable, names.root) for variable in own - names.inner)
        or {node.variable.name for node in nodes if node.variable}
        & {
            inner.variable.name,
            *(node.variable.name for node in inside if node.kind == "declare" and node.variable),
        }
    ):
        raise RefusedError("the statements before it cannot be repeated", inner.loop)
    return replace(inner, body=replace(moved, children=[*before, *inner.body.statements]))


def _without_declaration(statements: list[Node], counter: Variable) -> list[Node]:
    kept = []
    for statement in statements:
        if statement.kind != "declarations":
            kept.append(statement)
            continue
        others = [
            declared
            for declared in statement.children
            if declared.variable is not counter or any(value.has_effects() for value in declared.children)
        ]
        if others:
            kept.append(statement if others == statement.children else replace(statement, children=others))
    return kept
