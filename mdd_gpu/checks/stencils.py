"""Finds the edges of a stencil that would not do what its author expects."""

from __future__ import annotations

from itertools import compress, product

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.stencil import geometry


def check_edges(report: Report, program: ir.Program) -> None:
    stencils = {kernel.key: kernel for kernel in program.kernels if isinstance(kernel, ir.Stencil)}
    for key, stencil in stencils.items():
        element = report.elements[key]
        assert isinstance(element, mm.Stencil)
        margins = geometry.margins_of(program, stencil, stencil.shortfalls)
        if not (element.edges.strip() or element.edgeRules):
            _check_staggered_results(report, stencil, margins)
        _check_reads(report, program, stencil, geometry.combined(margins.values(), min))
        _check_values_are_read(report, program, stencil)


def _check_staggered_results(
    report: Report, stencil: ir.Stencil, margins: dict[ir.Port, geometry.Box]
) -> None:
    """Which read serves which result is not known, so one field could be held still for another's sake."""
    shortfalls = stencil.shortfalls
    for field, other, axis in product(margins, margins, range(len(stencil.shape))):
        if shortfalls[field][axis] < shortfalls[other][axis] and any(margins[field][axis]):
            message = (
                f"it writes '{field.name}' and '{other.name}', whose shapes differ, and fixed edges would "
                f"keep the outer cells of '{field.name}' as they are. Set edges to constant to update all "
                "cells, or else say which sides of which fields are fixed"
            )
            fix = report.setting(stencil.key, "edges", "constant", "Update all cells")
            report.add(stencil.key, "pattern", message, feature="edges", fix=fix)
            return


def _check_reads(report: Report, program: ir.Program, stencil: ir.Stencil, idle: geometry.Box) -> None:
    """Where a field that is only read is fixed, the cells that would read beyond it must not be updated."""
    for field, offsets in geometry.offsets_read(program, stencil).items():
        for axis, (below, above) in enumerate(() if field.writes else geometry.box_around(offsets)):
            for end, beyond in enumerate((below, above + stencil.shortfalls[field][axis])):
                if stencil.edges[field][axis][end].kind == "fixed" and beyond > idle[axis][end]:
                    side = geometry.side_name(len(stencil.shape), axis, end)
                    message = (
                        f"it updates cells that read '{field.name}' beyond {side}, where that is fixed "
                        f"and has nothing; give it an edge, as in: edge clamped fields({field.name})"
                    )
                    report.add(stencil.key, "pattern", message, feature="edges")
                    return


def _check_values_are_read(report: Report, program: ir.Program, stencil: ir.Stencil) -> None:
    """One that is not is likely to be on the wrong side."""
    given: list[ir.Edge] = []
    read = list(stencil.walls.values())
    for field, offsets in geometry.offsets_read(program, stencil).items():
        for axis, (below, above) in enumerate(geometry.box_around(offsets)):
            given += stencil.edges[field][axis]
            crosses = below > 0, above + stencil.shortfalls[field][axis] > 0
            read += compress(stencil.edges[field][axis], crosses)
    used = {edge.function.key for edge in read if edge.function}
    for key in dict.fromkeys(edge.function.key for edge in given if edge.function):
        if key not in used:
            message = "the body never reads beyond it; x is the last axis, and low is index 0"
            report.add(key, "pattern", message, severity="warning", feature="sides")
