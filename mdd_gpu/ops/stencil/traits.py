"""What decides how a time step is best run."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, pairwise

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import round_up
from mdd_gpu.ops.stencil import geometry
from mdd_gpu.ops.stencil.time_step import Grid, Input, Stage, TimeStep
from mdd_gpu.support import lexer

Triple = tuple[int, int, int]  # along z, y and x. A grid of two axes has z and x, and one of one axis has x.
_EFFECTS = frozenset({"printf"})
_RISKS = frozenset({"__assert", "__trap", "memcpy", "memset", "__ldg"})
_DIVISIONS = ("/", "/=", "%", "%=")
_NOT_ZERO = re.compile(r"[1-9]|\d*\.")  # a number that is positive, or else real
_CALL_COST = 20
_PLAIN_SIGNS = ("+", "-", "*", "+=", "-=", "*=", "<", ">", "<=", ">=", "==", "!=", "?", "&", "|", "^")
_SIGN_COSTS = dict.fromkeys(_PLAIN_SIGNS, 1) | dict.fromkeys(("/", "/=", "%"), 8)


def as_triple(values: Iterable[int], absent: int = 0) -> Triple:
    *slower, x = values
    z, y = [*slower, absent, absent][:2]
    return z, y, x


@dataclass(frozen=True)
class Traits:
    rank: int
    stages: int
    reach: Triple  # of a whole step, to the farther side
    widest: Triple  # the same, of the stage that reaches farthest
    ahead: int  # how far a whole step reads above along z
    is_star: bool  # whether every neighbour lies along one axis
    is_harmless: bool  # whether it can be run on values that mean nothing
    has_harmless_edges: bool
    has_effects: bool
    has_walls: bool
    varies: bool  # from step to step
    is_staggered: bool
    operations: int
    reads: int  # of neighbours
    cell_reads: int  # of the cell itself, by all stages
    read_sizes: tuple[int, ...]  # of the elements that a pass loads
    written_sizes: tuple[int, ...]
    cell_words: int  # the registers for a cell of the grids that are carried
    words_behind: int  # those for the cells below one along z that a step reads
    neighbour_words: int  # the most of a cell that a stage reads from beside it, along y or x
    published_bytes: int  # of a cell, summed over the inputs that are read along y
    cell_bytes: int  # of a struct of those grids


def has_effects(program: ir.Program, function: ir.Part) -> bool:
    return any(name in _EFFECTS or name.startswith("atomic") for name in program.library_of(function))


def _may_fail(program: ir.Program, function: ir.Function) -> bool:
    """Judged by its words alone."""
    words = [token.text for token in lexer.code_tokens(function.body)]
    has_risky_sign = any(
        word in ("[", "goto") or (word in _DIVISIONS and not _NOT_ZERO.match(following))
        for word, following in pairwise([*words, ""])
    )
    return has_risky_sign or program.facts_of(function).has_loop


def _calls_are_harmless(program: ir.Program, function: ir.Function) -> bool:
    return not (has_effects(program, function) or program.library_of(function) & _RISKS) and not any(
        _may_fail(program, callee)
        or callee in program.functions_reached([callee])
        or any(parameter.passing != "value" for parameter in callee.parameters)
        for callee in program.functions_reached([function])
    )


def _is_harmless_edge(program: ir.Program, edge: ir.Edge) -> bool:
    """Of what it is given, only the inner cell can mean nothing."""
    if edge.function is None or not geometry.uses_inner(edge):
        return edge.function is None or not has_effects(program, edge.function)
    return is_safe_anywhere(program, edge.function)


def is_safe_anywhere(program: ir.Program, function: ir.Function) -> bool:
    """Whether no values can make it crash or hang, or do anything but give its result."""
    return _calls_are_harmless(program, function) and not _may_fail(program, function)


def is_harmless(program: ir.Program, stage: Stage) -> bool:
    if isinstance(stage.kernel, ir.Stencil):
        is_plain = program.facts_of(stage.function).neighbourhood.is_harmless
    else:
        is_plain = not _may_fail(program, stage.function)
    walls = (read.wall for read in stage.inputs if read.wall)
    return (
        is_plain
        and _calls_are_harmless(program, stage.function)
        and all(_is_harmless_edge(program, wall) for wall in walls)
    )


def _neighbours(program: ir.Program, stage: Stage) -> int:
    return sum(map(len, program.facts_of(stage.function).neighbourhood.offsets.values()))


def _operations(program: ir.Program, stage: Stage) -> int:
    facts = program.facts_of(stage.function)
    if not isinstance(stage.kernel, ir.Stencil):
        signs = sum(_SIGN_COSTS.get(token.text, 0) for token in lexer.code_tokens(stage.function.body))
        return max(signs + _CALL_COST * len(facts.calls | facts.library), 1)
    walls = sum(2 * len(read.reading.offsets) for read in stage.inputs if read.wall)
    choices = (bool(stage.mask) + 2 * (stage.colour is not None)) * len(stage.outputs)
    return max(facts.neighbourhood.operations - _neighbours(program, stage), 1) + walls + choices


def _words(grids: Iterable[Grid]) -> int:
    return sum(-(-grid.type.size // 4) for grid in grids)


def _held(read: Input) -> Triple:
    return as_triple(map(max, read.reading.held))


def traits_of(program: ir.Program, time_step: TimeStep) -> Traits:
    stages, carried = time_step.stages, time_step.carried
    inputs = [read for stage in stages for read in stage.inputs]
    end = 0
    for grid in carried:
        end = round_up(end, grid.type.size) + grid.type.size
    ahead = as_triple(above for _, above in time_step.reach)[0]
    behind = sum(
        _words([read.grid]) * as_triple(below for below, _ in read.reading.held)[0] for read in inputs
    )
    edges = (edge for read in inputs for edge in chain(*read.reading.edges))
    return Traits(
        rank=time_step.rank,
        stages=len(stages),
        reach=as_triple(map(max, time_step.reach)),
        widest=as_triple(map(max, geometry.combined(stage.reach for stage in stages))),
        ahead=ahead,
        is_star=all(read.reading.is_star for read in inputs),
        is_harmless=all(is_harmless(program, stage) for stage in stages),
        has_harmless_edges=all(_is_harmless_edge(program, edge) for edge in edges),
        has_effects=any(has_effects(program, code) for stage in stages for code in stage.kernel.functions),
        has_walls=any(read.wall for read in inputs),
        varies=any(number.varying for number in time_step.numbers),
        is_staggered=any(any(grid.shortfall) for grid in time_step.grids),
        operations=sum(_operations(program, stage) for stage in stages),
        reads=sum(_neighbours(program, stage) for stage in stages),
        cell_reads=len(inputs),
        read_sizes=tuple(grid.type.size for grid in time_step.grids if grid.is_loaded),
        written_sizes=tuple(grid.type.size for grid in time_step.grids if grid.is_stored and not grid.reduce),
        cell_words=_words(carried),
        words_behind=behind,
        neighbour_words=max(
            _words(read.grid for read in stage.inputs if any(_held(read)[1:])) for stage in stages
        ),
        published_bytes=sum(read.grid.type.size for read in inputs if _held(read)[1]),
        cell_bytes=round_up(end, max((grid.type.size for grid in carried), default=1)),
    )
