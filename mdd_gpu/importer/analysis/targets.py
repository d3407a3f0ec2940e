"""Turns `omp target` and `omp teams` blocks into plain OpenMP, whose loops can be imported one by one.

Host and device share their memory, as they do when a compiler has no device, and there is one team:

    #pragma omp target map(to: x[0:n])             (nothing)
    {                                              {
        #pragma omp teams distribute parallel for      #pragma omp parallel for
        for (...) ...                                  for (...) ...

Such a block has its own copy of each scalar that is not mapped. So it is left alone if it changes one whose
original is needed later. A loop that has all its pragmas on itself needs none of this.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from mdd_gpu.importer.analysis.liveness import is_live_after
from mdd_gpu.importer.analysis.teams import named_in
from mdd_gpu.importer.source.pragmas import Pragma
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, Variable, callees, root_of

_DEVICE_WORDS = ("target", "teams", "distribute")
_DEVICE_CLAUSES = """map defaultmap device is_device_ptr has_device_addr num_teams thread_limit dist_schedule
    bind order nowait depend"""
_OF_SIMD = ("private", "lastprivate", "reduction", "collapse", "safelen", "simdlen", "aligned", "linear")
_ABOUT_TEAMS = ("omp_get_team_num", "omp_get_num_teams", "omp_get_thread_limit")


def lower_targets(program: Program) -> None:
    """Changes the pragmas of the nodes, and notes in the program how their text has to change."""
    nodes = [node for function in program.functions for node in function.nodes if node.pragmas]
    all_pragmas = (pragma for pragmas in program.pragmas.values() for pragma in pragmas)
    if any(pragma.has("task") and pragma.arguments("depend") for pragma in all_pragmas):
        return
    on_host = [node for node in nodes if any(_starts_host_threads(pragma) for pragma in node.pragmas)]
    threaded = {function for node in on_host for function in callees(node)}
    for node in nodes:
        if not any(pragma.has("target", "teams") for pragma in node.pragmas):
            continue
        around = [node.pragmas[0], *(pragma for outer in node.ancestors() for pragma in outer.pragmas)]
        is_threaded = program.function_of(node) in threaded or any(map(_starts_host_threads, around))
        is_whole_loop = node.kind == "for" and any(pragma.shares_out_a_loop for pragma in node.pragmas)
        if is_threaded or is_whole_loop or not _can_be_dissolved(program, node):
            _run_at_once(program, node)
        else:
            for inner in reversed(list(node.walk())):  # each needs the pragmas around it as they were
                _dissolve(program, inner)


def _starts_host_threads(pragma: Pragma) -> bool:
    return pragma.starts_threads and not pragma.has(*_DEVICE_WORDS)


def _run_at_once(program: Program, node: Node) -> None:
    """As kernels do. A loop that fell back must not be put off until after them."""
    lowered = []
    for pragma in node.pragmas:
        kept = tuple(clause for clause in pragma.clauses if clause[0] not in ("nowait", "depend"))
        if pragma.has("target") and kept != pragma.clauses:
            lowered.append(replace(pragma, clauses=kept))
            program.rewritten_pragmas[node.file, pragma.start] = lowered[-1].text
        else:
            lowered.append(pragma)
    node.pragmas = tuple(lowered)


def _can_be_dissolved(program: Program, block: Node) -> bool:
    called = (node for function in callees(block) for node in function.nodes)
    if any(node.name in _ABOUT_TEAMS for node in (*block.walk(), *called)):
        return False
    for node in block.walk():
        for pragma in node.pragmas:
            limits = (program.with_macros(text)[-1] for text in pragma.arguments("thread_limit"))
            is_unclear = pragma.has("unknown") or pragma.copies_by_default
            if is_unclear or any(not limit.isdecimal() or limit == "1" for limit in limits):
                return False
            if pragma.has("teams") and not (pragma.shares_out_a_loop or _only_shares_out(node)):
                return False
            if pragma.has(*_DEVICE_WORDS) and _has_a_needed_original(program, node, pragma):
                return False
    return True


def _only_shares_out(node: Node) -> bool:
    """Whether a `teams` block does the same for any number of teams."""
    if any(pragma.has("distribute", "loop") for pragma in node.pragmas):
        return True
    if node.kind == "declarations":
        return not any(inner.is_change or inner.kind == "call" for inner in node.walk())
    return node.kind == "empty" or (node.kind == "block" and all(map(_only_shares_out, node.children)))


def _has_a_needed_original(program: Program, node: Node, pragma: Pragma) -> bool:
    """Of a variable whose copy would be gone with the pragma's device words."""
    listed = pragma.names("private", "firstprivate")
    mapped = pragma.names("map", "reduction", "lastprivate")
    maps_scalars = any("tofrom" in text for text in pragma.arguments("defaultmap"))
    if pragma.has("parallel"):
        mapped, listed = mapped | listed, set()
    for variable in _changed_in(program, node):
        is_mapped = variable.type.is_number and (variable.name in mapped or maps_scalars)
        is_scalar = variable.type.is_number or variable.type.kind == "pointer"
        is_copied = variable.name in listed or (pragma.has("target") and is_scalar and not is_mapped)
        if is_copied and (not is_scalar or is_live_after(program, variable, node)):
            return True
    return False


