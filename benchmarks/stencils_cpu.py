"""heat2d, heat3d and fdtd2d on the target cpu, beside an OpenMP loop, numba, pystencils and Devito.

    stencils_cpu.py [EXAMPLE...]

All advance a grid in place. The rivals get their second grid ready-made; our time includes allocating what we
need. With OMP_NUM_THREADS=1 the clock is the CPU time, which other work on the machine disturbs less.
Needs the extra `benchmarks`.
"""

from __future__ import annotations

import ctypes
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import medians

from mdd_gpu import Model

THREADS = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
os.environ |= {"NUMBA_NUM_THREADS": str(THREADS), "DEVITO_LANGUAGE": "openmp", "DEVITO_LOGGING": "ERROR"}
numba, pystencils, devito = (importlib.import_module(name) for name in ("numba", "pystencils", "devito"))
ALPHA, COURANT = 0.1, 0.5
CASES = {"heat2d": ((4096, 4096), 100), "heat3d": ((256, 256, 256), 50), "fdtd2d": ((4096, 4096), 50)}
ROW, ROUNDS_IN_CACHE = 1024, 500_000  # the first as in stencils.c
Rival = Callable[[], Any]  # advances its grid, and returns it


def with_mdd_gpu(u: Any, steps: int) -> Rival:
    routine = Model.example(f"heat{u.ndim}d").compile(target="cpu")
    return lambda: routine({"u": u, "alpha": ALPHA, "steps": steps}, out={"u": u})["u"]


@cache
def loops_in_c() -> ctypes.CDLL:
    flags = ["-O3", "-march=native", "-fopenmp", "-ffp-contract=off", "-shared", "-fPIC"]
    flags += ["-mprefer-vector-width=512"] if os.uname().machine == "x86_64" else []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["gcc", *flags, Path(__file__).with_name("stencils.c"), "-o", f"{folder}/c.so"], check=True
        )
        return ctypes.CDLL(f"{folder}/c.so")


def with_gcc(u: Any, steps: int) -> Rival:
    function = loops_in_c()[f"heat{u.ndim}d"]
    other = u.copy()

    def run() -> Any:
        function(u.ctypes, other.ctypes, ctypes.c_long(len(u)), steps, ctypes.c_float(ALPHA))
        return u

    return run


def step2d(u: Any, new: Any) -> None:
    for y in numba.prange(1, u.shape[0] - 1):
        for x in range(1, u.shape[1] - 1):
            around = u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1]
            new[y, x] = u[y, x] + np.float32(ALPHA) * (around - np.float32(4) * u[y, x])


def step3d(u: Any, new: Any) -> None:
    for z in numba.prange(1, u.shape[0] - 1):
        for y in range(1, u.shape[1] - 1):
            for x in range(1, u.shape[2] - 1):
                around = u[z - 1, y, x] + u[z + 1, y, x] + u[z, y - 1, x] + u[z, y + 1, x]
                around = around + u[z, y, x - 1] + u[z, y, x + 1]
                new[z, y, x] = u[z, y, x] + np.float32(ALPHA) * (around - np.float32(6) * u[z, y, x])


