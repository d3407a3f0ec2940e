"""Recognises a parallel nest as a stencil: its grid, its fields, their offsets and the edges."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.dependence import asked_of, extent_term, has_row_pointers, when_within
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.sets import Check
from mdd_gpu.importer.analysis.statements import is_assertion
from mdd_gpu.importer.analysis.terms import Atom, Term
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.clamps import element_of, offset_within, split_choices
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable

_MOST_CELLS, _FARTHEST = 4096, 32
_FARTHEST_CHOICE = 4  # of an offset that a test shortens


@dataclass
class Axis:
    head: Head
    extent: Term | None  # until the accesses have told it
    edge: str = ""  # periodic, clamped or mirrored, if an access wraps
    below: int = 0
    above: int = 0

    @property
    def first(self) -> Term:
        return self.head.first if self.head.counter.direction > 0 else self.head.limit

    @property
    def last(self) -> Term:
        return self.head.limit if self.head.counter.direction > 0 else self.head.first

    @property
    def size(self) -> Term:
        assert self.extent
        return self.extent

    @property
    def is_whole(self) -> bool:
        return self.first.constant == 0 and self.last + 1 == self.extent

    @property
    def is_interior(self) -> bool:
        """Whether the loop covers just the cells whose neighbourhood lies in the grid."""
        return self.first.constant == self.below and self.last + 1 + self.above == self.extent


@dataclass
class Grid:
    axes: list[Axis]  # slowest first
    offsets: dict[Access, tuple[Term, ...]] = field(default_factory=dict)  # over the counters of window loops
    elements: dict[Access, Node] = field(default_factory=dict)  # that stand for them in the body
    checks: list[Check] = field(default_factory=list)
    needs: list[Term] = field(default_factory=list)

    @property
    def fields(self) -> list[Variable]:
        return list(dict.fromkeys(each.array for each in self.offsets))


def find_grid(nest: Nest, extents: Sequence[Term] = (), *, needs_neighbours: bool = True) -> Grid:
    """`extents` are those of a grid that the nest shares with others."""
    written = [each for each in nest.run.accesses if each.writes]
    if not written:
        raise RefusedError("it writes no array")
    if any(map(is_assertion, nest.names.nodes)):
        raise RefusedError("it has an assertion")
    if nest.scratch.kept or nest.scratch.slices:
        raise RefusedError("it has a scratch array that is large, or is used after it")
    if nest.atomics or any(each.is_selection or each.length for each in nest.scalars.reductions):
        raise RefusedError("it has atomic updates, or a result that is more than a simple reduction")
    if head := next((each for each in nest.heads if abs(each.step.constant or 0) != 1), None):
        raise RefusedError(f"'{head.variable.name}' does not move in steps of 1")
    finder = _Finder(nest, written[0])
    if not extents and (extent := finder.clamped_extent()):
        finder.grid.axes[0].extent = extent
    if extents and len(extents) != len(nest.heads):
        raise RefusedError("its stencils have grids of different ranks", nest.loop)
    for axis, extent in zip(finder.grid.axes, extents, strict=False):
        axis.extent = extent
    is_in_order = [axis.head for axis in finder.grid.axes if axis.head.counter.direction > 0] == nest.heads
    if any(each.is_ordered for each in nest.scalars.reductions) and not is_in_order:
        raise RefusedError("it finds an extreme, and does not take the cells in the order of memory")
    obstacle = None
    for array in sorted(nest.arrays, key=lambda each: not nest.is_written(each)):
        try:
            finder.add_field(nest.arrays[array])
        except RefusedError as refusal:
            if nest.is_written(array):
                raise
            obstacle = obstacle or refusal  # the array can still be seen whole
    if needs_neighbours and not any(
        each.parts for offsets in finder.grid.offsets.values() for each in offsets
    ):
        raise obstacle or RefusedError("no cell reads a neighbour")
    finder.finish()
    return finder.grid


def _has_choice(access: Access) -> bool:
    return any(atom.kind == "choice" for subscript in access.subscripts for atom in subscript.atoms)


def _span(offset: Term) -> tuple[int, int]:
    if chosen := next((atom for atom in offset.atoms if atom.kind == "choice"), None):
        spans = [_span(arm) for arm in chosen.operands]
        return min(span[0] for span in spans), max(span[1] for span in spans)
    ends = [
        sorted(factor * each.offset for each in atoms[0].operands[:2])
        for atoms, factor in offset.parts
        if atoms
    ]
    return offset.offset + sum(each[0] for each in ends), offset.offset + sum(each[1] for each in ends)


class _Finder:
    def __init__(self, nest: Nest, write: Access) -> None:
        self.nest, self.written, rank = nest, write.array, len(nest.heads)
        self.refusal = RefusedError(
            f"'{write.array.spelled}' is not written at the cell of the loop counters", write.node
        )
        if len(write.subscripts) == rank:
            order = [
                next((h for h in nest.heads if Term.of(h.counter) == each), None) for each in write.subscripts
            ]
            extents = self.extents_of(write)
        else:
            strides = {head: write.subscripts[0].factor_of(head.counter) for head in nest.heads}
            order = [
                *sorted(
                    nest.heads,
                    key=lambda head: (
                        -max((len(m) for m, _ in strides[head].parts), default=0),
                        -strides[head].offset,
                    ),
                )
            ]
            ordered = [strides[each] for each in order if each]
            if not all(each.is_invariant and each.sign > 0 for each in ordered) or ordered[-1].constant != 1:
                raise self.refusal
            extents = [None, *(ordered[axis - 1].divided(ordered[axis])[0] for axis in range(1, rank))]
        if len(set(order) - {None}) != rank:
            raise self.refusal
        self.grid = Grid([Axis(head, extent) for head, extent in zip(order, extents, strict=True) if head])
        self.plain: list[tuple[Access, Axis, Term]] = []  # subscripts that have to lie in the grid

    def extents_of(self, access: Access) -> list[Term | None]:
        layers = range(1, len(access.subscripts))
        return [
            None,
            *(
                None if has_row_pointers(access.array) else extent_term(self.nest.names, access.array, n)
                for n in layers
            ),
        ]

    def subscripts(self, access: Access) -> Sequence[Term]:
        extents, name = [axis.extent for axis in self.grid.axes], access.array.spelled
        if (
            not element_of(self.nest, access)
            or access.members
            or not access.array.type.leaf.is_number
            or not access.array.type.is_address
        ):
            raise RefusedError(f"'{name}' holds structs, or is used in a called function", access.node)
        if len(access.subscripts) == len(extents) and (
            has_row_pointers(access.array) or self.extents_of(access)[1:] == extents[1:]
        ):
            return access.subscripts
        texts = [
            [each.length_text for each in array.type.layers[1:]] for array in (access.array, self.written)
        ]
        if len(access.subscripts) == len(extents) and None not in extents[1:] and texts[0] == texts[1]:
            gaps = (a - b for a, b in zip(self.extents_of(access), extents, strict=True) if a and b)
            self.grid.needs += [each * sign for each in gaps for sign in (1, -1)]  # as in a[n][n + 2]
            return access.subscripts
        if len(access.subscripts) != 1 or None in extents[1:]:
            raise RefusedError(f"'{name}' has another shape than the array that is written", access.node)
        strides = [each for each in extents[1:] if each]
        strides = [strides[0] * strides[1], strides[1]] if len(strides) == 2 else strides
        return split_choices(access.subscripts[0], strides, [head.counter for head in self.nest.heads])

    def clamped_extent(self) -> Term | None:
        """That of the slowest axis, if the loop leaves out its last cells and a clamp tells their end."""
        axis, beyond = self.grid.axes[0], set[int]()
        for access in self.nest.run.accesses:
            with suppress(RefusedError):
                pending = [self.subscripts(access)[0]] if _has_choice(access) else []
                while pending:
                    arms = [
                        arm for atom in pending.pop().atoms if atom.kind == "choice" for arm in atom.operands
                    ]
                    beyond.update((arm - axis.last).constant or 0 for arm in arms)
                    pending += arms
        return axis.last + 1 + max(beyond) if 0 < max(beyond, default=0) <= _FARTHEST else None

    def add_field(self, accesses: Sequence[Access]) -> None:
        found, edges, plain = {}, {axis.head: axis.edge for axis in self.grid.axes}, []
        for access in accesses:
            offsets = []
            for axis, subscript in zip(self.grid.axes, self.subscripts(access), strict=True):
                offset, edge = self.offset(access, axis, subscript)
                if edge and edges[axis.head] not in ("", edge):
                    raise RefusedError(
                        f"along '{axis.head.variable.name}' it has edges of two kinds", access.node
                    )
                edges[axis.head] = edge or edges[axis.head]
                if not edge:
                    plain.append((access, axis, subscript if offset.parts else Term.of(axis.head.counter)))
                offsets.append(offset)
            if self.nest.is_written(access.array) and any(each.parts for each in offsets):
                raise RefusedError(
                    f"'{access.array.spelled}' is written, and also used at another cell", access.node
                )
            found[access] = tuple(offsets)
        elements = {access: element_of(self.nest, access) or access.node for access in found}
        if len(set(elements.values())) != len(found):
            raise RefusedError("a loop's test reads the grid", accesses[0].node)
        self.grid.offsets |= found
        self.grid.elements |= elements
        self.plain += plain
        for number, axis in enumerate(self.grid.axes):
            spans = [_span(each[number]) for each in found.values()]
            axis.edge = edges[axis.head]
            axis.below, axis.above = (
                max(axis.below, *(-each[0] for each in spans)),
                max(axis.above, *(each[1] for each in spans)),
            )

    def offset(self, access: Access, axis: Axis, subscript: Term) -> tuple[Term, str]:
        """With the kind of edge, if it wraps."""
        counter = axis.head.counter
        windows = [each for each in access.counters[len(self.nest.heads) :] if each in subscript.leaves]
        refusal = RefusedError(
            f"an index of '{access.array.spelled}' is not '{axis.head.variable.name}' plus a constant offset",
            access.node,
        )
        varying = {each for each in subscript.leaves if each.kind != "parameter"}
        if varying != {counter, *windows} or any(
            part.constant is None for each in windows for part in each.operands
        ):
            raise refusal
        offset = subscript - Term.of(counter)
        if not all(len(atoms) <= 1 and set(atoms) <= set(windows) for atoms, _ in offset.parts):
            guess = _guessed_offset(subscript, counter, windows, axis.extent or axis.last + 1)
            if not guess or max(map(abs, _span(guess))) > _FARTHEST:
                raise refusal
            if edge := _edge(access, subscript, Term.of(counter), guess, axis.extent or axis.last + 1):
                return guess, edge if guess.parts else ""  # the cell itself fits any kind
            is_near = max(map(abs, _span(guess))) <= _FARTHEST_CHOICE
            if not (is_near and (chosen := offset_within(access, subscript, counter, guess, _span(guess)))):
                raise refusal
            return chosen, ""
        if max(map(abs, _span(offset))) > _FARTHEST:
            raise refusal
        return offset, ""

    def finish(self) -> None:
        grid, cells = self.grid, 1
        for axis in grid.axes:
            cells *= 2 * max(axis.below, axis.above) + 1
            own = {
                (access.conditions, subscript): (access, subscript)
                for access, along, subscript in self.plain
                if along is axis
            }
            pairs, end = list(own.values()), axis.last + 1
            sometimes = [
                (access, subscript)
                for access, subscript in pairs
                if access.conditions or any(atom.kind != "counter" for atom in subscript.atoms)
            ]
            always = [pair[1] - Term.of(axis.head.counter) for pair in pairs if pair not in sometimes]
            reach = [
                -min((_span(each)[0] for each in always), default=0),
                max((_span(each)[1] for each in always), default=0),
            ]
            if axis.extent is None:
                fits = reach[1] <= 0 and all(
                    when_within(access, [subscript], [end]) == [] for access, subscript in sometimes
                )
                axis.extent = end if axis.edge or fits else end + axis.above
            grid.needs += [axis.first - max(reach[0], 0), axis.size - end - max(reach[1], 0)]
            grid.needs += [axis.size - 1 - max(axis.below, axis.above)] * bool(axis.edge)
            for access, subscript in sometimes:
                if (needed := when_within(access, [subscript], [axis.size])) is None:
                    raise RefusedError(
                        f"'{access.array.spelled}' may be read beyond the edge of the grid", access.node
                    )
                grid.checks += needed
        if any(each.constant is not None and each.offset < 0 for each in grid.needs):
            raise RefusedError("a neighbour lies beyond the edge of the grid")
        if cells > _MOST_CELLS:
            raise RefusedError(f"its neighbourhood spans more than {_MOST_CELLS} cells")


def _guessed_offset(subscript: Term, counter: Atom, windows: Sequence[Atom], extent: Term) -> Term | None:
    """From its values in the middle of a large grid. `_edge` then proves it."""
    large = {each: Term.of(1000) for each in subscript.leaves | extent.leaves if each.kind == "parameter"}
    middle = extent.substituted(large).offset // 2
    at = {**large, counter: Term.of(middle), **dict.fromkeys(windows, Term())}
    values = [
        subscript.substituted(at | change).constant
        for change in ({}, *({each: Term.of(1)} for each in windows))
    ]
    if None in values:
        return None
    first, *moved = (each or 0 for each in values)
    return sum(
        (Term.of(each) * (value - first) for each, value in zip(windows, moved, strict=True)),
        Term.of(first - middle),
    )


def _edge(access: Access, subscript: Term, counter: Term, offset: Term, extent: Term) -> str:
    question, at = asked_of(access), counter + offset
    question.assume(
        [("ge", counter), ("ge", extent - counter - 1), ("ge", extent - 1 - max(map(abs, _span(offset))))]
    )
    beyond = {
        "periodic": (at + extent, at - extent),
        "clamped": (Term(), extent - 1),
        "mirrored": (at * -1, extent * 2 - 2 - at),
    }
    found, x, n = (question.term(each) for each in (subscript, at, extent))
    for edge, (low, high) in beyond.items():
        cases = ((f"{x} < 0", low), (f"{x} >= {n}", high), (f"0 <= {x} < {n}", at))
        if question.is_empty(
            "("
            + " or ".join(f"({case} and {found} != {question.term(value)})" for case, value in cases)
            + ")"
        ):
            return edge
    return ""
