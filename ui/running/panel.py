"""The Run panel."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QShowEvent, QTextCursor
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QProgressBar, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.splits import Manner
from mdd_gpu.ir.types import format_bytes
from mdd_gpu.ui.running.form import RunForm, Scrolled, inputs_of
from mdd_gpu.ui.running.runs import Kind, Runs
from mdd_gpu.ui.running.sources import FileWatch, c_files, template_files
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import code_font
from mdd_gpu.ui.widgets import Choice, button, column, row, text_label
from mdd_gpu.ui.workers.messages import RunOrder, RunReport

_SANITIZE = {"auto": None, "all": True, "off": False}
_RANKS: dict[str, tuple[int | None, Manner | None]] = {
    "1 process": (None, None),
    **{f"{count} ranks": (count, "slabs") for count in (2, 3, 4, 8, 16)},
    **{f"{count} in blocks": (count, "blocks") for count in (4, 8, 16)},
}
_CONSOLE_HEIGHT = 80


def _summary(report: RunReport) -> str:
    figures = report.statistics
    launches = int(figures["launches"])
    where = "the emulator" if report.device == "emulator" else report.device
    there, back = format_bytes(figures["bytes_to_device"]), format_bytes(figures["bytes_to_host"])
    work = f"{launches:,} launch{'es' * (launches != 1)}"
    if figures["bytes_to_device"] or figures["bytes_to_host"]:
        work += f", {there} to the GPU and {back} back"
    if "ranks" in figures:
        sent = format_bytes(figures["bytes_between_ranks"])
        work += f", {sent} between {figures['ranks']} ranks in {figures['messages']:,} messages"
    milliseconds = figures["seconds"] * 1000
    return f"Done on {where} in {milliseconds:,.{3 if milliseconds < 1 else 1}f} ms of wall time. {work}."


def _failure(report: RunReport) -> str:
    first, *others = report.diagnostics
    more = f" (and {len(others)} more in Problems)" if others else ""
    return f"Failed: {first.message[:600]}{more}"


def _verdict(report: RunReport, order: RunOrder) -> str:
    errors = sum(problem.severity == "error" for problem in report.diagnostics)
    sentences = []
    if errors:
        sentences.append(f"The sanitizer found {errors} error{'s' * (errors > 1)}; see Problems.")
    elif order.sanitize or report.watched:
        sentences.append("The sanitizer found no error.")
    elif order.is_quick and order.sanitize is None and report.device == "emulator":
        sentences.append("The sanitizer watches only when you press Run.")
    if report.watched:
        sentences.append(f"It watched {report.watched}.")
    if report.diagnostics and not errors:
        sentences.append("Problems has advice.")
    return "".join(f" {sentence}" for sentence in sentences)


class RunPanel(QWidget):
    finished = Signal(object)  # a RunReport, whose findings and figures replace those of the last
    running_changed = Signal(bool)
    run_requested = Signal()
    edited = Signal()  # any setting
    files_changed = Signal()  # on disk: an input, a template or C

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.runs, self.form = Runs(session, self.order), RunForm(session)
        self.client, self.entries, self.init_boxes = self.runs.client, self.form.entries, self.form.init_boxes
        self._failed: Kind | None = None  # the run whose failure is shown
        self._order: RunOrder | None = None
        self._said = ""  # about the last run that was no probe
        self.target = Choice("Target", *session.targets)
        self.device = Choice("Device", "auto", "gpu", "emulator")
        self.sanitize, self.profile = Choice("Sanitize", *_SANITIZE), QCheckBox("Profile")
        self.ranks = Choice("Ranks", *_RANKS)
        self.ranks.setToolTip("Split the work over so many processes of this machine, through MPI.")
        self.choices = self.target, self.device, self.sanitize, self.ranks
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
        self.caller = text_label(faint=True, wrap=True)
        self._rows = Scrolled(self.form)
        self.run_button = button("Run", self.run_requested.emit, primary=True)
        self.stop_button = button("Stop", self.client.stop)
        self.progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self.progress.setFixedHeight(3)
        keeps_room = self.progress.sizePolicy()  # so that nothing moves under a slider
        keeps_room.setRetainSizeWhenHidden(True)
        self.progress.setSizePolicy(keeps_room)
        self.status = text_label(wrap=True)
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.console = QPlainTextEdit(readOnly=True, maximumBlockCount=2000)
        self.console.setAccessibleName("Printed output")
        self.console.setFont(code_font())
        self.console.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.console.hide()
        self._sources = FileWatch(self, lambda: [*template_files(session), *c_files(session)])
        self._inputs = FileWatch(self, lambda: self._input_files().values())
        self._arrange()
        self._connect()
        self._show_running(False)

    def _arrange(self) -> None:
        top = row(self.run_button, self.stop_button, self.target, text_label("on"), self.device)
        top.setStretch(2, 1)
        top.setStretch(4, 1)
        for choice in (self.target, self.device):
            choice.setToolTip(choice.accessibleName())
        for action in (self.run_button, self.stop_button):
            action.setFixedWidth(action.fontMetrics().horizontalAdvance("Stop") + 28)
        watching = row(text_label("Sanitize"), self.sanitize, self.profile, self.trace)
        watching.setStretch(1, 1)
        program = row(self.ranks, self.whole, self.arguments)
        layout = column(top, watching, program, self.caller, self._rows, self.progress, self.status, margin=8)
        layout.setStretchFactor(self._rows, 10_000)  # up to its full height, before all else
        layout.setSpacing(4)
        layout.addWidget(self.console, 100)
        layout.addStretch(1)
        self.setLayout(layout)

    def _connect(self) -> None:
        session = self.session
        self.target.currentTextChanged.connect(session.choose_target)
        self.ranks.currentTextChanged.connect(lambda text: session.choose_ranks(_RANKS[text][1]))
        session.target_chosen.connect(self._show_targets)
        session.changed.connect(self._show_form)
        session.changed.connect(lambda _: self._clear() if self._failed else None)
        session.routine_shown.connect(self._show_form)
        self.client.progressed.connect(self._show_progress)
        self.client.printed.connect(self._print)
        self.runs.started.connect(self._begin)
        self.runs.ended.connect(self._finish)
        self.whole.toggled.connect(self._show_form)
        self.whole.clicked.connect(lambda: session.look_at(None))  # a point is of one kind of run
        self.arguments.returnPressed.connect(self.run_requested)
        self.form.returned.connect(self.run_requested)
        self.form.slid.connect(self.runs.rerun)
        self._sources.changed.connect(lambda _: session.analyse())
        for watch in (self._sources, self._inputs):
            watch.changed.connect(self.files_changed)
        changes = [self.form.edited, self.whole.toggled, self.arguments.textChanged]
        for signal in (*changes, *(choice.currentTextChanged for choice in self.choices)):
            signal.connect(lambda *_: self.edited.emit())

    def showEvent(self, _event: QShowEvent) -> None:
        self._show_form()

    def wanted_height(self) -> int:
        """With room for what a run says."""
        said = max(self.status.heightForWidth(self.status.width()), 2 * self.fontMetrics().lineSpacing())
        printed = 0 if self.console.isHidden() else _CONSOLE_HEIGHT
        hidden = self._rows.maximumHeight() - self._rows.height()
        return self.status.y() + hidden + said + printed + 12

    def reset(self) -> None:
        """For another model."""
        self.form.forget()
        self._sources.catch_up()
        self.arguments.clear()
        self.whole.setChecked(True)
        self.sanitize.setCurrentIndex(0)
        self.ranks.setCurrentIndex(0)
        self._show_targets()
        self._clear()

    def _show_targets(self) -> None:
        with QSignalBlocker(self.target):
            self.target.clear()
            self.target.addItems(self.session.targets)
            self.target.setCurrentText(self.session.target)
        self.edited.emit()

    def _clear(self) -> None:
        self._failed, self._said = None, ""
        self.status.clear()
        self.console.clear()
        self.console.hide()

    @property
    def _routine(self) -> mm.Routine | None:
        """That on the canvas or its caller, unless the whole program is to run."""
        is_whole = self.session.application.programSources and self.whole.isChecked()
        return None if is_whole else self.runs.calls.path()[0]

    def _show_form(self) -> None:
        if not self.isVisible():
            return
        routine, shown = self._routine, self.session.routine
        has_program = bool(self.session.application.programSources)
        self.whole.setVisible(has_program)
        self.arguments.setVisible(has_program and routine is None)
        self.caller.setVisible(routine not in (None, shown))
        if routine and shown:
            self.caller.setText(f"Runs {routine.name}, which calls {shown.name}.")
        self.form.show_routine(routine)

    def _input_files(self) -> dict[str, Path]:
        session, routine = self.session, self._routine
        folder = session.path.parent if session.path else Path()
        initialized = self.form.initialized_in(routine)
        rows = {buffer: name for buffer, name in inputs_of(routine).items() if buffer not in initialized}
        texts = session.entered(rows)
        files = {name: texts[buffer.name] for buffer, name in rows.items() if buffer.name in texts}
        return {name: (folder / os.path.expanduser(text)).absolute() for name, text in files.items()}  # noqa: PTH111 (never raises)

    def order(self) -> RunOrder | None:
        """The run that the panel asks for. None if it cannot be made, and the status then says why."""
        session, routine = self.session, self._routine
        try:
            words = [] if routine else shlex.split(self.arguments.text())
        except ValueError as error:
            self.status.setText(f"The program's arguments: {error}.")
            return None
        return RunOrder(
            session.snapshot().content,
            session.path,
            self.target.currentText(),
            self.device.currentText(),
            routine.name if routine else "",
            session.entered(routine.parameters if routine else ()),
            self._input_files(),
            _SANITIZE[self.sanitize.currentText()],
            self.profile.isChecked(),
            self.trace.isChecked(),
            tuple(words),
            tuple(inputs_of(routine)[buffer] for buffer in self.form.initialized_in(routine)),
            dict(session.template_drafts),
            ranks=_RANKS[self.ranks.currentText()][0],
            in_blocks=self.session.on_ranks == "blocks",
        )

    def _begin(self, kind: Kind, order: RunOrder) -> None:
        self._order = order
        if kind is Kind.WHOLE:
            self._clear()
            self.status.setText("Checking…")
        elif kind is Kind.QUICK:
            self.console.clear()
        self._show_running(True)

    @property
    def _is_rerun(self) -> bool:
        return bool(self._order and (self._order.is_quick or self._order.probe))

    def _show_progress(self, text: str) -> None:
        if not (self._is_rerun and self._said and text.startswith("running")):  # which would only flicker
            self.status.setText(f"{text[:1].upper()}{text[1:]}…")

    def _show_running(self, running: bool) -> None:
        self.progress.setVisible(running)
        self.run_button.setEnabled(not running or self._is_rerun)
        self.stop_button.setEnabled(running)
        self.running_changed.emit(running)

    def _print(self, text: str) -> None:
        self.console.show()
        self.console.moveCursor(QTextCursor.MoveOperation.End)
        self.console.insertPlainText(text)

    def _finish(self, kind: Kind, report: RunReport | None) -> None:
        order, earlier_failure = self._order, self._failed
        assert order is not None
        self._show_running(False)
        # A run that watches nothing does not take back what the last one has found.
        is_told = kind is Kind.WHOLE or (
            kind is Kind.QUICK and (order.sanitize or order.profile or order.trace)
        )
        if report is None:
            self._said = "Stopped."
        elif order.probe and earlier_failure is Kind.WHOLE:
            pass  # which has said more than a probe can
        elif report.diagnostics and (order.probe or not report.device):
            self._failed, self._said, is_told = kind, _failure(report), True
        else:
            self._failed, is_told = None, is_told or earlier_failure is not None
            if not order.probe:
                self._said = _summary(report) + _verdict(report, order)
            elif earlier_failure:
                self._said = ""
        self.status.setText(self._said)
        if is_told:
            self.finished.emit(report or RunReport())
