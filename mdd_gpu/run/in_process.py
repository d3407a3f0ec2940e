"""A routine that Python calls in its own process, and that is compiled anew for other types and functions."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt

from mdd_gpu.build.compiling import CompileError
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.data.arrays import Array, dtype_of
from mdd_gpu.generate.rendering import render_to_run
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import SCALARS
from mdd_gpu.model import loading, saving
from mdd_gpu.model.specializing import replug, retype
from mdd_gpu.passes import make_plan
from mdd_gpu.run.arguments import resolve_arguments, settings_and_inputs
from mdd_gpu.run.blame import Blame
from mdd_gpu.run.libraries import Entry, load_routine, restoring
from mdd_gpu.run.reports import findings_in, read_report
from mdd_gpu.run.runner import Request, choose_device, choose_routine, device_settings, without_its_program
from mdd_gpu.support import cache
from mdd_gpu.support.diagnostics import MddError, failure, has_errors
from mdd_gpu.targets import load_target

_Choices = frozenset[tuple[str, str]]


@dataclass(frozen=True)
class _Variant:
    routine: ir.Routine
    entry: Entry
    blame: Blame


class CompiledRoutine:
    """What `Model.compile` returns."""

    def __init__(self, text: bytes, path: Path | None, request: Request) -> None:
        self._text, self._path, self._target = text, path, request.target
        self._templates = request.templates
        self._gpu, _ = choose_device(request.target, request.device)
        self._settings = device_settings(request.target, request.device)
        is_emulated = load_target(request.target).platform.needs_nvcc and self._gpu is None
        self._watch = request.watch if is_emulated else Watch()
        self._scratch = Path(tempfile.mkdtemp(prefix="mdd-gpu-"))
        weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
        if self._watch.sample:
            self._settings |= {**self._watch.environment, "MDD_REPORT": str(self._scratch / "report")}
        document = loading.loads(text, path)
        chosen = choose_routine(check(document).require_ok(), request.routine, document.file)
        self._name, self._file = chosen.name, document.file
        self._scalar_buffers = {each.name for each in chosen.buffers if each.type.name in SCALARS}
        self._variants: dict[tuple[_Choices, _Choices], _Variant] = {}

    def __call__(
        self,
        arguments: Mapping[str, npt.ArrayLike] | None = None,
        *,
        types: Mapping[str, npt.DTypeLike] | None = None,
        functions: Mapping[str, str] | None = None,
    ) -> dict[str, Array]:
        """Takes inputs and parameters by name, and returns the outputs by name."""
        arguments = arguments or {}
        chosen = {
            name: value.dtype.name
            for name, value in arguments.items()
            if isinstance(value, np.ndarray) and name in self._scalar_buffers and value.dtype.name in SCALARS
        }
        chosen |= {name: _type_name(value) for name, value in (types or {}).items()}
        key = frozenset(chosen.items()), frozenset((functions or {}).items())
        if key not in self._variants:
            self._variants[key] = self._specialize(chosen, functions or {})
        return self._call(self._variants[key], arguments)

    def _specialize(self, types: Mapping[str, str], functions: Mapping[str, str]) -> _Variant:
        application = loading.loads(self._text, self._path).application
        retype(next(each for each in application.routines if each.name == self._name), types)
        replug(application, functions)
        document = loading.loads(saving.dumps(application), self._path)
        program = without_its_program(check(document).require_ok())
        project = render_to_run(make_plan(program), self._target, self._path, self._templates)
        blame = Blame(document, project)
        try:
            with self._environment():
                entry = load_routine(project, self._name, self._gpu, self._watch)
        except CompileError as error:
            raise MddError(*blame.compiler_errors(str(error))) from None
        except MddError as error:
            raise MddError(*map(blame.moved, error.diagnostics)) from None
        cache.prune()
        routine = choose_routine(program, self._name, self._file)
        return _Variant(routine, entry, blame)

    def _call(self, variant: _Variant, arguments: Mapping[str, npt.ArrayLike]) -> dict[str, Array]:
        routine = variant.routine
        settings, inputs = settings_and_inputs(routine, arguments)
        for buffer in routine.buffers:
            if buffer.reads and buffer.name not in inputs:
                raise failure("bad-input", f"input '{buffer.name}' is not given", self._file)
        given = resolve_arguments(routine, self._file, settings, inputs)
        arrays: dict[ir.Buffer, Array] = {}
        for buffer in routine.interface:
            if buffer.reads:
                convert = np.array if buffer.writes else np.asarray
                array = convert(given.arrays[buffer][0], dtype_of(buffer.type), order="C")
                arrays[buffer] = array if array.flags.aligned else array.copy()
            else:
                shape = [int(ex.evaluate(extent, given.values)) for extent in buffer.shape]
                arrays[buffer] = np.empty(shape, dtype_of(buffer.type))
        values = [given.values[each.name] for each in routine.parameters]
        lengths = {buffer: np.zeros((), np.int64) for buffer in routine.cut}
        with self._environment():
            message = variant.entry([*arrays.values(), *lengths.values()], values)
        if self._watch.sample:
            self._require_no_findings(variant)
        if message:
            raise MddError(*variant.blame.failure(message))
        arrays |= {buffer: arrays[buffer][: length.item()].copy() for buffer, length in lengths.items()}
        return {buffer.name: array for buffer, array in arrays.items() if buffer.writes}

    @contextmanager
    def _environment(self) -> Iterator[None]:
        with restoring(os.environ, self._settings):
            os.environ.update(self._settings)
            yield

    def _require_no_findings(self, variant: _Variant) -> None:
        report = self._scratch / "report"
        if not report.exists():
            return
        findings = findings_in(read_report(report), variant.blame)
        report.unlink()
        if has_errors(findings):
            # Its emulator is stopped, or would not report the same fault again. The next call loads another.
            self._variants = {key: kept for key, kept in self._variants.items() if kept is not variant}
            raise MddError(*findings)


def _type_name(chosen: npt.DTypeLike) -> str:
    return chosen if isinstance(chosen, str) else np.dtype(chosen).name
