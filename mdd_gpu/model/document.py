"""A model, and where its parts stand in its file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.model.comments import Text, comments_of


@dataclass
class Document:
    application: mm.Application
    path: Path | None = None
    lines: dict[mm.Element, int] = field(default_factory=dict)
    # The first line of each feature's value, where that can differ from its element's.
    text_lines: dict[tuple[mm.Element, str], int] = field(default_factory=dict)
    is_text: bool = False  # whether it is in the text notation, and not XMI
    columns: dict[tuple[mm.Element, str], int] = field(default_factory=dict)  # under "", an element's own
    spans: dict[mm.Element, tuple[int, int]] = field(default_factory=dict)  # as offsets in a text
    ids: dict[str, mm.Element] = field(default_factory=dict)  # as its XMI has them

    @property
    def file(self) -> str:
        return str(self.path or "untitled")

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    def line_of(self, element: mm.Element, feature: str = "", body_line: int = 0) -> int:
        first = self.text_lines.get((element, feature))
        if not first:
            return self.lines.get(element, 0)
        line = first + max(body_line - 1, 0)
        for text in () if self.is_text else comments_of(element).as_read:
            if isinstance(text, Text) and text.feature == feature:
                for offset, comment in text.inside:
                    if text.value.count("\n", 0, offset) + (offset > 0) < body_line:
                        line += comment.text.count("\n")
        return line

    def column_of(self, element: mm.Element, feature: str = "", in_feature: int = 0) -> int:
        """0 for XMI. The lines of a body all start in one column."""
        if (element, feature) in self.columns:
            return self.columns[element, feature] + max(in_feature - 1, 0)
        return self.columns.get((element, ""), 0)
