"""Barriers, warp operations, atomics and the other ways to memory.

The emulator's `emu/launch.h`, `warp.h` and `atomics.h` define them, and for the CPU `cuda_names.h` does.
"""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu.cfront.builtins.rows import INTEGERS, REALS, Builtin, rows

_NUMBERS = (*INTEGERS, *REALS)
_WORDS = ("int", "unsigned", "unsigned long long")
_CACHED = (
    *("char", "signed char", "unsigned char", "short", "unsigned short", *_NUMBERS),
    *(f"{base}{n}" for base in ("char", "uchar", "short", "ushort", "int", "uint", "float") for n in (2, 4)),
    *("longlong2", "ulonglong2", "double2"),
)
_PIPELINE = "cuda_pipeline_primitives.h"


def _waiting(pattern: str, names: str, types: Iterable[str] = ("",), opencl: str = "") -> list[Builtin]:
    return rows(pattern, names, types, synchronizes=True, knows_threads=True, opencl=opencl)


def _atomic(
    operation: str, types: Iterable[str], opencl: str = "", pattern: str = "T @(T *, T)"
) -> list[Builtin]:
    names = " ".join(f"atomic{operation}{scope}" for scope in ("", "_block", "_system"))
    return rows(pattern, names, types, opencl=opencl and f"atomic_{opencl}")


ROWS = [
    *_waiting("void @()", "__syncthreads", opencl="barrier"),
    *_waiting("int @(int)", "__syncthreads_count __syncthreads_and __syncthreads_or"),
    *_waiting("void @(unsigned = 0xffffffff)", "__syncwarp"),
    *_waiting("T @(unsigned, T, int, int = 32)", "__shfl_sync __shfl_xor_sync", _NUMBERS),
    *_waiting("T @(unsigned, T, unsigned, int = 32)", "__shfl_up_sync __shfl_down_sync", _NUMBERS),
    *_waiting("unsigned @(unsigned, int)", "__ballot_sync"),
    *_waiting("int @(unsigned, int)", "__all_sync __any_sync __uni_sync"),
    *_waiting("unsigned @(unsigned, T)", "__match_any_sync", _NUMBERS),
    *_waiting("unsigned @(unsigned, T, int *)", "__match_all_sync", _NUMBERS),
    *_waiting(
        "T @(unsigned, T)", "__reduce_add_sync __reduce_min_sync __reduce_max_sync", ("int", "unsigned")
    ),
    *_waiting("T @(unsigned, T)", "__reduce_and_sync __reduce_or_sync __reduce_xor_sync", ["unsigned"]),
    Builtin("unsigned __activemask()", knows_threads=True),
    Builtin("void __threadfence_block()", opencl="mem_fence"),
    *rows("void @()", "__threadfence __threadfence_system __trap"),
    Builtin("void __nanosleep(unsigned)"),
    Builtin("long long clock64()"),
    *_atomic("Add", (*_WORDS, *REALS), "add"),
    *_atomic("Sub", ("int", "unsigned"), "sub"),
    *_atomic("Exch", (*_WORDS, "float"), "xchg"),
    *(row for name in ("Min", "Max") for row in _atomic(name, (*_WORDS, "long long"), name.lower())),
    *(row for name in ("And", "Or", "Xor") for row in _atomic(name, _WORDS, name.lower())),
    *_atomic("Inc", ["unsigned"]),
    *_atomic("Dec", ["unsigned"]),
    *_atomic("CAS", _WORDS, "cmpxchg", "T @(T *, T, T)"),
    *rows("T @(T *, T, T)", "atomicCAS", ["unsigned short"]),
    *rows("T @(const T *)", "__ldg __ldca __ldcg __ldcs __ldlu", _CACHED, opencl="*"),
    *rows("T @(const T *)", "__ldcv", _CACHED),
    *rows("void @(T *to, T value)", "__stwb __stcg __stcs __stwt", _CACHED, opencl_body="*to = value;"),
    Builtin("void __pipeline_memcpy_async(void *, const void *, size_t)", header=_PIPELINE),
    Builtin("void __pipeline_commit()", header=_PIPELINE),
    Builtin("void __pipeline_wait_prior(size_t)", header=_PIPELINE),
]
