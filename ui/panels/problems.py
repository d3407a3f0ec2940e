"""The list of problems, with their quick fixes."""

from __future__ import annotations

import re
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidgetItem, QWidget

from mdd_gpu.model.tree import describe
from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.editing.fixes import apply_fix
from mdd_gpu.ui.panels.message_list import MessageList
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import plain_tip
from mdd_gpu.ui.widgets import WhenShown, button, column, literal

_MOST_SHOWN = 500
_WIDEST_FIX = 240


class Problems(QWidget):
    """`fix_button` is for the status bar, where it is at hand while this panel is folded."""

    chosen = Signal(object)
    counted = Signal(int, int)  # errors and warnings

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.shown: list[Diagnostic] = []
        self._current: Diagnostic | None = None
        self.list = MessageList("Problems", empty="No problems.")
        self.list.setProperty("flat", True)
        self.fix_button = button("", self.fix, icon="lightbulb-on-outline")
        self.fix_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it vanishes when it has done its work
        self.fix_button.hide()
        self.setLayout(column(self.list, margin=4))
        self._fill_later = WhenShown(self, self._fill)
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self.list.currentRowChanged.connect(self._follow_row)
        self.list.offer_taken.connect(lambda row: self._fix(self.shown[row]))
        session.analysed.connect(self.refresh)

    def refresh(self) -> None:
        found = self.session.answer.diagnostics
        shown = sorted(found, key=lambda problem: problem.severity)[:_MOST_SHOWN]
        if shown != self.shown:
            self.shown, self._current = shown, None
            self._fill_later.request()
        errors = sum(problem.severity == "error" for problem in found)
        self.counted.emit(errors, len(found) - errors)
        self._offer_fix()

    def _fill(self) -> None:
        self.list.clear()
        for problem in self.shown:
            place, message = self._place_and_message(problem)
            details = " · ".join(filter(None, (problem.severity.capitalize(), place, problem.code)))
            offer = f"Fix: {problem.fix.title}" if problem.fix else ""
            item = self.list.add(problem.severity, message[:600], details[:300], offer)
            item.setToolTip(plain_tip(f"{problem.severity}[{problem.code}]: {problem.message}"))

    def _place_and_message(self, problem: Diagnostic) -> tuple[str, str]:
        """Most messages begin with their place, which then goes below them."""
        element = self.session.element_for(problem.element)
        place = describe(element) if element else problem.place
        if place and (
            parts := re.fullmatch(rf"({re.escape(place)}(?:, [\w ]+)?): (.+)", problem.message, re.DOTALL)
        ):
            return parts[1], parts[2]
        return f"{place}, line {problem.body_line}" if problem.body_line else place, problem.message

    def _follow_row(self, row: int) -> None:
        self._current = self.shown[row] if 0 <= row < len(self.shown) else None
        self._offer_fix()

    def _fixable(self) -> Diagnostic | None:
        """The current row or, with none, the first that has a fix."""
        candidates = [self._current] if self._current else self.shown
        return next((problem for problem in candidates if problem.fix), None)

    def _offer_fix(self) -> None:
        problem = self._fixable()
        title = f"Fix: {problem.fix.title}" if problem and problem.fix else ""
        short = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, _WIDEST_FIX)
        self.fix_button.setVisible(problem is not None)
        self.fix_button.setText(literal(short))
        self.fix_button.setToolTip(plain_tip(f"{problem.message}\n{title}") if problem else "")

    def _choose(self, item: QListWidgetItem) -> None:
        self.chosen.emit(self.shown[self.list.row(item)])

    def fix(self) -> None:
        if problem := self._fixable():
            self._fix(problem)

    def _fix(self, problem: Diagnostic) -> None:
        self.session.when_current(partial(self._apply, problem))

    def _apply(self, problem: Diagnostic) -> None:
        """Only if the model, which may have changed since the row was shown, still has the problem."""
        fix, session = problem.fix, self.session
        if fix and any(each.fix == fix for each in session.answer.diagnostics):
            session.edit(fix.title, lambda edit: apply_fix(edit, fix, session.answered_for.elements))
