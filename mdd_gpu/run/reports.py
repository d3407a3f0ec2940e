"""Reads the report that a program leaves, and turns its code addresses into source lines."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from mdd_gpu.support.diagnostics import Diagnostic, Place

Record = dict[str, Any]
_SOURCE_LINE = re.compile(r"^(.+):(\d+)(?: \(discriminator \d+\))?$", re.MULTILINE)
_ATOS_LINE = re.compile(r"\(([^()]+):(\d+)\)$", re.MULTILINE)


class Locator(Protocol):
    """Knows which lines are the user's."""

    def locate(self, places: Sequence[Place], bare: Diagnostic) -> Diagnostic:
        """The diagnostic at the first of these places that means something to the user."""

    def name(self, places: Sequence[Place], seen_from: Sequence[Place] = ()) -> str:
        """Words for that place."""

    def kernel(self, name: str) -> tuple[str, str]:
        """What the user calls the kernel that has this name in the code, and its key in a model."""


def read_report(path: Path) -> list[Record]:
    """Each record gets `places` for its frames `here`, and `other_places` for those in `other`."""
    records = []
    with suppress(FileNotFoundError):
        for line in path.read_text(errors="surrogateescape").splitlines():
            with suppress(ValueError):  # the program was ended in the middle of the line
                records.append(json.loads(line))
    lines = _source_lines(
        frame for each in records for frame in (*each.get("here", ()), *each.get("other", ()))
    )
    for record in records:
        given = [Place(*each) for each in record.get("places", ())]
        record["places"] = given or [place for frame in record.get("here", ()) for place in lines[frame]]
        record["other_places"] = [place for frame in record.get("other", ()) for place in lines[frame]]
    return records


def _source_lines(frames: Iterable[str]) -> dict[str, list[Place]]:
    """Innermost first, inlined calls included. Nothing if there is no tool for it."""
    found: dict[str, list[Place]] = defaultdict(list)
    offsets: dict[tuple[str, str], list[str]] = defaultdict(list)
    for frame in dict.fromkeys(frames):
        offset, base, binary = frame.split(" ", 2)
        offsets[base, binary].append(offset)
    for (base, binary), wanted in offsets.items():
        if "/built/" in str(Path(binary).resolve()):
            for offset, places in zip(wanted, _look_up(binary, base, wanted), strict=False):
                found[f"{offset} {base} {binary}"] = places
    return found


def _look_up(binary: str, base: str, offsets: Sequence[str]) -> list[list[Place]]:
    if sys.platform == "darwin":
        command = ["atos", "-i", "-fullPath", "-o", binary, "-l", f"0x{base}"]
        addresses = (hex(int(base, 16) + int(offset, 16)) for offset in offsets)
        parts, pattern = [_output([*command, address]) for address in addresses], _ATOS_LINE
    else:
        command = ["addr2line" if shutil.which("addr2line") else "llvm-addr2line", "-aie", binary]
        output = _output(command, "".join(f"0x{offset}\n" for offset in offsets))
        parts, pattern = re.split(r"^0x[0-9a-f]+\n", output, flags=re.MULTILINE)[1:], _SOURCE_LINE
    return [[Place(file, int(line)) for file, line in pattern.findall(part) if int(line)] for part in parts]


def _output(command: list[str], given: str = "") -> str:
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(
        command, input=given, capture_output=True, text=True, errors="surrogateescape", check=False
    )
    return done.stdout


def findings_in(records: Iterable[Record], locator: Locator) -> list[Diagnostic]:
    """One for each kind and pair of lines, however many instructions those have."""
    found: dict[object, Diagnostic] = {}
    for record in records:
        if record["kind"] != "finding":
            continue
        here, other = record["places"], record["other_places"]
        message = record["message"].replace("{other}", locator.name(other, here))
        bare = Diagnostic(record["code"], message, "warning" if record.get("is_warning") else "error")
        pair = frozenset({locator.name(here), locator.name(other or here)})
        found.setdefault((bare.code, pair if here else message), locator.locate(here, bare))
    return list(found.values())
