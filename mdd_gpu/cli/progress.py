"""A progress bar, on a terminal only."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_WIDTH = 24


@contextmanager
def progress_bar(done: int, total: int, what: str) -> Iterator[None]:
    """Shows while the block runs. What the block prints starts with `clear_bar`."""
    if total > 1 and sys.stderr.isatty():
        filled = _WIDTH * done // total
        print(f"\r[{'#' * filled:<{_WIDTH}}] {done}/{total} {what[:36]}", end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        clear_bar()


def clear_bar() -> None:
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
