"""The process that checks a model and generates its code after each edit."""

from __future__ import annotations

import os
import pickle
import sys
from dataclasses import replace

from mdd_gpu.analysis.overlap import planned_timeline
from mdd_gpu.checks import Checked, check
from mdd_gpu.generate import render
from mdd_gpu.generate.rendering import open_templates
from mdd_gpu.ir.program import CustomKernel
from mdd_gpu.model.libraries.paths import is_shipped
from mdd_gpu.model.libraries.uses import libraries
from mdd_gpu.model.loading import Document, loads
from mdd_gpu.passes import for_platform, make_plan
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.targets import find_config, load_target, template_folders
from mdd_gpu.ui.workers.insights import insights_of, on_ranks
from mdd_gpu.ui.workers.messages import HEADER, Answer, Question, Traffic, framed
from mdd_gpu.ui.workers.origins import origins_of
from mdd_gpu.ui.workers.resources import describe_resources
from mdd_gpu.ui.workers.traffic import traffic_of


class Analyst:
    """Remembers the last model, because many questions differ only in what is selected."""

    def __init__(self) -> None:
        self._asked: object = None
        self._last: tuple[Checked, Answer]

    def answer(self, question: Question) -> Answer:
        try:
            checked, code = self._checked(question)
        except MddError as error:
            return Answer(error.diagnostics)
        program = checked.program
        routine = next((each for each in program.all_routines if each.key == question.routine), None)
        kernel = next(
            (
                each
                for each in program.kernels
                if each.key == question.kernel and isinstance(each, CustomKernel)
            ),
            None,
        )
        blocking = (question.kernel, "function.", "struct.")
        compiles = not any(
            d.severity == "error" and d.element.startswith(blocking) for d in checked.diagnostics
        )
        return replace(
            code,
            diagnostics=checked.diagnostics + code.diagnostics,
            traffic=traffic_of(routine, question.settings) if routine else Traffic(),
            resources=describe_resources(program, kernel, question.path) if kernel and compiles else "",
        )

    def _checked(self, question: Question) -> tuple[Checked, Answer]:
        asked = (question.model, question.path, question.target, question.wants_origins, question.on_ranks)
        if asked != self._asked:
            document = loads(question.model, question.path)
            checked = check(document)
            self._last = checked, _generated(checked, question)
            # Host sources and libraries, like templates, are other files, which can change at any time.
            reads_files = checked.program.user_files or not checked.ok or _has_own_libraries(document)
            self._asked = None if reads_files else asked
        elif find_config(question.path):
            return self._last[0], _generated(self._last[0], question)
        return self._last


def _has_own_libraries(document: Document) -> bool:
    return not all(is_shipped(library.file) for library in libraries(document.application))


def _generated(checked: Checked, question: Question) -> Answer:
    if not checked.ok:
        return Answer()
    plan = make_plan(checked.program)
    insights, timelines, layouts = None, {}, dict[str, str]()
    try:
        platform = load_target(question.target, template_folders(question.path)).platform
        shown = for_platform(plan, platform)
        insights = insights_of(shown, platform)
        if question.on_ranks and not checked.program.program_sources:
            insights, layouts = on_ranks(plan, platform, question.on_ranks, insights)
        timelines = {
            each.routine.key: planned_timeline(each, has_streams=not platform.runs_on_host)
            for each in reversed(shown.procedures)
        }
        templates = open_templates(template_folders(question.path), question.template_drafts)
        project = render(plan, question.target, templates)
    except MddError as error:
        return Answer(error.diagnostics, insights=insights, timelines=timelines)
    spans = {name: tuple((s.key, s.first, s.last) for s in each) for name, each in project.spans.items()}
    return Answer(
        files=project.files,
        spans=spans,
        outputs=project.outputs,
        origins=origins_of(project, templates) if question.wants_origins else {},
        insights=insights,
        timelines=timelines,
        layouts=layouts,
    )


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # So that nothing that a library prints lands among the answers.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    analyst = Analyst()
    while header := sys.stdin.buffer.read(HEADER.size):
        question = pickle.loads(sys.stdin.buffer.read(*HEADER.unpack(header)))
        answers.write(framed(analyst.answer(question)))
        answers.flush()


if __name__ == "__main__":
    main()
