"""Does every check of a bundle. Each ends as ok or FAILED; one that could not run has failed."""

from __future__ import annotations

import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from devtools.gpu_check import commands, conformance, embedding, projects, speed
from devtools.gpu_check.machine import Check, CheckError, Machine

BUDGET_SECONDS = 560
_TIMING_SECONDS = 80  # of the budget, kept for the timings, which come last and have the machine alone
_TIMINGS = {  # what builds each, and what measures
    "timings": (speed.build, speed.measure),
    "timings of library steps": (speed.build_algebra, speed.measure_algebra),
}


def _passes(machine: Machine, check: Check) -> bool:
    try:
        verdict, words = "ok", check.run()
    except CheckError as error:
        verdict, words = "FAILED", str(error)
    except Exception:  # a fault of one check must not cost the results of the others
        verdict, words = "FAILED", traceback.format_exc()
    words = words.strip().replace("\n", "\n" + " " * 8)
    machine.say(f"{verdict:<8}{check.name:<32}{machine.seconds:4.0f} s  {words}")
    return verdict == "ok"


def run_all(machine: Machine, *only: str) -> int:
    """Returns the exit status. With `only`, a check must have one of those texts in its name."""

    def is_wanted(name: str) -> bool:
        return not only or any(text in name for text in only)

    try:
        machine.say(machine.find_gpu())
    except CheckError as error:
        machine.say(f"error: {error}")
        return 1
    everything = [
        check for part in (commands, projects, embedding, conformance) for check in part.checks(machine)
    ]
    checks = [check for check in everything if is_wanted(check.name)]
    machine.seconds_allowed = BUDGET_SECONDS - _TIMING_SECONDS
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        timed = {
            name: pool.submit(build, machine) for name, (build, _) in _TIMINGS.items() if is_wanted(name)
        }
        try:
            outcomes = list(pool.map(lambda check: _passes(machine, check), checks))
        except KeyboardInterrupt:
            machine.stop()
            raise

    def measure(name: str) -> str:
        return _TIMINGS[name][1](machine, timed[name].result())

    machine.seconds_allowed = BUDGET_SECONDS
    for name in timed:
        checks.append(Check(name, partial(measure, name)))
        outcomes.append(_passes(machine, checks[-1]))
    failed = [check.name for check, passed in zip(checks, outcomes, strict=True) if not passed]
    machine.say(f"\n{sum(outcomes)} of {len(checks)} checks passed, in {machine.seconds:.0f} s")
    if only:
        left_out, texts = len(everything) + len(_TIMINGS) - len(checks), " or ".join(map(repr, only))
        machine.say(f"not run: the {left_out} without {texts} in their name")
    if failed:
        machine.say(f"FAILED: {'; '.join(failed)}")
    return int(bool(failed) or not checks)


def main(bundle: str, work: str, log_path: str, *only: str) -> int:
    try:
        log = Path(log_path).open("w", encoding="utf-8")  # noqa: SIM115
    except OSError as error:
        sys.exit(f"error: cannot write {log_path}: {error.strerror}")
    with log:
        status = run_all(Machine(Path(bundle), Path(work), log), *only)
    print(f"{log_path} has every command and what it printed")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
