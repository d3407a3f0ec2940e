"""An output of a run as a table, a line plot or an image. Large arrays stay in their files."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QBuffer,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRectF,
    Qt,
    QThreadPool,
    Signal,
)
from PySide6.QtGui import QColor, QImage, QImageWriter, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QFileDialog, QSpinBox, QStackedWidget, QTabBar, QTableView, QWidget

from mdd_gpu.data import formats
from mdd_gpu.data.arrays import Array, format_number, load_array
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.support.files import write_atomically
from mdd_gpu.ui.diagram.lettering import write
from mdd_gpu.ui.panels.widgets import Choice, button, column, row, text_label
from mdd_gpu.ui.theme import theme

_Index = QModelIndex | QPersistentModelIndex
_MOST_ROWS, _MOST_POINTS, _LONGEST_SIDE = 1_000_000, 1 << 21, 1024
# From dark to light, so that the order also shows in grey.
_RAMP = np.array([(20, 12, 60), (60, 70, 150), (30, 150, 140), (130, 205, 80), (250, 235, 60)])
TABLE, PICTURE = range(2)
STRETCHED, SHOWN = "Stretch, a picture from black to white (*.png)", "Picture of what is shown (*.png)"
_KINDS = (
    "NumPy array (*.npy)",
    "Table (*.csv)",
    "Raw bytes (*.bin)",
    "Picture with the values as its levels (*.png)",
    STRETCHED,
    SHOWN,
)


class _Cells(QAbstractTableModel):
    def __init__(self, plane: Array) -> None:
        super().__init__()
        self.plane = plane
        self.fields = plane.dtype.names if plane.ndim == 1 else None

    def rowCount(self, _parent: _Index | None = None) -> int:
        return min(len(self.plane), _MOST_ROWS)

    def columnCount(self, _parent: _Index | None = None) -> int:
        return len(self.fields) if self.fields else min(math.prod(self.plane.shape[1:]), _MOST_ROWS)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        item = self.plane[index.row()]
        return format_number(item[index.column()] if self.fields or self.plane.ndim > 1 else item)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal and self.plane.ndim == 1:
            return self.fields[section] if self.fields else "value"
        return str(section)


def _finite_range(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def _scaled(values: Array, low: float, high: float) -> Array:
    """From 0 to 1. Halving first keeps the widest range of float64 finite."""
    return (values / 2 - low / 2) / (high / 2 - low / 2) if high > low else values * 0 + 0.5


class _Picture(QWidget):
    """A line for a vector, and colours for a matrix."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.points: list[tuple[float, float]] = []
        self.low = self.high = 0.0
        self.length = 0
        self.remark = ""

    def show_plane(self, plane: Array) -> None:
        limit = _MOST_POINTS if plane.ndim == 1 else _LONGEST_SIDE
        strides = [max(-(-extent // limit), 1) for extent in plane.shape]
        values = np.asarray(plane[tuple(slice(None, None, stride) for stride in strides)], float)
        self.low, self.high = _finite_range(values)
        self.length = len(plane)
        remarks = ["sampled"] * (max(strides) > 1) + ["has NaN or infinity"] * (not np.isfinite(values).all())
        self.remark = ", ".join(remarks)
        with np.errstate(all="ignore"):
            shares = np.where(np.isfinite(values), _scaled(values, self.low, self.high), np.nan)
        self.image, self.points = QImage(), []
        if plane.ndim == 2:
            steps = np.linspace(0, 1, len(_RAMP))
            pixels = np.stack([np.interp(np.nan_to_num(shares), steps, _RAMP[:, c]) for c in range(3)], -1)
            pixels[np.isnan(shares)] = (255, 0, 255)
            height, width = shares.shape
            data = pixels.astype(np.uint8).tobytes()
            self.image = QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
        else:  # the least and greatest of each stretch, so that no spike is lost
            starts = np.unique(np.linspace(0, len(shares), 600, endpoint=False).astype(int))
            pairs = zip(
                starts / max(len(shares) - 1, 1),
                *(f.reduceat(shares, starts) for f in (np.fmin, np.fmax)),
                strict=True,
            )
            self.points = [(x, y) for x, *ends in pairs for y in ends if not math.isnan(y)]
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        colours, right = theme(), Qt.AlignmentFlag.AlignRight
        low, high = f"{self.low:.6g}", f"{self.high:.6g}"
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.surface))
            foot = QRectF(8, self.height() - 22, self.width() - 16, 20)
            write(painter, foot, self.remark, "small", colours.warning, Qt.AlignmentFlag.AlignHCenter)
            if not self.image.isNull():
                area = QRectF(8, 8, self.width() - 16, self.height() - 34)
                box = QRectF(
                    QPointF(),
                    self.image.size().toSizeF().scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio),
                )
                box.moveCenter(area.center())
                painter.setRenderHint(
                    QPainter.RenderHint.SmoothPixmapTransform, box.width() < 3 * self.image.width()
                )
                painter.drawImage(box, self.image)
                write(painter, foot, f"dark: {low}", "small", colours.faint)
                write(painter, foot, f"light: {high}", "small", colours.faint, right)
                return
            area = QRectF(76, 14, self.width() - 90, self.height() - 40)
            painter.setPen(QColor(colours.line))
            painter.drawRect(area)
            write(painter, QRectF(0, area.top() - 10, 70, 20), high, "small", colours.faint, right)
            write(painter, QRectF(0, area.bottom() - 10, 70, 20), low, "small", colours.faint, right)
            foot.setLeft(area.left())
            write(painter, foot, "0", "small", colours.faint)
            write(painter, foot, f"{self.length - 1:,}", "small", colours.faint, right)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.accent), 1))
            painter.drawPolyline(
                QPolygonF(
                    [
                        QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())
                        for x, y in self.points
                    ]
                )
            )


