"""Splits a text into rows of cells. A sheet may have millions, so they are not looked at one by one here."""

from __future__ import annotations

import csv
import json
import re
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import numpy as np

from mdd_gpu.data.arrays import Array
from mdd_gpu.support.diagnostics import failure

# "# " and some text, with the lines of bare hashes that frame it. "#N/A" and "####" alone are cells.
_COMMENT = re.compile(r'^(?:#+ *\n){0,3}[ \t]*"?#+[ \t]+[^\s,;].*(?:\n#$)*', re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_GROUPED_BY_SPACES = re.compile(r"[-+]?\d{1,3}( \d{3})+(\.\d+)?")


class Text:
    """The lines of a file. Those that are no rows are made empty, so that the others keep their numbers."""

    def __init__(self, content: bytes, path: Path) -> None:
        self.path = path
        text = content.decode(json.detect_encoding(content), errors="replace")
        if "\0" in text:
            raise failure("bad-input", "this is not a text file; save the table as CSV", path)
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = text.removesuffix("\x1a").split("\n")
        self.comments: dict[int, str] = {}  # by line number
        number, position = 1, 0
        for comment in _COMMENT.finditer(text) if "#" in text else ():
            number += text.count("\n", position, comment.start())
            position = comment.start()
            for offset, line in enumerate(comment[0].split("\n")):
                self.comments[number + offset], self.lines[number + offset - 1] = line, ""
        named = re.fullmatch(r'"?sep=([^"])"?[,;\s]*', self.lines[0], re.IGNORECASE)
        self.named_delimiter = named[1] if named else ""
        if named:
            self.lines[0] = ""

    def delimiter(self, *, is_column_wanted: bool) -> str:
        """The last line tells it, because titles come first. A single column gets a comma."""
        last = next((line for line in reversed(self.lines) if line.strip()), "")
        bare = _QUOTED.sub('""', last).strip(" ")
        for mark in self.named_delimiter or ";|\t,":
            if self.named_delimiter or mark in (bare.strip() if mark == "\t" and "," in bare else bare):
                return mark
        return " " if " " in bare and not (is_column_wanted and _GROUPED_BY_SPACES.fullmatch(bare)) else ","


class Sheet:
    """Rows count from 0, and include the empty ones."""

    def __init__(self, text: Text, delimiter: str) -> None:
        self.text, self.delimiter = text, delimiter
        lines: Iterable[str] = map(str.strip, text.lines) if delimiter == " " else text.lines
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        cells: list[str] = []
        ends, numbers = array("q", [0]), array("q")
        try:
            for row in reader:
                cells += row
                ends.append(len(cells))
                numbers.append(reader.line_num)
        except csv.Error as error:
            raise failure("bad-input", f"this is not CSV: {error}", text.path, reader.line_num) from None
        cells.append("")  # stands for those beyond the end of a row
        self._cells = np.fromiter(map(str.strip, cells), object, len(cells))
        self._starts, self.lines = np.asarray(ends), np.asarray(numbers)
        self.lengths = np.diff(self._starts)
        # For each row, the first column with something in it and the one after the last.
        filled = np.flatnonzero(self._cells.astype(bool))
        bounds = np.searchsorted(filled, self._starts)
        self.filled_rows = rows = np.flatnonzero(np.diff(bounds))
        self.left, self.right = np.zeros((2, len(numbers)), np.int64)
        self.left[rows] = filled[bounds[rows]] - self._starts[rows]
        self.right[rows] = filled[bounds[rows + 1] - 1] - self._starts[rows] + 1

    def row(self, row: int) -> list[str]:
        """Without the empty cells at its ends."""
        return list(self._cells[self._starts[row] + self.left[row] : self._starts[row] + self.right[row]])

    def block(self, rows: Array, columns: Iterable[int]) -> Array:
        wanted = np.fromiter(columns, np.int64)
        places = self._starts[rows, None] + wanted
        places[wanted >= self.lengths[rows, None]] = -1
        cells: Array = self._cells[places]
        return cells

    def refuse(self, message: str, row: int | None = None) -> NoReturn:
        raise failure("bad-input", message, self.text.path, 0 if row is None else int(self.lines[row]))
