"""Follows the team of each `omp parallel` region through its text and the functions that it calls.

An `omp for` goes to the device like this: all threads meet, the first launches the kernel with its own
variables, and all go on. That is the schedule that gives every iteration to one thread. So it has to be
known where all threads arrive together, and which of their variables can differ there:

    #pragma omp parallel
    {
        int me = omp_get_thread_num(), n = rows - 1;    // me differs; n does not
        #pragma omp for
        for (...) k = ...;                              // from here on k differs
        k = 0;                                          // and no longer
        if (me) ...                                     // here the threads are apart
    }

Values are followed statement by statement. Memory behind pointers is not: all that one pointer can reach is
one group, which differs everywhere if it does anywhere.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.uses import PURE
from mdd_gpu.importer.source.cpp.nodes import places_in
from mdd_gpu.importer.source.pragmas import Pragma
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import (
    LOOPS,
    CType,
    Function,
    Node,
    Variable,
    callees,
    jump_target,
    root_of,
)

_ALLOCATING = {"malloc", "calloc", "realloc", "aligned_alloc", "alloca", "__builtin_alloca"}
# With equal arguments, these do the same for all threads.
_ALIKE = PURE | _ALLOCATING | {"free", "memset", "memcpy", "omp_get_num_threads", "omp_get_max_threads"}


def region_pragma(node: Node) -> Pragma | None:
    """That of a plain `omp parallel` whose loops have pragmas of their own."""
    own = [pragma for pragma in node.pragmas if pragma.family == "omp"]
    is_plain = len(own) == 1 and own[0].words == ("parallel",) and not own[0].copies_by_default
    return own[0] if is_plain else None


def is_shared_out(node: Node) -> bool:
    """Whether it is a loop for the threads of a region around it."""
    own = [pragma for pragma in node.pragmas if pragma.family == "omp"]
    if node.kind != "for" or len(own) != 1:
        return False
    return own[0].words[0] in ("for", "loop") and own[0].arguments("bind") != ["thread"]


def named_in(program: Program, node: Node, *clauses: str) -> set[Variable]:
    names = {name for pragma in node.pragmas for name in pragma.names(*clauses)}
    return {variable for name in names if (variable := program.visible(name, node))}


def holds_pointers(of: CType) -> bool:
    return any(layer.kind == "pointer" for layer in of.layers) or any(
        holds_pointers(member) for _, member, _ in of.leaf.members
    )


def _has_vector(of: CType) -> bool:
    return of.cpp == "vector" or any(_has_vector(member) for _, member, _ in of.members)


def _owns_elements(variable: Variable) -> bool:
    """Whether it is declared as a `std::vector` of its own, and not as another name for one."""
    first = variable.declaration.children if variable.declaration else None
    return (
        first is not None
        and _has_vector(variable.type)
        and all(value.kind in ("call", "other") and not value.function for value in first)
    )


def has_one_value_at_the_start(variable: Variable) -> bool:
    """Of a threadprivate variable: whether all copies are as they were initialised."""
    return variable.type.leaf.is_const or not (variable.is_changed or variable.type.kind == "array")


@dataclass
class _Summary:
    """Of all calls of a function."""

    differing: set[Variable] = field(default_factory=set)  # parameters
    result_differs: bool = False


class Team:
    def __init__(self, program: Program, region: Node) -> None:
        self.program, self.region, self.functions = program, region, callees(region)
        self.nodes = [*region.walk(), *(node for function in self.functions for node in function.nodes)]
        self.own = self._own_variables()
        self.groups: dict[Variable, set[Variable]] = {}  # of a thread's memory, with the pointers to it
        self.escaped: set[Variable] = set()  # groups that shared data points to
        self.differing: dict[Node, set[Variable]] = {}  # at each construct and update that all reach
        self.apart: dict[Node, Node] = {}  # loops that some threads may miss, each with the cause
        self._mixed: set[Variable] = set()  # memory that can differ
        self._uneven: dict[Node, Node] = {}  # loops and bodies that threads leave by different ways
        self._summaries: dict[Function, _Summary] = {}
        self._at_jumps: set[Variable] = set()
        copied = named_in(program, region, "copyin")
        self._mixed |= {
            variable
            for variable in self.own - copied
            if variable.storage == "thread" and not has_one_value_at_the_start(variable)
        }
        self._group_memory(self._mixed)
        self._follow()

    def group_of(self, variable: Variable) -> set[Variable]:
        return self.groups.get(variable, {variable})

    def memory_differs(self, variable: Variable) -> bool:
        return bool(self.group_of(variable) & self._mixed)

    def size_differs(self, size: Variable, differing: Collection[Variable]) -> bool:
        """That of a `std::vector` is a variable which nothing assigns."""
        holder = size.container
        return bool(holder and (holder in differing or self.memory_differs(holder)))

    def _own_variables(self) -> set[Variable]:
        declared = {node.variable for node in self.nodes if node.kind == "declare" and node.variable}
        return {
            *named_in(self.program, self.region, "private", "firstprivate", "reduction"),
            *(variable for variable in declared if not variable.is_lasting),
            *(parameter for function in self.functions for parameter in function.parameters),
            *(node.variable for node in self.nodes if node.variable and node.variable.storage == "thread"),
        }

    # Which memory belongs to a thread

    def _group_memory(self, from_earlier_regions: Iterable[Variable]) -> None:
        self.escaped |= {variable for variable in from_earlier_regions if holds_pointers(variable.type)}
        copied = named_in(self.program, self.region, "private", "firstprivate")
        vectors = {variable for variable in copied if _has_vector(variable.type)}
        for variable in (*self.escaped, *vectors, *filter(_owns_elements, self.own)):
            self.groups[variable] = {variable}
        copies = list(self._pointer_copies())
        size = -1
        while size < (size := sum(map(len, self.groups.values()))):
            for targets, value in copies:
                self._copy_pointer(self.holders(targets) if isinstance(targets, Node) else {targets}, value)
        self._mixed |= self.escaped

    def _pointer_copies(self) -> Iterator[tuple[Node | Variable, Node]]:
        for node in self.nodes:
            if node.kind == "declare" and node.variable and node.children:
                yield from [(node.variable, node.children[0])] if holds_pointers(node.variable.type) else ()
            elif node.operator == "=" and holds_pointers(node.type) and not self._is_broadcast(node):
                yield node.children[0], node.children[1]
            elif node.kind == "call" and node.function:
                pairs = zip(node.function.parameters, node.children, strict=False)
                yield from (pair for pair in pairs if holds_pointers(pair[0].type))

    def _is_broadcast(self, assignment: Node) -> bool:
        variable = assignment.children[0].variable
        around = (assignment, *assignment.ancestors())
        return any(variable in named_in(self.program, outer, "copyprivate") for outer in around)

    def _copy_pointer(self, targets: set[Variable], value: Node) -> None:
        sources = self._pointees(value)
        called = (node for function in callees(value) for node in function.nodes)
        is_new = any(node.name in _ALLOCATING for node in (*value.walk(), *called))
        if not targets:
            self.escaped |= sources
        elif sources or is_new:
            group = {member for variable in targets | sources for member in self.group_of(variable)}
            self.groups |= dict.fromkeys(group, group)

    def _pointees(self, value: Node) -> set[Variable]:
        """The variables that stand for a thread's memory that the value can point to."""
        if value.kind == "address":
            return self.holders(value.children[0])
        if value.kind in ("name", "index", "member"):
            holders = self.holders(value)
            if value.type.kind == "array":
                return holders
            return holders & self.groups.keys() if holds_pointers(value.type) else set()
        if value.type.is_number:
            return set()
        found = {variable for child in value.children for variable in self._pointees(child)}
        for function in callees(value) if value.function else ():
            found |= {
                node.variable for node in function.nodes if node.variable in self.groups and node.variable
            }
        return found

    def holders(self, place: Node) -> set[Variable]:
        """The variables that stand for a thread's memory in which a place lies. A shared one has none."""
        root = root_of(place)
        if root.variable:
            return {root.variable} & self.own
        if root.kind != "index" and root.file.is_cpp:  # as in `(c ? a : b) = 1`
            return {variable for each in places_in(root) for variable in self.holders(each)}
        return self._pointees(root.children[0]) if root.kind == "index" else set()

    # Which values differ

    def _follow(self) -> None:
        progress = None
        while progress != (progress := self._progress()):
            self.differing.clear()  # the last pass may find the threads apart where an earlier one did not
            self._visit(self.region, set())
            for function, summary in list(self._summaries.items()):
                if cause := self._uneven.get(function.body) or (function.has_jumps and function.body):
                    summary.result_differs = True
                    self._scatter(function.body, set(), cause)
                else:
                    self._visit(function.body, set(summary.differing))

    def _progress(self) -> tuple[int, ...]:
        summed = sum(1 + len(known.differing) + known.result_differs for known in self._summaries.values())
        return summed, len(self._mixed), len(self._uneven)

    def _store(self, place: Node, state: set[Variable], *, differs: bool) -> None:
        holders = self.holders(place)
        if not differs:
            state -= holders if place.kind == "name" else set()
        elif (variable := root_of(place).variable) and not _is_memory(variable):
            state |= holders
        else:
            self._mixed |= holders

    def _visit(self, node: Node, state: set[Variable]) -> bool:
        """All threads run the node. Updates the variables that differ, and says whether its value does."""
        pragmas = [pragma for pragma in node.pragmas if pragma.family == "omp" and pragma.words != ("simd",)]
        if pragmas and node is not self.region:
            self._construct(node, state)
            return True
        if cause := self._uneven.get(node):
            self._scatter(node, state, cause)
            return True
        if node.kind in (*LOOPS, "switch"):
            return self._repeat(node, state)
        if node.kind in ("if", "choice") or node.operator in ("&&", "||"):
            return self._branch(node, state)
        if node.kind == "goto":
            self._uneven.setdefault(self.region, node)
        differs = any([self._visit(child, state) for child in node.children[node.operator == "=" :]])  # noqa: C419
        if node.is_change:
            self.differing.setdefault(node, set()).update(state)
            place = node.children[0]
            differs |= place.kind != "name" and self._visit(place, state)
            self._store(place, state, differs=differs)
        elif node.kind == "declare" and node.variable:
            state.discard(node.variable)
            if differs:
                (self._mixed if _is_memory(node.variable) else state).add(node.variable)
        elif node.kind == "call":
            if node.fills_memory:
                self.differing.setdefault(node, set()).update(state)
            return self._call(node, state, differs=differs)
        elif node.kind == "cast" and node.type.is_number:  # an address, as for a seed
            differs |= bool(self._pointees(node.children[0]))
        elif node.kind in ("break", "continue"):
            self._at_jumps |= state
        elif node.kind == "return" and (summary := self._summaries.get(self.program.function_of(node))):
            summary.result_differs |= differs
        elif node.kind in ("name", "index", "member") and node.type.kind != "array":
            differs |= node.variable in state or self._reads_mixed(node)
            if (size := node.variable) and size.container:  # of a row, the tree does not show which
                differs |= size.is_row_length or self.size_differs(size, state)
        return differs or node.kind == "other"

    def _reads_mixed(self, place: Node) -> bool:
        if place.variable and not _is_memory(place.variable):
            return False
        return any(map(self.memory_differs, self.holders(place)))

    def _construct(self, node: Node, state: set[Variable]) -> None:
        before = set(state)
        copies = named_in(self.program, node, "private", "firstprivate")
        self.differing.setdefault(node, set()).update(state)
        if is_shared_out(node):
            start = node.children[0]
            copies |= {start.children[0].variable} - {None} if start.is_change else set()  # type: ignore[arg-type]
        for part in node.children if is_shared_out(node) else [node]:
            self._scatter(part, state, node)
        state -= (copies - before) | named_in(self.program, node, "copyprivate")

    def _branch(self, node: Node, state: set[Variable]) -> bool:
        test, *arms = node.children
        if self._visit(test, state):
            for arm in arms:
                self._scatter(arm, state, node)
            return True
        ends = [set(state) for _ in arms]
        results = [self._visit(arm, end) for arm, end in zip(arms, ends, strict=True)]
        if len(arms) == 2:
            state.clear()
        state.update(*ends)
        return any(results)

    def _repeat(self, node: Node, state: set[Variable]) -> bool:
        parts = list(node.children)
        if node.kind == "for":
            self._visit(parts[0], state)
            parts = [parts[1], parts[3], parts[2]]
        test, outer, self._at_jumps = parts[node.kind == "do"], self._at_jumps, set()
        size = -1
        while size < (size := len(state)):
            inside = set(state)
            for part in parts:
                for statement in part.statements if node.kind == "switch" else [part]:
                    inside |= state if statement.kind in ("case", "default") else set()
                    if self._visit(statement, inside) and part is test:
                        self._uneven.setdefault(node, node)
                inside |= self._at_jumps
                state |= inside
        self._at_jumps = outer | (self._at_jumps if node.kind == "switch" else set())
        return False

    def _call(self, call: Node, state: set[Variable], *, differs: bool) -> bool:
        if function := call.function:
            summary = self._summaries.setdefault(function, _Summary())
            for parameter, argument in zip(function.parameters, call.children, strict=False):
                if differs and (argument.has_effects() or self._visit(argument, set(state))):
                    (self._mixed if _is_memory(parameter) else summary.differing).add(parameter)
            return summary.result_differs or (differs and function.is_variadic)
        lent = {variable for argument in call.children for variable in self._pointees(argument)}
        differs |= call.name not in _ALIKE or any(map(self.memory_differs, lent)) or bool(lent & state)
        if differs:
            self._lend(call, state)
        return differs

    def _lend(self, call: Node, state: set[Variable]) -> None:
        """A function of a library may write wherever it gets a pointer to."""
        for argument in call.children if call.name not in ("free", "printf", "fprintf") else ():
            if argument.kind == "address":
                self._store(argument.children[0], state, differs=True)
            else:
                self._mixed |= self._pointees(argument)

    def _scatter(self, root: Node, state: set[Variable], cause: Node) -> None:
        """The threads are apart while they run it, so all that it assigns differs."""
        for node in (*root.walk(), *(node for function in callees(root) for node in function.nodes)):
            if is_shared_out(node):
                self.apart.setdefault(node, cause)
            if node.is_change:
                self._store(node.children[0], state, differs=True)
            elif node.kind == "call" and not node.function:
                self._lend(node, state)
        for node in root.walk():
            if node.kind == "goto":
                self._uneven.setdefault(self.region, node)
            elif node.kind in ("break", "continue", "return"):
                left = self.program.function_of(node).body if node.kind == "return" else jump_target(node)
                if left and not left.is_within(root) and not is_shared_out(left):
                    self._uneven.setdefault(left, cause)


