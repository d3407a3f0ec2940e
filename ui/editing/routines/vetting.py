"""What must hold before a routine is restructured, and after."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.model.disabling import is_disabled
from mdd_gpu.model.libraries.combining import needed_by
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.model.tree import find_all, lineage
from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.editing import fixes, queries
from mdd_gpu.ui.editing.routines.analysis import Analysis
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction

_MOST_ROUNDS = 12  # of adding transfers; each may show the need for another


def analyse_for_change(edit: Transaction, step: mm.Step, path: Path | None) -> Analysis:
    """Of the step's routine, which must be the model's own and have a meaning to keep."""
    routine = queries.routine_of(step)
    if library := foreign_file(routine, edit.application):
        raise RefusedError(f"the routine belongs to {library.name}")
    if is_disabled(step):
        raise RefusedError("enable the steps first")
    analysis = Analysis(routine, path)
    in_use = set(needed_by(edit.application, [routine]))
    for problem in analysis.diagnostics:
        if problem.severity == "error" and in_use.intersection(
            lineage(analysis.elements.get(problem.element))
        ):
            raise RefusedError(f"fix this first: {problem.message}")
    return analysis


def finish(edit: Transaction, routine: mm.Routine, before: Analysis, path: Path | None) -> Analysis:
    """Adds the copies that explicit transfers now lack, and refuses a model that has become worse."""
    after = _with_transfers(edit, routine, before, path)
    known = Counter(problem.code for problem in before.diagnostics if _is_grave(problem))
    found = [problem for problem in after.diagnostics if _is_grave(problem)]
    if codes := Counter(problem.code for problem in found) - known:
        messages = {problem.message for problem in before.diagnostics}
        fresh = [problem for problem in found if problem.code in codes]
        first = min(fresh, key=lambda problem: problem.message in messages)
        raise RefusedError(f"it would give this problem: {first.message}")
    for feature, change in (("streamed", "is a stream"), ("cut", "has a length that depends on the data")):
        old, new = ({buffer.name for buffer in getattr(side.routine, feature)} for side in (before, after))
        if differing := sorted(old ^ new):
            raise RefusedError(f"it would change whether '{differing[0]}' {change}")
    return after


def _is_grave(problem: Diagnostic) -> bool:
    return problem.severity == "error" or problem.code == "data-length"


def _with_transfers(edit: Transaction, routine: mm.Routine, before: Analysis, path: Path | None) -> Analysis:
    drawn = set(find_all(edit.application, mm.Transfer))
    faulty = {
        queries.routine_of(before.elements[problem.element])
        for problem in before.diagnostics
        if problem.code == "stale-copy"
    }
    for _ in range(_MOST_ROUNDS):
        analysis = Analysis(routine, path)
        missing = [
            problem.fix
            for problem in analysis.diagnostics
            if problem.code == "stale-copy" and problem.fix
            if queries.routine_of(analysis.elements[problem.element]) not in faulty
        ]
        needless = [
            analysis.elements[problem.element]
            for problem in analysis.diagnostics
            if problem.code == "needless-copy" and analysis.elements[problem.element] not in drawn
        ]
        if missing:
            for fix in dict.fromkeys(missing):
                fixes.apply_fix(edit, fix, analysis.elements)
        elif needless:
            for transfer in needless:
                edit.remove(transfer)
        else:
            return analysis
    return Analysis(routine, path)
