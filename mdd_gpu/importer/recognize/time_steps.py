"""Recognises the steps of a time loop as stencils and copies on one grid.

If they come down to one stencil, whose results become its inputs, that can advance its arrays in place.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

from mdd_gpu.importer.analysis.clauses import Clauses
from mdd_gpu.importer.analysis.dependence import extent_term, flat_index, has_row_pointers
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.terms import Term
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.recognize.grids import Grid, find_grid
from mdd_gpu.importer.recognize.host_values import host_head, host_value
from mdd_gpu.importer.recognize.nests import Nest, analyse, is_overwritten
from mdd_gpu.importer.recognize.rim_loops import with_axis_added
from mdd_gpu.importer.recognize.turns import Turns, WrittenOut, joined, place_of, without_casts
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable

_MOST_STEPS = 8  # that a model joins into one pass
Pairs = dict[Variable, Variable]  # for each array that a stencil writes, the one that it then becomes


@dataclass(frozen=True, eq=False)
class Sweep:
    nest: Nest
    grid: Grid
    original: Nest


@dataclass(frozen=True, eq=False)
class Copy:
    """Of the whole grid."""

    node: Node
    source: Variable
    target: Variable


@contextmanager
def _with_body(loop: Node, statements: Sequence[Node]) -> Iterator[None]:
    """Copies of nests are analysed where the originals stand, since what is around a loop matters."""
    body = loop.children[3]
    loop.children[3] = joined(body, statements, kind="block", operator="", function=None, parent=loop)
    try:
        yield
    finally:
        loop.children[3] = body


def _copies_in(nest: Nest) -> Pairs | None:
    """From each source to its target, if the nest only copies elements to the same place."""
    accesses, pairs = {access.node: access for access in nest.run.accesses}, Pairs()
    for statement in nest.body.statements:
        if not any(node in accesses for node in statement.walk()):
            continue
        if statement.operator != "=" or not all(side in accesses for side in statement.children):
            return None
        target, source = (accesses[side] for side in statement.children)
        is_same = target.subscripts == source.subscripts and target.node.type.name == source.node.type.name
        if (
            not (is_same and target.is_unconditional)
            or source.array in pairs
            or nest.is_written(source.array)
        ):
            return None
        pairs[source.array] = target.array
    return pairs if 2 * len(pairs) == len(nest.run.accesses) else None


def _has_neighbours(grid: Grid) -> bool:
    return any(axis.below or axis.above for axis in grid.axes)


class TimeSteps:
    def __init__(self, program: Program, loop: Node, nests: Mapping[Node, Nest]) -> None:
        """`nests` are the program's loops that run on the device."""
        self.program, self.loop, self.names = program, loop, Names(program, loop)
        self.head = self._read_head()
        self.turns = turns = Turns(self.names, self.head, nests)
        self.needs = [*self.head.needs, *turns.needs]
        for nest in (step.original for step in turns.steps if step.original):
            if nest.scalars.reductions or nest.live_counters or nest.atomics:
                raise RefusedError("each step has a result that the host needs")
        statements = [step.statement for step in turns.steps]
        with _with_body(
            loop, [*statements, *(node for row in turns.row_lengths for node in (row.length, row.argument))]
        ):
            self._names = Names(program, loop)
            self._compare_rows()
            found = {
                step: self._analysed(step.statement, step.original) for step in turns.steps if step.original
            }
            self.extents = self._common_extents(list(found.values()))
            self.steps = [made for step in turns.steps for made in self._recognised(step, found.get(step))]
        self.sweeps = [step for step in self.steps if isinstance(step, Sweep)]
        self._check_arrays()
        self.fills_rims = True  # of the arrays that become the inputs, with those of the results
        self.steps_a_round = 1  # of the stencil that works in place
        self.pairs = self._in_place()
        if not self.pairs and len(self.steps) > _MOST_STEPS:
            raise RefusedError(f"it takes more than {_MOST_STEPS} stencils and copies until its steps repeat")

    @property
    def cells(self) -> Term:
        return reduce(Term.__mul__, self.extents)

    def _read_head(self) -> Head:
        loop, head = self.loop, host_head(self.names, self.loop)
        if (
            not all(term.is_invariant for term in head.counter.operands)
            or head.step.constant is None
            or head.start.kind not in ("number", "name")
            or any(part.operator == "," or part.kind == "empty" for part in loop.children[0:3:2])
            or len(loop.file.semicolons(loop.start)) != 2
            or loop.file.is_included
        ):
            raise RefusedError("its number of steps is not plain to see")
        return head

    def _require_equal(self, first: Term, second: Term, otherwise: str) -> None:
        gap = first - second
        if gap.constant or not gap.is_invariant:
            raise RefusedError(otherwise)
        self.needs += [gap, gap * -1]

    def _compare_rows(self) -> None:
        for row in self.turns.row_lengths:
            if not (array := self._names.of(row.argument)):
                raise RefusedError("a step passes on a part of an array", row.argument)
            self._require_equal(
                host_value(self._names, row.length, {}, self.needs),
                extent_term(self._names, array, row.layer),
                f"a step takes '{array.spelled}' for an array with rows of another length",
            )

    def _analysed(self, loop: Node, original: Nest) -> Nest:
        """Without its pragmas, so that it has to be proved."""
        own = {*original.scalars.private, *(head.variable for head in original.heads)}
        nest = analyse(self.program, loop, Clauses(private=own))
        if nest.scalars.reductions or nest.names.preamble or not nest.is_proved:
            raise RefusedError("each step has a result that the host needs")
        return nest

    def _common_extents(self, nests: Sequence[Nest]) -> list[Term]:
        """Each nest sees only as much of the slowest axis as it reaches."""
        grids, obstacle = [], RefusedError("no cell reads a neighbour")
        for nest in nests:
            try:
                grids.append(find_grid(nest, needs_neighbours=False))
            except RefusedError as refusal:
                obstacle = refusal
        if not (first := next(filter(_has_neighbours, grids), None)):
            raise obstacle
        extents = [axis.size for axis in first.axes]
        for grid in (grid for grid in grids if len(grid.axes) == len(extents)):
            for number, axis in enumerate(grid.axes):
                extents[number] += max((axis.size - extents[number]).constant or 0, 0)
        return extents

    def _recognised(self, step: WrittenOut, nest: Nest | None) -> Iterator[Sweep | Copy]:
        node = step.statement
        if not (nest and step.original):
            target, source = (self._names.of(without_casts(given)) for given in node.children[:2])
            if not (source and target and source.type.is_address):
                raise RefusedError("a step copies only a part of the grid", node)
            size = host_value(self._names, node.children[2], {}, self.needs)
            yield self._whole_copy(node, source, target, size, source.type.leaf.size)
        elif len(nest.heads) == 1 < len(self.extents) and (pairs := self._flat_copies(nest)):
            self.needs += [*nest.heads[0].needs, *nest.run.ranges.needs]
            for source, target in pairs.items():
                yield self._whole_copy(node, source, target, count_of(nest.heads[0].counter), 1)
        else:
            if len(nest.heads) + 1 == len(self.extents):
                nest = self._analysed(with_axis_added(nest), step.original)
            yield Sweep(nest, find_grid(nest, self.extents, needs_neighbours=False), step.original)

    def _flat_copies(self, nest: Nest) -> Pairs | None:
        [head] = nest.heads
        is_flat = all(flat_index(nest.names, access) == Term.of(head.counter) for access in nest.run.accesses)
        return _copies_in(nest) if is_flat and head.is_plain and not nest.names.guards else None

    def _whole_copy(self, node: Node, source: Variable, target: Variable, size: Term, unit: int) -> Copy:
        if (
            has_row_pointers(source)
            or has_row_pointers(target)
            or source.type.leaf.name != target.type.leaf.name
        ):
            raise RefusedError("a step copies pointers, or between arrays of two types", node)
        self._require_equal(
            size, self.cells * unit, f"a step copies only a part of the grid (line {node.line})"
        )
        return Copy(node, source, target)

    def _check_arrays(self) -> None:
        fields = {array for sweep in self.sweeps for array in sweep.grid.fields}
        copied = {
            array for step in self.steps if isinstance(step, Copy) for array in (step.source, step.target)
        }
        for sweep in self.sweeps:
            for array in (array for array in sweep.nest.arrays if array not in sweep.grid.fields):
                if array in fields or array in copied:
                    raise RefusedError(f"a step uses '{array.spelled}' at other places than around the cell")
        if stray := next(iter(copied - fields), None):
            raise RefusedError(f"a step copies '{stray.spelled}', which no stencil uses")
        written = self.written
        if not any(
            access.array in written and any(offset.parts for offset in offsets)
            for sweep in self.sweeps
            for access, offsets in sweep.grid.offsets.items()
        ):
            raise RefusedError("no step reads the neighbours that an earlier one wrote")
        self._check_exchanged()

    def _check_exchanged(self) -> None:
        """Any other way to such a pointer then overlaps what is written, and the call finds that."""
        written = {
            place_of(node)
            for sweep in self.sweeps
            for array in filter(sweep.nest.is_written, sweep.nest.arrays)
            for node in sweep.nest.names.mentions[array]
        }
        for pointer in self.turns.exchanged:
            if place_of(pointer) not in written:
                raise RefusedError("it exchanges a pointer to what no stencil writes", pointer)

    @property
    def written(self) -> list[Variable]:
        found = [
            array for sweep in self.sweeps for array in sweep.nest.arrays if sweep.nest.is_written(array)
        ]
        return list(dict.fromkeys([*found, *(step.target for step in self.steps if isinstance(step, Copy))]))

    # In place

    def _in_place(self) -> Pairs:
        first, *rest = self.steps
        if not (isinstance(first, Sweep) and rest):
            return {}
        pairs = self._copied_back(first, rest) if self.turns.count == 1 else None
        if (
            not pairs
            and len(rest) == 1
            and isinstance(rest[0], Sweep)
            and self.head.variable not in first.nest.names.mentions
        ):
            pairs, self.steps_a_round, self.fills_rims = _mirrored(first.nest, rest[0].nest), 2, True
        written = set(filter(first.nest.is_written, first.nest.arrays))
        if not pairs or pairs.keys() != written or len(set(pairs.values())) != len(pairs):
            return {}
        for new, old in pairs.items():
            is_input = (
                old in first.grid.fields and old not in written and old.type.leaf.name == new.type.leaf.name
            )
            if not (is_input and is_overwritten(first.nest, new)):
                return {}
        return pairs

    def _copied_back(self, first: Sweep, rest: Sequence[Sweep | Copy]) -> Pairs | None:
        """The copies cover the cells that the stencil writes, or all."""
        pairs, box, leaves_rims = Pairs(), [(axis.first, axis.last) for axis in first.grid.axes], True
        for step in rest:
            if isinstance(step, Copy):
                own, is_same = {step.source: step.target}, False
            else:
                own = _copies_in(step.nest) or {}
                is_same = [(axis.first, axis.last) for axis in step.grid.axes] == box
                is_local = not any(o.parts for offsets in step.grid.offsets.values() for o in offsets)
                if not (is_local and (is_same or all(axis.is_whole for axis in step.grid.axes))):
                    return None
            if not own or own.keys() & pairs.keys():
                return None
            pairs |= own
            leaves_rims &= is_same
        self.fills_rims = not leaves_rims
        return pairs


