"""The process that builds and runs models for the editor. It keeps its builds for sliders and probes."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

from mdd_gpu.build.programs import Command
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.data.frames import Frame
from mdd_gpu.ir import program as ir
from mdd_gpu.model.libraries.uses import libraries
from mdd_gpu.model.loading import Document, loads
from mdd_gpu.run import runner
from mdd_gpu.run.probing.c_programs import variables_for
from mdd_gpu.run.probing.host_tasks import may_write_files
from mdd_gpu.run.probing.recording import Recording
from mdd_gpu.run.probing.taps import Contents, Tapped, called_by, places_in, with_taps
from mdd_gpu.run.runner import Built, Request, Result
from mdd_gpu.support import tools
from mdd_gpu.support.diagnostics import Diagnostic, MddError
from mdd_gpu.support.files import stamp_of
from mdd_gpu.targets import find_config, template_folders
from mdd_gpu.ui.workers.figures import figures_of
from mdd_gpu.ui.workers.messages import ProbeOrder, RunOrder, RunReport
from mdd_gpu.ui.workers.serving import serve, tell

_MOST_BUILDS = 6
_MOST_TAPS = 400  # past these a build serves only one place, since each tap adds to the time to compile


@dataclass
class _Opened:
    """A checked model, and what has been made of it."""

    content: bytes
    document: Document
    program: ir.Program
    folder: Path  # for the sources of its builds
    stamps: object = None
    tapped: dict[Hashable, Tapped] = field(default_factory=dict)
    builds: dict[Hashable, tuple[Built, Path]] = field(default_factory=dict)

    def is_for(self, order: RunOrder) -> bool:
        is_same_model = (self.content, self.document.path) == (order.model, order.path)
        return is_same_model and self.stamps == self.stamps_now()

    def stamps_now(self) -> object:
        """Of the other files that its builds are made from."""
        path, program = self.document.path, self.program
        files = [library.file for library in libraries(self.document.application)]
        files += (source.path for source in program.user_files)
        files += filter(None, [find_config(path)])
        files += (file for folder in template_folders(path) for file in folder.rglob("*"))
        return {file: stamp_of(file) for file in files}


class Runner:
    def __init__(self, folder: Path) -> None:
        self._sources = folder.absolute() / "sources"
        self._opened: _Opened | None = None

    def carry_out(self, order: RunOrder, folder: Path) -> RunReport:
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
            ranks=order.ranks,
            in_blocks=order.in_blocks,
        )
        try:
            tools.require_posix()
            opened = self._open(order)
            if opened.program.program_sources and order.path:  # its arguments may name files
                os.chdir(order.path.parent)
            if order.probe:
                return _probe(
                    opened, replace(request, watch=Watch(), ranks=None, in_blocks=False), order.probe, folder
                )
            result = _run(opened, request, folder, is_quick=order.is_quick)
        except MddError as error:
            return RunReport(_errors_in(error))
        frames = {buffer.key: (Frame.of_result(path),) for buffer, path in result.files.items()}
        found = (*result.warnings, *result.findings, *(result.profile.advice if result.profile else ()))
        watched = str(result.coverage or "")
        return RunReport(found, result.device, frames, result.statistics, figures_of(result), watched)

    def _open(self, order: RunOrder) -> _Opened:
        """A run that the user has started by itself takes nothing over, and leaves that to the cache."""
        old = self._opened
        if old and (order.is_quick or order.probe) and old.is_for(order):
            return old
        self._opened = None
        shutil.rmtree(self._sources, ignore_errors=True)
        self._sources.mkdir()
        document = loads(order.model, order.path)
        opened = _Opened(order.model, document, check(document).require_ok(), self._sources)
        opened.stamps, self._opened = opened.stamps_now(), opened
        return opened


def _errors_in(error: MddError) -> tuple[Diagnostic, ...]:
    return tuple(problem for problem in error.diagnostics if problem.severity == "error")


def _build(opened: _Opened, program: ir.Program, request: Request) -> Built:
    drafts = tuple(request.template_drafts.items())
    key = (
        program,
        request.target,
        request.device,
        request.watch,
        request.ranks is None,
        request.in_blocks,
        drafts,
    )
    built, source = opened.builds.pop(key, (None, None))
    if not (built and source and shutil.which(built.command.words[0])):  # the cache may have been emptied
        source = Path(tempfile.mkdtemp(dir=opened.folder))
        built = runner.build_model(opened.document, program, request, source, tell)
    opened.builds[key] = built, source
    if len(opened.builds) > _MOST_BUILDS:
        shutil.rmtree(opened.builds.pop(next(iter(opened.builds)))[1], ignore_errors=True)
    return built


def _run(opened: _Opened, request: Request, folder: Path, *, is_quick: bool) -> Result:
    document, program = opened.document, opened.program
    if runner.is_for_the_program(program, request, document.file):
        return runner.run(document, program, request, folder, tell)
    routine = runner.choose_routine(program, request.routine, document.file)
    arguments = runner.arguments_for(routine, document.file, request, tell)
    built = _build(opened, program, request)
    if is_quick and not request.watch.sanitize:  # a sample takes seconds
        variables = {name: text for name, text in built.command.environment.items() if name != "MDD_SANITIZE"}
        built = replace(built, command=Command(built.command.words, variables))
    tell(f"running {routine.name} on {runner.place_of(built, request)}")
    return runner.run_built(built, routine, arguments, folder, request, tell)


def _probe(opened: _Opened, request: Request, probe: ProbeOrder, folder: Path) -> RunReport:
    file, is_in_program = opened.document.file, not request.routine
    routine = runner.choose_routine(opened.program, probe.routine, file)
    inner = called_by(routine, probe.calls)
    if inner is None or probe.after not in places_in(inner):
        return RunReport(remark="The run never gets here, because a step is disabled.")
    buffer = next(buffer for buffer in inner.buffers if buffer.key == probe.buffer)
    tapped = _tapped(opened, routine, probe, buffer, is_in_program=is_in_program)
    contents = tapped.contents[probe.after, buffer]
    if contents is Contents.NOTHING:
        return RunReport(remark=f"{buffer.name} holds nothing here.")
    choices = tapped.choosing(probe.after, buffer, probe.iterations)
    arguments = None if is_in_program else runner.arguments_for(tapped.routine, file, request, tell)
    ends_early = None not in probe.iterations and not may_write_files(opened.program)
    recording = Recording(folder / "probe", ends_the_run=ends_early)
    built = _build(opened, tapped.program, request).with_variables(recording.begin())
    tell(f"running {request.routine or opened.program.name} on {built.where}")
    errors: tuple[Diagnostic, ...] = ()
    try:
        if arguments:
            arguments.values.update(choices)
            runner.run_built(built, tapped.routine, arguments, folder, request, quietly=True)
        else:
            variables = {**variables_for(choices), **runner.ALWAYS_OFFLOAD}
            runner.run_program(built.with_variables(variables), folder, request, Path(os.devnull))
    except MddError as error:
        errors = _errors_in(error)
    frames = tuple(recording.frames_of(tapped.buffers.index(buffer), buffer))
    if not frames:
        is_chosen = any(iteration is not None for iteration in probe.iterations)
        where = "here in that iteration" if is_chosen else "here"
        return RunReport(errors, remark="" if errors else f"The run never gets {where}.")
    remark = ""
    if contents is Contents.PERHAPS and not frames[0].load().reshape(-1).view("uint8").any():
        remark = f"{buffer.name} is zeros until a step writes it."
    return RunReport(() if ends_early else errors, built.where, {buffer.key: frames}, remark=remark)


def _tapped(
    opened: _Opened, routine: ir.Routine, probe: ProbeOrder, buffer: ir.Buffer, *, is_in_program: bool
) -> Tapped:
    """With as many other taps as is cheap, so that the next click needs no build."""
    inner = called_by(routine, probe.calls)
    assert inner is not None
    places = places_in(inner)
    # A tap makes an array of a stream.
    buffers = [other for other in inner.buffers if other is buffer or other not in inner.streamed]
    if len(places) * len(buffers) > _MOST_TAPS:
        places = [probe.after]
    if len(buffers) > _MOST_TAPS:
        buffers = [buffer]
    key = routine, probe.calls, tuple(places), tuple(buffers), is_in_program
    if key not in opened.tapped:
        opened.tapped[key] = with_taps(
            opened.program, routine, probe.calls, places, buffers, is_called_from_c=is_in_program
        )
    return opened.tapped[key]


if __name__ == "__main__":
    serve(Runner(Path(sys.argv[1])).carry_out)
