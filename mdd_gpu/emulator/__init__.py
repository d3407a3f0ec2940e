"""Runs CUDA source on the CPU: a replacement `cuda_runtime.h`, its runtime, and a rewrite of `<<<>>>`."""

from pathlib import Path

INCLUDE = Path(__file__).with_name("include")
RUNTIME = Path(__file__).with_name("runtime")
CRASH_REPORTER = RUNTIME / "crash.cpp"
RUNTIME_SOURCES = (RUNTIME / "api.cpp", RUNTIME / "fibers.cpp", RUNTIME / "scheduler.cpp", CRASH_REPORTER)
DRIVER_SOURCE = RUNTIME / "driver.cpp"
# CUDA code casts freely between float and float4; and without contraction every CPU gives the same bits.
FLAGS = ("-std=c++17", "-fno-strict-aliasing", "-ffp-contract=off", f"-I{INCLUDE}")
