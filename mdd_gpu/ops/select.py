"""Select: keeps the elements for which its body is true, in order.

An element's place in the result is the number of kept elements before it. Where blocks can wait for earlier
ones, one kernel finds that by looking back, as a scan does. Elsewhere there are three:

    x        5 1 7 2 | 0 9 3 1 | 8 6 4 7     three tiles, and the body is x > 4
    staged   5 7 . . | 9 . . . | 8 6 7 .     each tile packs and counts its own: 2, 1, 3
    starts   0         2         3       6   the counts, summed up
    kept     5 7 9 8 6 7                     each tile moves to its start

Either way the body runs once for each element, and nothing is written beyond an out port's room.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import BOOL, INT64, UNKNOWN
from mdd_gpu.ops.fold.scans import mailboxes
from mdd_gpu.ops.indexing import Indexing
from mdd_gpu.ops.launchers import ONE, LauncherBuilder, formula, passed
from mdd_gpu.ops.operation import Setting, ports_not_whole
from mdd_gpu.ops.sweeps import PatternOperation, Sweep, SweepCode, indexing_of
from mdd_gpu.support.diagnostics import suggestion

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_HELD_BYTES = 64  # of the elements that a CUDA thread may keep


@dataclass(frozen=True, eq=False)
class Select(ir.Pattern):
    can_follow: ClassVar = True

    kept: tuple[ir.Port, ...]  # one for each of the first in ports
    count: ir.Port | None

    @property
    def cut(self) -> tuple[ir.Port, ...]:
        return self.kept

    @property
    def needs_scratch(self) -> bool:
        return True


class SelectOperation(PatternOperation[mm.Select]):
    element, kernel = mm.Select, Select
    own_names = (
        *("Item", "count", "finish", "mailboxes", "place", "selected", "starts", "store", "sum", "sums"),
        *("test", "tile", "tile_length", "tiles"),
    )

    def shaping_ports(self, element: mm.Select) -> list[mm.Port]:
        return [port for port in ports_not_whole(element) if port.direction is mm.Direction.IN]

    def resolve(self, resolver: KernelResolver, element: mm.Select) -> Select | None:
        whole = resolver.whole_ports(element)
        sources = [resolver.ports[port] for port in resolver.shaping]
        written = {port.name: port for port in resolver.ports.values() if port.writes}
        count = _count_port(resolver, element.count.strip(), written)
        results = [port for port in written.values() if port is not count]
        if any(port.reads for port in written.values()):
            resolver.refuse("a select has no inout ports; select into a second buffer, and swap the two")
            return None
        if not 0 < len(results) <= len(sources):
            resolver.refuse("a select needs an out port, and an in port for each but the one named in count")
            return None
        indices, code = resolver.element_code(
            element, [port for port in resolver.ports.values() if port.reads], whole, BOOL
        )
        rooms = {port: resolver.hidden_extent(f"{port.name}_room") for port in results if not port.shape}
        sized = {port: replace(port, shape=(room.reference,)) for port, room in rooms.items()}
        for source, result in zip(sources, results, strict=False):
            _check_pair(resolver, source, result)
        return Select(
            *resolver.part,
            tuple(sized.get(port, port) for port in resolver.ports.values()),
            (*resolver.parameters, *rooms.values()),
            resolver.shape,
            frozenset(sized.get(port, port) for port in whole),
            indices,
            code,
            tuple(sized.get(port, port) for port in results),
            count,
            choices=resolver.choices,
        )

    def launch(self, setting: Setting, sweep: Sweep, build: LauncherBuilder) -> SweepCode:
        indexing, rounds = indexing_of(setting.program, sweep, build), 0
        lowering = _Lowering(sweep, build, indexing, setting.platform.block_threads)
        if setting.platform.has_warps:
            rounds = min(max(_HELD_BYTES // sum(result.type.size for result in lowering.rooms), 2), 16)
            lowering.in_one_pass(rounds)
        else:
            lowering.in_three_passes(4096 if setting.platform.runs_on_host else 128)
        lowering.tell_lengths()
        return SweepCode(sweep, indexing=indexing, rounds=rounds)


def _count_port(resolver: KernelResolver, name: str, written: dict[str, ir.Port]) -> ir.Port | None:
    port = written.get(name)
    if name and port is None:
        resolver.refuse(f"count names '{name}', which is no out port{suggestion(name, written)}", "count")
    elif port and (port.shape or port.type not in (INT64, UNKNOWN)):
        resolver.report.add(port.key, "pattern", "it gets the count, so it must be a single int64")
    return port


def _check_pair(resolver: KernelResolver, source: ir.Port, result: ir.Port) -> None:
    if source.type is not result.type and UNKNOWN not in (source.type, result.type):
        message = (
            f"it is {result.type.name}, but gets elements of '{source.name}', which is {source.type.name}; "
            "out ports go with in ports in their order, and the one for the number is named in count"
        )
        resolver.report.add(result.key, "pattern", message, feature="type")
    if len(result.shape) > 1:
        resolver.report.add(result.key, "pattern", "what a select keeps has one axis", feature="shape")


class _Lowering:
    """The templates find an out port's arrays and room by their places among a kernel's parameters."""

    def __init__(self, sweep: Sweep, build: LauncherBuilder, indexing: Indexing, block_threads: int) -> None:
        kernel = sweep.stages[-1].kernel
        assert isinstance(kernel, Select)
        self.sweep, self.build, self.owner, self.block_threads = sweep, build, kernel.name, block_threads
        self.threads, self.elements = (ex.Literal(block_threads),), ex.product(sweep.extents)
        self.rooms = {
            slot.array: build.let(f"{slot.name}_room", slot.length)
            for slot in map(sweep.slot_of, kernel.kept)
            if slot.length
        }
        self.kept = kernel.kept
        self.selected = build.scratch(self.owner, "selected", INT64, ONE)
        self.counts = passed([self.selected])
        written = list(self.rooms)
        if kernel.count:
            written.append(sweep.slot_of(kernel.count).array)
            self.counts.append(host.Argument(host.Array("count", INT64), written[-1]))
        self.tested = passed(variable for variable in sweep.parameters if variable not in written)
        self.tested += indexing.arguments()

    def tiles(self, length: int) -> ex.Name:
        """At least one, which writes the count."""
        tiles = ex.Name("tiles", INT64)
        self.build.add(
            host.Let(tiles, formula("max(ceil_div(n, length), 1)", n=self.elements, length=length))
        )
        return tiles

    def tell_lengths(self) -> None:
        for port, room in zip(self.kept, self.rooms.values(), strict=True):
            length = self.sweep.slot_of(port).length
            assert length
            subject = f"port '{port.name}' of '{self.owner}'"
            self.build.add(host.Download(self.selected, length), host.Limit(length, room, subject))

    def in_one_pass(self, rounds: int) -> None:
        tiles = self.tiles(self.block_threads * rounds)
        totals = mailboxes(self.build, self.owner, INT64, tiles)
        results = passed(variable for pair in self.rooms.items() for variable in pair)
        self.build.add(
            host.Start((*results, *self.counts, *passed([totals]), *self.tested), (tiles,), self.threads)
        )

    def in_three_passes(self, length: int) -> None:
        build, tiles = self.build, self.tiles(length)
        starts = build.scratch(self.owner, "starts", INT64, formula("tiles + 1", tiles=tiles))
        staged = [
            build.scratch(self.owner, build.label(f"{result.name}_staged"), result.type, self.elements)
            for result in self.rooms
        ]
        tiling = [*passed([starts, tiles]), host.Argument(ex.Name("tile_length", INT64), ex.Literal(length))]
        moves = passed(
            variable
            for source, (result, room) in zip(staged, self.rooms.items(), strict=True)
            for variable in (replace(source, writes=False), result, room)
        )
        blocks = (formula("ceil_div(tiles, threads)", tiles=tiles, threads=self.block_threads),)
        build.add(
            host.Start((*passed(staged), *tiling, *self.tested), blocks, self.threads, fit="same_items"),
            host.Start(
                (*self.counts, *passed([starts, tiles])), (ONE,), self.threads, "starts", "same_groups"
            ),
            host.Start((*moves, *tiling), blocks, self.threads, "gather", "same_items"),
        )
