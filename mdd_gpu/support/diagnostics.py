"""Problems as data, and the exception that carries them to the user."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]
FixAction = Literal["set", "delete", "connect", "supply", "declare", "transfer", "test_after", "signature"]


@dataclass(frozen=True)
class Fix:
    """An edit that removes a problem. `element` is a key.

    set: `subject` is a feature and `value` its new text. delete: the element goes.
    connect: the step's port `subject` gets a buffer. supply: the step's parameter `subject` gets a value.
    declare: the kernel, function or routine around the element gets parameter `subject` of type `value`.
    transfer: buffer `subject` is copied to side `value` before the step, or at the routine's end.
    test_after: the loop's condition becomes a test after each repetition.
    signature: the external kernel gets ports and parameters for those of its function.
    """

    title: str
    action: FixAction
    element: str
    subject: str = ""
    value: str = ""


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    severity: Severity = "error"
    file: str = ""
    line: int = 0
    element: str = ""  # the key of the element
    feature: str = ""
    body_line: int = 0  # counted from 1 inside `feature`, when that holds code
    column: int = 0
    fix: Fix | None = None
    file_column: int = 0  # beside `line`, in the text notation

    @property
    def place(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}:{self.file_column}" if self.file_column else place

    def __str__(self) -> str:
        return f"{self.place or 'mdd-gpu'}: {self.severity}[{self.code}]: {self.message}"


class MddError(Exception):
    """Something the user can put right. Front ends show the diagnostics and no traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def failure(code: str, message: str, file: object = "", line: int = 0) -> MddError:
    return MddError(Diagnostic(code, message, file=str(file), line=line))


def os_failure(action: str, path: object, error: OSError) -> MddError:
    return failure("file", f"cannot {action}: {error.strerror or error}", path)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the likely one, or a short list of all."""
    names = list(known)
    if match := closest(word, names):
        return f"; did you mean '{match}'?"
    return f"; choose from {', '.join(names)}" if 0 < len(names) <= 12 else ""


class Place(NamedTuple):
    """A line of a source file."""

    file: str
    line: int
