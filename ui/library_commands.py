"""What the menus do with libraries, and noticing when their files change."""

from __future__ import annotations

import sys
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

from mdd_gpu import metamodel as mm
from mdd_gpu.model.libraries.paths import is_shipped
from mdd_gpu.model.libraries.uses import foreign_file, home_of, use_of
from mdd_gpu.model.relinking import library_files
from mdd_gpu.model.tree import lineage
from mdd_gpu.ui.editing import libraries, queries
from mdd_gpu.ui.filing import MODEL_FILES, Filing
from mdd_gpu.ui.nearby_libraries import stamp_of

_LOOK_MILLISECONDS = 700  # a watcher would miss a folder that is renamed, or that is yet to be made


class LibraryCommands(QObject):
    def __init__(self, filing: Filing) -> None:
        super().__init__(filing)
        self.filing, self.session = filing, filing.session
        self._seen: dict[Path, object] = {}
        self._timer = QTimer(self, interval=_LOOK_MILLISECONDS)
        self._timer.timeout.connect(self.look_at_disk)
        self.session.opened.connect(self._open)
        self.session.changed.connect(lambda _: self._note_files())

    def ask_and_use(self) -> None:
        start = self.filing.folder()
        if name := QFileDialog.getOpenFileName(self.filing.window, "Use Library", start, MODEL_FILES)[0]:
            self.use(Path(name))

    def use(self, file: Path) -> None:
        if used := self.session.edit("Use library", lambda edit: libraries.use_library(edit, file)):
            self.session.select([used])

    def _definition(self) -> mm.Named | None:
        """The library's definition that is selected, or that the selected step or plug names."""
        session = self.session
        selected = next(iter(session.selection), session.routine)
        named = (
            selected.function if isinstance(selected, mm.Plug) else selected and queries.definition(selected)
        )
        for element in (*lineage(named), *lineage(selected)):
            is_definition = isinstance(element.eContainer(), mm.Application) and isinstance(element, mm.Named)
            if is_definition and foreign_file(element, session.application):
                assert isinstance(element, mm.Named)
                return element
        return None

    def copy_into_model(self) -> None:
        if not (definition := self._definition()):
            self.session.refused.emit("Select a library's definition, or a step that uses one.")
        elif copy := self.session.edit("Copy into model", lambda e: libraries.copy_into_model(e, definition)):
            self.filing.said.emit(f"'{copy.name}' is now the model's own.")
            if not isinstance(next(iter(self.session.selection), None), mm.Step):
                self.session.select([copy])

    def open_library(self) -> None:
        """In an editor of its own, so that this one shows what a change there does."""
        selected = next(iter(self.session.selection), None)
        use = use_of(selected) if isinstance(selected, mm.Import) else None
        home = home_of(use.library.application) if use and use.library else None
        file = home.file if home else foreign_file(self._definition(), self.session.application)
        if file is None:
            self.session.refused.emit("Select a library that could be read, or a step that uses one.")
        elif is_shipped(file):
            self.session.refused.emit(
                "It comes with mdd-gpu. Copy into Model gives you a definition to change."
            )
        else:
            QProcess.startDetached(sys.executable, ["-P", "-m", "mdd_gpu", "edit", str(file)])

    def _open(self) -> None:
        self._seen = {}
        self._note_files()
        self._timer.start()

    def _note_files(self) -> None:
        files = library_files(self.session.application)
        self._seen = {file: self._seen.get(file, stamp_of(file)) for file in files}

    def look_at_disk(self) -> None:
        if QApplication.mouseButtons() or QApplication.activeModalWidget():  # which hold on to elements
            return
        now = {file: stamp_of(file) for file in self._seen}
        if changed := [file.name for file in now if now[file] != self._seen[file]]:
            self._seen = now
            self.filing.about_to_save.emit()
            self.session.reread_libraries()
            self.filing.reload_if_it_reads_otherwise()
            self.filing.said.emit(f"Changed on disk: {', '.join(changed)}")

    def close(self) -> None:
        self._timer.stop()
