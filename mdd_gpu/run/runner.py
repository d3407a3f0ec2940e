"""The whole way from a model to its results."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mdd_gpu.build import mpi
from mdd_gpu.build.compiling import CompileError
from mdd_gpu.build.libraries import choose_libraries
from mdd_gpu.build.programs import Command, prepare
from mdd_gpu.build.watch import Watch
from mdd_gpu.data.arrays import Array, plain_file
from mdd_gpu.generate.rendering import render_to_run
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.splits import manner_of
from mdd_gpu.ir.timeline import Timeline
from mdd_gpu.model.loading import Document
from mdd_gpu.passes import PASSES, make_plan
from mdd_gpu.passes.stretches import in_stretches
from mdd_gpu.run import compute_sanitizer, oclgrind, profiles
from mdd_gpu.run.arguments import Arguments, resolve_arguments
from mdd_gpu.run.blame import Blame
from mdd_gpu.run.coverage import Coverage, verdict
from mdd_gpu.run.host_loops import UnpaidLoop, declined_loops, unpaid_lines
from mdd_gpu.run.matrices import with_parts
from mdd_gpu.run.probing.recording import Recording
from mdd_gpu.run.probing.snapshots import plan_snapshot
from mdd_gpu.run.processes import ERROR_PREFIX, Process
from mdd_gpu.run.ranks import MOST_RANKS, Checkpoints, RankedProcess, without_streams
from mdd_gpu.run.reports import Record, findings_in, read_report
from mdd_gpu.run.streams import STANDARD, Connections, Drain, Feed
from mdd_gpu.run.traces import timeline_of
from mdd_gpu.run.trial_data import left_to_trial_data, refuse_forgotten
from mdd_gpu.support import cache, remedies, tools
from mdd_gpu.support.diagnostics import Diagnostic, MddError, failure, has_errors, os_failure, suggestion
from mdd_gpu.targets import DEFAULT_TARGET, load_target, require_built_in_base, template_folders

ALWAYS_OFFLOAD = {"MDD_OFFLOAD": "always"}  # imported loops run as kernels, whether or not that pays
_CRASH_STATUS = 70
_DEVICE_FAULTS = ("illegal", "misaligned", "launch failure", "device-side assert")


@dataclass(frozen=True)
class Request:
    target: str = DEFAULT_TARGET
    device: str = "auto"
    routine: str = ""  # the first, if empty
    settings: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, Path | Array | Feed] = field(default_factory=dict)
    # A run delivers those that are streamed. The others it only checks, and leaves as .npy files.
    outputs: Mapping[str, Drain] = field(default_factory=dict)
    initialize: Sequence[str] = ()  # inputs to take from their initialisers, although others are given
    optimize: bool = True
    templates: Sequence[Path] = ()  # folders that lie over those of the model's project
    watch: Watch = field(default_factory=Watch)
    program_arguments: Sequence[str] = ()  # they follow those that a run gives
    stop: threading.Event = field(default_factory=threading.Event)  # ends the program, from another thread
    stretch: bool = False  # whether pictures go from black to white
    template_drafts: Mapping[Path, str] = field(default_factory=dict)  # texts that stand in for those files
    also: Sequence[str] = ()  # buffers to hand back although they are no outputs, as are those in `outputs`
    after: str = ""  # the step after which buffers are wanted, in place of the outputs
    iterations: Sequence[int] = ()  # of the loops around that step, the outermost first; else their last
    ranks: int | None = None  # so many processes on this machine, through MPI
    in_blocks: bool = False  # or else they get slabs
    checkpoints: Checkpoints = field(default_factory=Checkpoints)  # which need ranks


@dataclass(frozen=True)
class Result:
    device: str  # the GPU's name, or "emulator"
    files: dict[ir.Buffer, Path]  # a .npy for each output
    statistics: dict[str, float]
    findings: tuple[Diagnostic, ...] = ()  # of the sanitizer, which let the run go on
    profile: profiles.Profile | None = None
    warnings: tuple[Diagnostic, ...] = ()  # about the input files
    timeline: Timeline | None = None
    coverage: Coverage | None = None  # of the emulator's sanitizer
    unpaid: tuple[UnpaidLoop, ...] = ()  # of an imported program

    def require_clean(self) -> None:
        """For callers in Python. Says so if the run was not watched whole."""
        if has_errors(self.findings):
            raise MddError(*self.findings)
        if self.coverage and not self.coverage.is_whole:
            print(f"{verdict(self.coverage, is_clean=True)} (sanitize=True watches all)", file=sys.stderr)


def choose_gpu(device: str) -> tuple[tools.Gpu | None, str]:
    """The GPU to run on, or None for the emulator, and words that say which."""
    if device == "emulator":
        return None, "the emulator"
    gpu = tools.find_gpu()
    instead = f"or use {remedies.choice('device', 'emulator')}"
    if device == "gpu" and gpu is None:
        raise failure("missing-tool", f"no NVIDIA GPU was found; see mdd-gpu doctor, {instead}")
    if gpu is None:
        return None, "the emulator (no NVIDIA GPU was found)"
    nvcc = tools.find_nvcc()
    if device == "auto" and nvcc is None:
        return None, f"the emulator ({gpu.name} needs nvcc; {tools.HOW_TO_GET_NVCC})"
    if nvcc and (cause := tools.mismatch(gpu, nvcc)):
        if device == "gpu":
            raise failure("missing-tool", f"{cause}, {instead}")
        return None, f"the emulator ({cause})"
    return gpu, gpu.name


def choose_device(target: str, device: str) -> tuple[tools.Gpu | None, str]:
    """As `choose_gpu`. An OpenCL program chooses for itself."""
    platform = load_target(target).platform
    if platform.runs_on_host and device == "gpu":
        instead = " or ".join(remedies.choice("target", name) for name in ("cuda", "opencl"))
        raise failure("bad-input", f"the target {target} does not run on a GPU; use {instead}")
    return choose_gpu(device) if platform.needs_nvcc else (None, platform.title)


def device_settings(target: str, device: str) -> dict[str, str]:
    """Where a program chooses its device, what stands in for the emulator is one that is the CPU."""
    variable = load_target(target).platform.device_variable
    if not variable or device == "auto":
        return {}
    return {variable: "gpu" if device == "gpu" else "cpu"}


def without_its_program(program: ir.Program) -> ir.Program:
    """For running one routine by itself."""
    return replace(program, program_sources=(), program_headers=())


def is_for_the_program(program: ir.Program, request: Request, file: str) -> bool:
    """Whether the model's own C program is meant, and not one routine."""
    is_meant = bool(program.program_sources and not request.routine)
    if is_meant and (request.settings or request.inputs or request.outputs or request.after):
        message = "the model's program takes its arguments after --; parameters and buffers need --routine"
        raise failure("bad-input", message, file)
    return is_meant


