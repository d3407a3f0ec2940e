"""Starts the editor."""

from __future__ import annotations

import gc
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.theme import icon
from mdd_gpu.ui.widgets import message_box
from mdd_gpu.ui.window import Window


def create_application() -> QApplication:
    application = QApplication.instance() or QApplication(["mdd-gpu"])
    assert isinstance(application, QApplication)
    application.setApplicationName("mdd-gpu")
    application.setStyle("Fusion")  # the one style that follows a palette on every platform
    return application


def spare_the_collector(window: Window) -> None:
    """Sets aside all that lives when a model is opened. Searching that for garbage would stall some edits."""

    def set_aside() -> None:
        gc.unfreeze()
        gc.collect()
        gc.freeze()

    window.session.opened.connect(lambda: QTimer.singleShot(0, window, set_aside))


def run_editor(model: Path | None) -> int:
    application = create_application()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would never see Python's handler
    window = Window()
    spare_the_collector(window)
    application.setWindowIcon(icon("Application"))

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, MddError | OSError):
            message_box(window, str(error))
            return
        traceback.print_exception(kind, error, trace)
        window.filing.autosave()
        window.banner.ask(
            f"mdd-gpu has a fault: {error!r}. Your work is still open; please save it.", {"OK": None}
        )

    sys.excepthook = report
    window.show()
    if model:
        window.filing.open(model)
    window.filing.offer_recovery()
    return application.exec()
