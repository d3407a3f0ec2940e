"""Colours, fonts and icons."""

from __future__ import annotations

import html
from dataclasses import asdict, dataclass
from functools import cache, lru_cache

import qtawesome
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetricsF,
    QIcon,
    QPainter,
    QPalette,
    QPen,
    QPixmap,
)
from PySide6.QtWidgets import QApplication


@dataclass(frozen=True)
class Theme:
    window: str
    canvas: str
    surface: str
    line: str
    text: str
    faint: str
    accent: str
    on_colour: str  # text on the accent, the device colour and badges
    device: str
    host: str
    host_tint: str
    control: str
    control_tint: str
    note: str
    error: str
    warning: str
    keyword: str
    literal: str


THEMES = {
    "light": Theme(
        *("#eef0f3", "#f9fafb", "#ffffff", "#c3c9d2", "#1c232d", "#5f6b7a", "#2563d9", "#ffffff"),
        *(
            "#1f7a45",
            "#b45309",
            "#fdf0dd",
            "#6d55b8",
            "#efebfa",
            "#fff7c9",
            "#c92a2a",
            "#9a6700",
            "#7c3aed",
            "#0e7490",
        ),
    ),
    "dark": Theme(
        *("#23272e", "#181b20", "#2a2f37", "#4a525e", "#e4e8ee", "#9aa5b4", "#6ea3ff", "#10141a"),
        *(
            "#58c98a",
            "#f0a851",
            "#463623",
            "#ab97ee",
            "#332e4a",
            "#46411f",
            "#ff7b72",
            "#e3b341",
            "#c4a5ff",
            "#6cd3e6",
        ),
    ),
}
_current = [THEMES["light"]]
# Icons read these whenever they are painted, and so follow a change of theme.
_inks = {role: QColor(colour) for role, colour in asdict(_current[0]).items()}


def theme() -> Theme:
    return _current[0]


def apply_theme(name: str) -> None:
    """`light`, `dark`, or anything else for the desktop's choice."""
    is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colours = _current[0] = THEMES.get(name, THEMES["dark" if is_dark else "light"])
    for name_of_ink, colour in asdict(colours).items():
        _inks[name_of_ink].setRgba(QColor(colour).rgba())
    palette = QPalette(QColor(colours.window), QColor(colours.window))
    role = QPalette.ColorRole
    for colour, roles in (
        (colours.text, [role.WindowText, role.Text, role.ButtonText, role.ToolTipText]),
        (colours.surface, [role.Base, role.ToolTipBase, role.Button]),
        (colours.canvas, [role.AlternateBase]),
        (colours.faint, [role.PlaceholderText]),
        (colours.line, [role.Mid]),
        (colours.surface, [role.Light]),
        (colours.accent, [role.Highlight, role.Link, role.Accent]),
        (colours.on_colour, [role.HighlightedText]),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded(colours.faint, 0.6))
    QApplication.setPalette(palette)


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


@cache
def font(style: str) -> QFont:
    """A font of the diagram. Its size is in pixels, so that a drawing is the same on every screen."""
    result = code_font() if style == "code" else QFont(QApplication.font())
    result.setPixelSize({"title": 13, "text": 12, "small": 11, "code": 11, "tag": 9}[style])
    result.setBold(style in ("title", "tag"))
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return result


def code_font() -> QFont:
    result = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    result.setFamilies(["DejaVu Sans Mono", "Menlo", "Consolas", result.family()])
    result.setStyleHint(QFont.StyleHint.Monospace)
    return result


@cache
def metrics(style: str) -> QFontMetricsF:
    return QFontMetricsF(font(style))


@lru_cache(maxsize=100_000)
def text_width(text: str, style: str) -> float:
    return metrics(style).horizontalAdvance(text)


def plain_tip(text: str) -> str:
    """Qt takes a tool tip for markup if it looks like it, so make it markup that shows the text as it is."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


@cache
def symbol(name: str, colour: str = "text") -> QIcon:
    """An icon of Material Design Icons 6 (`qta-browser` lists them), in the theme's colour of that name."""
    made: QIcon = qtawesome.icon(f"mdi6.{name}", color=_inks[colour], color_disabled=(_inks["faint"], 110))
    return made


_icons: dict[tuple[str, Theme], QIcon] = {}


def icon(look: str) -> QIcon:
    colours = theme()
    if (look, colours) not in _icons:
        outline, fill, radius = {
            "device": (colours.device, colours.device, 3),
            "host": (colours.host, colours.host_tint, 12),
            "control": (colours.control, colours.control_tint, 6),
            "buffer": (colours.faint, colours.surface, 3),
            "note": (colours.warning, colours.note, 0),
            "error": (colours.error, colours.error, 20),
            "warning": (colours.warning, colours.surface, 20),
        }.get(look, (colours.line, colours.line, 20))
        pixmap = QPixmap(64, 64)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(outline), 5))
            painter.setBrush(QColor(fill))
            painter.drawRoundedRect(
                QRectF(16, 16, 32, 32) if radius == 20 else QRectF(7, 14, 50, 36), radius, radius
            )
            for x in (24, 40) if look == "buffer" else ():
                painter.drawLine(x, 16, x, 48)
        _icons[look, colours] = QIcon(pixmap)
    return _icons[look, colours]
