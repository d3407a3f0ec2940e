"""Runs a routine in every way that this machine has, and compares the results."""

from __future__ import annotations

import importlib.util
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from mdd_gpu.analysis import trials
from mdd_gpu.build import native
from mdd_gpu.build.watch import Watch
from mdd_gpu.data.arrays import Array, format_number, load_array
from mdd_gpu.ir import program as ir
from mdd_gpu.model.loading import Document
from mdd_gpu.model.locating import ElementIndex
from mdd_gpu.run.arguments import Arguments, resolve_arguments, resolve_values
from mdd_gpu.run.matrices import with_parts
from mdd_gpu.run.runner import Built, Request, Result, build_model, choose_gpu, run_built
from mdd_gpu.run.streams import STANDARD
from mdd_gpu.support import remedies, tools
from mdd_gpu.support.diagnostics import Diagnostic, MddError, failure, has_errors, suggestion

# Of an array's largest value. Another device may fuse a multiply with an add, and orders atomics freely.
_TOLERANCES = {"bfloat16": 4e-2, "float16": 5e-3, "float32": 1e-4, "float64": 1e-10}
_MOST_INVENTIONS = 120  # at one size


@dataclass(frozen=True)
class Variant:
    target: str
    device: str
    optimize: bool

    def __str__(self) -> str:
        where = {"emulator": " on the emulator", "gpu": " on the GPU"}.get(self.device, "")
        return f"{self.target}{where}, {'optimised' if self.optimize else 'not optimised'}"


def available_variants() -> tuple[list[Variant], list[str]]:
    """The plainest comes first, and is the reference. Also what is left out, and why."""
    has_pycuda, has_gpu = importlib.util.find_spec("pycuda") and tools.find_nvcc(), choose_gpu("auto")[0]
    has_opencl = native.has_opencl()
    cuda_targets = ["cuda", *["pycuda"] * bool(has_pycuda)]
    places = [
        (target, device) for device in ["emulator", *["gpu"] * bool(has_gpu)] for target in cuda_targets
    ]
    places += [("cpu", "auto"), *[("opencl", "auto")] * has_opencl]
    absent = {"pycuda (it needs pycuda and nvcc)": has_pycuda, "opencl (none was found)": has_opencl}
    missing = [words for words, present in {**absent, "an NVIDIA GPU": has_gpu}.items() if not present]
    return [Variant(*place, optimize) for place in places for optimize in (False, True)], missing


def first_difference(found: Array, expected: Array, *, exactly: bool) -> str:
    """Such as "[2, 0] is 3, not 4". Empty if they agree; NaN agrees with NaN."""
    if found.shape != expected.shape:
        return f" has {len(found):,} elements, not {len(expected):,}"
    if expected.dtype.names:
        parts = (
            (name, first_difference(found[name], expected[name], exactly=exactly))
            for name in expected.dtype.names
        )
        return next((f".{name}{words}" for name, words in parts if words), "")
    agrees = np.asarray(found == expected)
    if (real := expected.real.dtype.name) in _TOLERANCES:
        wide = expected.astype(np.float32) if expected.itemsize == 2 else expected
        tolerance = 0 if exactly else _TOLERANCES[real] * np.abs(wide[np.isfinite(wide)]).max(initial=0)
        agrees = np.asarray(
            np.isclose(found.astype(wide.dtype, copy=False), wide, rtol=0, atol=tolerance, equal_nan=True)
        )
    if agrees.all():
        return ""
    index = tuple(map(int, np.unravel_index(agrees.argmin(), agrees.shape)))
    count = f" ({agrees.size - agrees.sum():,} of {agrees.size:,} differ)" * bool(index)
    is_now, should_be = format_number(found[index]), format_number(expected[index])
    return f"{list(index) if index else ''} is {is_now}, not {should_be}{count}"