def _is_memory(variable: Variable) -> bool:
    """Whether it can change by other ways than an assignment to its name in one function."""
    has_arrays = _owns_elements(variable) or any(
        member.kind == "array" for _, member, _ in variable.type.members
    )
    return (
        variable.is_addressed or variable.storage == "thread" or variable.type.kind == "array" or has_arrays
    )


class Teams:
    """Those of all regions of a program."""

    def __init__(self, program: Program) -> None:
        self.program = program
        nodes = (node for function in program.functions for node in function.nodes)
        self.all = [Team(program, node) for node in nodes if region_pragma(node)]

    def running(self, node: Node) -> list[Team]:
        """Those whose threads reach the statement. Its own pragma starts no team around it."""
        function, around = self.program.function_of(node), set(node.ancestors())
        return [team for team in self.all if team.region in around or function in team.functions]

    def may_run_alone(self, node: Node) -> bool:
        """Whether it can also be reached outside of all regions."""
        pending, seen = [node], set[Function]()
        while pending:
            place = pending.pop()
            function = self.program.function_of(place)
            if function in seen or any(map(region_pragma, (place, *place.ancestors()))):
                continue
            seen.add(function)
            calls = [
                call
                for caller in self.program.functions
                for call in caller.nodes
                if call.function is function
            ]
            if not calls or function.is_addressed:
                return True
            pending += calls
        return False
