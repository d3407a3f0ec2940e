"""Gives the comparison its action."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu.ui.comparing.window import ComparisonWindow

if TYPE_CHECKING:
    from mdd_gpu.ui.window import Window


class CompareCommand:
    def __init__(self, window: Window) -> None:
        self.window = window
        self.view: ComparisonWindow | None = None
        window.menus.add(
            "File", "Compare &Versions…", self.open, "Ctrl+K", icon="compare-horizontal", after="Save As"
        )

    def open(self) -> None:
        if self.view is None:
            self.view = ComparisonWindow(self.window.filing)
            self.view.element_chosen.connect(self.window.go_to)
        self.view.open()

    def close(self) -> None:
        if self.view:
            self.view.close()
