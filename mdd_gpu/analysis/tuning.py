"""Times the ways to run each stencil on the device at hand."""

from __future__ import annotations

import os
import statistics
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.analysis.schedules import TUNED_ON, set_schedule
from mdd_gpu.analysis.verifying import first_difference
from mdd_gpu.checks import check
from mdd_gpu.data.arrays import load_array
from mdd_gpu.ir import program as ir
from mdd_gpu.model import loading, saving
from mdd_gpu.model.libraries.shelf import Shelf
from mdd_gpu.model.libraries.uses import all_keys
from mdd_gpu.ops.stencil.strategies import Tiling, candidates
from mdd_gpu.ops.stencil.traits import traits_of
from mdd_gpu.passes import for_platform, make_plan
from mdd_gpu.passes.stencils import stencil_uses
from mdd_gpu.run.arguments import Arguments, resolve_arguments
from mdd_gpu.run.runner import (
    ALWAYS_OFFLOAD,
    Request,
    Result,
    build_model,
    choose_gpu,
    choose_routine,
    is_for_the_program,
    run_built,
    run_program,
)
from mdd_gpu.support.diagnostics import failure
from mdd_gpu.targets import load_target, template_folders

_RUNS = 5
_MOST_BLOCKED = 5  # depths that are tried: those that the cost model likes best
SHORTEST_SECONDS = 0.01  # below this, starting and copying hide the differences


@dataclass(frozen=True)
class Timing:
    tiling: Tiling
    seconds: float
    device: str


def _reached(routine: ir.Routine) -> Iterator[ir.Step]:
    for step in ir.walk(routine.steps):
        yield step
        if isinstance(step, ir.Call):
            yield from _reached(step.routine)


class Tuner:
    """Works on a copy of the model."""

    def __init__(
        self, document: loading.Document, request: Request, folder: Path, say: Callable[[str], object]
    ) -> None:
        self.request, self.folder, self.say, self.path = request, folder, say, document.path
        self._shelf = Shelf()  # which keeps the schedules of the libraries' stencils
        self.application = loading.loads(
            saving.dumps(document.application), self.path, self._shelf
        ).application
        self.platform = load_target(request.target, template_folders(self.path, request.templates)).platform
        if self.platform.needs_nvcc and choose_gpu("auto")[0] is None:
            message = f"tuning {request.target} needs an NVIDIA GPU and nvcc; the emulator cannot stand in"
            raise failure("missing-tool", message)
        program = check(document).require_ok()
        self.arguments: Arguments | None = None  # a C program has its own
        name, routines = program.name, program.routines
        if not is_for_the_program(program, request, document.file):
            routine = choose_routine(program, request.routine, document.file)
            name, routines = routine.name, (routine,)
            self.arguments = resolve_arguments(routine, document.file, request.settings, request.inputs)
        self.options = self._options({step.key for each in routines for step in _reached(each)})
        if not self.options:
            raise failure(
                "bad-input", f"'{name}' runs no stencil, so there is nothing to tune", document.file
            )
        self._count = 0

    def _options(self, launched: set[str]) -> dict[str, list[Tiling]]:
        """By the key of a stencil. The direct way comes first. Old schedules might keep a time step apart."""
        document = loading.loads(saving.dumps(self.application), self.path)
        for element in all_keys(document.application):
            if isinstance(element, mm.Stencil):
                for schedule in list(element.schedules):
                    element.schedules.remove(schedule)
        program = check(document).require_ok()
        plan = for_platform(make_plan(program), self.platform)
        found: dict[str, list[Tiling]] = {}
        for step, use in sorted(stencil_uses(plan, self.platform), key=lambda pair: pair[1].is_repeated):
            if step.key in launched:
                ways = candidates(traits_of(program, use.time_step), self.platform, can_block=use.is_repeated)
                ways = list({(each.engine, each.depth): each for each in ways}.values())
                deep = sorted((each for each in ways if each.depth > 1), key=lambda each: each.time)[
                    :_MOST_BLOCKED
                ]
                found[use.kernel.key] = [each for each in ways if each.depth == 1 or each in deep]
        return found

    def tune(self, key: str) -> list[Timing]:
        """Later stencils are timed with this one's winner. Rivals take turns, as the load may change."""
        stencil = next(each for each, its_key in all_keys(self.application).items() if its_key == key)
        assert isinstance(stencil, mm.Stencil)
        runners = {}
        for tiling in self.options[key]:
            self.say(f"building {stencil.name}: {tiling.title}")
            set_schedule(stencil, self.platform, tiling)
            runners[tiling] = self._runner()
        self.say(f"timing {stencil.name}")
        first = {tiling: run() for tiling, run in runners.items()}
        direct = first[self.options[key][0]]
        for tiling, result in first.items():
            _compare(result, direct, f"{stencil.name} with {tiling.title}")
        rounds = [
            {tiling: run().statistics["seconds"] for tiling, run in runners.items()} for _ in range(_RUNS)
        ]
        timings = [
            Timing(each, statistics.median(seconds[each] for seconds in rounds), direct.device)
            for each in runners
        ]
        set_schedule(stencil, self.platform, min(timings, key=lambda each: each.seconds).tiling)
        return timings

    def doc_for(self, timing: Timing) -> str:
        """For the schedule: where, and at which sizes, it was timed."""
        values = self.arguments.values if self.arguments else {}
        sizes = ", ".join(f"{name} = {value}" for name, value in values.items() if type(value) is int)
        return f"{TUNED_ON}{timing.device} with {sizes}." if sizes else f"{TUNED_ON}{timing.device}."

    def _runner(self) -> Callable[[], Result]:
        document = loading.loads(saving.dumps(self.application), self.path, self._shelf)
        program, folder = check(document).require_ok(), self.folder / str(self._count)
        self._count += 1
        built = build_model(document, program, self.request, folder / "source")
        if (arguments := self.arguments) is None:
            folder.mkdir(exist_ok=True)
            return lambda: run_program(
                built.with_variables(ALWAYS_OFFLOAD), folder, self.request, Path(os.devnull)
            )
        routine = choose_routine(program, self.request.routine, document.file)
        buffers = {each.name: each for each in routine.buffers}
        arrays = {buffers[buffer.name]: given for buffer, given in arguments.arrays.items()}
        return lambda: run_built(built, routine, replace(arguments, arrays=arrays), folder, quietly=True)


def _compare(found: Result, direct: Result, what: str) -> None:
    expected: Mapping[str, Path] = {buffer.name: path for buffer, path in direct.files.items()}
    for buffer, path in found.files.items():
        if words := first_difference(load_array(path), load_array(expected[buffer.name]), exactly=False):
            raise failure("differs", f"{what} gives another result than direct: {buffer.name}{words}")
