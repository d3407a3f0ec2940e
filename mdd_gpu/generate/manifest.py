"""The record, in a generated folder, of what mdd-gpu wrote there."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from mdd_gpu.generate.stamps import unstamped
from mdd_gpu.support.diagnostics import failure, os_failure
from mdd_gpu.support.files import write_atomically

MANIFEST = ".mdd-gpu-manifest.json"
_FORMAT = 1


@dataclass
class Manifest:
    files: dict[str, list[str]] = field(default_factory=dict)  # the digests that each may have, and be ours
    frames: dict[str, str] = field(default_factory=dict)  # the digest of each file outside its regions
    bodies: dict[str, str] = field(default_factory=dict)  # the digest of each region as generated, by key
    synced: dict[str, str] = field(default_factory=dict)  # of those that `sync` has taken since
    stamps: dict[str, list[str]] = field(default_factory=dict)  # the tokens in each file's stamp


def file_digest(content: bytes) -> str:
    """Blind to line endings, which version control changes, and to the stamp, which an edit outdates."""
    return hashlib.sha256(unstamped(content).replace(b"\r\n", b"\n")).hexdigest()


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise os_failure("read", path, error) from None


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if (content := read_if_there(path)) is None:
        return Manifest()
    try:
        data = json.loads(content)
        if data["format"] > _FORMAT:
            raise failure("newer-format", "a newer mdd-gpu wrote this folder; upgrade mdd-gpu", path)
        files = {name: [*digests] for name, digests in data["files"].items() if _is_inside(name)}
        frames = {name: str(digest) for name, digest in data.get("frames", {}).items() if name in files}
        stamps = {name: [*tokens] for name, tokens in data.get("stamps", {}).items()}
        return Manifest(files, frames, dict(data.get("bodies", {})), dict(data.get("synced", {})), stamps)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        message = "the manifest is damaged; after a merge take either side's, or else delete it"
        raise failure("bad-file", message, path) from None


def _is_inside(name: str) -> bool:
    return not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name).parts


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = (json.dumps({"format": _FORMAT, **vars(manifest)}, indent=1, sort_keys=True) + "\n").encode()
    if file_digest(read_if_there(folder / MANIFEST) or b"") != file_digest(content):
        write_atomically(folder / MANIFEST, content)
