"""How long the editor takes from a gesture to the painted values, beside F5 with nothing to compile."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import find_all
from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.session import Probe
from mdd_gpu.ui.window import Window
from mdd_gpu.ui.workers.messages import RunReport


def milliseconds(window: Window, gesture: Callable[[], object], times: int = 7) -> float:
    """The median, after one turn that builds."""
    taken = []
    for _ in range(1 + times):
        start = time.perf_counter()
        gesture()
        while window.run_panel.client.running:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.processEvents()
        window.data.repaint()
        taken.append(time.perf_counter() - start)
    return 1000 * statistics.median(taken[1:])


def measure(window: Window, example: str, target: str) -> list[float]:
    window.filing.open_example(example)
    window.run_panel.target.setCurrentText(target)
    session, routine = window.session, window.session.routine
    assert routine is not None
    whole = milliseconds(window, window.run, 3)
    slider = list(window.run_panel.form.sliders.values())[-1].slider
    stops = cycle([slider.value() + 1, slider.value()])
    reports: list[RunReport] = []
    window.run_panel.client.finished.connect(reports.append)
    slid = milliseconds(window, lambda: slider.setValue(next(stops)))
    itself = 1000 * statistics.median(report.statistics["seconds"] for report in reports[1:])
    result, steps = next(iter(window.run_panel.runs.results)), find_all(routine, mm.Step)
    in_loop = next(step for step in reversed(steps) if isinstance(step.eContainer(), mm.Loop))
    clicked = milliseconds(window, partial(session.look_at, Probe(result, in_loop)))
    playback = window.data.playback.slider
    frame = milliseconds(
        window, partial(playback.triggerAction, playback.SliderAction.SliderSingleStepSub), 30
    )
    return [itself, whole, slid, clicked, frame]


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as state:
        os.environ["MDD_GPU_STATE"] = state
        create_application()
        window = Window()
        window.resize(1440, 900)
        window.show()
        print("| Milliseconds | The routine | F5 | A slider | A lane | A frame |")
        print("| --- " * 6 + "|")
        for example in ("heat2d", "conjugate_gradient"):
            for target in ("cpu", "cuda"):
                figures = " | ".join(f"{figure:,.0f}" for figure in measure(window, example, target))
                print(f"| {example}, `{target}` | {figures} |", flush=True)
        window.close()


if __name__ == "__main__":
    main()
