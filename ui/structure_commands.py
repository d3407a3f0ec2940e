"""The commands that restructure a routine, and their places in the menus."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.ui.editing import sharing
from mdd_gpu.ui.editing.routines.extracting import extract
from mdd_gpu.ui.editing.routines.inlining import inline
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.panels.palette import option_for

if TYPE_CHECKING:
    from mdd_gpu.ui.window import Window


@contextmanager
def _waiting() -> Iterator[None]:
    """For a command that checks the whole model."""
    QApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
    try:
        yield
    finally:
        QApplication.restoreOverrideCursor()


class StructureCommands:
    def __init__(self, window: Window) -> None:
        self.window, self.session = window, window.session
        after = "Wrap in Loop"
        for title, run, keys, icon in reversed(
            (
                ("E&xtract Routine", self.extract, "Ctrl+G", "export"),
                ("I&nline Call", self.inline, "Ctrl+Shift+G", "import"),
                ("&Make Unique", self.make_unique, "Ctrl+U", "link-variant-off"),
                ("&Disable or Enable", self.toggle_disabled, "Ctrl+B", "cancel"),
            )
        ):
            window.menus.add("Model", title, run, keys, icon=icon, after=after, context=True)
        window.properties.unique_requested.connect(window.menus.actions["Make Unique"].trigger)
        window.properties.said.connect(window.say)
        window.commands.nearby.changed.connect(self._fill_palette)
        window.filing.filed.connect(window.commands.nearby.look)

    def _fill_palette(self) -> None:
        self.window.palette_list.offer(map(option_for, self.window.commands.entries()))

    def toggle_disabled(self) -> None:
        """Disables the selected steps, or enables them if all are disabled."""
        steps = self.window.commands.selected_steps()
        disables = not all(step.disabled for step in steps)

        def apply(edit: Transaction) -> None:
            for step in steps:
                edit.set(step, "disabled", disables)

        self.session.edit("Disable" if disables else "Enable", apply)

    def extract(self) -> None:
        steps, session = self.window.commands.selected_steps(), self.session
        with _waiting():
            call = session.edit("Extract routine", lambda edit: extract(edit, steps, session.path))
        if call:
            self.window.go_to(call)
            self.window.rename()

    def inline(self) -> None:
        session = self.session
        match self.window.commands.selected_steps():
            case [mm.Call() as call]:
                with _waiting():
                    steps = session.edit("Inline call", lambda edit: inline(edit, call, session.path))
                if steps:
                    session.select(steps)
            case _:
                session.refused.emit("Select one call to inline.")

    def make_unique(self) -> None:
        match self.window.commands.selected_steps():
            case [mm.Invocation() as step]:
                if copy := self.session.edit("Make unique", lambda edit: sharing.make_unique(edit, step)):
                    self.window.say(f"The step now has '{copy.name}' to itself.")
            case _:
                self.session.refused.emit("Select one launch or call.")
