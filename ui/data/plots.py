"""A matrix as an image, and a vector as a line. Each draws no more of its array than is in view."""

from __future__ import annotations

import atexit
import math
from typing import Any

import numpy as np
import pyqtgraph as pg
import shiboken6
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF
from PySide6.QtWidgets import QWidget

from mdd_gpu.data.arrays import Array
from mdd_gpu.ui.data.colouring import NAN, Levels, colour_map, pixels_of
from mdd_gpu.ui.data.measures import as_reals, envelope, narrowest_around
from mdd_gpu.ui.diagram.lettering import font
from mdd_gpu.ui.theme import faded, theme
from mdd_gpu.ui.widgets import column

_LONGEST_SIDE, _BINS, _MOST_DOTS = 1024, 1000, 100
_AXIS_WIDTH, _BAR_HEIGHT = 38, 34
_LABEL_ROOM = 1.6  # times its own size
_MOST_OUT = 20  # times the whole, that a view can be away from it


class _Plot(QWidget):
    """The wheel zooms, dragging pans, and a double click shows all."""

    pointed = Signal()

    def __init__(self, name: str, *indexed: str) -> None:
        """`indexed` are the sides along which indices run."""
        super().__init__()
        self.view = pg.GraphicsLayoutWidget()
        self.view.setAccessibleName(name)
        self.view.setMinimumSize(160, 120)
        self.view.ci.setContentsMargins(0, 6, 6, 0)
        axes = {side: (_IndexAxis if side in indexed else _ValueAxis)(side) for side in ("left", "bottom")}
        self.plot = self.view.addPlot(enableMenu=False, axisItems=axes)
        self.plot.hideButtons()
        self.box = self.plot.getViewBox()
        self.box.disableAutoRange()
        self.axes = [self.plot.getAxis("left"), self.plot.getAxis("bottom")]
        self.pointer: QPointF | None = None  # in the view's own units
        self.is_zoomed = False
        self.setLayout(column(self.view))
        self.view.viewport().installEventFilter(self)
        self.view.scene().sigMouseMoved.connect(self._point)
        self.box.sigRangeChangedManually.connect(self._note_zoom)
        atexit.register(self._dispose)

    def _dispose(self) -> None:
        """PySide deletes what is left at exit in any order, which pyqtgraph's items do not survive."""
        if shiboken6.isValid(self.view):
            shiboken6.delete(self.view)

    def fit(self) -> None:
        self.is_zoomed = False

    def recolour(self) -> None:
        self.view.setBackground(QColor(theme().surface))
        for axis in self.axes:
            axis.setPen(QColor(theme().line))
            axis.setTextPen(QColor(theme().faint))
            axis.setStyle(tickFont=font("small"))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.recolour()

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonDblClick:
            self.fit()
        elif event.type() == QEvent.Type.Leave:
            self.pointer = None
            self.pointed.emit()
        return False

    def _note_zoom(self, *_: object) -> None:
        self.is_zoomed = True

    def _point(self, position: QPointF) -> None:
        is_inside = self.box.sceneBoundingRect().contains(position)
        self.pointer = self.box.mapSceneToView(position) if is_inside else None
        self.pointed.emit()


class _IndexAxis(pg.AxisItem):  # type: ignore[misc]
    """Its ticks are at the indices that there are."""

    extent = math.inf

    def tickValues(self, first: float, last: float, size: float) -> Any:
        levels = super().tickValues(first, last, size)
        return [(step, [tick for tick in ticks if 0 <= tick < self.extent]) for step, ticks in levels]

    def tickSpacing(self, least: float, greatest: float, size: float) -> Any:
        """Whole, and so far apart that the labels do not touch."""
        metrics, widest = QFontMetricsF(font("small")), f"{max(min(greatest, self.extent), 0):,.0f}"
        label = metrics.horizontalAdvance(widest) if self.orientation == "bottom" else metrics.height()
        closest = max(_LABEL_ROOM * label * abs(greatest - least) / max(size, 1), 1)
        power = 10 ** math.floor(math.log10(closest))
        return [(next(power * factor for factor in (1, 2, 5, 10) if power * factor >= closest), 0)]

    def tickStrings(self, values: list[float], _scale: float, _spacing: float) -> list[str]:
        return [f"{round(value):,}" for value in values]