def stepping(step: Callable[[Any, Any], object], u: Any, steps: int) -> Rival:
    other = u.copy()

    def run() -> Any:
        for _ in range(steps // 2):
            step(u, other)
            step(other, u)
        return u

    return run


def with_numba(u: Any, steps: int) -> Rival:
    return stepping(numba.njit(step2d if u.ndim == 2 else step3d, parallel=True), u, steps)


def with_pystencils(u: Any, steps: int) -> Rival:
    old, new = pystencils.fields(f"old, new: float32[{u.ndim}D]", old=u, new=u)
    around = sum(old.neighbor(axis, by) for axis in range(u.ndim) for by in (-1, 1))
    update = pystencils.Assignment(new.center, old.center + ALPHA * (around - 2 * u.ndim * old.center))
    settings = pystencils.CreateKernelConfig(default_dtype="float32")
    settings.cpu.openmp.enable = True
    kernel = pystencils.create_kernel(update, settings).compile()
    return stepping(lambda a, b: kernel(old=a, new=b), u, steps)


def with_devito(u: Any, steps: int) -> Rival:
    grid = devito.Grid(u.shape, extent=tuple(n - 1.0 for n in u.shape))
    field = devito.TimeFunction(name="u", grid=grid, space_order=2)
    field.data[:] = u
    update = devito.Eq(field.forward, field + ALPHA * field.laplace, subdomain=grid.interior)
    operator = devito.Operator(update, subs=grid.spacing_map)

    def run() -> Any:
        operator.apply(time_M=steps - 1)
        return field.data[0]

    return run


def magnetic_fields(ez: Any) -> tuple[Any, Any]:
    return np.zeros_like(ez[1:]), np.zeros_like(ez[:, 1:], order="C")


def fdtd_with_mdd_gpu(ez: Any, steps: int) -> Rival:
    routine, (hx, hy) = Model.example("fdtd2d").compile(target="cpu"), magnetic_fields(ez)
    fields = {"ez": ez, "hx": hx, "hy": hy}
    return lambda: routine({**fields, "c": COURANT, "steps": steps}, out=fields)["ez"]


def fdtd_with_gcc(ez: Any, steps: int) -> Rival:
    hx, hy = magnetic_fields(ez)

    def run() -> Any:
        loops_in_c().fdtd2d(
            ez.ctypes, hx.ctypes, hy.ctypes, ctypes.c_long(len(ez)), steps, ctypes.c_float(COURANT)
        )
        return ez

    return run


def yee_step(ez: Any, hx: Any, hy: Any) -> None:
    (ny, nx), c = ez.shape, np.float32(COURANT)
    for y in numba.prange(ny):
        if y < ny - 1:
            for x in range(nx):
                hx[y, x] -= c * (ez[y + 1, x] - ez[y, x])
        for x in range(nx - 1):
            hy[y, x] += c * (ez[y, x + 1] - ez[y, x])
    for y in numba.prange(1, ny - 1):
        for x in range(nx - 2):
            ez[y, x + 1] += c * ((hy[y, x + 1] - hy[y, x]) - (hx[y, x + 1] - hx[y - 1, x + 1]))


def repeating(step: Callable[[], object], ez: Any, steps: int) -> Rival:
    def run() -> Any:
        for _ in range(steps):
            step()
        return ez

    return run


def fdtd_with_numba(ez: Any, steps: int) -> Rival:
    return repeating(partial(numba.njit(yee_step, parallel=True), ez, *magnetic_fields(ez)), ez, steps)


def fdtd_with_pystencils(ez: Any, steps: int) -> Rival:
    """Its fields have one shape, so the magnetic ones are padded."""
    arrays = {"ez": ez, "hx": np.zeros_like(ez), "hy": np.zeros_like(ez)}
    e, hx, hy = pystencils.fields("ez, hx, hy: float32[2D]", **arrays)
    magnetic = [
        pystencils.Assignment(hx.center, hx.center - COURANT * (e[1, 0] - e.center)),
        pystencils.Assignment(hy.center, hy.center + COURANT * (e[0, 1] - e.center)),
    ]
    curl = (hy.center - hy[0, -1]) - (hx.center - hx[-1, 0])
    kernels = []
    for updates, layers in (
        (magnetic, [(0, 1), (0, 1)]),
        ([pystencils.Assignment(e.center, e.center + COURANT * curl)], 1),
    ):
        settings = pystencils.CreateKernelConfig(default_dtype="float32", ghost_layers=layers)
        settings.cpu.openmp.enable = True
        kernels.append(pystencils.create_kernel(updates, settings).compile())
    return repeating(lambda: [kernel(**arrays) for kernel in kernels], ez, steps)


def fdtd_with_devito(ez: Any, steps: int) -> Rival:
    """Padded too. With one buffer for each field, it works in place."""
    grid = devito.Grid(ez.shape)
    (y, x), names = grid.dimensions, ("ez", "hx", "hy")
    e, hx, hy = (devito.TimeFunction(name=name, grid=grid, save=devito.Buffer(1)) for name in names)
    e.data[0] = ez
    curl = (hy.forward - hy.forward.subs(x, x - 1)) - (hx.forward - hx.forward.subs(y, y - 1))
    operator = devito.Operator(
        [
            devito.Eq(hx.forward, hx - COURANT * (e.subs(y, y + 1) - e)),
            devito.Eq(hy.forward, hy + COURANT * (e.subs(x, x + 1) - e)),
            devito.Eq(e.forward, e + COURANT * curl, subdomain=grid.interior),
        ]
    )

    def run() -> Any:
        operator.apply(time_M=steps - 1)
        return e.data[0]

    return run


NAMES = ("mdd-gpu", "gcc", "numba", "pystencils", "Devito")
FOR_HEAT = (with_mdd_gpu, with_gcc, with_numba, with_pystencils, with_devito)
FOR_FDTD = (fdtd_with_mdd_gpu, fdtd_with_gcc, fdtd_with_numba, fdtd_with_pystencils, fdtd_with_devito)


def compare(example: str, shape: tuple[int, ...], steps: int) -> None:
    u = np.random.default_rng(1).random(shape, np.float32)
    makers = zip(NAMES, FOR_FDTD if example == "fdtd2d" else FOR_HEAT, strict=True)
    rivals = {name: make(u.copy(), steps) for name, make in makers}
    ours, *theirs = (np.array(run()) for run in rivals.values())
    assert (ours == theirs[0]).all() and all(np.allclose(ours, each, 0, 1e-4) for each in theirs)
    rivals["in cache"] = partial(
        loops_in_c()[f"{example}_in_cache"], ctypes.c_long(ROUNDS_IN_CACHE), ctypes.c_float(ALPHA)
    )
    times = medians(rivals, 5, time.process_time if THREADS == 1 else time.perf_counter)
    in_cache = ROW * ROUNDS_IN_CACHE / times.pop("in cache") / 1e9
    rates = {name: u.size * steps / seconds / 1e9 for name, seconds in times.items()}
    figures = (f"{name} {rate:.1f}" for name, rate in rates.items())
    print(example, *figures, f"billion updates a second, on {THREADS} threads", sep="   ")
    rate = rates.pop("mdd-gpu")
    print(f"mdd-gpu is {rate / max(rates.values()):.2f} times as fast as the best rival")
    share = rate / THREADS / in_cache
    print(
        f"a thread has {share:.0%} of the {in_cache:.1f} of gcc's loop in the first-level cache", flush=True
    )


if __name__ == "__main__":
    for chosen in sys.argv[1:] or CASES:
        compare(chosen, *CASES[chosen])
