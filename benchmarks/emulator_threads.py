"""Threads a second on the emulator, through the whole `run` path. Medians of five runs, on one core."""

from __future__ import annotations

import statistics
import tempfile
from pathlib import Path

from mdd_gpu import metamodel as mm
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


def model_for(body: str, launches: int) -> Document:
    port = mm.Port(name="y", shape="n", direction=mm.Direction.INOUT)
    kernel = mm.CustomKernel(name="measured", ports=[port], body=body, guard="sync" not in body)
    buffer = mm.Buffer(name="y", shape=str(THREADS), role=mm.Role.INOUT, initializer="1")
    launch = mm.Launch(kernel=kernel, bindings=[mm.Binding(port=port, buffer=buffer)])
    routine = mm.Routine(name="f", buffers=[buffer], steps=[mm.Loop(count=str(launches), steps=[launch])])
    return Document(mm.Application(name="benchmark", kernels=[kernel], routines=[routine]))


def seconds(document: Document) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = run(document, check(document).require_ok(), Request(device="emulator"), Path(folder))
    return result.statistics["seconds"]


if __name__ == "__main__":
    for name, (body, launches) in KERNELS.items():
        median = statistics.median(seconds(model_for(body, launches)) for _ in range(5))
        print(f"{name:<12}{THREADS * launches / median / 1e6:8.1f} million threads a second")
