"""Chooses which axes of an array are shown, and where it is cut along the others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QSlider, QSpinBox, QWidget

from mdd_gpu.ui.widgets import Choice, clear, text_label

_LARGEST = 2**31 - 1


def _title(axes: Sequence[int], names: Sequence[str]) -> str:
    return " × ".join(names[axis] for axis in axes).replace("× axis ", "× ")


class Slicer(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.axes = Choice("Axes")
        self.axes.setToolTip("The axes that are shown")
        self.boxes: dict[int, QSpinBox] = {}
        self._options: list[tuple[int, ...]] = [()]
        self._shape: tuple[int, ...] = ()
        self._names: list[str] = []
        self._cuts: dict[int, int] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        self.axes.activated.connect(self._choose_axes)

    @property
    def shown(self) -> tuple[int, ...]:
        return self._options[max(self.axes.currentIndex(), 0)]

    @property
    def cut(self) -> tuple[int | slice, ...]:
        axes = range(len(self._shape))
        return tuple(self.boxes[axis].value() if axis in self.boxes else slice(None) for axis in axes)

    def index_of(self, inside: Sequence[int]) -> tuple[int, ...]:
        """In the whole array, of that element of the slice."""
        given = iter(inside)
        return tuple(next(given) if isinstance(part, slice) else part for part in self.cut)

    def show_shape(self, shape: tuple[int, ...], extents: Sequence[str], count: int) -> None:
        """`count` axes are shown: at first the last ones, but rather none of a few elements."""
        names = [
            extent if extent.isidentifier() and list(extents).count(extent) == 1 else f"axis {axis}"
            for axis, extent in enumerate([*extents, *[""] * len(shape)][: len(shape)])
        ]
        options = list(combinations(range(len(shape)), min(count, len(shape))))[::-1]
        if (shape, names, options) == (self._shape, self._names, self._options):
            return
        if (names, options) != (self._names, self._options):
            self.axes.clear()
            self.axes.addItems([_title(option, names) for option in options])
            long = (n for n, option in enumerate(options) if all(shape[axis] > 4 for axis in option))
            self.axes.setCurrentIndex(next(long, 0))
            self._cuts = {}
        self._shape, self._names, self._options = shape, names, options
        self.axes.setVisible(len(options) > 1)
        self._build_rows()

    def _choose_axes(self) -> None:
        self._build_rows()
        self.changed.emit()

    def _build_rows(self) -> None:
        clear(self._grid)
        self.boxes = {}
        for axis, extent in enumerate(self._shape):
            if axis in self.shown:
                continue
            last, name = min(max(extent - 1, 0), _LARGEST), self._names[axis]
            slider, box = QSlider(Qt.Orientation.Horizontal), QSpinBox(maximum=last)
            slider.setMaximum(last)
            for column, widget in enumerate((text_label(name[:16]), slider, box)):
                widget.setAccessibleName(f"Slice along {name}")
                self._grid.addWidget(widget, len(self.boxes), column)
            self.boxes[axis] = box
            slider.valueChanged.connect(box.setValue)
            box.valueChanged.connect(slider.setValue)
            box.setValue(self._cuts.get(axis, last // 2 if last > 4 else 0))  # an edge is often all one value
            box.valueChanged.connect(partial(self._move, axis))
        self.setVisible(bool(self.boxes))

    def _move(self, axis: int, position: int) -> None:
        self._cuts[axis] = position
        self.changed.emit()
