"""Writes the inside of a stencil's kernel in OpenCL C, which has no templates for an engine to be made of.

The update sees each field as a window: a small array around the cell. Only the offsets that it reads are
filled. The engines differ in where they fill it from:

    direct      the grid                     one cell for each item
    registers   the last cell's window       an item walks along the first axis
    shared      a tile in local memory       a work-group does several steps on its tile
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from mdd_gpu.generate.filters import cpp_list
from mdd_gpu.generate.opencl.translator import Translator
from mdd_gpu.generate.stencils.opencl_reads import Fetch, Reads, moved, rules_in_opencl, zero_of
from mdd_gpu.generate.stencils.scope import Fold, Scope, result_name
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.stencil import geometry
from mdd_gpu.ops.stencil.geometry import Box
from mdd_gpu.ops.stencil.time_step import Grid, Input, Number, Stage


@dataclass(frozen=True)
class Window:
    name: str
    read: Input
    offsets: tuple[ir.Offset, ...]

    def slot(self, offset: ir.Offset) -> str:
        box = geometry.box_around(self.offsets)
        return self.name + _subscripts(by + below for by, (below, _) in zip(offset, box, strict=True))

    @property
    def centre(self) -> str:
        return self.slot((0,) * len(self.offsets[0]))


def _subscripts(indices: Iterable[object]) -> str:
    return "".join(f"[{index}]" for index in indices)


def _all(tests: Iterable[str]) -> str:
    return " && ".join(filter(None, tests))


class StencilWriter:
    def __init__(self, scope: Scope, translator: Translator) -> None:
        self.scope, self.translator, self.time_step, self.use = (
            scope,
            translator,
            scope.time_step,
            scope.code.use,
        )
        self.tiling, self.letters, self.axes = (
            self.use.tiling,
            list(scope.letters),
            range(scope.time_step.rank),
        )
        self.grids, self.centre = self.time_step.grids, (0,) * self.time_step.rank
        self.names = {
            (grid, purpose): scope.derived(scope.name(grid), purpose)
            for grid in self.grids
            for purpose in ("near", "tile", "value", "kept", "walls")
        }
        self.written = [
            grid
            for grid in self.grids
            if any(grid == out.grid for stage in self.time_step.stages for out in stage.outputs)
        ]
        self.fold = scope.fold()
        self._lines: list[str] = []
        self._indent = 4

    def body(self) -> str:
        {"direct": self.direct, "registers": self.streaming, "shared": self.in_local_memory}[
            self.tiling.engine
        ]()
        text = "".join(f"{line}\n" for line in self._lines)
        if "mdd_" in text:
            self.translator.helpers[rules_in_opencl()] = None
        return text

    def add(self, *lines: str) -> None:
        self._lines += (" " * self._indent + line if line else "" for line in lines)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.add(f"{head} {{")
        self._indent += 4
        yield
        self._indent -= 4
        self.add("}")

    @contextmanager
    def only_if(self, test: str) -> Iterator[None]:
        if test:
            with self.block(f"if ({test})"):
                yield
        else:
            yield

    def reads(self, stage: Stage) -> Reads:
        return Reads(self.scope, stage, self.number, self.translator.for_types)

    def type(self, grid: Grid) -> str:
        return self.scope.symbols.type(grid.type).opencl

    # One cell

    def number(self, number: Number) -> str:
        *earlier, last = self.scope.values(number)
        return (
            f"({''.join(f'step == {step} ? {value} : ' for step, value in enumerate(earlier))}{last})"
            if earlier
            else last
        )

    def own(self, axis: int, place: str) -> str:
        """A tile that reaches over a periodic edge works out the cells there too. This is the real one."""
        return f"mdd_wrapped({place}, {self.scope.extents[axis]})" if self.time_step.periodic[axis] else place

    def index(self, grid: Grid, places: Sequence[str]) -> str:
        index = places[0]
        for extent, short, place in list(zip(self.scope.extents, grid.shortfall, places, strict=True))[1:]:
            index = f"({index})" if " " in index else index
            index = f"{index} * {f'({extent} - 1)' if short else extent} + {place}"
        return index

    def within(self, margins: Box) -> str:
        tests = []
        for letter, extent, (low, high) in zip(self.letters, self.scope.extents, margins, strict=True):
            tests += [f"{letter} >= {low}" if low else "", f"{letter} < {extent} - {high}" if high else ""]
        return _all(tests)

    def has_cell(self, grid: Grid) -> str:
        return self.within(tuple((0, short) for short in grid.shortfall))

    def loaded(self, grid: Grid, places: Sequence[str]) -> str:
        if not grid.is_loaded:
            return zero_of(grid)
        value = f"{self.scope.source(grid)}[{self.index(grid, places)}]"
        return f"{test} ? {value} : {zero_of(grid)}" if (test := self.has_cell(grid)) else value

    def from_grid(self, grid: Grid, places: Sequence[str], offset: Sequence[int | None]) -> str:
        own = [self.own(axis, places[axis]) if offset[axis] else places[axis] for axis in self.axes]
        return f"{self.scope.source(grid)}[{self.index(grid, own)}]"

    def windows(self, stage: Stage) -> list[Window]:
        """The body's, in the shapes that its function takes; and then perhaps a wider one of the mask."""
        read_by_body = self.scope.symbols.program.facts_of(stage.function).neighbourhood.offsets
        found = [
            Window(
                self.names[read.grid, "near"],
                read,
                tuple(sorted({self.centre, *read_by_body.get(read.port.name, ())})),
            )
            for read in stage.inputs
        ]
        if stage.mask and any(read.wall for read in stage.inputs):
            found.append(Window(self.names[stage.mask.grid, "walls"], stage.mask, stage.mask.reading.offsets))
        return found

    def fill(self, stage: Stage, fetch: Fetch) -> None:
        reads, windows = self.reads(stage), self.windows(stage)
        for window in windows:
            sizes = (below + 1 + above for below, above in geometry.box_around(window.offsets))
            self.add(f"{self.type(window.read.grid)} {window.name}{_subscripts(sizes)};")
        for window in windows:
            for offset in window.offsets:
                self.add(*reads.neighbour(window.slot(offset), window.read, offset, fetch))

    def update(self, stage: Stage, fetch: Fetch | None, indices: Sequence[str], turn: str = "") -> None:
        """Changes the variables with the cell's values. With no `fetch`, the windows are filled already."""
        changes = {output: self.within(output.margins) for output in stage.outputs}
        tests = list(dict.fromkeys(changes.values()))
        runs = (
            tests[0]
            if len(tests) == 1
            else ""
            if "" in tests
            else f"({' || '.join(f'({test})' for test in tests)})"
        )
        for output in (
            output for output in stage.outputs if output.starts_as_zero and self.tiling.engine == "shared"
        ):
            clearing = f"{self.names[output.grid, 'value']} = {zero_of(output.grid)};"
            self.add(f"if ({turn}) {clearing}" if turn else clearing)
        with self.only_if(_all([turn, runs])):
            if fetch:
                self.fill(stage, fetch)
            windows = self.windows(stage)
            mask = next((window for window in reversed(windows) if window.read is stage.mask), None)
            with self.only_if(f"!{mask.centre}" if mask else ""):
                for window in (window for window in windows if window.read.wall):
                    assert mask
                    for offset in filter(any, window.offsets):
                        wall = self.reads(stage).wall(window.read, offset, window.centre)
                        self.add(f"if ({mask.slot(offset)}) {window.slot(offset)} = {wall};")
                kept = {output.grid: test for output, test in changes.items() if test not in ("", runs)}
                for grid in kept:
                    self.add(
                        f"const {self.type(grid)} {self.names[grid, 'kept']} = {self.names[grid, 'value']};"
                    )
                self.call(stage, windows[: len(stage.inputs)], indices)
                for grid, test in kept.items():
                    self.add(f"if (!({test})) {self.names[grid, 'value']} = {self.names[grid, 'kept']};")

    def call(self, stage: Stage, windows: Sequence[Window], indices: Sequence[str]) -> None:
        is_stencil = isinstance(stage.kernel, ir.Stencil)
        given = {window.read.port.name: window.name if is_stencil else window.centre for window in windows}
        given |= {
            result_name(stage, output.port): f"&{self.names[output.grid, 'value']}"
            for output in stage.outputs
        }
        operands = self.scope.operands(stage, stage.function, given, indices, self.number)
        opening = f"{self.scope.guard(stage, indices, self.number)}{self.scope.functions[stage.function]}("
        self._lines.append(cpp_list(operands, opening, ");", self._indent))

    def declare_value(self, grid: Grid, value: str) -> None:
        self.add(f"{self.type(grid)} {self.names[grid, 'value']} = {value};")

    def store(self, turn: str = "") -> None:
        for grid in (grid for grid in self.grids if grid.is_stored):
            tests = [self.has_cell(grid)]
            if not grid.is_loaded:
                tests += [turn, f"steps <= {self.tiling.depth}" if self.use.is_repeated else ""]
            target, value = (
                f"{self.scope.target(grid)}[{self.index(grid, self.letters)}]",
                self.names[grid, "value"],
            )
            if grid.reduce and self.fold:
                target, value = "folded", f"{self.fold.combine}(folded, {value})"
            self.add(f"{f'if ({_all(tests)}) ' if any(tests) else ''}{target} = {value};")

    # The engines

    def find_item(self, axes: Sequence[int]) -> None:
        """Along the last axes."""
        for dimension, axis in reversed(list(enumerate(reversed(axes)))):
            self.add(f"const long {self.letters[axis]} = get_global_id({dimension});")
        beyond = (f"{self.letters[axis]} >= {self.scope.extents[axis]}" for axis in axes)
        self.add(f"if ({' || '.join(beyond)}) return;")

    def direct(self) -> None:
        self.find_item(self.axes)
        stage = self.time_step.stages[0]
        turn = "" if stage.colour is None else f"(({' + '.join(self.letters)}) & 1) == colour"
        if turn and not self.use.spared:
            self.add(f"if (!({turn})) return;")
            turn = ""
        for grid in self.written:
            self.declare_value(grid, self.loaded(grid, self.letters))
        self.update(stage, self.from_grid, self.letters, turn)
        self.store(turn)

    def streaming(self) -> None:
        def fetch(grid: Grid, places: Sequence[str], offset: Sequence[int | None]) -> str:
            """It also reads for the cells at a fixed edge, and nothing there counts."""
            kept = [
                f"mdd_nearest({place}, 0, {n} - 1)" if by and not is_periodic else place
                for place, by, n, is_periodic in zip(
                    places, offset, self.scope.extents, self.time_step.periodic, strict=True
                )
            ]
            return self.from_grid(grid, kept, offset)

        (stage,), first, span = self.time_step.stages, self.letters[0], self.tiling.useful[0]
        windows, reads = (
            {window.read.grid: window for window in self.windows(stage)},
            self.reads(stage),
        )
        self.find_item(self.axes[1:])
        self.add(
            f"// An item walks along {first}. What it has read and needs again stays in registers.",
            f"long {first} = get_global_id({len(self.axes) - 1}) * {span};",
            f"const long end = min({first} + {span}, {self.scope.extents[0]});",
        )
        self.fill(stage, fetch)
        with self.block("for (;;)"):
            for grid in self.written:
                self.declare_value(grid, windows[grid].centre if grid in windows else zero_of(grid))
            self.update(stage, None, self.letters)
            self.store()
            self.add(f"if (++{first} == end) return;")
            for window in windows.values():
                for offset in window.offsets:
                    if (later := (offset[0] + 1, *offset[1:])) in window.offsets:
                        self.add(f"{window.slot(offset)} = {window.slot(later)};")
                    else:
                        self.add(*reads.neighbour(window.slot(offset), window.read, offset, fetch))

    def in_local_memory(self) -> None:
        useful, halo = (
            self.tiling.along_axes(of, len(self.axes)) for of in (self.tiling.useful, self.tiling.halo)
        )
        sizes = [cells + 2 * around for cells, around in zip(useful, halo, strict=True)]
        self.add(
            f"// A work-group finishes {' x '.join(map(str, useful))} cells. It loads them with a halo that "
            "is wide enough for a pass,",
            "// and each stage works on a tile that is one reach smaller.",
        )
        for grid in self.time_step.carried:
            self.add(f"__local {self.type(grid)} {self.tile(grid, '2')}{_subscripts(sizes)};")
        for axis, letter in enumerate(self.letters):
            group = f"(long)get_group_id({len(self.axes) - 1 - axis})"
            self.add(f"const long {letter}0 = {group} * {useful[axis]} - {halo[axis]};")
        with self.each_cell(sizes):
            self.skip_absent_cell()
            for grid in self.time_step.carried:
                self.add(f"{self.own_cell(grid, '0')} = {self.loaded(grid, self.own_place())};")
        depth, stages = self.tiling.depth, self.time_step.stages
        self.add("", f"const int last_step = {f'min(steps, {depth}L) - 1' if depth > 1 else 0};")
        if self.fold:
            self.add(f"{self.fold.type.opencl} folded = {self.fold.identity}();")
        with self.block("for (int now = 0, step = 0; step <= last_step; ++step)"):
            for number, stage in enumerate(stages):
                self.add("barrier(CLK_LOCAL_MEM_FENCE);")
                with self.each_cell(sizes):
                    self.skip_unneeded_cell(stages[number + 1 :], useful, halo)
                    self.skip_absent_cell()
                    self.stage_cell(stage, is_final=stage is stages[-1])
                self.add("now ^= 1;")
        if self.fold:
            self.store_partials(self.fold)

    def store_partials(self, fold: Fold) -> None:
        """A work-group has room for the most items that it can have."""
        items, group = self.tiling.block_threads, "0"
        for dimension in reversed(self.axes):
            slower = "" if group == "0" else f"{group} * get_num_groups({dimension}) + "
            group = f"({slower}get_group_id({dimension}))" if slower else f"get_group_id({dimension})"
        if self.use.is_repeated:
            self.add(f"if (steps > {self.tiling.depth}) return;")
        with self.block(f"for (int cell = get_local_id(0); cell < {items}; cell += get_local_size(0))"):
            self.add(f"{fold.partials}[{group} * {items} + cell] = folded;", f"folded = {fold.identity}();")

    @contextmanager
    def each_cell(self, sizes: Sequence[int]) -> Iterator[None]:
        """Of the tile. `tx` is its place in the tile, and `x` that in the grid."""
        count = " * ".join(map(str, sizes))
        with self.block(f"for (int cell = get_local_id(0); cell < {count}; cell += get_local_size(0))"):
            for position, letter in enumerate(self.letters):
                place = " / ".join(["cell", *map(str, sizes[position + 1 :])])
                self.add(f"const int t{letter} = {place}{f' % {sizes[position]}' if position else ''};")
                self.add(f"const long {letter} = {letter}0 + t{letter};")
            yield

    def has_two_tiles(self, grid: Grid) -> bool:
        """One that changes from stage to stage has."""
        is_passed_on = self.tiling.depth * len(self.time_step.stages) > 1
        return is_passed_on and grid in self.written and grid in self.time_step.carried

    def tile(self, grid: Grid, copy: str) -> str:
        return self.names[grid, "tile"] + (f"[{copy}]" if self.has_two_tiles(grid) else "")

    def own_cell(self, grid: Grid, copy: str) -> str:
        return self.tile(grid, copy) + _subscripts(f"t{letter}" for letter in self.letters)

    def own_place(self) -> list[str]:
        return list(map(self.own, self.axes, self.letters))

    def from_tile(self, grid: Grid, places: Sequence[str], offset: Sequence[int | None]) -> str:
        return self.tile(grid, "now") + _subscripts(
            f"{place} - {letter}0" if by is None else moved(f"t{letter}", by)
            for letter, place, by in zip(self.letters, places, offset, strict=True)
        )

    def skip_absent_cell(self) -> None:
        axes = zip(self.letters, self.scope.extents, self.time_step.periodic, strict=True)
        if absent := " || ".join(
            f"{letter} < 0 || {letter} >= {n}" for letter, n, is_periodic in axes if not is_periodic
        ):
            self.add(f"if ({absent}) continue;")

    def skip_unneeded_cell(self, later: Sequence[Stage], useful: Sequence[int], halo: Sequence[int]) -> None:
        for axis, (below, above) in enumerate(self.time_step.reach):
            first = halo[axis] - sum(stage.reach[axis][0] for stage in later)
            end = halo[axis] + useful[axis] + sum(stage.reach[axis][1] for stage in later)
            if halo[axis]:
                place = f"t{self.letters[axis]}"
                tests = (
                    f"{place} < {first} - (last_step - step) * {below}",
                    f"{place} >= {end} + (last_step - step) * {above}",
                )
                self.add(f"if ({' || '.join(tests)}) continue;")

    def stage_cell(self, stage: Stage, *, is_final: bool) -> None:
        axes = zip(self.letters, self.scope.extents, self.time_step.periodic, strict=True)
        wrapped = " || ".join(f"{letter} >= {n}" for letter, n, is_periodic in axes if is_periodic)
        if wrapped and is_final:
            self.add(f"if (step == last_step && ({wrapped})) continue;")
        for grid in self.written:
            if grid in self.time_step.carried or is_final:
                self.declare_value(
                    grid, self.own_cell(grid, "now") if grid in self.time_step.carried else zero_of(grid)
                )
        turn = "" if stage.colour is None else f"(({' + '.join(self.own_place())}) & 1) == {stage.colour}"
        self.update(stage, self.from_tile, self.own_place(), turn)
        for grid in filter(self.has_two_tiles, self.written):
            self.add(f"{self.own_cell(grid, 'now ^ 1')} = {self.names[grid, 'value']};")
        if is_final:
            self.add("if (step < last_step) continue;")
            self.store()
