"""The Run panel's rows for a routine's parameters and inputs."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.expressions import CASTS
from mdd_gpu.support.matrices import matrices_among
from mdd_gpu.ui.editing.queries import flow_of, rank_of
from mdd_gpu.ui.running.sliders import ParameterSlider, Range, number_in
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import plain_tip
from mdd_gpu.ui.widgets import clear, flat_button, row, text_label

_DATA_FILES = "Data (*.npy *.csv *.tsv *.txt *.png *.bin *.raw *.dat *.npz *.mtx *.mtx.gz);;All files (*)"
_FILE_OR_TRIAL = "a file, or trial data"
_LONGEST_NAME = 96  # pixels


def inputs_of(routine: mm.Routine | None) -> dict[mm.Buffer, str]:
    """With the name of each row. A sparse matrix has one, which its starts stand for."""
    inputs = {buffer: buffer.name for buffer in (routine.buffers if routine else ()) if flow_of(buffer)[0]}
    taken = {named.name for named in (*routine.buffers, *routine.parameters)} if routine else set()
    vectors = {buffer.name: buffer for buffer in inputs if rank_of(buffer) == 1}
    for name, (starts, *others) in matrices_among(vectors).items():
        if name not in taken:
            inputs = {buffer: row for buffer, row in inputs.items() if row not in others} | {
                vectors[starts]: name
            }
    return inputs


def _hint_for(buffer: mm.Buffer, inputs: Mapping[mm.Buffer, str]) -> str:
    if not buffer.initializer.strip():
        return "a .npy, .csv, .png or .bin file" if inputs[buffer] == buffer.name else "a .npz or .mtx file"
    return "its initialiser, or a file" if len(inputs) == 1 or buffer.optional else _FILE_OR_TRIAL


class Scrolled(QScrollArea):
    """As high as its form where there is room. Else that scrolls, and what is below it stays in view."""

    def __init__(self, form: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._form = form
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMaximumHeight(0)
        self.setWidget(form)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest and watched is self._form:
            self.setMaximumHeight(self._form.sizeHint().height())
            self.updateGeometry()
        return super().eventFilter(watched, event)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def minimumSizeHint(self) -> QSize:
        whole = self._form.minimumSizeHint()
        return QSize(whole.width(), min(whole.height(), 3 * self.fontMetrics().lineSpacing()))


class RunForm(QWidget):
    """What is typed is kept in the session, by element, so that it stays through a rename."""

    edited = Signal()
    slid = Signal()
    returned = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.ranges: dict[mm.Element, Range] = {}
        self.initialized: set[mm.Element] = set()  # the inputs whose box is ticked
        self.entries: dict[mm.Element, QLineEdit] = {}
        self.sliders: dict[mm.Element, ParameterSlider] = {}
        self.init_boxes: dict[mm.Element, QCheckBox] = {}
        self._built_for: object = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(3)
        self._grid.setColumnStretch(1, 1)

    def forget(self) -> None:
        self.ranges.clear()
        self.initialized.clear()
        self._built_for = None

    def initialized_in(self, routine: mm.Routine | None) -> list[mm.Buffer]:
        inputs = inputs_of(routine)
        ticked = (buffer for buffer in inputs if buffer in self.initialized)
        return [buffer for buffer in ticked if _hint_for(buffer, inputs) == _FILE_OR_TRIAL]

    def show_routine(self, routine: mm.Routine | None) -> None:
        inputs = inputs_of(routine)
        hints: dict[mm.Parameter | mm.Buffer, str] = {}
        hints.update((parameter, parameter.default) for parameter in (routine.parameters if routine else ()))
        hints.update((buffer, _hint_for(buffer, inputs)) for buffer in inputs)
        outline = [
            (element, element.name, element.type, element.doc, hint) for element, hint in hints.items()
        ]
        if outline == self._built_for:
            return
        self._built_for = outline
        for widgets in (self.entries, self.sliders, self.init_boxes):
            widgets.clear()
        clear(self._grid)
        for number, (element, hint) in enumerate(hints.items()):
            entry = self.entries[element] = QLineEdit(placeholderText=hint)
            entry.setText(self.session.run_entries.get(element, ""))
            label = inputs[element] if isinstance(element, mm.Buffer) else element.name
            entry.setAccessibleName(label)
            entry.setToolTip(plain_tip(element.doc))
            entry.textChanged.connect(partial(self._remember, element))
            entry.returnPressed.connect(self.returned)
            name = text_label(label[:40])
            name.setMaximumWidth(_LONGEST_NAME)
            kind = element.type if label == element.name else "a sparse matrix"
            name.setToolTip(plain_tip(f"{label}: {kind}\n{element.doc}".strip()))
            self._grid.addWidget(name, number, 0)
            if isinstance(element, mm.Buffer):
                self._grid.addLayout(self._input_row(element, entry, hint), number, 1)
            else:
                self._grid.addLayout(self._parameter_row(element, entry), number, 1)

    def _parameter_row(self, parameter: mm.Parameter, entry: QLineEdit) -> QHBoxLayout:
        of = CASTS.get(parameter.type)
        if of is None or of.category == "bool":
            return row(entry)
        slider = self.sliders[parameter] = ParameterSlider(parameter.name, of, self.ranges.get(parameter))

        def follow_entry() -> None:
            if not slider.slider.hasFocus() and not slider.slider.isSliderDown():
                slider.show_value(number_in(entry.text().strip() or parameter.default))

        def slide(text: str) -> None:
            entry.setText(text)
            self.slid.emit()

        def keep_range(chosen: Range) -> None:
            self.ranges[parameter] = chosen
            self.edited.emit()

        follow_entry()
        entry.setFixedWidth(76)
        entry.textChanged.connect(follow_entry)
        slider.moved.connect(slide)
        slider.range_chosen.connect(keep_range)
        return row(entry, slider)

    def _input_row(self, buffer: mm.Buffer, entry: QLineEdit, hint: str) -> QHBoxLayout:
        words = f"Choose a file for {entry.accessibleName()}"
        line = row(entry, flat_button("", words, partial(self._browse, entry), icon="folder-open-outline"))
        if hint == _FILE_OR_TRIAL:
            box = self.init_boxes[buffer] = QCheckBox("Init")
            tip = f"Take {entry.accessibleName()} from its initialiser, although other inputs have files."
            box.setToolTip(plain_tip(tip))
            box.toggled.connect(entry.setDisabled)
            box.setChecked(buffer in self.initialized)
            box.toggled.connect(partial(self._tick, buffer))
            line.addWidget(box)
        return line

    def _tick(self, buffer: mm.Buffer, is_ticked: bool) -> None:
        if is_ticked:
            self.initialized.add(buffer)
        else:
            self.initialized.discard(buffer)
        self.edited.emit()

    def _remember(self, element: mm.Element, text: str) -> None:
        self.session.run_entries[element] = text
        self.session.analyse()  # the byte counts on the diagram follow
        self.edited.emit()

    def _browse(self, entry: QLineEdit) -> None:
        if name := QFileDialog.getOpenFileName(self, "Choose Input", entry.text(), _DATA_FILES)[0]:
            entry.setText(name)
