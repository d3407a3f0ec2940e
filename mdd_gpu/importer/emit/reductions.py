"""How the reductions of a nest are spelled: in an iteration, in a Reduce kernel, and on the host."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.c_text import number
from mdd_gpu.importer.emit.printing import Printer
from mdd_gpu.importer.recognize.scalars import Reduction
from mdd_gpu.importer.recognize.updates import Pick
from mdd_gpu.importer.source.syntax import BOOL, CType, Node, Variable
from mdd_gpu.ir.types import SCALARS

READY = {"+": mm.Operator.SUM, "*": mm.Operator.PRODUCT}


def neutral_of(operator: str, of: CType) -> str:
    if operator in ("fmin", "fmax"):
        return number(math.nan, of)[0]
    if operator in ("min", "max"):
        ends = (
            (-math.inf, math.inf)
            if of.kind == "float"
            else (0, 1)
            if of.kind == "bool"
            else SCALARS[of.name].bounds
        )
        return number(ends[operator.endswith("min")], of)[0]
    ones = 1 if of.kind == "bool" else SCALARS[of.name].bounds[1] if of.is_unsigned else -1
    return number({"*": 1, "&&": 1, "&": ones}.get(operator, 0), of)[0]


def combined(reduction: Reduction, a: str, b: str) -> str:
    operator = reduction.operator
    if operator in ("fmin", "fmax"):
        return f"{operator}{'f' * (reduction.variables[0].type.size == 4)}({a}, {b})"
    if operator in ("min", "max"):
        return (reduction.pick or Pick("<" if operator == "min" else ">")).spelled(a, b)
    return f"{a} {operator} {b}"


def _on_host(of: CType) -> str:
    """A model's complex numbers are aligned as a whole, and C's only as their parts."""
    return f"__attribute__((aligned({of.size}))) {of.spelling}" if of.is_complex else of.spelling


class Partial:
    """What one iteration adds to some reductions: a number, or else a struct.

    `m = m > x ? m : x` forgets at each NaN all that came before. So its part also says whether it has met
    one, and then replaces the parts before it.
    """

    def __init__(self, reductions: Sequence[Reduction], printer: Printer) -> None:
        self.reductions, self.printer, scope = reductions, printer, printer.scope
        self.names = {variable: scope.name(variable) for each in reductions for variable in each.variables}
        self.flags = {
            each: scope.fresh(f"has_{self.names[each.variables[0]]}")
            for each in reductions
            if each.is_flagged
        }
        self.restarts = {
            each: scope.fresh(f"{self.names[each.variables[0]]}_met_nan")
            for each in reductions
            if each.pick and each.pick.takes_nan
        }
        self.starts = {
            v: scope.fresh(f"{self.names[v]}_start")
            for each in reductions
            if each.operator == "select"
            for v in each.variables
        }
        self.fields: list[tuple[str, CType, int | None, str]] = [
            (
                self.names[variable],
                variable.type.leaf,
                each.length,
                neutral_of(each.operator, variable.type.leaf),
            )
            for each in reductions
            for variable in each.variables
        ]
        self.fields += [
            (name, BOOL, None, "false") for name in (*self.flags.values(), *self.restarts.values())
        ]
        self.is_plain = len(self.fields) == 1 and not reductions[0].length
        stem = self.fields[0][0] if self.is_plain else ""
        self.port, self.result = (
            scope.fresh(f"{stem}_part" if stem else "part"),
            scope.fresh(f"{stem}_result" if stem else "result"),
        )
        listed = [(name, of.name, str(length or "")) for name, of, length, _ in self.fields]
        self.type = listed[0][1] if self.is_plain else printer.definitions.struct_with("Results", listed)

    @property
    def marks(self) -> dict[Node, list[str]]:
        """What an iteration does with each of the assignments that count."""
        found: dict[Node, list[str]] = {}
        for reduction, flag in self.flags.items():
            marks, name = [f"{flag} = true"], self.names[reduction.variables[0]]
            if restart := self.restarts.get(reduction):
                marks.append(f"{restart} = {restart} || isnan({name})")
            found |= dict.fromkeys(reduction.sites, marks)
        return found

    def opening(self) -> Iterator[str]:
        starts = {self.names[variable]: name for variable, name in self.starts.items()}
        for name, of, length, neutral in self.fields:
            value = "{" + ", ".join([neutral] * length) + "}" if length else starts.get(name, neutral)
            yield f"{self.printer.type(of)} {name}{f'[{length}]' * bool(length)} = {value};"

    def closing(self, target: str) -> Iterator[str]:
        for name, _, length, _ in self.fields:
            member = target if self.is_plain else f"{target}.{name}"
            yield (
                f"for (int mdd_at = 0; mdd_at < {length}; ++mdd_at) {member}[mdd_at] = {name}[mdd_at];"
                if length
                else f"{member} = {name};"
            )

    def reducer(self, name: str) -> mm.Reduce:
        ports = [
            mm.Port(name="parts", type=self.type),
            mm.Port(name="result", type=self.type, direction=mm.Direction.OUT),
        ]
        made, first = mm.Reduce(name=name, ports=ports), self.reductions[0]
        if self.is_plain and first.operator in READY and self.type != "bool":
            made.operator = READY[first.operator]
            return made
        values = [
            "{" + ", ".join([neutral] * length) + "}" if length else neutral
            for _, _, length, neutral in self.fields
        ]
        made.identity = values[0] if self.is_plain else "{" + ", ".join(values) + "}"
        made.commutative = not any(each.is_ordered for each in self.reductions)
        if self.is_plain:
            made.body = f"return {combined(first, 'a', 'b')};"
            return made
        lines = self._merging(lambda variable: f"both.{self.names[variable]}", "b", in_kernel=True)
        made.body = "\n".join([f"{self.type} both = a;", *lines, "return both;"])
        return made

    def on_host(self, place: Callable[[Variable], str]) -> list[str]:
        """Statements that take the result into the user's variables."""
        return self.merged(place, self.result)

    def merged(self, place: Callable[[Variable], str], result: str) -> list[str]:
        return list(self._merging(place, result, in_kernel=False))

    def _merging(self, place: Callable[[Variable], str], other: str, *, in_kernel: bool) -> Iterator[str]:
        def theirs(variable: Variable) -> str:
            return other if self.is_plain else f"{other}.{self.names[variable]}"

        for each in self.reductions:
            first = each.variables[0]
            if not each.is_flagged:
                a, b = (text + "[at]" * bool(each.length) for text in (place(first), theirs(first)))
                head = f"for (int at = 0; at < {each.length}; ++at) " * bool(each.length)
                yield f"{head}{a} = {combined(each, a, b)};"
                continue
            test, flag = f"{other}.{self.flags[each]}", f"both.{self.flags[each]}"
            if in_kernel and each.operator == "select":
                better = f"{theirs(first)} {each.sign} {place(first)}"
                if each.tie:
                    tied, sign = each.tie
                    is_level = f"{theirs(first)} == {place(first)}"
                    better += f" || ({is_level} && {theirs(tied)} {sign} {place(tied)})"
                test += f" && (!{flag} || {better})"
            yield f"if ({test}) {{"
            restart, both = self.restarts.get(each), combined(each, place(first), theirs(first))
            if each.is_selection:
                yield from (f"    {place(variable)} = {theirs(variable)};" for variable in each.variables)
            elif restart:
                yield f"    {place(first)} = {other}.{restart} ? {theirs(first)} : ({both});"
            else:
                yield f"    {place(first)} = {both};"
            if restart and in_kernel:
                yield f"    both.{restart} = both.{restart} || {other}.{restart};"
            yield from [f"    {flag} = true;"] * in_kernel
            yield "}"

    def declaration(self) -> str:
        """Of the result, in C."""
        if self.is_plain:
            return f"{_on_host(self.fields[0][1])} {self.result};"
        members = " ".join(
            f"{_on_host(of)} {name}{f'[{length}]' * bool(length)};" for name, of, length, _ in self.fields
        )
        return f"struct {{ {members} }} {self.result};"
