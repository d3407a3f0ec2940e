"""Runs the code generated for a seeded random model under the sanitizer, and compares it with its meaning."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from mdd_gpu import metamodel as mm
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.model.copying import clone
from mdd_gpu.model.saving import save
from mdd_gpu.model.tree import find_all, siblings
from mdd_gpu.run.arguments import resolve_arguments
from mdd_gpu.run.runner import Request, build_model, run_built
from mdd_gpu.support.diagnostics import MddError
from support.models import document, model
from support.random_models import OPERATIONS, Generator, with_explicit_transfers

SIZES = (300, 1, 33, 257)


def random_model(seed, routines, explicit=0.3):
    """The application, its routines' meanings, and their inputs."""
    generator = Generator(seed, SIZES[seed % len(SIZES)])
    made, meanings = zip(*(generator.make(f"r{number}") for number in range(routines)), strict=True)
    application = with_explicit_transfers(
        model(*made), [each for each in made if generator.random.random() < explicit]
    )
    inputs = np.random.default_rng(seed).integers(0, 2**32, (2, generator.size), np.uint32)
    return application, meanings, inputs


def in_library(application, routines, file):
    """Moves the kernels there, with the functions, the structs and all but the first `routines` routines."""
    library = mm.Application(name="library")
    library.routines.extend(list(application.routines)[routines:])
    for feature in ("constants", "structs", "functions", "kernels"):
        getattr(library, feature).extend(list(getattr(application, feature)))
    save(library, file)
    application.imports.append(mm.Import(path=file.as_posix()))
    return application


def with_own_code(application, seed, folder):
    """The plain kernels move to a CUDA file, and some of their launches become device tasks."""
    choices, lines = random.Random(seed), []
    for old in [kernel for kernel in application.kernels if kernel.name in OPERATIONS]:
        lines += [
            f"__global__ void {old.name}(const unsigned *x, unsigned *y, long long n) {{",
            "    const long long i = blockIdx.x * blockDim.x + threadIdx.x;",
            f"    if (i < n) {{ {old.body} }}\n}}",
        ]
        new = mm.External(name=old.name, source="kernels.cu", range="n", block="32", ports=list(old.ports))
        application.kernels.insert(application.kernels.index(old), new)
        for step in [step for step in find_all(application, mm.Launch) if step.kernel is old]:
            step.kernel = new
            if choices.random() < 0.4:
                stream = choices.choice([", 0, stream", ""])
                body = f"if (n > 0) ::{old.name}<<<(n + 31) / 32, 32{stream}>>>(x, y, n);"
                task = mm.DeviceTask(
                    name=old.name, includes=["kernels.cu"], body=body, disabled=step.disabled
                )
                for binding in step.bindings:
                    task.ports.append(clone(binding.port, {}))
                    task.bindings.append(mm.Binding(port=task.ports[-1], buffer=binding.buffer))
                siblings(step).insert(siblings(step).index(step), task)
                siblings(step).remove(step)
        application.kernels.remove(old)
    (folder / "kernels.cu").write_text("\n".join(lines))
    return document(application, folder / "own.mddgpu")


def faults_of(seed, routines, target, *, has_own_code=False, ranks=(None, None, None), in_blocks=False):
    """Every routine runs for three values of its parameter, each with its number of `ranks`.

    One seed in three goes without optimisation, and three in four have their kernels in a library.
    """
    application, meanings, (a, b) = random_model(seed, routines, 0 if has_own_code else 0.3)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if has_own_code:
            opened = with_own_code(application, seed, folder)
        else:
            opened = document(
                in_library(application, routines, folder / "parts.mddgpu") if seed % 4 else application
            )
        program = check(opened).require_ok()
        files = {"a": folder / "a.npy", "b": folder / "b.npy"}
        np.save(files["a"], a)
        np.save(files["b"], b)
        request = Request(
            target, "emulator", optimize=seed % 3 != 2, watch=Watch(sanitize=target.endswith("cuda"))
        )
        built = build_model(
            opened, program, replace(request, ranks=ranks[0], in_blocks=in_blocks), folder / "source"
        )
        for routine, meaning in zip(program.routines, meanings, strict=False):  # `adder` may follow
            for p, count in zip((0, 1, 3), ranks, strict=True):
                label, results = f"seed {seed}, {routine.name}, p={p}", folder / f"{routine.name}-{p}"
                results.mkdir()
                try:
                    arguments = resolve_arguments(routine, "", {"p": str(p)}, files)
                    result = run_built(built, routine, arguments, results, Request(ranks=count))
                except MddError as error:
                    yield f"{label}: {error}"
                    continue
                yield from (f"{label}: {finding}" for finding in result.findings)
                if not np.array_equal([np.load(path) for path in result.files.values()], meaning(a, b, p)):
                    yield f"{label}: the result differs from the routine's meaning"
