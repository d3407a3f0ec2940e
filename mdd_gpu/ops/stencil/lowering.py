"""A stencil's tiles, its spare grids, and its loop over passes.

A pass reads each inout field from one grid and writes it to another, unless it is safe in place. On a device
the two then exchange their memory. On the host the field is the caller's array, so direct steps go to and
fro, and the others work in place.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir.types import BOOL, INT64, SCALARS
from mdd_gpu.ops.launchers import LauncherBuilder, any_is_empty, formula, passed
from mdd_gpu.ops.operation import Setting
from mdd_gpu.ops.stencil.partials import partials_shape
from mdd_gpu.ops.stencil.time_step import Grid, Number, Table
from mdd_gpu.ops.stencil.uses import StencilUse

# What the templates declare.
_OWN_NAMES = """Cell Exchanged Fields Folded Inputs Loaded Mask Outputs Read Regions Result Stages
    Streamer Visit X Y Z at cell colour combine contains edge_value end exists folded go_to_step groups
    identity inner is_in_place is_last last_step next now own partial_count partials program read
    shared_bytes size source_of span stencil step steps tx ty tz update visit writes x x0 y y0 z z0"""
_PARTIAL_COUNT = ex.Name("partial_count", INT64)
_STEPS, _SPAN, _IS_LAST = ex.Name("steps", INT64), ex.Name("span", INT64), ex.Name("is_last", BOOL)
_COLOUR = ex.Name("colour", SCALARS["int32"])
_SHARED_BYTES = ex.Name("shared_bytes", INT64)
_MOST_DECLARED_BYTES = 48 << 10  # of shared memory. A kernel gets more only from its launch.
# Blocks fill the 132 multiprocessors of an H100 five times over, so that little is left over at the end.
WANTED_FILLS = 5 * 132


@dataclass(frozen=True)
class StencilCode:
    """The labels of what a stencil's kernel takes."""

    use: StencilUse
    labels: Mapping[Grid | Table, str]
    sources: Mapping[Grid | Table, host.Array]  # for each that is loaded
    targets: Mapping[Grid | Table, host.Array]  # for each that is stored. In place, it is the source
    extents: tuple[ex.Name, ...]
    numbers: Mapping[Number, tuple[ex.Name, ...]]  # of one that varies, for each step of a pass
    counts: tuple[ex.Name, ...]  # of the partial results, if a kernel has to be told

    @property
    def members(self) -> list[host.Variable]:
        groups = self.sources, self.targets
        arrays = dict.fromkeys(group[array] for array in self.labels for group in groups if array in group)
        return [
            *arrays,
            *self.extents,
            *(name for names in self.numbers.values() for name in names),
            *self.counts,
        ]

    @property
    def stores_last(self) -> bool:
        """Whether there are results that only the last of several passes has to store."""
        return self.use.is_repeated and any(array not in self.sources for array in self.targets)


def lower_stencil(setting: Setting, use: StencilUse) -> host.Launcher:
    lowering = _Lowering(setting, use)
    if setting.platform.runs_on_host:
        lowering.on_host()
    else:
        lowering.on_device()
    code = lowering.code
    parameters: list[host.Variable] = [*lowering.given.values(), *code.extents]
    parameters += (names[0] for number, names in code.numbers.items() if not number.varying)
    parameters += lowering.ingredients.values()
    if use.is_repeated:
        parameters.append(_STEPS)
    return lowering.build.finish(lowering.name, parameters, code)


