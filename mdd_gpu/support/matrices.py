"""Which inputs are the parts of a sparse matrix: `a` is `a_starts`, `a_columns` and `a_values`."""

from __future__ import annotations

from collections.abc import Collection

PARTS = ("_starts", "_columns", "_values")


def matrices_among(names: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The names of the parts, by that of the matrix."""
    stems = (name.removesuffix(PARTS[0]) for name in names if name.endswith(PARTS[0]))
    found = {stem: tuple(stem + part for part in PARTS) for stem in stems if stem and stem not in names}
    return {stem: parts for stem, parts in found.items() if all(part in names for part in parts)}
