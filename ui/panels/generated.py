"""The generated code, kept current, and linked to the elements and the templates that it comes from."""

from __future__ import annotations

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import lineage
from mdd_gpu.ui.panels.code_text import CodeText
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.text.colouring import language_of
from mdd_gpu.ui.widgets import Choice, button, column, literal, row, text_label
from mdd_gpu.ui.workers.messages import Origin, TemplateLine


def _words_for(place: TemplateLine) -> str:
    inside = f"macro {place.macro}" if place.macro else f"block {place.block}" if place.block else ""
    return f"{place.template}:{place.line}" + (f", {inside}" if inside else "")


class _Listing(CodeText):
    line_clicked = Signal(int)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and not self.textCursor().hasSelection():
            self.line_clicked.emit(self.textCursor().blockNumber() + 1)


class GeneratedCode(QWidget):
    picked = Signal(object)
    template_wanted = Signal(str, int)  # its name, and a line
    override_wanted = Signal(str, str)  # a template's name in the target's manifest, and a block

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._name, self._content = "", b""
        self._template_line: tuple[str, int] | None = None  # if that is marked, and not the selection
        self._is_picking = False
        self.target = Choice("Target", *session.targets)
        self.file = Choice("File")
        self.notice = text_label("The code appears when the model has no errors.", faint=True, wrap=True)
        self.text = _Listing("Generated code")
        self.text.setReadOnly(True)
        self.text.go_to_definition = self._open_template
        self._origin: Origin = ()
        self.places = Choice("The templates that wrote the line")
        self.open_button = button("Open Template", self._open_template)
        self.override_button = button("Override Block", self._override)
        top, bottom = row(self.target, self.file), row(self.places, self.open_button, self.override_button)
        top.setStretch(1, 1)
        bottom.setStretch(0, 1)
        self.setLayout(column(top, self.notice, self.text, bottom, margin=4))
        self._show_origin()
        self.target.currentTextChanged.connect(session.choose_target)
        session.target_chosen.connect(self.target.setCurrentText)
        self.file.currentTextChanged.connect(self._show_file)
        self.file.currentTextChanged.connect(self._show_origin)
        self.text.cursorPositionChanged.connect(self._show_origin)
        self.text.line_clicked.connect(self._pick)
        session.opened.connect(self._list_targets)
        session.analysed.connect(self.refresh)
        session.selected.connect(self._follow)

    def _list_targets(self) -> None:
        with QSignalBlocker(self.target):
            self.target.clear()
            self.target.addItems(self.session.targets)
            self.target.setCurrentText(self.session.target)

    def showEvent(self, _event: QShowEvent) -> None:
        self._list_targets()
        self.session.watch_origins(self, is_watching=True)
        self.refresh()
        self._follow()

    def hideEvent(self, _event: QHideEvent) -> None:
        self.session.watch_origins(self, is_watching=False)

    def refresh(self) -> None:
        if not self.isVisible():
            return
        names = list(self.session.answer.files)
        self.notice.setVisible(not names)
        self.text.setEnabled(bool(names))
        if names and names != [self.file.itemText(index) for index in range(self.file.count())]:
            current = self.file.currentText()
            with QSignalBlocker(self.file):
                self.file.clear()
                self.file.addItems(names)
                usual = next((name for name in names if name.startswith("kernels.c")), "")
                self.file.setCurrentText(current if current in names else usual)
        if names or not self.session.answer.diagnostics:  # during errors, the last good code stays, greyed
            self._show_file()
        self._show_origin()

    def _show_file(self) -> None:
        name = self.file.currentText()
        content = self.session.answer.files.get(name, b"")
        if name != self._name:
            self.text.highlighter.language = language_of(name)
            self.text.show_text(content.decode(errors="replace"))
        elif content != self._content:
            self.text.update_text(content.decode(errors="replace"))
        self._name, self._content = name, content
        self._mark()

    def lines_of_selection(self, file: str) -> list[tuple[int, int]]:
        """Of each selected element, or else of the nearest one around it that has lines anywhere."""
        ids, spans = self.session.answered_for.keys, self.session.answer.spans
        known = {key for each in spans.values() for key, _, _ in each}
        wanted = set()
        for element in self.session.selection:
            wanted.add(next((ids[each] for each in lineage(element) if ids.get(each) in known), ""))
            if isinstance(element, mm.Launch) and element.kernel in ids and element.kernel:
                wanted.add(ids[element.kernel])
        return sorted((first, last) for key, first, last in spans.get(file, ()) if key in wanted)

    def _mark(self) -> None:
        if self._template_line is None:
            self.text.mark_lines(self.lines_of_selection(self._name))
            return
        origins = enumerate(self.session.answer.origins.get(self._name, ()), 1)
        self.text.mark_lines(
            (line, line) for line, origin in origins if any(p[:2] == self._template_line for p in origin)
        )

    def _follow(self) -> None:
        if not self.isVisible():
            return
        if not self._is_picking and self._template_line is None:
            files = [self.file.currentText(), "kernels.cu", "routines.cu", *self.session.answer.spans]
            if name := next((name for name in files if self.lines_of_selection(name)), None):
                self.file.setCurrentText(name)
                self.text.verticalScrollBar().setValue(self.lines_of_selection(name)[0][0] - 4)
        self._mark()

    def _pick(self, line: int) -> None:
        spans = self.session.answer.spans.get(self.file.currentText(), ())
        key = next((key for key, first, last in spans if first <= line <= last), "")
        if element := self.session.element_for(key):
            self._is_picking = True
            self.picked.emit(element)
            self._is_picking = False

    # Templates

    def show_file_of(self, template: str) -> None:
        """One that the template has a part in."""
        answer = self.session.answer
        for file in (self._name, *answer.origins):
            if any(
                place.template == template for origin in set(answer.origins.get(file, ())) for place in origin
            ):
                self.file.setCurrentText(file)
                return
        self.file.setCurrentText(answer.outputs.get(template.rpartition("/")[2], self._name))

    def mark_written_by(self, template: str, line: int) -> None:
        self._template_line = template, line
        self._mark()
        in_view = [block.blockNumber() + 1 for block, _ in self.text.visible_blocks()]
        marked = [lines.start for lines in self.text.marked_lines]
        if marked and set(marked).isdisjoint(in_view):
            self.text.verticalScrollBar().setValue(marked[0] - 4)

    @property
    def _block(self) -> str:
        return next((place.block for place in reversed(self._origin) if place.block), "")

    def _show_origin(self) -> None:
        """The innermost place comes first."""
        line = self.text.textCursor().blockNumber()
        origins = self.session.answer.origins.get(self._name, ())
        origin = origins[line] if line < len(origins) else ()
        if origin != self._origin:
            self._origin = origin
            self.places.clear()
            self.places.addItems([_words_for(place) for place in reversed(origin)])
            self.places.setCurrentIndex(0)
        is_plain_file = self._name and self.session.answer.origins and not origins
        self.places.setPlaceholderText("No template writes this file" if is_plain_file else "")
        self.places.setEnabled(bool(origin))
        self.open_button.setEnabled(bool(origin))
        self.override_button.setEnabled(bool(self._block))
        is_outside = origin and not self._block
        self.override_button.setToolTip("This line is in no block. Open its template." if is_outside else "")
        self.override_button.setText(literal(f"Override Block {self._block}".strip()))

    def _open_template(self) -> None:
        if self._origin:
            place = self._origin[-1 - self.places.currentIndex()]
            self.template_wanted.emit(place.template, place.line)

    def _override(self) -> None:
        outputs = self.session.answer.outputs
        self.override_wanted.emit(next(name for name in outputs if outputs[name] == self._name), self._block)
