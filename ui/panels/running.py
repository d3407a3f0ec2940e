"""The Run panel."""

from __future__ import annotations

import importlib
import os
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent, QTextCursor
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QFormLayout,
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QScrollArea,
    QWidget,
)

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.types import format_bytes
from mdd_gpu.targets import target_names
from mdd_gpu.ui.editing.queries import flow_of
from mdd_gpu.ui.panels.widgets import Choice, button, column, flat_button, message_box, row, text_label
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import code_font, plain_tip
from mdd_gpu.ui.workers.clients import RunClient
from mdd_gpu.ui.workers.messages import RunOrder, RunReport

if TYPE_CHECKING:
    from mdd_gpu.ui.panels.results import Results

_DATA_FILES = "Data (*.npy *.csv *.tsv *.txt *.png *.bin *.raw *.dat);;All files (*)"
_SANITIZE = {"auto": None, "all": True, "off": False}
_FILE_OR_TRIAL = "a file, or trial data if none has one"


def _input_hint(buffer: mm.Buffer, *, is_alone: bool) -> str:
    if not buffer.initializer.strip():
        return "a .npy, .csv, .png or .bin file"
    return "from its initialiser, or a file" if is_alone or buffer.optional else _FILE_OR_TRIAL


def _summary(report: RunReport) -> str:
    figures = report.statistics
    launches = int(figures["launches"])
    time = f"{figures['seconds'] * 1000:,.1f} ms"
    where = (
        f"the emulator in {time} of CPU time" if report.device == "emulator" else f"{report.device} in {time}"
    )
    there, back = format_bytes(figures["bytes_to_device"]), format_bytes(figures["bytes_to_host"])
    return (
        f"Done on {where}. {launches:,} launch{'es' * (launches != 1)}, {there} to the GPU and {back} back."
    )


def _verdict(report: RunReport, *, is_sanitized: bool) -> str:
    errors = sum(each.severity == "error" for each in report.diagnostics)
    sentences = []
    if errors:
        sentences.append(f"The sanitizer found {errors} error{'s' * (errors > 1)}; see Problems.")
    elif is_sanitized or report.watched:
        sentences.append("The sanitizer found no error.")
    if report.watched:
        sentences.append(f"It watched {report.watched}.")
    if report.diagnostics and not errors:
        sentences.append("Problems has advice.")
    return "".join(f" {sentence}" for sentence in sentences)


