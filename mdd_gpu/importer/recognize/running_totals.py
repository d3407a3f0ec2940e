"""Finds what a loop carries from one iteration to the next as a running total, which a Scan can work out.

    for (i = 0; i < n; i++) {        early, for all i:   count = a[i];  part[i] = count;
        int count = a[i];            a Scan:             totals[i] = part[0] + ... + part[i]
        a[i] = sum;                  late, for all i:    sum = start + totals[i - 1];  a[i] = sum;
        sum += count;
    }

A statement is late if it reads a total, or must stay behind one that is late. Apart from the totals the
iterations are independent, so they may do all their early statements first.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mdd_gpu.importer.analysis.dependence import flat_index, has_row_pointers
from mdd_gpu.importer.analysis.liveness import Flow
from mdd_gpu.importer.analysis.terms import Term
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.nests import Nest, conditional_extreme
from mdd_gpu.importer.recognize.scalars import Reduction
from mdd_gpu.importer.recognize.updates import Update, update_of
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable, callees, jump_target

OPERATORS = ("+", "*", "&", "|", "^", "min", "max", "fmin", "fmax")


@dataclass(frozen=True, eq=False)
class Total:
    """A variable that the loop both adds to and reads."""

    reduction: Reduction
    updates: Sequence[Node]
    reads: Sequence[Node]


@dataclass(frozen=True, eq=False)
class Recurrence:
    """As `a[i] = a[i - 1] + x[i]`, which is a total that is kept in an array."""

    reduction: Reduction  # of a variable that stands for the elements
    statement: Node
    previous: Sequence[Node]  # the mentions of the element before


@dataclass
class Split:
    early: list[Node] = field(default_factory=list)
    late: list[Node] = field(default_factory=list)  # a recurrence is in both
    handed_on: list[Variable] = field(default_factory=list)  # an iteration's own, from the early to the late


def updates_and_reads(names: Names, variable: Variable) -> tuple[list[Update], list[Node]] | None:
    """None unless all that changes it is an update."""
    updates = []
    for change in names.changes.get(variable, ()):
        around = (conditional_extreme(outer) for outer in change.ancestors())
        update = update_of(change) or next(filter(None, around), None)
        if not update or names.of(update.target) is not variable:
            return None
        updates.append(update)
    used = {use for update in updates for use in update.uses}
    return updates, [mention for mention in names.mentions[variable] if mention not in used]


def recurrence_of(nest: Nest, accesses: Sequence[Access]) -> Recurrence | None:
    """All of an array's accesses must be to the iteration's own element, or in the recurrence."""
    [head], array = nest.heads, accesses[0].array
    if has_row_pointers(array) or any(access.members or access.is_in_callee for access in accesses):
        return None
    indices = {access: flat_index(nest.names, access) for access in accesses}
    own = next(index for access, index in indices.items() if access.writes)
    stride = own.factor_of(head.counter)
    if not (stride.constant and head.step.constant and (own - stride * Term.of(head.counter)).is_invariant):
        return None
    others = [access for access, index in indices.items() if index != own]
    if not others or any(access.writes or indices[access] != own - stride * head.step for access in others):
        return None
    previous = list(dict.fromkeys(access.node for access in others))
    statement = next((part for part in nest.body.statements if previous[0].is_within(part)), None)
    written = [access.node for access in accesses if access.writes]
    if not (statement and statement.kind == "assign" and statement.children[0] in written):
        return None
    target, value = statement.children
    if statement.operator != "=":
        value = replace(statement, kind="binary", operator=statement.operator[:-1], type=value.used_as)
    update = update_of(replace(statement, operator="=", children=[previous[0], value], parent=None))
    is_exact = target.type.kind == "int" or (update and update.operator in ("+", "*"))
    if not (update and update.operator in OPERATORS and is_exact and set(previous) <= set(update.uses)):
        return None
    if any(part.has_effects() for part in statement.children):
        return None
    return Recurrence(Reduction(update.operator, (Variable(array.name, target.type),)), statement, previous)


def split(nest: Nest, totals: Sequence[Total], recurrences: Sequence[Recurrence]) -> Split:
    names, found = nest.names, Split()
    if any(node.kind == "continue" and jump_target(node) is nest.loop for node in nest.body.walk()):
        raise RefusedError("a continue may skip a part of its running total")
    carried = {total.reduction.variables[0] for total in totals}
    late_uses, late_changes = set[Variable](), set[Variable]()
    for statement in nest.body.statements:
        uses, changes = set(_used(names, statement)), set(_changed(nest, statement))
        is_recurrence = any(recurrence.statement is statement for recurrence in recurrences)
        adds = is_recurrence or any(node.is_within(statement) for t in totals for node in t.updates)
        reads = any(node.is_within(statement) for total in totals for node in total.reads)
        must_wait = reads or (uses & late_changes | changes & late_uses) - carried
        if must_wait and adds:
            raise RefusedError("what it adds to a running total depends on a total", statement)
        if must_wait or is_recurrence:
            found.late.append(statement)
            late_uses |= uses
            late_changes |= changes
        if not must_wait:
            found.early.append(statement)
    for total in totals:
        _check_order(nest.body.statements, total)
    later = [statement for statement in found.late if statement not in found.early]
    stores = [recurrence.statement.children[0] for recurrence in recurrences]
    needed = {variable for node in (*later, *stores) for variable in _used(names, node)}
    early = replace(nest.body, kind="block", children=found.early, operator="")
    given = dict.fromkeys(variable for node in found.early for variable in _changed(nest, node))
    found.handed_on = [
        variable for variable in given if variable in needed - carried and variable not in nest.arrays
    ]
    _check_handed_on(nest, early, found.handed_on)
    return found


def _check_order(statements: Sequence[Node], total: Total) -> None:
    def positions(nodes: Sequence[Node]) -> list[int]:
        return [
            n for n, statement in enumerate(statements) if any(node.is_within(statement) for node in nodes)
        ]

    adding = positions(total.updates)
    if any(adding[0] < position < adding[-1] for position in positions(total.reads)):
        raise RefusedError(f"it reads '{total.reduction.variables[0].spelled}' between two of its updates")


def _check_handed_on(nest: Nest, early: Node, variables: Sequence[Variable]) -> None:
    flow = Flow(nest.names.of, early)
    for variable in variables:
        is_inner = variable in nest.names.inner
        is_set = flow.assigns(variable) or (
            is_inner and variable.declaration and variable.declaration.children
        )
        if not (variable.type.is_number and is_set and (is_inner or variable in nest.scalars.private)):
            raise RefusedError(f"'{variable.spelled}' is used both before and after a running total is known")


def _used(names: Names, statement: Node) -> Iterator[Variable]:
    """With what its functions use from outside."""
    yield from filter(None, (names.of(node) or node.variable for node in statement.walk()))
    called = (names.of(node) for function in callees(statement) for node in function.nodes)
    yield from (variable for variable in called if variable and variable not in names.inner)


def _changed(nest: Nest, statement: Node) -> Iterator[Variable]:
    """An array counts wherever it is named, if the loop writes it at all."""
    names = nest.names
    for node in statement.walk():
        if node.kind == "declare" and node.variable:
            is_bare = not node.children and node.variable.type.is_number
            yield from [] if is_bare else [node.variable]
        elif (node.is_change or node.kind == "address") and (held := names.holder(node.children[0])):
            yield held
    for variable in _used(names, statement):
        is_own = variable in names.inner or variable in nest.run.private
        if nest.is_written(variable) if variable in nest.arrays else is_own and variable.type.is_address:
            yield variable
        if is_own and variable.type.kind == "pointer":
            raise RefusedError(f"the pointer '{variable.name}' hides what a running total depends on")
