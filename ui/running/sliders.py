"""A slider for a parameter, over a range that the user can set."""

from __future__ import annotations

import math

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QSlider, QWidget, QWidgetAction

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import Scalar
from mdd_gpu.ui.widgets import flat_button, row, text_label

Range = tuple[float, float]
_STOPS = 200
_FARTHEST = 1e300


def number_in(text: str) -> float | None:
    try:
        value = float(ex.evaluate(ex.resolve(ex.parse(text), {}), {}))
    except (ValueError, OverflowError):
        return None
    return value if abs(value) <= _FARTHEST else None


def is_range(low: object, high: object) -> bool:
    are_numbers = isinstance(low, int | float) and isinstance(high, int | float)
    return are_numbers and -_FARTHEST <= low < high <= _FARTHEST  # type: ignore[operator]


def usual_range(value: float, *, is_whole: bool) -> Range:
    """With the value in its middle."""
    if value == 0:
        return 0, 10 if is_whole else 1
    if value < 0:
        return 2 * value, 0
    return int(is_whole), 2 * value


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past it starts no run


class ParameterSlider(QWidget):
    moved = Signal(str)  # to this value
    range_chosen = Signal(object)

    def __init__(self, name: str, of: Scalar, chosen: Range | None) -> None:
        super().__init__()
        self.type, self.is_whole = of, of.category == "int"
        self.chosen = chosen
        self.range: Range = chosen or (0, 1)
        self._value: float | None = None
        self.slider = _Slider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName(f"Slider for {name}")
        self.slider.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.slider.valueChanged.connect(self._move)
        self.ends = QLineEdit(), QLineEdit()
        for end, word in zip(self.ends, ("Least", "Greatest"), strict=True):
            end.setAccessibleName(f"{word} value of {name}")
            end.setFixedWidth(80)
            end.editingFinished.connect(self._choose_range)
        self.range_button = flat_button(
            "", "Set the slider's range", self._ask, icon="arrow-expand-horizontal"
        )
        self.menu, ends = QMenu(self), QWidget()
        ends.setLayout(row(text_label("From"), self.ends[0], text_label("to"), self.ends[1], margin=6))
        action = QWidgetAction(self.menu)
        action.setDefaultWidget(ends)
        self.menu.addAction(action)
        self.ends[0].returnPressed.connect(self.ends[1].setFocus)
        self.ends[1].returnPressed.connect(self.menu.close)
        self.setLayout(layout := row(self.slider, self.range_button))
        layout.setSpacing(0)

    def show_value(self, value: float | None) -> None:
        """One that has been typed, or the default. The range grows to hold it."""
        self._value = value
        if value is not None:
            low, high = self.chosen or usual_range(value, is_whole=self.is_whole)
            self.range = min(low, value), max(high, value)
        self.slider.setEnabled(value is not None or self.chosen is not None)
        low, high = self.range
        stops = min(max(math.ceil(high - low), 1), _STOPS) if self.is_whole else _STOPS
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, stops)
            self.slider.setValue(0 if value is None else round((value - low) / (high - low) * stops))
        self.slider.setToolTip(f"{low:g} to {high:g}. Moving it runs again.")

    def _move(self, stop: int) -> None:
        if self.chosen is None:  # so that it stays as the value changes
            self.chosen = self.range
            self.range_chosen.emit(self.range)
        low, high = self.range
        value = self._value = low + (high - low) * stop / self.slider.maximum()
        if self.is_whole:
            least, most = self.type.bounds
            self.moved.emit(str(min(max(round(value), least), most)))
        else:
            digits = 4 - math.floor(math.log10(high - low))
            self.moved.emit(f"{round(value, digits) + 0.0:.15g}")

    def _ask(self) -> None:
        for end, value in zip(self.ends, self.range, strict=True):
            end.setText(f"{value:.15g}")
        self.menu.popup(self.range_button.mapToGlobal(self.range_button.rect().bottomLeft()))
        self.ends[0].setFocus()
        self.ends[0].selectAll()

    def _choose_range(self) -> None:
        low, high = (number_in(end.text()) for end in self.ends)
        if low is not None and high is not None and is_range(low, high):
            self.chosen = self.range = low, high
            self.range_chosen.emit(self.chosen)
            self.show_value(None if self._value is None else min(max(self._value, low), high))
