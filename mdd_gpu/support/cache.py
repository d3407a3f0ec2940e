"""Built files, kept under the hash of everything that went into them."""

from __future__ import annotations

import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mdd_gpu.support.diagnostics import failure
from mdd_gpu.support.folders import cache_folder

MAX_BYTES = 1 << 30
_IN_USE_SECONDS = 3600


def cached(suffix: str, ingredients: Iterable[str | bytes], make: Callable[[Path], object]) -> Path:
    """The file for these ingredients. If there is none yet, `make` writes it to the path that it is given."""
    path = entry(suffix, ingredients)
    with in_use():
        if not has(path):
            with scratch_folder() as scratch:
                make(scratch / path.name)
                (scratch / path.name).replace(path)
    return path


def entry(suffix: str, ingredients: Iterable[str | bytes]) -> Path:
    """Where the file for these ingredients belongs."""
    digest = hashlib.sha256()
    for ingredient in ingredients:
        digest.update(hashlib.sha256(os.fsencode(ingredient)).digest())
    return cache_folder() / "built" / f"{digest.hexdigest()[:32]}{suffix}"


def has(path: Path) -> bool:
    """Asking counts as a use of it."""
    try:
        os.utime(path)
    except FileNotFoundError:
        return False
    return True


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Entries are made here and then moved, because others may be building the same."""
    (folder := cache_folder() / "built").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch)


@contextmanager
def in_use() -> Iterator[None]:
    """Gives a failure of the file system the cache's name."""
    try:
        yield
    except OSError as error:
        message = f"cannot use the build cache ({error.strerror}); MDD_GPU_CACHE names another folder"
        raise failure("file", message, cache_folder()) from None


def prune(most_bytes: int = MAX_BYTES) -> None:
    """Removes the files that were used longest ago."""
    with suppress(OSError):
        files = [(path.stat(), path) for path in (cache_folder() / "built").iterdir() if path.is_file()]
        total = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total += status.st_size
            if total > most_bytes and time.time() - status.st_mtime > _IN_USE_SECONDS:
                path.unlink()
