"""mdd-gpu emulate"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from mdd_gpu.analysis.profile_text import profile_text
from mdd_gpu.build.watch import Watch
from mdd_gpu.cli.common import say
from mdd_gpu.cli.results import check_destinations, save_statistics, say_verdict
from mdd_gpu.emulator.sides import RELAXED_CONSTEXPR
from mdd_gpu.run.emulating import build_program, run_program
from mdd_gpu.support.diagnostics import has_errors


def main(options: argparse.Namespace) -> int:
    check_destinations(filter(None, [options.stats]), dict.fromkeys(options.files, "a source file"))
    flags = [*(f"-I{folder}" for folder in options.includes), *(f"-D{macro}" for macro in options.macros)]
    if options.expt_relaxed_constexpr:
        flags.append(RELAXED_CONSTEXPR)
    watch = Watch.asked(options.sanitize, profile=options.profile)
    program = build_program(options.files, flags, watch)
    say(f"running {options.files[0]} on the emulator")
    with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as folder:
        outcome = run_program(program, options.files[0], options.program_arguments, watch, Path(folder))
    if outcome.read_event_times:
        say("note: the program's event timings are the emulator's wall time, and say nothing about a GPU")
    if outcome.profile:
        say(profile_text(outcome.profile))  # standard output is the program's
    for diagnostic in (*(outcome.profile.advice if outcome.profile else ()), *outcome.diagnostics):
        say(diagnostic)
    if outcome.coverage:
        say_verdict(outcome.coverage, is_clean=all(each.code == "run" for each in outcome.diagnostics))
    if options.stats and outcome.statistics:
        save_statistics(options.stats, outcome.statistics, "emulator", outcome.profile)
    return int(bool(outcome.status) or has_errors(outcome.diagnostics))
