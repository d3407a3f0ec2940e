"""Writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import errno
import io
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mdd_gpu.support.diagnostics import os_failure


def is_stream(path: Path) -> bool:
    """Whether it is a device or pipe, such as /dev/stdout, which is written to and never replaced."""
    return str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file())


def stamp_of(path: Path) -> tuple[int, int] | None:
    """It changes when the file does. None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def write_atomically(path: Path, content: bytes | Path) -> None:
    """Replaces the file, or what it links to, in one step, and keeps its permissions. A path is copied."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".mdd-gpu-{secrets.token_hex(6)}.tmp")
    try:
        if is_stream(path):
            with path.open("ab") as stream:
                _pour(content, stream)
            return
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "the file is read-only")
        with draft.open("xb") as stream:
            _pour(content, stream)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise os_failure("write", path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _pour(content: bytes | Path, stream: BinaryIO) -> None:
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source:
        shutil.copyfileobj(source, stream)


def backup_path(path: Path) -> Path:
    """A free name beside it."""
    backup, number = path.with_name(f"{path.name}.bak"), 1
    while backup.exists():
        number += 1
        backup = path.with_name(f"{path.name}.{number}.bak")
    return backup


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise os_failure("create the folder", path, error) from None
