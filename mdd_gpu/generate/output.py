"""Writes generated files into a folder without destroying what someone else wrote there."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mdd_gpu.model.diagnostics import Diagnostic, MddError, failure, os_failure
from mdd_gpu.model.files import make_folder, write_atomically

MANIFEST = ".mdd-gpu-manifest.json"
_FORMAT = 1


@dataclass(frozen=True)
class Changes:
    written: tuple[str, ...]
    removed: tuple[str, ...]
    edited: tuple[str, ...]  # those of `written` that are not as mdd-gpu left them


def _digest(content: bytes) -> str:
    """Blind to line endings, which version control changes."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _on_disk(path: Path) -> str | None:
    try:
        return _digest(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise os_failure("read", path, error) from None


def _read_manifest(folder: Path) -> dict[str, list[str]]:
    """For each file, the digests that it may have while it is still ours."""
    path = folder / MANIFEST
    if _on_disk(path) is None:
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > _FORMAT:
            raise failure("newer-format", "a newer mdd-gpu wrote this folder; upgrade mdd-gpu", path)
        files = {name: [*digests] for name, digests in manifest["files"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise failure(
            "bad-file", "the manifest is damaged; delete it and generate with --force", path
        ) from None
    inside = [n for n in files if not PurePosixPath(n).is_absolute() and ".." not in PurePosixPath(n).parts]
    return {name: files[name] for name in inside}


def _write_manifest(folder: Path, files: Mapping[str, list[str]]) -> None:
    content = (json.dumps({"format": _FORMAT, "files": files}, indent=1, sort_keys=True) + "\n").encode()
    if _on_disk(folder / MANIFEST) != _digest(content):
        write_atomically(folder / MANIFEST, content)


def pending_changes(files: Mapping[str, bytes], folder: Path) -> Changes:
    ours = _read_manifest(folder)
    found = {name: _on_disk(folder / name) for name in {*files, *ours}}
    written = tuple(name for name, content in files.items() if found[name] != _digest(content))
    return Changes(
        written,
        removed=tuple(name for name in ours if name not in files and found[name] in ours[name]),
        edited=tuple(name for name in written if found[name] not in (None, *ours.get(name, ()))),
    )


def write_files(files: Mapping[str, bytes], folder: Path, *, force: bool = False) -> Changes:
    make_folder(folder)
    changes = pending_changes(files, folder)
    if changes.edited and not force:
        message = "mdd-gpu did not write this, or it was edited; --force replaces it and keeps a backup"
        raise MddError(*(Diagnostic("edited-file", message, file=str(folder / n)) for n in changes.edited))
    before = _read_manifest(folder)
    after = {name: [_digest(content)] for name, content in files.items()}
    if changes.written or changes.removed:  # if interrupted, both the old and the new files are ours
        _write_manifest(
            folder, {n: sorted({*before.get(n, ()), *after.get(n, ())}) for n in {*before, *after}}
        )
    try:
        for name in changes.edited:
            write_atomically(_backup_path(folder / name), (folder / name).read_bytes())
        for name in changes.written:
            make_folder((folder / name).parent)
            write_atomically(folder / name, files[name])
        for name in changes.removed:
            (folder / name).unlink()
    except OSError as error:
        raise os_failure("update", error.filename, error) from None
    _write_manifest(folder, after)
    return changes


def _backup_path(path: Path) -> Path:
    backup, number = path.with_name(f"{path.name}.bak"), 1
    while backup.exists():
        number += 1
        backup = path.with_name(f"{path.name}.{number}.bak")
    return backup
