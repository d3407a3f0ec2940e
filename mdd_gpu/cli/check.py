"""mdd-gpu check"""

from __future__ import annotations

import argparse
import dataclasses
import json

from mdd_gpu.checks import check
from mdd_gpu.cli.common import model_paths, say
from mdd_gpu.model.loading import load
from mdd_gpu.support.diagnostics import Diagnostic, MddError, has_errors


def main(options: argparse.Namespace) -> int:
    everything: list[Diagnostic] = []
    for path in model_paths(options.models):
        try:
            found = check(load(path)).diagnostics
        except MddError as error:
            found = error.diagnostics
        everything += found
        if not options.json:
            for diagnostic in found:
                say(diagnostic)
            errors = sum(diagnostic.severity == "error" for diagnostic in found)
            counts = {"error": errors, "warning": len(found) - errors}
            summary = ", ".join(f"{n} {word}{'s' * (n > 1)}" for word, n in counts.items() if n)
            print(f"{path}: {summary or 'ok'}", flush=True)
    if options.json:
        entries = [{**dataclasses.asdict(each), "fix": each.fix and each.fix.title} for each in everything]
        print(json.dumps({"diagnostics": entries}, indent=2))
    return int(has_errors(everything))
