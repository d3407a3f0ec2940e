"""Makes the routine for a loop with histograms or packed arrays.

Its kernel does the loop's body, but only notes each bin, and each value to be kept. A Histogram then counts
the bins. A Select picks the values, which a last kernel stores behind those that the array has.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.c_text import ARGUMENT, BINDING
from mdd_gpu.importer.emit.columns import Column, ColumnMaker, add_step, part_of, port
from mdd_gpu.importer.emit.definitions import Definitions
from mdd_gpu.importer.emit.offloads import Offload, offload_for
from mdd_gpu.importer.emit.origins import may_point_inside, may_reach_below, origin_of
from mdd_gpu.importer.emit.reductions import Partial
from mdd_gpu.importer.emit.routines import Interface, Length
from mdd_gpu.importer.emit.scans import make_scans
from mdd_gpu.importer.recognize.library_steps import CarryingNest, histograms_of, is_count
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.packing import Packing, Store
from mdd_gpu.importer.recognize.scalars import Reduction
from mdd_gpu.importer.recognize.updates import Update
from mdd_gpu.importer.source.syntax import LONG, Node, Variable

_WORDS = {
    mm.Histogram: "a Histogram",
    mm.ReduceByIndex: "a ReduceByIndex",
    mm.Scan: "a Scan",
    mm.Select: "a Select",
}


def make_steps(nest: Nest, definitions: Definitions, name: str) -> Offload | None:
    """None for a nest that needs no library step."""
    definitions.used.clear()
    if isinstance(nest, CarryingNest) and nest.split:
        return make_scans(nest, definitions, name)
    histograms, packings = histograms_of(nest), nest.packings if isinstance(nest, CarryingNest) else []
    if not (histograms or packings) or nest.scratch.slices or nest.scratch.kept or nest.element_result:
        return None
    maker = _StepMaker(nest, definitions, name, histograms, packings)
    return offload_for(nest, None, maker.make(), maker.scope, [maker.nest])


def steps_in_words(offload: Offload) -> str:
    kinds = (
        words for kind, words in _WORDS.items() if any(isinstance(k, kind) for k in offload.made[0].kernels)
    )
    return " and ".join(kinds)


class _StepMaker(ColumnMaker):
    def __init__(
        self,
        whole: Nest,
        definitions: Definitions,
        name: str,
        histograms: dict[Variable, list[Update]],
        packings: Sequence[Packing],
    ) -> None:
        stores = [store for packing in packings for store in packing.stores]
        places = [use for updates in histograms.values() for update in updates for use in update.uses]
        places += (store.statement.children[0] for store in stores)
        nest = part_of(whole, [whole.body], [packing.count for packing in packings], places)
        super().__init__(nest, definitions, name, [store.array for store in stores])
        self.whole, self.histograms = whole, histograms
        self.bins = {
            update: self.note_bin(a, update) for a, updates in histograms.items() for update in updates
        }
        self.flags = {packing: self.note_kept(packing) for packing in packings}
        self.values = {
            store: self.note_value(packing, store) for packing in packings for store in packing.stores
        }

    def make(self) -> Interface:
        super().make()
        for array, updates in self.histograms.items():
            for update in updates:
                self.count(array, self.bins[update])
        for packing in self.flags:
            self.pack(packing)
        return self.made

    def buffer_of(self, array: Variable) -> mm.Buffer:
        """Which the kernel has already, if it reads the array."""
        made = self.made
        given = [buffer for buffer in made.routine.buffers if buffer.role is not mm.Role.TEMPORARY]
        if array in made.buffers:
            buffer = given[made.buffers.index(array)]
            buffer.role = mm.Role.INOUT
            return buffer
        name = self.scope.name(array)
        length = made.parameter(self.scope.fresh(f"{name}_length"), "int64", Length(array))
        return made.buffer(port(name, self.definitions.type_name(array.type.leaf), "inout"), length, array)

    def step_name(self, wanted: str) -> str:
        return f"{self.made.routine.name}_{self.scope.fresh(wanted)}"

    # Histograms

    def note_bin(self, array: Variable, update: Update) -> list[Column]:
        """The bin is -1, which no step counts, in an iteration that does not get to the update."""
        index = update.target.children[1].type
        has_origin = may_point_inside(self.nest.names, array) and may_reach_below(self.whole, array)
        is_flat = len(array.type.layers) == 2 and not has_origin
        is_small = 0 < array.type.size < 2**31 and array.type.kind == "array"
        is_narrow = is_small or (is_flat and (index.size < 4 or index.name == "int32"))
        columns = [self.column("bin", "int32" if is_narrow else "int64", "-1")]
        columns += [] if is_count(update) else [self.column("weight", array.type.leaf.name, "0")]
        self.printer.rewritten[update.statement] = partial(
            self.bin_lines, array, update, has_origin=has_origin
        )
        return columns

    def bin_lines(self, array: Variable, update: Update, *, has_origin: bool) -> list[str]:
        printer, (bin_, *weights), (pointer, index) = self.printer, self.bins[update], update.target.children
        terms = printer.address(pointer)[1]
        name = self.scope.used.pop(array)
        if has_origin:
            self.made.origins.add(array)
            terms.insert(0, self.scalar(f"{name}_origin", origin_of(self.nest.names, array)))
        terms += printer.scaled(index, pointer) if terms else [printer.text(index, ARGUMENT)]
        lines = [f"{bin_.variable} = {' + '.join(terms)};"]
        for weight in weights:
            amounts = (
                f"{'-' if sign < 0 else '+'} {printer.text(amount, BINDING['*']) if amount else 1}"
                for sign, amount in update.operands
            )
            start = (
                f"({printer.type(update.target.type)})0 "
                if update.operands[1:] or update.operands[0][0] < 0
                else ""
            )
            lines.append(f"{weight.variable} = {(start + ' '.join(amounts)).removeprefix('+ ')};")
        return lines

    def count(self, array: Variable, columns: Sequence[Column]) -> None:
        bins = self.buffer_of(array)
        ports = [port(name, column.type) for name, column in zip(("bins", "weights"), columns, strict=False)]
        ports.append(port("totals", bins.type, "inout"))
        kind = mm.ReduceByIndex if columns[1:] else mm.Histogram
        kernel = kind(name=self.step_name(f"into_{bins.name}"), ports=ports, skipOutside=True)
        add_step(self.made, kernel, [*(self.columns[column] for column in columns), bins])

    # Packed arrays

    def note_kept(self, packing: Packing) -> Column:
        flag = Column(self.scope.fresh("flags"), "bool", self.scope.fresh("is_kept"))
        flag.lines = [f"bool {flag.variable} = false;"]
        self.partials.append(flag)
        self.printer.rewritten[packing.step] = lambda: [f"{flag.variable} = true;"]
        return flag

    def note_value(self, packing: Packing, store: Store) -> Column:
        place, value = store.statement.children
        of = self.definitions.type_name(place.type)
        column = self.column("value", of, "0" if place.type.is_number else "{}")

        def lines() -> list[str]:
            keeps = self.printer.rewritten[packing.step]() if packing.step.is_within(place) else []
            return [f"{column.variable} = {self.printer.text(value, ARGUMENT)};", *keeps]

        self.printer.rewritten[store.statement] = lines
        return column

    def pack(self, packing: Packing) -> None:
        made, scope, flag = self.made, self.scope, self.flags[packing]
        columns = [self.values[store] for store in packing.stores]
        kept = [port(scope.fresh(f"kept_{column.port}"), column.type, "out") for column in columns]
        room = " * ".join(self.columns[flag].shape.split(", "))
        buffers = [made.buffer(each, room, None) for each in kept]
        result = Partial([Reduction("+", (packing.count,))], self.printer)
        result.fields[0] = (result.fields[0][0], LONG, None, "0")
        counted = port(result.result, "int64", "out")
        given = [port(column.port, column.type) for column in (*columns, flag)]
        select = mm.Select(name=self.step_name("select"), count=counted.name, body=f"return {flag.port};")
        select.ports.extend([*given, *kept, counted])
        taken = [self.columns[column] for column in (*columns, flag)]
        add_step(made, select, [*taken, *buffers, made.buffer(counted, "", result.result)])
        made.partials.append(result)
        self.store(packing, buffers)

    def store(self, packing: Packing, kept: Sequence[mm.Buffer]) -> None:
        scope, count = self.scope, packing.count
        start = self.made.parameter(scope.fresh(f"{scope.name(count)}_start"), count.type.name, count)
        length, at = scope.fresh("kept_count"), scope.fresh("at")
        arrays = {store.array: self.buffer_of(store.array) for store in packing.stores}
        lines = []
        for store, values in zip(packing.stores, kept, strict=True):
            element = f"{arrays[store.array].name}[{start} + {at}]"
            lines.append(f"{element}{self.members(store.statement.children[0])} = {values.name}[{at}];")
        kernel = mm.CustomKernel(
            name=self.step_name("store"), range=length, indices=at, body="\n".join(lines)
        )
        kernel.ports.extend([port(values.name, values.type, "in", length) for values in kept])
        kernel.ports.extend([port(each.name, each.type, "inout", each.shape) for each in arrays.values()])
        kernel.parameters.append(mm.Parameter(name=start, type=count.type.name))
        add_step(self.made, kernel, [*kept, *arrays.values()])

    def members(self, place: Node) -> str:
        if place.kind != "member":
            return ""
        outer = place.children[0]
        return f"{self.members(outer)}.{self.definitions.member(outer.type, place.name)}"