def choose_routine(program: ir.Program, name: str, file: str) -> ir.Routine:
    routines = {routine.name: routine for routine in program.routines}
    if not routines:
        raise failure("bad-input", "the model has no routine to run", file)
    if name and name not in routines:
        raise failure("bad-input", f"there is no routine '{name}'{suggestion(name, routines)}", file)
    return routines.get(name, program.routines[0])


@dataclass(frozen=True)
class Built:
    """A model's program, which can run any number of times."""

    command: Command
    blame: Blame
    gpu: tools.Gpu | None
    watch: Watch
    where: str  # such as "the emulator"
    is_emulated: bool

    def with_variables(self, variables: Mapping[str, str]) -> Built:
        environment = {**self.command.environment, **variables}
        return replace(self, command=Command(self.command.words, environment))


def run(
    document: Document,
    program: ir.Program,
    request: Request,
    folder: Path,
    progress: Callable[[str], object] = lambda _: None,
) -> Result:
    """Runs a checked program. `folder` is empty, and holds the results afterwards.

    What host tasks and kernels print goes to this process's own standard output and error.
    """
    if is_for_the_program(program, request, document.file):
        built = build_model(document, program, request, folder / "source", progress)
        progress(f"running {program.name} on {built.where}")
        result = run_program(built, folder, request)
        for line in unpaid_lines(result.unpaid):
            progress(line)
        return result
    routine = choose_routine(program, request.routine, document.file)
    wanted = [*request.outputs, *request.also]
    snapshot = plan_snapshot(program, routine, document.file, wanted, request.after, request.iterations)
    if snapshot:
        program, routine = snapshot.tapped.program, snapshot.tapped.routine
    arguments = arguments_for(routine, document.file, request, progress)
    built = build_model(document, program, request, folder / "source", progress)
    how = ", under compute-sanitizer first" if built.gpu and request.watch.sanitize else ""
    progress(f"running {routine.name} on {place_of(built, request)}{how}")
    if snapshot is None:
        return run_built(built, routine, arguments, folder, request, progress)
    arguments.values.update(snapshot.values)
    recording = Recording(folder / "probe", frames=0)
    result = run_built(built.with_variables(recording.begin()), routine, arguments, folder, request, progress)
    outputs = {} if request.after else result.files
    return replace(result, files=outputs | snapshot.save(recording))


