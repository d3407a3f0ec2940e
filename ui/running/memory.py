"""Keeps each model file's run settings with the editor's own."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject

from mdd_gpu import metamodel as mm
from mdd_gpu.ui.filing import Filing
from mdd_gpu.ui.running.panel import RunPanel
from mdd_gpu.ui.running.sliders import is_range


class RunMemory(QObject):
    """Elements go by their keys in the file as last read or saved, so an unsaved rename loses nothing."""

    def __init__(self, panel: RunPanel, filing: Filing) -> None:
        super().__init__(panel)
        self.panel, self.session, self.settings = panel, panel.session, filing.settings
        self._keys: Mapping[mm.Element, str] = {}
        self._is_restoring = False
        self.session.opened.connect(self._restore)
        filing.saved.connect(self._follow_save)
        panel.edited.connect(self._keep)

    @property
    def _name(self) -> str:
        return f"runs/{hashlib.sha256(bytes(self.session.path or Path())).hexdigest()[:32]}"

    def _follow_save(self) -> None:
        self._keys = self.session.snapshot().keys
        self._keep()

    def _keep(self) -> None:
        if self._is_restoring or not self.session.path:
            return
        panel, keys = self.panel, self._keys
        kept = {
            "choices": {choice.accessibleName(): choice.currentText() for choice in panel.choices},
            "arguments": panel.arguments.text(),
            "whole": panel.whole.isChecked(),
            "entries": {keys[e]: text for e, text in self.session.run_entries.items() if e in keys and text},
            "ranges": {keys[e]: ends for e, ends in panel.form.ranges.items() if e in keys},
            "initialized": [keys[element] for element in panel.form.initialized if element in keys],
        }
        self.settings.setValue(self._name, json.dumps(kept))

    def _restore(self) -> None:
        self._keys = self.session.snapshot().keys
        self._is_restoring = True
        self.panel.reset()
        if self.session.path:
            with suppress(ValueError, TypeError, KeyError, AttributeError):  # none yet, or damaged
                self._take(json.loads(str(self.settings.value(self._name, ""))))
        self._is_restoring = False

    def _take(self, kept: dict[str, Any]) -> None:
        panel = self.panel
        for element, key in self._keys.items():
            if key in kept["entries"]:
                self.session.run_entries[element] = str(kept["entries"][key])
            if key in kept["ranges"] and is_range(*kept["ranges"][key]):
                panel.form.ranges[element] = tuple(kept["ranges"][key])
            if key in kept["initialized"]:
                panel.form.initialized.add(element)
        for choice in panel.choices:
            choice.setCurrentText(kept["choices"].get(choice.accessibleName(), choice.currentText()))
        panel.arguments.setText(kept["arguments"])
        panel.whole.setChecked(bool(kept["whole"]))
