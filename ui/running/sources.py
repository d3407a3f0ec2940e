"""What a build is made from besides the model's text, and noticing when such files change."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from mdd_gpu.model.libraries.uses import libraries, with_libraries
from mdd_gpu.model.own_files import companions
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.support.files import stamp_of
from mdd_gpu.targets import template_folders
from mdd_gpu.ui.session import Session

_POLL_MILLISECONDS = 1000


def template_files(session: Session) -> list[Path]:
    """All in the project's folders, without the spare files of text editors."""
    files: list[Path] = []
    with suppress(MddError, OSError):  # which the checks report
        for folder in template_folders(session.path):
            files += (file for file in folder.rglob("[!.]*[!~]") if file.is_file())
    return files


def c_files(session: Session) -> list[Path]:
    models = [(session.path, session.application)]
    models += ((library.file, library.application) for library in libraries(session.application))
    return [path.parent / name for path, model in models if path for name in companions(model, path.parent)]


@lru_cache(maxsize=1024)
def _content_of(file: Path, _stamp: object) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None


def sources_of(session: Session) -> object:
    """Equal for as long as the same would be built, as before and after a template is saved."""
    templates = {file: _content_of(file, stamp_of(file)) for file in template_files(session)}
    templates.update((file, text.encode(errors="replace")) for file, text in session.template_drafts.items())
    stamps = [stamp_of(file) for file in c_files(session)]
    return session.snapshot().content, with_libraries(session.application), templates, stamps


class FileWatch(QObject):
    """Looks at the files while its widget's window shows. Which they are can change at any time."""

    changed = Signal(list)  # those that were written, or have come or gone

    def __init__(self, widget: QWidget, files: Callable[[], Iterable[Path]]) -> None:
        super().__init__(widget)
        self._widget, self._files = widget, files
        self._stamps: dict[Path, object] = {}
        timer = QTimer(self, interval=_POLL_MILLISECONDS)
        timer.timeout.connect(self.look)
        timer.start()

    def catch_up(self) -> None:
        """Takes the files as they are now for known."""
        self._stamps = {file: stamp_of(file) for file in self._files()}

    def look(self) -> None:
        if not self._widget.window().isVisible():
            return
        old = self._stamps
        self.catch_up()
        if files := [file for file in old | self._stamps if old.get(file) != self._stamps.get(file)]:
            self.changed.emit(files)
