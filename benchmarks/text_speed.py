"""What the panels that hold text cost on a model of 1,000 nodes. Medians of CPU time, with painting."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections.abc import Callable

from editor_speed import LAUNCHES, wait_for_checks
from models import chain
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.window import Window


def measure(name: str, action: Callable[[], object], prepare: Callable[[], object] = tuple) -> None:
    times = []
    for _ in range(5):
        prepare()
        start = time.process_time()
        action()
        QApplication.processEvents()
        times.append(time.process_time() - start)
    print(f"{name:<52}{statistics.median(times) * 1000:8.1f} ms")


def main() -> None:
    create_application()
    window = Window()
    window.resize(1440, 900)
    window.show()
    session, panel = window.session, window.texts.model_text
    session.open(chain(LAUNCHES), {}, None)
    session.select([session.application.routines[0].steps[1]])
    window.show_dock("Body")
    wait_for_checks(window)

    def type_in_body() -> None:
        QTest.keyClick(window.body.text, Qt.Key.Key_Semicolon)

    def type_in_text() -> None:
        QTest.keyClick(panel.text, Qt.Key.Key_Semicolon)

    def edit_while_hidden() -> None:
        window.docks["Text"].hide()
        type_in_body()

    measure("a key in Body", type_in_body)
    window.show_dock("Code")
    wait_for_checks(window)
    measure("a key in Body, beside Code", type_in_body)
    measure("writing Text anew, after a pause", lambda: window.show_dock("Text"), edit_while_hidden)
    measure("a key in Body, beside Text", type_in_body)
    edit_while_hidden()
    window.show_dock("Text", focus=True)
    panel.text.go_to(3, panel.text.code.split("\n")[2].index("}"))
    measure("a key in Text", type_in_text)
    measure("from Text to the model, after a pause", panel.commit, type_in_text)
    session.undo_stack.setClean()
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        os.environ["MDD_GPU_STATE"] = scratch
        main()
