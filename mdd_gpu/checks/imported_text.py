"""Notices edits of an imported program's text that the model would not follow.

`mdd_loops.c` lists the passages that the import relied on, each by a digest of its tokens. A passage may
move, and its layout and comments may change.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from mdd_gpu.checks.imported_calls import SOURCE
from mdd_gpu.checks.report import Report
from mdd_gpu.ir.program import HostSource

COPIED, RESIDENT = "copied", "resident"
_CONSEQUENCES = {
    COPIED: "the model has a copy of it, which would run unchanged; make the change there too",
    RESIDENT: "arrays are on the device while it runs; call mdd_on_host() before any new use of one",
}
_RECORD = re.compile(rf"^ *({COPIED}|{RESIDENT}) (.+):(\d+) (\S+) (\d+) ([0-9a-f]{{8}})\s*$", re.MULTILINE)
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(
    rf"""{_COMMENT.pattern}|\#(?:\\\r?\n|/\*.*?\*/|[^\r\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S""",
    re.DOTALL | re.ASCII,
)


def _tokens(text: str) -> list[str]:
    """A directive is one."""
    found = (
        re.sub(r"[\s\\]+", "", _COMMENT.sub("", token)) if token.startswith(("#", "//", "/*")) else token
        for token in _TOKEN.findall(text)
    )
    return [token for token in found if token]


def _digest(tokens: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(tokens).encode()).hexdigest()[:8]


def record_of(kind: str, file: str, line: int, passage: str) -> str:
    tokens = _tokens(passage)
    first = "#" if tokens[0].startswith("#") else tokens[0].encode("ascii", "ignore").decode()
    return f"{kind} {file}:{line} {first} {len(tokens)} {_digest(tokens)}"


def check_imported_text(report: Report, files: Sequence[HostSource]) -> None:
    texts = {file.name: file.content().decode("latin-1") for file in files}
    for listing in (file for file in files if PurePosixPath(file.name).name == SOURCE):
        records = _RECORD.findall(listing.content().decode(errors="replace"))
        tokens = {name: _tokens(texts[name]) for name in texts.keys() & {record[1] for record in records}}
        for kind, name, line, first, count, digest in records:
            starts = (at for at, token in enumerate(tokens.get(name, ())) if token.startswith(first))
            if name in tokens and not any(
                _digest(tokens[name][at : at + int(count)]) == digest for at in starts
            ):
                message = (
                    f"the code that was imported at {name}:{line} has changed, and {_CONSEQUENCES[kind]}. "
                    f"Then delete the line with {digest} from {listing.name}. "
                    "Or change the original, and import again"
                )
                report.add(report.document.application, "program-edit", message, feature="programSources")
