"""The process that verifies and tunes for the editor."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from mdd_gpu.analysis.program_verifying import ProgramVerifier
from mdd_gpu.analysis.tuning import SHORTEST_SECONDS, Tuner
from mdd_gpu.analysis.verifying import Verifier
from mdd_gpu.checks import check
from mdd_gpu.ir import program as ir
from mdd_gpu.model.loading import Document, loads
from mdd_gpu.run.runner import Request, choose_gpu, choose_routine, is_for_the_program
from mdd_gpu.support import tools
from mdd_gpu.support.diagnostics import Diagnostic, MddError
from mdd_gpu.targets import load_target, template_folders
from mdd_gpu.ui.workers.examinations import CELL_BREAK, Examination, Outcome, Race
from mdd_gpu.ui.workers.messages import RunOrder
from mdd_gpu.ui.workers.serving import serve, tell


def examine(examination: Examination, folder: Path) -> Outcome:
    order = examination.order
    try:
        tools.require_posix()
        document = loads(order.model, order.path)
        program = check(document).require_ok()
        if program.program_sources and order.path:  # its arguments may name files
            os.chdir(order.path.parent)
        if examination.task == "verify":
            return _verify(document, program, order, folder)
        return _tune(document, order, folder)
    except MddError as error:
        return Outcome(tuple(problem for problem in error.diagnostics if problem.severity == "error"))


def _request(order: RunOrder, target: str) -> Request:
    return Request(
        target, "auto", order.routine, order.settings, order.inputs, program_arguments=order.arguments
    )


def _verify(document: Document, program: ir.Program, order: RunOrder, folder: Path) -> Outcome:
    verifier: Verifier | ProgramVerifier
    lines: Iterator[str]
    if is_for_the_program(program, _request(order, order.target), document.file):
        verifier = ProgramVerifier(document, program, folder, tell)
        lines = (f"the whole program: {line}" for line in verifier.verify(order.arguments))
    else:
        routine = choose_routine(program, order.routine, document.file)
        verifier = Verifier(document, program, routine, folder, tell)
        lines = verifier.verify(order.settings, order.inputs, order.initialize, seed=0)
    sizes: list[tuple[str, str]] = []
    faults: tuple[Diagnostic, ...] = ()
    try:
        for line in lines:
            size, _, verdict = line.partition(": ")
            sizes.append((size, verdict))
            tell(f"{size}{CELL_BREAK}{verdict}")
    except MddError as error:
        faults = error.diagnostics
    remarks = [f"Not established for other integers: {words}." for words in verifier.doubts.values()]
    if places := dict.fromkeys(str(variant).partition(",")[0] for variant in verifier.built):
        remarks.append(f"Compared, optimised and not: {', '.join(places)}.")
    if verifier.missing:
        remarks.append(f"Not tried: {'; '.join(verifier.missing)}.")
    if order.settings:
        remarks.append(f"The Run panel holds {', '.join(order.settings)} fixed.")
    return Outcome(
        (*faults, *verifier.warnings.values()), tuple(remarks), tuple(sizes), bool(verifier.doubts)
    )


def _tune(document: Document, order: RunOrder, folder: Path) -> Outcome:
    target, remarks = order.target, []
    if load_target(target, template_folders(order.path)).platform.needs_nvcc and not choose_gpu("auto")[0]:
        target = "cpu"
        remarks.append("There is no NVIDIA GPU to time, so this is for the target cpu.")
    tuner = Tuner(document, _request(order, target), folder, tell)
    races = []
    for key in tuner.options:
        timings = tuner.tune(key)
        seconds = tuple((timing.tiling, timing.seconds) for timing in timings)
        races.append(Race(key, seconds, tuner.doc_for(timings[0])))
    timed = "the whole routine" if tuner.arguments else "all the program's routines"
    remarks.append(f"{races[0].doc} A time is the median for {timed}.")
    if any(race.timings[0][1] < SHORTEST_SECONDS for race in races):
        remarks.append("These runs are very short. Enter the sizes that you need in the Run panel.")
    return Outcome(remarks=tuple(remarks), races=tuple(races), platform=tuner.platform.name)


if __name__ == "__main__":
    serve(examine)
