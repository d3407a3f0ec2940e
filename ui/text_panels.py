"""Joins the panels that hold text to the rest of the window."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from mdd_gpu import metamodel as mm
from mdd_gpu.ui.panels.model_text import ModelText
from mdd_gpu.ui.panels.profile import ProfilePanel
from mdd_gpu.ui.widgets import flat_button
from mdd_gpu.ui.workers.messages import RunReport

if TYPE_CHECKING:
    from mdd_gpu.ui.panels.template_editor import TemplateEditor
    from mdd_gpu.ui.window import Window

_STUCK = "The diagram, the checks and runs have the model as it was before the mistake."


class TextPanels:
    def __init__(self, window: Window) -> None:
        self.window = window
        self.model_text, self.profile = ModelText(window.session), ProfilePanel(window.session)
        self._template_editor: TemplateEditor | None = None
        self.stuck_button = flat_button("Text has a mistake", _STUCK, self._show_text, icon="alert-outline")
        self.stuck_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        window.statusBar().addPermanentWidget(self.stuck_button)
        self.stuck_button.hide()
        self.model_text.stuck.connect(self.stuck_button.setVisible)
        self.model_text.picked.connect(window.go_to)
        self.profile.picked.connect(self._go_to_line)
        window.body.definition_found.connect(self._show_definition)
        window.body.make_unique_requested.connect(self._make_unique)
        window.code.template_wanted.connect(self._show_template)
        window.code.override_wanted.connect(self._override)
        window.filing.about_to_save.connect(self.model_text.commit)
        window.filing.drafts_restored.connect(self._show_drafts)
        window.run_panel.finished.connect(self._show_profile)

    @property
    def template_editor(self) -> TemplateEditor:
        if self._template_editor is None:  # made late, because the generator is slow to load
            module = importlib.import_module("mdd_gpu.ui.panels.template_editor")
            self._template_editor = module.TemplateEditor(self.window, self.window.filing)
            self._template_editor.run_requested.connect(self._run_templates)
            self._template_editor.preview.picked.connect(self.window.go_to)
        return self._template_editor

    def _show_text(self) -> None:
        self.window.show_dock("Text", focus=True)

    def _show_template(self, name: str, line: int) -> None:
        self.template_editor.show_line(name, line)

    def _override(self, template: str, block: str) -> None:
        self.template_editor.override(template, block)

    def _make_unique(self) -> None:
        self.window.menus.actions["Make Unique"].trigger()

    def _run_templates(self) -> None:
        self.window.activateWindow()
        self.window.run()

    def _show_drafts(self) -> None:
        session = self.window.session
        if session.text_draft:
            self.window.show_dock("Text")
            self.model_text.show_draft()
        if session.template_drafts:
            self.template_editor.show_drafts()

    def _show_profile(self, report: RunReport) -> None:
        if report.figures.profile:
            self.window.show_dock("Profile")

    def _go_to_line(self, element: mm.Element, line: int) -> None:
        self.window.go_to(element)
        if line:
            self.window.show_dock("Body")
            self.window.body.text.go_to(line)

    def _show_definition(self, element: mm.Element) -> None:
        self.window.go_to(element)
        self.window.show_dock("Properties")
