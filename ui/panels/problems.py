"""The list of problems, with their quick fixes."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from mdd_gpu.model.diagnostics import Diagnostic
from mdd_gpu.ui.editing.fixes import apply_fix
from mdd_gpu.ui.panels.widgets import button, column, literal
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import icon, plain_tip

_MOST_SHOWN = 500


class Problems(QWidget):
    chosen = Signal(object)
    counted = Signal(int, int)  # errors and warnings

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.shown: list[Diagnostic] = []
        self._from_run: tuple[Diagnostic, ...] = ()
        self.list = QListWidget()
        self.list.setAccessibleName("Problems")
        self.list.setWordWrap(True)
        self.list.setSpacing(1)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.fix_button = button("", self.fix)
        self.fix_button.setMinimumWidth(1)
        self.setLayout(column(self.list, self.fix_button, margin=4))
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self.list.currentRowChanged.connect(self._offer_fix)
        session.analysed.connect(self.refresh)
        session.opened.connect(self._forget_run)
        session.changed.connect(self._forget_run)

    def _forget_run(self) -> None:
        self._from_run = ()

    def show_run(self, diagnostics: tuple[Diagnostic, ...]) -> None:
        self._from_run = diagnostics
        self.refresh()

    def refresh(self) -> None:
        found = list(dict.fromkeys([*self._from_run, *self.session.answer.diagnostics]))
        shown = sorted(found, key=lambda each: each.severity)[:_MOST_SHOWN]
        if shown != self.shown:
            self.shown = shown
            self.list.clear()
            for each in shown:
                item = QListWidgetItem(icon(each.severity), each.message[:600], self.list)
                item.setToolTip(plain_tip(f"{each.severity}[{each.code}]"))
        if not self.list.count():
            QListWidgetItem("No problems.", self.list).setFlags(Qt.ItemFlag.NoItemFlags)
        errors = sum(each.severity == "error" for each in found)
        self.counted.emit(errors, len(found) - errors)
        self._offer_fix()

    def _fixable(self) -> Diagnostic | None:
        """The current row or, with none, the first that has a fix."""
        row = self.list.currentRow()
        return next(
            (each for each in (self.shown[row : row + 1] if row >= 0 else self.shown) if each.fix), None
        )

    def _offer_fix(self) -> None:
        problem = self._fixable()
        self.fix_button.setVisible(problem is not None)
        self.fix_button.setText(literal(f"Fix: {problem.fix.title}") if problem and problem.fix else "")

    def _choose(self, item: QListWidgetItem) -> None:
        if self.shown:
            self.chosen.emit(self.shown[self.list.row(item)])

    def fix(self) -> None:
        if problem := self._fixable():
            self.session.when_current(partial(self._apply, problem))

    def _apply(self, problem: Diagnostic) -> None:
        """Only if the model, which may have changed since the row was shown, still has the problem."""
        fix, session = problem.fix, self.session
        if fix and any(each.fix == fix for each in session.answer.diagnostics):
            session.edit(fix.title, lambda edit: apply_fix(edit, fix, session.answered_for.elements))
