"""The filters that templates use to place the user's text, so that it stays text, and to wrap lists."""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from mdd_gpu.generate import context as view
from mdd_gpu.generate import regions
from mdd_gpu.generate.source_map import marked
from mdd_gpu.support import lexer

WIDTH = 100
BORROWABLE = (
    *(f"include/emu/{name}.h" for name in ("half", "half_formats", "half_warp", "math", "vectors", "warp")),
    *(f"include/emu/{name}.h" for name in ("groups", "group_folds")),
    "runtime/fibers.h",
    "runtime/fibers.cpp",
)
# In a comment these would pass for a region's marker, or for the encoding of a Python file.
_DIRECTIVE = re.compile(r"(mdd(?=:)|coding(?=[:=]))")
# What Markdown would act on: anywhere, at the edge of a word, or at the start of a line.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _lines(text: str, width: int) -> list[str]:
    plain = _DIRECTIVE.sub(r"\1 ", _UNPRINTABLE.sub(" ", text).strip())
    wrapped = (
        textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
        for line in plain.split("\n")
    )
    return [line for lines in wrapped for line in lines or [""]] if plain else []


def comment(text: str, start: str = "//", indent: int = 0) -> str:
    """Whole lines of comment, or nothing for no text. A last backslash would swallow the next line."""
    lines = [
        line + "." if line.endswith(("\\", "??/")) else line for line in _lines(text, WIDTH - 4 - indent)
    ]
    return "".join(f"{' ' * indent}{start} {line}".rstrip() + "\n" for line in lines)


def docstring(text: str, indent: int = 0) -> str:
    """A Python docstring, or nothing for no text."""
    escaped = [line.replace("\\", "\\\\").replace('"', '\\"') for line in _lines(text, WIDTH - 8 - indent)]
    if len(escaped) > 1:
        escaped.append("")
    return textwrap.indent('"""' + "\n".join(escaped) + '"""\n', " " * indent) if escaped else ""


def one_line(text: str) -> str:
    """The text with single spaces for all its line breaks and control characters."""
    return " ".join(_UNPRINTABLE.sub(" ", text).split())


def markdown(text: str) -> str:
    """One line that Markdown shows as it is, also in a heading or a table."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", html.escape(one_line(text), quote=False))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def quoted(text: str) -> str:
    """A string literal that C++ and Python both read."""
    escaped = one_line(text).replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub(r"(?<=\?)\?", r"\\077", escaped) + '"'  # ?? would start a trigraph


def is_one_line(expression: str) -> bool:
    """Whether more code can follow on its line."""
    return "\n" not in expression and all(
        token.kind not in ("comment", "directive") for token in lexer.tokens(expression)
    )


def code(body: view.Code, indent: int = 4) -> str:
    """The user's code between markers, line for line, so that a generated line tells the body's line."""
    pad = " " * indent
    text = body.text.rstrip()
    if body.is_expression:
        if is_one_line(text):
            return marked(f"{pad}return {text.strip().rstrip(';')};", body.key, body.feature)
        return f"{pad}return\n{code(replace(body, is_expression=False), indent + 4)}{pad}    ;\n"
    if regions.can_reindent(text):
        text = textwrap.indent(textwrap.dedent(text), pad)
    inner = marked(text, body.key, body.feature) if text else ""
    undefined = "".join(f"#undef {name}\n" for name in body.macros)
    aliases = "".join(f"{pad}{line}\n" for line in body.aliases)
    if not body.is_marked:
        return f"{aliases}{inner}{undefined}"
    return f"{aliases}{pad}// {regions.BEGIN} {body.key}\n{inner}{pad}// {regions.END}\n{undefined}"


def origin(text: str, element: Any, feature: str = "") -> str:
    """Records that these lines come from a model element."""
    return marked(text, element.key, feature)


def declarations(
    variables: Iterable[view.Variable], *, defining: bool = True, idle: Container[str] = ()
) -> list[str]:
    """The C++ declaration of each variable. In a definition, unused and `idle` ones are marked as such."""
    return [
        f"[[maybe_unused]] {variable.declaration}"
        if defining and (variable.name in idle or not variable.is_used)
        else variable.declaration
        for variable in variables
    ]


def cpp_list(items: Iterable[str], head: str, tail: str = ")", indent: int = 0) -> str:
    """`head`, the items and `tail`. Lines that get too long go on under the first item."""
    column = len(head) if len(head) + indent < WIDTH // 2 + 10 else 8
    words = list(items)
    whole = f"{head}{', '.join(words)}{tail}"
    if len(whole) + indent <= WIDTH or not words:
        return " " * indent + whole
    lines = [" " * indent + head] + ([] if column == len(head) else [" " * (indent + column)])
    fresh = True
    for position, word in enumerate(words):
        piece = word + ("," if position < len(words) - 1 else tail)
        if not fresh and len(lines[-1]) + 1 + len(piece) > WIDTH:
            lines.append(" " * (indent + column) + piece)
        else:
            lines[-1] += piece if fresh else f" {piece}"
        fresh = False
    return "\n".join(lines)


def python_list(items: Iterable[str], head: str, tail: str = ")", indent: int = 0) -> str:
    """`head`, the items and `tail`: on one line if they fit, else an item a line."""
    pad, words = " " * indent, list(items)
    whole = f"{pad}{head}{', '.join(words)}{tail}"
    if len(whole) <= WIDTH or not words:
        return whole
    return f"{pad}{head}\n" + "".join(f"{pad}    {word},\n" for word in words) + pad + tail


def python_tuple(items: Iterable[object]) -> str:
    """The items as a Python tuple."""
    words = list(map(str, items))
    return f"({', '.join(words)}{',' * (len(words) == 1)})"


def braces(items: Iterable[str]) -> str:
    """The items as a C++ initialiser list."""
    return "{" + ", ".join(items) + "}"


@jinja2.pass_context  # or else Jinja would store the file's text in the compiled template
def borrowed(_context: jinja2.runtime.Context, name: str) -> str:
    """A file of the emulator's that stands on its own, for code that runs CUDA's threads on the CPU."""
    if name not in BORROWABLE:
        raise ValueError(f"only {', '.join(BORROWABLE)} can be borrowed")
    text = (Path(__file__).parents[1] / "emulator" / name).read_text(encoding="utf-8")
    return re.sub(r'^(#pragma once|#include "\w+\.h")\n+', "", text, flags=re.MULTILINE)


@jinja2.pass_context
def tags(_context: jinja2.runtime.Context, element: Any) -> dict[str, str]:
    """The tags of an element, or of the one that a key names."""
    return dict(_context["model"].tags.get(element if isinstance(element, str) else element.key, {}))


FILTERS: dict[str, Callable[..., object]] = {
    function.__name__: function
    for function in (
        borrowed,
        braces,
        code,
        comment,
        cpp_list,
        declarations,
        docstring,
        markdown,
        one_line,
        origin,
        python_list,
        python_tuple,
        quoted,
        tags,
    )
}
