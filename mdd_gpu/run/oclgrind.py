"""Reads Oclgrind's log as findings. It exits with 0 whatever it finds."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mdd_gpu.run.reports import Record
from mdd_gpu.support.diagnostics import Place

_CODES = {
    "data race": "race",
    "Invalid ": "out-of-bounds",
    "Unaligned": "misaligned",
    "divergence": "divergent-barrier",
}


def read_log(text: str) -> Iterator[Record]:
    for report in re.split(r"\n(?=\S)", text.strip()):
        head = (
            report.partition("\n")[0]
            .partition(" at global memory address")[0]
            .partition(" at local memory address")[0]
        )
        if not head or "suppressing further" in head:
            continue
        places = [Place("kernels.cl", int(line)) for line in re.findall(r"At line (\d+)", report)]
        code = next((code for words, code in _CODES.items() if words in head), "run")
        message = f"Oclgrind: {head}" + " with {other}" * (code == "race")
        item = re.search(r"Local\((\d+),(\d+),(\d+)\) Group\((\d+),(\d+),(\d+)\)", report)
        if item and (kernel := re.search(r"Kernel: (\w+)", report)):
            message = "block ({3}, {4}, {5}), thread ({0}, {1}, {2}) of {6}: {7}".format(
                *item.groups(), kernel[1], message
            )
        yield {
            "kind": "finding",
            "code": code,
            "message": message,
            "places": places[:1],
            "other_places": places[1:],
        }
