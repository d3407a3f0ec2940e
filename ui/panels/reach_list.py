"""Lists what a template can use at the cursor."""

from __future__ import annotations

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from mdd_gpu.generate.filters import FILTERS
from mdd_gpu.ui.text.template_reach import Macro, Reach, attribute_types, type_words
from mdd_gpu.ui.theme import plain_tip

_SPELLING, _IMPORT = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1


def _entry(parent: QTreeWidgetItem, title: str, about: str, spelling: str, doc: str = "") -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent, [f"{title}: {about}" if about else title])
    item.setData(0, _SPELLING, spelling)
    item.setToolTip(0, plain_tip(f"{item.text(0)}\n{doc}".strip()))
    return item


class ReachList(QTreeWidget):
    chosen = Signal(str, str)  # what to insert, and the template that must be imported for it, if any

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("In reach")
        self.setHeaderLabel("In reach at the cursor")
        self.setIndentation(14)
        self._reach: Reach | None = None
        self.groups = {
            title: QTreeWidgetItem(self, [title])
            for title in ("Variables", "Macros", "Shared macros", "Filters")
        }
        for name, function in FILTERS.items():
            _entry(self.groups["Filters"], name, "", f"| {name}", function.__doc__ or "")
        for title in ("Variables", "Macros"):
            self.groups[title].setExpanded(True)
        self.itemActivated.connect(self._choose)

    def show_reach(self, reach: Reach) -> None:
        old, self._reach = self._reach or Reach(), reach
        if reach.variables != old.variables:
            self.groups["Variables"].takeChildren()
            for name, kind in reach.variables.items():
                variable = _entry(self.groups["Variables"], name, type_words(kind), name)
                for attribute in reach.attributes(name):
                    about = type_words(attribute_types(kind).get(attribute))
                    _entry(variable, attribute, about, f"{name}.{attribute}")
        if (reach.macros, reach.to_import) != (old.macros, old.to_import):
            self._list_macros("Macros", reach.macros, needs_import=False)
            self._list_macros("Shared macros", reach.to_import, needs_import=True)

    def _list_macros(self, title: str, macros: dict[str, Macro], *, needs_import: bool) -> None:
        self.groups[title].takeChildren()
        for spelled, macro in macros.items():
            call = spelled + macro.signature
            item = _entry(self.groups[title], call, "", call, f"{macro.doc}\n{macro.template}".strip())
            item.setData(0, _IMPORT, macro.template if needs_import else "")

    def _choose(self, item: QTreeWidgetItem) -> None:
        if spelling := item.data(0, _SPELLING):
            self.chosen.emit(spelling, item.data(0, _IMPORT) or "")
