"""Precompiles the headers that all generated C++ reads. They take longer than most models' own code."""

from __future__ import annotations

import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mdd_gpu.build.compiling import execute
from mdd_gpu.build.headers import compiled, listing_flags
from mdd_gpu.support import cache
from mdd_gpu.support.tools import version_of

_HEADER = Path(__file__).with_suffix(".h")
_locks: dict[tuple[str, ...], threading.Lock] = defaultdict(threading.Lock)  # so that each is made once


def precompiled_flags(cxx: tuple[str, ...], flags: Sequence[str], machine: Sequence[bytes] = ()) -> list[str]:
    """What to add to `flags` so that a source starts with `precompiled.h`.

    The result changes with any file that this reads. It is empty for clang, which cannot name a precompiled
    header in preprocessed text. `machine` tells what `-march=native` means.
    """
    if "clang" in version_of(*cxx):
        return []
    command = (*cxx, *flags, "-xc++-header", str(_HEADER))
    with _locks[command]:
        made = compiled(
            [version_of(*cxx), *command, *machine],
            Path(),
            lambda to: execute([*command, *listing_flags(to.parent), "-o", to], to.parent),
        )
    # gcc takes NAME.gch in place of the header NAME, and the header itself if that does not fit.
    header = cache.cached(".h", [str(made)], lambda path: shutil.copy(_HEADER, path))
    with suppress(OSError):  # it may be there already
        Path(f"{header}.gch").symlink_to(made.name)
    return ["-fpch-preprocess", "-include", str(header)]
