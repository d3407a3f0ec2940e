"""Uses the tool as a user with a GPU does, and makes sure that it was the GPU that ran."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from devtools.gpu_check.cases import CASES, model_path
from devtools.gpu_check.machine import Check, CheckError, Command, Machine
from devtools.gpu_check.projects import TARGETS, compare, run_case
from devtools.references import Case
from mdd_gpu.analysis.program_verifying import first_other_line
from mdd_gpu.build import mpi

IMPORTED = (
    "plate_heat",  # a blocked time loop
    "power_method",  # OpenMP loops with a reduction
    "scratch",  # arrays for each iteration, in local memory and in slices of a buffer
    "calls",  # assert, memset, memcpy and structs with pointers
    "split_nests",  # several kernels for one loop; triangles
    "time_loops",  # joined stencils, and steps in called functions
    "products",  # cuBLAS in a C program
    "teams",  # a region that calls functions with shared loops; omp target and OpenACC
    "tallies",  # histograms, scans and selections
    "cuts",  # arrays in one allocation
    "containers",  # C++
)
IMPORTED_CUDA = ("jacobi", "particles")  # external kernels, device tasks, and host tasks with includes
_REGROUPED = ("products",)
_ON_RANKS = (
    ("fdtd2d", "--blocks"),  # staggered halos, with corners
    ("heat3d", "--blocks --target pycuda"),
    ("prefix_sum", "--target cuda"),  # a collective
    ("select", "--target pycuda"),
    ("poisson", "--target cuda"),  # gathered steps
)
_COMPILE_AND_CALL = """
import sys, numpy
from devtools.gpu_check.cases import CASES
from mdd_gpu import Model

target, folder = sys.argv[1:]
call = Model.example("saxpy").compile(target=target, device="gpu")
for number, case in enumerate(CASES["saxpy"]()):
    numpy.save(f"{folder}/{number}/z.npy", call({**case.settings, **case.inputs})["z"])
"""


def checks(machine: Machine) -> Iterator[Check]:
    """The longest comes first."""
    yield Check("tune", partial(_tune, machine))
    for name in IMPORTED:
        yield Check(f"import {name}", partial(_import, machine, name))
    for name, target in zip(IMPORTED_CUDA, TARGETS, strict=True):
        yield Check(f"import {name}.cu, {target}", partial(_import_cuda, machine, name, target))
    for name, options in _ON_RANKS if mpi.find() else ():
        yield Check(f"run --ranks, {name}", partial(_example_on_ranks, machine, name, options))
    for target in TARGETS:
        yield Check(f"run, {target}", partial(_plain_run, machine, target))
        yield Check(f"run --sanitize, {target}", partial(_sanitize, machine, target))
        yield Check(f"run --profile, {target}", partial(_profile, machine, target))
        yield Check(f"run --trace, {target}", partial(_trace, machine, target))
        yield Check(f"run --after, {target}", partial(_after, machine, target))
        yield Check(f"compile, {target}", partial(_compile, machine, target))
    yield Check("run --ranks", partial(_ranks, machine))


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise CheckError(otherwise)


def _statistics(machine: Machine, path: Path) -> Any:
    statistics = json.loads(path.read_text())
    _require(statistics["device"] == machine.gpu.name, f"it ran on {statistics['device']}")
    _require(statistics["launches"] > 0, "it launched nothing")
    return statistics


def _run(machine: Machine, model: Path, case: Case, *options: object) -> Any:
    """With no `--device`, as the GPU is the default. Checks the results, and returns the statistics."""
    path = machine.folder("run") / "stats.json"
    run_case(machine, Command([*machine.tool, "run", model, "--stats", path, *options]), case)
    return _statistics(machine, path)


def _wide_heat2d() -> Case:
    return next(case for case in CASES["heat2d"]() if case.is_wide)


def _plain_run(machine: Machine, target: str) -> str:
    case = _wide_heat2d()
    launches = _run(machine, model_path("heat2d"), case, "--target", target)["launches"]
    words = f"heat2d took {launches} launches for {case.settings['steps']} steps"
    _require(launches < case.settings["steps"], f"{words}, so it was not temporally blocked")
    return words


def _ranks(machine: Machine) -> str:
    """Three ranks share the machine's GPUs, and two go on from their last checkpoint."""
    if mpi.find() is None:
        return "not measured, because there is no MPI"
    case, state = _wide_heat2d(), machine.folder("ranks") / "state"
    saving = ("--checkpoint", state, "--checkpoint-every", int(case.settings["steps"]) - 1)
    messages = _run(machine, model_path("heat2d"), case, "--ranks", 3, *saving)["messages"]
    _require(messages > 0, "the ranks sent nothing")
    _run(machine, model_path("heat2d"), case, "--ranks", 2, "--resume", state)
    return f"heat2d on 3 ranks, with {messages} messages, and resumed on 2"


