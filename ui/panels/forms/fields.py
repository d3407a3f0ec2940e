"""An input widget for each kind of feature in the metamodel."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPlainTextEdit, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.types import TYPES
from mdd_gpu.metamodel import reflect
from mdd_gpu.metamodel.reflect import Feature, Kind
from mdd_gpu.model.libraries.uses import foreign_file, visible
from mdd_gpu.model.notation.spelling import ROLES
from mdd_gpu.model.tree import describe, enclosing, label
from mdd_gpu.support.lexer import split_names
from mdd_gpu.ui.editing import connections, queries
from mdd_gpu.ui.editing.inferred import inferred
from mdd_gpu.ui.editing.renaming import assign
from mdd_gpu.ui.editing.spreading.shapes import reshape
from mdd_gpu.ui.editing.spreading.types import retype
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.theme import plain_tip
from mdd_gpu.ui.widgets import Choice, is_undo_shortcut

_NOTHING_YET = object()
_MOST_NAMED = 6


class Field(QObject):
    """Shows one feature of one element, and stores what the user enters."""

    said = Signal(str)

    def __init__(self, session: Session, element: mm.Element, feature: Feature, widget: QWidget) -> None:
        super().__init__(widget)
        self.session = session
        self.element = element
        self.feature = feature
        self.widget = widget
        self.shown: object = _NOTHING_YET
        self.launch: mm.Step | None = None  # that the form is about, and that tells what a kernel leaves open
        widget.setAccessibleName(feature.label)
        widget.setToolTip(plain_tip(feature.doc))
        widget.installEventFilter(self)
        widget.setEnabled(not foreign_file(element, session.application))

    @property
    def is_being_typed_in(self) -> bool:
        return self.shown is not _NOTHING_YET and self.entered() != self.shown

    def value(self) -> object:
        return getattr(self.element, self.feature.name)

    def inferred(self) -> str:
        return inferred(self.element, self.feature.name, self.launch)

    def show(self) -> None:
        with QSignalBlocker(self.widget):
            self.display(self.value())
        self.shown = self.entered()

    def commit(self) -> None:
        self._store_entered(typing=False)

    def _store_entered(self, *, typing: bool) -> None:
        value = self.entered()
        if value != self.shown and self.session.holds(self.element):
            self.shown = value
            self.session.edit(
                f"Change {reflect.words(self.feature.name)}",
                lambda edit: self.store(edit, value),
                typing=typing,
            )
            self.show()  # which puts back the old value if the edit was refused

    def store(self, edit: Transaction, value: object) -> None:
        element, name = self.element, self.feature.name
        if not (isinstance(element, mm.Endpoint) and name in ("shape", "type")):
            assign(edit, element, name, value)
        elif others := (reshape if name == "shape" else retype)(edit, element, str(value)):
            named = ", ".join(map(describe, others[:_MOST_NAMED]))
            rest = f", and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
            self.said.emit(f"Also changed: {named}{rest}.")

    def display(self, value: object) -> None:
        raise NotImplementedError

    def entered(self) -> object:
        raise NotImplementedError

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.commit()
        elif (
            event.type() == QEvent.Type.KeyPress
            and isinstance(event, QKeyEvent)
            and event.key() == Qt.Key.Key_Escape
        ):
            self.show()
        # With nothing typed since the last commit, undo is the window's.
        return is_undo_shortcut(event) and self.entered() == self.shown


class LineField(Field):
    def __init__(self, session: Session, element: mm.Element, feature: Feature) -> None:
        self.line = QLineEdit(maxLength=2**30)
        self.line.returnPressed.connect(self.commit)
        super().__init__(session, element, feature, self.line)

    def display(self, value: object) -> None:
        self.line.setPlaceholderText(self.inferred())
        if self.line.text() != value or self.line.isUndoAvailable():
            self.line.setText(str(value))
            if not self.line.hasFocus():
                self.line.setCursorPosition(0)

    def entered(self) -> object:
        return self.line.text()


class TextField(Field):
    """Prose, or a list with an item a line."""

    def __init__(self, session: Session, element: mm.Element, feature: Feature) -> None:
        self.text = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="One on each line" if feature.many else ""
        )
        lines = 8 if isinstance(element, mm.Note) else 2 if feature.many else 3
        self.text.setFixedHeight(self.text.fontMetrics().lineSpacing() * lines + 14)
        super().__init__(session, element, feature, self.text)
        if not feature.many:  # prose is stored as it is typed, so that autosave has it
            self.text.setUndoRedoEnabled(False)
            self.text.textChanged.connect(lambda: self._store_entered(typing=True))

    def display(self, value: object) -> None:
        text = "\n".join(getattr(self.element, self.feature.name)) if self.feature.many else str(value)
        if text != self.text.toPlainText():
            self.text.setPlainText(text)

    def entered(self) -> object:
        text = self.text.toPlainText()
        return [line.strip() for line in text.splitlines() if line.strip()] if self.feature.many else text


class FlagField(Field):
    def __init__(self, session: Session, element: mm.Element, feature: Feature) -> None:
        self.box = QCheckBox()
        self.box.toggled.connect(self.commit)
        super().__init__(session, element, feature, self.box)

    def display(self, value: object) -> None:
        self.box.setChecked(bool(value))
        self.box.setText("on" if value else "off")

    def entered(self) -> object:
        return self.box.isChecked()


class ChoiceField(Field):
    """An enumeration, a reference or a type."""

    def __init__(self, session: Session, element: mm.Element, feature: Feature) -> None:
        self.box: QComboBox = Choice(feature.label)
        self.values: list[object] = []
        self._titles: list[str] = []
        # A reference can have a thousand choices, so they are listed only while the box is in use.
        self._lists_all = feature.kind is not Kind.REFERENCE
        self.box.currentIndexChanged.connect(self.commit)
        super().__init__(session, element, feature, self.box)

    def choices(self) -> list[object]:
        feature = self.feature
        if feature.kind is Kind.ENUM:
            return list(reflect.enums()[feature.type_name].values())
        if feature.kind is Kind.REFERENCE:
            return [None, *queries.candidates(self.element, feature)]
        owner = enclosing(self.element, mm.Definition)
        return [
            *([] if feature.required else [""]),
            *split_names(owner.typeParameters if owner else ""),
            *(name for name, row in TYPES.items() if row.category != "vector"),
            *(struct.name for struct in visible(self.session.application, "structs")),
            *(name for name, row in TYPES.items() if row.category == "vector"),
        ]

    def _title(self, choice: object) -> str:
        if isinstance(choice, mm.Buffer):
            shape = f"[{choice.shape}]" if choice.shape.strip() else ""
            return f"{choice.name}: {choice.type}{shape}"
        if isinstance(choice, mm.Element):
            return label(choice)
        if self.feature.kind is Kind.ENUM:
            words = {**ROLES, **reflect.enums()[self.feature.type_name]}  # a role as the text has it
            return next(word for word, literal in words.items() if literal is choice)
        meant = self.inferred() if choice == self.value() else ""
        if meant:
            return f"{choice} = {meant}" if choice else f"({meant})"
        return str(choice or "(none)")

    def display(self, value: object) -> None:
        self.values = list(dict.fromkeys([*(self.choices() if self._lists_all else ()), value]))
        if (titles := list(map(self._title, self.values))) != self._titles:
            self._titles = titles
            self.box.clear()
            self.box.addItems(titles)
        self.box.setCurrentIndex(self.values.index(value))

    def entered(self) -> object:
        return self.values[self.box.currentIndex()]

    def store(self, edit: Transaction, value: object) -> None:
        super().store(edit, value)
        if isinstance(self.element, mm.Binding) and isinstance(value, mm.Buffer):
            connections.order_first_use(edit, value)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_use = event.type() in (QEvent.Type.FocusIn, QEvent.Type.MouseButtonPress, QEvent.Type.KeyPress)
        if is_use and not self._lists_all and self.session.holds(self.element):
            self._lists_all = True
            self.show()
        return super().eventFilter(watched, event)


def field_for(session: Session, element: mm.Element, feature: Feature) -> Field:
    """It is empty until it is shown."""
    kind: type[LineField | TextField | FlagField | ChoiceField] = LineField
    if feature.kind is Kind.BOOLEAN:
        kind = FlagField
    elif feature.kind is not Kind.STRING or feature.type_name == "TypeName":
        kind = ChoiceField
    elif feature.many or feature.multiline:
        kind = TextField
    return kind(session, element, feature)
