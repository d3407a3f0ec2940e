"""What the Verify and Tune panels share: a task in the background, its progress, a table and findings."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QListWidgetItem, QProgressBar, QTreeWidget, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.panels.message_list import MessageList
from mdd_gpu.ui.running.sources import sources_of
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.snapshots import Snapshot
from mdd_gpu.ui.widgets import button, column, row, text_label
from mdd_gpu.ui.workers.clients import RunClient
from mdd_gpu.ui.workers.examinations import CELL_BREAK, Examination, Outcome
from mdd_gpu.ui.workers.messages import RunOrder, RunReport


class ExaminationPanel(QWidget):
    start_requested = Signal()
    running_changed = Signal(bool)
    place_chosen = Signal(object, object)  # an element, and the finding about it

    def __init__(
        self, session: Session, task: Literal["verify", "tune"], purpose: str, columns: list[str]
    ) -> None:
        super().__init__()
        self.session, self.task, self.purpose = session, task, purpose
        self.client = RunClient(self, "examiner")
        self.examined = Snapshot()
        self.sources: object = None  # that the outcome holds for
        self.outcome = Outcome()
        self._printed = ""
        self.start_button = button(task.capitalize(), self.start_requested.emit, icon="play", primary=True)
        self.stop_button = button("Stop", self.client.stop, icon="stop")
        self.progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        self.progress.setFixedHeight(4)
        self.status, self.remarks = text_label(bold=True, wrap=True), text_label(faint=True, wrap=True)
        self.stale = text_label("The model or a template has changed since.", wrap=True)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setItemsExpandable(False)
        self.table.setAccessibleName(f"Results of {task}")
        self.table.setHeaderLabels(columns)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.findings = MessageList("Findings")
        self.buttons = row(self.start_button, self.stop_button, None)
        layout = column(
            self.buttons,
            self.progress,
            self.status,
            self.stale,
            self.findings,
            self.table,
            self.remarks,
            margin=8,
        )
        layout.setStretchFactor(self.findings, 100)
        layout.setStretchFactor(self.table, 100)
        layout.addStretch(1)
        self.setLayout(layout)
        self.client.progressed.connect(self._show_progress)
        self.client.printed.connect(self._keep_output)
        self.client.finished.connect(self._finish)
        self.findings.itemClicked.connect(self._choose)
        self.findings.itemActivated.connect(self._choose)
        session.opened.connect(self._reset)
        session.changed.connect(self._note_change)
        session.analysed.connect(self._compare_sources)
        self._reset()

    def start(self, make_order: Callable[[], RunOrder | None]) -> None:
        if self.client.running:
            return
        self._clear()
        if (order := make_order()) is None:
            self.status.setText("The Run panel's settings have a mistake.")
            return
        self.examined, self.sources = self.session.snapshot(), sources_of(self.session)
        self.status.setText("Checking…")
        self.client.start(Examination(self.task, order))
        self._show_running(True)

    @property
    def is_stale(self) -> bool:
        return not self.stale.isHidden()

    def element_for(self, key: str) -> mm.Element | None:
        element = self.examined.elements.get(key)
        return element if element and self.session.holds(element) else None

    def show_row(self, cells: list[str]) -> None:
        """One that has come before the end."""

    def show_outcome(self) -> None:
        raise NotImplementedError

    def _reset(self) -> None:
        self.client.close()
        self._clear()
        self._show_running(False)

    def _clear(self) -> None:
        self.examined, self.outcome, self._printed = Snapshot(), Outcome(), ""
        self.status.clear()
        self.remarks.setText(self.purpose)
        for view in (self.table, self.findings):
            view.clear()
            view.hide()
        self.stale.hide()

    def _note_change(self) -> None:
        if self.examined.content and self.session.touched != set():  # which is a move on the canvas
            self.stale.show()

    def _compare_sources(self) -> None:
        """An undo takes the mark away."""
        if self.examined.content and self.session.is_current:
            self.stale.setVisible(self.sources != sources_of(self.session))

    def _show_running(self, running: bool) -> None:
        if running and self.start_button.hasFocus():
            self.stop_button.setEnabled(True)
            self.stop_button.setFocus()
        self.progress.setVisible(running)
        self.start_button.setEnabled(not running)
        if not running and self.stop_button.hasFocus():
            self.start_button.setFocus()
        self.stop_button.setEnabled(running)
        self.running_changed.emit(running)

    def _show_progress(self, text: str) -> None:
        if CELL_BREAK in text:
            self.show_row(text.split(CELL_BREAK))
            self.status.setText("Running…")
        else:
            self.status.setText(f"{text[:1].upper()}{text[1:]}…")

    def _keep_output(self, text: str) -> None:
        self._printed = (self._printed + text)[-1000:]

    def _finish(self, report: Outcome | RunReport | None) -> None:
        self._show_running(False)
        if report is None:
            self.status.setText("Stopped.")
            return
        if isinstance(report, RunReport):  # its process has died
            report = Outcome((Diagnostic("run", f"it ended with no result. {self._printed}".strip()),))
        self.outcome = report
        self.remarks.setText("\n\n".join(report.remarks))
        for finding in report.diagnostics:
            self.findings.add(
                finding.severity, finding.message[:1500], f"{finding.severity.capitalize()} · {finding.code}"
            )
        self.findings.setVisible(bool(report.diagnostics))
        self.show_outcome()

    def _choose(self, item: QListWidgetItem) -> None:
        finding = self.outcome.diagnostics[self.findings.row(item)]
        if element := self.element_for(finding.element):
            self.place_chosen.emit(element, finding)
