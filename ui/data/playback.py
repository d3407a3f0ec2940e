"""Goes through the frames of a recording, and to any iteration of the loops around its point."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QSlider, QSpinBox, QToolButton, QWidget

from mdd_gpu.ui.running.points import AnyLoop, counter_of
from mdd_gpu.ui.running.runs import Runs
from mdd_gpu.ui.theme import symbol
from mdd_gpu.ui.widgets import clear, column, flat_button, row, text_label

if TYPE_CHECKING:
    from mdd_gpu.data.frames import Frame

_PLAY_SECONDS, _QUICKEST, _SLOWEST = 8, 16, 300  # for all frames; and milliseconds for one


class Playback(QWidget):
    moved = Signal()

    def __init__(self, runs: Runs) -> None:
        super().__init__()
        self.runs = runs
        self.frames: list[Frame] = []
        self.boxes: dict[AnyLoop, QSpinBox] = {}
        self.pins: dict[AnyLoop, QToolButton] = {}
        self._built_for: object = None
        self.play_button = flat_button("", "Play or pause", self._play_or_pause, icon="play")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Frame")
        self.count = text_label(faint=True)
        self.timer = QTimer(self)
        self._player, self._loops = QWidget(), QGridLayout()
        self._player.setLayout(row(self.play_button, self.slider, self.count))
        self.setLayout(layout := column(self._player, self._loops))
        layout.setSpacing(2)
        self.timer.timeout.connect(self._advance)
        self.slider.valueChanged.connect(self._go_to_frame)

    @property
    def frame(self) -> Frame | None:
        return self.frames[self.slider.value()] if self.frames else None

    def show_frames(self, frames: list[Frame]) -> bool:
        """Stays at the iterations that the user has gone to. Returns whether the frame is another."""
        before, self.frames = self.frame, frames
        self._build_boxes()
        self.setVisible(bool(self.boxes))
        self._player.setVisible(len(frames) > 1)
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, max(len(frames) - 1, 0))
            self.slider.setValue(self._nearest())
        if len(frames) < 2:
            self.pause()
        else:
            passes = max(frame.number for frame in frames) + 1
            self.count.setText(
                f"{len(frames):,} of {passes:,}" if passes > len(frames) else f"{passes:,} frames"
            )
        self._show_iterations()
        return self.frame is not before

    def _nearest(self) -> int:
        """The last of the frames that are nearest in the outermost loop, then in the next, and so on."""
        wanted = [self.runs.iterations.get(loop) for loop in self.boxes]

        def distance(index: int) -> list[int]:
            pairs = zip(wanted, self.frames[index].iterations, strict=False)
            return [-found if chosen is None else abs(found - chosen) for chosen, found in pairs]

        return min(range(len(self.frames)), key=distance, default=0)

    def _build_boxes(self) -> None:
        loops = self.runs.point.loops if self.runs.point else []
        if (outline := [(loop, counter_of(loop)) for loop in loops]) == self._built_for:
            return
        self._built_for, self.boxes, self.pins = outline, {}, {}
        clear(self._loops)
        for number, (loop, name) in enumerate(outline):
            box = self.boxes[loop] = QSpinBox(maximum=2**31 - 1)
            box.setKeyboardTracking(False)
            box.setAccessibleName(name)
            box.setToolTip("The first is 0. One that is not among the frames is fetched by another run.")
            box.valueChanged.connect(partial(self._go_to_iteration, loop))
            tip = "Stay in this iteration, and play only the other loops"
            pin = self.pins[loop] = flat_button("", tip, partial(self._pin, loop), icon="pin-outline")
            pin.setCheckable(True)
            line = row(text_label(name[:16]), box, pin)
            line.setStretch(1, 1)
            self._loops.addLayout(line, *divmod(number, 2))

    def _show_iterations(self) -> None:
        frame = self.frame
        found = dict(zip(self.boxes, frame.iterations, strict=False)) if frame else {}
        shown = found | self.runs.iterations if self.runs.is_probing or not frame else found
        for loop, box in self.boxes.items():
            self.pins[loop].setChecked(loop in self.runs.held)
            if (iteration := min(shown.get(loop, 0), box.maximum())) != box.value():
                with QSignalBlocker(box):
                    box.setValue(iteration)

    def _go_to_frame(self) -> None:
        if frame := self.frame:
            self.runs.stay_at(dict(zip(self.boxes, frame.iterations, strict=False)))
            self._show_iterations()
            self.moved.emit()

    def _go_to_iteration(self, loop: AnyLoop, iteration: int) -> None:
        self.pause()
        self.runs.iterations.update((other, box.value()) for other, box in self.boxes.items())
        self.runs.go_to(loop, iteration)

    def _pin(self, loop: AnyLoop) -> None:
        self.runs.hold(loop, self.boxes[loop].value() if self.pins[loop].isChecked() else None)
        self.runs.rerun()

    def _play_or_pause(self) -> None:
        if self.timer.isActive():
            self.pause()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self.play_button.setIcon(symbol("pause"))
        self.timer.start(min(max(_PLAY_SECONDS * 1000 // len(self.frames), _QUICKEST), _SLOWEST))

    def pause(self) -> None:
        self.timer.stop()
        self.play_button.setIcon(symbol("play"))

    def _advance(self) -> None:
        self.slider.setValue(self.slider.value() + 1)
        if self.slider.value() == self.slider.maximum():
            self.pause()
