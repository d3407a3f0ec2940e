"""Exporting the generated code and the diagram. What they need is loaded on first use, to start faster."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMessageBox

from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.filing import Filing
from mdd_gpu.ui.round_trip import RoundTrip
from mdd_gpu.ui.widgets import message_box

_Button = QMessageBox.StandardButton


class Exports:
    def __init__(self, filing: Filing, diagram: Diagram) -> None:
        self.diagram = diagram
        self.filing = filing
        self.window = filing.window
        self.session = filing.session
        self.round_trip = RoundTrip(filing)

    def _when_ready(self, write: Callable[[], None]) -> None:
        def attempt() -> None:
            try:
                write()
            except MddError as error:
                message_box(self.window, str(error))

        self.filing.about_to_save.emit()
        self.session.when_current(attempt)

    def ask_and_export_code(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            self.window, f"Export {self.session.target} Code", self.filing.folder()
        ):
            self.export_code(Path(name))

    def export_code(self, folder: Path) -> None:
        def write() -> None:
            output, files = importlib.import_module("mdd_gpu.generate.output"), self.session.answer.files
            if not files:
                message_box(self.window, "The model has errors. Problems lists them.")
                return
            if edited := output.pending_changes(files, folder).edited:
                question = f"mdd-gpu did not write these, or they were edited: {', '.join(edited)}.\n"
                question += "Replace them, and keep backups?"
                if message_box(self.window, question, _Button.Yes | _Button.Cancel) != _Button.Yes:
                    return
            output.write_files(files, folder, force=True)
            self.round_trip.follow(folder)
            self.filing.said.emit(f"Exported to {folder}")

        self._when_ready(write)

    def ask_and_export_diagram(self) -> None:
        suggestion = str(Path(self.filing.folder(), f"{Path(self.filing.title).stem}.svg"))
        name, kind = QFileDialog.getSaveFileName(
            self.window, "Export Diagram", suggestion, "SVG (*.svg);;PNG (*.png);;PDF (*.pdf)"
        )
        if name:
            self.export_diagram(Path(name if Path(name).suffix else name + kind[-5:-1]))

    def export_diagram(self, path: Path) -> None:
        session = self.session

        def write() -> None:
            if session.routine:
                export = importlib.import_module("mdd_gpu.ui.diagram.export").export
                export(self.diagram.for_print(session.places), path)
                self.filing.said.emit(f"Exported {path}")

        self._when_ready(write)
