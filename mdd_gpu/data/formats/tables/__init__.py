"""CSV, as spreadsheets save it in any country. What could be read in two ways is refused."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from mdd_gpu.data.arrays import Array, dtype_of, format_number
from mdd_gpu.data.formats.tables import headings, numerals
from mdd_gpu.data.formats.tables.sheets import Sheet, Text
from mdd_gpu.ir import program as ir
from mdd_gpu.runtime.python.number_types import is_real
from mdd_gpu.support.diagnostics import failure

ENDINGS = (".csv", ".tsv", ".txt")
_ONE_NUMBER = re.compile(r"\s*([-+−]?\d+(,\d+)?(e[-+]?\d+)?)?\s*", re.IGNORECASE)  # or an empty line


def read(content: bytes, buffer: ir.Buffer, path: Path) -> Array:
    dtype, rank = dtype_of(buffer.type), len(buffer.shape)
    if cause := cannot_hold(dtype, (1,) * rank):
        raise failure(
            "bad-input", f"'{buffer.name}' has rank {rank} and is {buffer.type.name}, but {cause}", path
        )
    text, is_column_wanted = Text(content, path), rank < 2 and not dtype.names
    delimiter = text.delimiter(is_column_wanted=is_column_wanted)
    if is_column_wanted and delimiter == "," and not text.named_delimiter and b"," in content:
        delimiter = ";" if _has_decimal_commas(text, dtype) else ","
    sheet = Sheet(text, delimiter)
    body = headings.find_body(sheet, dtype.names or (), buffer.name)
    rows = _rows(sheet, body, is_ragged_allowed=bool(dtype.names))
    if dtype.names:
        table = np.zeros(len(rows), dtype)
        for name, column in zip(dtype.names, body.columns, strict=True):
            table[name] = _numbers(sheet, rows, [column], dtype[name]).ravel()
    else:
        table = _numbers(sheet, rows, body.columns, dtype)
    if rank == 2:
        return table
    if table.size != (max(table.shape) if rank else 1):
        needs = "one row or one column" if rank else "one value"
        size = f"{len(rows)} rows and {len(body.columns)} columns"
        sheet.refuse(f"the table has {size}, but '{buffer.name}' needs {needs}", body.first)
    return table.reshape((-1,) * rank)


def _has_decimal_commas(text: Text, dtype: np.dtype[Any]) -> bool:
    """Where one column is wanted, 0,10 could be a number or two columns."""
    start = next((n for n, line in enumerate(text.lines) if line.strip() and _ONE_NUMBER.fullmatch(line)), 0)
    lines = [line.strip() for line in text.lines[start:] if line]
    if not (any("," in line for line in lines) and all(map(_ONE_NUMBER.fullmatch, lines))):
        return False
    if not all("," in line for line in lines if line):
        return True
    heading = text.lines[start - 1].strip() if start else ""
    if not is_real(dtype) or "," in heading:
        return False
    starts = [line.partition(",")[0] for line in lines if line]
    may_be_numbered = headings.counts_up(starts) or (len(starts) > 3 and headings.counts_up(starts, 1))
    if headings.is_heading([heading]) and not (headings.is_title([heading]) or may_be_numbered):
        return True
    remedy = "add a first line sep=; for a decimal comma, or sep=, for columns"
    raise failure("bad-input", f"'{lines[0]}' could be one number or two; {remedy}", text.path, start + 1)


def _rows(sheet: Sheet, body: headings.Body, *, is_ragged_allowed: bool) -> Array:
    """Those with values. An empty row is skipped only where it cannot stand for missing ones."""
    rows = sheet.filled_rows[sheet.filled_rows >= body.first]
    is_column = sheet.lengths[rows].max() == 1 or len(body.columns) == 1
    for row in np.flatnonzero(sheet.right == 0).tolist():
        number = int(sheet.lines[row])
        is_inside = body.first < row < rows[-1] and number not in sheet.text.comments
        is_quoted = is_column and sheet.text.lines[number - 1] == '""'  # as pandas writes NaN
        if (is_inside and (is_column or sheet.lengths[row] > 1)) or (is_quoted and row >= body.first - 1):
            sheet.refuse("this row is empty; give it values, or remove it", row)
    if not is_ragged_allowed and (sheet.lengths[rows] <= max(body.columns)).any():
        row = rows[(sheet.right[rows] != sheet.right[body.first]).argmax()]
        found, first = sheet.right[row], sheet.right[body.first]
        remedy = "; if that is a title, start it with '# '" if first == 1 else ""
        sheet.refuse(
            f"this row has {found} cells, and line {sheet.lines[body.first]} has {first}{remedy}", row
        )
    return rows


def _numbers(sheet: Sheet, rows: Array, columns: Sequence[int], dtype: np.dtype[Any]) -> Array:
    cells = sheet.block(rows, columns).ravel().tolist()

    def refuse(index: int, cause: str) -> NoReturn:
        row, column = divmod(index, len(columns))
        found = f"is '{cells[index][:40]}': {cause}" if cells[index] else "is empty"
        sheet.refuse(f"column {columns[column] + 1} {found}", rows[row])

    return numerals.parse(cells, dtype, sheet.delimiter, refuse).reshape(len(rows), len(columns))


def cannot_hold(dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
    members = [dtype[name] for name in dtype.names or ()]
    if members and (len(shape) > 1 or any(each.names or each.shape for each in members)):
        return "a table of structs has one axis, and a column for each of their scalars"
    return "a table has at most two axes" * (len(shape) > 2)


def _scalars(values: Any) -> Iterator[Any]:
    if values.dtype.names and not values.shape:
        for name in values.dtype.names:
            yield from _scalars(values[name])
    elif values.shape:
        for each in values:
            yield from _scalars(each)
    else:
        yield values


def encode(array: Array, delimiter: str = ",") -> bytes:
    """A line for each row, or with one axis for each element. Plain structs get a heading."""
    width = array.shape[-1] if array.ndim > 1 else 1
    rows = np.asarray(array).reshape(math.prod(array.shape[:-1]) if array.ndim > 1 else array.size, width)
    names = array.dtype.names
    lines = [delimiter.join(names)] if names and not cannot_hold(array.dtype, array.shape) else []
    lines += (delimiter.join(map(format_number, _scalars(row) if names else row)) for row in rows)
    if lines and headings.may_be_column_numbers(lines[0].split(delimiter), lines[1:]):
        # Every reader of this type takes these for 0, and none for a heading.
        lines[0] = ("0.0" if is_real(array.dtype) else "+0") + lines[0][1:]
    return "".join(f"{line}\n" for line in lines).encode()
