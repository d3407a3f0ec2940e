"""Shows one frame of a buffer as an image, a colour picture, a line or a table."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QThreadPool, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QSizePolicy, QStackedWidget, QTableView, QWidget

from mdd_gpu.data.arrays import Array, format_number
from mdd_gpu.data.frames import Frame
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.data.colouring import DIVERGING, SCALES, Levels, channel_levels
from mdd_gpu.ui.data.measures import MOST_MEASURED, Field, Summary, difference, field_in, fields_of
from mdd_gpu.ui.data.plots import ImagePlot, LinePlot
from mdd_gpu.ui.data.saving import KINDS, Shown
from mdd_gpu.ui.data.slicing import Slicer
from mdd_gpu.ui.data.table import MOST_ROWS, Cells
from mdd_gpu.ui.widgets import Choice, column, flat_button, message_box, row, text_label

COLOUR, IMAGE, PLOT, HISTORY, TABLE = "Colour", "Image", "Plot", "History", "Table"
_Button = QMessageBox.StandardButton
_FEW = 16  # elements, which are best read as numbers
_MOST_COMPARED = 4 * MOST_MEASURED


def _views_for(array: Array, *, has_history: bool) -> list[str]:
    """The best comes first."""
    if array.ndim == 0:
        return [HISTORY, TABLE] if has_history else [TABLE]
    if array.size == 0:
        return [TABLE]
    views = [IMAGE, PLOT] if array.ndim > 1 else [PLOT]
    if array.ndim > 2 and array.shape[-1] in (3, 4):
        is_likely = array.shape[-1] == 3 or array.dtype == np.uint8
        views.insert(0 if is_likely else 1, COLOUR)
    return [TABLE, *views] if array.size <= _FEW else [*views, TABLE]


def _offer(choice: Choice, items: list[str], wanted: str) -> None:
    with QSignalBlocker(choice):
        if items != [choice.itemText(index) for index in range(choice.count())]:
            choice.clear()
            choice.addItems(items)
        choice.setCurrentIndex(items.index(wanted) if wanted in items else 0)
    choice.setVisible(len(items) > 1)


class Viewer(QWidget):
    said = Signal(str)
    failed = Signal(str)
    frame_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.array: Array = np.zeros(0)  # the frame, with all its fields
        self.values: Array = self.array  # one field of it, or how that differs from the last run
        self.summary = Summary()
        self.shown = Shown(self.array, (0, 1), "")
        self._frame: Frame | None = None
        self._frames: Sequence[Frame] = ()
        self._previous: dict[tuple[int, ...], Frame] = {}
        self._history: tuple[object, Array] = (None, self.array)
        self._subject: object = None
        self._extents: Sequence[str] = ()
        self._chosen: dict[tuple[object, Choice], str] = {}  # by the user, for each buffer
        self._locked: Levels | None = None
        self.view, self.field, self.scale = Choice("View"), Choice("Field"), Choice("Colours", *SCALES)
        self.lock_button = flat_button(
            "", "Keep this scale for other frames and runs", self._lock, icon="lock-outline"
        )
        self.difference_button = flat_button("", "Difference from the last run", self._compare, icon="delta")
        self.log_button = flat_button("", "Logarithmic scale, without signs", self._fit, icon="math-log")
        self.fit_button = flat_button("", "Show all (double click)", self._fit, icon="fit-to-screen-outline")
        self.slicer, self.image, self.line = Slicer(), ImagePlot(), LinePlot()
        self.cells, self.table, self.pages = Cells(self.array), QTableView(), QStackedWidget()
        self.table.setModel(self.cells)
        self.table.setAccessibleName("Values")
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() + 6)
        self.figures, self.readout = text_label(faint=True, wrap=True), text_label()
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for page in (self.image, self.line, self.table):
            self.pages.addWidget(page)
        self.pages.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.pages.setMinimumSize(160, 120)
        for choice in (self.view, self.field, self.slicer.axes, self.scale):
            choice.setMinimumWidth(60)
        self.slicer.axes.setMinimumContentsLength(7)
        choices = row(self.view, self.field, self.slicer.axes, self.scale, None)
        choices.setSpacing(4)
        foot = row(self.readout, self.difference_button, self.log_button, self.lock_button, self.fit_button)
        foot.setSpacing(0)
        self.setLayout(layout := column(choices, self.figures, self.pages, foot, self.slicer))
        layout.setStretchFactor(self.pages, 1)
        layout.setSpacing(3)
        self._connect()

    def _connect(self) -> None:
        for choice in (self.view, self.field, self.scale):
            choice.setToolTip(choice.accessibleName())
            choice.currentTextChanged.connect(lambda text, choice=choice: self._choose(choice, text))
        for switch in (self.lock_button, self.difference_button, self.log_button):
            switch.setCheckable(True)
        self.slicer.changed.connect(self._draw)
        self.image.levels_dragged.connect(self._keep_levels)
        self.image.pointed.connect(self._read_out)
        self.line.pointed.connect(self._read_out)
        self.line.clicked.connect(self._pick)

    def show_frame(
        self,
        frame: Frame,
        frames: Sequence[Frame],
        previous: Sequence[Frame],
        subject: object,
        extents: Sequence[str],
    ) -> None:
        """`frames` are all of its recording, and `previous` those of the run before."""
        if subject is not self._subject:
            self._keep_levels(None)
        self._frame, self._frames, self._subject, self._extents = frame, frames, subject, extents
        self._previous = {old.iterations: old for old in previous}
        self.array = frame.load()
        self._measure()

    def _choose(self, choice: Choice, text: str) -> None:
        self._chosen[self._subject, choice] = text
        if choice is self.field:
            self._keep_levels(None)
        self._measure()

    def _compare(self) -> None:
        self._keep_levels(None)
        self._measure()

    def _lock(self) -> None:
        self._keep_levels(self.shown.levels if self.lock_button.isChecked() else None)
        self._draw()

    def _keep_levels(self, levels: Levels | None) -> None:
        self._locked = levels
        self.lock_button.setChecked(levels is not None)
        if levels:
            self.shown = Shown(self.shown.plane, levels, self.shown.scale)

    def _fit(self) -> None:
        self.image.fit()
        self.line.is_logarithmic = self.log_button.isChecked()
        self.line.fit()

    def _pick(self, index: int) -> None:
        if self.view.currentText() == HISTORY:
            self.frame_picked.emit(index)

    @property
    def _field(self) -> Field:
        return tuple(filter(None, self.field.currentText().split(".")))

    @property
    def _is_difference(self) -> bool:
        return self.difference_button.isChecked() and bool(self._frame and not self._obstacle(self._frame))

    def _obstacle(self, frame: Frame) -> str:
        """Why it cannot be compared with the last run."""
        if not self._previous:
            return "there is no earlier run of it"
        if (old := self._previous.get(frame.iterations)) is None:
            return "that has not recorded this iteration"
        if (old.shape, old.dtype) != (frame.shape, frame.dtype):
            return "its shape or type was another"
        return "it is too large" if self.array.size > _MOST_COMPARED else ""

    def _values_of(self, frame: Frame) -> Array:
        values = field_in(frame.load(), self._field)
        if not self._is_difference:
            return values
        if self._obstacle(frame):
            return np.full(values.shape, np.nan)
        return difference(values, field_in(self._previous[frame.iterations].load(), self._field))

    def _whole(self) -> Array:
        """The frame or its difference, with all its fields."""
        if not (self._is_difference and self._frame):
            return self.array
        return (
            difference(self.array, self._previous[self._frame.iterations].load())
            if self._field
            else self.values
        )

    def _measure(self) -> None:
        if (frame := self._frame) is None:
            return
        fields = [".".join(field) for field in fields_of(frame.dtype)]
        _offer(self.field, fields, self._chosen.get((self._subject, self.field), ""))
        obstacle, words = self._obstacle(frame), "Difference from the last run"
        self.difference_button.setEnabled(not obstacle or self.difference_button.isChecked())
        self.difference_button.setToolTip(f"{words}: {obstacle}" if obstacle else words)
        self.values = self._values_of(frame)
        self.summary = Summary.of(self.values)
        views = _views_for(self.values, has_history=len(self._frames) > 1)
        _offer(self.view, views, self._chosen.get((self._subject, self.view), ""))
        self.figures.setText(self._figures(obstacle if self.difference_button.isChecked() else ""))
        self._draw()

    def _figures(self, obstacle: str) -> str:
        array, values = self.array, self.values
        parts = [f"{'struct' if array.dtype.names else array.dtype}{list(array.shape) or ''}"]
        if obstacle:
            parts.append(f"not compared with the last run: {obstacle}")
        subject = f"{self.field.currentText()}: " if self._field else ""
        if self._is_difference:
            changed = np.count_nonzero(values)
            words = f"{changed:,} changed by {self.summary.words}" if changed else "as in the last run"
            parts.append(subject + words)
        elif values.size:
            parts.append(subject + (self.summary.words if values.ndim else format_number(values[()])))
        if self.view.currentText() == TABLE and max(values.shape, default=0) > MOST_ROWS:
            parts.append(f"the table ends at {MOST_ROWS:,}")
        return " · ".join(parts)

    def _draw(self) -> None:
        view, values, summary = self.view.currentText(), self.values, self.summary
        if view == TABLE and self.array.ndim < 2:
            values = self._whole()  # with a column for each field
        shape = values.shape[:-1] if view == COLOUR else values.shape
        self.slicer.show_shape(shape if values.size else (), self._extents, 1 if view == PLOT else 2)
        plane = np.atleast_1d(values[(*self.slicer.cut, ...)]) if values.size else values.reshape(0)
        if view == HISTORY:
            plane = self._history_of_values()
            summary = Summary.of(plane)
        levels = self._locked or summary.levels(around_zero=self._is_difference)
        if view == COLOUR and not (self._locked or self._is_difference):
            levels = channel_levels(summary, values.dtype)
        scale = DIVERGING if self._is_difference else self.scale.currentText()
        self.shown = Shown(plane, levels, scale)
        self.scale.setVisible(view == IMAGE and not self._is_difference)
        self.log_button.setVisible(view in (PLOT, HISTORY))
        for control in (self.lock_button, self.fit_button):
            control.setVisible(view != TABLE)
        if view == TABLE:
            self.cells.show_plane(plane)
            self.pages.setCurrentWidget(self.table)
        elif view in (IMAGE, COLOUR):
            self.pages.setCurrentWidget(self.image)
            self.image.show_plane(plane, levels, scale)
        else:
            self.pages.setCurrentWidget(self.line)
            self.line.show_values(plane, levels, *self._history_places() if view == HISTORY else ())
        self._read_out()

    def _history_of_values(self) -> Array:
        key = tuple(self._frames), self._field, self._is_difference and self._previous
        if key != self._history[0]:
            self._history = key, np.array([self._values_of(frame) for frame in self._frames])
        return self._history[1]

    def _history_places(self) -> tuple[Array, float]:
        """By iteration if one loop has changed, and else by frame."""
        assert self._frame is not None
        iterations = np.array([frame.iterations for frame in self._frames])
        changing = iterations[:, np.ptp(iterations, axis=0) > 0]
        places = changing[:, 0] if changing.shape[1] == 1 else np.arange(len(iterations))
        return places, places[self._frames.index(self._frame)]

    def _read_out(self) -> None:
        view = self.view.currentText()
        index = self.image.index if view in (IMAGE, COLOUR) else self.line.index
        if index is None or view == TABLE:
            self.readout.clear()
            return
        numbers = ", ".join(map(format_number, np.atleast_1d(self.shown.plane[index])))
        if view == HISTORY:
            self.readout.setText(
                f"{numbers} in iteration {', '.join(map(str, self._frames[index[0]].iterations))}"
            )
        else:
            self.readout.setText(f"{list(self.slicer.index_of(index))} = {numbers}")

    def ask_and_save(self, name: str) -> None:
        file, kind = QFileDialog.getSaveFileName(self, "Save Data", f"{name}.npy", ";;".join(KINDS))
        if not file:
            return
        path = Path(file if Path(file).suffix else file + kind[-5:-1])
        is_unasked = path != Path(file) and path.exists()  # the dialog knew the name without its ending
        if not is_unasked or message_box(self, f"Replace {path}?", _Button.Yes | _Button.No) == _Button.Yes:
            self.save(path, kind)

    def save(self, path: Path, kind: str = "") -> None:
        shown, whole = self.shown, self._whole()

        def work() -> None:
            try:
                self.said.emit(shown.save(whole, path, kind))
            except MddError as error:
                self.failed.emit(str(error))

        QThreadPool.globalInstance().start(work)
