"""Makes the nest of one piece of a restructured loop: its axes, and what is left of the tree inside them.

An axis whose bounds follow another counter, as in a triangle, covers all values that it can ever have. A test
of the user's own bounds then stands where the loop stood.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.loop_trees import Branch, Leaf, mentioned_in, set_by
from mdd_gpu.importer.analysis.terms import Atom, Term
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.scalars import Scalars
from mdd_gpu.importer.source.syntax import INT, VOID, CType, Node, RefusedError


@dataclass(frozen=True, eq=False)
class Piece:
    axes: Mapping[Leaf, tuple[Head, ...]]  # for each leaf, its loops that become the axes

    @property
    def first(self) -> Leaf:
        return next(iter(self.axes))

    @property
    def is_full(self) -> bool:
        """Whether each of its axes has an iteration for every value of the counters around it."""
        least = (_farthest(count_of(head.counter), -1) for head in self.heads if not is_rectangular(head))
        return all(count and (count.constant or 0) > 0 for count in least)

    @property
    def heads(self) -> tuple[Head, ...]:
        return self.axes[self.first]


def made_at(place: Node, kind: str, children: Sequence[Node], operator: str = "", of: CType = VOID) -> Node:
    """A node that is only printed. Its children keep their parents."""
    return Node(kind, of, place.file, place.line, place.start, list(children), operator)


def _farthest(term: Term, side: int) -> Term | None:
    """Over all values of the counters in it, each of which it follows one for one."""
    while varying := [atom for atom in term.atoms if not atom.is_invariant]:
        atom = max(varying, key=lambda atom: atom.number)
        factor = term.factor_of(atom).constant
        if atom.kind != "counter" or factor is None or abs(factor) != 1:
            return None
        term += (atom.operands[side * factor == atom.direction] - Term.of(atom)) * factor
    return term


def is_rectangular(head: Head) -> bool:
    return all(term.is_invariant for term in head.counter.operands)


def bounding_head(head: Head) -> Head | None:
    """With bounds that no other counter changes. None if the loop can be no axis."""
    if is_rectangular(head):
        return head
    test, direction = head.loop.children[1], head.counter.direction
    first, limit = _farthest(head.first, -direction), _farthest(head.limit, direction)
    types = (head.variable.type, head.start.type, *(side.used_as for side in test.children))
    if (
        first is None
        or limit is None
        or not (head.first.is_invariant or head.limit.is_invariant)
        or head.step.constant != direction
        or any(of.is_unsigned or of.kind != "int" for of in types)
        or head.start.type.size > head.variable.type.size
        or test.operator == "!="
        or test.has_effects()
    ):
        return None
    return replace(
        head, counter=Atom("counter", head.variable, (first, limit, head.step), direction=direction)
    )


def nest_of(whole: Nest, tree: Branch, piece: Piece) -> Nest:
    names, pruner = whole.names, _Pruner(whole, piece)
    body = pruner.body(tree)
    heads = [replace(bounding_head(head) or head, body=body) for head in piece.heads]
    values = {
        own.counter: Term.of(head.counter)
        for axes in piece.axes.values()
        for own, head in zip(axes, heads, strict=True)
    }
    used = mentioned_in(names, [body])
    in_leaves = {access for leaf in tree.leaves() for access in leaf.accesses}
    in_piece = {access for leaf in piece.axes for access in leaf.accesses}
    run, kept = copy(whole.run), set(body.walk())
    run.accesses = [
        _on_axes(access, heads, values)
        for access in whole.run.accesses
        if access in in_piece or (access not in in_leaves and (access.call or access.node) in kept)
    ]
    changed = dict.fromkeys([tree.head.variable, *whole.scalars.private])
    run.private = [
        variable for variable in changed if variable not in names.inner and variable not in pruner.counters
    ]
    nest = Nest(names, whole.clauses, heads, run, Scalars(private=[v for v in run.private if v in used]))
    for access in run.accesses:
        nest.arrays.setdefault(access.array, []).append(access)
    only_read = {array for array in nest.arrays if not nest.is_written(array)}
    run.writing = {pointer for pointer in run.writing if run.bases.get(pointer) not in only_read}
    return nest


def _on_axes(access: Access, heads: Sequence[Head], values: Mapping[Atom, Term]) -> Access:
    """As a thread makes it: the axes are its outermost loops."""
    serial = (counter for counter in access.counters if counter not in values)
    subscripts = tuple(term.substituted(values) for term in access.subscripts)
    return replace(access, subscripts=subscripts, counters=(*(head.counter for head in heads), *serial))


class _Pruner:
    def __init__(self, whole: Nest, piece: Piece) -> None:
        self.names, self.piece = whole.names, piece
        self.axes = {head for heads in piece.axes.values() for head in heads}
        self.counters = {head.variable for head in self.axes}
        self.tested_first = [head for head in piece.heads if self.needs_only_axes(head)]
        declared = [
            node.variable.name for node in self.names.own_nodes if node.kind == "declare" and node.variable
        ]
        self.ambiguous = {name for name in declared if declared.count(name) > 1}

    def body(self, tree: Branch) -> Node:
        root = tree.head.loop
        statements = self.loop(tree)
        self.check_names(statements)
        tests = [test for head in self.tested_first for test in _bounds_of(head)]
        return made_at(root, "block", _guarded(root, tests, statements))

    def needs_only_axes(self, head: Head) -> bool:
        used = mentioned_in(self.names, [head.start, head.loop.children[1]])
        own = {axis.variable for axis in self.piece.heads[: self.piece.heads.index(head) + 1]}
        followed = {atom for term in head.counter.operands for atom in term.leaves if atom.kind == "counter"}
        return followed <= {axis.counter for axis in self.piece.heads} and all(
            variable in own or self.names.is_invariant(variable) for variable in used
        )

    def loop(self, branch: Branch) -> list[Node]:
        """What stands for it. That is nothing if the piece has none of its leaves."""
        head, loop = branch.head, branch.head.loop
        if not (inside := self.statements(branch)):
            return []
        if head not in self.axes:
            is_bare = len(inside) == 1 and loop.children[3].kind != "block"
            body = inside[0] if is_bare else made_at(loop.children[3], "block", inside)
            return [made_at(loop, "for", [*loop.children[:3], body])]
        is_tested = any(head.variable.name == axis.variable.name for axis in self.tested_first)
        if not is_tested and (tests := _bounds_of(head)):
            return _guarded(loop, tests, inside)
        declared = (v for node in inside if node.kind == "declarations" for v in set_by(self.names, node))
        if any(variable.name in self.ambiguous for variable in declared):
            return [made_at(loop.children[3], "block", inside)]
        return inside

    def statements(self, branch: Branch) -> list[Node]:
        """From the end, so that a definition is kept only if something after it has a use for it."""
        kept: list[Node] = []
        for part in reversed(branch.parts):
            if isinstance(part, Branch):
                kept[:0] = self.loop(part)
            elif isinstance(part, Leaf):
                kept[:0] = part.statements if part in self.piece.axes else []
            else:
                kept[:0] = self.definition(part, kept)
        return kept

    def definition(self, statement: Node, later: list[Node]) -> list[Node]:
        wanted = mentioned_in(self.names, later) - self.counters
        if statement.kind != "declarations":
            return [statement] if set_by(self.names, statement) & wanted else []
        kept: list[Node] = []
        for declared in reversed(statement.children):
            if declared.variable in wanted:
                kept.insert(0, declared)
                wanted |= mentioned_in(self.names, declared.children)
        return [replace(statement, children=kept)] if kept else []

    def check_names(self, statements: list[Node]) -> None:
        """The kernel declares the counter of an axis at its top, so that name must mean nothing else."""
        for node in (node for statement in statements for node in statement.walk()):
            variable = node.variable
            for head in (
                head for head in self.piece.heads if variable and variable.name == head.variable.name
            ):
                own = (axis for axis in self.axes if axis.variable.name == head.variable.name)
                if not any(axis.variable is variable and node.is_within(axis.loop) for axis in own):
                    raise RefusedError(f"'{head.variable.name}' is more than the counter of one loop", node)


def _bounds_of(head: Head) -> list[Node]:
    """The tests that keep a counter within the bounds that its axis does not."""
    loop, tests = head.loop, []
    if not head.first.is_invariant:
        counter = made_at(loop, "name", [], of=head.variable.type)
        counter.variable = head.variable
        sign = ">=" if head.counter.direction > 0 else "<="
        tests.append(made_at(loop, "binary", [counter, head.start], sign, INT))
    if not head.limit.is_invariant:
        tests.append(loop.children[1])
    return tests


def _guarded(place: Node, tests: Sequence[Node], statements: list[Node]) -> list[Node]:
    if not tests:
        return statements
    test = tests[0]
    for further in tests[1:]:
        test = made_at(place, "binary", [test, further], "&&", INT)
    return [made_at(place, "if", [test, made_at(place, "block", statements)])]
