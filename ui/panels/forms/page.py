"""One form: a step's connections first, then what is set most often, then the rest behind a fold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QGridLayout, QLabel, QSizePolicy, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.model.tree import kind_of
from mdd_gpu.ui.editing import queries, structure
from mdd_gpu.ui.panels.forms import importance
from mdd_gpu.ui.panels.forms.fields import Field, field_for
from mdd_gpu.ui.panels.forms.step_fields import ArgumentField, ConnectionField
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.widgets import button, column, flat_button, row, text_label

_MOST_ROWS = {False: 12, True: 40}  # of a table, by whether the form is unfolded
_LABEL_WIDTH = 76
# Of a table's columns; any other has 10.
_STRETCHES = {"name": 13, "direction": 11, "role": 11, "type": 13, "shape": 13, "kind": 18}
_Part = tuple[mm.Element, Feature]


class Page(QWidget):
    fold_toggled = Signal()
    row_requested = Signal(object, object)  # the owner, and its list
    unique_requested = Signal()

    def __init__(
        self, session: Session, subjects: list[mm.Element], is_unfolded: bool, parent: QWidget | None
    ) -> None:
        super().__init__(parent)
        self.session, self.subjects, self.is_unfolded = session, subjects, is_unfolded
        self.step = subjects[-1] if isinstance(subjects[-1], mm.BoundStep) else None
        self.fields: dict[tuple[mm.Element, str | mm.Element], Field] = {}
        self._labels: dict[mm.Named, QLabel] = {}
        self._outline = list(self._members())
        self._folded = [part for part in self._parts() if importance.is_folded(*part)]
        self._sections = column(margin=8)
        self.setLayout(self._sections)
        self._sharing = QWidget(self)
        self.sharing_label = text_label(wrap=True)
        self.unique_button = button("Make Unique", self.unique_requested.emit)
        self._sharing.setLayout(sharing_row := row(self.sharing_label, self.unique_button))
        sharing_row.setStretch(0, 1)
        self._sharing.hide()

        shown = [part for part in self._parts() if part not in self._folded]
        for subject in subjects:
            self._add_subject(subject, [part for part in shown if part[0] is subject])
        title, icon = ("Less", "chevron-up") if is_unfolded else ("More", "chevron-down")
        self.fold_button = flat_button(
            title, "Features that are seldom set", self.fold_toggled.emit, icon=icon
        )
        self.fold_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._sections.addLayout(row(self.fold_button, None))
        for subject in subjects if is_unfolded else ():
            self._add_titled(subject, [part for part in self._folded if part[0] is subject])
        self._sections.addStretch(1)
        self.show_values()

    def is_for(self, subjects: list[mm.Element], is_unfolded: bool) -> bool:
        """Whether it has the fields that a new page would have."""
        if (subjects, is_unfolded) != (self.subjects, self.is_unfolded):
            return False
        hides_nothing_set = is_unfolded or all(importance.is_folded(*part) for part in self._folded)
        return hides_nothing_set and list(self._members()) == self._outline

    def show_values(self) -> None:
        for field in self.fields.values():
            if not field.is_being_typed_in:
                field.show()
        for named, label in self._labels.items():
            words = [*_direction_of(named), named.name]
            label.setText(label.fontMetrics().elidedText(" ".join(words), Qt.TextElideMode.ElideRight, 120))
        if isinstance(self.step, mm.Invocation) and (definition := queries.definition(self.step)):
            application = self.session.application
            count = (
                0 if foreign_file(definition, application) else len(queries.uses_of(application, definition))
            )
            steps = "launches" if isinstance(self.step, mm.Launch) else "calls"
            self.sharing_label.setText(f"Shared by {count} {steps}: a change to it reaches them all.")
            self._sharing.setVisible(count > 1)

    # What it is about

    def _parts(self) -> Iterator[_Part]:
        for subject in self.subjects:
            yield from ((subject, feature) for feature in importance.simple_features(type(subject)))
            for feature in importance.tables(type(subject)):
                if feature.name not in ("bindings", "arguments") or self._rows(subject, feature):
                    yield subject, feature

    def _members(self) -> Iterator[object]:
        for subject in self.subjects:
            for feature in importance.tables(type(subject)):
                yield self._rows(subject, feature)[: _MOST_ROWS[self.is_unfolded] + 1]
        if self.step:
            yield queries.definition(self.step), queries.ports_of(self.step), queries.parameters_of(self.step)

    def _rows(self, owner: mm.Element, feature: Feature) -> list[mm.Element]:
        """Of a step's bindings and arguments, only the stray ones: the others are its connections."""
        members = list(getattr(owner, feature.name))
        if feature.name == "bindings":
            return _strays(members, "port", queries.ports_of(owner))
        if feature.name == "arguments":
            return _strays(members, "parameter", queries.parameters_of(owner))
        return members

    # Building

    def _add_subject(self, subject: mm.Element, parts: list[_Part]) -> None:
        if subject is not self.subjects[0]:
            self._add_titled(subject, [part for part in parts if not self._is_with_connections(part)])
            return
        self._sections.addWidget(text_label(_title_of(subject), bold=True))
        named = subject.routine if isinstance(subject, mm.Call) and subject.routine else subject
        if library := foreign_file(named, self.session.application):
            self._sections.addWidget(text_label(f"Read-only, from {library.name}", faint=True, wrap=True))
        if not self.step:
            self._add_parts(parts)
            return
        name = reflect.features(type(named))["name"]
        self._add_parts([(named, name)] if named is not self.step or (named, name) in parts else [])
        self._sections.addWidget(self._sharing)
        self._add_connections(self.step)
        self._add_parts([part for part in self._parts() if self._is_with_connections(part)])
        self._add_parts([part for part in parts if part != (named, name)], heading="Settings")

    def _is_with_connections(self, part: _Part) -> bool:
        return part[0] is self.step and part[1].name == "plugs" and part not in self._folded

    def _add_titled(self, subject: mm.Element, parts: list[_Part]) -> None:
        if parts and len(self.subjects) > 1:
            self._add_heading("This step" if subject is self.step else _title_of(subject))
        self._add_parts(parts)

    def _add_heading(self, title: str, *beside: QWidget) -> None:
        self._sections.addSpacing(6)
        self._sections.addLayout(row(text_label(title, bold=True), None, *beside))

    def _add_form(self, rows: Sequence[tuple[QLabel, QWidget]]) -> None:
        form = QFormLayout()
        form.setVerticalSpacing(4)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for label, widget in rows:
            label.setMinimumWidth(_LABEL_WIDTH)
            form.addRow(label, widget)
        self._sections.addLayout(form)

    def _add_connections(self, step: mm.BoundStep) -> None:
        fields: dict[mm.Named, Field] = {
            port: ConnectionField(self.session, step, port) for port in queries.ports_of(step)
        }
        if isinstance(step, mm.Invocation):
            fields |= {
                taken: ArgumentField(self.session, step, taken) for taken in queries.parameters_of(step)
            }
        for named, field in fields.items():
            self.fields[step, named], self._labels[named] = field, text_label()
            field.widget.setAccessibleName(f"{kind_of(named).capitalize()} {named.name}")
        if fields:
            self._add_heading("Connections")
            self._add_form([(self._labels[named], field.widget) for named, field in fields.items()])

    def _add_parts(self, parts: Sequence[_Part], heading: str = "") -> None:
        if simple := [part for part in parts if part[1].kind is not Kind.CHILDREN]:
            if heading:
                self._add_heading(heading)
            self._add_form(
                [(text_label(feature.label), self._field(owner, feature)) for owner, feature in simple]
            )
        for owner, feature in parts:
            if feature.kind is Kind.CHILDREN:
                self._add_table(owner, feature)

    def _field(self, element: mm.Element, feature: Feature) -> QWidget:
        field = self.fields[element, feature.name] = field_for(self.session, element, feature)
        field.launch = self.step
        return field.widget

    def _add_table(self, owner: mm.Element, feature: Feature) -> None:
        is_own = not foreign_file(owner, self.session.application)
        request = partial(self.row_requested.emit, owner, feature)
        add = flat_button("", f"Add to {reflect.words(feature.name)}", request, icon="plus")
        add.setEnabled(is_own)
        self._add_heading(feature.label, add)
        grid = QGridLayout()
        grid.setSpacing(3)
        members, most = self._rows(owner, feature), _MOST_ROWS[self.is_unfolded]
        for index, member in enumerate(members[:most], start=1):
            columns = importance.columns(type(member))
            for position, shown in enumerate(columns):
                if index == 1:
                    grid.addWidget(_narrow(text_label(shown.label, faint=True)), 0, position)
                    grid.setColumnStretch(position, _STRETCHES.get(shown.name, 10))
                grid.addWidget(_narrow(self._field(member, shown)), index, position)
            remove = flat_button("", f"Remove {kind_of(member)}", partial(self._remove, member), icon="close")
            remove.setEnabled(is_own)
            grid.addWidget(remove, index, len(columns))
        if len(members) > most:
            grid.addWidget(text_label("The model tree has the rest.", faint=True), most + 1, 0, 1, -1)
        self._sections.addLayout(grid)

    def _remove(self, member: mm.Element) -> None:
        self.session.edit("Delete", lambda edit: structure.delete(edit, [member]))


def _narrow(widget: QWidget) -> QWidget:
    """It takes its column's share of the width, however little that is."""
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return widget


def _title_of(element: mm.Element) -> str:
    return (
        "Model" if isinstance(element, mm.Application) else reflect.words(type(element).__name__).capitalize()
    )


def _direction_of(named: mm.Named) -> list[str]:
    if not isinstance(named, mm.Endpoint):
        return []
    reads, writes = queries.flow_of(named)
    return ["inout" if reads and writes else "in" if reads else "out"]


def _strays(members: Sequence[mm.Element], reference: str, targets: Sequence[mm.Element]) -> list[mm.Element]:
    free, strays = set(targets), []
    for member in members:
        if getattr(member, reference) in free:
            free.remove(getattr(member, reference))
        else:
            strays.append(member)
    return strays
