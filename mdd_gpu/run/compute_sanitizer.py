"""Runs a program under NVIDIA's compute-sanitizer, and reads its log as findings."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mdd_gpu.run.reports import Record
from mdd_gpu.support import remedies, tools
from mdd_gpu.support.diagnostics import Place, failure

TOOLS = ("memcheck", "initcheck", "racecheck", "synccheck")
_PREFIX = "========= "
_FOUND = 99
_PLACE = re.compile(r" in (.+?):(\d+)(?: \[\d+ hazards?\])?$")
_THREAD = re.compile(r"by thread \((\d+),(\d+),(\d+)\) in block \((\d+),(\d+),(\d+)\)")
_KERNEL = re.compile(r"\bat (?:void )?(?:\w+::)*(\w+)[(<+]")
# The first of these that a report contains gives its code.
_CODES = {
    "Race reported": "race",
    "Uninitialized": "uninitialized",
    "Barrier error": "divergent-barrier",
    "misaligned": "misaligned",
    "Invalid __": "out-of-bounds",
}


def findings(words: Sequence[str], environment: Mapping[str, str], folder: Path) -> list[Record]:
    """Those of the first tool that has any. Each tool is one more run, whose output is dropped."""
    program = tools.find_compute_sanitizer()
    if program is None:
        remedy = f"install the CUDA toolkit's, or use {remedies.choice('device', 'emulator')}"
        raise failure(
            "missing-tool", f"on a GPU, {remedies.switch('sanitize')} needs compute-sanitizer; {remedy}"
        )
    for tool in TOOLS:
        log = folder / f"{tool}.log"
        options = [
            "--tool",
            tool,
            "--log-file",
            str(log),
            "--error-exitcode",
            str(_FOUND),
            "--require-cuda-init",
            "no",
        ]
        done = subprocess.run(
            [program, *options, *words],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        text = log.read_text(errors="replace") if log.exists() else ""
        if found := list(read_log(text)):
            return found
        if done.returncode == _FOUND or "SUMMARY" not in text:  # silence must not pass for a clean run
            said = (text + done.stderr.decode(errors="replace")).replace(_PREFIX, "").strip()
            raise failure("run", f"compute-sanitizer --tool {tool} failed: {said[-1500:]}")
    return []


def read_log(text: str) -> Iterator[Record]:
    lines = "\n".join(line.removeprefix(_PREFIX.strip())[1:] for line in text.splitlines())
    for report in re.split(r"\n(?=\S)", lines):
        report = report.partition("Saved host backtrace")[0]  # noqa: PLW2901
        code = next((code for words, code in _CODES.items() if words in report), None)
        if code is None:
            continue
        head, *details = (line.strip() for line in report.strip().splitlines())
        # pycuda compiles a copy of kernels.cu.
        matches = filter(None, map(_PLACE.search, [head, *details]))
        places = [Place(re.sub(r"\bkernel\.cu$", "kernels.cu", each[1]), int(each[2])) for each in matches]
        message = "; ".join(
            [head, *(line for line in details if line.startswith(("Address", "Access", "and is")))]
        )
        if code == "race":
            message = "compute-sanitizer reports a race in shared memory with {other}"
        thread, kernel = _THREAD.search(report), _KERNEL.search(report)
        if thread and kernel:
            message = "block ({3}, {4}, {5}), thread ({0}, {1}, {2}) of {6}: {7}".format(
                *thread.groups(), kernel[1], message
            )
        elif kernel:
            message += f", in kernel '{kernel[1]}'"
        other = places[1:] if code == "race" else []
        yield {"kind": "finding", "code": code, "message": message, "places": places, "other_places": other}
