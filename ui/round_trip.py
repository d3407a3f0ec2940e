"""Watches the folder that a model's code was exported to, and offers to bring edits back from it."""

from __future__ import annotations

import hashlib
import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer
from PySide6.QtWidgets import QFileDialog

from mdd_gpu.model.tree import describe
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.editing.transaction import Transaction
from mdd_gpu.ui.filing import Filing

if TYPE_CHECKING:
    from mdd_gpu.generate.sync import Incoming


class RoundTrip(QObject):
    def __init__(self, filing: Filing) -> None:
        super().__init__(filing)
        self.filing = filing
        self.session = filing.session
        self.folder: Path | None = None
        self._offered: object = None
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=400)
        self._settle.timeout.connect(self._look)
        for signal in (self._watcher.fileChanged, self._watcher.directoryChanged):
            signal.connect(lambda _: self._settle.start())
        self.session.opened.connect(self._recall)
        filing.saved.connect(lambda: self.follow(self.folder))

    def _setting(self) -> str:
        return f"exports/{hashlib.sha256(os.fsencode(self.session.path or '')).hexdigest()[:16]}"

    def _recall(self) -> None:
        remembered = str(self.filing.settings.value(self._setting(), "")) if self.session.path else ""
        self.follow(Path(remembered) if remembered and Path(remembered).is_dir() else None)

    def follow(self, folder: Path | None) -> None:
        self.folder, self._offered = folder and folder.absolute(), None
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if self.folder:
            if self.session.path:
                self.filing.settings.setValue(self._setting(), str(self.folder))
            self._settle.start()

    def _incoming(self) -> Incoming:
        found: Incoming = importlib.import_module("mdd_gpu.generate.sync").find_edits(
            self.session.application, self.folder
        )
        return found

    def _look(self, *, asked: bool = False) -> None:
        if self.folder is None:
            return
        watched = {*self._watcher.files(), *self._watcher.directories()}  # replacing a file ends its watch
        paths = [self.folder, *self.folder.glob("*.*")]
        if fresh := [str(path) for path in paths if str(path) not in watched and path.exists()]:
            self._watcher.addPaths(fresh)
        try:
            incoming = self._incoming()
        except MddError as error:
            if asked or (error.diagnostics[0].code == "sync-conflict" and str(error) != self._offered):
                self._offered = str(error)
                self.filing.banner.ask(f"Edits cannot be brought back. {error}", {"OK": None})
            return
        if incoming.edits and (asked or incoming.edits != self._offered):
            self._offered = incoming.edits
            names = ", ".join(describe(edit.element) for edit in incoming.edits[:5])
            question = f"The code in {self.folder} has edits to {names}."
            self.filing.banner.ask(question, {"Bring Them In": self._take, "Not Now": None})
        elif asked:
            self.filing.said.emit(" ".join(["No body was edited there.", *map(str, incoming.warnings)]))

    def ask_and_sync(self) -> None:
        start = str(self.folder or self.filing.folder())
        if name := QFileDialog.getExistingDirectory(self.filing.window, "Sync from Generated Code", start):
            self.follow(Path(name))
            self._settle.stop()
            self._look(asked=True)

    def _take(self) -> None:
        def apply(edit: Transaction) -> None:
            incoming = self._incoming()  # afresh, because both sides may have moved on
            incoming.keep_replaced()
            for each in incoming.edits:
                edit.set(each.element, each.feature, each.text)
            incoming.acknowledge()

        try:
            self.session.edit("Sync", apply)
        except MddError:
            self._look(asked=True)

    def close(self) -> None:
        self.follow(None)
        self._settle.stop()
