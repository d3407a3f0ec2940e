"""The sizes and inputs that `verify` tries."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mdd_gpu.data.arrays import Array, dtype_of
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Given
from mdd_gpu.runtime.python.number_types import is_real

# By the most sizes that one buffer has: a row for each trial, with a value for each size in turn. They lie
# beside multiples of warps, vectors and blocks, and no two are equal, so that swapped axes show.
_SIZES = {
    1: ((1,), (2, 3, 5), (31, 33, 29), (256, 128, 64), (257, 255, 259), (4099, 1027, 2053)),
    2: ((1,), (2, 3, 5), (35, 1, 7), (32, 64, 16), (33, 17, 31), (67, 131, 45)),
    3: ((1,), (2, 3, 5), (9, 1, 35), (8, 16, 32), (17, 7, 33), (11, 35, 67)),
    4: ((1,), (2, 3, 5, 7), (3, 1, 9, 33), (4, 8, 2, 16)),
}


def size_trials(routine: ir.Routine, fixed: Collection[str]) -> list[dict[str, int]]:
    """Values for the integer parameters that shapes depend on."""
    free = {
        each.name: each
        for each in routine.parameters
        if each.type.category == "int" and each.name not in fixed
    }
    per_buffer = [
        sum(any(name.name in free for name in ex.names_in(extent)) for extent in buffer.shape)
        for buffer in routine.buffers
    ]
    used = {name.name for buffer in routine.buffers for name in ex.names_in(*buffer.shape)}
    sizes = [parameter for name, parameter in free.items() if name in used]
    if not sizes:
        return [{}]
    trials = (
        _with_equal_streams(routine, {each.name: row[index % len(row)] for index, each in enumerate(sizes)})
        for row in _SIZES[min(max(per_buffer), max(_SIZES))]
    )
    return [trial for trial in trials if all(free[name].type.holds(value) for name, value in trial.items())]


def _with_equal_streams(routine: ir.Routine, sizes: dict[str, int]) -> dict[str, int]:
    """The sources of a pipeline have to end together."""
    for pipeline in (step for step in ir.walk(routine.steps) if isinstance(step, ir.Pipeline)):
        lengths = (step.stream.shape[0] for step in pipeline.steps if isinstance(step, ir.Source))
        if names := [each.name for each in lengths if isinstance(each, ex.Name) and each.name in sizes]:
            sizes |= dict.fromkeys(names, sizes[names[0]])
    return sizes


def keeps_initializer(buffer: ir.Buffer) -> bool:
    """Wide integers are often indices or counts, for which random values would be wrong."""
    dtype = dtype_of(buffer.type)
    return bool(buffer.initializer.strip()) and dtype.kind in "iu" and dtype.itemsize >= 4


@dataclass(frozen=True)
class Integers:
    """One way to invent the integers of an input, which may be indices or offsets."""

    kind: Literal["any", "indices", "ascending", "offsets", "permutation", "flags"]
    limit: int = 0  # indices are below it, and offsets end at it
    counts_from_one: bool = False  # as Fortran and Matrix Market do: all is one higher

    def __str__(self) -> str:
        return self._words + (", plus 1" if self.counts_from_one else "")

    @property
    def _words(self) -> str:
        return {
            "any": "random",
            "indices": f"random below {self.limit}",
            "ascending": f"ascending below {self.limit}",
            "offsets": f"ascending from 0 to {self.limit}",
            "permutation": "a permutation",
            "flags": "0 or 1",
        }[self.kind]

    def invent(self, count: int, dtype: np.dtype[Any], random: np.random.Generator) -> Array:
        if self.counts_from_one:
            return replace(self, counts_from_one=False).invent(count, dtype, random) + 1
        if self.kind == "permutation":
            return random.permutation(count)
        end = int(np.iinfo(dtype).max) + 1
        below = {"any": end, "flags": 2, "offsets": self.limit + 1}.get(self.kind, self.limit)
        values = random.integers(0, min(below, end), count)
        if self.kind in ("ascending", "offsets"):
            values.sort()
        if self.kind == "offsets" and count:
            values[-1] = min(self.limit, end - 1)
            values[: 2 if count > 2 else 1] = 0  # with an empty segment, so that not all values differ
        return values


Invention = dict[ir.Buffer, Integers]


def from_one(invention: Invention) -> Invention:
    return {buffer: replace(way, counts_from_one=True) for buffer, way in invention.items()}


class Inventor:
    """Seeded inputs for one size. What integers stand for is not known, so there are several inventions."""

    def __init__(
        self, routine: ir.Routine, buffers: Collection[ir.Buffer], values: Mapping[str, Given], seed: int
    ) -> None:
        self._buffers, self._seed = buffers, abs(seed)
        self._shapes = {
            buffer: tuple(int(ex.evaluate(extent, values)) for extent in buffer.shape)
            for buffer in routine.buffers
        }
        # An axis that is always 1 long is indexed by no data.
        self._extents = {
            length
            for buffer, shape in self._shapes.items()
            for extent, length in zip(buffer.shape, shape, strict=True)
            if length > 1 or (length == 1 and any(ex.names_in(extent)))
        }
        self._indices = Integers("indices", min(self._extents, default=100))
        widths = {buffer: _widest_integer(dtype_of(buffer.type)) for buffer in buffers}
        # Bytes are taken for data, such as pixels, and never for indices.
        self.first: Invention = {
            buffer: self._indices if width > 2 else Integers("any")
            for buffer, width in widths.items()
            if width > 1
        }
        self.safest: Invention = dict.fromkeys(self.first, self._indices)

    def others(self, *, for_updates: bool) -> Iterator[Invention]:
        """Those that are nearest to `safest` come first.

        Values that never repeat hide a race between updates, as in a histogram without atomics. So
        `for_updates` allows a permutation only where it is as long as a buffer that may be written.
        """
        written = {
            length
            for buffer, shape in self._shapes.items()
            if buffer.writes or not buffer.reads
            for length in shape
        }
        ways = {}
        for buffer in self.first:
            ways[buffer] = [Integers("offsets", end) for end in sorted(self._extents, reverse=True)]
            if not for_updates or math.prod(self._shapes[buffer]) in written:
                ways[buffer].insert(0, Integers("permutation"))
            ways[buffer].append(Integers("ascending", self._indices.limit))
        for count in range(1, len(ways) + 1):
            for changed in combinations(ways, count):
                for chosen in product(*(ways[buffer] for buffer in changed)):
                    yield self.safest | dict(zip(changed, chosen, strict=True))
            if count == min(2, len(ways)):  # these show little, so they come late
                yield from (self.safest | {buffer: Integers("flags")} for buffer in ways)

    def write(self, invention: Invention, folder: Path) -> dict[str, Path]:
        files = {}
        for number, buffer in enumerate(self._buffers):
            array = np.zeros(self._shapes[buffer], dtype_of(buffer.type))
            _fill(array, np.random.default_rng([self._seed, number]), invention.get(buffer, Integers("any")))
            files[buffer.name] = folder / f"{buffer.key}.npy"
            np.save(files[buffer.name], array)
        return files


def _widest_integer(dtype: np.dtype[Any]) -> int:
    """In bytes; 0 if it holds none."""
    if dtype.names:
        return max(_widest_integer(dtype[name].base) for name in dtype.names)
    return dtype.itemsize if dtype.kind in "iu" else 0


def _fill(array: Array, random: np.random.Generator, integers: Integers) -> None:
    dtype: np.dtype[Any] = array.dtype
    if dtype.names:
        for name in dtype.names:
            _fill(array[name], random, integers)
    elif dtype.kind == "c":
        _fill(array.real, random, integers)
        _fill(array.imag, random, integers)
    elif is_real(dtype):
        array[...] = random.uniform(0.25, 1.25, array.shape)  # safe under roots, logarithms and division
    elif dtype.kind == "b":
        array[...] = random.integers(0, 2, array.shape)
    else:
        way = integers if dtype.itemsize > 1 else Integers("any")
        array[...] = way.invent(array.size, dtype, random).reshape(array.shape)
