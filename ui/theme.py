"""Colours, fonts and icons."""

from __future__ import annotations

import html
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template

import qtawesome
from PySide6.QtCore import QDir, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QIcon,
    QPalette,
)
from PySide6.QtWidgets import QApplication

_STYLE = Path(__file__).with_name("style")


@dataclass(frozen=True)
class Theme:
    window: str
    canvas: str
    surface: str
    line: str
    edge: str  # of what can be typed in, pressed or dragged
    hover: str
    chosen: str  # behind what is selected
    text: str
    faint: str
    disabled: str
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
        window="#f1f3f6",
        canvas="#f9fafb",
        surface="#ffffff",
        line="#c3c9d2",
        edge="#aab2be",
        hover="#e2e6ec",
        chosen="#d5e2fb",
        text="#1c232d",
        faint="#5f6b7a",
        disabled="#9aa3af",
        accent="#2563d9",
        on_colour="#ffffff",
        device="#1f7a45",
        host="#b45309",
        host_tint="#fdf0dd",
        control="#6d55b8",
        control_tint="#efebfa",
        note="#fff7c9",
        error="#c92a2a",
        warning="#9a6700",
        keyword="#7c3aed",
        literal="#0e7490",
    ),
    "dark": Theme(
        window="#23272e",
        canvas="#181b20",
        surface="#2a2f37",
        line="#4a525e",
        edge="#626c7b",
        hover="#363c46",
        chosen="#30456b",
        text="#e4e8ee",
        faint="#9aa5b4",
        disabled="#707a88",
        accent="#6ea3ff",
        on_colour="#10141a",
        device="#58c98a",
        host="#f0a851",
        host_tint="#463623",
        control="#ab97ee",
        control_tint="#332e4a",
        note="#46411f",
        error="#ff7b72",
        warning="#e3b341",
        keyword="#c4a5ff",
        literal="#6cd3e6",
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
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.disabled))
    QApplication.setPalette(palette)
    sheet = Template((_STYLE / "controls.qss").read_text("utf-8")).substitute(asdict(colours))
    application = QApplication.instance()
    if isinstance(application, QApplication) and application.styleSheet() != sheet:
        QDir.setSearchPaths("style", [str(_STYLE)])
        application.setStyleSheet(sheet)


def faded(colour: str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def code_font() -> QFont:
    result = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    result.setFamilies(["DejaVu Sans Mono", "Menlo", "Consolas", result.family()])
    result.setStyleHint(QFont.StyleHint.Monospace)
    return result


def plain_tip(text: str) -> str:
    """Qt takes a tool tip for markup if it looks like it, so make it markup that shows the text as it is."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


@cache
def symbol(name: str, colour: str = "text") -> QIcon:
    """An icon of Material Design Icons 6 (`qta-browser` lists them), in the theme's colour of that name."""
    made: QIcon = qtawesome.icon(f"mdi6.{name}", color=_inks[colour], color_disabled=_inks["disabled"])
    return made


# By look: the symbol and its colour. A look is a class of the metamodel, a buffer's role, or a family.
_LOOKS = {
    "device": ("chip", "device"),
    "Map": ("arrow-right-bold-box-outline", "device"),
    "Reduce": ("sigma", "device"),
    "Scan": ("stairs-up", "device"),
    "Select": ("filter-outline", "device"),
    "Stencil": ("grid", "device"),
    "Sort": ("sort-ascending", "device"),
    "Gather": ("call-merge", "device"),
    "Scatter": ("call-split", "device"),
    "Histogram": ("chart-histogram", "device"),
    "ReduceByIndex": ("table-arrow-down", "device"),
    "ReduceByKey": ("key-variant", "device"),
    "ReduceBySegment": ("view-column-outline", "device"),
    "Matmul": ("matrix", "device"),
    "External": ("file-code-outline", "device"),
    "DeviceTask": ("toy-brick-outline", "device"),
    "Fft": ("sine-wave", "device"),
    "Spmv": ("dots-grid", "device"),
    "host": ("monitor", "host"),
    "Source": ("tray-arrow-up", "host"),
    "SourceTask": ("tray-plus", "host"),
    "Sink": ("tray-arrow-down", "host"),
    "control": ("subdirectory-arrow-right", "control"),
    "Loop": ("repeat", "control"),
    "Branch": ("call-split", "control"),
    "Assign": ("equal", "control"),
    "Swap": ("swap-horizontal", "control"),
    "Transfer": ("transfer", "control"),
    "Pipeline": ("pipe", "control"),
    "Routine": ("format-list-numbered", "control"),
    "buffer": ("table", "literal"),
    "Input": ("table-arrow-left", "literal"),
    "Output": ("table-arrow-right", "literal"),
    "Inout": ("table-sync", "literal"),
    "Application": ("graph-outline", "accent"),
    "Import": ("bookshelf", "faint"),
    "Parameter": ("variable", "faint"),
    "FunctionParameter": ("variable", "faint"),
    "Constant": ("pi", "faint"),
    "Function": ("function", "faint"),
    "FunctionPort": ("power-socket-eu", "faint"),
    "Plug": ("power-plug-outline", "faint"),
    "Struct": ("code-json", "faint"),
    "Field": ("form-textbox", "faint"),
    "Port": ("ray-start-arrow", "faint"),
    "SharedArray": ("memory", "faint"),
    "Edge": ("border-left-variant", "faint"),
    "Schedule": ("speedometer", "faint"),
    "plain": ("circle-small", "faint"),
    "note": ("note-text-outline", "warning"),
    "error": ("close-circle", "error"),
    "warning": ("alert", "warning"),
    "fine": ("check-circle-outline", "device"),
}


def has_icon(look: str) -> bool:
    return look in _LOOKS


def icon(look: str) -> QIcon:
    return symbol(*_LOOKS.get(look, _LOOKS["plain"]))
