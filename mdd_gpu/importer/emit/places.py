"""Where the user's files go in the output folder."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from mdd_gpu.checks.imported_calls import SOURCE
from mdd_gpu.importer.source.files import File
from mdd_gpu.support.diagnostics import failure

FOLDER, HEADER = "host", "mdd_loops.h"
ALLOCATION = Path(FOLDER, "mdd_new.cpp")


def plain_name(name: str) -> str:
    """One that a model, a build file and a C string can all hold as it is."""
    return re.sub(r"^[ .]|[^\w .+-]", "_", name)


def places_of(files: Collection[File]) -> dict[File, Path]:
    """They keep their folders, and their names where those are plain."""
    root = os.path.commonpath([each.path.parent for each in files])
    folder = Path(FOLDER, "source" if len({file.path for file in files}) > 1 else "")
    wanted = {file: folder / file.path.relative_to(root) for file in files}
    places: dict[File, Path] = {}
    for file, own in wanted.items():
        if own.name in (HEADER, SOURCE, ALLOCATION.name):
            raise failure(
                "bad-input", "an import writes a file of this name; import the originals", file.label
            )
        if file.instance:
            places[file] = places[file.instance.original]
            continue
        place = Path(*map(plain_name, own.parts))
        while place != own and place in (*wanted.values(), *places.values()):
            place = place.with_stem(f"{place.stem}_")
        places[file] = place
    return places
