"""A routine that Python calls in its own process, and that is compiled anew for other types and functions."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from mdd_gpu.build.compiling import CompileError
from mdd_gpu.build.libraries import choose_libraries
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.data.arrays import as_elements, dtype_of
from mdd_gpu.generate.rendering import render_to_run
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import BOOL, TYPES, Given, Scalar
from mdd_gpu.model import loading, saving
from mdd_gpu.model.libraries.shelf import Shelf
from mdd_gpu.model.libraries.uses import with_libraries
from mdd_gpu.model.specializing import replug, retype
from mdd_gpu.passes import make_plan
from mdd_gpu.run.arguments import resolve_arguments, settings_and_inputs
from mdd_gpu.run.blame import Blame
from mdd_gpu.run.libraries import Library, RoutineError
from mdd_gpu.run.matrices import with_parts
from mdd_gpu.run.modules import Module
from mdd_gpu.run.repeats import Repeat, is_plain, likeness
from mdd_gpu.run.reports import findings_in, read_report
from mdd_gpu.run.runner import Request, choose_device, choose_routine, device_settings, without_its_program
from mdd_gpu.runtime.python.device_arrays import DeviceArray, shared
from mdd_gpu.runtime.python.driver import DEFAULT_STREAM, stream_handle
from mdd_gpu.runtime.python.places import Slot, device_arrays_in, holds
from mdd_gpu.support import cache, remedies
from mdd_gpu.support.diagnostics import MddError, failure, has_errors, suggestion
from mdd_gpu.targets import load_target

_MOST_REPEATS = 256
_changing_environment = threading.RLock()
_Types = Mapping[str, npt.DTypeLike] | None
_Functions = Mapping[str, str] | None
_Choices = frozenset[tuple[str, str]]


@dataclass(frozen=True)
class _Variant:
    text: bytes  # of its model
    routine: ir.Routine
    code: Library | Module
    blame: Blame
    libraries: Mapping[str, bool]


class CompiledRoutine:
    """What `Model.compile` returns."""

    def __init__(self, text: bytes, path: Path | None, request: Request) -> None:
        self._text, self._path, self._target = text, path, request.target
        self._templates = request.templates
        self._gpu, _ = choose_device(request.target, request.device)
        self._settings = device_settings(request.target, request.device)
        self._platform = load_target(request.target).platform
        is_emulated = self._platform.needs_nvcc and self._gpu is None
        self._watch = request.watch if is_emulated else Watch()
        self._scratch = Path(tempfile.mkdtemp(prefix="mdd-gpu-"))
        weakref.finalize(self, shutil.rmtree, self._scratch, ignore_errors=True)
        if self._watch.sample:
            self._settings |= {**self._watch.environment, "MDD_REPORT": str(self._scratch / "report")}
        self._library_files: dict[Path, bytes] = {}  # as they are now
        document = loading.loads(text, path, Shelf(self._library_files))
        chosen = choose_routine(check(document).require_ok(), request.routine, document.file)
        self._name, self._file = chosen.name, document.file
        self._scalar_buffers = {
            each.name
            for each in chosen.buffers
            if isinstance(each.type, Scalar) and each.type.category != "vector"
        }
        sizes = {name.name for buffer in chosen.buffers for name in ex.names_in(*buffer.shape)}
        # The parameters whose values the checks of a call depend on.
        self._checked = sizes | {parameter.name for parameter in chosen.parameters if parameter.type is BOOL}
        self._variants: dict[tuple[_Choices, _Choices], _Variant] = {}
        self._repeats: dict[object, tuple[Repeat, Blame]] = {}
        self._specializing, self._numbers = threading.Lock(), itertools.count()

    def __call__(
        self,
        arguments: Mapping[str, Any] | None = None,
        *,
        out: Mapping[str, Any] | None = None,
        stream: Any = None,
        types: _Types = None,
        functions: _Functions = None,
    ) -> dict[str, Any]:
        """Takes inputs and parameters by name, and returns the outputs by name. `out` has arrays for some."""
        arguments = arguments or {}
        if not (out is None or isinstance(out, dict | Mapping)):
            raise failure(
                "bad-input", "'out' takes arrays by the names of outputs, as in out={'z': z}", self._file
            )
        key = (
            likeness(arguments, self._checked),
            likeness(out, ()) if out else None,
            repr((types, functions)) if types or functions else None,
        )
        if known := self._repeats.get(key):
            try:
                if (results := known[0](arguments, out)) is not None:
                    return results
            except RoutineError as error:
                raise MddError(*known[1].failure(str(error))) from None
        with self._explaining():
            return self._call(arguments, out or {}, stream, types, functions, key)

    def to_device(
        self, arguments: Mapping[str, Any], *, types: _Types = None, functions: _Functions = None
    ) -> dict[str, Any]:
        """The arguments of a call, with copies on the device in place of the inputs that are on the host."""
        self._require_cuda("to_device needs")
        with self._explaining():
            given = {name: shared(name, value) for name, value in arguments.items()}
            variant = self._variant(given, types, functions)
            slots, _ = self._slots(variant.routine, given, {}, None)
            moved = dict(arguments)
            with self._environment(), (gpu := variant.code.driver.primary(0)).current():
                for slot in slots:
                    if isinstance(slot.source, np.ndarray):
                        array = moved[slot.name] = DeviceArray.empty(
                            gpu, slot.shape, slot.dtype, DEFAULT_STREAM
                        )
                        gpu.upload(array.pointer, slot.source.ctypes.data, array.nbytes, DEFAULT_STREAM)
                gpu.wait(DEFAULT_STREAM)
        return moved

    @property
    def libraries(self) -> dict[str, bool]:
        """By name, for the calls so far: whether a library is called, and not the plain kernels."""
        return {
            name: is_taken
            for variant in self._variants.values()
            for name, is_taken in variant.libraries.items()
        }

    def _call(
        self,
        arguments: Mapping[str, Any],
        out: Mapping[str, Any],
        stream: Any,
        types: _Types,
        functions: _Functions,
        key: object,
    ) -> dict[str, Any]:
        if stream is not None:
            stream_handle(stream)
        given = {name: shared(name, value, stream) for name, value in arguments.items()}
        variant = self._variant(given, types, functions)
        slots, values = self._slots(variant.routine, given, out, stream)
        for name, _ in device_arrays_in(slots):
            self._require_cuda(f"'{name}' is on a GPU, which needs")
        # Only on the CPU does generated code keep overlapping arrays apart.
        is_repeatable = (
            not self._settings and is_plain(slots, arguments) and (self._platform.runs_on_host or not out)
        )
        try:
            with self._environment():
                try:
                    results = variant.code.run(slots, values, stream, arguments)
                finally:
                    self._require_no_findings(variant)
        except RoutineError as error:
            raise MddError(*variant.blame.failure(str(error))) from None
        has_plain_values = not any(parameter.type.header for parameter in variant.routine.parameters)
        if is_repeatable and has_plain_values and isinstance(variant.code, Library):
            if len(self._repeats) >= _MOST_REPEATS:
                self._repeats.clear()
            free = arguments.keys() - self._checked
            self._repeats[key] = Repeat(variant.code, variant.routine, slots, values, free), variant.blame
        return results

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """The runtime reports as a generated module does, with Python's own exceptions."""
        try:
            yield
        except (TypeError, ValueError) as error:
            raise failure("bad-input", str(error), self._file) from None
        except RuntimeError as error:
            raise failure("run", str(error), self._file) from None

    def _require_cuda(self, subject: str) -> None:
        if not self._platform.needs_nvcc:
            targets = " or ".join(remedies.choice("target", name) for name in ("cuda", "pycuda"))
            raise failure("bad-input", f"{subject} {targets}", self._file)

    def _variant(self, arguments: Mapping[str, Any], types: _Types, functions: _Functions) -> _Variant:
        arrays = {
            name: value for name, value in arguments.items() if isinstance(value, np.ndarray | DeviceArray)
        }
        chosen = {
            name: array.dtype.name
            for name, array in arrays.items()
            if name in self._scalar_buffers and array.dtype.name in TYPES
        }
        chosen |= {name: _type_name(value) for name, value in (types or {}).items()}
        key = frozenset(chosen.items()), frozenset((functions or {}).items())
        with self._specializing:
            if key not in self._variants:
                self._variants[key] = self._specialize(chosen, functions or {})
            return self._variants[key]

    def _specialize(self, types: Mapping[str, str], functions: Mapping[str, str]) -> _Variant:
        shelf = Shelf(self._library_files)  # which keeps the new types of the libraries' routines
        document = loading.loads(self._text, self._path, shelf)
        application = document.application
        retype(next(each for each in application.routines if each.name == self._name), types)
        replug(application, functions)
        text = b"".join(saving.dumps(model) for model in with_libraries(application))
        # Other choices may have come to the same, and the arrays of an emulator are its own.
        if same := next((known for known in self._variants.values() if known.text == text), None):
            return same
        program = without_its_program(check(document).require_ok())
        plan, embedded = make_plan(program), self._platform.needs_nvcc
        project = render_to_run(plan, self._target, self._path, self._templates, embedded=embedded)
        blame, folder = Blame(document, project), self._scratch / str(next(self._numbers))
        routine = next(routine for routine in project.model.routines if routine.label == self._name)
        try:
            with self._environment():
                code = (
                    Module(project, routine, self._gpu, folder)
                    if project.is_python
                    else Library(project, routine, self._gpu, folder, self._watch)
                )
        except CompileError as error:
            raise MddError(*blame.compiler_errors(str(error))) from None
        except MddError as error:
            raise MddError(*map(blame.moved, error.diagnostics)) from None
        cache.prune()
        libraries = {
            choice.library.name: bool(choice.flags) for choice in choose_libraries(project, self._gpu)
        }
        return _Variant(text, choose_routine(program, self._name, self._file), code, blame, libraries)

    def _slots(
        self, routine: ir.Routine, arguments: Mapping[str, Any], out: Mapping[str, Any], stream: Any
    ) -> tuple[list[Slot], list[Given]]:
        """With the parameters' values."""
        types = {buffer.name: dtype_of(buffer.type) for buffer in routine.interface}
        on_device = {name: value for name, value in arguments.items() if isinstance(value, DeviceArray)}
        for buffer in routine.interface:
            if buffer.name in on_device:
                on_device[buffer.name] = as_elements(on_device[buffer.name], buffer)
        stand_ins = {
            name: _stand_in(name, array, types.get(name, array.dtype)) for name, array in on_device.items()
        }
        settings, inputs = settings_and_inputs(routine, {**arguments, **stand_ins})
        for buffer in routine.buffers:
            if buffer.reads and buffer.name not in with_parts(routine, inputs):
                raise failure("bad-input", f"input '{buffer.name}' is not given", self._file)
        given = resolve_arguments(routine, self._file, settings, inputs)
        slots = []
        for buffer in routine.interface:
            name, source = buffer.name, on_device.get(buffer.name)
            on_host = (
                np.asarray(given.arrays[buffer][0], types[name], order="C")
                if buffer.reads and not source
                else None
            )
            slots.append(Slot(name, given.shape_of(buffer), types[name], source or on_host, buffer.writes))
        outputs = {slot.name: slot for slot in slots if slot.writes}
        for name, array in out.items():
            if name not in outputs:
                raise ValueError(f"'{routine.name}' has no output '{name}'{suggestion(str(name), outputs)}")
            if array is not None:
                outputs[name].aim_at(array, stream)
        return slots, [given.values[parameter.name] for parameter in routine.parameters]

    @contextmanager
    def _environment(self) -> Iterator[None]:
        """For OpenCL's device and the emulator's report. Such calls take turns."""
        if not self._settings:
            yield
            return
        with _changing_environment:
            before = {name: os.environ[name] for name in self._settings if name in os.environ}
            os.environ.update(self._settings)
            try:
                yield
            finally:
                for name in self._settings:
                    del os.environ[name]
                os.environ.update(before)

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


def _stand_in(name: str, array: DeviceArray, wanted: np.dtype[Any]) -> npt.NDArray[Any]:
    """For the checks, which see only a type and a shape. Nothing converts an array on the device."""
    if holds(array.dtype, wanted):
        return np.broadcast_to(np.zeros((), wanted), array.shape)
    raise TypeError(f"'{name}' must be {wanted}, not {array.dtype}")


def _type_name(chosen: npt.DTypeLike) -> str:
    return chosen if isinstance(chosen, str) else np.dtype(chosen).name
