"""What OpenACC's directives promise of a loop.

The host code is compiled without OpenACC, so the program means what it means in order, with one memory. A
directive only spares the proof that iterations are independent, and frees the order of a reduction.
"""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu.importer.analysis.clauses import OPERATORS, Clauses, collapsed, is_plain
from mdd_gpu.importer.analysis.liveness import is_live_after
from mdd_gpu.importer.source.pragmas import Pragma
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import Node, Variable

_COMPUTING = ("parallel", "kernels", "serial")


def _directives(node: Node, *words: str) -> list[Pragma]:
    return [pragma for pragma in node.pragmas if pragma.family == "acc" and set(words) & set(pragma.words)]


def _construct_of(loop: Node) -> Pragma | None:
    return next(
        (found for node in (loop, *loop.ancestors()) for found in _directives(node, *_COMPUTING)), None
    )


def is_accelerated(loop: Node) -> bool:
    return bool(_construct_of(loop) or _directives(loop, "loop"))


def _promised_depth(loop: Node) -> int:
    """Within `kernels`, a loop has to say that it is independent. Elsewhere that is the default."""
    construct = _construct_of(loop)
    for pragma in _directives(loop, "loop"):
        is_in_parallel = construct is None or "parallel" in construct.words
        is_in_order = construct and ("serial" in construct.words or construct.arguments("num_gangs") == ["1"])
        is_independent = pragma.arguments("independent") or (is_in_parallel and not pragma.arguments("auto"))
        if is_independent and not (is_in_order or pragma.arguments("seq")):
            return max([collapsed(pragma), *(text.count(",") + 1 for text in pragma.arguments("tile"))])
    return 0


def _depth(loop: Node) -> int:
    """With the loops that are all of the one around them."""
    depth, inner = _promised_depth(loop), [loop]
    for _ in range(depth):
        inner = inner[0].children[3].statements
        if len(inner) != 1 or inner[0].kind != "for":
            return depth
    reduced = [
        {name for pragma in node.pragmas for name in pragma.names("reduction")} for node in (loop, *inner)
    ]
    return depth + _depth(inner[0]) if depth and reduced[1] <= reduced[0] else depth


def _private_variables(program: Program, loop: Node, around: list[Pragma]) -> Iterator[Variable]:
    """An inner loop's clause counts if no other code uses the variable."""
    owners = [(loop, pragma) for pragma in around]
    owners += ((node, pragma) for node in loop.children[3].walk() for pragma in _directives(node, "loop"))
    scopes: dict[Variable, list[Node]] = {}
    for node, pragma in owners:
        for name in pragma.names("private"):
            if (variable := program.visible(name, node)) and variable.type.kind != "pointer":
                scopes.setdefault(variable, []).append(node)
    for variable, nodes in scopes.items():
        is_covered = all(any(map(use.is_within, nodes)) for use in loop.walk() if use.variable is variable)
        if is_covered and not _is_needed_after(program, variable, loop):
            yield variable


def _is_needed_after(program: Program, variable: Variable, loop: Node) -> bool:
    """With its directives ignored, the loop leaves its last values in the original."""
    if variable.type.is_number:
        return is_live_after(program, variable, loop)
    nodes = program.nodes() if variable.is_lasting else program.function_of(loop).nodes
    return not all(
        any(
            variable.name in pragma.names("private") for outer in node.ancestors() for pragma in outer.pragmas
        )
        for node in nodes
        if node.kind == "name" and node.variable is variable
    )


def read_directives(program: Program, loop: Node) -> Clauses:
    found = Clauses(is_annotated=bool(_promised_depth(loop)), keeps_counters=True, shares_scalars=False)
    construct = _construct_of(loop)
    pragmas = [*([construct] if construct else []), *_directives(loop, "loop")]
    tests = [text for pragma in pragmas for text in pragma.arguments("if")]
    if not found.is_annotated or any(
        pragma.arguments("self") or not is_plain(program, pragma) for pragma in pragmas
    ):
        return Clauses()
    found.depth, found.conditions = _depth(loop), list(dict.fromkeys(tests))
    found.private = set(_private_variables(program, loop, pragmas))
    for pragma in pragmas:
        copies = (program.visible(name, loop) for name in pragma.names("private", "firstprivate"))
        if any(copy and copy not in found.private and _is_copied(pragma, copy) for copy in copies):
            return Clauses()
        for operator, name, section in pragma.reductions:
            if operator in OPERATORS and (variable := program.visible(name, loop)):
                found.reductions[variable] = operator.replace("-", "+"), section
    return found


def _is_copied(pragma: Pragma, variable: Variable) -> bool:
    """Whether each gang gets the elements, and not just a pointer to them."""
    lists = "".join(pragma.arguments("private", "firstprivate")).replace(" ", "")
    is_own_struct = variable.type.kind == "struct" and variable.name in pragma.names("private")
    return variable.type.kind == "array" or is_own_struct or f"{variable.name}[" in lists
