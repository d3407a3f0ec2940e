"""Checks that a loop means the same when one thread of its team stands in for all.

It must read nothing that differs between the threads. What it leaves in a thread's own variables may only
be merged with what the others have, as by an atomic `total += part`: the first thread's part is then the
whole, and the others keep what they started with.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from mdd_gpu.importer.analysis.clauses import Clauses, owner_of
from mdd_gpu.importer.analysis.liveness import Flow
from mdd_gpu.importer.analysis.teams import (
    Team,
    has_one_value_at_the_start,
    holds_pointers,
    is_shared_out,
    named_in,
)
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.scalars import is_protected
from mdd_gpu.importer.recognize.updates import Update, comparison, fits, update_of
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LOOPS, Node, PassedOverError, Variable, callees, root_of

_LOCKING = re.compile(r"omp_(set|test)_(nest_)?lock|pthread_\w*(lock|wait)|sem_\w*wait|__(sync|atomic)_\w+")


def _differs(variable: Variable) -> PassedOverError:
    return PassedOverError(f"it reads '{variable.name}', which can differ between the threads")


def check_entry(names: Names, clauses: Clauses, teams: Sequence[Team]) -> None:
    """Before the iterations are looked at, where `part[me] += x[i]` would seem to be a race."""
    loop, program = names.root, names.program
    changed = (*names.changes, *names.inner, *clauses.private)
    # What is assigned through a reference leaves that as it is, in each thread.
    assigned = {own for own in map(owner_of, changed) if not own.is_reference}
    used = [variable.root or variable for variable in names.mentions]
    if wait := next((node for node in names.nodes if _spins(program, node, "flush")), None):
        raise PassedOverError("its iterations wait for each other", wait)
    for team in teams:
        if cause := team.apart.get(loop):
            raise PassedOverError("the threads of its parallel region may not all reach it", cause)
        if wait := _wait_for_others(team, loop):
            raise PassedOverError("its threads wait for each other, and might never all meet at it", wait)
        for variable in used:
            if variable in team.differing.get(loop, ()) and variable not in assigned:
                raise _differs(variable)
            if team.size_differs(variable, team.differing.get(loop, ())):
                raise _differs(variable.container or variable)
    if any(pragma.starts_threads for pragma in loop.pragmas):
        copied = named_in(program, loop, "copyin")
        for variable in (variable for variable in used if variable.storage == "thread"):
            if variable in assigned or not (variable in copied or has_one_value_at_the_start(variable)):
                raise PassedOverError(f"each thread has its own '{variable.name}'")


def _wait_for_others(team: Team, loop: Node) -> Node | None:
    """A thread that waits ahead of a loop may need another to be past it, as in a pipeline."""
    has_barrier = not any(pragma.arguments("nowait") for pragma in loop.pragmas)
    for node in _outside_shared_loops(team):
        if _LOCKING.fullmatch(node.name) and not has_barrier:
            return node
        if _spins(team.program, node, "flush", "atomic", "critical"):
            return node
    return None


def _outside_shared_loops(team: Team) -> list[Node]:
    inside = {inner for node in team.nodes if is_shared_out(node) for inner in node.walk()}
    return [node for node in team.nodes if node not in inside]


def _spins(program: Program, repeat: Node, *signs: str) -> bool:
    """Whether it is a loop that looks at what other threads do. `signs` are directives that suggest so."""
    if not (repeat.kind in ("while", "do") or (repeat.kind == "for" and repeat.children[2].kind == "empty")):
        return False
    test = repeat.children[repeat.kind != "while"]
    if test.kind == "number" and not test.value:  # as macros wrap their statements
        return False
    roots = [repeat, *(function.body for function in callees(repeat))]
    nodes = [node for root in roots for node in root.walk()]
    if any(map(is_shared_out, nodes)):
        return False
    for root in roots:
        last = root.file.statement_end(root.start)
        pragmas = (pragma for pragma in program.pragmas[root.file] if root.start < pragma.start < last)
        if any(pragma.has(*signs) or pragma.arguments("read") for pragma in pragmas):
            return True
    is_idle = not any(node.is_change or node.function for node in nodes)
    is_atomic = any(node.kind == "other" for node in test.walk())  # as libclang gives C's atomic loads
    return (
        is_idle or is_atomic or any(node.type.is_volatile or _LOCKING.fullmatch(node.name) for node in nodes)
    )


def check_nest(nest: Nest, teams: Sequence[Team]) -> None:
    left = dict(_left_behind(nest))
    for variable in left if any(pragma.starts_threads for pragma in nest.loop.pragmas) else ():
        if (root := variable.root or variable).storage == "thread" and not holds_pointers(root.type):
            raise PassedOverError(f"each thread has its own '{root.name}'")
    settled = {*nest.names.inner, *nest.scalars.private, *(head.variable for head in nest.heads)}
    for team in teams:
        for variable in (variable for variable in nest.names.mentions if variable not in settled):
            root = variable.root or variable
            is_stale = root in team.differing.get(nest.loop, ()) or team.memory_differs(root)
            is_read = any(access.reads for access in nest.arrays.get(variable, ()))
            if is_stale and (variable not in left or (is_read and not left[variable])):
                raise _differs(root)
        for variable, operator in left.items():
            is_pointer_set = variable in nest.names.changes and variable in nest.clauses.of_thread
            if nest.clauses.is_of_thread(variable) or is_pointer_set:
                _Part(team, nest.loop, variable, operator).check()


def _left_behind(nest: Nest) -> Iterator[tuple[Variable, str]]:
    """What the loop writes, each with the operator that it is gathered with, if any."""
    yield from ((head.variable, "") for head in nest.live_counters)
    for array in filter(nest.is_written, nest.arrays):
        updates = (update for update in nest.atomics.values() if nest.names.array_of(update.target) is array)
        yield array, next((update.operator for update in updates), "")
    for reduction in nest.scalars.reductions:
        operator = reduction.operator.removeprefix("f")
        if operator == "select":
            operator = "min" if "<" in reduction.sign else "max"
        yield from ((variable, operator) for variable in reduction.variables)


class _Part:
    """A variable of which each thread has its own, after a loop has written it."""

    def __init__(self, team: Team, loop: Node, variable: Variable, operator: str) -> None:
        self.team, self.loop, self.variable, self.operator = team, loop, variable, operator
        self.root = variable.root or variable
        self.group = team.group_of(self.root)

    def check(self) -> None:
        team, name = self.team, self.root.name
        if self.group & team.escaped:
            raise PassedOverError(
                f"it writes each thread's own '{name}', to which other threads have a pointer"
            )
        merges = named_in(team.program, team.region, "reduction")
        if self.root in merges and self.operator != self._operator_of_region(self.root):
            raise PassedOverError(f"it changes '{name}' in another way than the reduction of its region says")
        is_lasting = any(member.storage == "thread" for member in self.group)
        inside = {*self.loop.walk()}
        in_lengths = [inner for node in team.nodes for length in node.lengths for inner in length.walk()]
        for node in team.program.nodes() if is_lasting else (*team.nodes, *in_lengths):
            if node.kind != "name" or node.variable not in self.group or node in inside:
                continue
            is_seen = node in in_lengths or (self._sees_it(node) and not self._merges_it(_place_of(node)))
            if is_seen or self._is_reset_by_some(node):
                fate = "is read by itself" if is_seen else "only some threads overwrite"
                raise PassedOverError(
                    f"each thread's own '{name}' gets a part of its result, which {fate}", node
                )

    def _is_reset_by_some(self, mention: Node) -> bool:
        """That would drop the whole, or nothing, in place of some parts."""
        place, team = _place_of(mention), self.team
        store = place.parent
        if not (store and store.operator == "=" and store.children[0] is place and place.type.is_number):
            fills = (outer for outer in place.ancestors() if outer.fills_memory)
            store = next((fill for fill in fills if place.is_within(fill.children[0])), None)
        if not store:
            return False
        if self.operator in ("", "last") or store not in team.nodes or self._is_alike_for_all(store):
            return False
        around = {self.loop, *self.loop.ancestors()}
        for outer in mention.ancestors():
            if outer in around:
                return self._may_follow(mention, outer)
            if mention.variable in named_in(team.program, outer, "private"):
                return False
        return True

    def _may_follow(self, mention: Node, around_both: Node) -> bool:
        repeats = (node for node in (around_both, *around_both.ancestors()) if node.kind in LOOPS)
        return mention.start > self.loop.start or any(map(self._is_kept_through, repeats))

    def _operator_of_region(self, variable: Variable | None) -> str:
        listed = (reduction for pragma in self.team.region.pragmas for reduction in pragma.reductions)
        operators = (operator for operator, name, _ in listed if variable and name == variable.name)
        return next(operators, "").replace("-", "+")

    def _sees_it(self, mention: Node) -> bool:
        place, variable = _place_of(mention), mention.variable
        user = place.parent
        if user is None or (user.operator == "=" and user.children[0] is place):
            return False
        if place.type.is_address or user.kind == "address":
            return _is_read_by_a_library(place)
        if self.variable.root and mention.parent and mention.parent.kind == "member":
            first_member = self.variable.spelled.replace("->", ".").split(".")[1:2]
            if len(self.group) == 1 and first_member != [mention.parent.name]:
                return False
        if len(self.group) > 1 or self.root.is_lasting:
            return True
        around = {self.loop, *self.loop.ancestors()}
        for outer in mention.ancestors():
            if outer in around:
                return self._may_follow(mention, outer)
            is_assigned_first = place is mention and variable not in Flow(_variable_of, outer).exposed
            if is_assigned_first or variable in named_in(self.team.program, outer, "private"):
                return False
        return True

    def _is_kept_through(self, repeat: Node) -> bool:
        declaration = self.root.declaration
        return not (declaration and declaration.is_within(repeat.children[-1]))

    def _merges_it(self, place: Node) -> bool:
        for outer in place.ancestors():
            if update := update_of(outer):
                return self._is_merge(update, place) and self._is_alike_for_all(outer)
            if outer.kind == "if" and self.operator in ("min", "max") and self._keeps_the_best(outer):
                return self._is_alike_for_all(outer)
        return False

    def _is_alike_for_all(self, statement: Node) -> bool:
        """Whether every thread runs it, and nothing in it differs but what the shared loops have left."""
        team = self.team
        locked = (node for node in (statement, *statement.ancestors()) if is_protected(node))
        whole = [statement, *locked][-1]
        if whole.kind == "if" and not whole.pragmas:  # a test that is made again under the lock
            return True
        is_for_some = any(pragma.has("master", "masked", "single", "task") for pragma in whole.pragmas)
        if is_for_some or whole not in team.differing:
            return False
        differing = team.differing[whole] - self._from_loops
        called = (node for function in callees(whole) for node in function.nodes)
        return not any(
            node.variable in differing or node.name == "omp_get_thread_num"
            for node in (*whole.walk(), *called)
        )

    @cached_property
    def _from_loops(self) -> set[Variable | None]:
        loops = filter(is_shared_out, self.team.nodes)
        return {
            root_of(node.children[0]).variable for loop in loops for node in loop.walk() if node.is_change
        }

    def _is_a_part(self, variable: Variable | None) -> bool:
        """This one, or another of those that the shared loops leave to each thread."""
        return variable in self.group or (variable in self._from_loops and variable in self.team.own)

    def _running_read(self, total: Node) -> Node | None:
        """Under a lock, a thread can see the total with only some of the parts in it."""
        locked = [node for outer in filter(is_protected, self.team.nodes) for node in outer.walk()]
        updates = filter(None, map(update_of, locked))
        merging = {use for update in updates for use in update.uses}
        merging.update(node.children[0] for node in locked if node.operator == "=")
        places = (node for node in locked if node.kind == total.kind and node not in merging)
        return next((place for place in places if _path_of(place) == _path_of(total)), None)

    def _is_merge(self, update: Update, place: Node) -> bool:
        if update.operator.removeprefix("f") != self.operator:
            return False
        if not (place in update.uses or any(self._is_share(place, value) for _, value in update.operands)):
            return False
        target = next((node.variable for node in update.target.walk() if node.variable), None)
        is_reduced = self._operator_of_region(target) == self.operator
        if target not in self.group and not self._is_a_total(update.target, is_reduced=is_reduced):
            return False
        if self.operator in ("+", "*") and place not in update.uses and _is_narrower(place, update):
            raise PassedOverError(
                f"each thread's own '{self.root.name}' has a narrower type than the total that it goes into, "
                "and might overflow with all iterations",
                place,
            )
        is_shared = target not in self.group and self.operator not in ("min", "max")
        if is_shared and (read := self._running_read(update.target)):
            raise PassedOverError(
                f"the total of each thread's own '{self.root.name}' is read as it grows", read
            )
        return True

    def _is_a_total(self, place: Node, *, is_reduced: bool) -> bool:
        """Whether it gets the parts of all threads before any code reads it."""
        if not is_reduced:
            return is_protected(place) and not self.team.holders(place)
        if self._operator_of_region(self.root):
            return False
        for total in self.team.holders(place):
            _Part(self.team, self.loop, total, self.operator).check()
        return True

    def _is_share(self, place: Node, operand: Node | None) -> bool:
        """Whether the operand is the part, or for a sum a multiple of it."""
        while place is not operand and (user := place.parent) and self.operator == "+":
            others = [node for side in user.children if side is not place for node in side.walk()]
            divides = user.operator == "/" and user.type.kind == "float" and user.children[0] is place
            widens = user.kind == "cast" and user.type.kind in ("float", place.type.kind)
            if not (user.operator == "*" or divides or widens) or any(
                self._is_a_part(node.variable) for node in others
            ):
                return False
            place = user
        return place is operand

    def _keeps_the_best(self, choice: Node) -> bool:
        """`if (mine < best) { best = mine; where = my_place; }`, under a lock."""
        test = choice.children[0]
        while test.operator in ("||", "&&"):
            test = test.children[test.operator == "&&" and test.children[1].operator != "=="]
        changes = [node for node in choice.walk() if node.is_change or node.kind == "call"]
        is_stored = all(
            node.operator == "=" and is_protected(node) and not self.team.holders(node.children[0])
            for node in changes
        )
        found = comparison(
            test, lambda side: any(side.equals(node.children[0]) for node in changes if node.is_change)
        )
        if not (is_stored and found):
            return False
        sign, mine, best = found
        keeps_order = fits(mine.type, best.type) or best.type.kind == "float"
        return keeps_order and self.operator == ("min" if "<" in sign else "max")


def _is_narrower(part: Node, merge: Update) -> bool:
    """Whether it is an integer, or becomes one on its way, that would wrap where the total does not."""
    total = merge.target.type
    way = (node for node in (part, *part.ancestors()) if node.is_within(merge.statement))
    return any(
        node.type.kind == "int" and (total.kind != "int" or node.type.size < total.size) for node in way
    )


def _path_of(place: Node) -> list[Variable | str | None]:
    """Its variable and members, whatever its subscripts are."""
    is_part = place.kind in ("index", "member")
    return [*_path_of(place.children[0]), place.name] if is_part else [place.variable]


def _variable_of(node: Node) -> Variable | None:
    return node.variable if node.kind == "name" else None


def _place_of(mention: Node) -> Node:
    """With its subscripts and members."""
    while (outer := mention.parent) and outer.kind in ("index", "member") and outer.children[0] is mention:
        mention = outer
    return mention


def _is_read_by_a_library(pointer: Node) -> bool:
    """Or through an expression such as `*(p + 1)`. Any copy of the pointer is in its group."""
    for outer in pointer.ancestors():
        if outer.kind == "call":
            return not outer.function and outer.name not in ("free", "memset")
        if outer.kind in ("index", "member"):
            return True
        if not outer.type.is_address:
            return False
    return False
