"""Goes through a program's loops from the outside in, and gives each its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mdd_gpu.importer.analysis.budget import budget
from mdd_gpu.importer.analysis.clauses import read_clauses
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.openacc import is_accelerated, read_directives
from mdd_gpu.importer.analysis.sets import forget_answers
from mdd_gpu.importer.analysis.teams import Teams, is_shared_out, region_pragma
from mdd_gpu.importer.analysis.uses import Names, check_environment
from mdd_gpu.importer.emit.definitions import Definitions, free_name
from mdd_gpu.importer.emit.library_steps import make_steps, steps_in_words
from mdd_gpu.importer.emit.offloads import Offload, make_offload
from mdd_gpu.importer.emit.origins import checked_grid
from mdd_gpu.importer.emit.sequences import make_sequence
from mdd_gpu.importer.emit.time_loops import make_time_loop, repeats_a_stencil
from mdd_gpu.importer.recognize.grids import find_grid
from mdd_gpu.importer.recognize.library_steps import CarryingNest, analyse_with_steps
from mdd_gpu.importer.recognize.nests import Nest, analyse
from mdd_gpu.importer.recognize.products import ADVICE, find_product
from mdd_gpu.importer.recognize.restructuring import is_unannotated, restructure
from mdd_gpu.importer.recognize.thread_values import check_entry, check_nest
from mdd_gpu.importer.report import REGROUP
from mdd_gpu.importer.short_loops import short_loops
from mdd_gpu.importer.source.sources import Options, Program
from mdd_gpu.importer.source.syntax import LOOPS, Function, Node, PassedOverError, RefusedError, callees
from mdd_gpu.ir.spelling import ENTRY_PREFIX

_THREADS = {"pthread_create", "thrd_create", "fork"}
_FEW = 16  # iterations, below which a loop leaves the device to the loops in it


@dataclass
class Verdict:
    kind: str  # kernel, stencil, serial or host
    reason: str
    is_legal: bool | None = None  # whether its iterations are independent, if that was looked into
    advice: list[str] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)  # each with its code


_KEPT = Verdict("host", "it is kept on the host, as asked")


def _uncounted(loop: Node) -> Verdict:
    """Of a while or do loop."""
    test, body = loop.children[:: 1 if loop.kind == "while" else -1]
    tested = {node.variable for node in test.walk() if node.variable}
    counts = test.operator in ("<", "<=", ">", ">=", "!=") and any(
        node.operator in ("++", "--", "x++", "x--", "+=", "-=")
        and node.children[0].variable in tested
        and node.type.kind == "int"
        for node in body.statements
    )
    advice = ["as a for loop with that counter, it would be looked into"] if counts else []
    return Verdict("host", f"it is a {loop.kind} loop, and only for loops run in parallel", None, advice)


def _marked(loop: Node, word: str) -> bool:
    return any(each.family == "mdd" and each.words[:1] == (word,) for each in loop.pragmas)


def _loops_in(node: Node) -> Iterator[Node]:
    """With those of the functions that it calls."""
    for nodes in (list(node.walk())[1:], *(each.nodes for each in callees(node))):
        yield from (each for each in nodes if each.kind == "for")


class Finder:
    def __init__(self, program: Program, options: Options, setbacks: Mapping[tuple[Node, bool], str]) -> None:
        """`setbacks` say why the model's checks did not take a loop's kernel, as a stencil or otherwise."""
        self.program, self.options, self.setbacks = program, options, setbacks
        self.definitions = Definitions({node.variable.name for node in program.nodes() if node.variable})
        self.verdicts: dict[Node, Verdict] = {}
        self.offloads: dict[Node, Offload] = {}
        self.time_loops: dict[Node, Offload] = {}
        self.teams = Teams(program)
        self._on_host: list[Node] = []  # the loops that may be time loops
        self._names: set[str] = set()
        self._settled: dict[Function, Verdict] = {}  # for all loops of a function

    def find(self) -> None:
        program = self.program
        forget_answers()
        for node in (node for function in program.functions for node in function.nodes):
            if any(pragma.starts_threads for pragma in node.pragmas):
                self._settle(
                    node,
                    Verdict(
                        "host", f"the threads of the OpenMP construct at line {node.line} call its function"
                    ),
                    is_followed=bool(region_pragma(node)) and not self.teams.running(node),
                )
        if program.library_calls & _THREADS:
            for function in (
                each for each in program.functions if each.is_addressed or "fork" in program.library_calls
            ):
                verdict = self._settled[function] = Verdict(
                    "host", "its function may run in another thread or process"
                )
                self._settle(function.body, verdict)
        for function in self._callers_first():
            if function in self._settled:
                self._give_all(function.body, self._settled[function])
            elif running := self.teams.running(function.body):
                self._visit_with_team(function.body, running[0].region)
            else:
                self._visit(function.body, is_wanted=False)
        for loop, outer in list(short_loops(program, self.offloads)):
            if self.offloads.pop(loop, None):
                reason = (
                    f"it is too short ever to pay, and even asking would slow the loop at line {outer.line}"
                )
                self._give_all(loop, Verdict("host", reason, True))
        for loop in self._on_host:
            self._time_loop(loop, self.verdicts[loop])
        for offload in self.offloads.values():
            for function in offload.nest.names.functions:
                self._give_all(
                    function.body,
                    Verdict("serial", f"its function is called by the kernel for line {offload.loop.line}"),
                )

    def _settle(self, node: Node, verdict: Verdict, *, is_followed: bool = False) -> None:
        """`is_followed` says that `teams` knows how the functions are called, unless that is by a pointer."""
        reached = [] if is_followed else callees(node)
        if any(
            each.kind == "call" and not each.name
            for nodes in (node.walk(), *(each.nodes for each in callees(node)))
            for each in nodes
        ):
            reached += [
                inner
                for each in self.program.functions
                if each.is_addressed
                for inner in (each, *callees(each.body))
            ]
        self._settled |= dict.fromkeys(reached, verdict)

    def _callers_first(self) -> list[Function]:
        order: dict[Function, None] = {}
        seen: set[Function] = set()

        def visit(function: Function) -> None:
            if function not in seen:
                seen.add(function)
                for callee in (
                    each.function for each in function.nodes if each.kind == "call" and each.function
                ):
                    visit(callee)
                order[function] = None

        for each in reversed(self.program.functions):
            visit(each)
        return list(reversed(order))

    def _give_all(self, root: Node, verdict: Verdict) -> None:
        self.verdicts |= {each: verdict for each in root.walk() if each.kind in LOOPS}

    def _visit(self, node: Node, *, is_wanted: bool) -> None:
        """`is_wanted` holds within a loop that is marked as a stencil."""
        pragmas = [each for each in node.pragmas if each.family == "omp"]
        if region_pragma(node):
            self._visit_with_team(node, node)
        elif node.kind == "for":
            self._loop(node, is_wanted=is_wanted)
        elif pragma := next((each for each in pragmas if each.starts_threads or each.has("sections")), None):
            self._give_all(
                node,
                Verdict("host", f"it is inside '{pragma}' (line {pragma.line}), which is left to OpenMP"),
            )
        elif node.kind in LOOPS and self._is_kept(node):
            self._give_all(node, _KEPT)
        else:
            if node.kind in LOOPS:
                self.verdicts[node] = _uncounted(node)
            for child in node.children:
                self._visit(child, is_wanted=is_wanted)

    def _visit_with_team(self, node: Node, region: Node) -> None:
        """All threads of the region run the node, or only some."""
        pragma = next((each for each in node.pragmas if each.family == "omp" and node is not region), None)
        if is_shared_out(node):
            self._loop(node, is_wanted=False)
        elif pragma and pragma.words != ("simd",):
            where = f"'{pragma}' (line {pragma.line}) of the parallel region at line {region.line}"
            self._give_all(node, Verdict("host", f"it is inside {where}"))
        else:
            for child in node.children:
                self._visit_with_team(child, region)
            if node.kind in LOOPS:
                self.verdicts[node] = Verdict(
                    "host", f"every thread of the parallel region at line {region.line} runs all of it"
                )
            if node.kind == "for":
                self._on_host.append(node)

    def _loop(self, loop: Node, *, is_wanted: bool) -> None:
        is_marked, has_openmp = _marked(loop, "stencil"), any(each.family == "omp" for each in loop.pragmas)
        try:
            if self._is_kept(loop):
                self._give_all(loop, _KEPT)
                return
            if self.options.only_annotated and not (
                is_wanted or is_marked or has_openmp or is_accelerated(loop)
            ):
                raise PassedOverError("it has no pragma, and only annotated loops are imported")
            with budget():
                self._offload(loop, is_marked=is_marked)
        except RefusedError as refusal:
            is_legal = False if not isinstance(refusal, PassedOverError) else None
            verdict = self.verdicts[loop] = Verdict(
                "host", str(refusal), is_legal, [refusal.advice] * bool(refusal.advice)
            )
            verdict.warnings += [("race", f"its pragma is wrong: {refusal}")] * refusal.is_race
            if self.teams.running(loop) or any(each.starts_threads for each in loop.pragmas):
                self._give_all(
                    loop.children[3],
                    Verdict(
                        "host", f"it is inside the OpenMP loop at line {loop.line}, which stays on the host"
                    ),
                )
                return
            self._visit(loop.children[3], is_wanted=is_wanted or is_marked)
            self._on_host.append(loop)
            has_stencil = any(each in self.offloads and self.offloads[each].grid for each in loop.walk())
            if is_marked and not has_stencil and not any(each.function for each in loop.walk()):
                inner = next(
                    (self.verdicts[each] for each in loop.children[3].statements if each in self.verdicts),
                    verdict,
                )
                verdict.warnings.append(("stencil", f"it is no stencil: {inner.reason}"))

    def _time_loop(self, loop: Node, verdict: Verdict) -> None:
        if not repeats_a_stencil(loop, self.offloads):
            return
        try:
            self._check_setback(loop, as_stencil=True)
            with budget():
                self.time_loops[loop] = make_time_loop(
                    self.program, loop, self.offloads, self.definitions, self._new_name(loop)
                )
            verdict.reason, verdict.advice = (
                "it is the time loop of a stencil, which does several of its steps for each pass over memory",
                [],
            )
        except RefusedError as refusal:
            verdict.advice = [f"its stencil does one step for each pass over memory, because {refusal}"]

    def _is_kept(self, loop: Node) -> bool:
        places = (each.rpartition(":") for each in self.options.kept_on_host)
        return _marked(loop, "host") or any(
            line == str(loop.line) and Path(file).name in ("", loop.file.path.name)
            for file, _, line in places
        )

    def _check_setback(self, loop: Node, *, as_stencil: bool) -> None:
        if setback := self.setbacks.get((loop, as_stencil)):
            raise RefusedError(f"its kernel would not compile: {setback}")

    def _new_name(self, loop: Node) -> str:
        wanted = f"{self.program.function_of(loop).name.strip('_')}_line{loop.line}"
        if f"mdd_{wanted}".startswith(ENTRY_PREFIX):  # its function would be taken for a routine's own
            wanted = f"in_{wanted}"
        name = free_name(wanted, self._names.__contains__)
        self._names.add(name)
        return name

    def _nest(self, loop: Node, *, with_steps: bool = False) -> Nest:
        clauses, teams = read_clauses(self.program, loop, self.teams), self.teams.running(loop)
        if not clauses.is_annotated and is_accelerated(loop):
            clauses = read_directives(self.program, loop)
        if clauses.depth:
            check_entry(Names(self.program, loop), clauses, teams)
        nest = (analyse_with_steps if with_steps or clauses.scanned else analyse)(self.program, loop, clauses)
        check_nest(nest, teams)
        return self._checked(nest)

    def _checked(self, nest: Nest) -> Nest:
        loop = nest.loop
        file = loop.file
        if file.is_included:
            raise PassedOverError("it stands in a file that is included, which the importer does not change")
        end = file.statement_end(loop.start) if file.starts_a_loop(loop.start) else loop.start
        later = next(
            (each for each in (loop.parent.children if loop.parent else ()) if each.start > loop.start), None
        )
        if not all(each.file is file and each.start < end for each in loop.walk()) or (
            later and later.start < end
        ):
            raise PassedOverError("a macro hides where it starts or ends")
        if nest.clauses.is_alone and not nest.is_proved:
            raise PassedOverError("no parallel region reaches it, so its pragma promises nothing")
        check_environment(nest.names)
        if nest.scalars.regrouped and not self.options.regroup:
            make_offload(nest, None, Definitions(set()), "trial")  # for any obstacle that would remain
            listed = ", ".join(f"'{each.spelled}'" for each in nest.scalars.regrouped)
            raise RefusedError(
                f"another order of its floating-point sum or product would round {listed} differently",
                None,
                f"{REGROUP} would put it on the device, {nest.parallel_size} in parallel",
            )
        return nest

    def _offload(self, loop: Node, *, is_marked: bool) -> None:
        try:
            nest = self._nest(loop)
        except RefusedError as refusal:
            if isinstance(refusal, PassedOverError):
                raise
            if self._restructure(loop, None):
                return
            nest = self._with_steps(loop, refusal)
        self._check_yields(nest)
        if not isinstance(nest, CarryingNest) and self._restructure(loop, nest):
            return
        name, remark, offload = self._new_name(loop), "", None
        try:
            self._check_setback(loop, as_stencil=True)
            offload = make_steps(nest, self.definitions, name)
            offload = offload or make_offload(
                nest, checked_grid(nest, find_grid(nest)), self.definitions, name
            )
        except RefusedError as refusal:
            if isinstance(nest, CarryingNest) and (nest.split or nest.packings):
                raise
            remark = str(refusal)
            self._check_setback(loop, as_stencil=False)
            offload = make_offload(nest, None, self.definitions, name)
        self.offloads[loop] = offload
        kind = "stencil" if offload.grid else "kernel"
        self._give_all(loop, Verdict("serial", f"it runs in order, inside the kernel for line {loop.line}"))
        for head in nest.heads[1:]:
            self.verdicts[head.loop] = Verdict(
                kind, f"it runs in parallel, as an axis of the kernel for line {loop.line}", True
            )
        reason = (
            "its iterations are independent"
            if nest.is_proved
            else "its pragma says that its iterations are independent"
        )
        if steps := steps_in_words(offload):
            reason = f"its iterations meet only in what {steps} can work out"
        elif isinstance(nest, CarryingNest):
            reason = "its iterations meet only in updates, which can be atomic"
        verdict = self.verdicts[loop] = Verdict(
            kind,
            reason + f"; it is no stencil, because {remark}" * (bool(remark) and self._is_in_marked(loop)),
            True,
        )
        verdict.advice += [ADVICE] if not self.options.regroup and find_product(nest, nest) else []
        verdict.warnings += [("race", f"its pragma is wrong: {each}") for each in nest.scalars.warnings]
        verdict.warnings += [("stencil", f"it is no stencil: {remark}")] * (is_marked and bool(remark))
        self._settled |= dict.fromkeys(nest.names.functions, Verdict("serial", ""))

    def _with_steps(self, loop: Node, refusal: RefusedError) -> Nest:
        """Otherwise the first refusal stands, unless it takes only --regroup to lift that."""
        if refusal.is_race or refusal.advice.startswith(REGROUP):
            raise refusal
        try:
            with budget():
                return self._nest(loop, with_steps=True)
        except RefusedError as other:
            raise (other if other.advice.startswith(REGROUP) else refusal) from None

    def _restructure(self, loop: Node, plain: Nest | None) -> bool:
        """`plain` is the loop as it stands, if that is parallel."""
        if _marked(loop, "stencil") or not (plain or is_unannotated(loop)):
            return False
        try:
            self._check_setback(loop, as_stencil=True)
            with budget():
                found = restructure(self.program, loop, plain, regroup=self.options.regroup)
            if not plain:
                self._check_yields(self._checked(found.whole))
            offload = make_sequence(found, self.definitions, self._new_name(loop))
        except RefusedError:
            return False
        self.offloads[loop] = offload
        self._give_all(loop, Verdict("serial", f"it runs in order, inside a kernel for line {loop.line}"))
        self.verdicts |= {inner: Verdict(*verdict) for inner, verdict in found.verdicts()}
        self.verdicts[loop].advice += found.advice
        for warning in plain.scalars.warnings if plain else ():
            self.verdicts[loop].warnings.append(("race", f"its pragma is wrong: {warning}"))
        self._settled |= dict.fromkeys(found.whole.names.functions, Verdict("serial", ""))
        return True

    def _is_in_marked(self, loop: Node) -> bool:
        return any(_marked(each, "stencil") for each in (loop, *loop.ancestors()))

    def _check_yields(self, nest: Nest) -> None:
        """A loop with no pragma leaves the device to inner ones that have one, or far more to do."""
        if nest.clauses.is_annotated:
            return
        own, size = {each.loop for each in nest.heads}, 1
        for head in nest.heads:
            size *= count_of(head.counter).constant or _FEW + 1
        for inner in _loops_in(nest.loop):
            if (
                any(each.shares_out_a_loop for each in inner.pragmas)
                or (_marked(inner, "stencil") and inner not in own)
                or self._is_kept(inner)
            ):
                raise PassedOverError(
                    f"it could run in parallel, but the loop at line {inner.line} has the pragma"
                )
            if size <= _FEW and inner not in own and self._is_wide(inner):
                raise PassedOverError(
                    f"it could run in parallel, but has only {size} iterations, "
                    f"and the loop at line {inner.line} has more"
                )

    def _is_wide(self, loop: Node) -> bool:
        try:
            return (count_of(self._nest(loop).heads[0].counter).constant or _FEW + 1) > _FEW
        except RefusedError:
            return False
