"""Which elements a call of memset or memcpy touches."""

from __future__ import annotations

import math

from mdd_gpu.importer.analysis.terms import Atom, Term, unknown
from mdd_gpu.importer.source.syntax import LONG, CType, Node, RefusedError, Variable


def without_casts(pointer: Node) -> Node:
    while pointer.kind == "cast":
        pointer = pointer.children[0]
    return pointer


def counters_over(size: Term, pointer: CType, call: Node) -> list[Atom]:
    """One for each axis behind the pointer, so that they go through the first `size` bytes."""
    rows = [layer.length or 0 for layer in pointer.layers[1:-1]]
    if not (all(rows) and pointer.leaf.size):
        raise RefusedError(f"it calls {call.name} on pointers, or on rows whose length is not constant", call)
    count, rest = size.divided(Term.of(math.prod(rows) * pointer.leaf.size))
    if rest.parts and size.is_known:
        raise RefusedError(
            f"it calls {call.name} with a size that is no whole number of elements or rows", call
        )
    counts = [unknown() if rest.parts else count, *map(Term.of, rows)]
    return [Atom("counter", Variable("at", LONG), (Term(), each - 1, Term.of(1))) for each in counts]
