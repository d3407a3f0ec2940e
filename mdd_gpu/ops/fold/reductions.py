"""The launches of reductions. They depend on the sizes alone, so results repeat exactly.

A reduction goes in passes. Each combines every `span` elements along the length into one, until one is left:

    length 100,000 ──span 4,096──► 25 partial results ──► the result

The partial results of all passes lie one after another in one scratch array. Short rows have a kernel of
their own, in which a block takes many.
"""

from __future__ import annotations

from functools import partial

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ops.fold.kernels import Layout, Parts
from mdd_gpu.ops.launchers import ONE, LauncherBuilder, any_is_empty, formula, passed
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.sweeps import WARP, Sweep, SweepCode, indexing_of, power_of_two, vector_width

_ZERO = ex.Literal(0)
_ROUNDS = 4  # the loads that a thread has under way at once, as in reduce.cuh
_STAGED_BYTES = 64  # of short rows, for each thread. An element of more than twice that is not staged.
_BLOCKS = 1024  # that fill a large GPU
# A span is `least` to 8 strides. It is short if there is too little work for so many `teams`.
_SPAN = "(length <= 8 * stride ? 8 : min(max(rows * length * columns / (teams * stride), least), 8)) * stride"


def reduce(setting: Setting, sweep: Sweep, build: LauncherBuilder) -> SweepCode:
    lowering = _Reduction(setting, sweep, build)
    if setting.platform.runs_on_host:
        indices = lowering.indexing.arguments(counts_lines=lowering.counts_lines)
        build.add(host.Start((*passed(sweep.parameters), *indices)))
    else:
        lowering.add_all()
    return SweepCode(sweep, lowering.width, lowering.indexing, lowering.staged_rounds)


class _Reduction:
    def __init__(self, setting: Setting, sweep: Sweep, build: LauncherBuilder) -> None:
        self.build, self.layout, self.parts = build, Layout.of(sweep), Parts.of(sweep)
        kernel, platform = self.parts.kernel, setting.platform
        self.threads = platform.block_threads
        # The width decides how values are grouped, so fusion must not change it.
        self.width = vector_width([kernel.accumulator]) if platform.has_warps else 1
        self.counts_lines = kernel.axis is not None
        axis = None if kernel.axis is None else kernel.axis + sweep.is_batched
        self.indexing = indexing_of(setting.program, sweep, build, axis)
        self.is_along_rows = self.layout.columns == ONE
        # A block combines a span of a row, and a thread one of a column. Either goes a stride at a time.
        self.stride = self.threads * _ROUNDS * self.width if self.is_along_rows else _ROUNDS
        part_bytes = kernel.accumulator.size * self.width
        self.staged_rounds = 0
        if self.is_along_rows and self.layout.rows != ONE and part_bytes <= 2 * _STAGED_BYTES:
            self.staged_rounds = min(max(_STAGED_BYTES // part_bytes, 1), 16 // min(self.width, 4))

    def add_all(self) -> None:
        rows, length, columns = self.layout
        if lines := [extent for extent in (rows, columns) if extent != ONE]:
            self.build.add(host.Stop(any_is_empty(lines)))
        if not self.staged_rounds:
            self.add_passes()
            return
        longest = self.threads * min(self.staged_rounds, _ROUNDS)
        with self.build.inside(partial(host.If, formula("length > most", length=length, most=longest))):
            self.add_passes()
        with self.build.inside(partial(host.If, formula("length <= most", length=length, most=longest))):
            self.add_short_rows()

    def add_short_rows(self) -> None:
        build, (rows, length, _), width = self.build, self.layout, self.width
        sized = partial(formula, rows=rows, length=length, threads=self.threads, width=width)
        build.add(
            host.Remark("A block takes as many rows as it can hold, or fewer if that would leave few blocks.")
        )
        fitting = sized("parts / max(length, 1)", parts=self.threads * self.staged_rounds)
        wanted = sized("max(ceil_div(rows, many), ceil_div(threads, max(length, 1)))", many=_BLOCKS * width)
        block_rows = build.let("block_rows", sized("width * min(a, b)", a=fitting, b=wanted))
        runs = sized("min(ceil_div(length, run), most)", run=self.staged_rounds * width, most=WARP)
        team = power_of_two(build, "team", runs)
        takes = passed([block_rows, team, self.parts.result])
        blocks = sized("ceil_div(rows, block_rows)", block_rows=block_rows)
        arguments = (*takes, *self.parts.others, *self.indexing.arguments())
        build.add(host.Start(arguments, (blocks,), (ex.Literal(self.threads),), "short_rows", "same_groups"))

    def add_passes(self) -> None:
        build, (rows, whole_length, columns), result = self.build, self.layout, self.parts.result
        build.add(host.Remark("Each pass combines every span of elements into one, until one is left."))
        length = build.let("length", whole_length, varies=True)
        span = build.let("span_length", self.span(length), varies=True)
        count_spans = formula("max(ceil_div(length, span), 1)", length=length, span=span)
        spans = build.let("spans", count_spans, varies=True)
        sized = partial(formula, rows=rows, length=length, columns=columns, spans=spans, stride=self.stride)
        accumulator = self.parts.kernel.accumulator
        # Each later pass leaves at most half as many as it found.
        room = sized("spans == 1 ? 0 : rows * columns * (spans + 2 * ceil_div(spans, stride))")
        partials = build.scratch(self.parts.kernel.name, "partials", accumulator, room)

        def start(entry: str, reads_at: ex.Expr, writes_at: ex.Expr, takes: list[host.Argument]) -> None:
            where = host.Argument(
                host.Record("pass", "Pass"), (rows, length, columns, span, spans, reads_at, writes_at)
            )
            results = host.Array("results", accumulator)
            if result.type is accumulator:
                targets = [host.Argument(results, host.Choice(sized("spans == 1"), result, partials))]
            else:  # the last pass rounds
                targets = [host.Argument(results, partials), *passed([result])]
            arguments = (where, *targets, *takes)
            teams = 1 if self.is_along_rows else self.threads  # in a block
            blocks = sized("ceil_div(rows * spans * columns, teams)", teams=teams)
            fit: host.Fit = "same_groups" if self.is_along_rows else "same_items"
            build.add(host.Start(arguments, (blocks,), (ex.Literal(self.threads),), entry, fit))

        start(
            "", _ZERO, _ZERO, [*self.parts.others, *self.indexing.arguments(counts_lines=self.counts_lines)]
        )
        offset = build.let("offset", _ZERO, varies=True)
        with build.inside(partial(host.While, sized("spans > 1"))):
            build.add(host.Assign(length, spans), host.Assign(span, self.span(length)))
            build.add(host.Assign(spans, count_spans))
            following = build.let("next_offset", sized("offset + rows * length * columns", offset=offset))
            source = host.Argument(host.Array("partials", accumulator, writes=False), partials)
            writes_at = sized("spans == 1 ? 0 : at", at=following)
            start("partials", offset, writes_at, [source, *self.parts.operator_takes])
            build.add(host.Assign(offset, following))

    def span(self, length: ex.Expr) -> ex.Expr:
        rows, _, columns = self.layout
        least = formula("columns > 1 ? 4 : 1", columns=columns)
        teams = _BLOCKS if self.is_along_rows else 8 * _BLOCKS
        return formula(
            _SPAN, rows=rows, length=length, columns=columns, stride=self.stride, least=least, teams=teams
        )
