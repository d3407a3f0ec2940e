"""`NAME.mddgpu.layout`: where the user has put things. What it leaves out is placed automatically."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mdd_gpu import metamodel as mm
from mdd_gpu.model.loading import read_bytes
from mdd_gpu.model.tree import keys
from mdd_gpu.model.xml_tree import decode
from mdd_gpu.support.diagnostics import failure

FORMAT = 2
FARTHEST = 10**7


class Place(NamedTuple):
    """For a step, how far it is from where its order puts it. For a note, its top left corner.

    Buffers' lanes stand in the order of their x. In format 1 that can be a buffer's corner or, with `pinned`
    off, only its side of the steps.
    """

    x: int = 0
    y: int = 0
    pinned: bool = True
    folded: bool = False  # a loop, branch or pipeline is drawn as one row

    @property
    def unmoved(self) -> Place | None:
        """What is left of it when the element is placed automatically."""
        return Place(folded=True) if self.folded else None


Places = dict[mm.Element, Place]


def layout_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.layout")


def dumps(places: Mapping[mm.Element, Place], ids: Mapping[mm.Element, str]) -> bytes:
    return dumps_by_key({key: places[element] for element, key in ids.items() if element in places})


def dumps_by_key(places: Mapping[str, Place]) -> bytes:
    """In format 1 unless something is folded."""
    entries = [
        f"    {json.dumps(key)}: {json.dumps(place if place.folded else place[:3])}"
        for key, place in places.items()
    ]
    version = FORMAT if any(place.folded for place in places.values()) else 1
    return "\n".join(
        ["{", f'  "format": {version},', '  "places": {', ",\n".join(entries), "  }", "}", ""]
    ).encode()


def loads(content: bytes, application: mm.Application, file: str) -> Places:
    by_key = loads_by_key(content, file)
    return {element: by_key[key] for element, key in keys(application).items() if key in by_key}


def loads_by_key(content: bytes, file: str) -> dict[str, Place]:
    try:
        layout = json.loads(decode(content, file))
        if layout["format"] > FORMAT:
            raise failure("newer-format", "a newer mdd-gpu wrote this layout; upgrade mdd-gpu", file)
        by_key = {
            key: Place(int(x), int(y), bool(pinned), *map(bool, folded))
            for key, (x, y, pinned, *folded) in layout["places"].items()
        }
    except json.JSONDecodeError as error:
        raise failure("bad-file", f"the layout is not valid JSON: {error.msg}", file, error.lineno) from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise failure("bad-file", "this is not an mdd-gpu layout", file) from None
    return {key: place for key, place in by_key.items() if max(abs(place.x), abs(place.y)) <= FARTHEST}


def load(model: Path, application: mm.Application) -> Places:
    path = layout_path(model)
    return loads(read_bytes(path), application, str(path)) if path.exists() else {}
