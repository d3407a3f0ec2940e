"""The patterns and ready operators that the palette offers."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.libraries.paths import PATTERNS, file_at
from mdd_gpu.model.libraries.uses import library_of
from mdd_gpu.model.loading import load
from mdd_gpu.ui.editing import connections, queries, structure
from mdd_gpu.ui.editing.libraries import use_library
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import Transaction

_Create = Callable[[Transaction, Slot], mm.Element]
_SHIPPED = file_at(PATTERNS, Path())
_READY = {
    "Apply a function": ("apply",),
    "Sum": ("sum",),
    "Product": ("product",),
    "Minimum": ("minimum",),
    "Maximum": ("maximum",),
    "Argmin": ("with_index", "argmin"),
    "Argmax": ("with_index", "argmax"),
    "Running sum": ("running_sum",),
}


def _ports(source: str, result: str) -> list[mm.Port]:
    return [mm.Port(name=source, type="T"), mm.Port(name=result, type="T", direction=mm.Direction.OUT)]


def add_launch(edit: Transaction, slot: Slot, kernel: mm.Kernel) -> mm.Step:
    kernel.name = usable_name(kernel.name, (each.name for each in edit.application.kernels))
    return structure.add_step(edit, mm.Launch(kernel=edit.add(edit.application, "kernels", kernel)), slot)


def add_map(edit: Transaction, slot: Slot) -> mm.Step:
    return add_launch(
        edit, slot, mm.Map(name="my_map", typeParameters="T", ports=_ports("x", "y"), body="y = x;")
    )


def _select(edit: Transaction, slot: Slot) -> mm.Element:
    kernel = mm.Select(name="my_select", typeParameters="T", ports=_ports("x", "kept"), body="return x > 0;")
    return add_launch(edit, slot, kernel)


def _fold(kind: type[mm.Reduce | mm.Scan], name: str, edit: Transaction, slot: Slot) -> mm.Element:
    ports = _ports("values", "result" if kind is mm.Reduce else "results")
    return add_launch(
        edit, slot, kind(name=name, typeParameters="T", ports=ports, body="return a + b;", identity="0")
    )


def _ready(names: tuple[str, ...], edit: Transaction, slot: Slot) -> mm.Element:
    """Launches these kernels of the shipped library, each on what the one before it gives."""
    library = library_of(use_library(edit, _SHIPPED))
    assert library is not None
    kernels = {kernel.name: kernel for kernel in library.application.kernels}
    steps = [structure.add_step(edit, mm.Launch(kernel=kernels[name]), slot) for name in names]
    for first, second in pairwise(steps):
        connections.connect_ports(edit, queries.sockets(first)[1], queries.sockets(second)[0])
    return steps[0]


def add_stencil(rank: int, edit: Transaction, slot: Slot) -> mm.Step:
    """In a loop, with a grid, so that it runs as it is."""
    offsets = [["0"] * axis + [by] + ["0"] * (rank - 1 - axis) for axis in range(rank) for by in ("-1", "1")]
    around = " + ".join(f"u({', '.join(each)})" for each in offsets)
    port = mm.Port(name="u", shape=", ".join(("nz", "ny", "nx")[-rank:]), direction=mm.Direction.INOUT)
    kernel = mm.Stencil(name="my_stencil", ports=[port], body=f"u_next = ({around}) / {2 * rank};")
    count = structure.ensure_parameter(edit, queries.routine_of(slot.owner), "steps", "int64", "10")
    launch = add_launch(edit, Slot(structure.add_step(edit, mm.Loop(count=count), slot), "steps"), kernel)
    grid = connections.connect_new_buffer(edit, queries.sockets(launch)[0])
    edit.set(grid, "initializer", "i == 0 ? 100 : 0")
    return launch


@cache
def palette() -> list[tuple[str, str, _Create]]:
    """Titles, with help and what they add: first the blanks, which become the model's own."""
    docs = {kernel.name: kernel.doc for kernel in load(_SHIPPED).application.kernels}
    return [
        ("Map", reflect.doc("Map"), add_map),
        ("Reduce", reflect.doc("Reduce"), partial(_fold, mm.Reduce, "my_reduce")),
        ("Scan", reflect.doc("Scan"), partial(_fold, mm.Scan, "my_scan")),
        ("Select", reflect.doc("Select"), _select),
        *((f"Stencil {rank}D", reflect.doc("Stencil"), partial(add_stencil, rank)) for rank in (1, 2, 3)),
        *((title, docs[names[-1]], partial(_ready, names)) for title, names in _READY.items()),
    ]
