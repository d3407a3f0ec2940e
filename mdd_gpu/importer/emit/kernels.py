"""Makes the kernel for a nest: a Stencil or a Map where its accesses allow, and else a custom one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.dependence import flat_index, has_row_pointers
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.statements import is_assertion
from mdd_gpu.importer.analysis.terms import Term, spelled
from mdd_gpu.importer.analysis.values import Access
from mdd_gpu.importer.emit.comments import prose
from mdd_gpu.importer.emit.definitions import Definitions
from mdd_gpu.importer.emit.origins import may_point_inside, may_reach_below, origin_of
from mdd_gpu.importer.emit.printing import FAILED, Printer
from mdd_gpu.importer.emit.pruning import needless_statements
from mdd_gpu.importer.emit.reductions import Partial
from mdd_gpu.importer.emit.routines import FAILED_LINE, Interface, Length, Part
from mdd_gpu.importer.emit.scratch import add_slices, kept_copies
from mdd_gpu.importer.recognize.grids import Grid
from mdd_gpu.importer.recognize.nests import Nest, is_contiguous, is_overwritten
from mdd_gpu.importer.source.syntax import RefusedError, Variable, jump_target
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.ir.types import SCALARS

_PAD = "    "


def thread_order(nest: Nest) -> list[Head]:
    """Neighbouring threads differ in the last, which should be the one that walks along memory."""
    return sorted(nest.heads, key=lambda head: (counts := is_contiguous(nest, head))[0] - counts[1])


class KernelMaker:
    """With `successors`, for a stencil in a time loop: each written array is the next value of another."""

    def __init__(
        self,
        nest: Nest,
        definitions: Definitions,
        name: str,
        grid: Grid | None = None,
        successors: Mapping[Variable, Variable] | None = None,
    ) -> None:
        self.nest, self.grid, self.successors = nest, grid, successors or {}
        self.printer = Printer(nest, definitions)
        self.scope, self.definitions = self.printer.scope, definitions
        self.made = Interface(
            mm.Routine(name=name, doc=f"Line {nest.loop.line} of {nest.loop.file.path.name}.")
        )
        self.ports: dict[mm.Port, mm.Buffer] = {}
        self.scalars: dict[str, str] = {}  # the kernel's parameters, and their types
        self.indices = {head: self.scope.fresh(f"{head.variable.name}_index") for head in nest.heads}
        groups = (
            [[each] for each in nest.scalars.reductions]
            if grid
            else [nest.scalars.reductions] * bool(nest.scalars.reductions)
        )
        self.partials = [Partial(each, self.printer) for each in groups]
        self.port_names: dict[Variable, str] = {}  # where they are not those of the arrays
        self.parts: dict[Partial, mm.Buffer] = {}

    def make(self) -> Interface:
        nest, elements = self.nest, [] if self.grid else self.elementwise_arrays()
        is_map = all(each in elements for each in nest.arrays if nest.is_written(each))
        is_map &= not (nest.scratch.slices or any(map(is_assertion, nest.names.nodes)))
        kernel = self.stencil(self.grid) if self.grid else self.map(elements) if is_map else self.custom()
        kernel.name, kernel.doc = (
            self.made.routine.name,
            prose(nest.loop.file.comments_before(nest.loop.start)),
        )
        kernel.ports.extend(self.ports)
        kernel.parameters.extend([mm.Parameter(name=name, type=of) for name, of in self.scalars.items()])
        self.made.routine.steps.append(self.made.launch(kernel, self.ports.values()))
        if nest.element_result:
            self.reduce_into(nest.element_result)
        else:
            self.made.reduce(self.parts)
        return self.made

    def reduce_into(self, element: Access) -> None:
        made, array, [(partial, parts)] = self.made, element.array, self.parts.items()
        reducer = partial.reducer(f"{made.routine.name}_{partial.result}")
        result = made.buffer(reducer.ports[1], "", None, partial.result)
        index = flat_index(self.nest.names, element)
        index += origin_of(self.nest.names, array) if array in made.origins else 0
        name, at = self.port_name(array), self.term(f"{self.scope.name(array)}_at", index)
        whole = next(buffer for buffer in self.ports.values() if buffer.name == name)
        merger = mm.CustomKernel(
            name=f"{made.routine.name}_merge",
            ports=[
                mm.Port(name=name, type=whole.type, shape=whole.shape, direction=mm.Direction.INOUT),
                mm.Port(name=partial.port, type=partial.type),
            ],
            parameters=[mm.Parameter(name=at, type="int64")] if at.isidentifier() else [],
            range="1",
            body="\n".join(partial.merged(lambda _: f"{name}[{at}]", f"{partial.port}[0]")),
        )
        made.routine.steps.extend(
            [made.launch(reducer, [parts, result]), made.launch(merger, [whole, result])]
        )

    def elementwise_arrays(self) -> list[Variable]:
        """Those of which iteration k uses element k, and no other."""
        nest, position = self.nest, Term()
        for head in nest.heads:
            position = position * count_of(head.counter) + Term.of(head.counter)
        if nest.atomics or not all(each.is_plain for each in nest.heads):
            return []
        return [
            array
            for array, accesses in nest.arrays.items()
            if array.type.is_address
            and not has_row_pointers(array)
            and all(
                flat_index(nest.names, each) == position and not each.is_in_callee and not each.members
                for each in accesses
            )
            and len(accesses) == len(nest.names.mentions[array])
            and all(nest.names.array_of(each.node) is array for each in accesses)
        ]

    def term(self, wanted: str, value: Term) -> str:
        """The name of a parameter of the routine, or a number."""
        if value.constant is not None:
            return str(value.constant)
        given = next(
            (
                p.name
                for p, v in zip(self.made.routine.parameters, self.made.values, strict=True)
                if v == value
            ),
            None,
        )
        return given or self.made.parameter(self.scope.fresh(wanted), "int64", value)

    def scalar(self, wanted: str, value: Term) -> str:
        """As `term`, and the kernel gets it too."""
        name = self.term(wanted, value)
        self.scalars |= {} if value.constant is not None else {name: "int64"}
        return name

    def counts(self, heads: Sequence[Head]) -> list[str]:
        return [self.term(f"{head.variable.name}_count", count_of(head.counter)) for head in heads]

    def add_port(
        self, name: str, of: str, direction: str, shape: Sequence[str], given: Variable | str | None
    ) -> mm.Buffer:
        port = mm.Port(
            name=name, type=of, shape=", ".join(shape), direction=getattr(mm.Direction, direction.upper())
        )
        self.ports[port] = self.made.buffer(port, port.shape, given)
        return self.ports[port]

    def add_array(self, array: Variable, direction: str, shape: Sequence[str]) -> None:
        self.add_port(
            self.port_name(array), self.definitions.type_name(array.type.leaf), direction, shape, array
        )

    def port_name(self, array: Variable) -> str:
        return self.port_names.get(array) or self.scope.name(array)

    def needs_origin(self, array: Variable) -> bool:
        return may_point_inside(self.nest.names, array) and may_reach_below(self.nest, array)

    def origins(self) -> list[str]:
        """The declarations of the pointers below which the body may reach."""
        nest, scope, lines = self.nest, self.scope, []
        for array, name in list(scope.used.items()):
            if array in nest.arrays and array not in self.made.shapes and self.needs_origin(array):
                self.port_names[array] = scope.fresh(f"{name}_all")
                self.made.origins.add(array)
                origin = self.scalar(f"{name}_origin", origin_of(nest.names, array))
                of = "const " * (not nest.is_written(array)) + self.printer.type(array.type.leaf)
                lines.append(f"{of} *{name} = {self.port_names[array]} + {origin};")
        return lines

    def add_whole_arrays(self, others: Sequence[Variable]) -> list[str]:
        """For all that the body still names, which include those that it only points into."""
        run = self.nest.run
        arrays = [
            each
            for each in self.scope.used
            if self.is_outer(each) and (each.type.is_address or run.is_boxed(each))
        ]
        for array in (each for each in arrays if each not in others):
            if array not in self.nest.arrays:
                raise RefusedError(f"it uses '{array.spelled}' without reading or writing an element")
            length = self.made.parameter(
                self.scope.fresh(f"{self.scope.name(array)}_length"), "int64", Length(array)
            )
            self.add_array(array, "inout" if self.nest.is_written(array) else "in", [length])
        return [self.port_name(each) for each in arrays if each not in others]

    def is_outer(self, variable: Variable) -> bool:
        run = self.nest.run
        counters = (*(each.counter for each in self.nest.heads), *(each[2] for each in run.windows.values()))
        own = (*run.private, *(each.variable for each in counters))
        return variable not in self.nest.names.inner and variable not in own

    def body(
        self,
        targets: Sequence[str],
        guard: str = "",
        values: Mapping[Head, str] | None = None,
        around: tuple[Sequence[str], Sequence[str]] = ((), ()),
    ) -> str:
        """`targets` are where the partial results go. Without `values`, a counter follows from its index.

        `around` are the lines that begin and end an iteration.
        """
        nest, printer, scope = self.nest, self.printer, self.scope
        printer.marks = {site: marks for each in self.partials for site, marks in each.marks.items()}
        printer.dropped = needless_statements(nest, printer.replaced, list(scope.used))
        printer.leaves_by_return = not (self.partials or around[1])
        lines = printer.lines(nest.body, nest.loop.start)
        if not printer.leaves_by_return and any(
            each.kind == "continue" and jump_target(each) is nest.heads[-1].loop for each in nest.body.walk()
        ):
            lines = [
                "do {  // so that continue ends the iteration",
                *(_PAD + line for line in lines),
                "} while (0);",
            ]
        own = []
        for variable in (each for each in nest.scalars.private if each in scope.used):
            own.append(f"{' '.join(printer.declarator(variable))}{printer.start_of(variable)};")
        counters = [self.counter(head, values) for head in nest.heads if head.variable in scope.used]
        if guard and self.partials:
            lines = [f"if ({guard}) {{", *(_PAD + line for line in lines), "}"]
        opening = [f"if (!({guard})) return;"] * bool(guard and not self.partials) + [
            line for each in self.partials for line in each.opening()
        ]
        closing = [
            line for each, target in zip(self.partials, targets, strict=True) for line in each.closing(target)
        ]
        for variable, name in list(scope.used.items()):
            is_value = variable.type.is_number and not (
                nest.run.is_boxed(variable) or variable in nest.arrays
            )
            if self.is_outer(variable) and is_value and variable.type.is_complex:
                own.append(self.complex_value(variable))
            elif self.is_outer(variable) and is_value:
                self.scalars[self.made.parameter(name, variable.type.name, variable)] = variable.type.name
        for variable, name in (pair for each in self.partials for pair in each.starts.items()):
            self.scalars[self.made.parameter(name, variable.type.name, variable)] = variable.type.name
        return "\n".join(
            [
                *scope.constant_lines,
                *self.origins(),
                *counters,
                *opening,
                *own,
                *around[0],
                *lines,
                *around[1],
                *closing,
            ]
        )

    def complex_value(self, variable: Variable) -> str:
        name, of, lane = self.scope.name(variable), variable.type.name, f"float{4 * variable.type.size}"
        parts = [
            self.made.parameter(self.scope.fresh(f"{name}_{part}"), lane, Part(variable, part))
            for part in ("real", "imag")
        ]
        self.scalars |= dict.fromkeys(parts, lane)
        return f"const {of} {name} = {of}({', '.join(parts)});"

    def counter(self, head: Head, values: Mapping[Head, str] | None) -> str:
        name, of, value = (
            self.scope.name(head.variable),
            SCALARS[head.variable.type.name].c,
            self.indices[head],
        )
        if not values and not head.is_plain:
            first, step = (
                self.scalar(f"{name}_first", head.first),
                self.scalar(f"{name}_step", head.step * head.counter.direction),
            )
            moved = value if step == "1" else f"{step} * {value}"
            value = f"({first} {'+' if head.counter.direction > 0 else '-'} {moved})"
        return f"const {of} {name} = {f'({of})' * (of != 'long long')}{value};"

    def add_parts(self, shape: Sequence[str]) -> None:
        self.parts = {each: self.add_port(each.port, each.type, "out", shape, None) for each in self.partials}

    def custom(self) -> mm.Kernel:
        nest, order = self.nest, thread_order(self.nest)
        counts = dict(zip(nest.heads, self.counts(nest.heads), strict=True))
        self.scalars |= {name: "int64" for name in counts.values() if name.isidentifier()}
        position = ""
        for head in nest.heads:
            position = (
                f"{f'({position})' if '+' in position else position} * {counts[head]} + " * bool(position)
                + self.indices[head]
            )
        add_slices(self, position, list(counts.values()))
        copies = kept_copies(self, list(counts.values()))
        body = self.body([f"{each.port}[{position}]" for each in self.partials], around=copies)
        self.add_whole_arrays([FAILED, *(writes[0].array for writes in nest.scratch.kept.values())])
        if FAILED in self.scope.used:
            self.add_port(self.scope.name(FAILED), "int32", "inout", ["1"], FAILED_LINE)
        self.add_parts(list(counts.values()))
        return mm.CustomKernel(
            range=", ".join(counts[each] for each in order),
            indices=", ".join(self.indices[each] for each in order),
            body=body,
        )

    def map(self, elements: Sequence[Variable]) -> mm.Kernel:
        nest, shape = self.nest, self.counts(self.nest.heads)
        self.printer.replaced = {
            each.node: self.scope.name(array) for array in elements for each in nest.arrays[array]
        }
        for array in elements:
            self.add_array(
                array,
                "in" if not nest.is_written(array) else "out" if is_overwritten(nest, array) else "inout",
                shape,
            )
            self.made.shapes[array] = [count_of(head.counter) for head in nest.heads]
        self.add_parts(shape)
        body = self.body([each.port for each in self.partials])
        return mm.Map(
            indices=", ".join(self.indices.values()),
            body=body,
            whole=", ".join(self.add_whole_arrays(elements)),
        )

    def stencil(self, grid: Grid) -> mm.Kernel:
        nest, scope = self.nest, self.scope
        shape = [self.term(f"{axis.head.variable.name}_extent", axis.size) for axis in grid.axes]
        edges, tests = self.edges(grid)
        is_whole = all(axis.is_whole for axis in grid.axes) and "fixed" not in edges
        targets = {}
        for array in (each for each in grid.fields if each not in self.successors):
            is_written = nest.is_written(array) or array in self.successors.values()
            is_out = is_whole and nest.is_written(array) and is_overwritten(nest, array)
            self.add_array(array, "out" if is_out else "inout" if is_written else "in", shape)
            self.made.shapes[array] = [axis.size for axis in grid.axes]
            targets[array] = scope.name(array) if is_out else next_name(scope.name(array))
        scope.taken.update(targets.values())
        self.printer.spells_windows = True
        self.printer.replaced = {
            grid.elements[access]: targets[self.successors.get(access.array, access.array)]
            if nest.is_written(access.array)
            else f"{scope.name(access.array)}({', '.join(spelled(each, scope.name) for each in offsets)})"
            for access, offsets in grid.offsets.items()
        }
        self.add_parts(shape)
        named = {each: scope.used.pop(each) for each in grid.fields if each in scope.used}
        body = self.body([each.port for each in self.partials], " && ".join(tests), self.indices)
        if still := next((each for each in grid.fields if each in scope.used), None):
            raise RefusedError(f"'{still.spelled}' is also used through a pointer")
        whole = self.add_whole_arrays(grid.fields)
        scope.used |= named
        indices = ", ".join(self.indices[axis.head] for axis in grid.axes)
        return mm.Stencil(
            indices=indices,
            edges=", ".join(edges if len(set(edges)) > 1 else edges[:1]),
            body=body,
            whole=", ".join(whole),
        )

    def edges(self, grid: Grid) -> tuple[list[str], list[str]]:
        """Fixed edges skip what the loop does, if the farthest neighbours are always read. Or a test does."""
        edges, tests = [], []
        for number, axis in enumerate(grid.axes):
            always = {
                offsets[number].constant
                for access, offsets in grid.offsets.items()
                if access.is_unconditional
            } | {0}
            is_plain = not (axis.edge or self.partials or axis.is_whole)
            if is_plain and axis.is_interior and {-axis.below, axis.above} <= always:
                edges.append("fixed")
                continue
            edges.append(axis.edge or "constant")
            index, name = self.indices[axis.head], axis.head.variable.name
            tests += [f"{index} >= {self.scalar(f'{name}_first', axis.first)}"] * (axis.first.constant != 0)
            tests += (
                [f"{index} <= {self.scalar(f'{name}_last', axis.last)}"] if axis.last + 1 != axis.size else []
            )
        return edges, tests