class RunPanel(QWidget):
    finished = Signal(object)  # a RunReport
    running_changed = Signal(bool)
    run_requested = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.client = RunClient(self)
        self._failed = self._is_sanitized = False
        self.entries: dict[mm.Element, QLineEdit] = {}
        self.init_boxes: dict[mm.Element, QCheckBox] = {}
        self._initialized: set[tuple[str, str]] = set()  # the entries whose box is ticked
        self.results: Results | None = None
        self._built_for: object = None
        self.target = Choice("Target", *target_names())  # a run can build only these
        self.device = Choice("Device", "auto", "gpu", "emulator")
        self.sanitize, self.profile = Choice("Sanitize", *_SANITIZE), QCheckBox("Profile")
        self.sanitize.setToolTip(
            "How much of the run is watched for bad accesses, races and unset values.\n"
            "auto: on the emulator, all of a small run and a part of a long one."
        )
        self.profile.setToolTip("Count memory traffic on the emulator, or time the kernels on a GPU.")
        self.trace = QCheckBox("Trace")
        self.trace.setToolTip("Record when each step runs, for the Timeline.")
        self.whole = QCheckBox("Whole program")
        self.whole.setChecked(True)
        self.whole.setToolTip("Run the model's C program, and not only the routine on the canvas.")
        self.arguments = QLineEdit(placeholderText="its arguments")
        self.arguments.setAccessibleName("The program's arguments")
        self.run_button, self.stop_button = (
            button("Run", self.run_requested.emit),
            button("Stop", self.client.stop),
        )
        self.form = QScrollArea(widgetResizable=True)
        self.form.setFrameShape(QFrame.Shape.NoFrame)
        self.progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self.progress.setFixedHeight(6)
        self.status = text_label(wrap=True)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.console = QPlainTextEdit(readOnly=True, maximumBlockCount=2000)
        self.console.setAccessibleName("Printed output")
        self.console.setFont(code_font())
        self.console.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.console.setMaximumHeight(130)
        self.console.hide()
        top = row(text_label("Target"), self.target, text_label("Device"), self.device)
        top.setStretch(1, 1)
        top.setStretch(3, 1)
        watching = row(text_label("Sanitize"), self.sanitize, self.profile, self.trace)
        watching.setStretch(1, 1)
        buttons = row(self.run_button, self.stop_button)
        buttons.setStretch(0, 1)
        buttons.setStretch(1, 1)
        program = row(self.whole, self.arguments)
        self._column = column(
            top, watching, program, self.form, buttons, self.progress, self.status, self.console, margin=8
        )
        self._column.addStretch()
        self.setLayout(self._column)
        self._show_running(False)
        self.target.currentTextChanged.connect(session.choose_target)
        session.target_chosen.connect(self.target.setCurrentText)
        self.client.progressed.connect(lambda text: self.status.setText(f"{text[:1].upper()}{text[1:]}…"))
        self.client.printed.connect(self._print)
        self.client.finished.connect(self._finish)
        self.whole.toggled.connect(self._build_form)
        self.arguments.returnPressed.connect(self.run_requested)
        session.opened.connect(self._reset)
        session.changed.connect(self._build_form)
        session.changed.connect(lambda _: self._clear() if self._failed else None)
        session.routine_shown.connect(self._build_form)

    def showEvent(self, _event: QShowEvent) -> None:
        self._build_form()

    def _reset(self) -> None:
        self.client.close()
        self._initialized.clear()
        self._clear()

    def _clear(self) -> None:
        self._failed = False
        self.status.clear()
        self.console.clear()
        self.console.hide()
        if self.results:
            self.results.hide()

    @property
    def _routine(self) -> mm.Routine | None:
        """That on the canvas, unless the whole program is to run."""
        is_whole = self.session.application.programSources and self.whole.isChecked()
        return None if is_whole else self.session.routine

    def _build_form(self) -> None:
        routine = self._routine
        if not self.isVisible():
            return
        has_program = bool(self.session.application.programSources)
        self.whole.setVisible(has_program)
        self.arguments.setVisible(has_program and routine is None)
        hints: dict[mm.Parameter | mm.Buffer, str] = (
            {p: p.default for p in routine.parameters} if routine else {}
        )
        inputs = [buffer for buffer in (routine.buffers if routine else ()) if flow_of(buffer)[0]]
        for buffer in inputs:
            hints[buffer] = _input_hint(buffer, is_alone=len(inputs) == 1)
        if (outline := [(each, each.name, hint) for each, hint in hints.items()]) == self._built_for:
            return
        self._built_for, self.entries, self.init_boxes = outline, {}, {}
        page, form = QWidget(), QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(4)
        for element, hint in hints.items():
            entry = self.entries[element] = QLineEdit(placeholderText=hint)
            entry.setText(self.session.run_entries.get(self.session.entry_key(element), ""))
            entry.setAccessibleName(element.name)
            entry.setToolTip(plain_tip(element.doc))
            line = row(entry)
            if isinstance(element, mm.Buffer):
                line.addWidget(
                    flat_button("…", f"Choose a file for {element.name}", partial(self._browse, entry))
                )
            if hint == _FILE_OR_TRIAL:
                line.addWidget(self._init_box(element))
            entry.textChanged.connect(partial(self._remember, element))
            entry.returnPressed.connect(self.run_requested)
            form.addRow(text_label(element.name[:40]), line)
        page.setLayout(form)
        self.form.setWidget(page)
        self.form.setFixedHeight(min(page.sizeHint().height() + 2, 240))

    def _init_box(self, buffer: mm.Named) -> QCheckBox:
        box = self.init_boxes[buffer] = QCheckBox("Init")
        box.setToolTip(
            plain_tip(f"Take {buffer.name} from its initialiser, although other inputs have files.")
        )
        key = self.session.entry_key(buffer)
        box.toggled.connect(self.entries[buffer].setDisabled)
        box.toggled.connect(lambda on: self._initialized.add(key) if on else self._initialized.discard(key))
        box.setChecked(key in self._initialized)
        return box

    def _remember(self, element: mm.Parameter | mm.Buffer, text: str) -> None:
        self.session.run_entries[self.session.entry_key(element)] = text
        self.session.analyse()  # the byte counts on the diagram follow

    def _browse(self, entry: QLineEdit) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose Input", entry.text(), _DATA_FILES)[0]:
            entry.setText(name)

    def order(self) -> RunOrder | None:
        """The run that the panel asks for. None if it cannot be made, and the status then says why."""
        session, routine = self.session, self._routine
        try:
            words = [] if routine else shlex.split(self.arguments.text())
        except ValueError as error:
            self.status.setText(f"The program's arguments: {error}.")
            return None
        folder = session.path.parent if session.path else Path()
        settings = session.entered(routine.parameters if routine else ())
        buffers = [each for each in (routine.buffers if routine else ()) if flow_of(each)[0]]
        initialized = [
            each for each in buffers if each in self.init_boxes and self.init_boxes[each].isChecked()
        ]
        files = session.entered(each for each in buffers if each not in initialized)
        inputs = {name: folder / os.path.expanduser(text) for name, text in files.items()}  # noqa: PTH111 (never raises)
        return RunOrder(
            session.snapshot().content,
            session.path,
            self.target.currentText(),
            self.device.currentText(),
            routine.name if routine else "",
            settings,
            inputs,
            _SANITIZE[self.sanitize.currentText()],
            self.profile.isChecked(),
            self.trace.isChecked(),
            tuple(words),
            tuple(each.name for each in initialized),
            dict(session.template_drafts),
        )

    def start(self) -> None:
        if self.client.running or (order := self.order()) is None:
            return
        self._clear()
        self.status.setText("Checking…")
        self._is_sanitized = bool(order.sanitize)
        self.client.start(order)
        self._show_running(True)

    def _show_running(self, running: bool) -> None:
        self.progress.setVisible(running)
        self.run_button.setEnabled(not running)
        self.stop_button.setEnabled(running)
        self.running_changed.emit(running)

    def _print(self, text: str) -> None:
        self.console.show()
        self.console.moveCursor(QTextCursor.MoveOperation.End)
        self.console.insertPlainText(text)

    def _finish(self, report: RunReport | None) -> None:
        self._show_running(False)
        if report is None:
            self.status.setText("Stopped.")
        elif not report.device:
            self._failed = True
            more = f" (and {len(report.diagnostics) - 1} more in Problems)" * (len(report.diagnostics) > 1)
            self.status.setText(f"Failed: {report.diagnostics[0].message[:600]}{more}")
        else:
            self.status.setText(_summary(report) + _verdict(report, is_sanitized=self._is_sanitized))
            if report.files:
                self._results().show_files(dict(report.files))
        self.finished.emit(report or RunReport())

    def _results(self) -> Results:
        if self.results is None:  # made late, because NumPy is slow to load
            self.results = importlib.import_module("mdd_gpu.ui.panels.results").Results()
            self.results.saved.connect(self.status.setText)
            self.results.failed.connect(self._complain)
            self._column.insertWidget(self._column.count() - 1, self.results, 1)
        self.results.show()
        return self.results

    def _complain(self, text: str) -> None:
        message_box(self, text)