def _example_on_ranks(machine: Machine, name: str, options: str) -> str:
    """They share the GPU if there is only one."""
    statistics = _run(machine, model_path(name), next(iter(CASES[name]())), "--ranks", 4, *options.split())
    _require(statistics["messages"] > 0, "the ranks sent no message")
    return (
        f"4 ranks sent {statistics['messages']} messages of {statistics['bytes_between_ranks']} bytes in all"
    )


def _after(machine: Machine, target: str) -> str:
    """A longer run has the case's result on its way."""
    case = _wide_heat2d()
    steps = int(case.settings["steps"])
    longer = replace(case, settings={**case.settings, "steps": steps + 5})
    _run(
        machine,
        model_path("heat2d"),
        longer,
        "--target",
        target,
        "--after",
        "diffuse",
        "--iteration",
        steps - 1,
    )
    return f"u is right after {steps} of {steps + 5} steps"


def _sanitize(machine: Machine, target: str) -> str:
    options = ("--target", target, "--sanitize")
    _run(machine, model_path("heat2d"), _wide_heat2d(), *options)
    said = machine.mdd_gpu("run", model_path("planted_overrun"), *options, "--device", "gpu", status=1).stderr
    is_found = "error[out-of-bounds]: kernel 'gather', body line 1" in said
    _require(is_found, f"the planted overrun was not named: {said[-1500:]}")
    return "heat2d is clean, and a planted overrun is found on its line"


def _profile(machine: Machine, target: str) -> str:
    case = next(CASES["graph_loop"]())
    statistics = _run(machine, model_path("graph_loop"), case, "--target", target, "--profile")
    kernels, transfers, steps = statistics["kernels"], statistics["transfers"], case.settings["steps"]
    _require([kernel["launches"] for kernel in kernels] == [steps, steps], f"it counted {kernels}")
    copied = [transfer["bytes"] for transfer in transfers]
    _require(copied == [case.inputs["x"].nbytes] * 2, f"it counted {transfers}")
    times = [part["seconds"] for part in (*kernels, *transfers)]
    whole = statistics["seconds"]
    _require(min(times) > 0 and sum(times) <= whole, f"its parts took {times} s of {whole} s")
    return f"the kernels and copies of a graph loop took {sum(times) * 1000:.2f} of {whole * 1000:.2f} ms"


def _trace(machine: Machine, target: str) -> str:
    path, case = machine.folder("trace") / "trace.json", next(CASES["sobel"]())
    launches = _run(machine, model_path("sobel"), case, "--target", target, "--trace", path)["launches"]
    spans = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    words = f"{len(spans)} spans for a pipeline with {launches} launches"
    _require(len(spans) > launches, f"only {words}")
    return words


def _tune(machine: Machine) -> str:
    model = Path(shutil.copy(model_path("heat2d"), machine.folder("tune")))
    side = machine.sides[0] // 16
    table = machine.mdd_gpu("tune", model, "--set", f"ny={side}", "--set", f"nx={side}").stdout
    _require(f"Tuned on {machine.gpu.name}" in model.read_text(), "it stored no schedule for this GPU")
    _run(machine, model, _wide_heat2d())
    return f"the tuned heat2d is right; other checks shared the GPU, so these times mean little\n{table}"


def _compile(machine: Machine, target: str) -> str:
    folder, cases = machine.folder("compile"), list(CASES["saxpy"]())
    for number in range(len(cases)):
        (folder / str(number)).mkdir()
    machine.execute(sys.executable, "-P", "-c", _COMPILE_AND_CALL, target, folder)
    for number, case in enumerate(cases):
        compare(case, folder / str(number))
    return f"{len(cases)} calls of saxpy in one process"


def _import(machine: Machine, name: str) -> str:
    source, folder = next(machine.bundle.glob(f"programs/{name}.c*")), machine.folder(name)
    machine.execute("gcc", "-O1", source, "-o", folder / "original", "-lm", "-lstdc++")
    expected = machine.execute(folder / "original").stdout
    machine.mdd_gpu("import", source, "-o", folder / "model", *["--regroup"] * (name in _REGROUPED))
    run = [*machine.tool, "run", folder / f"model/{name}.mddgpu", "--stats", folder / "stats"]
    for offload, options in (("mixed", []), ("always", ["--sanitize"])):
        done = machine.execute(*run, *options, environment={"MDD_OFFLOAD": offload})
        if wrong := first_other_line(done.stdout, expected):
            raise CheckError(wrong)
    launches = _statistics(machine, folder / "stats")["launches"]
    return f"it prints what gcc's build prints, in {launches} launches, and under compute-sanitizer too"


def _import_cuda(machine: Machine, name: str, target: str) -> str:
    source, folder = machine.bundle / f"programs/{name}.cu", machine.folder(name)
    expected = machine.execute(machine.compile([source])).stdout
    machine.mdd_gpu("import", source, "-o", folder / "model")
    done = machine.mdd_gpu("run", folder / f"model/{name}.mddgpu", "--target", target)
    if wrong := first_other_line(done.stdout, expected):
        raise CheckError(wrong)
    return "it prints what nvcc's build prints"
