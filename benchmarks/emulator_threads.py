"""Threads a second on the emulator, through the whole `run` path. Medians of five runs, on one core."""

from __future__ import annotations

import os
import resource
import statistics
import tempfile
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.build.watch import Watch
from mdd_gpu.checks import check
from mdd_gpu.model.loading import Document
from mdd_gpu.run.runner import Request, run

BLOCK_SUM = """__shared__ float sums[256];
sums[threadIdx.x] = y[i];
__syncthreads();
for (unsigned half = 128; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
}
y[i] = sums[0] / 256;"""
WARP_SUM = """float sum = y[i];
for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(0xffffffff, sum, offset);
y[i] = sum / 32;"""
THREADS = 1 << 20
# Each kernel's body, and how often it is launched.
KERNELS = {
    "no barrier": ("y[i] = 0.5f * y[i] + 1;", 200),
    "9 barriers": (BLOCK_SUM, 4),
    "5 shuffles": (WARP_SUM, 4),
}
WATCHES = {"unwatched": Watch(), "sanitized": Watch(sanitize=True), "profiled": Watch(profile=True)}


def model_for(body: str, launches: int, threads: int = THREADS) -> Document:
    port = mm.Port(name="y", shape="n", direction=mm.Direction.INOUT)
    kernel = mm.CustomKernel(name="measured", ports=[port], body=body, guard="sync" not in body)
    buffer = mm.Buffer(name="y", shape=str(threads), role=mm.Role.INOUT, initializer="1")
    launch = mm.Launch(kernel=kernel, bindings=[mm.Binding(port=port, buffer=buffer)])
    routine = mm.Routine(name="f", buffers=[buffer], steps=[mm.Loop(count=str(launches), steps=[launch])])
    return Document(mm.Application(name="benchmark", kernels=[kernel], routines=[routine]))


def seconds(document: Document, watch: Watch) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = run(
            document, check(document).require_ok(), Request(device="emulator", watch=watch), Path(folder)
        )
    return result.statistics["seconds"]


def peak_bytes(elements: int) -> int:
    """Of a sanitized program that holds this many float32 on the device. It is the largest child so far."""
    with tempfile.TemporaryDirectory() as folder:
        document = model_for(KERNELS["no barrier"][0], 2, elements)
        run(
            document,
            check(document).require_ok(),
            Request(device="emulator", watch=WATCHES["sanitized"]),
            Path(folder),
        )
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024


def rate(body: str, launches: int, watch: Watch) -> float:
    launches = min(launches, 8) if watch.sees_every_access else launches
    return (
        THREADS
        * launches
        / statistics.median(seconds(model_for(body, launches), watch) for _ in range(5))
        / 1e6
    )


if __name__ == "__main__":
    os.environ["MDD_EMULATOR_CORES"] = "1"
    print(f"{'million threads a second':<26}" + "".join(f"{name:>11}" for name in WATCHES))
    for name, (body, launches) in KERNELS.items():
        print(f"{name:<26}" + "".join(f"{rate(body, launches, watch):11.1f}" for watch in WATCHES.values()))
    for elements in (1 << 24, 1 << 25, 1 << 26):
        ratio = peak_bytes(elements) / (4 * elements)
        print(f"sanitized, a buffer of {elements >> 18} MiB: the process peaks at {ratio:.1f} times that")
