"""A struct with pointers in it cannot go to the device. So a function gets the members that it uses instead.

    double at(const Grid *g, int i) { return g->cells[i * g->step]; }     at(&grid, k)
    double at(const double *g_cells, int g_step, int i) { ... }           at(grid.cells, grid.step, k)

The program's tree stays as it is. The new arguments are nodes of their own, whose parent is the call.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mdd_gpu.importer.analysis.statements import live_nodes
from mdd_gpu.importer.source.syntax import INT, CType, Function, Node, Variable

_Steps = tuple[Node, ...]  # members and dereferences, from the inside out


def _holds_pointers(of: CType) -> bool:
    members = (member for _, member, _ in of.leaf.members)
    return any(
        any(layer.kind == "pointer" for layer in each.layers) or _holds_pointers(each) for each in members
    )


class StructParameters:
    def __init__(self) -> None:
        self.members: dict[Node, Variable] = {}  # the places in functions that have become parameters
        self._taken: dict[Function, dict[Variable, dict[Variable, _Steps]]] = {}
        self._arguments: dict[Node, list[Node]] = {}

    def parameters(self, function: Function) -> list[Variable]:
        taken = self._take_apart(function)
        return [part for whole in function.parameters for part in taken.get(whole, [whole])]

    def arguments(self, call: Node) -> list[Node]:
        function = call.function
        if not function or len(call.children) != len(function.parameters):
            return call.children
        if call not in self._arguments:
            taken, found = self._take_apart(function), list[Node]()
            for whole, argument in zip(function.parameters, call.children, strict=True):
                if whole in taken:
                    found += (_applied(steps, argument, call) for steps in taken[whole].values())
                else:
                    found.append(argument)
            self._arguments[call] = found
        return self._arguments[call]

    def is_taken_apart(self, call: Node, position: int) -> bool:
        return bool(call.function and call.function.parameters[position] in self._take_apart(call.function))

    def nodes(self, root: Node) -> Iterator[Node]:
        """Those that a kernel has, with the new arguments."""
        return live_nodes(root, self.arguments)

    def _take_apart(self, function: Function) -> dict[Variable, dict[Variable, _Steps]]:
        if function not in self._taken:
            self._taken[function] = {}  # for a recursion
            wholes = [
                each
                for each in function.parameters
                if len(each.type.layers) <= 2 and _holds_pointers(each.type)
            ]
            nodes = list(self.nodes(function.body)) if wholes else []
            for whole in wholes:
                uses = [_steps_from(node) for node in nodes if node.variable is whole]
                if all(uses):
                    self._taken[function][whole] = self._parts(whole, uses)
        return self._taken[function]

    def _parts(self, whole: Variable, uses: Sequence[_Steps]) -> dict[Variable, _Steps]:
        by_names: dict[tuple[str, ...], Variable] = {}
        parts: dict[Variable, _Steps] = {}
        for steps in uses:
            names, of = tuple(step.name for step in steps if step.name), steps[-1].type
            if of.kind == "array":
                of = CType("pointer", of.name, 8, target=of.target)
            part = by_names.setdefault(names, Variable("_".join((whole.name, *names)), of, "parameter"))
            parts.setdefault(part, steps)
            self.members[steps[-1]] = part
        return parts


def _steps_from(node: Node) -> _Steps:
    """To a member that a kernel can take. Empty if there is none, or if the function could change it."""
    steps: list[Node] = []
    while _holds_pointers(node.type):
        outer = node.parent
        if not outer or not (outer.kind == "member" or (outer.kind == "index" and outer.operator == "*")):
            return ()
        steps.append(node := outer)
    while node.type.kind == "struct" and node.parent and node.parent.kind == "member":
        steps.append(node := node.parent)
    user = node.parent
    is_changed = user and (user.kind == "address" or (user.is_change and user.children[0] is node))
    is_copied_array = node.type.kind == "array" and not any(step.kind == "index" for step in steps)
    return () if is_changed or is_copied_array or node.operator == "bits" else tuple(steps)


def _copied(node: Node) -> Node:
    made = replace(node, children=[_copied(child) for child in node.children], pragmas=())
    for child in made.children:
        child.parent = made
    return made


def _applied(steps: _Steps, argument: Node, call: Node) -> Node:
    made = _copied(argument)
    for step in steps:
        made.converted = None
        if step.kind == "index" and made.kind == "address":
            made = made.children[0]
            continue
        where = argument.file, argument.line, argument.start
        children = [made] if step.kind == "member" else [made, Node("number", INT, *where, value=0)]
        made = Node(step.kind, step.type, *where, children, step.operator, step.name)
        for child in children:
            child.parent = made
    made.parent = call
    return made