class _Lowering:
    def __init__(self, setting: Setting, use: StencilUse) -> None:
        self.setting, self.use, self.tiling, time_step = setting, use, use.tiling, use.time_step
        self.rank, self.name = time_step.rank, "_".join(kernel.name for kernel in time_step.kernels)
        self.build = build = LauncherBuilder(_OWN_NAMES.split())
        labels = {array: build.label(array.name) for array in time_step.arrays}
        extents = tuple(map(build.number, time_step.extent_names))
        numbers = {number: self.names_of(number) for number in time_step.numbers}
        self.ingredients = {
            name.name: ex.Name(build.label(name.name if name.name.isidentifier() else "length"), name.type)
            for name in use.ingredients
        }
        sources, targets, self.given = {}, {}, {}
        for array, label in labels.items():
            is_loaded, is_stored = (
                (array.is_loaded, array.is_stored) if isinstance(array, Grid) else (True, False)
            )
            is_folded = array == time_step.folded
            given = host.Array(
                build.label(f"{array.name}_partials") if is_folded else label, array.type, is_stored
            )
            if is_loaded:
                sources[array] = given
            if is_stored:
                targets[array] = given
            if array in use.spared:
                sources[array] = replace(given, writes=False)
                targets[array] = host.Array(build.label(f"{array.name}_next"), array.type)
            if is_loaded and is_stored and not setting.platform.runs_on_host:
                given = replace(given, passing="owner")
            if array in use.given:
                self.given[array] = given
        counts = (_PARTIAL_COUNT,) if time_step.folded and setting.platform.has_warps else ()
        self.code = StencilCode(use, labels, sources, targets, extents, numbers, counts)
        self.colours: list[list[host.Argument]] = [[]]
        if use.sweeps > 1:
            self.colours = [[host.Argument(_COLOUR, ex.Literal(colour))] for colour in (0, 1)]

    def names_of(self, number: Number) -> tuple[ex.Name, ...]:
        steps = self.tiling.depth if number.varying else 1
        wanted = [f"{number.name}_{step}" for step in range(steps)] if number.varying else [number.name]
        return tuple(ex.Name(self.build.label(label), number.type) for label in wanted)

    def arguments(
        self, grids: Mapping[host.Variable, host.Value], done: ex.Expr | None = None
    ) -> list[host.Argument]:
        """`grids` has the values of those members that are not the launcher's variables of their name."""
        values = dict(grids)
        for number, names in self.code.numbers.items():
            for ahead, name in enumerate(names):
                if number.varying and done:  # the loop never has a later step, for which it might fail
                    step = formula("min(done + ahead, steps - 1)", done=done, ahead=ahead, steps=_STEPS)
                    scope = {**self.ingredients, self.use.counter: step if ahead else done}
                    values[name] = ex.substitute(number.varying, scope)
        constant = [self.code.sources[array] for array, _ in self.use.constants]
        members = (member for member in self.code.members if member not in constant)
        return [host.Argument(member, values.get(member, member)) for member in members]

    def spare(self, grid: Grid, name: str) -> host.Array:
        sides = zip(self.code.extents, grid.shortfall, strict=True)
        shape = (formula("extent - 1", extent=extent) if short else extent for extent, short in sides)
        if not self.use.shares_spares:
            return self.build.scratch(self.name, name, grid.type, *shape)
        spare = host.Array(name, grid.type, passing="owner")
        self.build.add(
            host.Allocate(spare, tuple(shape), "spare grid")
        )  # the pool hands one out by its label
        return spare

    def on_device(self) -> None:
        build = self.build
        build.add(host.Stop(any_is_empty(self.code.extents)))
        for count in self.code.counts:
            build.add(
                host.Let(
                    count, ex.product(partials_shape(self.setting.platform, self.use, self.code.extents))
                )
            )
        done = build.number("done") if self.use.is_repeated else None
        arguments = self.arguments({}, done)
        if self.setting.platform.limits_grids:
            blocks, threads = self.numbered_tiles(), (self.tiling.block_threads,)
            arguments += passed([_SPAN] if self.tiling.engine == "registers" else [])
            shape = partial(host.Start, blocks=(blocks,), threads=tuple(map(ex.Literal, threads)))
            if self.tiling.shared_bytes > _MOST_DECLARED_BYTES:
                build.add(host.AskShared(_SHARED_BYTES, self.tiling.shared_bytes))
                arguments += passed([_SHARED_BYTES])
                shape = partial(shape, shared_bytes=_SHARED_BYTES)
        else:
            shape = self.tiles_by_axis()
        swaps = [
            host.Swap(self.given[grid], self.spare(grid, self.code.targets[grid].name))
            for grid in self.use.spared
        ]
        if done:
            arguments.append(host.Argument(_STEPS, formula("steps - done", steps=_STEPS, done=done)))
        one_pass: list[host.Operation] = []
        for colour in self.colours:
            one_pass += [shape((*arguments, *colour)), *swaps]
        self.repeat(done, one_pass)

    def repeat(self, done: ex.Name | None, one_pass: Sequence[host.Operation]) -> None:
        self.build.add(*([host.For(done, _STEPS, self.tiling.depth, tuple(one_pass))] if done else one_pass))

    def tile_counts(self) -> list[ex.Expr]:
        sizes = zip(self.code.extents, self.tiling.along_axes(self.tiling.useful, self.rank), strict=True)
        return [formula("ceil_div(extent, useful)", extent=extent, useful=useful) for extent, useful in sizes]

    def numbered_tiles(self) -> ex.Expr:
        """All tiles lie along the x of the grid of blocks, which has no limit to speak of."""
        if self.tiling.engine != "registers":
            return self.build.let("tiles", ex.product(self.tile_counts()))
        wanted, planes = WANTED_FILLS * self.tiling.least_blocks, self.code.extents[0]
        across = self.build.let("tiles_across", ex.product(map(self.streamed_tiles, range(1, self.rank))))
        sized = partial(formula, planes=planes, across=across, wanted=wanted, least=self.tiling.useful[0])
        self.build.add(
            host.Remark(f"A block walks along the first axis, as far as leaves about {wanted} blocks."),
            host.Let(_SPAN, sized("max(ceil_div(planes, max(wanted / across, 1)), least)")),
        )
        return self.build.let("tiles", sized("across * ceil_div(planes, span)", span=_SPAN))

    def streamed_tiles(self, axis: int) -> ex.Expr:
        """The first and the last need no halo at a bounded edge, as Cover says in stencil_patch.cuh."""
        useful, halo = (
            self.tiling.along_axes(of, self.rank)[axis] for of in (self.tiling.useful, self.tiling.halo)
        )
        sized = partial(formula, extent=self.code.extents[axis], useful=useful, halos=2 * halo)
        if self.use.time_step.periodic[axis] or not halo:
            return sized("ceil_div(extent, useful)")
        return sized("ceil_div(max(extent - halos, 1), useful)")

    def tiles_by_axis(self) -> partial[host.Start]:
        threads = tuple(map(ex.Literal, self.tiling.along_axes(self.tiling.threads, self.rank)[::-1]))
        fit: host.Fit = "same_groups" if self.tiling.engine == "shared" else "same_items"
        return partial(host.Start, blocks=tuple(self.tile_counts()[::-1]), threads=threads, fit=fit)

    def on_host(self) -> None:
        build, code = self.build, self.code
        spares = {grid: self.spare(grid, build.label(f"{grid.name}_spare")) for grid in self.use.spared}
        there: dict[host.Variable, host.Value] = {code.targets[grid]: spare for grid, spare in spares.items()}
        copies = tuple(host.Download(spare, self.given[grid]) for grid, spare in spares.items())
        if not spares or len(self.colours) > 1:  # each pass ends where it began
            back: dict[host.Variable, host.Value] = {
                code.sources[grid]: spare for grid, spare in spares.items()
            }
            back |= {code.targets[grid]: self.given[grid] for grid in spares}
            done = build.number("done") if self.use.is_repeated else None
            last, left = [], partial(formula, steps=_STEPS, depth=self.tiling.depth)
            if done and self.tiling.engine == "rings":
                last.append(host.Argument(_STEPS, left("steps - done", done=done)))
            if done and code.stores_last:
                last.append(host.Argument(_IS_LAST, left("steps - done <= depth", done=done)))
            ways = zip((there, back), self.colours, strict=False)
            self.repeat(
                done, [host.Start((*self.arguments(way, done), *last, *colour)) for way, colour in ways]
            )
        elif self.use.is_repeated:
            self.to_and_fro(spares, copies)
        else:
            build.add(host.Start(tuple(self.arguments(there))), *copies)

    def to_and_fro(self, spares: Mapping[Grid, host.Array], copies: tuple[host.Download, ...]) -> None:
        build, code, done = self.build, self.code, self.build.number("done")
        counted = partial(formula, done=done, steps=_STEPS)
        grids: dict[host.Variable, host.Value] = {}
        for grid, spare in spares.items():
            grids[code.sources[grid]] = host.Choice(counted("done % 2 == 0"), self.given[grid], spare)
            grids[code.targets[grid]] = host.Choice(counted("done % 2 == 0"), spare, self.given[grid])
        arguments = self.arguments(grids, done)
        if code.stores_last:
            arguments.append(host.Argument(_IS_LAST, counted("done == steps - 1")))
        self.repeat(done, [host.Start(tuple(arguments))])
        build.add(host.Remark("After an even number of steps the result is where the input was."))
        build.add(host.If(counted("steps > 0 && steps % 2 == 1"), copies))
