"""Sort: stable, in NumPy's order.

The keys are sorted with one array beside them. That is the values, if there is just one small one for each
key. Otherwise it is the keys' positions, by which the values are then fetched.

A single line of keys goes to a radix sort: CUB's, or the runtime's on the CPU. The plain kernels sort runs
of 16 by counting, and then merge neighbouring runs until one is left. A thread makes 8 elements of a merged
run, and finds by bisection how many of those before them come from the left.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir.types import SCALARS, Scalar, Type
from mdd_gpu.ops.indexed.steps import (
    POSITION,
    Builder,
    Given,
    Indexed,
    IndexedOperation,
    axes_of,
    in_words,
    require_integers,
    require_keys,
    require_same_type,
    row_axes,
)
from mdd_gpu.ops.launchers import ONE, formula
from mdd_gpu.ops.library_steps import Shapes
from mdd_gpu.support.diagnostics import suggestion

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_RUN, _PIECE = 16, 8
_INFINITIES = {
    "float16": "0x7c00u",
    "bfloat16": "0x7f80u",
    "float32": "0x7f800000u",
    "float64": "0x7ff0000000000000u",
}
_MOST_CARRIED_BYTES = 8  # a larger value costs more in each pass than fetching it once


@dataclass(frozen=True, eq=False)
class Sort(Indexed):
    """Ports are given by their places."""

    keys: int
    pairs: tuple[tuple[int, int], ...]  # each port that is sorted, and the one that it goes to
    permutation: int | None
    descending: bool


class Pair(NamedTuple):
    source: host.Array
    target: host.Array


class SortOperation(IndexedOperation[mm.Sort, Sort]):
    element, kernel = mm.Sort, Sort

    def summary(self, element: mm.Sort) -> str:
        name = element.permutation.strip()
        order = in_words(element, f"// {'descending' if element.descending else 'ascending'} by {{0}}")
        return f"{order}, order in {name}" if order and name else order

    def resolve(self, resolver: KernelResolver, element: mm.Sort) -> Sort | None:
        shapes = Shapes(resolver)
        ports, name = shapes.ports, element.permutation.strip()
        outs = {port.name: port for port in ports if not port.reads}
        if name and name not in outs:
            message = f"permutation names '{name}', which is no out port{suggestion(name, outs)}"
            resolver.refuse(message, "permutation")
            return None
        permutation, read = outs.pop(name, None), [port for port in ports if port.reads]
        ins = [port for port in read if not port.writes]
        if read and not read[0].writes and len(ins) == len(outs) + 1:
            del ins[0]  # the sorted keys are not wanted
        if not read or len(ins) != len(outs) or not any(port.writes for port in ports):
            resolver.refuse(
                "a sort needs the keys and then any values, each as an inout port, or as an in port with an "
                "out port in the same order; the keys need none"
            )
            return None
        pairs = [*zip(ins, outs.values(), strict=True), *((port, port) for port in read if port.writes)]
        require_keys(resolver, read[0])
        line = axes_of(shapes, read[0], "n")
        axes = {read[0]: line}
        for source, result in pairs:
            require_same_type(resolver, source, result)
            axes[source] = axes[result] = line + row_axes(shapes, source, len(line), f"{source.name}_columns")
        if permutation:
            require_integers(resolver, permutation, "positions", 4)
            axes[permutation] = line
        shapes.name_axes(axes)
        return Sort(
            *resolver.part,
            *shapes.members(),
            ports.index(read[0]),
            tuple((ports.index(source), ports.index(result)) for source, result in pairs),
            ports.index(permutation) if permutation else None,
            element.descending,
            choices=resolver.choices,
        )

    def launch(self, kernel: Sort, build: Builder, lengths: Sequence[ex.Name]) -> None:
        shape = kernel.ports[kernel.keys].shape
        count = build.product("count", shape)
        length = build.product("length", shape[-1:]) if len(shape) > 1 else count
        build.add(host.Stop(formula("count <= 0", count=count)))
        widths = {source: build.width_of(kernel.ports[source], len(shape)) for source, _ in kernel.pairs}
        values = {
            source: _apart(build, source, result, formula("count * width", count=count, width=widths[source]))
            for source, result in kernel.pairs
        }
        given = build.arrays[kernel.keys]
        keys = values.pop(kernel.keys, None) or Pair(given, build.temporary("sorted_keys", given.type, count))
        sort = partial(sort_pairs, build, keys, count=count, length=length, descending=kernel.descending)
        is_light = all(
            widths[port] == ONE and pair.source.type.size <= _MOST_CARRIED_BYTES
            for port, pair in values.items()
        )
        if kernel.permutation is None and len(values) <= 1 and is_light:
            sort(next(iter(values.values()), None))
            return
        wanted = None if kernel.permutation is None else build.arrays[kernel.permutation]
        order = positions(build, count, length, wanted)
        sort(order)
        for port, (source, target) in values.items():
            build.start_if_any(
                f"fetch_{port}",
                formula("count * width", count=count, width=widths[port]),
                order=read_only(order.target),
                source=source,
                target=target,
                width=widths[port],
                **({} if length == count else {"length": length}),
            )


def read_only(array: host.Array) -> host.Array:
    return replace(array, writes=False)


def _apart(build: Builder, source: int, result: int, count: ex.Expr) -> Pair:
    """What is sorted in place is first copied."""
    array = build.arrays[source]
    if source != result:
        return Pair(array, build.arrays[result])
    copy = build.temporary(f"{array.name}_before", array.type, count)
    build.start_if_any(f"copy_{source}", count, source=read_only(array), target=copy)
    return Pair(read_only(copy), array)


def positions(build: Builder, count: ex.Expr, length: ex.Expr, order: host.Array | None = None) -> Pair:
    """Those of the elements in their lines, and where they are to be sorted to."""
    order = order or build.temporary("order", POSITION, count)
    build.limit_positions(length, order.type)
    numbered = build.temporary("positions", order.type, count)
    build.start_if_any("number", count, target=numbered, **({} if length == count else {"length": length}))
    return Pair(read_only(numbered), order)


def sort_pairs(
    build: Builder,
    keys: Pair,
    values: Pair | None,
    *,
    count: ex.Expr,
    length: ex.Expr,
    descending: bool = False,
    largest: ex.Expr | None = None,
) -> None:
    """Of lines of a length, of which there are some. None is empty.

    `largest` is the most that an unsigned key can be, if that is known.
    """
    _describe_keys(build, keys.source.type)
    build.options |= {"descending": descending, "run": _RUN, "piece": _PIECE}
    function = ("pairs" if values else "keys") + ("_descending" if descending else "")
    arguments = (f"{build.kernel.name} sort", *keys, *(values or ()), count, *([largest] if largest else []))
    by_radix = host.Invoke("radix_sort", function, arguments)
    if length != count:
        _merge(build, keys, values, count, length)
    elif build.platform.runs_on_host:
        build.add(by_radix)
    else:
        with build.unless_library(build.platform.libraries.get("radix_sort"), by_radix):
            _merge(build, keys, values, count, length)


def _describe_keys(build: Builder, of: Type) -> None:
    """Kernels compare the bits of keys, which no option for fast math changes."""
    assert isinstance(of, Scalar)
    is_signed = of.category != "bool" and not of.is_unsigned
    build.types |= {"key": of, "rank": SCALARS[f"uint{8 * of.size}"]}
    build.options["sign"] = f"{1 << 8 * of.size - 1:#x}u" if is_signed else ""
    build.options["infinity"] = _INFINITIES[of.name] if of.category == "float" else ""


def _merge(build: Builder, keys: Pair, values: Pair | None, count: ex.Expr, length: ex.Expr) -> None:
    pairs = {"keys": keys, **({"values": values} if values else {})}
    room = formula("length > run ? count : 0", length=length, run=_RUN, count=count)
    spares = {role: build.temporary(f"spare_{role}", pair.target.type, room) for role, pair in pairs.items()}
    build.add(host.Remark("Passes go to and fro, so that the last ends in the result."))
    passes = build.let("passes", ex.Literal(0), varies=True)
    is_short = formula("(run << passes) < length", run=_RUN, passes=passes, length=length)
    build.add(host.While(is_short, (host.Assign(passes, formula("passes + 1", passes=passes)),)))

    def arrays(prefix: str, passes_left: ex.Expr) -> dict[str, Given]:
        is_odd = formula("left % 2 == 1", left=passes_left)
        adjust = read_only if prefix == "from" else (lambda array: array)
        return {
            f"{prefix}_{role}": host.Choice(is_odd, adjust(spares[role]), adjust(pair.target))
            for role, pair in pairs.items()
        }

    sources: dict[str, Given] = {f"from_{role}": pair.source for role, pair in pairs.items()}
    lines = {} if length == count else {"length": length}
    build.start("runs", count, **sources, **arrays("to", passes), **lines)
    pieces = formula("ceil_div(length, piece)", length=length, piece=_PIECE)
    if lines:
        pieces = formula("count / length * pieces", count=count, length=length, pieces=pieces)
    turn = build.number("turn")
    with build.inside(partial(host.For, turn, passes, 1)):
        left = build.let("passes_left", formula("passes - turn", passes=passes, turn=turn))
        build.start(
            "merge_lines" if lines else "merge",
            pieces,
            **arrays("from", left),
            **arrays("to", formula("left - 1", left=left)),
            length=length,
            run=formula("run << turn", run=_RUN, turn=turn),
        )
