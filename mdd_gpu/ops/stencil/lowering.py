"""A stencil's tiles, its spare grids, and its loop over passes.

A pass reads each inout field from one grid and writes it to another. On a device the two then exchange their
memory. On the host the field is the caller's array, so the passes go to and fro, and are made even in number
where they can be.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import BOOL, INT64, Scalar
from mdd_gpu.ops.launchers import LauncherBuilder, any_is_empty, formula, passed
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil.uses import StencilUse

# What the templates declare.
_OWN_NAMES = """Cell Read Result Streamer Visit X Y Z at cell changes contains end exists held index
    is_harmless is_last is_outside is_star level next now outside own program read reads shares size span
    stencil steps tx ty tz update visit writes x x0 y y0 z z0"""
_STEPS, _SPAN, _IS_LAST = ex.Name("steps", INT64), ex.Name("span", INT64), ex.Name("is_last", BOOL)
# So many threads keep a large GPU busy, with little left over at the end.
_WANTED_THREADS = 1 << 18


@dataclass(frozen=True)
class StencilCode:
    """The labels of what a stencil's kernel takes."""

    use: StencilUse
    sources: Mapping[ir.Port, host.Array]  # for each port that is read
    targets: Mapping[ir.Port, host.Array]  # for each that is written
    extents: tuple[ex.Name, ...]
    scalars: Mapping[str, ex.Name]  # by the name of the parameter
    outside: Mapping[ir.Port, ex.Name]

    @property
    def numbers(self) -> list[ex.Name]:
        return [*self.extents, *self.scalars.values(), *self.outside.values()]

    @property
    def members(self) -> list[host.Variable]:
        """An inout field has two arrays."""
        ports, groups = self.use.kernel.ports, (self.sources, self.targets)
        return [*(arrays[port] for port in ports for arrays in groups if port in arrays), *self.numbers]


def lower_stencil(setting: Setting, use: StencilUse) -> host.Launcher:
    lowering = _Lowering(setting, use)
    if setting.platform.runs_on_host:
        lowering.on_host()
    else:
        lowering.on_device()
    parameters: list[host.Variable] = [*lowering.given.values(), *lowering.code.numbers]
    if use.is_repeated:
        parameters.append(_STEPS)
    return lowering.build.finish(use.kernel.name, parameters, lowering.code)


