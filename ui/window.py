"""The main window: puts the panels together, and takes the user from one to another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QByteArray, QPoint, QPointF, QSettings, QSize, QThreadPool
from PySide6.QtGui import QCloseEvent, QCursor, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QToolTip, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.model.own_files import CUDA_SUFFIXES, PROGRAM_SUFFIXES
from mdd_gpu.model.tree import code_feature, describe, find_all, walk
from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.support.folders import state_folder
from mdd_gpu.ui.commands import Commands
from mdd_gpu.ui.comparing.wiring import CompareCommand
from mdd_gpu.ui.data.panel import DataPanel
from mdd_gpu.ui.diagram.canvas import Canvas
from mdd_gpu.ui.editing import catalogue
from mdd_gpu.ui.examining.tune import TunePanel
from mdd_gpu.ui.examining.verify import VerifyPanel
from mdd_gpu.ui.examining.wiring import connect_examinations
from mdd_gpu.ui.exports import Exports
from mdd_gpu.ui.filing import Filing
from mdd_gpu.ui.library_commands import LibraryCommands
from mdd_gpu.ui.manual.window import ManualWindow
from mdd_gpu.ui.menus import Menus
from mdd_gpu.ui.panels.body import BodyPanel
from mdd_gpu.ui.panels.breadcrumbs import Breadcrumbs
from mdd_gpu.ui.panels.generated import GeneratedCode
from mdd_gpu.ui.panels.outline import Outline, look_of
from mdd_gpu.ui.panels.palette import Option, Palette, Picker, option_for
from mdd_gpu.ui.panels.porting_report import PortingReport
from mdd_gpu.ui.panels.problems import Problems
from mdd_gpu.ui.panels.properties import Properties
from mdd_gpu.ui.panels.start import StartPage
from mdd_gpu.ui.panels.timeline import TimelinePanel
from mdd_gpu.ui.porting import Porting
from mdd_gpu.ui.running.panel import RunPanel
from mdd_gpu.ui.running.wiring import RunCommands
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.shell.panel_table import panel_table
from mdd_gpu.ui.shell.panels import Panels
from mdd_gpu.ui.structure_commands import StructureCommands
from mdd_gpu.ui.text_panels import TextPanels
from mdd_gpu.ui.theme import apply_theme, icon, plain_tip
from mdd_gpu.ui.widgets import Banner, column, text_label
from mdd_gpu.ui.workers.messages import RunReport


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.settings = QSettings(str(state_folder() / "editor.ini"), QSettings.Format.IniFormat)
        self.theme_name = str(self.settings.value("theme", "system"))
        apply_theme(self.theme_name)
        session = self.session = Session(self)
        self.banner, self.start_page, self.picker = Banner(), StartPage(), Picker(self)
        self.canvas, self.breadcrumbs = Canvas(session), Breadcrumbs(session)
        self.palette_list, self.outline = Palette(session, self._options), Outline(session)
        self.properties, self.body, self.problems = Properties(session), BodyPanel(session), Problems(session)
        self.code, self.run_panel = GeneratedCode(session), RunPanel(session)
        self.timeline, self.report = TimelinePanel(session), PortingReport(session)
        self.data = DataPanel(self.run_panel)
        self.verify, self.tune = VerifyPanel(session), TunePanel(session)
        self.verdict = text_label()
        self.manual: ManualWindow | None = None
        self.commands = Commands(session, self.canvas.diagram, self.settings)
        self.filing = Filing(self, session, self.banner, self.settings)
        self.exports, self.porting = Exports(self.filing, self.canvas.diagram), Porting(self.filing)
        self.libraries = LibraryCommands(self.filing)
        self.texts = TextPanels(self)
        self._arrange()
        self.panels = Panels(self, panel_table(self), self.settings, self.canvas)
        self.docks = self.panels.docks
        self.menus = Menus(self)
        self.structure = StructureCommands(self)
        self.running = RunCommands(self)
        self.compare = CompareCommand(self)
        connect_examinations(self)
        self._connect()
        self._apply_toggles()
        self.resize(QSize(1440, 900).boundedTo(self.screen().availableSize() * 0.94))
        if isinstance(geometry := self.settings.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        self.setAcceptDrops(True)
        self.show_start_page()

    @property
    def has_model(self) -> bool:
        return self.pages.currentWidget() is not self.start_page

    def _arrange(self) -> None:
        centre, self.pages = QWidget(), QStackedWidget()
        centre.setLayout(layout := column(self.banner, self.pages))
        layout.setSpacing(0)
        self.pages.addWidget(self.canvas)
        self.pages.addWidget(self.start_page)
        self.pages.setMinimumSize(240, 160)
        self.setCentralWidget(centre)
        self.statusBar().addPermanentWidget(self.verdict)
        self.statusBar().addPermanentWidget(self.problems.fix_button)
        self.statusBar().setSizeGripEnabled(False)

    def _connect(self) -> None:
        session, filing, canvas = self.session, self.filing, self.canvas
        session.opened.connect(self._show_editor)
        session.opened.connect(self._show_report)
        session.opened.connect(self.statusBar().clearMessage)
        session.refused.connect(self._explain_refusal)
        session.undo_stack.cleanChanged.connect(self._show_title)
        session.drafted.connect(self._show_title)
        filing.filed.connect(self._show_title)
        filing.said.connect(self.say)
        filing.about_to_save.connect(self.properties.commit)
        self.start_page.new_requested.connect(filing.new)
        self.start_page.open_requested.connect(filing.ask_and_open)
        self.start_page.import_requested.connect(self.porting.ask_and_import)
        self.start_page.tutorial_requested.connect(lambda: self.show_manual("tutorial"))
        self.start_page.example_chosen.connect(filing.open_example)
        self.start_page.file_chosen.connect(filing.open)
        canvas.activated.connect(self.activate)
        canvas.add_requested.connect(self.quick_add)
        canvas.entry_dropped.connect(self._drop_entry)
        for view in (canvas, self.outline):
            view.customContextMenuRequested.connect(
                lambda at, view=view: self.menus.context.popup(view.mapToGlobal(at))
            )
        self.palette_list.chosen.connect(self._add)
        self.outline.picked.connect(canvas.reveal)
        self.code.picked.connect(self.go_to)
        self.problems.chosen.connect(self._go_to_problem)
        self.problems.counted.connect(self._show_verdict)
        self.run_panel.run_requested.connect(self.run)
        self.run_panel.finished.connect(session.report_run)
        self.run_panel.finished.connect(self._show_trace)
        self.timeline.chart.picked.connect(self._go_to_key)

    # The two pages

    def show_start_page(self) -> None:
        self.start_page.fill(self.filing.recent())
        self.pages.setCurrentWidget(self.start_page)
        self.panels.put_away()
        self.menus.tool_bar.hide()
        self.statusBar().hide()
        self.menus.enable(False)
        self.start_page.new_button.setFocus()
        self.setWindowTitle("mdd-gpu")

    def _show_editor(self) -> None:
        if not self.has_model:
            self.pages.setCurrentIndex(0)
            self.menus.tool_bar.show()
            self.statusBar().show()
            self.panels.restore()
            self.menus.enable(True)
        if not any(len(routine.steps) for routine in self.session.application.routines):
            self.show_dock("Palette")
        self.canvas.setFocus()

    def _show_report(self) -> None:
        self.panels.offer("Porting Report", self.report.has_report)
        if self.report.has_report:
            self.show_dock("Porting Report")

    def _show_title(self) -> None:
        self.setWindowTitle(f"{self.filing.title.replace('[*]', '[*][*]')}[*] – mdd-gpu")
        self.setWindowModified(self.filing.is_modified)

    def _show_verdict(self, errors: int, warnings: int) -> None:
        counts = [f"{n} {word}{'s' * (n > 1)}" for n, word in ((errors, "error"), (warnings, "warning")) if n]
        self.verdict.setText(
            ", ".join(counts) or ("No problems" if self.session.answered_for.content else "Checking…")
        )
        self.panels.switches["Problems"].setIcon(
            icon("error" if errors else "warning" if warnings else "fine")
        )

    def say(self, text: str) -> None:
        self.statusBar().showMessage(text, 8000)

    def _explain_refusal(self, text: str) -> None:
        self.say(text)
        focus = self.focusWidget()
        near = (
            focus.mapToGlobal(focus.rect().bottomLeft()) if focus and focus.height() < 60 else QCursor.pos()
        )
        QToolTip.showText(near, plain_tip(text), self)

    # Going places

    def perform(self, action: Callable[[], object]) -> None:
        """Every menu action comes through here, after what is being typed has reached the model."""
        self.properties.commit()
        self.texts.model_text.commit()
        action()

    def show_dock(self, name: str, *, focus: bool = False) -> None:
        self.panels.show(name, focus=focus)

    def go_to(self, element: mm.Element) -> None:
        self.session.select([element])
        self.canvas.reveal(element)

    def _go_to_key(self, key: str) -> None:
        if element := self.session.element_for(key):
            self.go_to(element)

    def _show_trace(self, report: RunReport) -> None:
        if report.figures.timeline:
            self.show_dock("Timeline")

    def go_back(self) -> None:
        if len(self.session.trail) > 1:
            self.session.show_routine(self.session.trail[-2])

    def _go_to_problem(self, problem: Diagnostic) -> None:
        if element := self.session.element_for(problem.element):
            self.go_to_finding(element, problem)
            if not problem.body_line:
                self.show_dock("Properties")

    def go_to_finding(self, element: mm.Element, finding: Diagnostic) -> None:
        self.go_to(element)
        if finding.body_line:
            self.show_dock("Body")
            self.body.go_to(finding.body_line, finding.column)

    def activate(self, element: mm.Element) -> None:
        self.session.select([element])
        if isinstance(element, mm.Call) and element.routine:
            self.session.show_routine(element.routine, called=True)
        elif self.body.element and not isinstance(element, mm.Buffer):
            self.show_dock("Body", focus=True)
        else:
            self.rename()

    def rename(self) -> None:
        self.show_dock("Properties")
        self.properties.focus_name()

    def find_element(self) -> None:
        def options() -> Iterator[Option]:
            for element in walk(self.session.application):
                if not isinstance(element, mm.Binding):
                    code = code_feature(element)
                    also = element.doc + (getattr(element, code.name) if code else "")
                    also += element.value if isinstance(element, mm.Assign) else ""
                    yield Option(describe(element), look_of(element), element, also=also)

        at = self.canvas.mapToGlobal(QPoint((self.canvas.width() - self.picker.width()) // 2, 12))
        self.picker.pop_up("Find a name, a note or code", options(), at, self._found)

    def _found(self, element: object) -> None:
        assert isinstance(element, mm.Element)
        self.go_to(element)
        self.canvas.setFocus()

    def edit_templates(self) -> None:
        self.texts.template_editor.start()

    def show_manual(self, page: str, anchor: str = "") -> None:
        self.manual = self.manual or ManualWindow(self)
        self.manual.open(page, anchor)

    def make_explicit(self) -> None:
        routine = self.session.routine
        if any(call.routine is routine for call in find_all(self.session.application, mm.Call)):
            question = (
                "This routine is called by another. With explicit transfers it takes its data on the host, "
                "so every call copies that data there and back."
            )
            self.banner.ask(question, {"Make Explicit": self.commands.make_explicit, "Cancel": None})
        else:
            self.commands.make_explicit()

    def run(self) -> None:
        self.properties.commit()
        self.texts.model_text.commit()
        self.running.run()

    # Adding

    def _options(self) -> list[Option]:
        return list(map(option_for, self.commands.entries()))

    def _add(self, entry: object, at: QPointF | None = None) -> None:
        assert isinstance(entry, catalogue.Entry)
        if element := self.commands.add(entry, at):
            self.show_dock("Properties")
            self.canvas.setFocus()
            self.canvas.reveal(element)
            if isinstance(element, mm.Note):
                self.rename()

    def _drop_entry(self, title: str, at: QPointF) -> None:
        if entry := next((each for each in self.commands.entries() if each.title == title), None):
            self._add(entry, at)

    def quick_add(self, position: QPoint | None = None) -> None:
        """At the pointer if that is over the canvas, and otherwise after the selection."""
        port = self.canvas.viewport()
        if position is None and port.underMouse():
            position = port.mapFromGlobal(QCursor.pos())
        at = None if position is None else self.canvas.mapToScene(position)
        corner = port.mapToGlobal(position or port.rect().center())
        self.picker.pop_up("Add", self._options(), corner, lambda entry: self._add(entry, at))

    # Preferences, and the window's own events

    def is_on(self, setting: str) -> bool:
        return str(self.settings.value(setting, "on")) == "on"

    def toggle(self, setting: str) -> None:
        self.settings.setValue(setting, "off" if self.is_on(setting) else "on")
        self._apply_toggles()

    def _apply_toggles(self) -> None:
        self.canvas.snap, self.canvas.minimap.wanted = self.is_on("snap"), self.is_on("minimap")
        self.canvas.minimap.follow()
        self.canvas.show_bodies(self.is_on("bodies"))

    def choose_theme(self, name: str) -> None:
        self.theme_name = name
        self.settings.setValue("theme", name)
        apply_theme(name)
        self.canvas.refresh()
        self.session.analysed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()[:1]))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if sources := [each for each in paths if each.suffix in (*PROGRAM_SUFFIXES, *CUDA_SUFFIXES)]:
            self.porting.start(sources)
        else:
            self.filing.open(paths[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.filing.may_close():
            event.ignore()
            return
        self.settings.setValue("geometry", self.saveGeometry())
        if self.has_model:
            self.panels.save()
        self.settings.sync()
        QThreadPool.globalInstance().waitForDone()  # a result may be being saved
        for panel in (self.run_panel, self.verify, self.tune):
            panel.client.close()
        self.compare.close()
        self.session.close()
        self.filing.close()
        self.libraries.close()
        self.exports.round_trip.close()
        self.session.undo_stack.blockSignals(True)  # it empties itself after the widgets are gone
        event.accept()
