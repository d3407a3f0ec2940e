"""The widget for all code: its keys and commands. While it has the focus, the diagram gets none of them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QKeyCombination, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QMouseEvent, QTextCursor
from PySide6.QtWidgets import QMenu

from mdd_gpu.ui.panels.code_view import CodeView
from mdd_gpu.ui.text import colouring, lines
from mdd_gpu.ui.text.completion import Completion, line_so_far
from mdd_gpu.ui.widgets import is_undo_shortcut

_Key, _Modifier = Qt.Key, Qt.KeyboardModifier
# Those of the window that stay in force: files, runs, help, the quick fix, and the way to other panels.
_WINDOW_KEYS = frozenset(
    [f"Ctrl+{key}" for key in "NOISEQR.123456789"]
    + [f"Ctrl+Shift+{key}" for key in "SEIDPT"]
    + [f"{held}F{number}" for held in ("", "Shift+", "Ctrl+") for number in (1, 4, 5, 6, 7, 8, 9, 10, 11)]
)


def _keys_of(event: QKeyEvent) -> str:
    """Some keyboards need Shift for a digit or a sign, so there it does not count."""
    held = event.modifiers() & ~_Modifier.KeypadModifier
    if _Key.Key_Period <= event.key() <= _Key.Key_9:
        held &= ~_Modifier.ShiftModifier
    return QKeySequence(QKeyCombination(held, _Key(event.key()))).toString()


class CodeText(CodeView):
    """Undo is the window's, unless the text keeps a history of its own and there is something in it."""

    edited = Signal()  # by the user

    def __init__(self, name: str = "", language: colouring.Language = colouring.C) -> None:
        super().__init__(language)
        self.setAccessibleName(name)
        self.setUndoRedoEnabled(False)
        self.completion = Completion(self)
        self.go_to_definition: Callable[[], object] | None = None
        self.go_back: Callable[[], object] | None = None
        self._known = ""
        self._is_loading = False
        self.textChanged.connect(self._note_change)

    @property
    def code(self) -> str:
        return lines.text_of(self.document())

    def setReadOnly(self, is_read_only: bool) -> None:
        super().setReadOnly(is_read_only)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )

    def show_text(self, text: str) -> None:
        """Another text, from its start."""
        self._load(partial(self.setPlainText, text))

    def update_text(self, text: str) -> None:
        """A new version of the text. The cursor and the view stay on their lines."""
        cursor, bars = self.textCursor(), (self.verticalScrollBar(), self.horizontalScrollBar())
        line, column, scrolled = cursor.blockNumber(), cursor.positionInBlock(), [b.value() for b in bars]
        if text != self._known:
            self._load(partial(lines.replace_difference, self.document(), text))
            self.setTextCursor(lines.cursor_at(self.document(), line + 1, column + 1))
            for bar, value in zip(bars, scrolled, strict=True):
                bar.setValue(value)

    def _load(self, change: Callable[[], object]) -> None:
        self._is_loading = True
        change()
        self._is_loading = False
        self._known = self.code
        self.find_bar.refresh()

    def _note_change(self) -> None:
        if (
            self._is_loading or self.isReadOnly() or (code := self.code) == self._known
        ):  # colouring is a change too
            return
        self._known = code
        self.find_bar.refresh()
        self.edited.emit()

    def go_to(self, line: int, column: int = 1) -> None:
        """Scrolls only if the line is out of view, and then leaves room for what follows it."""
        in_view = [block.blockNumber() + 1 for block, _ in self.visible_blocks()][:-1]
        self.setTextCursor(lines.cursor_at(self.document(), line, column))
        if line not in in_view:
            self.verticalScrollBar().setValue(line - 4)

    # Commands

    def _commands(self) -> dict[str, tuple[str, Callable[[], object]]]:
        """By their keys. One with no title is not in the menu."""
        bar, comment = self.find_bar, self.highlighter.language.line_comment
        commands: dict[str, tuple[str, Callable[[], object]]] = {
            "Ctrl+F": ("Find…", partial(bar.start, replacing=False)),
            "F3": ("", bar.step),
            "Shift+F3": ("", partial(bar.step, backwards=True)),
            "Esc": ("", bar.dismiss),
            "Ctrl+L": ("", partial(self._change, lines.whole_lines)),
            "Ctrl+Tab": ("", self.window().focusNextChild),
        }
        if self.go_to_definition:
            commands["F12"] = ("Go to Definition", self.go_to_definition)
        if self.go_back:
            commands["Alt+Left"] = ("", self.go_back)
        if self.isReadOnly():
            return commands
        return commands | {
            "Ctrl+H": ("Replace…", partial(bar.start, replacing=True)),
            "Ctrl+/": ("Toggle Comment", partial(self._change, lambda c: lines.toggle_comment(c, *comment))),
            "Ctrl+D": ("Duplicate Lines", partial(self._change, lines.duplicate)),
            "Alt+Up": ("Move Lines Up", partial(self._change, partial(lines.move, up=True))),
            "Alt+Down": ("Move Lines Down", partial(self._change, partial(lines.move, up=False))),
            "Ctrl+Space": ("Complete", self.completion.offer),
            "Tab": ("", self._indent),
            **dict.fromkeys(
                ("Backtab", "Shift+Backtab", "Shift+Tab"), ("", partial(self._change, lines.outdent))
            ),
            **dict.fromkeys(("Return", "Enter", "Shift+Return", "Shift+Enter"), ("", self._break_line)),
        }

    def _change(self, edit: Callable[[QTextCursor], QTextCursor]) -> None:
        self.setTextCursor(edit(self.textCursor()))

    def _indent(self) -> None:
        if self.textCursor().hasSelection():
            self._change(lines.indent)
        else:
            self.insertPlainText(lines.INDENT)

    def _break_line(self) -> None:
        line = line_so_far(self)
        deeper = lines.INDENT if line.rstrip().endswith("{") else ""
        self.insertPlainText(f"\n{lines.margin_of(line)}{deeper}")
        self.ensureCursorVisible()

    def _leaves_to_window(self, event: QKeyEvent) -> bool:
        if is_undo_shortcut(event) or _keys_of(event) in ("Ctrl+Y", "Ctrl+Shift+Z"):
            is_undo, document = event.matches(QKeySequence.StandardKey.Undo), self.document()
            return not (document.isUndoAvailable() if is_undo else document.isRedoAvailable())
        opens_menu = event.modifiers() == _Modifier.AltModifier and _Key.Key_A <= event.key() <= _Key.Key_Z
        return opens_menu or _keys_of(event) in _WINDOW_KEYS

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            event.setAccepted(not self._leaves_to_window(event))
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.completion.takes(event):
            return
        if command := self._commands().get(_keys_of(event)):
            self.completion.choices.hide()
            command[1]()
            return
        if event.text() == "}" and not self.isReadOnly() and not line_so_far(self).strip():
            self._change(lines.outdent)
        super().keyPressEvent(event)
        event.accept()  # or a dialog around it would act on the key
        if event.text() or event.key() in (_Key.Key_Left, _Key.Key_Right):
            self.completion.follow(event.text(), self.highlighter.language.line_comment[0].strip())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        is_click = event.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection()
        if is_click and event.modifiers() == _Modifier.ControlModifier and self.go_to_definition:
            self.go_to_definition()

    def context_menu(self) -> QMenu:
        menu = self.createStandardContextMenu()
        for action in menu.actions():
            if action.objectName() in ("edit-undo", "edit-redo") and not self.isUndoRedoEnabled():
                menu.removeAction(action)
        menu.addSeparator()
        for keys, (title, command) in self._commands().items():
            if title:
                shown = QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
                menu.addAction(f"{title}\t{shown}").triggered.connect(lambda _=False, run=command: run())
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if not self.textCursor().hasSelection() and event.reason() == QContextMenuEvent.Reason.Mouse:
            self.setTextCursor(self.cursorForPosition(event.pos()))
        menu = self.context_menu()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(event.globalPos())
