"""How any text, even text that XML cannot hold, is written in a model file and read back."""

from __future__ import annotations

import re

# XML 1.0 forbids most control characters, so they travel as the private-use characters from U+F0000.
_FORBIDDEN = [*(code for code in range(32) if chr(code) not in "\t\n\r"), 0xFFFE, 0xFFFF]
_HIDE = {code: 0xF0000 + index for index, code in enumerate(_FORBIDDEN)}
_REVEAL = {hidden: code for code, hidden in _HIDE.items()}
_HIDE |= dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)
_ESCAPES = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}
_ATTRIBUTE_ESCAPES = _ESCAPES | {ord('"'): "&quot;", 9: "&#9;", 10: "&#10;", 13: "&#13;"}
_FRAME = re.compile(r"\A[ \t]*\n|\n[ \t]*\Z")
_MERGE_MARKER = re.compile(r"^(<{7}|>{7})", re.MULTILINE)


def attribute(value: str) -> str:
    return value.translate(_HIDE).translate(_ATTRIBUTE_ESCAPES)


def content(value: str, indent: str) -> str:
    """Element content. Several lines stand on lines of their own, so that a diff shows them as typed."""
    text = _plain_newlines(value).translate(_HIDE)
    if "\n" not in text:
        return text.translate(_ESCAPES)
    text = _MERGE_MARKER.sub(r"]]><![CDATA[\1", text.replace("]]>", "]]]]><![CDATA[>"))
    return f"<![CDATA[\n{text}\n{indent}]]>"


def read_line(raw: str) -> str:
    return raw if raw.isascii() else raw.translate(_REVEAL)


def read_lines(raw: str) -> tuple[str, int]:
    """The text inside the frame that `content` adds, and the number of lines that come before it."""
    text = _plain_newlines(read_line(raw))
    return _FRAME.sub("", text), int(text.lstrip(" \t").startswith("\n"))


def _plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
