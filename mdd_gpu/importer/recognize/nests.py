"""Decides whether a loop, with the loops directly in it, can run in parallel."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.clauses import Clauses, collapsed, owner_of
from mdd_gpu.importer.analysis.dependence import Conflict, Dependences, flat_index
from mdd_gpu.importer.analysis.execution import Execution
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.liveness import Flow, is_live_after
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.loop_trees import Recording
from mdd_gpu.importer.analysis.sets import Check
from mdd_gpu.importer.analysis.terms import spelled
from mdd_gpu.importer.analysis.uses import Names, check_calls, device_problem
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.recognize.element_results import element_result
from mdd_gpu.importer.recognize.fixed_elements import take_fixed_elements
from mdd_gpu.importer.recognize.gathering import check_gathering
from mdd_gpu.importer.recognize.host_values import host_head
from mdd_gpu.importer.recognize.imperfect_nests import sunk_into
from mdd_gpu.importer.recognize.inner_pragmas import with_inner_copies
from mdd_gpu.importer.recognize.scalars import Classifier, Reduction, Scalars, is_protected
from mdd_gpu.importer.recognize.scratch import Scratch, find_scratch
from mdd_gpu.importer.recognize.updates import Update, comparison, fits, update_of
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, RefusedError, Variable, comma_parts, jump_target

_MOST_AXES, _LONGEST_SECTION = 3, 64
_INNER_PRAGMAS = {"atomic", "critical", "simd", "parallel", "for", "loop"}
ATOMICS = {"+": "Add", "&": "And", "|": "Or", "^": "Xor", "min": "Min", "max": "Max"}


@dataclass(eq=False)
class Nest:
    names: Names
    clauses: Clauses
    heads: list[Head]
    run: Execution
    scalars: Scalars
    arrays: dict[Variable, list[Access]] = field(default_factory=dict)
    atomics: dict[Node, Update] = field(default_factory=dict)  # by statement
    checks: list[Check] = field(default_factory=list)
    is_proved: bool = True  # or else a pragma is trusted
    scratch: Scratch = field(default_factory=Scratch)
    element_result: Access | None = None  # where its reduction goes, if that is in one of its arrays

    @property
    def loop(self) -> Node:
        return self.heads[0].loop

    @property
    def body(self) -> Node:
        return self.heads[-1].body

    @property
    def parallel_size(self) -> str:
        counts = [spelled(count_of(each.counter)) for each in self.heads]
        return " x ".join(f"({text})" if " " in text and len(counts) > 1 else text for text in counts)

    def is_written(self, array: Variable) -> bool:
        return any(each.writes for each in self.arrays[array])

    @property
    def live_counters(self) -> list[Head]:
        """Those whose last value the program needs."""
        clauses = self.clauses

        def is_a_copy(counter: Variable, level: int) -> bool:
            if level < clauses.depth:
                return not clauses.keeps_counters
            is_of_simd = any(level < collapsed(pragma) for pragma in self.loop.pragmas)
            return not (clauses.mapped is None or counter in clauses.mapped or is_of_simd)

        return [
            head
            for level, head in enumerate(self.heads)
            if head.variable not in self.names.inner
            and (
                head.variable in clauses.last
                or not (is_a_copy(head.variable, level) or head.variable in clauses.private)
            )
            and is_live_after(self.names.program, head.variable, self.loop)
        ]


def is_overwritten(nest: Nest, array: Variable) -> bool:
    """Whether every iteration assigns its own element before anything reads that."""
    element = Variable("element", array.type.leaf)
    own = {each.node for each in nest.arrays[array]}
    flow = Flow(lambda node: element if node in own else None, nest.body)
    return flow.assigns(element) and not flow.exposed


def is_contiguous(nest: Nest, head: Head) -> tuple[int, int]:
    """How many accesses move by one element with a counter, and how many jump."""
    factors = [flat_index(nest.names, each).factor_of(head.counter) * head.step for each in nest.run.accesses]
    return sum(abs(each.constant or 0) == 1 for each in factors), sum(
        each.constant is None or abs(each.offset) > 1 for each in factors
    )


def _checked_names(program: Program, loop: Node) -> Names:
    names = Names(program, loop)
    _check_control(names, loop)
    check_calls(names)
    take_fixed_elements(names)
    return names


def analyse_in_order(program: Program, loop: Node, clauses: Clauses) -> Nest:
    """What a loop uses, with a `Recording` of it. Nothing is proved of its iterations."""
    names = _checked_names(program, loop)
    return _InOrder(names, with_inner_copies(names, clauses), [_parallel_head(names, loop)]).nest()


def analyse(program: Program, loop: Node, clauses: Clauses, kind: type[Analysis] | None = None) -> Nest:
    """As many loops of the nest as are independent become parallel."""
    names = _checked_names(program, loop)
    clauses, heads = with_inner_copies(names, clauses), [_parallel_head(names, loop)]
    while len(heads) < _MOST_AXES and (inner := heads[-1].body.statements[-1:]) and inner[0].kind == "for":
        try:
            _check_control(names, inner[0])
            heads.append(sunk_into(names, heads[-1].body, _parallel_head(names, inner[0])))
        except RefusedError:
            break
        if any(
            each.family == "omp" and not set(each.words) <= _INNER_PRAGMAS - {"atomic", "critical"}
            for each in inner[0].pragmas
        ):
            heads.pop()
            break
    while True:
        try:
            return (kind or Analysis)(names, clauses, heads).nest()
        except _InnerDependenceError as found:
            del heads[found.level :]
        except RefusedError:
            if len(heads) == 1:
                raise
            heads.pop()


class _InnerDependenceError(Exception):
    def __init__(self, level: int) -> None:
        self.level = level


def _check_control(names: Names, loop: Node) -> None:
    for node in loop.children[3].walk():
        if node.kind == "return" or (node.kind == "break" and jump_target(node) is loop):
            raise RefusedError(
                f"a {node.kind} can end it early", node, "find where it ends in a loop of its own"
            )
    for node in (
        *loop.children[3].walk(),
        *(each for function in names.functions for each in function.nodes),
    ):
        for pragma in (each for each in node.pragmas if each.family == "omp"):
            is_loop = pragma.has("for", "loop", "simd")
            if (
                not set(pragma.words) <= _INNER_PRAGMAS
                or not (is_loop or pragma.has("atomic", "critical"))
                or pragma.arguments("capture", "compare")
            ):
                kind = " capture" * bool(pragma.arguments("capture"))
                raise RefusedError(f"it contains '{pragma}{kind}'", node)
            has_other_copies = pragma.arguments("firstprivate", "linear") or pragma.copies_by_default
            if has_other_copies or (pragma.words[0] == "for" and node not in names.own_nodes):
                raise RefusedError(f"it contains '{pragma}'", node)


def _parallel_head(names: Names, loop: Node) -> Head:
    first, _, step, _ = loop.children
    if step.operator == "," or len(set(comma_parts(first)) - set(names.preamble)) > 1:
        raise RefusedError("its head sets more than the counter", None, "work the rest out from the counter")
    head = host_head(names, loop)
    if not all(each.is_invariant for each in head.counter.operands):
        raise RefusedError(
            "its bounds are not known before it starts",
            None,
            "keep them in variables that the loop does not change",
        )
    return head


class Analysis:
    def __init__(self, names: Names, clauses: Clauses, heads: list[Head]) -> None:
        self.names, self.clauses = names, clauses
        scalars = Classifier(names, clauses, heads[-1].body, [each.variable for each in heads]).classify()
        scalars.reductions += self.sections()
        own = [*scalars.private, *(variable for each in scalars.reductions for variable in each.variables)]
        self.made = Nest(names, clauses, list(heads), Execution(names, own), scalars)
        self.made.is_proved = scalars.is_proved and not any(each.length for each in scalars.reductions)

    def sections(self) -> list[Reduction]:
        """Short arrays get a copy for each iteration, unless atomic operations will do."""
        found = []
        for array, (operator, section) in self.clauses.reductions.items():
            is_section = array.type.is_address and array in self.names.mentions
            if is_section or array in self.names.addressed:
                check_gathering(self.names.nodes, array, operator, is_exact=not self.clauses.shares_scalars)
            if not is_section:
                continue
            updates = [self.update_at(each) for each in self.names.mentions[array]]
            if all(each and each.operator == operator and has_atomic(each) for each in updates):
                continue
            bounds = re.fullmatch(r"\[\s*0?\s*:\s*(\w*)\s*\]\s*|", section)
            length = self.number(bounds[1]) if bounds and bounds[1] else array.type.length if bounds else None
            if (
                len(array.type.layers) != 2
                or not array.type.leaf.is_number
                or not length
                or length > _LONGEST_SECTION
            ):
                raise RefusedError(
                    f"the reduction of '{array.name}' needs atomic updates, "
                    f"or a constant length of at most {_LONGEST_SECTION}"
                )
            found.append(Reduction(operator, (array,), length=length))
        return found

    def number(self, word: str) -> int | None:
        program = self.names.program
        texts = {text.strip("() ") for text in program.macros.get(word, ())}
        word = texts.pop() if len(texts) == 1 else word
        named = (node.value for node in program.nodes() if node.kind == "number" and node.name == word)
        variable = program.visible(word, self.names.root)
        value = int(word) if word.isdecimal() else variable.constant if variable else next(named, None)
        return value if isinstance(value, int) else None

    def update_at(self, node: Node) -> Update | None:
        """The update of an array's element that a mention of that is part of."""
        for outer in node.ancestors():
            if update := update_of(outer) or conditional_extreme(outer):
                if any(node.is_within(each) for each in update.uses):
                    return update
            elif outer.kind == "block" and len(outer.statements) > 1:
                break
        return None

    def nest(self) -> Nest:
        nest = self.made
        nest.run.run(nest.heads)
        self.take_scratch()
        for access in itertools.chain(nest.run.accesses, *nest.scratch.kept.values()):
            nest.arrays.setdefault(access.array, []).append(access)
        if found := element_result(nest.run, nest.heads, nest.scalars):
            nest.element_result = found[0]
            nest.arrays.setdefault(found[0].array, []).append(found[0])
            nest.checks += found[1]
        for variable in (*nest.arrays, *nest.run.private):
            if problem := device_problem(variable.type.leaf):
                raise RefusedError(f"'{variable.spelled}' cannot go to the device: {problem}")
        if not (nest.scalars.reductions or any(map(nest.is_written, nest.arrays))):
            raise RefusedError("it has no effect")
        for array in dict.fromkeys(access.array for access in nest.run.accesses if access.writes):
            self.check_array(array, nest.arrays[array])
        return nest

    def take_scratch(self) -> None:
        nest = self.made
        scratch = find_scratch(nest.run, self.clauses, nest.heads, has_result=bool(nest.scalars.reductions))
        if scratch.found:
            nest.scalars.private += scratch.found
            nest.run = Execution(self.names, [*nest.run.private, *scratch.found])
            nest.run.run(nest.heads)
        nest.scratch = scratch
        nest.checks += scratch.checks
        nest.run.ranges.needs += scratch.needs
        nest.is_proved &= scratch.is_proved

    def check_array(self, array: Variable, accesses: list[Access]) -> None:
        nest, clauses, owner = self.made, self.clauses, owner_of(array)
        if owner in clauses.first and array.type.kind != "pointer":
            raise RefusedError(f"each thread changes its own copy of '{array.spelled}'")
        is_own = clauses.is_of_thread(array)
        updates = [self.update_at(each.node) for each in accesses]
        is_updated = (
            all(
                each and has_atomic(each) and each.operator == updates[0].operator
                for each in updates
                if updates[0]
            )
            and updates[0] is not None
        )
        protected = any(each.writes and is_protected(each.node) for each in accesses)
        if protected or owner in clauses.reductions or (is_own and is_updated and clauses.depth):
            self.make_atomic(array, dict(zip(accesses, updates, strict=True)), is_updated=is_updated)
            nest.is_proved = False
            if array.type.leaf.kind == "float" and not (clauses.depth or owner in clauses.reductions):
                nest.scalars.regrouped.append(array)
            return
        dependences, trusted = Dependences(self.names, accesses), 0 if is_own else clauses.depth
        for level, head in enumerate(nest.heads):
            conflict = dependences.conflict(level)
            if conflict and level >= max(trusted, 1):
                raise _InnerDependenceError(level)
            if conflict and (level >= trusted or conflict.iterations):
                raise RefusedError(
                    conflict.describe(head.variable.name),
                    None,
                    _remedy(conflict, is_updated),
                    is_race=level < trusted,
                )
            nest.is_proved &= conflict is None and not (dependences.checks and level < trusted)
            nest.checks += dependences.checks if level >= trusted else ()

    def make_atomic(self, array: Variable, updates: dict[Access, Update | None], *, is_updated: bool) -> None:
        if len(self.made.heads) > max(self.clauses.depth, 1) and not is_updated:
            raise _InnerDependenceError(max(self.clauses.depth, 1))
        for access, update in updates.items():
            around = [pragma for each in (access.node, *access.node.ancestors()) for pragma in each.pragmas]
            atomic = next((each for each in around if each.has("atomic")), None)
            if update and has_atomic(update) and (is_updated or atomic):
                self.made.atomics[update.statement] = update
            elif not (self.clauses.depth and atomic and atomic.arguments("read", "write")):
                raise RefusedError(
                    f"'{array.spelled}' is used in a way that no atomic operation of a kernel matches",
                    access.node,
                )


