"""Map: works out each element by itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.launchers import LauncherBuilder, any_is_empty, formula, passed
from mdd_gpu.ops.operation import Setting, ports_not_whole
from mdd_gpu.ops.sweeps import (
    WARP,
    PatternOperation,
    Sweep,
    SweepCode,
    has_loop,
    indexing_of,
    power_of_two,
    vector_width,
)

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver


@dataclass(frozen=True, eq=False)
class Map(ir.Pattern):
    can_lead: ClassVar = True
    can_follow: ClassVar = True
    is_batchable: ClassVar = True


class MapOperation(PatternOperation[mm.Map]):
    element, kernel = mm.Map, Map

    def shaping_ports(self, element: mm.Map) -> list[mm.Port]:
        return ports_not_whole(element)

    def resolve(self, resolver: KernelResolver, element: mm.Map) -> Map | None:
        whole = resolver.whole_ports(element, broadcasts=True)
        if not resolver.require_result(whole):
            return None
        ports = tuple(resolver.ports.values())
        indices, code = resolver.element_code(element, ports, whole)
        taken = resolver.parameters
        shapeless = (resolver.ports[port] for port in resolver.shaping if not port.shape.strip())
        flexible = frozenset(port for port in shapeless if not port.writes)
        return Map(
            *resolver.part,
            ports,
            taken,
            resolver.shape,
            whole,
            indices,
            code,
            choices=resolver.choices,
            flexible=flexible,
        )

    def launch(self, setting: Setting, sweep: Sweep, build: LauncherBuilder) -> SweepCode:
        platform, indexing = setting.platform, indexing_of(setting.program, sweep, build)
        by_lines = platform.maps_by_lines and indexing.by_lines
        arguments = (*passed(sweep.parameters), *indexing.arguments(counts_lines=by_lines))
        width = _width(setting.program, sweep) if platform.has_warps else 1
        if platform.runs_on_host:
            build.add(host.Start(arguments))
        elif by_lines:
            _start_by_lines(build, sweep, arguments, platform.block_threads)
        else:
            count, threads = ex.product(sweep.extents), ex.Literal(platform.block_threads)
            tile = platform.block_threads * width
            blocks = build.let("blocks", formula("ceil_div(count, tile)", count=count, tile=tile))
            build.add(host.Stop(any_is_empty([blocks])))
            build.add(host.Start(arguments, (blocks,), (threads,), fit="same_items"))
        return SweepCode(sweep, width, indexing)


def _width(program: ir.Program, sweep: Sweep) -> int:
    """Threads that loop or gather do better with one element each."""
    gathers = any(port.shape for stage in sweep.stages for port in stage.kernel.whole)
    moved = [slot.type for slot in sweep.slots if not slot.is_whole and (slot.loads or slot.stores)]
    return vector_width(moved) if moved and sweep.rank and not (gathers or has_loop(program, sweep)) else 1


def _start_by_lines(
    build: LauncherBuilder, sweep: Sweep, arguments: tuple[host.Argument, ...], block_threads: int
) -> None:
    *slower, length = sweep.extents
    build.add(host.Stop(any_is_empty(sweep.extents)), host.Remark("Blocks are no wider than the lines need."))
    across = power_of_two(build, "across", formula("min(length, most)", length=length, most=WARP))
    down = build.let("down", formula("threads / across", threads=block_threads, across=across))
    blocks = (
        formula("ceil_div(length, across)", length=length, across=across),
        formula("ceil_div(lines, down)", lines=ex.product(slower), down=down),
    )
    build.add(host.Start(arguments, blocks, (across, down), fit="same_items"))
