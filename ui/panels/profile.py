"""The Profile panel: the figures of the last profiled run, as tables that sort by any column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QShowEvent, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QApplication, QTabBar, QTreeView, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.analysis.profile_text import Cell, counter_cells, kernel_cells, transfer_cells
from mdd_gpu.model.tree import code_feature, label
from mdd_gpu.run.profiles import Profile
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import code_font
from mdd_gpu.ui.widgets import column, row, text_label

_ORDER, _PLACE = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_TABLES = ("Kernels", "Lines", "Transfers")
_FIRST_ORDER = ("GPU time", "read", "bytes")  # a table starts with the greatest of the first that it has
_WIDEST_COLUMN = 360
_HOW_TO = "Tick Profile in the Run panel, and run. The figures stay until the next edit."


class _Row(NamedTuple):
    key: str
    line: int
    cells: dict[str, Cell]


class _Table(QTreeView):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            QApplication.clipboard().setText("".join("\t".join(cells) + "\n" for cells in self.texts()))
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        is_copy = isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Copy)
        if is_copy and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def texts(self) -> list[list[str]]:
        """The headings, and then the rows as they are sorted."""
        model = self.model()
        columns = range(model.columnCount())
        headings = [model.headerData(number, Qt.Orientation.Horizontal) for number in columns]
        return [headings, *([model.index(r, c).data() for c in columns] for r in range(model.rowCount()))]


class ProfilePanel(QWidget):
    picked = Signal(object, int)  # an element, and a line of its body or 0

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._profile: Profile | None = None
        self._names: list[str] = []  # of the columns
        self._orders: dict[str, tuple[str, Qt.SortOrder]] = {}  # by table, as the user has chosen
        self.tabs = QTabBar(expanding=False, drawBase=False)
        for title in _TABLES:
            self.tabs.addTab(title)
        self.note = text_label(_HOW_TO, faint=True, wrap=True)
        self.rows = QStandardItemModel(self)
        self.rows.setSortRole(_ORDER)
        self.table = _Table(rootIsDecorated=False, uniformRowHeights=True)
        self.table.setAlternatingRowColors(True)
        self.table.setStyleSheet("QTreeView::item { padding: 2px 6px; }")
        self.table.setAccessibleName("Profile")
        self.table.setModel(self.rows)
        self.table.setSortingEnabled(True)
        self.table.header().setStretchLastSection(False)
        top = row(self.tabs, self.note)
        top.setStretch(1, 1)
        self.setLayout(column(top, self.table, margin=4))
        self.tabs.currentChanged.connect(self._fill)
        self.table.header().sectionClicked.connect(self._keep_order)
        self.table.clicked.connect(self._pick)
        self.table.activated.connect(self._pick)
        session.analysed.connect(self._follow)

    def showEvent(self, _event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        if self.isVisible() and self.session.answer.figures.profile is not self._profile:
            self._profile = self.session.answer.figures.profile
            self._fill()

    def _rows_of(self, table: str, profile: Profile) -> Iterator[_Row]:
        for kernel in profile.kernels if table == "Kernels" else ():
            yield _Row(kernel.key, 0, {"kernel": Cell(kernel.name), **kernel_cells(kernel)})
        for transfer in profile.transfers if table == "Transfers" else ():
            yield _Row(transfer.key, 0, {"transfer": Cell(transfer.name), **transfer_cells(transfer)})
        for line in profile.lines if table == "Lines" else ():
            element = self.session.element_for(line.key)
            place = Cell(f"{label(element) if element else line.key}:{line.line}")
            cells = {
                "line": place,
                "code": Cell(_line_of(element, line.line)),
                **counter_cells(line.counters),
            }
            yield _Row(line.key, line.line, cells)

    def _fill(self) -> None:
        profile, table = self._profile, _TABLES[self.tabs.currentIndex()]
        rows = list(self._rows_of(table, profile)) if profile else []
        self.rows.clear()
        if profile is None:
            self.note.setText(_HOW_TO)
        elif profile.is_counted:
            self.note.setText("Counted on the emulator, which cannot tell a GPU's time.")
        else:
            self.note.setText("Timed on the GPU. Only the emulator counts lines.")
        if rows:
            self._show_rows(table, rows)

    def _show_rows(self, table: str, rows: Sequence[_Row]) -> None:
        names = list(rows[0].cells)
        for index, (name, cell) in enumerate(rows[0].cells.items()):
            heading = QStandardItem(name[0].upper() + name[1:])
            if cell.number is not None:  # at the right it would lie under the arrow
                heading.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            self.rows.setHorizontalHeaderItem(index, heading)
        for key, line, cells in rows:
            items = [_item(cell) for cell in cells.values()]
            items[0].setData([key, line], _PLACE)
            if line:
                items[0].setData(f"{cells['line'].text.rpartition(':')[0]}:{line:09}", _ORDER)
                items[names.index("code")].setFont(code_font())
            self.rows.appendRow(items)
        usual = next(name for name in _FIRST_ORDER if name in names), Qt.SortOrder.DescendingOrder
        name, order = self._orders.get(table, usual)
        self.table.sortByColumn(names.index(name if name in names else usual[0]), order)
        for index in range(len(names)):
            self.table.resizeColumnToContents(index)
            self.table.setColumnWidth(index, min(self.table.columnWidth(index), _WIDEST_COLUMN))
        self._names = names

    def _keep_order(self, section: int) -> None:
        order = self.table.header().sortIndicatorOrder()
        self._orders[_TABLES[self.tabs.currentIndex()]] = self._names[section], order

    def _pick(self, index: QModelIndex) -> None:
        key, line = index.siblingAtColumn(0).data(_PLACE)
        if element := self.session.element_for(key):
            self.picked.emit(element, line)


def _line_of(element: mm.Element | None, line: int) -> str:
    feature = code_feature(element) if element else None
    code: str = getattr(element, feature.name) if feature else ""
    return "".join(code.split("\n")[line - 1 : line]).strip()


def _item(cell: Cell) -> QStandardItem:
    item = QStandardItem(cell.text)
    item.setEditable(False)
    item.setData(cell.text if cell.number is None else float(cell.number), _ORDER)
    side = Qt.AlignmentFlag.AlignLeft if cell.number is None else Qt.AlignmentFlag.AlignRight
    item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
    return item
