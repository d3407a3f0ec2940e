"""What the OpenMP pragmas on a loop, and on the parallel region around it, promise."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.uses import PURE
from mdd_gpu.importer.source.pragmas import Pragma
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, PassedOverError, RefusedError, Variable

_LOOP_WORDS = {"parallel", "for", "simd", "target", "teams", "distribute", "loop"}
# These steer threads or devices, or are read below.
_HARMLESS = """shared default schedule dist_schedule nowait num_threads proc_bind num_teams thread_limit map
    defaultmap device simdlen safelen aligned nontemporal order bind allocate private firstprivate lastprivate
    reduction collapse if"""
OPERATORS = ("+", "-", "*", "&", "|", "^", "&&", "||", "min", "max")
_PER_THREAD = PURE | {"malloc", "calloc", "free", "memset", "memcpy"}
_EFFECT = re.compile(r"(?P<called>\w+)\s*\(|\[|\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|(?:^|[^\w\s)])\s*\*")
_HARMLESS_CALLS = PURE | {"sizeof", "omp_get_max_threads", "omp_get_num_procs"}


@dataclass
class Clauses:
    is_annotated: bool = False
    depth: int = 0  # how many loops of the nest are declared to be independent
    private: set[Variable] = field(default_factory=set)
    first: set[Variable] = field(default_factory=set)  # firstprivate
    last: set[Variable] = field(default_factory=set)
    reductions: dict[Variable, tuple[str, str]] = field(default_factory=dict)  # the operator and the section
    of_thread: set[Variable] = field(default_factory=set)  # private to a region, and so shared by iterations
    conditions: list[str] = field(default_factory=list)  # in C; under which the pragma promises anything
    keeps_counters: bool = False  # as simd does, which leaves them their last values
    mapped: set[Variable] | None = None  # on a target, the scalars whose values come back


def _variables(program: Program, node: Node, names: Iterable[str]) -> set[Variable]:
    return {variable for name in names if (variable := program.visible(name, node))}


def owner_of(variable: Variable) -> Variable:
    """What a clause names: for a member, its struct."""
    return variable.root if variable.root and not variable.root.type.is_address else variable


def read_clauses(program: Program, loop: Node, region: Node | None) -> Clauses:
    found = Clauses()
    for pragma in (each for each in loop.pragmas if each.family == "omp"):
        if not set(pragma.words) <= _LOOP_WORDS:
            raise RefusedError(
                f"'{pragma}' is left to OpenMP"
                if "unknown" not in pragma.words
                else "a macro hides its pragma"
            )
        if other := next((name for name, _ in pragma.clauses if name not in _HARMLESS.split()), None):
            raise RefusedError(f"the clause {other} is left to OpenMP")
        if any(":" in text for text in pragma.arguments("lastprivate")):
            raise RefusedError("a conditional lastprivate is left to OpenMP")
        found.is_annotated = True
        found.keeps_counters |= pragma.has("simd", "loop")
        if pragma.shares_out_a_loop:
            collapsed = [int(text) for text in pragma.arguments("collapse") if text.strip().isdecimal()]
            found.depth = max(found.depth, 1, *collapsed)
        for kept, clause in (
            (found.private, "private"),
            (found.first, "firstprivate"),
            (found.last, "lastprivate"),
        ):
            kept.update(_variables(program, loop, pragma.names(clause)))
        for operator, name, section in pragma.reductions:
            if operator not in OPERATORS:
                raise RefusedError(f"the reduction '{operator}' is left to OpenMP")
            found.reductions |= dict.fromkeys(
                _variables(program, loop, [name]), (operator.replace("-", "+"), section)
            )
        if pragma.has("target") and not any("tofrom" in text for text in pragma.arguments("defaultmap")):
            found.mapped = (found.mapped or set()) | _variables(program, loop, pragma.names("map"))
    if found.is_annotated and not found.depth and any(each.starts_threads for each in loop.pragmas):
        raise RefusedError("every thread runs all of it")
    found.of_thread = _of_thread(program, region) if region else set()
    pragmas = [each for node in (region, loop) if node for each in node.pragmas if each.family == "omp"]
    if not all(is_plain(program, each) for each in pragmas):
        raise RefusedError("a clause of its pragma calls a function, follows a pointer or changes something")
    found.conditions = list(_conditions(program, pragmas))
    return found


def is_plain(program: Program, pragma: Pragma) -> bool:
    """Whether its clauses only calculate with variables, and so may be worked out any number of times."""
    lists = pragma.arguments("map", "firstprivate", "aligned")
    expressions = (each for each in pragma.expressions if each not in lists)
    texts = (text for each in expressions for text in program.with_macros(each))
    effects = (found for text in texts for found in _EFFECT.finditer(text))
    return all(each["called"] in program.macros or each["called"] in _HARMLESS_CALLS for each in effects)


def _conditions(program: Program, pragmas: list[Pragma]) -> Iterator[str]:
    """One thread does the iterations in order, so a pragma that may ask for one says nothing of them then."""
    for pragma in pragmas:
        for text in pragma.arguments("if"):
            modifier, _, rest = text.partition(":")
            yield (rest if modifier.strip() in _LOOP_WORDS else text).strip()
        counts = pragma.arguments("num_threads", "thread_limit")
        if not pragma.has("parallel"):
            counts += (re.sub(r"^[^?]*:", "", text) for text in pragma.arguments("num_teams"))
        for count in map(str.strip, counts):
            if count == "1":
                raise PassedOverError("its pragma asks for one thread")
            if not count.isdecimal():
                yield f"({count}) != 1"
    takes_default = any(each.has("parallel") and not each.arguments("num_threads") for each in pragmas)
    if takes_default and "omp_set_num_threads" in program.library_calls:
        yield "omp_get_max_threads() != 1"


def _of_thread(program: Program, region: Node) -> set[Variable]:
    names = {name for each in region.pragmas for name in each.names("private", "firstprivate", "reduction")}
    declared = {node.variable for node in region.walk() if node.kind == "declare" and node.variable}
    return _variables(program, region, names) | declared


def region_pragma(node: Node) -> Pragma | None:
    """That of a plain `omp parallel` whose loops have pragmas of their own."""
    own = [each for each in node.pragmas if each.family == "omp"]
    return own[0] if len(own) == 1 and own[0].words == ("parallel",) else None


def shared_loops(program: Program, region: Node) -> list[Node]:
    """The loops that a region shares out. Refuses a region that would mean something else for one thread."""
    own, loops = _of_thread(program, region), list[Node]()
    if named := next(
        (each for each in region.walk() if each.name.startswith("omp_") and each.name != "omp_get_wtime"),
        None,
    ):
        raise RefusedError(f"its parallel region calls {named.name}", named)

    def visit(node: Node) -> None:
        pragma = next((each for each in node.pragmas if each.family == "omp" and node is not region), None)
        if pragma and pragma.words[0] in ("for", "loop") and node.kind == "for":
            loops.append(node)
        elif pragma and pragma.words[0] in ("critical", "atomic"):
            if not any(each.variable in own for each in node.walk()):
                raise RefusedError("what its parallel region does depends on the number of threads", node)
        elif pragma and pragma.words not in (("single",), ("master",), ("masked",)):
            raise RefusedError(f"its parallel region also has '{pragma}'", node)
        elif not pragma:
            changed = (
                next((each.variable for each in node.children[0].walk() if each.variable), None)
                if node.is_change
                else None
            )
            is_row = (
                node.is_change
                and changed
                and changed.type.kind == "pointer"
                and node.children[0].kind != "name"
            )
            if (
                node.is_change and (changed not in own or (is_row and changed and not changed.declaration))
            ) or (node.kind == "call" and node.name not in _PER_THREAD):
                raise RefusedError(
                    "each thread of its parallel region does something outside the shared loops", node
                )
            for child in node.children:
                visit(child)

    visit(region)
    return loops
