"""Runs the checks in order."""

from __future__ import annotations

from dataclasses import dataclass, replace

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.accesses import check_accesses
from mdd_gpu.checks.bodies import check_bodies
from mdd_gpu.checks.flow import check_flow
from mdd_gpu.checks.host_sources import resolve_host_sources, resolve_program_files
from mdd_gpu.checks.imported_calls import check_imported_calls
from mdd_gpu.checks.imported_edits import edited_loops
from mdd_gpu.checks.imported_text import check_imported_text
from mdd_gpu.checks.imported_twins import check_twins
from mdd_gpu.checks.initializers import offer_initializers
from mdd_gpu.checks.instances import Instances
from mdd_gpu.checks.libraries import check_libraries, check_takeovers
from mdd_gpu.checks.limits import check_limits
from mdd_gpu.checks.names import check_names
from mdd_gpu.checks.own_code import check_own_code
from mdd_gpu.checks.own_files import resolve_own_files
from mdd_gpu.checks.report import Report
from mdd_gpu.checks.routines import resolve_routines
from mdd_gpu.checks.stencils import check_edges
from mdd_gpu.checks.values import Values
from mdd_gpu.ir import program as ir
from mdd_gpu.model.loading import Document
from mdd_gpu.model.merging import conflicts
from mdd_gpu.support.diagnostics import Diagnostic, MddError, has_errors


@dataclass(frozen=True)
class Checked:
    """With errors, `program` holds as much as could be understood: enough to draw, not to generate."""

    program: ir.Program
    diagnostics: tuple[Diagnostic, ...]

    @property
    def ok(self) -> bool:
        return not has_errors(self.diagnostics)

    def require_ok(self) -> ir.Program:
        if not self.ok:
            raise MddError(*self.diagnostics)
        return self.program


def _tags(element: mm.Element) -> dict[str, str]:
    pairs = (tag.partition("=") for tag in element.tags)
    return {name.strip(): value.strip() for name, _, value in pairs}


def resolve(report: Report) -> ir.Program:
    """The program, without what only its bodies can tell: their facts, and which steps keep old values."""
    application = report.document.application
    values = Values(report)
    instances = Instances(values)
    routines = resolve_routines(values, instances)
    instances.add_unlaunched()
    return ir.Program(
        name=application.name,
        doc=application.doc,
        fast_math=application.fastMath,
        host_sources=resolve_host_sources(report),
        program_sources=resolve_program_files(report, "programSources"),
        program_headers=resolve_program_files(report, "programHeaders"),
        structs=tuple(values.structs.values()),
        templates=instances.callable_templates(),
        functions=instances.all_functions(),
        kernels=instances.all_kernels(),
        routines=routines,
        tags={key: _tags(element) for element, key in report.keys.items() if element.tags},
        locate=report.locate,
        constants=tuple(values.constants.values()),
        own=resolve_own_files(report),
        edited_loops=edited_loops(application),
    )


def check(document: Document) -> Checked:
    report = Report(document)
    check_libraries(report)
    check_names(report)
    program = offer_initializers(check_accesses(report, *check_bodies(report, resolve(report))))
    program = check_own_code(report, program)
    check_takeovers(report, program.host_sources)
    check_limits(report, program)
    check_edges(report, program)
    check_imported_calls(report, (*program.program_sources, *program.program_headers))
    check_imported_text(report, (*program.program_sources, *program.program_headers))
    check_twins(report)
    for routine in program.routines:
        check_flow(report, routine)
    own = tuple(routine for routine in program.routines if not report.is_borrowed(routine.key))
    return Checked(replace(program, routines=own), (*conflicts.diagnostics(document), *report.diagnostics()))
