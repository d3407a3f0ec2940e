"""C++ as text: statements as they were written, and expressions printed from their trees.

libclang's ranges are unreliable inside macros. So a statement's text reaches from its start to the start of
the next, and an expression, which often is a macro's argument, is not cut out at all.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from mdd_gpu.cfront.cuda_files import CudaFile
from mdd_gpu.cfront.syntax import CASTS, Syntax
from mdd_gpu.importer.cuda.sketch import UndrawableError
from mdd_gpu.support import lexer

_CONDITIONAL = re.compile(
    rb"^[ \t]*#[ \t]*(if|ifdef|ifndef|elif|else|endif|define|undef)\b(.*\\\r?\n)*.*", re.M
)
_ABOUT_THE_PLACE = ("__LINE__", "__func__", "__FUNCTION__")
_PREFIXES = {"address": "&", "dereference": "*", "plus": "+", "minus": "-"}
_SUFFIXES = {
    "float": "f",
    "unsigned int": "U",
    "long": "L",
    "unsigned long": "UL",
    "long long": "LL",
    "unsigned long long": "ULL",
}


class SourceText:
    def __init__(self, file: CudaFile) -> None:
        self._skipped = list(file.translation.skipped())
        self._content = cache(self._read)

    def _read(self, name: str) -> bytes:
        """Without what the preprocessor chooses by, or leaves out. Each byte keeps its place."""
        content = bytearray(Path(name).read_bytes())
        spans = [match.span() for match in _CONDITIONAL.finditer(content)]
        spans += ((start.offset, end.offset) for start, end in self._skipped if start.file == name)
        for start, end in spans:
            content[start:end] = re.sub(rb"[^\r\n]", b" ", content[start:end])
        return bytes(content)

    def _between(self, file: str, start: int, end: int) -> str:
        """A byte that is no UTF-8 becomes an escape, so that a string keeps it."""
        text = self._content(file)[start:end].decode(errors="surrogateescape").replace("\r\n", "\n")
        return re.sub("[\udc80-\udcff]", lambda byte: f"\\{ord(byte[0]) & 0xFF:o}", text)

    def _start_of_line(self, node: Syntax) -> tuple[int, bool]:
        """And whether the node is the first thing on it."""
        content, offset = self._content(node.start.file), node.start.offset
        start = content.rfind(b"\n", 0, offset) + 1
        return start, not content[start:offset].strip()

    def statement(self, node: Syntax, limit: int, function: str) -> str:
        """With the comment at its end. The next statement, or the end of its block, is at `limit`."""
        start, is_first = self._start_of_line(node)
        indent = self._between(node.start.file, start, node.start.offset) if is_first else ""
        text = self._between(node.start.file, node.start.offset, limit)
        for word in reversed([token for token in lexer.code_tokens(text) if token.text in _ABOUT_THE_PLACE]):
            line = node.start.line + text.count("\n", 0, word.start)
            meant = str(line) if word.text == "__LINE__" else f'"{function}"'
            text = text[: word.start] + meant + text[word.end :]
        ends = (token.end for token in lexer.code_tokens(text) if token.text != "else")
        end = max(
            (end for end in ends if not text[:end].rpartition("\n")[2].lstrip().startswith("#")), default=0
        )
        remark = re.match(r"[ \t]*//.*", text[end:])
        lines = textwrap.dedent(indent + text[: end + (remark.end() if remark else 0)]).split("\n")
        return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines))

    def declarator(self, variable: Syntax) -> str:
        """From its name on, as in `a[2] = {1, 2}`."""
        return self._between(variable.location.file, variable.location.offset, variable.end.offset)

    def heading(self, node: Syntax) -> list[str]:
        """The lines of `//` comments and pragmas just above a statement."""
        start, is_first = self._start_of_line(node)
        lines = (
            self._between(node.start.file, max(start - 2000, 0), start).split("\n")[1:-1] if is_first else []
        )
        found: list[str] = []
        while lines and lines[-1].lstrip().startswith(("//", "#pragma")) and not lines[-1].endswith("\\"):
            found.insert(0, lines.pop().strip())
        return found


def printed_with(results: Mapping[int, str], node: Syntax) -> str:
    """An expression that means the same where its names do. `results` stand for calls, by identity."""
    printed = partial(printed_with, results)
    if node.identity in results:
        return results[node.identity]
    if node.kind == "STRING_LITERAL":
        return node.literal
    if (
        node.kind == "UNEXPOSED_EXPR" and not node.children and node.constant is not None
    ):  # a default argument
        return repr(node.constant)
    children, kind = node.children, node.kind
    if node.value is not None and kind != "DECL_REF_EXPR":
        return f"{node.value!r}{_SUFFIXES.get(node.type.unqualified, '')}"
    if kind == "DECL_REF_EXPR":
        return "".join(node.words(20)) if children else node.name
    if kind == "UNEXPOSED_EXPR" and len(children) == 1:
        return printed(children[0])
    if kind == "PAREN_EXPR":
        return f"({printed(children[0])})"
    if kind in CASTS:
        return f"({node.type.spelling})({printed(children[-1])})"
    if kind == "UNARY_OPERATOR":
        sign, operand = _PREFIXES.get(node.sign, node.sign), printed(children[0])
        return operand + sign if node.is_postfix else f"{sign}{' ' * (operand[0] in '+-&')}{operand}"
    if kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
        return f"{printed(children[0])} {node.sign} {printed(children[1])}"
    if kind == "CONDITIONAL_OPERATOR":
        return "{} ? {} : {}".format(*map(printed, children))
    if kind == "ARRAY_SUBSCRIPT_EXPR" or (kind == "CALL_EXPR" and node.name == "operator[]"):
        return "{}[{}]".format(*map(printed, node.arguments or children))
    if kind == "MEMBER_REF_EXPR" and children:
        return f"{printed(children[0])}{'->' if children[0].type.category == 'pointer' else '.'}{node.name}"
    if kind in ("CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR"):
        return "nullptr"
    if kind == "CALL_EXPR" and node.target and not node.name.startswith("operator"):
        given = [printed(argument) for argument in node.arguments if argument.location.file]
        if node.target.kind != "CONSTRUCTOR":
            return f"{printed(children[0])}({', '.join(given)})"
        is_copy = len(given) == 1 and node.arguments[0].type.unqualified == node.type.unqualified
        return given[0] if is_copy else f"{node.type.unqualified}({', '.join(given)})"
    raise UndrawableError(
        node, "this expression is too involved to be moved; give its value to a variable first"
    )
