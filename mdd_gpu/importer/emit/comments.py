"""The comments of the user's code, as a body or a doc can hold them."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from mdd_gpu.importer.source.files import Piece, readable


def comment_lines(comment: Piece) -> list[str]:
    first, *rest = (
        re.sub(
            r"[\x00-\x08\x0b-\x1f\x7f]|\\\s*$|(?<=mdd):",
            "",
            readable(comment.text).replace("\r", ""),
            flags=re.M,
        )
        .expandtabs(4)
        .split("\n")
    )
    if first.startswith("//"):
        return [first, *(f"//{line}" for line in rest)]
    return (
        [first, *(f" {line}" for line in textwrap.dedent("\n".join(rest)).split("\n"))] if rest else [first]
    )


def prose(comments: Sequence[Piece]) -> str:
    lines = (
        re.sub(r"^\s*(?:/[/*]+|\*+(?!/))?\s*|\s*\*+/$", "", line)
        for each in comments
        for line in comment_lines(each)
    )
    return " ".join(filter(None, lines))
