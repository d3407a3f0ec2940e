"""What a row of the table says, and how to write many at once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

REALS = ("float", "double")
INTEGERS = ("int", "unsigned", "long", "unsigned long", "long long", "unsigned long long")


class Builtin(NamedTuple):
    declaration: str
    # An expression, or statements. W is a real type for what is in between: double, but in OpenCL the row's.
    body: str = ""
    alias: str = ""  # in place of a body, where C libraries keep the name for themselves
    opencl: str = ""  # OpenCL's function, if it has one
    opencl_casts: bool = False  # whose result has another type
    opencl_body: str = ""
    on_host: bool = False  # too
    mixes: bool = False  # takes integers and mixed types, as C's maths does
    synchronizes: bool = False  # waits for other threads
    knows_threads: bool = False
    header: str = ""  # of CUDA's, if it needs one

    @property
    def name(self) -> str:
        return declared_name(self.declaration)

    @property
    def returns(self) -> str:
        return self.declaration.partition("(")[0].removesuffix(self.name).strip()

    @property
    def parameters(self) -> list[str]:
        """Each as it is declared. They have names where there is a body."""
        inside = self.declaration.partition("(")[2][:-1]
        return inside.split(", ") if inside else []


def declared_name(declaration: str) -> str:
    return declaration.partition("(")[0].replace("*", " ").rpartition(" ")[2]


def as_statements(body: str) -> str:
    return body if body.endswith((";", "}")) else f"return {body};"


_TYPE = re.compile(r"\bT\b")


def rows(
    pattern: str, names: str, types: Iterable[str] = ("",), body: str = "", **traits: Any
) -> list[Builtin]:
    """In the pattern and the body, `T` stands for each type. There and in `opencl`, `@` is each name."""
    found = []
    for name in names.split():
        own = traits | {"opencl": traits.get("opencl", "").replace("@", name)}
        for of in types:
            declaration, text = (_TYPE.sub(of, part).replace("@", name) for part in (pattern, body))
            found.append(Builtin(declaration, text, **own))
    return found


@cache
def special_functions() -> dict[str, str]:
    """The definitions in `special.h`, each with its comment, by name."""
    text = Path(__file__).with_name("special.h").read_text(encoding="ascii")
    found = re.finditer(r"^(?://.*\n)*double (mdd_\w+)\(.*\{\n(?:.+\n)+?\}$", text, re.MULTILINE)
    return {match[1]: match[0] for match in found}
