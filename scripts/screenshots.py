"""Takes the README's screenshot or, given a folder, one of every example in both themes."""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtTest import QTest

from devtools import ROOT
from mdd_gpu import metamodel as mm
from mdd_gpu.model.examples import example_paths
from mdd_gpu.model.tree import find_all
from mdd_gpu.ui.application import create_application
from mdd_gpu.ui.window import Window


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("error: the editor did not get ready")
        QTest.qWait(20)
    QTest.qWait(150)


def shoot(window: Window, example: str, theme: str, panel: str, path: Path) -> None:
    window.choose_theme(theme)
    window.filing.open_example(example)
    window.show_dock(panel)
    if panel == "Run Panel":
        window.run()
    else:
        window.session.select(find_all(window.session.routine or window.session.application, mm.Launch)[:1])
    wait_until(lambda: window.session.is_current and not window.run_panel.client.running)
    window.grab().save(str(path))


def main(folder: Path | None) -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as state:
        os.environ["MDD_GPU_STATE"] = state
        create_application()
        window = Window()
        window.resize(1440, 900)
        window.show()
        if folder is None:
            shoot(window, "conjugate_gradient", "light", "Run Panel", ROOT / "docs/editor.png")
        else:
            folder.mkdir(parents=True, exist_ok=True)
            wait_until(window.isVisible)
            window.grab().save(str(folder / "start.png"))
            for example in example_paths():
                shoot(window, example, "light", "Properties", folder / f"{example}-light.png")
                shoot(window, example, "dark", "Code", folder / f"{example}-dark.png")
        window.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
