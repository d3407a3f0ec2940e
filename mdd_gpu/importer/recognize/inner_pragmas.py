"""What the OpenMP pragmas inside a nest mean for a kernel, which runs their loops as if they had none."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mdd_gpu.importer.analysis.clauses import Clauses
from mdd_gpu.importer.analysis.liveness import is_live_after
from mdd_gpu.importer.analysis.teams import named_in
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.recognize.gathering import check_gathering
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, PassedOverError, Variable, callees


def with_inner_copies(names: Names, clauses: Clauses) -> Clauses:
    """A variable of which the nest only uses the copies that inner loops make is private to it."""
    program, scopes = names.program, dict[Variable, list[Node]]()
    for loop in (node for node in names.nodes if node.kind == "for" and node.pragmas):
        copies = list(_private_counters(program, loop))
        if loop is not names.root:
            copies += sorted(named_in(program, loop, "private"), key=str)
            _check_reductions(names, loop)
        for variable in copies:
            scopes.setdefault(variable, []).append(loop)
    private = set(clauses.private)
    for variable, loops in scopes.items():
        mentions = [node for node in names.nodes if node.kind == "name" and node.variable is variable]
        is_result = variable in clauses.last or variable in clauses.reductions
        if not is_result and all(any(map(mention.is_within, loops)) for mention in mentions):
            private |= {variable} - names.inner - clauses.first
        elif needed := next((loop for loop in loops if is_live_after(program, variable, loop)), None):
            raise PassedOverError(
                f"an inner loop has its own '{variable.name}', and the original is needed after it", needed
            )
    return replace(clauses, private=private)


def _private_counters(program: Program, loop: Node) -> Iterator[Variable]:
    """Those of the loops that its pragma shares out, unless they get their last values."""
    sharing = [pragma for pragma in loop.pragmas if pragma.shares_out_a_loop]
    if not sharing or any(pragma.has("simd", "loop") for pragma in loop.pragmas):
        return
    kept = named_in(program, loop, "lastprivate")
    counts = [program.with_macros(text)[-1] for pragma in sharing for text in pragma.arguments("collapse")]
    if not all(count.strip("() ").isdecimal() for count in counts):
        raise PassedOverError("the count in a collapse clause is no plain number", loop)
    depth = max((int(count.strip("() ")) for count in counts), default=1)
    nested = [node for node in loop.walk() if node.kind == "for"][:depth]
    for step in (inner.children[2] for inner in nested):
        if step.is_change and (counter := step.children[0].variable) and counter not in kept:
            yield counter


def _check_reductions(names: Names, loop: Node) -> None:
    within = {*loop.walk(), *(node for function in callees(loop) for node in function.nodes)}
    nodes = [node for node in names.nodes if node in within]
    for pragma in (pragma for pragma in loop.pragmas if pragma.family == "omp"):
        for operator, name, _ in pragma.reductions:
            if total := names.program.visible(name, loop):
                check_gathering(nodes, total, operator.replace("-", "+"))
