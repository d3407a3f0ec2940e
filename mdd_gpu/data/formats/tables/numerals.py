"""Turns the cells of a table into numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from mdd_gpu.data.arrays import Array
from mdd_gpu.runtime.python.number_types import is_real, nearest

Refusal = Callable[[int, str], NoReturn]  # takes the index of a cell, and the cause
_LOOKS_LIKE_NUMBER = re.compile(
    r"[-+−]?([.,]?\d[\d.,\u00a0\u202f]*(e[-+]?\d+|d[-+]\d+)?|nan|inf|infinity)|true|false",
    re.IGNORECASE | re.ASCII,
)
_PART = r"(?:[.,]?\d[\d.,]*(?:e[-+]?\d+)?|nan|inf)"
_COMPLEX = re.compile(rf"\(?(?:(?P<real>[-+]?{_PART})(?=[-+]))?(?P<imag>[-+]?{_PART})[ij]\)?", re.IGNORECASE)
_PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_MAY_BE_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # could be a thousand times what it seems
_GROUPING_SPACE = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3}(?!\d))")
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]\d)")
_TRUTH = {"true": "1", "false": "0"}
_EXACT = 2**53  # float64 holds every integer below this


def is_number(cell: str) -> bool:
    return bool(_LOOKS_LIKE_NUMBER.fullmatch(cell) or _COMPLEX.fullmatch(cell))


def parse(cells: Sequence[str], dtype: np.dtype[Any], delimiter: str, refuse: Refusal) -> Array:
    if dtype.kind == "c":
        return _complex_numbers(cells, dtype, delimiter, refuse)
    if dtype.kind == "b":
        cells = [_TRUTH.get(cell.lower(), cell) for cell in cells]
    cells = _with_decimal_points(cells, delimiter, not is_real(dtype), refuse)
    reals = _converted(cells, np.float64)
    if reals is None:
        cells = _FORTRAN_EXPONENT.sub("e", "\0".join(cells)).split("\0")
        reals = _converted(cells, np.float64)
    if reals is None:
        refuse(_first(not _PLAIN.fullmatch(cell) for cell in cells), "it is not a plain number")
    if not is_real(dtype):
        return _integers(cells, reals, dtype, refuse)
    values: Array = nearest(reals, dtype)
    for index in np.flatnonzero(np.isinf(values)).tolist():
        if "inf" not in cells[index].lower():
            refuse(index, f"it does not fit {dtype.name}")
    return values


def _complex_numbers(cells: Sequence[str], dtype: np.dtype[Any], delimiter: str, refuse: Refusal) -> Array:
    """As NumPy writes them, (1+2j), or as MATLAB and spreadsheets do, 1+2i."""
    parts: list[str] = []
    for cell in cells:
        found = _COMPLEX.fullmatch(cell)
        parts += (found["real"] or "0", found["imag"]) if found else (cell, "0")
    part = np.dtype(f"f{dtype.itemsize // 2}")
    return parse(parts, part, delimiter, lambda index, cause: refuse(index // 2, cause)).view(dtype)


def _first(conditions: Iterable[object]) -> int:
    return next((index for index, holds in enumerate(conditions) if holds), -1)


def _converted(cells: Sequence[str], dtype: type[np.generic] | np.dtype[Any]) -> Array | None:
    with suppress(ValueError):
        if all(cells):  # NumPy would skip an empty one
            return np.loadtxt(cells, dtype, comments=None, delimiter="\0", ndmin=1)
    return None


def _integers(cells: Sequence[str], reals: Array, dtype: np.dtype[Any], refuse: Refusal) -> Array:
    def require(holds: Array, cause: str) -> None:
        if not holds.all():
            refuse(int(holds.argmin()), cause)

    if dtype.kind == "b":
        require((reals == 0) | (reals == 1), "it must be true or false")
        return reals.astype(bool)
    limits, misfit = np.iinfo(dtype), f"it does not fit {dtype.name}"
    require(reals == np.floor(reals), "it is not an integer")
    require((float(limits.min) <= reals) & (reals <= float(limits.max)), misfit)
    is_long = np.abs(reals) >= _EXACT
    values = np.where(is_long, 0, reals).astype(dtype)
    for index in np.flatnonzero(is_long).tolist():
        if not cells[index].lstrip("+-").isdecimal():
            refuse(index, "an integer this large must be written with all its digits, and no point")
        if not limits.min <= (exact := int(cells[index])) <= limits.max:
            refuse(index, misfit)
        values[index] = exact
    return values


def _with_decimal_points(
    cells: Sequence[str], delimiter: str, is_whole: bool, refuse: Refusal
) -> Sequence[str]:
    """And with no grouping."""
    joined = "\0".join(cells)
    if not joined.isascii():
        joined = _GROUPING_SPACE.sub("", joined.replace("−", "-"))
        cells = joined.split("\0")
    marks = [mark for mark in ".," if mark in joined]
    if not marks:
        return cells
    grouping = next((mark for mark in marks if _is_grouping(mark, cells, joined)), "")
    if grouping:
        return joined.replace(grouping, "").replace(",", ".").split("\0")
    if len(marks) > 1:
        if (bad := _first(not is_number(cell) for cell in cells)) >= 0:
            refuse(bad, "it is not a plain number")
        with_point = cells[_first("." in cell for cell in cells)]
        cause = f"it has a comma, and '{with_point}' a point; use one mark, and no grouping"
        refuse(_first("," in cell for cell in cells), cause)
    (mark,) = marks
    if all(_MAY_BE_GROUPED.fullmatch(cell) for cell in cells if mark in cell):
        is_usual = mark == ("," if delimiter == ";" else ".")
        is_among_whole_numbers = mark == "," and joined.count(mark) < len(cells)
        if is_whole or is_among_whole_numbers or not is_usual:
            cell = cells[index := _first(mark in each for each in cells)]
            whole = cell.replace(mark, "")
            remedy = "save the numbers without grouping" + ("" if is_whole else f", or write {cell}0")
            refuse(index, f"it could be a fraction or {whole}; {remedy}")
    return cells if mark == "." else joined.replace(",", ".").split("\0")


def _is_grouping(mark: str, cells: Sequence[str], joined: str) -> bool:
    """Whether it parts only thousands, and some cell proves that with a second mark."""
    decimal = "." if mark == "," else ","
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{decimal}\d+)?")
    return all(grouped.fullmatch(cell) for cell in cells if mark in cell) and bool(
        re.search(rf"\{mark}\d{{3}}[.,]", joined)
    )
