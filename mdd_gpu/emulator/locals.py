"""Shows the sanitizer the local variables of device code: see `include/emu/locals.h`.

    float sum, window[8];

becomes, on the same line,

    float sum, emu_window[8]; Unset emu_local_sum("sum", sum);
    Fenced emu_local_window("window", emu_window, false); auto &window = emu_local_window.array();

A variable whose type may have a constructor is made in a `Fresh`, whose bytes are unset before that runs.

It reads tokens, so it leaves alone what may be no declaration, and what the change could break.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mdd_gpu.emulator.declarations import ATTRIBUTES, QUALIFIERS, Function
from mdd_gpu.emulator.preprocessed import Source

_TAGS = frozenset({"struct", "class", "union", "enum", "typedef"})
_NO_LOCAL = (
    _TAGS
    | QUALIFIERS
    | ATTRIBUTES
    | {"return", "goto", "delete", "throw", "new", "using", "namespace", "else", "do", "case", "sizeof"}
    | {"static", "extern", "constexpr", "thread_local", "operator", "not", "and", "or", "xor", "compl"}
)
_BEFORE_BLOCK = frozenset({")", ";", "{", "}", ":", "else", "do", "mutable"})
_POINTER_MARKS = frozenset({"*", "const", "volatile", "__restrict__", "__restrict"})
_SCALAR_WORDS = frozenset(
    {
        "bool",
        "char",
        "short",
        "int",
        "long",
        "signed",
        "unsigned",
        "float",
        "double",
        "size_t",
        "const",
        "volatile",
    }
)
_READING = frozenset("+-*/%<>|^") | {"<=", ">=", "==", "!="}


class _Declarator(NamedTuple):
    name: int
    is_array: bool
    has_value: bool


def watch_locals(source: Source, function: Function) -> None:
    assert function.body is not None
    words = source.words[function.body : source.partner[function.body]]
    if "goto" in words or "constexpr" in function.words:  # no jump may pass a constructor
        return
    named_types = {words[n + 2] for n, word in enumerate(words) if word == "decltype"}
    returned = {
        words[n + 1] for n, word in enumerate(words) if word == "return" and words[n + 2 : n + 3] == [";"]
    }
    for start, end in _statements(source, function.body):
        is_scalar = _SCALAR_WORDS.issuperset(source.words[start : _end_of_type(source, start, end)])
        for name, is_array, has_value in _declarators(source, start, end):
            word = source[name]
            if is_scalar and source.words[name + 1 : name + 3] == ["=", word]:
                _note_unset_read(source, name + 2)
            if word in source.words[name + 1 : end] or word in named_types:
                continue
            if is_array:
                source.edit(name, f"emu_{word}")
                fenced = f'emu_local_{word}("{word}", emu_{word}, {str(has_value).lower()})'
                alias = f"auto &{word} = emu_local_{word}.array();"
                source.edit(end, after=f" ::emu::Fenced<decltype(emu_{word})> {fenced}; {alias}")
            elif has_value:
                continue
            elif (
                is_scalar or source[name - 1] in _POINTER_MARKS or word in returned
            ):  # which is moved, unlike an alias
                source.edit(end, after=f' ::emu::Unset<decltype({word})> emu_local_{word}("{word}", {word});')
            else:
                source.edit(name, f"*emu_{word}")
                fresh, local = f"::emu::Fresh<decltype(emu_{word})>", f"emu_local_{word}"
                made = f"::new (static_cast<void *>({local}.room)) typename {fresh}::Type"
                source.edit(end, after=f' {fresh} {local}("{word}"); {made}; auto &{word} = {local}.value();')
    _watch_counters(source, function.body)


def _watch_counters(source: Source, body: int) -> None:
    """Finds `for (int i; i < n; ...)`."""
    for index in range(body, source.partner[body]):
        if source[index] == "for":
            name = index + 2
            while source[name] in _SCALAR_WORDS:
                name += 1
            if name > index + 2 and source.words[name + 1 : name + 3] == [";", source[name]]:
                _note_unset_read(source, name + 2)


def _note_unset_read(source: Source, name: int) -> None:
    if source[name + 1] in _READING:
        source.edit(name, f'(::emu::read_of_unset("{source[name]}"), {source[name]})')


def _statements(source: Source, opening: int) -> Iterator[tuple[int, int]]:
    """The first token and the semicolon of each statement, at any depth. A switch's own are left out."""
    is_switch = source[source.partner.get(opening - 1, 0) - 1] == "switch"
    start = opening + 1
    for index in source.outermost(start, source.partner[opening]):
        if source[index] == ";":
            if not is_switch:
                yield start, index
            start = index + 1
        elif source[index] == "{" and source[index - 1] in _BEFORE_BLOCK and index in source.partner:
            if _TAGS.isdisjoint(source.words[start:index]):
                yield from _statements(source, index)
            if source[source.after(index)] not in (";", ",", "("):  # else it was a lambda's
                start = source.after(index)


def _declarators(source: Source, start: int, end: int) -> Iterator[_Declarator]:
    """Nothing unless the statement is a declaration."""
    index = _end_of_type(source, start, end)
    while start < index < end:
        while source[index] in _POINTER_MARKS:
            index += 1
        name = index
        index += 1
        while source[index] == "[":
            index = source.after(index)
        if not source.is_name(name) or source[index] not in (",", ";", "=", "{", "("):
            return
        yield _Declarator(name, source[name + 1] == "[", source[index] not in (",", ";"))
        # After a less-than sign, a comma may be one between template arguments.
        stop = next(each for each in source.outermost(index, end + 1) if source[each] in (",", ";", "<"))
        index = stop + 1 if source[stop] == "," else end


def _end_of_type(source: Source, start: int, end: int) -> int:
    """Where the first declarator starts, or `start` if the statement begins with no type."""
    index, depth = start, 0
    while index < end:
        word = source[index]
        if word in _NO_LOCAL or (depth and word in ("=", "?", "&&", "||")):
            return start
        if word in ("<", ">") and index > start and source[index + 1] != "<":
            depth += 1 if word == "<" else -1
        elif depth == 0 and word != "::" and not source.is_name(index):
            break
        if depth < 0:
            return start
        index = source.after(index)
    if depth or source[index] == "*":
        return start if depth else index
    return start if source[index - 2] == "::" else index - 1