class Results(QWidget):
    saved = Signal(str)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, Path] = {}
        self.array: Array = np.zeros(0)
        self.output = Choice("Output")
        self.shape = text_label(faint=True)
        self.plane = QSpinBox(prefix="slice ")
        self.plane.setAccessibleName("Slice")
        self.kinds = QTabBar()
        self.kinds.setDrawBase(False)
        self.kinds.setExpanding(False)
        for title in ("Table", "Plot"):
            self.kinds.addTab(title)
        self.table, self.picture, self.pages = QTableView(), _Picture(), QStackedWidget()
        self.table.setAccessibleName("Values")
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() + 6)
        self.pages.addWidget(self.table)
        self.pages.addWidget(self.picture)
        top = row(self.output, self.shape, None, button("Save…", self._ask_and_save))
        self.setLayout(column(top, row(self.kinds, None, self.plane), self.pages))
        self.output.currentTextChanged.connect(self._show_output)
        self.plane.valueChanged.connect(self._show_plane)
        self.kinds.currentChanged.connect(self._show_plane)

    def show_files(self, files: dict[str, Path]) -> None:
        current, self.files = self.output.currentText(), files
        self.output.clear()
        self.output.addItems(list(files))
        self.output.setCurrentText(current)

    def _show_output(self, name: str) -> None:
        if name not in self.files:
            return
        array = self.array = load_array(self.files[name])
        self.shape.setText(f"{'struct' if array.dtype.names else array.dtype}{list(array.shape) or ''}")
        drawable = array.size > 1 and not array.dtype.names
        self.plane.setRange(0, min(max(math.prod(array.shape[:-2]) - 1, 0), 2**31 - 1))
        self.plane.setVisible(array.ndim > 2)
        self.kinds.setTabText(PICTURE, "Image" if array.ndim > 1 else "Plot")
        self.kinds.setVisible(drawable)
        self.kinds.setCurrentIndex(PICTURE if drawable and array.size > 16 else TABLE)
        self._show_plane()

    def _show_plane(self) -> None:
        array = self.array
        if array.ndim > 2:
            array = (
                array.reshape(-1, *array.shape[-2:])[self.plane.value()] if array.size else array.reshape(0)
            )
        self._cells = _Cells(np.atleast_1d(array))
        self.table.setModel(self._cells)
        is_drawn = self.kinds.currentIndex() != TABLE and array.size > 1 and not array.dtype.names
        if is_drawn:
            self.picture.show_plane(array)
        self.pages.setCurrentWidget(self.picture if is_drawn else self.table)

    def _ask_and_save(self) -> None:
        name, kind = QFileDialog.getSaveFileName(
            self, "Save Result", f"{self.output.currentText()}.npy", ";;".join(_KINDS)
        )
        if name:
            self.save(Path(name if Path(name).suffix else name + kind[-5:-1]), kind)

    def save(self, path: Path, kind: str = "") -> None:
        """The end of the name tells the format, and `kind` which picture."""
        file, picture = self.files[self.output.currentText()], QBuffer()
        if kind == SHOWN and path.suffix.lower() == ".png":
            QImageWriter(picture, b"png").write(self.pages.grab().toImage())
        drawn = bytes(picture.data().data())

        def work() -> None:
            remarks: list[str] = []
            try:
                if drawn:
                    write_atomically(path, drawn)
                else:
                    formats.write(file, path, remarks.append, stretch=kind == STRETCHED)
                self.saved.emit("; ".join([f"Saved {path}", *remarks]))
            except MddError as error:
                self.failed.emit(str(error))

        QThreadPool.globalInstance().start(work)
