"""Reductions of groups. Those by index and by key first sort their groups into segments.

How a segment is combined depends on its length alone: runs of 32 values from left to right, then runs of 32
of their totals, and so on. With runs of 3, for the segments a, b and c:

    values     a a a a a a a b b c c c c
    span 3     ─────┴─────┴─     ─────┴─     partial totals, only of segments that are longer
    the end    ─────────────┴───┴───────     a thread for each segment combines what is left: 3, 2 and 2

A segment that is longer than a span leaves at most two heads of runs in any window of that many values: the
first run of a segment that starts there, and a later run of one that started before. So a pass has two
threads for each window, and as many partial totals.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import FLOAT32, INT64, UNKNOWN, Scalar, Type
from mdd_gpu.ops.fold.operators import ready_operator
from mdd_gpu.ops.indexed.moves import INDICES, indexed_shapes
from mdd_gpu.ops.indexed.sort import Pair, positions, read_only, sort_pairs
from mdd_gpu.ops.indexed.steps import (
    POSITION,
    Builder,
    Given,
    Indexed,
    IndexedOperation,
    has_ports,
    in_words,
    require_integers,
    require_keys,
    require_same_type,
    row_axes,
)
from mdd_gpu.ops.launchers import ONE, formula
from mdd_gpu.ops.library_steps import Shapes

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_RUN_BITS = 5
_TILE = 64  # of sorted keys, in which a thread looks for the heads of groups
_ASSIGNMENTS = {"sum": "+=", "product": "*=", "bitAnd": "&=", "bitOr": "|=", "bitXor": "^="}
_VALUES, _TOTALS = ("in", "the values"), ("out or inout", "the totals")


@dataclass(frozen=True, eq=False)
class Grouping(Indexed):
    """Its second port has the values, and its last the totals."""

    code: tuple[ir.Function, ...]  # the operator first

    @property
    def functions(self) -> tuple[ir.Function, ...]:
        return self.code


@dataclass(frozen=True, eq=False)
class ReduceByIndex(Grouping):
    pass


@dataclass(frozen=True, eq=False)
class ReduceBySegment(Grouping):
    @property
    def waits_for(self) -> str:
        return "the check of its offsets"


@dataclass(frozen=True, eq=False)
class ReduceByKey(Grouping):
    @property
    def cut(self) -> tuple[ir.Port, ...]:
        return self.ports[2:]


def _functions(resolver: KernelResolver, element: mm.Grouping, values: Type) -> tuple[ir.Function, ...]:
    """Halves are combined as floats, or a sum of ones would stop at 2048."""
    of = FLOAT32 if isinstance(values, Scalar) and values.is_half else values
    ready = ready_operator(element.operator.name, of)
    if ready is None and of is not UNKNOWN:
        resolver.refuse(f"{element.operator.name} does not combine {values.name}", "operator")
    body, neutral = ready or ("return b;", "{}")

    def taking(*types: Type) -> tuple[ir.FunctionParameter, ...]:
        return tuple(
            ir.FunctionParameter("", name, "", taken, "value")
            for name, taken in zip("ab", types, strict=False)
        )

    made = partial(ir.Function, resolver.part[0], element.name, "", feature="", choices=resolver.choices)
    functions = made(of, taking(of, of), body, "operator"), made(of, (), f"return {neutral};", "identity")
    if of is values:
        return functions
    widening = made(of, taking(values), "return a;", "widening")
    return *functions, widening, made(values, taking(of), "return a;", "rounding")


def _combine(
    kernel: Grouping, build: Builder, count: ex.Expr, size: ex.Expr, bounds: host.Array, **order: host.Array
) -> None:
    """`size` segments of `count` values, which are in an `order` if they have been sorted."""
    source, target, width = build.arrays[1], build.arrays[-1], build.width_of(kernel.ports[-1])
    build.options |= {"keeps": kernel.ports[-1].reads, "run_bits": _RUN_BITS}
    sized = partial(formula, count=count, width=width, bits=_RUN_BITS, run=1 << _RUN_BITS, size=size)
    # Each of at most 12 passes has two for every whole window, and for one more.
    partials = build.temporary(
        "partials", kernel.code[0].parameters[0].type, sized("2 * (count / (run - 1) + 12) * width")
    )
    shift, level = (
        build.let(name, ex.Literal(start), varies=True)
        for name, start in (("shift", _RUN_BITS), ("level", 0))
    )
    shared = {"bounds": read_only(bounds), **order, "source": source, "count": count, "width": width}
    with build.inside(partial(host.While, sized("size > 0 && (count - 1) >> shift > 0", shift=shift))):
        slots = build.let("slots", sized("2 * ((count >> shift) + 1)", shift=shift))
        items = sized("slots * width", slots=slots)
        build.start_if_any(
            "spans",
            items,
            **shared,
            partials=partials,
            size=size,
            shift=shift,
            level=level,
        )
        build.add(host.Assign(level, formula("level + slots", level=level, slots=slots)))
        build.add(host.Assign(shift, sized("shift + bits", shift=shift)))
    build.start_if_any("totals", sized("size * width"), **shared, partials=read_only(partials), target=target)


class ReduceBySegmentOperation(IndexedOperation[mm.ReduceBySegment, ReduceBySegment]):
    element, kernel = mm.ReduceBySegment, ReduceBySegment

    def summary(self, element: mm.ReduceBySegment) -> str:
        return in_words(element, "{2}[i] = " + element.operator.name + "({1}[{0}[i] : {0}[i + 1]])")

    def resolve(self, resolver: KernelResolver, element: mm.ReduceBySegment) -> ReduceBySegment | None:
        if not has_ports(resolver, ("in", "the offsets"), _VALUES, _TOTALS):
            return None
        shapes = Shapes(resolver)
        offsets, values, totals = shapes.ports
        require_integers(resolver, offsets, "offsets")
        require_same_type(resolver, values, totals)
        row = row_axes(shapes, values)
        if totals.shape and not offsets.shape:
            shapes.name_axes({values: ["n", *row], totals: ["m", *row]})
            shapes.require(offsets, [formula("m + 1", m=shapes.extent("m"))])
        else:  # so that the number of offsets can depend on the data
            shapes.name_axes({offsets: ["bounds"], values: ["n", *row]})
            size = formula("bounds - 1", bounds=shapes.extent("bounds"))
            shapes.require(totals, [size, *map(shapes.extent, row)])
        code = _functions(resolver, element, values.type)
        return ReduceBySegment(*resolver.part, *shapes.members(), code, checks=True, choices=resolver.choices)

    def launch(self, kernel: ReduceBySegment, build: Builder, lengths: Sequence[ex.Name]) -> None:
        count = build.product("count", kernel.ports[1].shape[:1])
        size, offsets = build.product("segments", kernel.ports[2].shape[:1]), build.arrays[0]
        with build.checking("require_ascending", count, 0, 1) as fault:
            items = formula("size + 1", size=size)
            build.start("inspect", items, bounds=offsets, count=count, **fault)
        _combine(kernel, build, count, size, offsets)


class ReduceByIndexOperation(IndexedOperation[mm.ReduceByIndex, ReduceByIndex]):
    element, kernel = mm.ReduceByIndex, ReduceByIndex

    def summary(self, element: mm.ReduceByIndex) -> str:
        name = element.operator.name
        change = _ASSIGNMENTS[name] + " {1}" if name in _ASSIGNMENTS else "= " + name + "({2}[{0}], {1})"
        return in_words(element, "{2}[{0}] " + change)

    def resolve(self, resolver: KernelResolver, element: mm.ReduceByIndex) -> ReduceByIndex | None:
        if not has_ports(resolver, INDICES, _VALUES, _TOTALS):
            return None
        shapes = indexed_shapes(resolver, table_is_last=True)
        code = _functions(resolver, element, shapes.ports[1].type)
        checks = not element.skipOutside
        return ReduceByIndex(*resolver.part, *shapes.members(), code, checks=checks, choices=resolver.choices)

    def launch(self, kernel: ReduceByIndex, build: Builder, lengths: Sequence[ex.Name]) -> None:
        count, size = build.product("count", kernel.ports[0].shape), build.own(kernel.ports[2].shape[0])
        build.limit_positions(size)
        keys, in_order = (build.temporary(name, POSITION, count) for name in ("keys", "sorted_keys"))
        order = positions(build, count, count)
        with build.checking("require_inside", size, 0, 2) as fault:
            build.start_if_any("narrow", count, indices=build.arrays[0], keys=keys, size=size, **fault)
        with build.only_if(formula("count > 0", count=count)):
            sort_pairs(build, Pair(read_only(keys), in_order), order, count=count, length=count, largest=size)
        items = formula("size + 1", size=size)
        bounds = build.temporary("bounds", POSITION, items)
        build.start("bisect", items, keys=read_only(in_order), bounds=bounds, count=count)
        _combine(kernel, build, count, size, bounds, order=read_only(order.target))


class ReduceByKeyOperation(IndexedOperation[mm.ReduceByKey, ReduceByKey]):
    element, kernel = mm.ReduceByKey, ReduceByKey

    def summary(self, element: mm.ReduceByKey) -> str:
        return in_words(element, "{3} = " + element.operator.name + "({1}) for each of {0}")

    def resolve(self, resolver: KernelResolver, element: mm.ReduceByKey) -> ReduceByKey | None:
        wanted = ("in", "the keys"), _VALUES, ("out", "the distinct keys"), ("out", "the totals")
        if not has_ports(resolver, *wanted):
            return None
        shapes = Shapes(resolver)
        keys, values, distinct, totals = shapes.ports
        require_keys(resolver, keys)
        require_same_type(resolver, keys, distinct)
        require_same_type(resolver, values, totals)
        row, rooms = row_axes(shapes, values), [f"{port.name}_room" for port in (distinct, totals)]
        shapes.name_axes({keys: ["n"], values: ["n", *row], distinct: rooms[:1], totals: [rooms[1], *row]})
        code = _functions(resolver, element, values.type)
        return ReduceByKey(*resolver.part, *shapes.members(), code, choices=resolver.choices)

    def launch(self, kernel: ReduceByKey, build: Builder, lengths: Sequence[ex.Name]) -> None:
        keys, _, distinct, _ = build.arrays
        count = build.product("count", kernel.ports[0].shape)
        in_order, order = build.temporary("sorted_keys", keys.type, count), positions(build, count, count)
        with build.only_if(formula("count > 0", count=count)):
            sort_pairs(build, Pair(keys, in_order), order, count=count, length=count)
        size, bounds = _find_groups(build, Pair(read_only(in_order), distinct), count, lengths)
        _combine(kernel, build, count, size, bounds, order=read_only(order.target))


def _find_groups(
    build: Builder, pair: Pair, count: ex.Expr, lengths: Sequence[ex.Name]
) -> tuple[ex.Name, host.Array]:
    """Their number and bounds. Before a tile's come those of earlier bands of tiles, and some of its own."""
    keys, distinct = pair
    build.options["tile"] = _TILE
    tiles = build.let("tiles", formula("max(ceil_div(count, tile), 1)", count=count, tile=_TILE))
    band = build.let("band", formula("ceil(sqrt(tiles))", tiles=tiles))
    bands = build.let("bands", formula("ceil_div(tiles, band)", tiles=tiles, band=band))
    in_band, before = build.temporary("in_band", INT64, tiles), build.temporary("before_band", INT64, bands)
    groups = build.temporary("groups", INT64, ONE)
    build.start("tally", tiles, keys=keys, target=in_band, count=count)
    build.start("accumulate", bands, sums=in_band, target=before, count=tiles, length=band)
    build.start("accumulate", ex.Literal(1), sums=before, target=groups, count=bands, length=bands)
    for port, length in zip(build.kernel.cut, lengths, strict=True):
        subject = f"port '{port.name}' of '{build.kernel.name}'"
        build.add(host.Download(groups, length), host.Limit(length, build.own(port.shape[0]), subject))
    size = build.let("size", lengths[0])
    bounds = build.temporary("bounds", POSITION, formula("size + 1", size=size))
    earlier: dict[str, Given] = {
        "in_band": read_only(in_band),
        "before_band": read_only(before),
        "band": band,
    }
    build.start("heads", tiles, keys=keys, **earlier, bounds=bounds, target=distinct, count=count)
    return size, bounds
