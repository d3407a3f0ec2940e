"""A kernel's registers, shared memory, spills and theoretical occupancy, from NVRTC. Needs no GPU."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from mdd_gpu.build import nvrtc
from mdd_gpu.checks.limits import WARP_SIZE
from mdd_gpu.generate.rendering import render_to_run
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Plan
from mdd_gpu.ir.types import format_bytes, round_up
from mdd_gpu.support.diagnostics import MddError

ARCHITECTURE = "sm_90"
# A multiprocessor of compute capability 9.0.
_WARPS, _BLOCKS, _PARTITIONS = 64, 32, 4
_PARTITION_REGISTERS, _REGISTER_UNIT = 16384, 256
_SHARED_BYTES, _SHARED_UNIT, _SHARED_RESERVED = 228 * 1024, 128, 1024


def occupancy(threads: int, registers: int, shared_bytes: int) -> float:
    """The share of a multiprocessor's warps that blocks of this kernel can fill."""

    warps = -(-threads // WARP_SIZE)
    by_registers = _PARTITIONS * (
        _PARTITION_REGISTERS // round_up(max(registers, 1) * WARP_SIZE, _REGISTER_UNIT)
    )
    by_shared = _SHARED_BYTES // round_up(shared_bytes + _SHARED_RESERVED, _SHARED_UNIT)
    return min(_BLOCKS, _WARPS // warps, by_registers // warps, by_shared) * warps / _WARPS


def describe_resources(program: ir.Program, kernel: ir.CustomKernel, model: Path | None = None) -> str:
    if program.needs_own_headers(kernel):
        return "Registers and occupancy are not shown for a kernel that needs device headers."
    functions = tuple(program.functions_reached([kernel]))
    plan = Plan(
        replace(
            program, kernels=(kernel,), functions=functions, routines=(), host_sources=(), own=ir.OwnFiles()
        ),
        (),
    )
    try:
        project = render_to_run(plan, "pycuda", model)
    except MddError as error:
        return f"The project's templates cannot spell this kernel: {error.diagnostics[0].message}"
    if not nvrtc.is_installed():
        return "Install the extra 'nvrtc' to see registers and occupancy."
    log = nvrtc.compile_kernels(nvrtc.with_runtime(project.files), ARCHITECTURE, program.fast_math).log

    def figure(pattern: str) -> int:
        return sum(map(int, re.findall(pattern, log)))

    if not (registers := figure(r"Used (\d+) registers")):
        return "NVRTC cannot compile this kernel: " + log.partition("error: ")[2].partition("\n")[0]
    shared, spilled = figure(r"(\d+) bytes smem"), figure(r"(\d+) bytes spill stores")
    is_dynamic = any(array.constant_bytes is None for array in kernel.shared)
    share = occupancy(project.model.kernels[0].block_threads, registers, shared)
    return (
        f"{ARCHITECTURE}: {registers} registers · {format_bytes(shared)}{' + dynamic' * is_dynamic} shared · "
        f"{format_bytes(spilled) + ' spilled' if spilled else 'no spills'} · "
        f"{'at most ' * is_dynamic}{share:.0%} theoretical occupancy"
    )
