"""Finds a loop that packs some values into an array, as `if (x[i] > 0) kept[count++] = x[i];` does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mdd_gpu.importer.analysis.dependence import flat_index
from mdd_gpu.importer.analysis.terms import Term, parameter
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import LOOPS, Node, RefusedError, Variable


@dataclass(frozen=True, eq=False)
class Store:
    statement: Node
    array: Variable
    element: Node  # `kept[count]`, of which the statement may set a member


@dataclass(frozen=True, eq=False)
class Packing:
    count: Variable
    step: Node  # that adds one to it
    stores: Sequence[Store]


def packing_of(names: Names, body: Node, count: Variable) -> Packing | None:
    """The count goes up by one, in the block that has just stored at it, and is used for nothing else."""
    changes = names.changes.get(count, [])
    if len(changes) != 1 or count.type.kind != "int" or count.type.size < 4 or not _adds_one(changes[0]):
        return None
    [step] = changes
    stores = []
    for mention in names.mentions[count]:
        if mention.parent is step and step.is_statement:
            continue
        index = step if mention.parent is step and step.operator == "x++" else mention
        if not (store := _store_at(names, index)):
            return None
        stores.append(store)
    last = next((store.statement for store in stores if step.is_within(store.statement)), step)
    group = last.parent.statements if last.parent and last.parent.kind == "block" else [last]
    if not stores or last not in group or not last.is_within(body) or not is_done_at_most_once(last, body):
        return None
    before = group[: group.index(last) + 1]
    if not all(store.statement in before for store in stores):
        return None
    between = before[min(before.index(store.statement) for store in stores) :]
    jumps = any(
        node.kind in ("break", "continue", "case", "default") for part in between for node in part.walk()
    )
    return None if jumps else Packing(count, step, stores)


def is_done_at_most_once(statement: Node, body: Node) -> bool:
    """In an iteration."""
    return not any(outer.kind in LOOPS and outer.is_within(body) for outer in statement.ancestors())


def _adds_one(change: Node) -> bool:
    amount = change.children[-1]
    return change.operator in ("++", "x++") or (
        change.operator == "+=" and amount.kind == "number" and amount.value == 1
    )


def _store_at(names: Names, index: Node) -> Store | None:
    element = place = index.parent
    if not (element and place and element.kind == "index" and element.children[1] is index):
        return None
    while place.parent and place.parent.kind == "member" and place.parent.operator != "bits":
        place = place.parent
    statement, array = place.parent, names.of(element.children[0])
    if not (statement and statement.operator == "=" and statement.children[0] is place):
        return None
    is_outer = array and names.is_invariant(array) and not element.type.is_address
    is_plain = statement.is_statement and not (statement.parent and statement.parent.kind == "binary")
    return Store(statement, array, element) if array and is_outer and is_plain else None


def check_packed(nest: Nest, packing: Packing, accesses: Sequence[Access]) -> None:
    """The array may also be what the loop reads, if each element is read before the count can reach it."""
    array, head = accesses[0].array, nest.heads[0]
    stores = [store.statement for store in packing.stores if store.array is array]
    places = {store.children[0] for store in stores}
    for access in (access for access in accesses if access.node not in places):
        ahead = flat_index(nest.names, access) - Term.of(head.counter)
        is_in_time = not access.is_in_callee and _is_no_later(access.node, stores, nest.body)
        is_forward = len(nest.heads) == 1 and head.step.constant == 1 and (ahead.constant or 0) >= 0
        if access.writes or ahead.constant is None or not (is_in_time and is_forward):
            raise RefusedError(f"it also uses '{array.spelled}' in another way than packing it", access.node)
        nest.run.ranges.needs.append(head.first + ahead - parameter(packing.count))


def _is_no_later(read: Node, stores: Sequence[Node], body: Node) -> bool:
    order = {node: position for position, node in enumerate(body.walk())}
    return order[read] <= min(max(order[part] for part in store.walk()) for store in stores)
