"""Saves the buffers of a routine between two turns of its time loop. Only main.py needs this.

A checkpoint is one .npy array after another: first a text, and then the whole of each buffer. The text has a
line for the turn, and then one for each thing that has to be the same when a run resumes.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .job import Job
from .part_files import Share, npy_header, reading, replacing


def _with_header(text: bytes) -> bytes:
    return npy_header("'|u1'", (len(text),)) + text


def _read_text(path: str) -> tuple[int, list[str], int]:
    """The turn, the other lines, and where they end."""
    try:
        with Path(path).open("rb") as file:
            header = file.read(len(_with_header(b"")))
            length = re.search(rb"'shape': \((\d{1,7}),", header)
            text = file.read(int(length[1])) if length else b""
    except OSError as error:
        raise OSError(f"cannot open {path}: {error.strerror}") from None
    if not ((turn := re.match(rb"turn = ([1-9]\d*)\n", text)) and header + text == _with_header(text)):
        raise ValueError(f"{path} is not a checkpoint")
    return int(turn[1]), text.decode(errors="replace").splitlines()[1:], len(header + text)


def require_room_for_checkpoint(path: str) -> None:
    """Raises if there is a file that is no checkpoint, which saving would replace."""
    if Path(path).is_file():
        _read_text(path)


def save_checkpoint(job: Job, path: str, turn: int, identity: Sequence[str], shares: Iterable[Share]) -> None:
    with replacing(job, path) as file:
        file.write_text(_with_header("".join(f"{line}\n" for line in (f"turn = {turn}", *identity)).encode()))
        for share in shares:
            file.write_text(share.header)
            file.write(share)


def load_checkpoint(job: Job, path: str, identity: Sequence[str], shares: Iterable[Share]) -> int:
    """Returns the turn."""
    with job.together():
        turn, lines, end = _read_text(path)
    if lines[:1] != identity[:1]:
        raise ValueError(f"{path} is a checkpoint of another model or routine")
    for line, wanted in itertools.zip_longest(lines, identity):
        if line != wanted:
            raise ValueError(f"{path} is a checkpoint with {line}, but this run has {wanted}")
    with reading(job, path, end) as file:
        for share in shares:
            file.position += len(share.header)
            file.read(share)
    return turn
