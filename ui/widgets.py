"""Small widgets that several panels use. None of them takes the user's text for markup."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPalette, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from mdd_gpu.ui.theme import plain_tip, symbol


def text_label(text: str = "", *, faint: bool = False, bold: bool = False, wrap: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    if wrap:  # or one long word would widen the whole window
        label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    if faint:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if bold:
        font = label.font()
        font.setBold(True)
        label.setFont(font)
    return label


def is_undo_shortcut(event: QEvent) -> bool:
    """Whether a text widget is being asked if it wants undo or redo for itself."""
    if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
        return False
    return event.matches(QKeySequence.StandardKey.Undo) or event.matches(QKeySequence.StandardKey.Redo)


def literal(text: str) -> str:
    """For a button, tab or menu, where & marks a shortcut."""
    return text.replace("&", "&&")


def button(text: str, action: Callable[[], object], *, icon: str = "", primary: bool = False) -> QPushButton:
    """The primary button is the one that a panel or page is there for."""
    made = QPushButton(literal(text))
    made.setProperty("primary", primary)
    if icon:
        made.setIcon(symbol(icon, "on_colour" if primary else "text"))
    made.clicked.connect(lambda: action())  # noqa: PLW0108 (drops the signal's argument)
    return made


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...], margin: int) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(6)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)


def row(*parts: QWidget | QLayout | None, margin: int = 0) -> QHBoxLayout:
    """None stands for space that stretches."""
    _filled(layout := QHBoxLayout(), parts, margin)
    return layout


def column(*parts: QWidget | QLayout | None, margin: int = 0) -> QVBoxLayout:
    _filled(layout := QVBoxLayout(), parts, margin)
    return layout


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)


class WhenShown(QObject):
    """Puts off a widget's refreshing while nobody can see it."""

    def __init__(self, widget: QWidget, refresh: Callable[[], object]) -> None:
        super().__init__(widget)
        self.widget, self.refresh = widget, refresh
        self.is_due = False
        widget.installEventFilter(self)

    def request(self) -> None:
        self.is_due = not self.widget.isVisible()
        if not self.is_due:
            self.refresh()

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show and self.is_due:
            self.is_due = False
            self.refresh()
        return False


class Choice(QComboBox):
    """A combo box that scrolling past does not change."""

    def __init__(self, name: str, *items: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.addItems(items)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Banner(QFrame):
    """A question that can wait, above the work."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.label = text_label(wrap=True)
        self.buttons: dict[str, QPushButton] = {}
        self._answers = row()
        layout = row(self.label, self._answers, margin=6)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def ask(self, text: str, answers: dict[str, Callable[[], object] | None]) -> None:
        def answer(action: Callable[[], object] | None) -> Callable[[], None]:
            def chosen() -> None:
                self.hide()
                if action:
                    action()

            return chosen

        clear(self._answers)
        self.label.setText(text)
        self.buttons = {title: button(title, answer(action)) for title, action in answers.items()}
        for each in self.buttons.values():
            self._answers.addWidget(each)
        self.show()


def message_box(
    parent: QWidget,
    text: str,
    buttons: QMessageBox.StandardButton = QMessageBox.StandardButton.Ok,
    *,
    informs: bool = False,
) -> QMessageBox.StandardButton:
    """Esc, and closing the box, mean Cancel where that is one of the buttons."""
    box = QMessageBox(
        QMessageBox.Icon.NoIcon if informs else QMessageBox.Icon.Warning, "mdd-gpu", "", buttons, parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    if buttons & QMessageBox.StandardButton.Cancel:
        box.setEscapeButton(QMessageBox.StandardButton.Cancel)
    answer = QMessageBox.StandardButton(box.exec())
    box.deleteLater()
    return answer


def flat_button(
    text: str, name: str, action: Callable[[], object] | None = None, *, icon: str = ""
) -> QToolButton:
    """`name` is what a screen reader and the tool tip say."""
    made = QToolButton(autoRaise=True)
    made.setText(literal(text))
    if icon:
        made.setIcon(symbol(icon))
    made.setAccessibleName(name)
    made.setToolTip(plain_tip(name))
    if action:
        made.clicked.connect(lambda: action())  # noqa: PLW0108
    return made
