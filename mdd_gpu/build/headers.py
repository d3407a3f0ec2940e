"""Caches what a compiler makes, for as long as every file that it read stays the same.

A first entry, under the command and the source, lists the files that the compiler read the last time. The
object is kept under those and their contents. So a lookup starts no compiler, and an object is only ever
found by the very contents that it was made from.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from mdd_gpu.support import cache

_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_SETTINGS = (*_SEARCH_PATHS, "SDKROOT", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN")
_NAME = re.compile(r"(?:\\[ #]|\S)+")
_ESCAPE = re.compile(r"\\(?=[ #])|\$(?=\$)")


def listing_flags(scratch: Path) -> tuple[str, ...]:
    """Make gcc, clang or nvcc list what it reads, in a new file in that folder."""
    return "-MD", "-MT", "object", "-MF", str(scratch / f"{secrets.token_hex(4)}.d")


def compiled(ingredients: Sequence[str | bytes], folder: Path, make: Callable[[Path], object]) -> Path:
    """The object that `make` writes to the path that it is given.

    `make` runs its compilers in `folder`, each with the `listing_flags` for that path's own folder.
    """
    known = [*ingredients, *_surroundings()]
    record = cache.entry(".read", known)
    with cache.in_use():
        if cache.has(record):
            path = cache.entry(".o", [*known, *_contents(json.loads(record.read_bytes()), folder)])
            if cache.has(path):
                return path
        with cache.scratch_folder() as scratch:
            started = time.time_ns()
            make(scratch / "made.o")
            names = sorted({name for listing in scratch.glob("*.d") for name in _names_in(listing)})
            known += _contents(names, folder)
            if not names or not all(_is_unchanged(folder / name, started) for name in names):
                known.append(secrets.token_hex())  # what was read is not known, so it serves only once
            (scratch / "read").write_text(json.dumps(names))
            (scratch / "read").replace(record)
            return (scratch / "made.o").replace(cache.entry(".o", known))


def _surroundings() -> Iterator[str]:
    """The compilers' settings, and the headers on their paths: a new one may hide one that was read."""
    yield from (os.environ.get(name, "") for name in _SETTINGS)
    for name in _SEARCH_PATHS:
        for folder in filter(Path.is_absolute, map(Path, os.environ.get(name, "").split(os.pathsep))):
            yield from sorted(map(str, [*folder.glob("*.*h*"), *folder.glob("*/*.*h*")]))


def _names_in(listing: Path) -> list[str]:
    """The file is a rule for make."""
    names = os.fsdecode(listing.read_bytes()).partition(":")[2].replace("\\\n", " ")
    return [_ESCAPE.sub("", name) for name in _NAME.findall(names)]


def _is_unchanged(path: Path, since: int) -> bool:
    return path.exists() and not since < path.stat().st_ctime_ns <= time.time_ns()


def _contents(names: Sequence[str], folder: Path) -> Iterator[str]:
    for name in names:
        try:
            status = (path := folder / name).stat()
            yield f"{name} {_digest(path, (status.st_ino, status.st_size, status.st_ctime_ns))}"
        except OSError:
            yield name


@lru_cache(maxsize=4096)
def _digest(path: Path, _version: tuple[int, ...]) -> str:
    """Most sources read the same few hundred headers of the system."""
    return hashlib.sha256(path.read_bytes()).hexdigest()
