"""The process that checks a model and generates its code after each edit."""

from __future__ import annotations

import os
import pickle
import sys

from mdd_gpu.checks import Checked, check
from mdd_gpu.generate import render
from mdd_gpu.model.diagnostics import MddError
from mdd_gpu.model.loading import loads
from mdd_gpu.plan import make_plan
from mdd_gpu.ui.workers.messages import HEADER, Answer, Question, Traffic, framed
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
        routine = next((each for each in program.routines if each.key == question.routine), None)
        kernel = next((each for each in program.kernels if each.key == question.kernel), None)
        blocking = (question.kernel, "function.", "struct.")
        compiles = not any(
            d.severity == "error" and d.element.startswith(blocking) for d in checked.diagnostics
        )
        return Answer(
            checked.diagnostics,
            traffic_of(routine, question.settings) if routine else Traffic(),
            code.files,
            code.spans,
            describe_resources(program, kernel) if kernel and compiles else "",
        )

    def _checked(self, question: Question) -> tuple[Checked, Answer]:
        asked = (question.model, question.path, question.target)
        if asked != self._asked or self._last[0].program.host_sources or not self._last[0].ok:
            checked, code = check(loads(question.model, question.path)), Answer()
            if checked.ok:
                project = render(make_plan(checked.program), question.target)
                spans = {
                    name: tuple((s.key, s.first, s.last) for s in each)
                    for name, each in project.spans.items()
                }
                code = Answer(files=project.files, spans=spans)
            self._asked, self._last = asked, (checked, code)
        return self._last


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(
        sys.stderr.fileno(), sys.stdout.fileno()
    )  # so that nothing that a library prints lands among them
    analyst = Analyst()
    while header := sys.stdin.buffer.read(HEADER.size):
        question = pickle.loads(sys.stdin.buffer.read(*HEADER.unpack(header)))
        answers.write(framed(analyst.answer(question)))
        answers.flush()


if __name__ == "__main__":
    main()
