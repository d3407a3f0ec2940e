"""A template beside a live preview of what it generates for the open model."""

from __future__ import annotations

import json
import os
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QSplitter, QWidget

from mdd_gpu import targets
from mdd_gpu.support.diagnostics import MddError, failure
from mdd_gpu.support.files import make_folder, write_atomically
from mdd_gpu.ui.panels.code_text import CodeText
from mdd_gpu.ui.panels.widgets import Choice, button, column, message_box, row, text_label
from mdd_gpu.ui.session import Session

_Button = QMessageBox.StandardButton


class TemplateEditor(QDialog):
    """Edits go to the project's last template folder. Until they are saved they are the session's drafts."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.session = session
        self.folders: tuple[Path, ...] = ()
        self._names: dict[str, str] = {}  # by template, its name in the target's manifest
        self._shown = ""
        self.setWindowTitle("Templates")
        self.resize(parent.size() * 0.9)
        self.choice, self.text, self.preview = Choice("Template"), CodeText(), CodeText()
        self.text.setAccessibleName("Template text")
        self.preview.setAccessibleName("Preview")
        self.preview.setReadOnly(True)
        self.text.setUndoRedoEnabled(True)
        self.place, self.problem = text_label(faint=True, wrap=True), text_label(wrap=True)
        self.save_button = button("Save", self.save)
        self.folder_button = button("Choose Folder…", self._ask_for_folder)
        top = row(self.choice, self.place, self.folder_button, self.save_button)
        top.setStretch(0, 1)
        top.setStretch(1, 2)
        panes = QSplitter(Qt.Orientation.Horizontal)
        panes.addWidget(self.text)
        panes.addWidget(self.preview)
        self.setLayout(layout := column(top, panes, self.problem, margin=8))
        layout.setStretch(1, 1)
        QShortcut(QKeySequence.StandardKey.Save, self).activated.connect(self.save)
        self.choice.currentTextChanged.connect(self._show_template)
        self.text.textChanged.connect(self._keep_draft)
        session.analysed.connect(self._show_preview)

    def start(self) -> None:
        try:
            self.folders = targets.template_folders(self.session.path)
            target = targets.load_target(self.session.target, self.folders)
        except MddError as error:
            message_box(self, str(error))
            return
        self._names = {f"{self.session.target}/{name}": name for name in target.files}
        with QSignalBlocker(self.choice):
            self.choice.clear()
            self.choice.addItems(list(self._names))
            self.choice.setCurrentText(f"{self.session.target}/kernels.cu.j2")
        self.place.setText(
            f"Saved in {self.folders[-1]}" if self.folders else "Choose a folder for the project's templates."
        )
        self.folder_button.setVisible(not self.folders)
        self.text.setReadOnly(not self.folders)
        self._show_template()
        self.open()

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Template Folder"):
            self.use_folder(Path(name))

    def use_folder(self, folder: Path) -> None:
        """Names the folder in the project's config file, so that the command line uses it too."""
        try:
            if self.session.path is None:
                raise failure(
                    "file", f"save the model first: the folder is noted in {targets.CONFIG} beside it"
                )
            if config := targets.find_config(self.session.path):
                raise failure("file", 'add the folder to this file, as templates = ["FOLDER"]', config)
            name = Path(os.path.relpath(folder, self.session.path.parent)).as_posix()
            line = f"templates = [{json.dumps(name, ensure_ascii=False)}]\n"
            write_atomically(self.session.path.with_name(targets.CONFIG), line.encode())
        except MddError as error:
            message_box(self, str(error))
            return
        self.session.analyse(now=True)
        self.start()

    def _file(self) -> Path:
        return (self.folders[-1] if self.folders else targets.BUILT_IN) / self.choice.currentText()

    def _show_template(self) -> None:
        name = self._names.get(self.choice.currentText(), "")
        lineage = targets.load_target(self.session.target, self.folders).lineage
        layers = (targets.BUILT_IN, *self.folders)[::-1]
        source = next(
            (p for each in lineage for layer in layers if (p := layer / each / name).is_file()), None
        )
        text = source.read_text(encoding="utf-8-sig", errors="replace") if source else ""
        self._shown = self.session.template_drafts.get(self._file(), text)
        self.text.show_text(self._shown)
        self._show_preview()

    def _keep_draft(self) -> None:
        if self.folders and (text := self.text.toPlainText()) != self._shown:
            self._shown = self.session.template_drafts[self._file()] = text
            self.session.analyse()

    def _show_preview(self) -> None:
        answer = self.session.answer
        errors = [each for each in answer.diagnostics if each.severity == "error"]
        self.problem.setText("\n".join(map(str, errors[:4])))
        self.preview.setEnabled(not errors)
        self.save_button.setEnabled(bool(self.session.template_drafts))
        if not errors:
            output = answer.outputs.get(self._names.get(self.choice.currentText(), ""), "")
            scrolled = self.preview.verticalScrollBar().value()
            self.preview.show_text(answer.files.get(output, b"").decode(errors="replace"))
            self.preview.verticalScrollBar().setValue(scrolled)

    def save(self) -> bool:
        try:
            for path, text in list(self.session.template_drafts.items()):
                make_folder(path.parent)
                write_atomically(path, text.encode(errors="replace"))
                del self.session.template_drafts[path]
        except MddError as error:
            message_box(self, str(error))
            return False
        self.session.analyse(now=True)
        return True

    def reject(self) -> None:
        if self.session.template_drafts:
            answer = message_box(self, "Save the templates?", _Button.Save | _Button.Discard | _Button.Cancel)
            if not (self.save() if answer == _Button.Save else answer == _Button.Discard):
                return
            self.session.template_drafts.clear()
            self.session.analyse(now=True)
        super().reject()