class _ValueAxis(pg.AxisItem):  # type: ignore[misc]
    """If it is logarithmic, its positions are powers of ten."""

    is_logarithmic = False

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> Any:
        if not self.is_logarithmic:
            return super().tickStrings(values, scale, spacing)
        return [f"1e{round(power)}" if abs(power - round(power)) < 1e-9 else "" for power in values]


def _in_view(ends: list[float], extent: int) -> tuple[int, int]:
    low, high = ends
    return min(max(math.floor(low), 0), extent - 1), max(min(math.ceil(high) + 1, extent), 1)


class ImagePlot(_Plot):
    levels_dragged = Signal(object)

    def __init__(self) -> None:
        super().__init__("Image", "left", "bottom")
        self.plane: Array = np.zeros((1, 1))
        self.levels: Levels = (0, 1)
        self.scale = "viridis"
        self._drawn: object = None
        self.image = pg.ImageItem(axisOrder="row-major")
        self.plot.addItem(self.image)
        self.box.invertY()
        self.bar = pg.ColorBarItem(width=10, colorMapMenu=False, orientation="h")
        self.bar.setFixedHeight(_BAR_HEIGHT)
        self.bar.setToolTip("Drag the ends to change the scale")
        self.bar.setContentsMargins(_AXIS_WIDTH, 0, 16, 0)
        self.bar.axis.setStyle(hideOverlappingLabels=False)  # or its ends have none
        self.plot.getAxis("left").setWidth(_AXIS_WIDTH)
        self.axes.append(self.bar.axis)
        self.box.sigRangeChanged.connect(self._draw)
        self.box.sigResized.connect(self._keep_fit)
        self.bar.sigLevelsChanged.connect(self._drag_levels)
        self.recolour()

    def show_plane(self, plane: Array, levels: Levels, scale: str) -> None:
        if plane.shape[:2] != self.plane.shape[:2]:
            self.is_zoomed = False
        self.plane, self.levels, self._drawn = plane, levels, None
        if scale != self.scale or self.bar.colorMap() is None:
            self.scale = scale
            self.bar.setColorMap(colour_map(scale))
        if plane.ndim == 2 and self.bar.scene() is None:
            self.view.addItem(self.bar, row=1, col=0)
        elif plane.ndim != 2 and self.bar.scene() is not None:
            self.view.removeItem(self.bar)
        for axis, extent in zip(self.axes, plane.shape[:2], strict=False):
            axis.extent, axis.picture = extent, None
        self.bar.rounding = (levels[1] - levels[0]) / 1000
        self.bar.setLevels(levels)
        height, width = plane.shape[:2]
        self.box.setAspectLocked(max(height, width) <= 8 * min(height, width))  # or it would be a thin strip
        self._keep_fit()
        self._draw()

    def fit(self) -> None:
        super().fit()
        height, width = self.plane.shape[:2]
        farthest = _MOST_OUT * max(height, width)
        self.box.setLimits(
            minXRange=0.5, minYRange=0.5, xMin=-farthest, xMax=farthest, yMin=-farthest, yMax=farthest
        )
        self.box.setRange(QRectF(-0.5, -0.5, width, height), padding=0)

    @property
    def index(self) -> tuple[int, ...] | None:
        """Of the element under the pointer."""
        if self.pointer is None:
            return None
        y, x = round(self.pointer.y()), round(self.pointer.x())
        return (y, x) if 0 <= y < self.plane.shape[0] and 0 <= x < self.plane.shape[1] else None

    def _keep_fit(self, *_: object) -> None:
        if not self.is_zoomed:
            self.fit()

    def _drag_levels(self, *_: object) -> None:
        low, high = self.bar.levels()
        if narrowest_around(high) < high - low < 1e100:
            self.levels, self._drawn = (low, high), None
            self._draw()
            self.levels_dragged.emit(self.levels)

    def _draw(self, *_: object) -> None:
        across, down = self.box.viewRange()
        stretches = [_in_view(down, self.plane.shape[0]), _in_view(across, self.plane.shape[1])]
        rows, columns = (slice(a, b, max(-(-(b - a) // _LONGEST_SIDE), 1)) for a, b in stretches)
        if (rows, columns) == self._drawn:
            return
        self._drawn = rows, columns
        pixels = pixels_of(self.plane[rows, columns], self.levels, self.scale)
        self.image.setImage(pixels, autoLevels=False)
        size = pixels.shape[1] * columns.step, pixels.shape[0] * rows.step
        self.image.setRect(QRectF(columns.start - 0.5, rows.start - 0.5, *size))


class LinePlot(_Plot):
    clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Plot", "bottom")
        self.values: Array = np.zeros(1)
        self.places: Array | None = None  # along the axis, if they are not the indices
        self.levels: Levels = (0, 1)
        self.is_logarithmic = self._is_fitting = False
        self.line, self.dots = pg.PlotCurveItem(), pg.ScatterPlotItem(size=5, pen=None)
        self.odd = pg.ScatterPlotItem(symbol="x", size=9, pen=None, brush=NAN)  # where it is not finite
        self.marker = pg.InfiniteLine()
        for item in (self.line, self.dots, self.odd, self.marker):
            self.plot.addItem(item, ignoreBounds=True)
        self.plot.showGrid(y=True, alpha=0.25)
        self.box.sigXRangeChanged.connect(self._draw)
        self.view.scene().sigMouseClicked.connect(self._click)
        self.recolour()

    def recolour(self) -> None:
        super().recolour()
        accent = QColor(theme().accent)
        self.line.setPen(pg.mkPen(accent))
        self.dots.setBrush(accent)
        self.marker.setPen(pg.mkPen(faded(theme().text, 0.6), style=Qt.PenStyle.DashLine))
        self._draw()

    def show_values(
        self, values: Array, levels: Levels, places: Array | None = None, marked: float | None = None
    ) -> None:
        if len(values) != len(self.values):
            self.is_zoomed = False
        self.values, self.levels, self.places = values, levels, places
        self.marker.setVisible(marked is not None)
        self.marker.setValue(marked or 0)
        if self.is_zoomed:
            self._draw()
        else:
            self.fit()

    def fit(self) -> None:
        super().fit()
        first, last = (0, len(self.values) - 1) if self.places is None else self.places[[0, -1]].tolist()
        self._is_fitting = True
        self.axes[0].is_logarithmic, self.axes[0].picture = self.is_logarithmic, None
        last, (low, high) = max(last, first + 1), self._heights()
        self.box.setLimits(
            minXRange=1,
            xMin=first - (last - first),
            xMax=last + (last - first),
            minYRange=max(narrowest_around(high), (high - low) / 1e6),
            yMin=low - _MOST_OUT * (high - low),
            yMax=high + _MOST_OUT * (high - low),
        )
        self.box.setRange(xRange=(first, last), yRange=(low, high), padding=0.04)
        self._is_fitting = False
        self._draw()

    @property
    def index(self) -> tuple[int, ...] | None:
        """Of the element that is nearest to the pointer."""
        if self.pointer is None:
            return None
        if self.places is not None:
            return (int(np.abs(self.places - self.pointer.x()).argmin()),)
        return (min(max(round(self.pointer.x()), 0), len(self.values) - 1),)

    def _heights(self) -> Levels:
        if not self.is_logarithmic:
            return self.levels
        sample = as_reals(self.values[:: max(len(self.values) >> 20, 1)])
        sizes = np.abs(sample[np.isfinite(sample) & (sample != 0)])
        if not sizes.size:
            return 0, 1
        return math.floor(math.log10(sizes.min())), math.floor(math.log10(sizes.max())) + 1

    def _click(self, *_: object) -> None:
        if index := self.index:
            self.clicked.emit(index[0])

    def _draw(self, *_: object) -> None:
        if self._is_fitting:
            return
        if self.places is None:
            stretch = _in_view(self.box.viewRange()[0], len(self.values))
            x, y, odd = envelope(self.values, *stretch, _BINS, sizes=self.is_logarithmic)
        else:
            x, y = self.places, as_reals(self.values)
            odd = x[~np.isfinite(y)]
        if self.is_logarithmic:
            y = np.log10(np.where(y == 0, np.nan, np.abs(y)))
        else:  # a scale that is kept can leave values far outside
            low, high = self.levels
            y = np.where(np.isfinite(y), y.clip(low - 1e3 * (high - low), high + 1e3 * (high - low)), np.nan)
        self.line.setData(x, y, connect="finite")
        has_dot = np.isfinite(y) & (len(x) <= _MOST_DOTS)
        self.dots.setData(x[has_dot], y[has_dot])
        self.odd.setData(odd, np.full(len(odd), self._heights()[0] if len(odd) else 0))
