"""A transform's launcher.

The plain kernels of a GPU take one axis after another. For each they gather its lines into scratch memory,
run Stockham's passes between two such arrays, and scatter the lines to the result:

    gather ─► pass ─► pass ... ─────────────────────────────────► scatter      factors of 2, 3, 5 and 7 only
    gather ─► pass ─► pass ... ─► convolve ─► pass ─► pass ... ─► scatter      any other length

The second is Bluestein's convolution with a chirp, at a length that is a power of two. The chirp is one more
line. An inverse is the forward transform between two conjugations.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ops.fft.resolving import Fft
from mdd_gpu.ops.launchers import ONE, formula
from mdd_gpu.ops.library_steps import StepBuilder, StepCode, given
from mdd_gpu.platforms import Platform

_RADIX = "n % 4 == 0 ? 4 : n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : n % 5 == 0 ? 5 : 7"
_Ends = Sequence[
    tuple[ex.Expr | None, host.Array]
]  # the arrays that are read or written, each if its test holds


class _Axis(NamedTuple):
    points: ex.Expr
    bins: ex.Expr  # that a complex line has in memory
    apart: ex.Expr  # the distance of a line's elements
    lines: ex.Expr
    length: ex.Expr  # of a line in scratch memory
    chirps: ex.Expr  # 1 if that is the length of a convolution, else 0
    to_real: ex.Expr  # 1 if its lines become real numbers, else 0

    @property
    def room(self) -> ex.Expr:
        return formula("(lines + chirps) * length", lines=self.lines, chirps=self.chirps, length=self.length)


def lower_fft(platform: Platform, kernel: Fft, build: StepBuilder) -> StepCode:
    lowering = _Lowering(kernel, build, platform.block_threads)
    library = platform.libraries.get("fft")
    if platform.runs_on_host:
        arguments = (*lowering.arguments(lowering.x), kernel.scale)
        with build.unless_library(library, host.Invoke("fft", "transform", arguments)):
            build.add(host.Invoke("plain_fft", "transform", arguments))
    else:
        with build.unless_library(library, *(lowering.by_library() if library else ())):
            lowering.by_plain_kernels()
    assert kernel.complex.lane
    types = {"complex": kernel.complex, "real": kernel.complex.lane}
    return StepCode(
        kernel, types, {"is_inverse": kernel.is_inverse, "to_real": lowering.to_real, "scale": kernel.scale}
    )


def _chosen(counter: ex.Expr, values: Sequence[ex.Expr]) -> ex.Expr:
    *others, choice = values
    for number, value in reversed(list(enumerate(others))):
        if value != choice:
            choice = formula(
                "turn == number ? value : rest", turn=counter, number=number, value=value, rest=choice
            )
    return choice


class _Lowering:
    def __init__(self, kernel: Fft, build: StepBuilder, threads: int) -> None:
        self.kernel, self.build, self.threads = kernel, build, threads
        self.x, self.y = build.arrays[0], build.arrays[-1]
        self.lengths = tuple(build.named("n", build.own(length)) for length in kernel.lengths)
        self.batch = build.named("batch", build.own(ex.product(kernel.batch))) if kernel.batch else ONE
        self.to_real = kernel.is_real and kernel.is_inverse
        # The last extent of the spectrum.
        self.bins = formula("n / 2 + 1", n=self.lengths[-1]) if kernel.is_real else self.lengths[-1]
        has_bin = kernel.is_real and not kernel.is_inverse  # even for no points, whose sum is 0
        build.stop_if_empty(self.batch, *(self.lengths[:-1] if has_bin else self.lengths))
        self.cells = ex.simplify(
            ex.product([size for size in (self.batch, *self.lengths[:-1]) if size != ONE] + [self.bins])
        )

    def arguments(self, source: host.Array) -> tuple[host.Array | ex.Expr | tuple[ex.Expr, ...] | str, ...]:
        return self.kernel.name, self.lengths, self.batch, source, self.y, ex.Literal(self.kernel.is_inverse)

    def start(self, entry: str, items: ex.Expr, /, **values: host.Array | ex.Expr) -> host.Start:
        """With a thread for each item. A kernel only reads its `source`."""
        if isinstance(source := values.get("source"), host.Array):
            values["source"] = replace(source, writes=False)
        blocks = formula("ceil_div(items, threads)", items=items, threads=self.threads)
        return host.Start(given(**values), (blocks,), (ex.Literal(self.threads),), entry, "same_items")

    def by_library(self) -> Iterator[host.Operation]:
        """cuFFT does not scale. To give real numbers it needs a symmetric input, and overwrites that."""
        cells = self.cells
        if self.to_real:
            copy = host.Array(self.build.label("symmetric"), self.kernel.complex, passing="owner")
            nz, ny, nx = (ONE, ONE, *self.lengths)[-3:]
            yield host.Allocate(copy, (cells,), f"{self.kernel.name} spectrum")
            yield self.start(
                "symmetrize", cells, source=self.x, target=copy, cells=cells, nz=nz, ny=ny, nx=nx
            )
            yield host.Invoke("fft", "transform", self.arguments(copy))
            return
        yield host.Invoke("fft", "transform", self.arguments(self.x))
        if self.kernel.scale != "1":
            points = formula("max(points, 1)", points=ex.product(self.lengths))
            yield self.start("scale", cells, target=self.y, cells=cells, n=points)

    def by_plain_kernels(self) -> None:
        """The axis of the real numbers comes first on the way from them, and last on the way to them."""
        build, owner, of, count = self.build, self.kernel.name, self.kernel.complex, len(self.lengths)
        axes = [self.axis(number) for number in range(count)][:: 1 if self.to_real else -1]
        # The same scratch memory serves all axes, so that a loop allocates only in its first turn.
        room = build.named(
            "room", reduce(lambda a, b: formula("max(a, b)", a=a, b=b), (axis.room for axis in axes))
        )
        front, back = (build.scratch(owner, build.label(name), of, room) for name in ("front", "back"))
        if count == 1:
            self.transform(axes[0], front, back, [(None, self.x)], [(None, self.y)])
            return
        between = build.scratch(owner, build.label("between"), of, self.cells) if self.to_real else self.y
        turn = build.number("turn")

        def by_turn(number: int, then: host.Array) -> _Ends:
            tests = (formula(f"turn {sign} number", turn=turn, number=number) for sign in ("==", "!="))
            return [(None, then)] if then is between else list(zip(tests, (then, between), strict=True))

        with build.inside(partial(host.For, turn, ex.Literal(count), 1)):
            fields = zip(_Axis._fields, zip(*axes, strict=True), strict=True)
            axis = _Axis(*(build.named(name, _chosen(turn, values)) for name, values in fields))
            self.transform(axis, front, back, by_turn(0, self.x), by_turn(count - 1, self.y))

    def axis(self, number: int) -> _Axis:
        stored = [*self.lengths[:-1], self.bins]
        others = [size for size in (self.batch, *stored[:number], *stored[number + 1 :]) if size != ONE]
        length, chirps = self.working_length(
            self.lengths[number], "zyx"[number - len(stored)] * (len(stored) > 1)
        )
        return _Axis(
            self.lengths[number],
            stored[number],
            ex.product(stored[number + 1 :]),
            ex.product(others),
            length,
            chirps,
            ex.Literal(int(self.to_real and number == len(stored) - 1)),
        )

    @contextmanager
    def only_if(self, condition: ex.Expr | None) -> Iterator[None]:
        if condition is None:
            yield
            return
        with self.build.inside(partial(host.If, condition)):
            yield

    def transform(
        self, axis: _Axis, front: host.Array, back: host.Array, sources: _Ends, targets: _Ends
    ) -> None:
        build, (n, bins, apart, lines, length, chirps, to_real) = self.build, axis
        sizes = {"lines": lines, "n": n, "apart": apart, "length": length, "chirps": chirps}
        gathered = sizes | ({"to_real": to_real} if self.to_real else {})
        for condition, source in sources:
            entry, kept = ("gather", bins) if source.type is front.type else ("gather_real", n)
            with self.only_if(condition):
                build.add(self.start(entry, axis.room, source=source, target=front, stored=kept, **gathered))
        self.passes(front, back, formula("lines + chirps", lines=lines, chirps=chirps), length)
        with self.only_if(formula("chirps > 0", chirps=chirps)):
            cells = formula("lines * length", lines=lines, length=length)
            build.add(self.start("convolve", cells, target=front, cells=cells, length=length))
            self.passes(front, back, lines, length)
        for condition, target in targets:
            entry, kept = ("scatter", bins) if target.type is front.type else ("scatter_real", n)
            with self.only_if(condition):
                cells = formula("lines * kept", lines=lines, kept=kept)
                build.add(self.start(entry, cells, source=front, target=target, stored=kept, **sizes))

    def working_length(self, n: ex.Expr, letter: str) -> tuple[ex.Name, ex.Name]:
        """And 1 if it is that of a convolution, else 0."""
        build, ending = self.build, f"_{letter}" if letter else ""
        length = build.let(f"length{ending}", formula("max(n, 1)", n=n), varies=True)
        rest = build.let(f"rest{ending}", length, varies=True)
        divides = formula("n % 2 == 0 || n % 3 == 0 || n % 5 == 0 || n % 7 == 0", n=rest)
        build.add(host.While(divides, (host.Assign(rest, formula(f"n / ({_RADIX})", n=rest)),)))
        build.add(host.Remark("With a larger factor left, it becomes a convolution with a chirp."))
        chirps = build.let(f"chirps{ending}", formula("rest > 1 ? 1 : 0", rest=rest))
        with self.only_if(formula("chirps > 0", chirps=chirps)):
            doubling = host.Assign(length, formula("2 * length", length=length))
            build.add(
                host.Assign(length, ONE),
                host.While(formula("length < 2 * n - 1", length=length, n=n), (doubling,)),
            )
        return length, chirps

    def passes(self, front: host.Array, back: host.Array, lines: ex.Expr, length: ex.Expr) -> None:
        """They leave the result in `front`."""
        build = self.build
        done = build.let("done", ONE, varies=True)
        with build.inside(partial(host.While, formula("done < length", done=done, length=length))):
            left = build.let("left", formula("length / done", length=length, done=done))
            radix = build.let("radix", formula(_RADIX, n=left))
            items = formula("lines * length / radix", lines=lines, length=length, radix=radix)
            build.add(
                self.start(
                    "pass",
                    items,
                    source=front,
                    target=back,
                    items=items,
                    length=length,
                    done=done,
                    radix=radix,
                ),
                host.Swap(front, back),
                host.Assign(done, formula("done * radix", done=done, radix=radix)),
            )
