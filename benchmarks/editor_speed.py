"""The editor on a model of 1,000 nodes, and the time to its first window. Medians, with painting."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from models import chain
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mdd_gpu.model.saving import save
from mdd_gpu.ui.application import create_application, spare_the_collector
from mdd_gpu.ui.editing.renaming import assign
from mdd_gpu.ui.window import Window

LAUNCHES = 500  # and as many buffers
# The real command line, except that the event loop ends once the window has been painted.
COLD_START = """
import os, sys
from PySide6.QtWidgets import QApplication
def first_frame(_application):
    QApplication.processEvents()
    print(flush=True)
    os._exit(0)
QApplication.exec = first_frame
from mdd_gpu.cli import main
main([])
"""


def measure(
    name: str, action: Callable[[int], object], repeats: int, then: Callable[[], None] | None = None
) -> None:
    times = []
    for repeat in range(repeats):
        start = time.perf_counter()
        action(repeat)
        QApplication.processEvents()
        times.append(time.perf_counter() - start)
        if then:
            then()
            QApplication.processEvents()
    print(f"{name:<44}{statistics.median(times) * 1000:8.1f} ms")


def wait_for_checks(window: Window) -> float:
    """Returns the longest time for which input would have had to wait."""
    longest = 0.0
    while not window.session.is_current:
        start = time.perf_counter()
        QApplication.processEvents()
        longest = max(longest, time.perf_counter() - start)
        time.sleep(0.002)
    return longest


def cold_start(_repeat: int) -> None:
    with subprocess.Popen([sys.executable, "-c", COLD_START], stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()


def main(folder: Path) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["MDD_GPU_STATE"] = str(folder)
    create_application()
    measure("cold start to a window", cold_start, 5)
    application = chain(LAUNCHES)
    save(application, folder / "chain.mddgpu")
    window = Window()
    spare_the_collector(window)
    window.resize(1440, 900)
    window.show()
    session, canvas, port = window.session, window.canvas, window.canvas.viewport()
    measure("open", lambda _: window.filing.open(folder / "chain.mddgpu"), 3)
    wait_for_checks(window)

    def pan(repeat: int) -> None:
        canvas.pan(QPoint(0, 9 if repeat % 2 else -9))

    def trigger(name: str, _repeat: int) -> None:
        window.menus.actions[name].trigger()

    def undo() -> None:
        session.undo_stack.undo()
        session.select([step])

    measure("pan, a frame", pan, 60)
    step = session.application.routines[0].steps[1]
    node = canvas.diagram.geometry.nodes[step]
    title = canvas.mapFromScene(QPointF(node.middle, node.y + 12))
    QTest.mousePress(port, Qt.MouseButton.LeftButton, pos=title)
    measure("drag a step, a frame", lambda n: QTest.mouseMove(port, title + QPoint(8 + 3 * n, n)), 60)
    QTest.mouseRelease(port, Qt.MouseButton.LeftButton, pos=title)
    wait_for_checks(window)
    window.show_dock("Body")
    measure("type a key in a body", lambda _: QTest.keyClick(window.body.text, Qt.Key.Key_Space), 20)
    buffer = session.application.routines[0].buffers[1]
    measure("rename a buffer", lambda n: session.edit("", lambda e: assign(e, buffer, "name", f"r{n}")), 9)
    measure("reorder steps", lambda n: window.commands.shift(-1 if n % 2 else 1), 10)
    for name in ("Duplicate", "Wrap in Loop", "Delete"):
        measure(name.lower(), partial(trigger, name), 5, then=undo)
    window.menus.actions["Duplicate"].trigger()
    measure("undo or redo", lambda n: (session.undo_stack.redo if n % 2 else session.undo_stack.undo)(), 9)
    entry = next(entry for entry in window.commands.entries() if entry.title == "Map")
    measure("add a map", lambda _: window.commands.add(entry), 5, then=undo)
    session.select([step])
    window.commands.shift(1)
    print(f"{'longest pause until the checks are shown':<44}{wait_for_checks(window) * 1000:8.1f} ms")

    def edit_and_wait(_repeat: int) -> None:
        QTest.keyClick(window.body.text, Qt.Key.Key_Space)
        wait_for_checks(window)

    measure("from a key to new checks and code", edit_and_wait, 3)
    canvas.fit()
    measure("pan with all nodes in view, a frame", pan, 30)
    session.undo_stack.setClean()
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