def place_of(built: Built, request: Request) -> str:
    ranks = request.ranks
    return f"{built.where}, with {ranks} rank{'s' * (ranks > 1)}" if ranks else built.where


def _check_for_ranks(request: Request, gpu: tools.Gpu | None) -> None:
    if not isinstance(request.ranks, int) or not 1 <= request.ranks <= MOST_RANKS:
        raise failure("bad-input", f"a run takes 1 to {MOST_RANKS} ranks, not {request.ranks!r}")
    for option, is_asked in (("profile", request.watch.profile), ("trace", request.watch.trace)):
        if is_asked:
            raise failure("bad-input", f"{remedies.switch(option)} watches one process, and not ranks")
    if gpu and request.watch.sanitize:
        remedy = remedies.choice("device", "emulator")
        raise failure("bad-input", f"for ranks, {remedies.switch('sanitize')} needs {remedy}")
    mpi.require()


def arguments_for(
    routine: ir.Routine, file: str, request: Request, progress: Callable[[str], object]
) -> Arguments:
    if request.ranks is not None:
        routine = without_streams(routine)
        for place in (*request.inputs.values(), *request.outputs.values()):
            if isinstance(place, Path) and (place == STANDARD or place.is_dir()):
                raise failure("file", "ranks read and write files, and no streams or folders", place)
    arguments = resolve_arguments(routine, file, request.settings, request.inputs, request.outputs)
    refuse_forgotten(
        routine, file, with_parts(routine, request.inputs), with_parts(routine, request.initialize)
    )
    for warning in arguments.warnings:
        progress(str(warning))
    return arguments


def build_model(
    document: Document,
    program: ir.Program,
    request: Request,
    folder: Path,
    progress: Callable[[str], object] = lambda _: None,
) -> Built:
    """`folder` has to outlive the result."""
    base = require_built_in_base(request.target, template_folders(document.path, request.templates))
    gpu, where = choose_device(base, request.device)
    if request.ranks is not None:
        _check_for_ranks(request, gpu)
    elif request.in_blocks:
        raise failure("bad-input", "blocks need a number of ranks")
    if request.checkpoints.words():
        if request.ranks is None:
            raise failure("bad-input", "checkpoints need a number of ranks, which may be 1")
        program = in_stretches(replace(program, routines=(choose_routine(program, request.routine, ""),)))
    if request.routine:
        program = without_its_program(program)
    elif program.program_sources and load_target(base).language == "python":
        raise failure(
            "bad-input",
            "a C program runs with the targets cuda, opencl and cpu; pycuda has only its routines",
            document.file,
        )
    plan = make_plan(program, PASSES if request.optimize else ())
    project = render_to_run(
        plan,
        request.target,
        document.path,
        request.templates,
        traced=request.watch.trace,
        drafts=request.template_drafts,
        ranked=manner_of(on_ranks=request.ranks is not None, in_blocks=request.in_blocks),
    )
    for note in project.model.rank_notes:
        progress(note)
    blame = Blame(document, project)
    progress(f"building for {where}")
    for choice in choose_libraries(project, gpu):
        progress(f"using {choice.words}")
    try:
        command = prepare(project, gpu, folder, request.watch)
    except CompileError as error:
        raise MddError(*blame.compiler_errors(str(error))) from None
    except MddError as error:  # the emulator refuses a line of the generated code
        raise MddError(*map(blame.moved, error.diagnostics)) from None
    except OSError as error:
        raise os_failure("write", error.filename or folder, error) from None
    cache.prune()
    command.environment.update(device_settings(base, request.device))
    is_emulated = gpu is None and load_target(base).platform.needs_nvcc
    return Built(command, blame, gpu, request.watch, "the emulator" if is_emulated else where, is_emulated)


