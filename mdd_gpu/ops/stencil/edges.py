"""Resolves a stencil's `edges` and its rules to one edge for each side of each field."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.ir.types import BOOL, Type
from mdd_gpu.ops.stencil.geometry import INNER, ZERO, side_name
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import suggestion
from mdd_gpu.support.naming import unique_name

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_PLAIN = ("fixed", "constant", "clamped", "mirrored", "periodic", "symmetric", "antisymmetric")
_WITH_A_VALUE = ("value", "flux", "antisymmetric")
_REPEATING = ("clamped", "mirrored", "periodic", "symmetric")  # which only show other cells
_WALLS = "mask"
Side = tuple[int, int]  # an axis, and 0 for its low side or 1 for the high one


class EdgeResolver:
    def __init__(
        self,
        resolver: KernelResolver,
        kernel: mm.Stencil,
        update: ir.Function,
        shortfalls: Mapping[ir.Port, tuple[int, ...]],
        mask: ir.Port | None,
    ) -> None:
        self.resolver, self.kernel, self.update = resolver, kernel, update
        self.shortfalls, self.mask, self.rank = shortfalls, mask, len(resolver.shape)
        self.fields = {field.name: field for field in shortfalls}
        self.all_sides: list[Side] = list(product(range(self.rank), (0, 1)))
        self.edges: dict[tuple[ir.Port, Side], ir.Edge] = {}
        self.walls: dict[ir.Port, ir.Edge] = {}

    def resolve(self) -> tuple[dict[ir.Port, tuple[tuple[ir.Edge, ir.Edge], ...]], dict[ir.Port, ir.Edge]]:
        """The edges of the grid, and those of obstacles."""
        kinds = self.kinds_of_axes()
        for field, side in product(self.fields.values(), self.all_sides):
            self.edges[field, side] = self.unnamed(field, kinds[side[0]]) or ir.Edge(kinds[side[0]])
        for rule in self.kernel.edgeRules:
            self.apply(rule)
        for field in (field for field in self.fields.values() if self.is_shown(field) and field.type is BOOL):
            if "antisymmetric" in kinds and any(
                self.edges[field, s].kind == "antisymmetric" for s in self.all_sides
            ):
                self.resolver.refuse(f"'{field.name}' is bool, so it has no other sign", "edges")
        for axis in range(self.rank):
            self.check_periodic(axis)
        return {
            field: tuple(
                (self.edges[field, (axis, 0)], self.edges[field, (axis, 1)]) for axis in range(self.rank)
            )
            for field in self.fields.values()
        }, {field: edge for field, edge in self.walls.items() if edge.kind != "fixed"}

    def refuse(self, rule: mm.Edge, feature: str, message: str) -> None:
        self.resolver.report.add(rule, "pattern", message, feature=feature)

    def is_shown(self, field: ir.Port) -> bool:
        return field.reads and field is not self.mask

    def unnamed(self, field: ir.Port, kind: str) -> ir.Edge | None:
        """What an edge for all fields means for the mask: beyond the grid are no obstacles of its own."""
        return ZERO if field is self.mask and kind not in _REPEATING else None

    def kinds_of_axes(self) -> list[str]:
        names, rank = lexer.split_names(self.kernel.edges) or ["fixed"], self.rank
        problems = [
            f"'{name}' needs a value, so it takes an edge of its own, as in: edge {name}(1) sides(x_low)"
            if name in _WITH_A_VALUE
            else f"there is no edge '{name}'{suggestion(name, _PLAIN)}"
            for name in names
            if name not in _PLAIN
        ]
        if not problems and len(names) not in (1, rank):
            problems = [f"it has {rank} {'axis' if rank == 1 else 'axes'}, but edges names {len(names)}"]
        for message in problems:
            self.resolver.refuse(message, "edges")
        return ["fixed"] * rank if problems else names * (rank // len(names))

    def apply(self, rule: mm.Edge) -> None:
        kind, named = rule.kind.name, self.fields_of(rule)
        sides, has_walls = self.sides_of(rule)
        if not self.check_value(rule, named):
            return
        functions: dict[Type, ir.Function] = {}
        chosen = named or list(self.fields.values())
        shown = [field for field in chosen if field.reads and (named or field is not self.mask)]
        types = {field.type for field in shown}
        for field in chosen:
            edge = ir.Edge(kind)
            if field not in shown:
                edge = self.unnamed(field, kind) or edge
            elif field.type is BOOL and kind in ("flux", "antisymmetric"):
                self.refuse(rule, "fields", f"'{field.name}' is bool, so its edge cannot be {kind}")
            elif rule.value.strip():
                if field.type not in functions:
                    functions[field.type] = self.function(rule, field.type, is_shared=len(types) > 1)
                edge = ir.Edge(kind, functions[field.type])
            self.edges |= {(field, side): edge for side in sides}
            if has_walls and self.is_shown(field):
                self.walls[field] = edge

    def fields_of(self, rule: mm.Edge) -> list[ir.Port]:
        names = lexer.split_names(rule.fields)
        for name in names:
            if name not in self.fields:
                self.refuse(rule, "fields", f"'{name}' is no field{suggestion(name, self.fields)}")
        return [self.fields[name] for name in names if name in self.fields]

    def sides_of(self, rule: mm.Edge) -> tuple[list[Side], bool]:
        """And whether it is for the walls of obstacles."""
        known = {side_name(self.rank, *side): [side] for side in self.all_sides}
        known |= {letter: [(axis, 0), (axis, 1)] for axis, letter in enumerate("zyx"[-self.rank :])}
        names = lexer.split_names(rule.sides)
        for name in names:
            if name not in (*known, _WALLS):
                self.refuse(
                    rule, "sides", f"there is no side '{name}'; there are {', '.join(known)} and {_WALLS}"
                )
        if _WALLS in names and not self.kernel.mask.strip():
            self.refuse(rule, "sides", "the stencil has no mask")
        elif _WALLS in names and rule.kind.name in ("mirrored", "periodic"):
            self.refuse(rule, "kind", f"the wall of an obstacle cannot be {rule.kind.name}")
        sides = [side for name in names for side in known.get(name, ())]
        return sides if names else self.all_sides, _WALLS in names and self.mask is not None

    def check_value(self, rule: mm.Edge, named: Sequence[ir.Port]) -> bool:
        kind, has_value = rule.kind.name, bool(rule.value.strip())
        words = ["", *(token.text for token in lexer.code_tokens(rule.value))]
        cells = {
            *self.fields,
            *(next_name(field.name) for field in self.fields.values() if field.reads and field.writes),
        }
        read = [
            word for before, word in pairwise(words) if word in cells - {INNER} and before not in (".", "->")
        ]
        unread = [field.name for field in named if not field.reads]
        if has_value and kind not in _WITH_A_VALUE:
            self.refuse(rule, "value", f"a {kind} edge takes no value; value, flux and antisymmetric do")
        elif not has_value and kind in ("value", "flux"):
            self.refuse(rule, "value", f"it needs a value, as in {kind}(1)")
        elif "\n" in rule.value.strip():
            self.refuse(rule, "value", "its value must be on one line; call a function for more")
        elif read:
            message = f"it cannot use the field '{read[0]}'; the cell inside the edge is {INNER}"
            self.refuse(rule, "value", message)
        elif has_value and unread:
            self.refuse(rule, "fields", f"'{unread[0]}' is only written, so nothing would read this value")
        else:
            return True
        return False

    def function(self, rule: mm.Edge, of: Type, *, is_shared: bool) -> ir.Function:
        """One that fields of several types share is generic in that type."""
        resolver, choices = self.resolver, self.resolver.choices
        if is_shared:
            name = unique_name(
                "Inner", [*resolver.taken, *dict(choices.types), *resolver.values.struct_names]
            )
            choices = replace(choices, types=(*choices.types, (name, of)))
        taken = [given for given in self.update.parameters if given.passing in ("read", "scalar")]
        if any(token.text == INNER for token in lexer.code_tokens(rule.value)):
            if INNER in resolver.taken:
                self.refuse(rule, "value", f"'{INNER}' is the cell inside the edge here; rename the other")
            else:
                taken.insert(0, ir.FunctionParameter("", INNER, "", of, "constant"))
        words = [self.kernel.name, *lexer.split_names(rule.fields)[:1], *lexer.split_names(rule.sides)[:1]]
        return ir.Function(
            *(resolver.report.keys[rule], "_".join(words), "", of, tuple(taken)),
            body=rule.value.strip(),
            role="edge",
            feature="value",
            is_expression=True,
            choices=choices,
        )

    def check_periodic(self, axis: int) -> None:
        read = [(field, (axis, end)) for field in self.fields.values() if field.reads for end in (0, 1)]
        others = [(field, side) for field, side in read if self.edges[field, side].kind != "periodic"]
        if len(others) == len(read):
            return
        letter = "zyx"[-self.rank :][axis]
        if others:
            field, side = others[0]
            self.resolver.refuse(
                f"{letter} is periodic, which holds for both sides and all fields, but "
                f"'{field.name}' has another edge at {side_name(self.rank, *side)}",
                "edges",
            )
        elif short := [field.name for field, by in self.shortfalls.items() if by[axis]]:
            self.resolver.refuse(
                f"{letter} is periodic, so it has as many faces as cells, "
                f"but '{short[0]}' is shorter along it",
                "edges",
            )
