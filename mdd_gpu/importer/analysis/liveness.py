"""Whether a variable is read before it is assigned, in a loop's body or after the loop."""

from __future__ import annotations

from collections.abc import Callable

from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LOOPS, CType, Node, Variable, jump_target

_Key = tuple[Variable | str, ...]  # a variable, and members of it
_State = frozenset[_Key] | None  # what is surely assigned; None where nothing arrives


def _meet(a: _State, b: _State) -> _State:
    return b if a is None else a if b is None else a & b


class Flow:
    def __init__(self, variable_of: Callable[[Node], Variable | None], root: Node) -> None:
        self.variable_of, self.root = variable_of, root
        self.exposed: dict[Variable, Node] = {}  # each with a read that may come first
        self._at_jumps: _State = None
        self._at_switch: _State = None
        self._at_end = _meet(self.visit(root, frozenset()), self._at_jumps)

    def assigns(self, variable: Variable) -> bool:
        """On every path."""
        return self._at_end is not None and _covers(self._at_end, (variable,), variable.type)

    def key(self, node: Node) -> _Key | None:
        if variable := self.variable_of(node):
            return (variable,)
        outer = self.key(node.children[0]) if node.kind == "member" else None
        return outer and (*outer, node.name)

    def visit(self, node: Node, state: _State) -> _State:
        kind, inner = node.kind, node.children
        if kind in ("case", "default"):
            state = _meet(state, self._at_switch)
        if state is None and kind != "block":
            return None
        if state is not None and (key := self.key(node)):
            if isinstance(key[0], Variable) and not _covers(state, key, node.type):
                self.exposed.setdefault(key[0], node)
            return state
        if node.is_change and (key := self.key(inner[0])):
            state = self.visit(inner[1], state) if inner[1:] else state
            state = state if node.operator == "=" else self.visit(inner[0], state)
            return state if state is None else state | {key}
        if kind in ("if", "choice") or node.operator in ("&&", "||"):
            state = self.visit(inner[0], state)
            return _meet(self.visit(inner[1], state), self.visit(inner[2], state) if inner[2:] else state)
        if kind in (*LOOPS, "switch"):
            return self.repeated(node, state)
        for child in inner:
            state = self.visit(child, state)
        if kind in ("break", "continue") and not (
            (target := jump_target(node)) and target.is_within(self.root)
        ):
            self._at_jumps = _meet(self._at_jumps, state)
        return None if kind in ("break", "continue", "return") else state

    def repeated(self, node: Node, state: _State) -> _State:
        """What the body assigns may be skipped."""
        before = {"for": 2, "do": 0}.get(node.kind, 1)
        for child in node.children[:before]:
            state = self.visit(child, state)
        outer, self._at_switch = self._at_switch, state if node.kind == "switch" else self._at_switch
        for child in node.children[before:]:
            self.visit(child, state)
        self._at_switch = outer
        return state


def _covers(state: frozenset[_Key], key: _Key, of: CType) -> bool:
    if any(key[:length] in state for length in range(1, len(key) + 1)):
        return True
    return bool(of.members) and all(_covers(state, (*key, name), member) for name, member, _ in of.members)


def is_live_after(program: Program, variable: Variable, statement: Node) -> bool:
    variable = variable.root if variable.root and not variable.is_lasting else variable
    if variable.is_lasting or variable.is_addressed or program.function_of(statement).has_jumps:
        return True
    if variable.declaration and variable.declaration.is_within(statement):
        return False
    if variable.is_read_aside:
        return True

    def flow_of(node: Node) -> Flow:
        return Flow(lambda each: each.variable if each.kind == "name" else None, node)

    has_jumped = False
    for outer in statement.ancestors():
        is_loop, index = outer.kind in LOOPS, outer.children.index(statement)
        later = (
            outer.children[outer.kind == "for" :]
            if is_loop
            else outer.children[index + 1 :] * (outer.kind != "if")
        )
        for each in later:
            nodes = list(each.walk())
            if any(node.variable is variable for node in nodes):
                if variable in (flow := flow_of(each)).exposed:
                    return True
                # Under OpenMP, what is assigned may be a private copy.
                is_own = not any(pragma.family == "omp" for node in nodes for pragma in node.pragmas)
                if flow.assigns(variable) and is_own and not (is_loop or has_jumped):
                    return False
            has_jumped |= any(
                n.kind in ("break", "continue") and not ((to := jump_target(n)) and to.is_within(each))
                for n in nodes
            )
        if variable.declaration and variable.declaration.is_within(outer):
            return False
        statement = outer
    return False
