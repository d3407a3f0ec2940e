"""Times rivals in turn, so that a change in the machine's load hits all of them."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping

Clock = Callable[[], float]


def seconds(work: Callable[[], object], clock: Clock = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def medians(
    rivals: Mapping[str, Callable[[], object]], rounds: int, clock: Clock = time.perf_counter
) -> dict[str, float]:
    """The first round is not counted."""
    times = [{name: _after_a_rest(work, clock) for name, work in rivals.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(each[name] for each in times[1:]) for name in rivals}


def _after_a_rest(work: Callable[[], object], clock: Clock) -> float:
    time.sleep(0.03)  # until the last rival's threads have stopped spinning
    return seconds(work, clock)
