"""What the OpenMP pragmas on a loop, and on the parallel region around it, promise."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.liveness import is_live_after
from mdd_gpu.importer.analysis.teams import Teams, is_shared_out
from mdd_gpu.importer.analysis.uses import PURE
from mdd_gpu.importer.source.pragmas import Pragma
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, PassedOverError, RefusedError, Variable

_LOOP_WORDS = {"parallel", "for", "simd", "target", "teams", "distribute", "loop"}
# These steer threads or devices, or are read below.
_HARMLESS = """shared default schedule dist_schedule nowait num_threads proc_bind num_teams thread_limit map
    defaultmap device simdlen safelen aligned nontemporal order bind allocate private firstprivate lastprivate
    reduction collapse if copyin is_device_ptr has_device_addr"""
OPERATORS = ("+", "-", "*", "&", "|", "^", "&&", "||", "min", "max")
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
    scanned: set[Variable] = field(default_factory=set)  # those of them that are `inscan`
    of_thread: set[Variable] = field(default_factory=set)  # private to a region, and so shared by iterations
    points_to_own: set[Variable] = field(default_factory=set)  # pointers to a thread's own memory
    shares_scalars: bool = True  # that no clause names; not so where the host runs it in order
    is_alone: bool = False  # an `omp for` that no parallel region reaches
    conditions: list[str] = field(default_factory=list)  # in C; under which the pragma promises anything
    keeps_counters: bool = False  # as simd does, which leaves them their last values
    mapped: set[Variable] | None = None  # on a target, the scalars whose values come back

    @property
    def copied(self) -> set[Variable]:
        """Those of which each thread has its own."""
        return {*self.private, *self.first, *self.last, *self.reductions, *self.of_thread}

    def is_of_thread(self, variable: Variable) -> bool:
        """Whether each thread of a region has its own. Of a pointer, that is asked of what it points to."""
        root = variable.root or variable
        if variable.type.kind == "pointer" or (variable.root and root.type.kind == "pointer"):
            return root in self.points_to_own
        return root in self.of_thread


def _variables(program: Program, node: Node, names: Iterable[str]) -> set[Variable]:
    return {variable for name in names if (variable := program.visible(name, node))}


def owner_of(variable: Variable) -> Variable:
    """What a clause names: for a member, its struct."""
    root = variable.root
    return root if root and (root.is_reference or not root.type.is_address) else variable


def collapsed(pragma: Pragma) -> int:
    return max([1, *(int(text) for text in pragma.arguments("collapse") if text.isdecimal())])


def read_clauses(program: Program, loop: Node, teams: Teams) -> Clauses:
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
        if pragma.copies_by_default:
            raise RefusedError(f"the clause default({pragma.arguments('default')[0]}) is left to OpenMP")
        if any(":" in text for text in pragma.arguments("lastprivate")):
            raise RefusedError("a conditional lastprivate is left to OpenMP")
        found.is_annotated = True
        found.shares_scalars = (
            pragma is not loop.pragmas[0] or pragma.words[0] != "distribute" or pragma.has("for")
        )
        found.keeps_counters |= pragma.has("simd", "loop")
        if pragma.shares_out_a_loop:
            found.depth = max(found.depth, collapsed(pragma))
        for kept, clause in (
            (found.private, "private"),
            (found.first, "firstprivate"),
            (found.last, "lastprivate"),
        ):
            kept.update(_variables(program, loop, pragma.names(clause)))
        for written, name, section in pragma.reductions:
            modifier, _, operator = (part.strip() for part in written.rpartition(","))
            if modifier == "inscan":
                found.scanned |= _variables(program, loop, [name])
            if operator not in OPERATORS or modifier not in ("", "inscan"):
                raise RefusedError(f"the reduction '{written}' is left to OpenMP")
            found.reductions |= dict.fromkeys(
                _variables(program, loop, [name]), (operator.replace("-", "+"), section)
            )
        if pragma.has("target") and not any("tofrom" in text for text in pragma.arguments("defaultmap")):
            found.mapped = (found.mapped or set()) | _variables(program, loop, pragma.names("map"))
    if found.is_annotated and not found.depth and any(each.starts_threads for each in loop.pragmas):
        raise RefusedError("every thread runs all of it")
    pragmas = [each for each in loop.pragmas if each.family == "omp"]
    if not all(is_plain(program, each) for each in pragmas):
        raise RefusedError("a clause of its pragma calls a function, follows a pointer or changes something")
    if lost := next(_lost_results(program, loop, pragmas), None):
        raise PassedOverError(f"its result '{lost.name}' goes to a copy that an outer pragma makes")
    found.conditions = list(_conditions(program, pragmas))
    if is_shared_out(loop):
        _read_teams(program, loop, teams, found)
    return found


def _lost_results(program: Program, loop: Node, pragmas: list[Pragma]) -> Iterator[Variable]:
    """A clause maps its variable only for a `target` in the same pragma. One above that has its own copy."""
    starts = (node.children[0] for node in loop.walk() if node.kind == "for")
    counters = {own.name for start in starts if start.is_change and (own := start.children[0].variable)}
    for position, outer in enumerate(pragmas):
        maps_scalars = any("tofrom" in text for text in outer.arguments("defaultmap"))
        for inner in pragmas[position + 1 :]:
            results = inner.names("reduction", "lastprivate") | (
                counters if inner.has("simd", "loop") else set()
            )
            for variable in sorted(_variables(program, loop, results), key=str):
                is_scalar = variable.type.is_number or variable.name in inner.names("lastprivate")
                is_mapped = maps_scalars or variable.name in outer.names("map", "reduction", "lastprivate")
                is_copied = variable.name in outer.names("private", "firstprivate") or (
                    outer.has("target") and is_scalar and not is_mapped
                )
                if is_copied and is_live_after(program, variable, loop):
                    yield variable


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


def _read_teams(program: Program, loop: Node, teams: Teams, found: Clauses) -> None:
    """For an `omp for`, whose region may be in other functions, or nowhere."""
    running = teams.running(loop)
    if not running:  # one thread does the iterations in order
        found.private |= {loop.children[0].children[0].variable} - {None}  # type: ignore[arg-type]
        found.depth, found.is_alone = 0, True
    function = program.function_of(loop)
    for team in running:
        is_around = loop.is_within(team.region)
        found.of_thread |= {
            variable
            for variable in team.own
            if is_around or variable.storage == "thread" or variable in function.variables
        }
        found.points_to_own |= team.groups.keys()
        pragmas = [pragma for pragma in team.region.pragmas if pragma.family == "omp"]
        conditions = list(_conditions(program, pragmas))
        can_be_spelled = is_around and all(is_plain(program, pragma) for pragma in pragmas)
        found.conditions += conditions if can_be_spelled or not conditions else ["mdd_team_size() != 1"]
    if running and teams.may_run_alone(loop):
        found.conditions.append("mdd_team_level() > 0")
    found.conditions = list(dict.fromkeys(found.conditions))
