"""What people bring to C from Python, MATLAB and mathematics, and how C spells it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from mdd_gpu.cfront import library
from mdd_gpu.ir.types import SCALARS
from mdd_gpu.support import lexer

Slip = tuple[lexer.Token, str]
_UNKNOWN = re.compile(r"(?:undeclared identifier|unknown type name) '(\w+)'")
_MODULES = ("np", "numpy", "math", "Math", "std", "cp", "torch")
_NAMES = {
    "True": "write true",
    "False": "write false",
    "elif": "write else if",
    "elseif": "write else if",
    "pi": "write M_PI",
    "PI": "write M_PI",
    "inf": "write INFINITY",
    "nan": "write NAN",
    "ln": "write log",
    "power": "write pow",
    "maximum": "write max",
    "minimum": "write min",
    "where": "write test ? a : b",
    **{f"arc{name}": f"write a{name}" for name in ("sin", "cos", "tan", "tan2")},
    "print": 'write printf, as in printf("%g\\n", 1.5)',
    **dict.fromkeys(
        ("len", "size", "length"), "name the extent in the port's shape, such as n, and use that"
    ),
    **dict.fromkeys(("sum", "mean"), "to combine an array's elements, use a Reduce step"),
    **dict.fromkeys(("let", "var"), "declare a variable with its type, as in float t = ...;"),
    **{name: f"write {scalar.c}" for name, scalar in SCALARS.items() if name != scalar.c},
}
_OPERATORS = {
    "<>": "write != in place of <>",
    "~=": "write != in place of ~=",
    "=<": "write <= in place of =<",
    "=>": "write >= in place of =>",
    ".*": "write * in place of .*",
    "./": "write / in place of ./",
}
_CLOSERS = {"(": ")", "[": "]"}


class Line:
    """One line of a body, and all that clang has said of it."""

    def __init__(self, body: str, number: int, complaints: str) -> None:
        lines = body.split("\n")
        self.text, self.complaints = lines[number - 1], complaints
        start = sum(len(line) + 1 for line in lines[: number - 1])
        own = (token for token in lexer.code_tokens(body) if 0 <= token.start - start < len(self.text))
        self.tokens = [token._replace(start=token.start - start) for token in own]

    def word(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def column_of(self, token: lexer.Token) -> int:
        """In bytes, as clang counts."""
        return len(self.text[: token.start].encode(errors="replace")) + 1

    def ends_operand(self, index: int) -> bool:
        word = self.word(index)
        return word in (")", "]") or (word not in ("", "return", "else") and word[-1].isalnum())

    def is_dereferenced(self, index: int) -> bool:
        return self.word(index - 1) in ("*", "&") and not self.ends_operand(index - 2)

    def declares_pointer(self) -> bool:
        return re.search(r"\b(float|double|int|long|char|auto|const)\s*\*", self.text) is not None

    def assigns_at(self, index: int) -> bool:
        return self.word(index) == "=" or (self.word(index) in (*"+-*/",) and self.word(index + 1) == "=")

    def behind_brackets(self, index: int) -> int:
        """The index behind the bracket that closes the one at `index`, or `index` if there is none."""
        if self.word(index) not in _CLOSERS:
            return index
        depth = 0
        for later in range(index, len(self.tokens)):
            depth += (self.word(later) in _CLOSERS) - (self.word(later) in _CLOSERS.values())
            if depth == 0:
                return later + 1
        return len(self.tokens)

    def has_own_comma(self, opening: int) -> bool:
        index, end = opening + 1, self.behind_brackets(opening)
        while index < end and self.word(index) != ",":
            index = max(self.behind_brackets(index), index + 1)
        return index < end


def find(line: Line) -> Iterator[Slip]:
    unknown = set(_UNKNOWN.findall(line.complaints))
    for index, token in enumerate(line.tokens):
        if token.text in unknown and token.kind == "name":
            message = _about_name(line, index)
        else:
            message = _about_statement(line, index) or _about_symbol(line, index)
        if message:
            yield token, message


def _about_name(line: Line, index: int) -> str:
    name, member = line.word(index), line.word(index + 2)
    if name in _MODULES and line.word(index + 1) in (".", "::"):
        spelled = f"{name}{line.word(index + 1)}{member}"
        remedy = _NAMES.get(member) or (f"write {member}" if member in library.ON_BOTH_SIDES else "")
        return f"bodies are C, and have no {spelled}; {remedy or 'docs/models.md lists what they can call'}"
    return f"C has no '{name}'; {_NAMES[name]}" if name in _NAMES else ""


def _about_statement(line: Line, index: int) -> str:
    word, follower = line.word(index), line.word(index + 1)
    if word == "for" and (follower != "(" or line.word(index + 3) == "in"):
        return "in C a loop is written for (int k = 0; k < n; ++k) { ... }"
    if word == "if" and line.ends_operand(index - 1) and "expected ';'" in line.complaints:
        return "in C, a if test else b is written test ? a : b"
    if word in ("if", "while") and follower not in ("(", "constexpr", ""):
        return f"in C the test stands in parentheses, and a block in braces: {word} (x > 0) {{ ... }}"
    if word in ("if", "while") and line.word(index + 3) == "=" and "cannot assign" in line.complaints:
        return "'=' assigns; to compare, write '=='"
    if word == "[" and "expected" in line.complaints:
        inside = [line.word(inner) for inner in range(index, line.behind_brackets(index))]
        return "C has no slices; work on one element at a time" if ":" in inside and "?" not in inside else ""
    return ""


def _about_symbol(line: Line, index: int) -> str:
    token, complaints = line.tokens[index], line.complaints
    pair = line.text[token.start : token.start + 2]
    if token.kind == "directive" and index > 0:
        return "a comment starts with //, not #"
    if token.kind == "number":
        product = re.fullmatch(r"([\d.]+)([A-Za-z_]\w*)", token.text)
        is_product = product and f"invalid suffix '{product[2]}'" in complaints and product[2] != "f"
        return (
            f"C needs the sign of a product; write {product[1]} * {product[2]}"
            if product and is_product
            else ""
        )
    if token.kind != "symbol":
        return ""
    if not token.text.isascii():
        name = unicodedata.name(token.text, "character").lower()
        return f"C has no '{token.text}' ({name}); type the plain sign from the keyboard"
    if not line.ends_operand(index - 1):
        return ""
    is_real = re.search(r"invalid operands.*(float|double)'", complaints)
    if (pair == "**" and "indirection" in complaints) or (token.text == "^" and is_real):
        return (
            f"C has no {token.text if token.text == '^' else pair} for a power; write x * x, or pow(x, 2.5)"
        )
    if token.text == "%" and is_real:
        return "% is only for integers; for real numbers write fmod(a, b)"
    if (
        token.text == "."
        and line.word(index + 1) in ("size", "shape", "length")
        and "member ref" in complaints
    ):
        return f"an array has no {line.word(index + 1)} in C; {_NAMES['len']}"
    return _OPERATORS.get(pair, "")
