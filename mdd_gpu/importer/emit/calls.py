"""Writes the C function that stands for a loop: it checks what was assumed, and calls the routine."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.imported_calls import labels_of
from mdd_gpu.generate.filters import quoted
from mdd_gpu.importer.analysis.dependence import flat_index, has_row_pointers
from mdd_gpu.importer.analysis.extents import Extent, count_of, extent_of
from mdd_gpu.importer.analysis.sets import Check
from mdd_gpu.importer.analysis.terms import Term, spelled
from mdd_gpu.importer.emit.definitions import Scope
from mdd_gpu.importer.emit.places import plain_name
from mdd_gpu.importer.emit.routines import FAILED_LINE, Given, Interface, Length, Part
from mdd_gpu.importer.emit.weighing import OPERATIONS, Weighing
from mdd_gpu.importer.recognize.grids import Grid
from mdd_gpu.importer.recognize.index_arrays import index_array_of
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.syntax import LONG, CType, RefusedError, Variable
from mdd_gpu.ir.spelling import ENTRY_PREFIX

_WIDTH = 100
_NO_GRID = "its arrays did not form the grid of its stencil"
NEEDING = """#define MDD_NEED(place, test, cause) \\
    if (!(test)) return mdd_refuse(place, cause ", as " #test " did not hold")"""


def listed(opening: str, items: Sequence[str], closing: str, indent: int = 0) -> str:
    """On as few lines as fit, which align after the opening."""
    lines, margin = [opening], " " * (indent + len(opening))
    for number, item in enumerate(items):
        item += "," if number < len(items) - 1 else ""  # noqa: PLW2901
        if number and indent * (len(lines) == 1) + len(lines[-1] + item) >= _WIDTH:
            lines.append(margin + item)
        else:
            lines[-1] += " " * bool(number) + item
    return "\n".join(lines) + closing


class Glue:
    """The function returns 0 if it has done nothing, and the loop is to run on the host."""

    def __init__(self, nest: Nest, scope: Scope, grid: Grid | None) -> None:
        self.nest, self.scope, self.grid = nest, scope, grid
        self.taken: dict[Variable, None] = {}  # the user's variables that it works with
        self.results = [each for reduction in nest.scalars.reductions for each in reduction.variables]
        self.arrays = list(nest.arrays)
        self.table = scope.fresh("arrays")
        self.origins: set[Variable] = set()  # that its routine takes
        self.in_place: dict[Variable, Variable] = {}  # inputs, each with the output that it may be
        self.may_refuse = False
        self.pinned: set[Variable] = set()  # whose place the indices tell, wherever the pointer came from
        self.source_line = f'"{plain_name(nest.loop.file.path.name)}:{nest.loop.line}"'
        self.decline = f"mdd_decline({self.source_line})"
        self.steps: Term | None = None  # how often a time loop runs all of its pieces
        self.pieces: Sequence[Nest] = [nest]  # those of its kernels
        self._kernels: list[mm.Kernel] = []  # of the first routine that it calls
        self._addresses: dict[Variable, str] = {}

    def name(self, variable: Variable) -> str:
        if variable.storage == "pitch":
            owner = next(each for each in self.arrays if variable in each.derived.values())
            return f"{self.entry(owner)}.{variable.text}"
        self.taken[variable] = None
        return self.scope.name(variable)

    def term(self, term: Term) -> str:
        return spelled(term, self.name)

    def address(self, variable: Variable) -> str:
        if variable.type.is_address:
            return self.name(variable)
        if variable.storage == "register":
            raise RefusedError(f"'{variable.name}' is needed after the loop, and is declared register")
        if variable not in self._addresses:
            self._addresses[variable] = self.scope.fresh(f"{self.scope.name(variable)}_at")
        return self._addresses[variable]

    def place(self, variable: Variable) -> str:
        return self.address(variable) if variable.type.is_address else f"*{self.address(variable)}"

    def entry(self, array: Variable) -> str:
        return f"{self.table}[{self.arrays.index(array)}]"

    def call(self, made: Interface, more: Sequence[str] = ()) -> str:
        def value(given: Given) -> str:
            if isinstance(given, Part):
                return f"__{given.name}__ {self.name(given.variable)}"
            return (
                f"{self.entry(given.array)}.length"
                if isinstance(given, Length)
                else self.term(given)
                if isinstance(given, Term)
                else self.name(given)
            )

        self._kernels = self._kernels or made.kernels
        buffers = [
            f"&{each}" if isinstance(each, str) else f"{self.entry(each)}.data" for each in made.buffers
        ]
        labels = labels_of(made.routine, list(self.scope.definitions.structs.values()))
        pairs = zip(labels, (*buffers, *map(value, made.values), *more), strict=True)
        arguments = ",".join(f"\n        /* {label} */ {text}" for label, text in pairs)
        call = f"{ENTRY_PREFIX}{made.routine.name}({arguments});"
        if FAILED_LINE not in made.buffers:
            return call
        lines = [
            f"int {FAILED_LINE} = 0;",
            call,
            f"mdd_check_assertions(&{FAILED_LINE}, {self.source_line});",
        ]
        return "\n    ".join(lines)

    def tests(self, needs: Iterable[Term]) -> list[str]:
        tightest = {each - each.offset: each for each in sorted(needs, key=lambda each: -each.offset)}
        return [
            f"{self.term(rest * -1)} <= {each.offset}"
            if all(factor < 0 for _, factor in rest.parts)
            else f"{self.term(rest)} >= {-each.offset}"
            for rest, each in tightest.items()
            if rest.parts or each.offset < 0
        ]

    def extreme(self, function: str, terms: Sequence[Term]) -> str:
        return (
            self.term(terms[0])
            if len(terms) == 1
            else f"{function}({self.term(terms[0])}, {self.extreme(function, terms[1:])})"
        )

    def describe(self, array: Variable, shape: Sequence[Term], needs: list[Term], *, is_written: bool) -> str:
        """An mdd_array."""
        nest, parallel = self.nest, [each.counter for each in self.nest.heads]
        accesses, fields = nest.arrays[array], {"size": str(array.type.leaf.size)}
        flags = ["MDD_WRITTEN"] * is_written + ["MDD_ALIGNED"] * _holds_complex(array.type.leaf)
        if not array.type.is_address:
            self.may_refuse |= bool(array.root and array.root.type.is_address)
            size, joined = array.type.size, " | ".join([*flags, "MDD_CERTAIN"])
            rest = f".size = {size}, .known = {size}, .flags = {joined}, .name = {quoted(array.spelled)}"
            return f"{{{self.address(array)}, {rest}}}"
        extent = extent_of(
            (
                (each, each.subscripts[-1] if has_row_pointers(array) else flat_index(nest.names, each))
                for each in accesses
            ),
            parallel,
        )
        if self.grid and array in self.grid.fields and (not extent.is_bounded or extent.certainty is None):
            whole = shape[-1] if has_row_pointers(array) else _product(shape)
            extent = Extent(
                [Term()],
                [whole - 1],
                certainty=[]
                if all(each.is_whole for each in self.grid.axes) and any(a.is_unconditional for a in accesses)
                else None,
            )
        if has_row_pointers(array):
            rows = extent_of(((each, each.subscripts[0]) for each in accesses), parallel)
            if shape:
                rows = Extent([Term()], [shape[0] - 1])
            flags += ["MDD_ROWS", *["MDD_ANY_ROW"] * (not rows.is_bounded)]
            fields |= (
                {
                    "low_row": self.extreme("mdd_min", rows.lows),
                    "high_row": self.extreme("mdd_max", rows.highs),
                }
                if rows.is_bounded
                else {}
            )
            needs += rows.needs
            fields |= self.inner_tables(array, shape, needs)
        if array in self.origins:
            flags.append("MDD_BELOW")
        is_named = (
            array.type.kind == "array"
            and not has_row_pointers(array)
            and (array.type.size or array.type.length_text)
        )
        if is_named:
            fields["known"] = (
                str(array.type.size)
                if array.type.size
                else self.name(
                    array.derive(f"{array.name}_bytes", LONG, "expression", f"sizeof {array.spelled}")
                )
            )
        self.may_refuse |= not is_named or bool(array.root and array.root.type.is_address)
        if extent.is_bounded and not (is_named and self.tests(extent.needs)):
            fields |= {
                "low": self.extreme("mdd_min", extent.lows),
                "high": self.extreme("mdd_max", extent.highs),
            }
            needs += extent.needs
            if extent.certainty is not None and not is_named:
                tests = self.tests(extent.certainty)
                flags.append(f"({' && '.join(tests)} ? MDD_CERTAIN : 0)" if tests else "MDD_CERTAIN")
                starts_there = Term() in extent.lows or (array in self.origins and not shape)
                if starts_there and not (tests or has_row_pointers(array)):
                    self.pinned.add(array)
        else:
            flags.append("MDD_ANYWHERE")
            if not shape and (indices := index_array_of(nest, array)):
                fields["indices"] = str(self.arrays.index(indices.array) + 1)
                flags += ["MDD_UP_TO"] if indices.holds_ends else []
        fields |= (
            {"wanted": self.term(shape[-1] if has_row_pointers(array) else _product(shape))} if shape else {}
        )
        fields |= {"flags": " | ".join(flags)} if flags else {}
        if array in self.in_place:
            fields["may_be"] = str(self.arrays.index(self.in_place[array]) + 1)
        fields["name"] = quoted(array.spelled)
        return listed(
            "{",
            [self.name(array), *(f".{name} = {value}" for name, value in fields.items() if value != "0")],
            "}",
            8,
        )

    def inner_tables(self, array: Variable, shape: Sequence[Term], needs: list[Term]) -> dict[str, str]:
        """The fields for the tables of pointers between the first and the rows."""
        tables, parallel = [], [each.counter for each in self.nest.heads]
        for axis in range(1, len(array.type.layers) - 2):
            extent = extent_of(((each, each.subscripts[axis]) for each in self.nest.arrays[array]), parallel)
            if shape:
                tables.append(f"{{0, {self.term(shape[axis] - 1)}, .is_exact = 1}}")
            elif extent.is_bounded:
                ends = self.extreme("mdd_min", extent.lows), self.extreme("mdd_max", extent.highs)
                tables.append(f"{{{', '.join(ends)}}}")
                needs += extent.needs
            else:
                tables.append("{.is_anywhere = 1}")
        return {"inner_tables": str(len(tables)), "tables": f"{{{', '.join(tables)}}}"} if tables else {}

    def preparation(
        self, shapes: dict[Variable, Sequence[Term]], written: Iterable[Variable]
    ) -> tuple[dict[str, str], list[str]]:
        """The tests that have to hold, each with what is wrong if it does not, and the table's entries."""
        nest, grid, changed = self.nest, self.grid, set(written)
        needs = {
            "a private array did not fit": nest.scratch.needs,
            _NO_GRID: grid.needs if grid else [],
            "an index might wrap or leave its range": nest.run.ranges.needs,
        }
        entries = []
        for array in self.arrays:
            own = needs.setdefault(f"the indices of '{array.spelled}' had no known bounds", [])
            entries.append(self.describe(array, shapes.get(array, ()), own, is_written=array in changed))
        causes = {test: cause for cause, terms in reversed(needs.items()) for test in self.tests(terms)}
        tests = {
            test: causes[test] for test in self.tests(term for terms in needs.values() for term in terms)
        }
        for check in (*nest.checks, *(grid.checks if grid else ())):
            is_of_nest = check in nest.checks
            tests[self.checked(check)] = (
                "an index might leave its row, or iterations meet" if is_of_nest else _NO_GRID
            )
        return tests, entries

    def checked(self, check: Check) -> str:
        terms = enumerate(check.terms)
        text = check.text.format(
            *(_operand(self.term(term)) if f"{{{n}}}" in check.text else "" for n, term in terms)
        )
        return f"({text})" if "||" in text else text

    def refusal(self, tests: Mapping[str, str]) -> list[str]:
        self.may_refuse |= bool(tests)
        return [
            listed("MDD_NEED(", [self.source_line, test, quoted(cause)], ");", 4)
            for test, cause in tests.items()
        ]

    def counters(self) -> list[str]:
        """The values that they are left with. An inner loop starts only if those around it run."""
        lines = []
        for head in self.nest.live_counters:
            around = self.tests(
                count_of(each.counter) - 1 for each in self.nest.heads[: self.nest.heads.index(head)]
            )
            count, step = self.term(count_of(head.counter)), self.term(head.step)
            moved = f"mdd_max({count}, 0)" + f" * {_operand(step)}" * (step != "1")
            value = f"{self.term(head.first)} + {moved}".removeprefix("0 + ")
            lines.append(
                f"if ({' && '.join(around)}) " * bool(around) + f"{self.place(head.variable)} = {value};"
            )
        return lines

    def function(
        self, name: str, returns: str, before: Sequence[str], entries: Sequence[str], work: Sequence[str]
    ) -> tuple[str, str, list[str]]:
        """Its prototype, its definition, and the arguments for it."""
        aliased = [
            each
            for each in (*self.taken, *self._addresses)
            if each.may_be_aliased and each.type.is_number and each not in self.arrays
        ]
        sections = [each for each in self.results if each.type.is_address]
        entries, opening = list(entries), []
        for variable in dict.fromkeys([*aliased, *sections]):
            is_result = variable in self.results or any(variable is each.variable for each in self.nest.heads)
            length = next(
                (each.length for each in self.nest.scalars.reductions if variable in each.variables), None
            )
            size = variable.type.leaf.size * (length or 1)
            opening.append(
                f"mdd_host_{'writes' if is_result else 'reads'}({self.address(variable)}, {size});"
            )
            flags = "MDD_VALUE" + " | MDD_WRITTEN" * is_result
            rest = f".size = {size}, .flags = {flags}, .name = {quoted(variable.spelled)}"
            entries.append(f"{{{self.address(variable)}, {rest}}}")
            self.may_refuse |= variable in sections or bool(variable.root)
        declared, arguments, results = [], [], {}
        for variable in dict.fromkeys([*self.taken, *self._addresses]):
            own = "long long" if variable.type.kind == "int" else variable.type.spelling
            if variable in self._addresses:
                is_plain = variable.type.is_number and variable not in self.arrays
                const = "const " * (not is_plain or variable.type.is_const)
                of = variable.type.spelling if is_plain else "void"
                declared.append(f"{const}{of} *{self._addresses[variable]}")
                arguments.append(variable.passed_address)
                if not const and not variable.may_be_aliased:
                    results[self._addresses[variable]] = of
                opening += [f"const {own} {self.scope.name(variable)} = *{self._addresses[variable]};"] * (
                    variable in self.taken
                )
            else:
                pointer = f"{variable.type.leaf.spelling} *" if variable in sections else "const void *"
                declared.append(
                    (pointer if variable.type.is_address else f"{own} ") + self.scope.name(variable)
                )
                arguments.append(variable.passed)
        self.nest.names.check_reach([*self.taken, *self._addresses])
        table = (
            [f"mdd_array {self.table}[] = {{", *(f"    {each}," for each in entries), "};"] if entries else []
        )
        named = {*self.taken, *self._addresses}
        weighing = Weighing(
            self.nest, self.pieces, self._kernels, name.removeprefix("mdd_"), named.__contains__, self.steps
        )
        listing = self.table if entries else "0"
        lines = [
            *opening,
            *before,
            *table,
            *weighing.question(self.as_given, listing, len(entries)),
            f"if (!mdd_start({listing}, {len(entries)})) return {self.decline};",
            *work,
        ]
        inner = f"mdd_try_{weighing.name}"
        head = listed(f"{returns} {inner}(", [f"double {OPERATIONS}", *declared], ")")
        parameters = [re.findall(r"\w+", each)[-1] for each in declared]
        gate = _defined(
            listed(f"static inline {returns} {name}(", declared or ["void"], ")"),
            weighing.gate(
                self.as_given, lambda words: listed(f"{inner}(", words, ")", 11), returns, parameters, results
            ),
        )
        record = listed(f"mdd_loop {weighing.record} = {{", weighing.description(), "};")
        prototype = f"extern mdd_loop {weighing.record};\nMDD_RARE\n{head};\n{gate}\n"
        return prototype, f"{record}\n{_defined(head, lines)}", arguments

    def as_given(self, variable: Variable) -> str:
        """In terms of the function's parameters."""
        return f"(*{self._addresses[variable]})" if variable in self._addresses else self.scope.name(variable)

    def for_loop(self, made: Interface) -> tuple[str, str, list[str]]:
        nest = self.nest
        of_heads = self.tests(need for head in nest.heads for need in head.needs)
        before = self.refusal(dict.fromkeys(of_heads, "a counter might wrap or miss its limit"))
        if running := self.tests(count_of(head.counter) - 1 for head in nest.heads):
            when_empty = [*self.counters(), "return 1;"]
            if any(operator in ("&&", "||") for operator, _ in nest.clauses.reductions.values()):
                when_empty = ["return 0;  /* OpenMP makes a logical result 0 or 1 even so */"]
            before += [f"if (!({' && '.join(running)})) {{", *(f"    {line}" for line in when_empty), "}"]
        self.origins = made.origins
        tests, entries = self.preparation(made.shapes, filter(nest.is_written, nest.arrays))
        work = [*(each.declaration() for each in made.partials), self.call(made), "mdd_release();"]
        work += [
            *(line for each in made.partials for line in each.on_host(self.place)),
            *self.counters(),
            "return 1;",
        ]
        return self.function(
            f"mdd_{made.routine.name}", "int", [*before, *self.refusal(tests)], entries, work
        )


def _defined(head: str, lines: Iterable[str]) -> str:
    return "\n".join([f"{head} {{", *(f"    {line}" for line in lines), "}"])


def _holds_complex(of: CType) -> bool:
    return of.is_complex or any(_holds_complex(member.leaf) for _, member, _ in of.members)


def _operand(text: str) -> str:
    return f"({text})" if " " in text or text.startswith("-") else text


def _product(terms: Iterable[Term]) -> Term:
    total = Term.of(1)
    for each in terms:
        total *= each
    return total
