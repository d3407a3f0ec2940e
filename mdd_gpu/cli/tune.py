"""mdd-gpu tune"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.analysis.schedules import set_schedule
from mdd_gpu.analysis.tuning import SHORTEST_SECONDS, Timing, Tuner
from mdd_gpu.cli.common import load_checked, say
from mdd_gpu.model import loading, saving
from mdd_gpu.model.libraries.uses import all_keys
from mdd_gpu.run.runner import Request, choose_gpu
from mdd_gpu.support.diagnostics import failure


def main(options: argparse.Namespace) -> int:
    document, _ = load_checked(options.model)
    has_gpu = not options.target and choose_gpu("auto")[0]
    target = options.target or ("cuda" if has_gpu else "cpu")
    if not options.target and not has_gpu:
        say("there is no NVIDIA GPU to time, so this tunes the target cpu")
    inputs = {name: Path(file).expanduser() for name, file in options.inputs.items()}
    request = Request(
        target,
        "auto",
        options.routine,
        options.settings,
        inputs,
        templates=options.templates,
        program_arguments=options.program_arguments,
    )
    winners: dict[str, tuple[Timing, str]] = {}
    with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as folder:
        tuner = Tuner(document, request, Path(folder), say)
        timed = "the whole routine takes" if tuner.arguments else "all the program's routines take"
        for key in tuner.options:
            timings = tuner.tune(key)
            best = min(timings, key=lambda each: each.seconds)
            winners[key] = best, tuner.doc_for(best)
            print(f"{key.partition('.')[2]}, on {best.device}; {timed}")
            for each in timings:
                mark = "  the fastest" * (each is best)
                print(f"  {each.tiling.title:<18}{each.seconds * 1000:10.2f} ms{mark}")
            if timings[0].seconds < SHORTEST_SECONDS:
                say("warning: these runs are very short; tune at the size that you need")
    document = loading.load(options.model)  # which may have been edited meanwhile
    stencils = {
        key: each for each, key in all_keys(document.application).items() if isinstance(each, mm.Stencil)
    }
    if gone := [key for key in winners if key not in stencils]:
        raise failure("file", f"nothing is stored, as the model has no {gone[0]} any more", options.model)
    for key, (best, doc) in winners.items():
        set_schedule(stencils[key], tuner.platform, best.tiling, doc)
    paths = saving.save_changes(document, (stencils[key] for key in winners))
    say(f"stored in {', '.join(map(str, paths))}, for {tuner.platform.name}")
    return 0
