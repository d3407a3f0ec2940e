"""Opening, saving and autosaving, and noticing when the file changes under us."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QSettings, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from mdd_gpu import metamodel as mm
from mdd_gpu.model import layout
from mdd_gpu.model.examples import blank_application, example_path
from mdd_gpu.model.layout import Places
from mdd_gpu.model.loading import SUFFIX, TEXT_SUFFIX, load, loads, read_bytes, with_suffix
from mdd_gpu.model.relinking import moving
from mdd_gpu.model.saving import dumps, dumps_as, is_text_path
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.support.files import backup_path, make_folder, write_atomically
from mdd_gpu.ui.companions import missing_companions
from mdd_gpu.ui.drafts import TextDraft, draft_path, load_text_draft, save_templates, save_text_draft
from mdd_gpu.ui.recovery import Draft, Recovery, find_abandoned
from mdd_gpu.ui.session import Session
from mdd_gpu.ui.widgets import Banner, message_box

_Button = QMessageBox.StandardButton
MODEL_FILES = f"mdd-gpu model (*{SUFFIX} *{TEXT_SUFFIX})"
_FORMS = {SUFFIX: f"As XMI (*{SUFFIX})", TEXT_SUFFIX: f"As text (*{TEXT_SUFFIX})"}
_AUTOSAVE_MILLISECONDS = 1500
_UNTITLED = "untitled"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_of(path: Path) -> str:
    try:
        return _digest(read_bytes(path))
    except MddError:
        return ""


class Filing(QObject):
    about_to_save = Signal()  # so that what is being typed gets into the model first
    filed = Signal()  # the path or the recent files have changed
    saved = Signal()
    said = Signal(str)
    drafts_restored = Signal()

    def __init__(self, window: QWidget, session: Session, banner: Banner, settings: QSettings) -> None:
        super().__init__(window)
        self.window = window
        self.session = session
        self.banner = banner
        self.settings = settings
        self.recovery = Recovery()
        self._offered: Recovery | None = None
        self._on_disk = ""  # the digest of the file as we last read or wrote it
        self._noticed = ""
        self._layout_is_unread = False
        self._saved_text: TextDraft | None = None
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=250)  # others write in several steps
        self._settle.timeout.connect(self.look_at_disk)
        self._watcher.fileChanged.connect(lambda _: self._settle.start())
        self._watcher.directoryChanged.connect(lambda _: self._settle.isActive() or self._settle.start())
        self._autosave = QTimer(self, singleShot=True)
        self._autosave.timeout.connect(self._autosave_in_slices)
        session.changed.connect(self._autosave_soon)
        session.drafted.connect(self._autosave_soon)

    @property
    def is_modified(self) -> bool:
        session = self.session
        has_drafts = bool(session.template_drafts) or session.text_draft != self._saved_text
        return has_drafts or not session.undo_stack.isClean()

    @property
    def title(self) -> str:
        return self.session.path.name if self.session.path else self.session.application.name or _UNTITLED

    def recent(self) -> list[Path]:
        return [Path(name) for name in str(self.settings.value("recent", "")).split("\n") if name]

    # Opening

    def may_close(self) -> bool:
        self.about_to_save.emit()
        if not self.is_modified:
            return True
        answer = message_box(
            self.window, f"Save the changes to {self.title}?", _Button.Save | _Button.Discard | _Button.Cancel
        )
        return self.save() if answer == _Button.Save else answer == _Button.Discard

    def _show(self, application: mm.Application, places: Places, path: Path | None, digest: str = "") -> None:
        self.recovery.discard()
        self._layout_is_unread, self._saved_text = False, None
        if not self._offered:
            self.banner.hide()
        self.session.open(application, places, path)
        self._take_file(path, digest)

    def _take_file(self, path: Path | None, digest: str) -> None:
        self._on_disk = self._noticed = digest
        if watched := self._watcher.files() + self._watcher.directories():
            self._watcher.removePaths(watched)
        if path:
            self._watcher.addPaths([str(path), str(path.parent)])
            self.settings.setValue(
                "recent", "\n".join(map(str, list(dict.fromkeys([path, *self.recent()]))[:10]))
            )
        self.filed.emit()

    def new(self) -> None:
        if self.may_close():
            self._show(blank_application(_UNTITLED), {}, None)

    def open_example(self, name: str) -> None:
        """As a model with no file, so that saving never changes the example."""
        if self.may_close():
            self._show(load(example_path(name)).application, {}, None)

    def ask_and_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self.window, "Open", self.folder(), MODEL_FILES)[0]:
            self.open(Path(name))

    def open(self, path: Path) -> None:
        if self.may_close():
            try:
                self._read(path.absolute())
            except MddError as error:
                message_box(self.window, str(error))

    def _read(self, path: Path) -> None:
        content = read_bytes(path)
        application = loads(content, path).application
        try:
            self._show(application, layout.load(path, application), path, _digest(content))
        except MddError as error:
            self._show(application, {}, path, _digest(content))
            self._layout_is_unread = True
            self.banner.ask(f"The diagram is laid out automatically. {error}", {"OK": None})
        try:
            self._saved_text = load_text_draft(path)
        except MddError as error:
            self.banner.ask(f"The text that was kept beside the model is not shown. {error}", {"OK": None})
        self._restore_drafts(self._saved_text, {})

    def _restore_drafts(self, text: TextDraft | None, templates: dict[Path, str]) -> None:
        self.session.keep_text_draft(text)
        for file, content in templates.items():
            self.session.keep_template_draft(file, content)
        self.drafts_restored.emit()

    def folder(self) -> str:
        return str(next((path.parent for path in [self.session.path, *self.recent()] if path), Path.cwd()))

    # Saving

    def save(self) -> bool:
        self.about_to_save.emit()
        path = self.session.path
        if path is None:
            return self.ask_and_save()
        if _digest_of(path) not in (self._on_disk, ""):
            question = f"{path.name} has changed on disk since it was opened. Replace it with your version?"
            if message_box(self.window, question, _Button.Save | _Button.Cancel) != _Button.Save:
                return False
        return self.save_as(path)

    def ask_and_save(self) -> bool:
        suggestion = with_suffix(str(Path(self.folder(), self.title)))
        forms, usual = ";;".join(_FORMS.values()), _FORMS[suggestion.suffix.lower()]
        name, form = QFileDialog.getSaveFileName(self.window, "Save As", str(suggestion), forms, usual)
        path = with_suffix(name, TEXT_SUFFIX if form == _FORMS[TEXT_SUFFIX] else SUFFIX)
        if name and str(path) != name and path.exists():  # the dialog has not asked about this one
            return message_box(
                self.window, f"Replace {path.name}?", _Button.Save | _Button.Cancel
            ) == _Button.Save and self.save_as(path)
        return bool(name) and self.save_as(path)

    def save_as(self, path: Path) -> bool:
        self.about_to_save.emit()
        session, path = self.session, path.absolute()
        if session.path is None and session.application.name == _UNTITLED:
            session.edit("Name the model", lambda edit: edit.set(session.application, "name", path.stem))
        beside = layout.layout_path(path)
        try:
            if not self._take_files_along(path):
                return False
            with moving(session.application, path):
                content = dumps_as(session.application, is_text=is_text_path(path), path=path)
                write_atomically(path, content)
            has_moved = path != session.path
            session.note_move(path)
            snapshot = session.snapshot()
            self._take_file(path, _digest(content))
            if self._layout_is_unread and beside.exists():
                write_atomically(backup_path(beside), beside)
            if beside.exists() or any(element in snapshot.keys for element in session.places):
                write_atomically(beside, layout.dumps(session.places, snapshot.keys))
            self._save_drafts(path, has_moved=has_moved)
        except MddError as error:
            message_box(
                self.window, f"Not saved. The old file is as it was, and your work is still open.\n\n{error}"
            )
            return False
        self._layout_is_unread = False
        session.undo_stack.setClean()
        session.analyse()
        self.recovery.discard()
        if not self._offered:
            self.banner.hide()
        kept = f". The text that is not in the model is in {draft_path(path).name}"
        self.said.emit(f"Saved {path}{kept if session.text_draft else ''}")
        self.saved.emit()
        return True

    def _save_drafts(self, path: Path, *, has_moved: bool) -> None:
        file = draft_path(path)
        if file.exists() and (has_moved or not self._saved_text):  # we have not read it
            write_atomically(backup_path(file), file)
        save_text_draft(path, self.session.text_draft)
        self._saved_text = self.session.text_draft
        save_templates(self.session.template_drafts)
        self.session.drafted.emit()

    def _take_files_along(self, path: Path) -> bool:
        session = self.session
        if session.path is None or session.path == path:
            return True
        origins = missing_companions(session.application, session.path, path)
        if others := [each for each in origins if each.exists()]:
            listed = "\n".join(str(each.relative_to(path.parent)) for each in others)
            question = f"Replace these files with the model's own, and keep each as .bak?\n\n{listed}"
            if message_box(self.window, question, _Button.Save | _Button.Cancel) != _Button.Save:
                return False
        for other in others:
            write_atomically(backup_path(other), other)
        for place, origin in origins.items():
            make_folder(place.parent)
            write_atomically(place, origin)
        return True

    def _autosave_soon(self) -> None:
        if not self._autosave.isActive():
            self._autosave.start(_AUTOSAVE_MILLISECONDS)

    def _autosave_in_slices(self) -> None:
        if self.session.exposure.advance():
            self.autosave()
        else:
            self._autosave.start(0)

    def autosave(self) -> None:
        if not self.is_modified:
            self.recovery.discard()
            return
        snapshot = self.session.snapshot()
        places = layout.dumps(self.session.places, snapshot.keys).decode()
        text = list(astuple(self.session.text_draft)) if self.session.text_draft else []
        templates = {str(file): content for file, content in self.session.template_drafts.items()}
        try:
            self.recovery.keep(
                Draft(
                    snapshot.content.decode(),
                    places,
                    str(self.session.path or ""),
                    self._on_disk,
                    text,
                    templates,
                )
            )
        except MddError as error:
            self.said.emit(f"Autosave failed. {error}")

    def close(self) -> None:
        self._autosave.stop()
        self._settle.stop()
        self.recovery.discard()
        if self._offered:
            self._offered.release()

    # What happened while we were not looking

    def offer_recovery(self) -> None:
        self._offered = None
        if not (found := find_abandoned()):
            return
        recovery, draft = found
        self._offered = recovery

        def recover() -> None:
            if not self.may_close():
                recovery.release()
                self.offer_recovery()
                return
            path = Path(draft.path) if draft.path else None
            application = loads(draft.model.encode(), path).application
            self._show(
                application,
                layout.loads(draft.layout.encode(), application, str(recovery.file)),
                path,
                draft.disk,
            )
            self.recovery, self._offered = recovery, None
            self.session.undo_stack.resetClean()
            templates = {Path(file): content for file, content in draft.templates.items()}
            self._restore_drafts(TextDraft(*draft.text) if draft.text else None, templates)
            self.look_at_disk()

        def discard() -> None:
            recovery.discard()
            self.offer_recovery()

        name = Path(draft.path).name or "a new model"
        self.banner.ask(
            f"The editor ended with unsaved changes to {name}.", {"Recover": recover, "Discard": discard}
        )

    def look_at_disk(self) -> None:
        path = self.session.path
        if path is None:
            return
        if path.exists() and str(path) not in self._watcher.files():  # replacing a file ends its watch
            self._watcher.addPath(str(path))
        if (digest := _digest_of(path)) == self._noticed:
            return
        self._noticed = digest
        self.about_to_save.emit()
        if digest == self._on_disk:
            self.banner.hide()
        elif not digest:
            self.session.undo_stack.resetClean()
            self.autosave()
            self.banner.ask(f"{path.name} is gone from the disk.", {"Save Again": self.save, "OK": None})
        elif self.is_modified:
            self.banner.ask(
                f"{path.name} has changed on disk, and so has your copy.",
                {"Reload": self._reload, "Keep Mine": None},
            )
        else:
            self._reload()

    def reload_if_it_reads_otherwise(self) -> None:
        """A text goes by names and positions, whose meaning a change to a library can alter."""
        path = self.session.path
        if path and not self.is_modified:
            with suppress(MddError):
                if dumps(load(path).application) != self.session.snapshot().content:
                    self._read(path)

    def _reload(self) -> None:
        assert self.session.path is not None
        text, templates = self.session.text_draft, dict(self.session.template_drafts)
        try:
            self._read(self.session.path)
            self._restore_drafts(text or self.session.text_draft, templates)
            self.said.emit(f"Reloaded {self.title}, which changed on disk.")
        except MddError as error:
            self.banner.ask(f"The file has changed on disk and cannot be read. {error}", {"OK": None})
