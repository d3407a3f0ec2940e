"""The table of built-in functions: the one subset of CUDA that bodies and the emulator share.

A row gives the checks a declaration. Its body is the function's definition on the emulator and on the CPU
(`scripts/generate_builtins.py` writes those to `emu/math.h`), and in OpenCL too, unless that has its own.
Rows have no body where the C library has the function, or where it needs the threads' scheduler.
"""

from functools import cache

from mdd_gpu.cfront.builtins import integers, maths, rounding, simd, threads
from mdd_gpu.cfront.builtins.rows import Builtin

# A body calls only rows before its own.
BUILTINS: tuple[Builtin, ...] = (*maths.ROWS, *integers.ROWS, *rounding.ROWS, *simd.ROWS, *threads.ROWS)


@cache
def overloads_of(name: str) -> tuple[Builtin, ...]:
    return tuple(row for row in BUILTINS if row.name == name)
