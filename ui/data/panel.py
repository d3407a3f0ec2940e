"""The Data panel: a run's results, or a buffer at the point that the user has chosen."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import enclosing
from mdd_gpu.ui.data.playback import Playback
from mdd_gpu.ui.editing.queries import flow_of, split_extents
from mdd_gpu.ui.running.panel import RunPanel
from mdd_gpu.ui.running.runs import Values
from mdd_gpu.ui.session import Probe
from mdd_gpu.ui.theme import symbol
from mdd_gpu.ui.widgets import Choice, button, column, flat_button, row, text_label

if TYPE_CHECKING:
    from mdd_gpu.ui.data.viewer import Viewer

_HINT = "Run the model to see its results.\nClick a buffer's lane to see its values there."


class DataPanel(QWidget):
    said = Signal(str)
    failed = Signal(str)
    float_requested = Signal()

    def __init__(self, run_panel: RunPanel) -> None:
        super().__init__()
        self.session, self.runs = run_panel.session, run_panel.runs
        self.viewer: Viewer | None = None
        self._buffers: list[mm.Buffer] = []
        self._output: mm.Buffer | None = None
        self._values: Values | None = None
        self.buffer = Choice("Buffer")
        self.buffer.setMinimumContentsLength(8)
        self.where = text_label(faint=True, wrap=True)
        self.back_button = flat_button("", "Back to the results", self._leave_point, icon="flag-checkered")
        self.save_button = flat_button("", "Save the data…", self._save, icon="content-save-outline")
        self.float_button = flat_button(
            "", "Float in a large window, or dock again", self.float_requested.emit, icon="open-in-new"
        )
        self.stale, sign = QWidget(), text_label()
        sign.setPixmap(symbol("alert-outline", "warning").pixmap(16, 16))
        self.again_button = button("Run Again", self._run_again)
        words = text_label("Out of date", bold=True)
        self.stale.setToolTip("The model, a setting, a template or another file has changed since this run.")
        self.stale.setLayout(row(sign, words, None, self.again_button))
        self.remark = text_label(wrap=True)
        self.message = text_label(faint=True, wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.playback = Playback(self.runs)
        top = row(self.buffer, self.where, self.back_button, self.save_button, self.float_button)
        top.insertStretch(2)
        top.setStretch(1, 1)
        top.setSpacing(4)
        self._column = column(top, self.stale, self.remark, self.message, self.playback, margin=8)
        self._column.setStretchFactor(self.message, 1)
        self._column.setSpacing(4)
        self.setLayout(self._column)
        self.buffer.activated.connect(self._choose)
        self.playback.moved.connect(self._show_frame)
        for signal in (self.runs.changed, self.session.analysed, run_panel.edited, run_panel.files_changed):
            signal.connect(self.refresh)

    def showEvent(self, _event: QShowEvent) -> None:
        self.refresh()

    def hideEvent(self, _event: QHideEvent) -> None:
        self.playback.pause()

    @property
    def shown_buffer(self) -> mm.Buffer | None:
        if self.runs.point:
            return self.runs.point.buffer
        results = [buffer for buffer in self.runs.results if self.session.holds(buffer)]
        return self._output if self._output in results else next(iter(results), None)

    def refresh(self) -> None:
        if not self.isVisible():
            return
        runs, point, buffer = self.runs, self.runs.point, self.shown_buffer
        values = runs.probed if point else runs.results.get(buffer) if buffer else None
        self._list_buffers(buffer)
        where = point.words if point else "at the end"
        is_stale = runs.is_stale(values)
        self.where.setText(f"{where} (running again…)" if is_stale and runs.client.running else where)
        self.where.setVisible(buffer is not None)
        self.back_button.setVisible(point is not None)
        self.stale.setVisible(is_stale and not runs.client.running)
        has_frames = bool(values and values.frames)
        self.remark.setText(runs.miss or (values.remark if values else ""))
        self.remark.setVisible(has_frames and bool(self.remark.text()))
        self.message.setText(self._message(values))
        self.message.setVisible(not has_frames)
        self.save_button.setEnabled(has_frames)
        if self.viewer:
            self.viewer.setVisible(has_frames)
        is_new, self._values = values is not self._values, values
        if self.playback.show_frames(values.frames if values else []) or is_new:
            self._show_frame()

    def _message(self, values: Values | None) -> str:
        if values:
            return values.remark
        if self.runs.point:
            return "Running to this point…" if self.runs.is_probing else "Stopped."
        return _HINT

    def _list_buffers(self, buffer: mm.Buffer | None) -> None:
        routine = enclosing(buffer, mm.Routine)
        self._buffers = list(routine.buffers) if routine else []
        if not self.runs.point:
            self._buffers.sort(key=lambda other: not flow_of(other)[1])
        names = [other.name for other in self._buffers]
        if names != [self.buffer.itemText(index) for index in range(self.buffer.count())]:
            self.buffer.clear()
            self.buffer.addItems(names)
        self.buffer.setVisible(buffer is not None)
        if buffer:
            self.buffer.setCurrentIndex(self._buffers.index(buffer))

    def _choose(self, index: int) -> None:
        buffer, point = self._buffers[index], self.runs.point
        routine = enclosing(buffer, mm.Routine)
        if point:
            self.session.look_at(Probe(buffer, point.after))
        elif buffer in self.runs.results:
            self._output = buffer
            self.refresh()
        elif routine:
            self.session.show_routine(routine)
            self.session.look_at(Probe(buffer, next(reversed(list(routine.steps)), None)))

    def _leave_point(self) -> None:
        self.session.look_at(None)

    def _run_again(self) -> None:
        if self.runs.point:
            self.runs.rerun()
        else:
            self.runs.run()

    def _show_frame(self) -> None:
        frame, values, buffer = self.playback.frame, self._values, self.shown_buffer
        if not (frame and values and buffer):
            return
        if self.viewer is None:
            self.viewer = importlib.import_module("mdd_gpu.ui.data.viewer").Viewer()
            self.viewer.said.connect(self.said)
            self.viewer.failed.connect(self.failed)
            self.viewer.frame_picked.connect(self.playback.slider.setValue)
            self._column.insertWidget(self._column.indexOf(self.playback), self.viewer, 1)
            self.viewer.show()
        self.viewer.show_frame(
            frame, self.playback.frames, values.previous, buffer, split_extents(buffer.shape)
        )

    def _save(self) -> None:
        if self.viewer and (buffer := self.shown_buffer):
            self.viewer.ask_and_save(buffer.name)
