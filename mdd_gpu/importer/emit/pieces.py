"""Makes one of the kernels that share a routine."""

from __future__ import annotations

from collections.abc import Sequence

from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.terms import Term, operation
from mdd_gpu.importer.emit.kernels import KernelMaker
from mdd_gpu.importer.emit.origins import may_point_inside
from mdd_gpu.importer.source.syntax import Variable


def iterations_of(head: Head) -> Term:
    """Zero for a loop that does not run, since the other kernels of its routine still may."""
    count = count_of(head.counter)
    return operation("choice", count, Term(), condition=("ge", count))


class PieceMaker(KernelMaker):
    """The kernel sees its arrays whole, as the other pieces do."""

    def elementwise_arrays(self) -> list[Variable]:
        return []

    def needs_origin(self, array: Variable) -> bool:
        return may_point_inside(self.nest.names, array)

    def counts(self, heads: Sequence[Head]) -> list[str]:
        return [self.term(f"{head.variable.name}_count", iterations_of(head)) for head in heads]
