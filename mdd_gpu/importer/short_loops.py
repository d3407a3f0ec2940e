"""Finds the loops that are not worth asking about, such as one over three coordinates in an inner loop.

The mere chance of a call keeps a compiler from unrolling such a loop into registers.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.work import Estimator
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LOOPS, Node, callees

_MOST_ITERATIONS, _MOST_OPERATIONS = 9, 300


def _is_short(offload: Offload) -> bool:
    estimator = Estimator(offload.nest)
    iterations, operations = estimator.parallel().constant, estimator.operations().constant
    return (
        not (offload.loop.pragmas or offload.nest.names.functions)
        and 0 < (iterations or 0) <= _MOST_ITERATIONS
        and 0 < (operations or 0) <= _MOST_OPERATIONS
    )


def short_loops(program: Program, offloads: Mapping[Node, Offload]) -> Iterator[tuple[Node, Node]]:
    """Each with a loop that repeats it and launches nothing longer, so that no array is on the device."""
    short = {loop for loop, offload in offloads.items() if _is_short(offload)}
    for outer in (
        (node for node in program.nodes() if node.kind in LOOPS and node not in offloads) if short else ()
    ):
        inside = [*outer.walk(), *(node for function in callees(outer) for node in function.nodes)]
        if all(node in short for node in inside if node in offloads):
            yield from ((node, outer) for node in inside if node in short)
