"""What can be told of a loop's worth before the program runs, by the costs that are assumed of a GPU.

The program itself decides by `runtime/common/weighing.cpp`, which also knows the sizes and where the data is.
"""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu.importer.analysis.dependence import flat_index
from mdd_gpu.importer.analysis.terms import Term, spelled
from mdd_gpu.importer.emit.kernels import thread_order
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.emit.weighing import has_inner_loops, has_team, is_scattered, uncoalesced
from mdd_gpu.importer.emit.work import Estimator, Work
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.report import Worth
from mdd_gpu.platforms.cuda import CUDA
from mdd_gpu.support.durations import duration

_HOST_CORES = 8
_LITTLE_WORK = 1  # operations for each byte that crosses the bus


class _Times:
    """Of one call, in nanoseconds: what it takes to start, and then for each operation."""

    def __init__(self, offload: Offload) -> None:
        costs, nest = CUDA.offload_costs, offload.busiest
        parallel = Estimator(nest).parallel().constant or float("inf")
        is_shared = has_team(offload.nest)
        self.host_start = costs.team if is_shared else 0
        self.host_operation = costs.host_operation / (min(_HOST_CORES, parallel) if is_shared else 1)
        self.device_start = costs.launch * len(offload.made[0].kernels)
        self.device_start += costs.wait if nest.scalars.reductions else 0
        busy = costs.device_threads / (costs.scattered if is_scattered(nest) else 1)
        self.device_operation = costs.device_operation / min(parallel, busy)

    @property
    def break_even(self) -> int | None:
        if self.device_operation >= self.host_operation:
            return None
        operations = (self.device_start - self.host_start) / (self.host_operation - self.device_operation)
        return int(float(f"{operations:.2g}"))

    def why_it_loses(self, work: Work) -> str:
        """Empty if it may pay."""
        if work.constant is None:
            return "" if self.break_even else "it stays on the host: a GPU is slower with so few threads"
        host = self.host_start + work.constant * self.host_operation
        device = self.device_start + work.constant * self.device_operation
        if device < host:
            return ""
        return f"it stays on the host: about {duration(host)} there, against {duration(device)} on a GPU"


def _in_words(work: Work) -> str:
    def count(term: Term) -> str:
        return f"({spelled(term)})" if len(term.parts) > 1 else spelled(term)

    return work.spelled(count, "x") if work.constant is None else f"{float(f'{work.constant:.2g}'):,.0f}"


def _strides(nest: Nest) -> Iterator[str]:
    """Advice on the accesses that are not coalesced."""
    arrays: dict[bool, dict[str, None]] = {True: {}, False: {}}  # by whether the index is known
    for access in uncoalesced(nest):
        arrays[flat_index(nest.names, access).is_known][f"'{access.array.spelled}'"] = None
    if arrays[True]:
        yield (
            f"neighbouring values of {thread_order(nest)[-1].variable.name} are far apart in "
            f"{', '.join(arrays[True])}; "
            "nest the loops, or lay out the array, so that the parallel one walks along the last axis"
        )
    if arrays[False]:
        yield f"the data decides how close neighbouring threads are in {', '.join(arrays[False])}"


def worth_of(offload: Offload) -> tuple[Worth, list[str]]:
    """With advice."""
    nest, times, work = offload.busiest, _Times(offload), Estimator(offload.nest).operations()
    copied = sum(
        array.type.leaf.size * (1 + nest.is_written(array)) for array in nest.arrays if array.type.is_address
    )
    intensity = (
        None if has_inner_loops(nest) or not copied else round(max(nest.run.operations, 1) / copied, 2)
    )
    loses = "" if offload.nest.scalars.warnings else times.why_it_loses(work)
    advice = [f"{loses} (assumed costs), unless its arrays are there already"] if loses else []
    if intensity is not None and intensity < _LITTLE_WORK and not loses:
        advice.append("it does little for each byte, so it pays only while its arrays stay on the device")
    strides = list(dict.fromkeys(text for piece in offload.pieces or [nest] for text in _strides(piece)))
    advice += strides
    if nest.scalars.regrouped or any(each.regroups for each in nest.scalars.reductions):
        advice.append("a floating-point sum or product is regrouped, which changes its rounding")
    worth = Worth(nest.parallel_size, intensity, not strides, _in_words(work), times.break_even, not loses)
    return worth, advice
