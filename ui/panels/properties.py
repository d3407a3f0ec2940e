"""The panel with the form for what is selected. It keeps the form in step with the model."""

from __future__ import annotations

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QScrollArea, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature
from mdd_gpu.ui.editing import queries, structure
from mdd_gpu.ui.panels.forms.fields import Field
from mdd_gpu.ui.panels.forms.page import Page
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.widgets import column, text_label


class Properties(QWidget):
    unique_requested = Signal()
    said = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.is_unfolded = False
        self.page: Page | None = None
        # The form for an empty selection is the largest, and is wanted after each deletion. So it is kept.
        self._overview: Page | None = None
        self._pages = column()
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scroller.setWidget(holder := QWidget())
        holder.setLayout(self._pages)
        self.help = text_label(faint=True, wrap=True)
        self.help.setMargin(8)
        self.help.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.help.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 16)
        self.setLayout(column(self.scroller, self.help))
        # Never at once: the change may come from a widget that rebuilding would destroy.
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self.refresh)
        for signal in (session.changed, session.selected, session.routine_shown):
            signal.connect(lambda *_: self._soon.start())
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._explain)

    @property
    def fields(self) -> dict[tuple[mm.Element, str | mm.Element], Field]:
        """By element and feature; or by step, and the port or parameter that it gives something."""
        return self.page.fields if self.page else {}

    def subjects(self) -> list[mm.Element]:
        """For a launch, its kernel comes first. With nothing selected, the routine and the model."""
        session = self.session
        if not session.selection:
            return [*session.trail[-1:], session.application]
        element = session.selection[0]
        if isinstance(element, mm.Plug) and element.function:
            return [element.function, element]
        definition = queries.definition(element)
        return [definition, element] if isinstance(definition, mm.Kernel) else [element]

    def commit(self) -> None:
        """Stores what is being typed."""
        for field in list(self.fields.values()):
            field.commit()

    def focus_name(self) -> None:
        self.refresh()
        first = next(iter(self.fields.values()), None)
        subject = self.subjects()[0]
        if isinstance(subject, mm.Named) and not (first and first.feature.name == "name"):
            if (subject, "name") not in self.fields:
                self._toggle_fold()
            first = self.fields[subject, "name"]
        if first:
            first.widget.setFocus()
            if isinstance(first.widget, QLineEdit):
                first.widget.selectAll()

    def refresh(self) -> None:
        if self.page and self.page.is_for(self.subjects(), self.is_unfolded):
            self.page.show_values()
            return
        self.commit()
        subjects = self.subjects()
        is_same = self.page is not None and self.page.subjects == subjects
        scrolled = self.scroller.verticalScrollBar().value() if is_same else 0
        self._turn_to(self._page_for(subjects))
        self.scroller.verticalScrollBar().setValue(scrolled)
        self.help.setText(reflect.doc(type(subjects[0]).__name__))

    def _page_for(self, subjects: list[mm.Element]) -> Page:
        if self._overview and self._overview.is_for(subjects, self.is_unfolded):
            self._overview.show_values()
            return self._overview
        page = Page(self.session, subjects, self.is_unfolded, self.scroller.widget())
        page.fold_toggled.connect(self._toggle_fold)
        page.row_requested.connect(self._add_row)
        page.unique_requested.connect(self.unique_requested)
        for field in page.fields.values():
            field.said.connect(self.said)
        self._pages.addWidget(page)
        return page

    def _turn_to(self, page: Page) -> None:
        before = {self.page, self._overview}
        self.page = page
        if not self.session.selection:
            self._overview = page
        for old in filter(None, before - {page}):
            old.hide()
            if old is not self._overview:
                old.deleteLater()
        page.show()
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # so that it can scroll at once

    def _toggle_fold(self) -> None:
        self.is_unfolded = not self.is_unfolded
        self.refresh()
        assert self.page
        self.page.fold_button.setFocus()

    def _add_row(self, owner: mm.Element, feature: Feature) -> None:
        self.commit()
        member = self.session.edit("Add", lambda edit: structure.add_member(edit, owner, feature.name))
        self.refresh()
        if not any(element is member for element, _ in self.fields) and not self.is_unfolded:
            self._toggle_fold()
        fields = [field for (element, _), field in self.fields.items() if element is member]
        if field := min(fields, key=lambda field: field.feature.name != "name", default=None):
            field.widget.setFocus(Qt.FocusReason.TabFocusReason)

    def _explain(self, _old: QWidget | None, new: QWidget | None) -> None:
        if field := next((field for field in self.fields.values() if field.widget is new), None):
            self.help.setText(f"{field.widget.accessibleName()}: {field.feature.doc}")
