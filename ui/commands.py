"""What the menus do to the model and the selection."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QMimeData, QPointF, QSettings
from PySide6.QtWidgets import QApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.model.layout import Place
from mdd_gpu.model.tree import enclosing, siblings
from mdd_gpu.ui.diagram.scene import Diagram
from mdd_gpu.ui.editing import catalogue, clipboard, fixes, queries, structure
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction
from mdd_gpu.ui.nearby_libraries import NearbyLibraries
from mdd_gpu.ui.session import Session


class Commands:
    def __init__(self, session: Session, diagram: Diagram, settings: QSettings) -> None:
        self.session = session
        self.nearby = NearbyLibraries(session, settings)
        self.diagram = diagram
        self._gap: Slot | None = None  # where steps were cut, until the next change
        session.changed.connect(self._forget_gap)
        session.routine_shown.connect(self._forget_gap)

    def _forget_gap(self) -> None:
        self._gap = None

    def entries(self) -> Iterator[catalogue.Entry]:
        return catalogue.entries(self.session.application, self.session.routine, self.nearby.models())

    def selected_steps(self) -> list[mm.Step]:
        """The selected steps, in program order."""
        chosen = set(queries.outermost(self.session.selection))
        return (
            [step for step in queries.steps_in(self.session.routine) if step in chosen]
            if self.session.routine
            else []
        )

    def _slot(self) -> Slot | None:
        """Where a new step goes: after the selected one, where steps were just cut, or else at the end."""
        if steps := self.selected_steps():
            return queries.slot_of(steps[-1], after=True)
        return self._gap or (Slot(self.session.routine, "steps") if self.session.routine else None)

    def add(self, entry: catalogue.Entry, at: QPointF | None = None) -> mm.Element | None:
        steps = self.selected_steps()

        def create(edit: Transaction) -> mm.Element:
            if self.session.routine is None:
                slot = Slot(structure.add_member(edit, edit.application, "routines"), "steps")
                if entry.title == "Routine":
                    return slot.owner
            elif at is not None:
                slot = self.diagram.geometry.slot_at(at.y())
            elif len(steps) == 1 and (arms := queries.step_lists(steps[0])):
                slot = Slot(steps[0], arms[0])
            else:
                slot = self._slot() or Slot(self.session.routine, "steps")
            element = entry.create(edit, slot)
            if at is not None and isinstance(element, mm.Note):
                edit.place(element, Place(round(at.x()), round(at.y())))
            return element

        if element := self.session.edit(f"Add {entry.title}", create):
            self.session.select([element])
        return element

    def delete(self) -> None:
        self.session.edit("Delete", lambda edit: structure.delete(edit, self.session.selection))

    def _copied(self) -> bytes | None:
        session = self.session
        if not any(map(clipboard.can_copy, session.selection)):
            return None
        model = enclosing(session.selection[0], mm.Application) or session.application  # or a library
        return clipboard.copy(model, session.routine, session.selection)

    def copy(self) -> None:
        if content := self._copied():
            data = QMimeData()
            data.setData(clipboard.MIME_TYPE, content)
            QApplication.clipboard().setMimeData(data)

    def cut(self) -> None:
        self.copy()
        gap = self._slot()
        self.session.edit(
            "Cut", lambda edit: structure.delete(edit, filter(clipboard.can_copy, self.session.selection))
        )
        if gap and self.session.holds(gap.before or gap.owner):
            self._gap = gap

    def paste(self) -> None:
        data = QApplication.clipboard().mimeData()
        if data and data.hasFormat(clipboard.MIME_TYPE):
            self._paste("Paste", bytes(data.data(clipboard.MIME_TYPE).data()))

    def duplicate(self) -> None:
        if content := self._copied():
            self._paste("Duplicate", content)

    def _paste(self, title: str, content: bytes) -> None:
        if pasted := self.session.edit(title, lambda edit: clipboard.paste(edit, content, self._slot())):
            self.session.select(pasted)

    def select_all(self) -> None:
        self.session.select(self.diagram.geometry.nodes)

    def shift(self, offset: int) -> None:
        """Moves the selected steps, ports, fields or routines earlier or later in their lists."""
        chosen = [each for each in queries.outermost(self.session.selection) if each.eContainer()]

        def move(edit: Transaction) -> None:
            for element in sorted(chosen, key=lambda each: -offset * siblings(each).index(each)):
                members = list(siblings(element))
                index = members.index(element) + offset
                if 0 <= index < len(members) and members[index] not in chosen:
                    structure.shift(edit, element, offset)

        self.session.edit("Reorder", move)

    def nest(self, *, inwards: bool) -> None:
        move = structure.indent if inwards else structure.outdent
        self.session.edit("Reorder", lambda edit: move(edit, self.selected_steps()))

    def wrap(self, make: Callable[[], mm.Step]) -> None:
        """Puts the selected steps into a new loop or branch."""
        container = make()
        self.session.edit("Wrap", lambda edit: structure.wrap(edit, self.selected_steps(), container))
        if self.session.holds(container):
            self.session.select([container])

    def make_explicit(self) -> None:
        if routine := self.session.routine:
            self.session.when_current(partial(self._make_explicit, routine))

    def _make_explicit(self, routine: mm.Routine) -> None:
        session = self.session

        def apply(edit: Transaction) -> None:
            culprits = (
                session.element_for(each.element)
                for each in session.answer.diagnostics
                if each.severity == "error"
            )
            if any(each is None or enclosing(each, mm.Routine) is routine for each in culprits):
                raise RefusedError("Fix the routine's errors first: its copies depend on them.")
            fixes.make_explicit(edit, routine, session.answer.traffic, session.answered_for.elements)

        if routine is session.routine:
            session.edit("Make transfers explicit", apply)
