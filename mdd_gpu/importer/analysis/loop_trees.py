"""A nest as a tree of loops, whose leaves are the runs of statements that cannot be parted.

    for i                       a branch
        w = weight[i];            a definition: it only gives a name to a value, and so may be repeated
        for j                     a branch
            s = 0;                  one leaf, because `s` holds these three together
            for k  s += ...;
            c[i][j] = w * s;

No variable passes a value from one leaf to another, so only the arrays tie leaves to their order.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.execution import Execution
from mdd_gpu.importer.analysis.liveness import Flow
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.terms import Atom, Term
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.source.syntax import LOOPS, Node, RefusedError, Variable, callees, jump_target


class Recording(Execution):
    """Also notes the heads of the inner loops."""

    def __init__(self, names: Names, private: Collection[Variable]) -> None:
        super().__init__(names, private)
        self.heads: dict[Node, Head] = {}

    def window(self, head: Head) -> tuple[Term, Atom]:
        self.heads[head.loop] = head
        return Term(), head.counter

    def accesses_in(self, statements: Collection[Node]) -> list[Access]:
        nodes = {node for statement in statements for node in statement.walk()}
        return [access for access in self.accesses if (access.call or access.node) in nodes]


@dataclass(eq=False)
class Leaf:
    statements: list[Node]
    loops: tuple[Head, ...]  # around it, from the outside in
    accesses: list[Access]

    @property
    def depth(self) -> int:
        """With the loops in it."""
        return max(len(access.counters) for access in self.accesses)


@dataclass(eq=False)
class Branch:
    head: Head
    parts: list[Branch | Leaf | Node] = field(default_factory=list)  # a node is a definition

    def leaves(self) -> Iterator[Leaf]:
        for part in self.parts:
            if isinstance(part, Branch):
                yield from part.leaves()
            elif isinstance(part, Leaf):
                yield part


def set_by(names: Names, statement: Node) -> set[Variable]:
    """The variables that a statement declares or changes, for those after it."""
    if statement.kind == "declarations":
        return {declared.variable for declared in statement.children if declared.variable}
    changed = (names.holder(node.children[0]) for node in statement.walk() if node.is_change)
    return {variable for variable in changed if variable}


def mentioned_in(names: Names, statements: Collection[Node]) -> set[Variable]:
    found = (names.of(node) for statement in statements for node in statement.walk())
    return {variable for variable in found if variable}


class TreeBuilder:
    def __init__(self, run: Recording) -> None:
        self.run, self.names = run, run.names
        self.written = {access.array for access in run.accesses if access.writes}
        self.varying = {*self.names.inner, *self.names.changes, *run.private}

    def tree(self, root: Head) -> Branch:
        found = None if self.names.addressed else self.branch((root,), set())
        if not found:
            raise RefusedError("its variables pass values from one statement to another")
        return found

    def branch(self, loops: tuple[Head, ...], known: set[Variable]) -> Branch | None:
        """`known` are the counters and the defined variables around the last of the loops."""
        head = loops[-1]
        if not self.is_plain(head):
            return None
        known = known | {head.variable}
        statements = head.body.statements
        definitions, runs = set[int](), list[range]()
        for number, statement in enumerate(statements):
            if self.is_definition(statement, head.body, known):
                definitions.add(number)
                known |= self.defined_by(statement)
                continue
            start = number
            for variable in self.taken_by(statement) - known:
                sources = [n for n in range(number) if self.surely_sets(statements[n], variable)]
                if not sources:
                    return None
                start = min(start, sources[-1])
            while runs and runs[-1].stop > start:
                start = min(start, runs.pop().start)
            runs.append(range(start, number + 1))
        joined = {number for run in runs for number in run}
        if any(statements[number].kind == "declarations" for number in joined - definitions):
            runs = self.with_scopes_whole(statements, runs, definitions)
        parts: dict[int, Branch | Leaf | Node] = {number: statements[number] for number in definitions}
        for run in runs:
            own = [statements[number] for number in run if number not in definitions]
            inner = self.run.heads.get(own[0]) if len(own) == 1 else None
            branch = inner and self.branch((*loops, inner), known)
            parts[run.stop - 1] = branch or Leaf(own, loops, self.run.accesses_in(own))
            if any(number in definitions and self.uses_any(statements[number], own) for number in run):
                return None
        return Branch(head, [parts[number] for number in sorted(parts)])

    def with_scopes_whole(
        self, statements: list[Node], runs: list[range], definitions: set[int]
    ) -> list[range]:
        """A declaration that is part of a leaf takes all that use its variables along."""
        merged: list[range] = []
        for run in runs:
            used, start = mentioned_in(self.names, statements[run.start : run.stop]), run.start
            for number in set(range(run.start)) - definitions:
                if (
                    statements[number].kind == "declarations"
                    and set_by(self.names, statements[number]) & used
                ):
                    start = min(start, number)
            while merged and merged[-1].stop > start:
                start = min(start, merged.pop().start)
            merged.append(range(start, run.stop))
        return merged

    def uses_any(self, definition: Node, statements: list[Node]) -> bool:
        """Whether a definition hides a name from statements that it moves ahead of."""
        hidden = {variable.name for variable in set_by(self.names, definition)}
        earlier = [statement for statement in statements if statement.start < definition.start]
        return any(variable.name in hidden for variable in mentioned_in(self.names, earlier))

    def is_plain(self, head: Head) -> bool:
        """Whether a loop only counts, and may be run again."""
        first, test, step, body = head.loop.children
        jumps = (node for node in body.walk() if node.kind in ("break", "continue"))
        return (
            "," not in (first.operator, step.operator)
            and not any(jump_target(jump) is head.loop for jump in jumps)
            and not self.reads_what_is_written([first, test, step])
        )

    def reads_what_is_written(self, nodes: list[Node]) -> bool:
        return any(access.array in self.written for access in self.run.accesses_in(nodes))

    def taken_by(self, statement: Node) -> set[Variable]:
        """The variables whose values come from before it."""
        declared = {node.variable for node in statement.walk() if node.kind == "declare"}
        return {
            variable for variable in Flow(self.names.of, statement).exposed if variable not in declared
        } & self.varying

    def surely_sets(self, statement: Node, variable: Variable) -> bool:
        if statement.kind == "declarations":
            return any(
                declared.variable is variable and (declared.children or not variable.type.is_number)
                for declared in statement.children
            )
        return variable.type.kind != "array" and Flow(self.names.of, statement).assigns(variable)

    def defined_by(self, definition: Node) -> set[Variable]:
        if definition.kind != "declarations":
            return set_by(self.names, definition)
        initialised = (declared.variable for declared in definition.children if declared.children)
        return {variable for variable in initialised if variable}

    def is_definition(self, statement: Node, block: Node, known: set[Variable]) -> bool:
        """A declaration of numbers that gives them no values counts as one too."""
        names, own = self.names, self.defined_by(statement)
        nodes = [*statement.walk(), *(node for function in callees(statement) for node in function.nodes)]
        is_declaration = statement.kind == "declarations"
        if not (is_declaration or (statement.operator == "=" and names.of(statement.children[0]))):
            return False
        changes = [
            change
            for variable in own
            for change in names.changes.get(variable, ())
            if change.is_within(block)
        ]
        return (
            all(
                variable.type.is_number or (variable in own and variable.type.kind == "pointer")
                for variable in set_by(names, statement)
            )
            and changes == ([] if is_declaration else [statement])
            and not any(node.is_change for node in list(statement.walk())[1:])
            and not any(node.kind in LOOPS for node in nodes)
            and not self.reads_what_is_written([statement])
            and self.taken_by(statement) <= known
        )
