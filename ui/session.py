"""The model that is open, and everything that the views share: undo, the selection and the latest checks."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.splits import Manner
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.layout import Places
from mdd_gpu.model.libraries.uses import with_libraries
from mdd_gpu.model.relinking import move, relink
from mdd_gpu.model.tree import enclosing
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.targets import DEFAULT_TARGET, target_names, template_folders
from mdd_gpu.ui.drafts import TextDraft
from mdd_gpu.ui.editing.transaction import (
    Assignment,
    Membership,
    Operation,
    Placement,
    RefusedError,
    Transaction,
)
from mdd_gpu.ui.snapshots import Exposure, Snapshot
from mdd_gpu.ui.workers.clients import AnalystClient
from mdd_gpu.ui.workers.messages import Answer, Question, RunReport

T = TypeVar("T")
_PAUSE_MILLISECONDS = 200  # after the last edit, before the checks start
_TYPING_SECONDS = 2.0  # keys that come sooner after each other are undone together


class Probe(NamedTuple):
    """A point on a buffer's lane, whose values the user wants to see."""

    buffer: mm.Buffer
    after: mm.Step | None  # None is the start of the routine


class _Command(QUndoCommand):
    def __init__(self, session: Session, title: str, operations: list[Operation], typing: bool) -> None:
        super().__init__(title.replace("&", "&&"))
        self.session = session
        self.operations = operations
        self.typing = typing
        self.time = time.monotonic()
        self.is_applied = True

    def id(self) -> int:
        return 1 if self.typing else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        assert isinstance(other, _Command)
        ours, theirs = self.operations[0], other.operations[0]
        if not (isinstance(ours, Assignment) and isinstance(theirs, Assignment)):
            return False
        if (ours.element, ours.feature) != (
            theirs.element,
            theirs.feature,
        ) or other.time - self.time > _TYPING_SECONDS:
            return False
        ours.new, self.time = theirs.new, other.time
        return True

    def redo(self) -> None:
        for operation in () if self.is_applied else self.operations:
            operation.apply(True)
        self.is_applied = True
        self.session.announce(self.operations)

    def undo(self) -> None:
        for operation in reversed(self.operations):
            operation.apply(False)
        self.is_applied = False
        self.session.announce(self.operations)


