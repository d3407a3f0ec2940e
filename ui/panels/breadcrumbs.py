"""The way through Calls to the routine on the canvas, and a choice of the others."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget

from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import icon
from mdd_gpu.ui.widgets import clear, flat_button, literal, row, text_label


class Breadcrumbs(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.buttons: list[QToolButton] = []
        self._shown: object = None
        self._row = row()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._row.setSpacing(1)
        self.setLayout(self._row)
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._list_routines)
        session.routine_shown.connect(self.refresh)
        session.changed.connect(self.refresh)

    def refresh(self) -> None:
        application = self.session.application
        shown = [(each, each.name) for each in (application, *self.session.trail)]
        if shown == self._shown:
            return
        self._shown = shown
        clear(self._row)
        root = flat_button(application.name[:40], "Choose a routine")
        root.setIcon(icon("Application"))
        root.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        root.setMenu(self._menu)
        root.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self._row.addWidget(root)
        self.buttons = []
        for routine in self.session.trail[-5:]:
            crumb = flat_button(routine.name[:30], routine.name, partial(self.session.show_routine, routine))
            self._row.addWidget(text_label("›", faint=True))
            self._row.addWidget(crumb)
            self.buttons.append(crumb)
        if self.buttons:
            font = self.buttons[-1].font()
            font.setBold(True)
            self.buttons[-1].setFont(font)
        self._row.addStretch(1)

    def _list_routines(self) -> None:
        self._menu.clear()
        for routine in self.session.application.routines:
            self._menu.addAction(icon("Routine"), literal(routine.name)).triggered.connect(
                partial(self.session.show_routine, routine)
            )
