"""Runs the generated projects, plainly and under compute-sanitizer, and compares them with the references."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from devtools.gpu_check.cases import CASES, model_path
from devtools.gpu_check.machine import Check, CheckError, Command, Machine
from devtools.references import Case, difference
from mdd_gpu.platforms import CUDA
from mdd_gpu.run.compute_sanitizer import TOOLS

TARGETS = ("cuda", "pycuda")
_WITHOUT_LIBRARIES = "".join(f"#undef {library.switch}\n" for library in CUDA.libraries.values()).encode()
_SMALL = {"MDD_SHARED_KIB": "64"}
# What streamed stencils do on other cards: the model, the target, words for it, and a preamble.
_OTHER_CARDS = [
    ("heat3d", "cuda", "little shared", b""),
    ("heat3d", "pycuda", "little shared", b""),
    ("heat3d", "cuda", "no async", b"#define MDD_NO_ASYNC_COPIES\n"),
    ("fdtd2d", "cuda", "no async", b"#define MDD_NO_ASYNC_COPIES\n"),
]


def checks(machine: Machine) -> Iterator[Check]:
    for target in TARGETS:
        for name in CASES:
            yield Check(f"{name}, {target}", partial(_check, machine, name, target))
    for target in TARGETS:
        check = partial(_check, machine, "algebra", target, _WITHOUT_LIBRARIES, {"MDD_WITH_LIBRARIES": "OFF"})
        yield Check(f"algebra on {target}, plain kernels", check)
    for name, target, words, preamble in _OTHER_CARDS:
        check = partial(_check, machine, name, target, preamble, _SMALL)
        yield Check(f"{name} on {target}, {words}", check)


def compare(case: Case, folder: Path) -> None:
    """`folder` has NAME.npy for each output."""
    for name, expected in case.expected.items():
        if not (folder / f"{name}.npy").exists():
            raise CheckError(f"{case.name}: {name} was not written")
        if wrong := difference(np.load(folder / f"{name}.npy"), expected, case.tolerance):
            raise CheckError(f"{case.name}: {name} {wrong}")


def run_case(machine: Machine, command: Command, case: Case) -> str:
    """For a generated program or `mdd-gpu run`, which take the same options. Returns what it printed."""
    with tempfile.TemporaryDirectory(dir=machine.work) as scratch:
        words = list(command.words)
        for name, value in case.settings.items():
            words += ["--set", f"{name}={value}"]
        for name, array in case.inputs.items():
            np.save(f"{scratch}/in-{name}.npy", array)
            words += ["--in", f"{name}={scratch}/in-{name}.npy"]
        for name in case.expected:
            words += ["--out", f"{name}={scratch}/{name}.npy"]
        done = machine.execute(*words, environment=command.environment)
        compare(case, Path(scratch))
    return done.stdout + done.stderr


def _check(
    machine: Machine,
    name: str,
    target: str,
    preamble: bytes = b"",
    environment: Mapping[str, str] | None = None,
) -> str:
    built = machine.build(model_path(name), target, preamble)
    command = Command(built.words, {**built.environment, "MDD_WITH_LIBRARIES": "ON", **(environment or {})})
    first, *others = CASES[name]()
    for case in (first, *others):
        run_case(machine, command, case)
    sanitized = [first, *(case for case in others if case.is_wide)]
    for case in sanitized:
        for tool in TOOLS:
            try:
                watched = Command([*machine.sanitizer(tool), *command.words], command.environment)
                if "SUMMARY" not in run_case(machine, watched, case):
                    raise CheckError("it gave no summary")
            except CheckError as error:
                raise CheckError(f"right by itself, but {case.name} under {tool}: {error}") from None
    names = " and ".join(case.name for case in sanitized)
    return f"{1 + len(others)} of {1 + len(others)} cases; {names} under compute-sanitizer"