def run_built(
    built: Built,
    routine: ir.Routine,
    arguments: Arguments,
    folder: Path,
    request: Request | None = None,
    progress: Callable[[str], object] = lambda _: None,
    *,
    quietly: bool = False,
) -> Result:
    """`folder` has no results of another run. `quietly` drops the program's standard output."""
    request = request or Request()
    if request.ranks:
        routine = without_streams(routine)
    drains = {each: request.outputs[each.name] for each in routine.streamed if each.name in request.outputs}
    files = {
        buffer: folder / f"out-{n}.npy"
        for n, buffer in enumerate(routine.buffers)
        if buffer.writes and buffer not in drains
    }
    environment = {**os.environ, **built.command.environment}
    with Connections(folder, stretch=request.stretch) as connections:
        try:
            streams = _stream_arguments(connections, routine, arguments, drains, progress)
            words = [*built.command.words, *_program_arguments(routine, arguments, files, folder), *streams]
        except OSError as error:
            raise os_failure("write", error.filename or folder, error) from None
        words += (*request.checkpoints.words(), *request.program_arguments)
        if built.gpu and built.watch.sanitize:
            if connections.descriptors or "-" in (word.partition("=")[2] for word in streams):
                cause = f"on a GPU {remedies.switch('sanitize')} runs the program twice"
                raise failure("bad-input", f"{cause}, so its streams must be files")
            if found := compute_sanitizer.findings(words, {**environment, "MDD_REPORT": os.devnull}, folder):
                raise MddError(*findings_in(found, built.blame))
        try:
            output = Path(os.devnull) if quietly else None
            process = Process(words, environment, connections, request.stop, output)
            if request.ranks:
                records = _execute_on_ranks(built, RankedProcess(process, request.ranks, folder))
            else:
                records = _execute(built, process, folder / "report")
        except MddError as error:
            raise connections.error or error from None
        has_ended = (folder / "stats.json").exists()  # host code may have called exit
        connections.has_succeeded = has_ended and not has_errors(findings_in(records, built.blame))
    if connections.error:
        raise connections.error
    if (saving := request.checkpoints).file and not saving.file.exists():
        progress(f"no checkpoint was saved, since the loop ended within {saving.every} turns")
    return _result(built, records, folder, files, arguments.warnings)


def run_program(built: Built, folder: Path, request: Request, output: Path | None = None) -> Result:
    """Runs a model's own C program. What it prints goes to `output`, if that is given."""
    words = [*built.command.words, *request.program_arguments]
    environment = {**os.environ, **built.command.environment, "MDD_STATS": str(folder / "stats.json")}
    if built.is_emulated:  # it needs the cores on which an OpenMP team would spin for its kernel
        environment.setdefault("OMP_WAIT_POLICY", "passive")
    if built.watch.sanitize:
        environment |= ALWAYS_OFFLOAD
    if (
        built.gpu
        and built.watch.sanitize
        and (found := compute_sanitizer.findings(words, {**environment, "MDD_REPORT": os.devnull}, folder))
    ):
        raise MddError(*findings_in(found, built.blame))
    process = Process(words, environment, Connections(folder), request.stop, output)
    return _result(built, _execute(built, process, folder / "report"), folder, {}, ())


