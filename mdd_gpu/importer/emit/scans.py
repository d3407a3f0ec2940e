"""Makes the routine for a loop with running totals: a kernel, a Scan for each total, and another kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.c_text import ARGUMENT, BINDING, UNARY
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.emit.columns import Column, ColumnMaker, add_step, part_of, port, spelled_type
from mdd_gpu.importer.emit.definitions import Definitions, Scope
from mdd_gpu.importer.emit.offloads import Offload, offload_for
from mdd_gpu.importer.emit.reductions import READY, Partial, combined, neutral_of
from mdd_gpu.importer.emit.routines import Interface
from mdd_gpu.importer.emit.sequences import Joiner
from mdd_gpu.importer.recognize.library_steps import CarryingNest
from mdd_gpu.importer.recognize.running_totals import Recurrence, Split, Total
from mdd_gpu.importer.source.syntax import Node, Variable


def make_scans(nest: CarryingNest, definitions: Definitions, name: str) -> Offload:
    assert nest.split
    early = _Early(nest, nest.split, definitions, name)
    parts = [early.make()]
    late = _Late(nest, nest.split, early)
    parts.append(late.make())
    joiner = Joiner(name, parts[0].routine.doc)
    for part in parts:
        joiner.made.routine.steps.extend(joiner.add(part))
        joiner.made.partials += part.partials
    return offload_for(nest, None, joiner.made, Scope(definitions, nest.names), [early.nest, late.nest])


def _variables(nest: CarryingNest) -> list[Variable]:
    return [total.reduction.variables[0] for total in nest.totals]


class _Early(ColumnMaker):
    """Works out what each iteration adds. In a recurrence, the first also brings in the element before it."""

    def __init__(self, whole: CarryingNest, split: Split, definitions: Definitions, name: str) -> None:
        stores = [each.statement.children[0] for each in whole.recurrences if each.statement.operator == "="]
        nest = part_of(whole, split.early, _variables(whole), stores)
        written = {recurrence.statement.children[0] for recurrence in whole.recurrences}
        for accesses in nest.arrays.values():
            accesses[:] = [replace(a, writes=False) if a.node in written else a for a in accesses]
        super().__init__(nest, definitions, f"{name}_parts", whole.arrays)
        self.routine_name = name
        self.added: dict[Total | Recurrence, Column] = {total: self.of_total(total) for total in whole.totals}
        self.added |= {recurrence: self.of_recurrence(recurrence) for recurrence in whole.recurrences}
        self.handed_on = {}
        for variable in split.handed_on:
            own = self.scope.name(variable)
            self.handed_on[variable] = Column(self.scope.fresh(f"{own}_each"), variable.type.name, own)
        self.partials += self.handed_on.values()
        self.scanned: dict[Total | Recurrence, mm.Buffer] = {}

    def of_total(self, total: Total) -> Column:
        [variable] = total.reduction.variables
        name, of = self.scope.name(variable), variable.type
        start = f"{spelled_type(of.name)} {name} = {neutral_of(total.reduction.operator, of)};"
        column = Column(self.scope.fresh(f"{name}_parts"), of.name, name, [start])
        self.partials.append(column)
        return column

    def of_recurrence(self, recurrence: Recurrence) -> Column:
        [element], printer = recurrence.reduction.variables, self.printer
        target, value = recurrence.statement.children
        nothing = neutral_of(recurrence.reduction.operator, element.type)
        column = self.column(f"{element.name}_part", element.type.name, nothing)

        def lines() -> list[str]:
            before = self.scope.fresh("before")
            index, previous = self.indices[self.nest.heads[0]], printer.text(recurrence.previous[0])
            first = f"{index} == 0 ? {previous} : {nothing}"
            printer.replaced = {**printer.replaced, **dict.fromkeys(recurrence.previous, before)}
            sign = recurrence.statement.operator[:-1]
            added = printer.text(value, BINDING[sign] + 1 if sign else ARGUMENT)
            added = f"{printer.text(target)} {sign} {added}" if sign else added
            return [f"const {spelled_type(column.type)} {before} = {first};", f"{column.variable} = {added};"]

        printer.rewritten[recurrence.statement] = lines
        return column

    def make(self) -> Interface:
        super().make()
        for carried, column in self.added.items():
            parts, name = (
                self.columns[column],
                self.scope.fresh(f"{carried.reduction.variables[0].name}_totals"),
            )
            kernel = mm.Scan(name=f"{self.routine_name}_{name}")
            kernel.ports.extend([port("parts", column.type), port("totals", column.type, "out")])
            if carried.reduction.operator in READY:
                kernel.operator = READY[carried.reduction.operator]
            else:
                kernel.identity = neutral_of(carried.reduction.operator, carried.reduction.variables[0].type)
                kernel.body = f"return {combined(carried.reduction, 'a', 'b')};"
            self.scanned[carried] = self.made.buffer(kernel.ports[1], parts.shape, None, name)
            add_step(self.made, kernel, [parts, self.scanned[carried]])
        return self.made


class _Late(ColumnMaker):
    def __init__(self, whole: CarryingNest, split: Split, early: _Early) -> None:
        # A mark, which prints as an assignment, stands where a total takes the iteration's own part.
        statements: list[Node] = []
        marks: dict[Total, Node] = {}
        for statement in whole.body.statements:
            statements += [statement] if statement in split.late else []
            for total in (total for total in whole.totals if total.updates[-1].is_within(statement)):
                marks[total] = replace(statement, kind="mark", children=[], operator="", variable=None)
                statements.append(marks[total])
        statements = _with_declarations(split, statements)
        stores = {recurrence.statement.children[0] for recurrence in whole.recurrences}
        unused = {node for r in whole.recurrences for node in r.statement.children[1].walk()} - stores
        nest = part_of(whole, statements, [*_variables(whole), *split.handed_on], unused)
        super().__init__(nest, early.definitions, early.routine_name, whole.arrays)
        self.whole, self.early, self.index = whole, early, self.indices[nest.heads[0]]
        self.inputs = [*early.scanned.values(), *(early.columns[c] for c in early.handed_on.values())]
        self.scope.taken |= {
            buffer.name for buffer in early.made.routine.buffers if buffer.role is mm.Role.TEMPORARY
        }
        self.scope.taken |= {result.result for result in early.made.partials}
        # Under other names than those of the early kernel.
        self.partials = [Partial(part.reductions, self.printer) for part in self.partials]
        self.count = self.counts(nest.heads)[0]
        self.opening: list[str] = []
        self.results = [self.take_total(total, marks[total], statements) for total in whole.totals]
        for recurrence in whole.recurrences:
            self.printer.rewritten[recurrence.statement] = partial(self.stored, recurrence)
        for variable, column in early.handed_on.items():
            own = self.scope.name(variable)
            self.opening.append(f"{spelled_type(column.type)} {own} = {column.port}[{self.index}];")

    def stored(self, recurrence: Recurrence) -> list[str]:
        place = self.printer.text(recurrence.statement.children[0], UNARY)
        return [f"{place} = {self.early.scanned[recurrence].name}[{self.index}];"]

    def take_total(self, total: Total, mark: Node, statements: Sequence[Node]) -> Partial:
        """The last iteration leaves the result, so that the host gets just the value that it has seen."""
        [variable], scope, index = total.reduction.variables, self.scope, self.index
        name, totals = scope.name(variable), self.early.scanned[total].name
        start = self.made.parameter(scope.fresh(f"{name}_start"), variable.type.name, variable)
        self.scalars[start] = variable.type.name
        result = Partial([total.reduction], self.printer)
        self.opening.append(f"if ({index} == {self.count} - 1) *{result.result} = {totals}[{index}];")
        before, after = (
            combined(total.reduction, start, f"{totals}[{at}]") for at in (f"{index} - 1", index)
        )
        position = statements.index(mark)
        is_read_before, is_read_after = (
            any(read.is_within(statement) for read in total.reads for statement in part)
            for part in (statements[:position], statements[position:])
        )
        first = f"{index} == 0 ? {start} : {before}" if is_read_before else after
        self.opening.append(f"{spelled_type(variable.type.name)} {name} = {first};")
        self.printer.rewritten[mark] = lambda: (
            [f"{name} = {after};"] if is_read_before and is_read_after else []
        )
        return result

    def body(
        self,
        targets: Sequence[str],
        guard: str = "",
        values: Mapping[Head, str] | None = None,
        around: tuple[Sequence[str], Sequence[str]] = ((), ()),
    ) -> str:
        return super().body(targets, guard, values, ([*self.opening, *around[0]], around[1]))

    def map(self, _elements: Sequence[Variable]) -> mm.Kernel:
        return self.custom()

    def custom(self) -> mm.Kernel:
        for buffer in self.inputs:
            self.add_port(buffer.name, buffer.type, "in", [self.count], None)
        for result in self.results:
            own = port(result.result, result.type, "out")
            self.ports[own] = self.made.buffer(own, "", result.result)
        self.made.partials += self.results
        return super().custom()


def _with_declarations(split: Split, statements: Sequence[Node]) -> list[Node]:
    """Those of the variables that only the late statements set."""
    used = {node.variable for statement in statements for node in statement.walk()} - set(split.handed_on)
    early = (statement for statement in split.early if statement.kind == "declarations")
    return [
        *(
            replace(each, children=[declared])
            for each in early
            for declared in each.children
            if declared.variable in used
        ),
        *statements,
    ]
