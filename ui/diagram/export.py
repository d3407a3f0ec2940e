"""A routine's diagram as an SVG, PNG or PDF file."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QRectF, QSizeF
from PySide6.QtGui import QColor, QImage, QImageWriter, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.importer.outline import outline_beside
from mdd_gpu.ir.splits import Manner
from mdd_gpu.model.layout import Place
from mdd_gpu.model.libraries.uses import all_keys
from mdd_gpu.model.loading import Document
from mdd_gpu.passes import make_plan
from mdd_gpu.platforms import CUDA
from mdd_gpu.support.diagnostics import failure
from mdd_gpu.support.files import write_atomically
from mdd_gpu.ui.diagram.lane_painting import LEGEND_HEIGHT, legend_width, paint_legend
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.theme import apply_theme, theme
from mdd_gpu.ui.workers.insights import insights_of, on_ranks
from mdd_gpu.ui.workers.messages import Answer
from mdd_gpu.ui.workers.traffic import traffic_of

SUFFIXES = (".svg", ".png", ".pdf")
_LONGEST_PNG_SIDE, _MOST_PIXELS, _LONGEST_PDF_SIDE = 32_000, 100e6, 14_400
_MARGIN = 14


def export(diagram: Diagram, path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise failure("file", f"the name must end in one of {', '.join(SUFFIXES)}", path)
    area = diagram.bounds().adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN + LEGEND_HEIGHT)
    area.setWidth(max(area.width(), legend_width() + _MARGIN))
    content = QBuffer()
    content.open(QIODevice.OpenModeFlag.WriteOnly)
    longest = max(area.width(), area.height())
    if path.suffix.lower() == ".png":
        scale = min(2.0, _LONGEST_PNG_SIDE / longest, math.sqrt(_MOST_PIXELS / area.width() / area.height()))
        image = QImage((area.size() * scale).toSize(), QImage.Format.Format_RGB32)
        _paint(diagram, area, image, scale)
        QImageWriter(content, b"png").write(image)
    elif path.suffix.lower() == ".svg":
        svg = QSvgGenerator()
        svg.setOutputDevice(content)
        svg.setResolution(96)
        svg.setSize(area.size().toSize())
        svg.setViewBox(QRectF(0, 0, area.width(), area.height()))
        _paint(diagram, area, svg, 1)
    else:
        scale = min(1.0, _LONGEST_PDF_SIDE / longest)
        pdf = QPdfWriter(content)
        pdf.setResolution(72)
        pdf.setPageSize(
            QPageSize(
                QSizeF(area.size() * scale), QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch
            )
        )
        pdf.setPageMargins(QMarginsF())
        _paint(diagram, area, pdf, scale)
    write_atomically(path, bytes(content.data().data()))


def _paint(diagram: Diagram, area: QRectF, device: QPaintDevice, scale: float) -> None:
    page = QRectF(0, 0, area.width(), area.height())
    with QPainter(device) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        painter.scale(scale, scale)
        painter.fillRect(page.adjusted(0, 0, 2, 2), QColor(theme().canvas))
        if diagram.geometry.lanes:
            paint_legend(painter, _MARGIN, page.height() - LEGEND_HEIGHT / 2 - 4)
        painter.translate(-area.topLeft())
        diagram.paint(painter, area, zoom=1)


def draw(
    document: Document,
    routine: mm.Routine,
    places: Mapping[mm.Element, Place],
    *,
    ports: bool = False,
    ranked: Manner | None = None,
) -> Diagram:
    """As the editor shows it, with the parameters' defaults."""
    checked, ids = check(document), all_keys(document.application)
    resolved = next(found for found in checked.program.routines if found.key == ids[routine])
    insights, layouts = None, dict[str, str]()
    if checked.ok:
        insights = insights_of(plan := make_plan(checked.program))
        if ranked:
            insights, layouts = on_ranks(plan, CUDA, ranked, insights)
    diagram = Diagram(editable=False)
    diagram.choices.opens_all = ports
    diagram.outline = outline_beside(document.path, document.application)
    diagram.show_routine(routine, places)
    answer = Answer(checked.diagnostics, traffic_of(resolved, {}), insights=insights, layouts=layouts)
    diagram.show_answer(answer, {key: element for element, key in ids.items()})
    return diagram


def start_without_window(theme_name: str) -> None:
    if not QApplication.instance():
        QApplication(["mdd-gpu"])
    apply_theme(theme_name)
