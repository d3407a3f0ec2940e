"""Changes C text token by token, so that its lines, spaces and comments stay.

Tokens are known by their positions in the original text, which no edit moves:

    edits = TokenEdits("y = a + b;  // sum")
    edits.new[0] = "*y"
    edits.wrap((2, 4), "(float)(", ")")
    edits.result()                              # "*y = (float)(a + b);  // sum"
"""

from __future__ import annotations

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.support import lexer

Span = tuple[int, int]  # the first and the last token


def _bytes_in(text: str) -> int:
    return len(text.encode(errors="replace"))


class TokenEdits:
    def __init__(self, text: str, base: int = 0) -> None:
        """`base` is the byte at which the text starts in the file that was parsed."""
        self.text, self.tokens = text, lexer.code_tokens(text)
        self.words = [token.text for token in self.tokens]
        self.new: dict[int, str] = {}  # in place of a token
        self.before, self.after = [""] * len(self.words), [""] * len(self.words)
        self.joined: set[int] = set()  # tokens that lose the spaces before them
        offsets = [base + _bytes_in(text[: token.start]) for token in self.tokens]
        self._starts = {offset: index for index, offset in enumerate(offsets)}
        self._ends = {offset + _bytes_in(self.words[index]): index for index, offset in enumerate(offsets)}

    def at(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def line_of(self, index: int) -> int:
        return self.text.count("\n", 0, self.tokens[index].start) + 1

    def span(self, node: Syntax) -> Span | None:
        """None if the node does not lie in this text."""
        first, last = self._starts.get(node.start.offset), self._ends.get(node.end.offset)
        return None if first is None or last is None else (first, last)

    def name_token(self, node: Syntax) -> int | None:
        """None if the name comes out of a macro."""
        index = self._starts.get(node.location.offset)
        return index if index is not None and self.words[index] == node.name else None

    def wrap(self, span: Span, before: str, after: str = "") -> None:
        """What is wrapped later lies inside."""
        self.before[span[0]] += before
        self.after[span[1]] = after + self.after[span[1]]

    def result(self) -> str:
        """A token that is removed takes the spaces before it along."""
        pieces, position = [], 0
        for index, token in enumerate(self.tokens):
            edited = self.before[index] + self.new.get(index, token.text) + self.after[index]
            gap = self.text[position : token.start]
            if (index in self.joined or not edited) and not gap.strip(" "):
                gap = ""
            pieces += [gap, edited]
            position = token.end
        return "".join([*pieces, self.text[position:]])
