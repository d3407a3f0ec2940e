"""A vector or a matrix as a table."""

from __future__ import annotations

import math
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from mdd_gpu.data.arrays import Array, format_number

_Index = QModelIndex | QPersistentModelIndex
MOST_ROWS = 1_000_000


class Cells(QAbstractTableModel):
    """A vector of structs has a column for each field."""

    def __init__(self, plane: Array) -> None:
        super().__init__()
        self.plane = plane

    def show_plane(self, plane: Array) -> None:
        """One of the same form keeps the view where it is."""
        if (plane.shape, plane.dtype) == (self.plane.shape, self.plane.dtype):
            self.plane = plane
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, self.columnCount() - 1))
        else:
            self.beginResetModel()
            self.plane = plane
            self.endResetModel()

    @property
    def _fields(self) -> tuple[str, ...] | None:
        return self.plane.dtype.names if self.plane.ndim == 1 else None

    def rowCount(self, _parent: _Index | None = None) -> int:
        return min(len(self.plane), MOST_ROWS)

    def columnCount(self, _parent: _Index | None = None) -> int:
        return len(self._fields) if self._fields else min(math.prod(self.plane.shape[1:]), MOST_ROWS)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        item = self.plane[index.row()]
        return format_number(item[index.column()] if self._fields or self.plane.ndim > 1 else item)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal and self.plane.ndim == 1:
            return self._fields[section] if self._fields else "value"
        return str(section)