def _mirrored(first: Nest, second: Nest) -> Pairs | None:
    """The second is the first, with each array that this writes exchanged for one that it reads."""
    images: dict[Variable, Variable] = {}

    def is_image(mine: Node, theirs: Node) -> bool:
        variable, image = (
            nest.names.of(node) or node.variable for nest, node in ((first, mine), (second, theirs))
        )
        if variable and image:
            is_alike = (
                images.setdefault(variable, image) is image
                and variable.type.leaf.name == image.type.leaf.name
            )
            if not is_alike or mine.kind != "declare":
                return is_alike and theirs.kind != "declare"
        shapes = [
            (
                node.kind,
                node.operator,
                node.name,
                node.value,
                node.function,
                node.type.leaf.name,
                len(node.children),
            )
            for node in (mine, theirs)
        ]
        return (
            shapes[0] == shapes[1]
            and bool(variable) == bool(image)
            and all(map(is_image, mine.children, theirs.children))
        )

    if not is_image(first.loop, second.loop) or len(set(images.values())) != len(images):
        return None
    pairs = {new: images[new] for new in first.arrays if first.is_written(new) and new in images}
    exchanged = pairs | {old: new for new, old in pairs.items()}
    own = first.names.inner | first.names.changes.keys()
    is_same = all(
        image is exchanged.get(variable, variable)
        for variable, image in images.items()
        if variable not in own
    )
    return pairs if is_same else None
