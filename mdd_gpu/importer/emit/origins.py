"""Pointers below which a loop may reach, as in `u[-1]`. A kernel gets the array and their origin."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from mdd_gpu.importer.analysis.dependence import extent_term, flat_index, has_row_pointers
from mdd_gpu.importer.analysis.extents import extent_of
from mdd_gpu.importer.analysis.terms import Term, parameter
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.recognize.grids import Grid
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LONG, Node, RefusedError, Variable

_moved = WeakKeyDictionary[Program, dict[str, bool]]()


def may_point_inside(names: Names, array: Variable) -> bool:
    """Whether the program makes such pointers at all. If not, its kernels stay plain."""
    is_pointer = array.type.kind == "pointer" or has_row_pointers(array)
    return is_pointer and array.type.leaf.name in _moved_pointers(names.program)


def checked_grid(nest: Nest, grid: Grid) -> Grid:
    """A stencil takes its whole grid, from the pointers on. Cells that it skips may be another array's."""
    moved, slowest = _moved_pointers(nest.names.program), grid.axes[0]
    starts_late = slowest.first.offset > slowest.below or any(a.first.constant is None for a in grid.axes)
    # The starts of a sparse matrix's rows make the grid one cell longer than the result.
    neighbours = (access for access, offsets in grid.offsets.items() if any(each.parts for each in offsets))
    is_sparse = all(access.array.type.leaf.kind == "int" for access in neighbours) and any(
        not subscript.is_known for access in nest.run.accesses for subscript in access.subscripts
    )
    for array in (each for each in grid.fields if may_point_inside(nest.names, each)):
        if (starts_late and moved[array.type.leaf.name]) or (is_sparse and nest.is_written(array)):
            raise RefusedError(f"its grid might reach beyond '{array.spelled}', into another array")
    return grid


def may_reach_below(nest: Nest, array: Variable) -> bool:
    has_rows, moved = has_row_pointers(array), _moved_pointers(nest.names.program)
    accesses, parallel = nest.arrays[array], [head.counter for head in nest.heads]
    axes = [[(access, flat_index(nest.names, access)) for access in accesses]]
    if has_rows:
        rank = len(array.type.layers) - 1
        axes = [[(access, access.subscripts[axis]) for access in accesses] for axis in range(rank)]
    for indices in axes:
        extent = extent_of(indices, parallel)
        lows = [low.constant for low in extent.lows]
        if not extent.is_bounded or any(low is None or low < 0 for low in lows):
            return True
        if moved[array.type.leaf.name] and not has_rows and 0 not in lows:
            return True
    return False


def origin_of(names: Names, array: Variable) -> Term:
    """The place of the program's pointer in the array that the routine gets."""
    row, column = (
        parameter(array.derive(f"{array.name}_{field}", LONG, "pitch", field))
        for field in ("origin_row", "origin")
    )
    return (
        row * extent_term(names, array, len(array.type.layers) - 2) + column
        if has_row_pointers(array)
        else column
    )


def _moved_pointers(program: Program) -> dict[str, bool]:
    """The types of arrays that a pointer may point into, and whether it may also point before one."""
    if program not in _moved:
        found = _moved[program] = {}
        for node in filter(_makes_a_pointer, program.nodes()):
            name = node.type.leaf.name
            found[name] = found.get(name, False) or _goes_back(node)
            if _goes_back(node) and (cast := node.parent) and cast.kind == "cast" and cast.type.is_address:
                found[cast.type.leaf.name] = True
    return _moved[program]


def _goes_back(pointer: Node) -> bool:
    moved = pointer.children[0] if pointer.kind == "address" else pointer
    offsets = (node for offset in moved.children if offset.type.is_number for node in offset.walk())
    return "-" in pointer.operator or any(
        (node.kind, node.operator) == ("unary", "-") or (node.kind == "number" and (node.value or 0) < 0)
        for node in offsets
    )


def _makes_a_pointer(node: Node) -> bool:
    if not node.type.is_address or (node.parent and node.parent.kind == "index"):
        return False
    if node.kind == "address":
        return node.children[0].kind == "index" and node.children[0].children[1].value != 0
    if node.kind == "index":  # a row of an array
        return node.type.kind == "array" and node.children[1].value != 0
    return node.kind == "step" or node.operator in ("+", "-", "+=", "-=")
