"""The list of problems, with their quick fixes."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.editing.fixes import apply_fix
from mdd_gpu.ui.panels.widgets import button, column, literal
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import icon, plain_tip

_MOST_SHOWN = 500


class _Wrapping(QStyledItemDelegate):
    """Qt measures wrapped text as if the icon took no room, and so cuts off its last line."""

    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self.view = view

    def sizeHint(self, _option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        width = self.view.viewport().width() - 4
        room = QRect(0, 0, max(width - 36, 40), 0)
        text = self.view.fontMetrics().boundingRect(room, int(Qt.TextFlag.TextWordWrap), index.data())
        return QSize(width, text.height() + 8)


def wrapping_list(name: str) -> QListWidget:
    made = QListWidget()
    made.setItemDelegate(_Wrapping(made))
    made.setAccessibleName(name)
    made.setWordWrap(True)
    made.setTextElideMode(Qt.TextElideMode.ElideNone)
    made.setSpacing(1)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setResizeMode(QListWidget.ResizeMode.Adjust)
    return made


class Problems(QWidget):
    chosen = Signal(object)
    counted = Signal(int, int)  # errors and warnings

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.shown: list[Diagnostic] = []
        self.list = wrapping_list("Problems")
        self.fix_button = button("", self.fix)
        self.fix_button.setMinimumWidth(1)
        self.setLayout(column(self.list, self.fix_button, margin=4))
        self.list.itemClicked.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self.list.currentRowChanged.connect(self._offer_fix)
        session.analysed.connect(self.refresh)

    def refresh(self) -> None:
        found = self.session.answer.diagnostics
        shown = sorted(found, key=lambda each: each.severity)[:_MOST_SHOWN]
        if shown != self.shown:
            self.shown = shown
            self.list.clear()
            for each in shown:
                item = QListWidgetItem(icon(each.severity), each.message[:600], self.list)
                item.setToolTip(plain_tip(f"{each.severity}[{each.code}]: {each.message}"))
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
