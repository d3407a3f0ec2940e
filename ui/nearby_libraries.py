"""The models that the palette offers before they are used: those beside this one, and recent libraries."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from mdd_gpu import metamodel as mm
from mdd_gpu.model.libraries.paths import is_shipped, real
from mdd_gpu.model.libraries.uses import libraries
from mdd_gpu.model.loading import SUFFIXES, load
from mdd_gpu.support.diagnostics import MddError
from mdd_gpu.ui.session import Session

_MOST_BESIDE = 20
_MOST_RECENT = 10
_MOST_BYTES = 100_000  # a larger model would hold up the window while it is read


def stamp_of(file: Path) -> object:
    """It differs once the file has changed."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class NearbyLibraries(QObject):
    """It reads one file at a time, between the user's actions."""

    changed = Signal()

    def __init__(self, session: Session, settings: QSettings) -> None:
        super().__init__(session)
        self.session, self.settings = session, settings
        self._files: list[Path] = []
        self._read: dict[Path, tuple[object, mm.Application | None]] = {}
        self._announced: dict[Path, mm.Application] = {}
        self._timer = QTimer(self, singleShot=True, interval=30)
        self._timer.timeout.connect(self._read_next)
        session.opened.connect(self.look)
        session.changed.connect(self._remember)
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.applicationStateChanged.connect(self._look_if_active)

    def models(self) -> dict[Path, mm.Application]:
        """Those that this model does not use yet, and could."""
        own = real(self.session.path) if self.session.path else None
        used = {library.file for library in libraries(self.session.application)}
        found = {}
        for file in self._files:
            model = self._read.get(file, (None, None))[1]
            if model and file not in used and own not in {library.file for library in libraries(model)}:
                found[file] = model
        return found

    def look(self) -> None:
        self._remember()
        own = real(self.session.path) if self.session.path else None
        beside: list[Path] = []
        with suppress(OSError):
            beside = sorted(file for file in own.parent.iterdir() if file.suffix in SUFFIXES) if own else []
        files = dict.fromkeys(map(real, [*self._recent(), *beside[:_MOST_BESIDE]]))
        # Under the same name it is this model, or this model in its other form.
        self._files = [file for file in files if not own or file.with_suffix("") != own.with_suffix("")]
        self._read = {file: read for file, read in self._read.items() if read[0] == stamp_of(file)}
        self._timer.start()

    def _look_if_active(self, state: Qt.ApplicationState) -> None:
        if state is Qt.ApplicationState.ApplicationActive:
            self.look()

    def _recent(self) -> list[Path]:
        return [Path(name) for name in str(self.settings.value("libraries", "")).split("\n") if name]

    def _remember(self) -> None:
        used = [library.file for library in libraries(self.session.application)]
        recent = self._recent() if used else []
        if fresh := [file for file in used if file not in recent and not is_shipped(file)]:
            self.settings.setValue("libraries", "\n".join(map(str, [*fresh, *recent][:_MOST_RECENT])))

    def _read_next(self) -> None:
        file = next((file for file in self._files if file not in self._read), None)
        if file is None:
            if (models := self.models()) != self._announced:
                self._announced = models
                self.changed.emit()
            return
        stamp, model = stamp_of(file), None
        with suppress(OSError, MddError):  # nobody asked for this file, so its faults are not shown
            if file.is_file() and file.stat().st_size <= _MOST_BYTES:
                model = load(file).application
        self._read[file] = stamp, model
        self._timer.start()
