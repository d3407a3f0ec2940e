"""The window that shows the open model beside another version of it."""

from __future__ import annotations

from collections import Counter
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLabel, QSplitter, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.model.comparison import Change
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.comparing.comparison import Comparison, Side
from mdd_gpu.ui.comparing.line_diff import LineDiff
from mdd_gpu.ui.comparing.marked_view import MARKS, MarkedView
from mdd_gpu.ui.comparing.versions import Version, commits_of
from mdd_gpu.ui.diagram.painting import NEAR
from mdd_gpu.ui.filing import MODEL_FILES, Filing
from mdd_gpu.ui.panels.message_list import MessageList
from mdd_gpu.ui.snapshots import Snapshot
from mdd_gpu.ui.theme import symbol
from mdd_gpu.ui.widgets import Choice, button, column, flat_button, row, text_label
from mdd_gpu.ui.workers.clients import AnalystClient
from mdd_gpu.ui.workers.messages import Answer, Question

_MOST_LISTED = 2000


def _titled(title: QLabel, view: QWidget) -> QWidget:
    made = QWidget()
    title.setContentsMargins(8, 2, 8, 0)
    made.setLayout(column(title, view))
    return made


def _split(direction: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(direction, childrenCollapsible=False)
    for widget in sizes:
        splitter.addWidget(widget)
    splitter.setSizes(list(sizes.values()))
    return splitter


class ComparisonWindow(QWidget):
    element_chosen = Signal(object)  # of the open model

    def __init__(self, filing: Filing) -> None:
        super().__init__(filing.window, Qt.WindowType.Window)
        self.filing, self.session = filing, filing.session
        self.comparison: Comparison | None = None
        self.versions: list[Version] = []
        self._snapshot = Snapshot()
        self._is_outdated = False
        self._zoom, self._is_fitted = 1.0, True
        self._analyst = AnalystClient(self)  # for the copies and problems of each side
        self._unanswered: list[tuple[MarkedView, Side, mm.Routine]] = []
        self._asked: tuple[MarkedView, Side, mm.Routine] | None = None
        self.version, self.routine = Choice("Other version"), Choice("Routine")
        self.file_button = button("File…", self._ask_for_file, icon="folder-open-outline")
        self.revision_button = button("Revision…", self._ask_for_revision, icon="source-commit")
        self.summary, self.list, self.lines = (
            text_label(bold=True, wrap=True),
            MessageList("Changes"),
            LineDiff(),
        )
        self.old_view, self.new_view = (
            MarkedView("Other version's diagram"),
            MarkedView("Open model's diagram"),
        )
        self.old_title = text_label(bold=True, wrap=True)
        self._arrange()
        self._connect()
        self.setWindowTitle("Compare Versions – mdd-gpu")
        self.resize(filing.window.size() * 0.96)

    def _arrange(self) -> None:
        self.version.setMinimumContentsLength(30)
        self.routine.setMinimumContentsLength(14)
        bar = row(
            text_label("Compare with"),
            self.version,
            self.file_button,
            self.revision_button,
            None,
            text_label("Routine"),
            self.routine,
            flat_button("", "Zoom out", partial(self._zoom_by, 0.8), icon="magnify-minus-outline"),
            flat_button("", "Zoom in", partial(self._zoom_by, 1.25), icon="magnify-plus-outline"),
            flat_button("", "Zoom to fit", self._fit, icon="fit-to-screen-outline"),
            margin=8,
        )
        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        new_title = text_label("After: the open model", bold=True, wrap=True)
        views = _split(
            across, {_titled(self.old_title, self.old_view): 500, _titled(new_title, self.new_view): 500}
        )
        self.list.setProperty("flat", True)
        whole = _split(
            across, {_titled(self.summary, self.list): 190, _split(down, {views: 750, self.lines: 250}): 810}
        )
        self.setLayout(layout := column(bar, whole))
        layout.setSpacing(0)
        layout.setStretch(1, 1)

    def _connect(self) -> None:
        self.version.activated.connect(self.compare)
        self.routine.activated.connect(self._show_routine)
        self.list.currentRowChanged.connect(self._show_change)
        self.list.itemActivated.connect(self._go_to_change)
        self._analyst.answered.connect(self._show_answer)
        for view, other in ((self.old_view, self.new_view), (self.new_view, self.old_view)):
            view.zoomed.connect(self._zoom_by)
            view.clicked.connect(partial(self._choose_node, view))
            view.verticalScrollBar().actionTriggered.connect(partial(self._scroll_along, view, other))
        self.session.changed.connect(self._outdate)
        self.filing.saved.connect(self._outdate)
        self.session.opened.connect(self.close)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self.close)

    # Choosing the other version

    def open(self) -> None:
        """With the saved file if there are unsaved changes, and otherwise with the last commit."""
        path = self.session.path
        self.versions = [Version("The saved file", path), *commits_of(path)] if path else []
        self.version.clear()
        self.version.addItems([version.title for version in self.versions])
        if len(self.versions) > 1 and not self.filing.is_modified:
            self.version.setCurrentIndex(1)
        self.version.setEnabled(bool(self.versions))
        self.revision_button.setEnabled(len(self.versions) > 1)
        self.show()
        self.compare()
        self.raise_()
        self.activateWindow()
        self.list.setFocus()

    def add_version(self, version: Version) -> None:
        self.versions.append(version)
        self.version.addItem(version.title)
        self.version.setEnabled(True)
        self.version.setCurrentIndex(len(self.versions) - 1)
        self.compare()

    def _ask_for_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Compare With", self.filing.folder(), MODEL_FILES)[0]:
            self.add_version(Version(Path(name).name, Path(name)))

    def _ask_for_revision(self) -> None:
        revision = QInputDialog.getText(
            self, "Compare With", "A branch, tag or commit, such as main or HEAD~3:"
        )[0].strip()
        if revision and self.session.path:
            self.add_version(Version(revision, self.session.path, revision))

    def compare(self) -> None:
        self._is_outdated, self.comparison = False, None
        self.list.clear()
        self.routine.clear()
        self.summary.setText("Changes")
        self.old_title.setText("Before")
        self.list.empty = "This model has no file yet. Choose a file to compare it with."
        if self.versions:
            version = self.versions[self.version.currentIndex()]
            self.old_title.setText(f"Before: {version.title}")
            self._snapshot = self.session.snapshot()
            try:
                self.comparison = Comparison(
                    Side(version.read(), version.path), Side(self._snapshot.content, self.session.path)
                )
                self._list_changes(self.comparison)
            except MddError as error:
                self.list.empty = str(error)[:2000]
        self.list.viewport().update()
        self.lines.hide()
        self._show_routine()
        self.list.setCurrentRow(0)

    def _list_changes(self, comparison: Comparison) -> None:
        self.list.empty = "The two versions are the same."
        counts = Counter[str](change.kind for change in comparison.changes)
        words = [f"{counts[kind]:,} {kind}" for kind in MARKS if counts[kind]]
        if len(comparison.changes) > _MOST_LISTED:
            words.append(f"the first {_MOST_LISTED:,} listed")
        self.summary.setText(", ".join(words) or "No changes")
        for change in comparison.changes[:_MOST_LISTED]:
            subject, _, what = change.words.replace("' -> '", "' → '").partition(": ")
            item = self.list.add("plain", subject[:200], what[:300] or change.kind)
            item.setIcon(symbol(*MARKS[change.kind]))
        self.routine.addItems([routines.title for routines in comparison.routines])

    def _outdate(self) -> None:
        self._is_outdated = True
        if self.isVisible():
            self.summary.setText("The model has changed. Click here to compare again.")

    # Showing

    def _show_routine(self) -> None:
        comparison, self._unanswered, self._asked = self.comparison, [], None
        for view, is_new in ((self.old_view, False), (self.new_view, True)):
            view.diagram.show_answer(Answer(), {})
            routine = (
                comparison.routines[self.routine.currentIndex()][is_new]
                if comparison and comparison.routines
                else None
            )
            view.show_routine(routine, comparison.marked(is_new=is_new) if comparison else ())
            if comparison and routine:
                self._unanswered.append((view, comparison.new if is_new else comparison.old, routine))
        self._fit()
        self._ask()

    def _ask(self) -> None:
        if self._unanswered and not self._analyst.busy:
            _, side, routine = self._asked = self._unanswered.pop()
            self._analyst.ask(Question(side.content, side.path, self.session.target, side.keys[routine]))

    def _show_answer(self, answer: Answer) -> None:
        if self._asked:
            view, side, _ = self._asked
            view.diagram.show_answer(answer, side.elements)
            view.fit_scene()
            if self._is_fitted:
                self._fit()
        self._ask()

    @property
    def is_complete(self) -> bool:
        return not (self._unanswered or self._analyst.busy)

    def _change(self) -> Change | None:
        row = self.list.currentRow()
        return self.comparison.changes[row] if self.comparison and row >= 0 else None

    def _show_change(self) -> None:
        if not (self.comparison and (change := self._change())):
            return
        places = self.comparison.places_of(change)
        if places and self.routine.currentIndex() not in places:
            self.routine.setCurrentIndex(places[0])
            self._show_routine()
        self.lines.setVisible(any(change.texts))
        self.lines.show_texts(*change.texts)
        self.old_view.point_at(change.old)
        self.new_view.point_at(change.new)

    def _choose_node(self, view: MarkedView, node: mm.Element) -> None:
        """Each further click goes to the node's next change."""
        changes = self.comparison.changes[:_MOST_LISTED] if self.comparison else []
        rows = [
            number
            for number, change in enumerate(changes)
            if any(node in view.nodes_for(element) for element in (*change.old, *change.new))
        ]
        if rows:
            self.list.setCurrentRow(next((row for row in rows if row > self.list.currentRow()), rows[0]))

    def _go_to_change(self) -> None:
        if self.comparison and (change := self._change()) and change.new:
            element = self._snapshot.elements.get(self.comparison.new.keys.get(change.new[0], ""))
            if element and self.session.holds(element):
                self.element_chosen.emit(element)
                self.filing.window.activateWindow()

    def _fit(self) -> None:
        views = (self.old_view, self.new_view)
        fitting = min((view.width() - 16) / view.sceneRect().width() for view in views)
        self._zoom_by(min(max(fitting, NEAR + 0.01), 1) / self._zoom)
        self._is_fitted = True

    def _zoom_by(self, factor: float) -> None:
        self._zoom, self._is_fitted = min(max(self._zoom * factor, 0.1), 3), False
        for view in (self.old_view, self.new_view):
            view.set_zoom(self._zoom)

    @staticmethod
    def _scroll_along(view: MarkedView, other: MarkedView, _action: int) -> None:
        bar, other_bar = view.verticalScrollBar(), other.verticalScrollBar()
        other_bar.setValue(other_bar.value() + bar.sliderPosition() - bar.value())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self._is_outdated:
            QTimer.singleShot(0, self, self.compare)

    def closeEvent(self, _event: QCloseEvent) -> None:
        self._unanswered, self._asked = [], None
        self._analyst.close()
