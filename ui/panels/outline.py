"""The model as a tree. A branch is filled when it is opened, and an edit changes only the rows it must."""

from __future__ import annotations

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.libraries.uses import library_of
from mdd_gpu.model.tree import children, kind_of, label, lineage
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import has_icon, icon, plain_tip
from mdd_gpu.ui.widgets import WhenShown

_FAMILIES = {
    "device": (mm.Kernel, mm.Launch),
    "host": (mm.HostTask,),
    "buffer": (mm.Buffer,),
    "control": (mm.Step,),
    "note": (mm.Note,),
}
_MOST_SELECTED = 200


def look_of(element: mm.Element) -> str:
    """Which of the theme's icons stands for it."""
    if isinstance(element, mm.Launch) and element.kernel:
        element = element.kernel
    own = element.role.name.capitalize() if isinstance(element, mm.Buffer) else type(element).__name__
    if has_icon(own):
        return own
    return next((look for look, classes in _FAMILIES.items() if isinstance(element, classes)), "plain")


def _shown_children(element: mm.Element) -> list[mm.Element]:
    if isinstance(element, mm.Import) and (library := library_of(element)):
        element = library.application
    return [each for each in children(element) if not isinstance(each, mm.Binding | mm.Argument)]


class _Row(QTreeWidgetItem):
    def __init__(self, element: mm.Element) -> None:
        super().__init__()
        self.element = element
        self.below: list[_Row] | None = None  # until it is first opened
        self.name = ""
        self.describe()

    def describe(self) -> None:
        element = self.element
        self.name = label(element)
        text = " ".join(self.name[:100].split()) or kind_of(element)
        self.setText(0, f"else: {text}" if reflect.containing_feature(element) == "elseSteps" else text)
        self.setToolTip(0, plain_tip(f"{kind_of(element)} {self.name[:200]}"))
        self.setIcon(0, icon(look_of(element)))
        if isinstance(element, mm.Step) and element.disabled != (font := self.font(0)).strikeOut():
            font.setStrikeOut(element.disabled)
            self.setFont(0, font)
        can_open = isinstance(element, mm.HostTask) or (
            not isinstance(element, mm.BoundStep) and _shown_children(element)
        )
        policy = QTreeWidgetItem.ChildIndicatorPolicy
        self.setChildIndicatorPolicy(policy.ShowIndicator if can_open else policy.DontShowIndicator)


class Outline(QTreeWidget):
    picked = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.rows: dict[mm.Element, _Row] = {}
        self._root: _Row | None = None
        self._expanded: set[mm.Element] = set()
        self._touched: set[mm.Element] | None = None  # since the rows were last right; None for all
        self._update_later = WhenShown(self, self._update)
        self.setAccessibleName("Model")
        self.setProperty("flat", True)
        self.setHeaderHidden(True)
        self.setIndentation(12)
        self.setUniformRowHeights(True)
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.itemExpanded.connect(self._expand)
        self.itemCollapsed.connect(lambda item: self._expanded.discard(item.element))
        self.itemSelectionChanged.connect(self._pick)
        session.opened.connect(self._open)
        session.changed.connect(self._note_change)
        session.selected.connect(self._update_later.request)

    def _open(self) -> None:
        self._expanded, self._touched = {self.session.application, *self.session.trail}, None
        self._update_later.request()

    def _note_change(self, only_text: bool) -> None:
        if only_text:
            return
        if self._touched is None or self.session.touched is None:
            self._touched = None
        else:
            self._touched |= self.session.touched
        self._update_later.request()

    def _update(self) -> None:
        touched, self._touched = self._touched, set()
        with QSignalBlocker(self):
            if touched is None:
                self._rebuild()
            elif touched:
                self._revise(touched)
            self._follow_selection()

    def _rebuild(self) -> None:
        position = self.verticalScrollBar().value()
        self.clear()
        self.rows = {}
        self._root = self._make_row(self.session.application)
        self.addTopLevelItem(self._root)
        self._restore(self._root)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(position)

    def _revise(self, touched: set[mm.Element]) -> None:
        for element in touched:
            if (row := self.rows.get(element)) and self.session.holds(element):
                row.describe()
                if row.below is not None:
                    self._match_children(row)
                if isinstance(element, mm.Branch):  # a step may have changed sides
                    for child in row.below or ():
                        child.describe()
        if any(
            isinstance(element, mm.Kernel | mm.Function | mm.Endpoint | mm.Routine) for element in touched
        ):
            for element, row in self.rows.items():  # one with no name goes by that of what it refers to
                if isinstance(element, mm.Step | mm.Plug) and label(element) != row.name:
                    row.describe()

    def _make_row(self, element: mm.Element) -> _Row:
        row = self.rows[element] = _Row(element)
        return row

    def _match_children(self, row: _Row) -> None:
        """Replaces what lies between the first and the last difference."""
        wanted, present = _shown_children(row.element), row.below or []
        start, spared, most = 0, 0, min(len(wanted), len(present))
        while start < most and present[start].element is wanted[start]:
            start += 1
        while start + spared < most and present[-1 - spared].element is wanted[-1 - spared]:
            spared += 1
        for index in reversed(range(start, len(present) - spared)):
            self._forget(present[index])
            row.takeChild(index)
        added = [self._make_row(element) for element in wanted[start : len(wanted) - spared]]
        row.below = [*present[:start], *added, *present[len(present) - spared :]]
        row.insertChildren(start, added)
        for child in added:
            self._restore(child)

    def _forget(self, row: _Row) -> None:
        if self.rows.get(row.element) is row:  # or it has a new row elsewhere
            del self.rows[row.element]
        for child in row.below or ():
            self._forget(child)

    def _restore(self, row: _Row) -> None:
        if row.element in self._expanded:
            if row.below is None:
                self._match_children(row)
            row.setExpanded(True)

    def _expand(self, row: _Row) -> None:
        self._expanded.add(row.element)
        with QSignalBlocker(self):
            self._restore(row)

    def _selected(self) -> list[mm.Element]:
        return [row.element for row in self.selectedItems() if isinstance(row, _Row)]

    def _pick(self) -> None:
        self.session.select(self._selected())
        if self.session.selection:
            self.picked.emit(self.session.selection[0])

    def _follow_selection(self) -> None:
        selection = self.session.selection
        if set(selection) == set(self._selected()):
            return
        self.clearSelection()
        for owner in reversed(list(lineage(selection[0].eContainer()))) if selection else ():
            self._expanded.add(owner)
            if row := self.rows.get(owner):
                self._restore(row)
        rows = [self.rows[element] for element in selection[:_MOST_SELECTED] if element in self.rows]
        for row in rows:
            row.setSelected(True)
        if rows:
            self.setCurrentItem(rows[0], 0, QItemSelectionModel.SelectionFlag.NoUpdate)
