"""Built files, kept under the hash of everything that went into them."""

from __future__ import annotations

import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mdd_gpu.folders import cache_folder
from mdd_gpu.model.diagnostics import failure

MAX_BYTES = 1 << 30
_IN_USE_SECONDS = 3600


def cached(suffix: str, ingredients: list[str | bytes], make: Callable[[Path], object]) -> Path:
    """The file for these ingredients. If there is none yet, `make` writes it to the path that it is given."""
    digest = hashlib.sha256()
    for ingredient in ingredients:
        digest.update(hashlib.sha256(os.fsencode(ingredient)).digest())
    path = cache_folder() / "built" / f"{digest.hexdigest()[:32]}{suffix}"
    try:
        if path.exists():
            os.utime(path)
            return path
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:  # others may be building the same
            make(Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    except OSError as error:
        message = f"cannot use the build cache ({error.strerror}); MDD_GPU_CACHE names another folder"
        raise failure("file", message, cache_folder()) from None
    return path


def prune(most_bytes: int = MAX_BYTES) -> None:
    """Removes the files that were used longest ago."""
    with suppress(OSError):
        files = [(path.stat(), path) for path in (cache_folder() / "built").iterdir() if path.is_file()]
        total = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total += status.st_size
            if total > most_bytes and time.time() - status.st_mtime > _IN_USE_SECONDS:
                path.unlink()
