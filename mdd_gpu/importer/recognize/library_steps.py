"""Takes loops whose iterations meet only as those of a histogram, a scan or a selection do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.clauses import Clauses, owner_of
from mdd_gpu.importer.analysis.dependence import has_row_pointers
from mdd_gpu.importer.analysis.liveness import Flow
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.statements import is_assertion
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.nests import Analysis, Nest, analyse, has_atomic
from mdd_gpu.importer.recognize.packing import Packing, check_packed, is_done_at_most_once, packing_of
from mdd_gpu.importer.recognize.running_totals import (
    OPERATORS,
    Recurrence,
    Split,
    Total,
    recurrence_of,
    split,
    updates_and_reads,
)
from mdd_gpu.importer.recognize.scalars import Reduction
from mdd_gpu.importer.recognize.updates import Update
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable


@dataclass(eq=False)
class CarryingNest(Nest):
    """It has totals and recurrences, or else packings, or neither. Its histograms are among its `atomics`."""

    totals: list[Total] = field(default_factory=list)
    recurrences: list[Recurrence] = field(default_factory=list)
    packings: list[Packing] = field(default_factory=list)
    split: Split | None = None


def analyse_with_steps(program: Program, loop: Node, clauses: Clauses) -> Nest:
    return analyse(program, loop, clauses, _StepAnalysis)


def histograms_of(nest: Nest) -> dict[Variable, list[Update]]:
    """The arrays whose atomic updates a Histogram or a ReduceByIndex had better do.

    The latter sorts, and so is only for real numbers whose order no pragma has left to chance.
    """
    found = {}
    for array, accesses in nest.arrays.items():
        updates = [update for update in nest.atomics.values() if nest.names.array_of(update.target) is array]
        uses = {use for update in updates for use in update.uses}
        is_plain = array.type.is_address and array.type.leaf.is_number and not has_row_pointers(array)
        if not (is_plain and all(access.node in uses for access in accesses) and _is_steered(nest, accesses)):
            continue
        is_weighed = array in nest.scalars.regrouped and all(update.operator == "+" for update in updates)
        if is_weighed or (array.type.leaf.kind == "int" and all(map(is_count, updates))):
            found[array] = updates
    return found


def is_count(update: Update) -> bool:
    [(sign, amount), *rest] = update.operands
    is_one = amount is None or (amount.kind == "number" and amount.value == 1)
    return update.operator == "+" and sign > 0 and is_one and not rest and update.target.type.kind == "int"


def _is_steered(nest: Nest, accesses: Sequence[Access]) -> bool:
    """Whether the data says where they go, and an iteration makes each at most once."""
    is_indirect = any(not term.is_known for access in accesses for term in access.subscripts)
    return is_indirect and all(
        access.node.is_within(nest.body) and is_done_at_most_once(access.node, nest.body)
        for access in accesses
    )


class _StepAnalysis(Analysis):
    def __init__(self, names: Names, clauses: Clauses, heads: list[Head]) -> None:
        """To the classifier, a total or a count is a reduction: it does not get to see what reads them."""
        packings, totals = _carried(names, clauses, heads)
        mentions = dict(names.mentions)
        for variable, (_, reads) in totals.items():
            names.mentions[variable] = [mention for mention in mentions[variable] if mention not in reads]
        for packing in packings:
            del names.mentions[packing.count]
        try:
            super().__init__(names, clauses, heads)
        finally:
            names.mentions = mentions
        nest = self.made = self.carrying = CarryingNest(**vars(self.made), packings=packings)
        reductions = {reduction.variables: reduction for reduction in nest.scalars.reductions}
        for variable, (updates, reads) in totals.items():
            reduction = reductions.get((variable,))
            operators = {update.operator.removeprefix("f") for update in updates}
            if not reduction or reduction.is_flagged or reduction.operator not in OPERATORS:
                raise RefusedError(f"'{variable.spelled}' is no running total")
            if operators != {reduction.operator.removeprefix("f")}:
                raise RefusedError(f"'{variable.spelled}' is not updated as its pragma says")
            nest.totals.append(Total(reduction, [update.statement for update in updates], reads))
        for packing in packings:
            nest.scalars.reductions.append(Reduction("+", (packing.count,)))
            nest.run.private = [*nest.run.private, packing.count]

    def nest(self) -> Nest:
        nest = self.carrying
        super().nest()
        if nest.scratch.found or nest.scratch.slices or nest.scratch.kept:
            raise RefusedError("it has scratch arrays")
        if nest.element_result or any(map(is_assertion, nest.names.nodes)):
            raise RefusedError("it has an assertion, or a result in one of its arrays")
        if nest.totals or nest.recurrences:
            if nest.packings or len(nest.heads) > 1:
                raise RefusedError("its running total is not the only thing that it carries")
            nest.split = split(nest, nest.totals, nest.recurrences)
        return nest

    def check_array(self, array: Variable, accesses: list[Access]) -> None:
        nest = self.carrying
        packed = [packing for packing in nest.packings for store in packing.stores if store.array is array]
        if packed and (len(set(packed)) > 1 or _is_copied(self.clauses, array)):
            raise RefusedError(f"'{array.spelled}' is packed more than once")
        if packed:
            check_packed(nest, packed[0], accesses)
        elif self.clauses.depth or not (self.take_recurrence(array, accesses) or self.take_bins(accesses)):
            super().check_array(array, accesses)

    def take_recurrence(self, array: Variable, accesses: Sequence[Access]) -> bool:
        nest = self.carrying
        if len(nest.heads) > 1 or not (found := recurrence_of(nest, accesses)):
            return False
        nest.recurrences.append(found)
        nest.scalars.regrouped += [array] if found.reduction.regroups else []
        return True

    def take_bins(self, accesses: Sequence[Access]) -> bool:
        nest, array = self.carrying, accesses[0].array
        updates = [update for access in accesses if (update := self.update_at(access.node))]
        uses = {use for update in updates for use in update.uses}
        is_updated = (
            all(access.node in uses for access in accesses)
            and len({update.operator for update in updates}) == 1
        )
        stand_alone = all(not (u.statement.parent and u.statement.parent.kind == "binary") for u in updates)
        if not (is_updated and stand_alone and all(map(has_atomic, updates)) and _is_steered(nest, accesses)):
            return False
        nest.atomics |= {update.statement: update for update in updates}
        nest.scalars.regrouped += [array] if any(u.target.type.kind == "float" for u in updates) else []
        return True


def _is_copied(clauses: Clauses, variable: Variable) -> bool:
    copied = (*clauses.private, *clauses.first, *clauses.last, *clauses.reductions)
    return owner_of(variable) in copied or clauses.is_of_thread(variable)


def _carried(
    names: Names, clauses: Clauses, heads: Sequence[Head]
) -> tuple[list[Packing], dict[Variable, tuple[list[Update], list[Node]]]]:
    """Under a pragma, a total needs `inscan`, and a count a critical section."""
    body, packings = heads[-1].body, []
    totals: dict[Variable, tuple[list[Update], list[Node]]] = {}
    flow, counters = Flow(names.of, body), {head.variable for head in heads}
    for variable in names.changes:
        if variable in {*names.inner, *names.addressed, *counters} or variable not in flow.exposed:
            continue
        if not variable.type.is_number or not all(node.is_within(body) for node in names.mentions[variable]):
            continue
        is_free = not (clauses.depth or _is_copied(clauses, variable))
        if packing := packing_of(names, body, variable):
            parts = (packing.step, *(store.statement for store in packing.stores))
            if is_free or (not _is_copied(clauses, variable) and _share_a_critical_section(parts)):
                packings.append(packing)
                continue
        found = updates_and_reads(names, variable)
        if found and found[1] and variable.type.kind != "bool":
            totals |= {variable: found} if is_free or owner_of(variable) in clauses.scanned else {}
    if clauses.scanned - {owner_of(variable) for variable in totals}:
        raise RefusedError("its inscan reduction is no plain running total")
    return packings, totals


def _share_a_critical_section(nodes: Sequence[Node]) -> bool:
    around = (nodes[0], *nodes[0].ancestors())
    sections = (outer for outer in around if any(pragma.has("critical") for pragma in outer.pragmas))
    return any(all(node.is_within(section) for node in nodes) for section in sections)
