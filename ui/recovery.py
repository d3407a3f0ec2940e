"""Keeps a copy of unsaved work, and finds the copies of editors that did not end well."""

from __future__ import annotations

import json
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QLockFile

from mdd_gpu.support.files import make_folder, write_atomically
from mdd_gpu.support.folders import state_folder


@dataclass(frozen=True)
class Draft:
    model: str
    layout: str
    path: str  # empty if the model has no file yet
    disk: str  # the digest of the file that the work started from
    text: list[str] = field(default_factory=list)  # the Text panel's draft and its base, if there is one
    templates: dict[str, str] = field(default_factory=dict)  # by file


class Recovery:
    """A draft belongs to the editor that holds its lock. The lock of a dead process can be taken."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file or state_folder() / "recovery" / f"{uuid.uuid4().hex}.json"
        self._lock = QLockFile(f"{self.file}.lock")
        self._lock.setStaleLockTime(0)

    def claim(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def keep(self, draft: Draft) -> None:
        make_folder(self.file.parent)
        self.claim()
        write_atomically(self.file, json.dumps(vars(draft)).encode())

    def read(self) -> Draft | None:
        try:
            return Draft(**json.loads(self.file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def discard(self) -> None:
        with suppress(OSError):
            self.file.unlink()
        self.release()


def find_abandoned() -> tuple[Recovery, Draft] | None:
    """The newest draft that no running editor owns. It is then claimed."""
    with suppress(OSError):
        for file in sorted(
            (state_folder() / "recovery").glob("*.json"), key=lambda path: -path.stat().st_mtime
        ):
            recovery = Recovery(file)
            if recovery.claim() and (draft := recovery.read()):
                return recovery, draft
            recovery.release()
    return None
