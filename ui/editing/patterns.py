"""The patterns and ready operators that the palette offers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.metamodel import reflect
from mdd_gpu.ui.editing import connections, queries, structure
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import Transaction

_Create = Callable[[Transaction, Slot], mm.Element]


def _ports(source: str, result: str, takes: str = "T", gives: str = "T") -> list[mm.Port]:
    return [mm.Port(name=source, type=takes), mm.Port(name=result, type=gives, direction=mm.Direction.OUT)]


def _launch(edit: Transaction, slot: Slot, kernel: mm.Kernel) -> mm.Step:
    kernel.name = usable_name(kernel.name, (each.name for each in edit.application.kernels))
    return structure.add_step(edit, mm.Launch(kernel=edit.add(edit.application, "kernels", kernel)), slot)


def add_map(edit: Transaction, slot: Slot) -> mm.Step:
    return _launch(
        edit, slot, mm.Map(name="my_map", typeParameters="T", ports=_ports("x", "y"), body="y = x;")
    )


def _apply(edit: Transaction, slot: Slot) -> mm.Element:
    port = mm.FunctionPort(name="f", takes="T", returns="T")
    kernel = mm.Map(
        name="apply", typeParameters="T", ports=_ports("x", "y"), functionPorts=[port], body="y = f(x);"
    )
    return _launch(edit, slot, kernel)


def _select(edit: Transaction, slot: Slot) -> mm.Element:
    kernel = mm.Select(name="my_select", typeParameters="T", ports=_ports("x", "kept"), body="return x > 0;")
    return _launch(edit, slot, kernel)


def _fold(
    kind: type[mm.Reduce | mm.Scan], name: str, operator: str, edit: Transaction, slot: Slot
) -> mm.Element:
    """With no `operator`, one of the user's own."""
    kernel = kind(
        name=name, typeParameters="T", ports=_ports("values", "result" if kind is mm.Reduce else "results")
    )
    if operator:
        kernel.operator = getattr(mm.Operator, operator)
    else:
        kernel.body, kernel.identity = "return a + b;", "0"
    return _launch(edit, slot, kernel)


def _place_of_extreme(name: str, sign: str, edit: Transaction, slot: Slot) -> mm.Element:
    """A map that pairs each value with its index, and a reduce of the pairs."""
    application = edit.application
    fields = [("value", "float64"), ("index", "int64")]
    pair = next(
        (each for each in application.structs if [(f.name, f.type) for f in each.fields] == fields), None
    )
    if pair is None:
        taken = (each.name for each in (*application.structs, *application.functions))
        pair = mm.Struct(
            name=usable_name("Indexed", taken), fields=[mm.Field(name=n, type=t) for n, t in fields]
        )
        edit.add(application, "structs", pair)
    pairing = mm.Map(
        name="with_index",
        typeParameters="T",
        ports=_ports("x", "pair", gives=pair.name),
        body="pair = {(double)x, i};",
    )
    for port in pairing.ports:
        port.shape = "n"
    choosing = mm.Reduce(
        name=name,
        ports=_ports("pairs", "best", pair.name, pair.name),
        body=f"return a.value {sign} b.value || (a.value == b.value && a.index < b.index) ? a : b;",
        identity=f"{{{'-' * (sign == '>')}INFINITY, LLONG_MAX}}",
        commutative=True,
    )
    first, second = _launch(edit, slot, pairing), _launch(edit, slot, choosing)
    connections.connect_ports(edit, queries.sockets(first)[1], queries.sockets(second)[0])
    return first


def _stencil(rank: int, edit: Transaction, slot: Slot) -> mm.Element:
    """In a loop, with a grid, so that it runs as it is."""
    offsets = [["0"] * axis + [by] + ["0"] * (rank - 1 - axis) for axis in range(rank) for by in ("-1", "1")]
    around = " + ".join(f"u({', '.join(each)})" for each in offsets)
    port = mm.Port(name="u", shape=", ".join(("nz", "ny", "nx")[-rank:]), direction=mm.Direction.INOUT)
    kernel = mm.Stencil(name="my_stencil", ports=[port], body=f"u_next = ({around}) / {2 * rank};")
    count = structure.ensure_parameter(edit, queries.routine_of(slot.owner), "steps", "int64", "10")
    launch = _launch(edit, Slot(structure.add_step(edit, mm.Loop(count=count), slot), "steps"), kernel)
    grid = connections.connect_new_buffer(edit, queries.sockets(launch)[0])
    edit.set(grid, "initializer", "i == 0 ? 100 : 0")
    return launch


PALETTE: list[tuple[str, str, _Create]] = [
    ("Map", reflect.doc("Map"), add_map),
    ("Apply a function", "A map that takes the function for one element.", _apply),
    ("Reduce", reflect.doc("Reduce"), partial(_fold, mm.Reduce, "my_reduce", "")),
    ("Scan", reflect.doc("Scan"), partial(_fold, mm.Scan, "my_scan", "")),
    ("Select", reflect.doc("Select"), _select),
    *((f"Stencil {rank}D", reflect.doc("Stencil"), partial(_stencil, rank)) for rank in (1, 2, 3)),
    *(
        (
            title,
            f"A reduce that gives the {title.lower()}.",
            partial(_fold, mm.Reduce, title.lower(), operator),
        )
        for title, operator in (
            ("Sum", "SUM"),
            ("Product", "PRODUCT"),
            ("Minimum", "MIN"),
            ("Maximum", "MAX"),
        )
    ),
    (
        "Argmin",
        "The least value and its index; of equal ones, the first.",
        partial(_place_of_extreme, "argmin", "<"),
    ),
    (
        "Argmax",
        "The greatest value and its index; of equal ones, the first.",
        partial(_place_of_extreme, "argmax", ">"),
    ),
    (
        "Running sum",
        "A scan that gives the sum up to each element.",
        partial(_fold, mm.Scan, "running_sum", "SUM"),
    ),
]
