"""Checks against the limits that every CUDA device from compute capability 7.5 on shares."""

from __future__ import annotations

import math

from mdd_gpu.cfront.library import ABOUT_THREADS
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.program import fixed_shared_bytes
from mdd_gpu.ir.types import round_up

WARP_SIZE = 32
MAX_BLOCK_THREADS = 1024
MAX_BLOCK_Z = 64
MAX_SHARED_BYTES = 48 * 1024
MAX_CONSTANT_BYTES = 64 * 1024


def check_limits(report: Report, program: ir.Program) -> None:
    for kernel in (kernel for kernel in program.kernels if isinstance(kernel, ir.CustomKernel)):
        _check_block(report, program, kernel)
        shared = fixed_shared_bytes(program, kernel)
        if shared > MAX_SHARED_BYTES:
            message = f"it uses {shared:,} bytes of shared memory, and a block has {MAX_SHARED_BYTES:,}"
            report.add(kernel.key, "shared-memory", message)
    _check_constant_memory(report, program)


def _check_block(report: Report, program: ir.Program, kernel: ir.CustomKernel) -> None:
    threads = math.prod(kernel.block)
    # A body that knows of its block may be written for this one.
    knows_block = kernel.shared or program.library_of(kernel) & ABOUT_THREADS
    fix = None if knows_block else report.setting(kernel.key, "block", "", "Use the default block")
    if threads > MAX_BLOCK_THREADS:
        message = f"its block has {threads:,} threads, and the limit is {MAX_BLOCK_THREADS:,}"
        report.add(kernel.key, "block-size", message, feature="block", fix=fix)
    elif len(kernel.block) == 3 and kernel.block[0] > MAX_BLOCK_Z:
        message = (
            f"its block has {kernel.block[0]} threads on the first axis (z), and the limit is {MAX_BLOCK_Z}"
        )
        report.add(kernel.key, "block-size", message, feature="block", fix=fix)
    elif threads % WARP_SIZE and threads > 1:
        message = f"its block of {threads} threads is no multiple of {WARP_SIZE}, so part of a warp is idle"
        report.add(kernel.key, "block-size", message, severity="warning", feature="block")


def _check_constant_memory(report: Report, program: ir.Program) -> None:
    total = 0
    constants = (buffer for routine in program.routines for buffer in routine.buffers if buffer.is_constant)
    for buffer in constants:
        size = buffer.constant_bytes
        end = round_up(total, buffer.type.alignment) + (size or 0)
        if not size and ex.is_valid(*buffer.shape):
            message = "a buffer in constant memory needs a constant shape that is not empty"
        elif end > MAX_CONSTANT_BYTES:
            message = f"it brings constant memory to {end:,} bytes, and the device has {MAX_CONSTANT_BYTES:,}"
        else:
            total = end
            continue
        fix = report.setting(buffer.key, "memory", "default")
        report.add(buffer.key, "constant-memory", message, feature="memory", fix=fix)
