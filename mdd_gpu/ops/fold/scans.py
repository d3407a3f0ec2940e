"""The launches of scans. They depend on the sizes alone, so results repeat exactly.

Where blocks can wait for earlier ones, a scan of all elements is one launch. Any other cuts lines into spans:

    x         3 1 4 | 1 5 9 | 2 6 5
    totals      8      15      13       each span's combination
    starts      0       8      23       those, scanned
    results   3 4 8 | 9 14 23 | 25 31 36

Lines of one span need only the last launch. Fused maps run in the first launch that there is, and only
there: it leaves their values in the result for the last.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir.types import SCALARS, Type
from mdd_gpu.ops.fold.kernels import Layout, Parts
from mdd_gpu.ops.launchers import ONE, LauncherBuilder, any_is_empty, formula, passed
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.sweeps import WARP, Sweep, SweepCode, indexing_of, power_of_two, vector_width

_ZERO = ex.Literal(0)
_HELD_BYTES, _HELD_ELEMENTS = 128, 32  # by a thread that looks back. More would cost resident blocks.
# A line has about as many spans as a span has elements. Many short lines are not cut.
_THREAD_SPAN = "max(ceil(sqrt(length)), rows * columns >= 65536 ? 1024 : 32)"
_WARP_SPAN = "32 * max(ceil(sqrt(length) / 32), 64)"
_GROUP_SPAN = "tile * ceil_div(rows * length, 4096 * tile)"  # so that there are about 4,096 work-groups


def scan(setting: Setting, sweep: Sweep, build: LauncherBuilder) -> SweepCode:
    platform, parts = setting.platform, Parts.of(sweep)
    code = SweepCode(sweep, indexing=indexing_of(setting.program, sweep, build))
    if platform.runs_on_host:
        build.add(host.Start((*passed(sweep.parameters), *code.indexing.arguments())))
        return code
    if platform.has_warps and parts.kernel.axis is None:
        return _in_one_pass(code, build, platform.block_threads)
    if not platform.has_warps and Layout.of(sweep).columns == ONE:
        code = replace(code, rounds=_staged_run(parts.kernel.accumulator))
    _by_spans(code, build, platform.block_threads, has_warps=platform.has_warps)
    return code


def mailboxes(build: LauncherBuilder, owner: str, of: Type, tiles: ex.Expr) -> host.Array:
    """What look_back.cuh needs: a counter, and a word for every 32 bits of each node's total."""
    words = formula("1 + (tiles + tiles / 31) * words", tiles=tiles, words=-(-of.size // 4))
    array = build.scratch(owner, "mailboxes", SCALARS["uint64"], words)
    build.add(host.Clear(array))
    return replace(array, is_mailbox=True)


def _in_one_pass(code: SweepCode, build: LauncherBuilder, threads: int) -> SweepCode:
    kernel, result, others, _ = Parts.of(code.sweep)
    width = vector_width([kernel.accumulator])
    rounds = min(max(min(_HELD_BYTES // kernel.accumulator.size, _HELD_ELEMENTS) // width, 1), 8)
    count = ex.product(code.sweep.extents)
    tiles = build.let("tiles", formula("ceil_div(count, tile)", count=count, tile=threads * rounds * width))
    build.add(host.Stop(any_is_empty([tiles])))
    takes = passed([mailboxes(build, kernel.name, kernel.accumulator, tiles), result])
    build.add(host.Start((*takes, *others, *code.indexing.arguments()), (tiles,), (ex.Literal(threads),)))
    return replace(code, width=width, rounds=rounds)


def _staged_run(of: Type) -> int:
    """An item's elements in local memory. Odd runs start in different banks. 0 if even one does not fit."""
    return next((run for run in (15, 7, 3, 1) if run * of.size <= (128 if run == 1 else 64)), 0)


def _by_spans(code: SweepCode, build: LauncherBuilder, threads: int, *, has_warps: bool) -> None:
    kernel, result, others, operator_takes = Parts.of(code.sweep)
    rows, length, columns = Layout.of(code.sweep)
    sized = partial(formula, rows=rows, length=length, columns=columns, threads=threads)
    if code.sweep.extents:
        build.add(host.Stop(any_is_empty(code.sweep.extents)))
    team: ex.Name | None = None  # the threads that share a span of a row
    if code.rounds:
        # Eight neighbouring items fill a sector.
        items = sized("min(max(ceil_div(length, run), min(length, 8)), threads)", run=code.rounds)
        team, span_length = power_of_two(build, "team", items), sized(_GROUP_SPAN, tile=threads * code.rounds)
    elif has_warps and columns == ONE:
        team, span_length = power_of_two(build, "team", sized("min(length, n)", n=WARP)), sized(_WARP_SPAN)
    else:
        span_length = sized(_THREAD_SPAN)
    span = build.let("span_length", span_length)
    spans = build.let("spans", sized("ceil_div(length, span)", span=span))
    room = sized("spans == 1 ? 0 : rows * spans * columns", spans=spans)
    partials = build.scratch(kernel.name, "partials", kernel.accumulator, room)

    def start(entry: str, cut: tuple[ex.Expr, ex.Expr, ex.Expr], takes: list[host.Argument]) -> None:
        """`cut` is the length of a line and of a span, and the number of spans."""
        where = host.Argument(host.Record("pass", "Pass"), (rows, cut[0], columns, *cut[1:], _ZERO, _ZERO))
        blocks = sized("ceil_div(rows * spans * columns * team, threads)", spans=cut[2], team=team or ONE)
        arguments = (where, *passed(filter(None, [team, partials])), *takes)
        build.add(host.Start(arguments, (blocks,), (ex.Literal(threads),), entry, "same_items"))

    everything = [*passed([result]), *others, *code.indexing.arguments()]
    with build.inside(partial(host.If, sized("spans > 1", spans=spans))):
        start("totals", (length, span, spans), everything if len(code.sweep.stages) > 1 else others)
        start("starts", (spans, spans, ONE), operator_takes)
    start("", (length, span, spans), everything)
