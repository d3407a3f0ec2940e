"""Finds, before parsing, what would let a body spill into the code around it."""

from __future__ import annotations

import re

from mdd_gpu.cfront.reserved import why_reserved
from mdd_gpu.checks.bodies.findings import Findings, Problem
from mdd_gpu.support import lexer

_CLOSERS = {"(": ")", "[": "]", "{": "}", "#if": "#endif"}
_DIRECTIVES = {"pragma", "define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "error"}
# The C++ parser takes these, and nvcc does not.
_NOT_IN_CUDA = {
    **dict.fromkeys(("_Float16", "__fp16", "__bf16"), "use float16 or bfloat16"),
    **dict.fromkeys(("_BitInt", "_ExtInt"), "use a fixed-width type"),
    **dict.fromkeys(("ext_vector_type", "__ext_vector_type__"), "use float4 or its kin"),
    "_Atomic": "use the atomic functions",
    "_Generic": "use a generic function",
    "_Static_assert": "use static_assert",
    "__auto_type": "use auto",
}
_ONE_SIDED = (
    *("throw", "try", "delete", "__CUDA_ARCH__", "__float128"),
    *("thread_local", "__thread", "_Thread_local"),
)
_VECTOR_ATTRIBUTES = ("vector_size", "__vector_size__")
_COMPILER_FUNCTIONS = ("__builtin_", "__sync_", "__atomic_")
_HALF_LITERAL = re.compile(r"(?i)(?!0x[^p]*$).*f16")
_ABOUT_INCLUDES = "; name the header among the model's device or host sources, or in a task's includes"
_MARKER = re.compile(r"^[ \t]*//[ \t]*mdd:(begin|end)\b", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def screen(text: str, *, is_any_cpp: bool = False) -> Findings:
    findings = Findings()

    def refuse(offset: int, message: str) -> Findings:
        column = offset - text.rfind("\n", 0, offset)
        findings.problems.append(Problem(text.count("\n", 0, offset) + 1, column, message))
        return findings

    if control := _CONTROL.search(text):
        return refuse(control.start(), f"remove the control character U+{ord(control[0]):04X}")
    if marker := _MARKER.search(text):
        return refuse(marker.start(), "this line would pass for one of the markers around the body")
    if text.rstrip().endswith("\\"):
        return refuse(text.rindex("\\"), "the last line must not end in a backslash")
    tokens = lexer.code_tokens(text)
    findings.empty = not tokens
    opened: list[tuple[str, int]] = []
    for index, token in enumerate(tokens):
        symbol = token.text
        if token.kind == "open_comment":
            return refuse(token.start, "this comment is not closed")
        if symbol in ("asm", "__asm", "__asm__") and not is_any_cpp:
            return refuse(token.start, "a body cannot use inline assembly, which the emulator cannot run")
        if symbol in _NOT_IN_CUDA:
            return refuse(token.start, f"nvcc does not take {symbol}; {_NOT_IN_CUDA[symbol]}")
        if token.kind == "number" and _HALF_LITERAL.fullmatch(symbol):
            return refuse(token.start, f"nvcc does not take {symbol}, which is a _Float16; use float")
        is_attribute = symbol in _VECTOR_ATTRIBUTES and "__attribute__" in (
            t.text for t in tokens[:index][-3:]
        )
        allocates = symbol == "new" and [t.text for t in tokens[index + 1 : index + 2]] != ["("]
        if symbol in _ONE_SIDED or is_attribute or allocates or symbol.startswith(_COMPILER_FUNCTIONS):
            findings.library.setdefault(symbol, text.count("\n", 0, token.start) + 1)
        if token.kind == "directive" and not text[text.rfind("\n", 0, token.start) + 1 : token.start].strip():
            word = re.split(r"\W", symbol)[-1]
            operand = tokens[index + 1].text if index + 1 < len(tokens) else ""
            if word not in _DIRECTIVES:
                hint = _ABOUT_INCLUDES if word == "include" else ""
                if word not in ("include", "line", "warning", "import", "embed"):
                    hint = "; a comment starts with //"
                return refuse(token.start, f"a body cannot use #{word}{hint}")
            if word in ("define", "undef") and (reason := why_reserved(operand)):
                return refuse(token.start, f"'{operand}' is {reason}, so a body cannot #{word} it")
            if word == "define" and operand not in findings.macros and lexer.is_identifier(operand):
                findings.macros += (operand,)
            symbol = "#if" if word.startswith("if") else f"#{word}"
        elif token.kind == "directive" and "include" in symbol:
            return refuse(token.start, "a body cannot use #include")
        if symbol in _CLOSERS:
            opened.append((symbol, token.start))
        elif symbol in _CLOSERS.values():
            if not opened:
                return refuse(token.start, f"'{symbol}' closes nothing")
            if _CLOSERS[opened[-1][0]] != symbol:
                break
            opened.pop()
    return refuse(opened[-1][1], f"'{opened[-1][0]}' is not closed") if opened else findings