def _result(
    built: Built,
    records: list[Record],
    folder: Path,
    files: dict[ir.Buffer, Path],
    warnings: tuple[Diagnostic, ...],
) -> Result:
    findings = tuple(findings_in(records, built.blame))
    try:
        statistics = json.loads((folder / "stats.json").read_text())
    except FileNotFoundError:
        cause = "host code ended the program before the routine was done"
        raise MddError(*findings, *built.blame.failure(cause)) from None
    measure = profiles.timed if built.gpu else profiles.counted
    profile = measure(records, built.blame) if built.watch.profile else None
    # A program that has launched nothing has not started its device.
    device = statistics.pop("device", "emulator" if built.is_emulated else built.where)
    findings += declined_loops(statistics.pop("declined", []))
    timeline = timeline_of(records, device) if built.watch.trace else None
    unpaid = tuple(UnpaidLoop(*entry) for entry in statistics.pop("on_host", ()))
    return Result(
        device, files, statistics, findings, profile, warnings, timeline, Coverage.of(records), unpaid
    )


def _stream_arguments(
    connections: Connections,
    routine: ir.Routine,
    arguments: Arguments,
    drains: Mapping[ir.Buffer, Drain],
    progress: Callable[[str], object],
) -> list[str]:
    words = []
    for buffer, feed in arguments.feeds.items():
        words += ["--in", f"{buffer.name}={connections.feed(feed)}"]
    for buffer, place in drains.items():
        remark, drain = partial(_remark, progress, place), place
        if isinstance(place, Path) and place.is_dir():
            most = arguments.most_items(routine, buffer)
            drain = connections.into_folder(place, arguments.feeds.values(), most, remark)
        words += [
            "--out",
            f"{buffer.name}={connections.drain(buffer, arguments.shape_of(buffer)[1:], drain, remark)}",
        ]
    return words


def _remark(progress: Callable[[str], object], place: object, words: str) -> None:
    progress(f"{place}: {words}")


def _program_arguments(
    routine: ir.Routine, arguments: Arguments, outputs: Mapping[ir.Buffer, Path], folder: Path
) -> list[str]:
    words = ["--routine", routine.name, "--stats", str(folder / "stats.json")]
    for name, value in arguments.values.items():
        words += ["--set", f"{name}={str(value).lower()}"] * (name not in arguments.open_lengths)
    for buffer, (array, path) in arguments.arrays.items():
        words += ["--in", f"{buffer.name}={plain_file(buffer, array, path, folder)}"]
    for buffer in left_to_trial_data(routine, [each.name for each in (*arguments.arrays, *arguments.feeds)]):
        words += ["--init", buffer.name]
    for buffer, path in outputs.items():
        words += ["--out", f"{buffer.name}={path}"]
    return words


def _execute(built: Built, process: Process, report: Path) -> list[Record]:
    log = report.with_name("oclgrind.log")
    status, complaint = process.run({"MDD_REPORT": str(report), "OCLGRIND_LOG": str(log)})
    return _require_success(built, _records_in(report, log), status, complaint, "the program")


def _execute_on_ranks(built: Built, process: RankedProcess) -> list[Record]:
    status, complaint = process.run({})
    records = []
    for rank, files in enumerate(zip(process.files(".report"), process.files(".oclgrind"), strict=True)):
        for record in _records_in(*files):
            if record["kind"] == "finding":
                record["message"] += f" (on rank {rank})"
            records.append(record)
    who = "the program" if process.culprit is None else f"rank {process.culprit}"
    return _require_success(built, records, status, complaint, who)


def _records_in(report: Path, log: Path) -> list[Record]:
    records = read_report(report)
    records += oclgrind.read_log(log.read_text(errors="replace")) if log.exists() else ()
    return records


def _require_success(
    built: Built, records: list[Record], status: int, complaint: str, who: str
) -> list[Record]:
    if status == 0:
        sys.stderr.write(complaint)
        return records
    findings = findings_in(records, built.blame)
    if status == _CRASH_STATUS and findings:
        raise MddError(*findings)
    message = complaint.removeprefix(ERROR_PREFIX).strip()
    if built.gpu and any(fault in message for fault in _DEVICE_FAULTS):
        message += f"; a GPU reports this late, and {remedies.switch('sanitize')} names the kernel and line"
    if status == -signal.SIGKILL:
        message = f"{who} was killed, probably for want of memory"
    elif status < 0:
        message = f"{who} was ended by a signal: {signal.strsignal(-status)}"
    raise MddError(*findings, *built.blame.failure(message or f"{who} ended with status {status}"))
