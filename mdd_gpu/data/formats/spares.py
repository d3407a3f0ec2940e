"""Where a result goes that must not take the place that was asked for."""

from __future__ import annotations

import itertools
import os
from pathlib import Path


def spare_path(path: Path, mark: str = "partial") -> Path:
    """A free name beside it: NAME.MARK.ENDING, or with a number after the mark."""
    marks = (mark if number == 1 else f"{mark}{number}" for number in itertools.count(1))
    names = (path.with_name(f"{path.stem}.{each}{path.suffix}") for each in marks)
    return next(name for name in names if not os.path.lexists(name))
