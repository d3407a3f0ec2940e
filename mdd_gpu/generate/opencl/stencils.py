"""Writes the inside of a stencil's kernel in OpenCL C, which has no templates for an engine to be made of.

The update sees each field as a window: a small array around the cell. Only the offsets that it reads are
filled. The engines differ in where they fill it from:

    direct      the grid                     one cell for each item
    registers   the last cell's window       an item walks along the first axis
    shared      a tile in local memory       a work-group does several steps on its tile
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from mdd_gpu.generate import context as view
from mdd_gpu.generate.filters import cpp_list
from mdd_gpu.ir.program import Offset
from mdd_gpu.ops.stencil.uses import StencilUse

_HELPERS = {
    "clamped": "long mdd_clamped(long at, long n) { return clamp(at, 0L, n - 1); }",
    "mirrored": """long mdd_mirrored(long at, long n) {
    while (n > 1 && (at < 0 || at >= n)) at = at < 0 ? -at : 2 * (n - 1) - at;
    return n > 1 ? at : 0;
}""",
    "periodic": """long mdd_periodic(long at, long n) {
    while (at < 0 || at >= n) at += at < 0 ? n : -n;
    return at;
}""",
}
_FOLDING = ("clamped", "mirrored")


@dataclass(frozen=True)
class Field:
    """A field, with the names of its variables in the kernel."""

    grid: view.Grid
    window: str
    tile: str
    value: str  # the cell's new one

    def slot(self, offset: Offset) -> str:
        least = map(min, zip(*self.grid.offsets, strict=True))
        return self.window + _subscripts(by - first for by, first in zip(offset, least, strict=True))


def _subscripts(indices: Iterable[object]) -> str:
    return "".join(f"[{index}]" for index in indices)


def _moved(place: str, by: int) -> str:
    return f"{place} {'+' if by > 0 else '-'} {abs(by)}" if by else place


def _beyond(axes: Iterable[view.GridAxis]) -> str:
    return " || ".join(f"{axis.letter} >= {axis.extent}" for axis in axes)


def _outside(axes: Iterable[view.GridAxis]) -> str:
    return " || ".join(f"{axis.letter} < 0 || {_beyond([axis])}" for axis in axes)


class StencilWriter:
    """`call` gives the update's name and operands, for a spelling of the cell's indices."""

    def __init__(
        self,
        axes: Sequence[view.GridAxis],
        fields: Sequence[Field],
        use: StencilUse,
        call: Callable[[list[str]], tuple[str, list[str]]],
    ) -> None:
        self.axes, self.use, self.tiling, self.call = axes, use, use.tiling, call
        self.read = [field for field in fields if field.grid.is_read]
        self.written = [field for field in fields if field.grid.target]
        self.letters, self.centre = [axis.letter for axis in axes], (0,) * len(axes)
        self.helpers: list[str] = []  # the definitions that the body needs
        self._lines: list[str] = []
        self._indent = 4

    def body(self) -> str:
        {"direct": self.direct, "registers": self.streaming, "shared": self.in_local_memory}[
            self.tiling.engine
        ]()
        return "".join(f"{line}\n" for line in self._lines)

    def add(self, *lines: str) -> None:
        self._lines += (" " * self._indent + line if line else "" for line in lines)

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.add(f"{head} {{")
        self._indent += 4
        yield
        self._indent -= 4
        self.add("}")

    def brought_back(self, axis: view.GridAxis, by: int) -> str:
        """Where the value is for a place that may be beyond the edge. None counts past a fixed one."""
        rule = "clamped" if axis.edge == "fixed" else axis.edge
        self.helpers.append(_HELPERS[rule])
        return f"mdd_{rule}({_moved(axis.letter, by)}, {axis.extent})"

    def index(self, places: Sequence[str]) -> str:
        index = places[0]
        for axis, place in zip(self.axes[1:], places[1:], strict=True):
            index = f"({index})" if " " in index else index
            index = f"{index} * {axis.extent} + {place}"
        return index

    def from_grid(self, field: Field, offset: Offset, crossed: Collection[str]) -> str:
        """`crossed` are the kinds of edge, besides a constant one, that the offset may lead over."""
        places, tests = [], []
        for axis, by in zip(self.axes, offset, strict=True):
            place = _moved(axis.letter, by)
            places.append(self.brought_back(axis, by) if by and axis.edge in crossed else place)
            if by and axis.edge == "constant":
                tests.append(f"{place} < 0" if by < 0 else f"{place} >= {axis.extent}")
        value = f"{field.grid.name}[{self.index(places)}]"
        return f"{' || '.join(tests)} ? {field.grid.outside} : {value}" if tests else value

    def fill_windows(self, source: Callable[[Field, Offset], str], *, declares: bool = True) -> None:
        for field in self.read if declares else ():
            sizes = (max(along) - min(along) + 1 for along in zip(*field.grid.offsets, strict=True))
            self.add(f"{field.grid.type.opencl} {field.window}{_subscripts(sizes)};")
        for field in self.read:
            self.add(*(f"{field.slot(offset)} = {source(field, offset)};" for offset in field.grid.offsets))

    def update(self, source: Callable[[Field, Offset], str], indices: list[str], *, fills: bool) -> None:
        """Leaves the cell's new values in their variables. Near a fixed edge they are the old ones."""
        for field in self.written:
            old = source(field, self.centre) if field.grid.is_read else "0"
            self.add(f"{field.grid.type.opencl} {field.value} = {old};")
        tests = []
        for axis in (axis for axis in self.axes if axis.edge == "fixed"):
            if axis.below:
                tests.append(f"{axis.letter} >= {axis.below}")
            if axis.above:
                tests.append(f"{axis.letter} < {axis.extent} - {axis.above}")
        with self.block(f"if ({' && '.join(tests)})") if tests else nullcontext():
            if fills:
                self.fill_windows(source)
            function, operands = self.call(indices)
            self._lines.append(cpp_list(operands, f"{function}(", ");", self._indent))

    def store(self) -> None:
        for field in self.written:
            is_final = self.use.is_repeated and not field.grid.is_read
            test = f"if (steps <= {self.tiling.depth}) " if is_final else ""
            self.add(f"{test}{field.grid.target}[{self.index(self.letters)}] = {field.value};")

    def find_item(self, axes: Sequence[view.GridAxis]) -> None:
        """Along the last axes."""
        for dimension, axis in reversed(list(enumerate(reversed(axes)))):
            self.add(f"const long {axis.letter} = get_global_id({dimension});")
        self.add(f"if ({_beyond(axes)}) return;")

    def direct(self) -> None:
        self.find_item(self.axes)
        self.update(lambda field, by: self.from_grid(field, by, _HELPERS), self.letters, fills=True)
        self.store()

    def streaming(self) -> None:
        def from_grid(field: Field, offset: Offset) -> str:
            return self.from_grid(field, offset, ("fixed", *_HELPERS))

        def shifted(field: Field, offset: Offset) -> str:
            later = (offset[0] + 1, *offset[1:])
            return field.slot(later) if later in field.grid.offsets else from_grid(field, offset)

        first, span = self.axes[0], self.tiling.useful[0]
        self.find_item(self.axes[1:])
        self.add(
            f"// An item walks along {first.letter}. What it has read for one cell and needs for the next "
            "stays in registers.",
            f"long {first.letter} = get_global_id({len(self.axes) - 1}) * {span};",
            f"const long end = min({first.letter} + {span}, {first.extent});",
        )
        self.fill_windows(from_grid)
        with self.block("for (;;)"):
            self.update(Field.slot, self.letters, fills=False)
            self.store()
            self.add(f"if (++{first.letter} == end) return;")
            self.fill_windows(shifted, declares=False)

    def in_local_memory(self) -> None:
        useful, halo = (
            self.tiling.along_axes(of, len(self.axes)) for of in (self.tiling.useful, self.tiling.halo)
        )
        sizes = [cells + 2 * around for cells, around in zip(useful, halo, strict=True)]
        self.add(
            f"// A work-group finishes {' x '.join(map(str, useful))} cells. It loads them with a halo that "
            "is wide enough for a pass,",
            "// and each step works on a tile that is one reach smaller.",
        )
        for field in self.read:
            self.add(f"__local {field.grid.type.opencl} {self.tile(field, '2')}{_subscripts(sizes)};")
        for position, axis in enumerate(self.axes):
            group = f"(long)get_group_id({len(self.axes) - 1 - position})"
            self.add(f"const long {axis.letter}0 = {group} * {useful[position]} - {halo[position]};")
        with self.each_cell(sizes):
            self.load_cell()
        depth = self.tiling.depth
        first = f"max({depth + 1} - steps, 1L)" if depth > 1 else "1"
        self.add("")
        with self.block(f"for (int now = 0, level = {first}; level <= {depth}; ++level, now ^= 1)"):
            self.add("barrier(CLK_LOCAL_MEM_FENCE);")
            with self.each_cell(sizes):
                self.step_cell(sizes)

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

    def tile(self, field: Field, copy: str) -> str:
        """A field that changes from step to step has two copies."""
        return f"{field.tile}[{copy}]" if self.tiling.depth > 1 and field.grid.target else field.tile

    def own_cell(self, field: Field, copy: str) -> str:
        return self.tile(field, copy) + _subscripts(f"t{letter}" for letter in self.letters)

    def own_place(self) -> list[str]:
        """A tile that reaches over a periodic edge works out the cells there too. This is the real one."""
        return [self.brought_back(axis, 0) if axis.edge == "periodic" else axis.letter for axis in self.axes]

    def skip_absent_cell(self) -> None:
        if absent := _outside(axis for axis in self.axes if axis.edge != "periodic"):
            self.add(f"if ({absent}) continue;")

    def load_cell(self) -> None:
        if is_constant := _outside(axis for axis in self.axes if axis.edge == "constant"):
            with self.block(f"if ({is_constant})"):
                for field in self.read:
                    copies = dict.fromkeys(self.own_cell(field, copy) for copy in "10")
                    self.add(f"{' = '.join(copies)} = {field.grid.outside};")
        self.skip_absent_cell()
        for field in self.read:
            self.add(f"{self.own_cell(field, '0')} = {field.grid.name}[{self.index(self.own_place())}];")

    def from_tile(self, field: Field, offset: Offset) -> str:
        return self.tile(field, "now") + _subscripts(
            f"{self.brought_back(axis, by)} - {axis.letter}0"
            if by and axis.edge in _FOLDING
            else _moved(f"t{axis.letter}", by)
            for axis, by in zip(self.axes, offset, strict=True)
        )

    def step_cell(self, sizes: Sequence[int]) -> None:
        depth, unneeded = self.tiling.depth, []
        for axis, size in zip(self.axes, sizes, strict=True):
            if reach := max(axis.below, axis.above):
                unneeded.append(
                    f"t{axis.letter} < level * {reach} || t{axis.letter} >= {size} - level * {reach}"
                )
        if unneeded:
            self.add(f"if ({' || '.join(unneeded)}) continue;")
        self.skip_absent_cell()
        if wrapped := _beyond(axis for axis in self.axes if axis.edge == "periodic"):
            self.add(f"if (level == {depth} && ({wrapped})) continue;")
        self.update(self.from_tile, self.own_place(), fills=True)
        if depth > 1:
            for field in (field for field in self.read if field.grid.target):
                self.add(f"{self.own_cell(field, 'now ^ 1')} = {field.value};")
            self.add(f"if (level < {depth}) continue;")
        self.store()
