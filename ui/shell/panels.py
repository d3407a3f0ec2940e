"""The panels around the canvas, and the rails of buttons that open and fold them.

A side shows one panel at a time, and those that are pinned. A panel's size is kept as a share of the window,
which only the user's dragging changes, so that a window that has been small gives the room back.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QObject, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDockWidget, QFrame, QMainWindow, QScrollArea, QToolBar, QToolButton, QWidget

from mdd_gpu.ui.theme import symbol
from mdd_gpu.ui.widgets import flat_button, row, text_label

LEFT = Qt.DockWidgetArea.LeftDockWidgetArea
RIGHT = Qt.DockWidgetArea.RightDockWidgetArea
BOTTOM = Qt.DockWidgetArea.BottomDockWidgetArea
_USUAL_SHARES = {LEFT: 0.15, RIGHT: 0.235, BOTTOM: 0.3}
_LEAST_PIXELS = {LEFT: 190, RIGHT: 330, BOTTOM: 150}
_STATE_VERSION = 2  # Qt ignores a saved arrangement of any other
_OPEN_AT_FIRST = "Properties"


@dataclass(frozen=True)
class Panel:
    name: str
    widget: QWidget
    place: Qt.DockWidgetArea
    icon: str  # see theme.symbol
    focus: QWidget | None = None  # what takes the keys when the user goes there
    keys: str = ""
    share: float = 0  # of the window's width, or at the bottom of its height; 0 is the place's usual


class Dock(QDockWidget):
    def __init__(self, panel: Panel, window: QMainWindow) -> None:
        super().__init__(panel.name.removesuffix(" Panel"), window)
        self.panel = panel
        self.share = panel.share or _USUAL_SHARES[panel.place]
        self.setObjectName(panel.name)
        self.setAllowedAreas(LEFT | RIGHT | BOTTOM)
        scroller = QScrollArea(widgetResizable=True)  # so that no panel can make the window grow
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(panel.widget)
        self.setWidget(scroller)
        self.setFocusProxy(panel.focus or panel.widget)
        self.heading = text_label(self.windowTitle(), bold=True)
        self.windowTitleChanged.connect(self.heading.setText)
        self.pin = flat_button("", "Keep open beside other panels", icon="pin-outline")
        self.pin.setCheckable(True)
        self.fold_button = flat_button("", "Fold away", self.close, icon="close")
        for control in (self.pin, self.fold_button):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            control.setIconSize(QSize(14, 14))
        bar = QWidget()
        bar.setLayout(layout := row(self.heading, None, self.pin, self.fold_button))
        layout.setContentsMargins(8, 2, 4, 2)
        layout.setSpacing(0)
        self.setTitleBarWidget(bar)


def _has_focus(dock: Dock) -> bool:
    focus = dock.window().focusWidget()
    return focus is not None and dock.isAncestorOf(focus)


class Panels(QObject):
    def __init__(self, window: QMainWindow, table: list[Panel], settings: QSettings, home: QWidget) -> None:
        """`home` takes the keys when the panel that had them is folded."""
        super().__init__(window)
        self.window, self.settings, self.home = window, settings, home
        self.docks = {panel.name: Dock(panel, window) for panel in table}
        self.switches: dict[str, QAction] = {}
        self.buttons: dict[str, QToolButton] = {}
        self.rails = {place: self._rail(place) for place in (LEFT, RIGHT, BOTTOM)}
        self._sizes_at_press: dict[Dock, QSize] = {}
        self._fit_later = QTimer(self, singleShot=True, interval=0)
        self._fit_later.timeout.connect(self._fit)
        window.setCorner(Qt.Corner.BottomLeftCorner, LEFT)
        window.setCorner(Qt.Corner.BottomRightCorner, RIGHT)
        window.setDockOptions(QMainWindow.DockOption(0))  # no tabs, which the rails replace, and no animation
        for dock in self.docks.values():
            window.addDockWidget(dock.panel.place, dock)
            self._add_button(dock)
            dock.installEventFilter(self)
        window.installEventFilter(self)

    def _rail(self, place: Qt.DockWidgetArea) -> QToolBar:
        rail = QToolBar("Panels", self.window, movable=False)
        rail.toggleViewAction().setVisible(False)
        if place == BOTTOM:
            rail.setObjectName("bottomRail")
            rail.setIconSize(QSize(16, 16))
            rail.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            self.window.statusBar().addPermanentWidget(rail)
        else:
            rail.setObjectName("leftRail" if place == LEFT else "rightRail")
            rail.setIconSize(QSize(22, 22))
            rail.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            area = Qt.ToolBarArea.LeftToolBarArea if place == LEFT else Qt.ToolBarArea.RightToolBarArea
            self.window.addToolBar(area, rail)
        return rail

    def _add_button(self, dock: Dock) -> None:
        panel, rail = dock.panel, self.rails[dock.panel.place]
        switch = self.switches[panel.name] = rail.addAction(symbol(panel.icon), panel.name.split()[0])
        switch.setCheckable(True)
        keys = QKeySequence(panel.keys).toString(QKeySequence.SequenceFormat.NativeText)
        switch.setToolTip(f"{dock.windowTitle()} ({keys})" if keys else dock.windowTitle())
        switch.triggered.connect(partial(self.toggle, panel.name))
        made = rail.widgetForAction(switch)
        assert isinstance(made, QToolButton)
        self.buttons[panel.name] = made

    def is_open(self, name: str) -> bool:
        return not self.docks[name].isHidden()

    def show(self, name: str, *, focus: bool = False) -> None:
        dock = self.docks[name]
        if dock.isHidden():
            for other in self._open_at(self._place_of(dock)):
                other.setVisible(other.pin.isChecked())
            dock.show()
            self._fit()
        dock.raise_()
        if focus:
            dock.setFocus()

    def toggle(self, name: str) -> None:
        if self.is_open(name):
            self.docks[name].hide()
        else:
            self.show(name, focus=True)

    def offer(self, name: str, is_offered: bool) -> None:
        """A panel that has nothing to show can leave its rail."""
        self.switches[name].setVisible(is_offered)
        if not is_offered:
            self.docks[name].hide()

    def put_away(self) -> None:
        for widget in (*self.docks.values(), *self.rails.values()):
            widget.hide()

    def reset(self) -> None:
        for name, dock in self.docks.items():
            dock.setFloating(False)
            dock.pin.setChecked(False)
            dock.share = dock.panel.share or _USUAL_SHARES[dock.panel.place]
            self.window.addDockWidget(dock.panel.place, dock)
            dock.setVisible(name == _OPEN_AT_FIRST)
        for rail in self.rails.values():
            rail.show()
        self._fit()

    def save(self) -> None:
        self.settings.setValue("arrangement/state", self.window.saveState(_STATE_VERSION))
        for name, dock in self.docks.items():
            self.settings.setValue(f"arrangement/{name}/share", dock.share)
            self.settings.setValue(f"arrangement/{name}/pinned", dock.pin.isChecked())

    def restore(self) -> None:
        self.reset()
        state = self.settings.value("arrangement/state")
        if isinstance(state, QByteArray) and self.window.restoreState(state, _STATE_VERSION):
            for name, dock in self.docks.items():
                share = self.settings.value(f"arrangement/{name}/share", 0, float)
                dock.share = share if isinstance(share, float) and 0 < share < 1 else dock.share
                dock.pin.setChecked(bool(self.settings.value(f"arrangement/{name}/pinned", False, bool)))
            self._fit()

    def _place_of(self, dock: Dock) -> Qt.DockWidgetArea | None:
        return None if dock.isFloating() else self.window.dockWidgetArea(dock)

    def _open_at(self, place: Qt.DockWidgetArea | None) -> list[Dock]:
        docks = self.docks.values() if place else ()
        return [dock for dock in docks if not dock.isHidden() and self._place_of(dock) == place]

    def _fit(self) -> None:
        for place, least in _LEAST_PIXELS.items():
            if docks := self._open_at(place):
                whole = self.window.height() if place == BOTTOM else self.window.width()
                size = max(round(whole * max(dock.share for dock in docks)), least)
                across = Qt.Orientation.Vertical if place == BOTTOM else Qt.Orientation.Horizontal
                self.window.resizeDocks(docks, [size] * len(docks), across)
        if layout := self.window.layout():
            layout.activate()

    def _keep_dragged_sizes(self) -> None:
        for dock, before in self._sizes_at_press.items():
            place = self._place_of(dock)
            if place == BOTTOM and dock.height() != before.height():
                dock.share = dock.height() / self.window.height()
            elif place in (LEFT, RIGHT) and dock.width() != before.width():
                dock.share = dock.width() / self.window.width()
        self._sizes_at_press = {}

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if isinstance(watched, Dock):
            if kind in (QEvent.Type.ShowToParent, QEvent.Type.HideToParent):
                self.switches[watched.panel.name].setChecked(not watched.isHidden())
            elif kind == QEvent.Type.Hide and watched.isHidden() and _has_focus(watched):
                self.home.setFocus()
        elif kind == QEvent.Type.Resize:
            self._fit_later.start()
        elif kind == QEvent.Type.MouseButtonPress:  # the window itself gets those on the lines between panels
            self._sizes_at_press = {dock: dock.size() for dock in self.docks.values() if dock.isVisible()}
        elif kind == QEvent.Type.MouseButtonRelease:
            self._keep_dragged_sizes()
        return False
