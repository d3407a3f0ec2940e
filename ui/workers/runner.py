"""The process that builds and runs models for the editor."""

from __future__ import annotations

import os
from pathlib import Path

from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.model.loading import loads
from mdd_gpu.run.runner import Request, run
from mdd_gpu.support import tools
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.workers.figures import figures_of
from mdd_gpu.ui.workers.messages import RunOrder, RunReport
from mdd_gpu.ui.workers.serving import serve, tell


def carry_out(order: RunOrder, folder: Path) -> RunReport:
    request = Request(
        order.target,
        order.device,
        order.routine,
        order.settings,
        order.inputs,
        initialize=order.initialize,
        watch=Watch.asked(order.sanitize, profile=order.profile, trace=order.trace),
        program_arguments=order.arguments,
        template_drafts=order.template_drafts,
    )
    try:
        tools.require_posix()
        document = loads(order.model, order.path)
        program = check(document).require_ok()
        if program.program_sources and order.path:  # its arguments may name files
            os.chdir(order.path.parent)
        result = run(document, program, request, folder, tell)
    except MddError as error:
        return RunReport(tuple(each for each in error.diagnostics if each.severity == "error"))
    files = {buffer.name: path for buffer, path in result.files.items()}
    found = (*result.warnings, *result.findings, *(result.profile.advice if result.profile else ()))
    watched = str(result.coverage or "")
    return RunReport(found, result.device, files, result.statistics, figures_of(result), watched)


if __name__ == "__main__":
    serve(carry_out)
