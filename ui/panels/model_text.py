"""The Text panel: the model in its notation, in step with the diagram both ways.

What is typed is the session's `text_draft` until it has reached the model. While there is a draft, nothing
replaces the text; what the diagram has changed meanwhile is merged with it once it can be read.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.types import TYPES
from mdd_gpu.model.libraries.uses import IN_CODE, IN_STEPS, meanings
from mdd_gpu.model.tree import enclosing
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.drafts import TextDraft
from mdd_gpu.ui.panels.code_text import CodeText
from mdd_gpu.ui.panels.code_view import Problem
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.text import colouring, definitions, lines
from mdd_gpu.ui.text.applying import apply_text
from mdd_gpu.ui.text.reading import Reading, merged, read, written_out
from mdd_gpu.ui.widgets import Banner, column

_TYPING_PAUSE = 500  # milliseconds, as below
_EDIT_PAUSE = 80
_LONGEST_PAUSE = 2000
_REMEMBERED = 4  # texts from which elements can come back


class ModelText(QWidget):
    picked = Signal(object)
    stuck = Signal(bool)  # whether a mistake keeps the text from the model

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._reading: Reading | None = None  # of the text that was last in step with the model
        self._earlier: list[Reading] = []  # those with elements that typing has removed, the latest first
        self._is_behind = True  # whether the model has changed since
        self._is_acting = False
        self._cost = 0  # of the last catching up. A large model waits for a longer pause.
        self.notice = Banner()
        self.text = CodeText("The model as text", colouring.NOTATION)
        self.text.setUndoRedoEnabled(True)  # for what has not reached the model
        self.text.completion.names = self._names
        self.text.go_to_definition = self._go_to_definition
        self.text.installEventFilter(self)
        self.setLayout(column(self.text, self.notice, margin=4))
        self._apply_later, self._write_later = QTimer(self, singleShot=True), QTimer(self, singleShot=True)
        self._apply_later.timeout.connect(self._apply)
        self._write_later.timeout.connect(self._catch_up)
        self.text.edited.connect(self._keep_draft)
        self.text.cursorPositionChanged.connect(self._select_at_cursor)
        session.opened.connect(self._start)
        session.changed.connect(self._follow_edit)
        session.selected.connect(self._show_selection)
        session.routine_shown.connect(self._show_selection)
        session.analysed.connect(self._show_checks)

    @contextmanager
    def _acting(self) -> Iterator[None]:
        """What comes back from our own changes is no news."""
        was_acting, self._is_acting = self._is_acting, True
        try:
            yield
        finally:
            self._is_acting = was_acting

    @property
    def _in_step(self) -> Reading | None:
        return None if self._is_behind or self.session.text_draft else self._reading

    def showEvent(self, _event: QShowEvent) -> None:
        self._catch_up()
        self._show_selection()
        self._show_checks()

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut and not self.text.completion.choices.isVisible():
            self.commit()
        elif event.type() == QEvent.Type.FocusIn:
            self._catch_up()
        return False

    # From the model to the text

    def _start(self) -> None:
        self._apply_later.stop()
        self._reading, self._earlier, self._is_behind = None, [], True
        self.notice.hide()
        self.stuck.emit(False)
        with self._acting():
            self.text.show_text("")
        self._write_later.start(0)

    def show_draft(self) -> None:
        """That of the session, which has come from a file."""
        if draft := self.session.text_draft:
            with self._acting():
                self.text.show_text(draft.text)
            self._apply()

    def _follow_edit(self) -> None:
        if self._is_acting or self.session.touched == set():
            return
        self._is_behind = True
        if self.isVisible():
            self._write_later.start(
                0 if self.text.hasFocus() else min(_EDIT_PAUSE + 4 * self._cost, _LONGEST_PAUSE)
            )

    def _catch_up(self) -> None:
        if not self._is_behind or self.session.text_draft or not self.isVisible():
            return
        started = time.process_time()
        try:
            reading = written_out(self.session.application, self.session.path)
        except MddError as error:
            self.text.setEnabled(False)
            self.notice.ask(f"This model cannot be edited as text: {error.diagnostics[0].message}.", {})
            return
        is_first, self._earlier = self._reading is None, []
        self._take(reading)
        self.text.document().clearUndoRedoStacks()
        self._show_selection(scrolls=is_first or not self.text.hasFocus())
        self._cost = round((time.process_time() - started) * 1000)

    def _take(self, reading: Reading) -> None:
        self._reading, self._is_behind = reading, False
        self.notice.hide()
        self.stuck.emit(False)
        self.text.setEnabled(True)
        with self._acting():
            self.text.update_text(reading.text)
        self.text.show_problems(())
        self._show_checks()

    def _show_checks(self) -> None:
        session, reading = self.session, self._in_step
        if reading is None or not self.isVisible() or not session.is_current:
            return
        problems = []
        for found in session.answer.diagnostics:
            element = session.element_for(found.element)
            if element and (place := reading.place_of(element, found)):
                problems.append(Problem(*place, found.message.partition(": ")[2], found.severity))
        self.text.show_problems(problems)

    def _show_selection(self, *, scrolls: bool = True) -> None:
        session, reading = self.session, self._in_step
        if reading is None or not self.isVisible():
            return
        marked = [found for found in map(reading.lines_of, session.selection) if found]
        self.text.mark_lines(marked)
        shown = marked[0] if marked else session.routine and reading.lines_of(session.routine)
        if shown and scrolls and not self._is_acting:
            line = self.text.document().findBlockByNumber(shown[0] - 1).text()
            with self._acting():
                self.text.go_to(shown[0], len(lines.margin_of(line)) + 1)

    # From the text to the model

    def _keep_draft(self) -> None:
        draft = self.session.text_draft
        base = draft.base if draft else self._reading.text if self._reading else ""
        self.session.keep_text_draft(TextDraft(self.text.code, base))
        self.text.mark_lines(())
        self._apply_later.start(min(_TYPING_PAUSE + self._cost, _LONGEST_PAUSE))

    def commit(self) -> None:
        """Gives the model what has been typed, without waiting for the pause."""
        if self._apply_later.isActive():
            self._apply()

    def _apply(self) -> None:
        self._apply_later.stop()
        session, draft = self.session, self.session.text_draft
        if draft is None:
            return
        try:
            wanted, current = read(draft.text, session.application, session.path), self._reading
            if self._is_behind or current is None:
                current, self._earlier = written_out(session.application, session.path), []
        except MddError as error:
            self._show_mistakes(error)
            return
        if current.text != draft.base:
            with suppress(MddError):  # with no base to go by, the text replaces the model, which undo has
                wanted = merged(draft.base, draft.text, current.text, session.application, session.path)
        history, edits = [current, *self._earlier], session.undo_stack.index()
        with self._acting():
            session.edit("Edit Text", lambda edit: apply_text(edit, wanted, history))
        if not set(current.in_model.values()) <= set(wanted.in_model.values()):
            self._earlier = history[:_REMEMBERED]
        session.keep_text_draft(None)
        self._take(wanted)
        if session.undo_stack.index() != edits or wanted.text != draft.text:
            self.text.document().clearUndoRedoStacks()
        self._select_at_cursor()
        self._show_selection(scrolls=False)

    def _show_mistakes(self, error: MddError) -> None:
        found = error.diagnostics
        self.text.show_problems(
            Problem(max(problem.line, 1), problem.column, problem.message) for problem in found
        )
        first = found[0]
        self.stuck.emit(True)
        self.notice.ask(
            f"Kept, but not yet in the model. Line {max(first.line, 1)}: {first.message}",
            {"Discard": self._discard},
        )

    def _discard(self) -> None:
        """Undo in the text brings it back."""
        self._take(written_out(self.session.application, self.session.path))
        self.session.keep_text_draft(None)
        self._show_selection(scrolls=False)
        self._show_checks()
        self.text.setFocus()

    def _at_cursor(self) -> mm.Element | None:
        reading = self._in_step
        return reading.element_at(len(lines.text_before(self.text.textCursor()))) if reading else None

    def _select_at_cursor(self) -> None:
        if (
            self._is_acting
            or not self.text.hasFocus()
            or self.text.code != getattr(self._in_step, "text", None)
        ):
            return
        element = self._at_cursor()
        if isinstance(element, mm.Typed | mm.FunctionPort | mm.Schedule) and not enclosing(
            element, mm.Routine
        ):
            element = element.eContainer()
        if element is None or element in self.session.selection:
            return
        with self._acting():
            if isinstance(element, mm.Routine):
                self.session.show_routine(element)
            if isinstance(element, mm.Routine | mm.Application):  # which Properties then shows
                self.session.select([])
            else:
                self.picked.emit(element)

    # Names

    def _names(self) -> list[str]:
        known = meanings(self.session.application, (*IN_STEPS, *IN_CODE))
        typed = [token.text for token in lexer.code_tokens(self.text.code) if token.kind == "name"]
        word = definitions.name_at(self.text.code, len(lines.text_before(self.text.textCursor())))
        if word and word.text in typed:
            typed.remove(word.text)
        return sorted({*known, *typed, *TYPES, *colouring.NOTATION_WORDS})

    def _go_to_definition(self) -> None:
        self.commit()
        user, reading = self._at_cursor(), self._in_step
        name = definitions.name_at(self.text.code, len(lines.text_before(self.text.textCursor())))
        if user is None or name is None or reading is None:
            return
        found = definitions.named_in_text(user, name.text)
        if found is None:
            self.session.refused.emit(f"'{name.text}' has no definition in the model.")
        elif written := reading.in_text.get(found):
            self.text.go_to(reading.document.line_of(written), reading.document.column_of(written))
        else:  # a library's
            self.picked.emit(found)