class Session(QObject):
    opened = Signal()
    changed = Signal(bool)  # whether nothing but prose or code changed
    routine_shown = Signal()
    selected = Signal()
    analysed = Signal()
    refused = Signal(str)
    target_chosen = Signal(str)
    probed = Signal()
    drafted = Signal()  # text has changed that is not in the model

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.application = mm.Application()
        self.places: Places = {}
        self.path: Path | None = None
        self.undo_stack = QUndoStack(self)
        self.trail: list[mm.Routine] = []  # the routine on the canvas, after those that called it
        self.selection: list[mm.Element] = []
        self.probe: Probe | None = None
        # For `changed`: the elements whose own features or lists have changed. None if any may have.
        self.touched: set[mm.Element] | None = None
        self.targets = target_names()
        self.target = DEFAULT_TARGET
        self.on_ranks: Manner | None = None  # the way of splitting that the diagram shows
        self.text_draft: TextDraft | None = None
        self.template_drafts: dict[Path, str] = {}
        self._origin_watchers: set[object] = set()
        # What the Run panel has for each parameter and input.
        self.run_entries: dict[mm.Element, str] = {}
        self.answer = self._answer_alone = Answer()
        self._from_run = RunReport()
        self.answered_for = Snapshot()
        self.exposure = Exposure(self.application)
        self._asked_for = Snapshot()
        self._must_ask = False
        self._watched_kernel: mm.Kernel | None = None
        self._waiting: list[Callable[[], object]] = []
        self.analyst = AnalystClient(self)
        self.analyst.answered.connect(self._receive)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._ask)

    def open(self, application: mm.Application, places: Places, path: Path | None) -> None:
        self.run_entries.clear()
        self.application, self.places, self.path = application, places, path
        move(application, path)
        self.text_draft = None
        self.template_drafts.clear()
        self.undo_stack.clear()
        self.trail, self.selection = list(application.routines)[:1], []
        self.probe = None
        self._answer_alone, self._from_run = Answer(), RunReport()
        self.answer, self.answered_for, self._waiting = Answer(), Snapshot(), []
        self.exposure = Exposure(application)
        try:
            self.targets = target_names(template_folders(path))
        except MddError:  # which the checks report
            self.targets = target_names()
        self.target = self.target if self.target in self.targets else DEFAULT_TARGET
        self.opened.emit()
        self.routine_shown.emit()
        self.selected.emit()
        self.analysed.emit()
        self.analyse(now=True)

    def close(self) -> None:
        self._pause.stop()
        self.analyst.close()

    # Editing

    def edit(self, title: str, action: Callable[[Transaction], T], *, typing: bool = False) -> T | None:
        """Does `action` as one step of undo. If it fails, nothing of it stays."""
        transaction = Transaction(self.application, self.places)
        try:
            result = action(transaction)
        except RefusedError as refusal:
            transaction.roll_back()
            self.refused.emit(str(refusal))
            return None
        except BaseException:
            transaction.roll_back()
            raise
        if transaction.operations:
            self.undo_stack.push(_Command(self, title, transaction.operations, typing))
        return result

    def announce(self, operations: list[Operation]) -> None:
        touched = {
            operation.owner if isinstance(operation, Membership) else operation.element
            for operation in operations
            if not isinstance(operation, Placement)
        }
        if touched:
            self.exposure, self._from_run = Exposure(self.application), RunReport()
            if not all(map(_changes_only_text, operations)):
                self._relink()
            self.analyse()
        relinks = any(map(_changes_an_import, operations))  # which can change any reference
        self._show_changes(
            only_text=all(map(_changes_only_text, operations)), touched=None if relinks else touched
        )

    def keep_text_draft(self, draft: TextDraft | None) -> None:
        self.text_draft = draft
        self.drafted.emit()

    def keep_template_draft(self, file: Path, text: str | None) -> None:
        if text is None:
            self.template_drafts.pop(file, None)
        else:
            self.template_drafts[file] = text
        self.drafted.emit()
        self.analyse()

    def reread_libraries(self) -> None:
        self._relink(reread=True)
        self.exposure, self._from_run = Exposure(self.application), RunReport()
        self.analyse()
        self._show_changes(only_text=False)

    def note_move(self, path: Path) -> None:
        """The model has been saved there, which may have changed the paths of its imports."""
        has_moved, self.path = path != self.path, path
        if has_moved and len(self.application.imports):
            self.exposure = Exposure(self.application)
            self._show_changes(only_text=False)

    def _relink(self, *, reread: bool = False) -> None:
        if replaced := relink(self.application, reread=reread):
            self.places.update({new: self.places[old] for old, new in replaced.items() if old in self.places})
            QTimer.singleShot(0, self, self._forget_edits)  # they are about elements that are gone

    def _forget_edits(self) -> None:
        was_clean = self.undo_stack.isClean()
        self.undo_stack.clear()
        if not was_clean:
            self.undo_stack.resetClean()

    def _show_changes(self, *, only_text: bool, touched: set[mm.Element] | None = None) -> None:
        self.touched = touched
        routine, selection = self.routine, self.selection
        self.trail = [each for each in self.trail if self.holds(each)] or list(self.application.routines)[:1]
        self.selection = [each for each in selection if self.holds(each)]
        if self.probe and not all(self.holds(each) for each in self.probe if each):
            self.look_at(None)
        if self.routine is not routine:
            self.routine_shown.emit()
        self.changed.emit(only_text)
        if self.selection != selection:
            self.selected.emit()

    def holds(self, element: mm.Element) -> bool:
        """Whether it is in the model, or in one of its libraries."""
        root = enclosing(element, mm.Application)
        return root is self.application or root in with_libraries(self.application)

    # What is shown

    @property
    def routine(self) -> mm.Routine | None:
        return self.trail[-1] if self.trail else None

    def show_routine(self, routine: mm.Routine, *, called: bool = False) -> None:
        if routine is self.routine:
            return
        if routine in self.trail:
            del self.trail[self.trail.index(routine) + 1 :]
        else:
            self.trail = [*self.trail, routine] if called else [routine]
        self.routine_shown.emit()
        self.select([])
        self.analyse(now=True)

    def select(self, elements: Iterable[mm.Element]) -> None:
        chosen = [element for element in dict.fromkeys(elements) if self.holds(element)]
        if chosen and (routine := enclosing(chosen[0], mm.Routine)):
            self.show_routine(routine)
        if chosen != self.selection:
            self.selection = chosen
            self.selected.emit()

    def look_at(self, probe: Probe | None) -> None:
        self.probe = probe
        self.probed.emit()

    def entered(self, elements: Iterable[mm.Named]) -> dict[str, str]:
        """By name, what the Run panel has for these parameters or inputs."""
        texts = {each.name: self.run_entries.get(each, "").strip() for each in elements}
        return {name: text for name, text in texts.items() if text}

    def choose_target(self, target: str) -> None:
        if target != self.target:
            self.target = target
            self.target_chosen.emit(target)
            self.analyse(now=True)

    def choose_ranks(self, on_ranks: Manner | None) -> None:
        if on_ranks != self.on_ranks:
            self.on_ranks = on_ranks
            self.analyse(now=True)

    def watch_kernel(self, kernel: mm.Kernel | None) -> None:
        if kernel is not self._watched_kernel:
            self._watched_kernel = kernel
            if kernel:
                self.analyse()

    def watch_origins(self, view: object, *, is_watching: bool) -> None:
        if not is_watching:
            self._origin_watchers.discard(view)
            return
        self._origin_watchers.add(view)
        if not self.answer.origins:
            self.analyse(now=True)

    # Checks and code, in the background

    def snapshot(self) -> Snapshot:
        return self.exposure.finish()

    @property
    def is_current(self) -> bool:
        """Whether `answer` is about the model as it is now."""
        return not (self._must_ask or self.analyst.busy)

    def when_current(self, action: Callable[[], object]) -> None:
        if self.is_current:
            action()
        else:
            self._waiting.append(action)
            self._ask()

    def analyse(self, *, now: bool = False) -> None:
        self._must_ask = True
        self._pause.start(0 if now else _PAUSE_MILLISECONDS)

    def _ask(self) -> None:
        if self.analyst.busy or not self._must_ask:
            return
        if not self.exposure.advance():
            self._pause.start(0)
            return
        self._must_ask = False
        asked = self._asked_for = self.snapshot()
        routine, kernel = (
            asked.keys.get(each, "") if each else "" for each in (self.routine, self._watched_kernel)
        )
        settings = self.entered(self.routine.parameters if self.routine else ())
        self.analyst.ask(
            Question(
                asked.content,
                self.path,
                self.target,
                routine,
                kernel,
                settings,
                self.template_drafts,
                wants_origins=bool(self._origin_watchers),
                on_ranks=self.on_ranks,
            )
        )

    def _receive(self, answer: Answer) -> None:
        if self.application in self._asked_for.keys:
            self._answer_alone = answer
            self.answer, self.answered_for = self._with_run(answer), self._asked_for
            self.analysed.emit()
        if self._must_ask and not self._pause.isActive():
            self._ask()
        while self._waiting and self.is_current:
            self._waiting.pop(0)()

    def report_run(self, report: RunReport) -> None:
        """Shows a run's findings among the problems, and its profile, until the next edit or run."""
        self._from_run = report
        self.answer = self._with_run(self._answer_alone)
        self.analysed.emit()

    def _with_run(self, answer: Answer) -> Answer:
        diagnostics = tuple(dict.fromkeys([*self._from_run.diagnostics, *answer.diagnostics]))
        return replace(answer, diagnostics=diagnostics, figures=self._from_run.figures)

    def element_for(self, key: str) -> mm.Element | None:
        """The element that the latest answer means, if it is still in the model."""
        element = self.answered_for.elements.get(key)
        return element if element and self.holds(element) else None


def _changes_an_import(operation: Operation) -> bool:
    return isinstance(operation.element, mm.Import)


def _changes_only_text(operation: Operation) -> bool:
    if not isinstance(operation, Assignment):
        return False
    feature = reflect.features(type(operation.element)).get(operation.feature)
    return feature is not None and feature.multiline
