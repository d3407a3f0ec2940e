"""Finds the index arithmetic that nothing needs once elements have become ports."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import Node, Variable


def needless_statements(nest: Nest, replaced: Mapping[Node, str], kept: Collection[Variable]) -> set[Node]:
    """`kept` are variables that the replacements use."""
    names = nest.names
    spare = {
        each for each in (*names.inner, *nest.scalars.private) if each.type.kind in ("int", "pointer")
    } - {*kept, *names.addressed}

    def is_needless(node: Node) -> bool:
        if node.kind in ("declare", "assign", "step"):
            variable = node.variable or names.of(node.children[0])
            return variable in spare and not any(
                each.has_effects() for each in node.children[node.kind != "declare" :]
            )
        if node.kind == "if":
            return not node.children[0].has_effects() and all(map(is_needless, node.children[1:]))
        return node.kind in ("block", "declarations") and all(map(is_needless, node.children))

    def visit(node: Node, dropped: set[Node]) -> Iterator[Variable]:
        in_head = node.parent and (
            node.parent.kind in ("for", "binary", "case", "default")
            or (node.parent.parent and node.parent.parent.kind == "for" and node.kind == "declare")
        )
        if (node.kind == "declare" or node.is_statement) and not in_head and is_needless(node):
            dropped.add(node)
        elif variable := node not in replaced and names.of(node):
            yield variable
        elif node not in replaced:
            yield from (each for child in node.children for each in visit(child, dropped))

    while True:
        dropped: set[Node] = set()
        if not (needed := spare & set(visit(nest.body, dropped))):
            return dropped
        spare -= needed
