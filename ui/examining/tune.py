"""The Tune panel."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTreeWidgetItem

from mdd_gpu import metamodel as mm
from mdd_gpu.analysis.schedules import blank_schedule, schedules_for, tuned_features
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.examining.panel import ExaminationPanel
from mdd_gpu.ui.running.sources import sources_of
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import faded, icon, symbol, theme
from mdd_gpu.ui.widgets import button
from mdd_gpu.ui.workers.examinations import Race

if TYPE_CHECKING:
    from mdd_gpu.ops.stencil.strategies import Tiling

_PURPOSE = (
    "Times the ways to run each stencil, checks that they agree, and gives the stencil the fastest as its "
    "schedule.\n\nEnter the target and the sizes that you will use in the Run panel."
)
_SHARE = Qt.ItemDataRole.UserRole


class _Bars(QStyledItemDelegate):
    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        if share := index.data(_SHARE):
            bar = option.rect.adjusted(1, 2, -3, -2)
            bar.setWidth(round(bar.width() * share))
            painter.fillRect(bar, faded(theme().device, 0.3))


class TunePanel(ExaminationPanel):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "tune", _PURPOSE, ["Way", "Time", "Speed against direct"])
        self._ways: dict[QTreeWidgetItem, tuple[Race, Tiling]] = {}
        self.use_button = button("Use This Way", self._use_current)
        self.use_button.setEnabled(False)
        self.buttons.addWidget(self.use_button)
        self.table.setItemDelegateForColumn(2, _Bars(self.table))
        self.table.setIndentation(10)
        self.table.currentItemChanged.connect(lambda item: self.use_button.setEnabled(item in self._ways))
        self.table.itemActivated.connect(self._use_current)

    def show_outcome(self) -> None:
        self._ways = {}
        if not self.outcome.races:
            self.status.setText("Not tuned.")
            return
        winners = [(race, self._show_race(race)) for race in self.outcome.races]
        self.table.expandAll()
        self.table.show()
        if self.is_stale:
            self.status.setText("Nothing is stored yet. Choose a row, and Use This Way.")
        else:
            self._store(winners)

    def _show_race(self, race: Race) -> Tiling:
        """Returns the fastest."""
        stencil = self.examined.elements[race.key]
        assert isinstance(stencil, mm.Stencil)
        heading = QTreeWidgetItem(self.table, [stencil.name])
        heading.setIcon(0, icon("Stencil"))
        heading.setFirstColumnSpanned(True)
        heading.setFlags(Qt.ItemFlag.ItemIsEnabled)
        timings = [(tiling, max(seconds, 1e-9)) for tiling, seconds in race.timings]
        direct, (fastest, least) = timings[0][1], min(timings, key=lambda timing: timing[1])
        for tiling, seconds in timings:
            item = QTreeWidgetItem(
                heading, [tiling.title, f"{seconds * 1000:,.2f} ms", f"{direct / seconds:.2f} ×"]
            )
            item.setIcon(0, symbol("trophy-outline", "device") if tiling is fastest else icon("plain"))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            item.setData(2, _SHARE, least / seconds)
            self._ways[item] = race, tiling
        return fastest

    def _use_current(self) -> None:
        if (item := self.table.currentItem()) in self._ways:
            self._store([self._ways[item]])

    def _store(self, choices: Iterable[tuple[Race, Tiling]]) -> None:
        platform, was_stale = self.outcome.platform, self.is_stale
        sentences = []

        def store(edit: Transaction) -> None:
            for race, tiling in choices:
                stencil = self.element_for(race.key)
                if not isinstance(stencil, mm.Stencil):
                    sentences.append("That stencil is no longer in the model.")
                elif library := foreign_file(stencil, edit.application):
                    sentences.append(
                        f"{stencil.name} belongs to {library.name}; use Copy into Model, and tune again."
                    )
                else:
                    for schedule in schedules_for(stencil, platform) or [
                        edit.add(stencil, "schedules", blank_schedule(platform))
                    ]:
                        for feature, value in tuned_features(schedule, tiling, race.doc).items():
                            edit.set(schedule, feature, value)
                    sentences.append(f"On {platform}, {stencil.name} now uses: {tiling.title}.")

        self.session.edit("Tune", store)
        if not was_stale:
            self.sources = sources_of(self.session)
        self.stale.setVisible(was_stale)
        self.status.setText(" ".join(sentences))
