"""The pragmas of a file, and what those of OpenMP and OpenACC say."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from mdd_gpu.importer.source.files import File

_PRAGMA = re.compile(r"#\s*pragma\s+(\w+)(.*)", re.DOTALL)
_WORD = re.compile(r"[\s,]*(\w+)\s*")
_DIRECTIVE_WORDS = """parallel for simd target teams distribute loop data enter exit update declare end
    critical atomic barrier single master masked sections section task taskloop taskwait taskgroup flush
    threadprivate"""
_OPENACC_WORDS = "parallel kernels serial loop data host_data atomic"
# These belong to no statement.
_ALONE = {
    "barrier",
    "flush",
    "taskwait",
    "taskyield",
    "threadprivate",
    "declare",
    "end",
    "enter",
    "exit",
    "scan",
}
_LISTS = {"private", "lastprivate", "shared", "reduction", "default"}  # clauses that read only array sections
_COPYING = ("private", "firstprivate", "lastprivate", "reduction", "linear", "map")
_FOR_LOOPS = ("GCC", "clang", "acc", "unroll", "nounroll", "ivdep", "vector", "simd", "loop", "omp", "mdd")


@dataclass(frozen=True, eq=False)
class Pragma:
    family: str  # such as omp or mdd
    words: tuple[str, ...]  # that name the directive
    clauses: tuple[tuple[str, str], ...]  # each with what is in its parentheses
    start: int
    line: int
    is_borrowed: bool = False  # from OpenACC, whose `atomic` is OpenMP's

    def has(self, *words: str) -> bool:
        return self.family == "omp" and any(word in self.words for word in words)

    def arguments(self, *clauses: str) -> list[str]:
        return [text for name, text in self.clauses if name in clauses]

    def names(self, *clauses: str) -> set[str]:
        lists = (re.sub(r"\[[^]]*\]", "", text).rpartition(":")[2] for text in self.arguments(*clauses))
        return {name.strip() for text in lists for name in text.split(",")}

    @property
    def reductions(self) -> Iterator[tuple[str, str, str]]:
        """Each operator, name and array section."""
        for text in self.arguments("reduction"):
            operator, _, listed = text.partition(":")
            for name, section in re.findall(r"(\w+)\s*((?:\[[^]]*\]\s*)*)", listed):
                yield operator.strip(), name, section

    @property
    def expressions(self) -> Iterator[str]:
        """What its clauses work out when it is reached."""
        for name, text in self.clauses:
            if self.family != "omp":
                yield from [text] if (self.family, name) == ("acc", "if") else []
            elif name in _LISTS:
                yield from re.findall(r"\[([^]]*)\]", text)
            else:
                yield text

    @property
    def copies_by_default(self) -> bool:
        """Whether variables that no clause names are private."""
        return self.family == "omp" and any("private" in text for text in self.arguments("default"))

    @property
    def shares_out_a_loop(self) -> bool:
        return self.has("for", "distribute", "loop")

    @property
    def starts_threads(self) -> bool:
        return self.has("parallel", "teams", "task", "taskloop", "unknown") or self.words == ("target",)

    @property
    def stands_alone(self) -> bool:
        """With one memory, a data region does nothing."""
        if self.family == "acc":
            return not {*self.words} & {"parallel", "kernels", "serial", "loop"}
        is_about_data = self.words[:2] in (("target", "update"), ("target", "data"))
        return self.family not in _FOR_LOOPS or self.has(*_ALONE) or is_about_data

    @property
    def text(self) -> str:
        clauses = (f"{name}({text})" if text else name for name, text in self.clauses)
        return " ".join((f"#pragma {self}", *clauses))

    def __str__(self) -> str:
        return " ".join(("acc" if self.is_borrowed else self.family, *self.words))


def _parsed(family: str, text: str, start: int, line: int) -> Pragma:
    words, clauses, at = list[str](), list[tuple[str, str]](), 0
    while match := _WORD.match(text, at):
        at = end = match.end()
        depth = 0
        while end < len(text) and (depth or (end == at and text[end] == "(")):
            depth += (text[end] == "(") - (text[end] == ")")
            end += 1
        known = _DIRECTIVE_WORDS if family == "omp" else _OPENACC_WORDS
        is_word = family not in ("omp", "acc") or (
            not clauses and "atomic" not in words and match[1] in known.split()
        )
        if is_word or not words:
            words.append(match[1])
        if end > at or words[-1] != match[1]:
            clauses.append((match[1], text[at + 1 : end - 1].strip()))
        at = end
    is_borrowed = family == "acc" and words == ["atomic"]
    return Pragma("omp" if is_borrowed else family, tuple(words), tuple(clauses), start, line, is_borrowed)


def _unless_hidden(pragma: Pragma, macros: Collection[str]) -> Pragma:
    """The compiler expands macros in it, which can stand for a directive, a clause or a variable."""
    words = {*pragma.words, *(name for name, _ in pragma.clauses), *pragma.names(*_COPYING)}
    if pragma.family != "omp" or pragma.stands_alone or pragma.is_borrowed or words.isdisjoint(macros):
        return pragma
    return replace(pragma, words=("unknown",), clauses=(("text", pragma.text),))


def pragmas_of(file: File, hiding: Collection[str], macros: Collection[str]) -> list[Pragma]:
    """`hiding` are the macros that stand for a pragma, whose meaning is then not known."""
    found = [
        _unless_hidden(_parsed(match[1], match[2], each.start, file.line_of(each.start)), macros)
        for each in file.directives
        if (match := _PRAGMA.match(each.text))
    ]
    hidden = (each.start for each in file.tokens if each.text in hiding)
    return found + [Pragma("omp", ("unknown",), (), start, file.line_of(start)) for start in hidden]