class _InOrder(Analysis):
    def nest(self) -> Nest:
        self.made.run = Recording(self.names, self.made.run.private)
        return super().nest()

    def take_scratch(self) -> None:
        """Its iterations share all arrays."""

    def check_array(self, array: Variable, accesses: list[Access]) -> None:
        """Any order of accesses will do."""


def conditional_extreme(node: Node) -> Update | None:
    """`if (value < a[k]) a[k] = value;`"""
    inner = node.children[1].statements if node.kind == "if" and len(node.children) == 2 else []
    if len(inner) != 1 or inner[0].operator != "=" or any(each.has_effects() for each in inner[0].children):
        return None
    target, value = inner[0].children
    found = comparison(node.children[0], target.equals)
    if not (found and found[1].equals(value) and fits(value.type, target.type)):
        return None
    return Update(node, target, "min" if "<" in found[0] else "max", ((1, value),), (target, found[2]))


def has_atomic(update: Update) -> bool:
    of = update.target.type
    return update.operator in ATOMICS and of.size >= 4 and (of.kind == "int" or update.operator == "+")


def _remedy(conflict: Conflict, is_updated: bool) -> str:
    if is_updated:
        return "mark the loop omp parallel for, and the update omp atomic"
    if conflict.other.reads and conflict.iterations:
        return "if the old values are meant, write to a second array"
    return "if the iterations are independent, say so with omp parallel for" * (conflict.iterations is None)