class _Lowering:
    def __init__(self, setting: Setting, use: StencilUse) -> None:
        self.setting, self.use, self.tiling, kernel = setting, use, use.tiling, use.kernel
        self.rank = len(kernel.shape)
        self.build = build = LauncherBuilder(_OWN_NAMES.split())
        arrays = {port: host.Array(build.label(port.name), port.type, port.writes) for port in kernel.ports}
        extents = tuple(
            build.number(extent.name if isinstance(extent, ex.Name) else f"n{axis}")
            for axis, extent in enumerate(kernel.shape)
        )
        scalars = {scalar.name: ex.Name(build.label(scalar.name), scalar.type) for scalar in use.scalars}
        sources = {port: replace(array, writes=False) for port, array in arrays.items() if port.reads}
        targets = {port: array for port, array in arrays.items() if port.writes}
        for port in kernel.exchanged:
            targets[port] = host.Array(build.label(f"{port.name}_next"), port.type)
            if not setting.platform.runs_on_host:
                arrays[port] = replace(arrays[port], passing="owner")
        outside = {
            port: ex.Name(build.label(f"{port.name}_outside"), port.type)
            for port in kernel.outside
            if isinstance(port.type, Scalar)
        }
        self.code = StencilCode(use, sources, targets, extents, scalars, outside)
        self.given = {port: array for port, array in arrays.items() if port not in dict(use.constants)}

    def arguments(self, grids: Mapping[host.Variable, host.Value]) -> list[host.Argument]:
        """`grids` has the values of those members that are not the launcher's variables of their name."""
        constant = [self.code.sources[port] for port, _ in self.use.constants]
        members = (member for member in self.code.members if member not in constant)
        return [host.Argument(member, grids.get(member, member)) for member in members]

    def spare(self, port: ir.Port, name: str) -> host.Array:
        return self.build.scratch(self.use.kernel.name, name, port.type, *self.code.extents)

    def on_device(self) -> None:
        build, kernel, arguments = self.build, self.use.kernel, self.arguments({})
        build.add(host.Stop(any_is_empty(self.code.extents)))
        if self.setting.platform.limits_grids:
            blocks, threads = self.numbered_tiles(), (self.tiling.block_threads,)
            arguments += passed([_SPAN] if self.tiling.engine == "registers" else [])
            shape = partial(host.Start, blocks=(blocks,), threads=tuple(map(ex.Literal, threads)))
        else:
            shape = self.tiles_by_axis()
        spares = {port: self.spare(port, self.code.targets[port].name) for port in kernel.exchanged}
        swaps = [host.Swap(self.given[port], spare) for port, spare in spares.items()]
        if not self.use.is_repeated:
            build.add(shape(tuple(arguments)), *swaps)
            return
        done = build.number("done")
        arguments.append(host.Argument(_STEPS, formula("steps - done", steps=_STEPS, done=done)))
        build.add(host.For(done, _STEPS, self.tiling.depth, (shape(tuple(arguments)), *swaps)))

    def tile_counts(self) -> list[ex.Expr]:
        sizes = zip(self.code.extents, self.tiling.along_axes(self.tiling.useful, self.rank), strict=True)
        return [formula("ceil_div(extent, useful)", extent=extent, useful=useful) for extent, useful in sizes]

    def numbered_tiles(self) -> ex.Expr:
        """All tiles lie along the x of the grid of blocks, which has no limit to speak of."""
        counts = self.tile_counts()
        if self.tiling.engine != "registers":
            return self.build.let("tiles", ex.product(counts))
        wanted, planes = _WANTED_THREADS // self.tiling.block_threads, self.code.extents[0]
        across = self.build.let("tiles_across", ex.product(counts[1:]))
        sized = partial(formula, planes=planes, across=across, wanted=wanted, least=self.tiling.useful[0])
        self.build.add(
            host.Remark(f"A block walks along the first axis, as far as leaves about {wanted} blocks."),
            host.Let(_SPAN, sized("max(ceil_div(planes, ceil_div(wanted, across)), least)")),
        )
        return self.build.let("tiles", sized("across * ceil_div(planes, span)", span=_SPAN))

    def tiles_by_axis(self) -> partial[host.Start]:
        threads = tuple(map(ex.Literal, self.tiling.along_axes(self.tiling.threads, self.rank)[::-1]))
        fit: host.Fit = "same_groups" if self.tiling.engine == "shared" else "same_items"
        return partial(host.Start, blocks=tuple(self.tile_counts()[::-1]), threads=threads, fit=fit)

    def on_host(self) -> None:
        build, code, kernel = self.build, self.code, self.use.kernel
        if not kernel.exchanged or self.is_safe_in_place():
            in_place = self.arguments({code.targets[port]: self.given[port] for port in kernel.exchanged})
            build.add(host.Start(tuple(in_place)))
            return
        spares = {port: self.spare(port, build.label(f"{port.name}_spare")) for port in kernel.exchanged}
        copies = tuple(host.Download(spare, self.given[port]) for port, spare in spares.items())
        if not self.use.is_repeated:
            once = self.arguments({code.targets[port]: spare for port, spare in spares.items()})
            build.add(host.Start(tuple(once)), *copies)
            return
        fewest = build.let("fewest", formula("ceil_div(max(n, 0), depth)", n=_STEPS, depth=self.tiling.depth))
        build.add(host.Remark("After an even number of passes the result is where the input was."))
        passes = build.let("passes", formula("n % 2 == 1 && n < steps ? n + 1 : n", n=fewest, steps=_STEPS))
        number = build.number("pass")
        counted = partial(formula, number=number, passes=passes, steps=_STEPS)
        grids: dict[host.Variable, host.Value] = {}
        for port, spare in spares.items():
            grids[code.sources[port]] = host.Choice(counted("number % 2 == 0"), self.given[port], spare)
            grids[code.targets[port]] = host.Choice(counted("number % 2 == 0"), spare, self.given[port])
        arguments = self.arguments(grids)
        if self.tiling.engine != "direct":
            arguments.append(host.Argument(_STEPS, counted("(steps + number) / passes")))
        if not all(port.reads for port in kernel.fields):
            arguments.append(host.Argument(_IS_LAST, counted("number == passes - 1")))
        build.add(host.For(number, passes, 1, (host.Start(tuple(arguments)),)))
        build.add(host.If(counted("passes % 2 == 1"), copies))

    def is_safe_in_place(self) -> bool:
        """For one step in which no cell reads another's inout field."""
        offsets = self.setting.program.facts_of(self.use.kernel.update).neighbourhood.offsets
        read = (offset for port in self.use.kernel.exchanged for offset in offsets.get(port.name, ()))
        return self.tiling.engine == "direct" and not self.use.is_repeated and not any(map(any, read))
