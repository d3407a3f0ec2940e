"""Finding a name that is free."""

from __future__ import annotations

import re
from collections.abc import Iterable


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def unique_name(wanted: str, taken: Iterable[str]) -> str:
    used = set(taken)
    stem = wanted.rstrip("0123456789") or wanted
    number = 1
    while wanted in used:
        number += 1
        wanted = f"{stem}{number}"
    return wanted
