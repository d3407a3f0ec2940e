"""Joins running and the Data panel to the window: their commands, and when their panels open."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, Qt, QTimer
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QSpinBox

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import enclosing
from mdd_gpu.ui.running.memory import RunMemory
from mdd_gpu.ui.running.points import AnyLoop, Point, counter_of, result_of
from mdd_gpu.ui.running.runs import Kind
from mdd_gpu.ui.session import Probe
from mdd_gpu.ui.widgets import text_label
from mdd_gpu.ui.workers.messages import RunReport

if TYPE_CHECKING:
    from mdd_gpu.ui.window import Window

_RUN, _DATA = "Run Panel", "Data"


class RunCommands(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self.window, self.session, self.runs = window, window.session, window.run_panel.runs
        self.memory = RunMemory(window.run_panel, window.filing)
        self.dialog: IterationDialog | None = None
        self._shared_for = 0  # the Run panel's wanted height
        add = window.menus.add
        add("Run", "Run to S&tep", self.run_to_step, "F4", icon="debug-step-into", after="Run", context=True)
        add(
            "Run",
            "Run to &Iteration…",
            self.ask_for_iteration,
            "Shift+F4",
            after="Run to Step",
            context=True,
        )
        self.session.probed.connect(self._show_probe)
        self.runs.ended.connect(self._show_results)
        window.data.failed.connect(self.session.refused)
        window.data.said.connect(window.say)
        window.data.float_requested.connect(self._float_or_dock)

    def run(self) -> None:
        self._show_beside(_RUN, _DATA)
        self.runs.run()

    def run_to_step(self) -> None:
        if point := self._selected_point():
            self.session.look_at(Probe(point.buffer, point.after))

    def ask_for_iteration(self) -> None:
        if (point := self._selected_point()) is None:
            return
        if not point.loops:
            self.session.refused.emit("This step is in no loop. Run to Step shows its values.")
            return
        dialog = self.dialog = IterationDialog(self.window, point, self.runs.iterations)

        def go() -> None:
            for loop, box in dialog.boxes.items():
                self.runs.hold(loop, box.value() if box.value() >= 0 else None)
            self.session.look_at(Probe(point.buffer, point.after))

        dialog.accepted.connect(go)
        dialog.open()

    def _selected_point(self) -> Point | None:
        steps = (enclosing(element, mm.Step) for element in self.session.selection)
        step = next(filter(None, steps), None)
        buffer = result_of(step) if step else None
        if buffer is None:
            self.session.refused.emit("Select the step to run to, in a routine that has a buffer.")
            return None
        return self.runs.point_at(Probe(buffer, step))

    def _show_probe(self) -> None:
        if self.session.probe:
            self._show_beside(_DATA, _RUN)

    def _show_results(self, kind: Kind, report: RunReport | None) -> None:
        if kind in (Kind.WHOLE, Kind.QUICK) and report and report.frames:
            self._show_beside(_DATA, _RUN)
        if kind in (Kind.WHOLE, Kind.PROBE):
            QTimer.singleShot(0, self, self._share_height_anew)

    def _show_beside(self, name: str, other: str) -> None:
        """The two share a side, with the settings above the values."""
        window, pin = self.window, self.window.docks[other].pin
        if not window.panels.is_open(name):
            was_pinned = pin.isChecked()
            pin.setChecked(True)
            window.show_dock(name)
            pin.setChecked(was_pinned)
            QTimer.singleShot(0, self, self._share_height)  # once they are laid out

    def _share_height_anew(self) -> None:
        """What the user has dragged stays for as long as the Run panel holds as much."""
        if self.window.run_panel.wanted_height() != self._shared_for:
            self._share_height()

    def _share_height(self) -> None:
        run, data = self.window.docks[_RUN], self.window.docks[_DATA]
        if run.isVisible() and data.isVisible() and not (run.isFloating() or data.isFloating()):
            total = run.height() + data.height()
            title = self.window.run_panel.mapTo(run, QPoint()).y()
            self._shared_for = self.window.run_panel.wanted_height()
            height = min(title + self._shared_for, total * 9 // 20)
            self.window.resizeDocks([run, data], [height, total - height], Qt.Orientation.Vertical)

    def _float_or_dock(self) -> None:
        dock = self.window.docks[_DATA]
        dock.setFloating(not dock.isFloating())
        if dock.isFloating():
            area = self.window.geometry()
            dock.setGeometry(area.adjusted(area.width() * 2 // 5, 80, -40, -60))


class IterationDialog(QDialog):
    def __init__(self, window: Window, point: Point, iterations: dict[AnyLoop, int]) -> None:
        super().__init__(window)
        self.setWindowTitle("Run to Iteration")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.boxes: dict[AnyLoop, QSpinBox] = {}
        form = QFormLayout(self)
        form.addRow(text_label(f"Stop {point.words}. The first iteration is 0."))
        for loop in point.loops:
            box = self.boxes[loop] = QSpinBox(minimum=-1, maximum=2**31 - 1)
            box.setSpecialValueText("every")
            box.setValue(min(iterations.get(loop, 0), box.maximum()))
            box.setAccessibleName(counter_of(loop))
            form.addRow(text_label(counter_of(loop)), box)
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)
        first = next(iter(self.boxes.values()))
        first.setFocus()
        first.selectAll()