def _changed_in(program: Program, block: Node) -> Iterator[Variable]:
    """Those from outside, unless threads in the block have their own."""
    declared = {node.variable for node in block.walk() if node.kind == "declare"}
    for node in block.walk():
        is_lent = node.type.kind == "array" and node.parent and node.parent.kind != "index"
        place = node if is_lent else node.children[0] if node.is_change or node.kind == "address" else None
        variable = root_of(place).variable if place else None
        around = (outer for outer in node.ancestors() if outer.is_within(block))
        if (
            variable
            and variable not in declared
            and not any(_has_own(program, outer, variable) for outer in around)
        ):
            yield variable


def _has_own(program: Program, node: Node, variable: Variable) -> bool:
    if not any(pragma.has("parallel", "for") for pragma in node.pragmas):
        return False
    start = node.children[0] if node.kind == "for" else node
    is_counter = start.is_change and start.children[0].variable is variable
    is_kept = variable in named_in(program, node, "lastprivate") or any(
        each.has("simd") for each in node.pragmas
    )
    return (is_counter and not is_kept) or variable in named_in(program, node, "private", "firstprivate")


def _dissolve(program: Program, node: Node) -> None:
    lowered: list[Pragma] = []
    around = [
        pragma for outer in node.ancestors() for pragma in reversed(outer.pragmas) if pragma.family == "omp"
    ]
    for pragma in node.pragmas:
        words = _host_words(pragma, around[0] if around else None)
        if words == pragma.words:
            lowered.append(pragma)
        else:
            clauses = tuple(filter(_is_for_the_host, pragma.clauses))
            of_simd = tuple(clause for clause in clauses if clause[0] in _OF_SIMD)
            on_host = replace(pragma, words=words, clauses=clauses if "parallel" in words else of_simd)
            program.rewritten_pragmas[node.file, pragma.start] = (
                on_host.text if words else f"/* was {pragma} */"
            )
            if (
                pragma.has("distribute") and "parallel" not in words
            ):  # it runs in order, but keeps its promise
                sums = (("reduction", text) for outer in around[:1] for text in outer.arguments("reduction"))
                lowered.append(replace(pragma, words=("distribute", *words), clauses=(*clauses, *sums)))
            elif words:
                lowered.append(on_host)
        around.insert(0, pragma)
    node.pragmas = tuple(lowered)


def _host_words(pragma: Pragma, outer: Pragma | None) -> tuple[str, ...]:
    """`loop` is for the threads of the construct directly around it, or else for one."""
    if not pragma.has("loop") or pragma.has("parallel"):
        return tuple(word for word in pragma.words if not (word in _DEVICE_WORDS and pragma.has(word)))
    binding = pragma if pragma.has("teams") else outer if outer and not outer.shares_out_a_loop else None
    if binding is None or pragma.arguments("bind") == ["thread"]:
        return ("simd",)
    return (
        pragma.words
        if binding.has("parallel")
        else ("parallel", "for")
        if binding.has("teams")
        else ("simd",)
    )


def _is_for_the_host(clause: tuple[str, str]) -> bool:
    name, text = clause
    return name not in _DEVICE_CLAUSES.split() and not (name == "if" and re.match(r"target\s*:", text))
