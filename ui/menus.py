"""The menus, the tool bar and their shortcuts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton, QWidget

from mdd_gpu import __version__
from mdd_gpu import metamodel as mm
from mdd_gpu.model.examples import example_paths
from mdd_gpu.ui.shell.action_icons import ACTION_ICONS
from mdd_gpu.ui.theme import symbol
from mdd_gpu.ui.widgets import literal, message_box

if TYPE_CHECKING:
    from mdd_gpu.ui.window import Window

_Standard = QKeySequence.StandardKey


class Menus:
    """`actions` holds each action, and `menus` each menu, under its title without & and …."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        self._need_model: list[QAction | QMenu] = []
        self._file()
        self._edit()
        self._model()
        self._run()
        self._view()
        self._help()
        self.tool_bar = QToolBar("Tools", movable=False)
        self.tool_bar.setObjectName("tools")  # before the window styles it
        window.addToolBar(self.tool_bar)
        self.tool_bar.setIconSize(QSize(20, 20))
        window.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)  # Qt's own list of panels
        for names in (
            ("New", "Open", "Save"),
            ("Undo", "Redo"),
            ("Add", "Find"),
            ("Zoom to Fit", "Automatic Layout"),
        ):
            self.tool_bar.addActions([self.actions[name] for name in names])
            self.tool_bar.addSeparator()
        self.tool_bar.addWidget(window.breadcrumbs)
        self.tool_bar.addActions([self.actions["Run"], self.actions["Stop"]])
        for name, colour in (("Run", "device"), ("Stop", "error")):
            self.actions[name].setIcon(symbol("play" if name == "Run" else "stop", colour))
        for name in ("Add", "Run"):
            if isinstance(made := self.tool_bar.widgetForAction(self.actions[name]), QToolButton):
                made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.context = QMenu(window)
        for name in (
            "Add",
            "Rename",
            "Cut",
            "Copy",
            "Paste",
            "Duplicate",
            "Delete",
            "",
            "Earlier",
            "Later",
            "Wrap in Loop",
            "",
            "Open Library",
            "Copy into Model",
            "",
            "Make Transfers Explicit",
        ):
            self.context.addActions([self.actions[name]]) if name else self.context.addSeparator()

    def enable(self, has_model: bool) -> None:
        for each in self._need_model:
            each.setEnabled(has_model)

    def add(
        self,
        menu: str,
        title: str,
        run: Callable[[], object],
        *keys: str,
        icon: str = "",
        after: str = "",
        context: bool = False,
        tool_bar: bool = False,
    ) -> QAction:
        """For a feature's own module. The action stands behind the one named `after`, or else at the end."""
        action = self._add(self.menus[menu], title, run, *keys)
        action.setEnabled(self.window.has_model)
        if icon:
            action.setIcon(symbol(icon))
        for holder, is_wanted in (
            (self.menus[menu], True),
            (self.context, context),
            (self.tool_bar, tool_bar),
        ):
            if is_wanted:
                _insert_after(holder, action, self.actions[after] if after else None)
        return action

    def _menu(self, title: str) -> QMenu:
        menu = self.menus[title.replace("&", "")] = self.window.menuBar().addMenu(title)
        return menu

    def _add(
        self, menu: QMenu, title: str, run: Callable[[], object], *keys: str | _Standard, always: bool = False
    ) -> QAction:
        name = title.replace("&", "").removesuffix("…")
        action = self.actions[name] = menu.addAction(title)
        action.setIconText(name)
        if name in ACTION_ICONS:
            action.setIcon(symbol(ACTION_ICONS[name]))
        bindings = [
            b
            for key in keys
            for b in ([QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key))
        ]
        action.setShortcuts(list({each.toString(): each for each in bindings}.values()))
        if shortcut := action.shortcut().toString(QKeySequence.SequenceFormat.NativeText):
            action.setToolTip(f"{name} ({shortcut})")
        action.triggered.connect(lambda: self.window.perform(run))
        if not always:
            self._need_model.append(action)
        return action

    def _file(self) -> None:
        filing, exports, menu = (
            self.window.filing,
            self.window.exports,
            self._menu("&File"),
        )
        self._add(menu, "&New", filing.new, _Standard.New, always=True)
        self._add(menu, "&Open…", filing.ask_and_open, _Standard.Open, always=True)
        recent = menu.addMenu("Open &Recent")

        def list_recent() -> None:
            recent.clear()
            for path in filing.recent():
                recent.addAction(literal(str(path))).triggered.connect(partial(filing.open, path))

        recent.aboutToShow.connect(list_recent)
        examples = menu.addMenu("Open &Example")
        for name in example_paths():
            self._add(examples, name, partial(filing.open_example, name), always=True)
        self._add(menu, "&Import C or CUDA…", self.window.porting.ask_and_import, "Ctrl+I", always=True)
        menu.addSeparator()
        self._add(menu, "&Save", filing.save, _Standard.Save)
        self._add(menu, "Save &As…", filing.ask_and_save, "Ctrl+Shift+S")
        self._add(menu, "Export &Code…", exports.ask_and_export_code, "Ctrl+E")
        self._add(menu, "S&ync from Code…", exports.round_trip.ask_and_sync)
        self._add(menu, "Export &Diagram…", exports.ask_and_export_diagram, "Ctrl+Shift+E")
        menu.addSeparator()
        self._add(menu, "&Quit", self.window.close, "Ctrl+Q", always=True)

    def _edit(self) -> None:
        window, commands, menu = self.window, self.window.commands, self._menu("&Edit")
        stack = window.session.undo_stack
        undo = self._add(menu, "&Undo", stack.undo, _Standard.Undo, always=True)
        redo = self._add(menu, "&Redo", stack.redo, _Standard.Redo, "Ctrl+Shift+Z", "Ctrl+Y", always=True)
        for action, can, text in (
            (undo, stack.canUndoChanged, stack.undoTextChanged),
            (redo, stack.canRedoChanged, stack.redoTextChanged),
        ):
            action.setEnabled(False)
            can.connect(action.setEnabled)
            text.connect(partial(_retitle, action, action.text()))
        menu.addSeparator()
        self._add(menu, "Cu&t", commands.cut, _Standard.Cut)
        self._add(menu, "&Copy", commands.copy, _Standard.Copy)
        self._add(menu, "&Paste", commands.paste, _Standard.Paste)
        self._add(menu, "Dup&licate", commands.duplicate, "Ctrl+D")
        self._add(menu, "&Delete", commands.delete, "Del", "Backspace")
        self._add(menu, "Re&name", window.rename, "F2")
        menu.addSeparator()
        self._add(menu, "Select &All", commands.select_all, _Standard.SelectAll)
        self._add(menu, "&Find…", window.find_element, _Standard.Find)

    def _model(self) -> None:
        window, commands, menu = self.window, self.window.commands, self._menu("&Model")
        add = self._add(menu, "&Add…", window.quick_add, "Space")
        add.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        window.canvas.addAction(add)
        self._add(menu, "&Earlier", partial(commands.shift, -1), "Alt+Up")
        self._add(menu, "&Later", partial(commands.shift, 1), "Alt+Down")
        self._add(menu, "&Into Loop or Branch", partial(commands.nest, inwards=True), "Alt+Right")
        self._add(menu, "&Out of Loop or Branch", partial(commands.nest, inwards=False), "Alt+Left")
        self._add(menu, "&Wrap in Loop", partial(commands.wrap, partial(mm.Loop, count="10")), "Ctrl+L")
        self._add(menu, "Wrap in &Branch", partial(commands.wrap, partial(mm.Branch, condition="true")))
        menu.addSeparator()
        self._add(menu, "&Use Library…", window.libraries.ask_and_use)
        self._add(menu, "Open &Library", window.libraries.open_library)
        self._add(menu, "&Copy into Model", window.libraries.copy_into_model)
        menu.addSeparator()
        self._add(menu, "Make &Transfers Explicit", window.make_explicit, "Ctrl+T")
        self._add(menu, "Edit Tem&plates…", window.edit_templates)
        self._add(menu, "Quick &Fix", window.problems.fix, "Ctrl+.")

    def _run(self) -> None:
        window, menu = self.window, self._menu("&Run")
        self._add(menu, "&Run", window.run, "F5", "Ctrl+R")
        stop = self._add(menu, "&Stop", window.run_panel.client.stop, "Shift+F5", always=True)
        stop.setEnabled(False)
        window.run_panel.running_changed.connect(stop.setEnabled)
        menu.addSeparator()
        sanitize, profile = window.run_panel.sanitize, window.run_panel.profile
        whole = menu.addAction("Saniti&ze Whole Runs")
        whole.setCheckable(True)
        whole.triggered.connect(lambda is_on: sanitize.setCurrentText("all" if is_on else "auto"))
        sanitize.currentTextChanged.connect(lambda text: whole.setChecked(text == "all"))
        profiled = menu.addAction("Pr&ofile Runs")
        profiled.setCheckable(True)
        profiled.toggled.connect(profile.setChecked)
        profile.toggled.connect(profiled.setChecked)

    def _view(self) -> None:
        window, canvas, menu = self.window, self.window.canvas, self._menu("&View")
        self._add(menu, "Zoom &In", partial(canvas.zoom, 1.25), _Standard.ZoomIn, "Ctrl+=")
        self._add(menu, "Zoom &Out", partial(canvas.zoom, 0.8), _Standard.ZoomOut)
        self._add(menu, "Zoom to &Fit", canvas.fit, "Ctrl+0")
        menu.addSeparator()
        self._add(menu, "Automatic &Layout", canvas.lay_out, "Ctrl+Shift+L")
        self._add(menu, "F&old All", canvas.fold_all, "Ctrl+Alt+[")
        self._add(menu, "&Unfold All", canvas.unfold_all, "Ctrl+Alt+]")
        for title, setting in (
            ("&Bodies on Steps", "bodies"),
            ("&Snap to Grid", "snap"),
            ("&Minimap", "minimap"),
        ):
            toggle = self._add(menu, title, partial(window.toggle, setting), always=True)
            toggle.setCheckable(True)
            toggle.setChecked(window.is_on(setting))
        themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
        for name in ("system", "light", "dark"):
            choice = group.addAction(
                self._add(themes, name.capitalize(), partial(window.choose_theme, name), always=True)
            )
            choice.setCheckable(True)
            choice.setChecked(name == window.theme_name)
        menu.addSeparator()
        self._add(menu, "&Diagram", canvas.setFocus, "Ctrl+1")
        for name, dock in window.docks.items():
            go_there = self._add(menu, name, partial(window.show_dock, name, focus=True), dock.panel.keys)
            go_there.setIcon(symbol(dock.panel.icon))
        self._add(menu, "Back to the Calling Routine", window.go_back, "Ctrl+[")
        self._add(menu, "&Reset Panels", window.panels.reset)

    def _help(self) -> None:
        menu = self._menu("&Help")
        self._add(menu, "&Manual", partial(self.window.show_manual, "editor"), "F1", always=True)
        self._add(menu, "&Tutorial", partial(self.window.show_manual, "tutorial"), always=True)
        self._add(menu, "Mouse and &Keys", partial(self.window.show_manual, "editor", "editing"), always=True)
        menu.addSeparator()
        about = f"mdd-gpu {__version__}, under the MIT licence. It uses Qt through PySide6, under the LGPL."
        self._add(menu, "&About", partial(message_box, self.window, about, informs=True), always=True)


def _insert_after(holder: QWidget, action: QAction, neighbour: QAction | None) -> None:
    holder.addAction(action)
    actions = holder.actions()
    if neighbour and neighbour in actions[:-2]:
        holder.insertAction(actions[actions.index(neighbour) + 1], action)


def _retitle(action: QAction, verb: str, what: str) -> None:
    action.setText(f"{verb} {what}".strip())
