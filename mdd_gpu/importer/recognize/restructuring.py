"""Splits a nest, and brings its parallel loops to the outside, where that gives kernels more axes.

    for i                                   for i, j in parallel
        for j  c[i][j] *= beta;      =>         c[i][j] *= beta;
        for k                                   for k  c[i][j] += a[i][k] * b[k][j];
            for j  c[i][j] += ...;

The leaves of the nest's tree are shared out among pieces, which run one after another. A piece has up to
three axes, and one loop for each of them around each of its leaves. Its other loops keep their order inside a
thread. Two accesses clash if they can touch one element, and one of them writes it. isl has to prove:

- Within a piece, accesses that clash are in the same thread, which does them in the user's order.
- Between pieces, that of the earlier piece always came first.

So every element sees the same operations in the same order, and no rounding changes.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from mdd_gpu.importer.analysis.clauses import Clauses, owner_of
from mdd_gpu.importer.analysis.dependence import Dependences
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.loop_trees import Branch, Leaf, Recording, TreeBuilder
from mdd_gpu.importer.analysis.sets import Question
from mdd_gpu.importer.analysis.statements import is_assertion
from mdd_gpu.importer.analysis.terms import Term
from mdd_gpu.importer.recognize.nests import Nest, analyse_in_order, is_contiguous
from mdd_gpu.importer.recognize.pieces import Piece, bounding_head, nest_of
from mdd_gpu.importer.recognize.products import ADVICE, Product, find_product
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, RefusedError

_MOST_LEAVES, _MOST_PIECES = 16, 6
_FEW = 16  # iterations, which make no axis
_ENOUGH_AXES = 2
_Verdict = tuple[str, str, bool]  # the kind, the reason, and whether the loop is parallel
_LARGEST_LOCAL = 1024  # bytes
_PROMISING = ("omp", "acc", "mdd")  # the families of pragmas that speak of a loop as it stands


@dataclass
class Restructured:
    """A nest that is only changed for its matrix product has no pieces, and is its own one kernel."""

    whole: Nest  # with all accesses, as the user has ordered them
    pieces: list[Piece]
    nests: list[Nest]  # of the kernels
    products: dict[Nest, Product] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)

    def take_products(self, *, regroup: bool) -> None:
        for nest, piece in itertools.zip_longest(self.nests, self.pieces):
            if product := find_product(self.whole, nest, is_full=bool(piece and piece.is_full)):
                if regroup or product.is_free:
                    self.products[nest] = product
                self.advice = [
                    "a floating-point sum is regrouped, which changes its rounding"
                    if self.products
                    else ADVICE
                ]

    def verdicts(self) -> Iterator[tuple[Node, _Verdict]]:
        """For the outer loop and those that run in parallel. The last for a loop counts."""
        root = self.whole.loop
        if self.pieces:
            yield from self._verdicts_of_pieces()
        else:
            says = "" if self.whole.is_proved else "its pragma says that "
            yield root, ("kernel", f"{says}its iterations are independent", True)
            yield (
                self.whole.heads[1].loop,
                ("kernel", f"it runs in parallel, as an axis of a kernel for line {root.line}", True),
            )
        for product in self.products.values():
            loop = product.head.loop.children[0].parent or root  # as a piece has only its parts
            yield loop, ("kernel", "it is the sum of a matrix product, which a library step does", True)

    def _verdicts_of_pieces(self) -> Iterator[tuple[Node, _Verdict]]:
        root, count = self.whole.heads[0], len(self.pieces)
        axes = {leaf: heads for piece in self.pieces for leaf, heads in piece.axes.items()}
        kernels = "one kernel" if count == 1 else f"{count} kernels"
        for head in dict.fromkeys(head for leaf in axes for head in leaf.loops):
            inside = [leaf for leaf in axes if head in leaf.loops]
            serial = [str(leaf.statements[0].line) for leaf in inside if head not in axes[leaf]]
            lines = ", ".join(dict.fromkeys(serial))
            opening = f"its nest is restructured as {kernels}, where " if head is root else ""
            if not serial:
                place = "" if head is root else f" of a kernel for line {root.loop.line}"
                yield head.loop, ("kernel", f"{opening}it runs in parallel, as an axis{place}", True)
            elif len(serial) < len(inside):
                reason = f"it runs in order for line {lines}, and in parallel for the rest"
                yield head.loop, ("kernel", opening + reason, False)
            elif head is root:
                yield head.loop, ("serial", f"{opening}it runs in order inside the loops that it held", False)


def is_unannotated(loop: Node) -> bool:
    return not any(pragma.family in _PROMISING for pragma in loop.pragmas)


def restructure(program: Program, loop: Node, plain: Nest | None, *, regroup: bool) -> Restructured:
    """`plain` is what the loop is as it stands, if it is parallel. Refuses unless this is better."""
    try:
        found = _split(program, loop, plain)
    except RefusedError:
        if not plain:
            raise
        found = Restructured(plain, [], [plain])
    found.take_products(regroup=regroup)
    if not (found.pieces or found.products):
        raise RefusedError("it does well as it is")
    return found


def _split(program: Program, loop: Node, plain: Nest | None) -> Restructured:
    _check_form(loop, plain)
    clauses = plain.clauses if plain else Clauses()
    whole = analyse_in_order(program, loop, clauses)
    if whole.scalars.reductions or whole.names.preamble or clauses.reductions:
        raise RefusedError("it has a result that is no array")
    if any(
        owner_of(array) in clauses.copied and (array.type.kind != "pointer" or array.declaration)
        for array in whole.arrays
    ):
        raise RefusedError("its threads have arrays of their own")
    if any(map(is_assertion, whole.names.nodes)):
        raise RefusedError("an assertion may end it between two of its statements")
    assert isinstance(whole.run, Recording)
    tree = TreeBuilder(whole.run).tree(whole.heads[0])
    planner = _Planner(whole, tree, {head.loop for head in plain.heads} if plain else set())
    planner.check_chance(plain)
    pieces = planner.pieces()
    planner.check_gain(pieces, plain)
    whole.checks = list(dict.fromkeys(check for found in planner.arrays.values() for check in found.checks))
    return Restructured(whole, pieces, [nest_of(whole, tree, piece) for piece in pieces])


def _check_form(loop: Node, plain: Nest | None) -> None:
    inside, axes = list(loop.children[3].walk()), len(plain.heads) if plain else 1
    if sum(node.kind == "for" for node in inside) < axes:
        raise RefusedError("it has no further loops")
    if plain and (plain.atomics or axes > _ENOUGH_AXES or (axes == _ENOUGH_AXES and is_coalesced(plain))):
        raise RefusedError("it does well as it is")
    own = (node.variable.type for node in inside if node.kind == "declare" and node.variable)
    if any(of.kind == "array" and not 0 < of.size <= _LARGEST_LOCAL for of in own):
        raise RefusedError("its iterations have large arrays of their own")
    for pragma in (pragma for node in inside for pragma in node.pragmas):
        if pragma.family in _PROMISING and pragma.words != ("simd",):
            raise RefusedError(f"it contains '{pragma}'")


def is_coalesced(nest: Nest) -> bool:
    """Whether along some axis more accesses move by one element than jump."""
    return any(near > far for near, far in (is_contiguous(nest, head) for head in nest.heads))


def _common_loops(leaves: Sequence[Leaf]) -> list[Head]:
    return [head for head in leaves[0].loops if all(head in leaf.loops for leaf in leaves)]


def _differ(question: Question, first: Head, second: Head, sign: str = "!=") -> str:
    values = (
        question.term(Term.of(head.counter) * head.counter.direction, n)
        for n, head in enumerate((first, second))
    )
    return f" {sign} ".join(values)


class _Planner:
    def __init__(self, whole: Nest, tree: Branch, kept: set[Node]) -> None:
        """The loops in `kept` are axes already, however short they are."""
        self.whole, self.root, self.leaves = whole, tree.head, list(tree.leaves())
        heads = dict.fromkeys(head for leaf in self.leaves for head in leaf.loops)
        self.wide = {
            head
            for head in heads
            if bounding_head(head)
            and (head.loop in kept or (count_of(head.counter).constant or _FEW + 1) > _FEW)
        }
        self.arrays: dict[object, Dependences] = {}
        self.precedes, self.crosses = cache(self._precedes), cache(self._crosses)

    def check_chance(self, plain: Nest | None) -> None:
        """What can be told without isl."""
        leaves, root = self.leaves, self.root.counter
        if not 0 < len(leaves) <= _MOST_LEAVES or not all(
            any(a.writes for a in leaf.accesses) for leaf in leaves
        ):
            raise RefusedError("it has too many statements, or one with no effect")
        if plain and not all(len(self.wide & set(leaf.loops)) > len(plain.heads) for leaf in self.deepest):
            raise RefusedError("it has no further loops that could be axes")
        subscripts = (term for access in self.whole.run.accesses for term in access.subscripts)
        if not any(root in term.leaves for term in subscripts):
            raise RefusedError("it only repeats its work")

    @property
    def deepest(self) -> list[Leaf]:
        """The leaves that do most of the work."""
        depth = max(leaf.depth for leaf in self.leaves)
        return [leaf for leaf in self.leaves if leaf.depth == depth]

    # Questions

    def clash(self, first: Leaf, second: Leaf, relation: Callable[[Question], str]) -> bool:
        """Whether an iteration of one leaf and one of another, in that relation, may clash."""
        for array in filter(self.whole.is_written, self.whole.arrays):
            mine, theirs = ([a for a in leaf.accesses if a.array is array] for leaf in (first, second))
            if mine and theirs:
                if array not in self.arrays:
                    self.arrays[array] = Dependences(self.whole.names, self.whole.arrays[array])
                if self.arrays[array].may_clash(mine, theirs, relation):
                    return True
        return False

    def _precedes(self, first: Leaf, second: Leaf) -> bool:
        """Whether an iteration of the first has to come before one of the second."""
        common = _common_loops([first, second])
        is_above = self.leaves.index(first) < self.leaves.index(second)

        def is_earlier(question: Question) -> str:
            cases, same = [], list[str]()
            for head in common:
                cases.append(" and ".join([*same, _differ(question, head, head, "<")]))
                same.append(_differ(question, head, head, "="))
            if is_above:
                cases.append(" and ".join(same))
            return " or ".join(f"({case})" for case in cases)

        return self.clash(first, second, is_earlier)

    def _crosses(self, first: Leaf, first_axis: Head, second: Leaf, second_axis: Head) -> bool:
        """Whether they clash at different places along an axis."""
        return self.clash(first, second, lambda question: _differ(question, first_axis, second_axis))

    def carries(self, head: Head, leaves: Sequence[Leaf]) -> bool:
        """Whether a loop is no axis where it stands, in one iteration of the loops around it."""
        around = leaves[0].loops[: leaves[0].loops.index(head)]

        def is_beside(question: Question) -> str:
            return " and ".join(
                [*(_differ(question, outer, outer, "=") for outer in around), _differ(question, head, head)]
            )

        return any(
            self.clash(*pair, is_beside) for pair in itertools.combinations_with_replacement(leaves, 2)
        )

    # Planning

    def axes_of(self, leaves: Sequence[Leaf]) -> tuple[Head, ...]:
        pairs = list(itertools.combinations_with_replacement(leaves, 2))
        found = [
            head
            for head in _common_loops(leaves)
            if head in self.wide and not any(self.crosses(a, head, b, head) for a, b in pairs)
        ]
        if not found:
            raise RefusedError("a part of it has no parallel loop", leaves[0].statements[0])
        return (*found[:2], *found[2:][-1:])

    def pieces(self) -> list[Piece]:
        """Leaves that depend on each other both ways stay together. Others join where their axes fit."""
        for leaf in self.deepest:
            self.axes_of([leaf])  # which refuses most nests, and with few questions
        later = {a: {b for b in self.leaves if b is a or self.precedes(a, b)} for a in self.leaves}
        for through, leaf in itertools.product(self.leaves, repeat=2):
            if through in later[leaf]:
                later[leaf] |= later[through]
        cycles = dict.fromkeys(
            tuple(b for b in self.leaves if b in later[a] and a in later[b]) for a in self.leaves
        )
        waiting = [Piece(dict.fromkeys(cycle, self.axes_of(cycle))) for cycle in cycles]
        found: list[Piece] = []
        while waiting:
            ready = [
                piece
                for piece in waiting
                if not any(later[other.first] & piece.axes.keys() for other in waiting if other is not piece)
            ]
            joined = ((piece, both) for piece in ready if found and (both := self.joined(found[-1], piece)))
            piece, both = next(joined, (ready[0], None))
            waiting.remove(piece)
            if both:
                found[-1] = both
            else:
                found.append(piece)
        return found

    def joined(self, piece: Piece, other: Piece) -> Piece | None:
        own, by_name = piece.heads, {head.variable.name: head for head in other.heads}
        if sorted(head.variable.name for head in own) != sorted(head.variable.name for head in other.heads):
            return None
        theirs = tuple(by_name[head.variable.name] for head in own)
        axes = {**piece.axes, **dict.fromkeys(other.axes, theirs)}
        if not self.count_alike(own, theirs):
            return None
        for a, b in itertools.product(piece.axes, other.axes):
            is_mixed = any((head in axes[a]) != (head in axes[b]) for head in _common_loops([a, b]))
            if is_mixed or any(self.crosses(a, x, b, y) for x, y in zip(axes[a], theirs, strict=True)):
                return None
        return Piece(axes)

    def count_alike(self, own: Sequence[Head], theirs: Sequence[Head]) -> bool:
        """Whether two sets of loops take the same values, under names that a kernel can declare once."""
        inner = self.whole.names.inner
        same = {b.counter: Term.of(a.counter) for a, b in zip(own, theirs, strict=True)}
        return all(
            a.counter.operands == tuple(term.substituted(same) for term in b.counter.operands)
            and a.variable.type.name == b.variable.type.name
            and (a.variable is b.variable or {a.variable, b.variable} <= inner)
            for a, b in zip(own, theirs, strict=True)
        )

    def check_gain(self, pieces: Sequence[Piece], plain: Nest | None) -> None:
        """Against the nest as it stands, or else against its inner loops as kernels of their own."""
        axes: Mapping[Leaf, Sequence[Head]] = {
            leaf: heads for piece in pieces for leaf, heads in piece.axes.items()
        }
        if len(pieces) > _MOST_PIECES:
            raise RefusedError("it would take too many kernels")
        for leaf in self.deepest:
            if plain:
                is_better = len(axes[leaf]) > len(plain.heads)
            else:
                is_better = len(axes[leaf]) >= _ENOUGH_AXES or len(axes[leaf]) >= len(
                    list(self.inner_axes(leaf))
                )
            if not is_better:
                raise RefusedError("its kernels would have no more axes")

    def inner_axes(self, leaf: Leaf) -> Iterator[Head]:
        for head in leaf.loops[1:]:
            if head in self.wide and not self.carries(
                head, [other for other in self.leaves if head in other.loops]
            ):
                yield head
