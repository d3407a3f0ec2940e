"""Finds where a sheet's values begin.

    Plate 7              a title
    Rate,100             a name and a value
    left,right           the heading
    1.5,-2               the first row that starts with a number

What stands above that row is skipped only if it cannot be a row of values with an unreadable cell.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from mdd_gpu.data.arrays import Array
from mdd_gpu.data.formats.tables.numerals import is_number
from mdd_gpu.data.formats.tables.sheets import Sheet

_MEANT_AS_VALUE = re.compile(
    r"""
      [\W_]*(\d.*)?                 # no word comes first: ?, --, $5, 5%
    | \#\S* | \#N/A.*               # a spreadsheet's error
    | .*[.,]\d+\W*                  # O.5, np.float64(1.5)
    | ([a-z]+\.?\ )+[-+]?\d+        # about 5
    | \W*(?i:[qs]?nan[qs]?(\(.*)?|n\W?[ad]|nat|null|none|nil|inf|missing|no\ data|err(or)?(:\d+)?
        |undef(ined)?|unknown|invalid|empty|blank|tbd|(over|under)(flow|load|range)|fail(ed)?|true|false)\W*
    """,
    re.VERBOSE,
)
_MOST_ABOVE = 10_000  # rows


@dataclass(frozen=True)
class Body:
    first: int  # row
    columns: Sequence[int]  # for a struct, in the order of its members


def is_word(cell: str) -> bool:
    return not (is_number(cell) or _MEANT_AS_VALUE.fullmatch(cell[:200]))


def is_heading(cells: Sequence[str]) -> bool:
    return any(map(is_word, cells)) and not any(map(is_number, cells))


def is_title(cells: Sequence[str]) -> bool:
    """Several words in one cell, and no unit after them."""
    return len(cells) == 1 and " " in cells[0] and is_word(cells[0]) and cells[0][-1] not in ")]"


def counts_up(cells: Sequence[str] | Array, start: int = 0) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def may_be_column_numbers(first: Sequence[str], below: Sequence[str] | Array) -> bool:
    """Whether a first row could be pandas' heading. `below` is the rest of its first column."""
    if not (len(below) and counts_up(first)):
        return False
    return len(first) > 1 or (len(below) > 1 and all("." in cell for cell in below))


def first_number_row(sheet: Sheet) -> int:
    """Its place among the filled rows, or -1."""
    rows = sheet.filled_rows[:_MOST_ABOVE]
    return next((place for place, row in enumerate(rows) if is_number(sheet.row(row)[0])), -1)


def find_body(sheet: Sheet, members: Sequence[str], name: str) -> Body:
    """`members` are those of the buffer's struct, if it has one."""
    if members and (body := _under_member_names(sheet, members)):
        return body
    if not members and (body := _beside_labels(sheet)):
        return body
    rows, place = sheet.filled_rows, first_number_row(sheet)
    if place < 0:
        for row in rows[:_MOST_ABOVE]:
            if not is_heading(sheet.row(row)):
                _refuse_as_values(sheet, row)
        sheet.refuse("the table has no numbers")
    first, columns = int(rows[place]), range(sheet.left[rows[place:]].min(), sheet.right[rows[place:]].max())
    above = rows[:place].tolist()
    if len(columns) == 1:
        heading = _heading_of_column(sheet, above, first, name)
    else:
        heading = _heading_of_columns(sheet, above, first, columns)
    if not heading and sheet.lines[first] - 1 not in sheet.text.comments:
        _refuse_column_numbers(sheet, first, rows[place + 1 :], columns)
    return _for_members(sheet, Body(first, columns), members, heading)


def _refuse_as_values(sheet: Sheet, row: int) -> NoReturn:
    cells = sheet.row(row)
    column = next((number for number, cell in enumerate(cells) if not is_number(cell)), 0)
    found = f"is '{cells[column][:40]}': it is not a plain number" if cells[column] else "is empty"
    remedy = "if the line is a title or heading, start it with '# '"
    sheet.refuse(f"column {sheet.left[row] + column + 1} {found}; {remedy}", row)


def _refuse_column_numbers(sheet: Sheet, first: int, below: Array, columns: range) -> None:
    cells = sheet.row(first)
    if may_be_column_numbers(cells, sheet.block(below, columns[:1]).ravel()):
        shown = ", ".join(cells[:3]) + (" and so on" if len(cells) > 3 else "")
        remedy = "remove it if it is a heading, or write its first cell as 0.0"
        sheet.refuse(f"the row {shown} could be values, or the numbers of the columns; {remedy}", first)


def _has_gap(sheet: Sheet, upper: int, lower: int) -> bool:
    return any(sheet.lines[row] not in sheet.text.comments for row in range(upper + 1, lower))


def _heading_of_columns(sheet: Sheet, above: list[int], first: int, columns: range) -> list[str]:
    for row in reversed(above):
        cells = sheet.row(row)
        is_as_wide = sheet.left[row] <= columns.start and sheet.right[row] >= columns.stop
        if is_as_wide and is_heading(cells):
            if len(set(cells)) == 1 and row != above[0] and len(sheet.row(above[-2])) == len(cells):
                _refuse_as_values(sheet, row)  # one word in every cell, under a heading
            if columns.stop < sheet.right[row] <= sheet.lengths[first] and row + 1 == first:
                sheet.refuse(f"column {columns.stop + 1} is empty", first)
            return cells
        numbers = sum(map(is_number, cells))
        is_set_apart = not is_as_wide or _has_gap(sheet, row, first) or cells[0].endswith((":", "="))
        is_named = is_word(cells[0]) or (not numbers and (is_heading(cells) or _is_prose(cells)))
        if not (is_named and numbers <= 1 and is_set_apart and (not is_as_wide or len(cells) == 2)):
            _refuse_as_values(sheet, row)
    return []


def _is_prose(cells: Sequence[str]) -> bool:
    """Such as "2024 results": one cell that has a word, wherever that stands."""
    return len(cells) == 1 and bool(re.search(r"[^\W\d_]{3}", cells[0]))


def _heading_of_column(sheet: Sheet, above: list[int], first: int, name: str) -> list[str]:
    """Here any row could be a value, so more is asked of it."""
    if not above:
        return []
    row, cells = above[-1], sheet.row(above[-1])
    if not is_word(cells[0]):
        _refuse_as_values(sheet, row)
    if len(cells) > 1:  # a name and a value
        return []
    if _has_gap(sheet, row, first):
        remedy = "give it a value, or remove it"
        sheet.refuse(f"this row is empty, and could be the first under a heading; {remedy}", row + 1)
    if len(above) > 1 and not _has_gap(sheet, above[-2], row) and cells[0].casefold() != name.casefold():
        upper = sheet.row(above[-2])
        if len(upper) == 1 and not is_title(upper):
            message = f"'{cells[0][:40]}' could be a heading or an unreadable value"
            sheet.refuse(f"{message}; correct it, or put an empty line above it", row)
    return cells


def _beside_labels(sheet: Sheet) -> Body | None:
    """Data frames are saved with a first column of labels, whose heading is empty."""
    rows = sheet.filled_rows
    for place, row in enumerate(rows[: min(len(rows) - 1, _MOST_ABOVE)]):
        cells, following = sheet.row(row), rows[place + 1]
        fits = (sheet.left[row] - 1, sheet.right[row]) == (sheet.left[following], sheet.right[following])
        is_named = is_heading(cells) or counts_up(cells)
        if fits and not is_named and all(map(is_number, cells)) and len(rows) > place + 2:
            is_named = counts_up(sheet.block(rows[place + 1 :], [sheet.left[following]]).ravel())
        fits = fits or _is_one_short(sheet, row, rows[place + 1 :])
        if fits and is_named and not is_heading(sheet.row(following)[1:]):
            below, left = rows[place + 1 :], int(sheet.left[following])
            labels = sheet.block(below, [left]).ravel()
            if not (counts_up(labels) or counts_up(labels, 1) or not any(map(is_number, labels))):
                message = f"column {left + 1} has no heading, so it could be labels or values"
                sheet.refuse(f"{message}; remove it, or give it a heading", row)
            return Body(int(following), range(left + 1, sheet.right[below].max()))
        if is_number(cells[0]):
            break
    return None


def _is_one_short(sheet: Sheet, row: int, below: Array) -> bool:
    """Whether it is a heading as R writes it, with no cell above the labels. R puts those in quotes."""
    cells, first = sheet.row(row), below[0]
    is_above = first == row + 1 and (sheet.left[row], sheet.right[row] + 1) == (0, sheet.right[first])
    if not (is_above and is_heading(cells)):
        return False
    if all(re.match(r'\s*"[^"]*"\s*[^"]*$', sheet.text.lines[sheet.lines[each] - 1]) for each in below[:100]):
        return True
    if len(cells) > 1 and counts_up(sheet.block(below, [0]).ravel(), 1):
        remedy = "give that column a heading if it holds values, and else remove it"
        sheet.refuse(f"this line is one cell short, so column 1 could be labels or values; {remedy}", row)
    return False


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _columns_named(cells: Sequence[str], members: Sequence[str]) -> list[int]:
    """Empty, unless each member is named once."""
    for names, wanted in ((list(cells), members), (list(map(_key, cells)), list(map(_key, members)))):
        if len(set(wanted)) == len(wanted) and all(names.count(each) == 1 for each in wanted):
            return [names.index(each) for each in wanted]
    return []


def _under_member_names(sheet: Sheet, members: Sequence[str]) -> Body | None:
    """Other columns are then of no interest."""
    for row in sheet.filled_rows[:_MOST_ABOVE]:
        cells = sheet.row(row)
        if columns := _columns_named(cells, members):
            below = sheet.filled_rows[sheet.filled_rows > row]
            if not below.size:
                sheet.refuse("the table has no numbers")
            if (is_wider := sheet.right[below] > sheet.right[row]).any():
                sheet.refuse("this row has more cells than the heading", below[is_wider.argmax()])
            return Body(int(below[0]), np.add(columns, sheet.left[row]).tolist())
        if is_number(cells[0]):
            break
    return None


def _for_members(sheet: Sheet, body: Body, members: Sequence[str], heading: Sequence[str]) -> Body:
    """With no heading the columns are in the members' order, unless a comment above them names them."""
    if not members:
        return body
    if heading or len(body.columns) != len(members):
        sheet.refuse(f"the table needs the columns {', '.join(members)}", body.first)
    words = re.findall(r"\w+", sheet.text.comments.get(sheet.lines[body.first] - 1, ""))
    order = _columns_named(words, members) if len(words) == len(members) else []
    return Body(body.first, [body.columns[each] for each in order] or body.columns)
