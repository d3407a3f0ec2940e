"""mdd-gpu run"""

from __future__ import annotations

import argparse
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mdd_gpu.analysis.profile_text import profile_text
from mdd_gpu.build.watch import Watch
from mdd_gpu.cli.common import load_checked, say
from mdd_gpu.cli.results import check_destinations, save_statistics, say_verdict
from mdd_gpu.data import formats
from mdd_gpu.data.arrays import describe_array, load_array
from mdd_gpu.data.formats.spares import spare_path
from mdd_gpu.run.ranks import Checkpoints
from mdd_gpu.run.runner import Request, run
from mdd_gpu.run.streams import STANDARD
from mdd_gpu.run.traces import trace_file
from mdd_gpu.support.diagnostics import Diagnostic, MddError, failure, has_errors
from mdd_gpu.support.files import write_atomically
from mdd_gpu.targets import load_target, template_folders


def _remark(path: Path, words: str) -> None:
    say(f"{path}: {words}")


@contextmanager
def _ending_as_by_interrupt() -> Iterator[None]:
    """So that finished items are kept when a batch system or a closing terminal ends the run."""
    fatal = [
        number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def main(options: argparse.Namespace) -> int:
    document, program = load_checked(options.model)
    outputs = {name: Path(file).expanduser() for name, file in options.outputs.items()}
    for name, file in options.outputs.items():
        if file.endswith(os.sep):
            outputs[name].mkdir(exist_ok=True)
    inputs = {name: Path(file).expanduser() for name, file in options.inputs.items()}
    reports = list(filter(None, [options.stats, options.trace, options.checkpoint]))
    folders = [path.resolve() for path in outputs.values() if path.is_dir()]
    files = [path for path in outputs.values() if path != STANDARD and not path.is_dir()]
    check_destinations([*files, *reports], {options.model: "the model"})
    pictures = [
        picture for path in inputs.values() if path.is_dir() for picture in path.glob("*.[pP][nN][gG]")
    ]
    check_destinations(reports, dict.fromkeys([*inputs.values(), *pictures], "an input"))
    if shared := [folder for folder in folders if folders.count(folder) > 1]:
        raise failure("file", "cannot write: it is also the folder for another result", shared[0])
    if (piped := list(outputs.values()).count(STANDARD)) > 1:
        raise failure("bad-input", "only one output can go to standard output", options.model)
    show = say if piped else partial(print, flush=True)
    request = Request(
        target=options.target,
        device=options.device,
        routine=options.routine,
        settings=options.settings,
        inputs=inputs,
        outputs=outputs,
        initialize=options.init,
        templates=options.templates,
        optimize=not options.no_optimize,
        watch=Watch.asked(options.sanitize, profile=options.profile, trace=bool(options.trace)),
        program_arguments=options.program_arguments,
        stretch=options.stretch,
        after=options.after,
        iterations=options.iteration,
        ranks=options.ranks,
        in_blocks=options.blocks,
        checkpoints=Checkpoints(options.checkpoint, options.checkpoint_every, options.resume),
    )
    unsaved: list[Diagnostic] = []
    with _ending_as_by_interrupt(), tempfile.TemporaryDirectory(prefix="mdd-gpu-") as folder:
        result = run(document, program, request, Path(folder), progress=say)
        if load_target(
            options.target, template_folders(document.path, options.templates)
        ).platform.device_variable:
            say(f"the device was {result.device}")
        if not (result.files or outputs or options.after or program.program_sources):
            say("the routine has no buffer with the role output or inout, so there is no result to show")
        for buffer, file in result.files.items():
            if path := outputs.get(buffer.name):
                if has_errors(result.findings) and path.is_file():
                    path = spare_path(path, "faulty")
                    say(f"{outputs[buffer.name]} is unchanged; the result of this faulty run is in {path}")
                try:
                    formats.deliver(file, path, partial(_remark, path), stretch=options.stretch)
                except MddError as error:  # the other results are still wanted
                    unsaved += error.diagnostics
            elif not has_errors(result.findings):  # a GPU would give other values
                show(describe_array(buffer.name, buffer.type.name, load_array(file)))
    if result.profile:
        show(profile_text(result.profile))
    for diagnostic in (*(result.profile.advice if result.profile else ()), *result.findings, *unsaved):
        say(diagnostic)
    if options.sanitize or result.coverage:
        say_verdict(result.coverage, is_clean=all(each.code == "on-host" for each in result.findings))
    elif options.sanitize is None and result.device == "emulator":
        say(f"the sanitizer does not watch a run with {'--trace' if options.trace else 'this profile'}")
    if result.timeline:
        write_atomically(options.trace, trace_file(result.timeline))
    if options.stats:
        save_statistics(options.stats, result.statistics, result.device, result.profile)
    return int(has_errors([*result.findings, *unsaved]))
