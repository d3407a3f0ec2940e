"""A template between what it can use and what it generates for the open model."""

from __future__ import annotations

import re
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QPushButton, QSplitter, QWidget

from mdd_gpu import targets
from mdd_gpu.generate.template_checks import ancestors_of, parse
from mdd_gpu.generate.template_set import TemplateSet
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.drafts import save_templates
from mdd_gpu.ui.filing import Filing
from mdd_gpu.ui.panels.code_text import CodeText
from mdd_gpu.ui.panels.code_view import Problem
from mdd_gpu.ui.panels.generated import GeneratedCode
from mdd_gpu.ui.panels.reach_list import ReachList
from mdd_gpu.ui.running.sources import FileWatch, template_files
from mdd_gpu.ui.text import colouring, lines, overriding, template_reach
from mdd_gpu.ui.widgets import Choice, button, column, message_box, row, text_label

_Button = QMessageBox.StandardButton
_NAME_OR_STRING = re.compile(r'"[^"]*"|[\w.]+')


class TemplateEditor(QDialog):
    """Edits go to the project's last template folder. Until they are saved they are the session's drafts."""

    run_requested = Signal()

    def __init__(self, parent: QWidget, filing: Filing) -> None:
        super().__init__(parent)
        self.filing, self.session = filing, filing.session
        self.templates = TemplateSet()
        self.target = targets.load_target(targets.DEFAULT_TARGET)
        self._way_back: list[tuple[str, int]] = []
        self.setWindowTitle("Templates")
        self.resize(parent.size() * 0.9)
        self.choice, self.text = Choice("Template"), CodeText("Template text", colouring.JINJA)
        self.reach, self.preview = ReachList(), GeneratedCode(self.session)
        self.place, self.problem = text_label(faint=True, wrap=True), text_label(wrap=True)
        self.set_up_button = button("Set Up Folder", self._set_up)
        self.folder_button = button("Choose Folder…", self._ask_for_folder)
        self.run_button, self.save_button = button("Run", self.run_requested.emit), button("Save", self.save)
        self.run_button.setToolTip("Run the model with the templates as they are here (F5)")
        self._arrange()
        self.text.setUndoRedoEnabled(True)
        self.text.completion.names, self.text.completion.triggers = self._names, ".|"
        self.text.go_to_definition, self.text.go_back = self._go_to_definition, self._go_back
        self._follow_later = QTimer(self, singleShot=True, interval=150)
        self.watch = FileWatch(self, lambda: template_files(self.session))
        self._connect()

    def _arrange(self) -> None:
        top = row(
            self.choice, self.place, self.set_up_button, self.folder_button, self.run_button, self.save_button
        )
        top.setStretch(0, 1)
        top.setStretch(1, 2)
        panes = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        for pane in (self.reach, self.text, self.preview):
            panes.addWidget(pane)
        panes.setSizes([self.width() * percent // 100 for percent in (19, 43, 38)])
        self.setLayout(layout := column(top, panes, self.problem, margin=8))
        layout.setStretch(1, 1)
        for control in self.findChildren(QPushButton):
            control.setAutoDefault(False)

    def _connect(self) -> None:
        QShortcut(QKeySequence.StandardKey.Save, self).activated.connect(self.save)
        QShortcut(QKeySequence("F5"), self).activated.connect(self.run_requested)
        self.choice.currentTextChanged.connect(self._show_template)
        self.text.edited.connect(self._keep_draft)
        self.text.cursorPositionChanged.connect(self._follow_later.start)
        self._follow_later.timeout.connect(self._follow_cursor)
        self.watch.changed.connect(self._follow_disk)
        self.reach.chosen.connect(self._insert)
        self.preview.template_wanted.connect(self.show_line)
        self.preview.override_wanted.connect(self.override)
        self.session.analysed.connect(self._show_answer)
        self.session.opened.connect(self._start_again)
        self.session.target_chosen.connect(self._start_again)
        self.filing.saved.connect(self.watch.catch_up)
        self.filing.saved.connect(self._start_again)

    def start(self) -> bool:
        try:
            folders = targets.template_folders(self.session.path)
            self.target = targets.load_target(self.session.target, folders)
        except MddError as error:
            self.hide()
            message_box(self.filing.window, str(error))
            return False
        self.templates = TemplateSet(folders, self.session.template_drafts)
        if not self.isVisible():
            self.watch.catch_up()
        self._list_templates(self.choice.currentText())
        self.set_up_button.setVisible(not folders)
        self.folder_button.setVisible(not folders)
        self.show()
        self._show_template()
        return True

    def _start_again(self) -> None:
        if self.isVisible():
            self.start()

    def _outputs(self) -> dict[str, str]:
        """By each template that makes a file of the target, its name in the target's manifest."""
        lineage = self.target.lineage
        return {name: file for file in self.target.files if (name := self.templates.of_target(lineage, file))}

    def _list_templates(self, wanted: str) -> None:
        """Those of the target's files, and then all that they can use."""
        outputs, others = self._outputs(), set(targets.target_names(self.templates.folders))
        others -= set(self.target.lineage)
        usable = [n for n in template_reach.all_names(self.templates) if n.partition("/")[0] not in others]
        if not self.templates.locate(wanted):
            wanted = next((name for name in outputs if "/kernels.c" in name), next(iter(outputs), ""))
        with QSignalBlocker(self.choice):
            self.choice.clear()
            self.choice.addItems(list(dict.fromkeys([*outputs, *usable, wanted])))
            self.choice.setCurrentText(wanted)

    # The project's folder

    def _set_up(self, folder: Path | None = None) -> bool:
        """The folder is noted beside the model, which so needs a file."""
        if (self.session.path is None and not self.filing.ask_and_save()) or self.session.path is None:
            return False
        try:
            if not targets.template_folders(self.session.path):
                overriding.use_folder(self.session.path, folder or overriding.usual_folder(self.session.path))
        except MddError as error:
            message_box(self, str(error))
            return False
        self.session.analyse(now=True)
        return self.start()

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Template Folder"):
            self._set_up(Path(name))

    # Going places

    def show_line(self, template: str, line: int) -> None:
        if not (self.isVisible() or self.start()):
            return
        if template != self.choice.currentText():
            self._list_templates(template)
            self._show_template()
        self.text.go_to(line)
        self.text.mark_lines([(line, line)])
        self.text.setFocus()
        self.raise_()
        self.activateWindow()

    def show_drafts(self) -> None:
        if self.start():
            for folder in self.templates.folders[-1:]:
                paths = [path for path in self.session.template_drafts if path.is_relative_to(folder)]
                for path in paths[:1]:
                    self.show_line(path.relative_to(folder).as_posix(), 1)

    def override(self, template: str, block: str) -> None:
        """`template` is the name in the target's manifest."""
        if not self.start() or not (self.templates.folders or self._set_up()):
            return
        try:
            text = overriding.with_override(self.templates, self.target.lineage, template, block)
        except MddError as error:
            message_box(self, str(error))
            return
        name = f"{self.target.lineage[0]}/{template}"
        self._set_draft(name, text)
        self._list_templates(name)
        self._show_template()
        self.show_line(name, (overriding.block_line(text, block) or 0) + 1)

    def _go_to_definition(self) -> None:
        cursor, name = self.text.textCursor(), self.choice.currentText()
        before = lines.text_before(cursor)
        offset = len(before.rpartition("\n")[2])
        words = _NAME_OR_STRING.finditer(cursor.block().text())
        word = next((found[0] for found in words if found.start() <= offset <= found.end()), "")
        place = None
        if macro := self._reach().macros.get(word):
            place = macro.template, macro.line
        elif self.templates.locate(other := self.templates.resolve(word.strip('"'), name)):
            place = self.templates.usual_name(other), 1
        elif word == "super":
            place = self._overridden(template_reach.block_at(before))
        if place:
            self._way_back.append((name, cursor.blockNumber() + 1))
            self.show_line(*place)

    def _overridden(self, block: str) -> tuple[str, int] | None:
        name = self.choice.currentText()
        try:
            ancestors = ancestors_of(self.templates, name, parse(self.templates, name))
        except MddError:  # which is on show
            return None
        places = ((other, overriding.block_line(self._source(other), block)) for other in ancestors)
        return next(((self.templates.usual_name(other), line) for other, line in places if line), None)

    def _go_back(self) -> None:
        if self._way_back:
            self.show_line(*self._way_back.pop())

    # The text

    def _source(self, name: str, templates: TemplateSet | None = None) -> str:
        templates = templates or self.templates
        return templates.get_source(templates.environment, name)[0] if templates.locate(name) else ""

    def _show_template(self) -> None:
        name, folders = self.choice.currentText(), self.templates.folders
        place = self.templates.locate(name)
        is_editable = bool(folders) and place is not None and place[1] == name
        if not folders:
            words = "Built in. To change it, the project needs a folder for its templates."
        elif not is_editable:
            words = "The original, which the project overrides."
        elif place and place[0] < len(folders):
            words = f"An edit copies all of it to {folders[-1]}. Override Block changes less."
        else:
            words = f"In {folders[-1]}"
        try:
            text = self._source(name)
        except MddError as error:
            text, words, is_editable = "", str(error), False
        self.place.setText(words)
        self.text.setReadOnly(not is_editable)
        if text != self.text.code:
            self.text.show_text(text)
            self.text.mark_lines(())
        self.preview.show_file_of(name)
        self._show_answer()
        self._follow_later.start()

    def _set_draft(self, name: str, text: str) -> None:
        """A text that is as on disk is no draft, so an edit that is undone leaves no copy."""
        folders = self.templates.folders
        try:
            is_saved = text == self._source(name, TemplateSet(folders))
        except MddError:
            is_saved = False
        self.session.keep_template_draft(folders[-1] / name, None if is_saved else text)
        self.save_button.setEnabled(bool(self.session.template_drafts))

    def _follow_disk(self, files: list[Path]) -> None:
        for file in files:
            if file in self.session.template_drafts and file.exists():
                question = f"{file} has changed on disk. Load it, and drop your unsaved edits of it?"
                if message_box(self, question, _Button.Yes | _Button.No) == _Button.Yes:
                    self.session.keep_template_draft(file, None)
        self.start()

    def _keep_draft(self) -> None:
        self.text.mark_lines(())
        self._set_draft(self.choice.currentText(), self.text.code)

    def _reach(self) -> template_reach.Reach:
        name, before = self.choice.currentText(), lines.text_before(self.text.textCursor())
        return template_reach.reach_at(self.templates, name, before)

    def _names(self) -> list[str]:
        before = lines.text_before(self.text.textCursor())
        return template_reach.completions(self.templates, self._reach(), before)

    def _follow_cursor(self) -> None:
        self.reach.show_reach(self._reach())
        self.preview.mark_written_by(self.choice.currentText(), self.text.textCursor().blockNumber() + 1)

    def _insert(self, spelling: str, missing_import: str) -> None:
        if self.text.isReadOnly():
            return
        cursor = self.text.textCursor()
        is_in_tag = template_reach.open_tag(lines.text_before(cursor))
        at = lines.utf16_length(self.text.code[: overriding.import_place(self.text.code)])
        cursor.beginEditBlock()
        cursor.insertText(spelling if is_in_tag or spelling.startswith("|") else f"{{{{ {spelling} }}}}")
        if missing_import:
            line = f'{{% import "{missing_import}" as {spelling.partition(".")[0]} %}}\n'
            lines.selection(self.text.document(), at, at).insertText(line)
        cursor.endEditBlock()
        self.text.setFocus()

    def _show_answer(self) -> None:
        if not self.isVisible():
            return
        place = self.templates.locate(self.choice.currentText())
        file = str(self.templates.layers[place[0]] / place[1]) if place else ""
        errors = [problem for problem in self.session.answer.diagnostics if problem.severity == "error"]
        self.problem.setText("\n".join(map(str, errors[:4])))
        self.problem.setVisible(bool(errors))
        self.text.show_problems(
            Problem(max(error.line, 1), 0, error.message) for error in errors if error.file == file
        )
        self.save_button.setEnabled(bool(self.session.template_drafts))

    def save(self) -> bool:
        self.watch.look()
        try:
            save_templates(self.session.template_drafts)
        except MddError as error:
            message_box(self, str(error))
            return False
        self._note_no_drafts()
        return True

    def _note_no_drafts(self) -> None:
        self.watch.catch_up()
        self.session.drafted.emit()
        self.session.analyse(now=True)
        self._show_template()

    def reject(self) -> None:
        if self.session.template_drafts:
            answer = message_box(self, "Save the templates?", _Button.Save | _Button.Discard | _Button.Cancel)
            if not (self.save() if answer == _Button.Save else answer == _Button.Discard):
                return
            self.session.template_drafts.clear()
            self._note_no_drafts()
        super().reject()