class Variants:
    """Builds a model in each way, when that is first wanted."""

    def __init__(
        self,
        document: Document,
        program: ir.Program,
        routine: str,
        folder: Path,
        say: Callable[[str], object],
        templates: Sequence[Path],
    ) -> None:
        self.document, self.program, self.folder, self.say = document, program, folder, say
        self.variants, self.missing = available_variants()
        self.warnings: dict[tuple[str, str, int], Diagnostic] = {}
        self.doubts: dict[tuple[str, str, int], str] = {}  # faults that only some invented integers gave
        self.built: dict[Variant, Built] = {}
        self._routine_name, self._templates = routine, templates
        self._unportable: set[str] = set()

    def builds(self, variant: Variant) -> bool:
        """False for a target that the model cannot be ported to."""
        if variant not in self.built and variant.target not in self._unportable:
            self.say(f"building {variant}")
            can_sanitize = variant.device == "gpu" and bool(tools.find_compute_sanitizer())
            watch = Watch(sanitize=variant.device == "emulator" or can_sanitize)
            request = Request(
                variant.target,
                variant.device,
                self._routine_name,
                optimize=variant.optimize,
                templates=self._templates,
                watch=watch,
            )
            folder = self.folder / f"source-{self.variants.index(variant)}"
            try:
                self.built[variant] = build_model(self.document, self.program, request, folder)
            except MddError as error:
                if error.diagnostics[0].code != "not-portable":
                    raise
                self._unportable.add(variant.target)
                self.missing.append(f"{variant.target} ({error.diagnostics[0].message})")
        return variant in self.built


@dataclass(frozen=True)
class _Trial:
    label: str
    settings: Mapping[str, str]
    given: Mapping[str, Path]
    inventor: trials.Inventor


def _describe(invention: trials.Invention, usual: trials.Invention | None = None) -> str:
    """Leaves out what is as usual."""
    parts = (
        f"'{buffer.name}' {way}" for buffer, way in invention.items() if not usual or way != usual[buffer]
    )
    return " and ".join(parts)


