"""What decides how a stencil is best run."""

from __future__ import annotations

from dataclasses import dataclass

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import round_up
from mdd_gpu.support import lexer

Triple = tuple[int, int, int]  # along z, y and x. A grid of two axes has z and x, and one of one axis has x.
_EFFECTS = frozenset({"printf"})
_RISKS = frozenset({"__assert", "__trap", "memcpy", "memset", "__ldg"})


def as_triple(values: tuple[int, ...], absent: int) -> Triple:
    *slower, x = values
    z, y = [*slower, absent, absent][:2]
    return z, y, x


@dataclass(frozen=True)
class Traits:
    below: tuple[int, ...]  # how far it reads along each axis
    above: tuple[int, ...]
    is_star: bool  # whether every neighbour lies along one axis
    is_harmless: bool  # whether it can be run on values that mean nothing
    has_effects: bool
    operations: int
    reads: int  # of neighbours
    read_sizes: tuple[int, ...]  # of the fields' elements
    written_sizes: tuple[int, ...]
    cell_bytes: int  # of a struct of the fields that are read

    @property
    def rank(self) -> int:
        return len(self.below)

    @property
    def reach(self) -> Triple:
        return as_triple(tuple(map(max, self.below, self.above)), 0)


def traits_of(program: ir.Program, kernel: ir.Stencil) -> Traits:
    found, names = program.facts_of(kernel.update).neighbourhood, program.library_of(kernel.update)
    offsets = [(0,) * len(kernel.shape), *(each for cells in found.offsets.values() for each in cells)]
    calls_are_harmless = not any(
        program.facts_of(each).has_loop
        or each in program.functions_reached([each])
        or any(parameter.passing != "value" for parameter in each.parameters)
        or any(token.text in ("[", "/", "%", "goto") for token in lexer.code_tokens(each.body))
        for each in program.functions_reached([kernel.update])
    )
    has_effects = any(name in _EFFECTS or name.startswith("atomic") for name in names)
    read_sizes, end = tuple(each.type.size for each in kernel.fields if each.reads), 0
    for size in read_sizes:
        end = round_up(end, size) + size
    return Traits(
        below=tuple(-min(axis) for axis in zip(*offsets, strict=True)),
        above=tuple(max(axis) for axis in zip(*offsets, strict=True)),
        is_star=all(sum(map(bool, each)) <= 1 for each in offsets),
        is_harmless=found.is_harmless and calls_are_harmless and not (has_effects or names & _RISKS),
        has_effects=has_effects,
        operations=max(found.operations - len(offsets) + 1, 1),
        reads=len(offsets) - 1,
        read_sizes=read_sizes,
        written_sizes=tuple(each.type.size for each in kernel.fields if each.writes),
        cell_bytes=round_up(end, max(read_sizes)),
    )
