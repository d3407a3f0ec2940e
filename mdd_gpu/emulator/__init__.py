"""Runs CUDA source on the CPU: a replacement `cuda_runtime.h`, its runtime, and a rewrite of the source."""

from pathlib import Path

FOLDER = Path(__file__).parent
INCLUDE = FOLDER / "include"
STAND_INS = FOLDER / "libraries"  # NAME.cu for each of NVIDIA's libraries that it has
RUNTIME_SOURCE = FOLDER / "runtime.cpp"
EXTRAS_SOURCE = FOLDER / "extras.cpp"
EXTRAS_TAG = b"B9emu_extra"  # in the symbols of its functions
WATCH_SOURCE = FOLDER / "watch.cpp"
HEAP_SOURCE = FOLDER / "watch/heap.cpp"
CRASH_SOURCES = (FOLDER / "runtime/report.cpp", FOLDER / "runtime/crash.cpp")
DRIVER_SOURCE = FOLDER / "driver.cpp"
LIBRARY_DRIVER_SOURCE = FOLDER / "library_driver.cpp"
# CUDA code casts freely between float and float4; and without contraction every CPU gives the same bits.
FLAGS = ("-std=c++17", "-fno-strict-aliasing", "-ffp-contract=off", f"-I{INCLUDE}")


# For profiling code that keeps so much in local arrays that it crawls without an optimiser. Its wide accesses
# have to be in `__forceinline__` functions, which are then kept whole, or they would be split.
QUICK_PROFILE_FLAGS = ("-O2", "-fno-sanitize=alignment", "-DEMU_KEEP_FUNCTIONS_WHOLE")


def watch_flags(*, is_clang: bool) -> tuple[str, ...]:
    """Makes the compiler report every access. An optimiser would drop some, and invent others."""
    if is_clang:
        options = ["-fsanitize=array-bounds", "-mllvm", "-tsan-distinguish-volatile"]
        options += ["-mllvm", "-tsan-instrument-read-before-write"]
        options += ["-fno-elide-constructors"]  # or a local that is returned would never be read
    else:
        options = ["-fsanitize=bounds-strict", "--param=tsan-distinguish-volatile=1"]
    library = (f"-fno-builtin-{name}" for name in ("memcpy", "memmove", "memset", "memcmp"))
    return ("-O0", "-DEMU_WATCHED", "-fsanitize=thread,alignment,return", *options, *library)


def twin_flags(*, is_clang: bool) -> tuple[str, ...]:
    """For a watched build beside an optimised one. It counts its branches, to know its cost."""
    own_statics = () if is_clang else ("-fno-gnu-unique",)
    return (*watch_flags(is_clang=is_clang), "-DEMU_TWIN", "-fsanitize-coverage=trace-pc", *own_statics)
