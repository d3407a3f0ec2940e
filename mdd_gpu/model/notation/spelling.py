"""How names, expressions, code and comments are cut out of the text, and spelled so that they come back.

Expressions and C are not parsed here. They end where their brackets balance. Whatever would not come back
as it is stands between backticks.
"""

from __future__ import annotations

import json
import re

from mdd_gpu import metamodel as mm
from mdd_gpu.ir.expressions import end_of_c_cast
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.comments import Comment
from mdd_gpu.support import lexer
from mdd_gpu.support.naming import snake_case

FORMAT = int(reflect.NAMESPACE.rpartition(":")[2])
INDENT = "    "
NOTHING = "_"  # in the place of a reference that is not chosen
# Any other keyword can also be a name, because what follows it tells which is meant.
RESERVED = frozenset({"as", "bind", "else", "if", "repeat", "set", "until", "while"})
KINDS = {
    "kernel" if cls is mm.CustomKernel else snake_case(cls.__name__): cls
    for cls in reflect.concrete_classes("Kernel")
}
ROLES = {"in": mm.Role.INPUT, "out": mm.Role.OUTPUT, "inout": mm.Role.INOUT, "temp": mm.Role.TEMPORARY}
PREFIXES = (*ROLES, "shared", "read", "write")

WORD = re.compile(r"#?`(?:\\.|[^`\\])*+`|[^\W\d]\w*", re.DOTALL)
STRING = re.compile(r'"(?:\\.|[^"\\\n])*+"')
# For each kind of raw text: what ends it outside brackets, besides a closing bracket or a comment.
RAW = {"EXPR": ',={"`', "INITIAL": ',"`', "IN_PARENS": "", "IN_BRACKETS": "", "IN_ANGLES": ">("}
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029\ufeff\ud800-\udfff]|^[<>](?=[<>]{6})", re.M)
_FOLLOWERS = {"EXPR": " option);", "IN_ANGLES": ">);"}  # that a raw text must not take in
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[\\`n])")
_QUOTED_COMMENT = re.compile(r'//([=?]) (".*")')


def option_name(feature: str) -> str:
    return reflect.words(feature).replace(" ", "_")


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def quoted(text: str, *, keeps_lines: bool = False) -> str:
    text = _escaped(text.replace("\\", "\\\\").replace("`", "\\`"))
    return "`" + (text if keeps_lines else text.replace("\n", "\\n")) + "`"


def unquoted(word: str) -> str:
    """Any word or raw text, without the backticks that it may have."""

    def character(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if found[1][0] == "u" else found[1].replace("n", "\n")

    return _ESCAPE.sub(character, word.lstrip("#")[1:-1]) if word.startswith(("`", "#`")) else str(word)


def string(text: str) -> str:
    return _escaped(json.dumps(text, ensure_ascii=False))


def name(text: str) -> str:
    return (
        text if text.isascii() and text.isidentifier() and text not in (*RESERVED, NOTHING) else quoted(text)
    )


def end_of_raw(text: str, start: int, kind: str) -> int:
    """Two operands never follow each other, so there an expression ends and its options start."""
    depth, end, follows_operand = 0, start, False
    cast_end = None  # of a cast in C's form, which the checks explain
    for token in lexer.tokens(text, start):
        is_word, first = token.kind in ("name", "number"), token.text[0]
        if first == ";" or token.kind == "open_comment" or (first == "{" and kind == "EXPR"):
            break
        if token.kind == "comment":
            continue
        if depth == 0 and first in ")]}":
            break
        if depth == 0 and ((first in RAW[kind] and token.text != "==") or (is_word and follows_operand)):
            break
        depth += (first in "([{") - (first in ")]}")
        cast_end = end_of_c_cast(text, token.start) or cast_end
        end = token.end
        follows_operand = kind == "EXPR" and (is_word or first in ")]") and end != cast_end
    return end


def _has_open_quote(text: str) -> bool:
    """It could pair with one further on."""
    return any(token.text in ("'", '"') for token in lexer.tokens(text))


def raw(text: str, kind: str) -> str:
    first = WORD.match(text)
    is_plain = (
        text
        and text[0] != "`"
        and "#" not in text
        and not any(token.kind == "comment" for token in lexer.tokens(text))
        and not ("\n" in text or _UNSAFE.search(text) or _has_open_quote(text))
        and not (kind == "EXPR" and first and first[0] in RESERVED)
        and text != NOTHING
        and text == text.strip()
        and end_of_raw(text + _FOLLOWERS.get(kind, ");"), 0, kind) == len(text)
    )
    return text if is_plain else quoted(text)


def end_of_code(text: str, start: int) -> int | None:
    """Behind the brace that closes the one at `start`."""
    if (word := WORD.match(text, start + 1)) and word[0][0] == "`" and text.startswith("}", word.end()):
        return word.end() + 1
    depth = 0
    for token in lexer.tokens(text, start):
        depth += (token.text == "{") - (token.text == "}")
        if depth == 0:
            return token.end
    return None


def read_code(block: str) -> tuple[str, int]:
    """The text between a block's braces, and where its first line starts in the block."""
    inner = block[1:-1]
    if inner.startswith("`") and WORD.fullmatch(inner):
        return unquoted(inner), 2
    first, *lines = inner.split("\n")
    if lines:
        lines[-1:] = [lines[-1].rstrip()] if lines[-1].strip() else []
    margins = (line[: len(line) - len(line.lstrip())] for line in lines if line.strip())
    margin = min(margins, key=len, default="")
    lines = [line.removeprefix(margin) for line in lines]
    if first.strip() or "\n" not in inner:
        return "\n".join([first.strip(), *lines]), 1 + len(first) - len(first.lstrip())
    return "\n".join(lines), 2 + len(first) + len(margin)


def code(text: str, indent: str, room: int) -> str:
    """On the line, if it takes no more than `room` there."""
    lines = (indent + INDENT + line if line else "" for line in text.split("\n"))
    blocks = ["{\n" + "\n".join(lines) + f"\n{indent}}}"]
    if len(text) + 4 <= room and "\n" not in text and not _has_open_quote(text):
        blocks.insert(0, f"{{ {text} }}")
    for block in blocks:
        if not _UNSAFE.search(block) and end_of_code(block, 0) == len(block) and read_code(block)[0] == text:
            return block
    return "{" + quoted(text, keeps_lines=True) + "}"


def read_comment(text: str) -> Comment:
    """`// word` is XML's `<!-- word -->`."""
    if (found := _QUOTED_COMMENT.fullmatch(text)) and STRING.fullmatch(found[2]):
        try:
            return Comment(json.loads(found[2]), is_instruction=found[1] == "?")
        except ValueError:
            pass
    return Comment(text[2:] + " " if text.startswith("//") else text[2:-2])


def is_doc(text: str) -> bool:
    return text.startswith("///") and not text.startswith("////")


def block_comment(comment: Comment) -> str:
    """Empty if it cannot be one."""
    is_possible = not (comment.is_instruction or "*/" in comment.text or _UNSAFE.search(comment.text))
    return f"/*{comment.text}*/" if is_possible else ""


def last_comment(comment: Comment) -> str:
    """One that nothing follows on its line."""
    line = "//" + comment.text[:-1]
    is_plain = comment.text.endswith(" ") and not (
        "\n" in line or _UNSAFE.search(line) or comment.is_instruction
    )
    if is_plain and not (is_doc(line) or _QUOTED_COMMENT.fullmatch(line)):
        return line
    return block_comment(comment) or f"//{'?' if comment.is_instruction else '='} {string(comment.text)}"


def doc_lines(doc: str) -> list[str]:
    """Empty if it needs a string."""
    return [] if _UNSAFE.search(doc) else [f"/// {line}" if line else "///" for line in doc.split("\n")]
