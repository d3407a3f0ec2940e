"""Compares what the emulator's conformance programs print on the GPU with what they print on the emulator."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from devtools.gpu_check.machine import Check, CheckError, Machine
from mdd_gpu.cfront import nvidia

_OPEN = "shown: "  # starts a line with an error code that NVIDIA's documents leave open


def checks(machine: Machine) -> Iterator[Check]:
    for source in sorted(machine.bundle.glob("conformance/*.cu")):
        yield Check(f"conformance/{source.name}", partial(_check, machine, source))


def _check(machine: Machine, source: Path) -> str:
    flags = nvidia.curand_flags() if source.stem == "curand" else []
    printed = machine.execute(machine.compile([source], flags)).stdout
    return compare(printed, source.with_suffix(".txt").read_text())


def _without_open_codes(lines: list[str]) -> list[str]:
    return [line.rpartition(" gives ")[0] if line.startswith(_OPEN) else line for line in lines]


def compare(on_gpu: str, on_emulator: str) -> str:
    found, expected = on_gpu.splitlines(), on_emulator.splitlines()
    changes = difflib.unified_diff(
        _without_open_codes(expected), _without_open_codes(found), "emulator", "GPU", n=0, lineterm=""
    )
    if text := "\n".join(changes):
        raise CheckError(f"it differs from the emulator\n{text[:3000]}")
    remarks = [
        f"left open: {ours.removeprefix(_OPEN)}, and on the emulator {theirs.split()[-1]}"
        for ours, theirs in zip(found, expected, strict=True)
        if ours != theirs
    ]
    return "\n".join(["as on the emulator", *remarks])
