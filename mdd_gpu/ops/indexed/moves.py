"""Gather, Scatter and Histogram: an index for each element says where it comes from, or where it goes.

Of the elements that a scatter sends to one place, the last stays. On a device each first claims its place
by an atomic maximum of its position, and then each place fetches its winner.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ops.indexed.sort import read_only
from mdd_gpu.ops.indexed.steps import (
    POSITION,
    Builder,
    Indexed,
    IndexedOperation,
    axes_of,
    has_ports,
    in_words,
    require_integers,
    require_same_type,
    row_axes,
)
from mdd_gpu.ops.launchers import formula
from mdd_gpu.ops.library_steps import Shapes, given

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

INDICES = ("in", "the indices")
_FEW_BINS = 4096  # that a block or a core counts in memory of its own
_COUNTING_BLOCKS, _COUNTED_BY_THREAD = 2048, 32  # at most, and at least


@dataclass(frozen=True, eq=False)
class Gather(Indexed):
    pass


@dataclass(frozen=True, eq=False)
class Scatter(Indexed):
    pass


@dataclass(frozen=True, eq=False)
class Histogram(Indexed):
    pass


def indexed_shapes(resolver: KernelResolver, *, table_is_last: bool) -> Shapes:
    """For the indices, and then two arrays: the table that they point into, and one with a row for each."""
    shapes = Shapes(resolver)
    index, source, result = shapes.ports
    table, listed = (result, source) if table_is_last else (source, result)
    require_integers(resolver, index, "indices")
    require_same_type(resolver, source, result)
    places, row = axes_of(shapes, index, "n"), row_axes(shapes, table)
    shapes.name_axes({index: places, table: ["m", *row], listed: places + row})
    return shapes


class GatherOperation(IndexedOperation[mm.Gather, Gather]):
    element, kernel = mm.Gather, Gather

    def summary(self, element: mm.Gather) -> str:
        return in_words(element, "{2} = {1}[{0}]")

    def resolve(self, resolver: KernelResolver, element: mm.Gather) -> Gather | None:
        if not has_ports(resolver, INDICES, ("in", "the table"), ("out", "the result")):
            return None
        members = indexed_shapes(resolver, table_is_last=False).members()
        return Gather(*resolver.part, *members, checks=not element.skipOutside, choices=resolver.choices)

    def launch(self, kernel: Gather, build: Builder, lengths: Sequence[ex.Name]) -> None:
        index, source, target = build.arrays
        size, width = build.own(kernel.ports[1].shape[0]), build.width_of(kernel.ports[1])
        count = build.product("count", kernel.ports[2].shape)
        with build.checking("require_inside", size, 0, 1) as fault:
            build.start_if_any(
                "gather", count, indices=index, source=source, target=target, size=size, width=width, **fault
            )


class ScatterOperation(IndexedOperation[mm.Scatter, Scatter]):
    element, kernel = mm.Scatter, Scatter

    def summary(self, element: mm.Scatter) -> str:
        return in_words(element, "{2}[{0}] = {1}")

    def resolve(self, resolver: KernelResolver, element: mm.Scatter) -> Scatter | None:
        if not has_ports(resolver, INDICES, ("in", "the values"), ("out or inout", "the table")):
            return None
        members = indexed_shapes(resolver, table_is_last=True).members()
        return Scatter(*resolver.part, *members, checks=not element.skipOutside, choices=resolver.choices)

    def launch(self, kernel: Scatter, build: Builder, lengths: Sequence[ex.Name]) -> None:
        (index, source, target), table = build.arrays, kernel.ports[2]
        size, width = build.own(table.shape[0]), build.width_of(table)
        count, elements = build.product("count", kernel.ports[0].shape), build.own(ex.product(table.shape))
        build.options["keeps"] = table.reads
        if build.platform.runs_on_host:
            if not table.reads:
                build.start_if_any("clear", elements, target=target)
            with build.checking("require_inside", size, 0, 2) as fault:
                build.start_if_any(
                    "store",
                    count,
                    indices=index,
                    source=source,
                    target=target,
                    size=size,
                    width=width,
                    **fault,
                )
            return
        build.limit_positions(count)
        winners = build.temporary("winners", POSITION, size)
        build.add(host.Clear(winners))
        with build.checking("require_inside", size, 0, 2) as fault:
            build.start_if_any("claim", count, indices=index, winners=winners, size=size, **fault)
            build.start_if_any(
                "award", elements, winners=read_only(winners), source=source, target=target, width=width
            )


class HistogramOperation(IndexedOperation[mm.Histogram, Histogram]):
    element, kernel = mm.Histogram, Histogram

    def summary(self, element: mm.Histogram) -> str:
        return in_words(element, "{1}[{0}] += 1")

    def resolve(self, resolver: KernelResolver, element: mm.Histogram) -> Histogram | None:
        if not has_ports(resolver, ("in", "the bin of each element"), ("out or inout", "the counts")):
            return None
        shapes = Shapes(resolver)
        index, counts = shapes.ports
        require_integers(resolver, index, "bins, which a map can work out,")
        require_integers(resolver, counts, "counts", 4)
        shapes.name_axes({index: axes_of(shapes, index, "n"), counts: ["m"]})
        checks = not element.skipOutside
        return Histogram(*resolver.part, *shapes.members(), checks=checks, choices=resolver.choices)

    def launch(self, kernel: Histogram, build: Builder, lengths: Sequence[ex.Name]) -> None:
        index, counts = build.arrays
        size, count = build.own(kernel.ports[1].shape[0]), build.product("count", kernel.ports[0].shape)
        build.options["few"] = _FEW_BINS
        if not kernel.ports[1].reads:
            build.start_if_any("clear", size, target=counts)
        build.add(host.Stop(formula("count <= 0", count=count)))
        with build.checking("require_inside", size, 0, 1) as fault:
            taken = {"indices": index, "counts": counts, "size": size, **fault}
            with build.only_if(formula("size > 0 && size <= few", size=size, few=_FEW_BINS)):
                build.add(_counting_apart(build, count, given(items=count, **taken)))
            with build.only_if(formula("size <= 0 || size > few", size=size, few=_FEW_BINS)):
                build.start("count", count, **taken)


def _counting_apart(build: Builder, count: ex.Expr, arguments: tuple[host.Argument, ...]) -> host.Start:
    if build.platform.runs_on_host:
        return host.Start(arguments, entry="count_few")
    threads = build.platform.block_threads
    blocks = formula(
        "min(ceil_div(count, tile), most)",
        count=count,
        tile=threads * _COUNTED_BY_THREAD,
        most=_COUNTING_BLOCKS,
    )
    return host.Start(arguments, (blocks,), (ex.Literal(threads),), "count_few", "same_groups")
