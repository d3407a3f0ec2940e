"""The editor for the code of the selected element."""

from __future__ import annotations

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.analysis.profile_text import line_summary
from mdd_gpu.cfront.library import library_names
from mdd_gpu.model.libraries.uses import foreign_file
from mdd_gpu.model.tree import children, code_feature, describe, lineage
from mdd_gpu.support import lexer
from mdd_gpu.ui.editing import queries, scope
from mdd_gpu.ui.panels.code_text import CodeText
from mdd_gpu.ui.panels.code_view import Figure, Problem
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.text import definitions, lines
from mdd_gpu.ui.widgets import button, column, flat_button, row, text_label

_TYPE_WORDS = ("float", "double", "int", "long", "unsigned", "bool", "const")
_KEYWORDS = (*_TYPE_WORDS, "for", "while", "else", "return", "break")
_WASTEFUL = ("uncoalesced", "bank-conflict")


def _code_owner(selected: mm.Element | None) -> mm.Element | None:
    for element in lineage(selected):
        owner: mm.Element | None = element
        if isinstance(element, mm.Launch):
            owner = element.kernel
        elif isinstance(element, mm.Plug):
            owner = element.function
        if owner and code_feature(owner):
            return owner
    return None


class BodyPanel(QWidget):
    definition_found = Signal(object)  # an element that has no code to show here
    make_unique_requested = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.element: mm.Element | None = None
        self.feature = ""
        self._stored = ""
        self._way_back: list[tuple[list[mm.Element], int]] = []  # selections, each with its cursor
        self._visited: list[mm.Element] = []  # the selection that going to a definition, or back, has made
        self.heading = text_label(faint=True, wrap=True)
        self.back_button = flat_button(
            "", "Back to where the name was used (Alt+Left)", self.go_back, icon="arrow-left"
        )
        self.sharing = text_label(bold=True)
        self.unique_button = button("Make Unique", self.make_unique_requested.emit)
        self.resources = text_label(faint=True, wrap=True)
        self.text = CodeText("Body")
        top = row(self.back_button, self.heading, self.sharing, self.unique_button)
        top.setStretch(1, 1)
        self.setLayout(column(top, self.text, self.resources, margin=4))
        self.text.completion.names = self._names
        self.text.go_to_definition = self._go_to_definition
        self.text.go_back = self.go_back
        self.text.edited.connect(self._store)
        session.selected.connect(self._follow)
        session.changed.connect(self._follow_edit)
        session.analysed.connect(self._show_answer)

    def showEvent(self, _event: QShowEvent) -> None:
        self._describe()
        self._show_answer()

    def hideEvent(self, _event: QHideEvent) -> None:
        self.session.watch_kernel(None)

    def _follow_edit(self, only_text: bool) -> None:
        if only_text:
            self._show_code()
            self.text.show_figures({})
        else:
            self._follow()

    def _follow(self) -> None:
        if self.session.selection != self._visited:
            self._way_back, self._visited = [], []
        self._show_code()
        self._describe()

    def _show_code(self) -> None:
        element = _code_owner(next(iter(self.session.selection), None))
        if element is None and self._visited and self.element and self.session.holds(self.element):
            element = self.element  # a constant or a struct is shown beside the code that uses it
        feature = code_feature(element) if element else None
        old, code = self._stored, getattr(element, feature.name) if feature else ""
        is_new = element is not self.element
        self.element, self.feature, self._stored = element, feature.name if feature else "", code
        self.text.setEnabled(element is not None)
        self.text.setReadOnly(foreign_file(element, self.session.application) is not None)
        if is_new:
            self.text.show_text(code)
            self.text.setPlaceholderText(feature.doc if feature else "")
            self._show_answer()
            self.resources.hide()
        elif code != old:  # as after an undo: the cursor goes to the end of what has changed
            self.text.update_text(code)
            end = lines.utf16_length(code[: len(code) - lines.common_ends(old, code)[1]])
            self.text.setTextCursor(lines.selection(self.text.document(), end, end))

    def _describe(self) -> None:
        if not self.isVisible():
            return
        element = self.element
        self.session.watch_kernel(element if isinstance(element, mm.Kernel) else None)
        self.back_button.setVisible(bool(self._way_back))
        self._show_sharing()
        if element is None:
            self.heading.setText("Select a kernel, host task, function or buffer to edit its code.")
            return
        what = f"{self.feature.capitalize().replace('izer', 'iser')} of {describe(element)}"
        if library := foreign_file(element, self.session.application):
            what += f", read-only from {library.name}"
        names = scope.local_names(element)
        self.heading.setText(what + (f". In scope: {', '.join(names[:30])}" if names else ""))

    def _show_sharing(self) -> None:
        launches = 0
        if isinstance(self.element, mm.Kernel) and not self.text.isReadOnly():
            launches = len(queries.uses_of(self.session.application, self.element))
        self.sharing.setText(f"Shared by {launches} launches: a change reaches them all.")
        self.sharing.setVisible(launches > 1)
        self.unique_button.setVisible(launches > 1 and isinstance(self.session.selection[0], mm.Launch))

    def _names(self) -> list[str]:
        if self.element is None:
            return []
        typed = lines.text_before(self.text.textCursor())
        earlier = [token.text for token in lexer.code_tokens(typed)[:-1] if token.kind == "name"]
        of_model = [*scope.local_names(self.element), *scope.global_names(self.session.application)]
        return [*of_model, *earlier, *_KEYWORDS, *sorted(library_names())]

    def _store(self) -> None:
        if element := self.element:
            code = self._stored = self.text.code
            self.session.edit("Typing", lambda edit: edit.set(element, self.feature, code), typing=True)

    def _show_answer(self) -> None:
        if not self.isVisible():
            return
        answer = self.session.answer
        key = self.session.answered_for.keys.get(self.element) if self.element else None
        found = [problem for problem in answer.diagnostics if problem.element == key and problem.body_line]
        self.text.show_problems(
            Problem(problem.body_line, problem.column, problem.message.partition(": ")[2], problem.severity)
            for problem in found
        )
        profile = answer.figures.profile
        counted = {line.line: line.counters for line in (profile.lines if profile else ()) if line.key == key}
        most = max((counters.work for counters in counted.values()), default=0) or 1
        wasteful = {problem.body_line for problem in found if problem.code in _WASTEFUL}
        self.text.show_figures(
            {
                line: Figure(line_summary(counters), counters.work / most, line in wasteful)
                for line, counters in counted.items()
            }
        )
        self.resources.setText(answer.resources)
        self.resources.setVisible(isinstance(self.element, mm.Kernel) and bool(answer.resources))

    # Going places

    def go_to(self, line: int, column: int = 1) -> None:
        self.text.go_to(line, column)
        self.text.setFocus()

    def _go_to_definition(self) -> None:
        code, cursor = self.text.code, self.text.textCursor()
        name = definitions.name_at(code, len(lines.text_before(cursor)))
        if name is None or self.element is None:
            return
        here = (list(self.session.selection), cursor.position())
        if definitions.is_field(code, name):
            types = {member.type for member in children(self.element) if isinstance(member, mm.Typed)}
            found = definitions.field_named(self.element, name.text, types | queries.words_of(code))
        elif (offset := definitions.local_declaration(code, name)) is not None:
            self._way_back.append(here)
            self._visited = here[0]
            self.go_to(code.count("\n", 0, offset) + 1, offset - code.rfind("\n", 0, offset))
            self.back_button.show()
            return
        else:
            found = definitions.element_named(self.element, name.text)
        if found is None:
            cause = "is built in" if name.text in library_names() else "has no definition in the model"
            self.session.refused.emit(f"'{name.text}' {cause}.")
            return
        self._way_back.append(here)
        self._visited = [found]
        if isinstance(found, mm.Function):
            self.session.select([found])
        else:
            self.definition_found.emit(found)
        self.back_button.show()

    def go_back(self) -> None:
        if self._way_back:
            selection, position = self._way_back.pop()
            self._visited = selection
            self.session.select(selection)
            self.text.setTextCursor(lines.selection(self.text.document(), position, position))
            self.text.setFocus()
        self.back_button.setVisible(bool(self._way_back))