class Verifier(Variants):
    def __init__(
        self,
        document: Document,
        program: ir.Program,
        routine: ir.Routine,
        folder: Path,
        say: Callable[[str], object],
        templates: Sequence[Path] = (),
    ) -> None:
        super().__init__(document, program, routine.name, folder, say, templates)
        self.routine = routine
        self._undecided_sizes = 0

    def verify(
        self, settings: Mapping[str, str], given: Mapping[str, Path], kept: Collection[str], seed: int
    ) -> Iterator[str]:
        """A line for each size that shows no fault. Raises at the first that does."""
        file = self.document.file
        inputs = {buffer.name: buffer for buffer in self.routine.buffers if buffer.reads}
        for name in with_parts(self.routine, kept):
            if name not in inputs:
                message = f"'{self.routine.name}' has no input '{name}'{suggestion(name, inputs)}"
                raise failure("bad-input", message, file)
        if STANDARD in given.values():
            raise failure("bad-input", "verify reads each input many times, so --in needs a file", file)
        seeded = [
            buffer
            for name, buffer in inputs.items()
            if name not in with_parts(self.routine, [*kept, *given]) and not trials.keeps_initializer(buffer)
        ]
        refusals = []
        all_sizes = [{}] if given else trials.size_trials(self.routine, settings)  # real indices fit one size
        for sizes in all_sizes:
            label = ", ".join(f"{name}={value}" for name, value in sizes.items()) or "the given sizes"
            chosen = {**settings, **{name: str(value) for name, value in sizes.items()}}
            try:
                values = resolve_values(self.routine, file, chosen, given)
            except MddError as error:  # such as an extent of n - 2, where n is 1
                refusals.append(error)
                continue
            trial = _Trial(label, chosen, given, trials.Inventor(self.routine, seeded, values, seed))
            yield f"{label}: {self._verify_size(trial)}"
        if len(refusals) == len(all_sizes):
            raise refusals[-1]
        if len(refusals) + self._undecided_sizes == len(all_sizes):
            message = f"no invented integers suit this routine; give real ones with {remedies.any_input()}"
            raise failure("bad-input", message, file)

    def _verify_size(self, trial: _Trial) -> str:
        """A fault counts only if no other invention of the integer inputs avoids it."""
        variants, inventor = [each for each in self.variants if self.builds(each)], trial.inventor
        agreed = f"{len(variants)} runs agree"
        first_fault = self._fault(variants, trial, inventor.first)
        if first_fault is None:
            return agreed
        if not inventor.first:
            raise first_fault
        fault = first_fault
        if inventor.safest != inventor.first:
            if (safest_fault := self._fault(variants, trial, inventor.safest)) is None:
                self._doubt(first_fault, inventor.first)
                return f"{agreed}, with {_describe(inventor.safest, inventor.first)}"
            fault = safest_fault
        races = [each.message for each in fault.diagnostics if each.code == "race"]
        is_update = any(re.search(r"\ba read\b", message) for message in races)
        needs_room = False
        inventions = list(islice(inventor.others(for_updates=is_update), _MOST_INVENTIONS))
        if any("[-1]" in each.message for each in fault.diagnostics):
            inventions += map(trials.from_one, [inventor.safest, *inventions])
        for invention in inventions:
            other = self._fault(variants, trial, invention)
            if other is None:
                self._doubt(fault, inventor.safest)
                return f"{agreed}, with {_describe(invention, inventor.safest)}"
            is_distinct = trials.Integers("permutation") in invention.values()
            needs_room |= is_distinct and all(each.code == "out-of-bounds" for each in other.diagnostics)
        if needs_room and races and not is_update:  # a scatter of more values than there are places
            self._doubt(fault, inventor.safest)
            self._undecided_sizes += 1
            return "not established: it needs indices that never repeat, and so many do not fit"
        names = " and ".join(f"'{buffer.name}'" for buffer in inventor.first)
        advice = (
            f"this was with {_describe(inventor.safest)}, and no other invention of {names} passed; "
            f"if the routine needs particular values, give them with {remedies.any_input()}"
        )
        raise MddError(*fault.diagnostics, Diagnostic("bad-input", advice, "warning", self.document.file))

    def _doubt(self, fault: MddError, invention: trials.Invention) -> None:
        found = next(each for each in fault.diagnostics if each.severity == "error")
        words = f"with {_describe(invention)}, {found.message}"
        self.doubts.setdefault((found.code, found.file, found.line), words)

    def _fault(self, variants: list[Variant], trial: _Trial, invention: trials.Invention) -> MddError | None:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            files = {**trial.given, **trial.inventor.write(invention, Path(scratch))}
            arguments = resolve_arguments(self.routine, self.document.file, trial.settings, files)
            try:
                warnings = self._compare(variants, arguments, Path(scratch), trial.label)
            except MddError as error:
                return error
        for each in (*arguments.warnings, *warnings):
            self.warnings.setdefault((each.code, each.file, each.line), each)
        return None

    def _compare(
        self, variants: list[Variant], arguments: Arguments, folder: Path, label: str
    ) -> list[Diagnostic]:
        """Returns the warnings."""
        first, *others = variants
        reference = self._run(first, arguments, folder, label)
        warnings = list(reference.findings)
        for variant in others:
            result = self._run(variant, arguments, folder, label)
            warnings += result.findings
            for buffer, file in result.files.items():
                expected = load_array(reference.files[buffer])
                if words := first_difference(
                    load_array(file), expected, exactly=variant.device == first.device
                ):
                    message = f"with {label}, {buffer.name}{words}: {variant}, against {first}"
                    raise MddError(
                        ElementIndex(self.document).locate(buffer.key, Diagnostic("differs", message))
                    )
        return warnings

    def _run(self, variant: Variant, arguments: Arguments, folder: Path, label: str) -> Result:
        name = str(self.variants.index(variant))
        (folder / name).mkdir()
        try:
            result = run_built(self.built[variant], self.routine, arguments, folder / name, quietly=True)
            if has_errors(result.findings):
                raise MddError(*result.findings)
        except MddError as error:
            told = (
                replace(each, message=f"{each.message} (with {label}; {variant})")
                for each in error.diagnostics
            )
            raise MddError(*told) from None
        return result
