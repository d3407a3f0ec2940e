"""Gives `v.size()` a variable. A reference to a vector gets one beside it, as a pointer would in C."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mdd_gpu.importer.source.cpp.nodes import (
    SIZE,
    adopt,
    become,
    declaration,
    forget_nodes,
    made,
    mention,
)
from mdd_gpu.importer.source.syntax import LOOPS, Node, Variable

if TYPE_CHECKING:
    from mdd_gpu.importer.source.sources import Program

UNKNOWN_SIZE = "std::vector::size"


class Sizes:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.words = {word for file in program.files.values() for word in re.findall(r"\w+", file.text)}
        self.owners = {given: function for function in program.functions for given in function.parameters}
        self.calls = [node for node in program.nodes() if node.kind == "call" and node.function]

    def resolve(self) -> None:
        nodes = list(self.program.nodes())
        for node in reversed(nodes):
            if node.kind == "size":
                held = node.children[0]
                become(node, self.size_of(held, node) or made("call", SIZE, node, held, name=UNKNOWN_SIZE))
        for node in nodes:
            if node.is_swap and node.children[-1].type.cpp == "vector":
                self.note_swap(node)
        for function in self.program.functions:
            forget_nodes(function)

    def note_swap(self, swap: Node) -> None:
        """Any size that the loops around it use may be that of one of the two."""
        around = [outer for outer in swap.ancestors() if outer.kind in LOOPS]
        used = [node.variable for loop in around[-1:] for node in loop.children[-1].walk()]
        sizes = dict.fromkeys(size for size in used if size and size.container)
        changes = [made("step", SIZE, swap, mention(size, swap), operator="x++") for size in sizes]
        adopt(swap, [*swap.children, *changes])

    def size_of(self, held: Node, at: Node) -> Node | None:
        is_row = held.kind == "index" and held.children[0].type.cpp == "vector"
        if not (found := _path(held.children[0] if is_row else held)):
            return None
        root, text = found
        read = [root]
        if is_row:
            for part in held.children[1].walk():
                if part.kind not in ("name", "number", "binary") or (
                    part.variable and part.variable.is_addressed
                ):
                    return None
                read += filter(None, [part.variable])
        for variable in read:  # which the tree no longer shows
            variable.is_read_aside = True
        spelled = f"mdd_row_length({text})" if is_row else f"{text}.size()"
        if spelled not in root.derived:
            name = re.findall(r"\w+", text)[-1] + ("_row_length" if is_row else "_size")
            while name in self.words:
                name += "_"
            size = root.derive(name, SIZE, "expression", spelled)
            size.container, size.is_row_length = root, is_row
            size.condition = " && ".join(
                [root.spelled] * root.may_be_null + [f"mdd_is_even({text})"] * is_row
            )
            if text == root.spelled and not is_row:
                self.pass_on(root, size)
        return mention(root.derived[spelled], at)

    def pass_on(self, vector: Variable, size: Variable) -> None:
        def given(held: Node) -> Node:
            return self.size_of(held, held) or made("call", SIZE, held, name=UNKNOWN_SIZE)

        if function := self.owners.get(vector):
            position = function.parameters.index(vector)
            function.parameters.append(size)
            calls = [call for call in self.calls if call.function is function]
            blanks = [made("empty", SIZE, call) for call in calls]
            for call, blank in zip(calls, blanks, strict=True):  # first, since a recursion may add more
                adopt(call, [*call.children, blank])
            for call, blank in zip(calls, blanks, strict=True):
                become(blank, given(call.children[position]))
        elif (bound := vector.declaration) and bound.parent and bound.children:
            is_reference = bound.operator != "object" and not vector.is_lasting
            if is_reference:
                declared = declaration(size, given(bound.children[0]), bound)
                adopt(bound.parent, [*bound.parent.children, declared])


def _path(node: Node) -> tuple[Variable, str] | None:
    """The variable that a vector is reached from, and how the host code spells that."""
    if node.kind == "name" and node.variable:
        return node.variable, node.variable.spelled
    if node.kind == "member" and (outer := _path(node.children[0])):
        return outer[0], f"{outer[1]}.{node.name}"
    pointer = node.children[0].variable if node.kind == "index" and node.operator == "*" else None
    if pointer and pointer.spelled.startswith("(&"):
        return pointer, pointer.spelled[2:-1]
    return (pointer, f"(*{pointer.spelled})") if pointer else None
