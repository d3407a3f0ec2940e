"""Says for each loop what became of it, why, and whether the device is worth it."""

from __future__ import annotations

from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.terms import Term
from mdd_gpu.importer.emit.kernels import thread_order
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.finder import Finder
from mdd_gpu.importer.recognize.nests import is_contiguous
from mdd_gpu.importer.report import Loop, Worth
from mdd_gpu.importer.source.syntax import LOOPS

_FEW_THREADS = 10_000
_LITTLE_WORK = 1  # operations for each byte that crosses the bus


def _worth(offload: Offload) -> tuple[Worth, list[str]]:
    nest, size, advice = offload.busiest, Term.of(1), []
    counts = [count_of(each.counter) for each in nest.heads]
    for count in counts:
        size *= count
    has_loops = any(
        each.kind in LOOPS
        for nodes in (nest.body.walk(), *(f.nodes for f in nest.names.functions))
        for each in nodes
    )
    copied = sum(
        array.type.leaf.size * (1 + nest.is_written(array)) for array in nest.arrays if array.type.is_address
    )
    intensity = None if has_loops or not copied else round(max(nest.run.operations, 1) / copied, 2)
    last = offload.grid.axes[-1].head if offload.grid else thread_order(nest)[-1]
    is_coalesced = (
        not is_contiguous(nest, last)[1] or is_contiguous(nest, last)[0] > is_contiguous(nest, last)[1]
    )
    if size.constant is not None and size.constant < _FEW_THREADS:
        advice.append(
            f"{size.constant:,} iterations leave most of a GPU idle; #pragma mdd host keeps it on the host"
        )
    if intensity is not None and intensity < _LITTLE_WORK:
        advice.append("it does little for each byte, so it pays only while its arrays stay on the device")
    if not is_coalesced:
        advice.append(
            f"neighbouring values of {last.variable.name} are far apart in memory; "
            "nest the loops so that the parallel one walks along the last axis"
        )
    if nest.scalars.regrouped or any(each.regroups for each in nest.scalars.reductions):
        advice.append("a floating-point sum or product is regrouped, which changes its rounding")
    return Worth(nest.parallel_size, intensity, is_coalesced), advice


def loops_of(finder: Finder) -> list[Loop]:
    found: dict[tuple[object, int], Loop] = {}
    order = {file: number for number, file in enumerate(finder.program.files.values())}
    for node, verdict in sorted(
        finder.verdicts.items(), key=lambda pair: (order[pair[0].file], pair[0].start)
    ):
        offload = finder.offloads.get(node)
        worth, advice = _worth(offload) if offload else (None, [])
        owner = offload or finder.time_loops.get(node)
        reason = verdict.reason + ", if a check at run time finds its arrays apart" * bool(
            offload and offload.may_refuse
        )
        reason += f" (for {node.file.instance.arguments})" if node.file.instance else ""
        loop = Loop(
            node.file.label,
            node.line,
            verdict.kind,
            reason,
            verdict.is_legal,
            owner.made[0].routine.name if owner else "",
            worth,
            verdict.advice + advice,
            [words for _, words in verdict.warnings],
        )
        # A header is read once for each source file, and a macro can make several loops in one place.
        depth = sum(each.kind == "for" and each.start == node.start for each in node.ancestors())
        found.setdefault(((node.file, depth), node.start), loop)
    return list(found.values())
