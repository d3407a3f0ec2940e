"""Finds the `__global__` function that an external kernel names, and the instance if it is a template."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mdd_gpu.cfront.cuda_files import CudaFile, qualified_name
from mdd_gpu.cfront.headers import system_includes
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.model.own_files import with_included
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import suggestion

_FUNCTION = re.compile(r"(?:::)?(\w+(?:::\w+)*)\s*(?:<([\w\s:<>,*+/()-]*)>)?", re.ASCII)
_TEMPLATE_PARAMETERS = (
    "TEMPLATE_TYPE_PARAMETER",
    "TEMPLATE_NON_TYPE_PARAMETER",
    "TEMPLATE_TEMPLATE_PARAMETER",
)
_PROBE = "mdd_probe"


class MismatchError(Exception):
    def __init__(self, message: str, feature: str = "") -> None:
        super().__init__(message)
        self.feature = feature


class Named(NamedTuple):
    name: str
    template_arguments: list[str]


def read(folder: Path, name: str, appended: str = "") -> CudaFile:
    """It is parsed again only when the file, or one that it includes from the folder, has changed."""
    contents = tuple((folder / file).read_bytes() for file in with_included(folder, [name]))
    return _parsed(folder.absolute(), name, appended, contents)


@lru_cache(maxsize=32)
def _parsed(folder: Path, name: str, appended: str, _contents: tuple[bytes, ...]) -> CudaFile:
    return CudaFile(folder / name, [f"-I{folder}"], appended)


def split_list(text: str, opening: str = "([{", closing: str = ")]}") -> list[str]:
    """At the commas outside brackets."""
    parts, depth, start = [], 0, 0
    for position, letter in enumerate(text):
        depth += (letter in opening) - (letter in closing)
        if letter == "," and depth == 0:
            parts.append(text[start:position].strip())
            start = position + 1
    return [*parts, text[start:].strip()] if text.strip() else []


def parse_name(text: str, meanings: Mapping[str, str]) -> Named:
    """`meanings` has C for the model's names, which the file does not know."""
    if not (match := _FUNCTION.fullmatch(text.strip())):
        raise MismatchError(f"'{text}' is no function's name; write it as in reduce<float, 256>", "function")
    given = re.sub(r"(?<![:\w])[A-Za-z_]\w*", lambda word: meanings.get(word[0], word[0]), match[2] or "")
    return Named(match[1], split_list(" ".join(given.split()), "(<", ")>"))


def candidates(file: CudaFile, name: str) -> list[Syntax]:
    """The function and its overloads."""
    if not system_includes():
        raise MismatchError("reading a CUDA file needs the system's headers; install g++ or clang", "source")
    known = {kernel: qualified_name(kernel) for kernel in file.kernels}
    found = [kernel for kernel, whole in known.items() if whole == name]
    found = found or [kernel for kernel in known if kernel.name == name]
    if len({known[kernel] for kernel in found}) > 1:
        choices = " or ".join(dict.fromkeys(known[kernel] for kernel in found))
        raise MismatchError(
            f"{file.path.name} has several of that name; set function to {choices}", "function"
        )
    if not found:
        cause = (
            next((f"; {e.message}, at line {e.location.line}" for e in file.errors), "") if not known else ""
        )
        hint = suggestion(name, known.values()) or cause
        raise MismatchError(f"{file.path.name} defines no __global__ function '{name}'{hint}", "function")
    return found


def template_parameters(template: Syntax) -> list[Syntax]:
    return [child for child in template.children if child.kind in _TEMPLATE_PARAMETERS]


def plain_type(parameter: Syntax) -> str:
    """The one name in a type such as `const T *__restrict__`, or else nothing."""
    words = (token.text for token in lexer.tokens(parameter.written_type) if token.text != "*")
    names = [word for word in words if word not in ("const", "volatile", "__restrict", "restrict")]
    return names[0] if len(names) == 1 else ""


def instance(
    folder: Path, source: str, template: Syntax, named: Named, deduced: Mapping[str, str]
) -> tuple[str, Syntax]:
    """How a launch spells it, and its declaration. `deduced` has the types that the arguments tell."""
    given = list(named.template_arguments)
    for parameter in template_parameters(template)[len(given) :]:
        if parameter.name in deduced:
            given.append(deduced[parameter.name])
        elif "=" in parameter.words(20):
            break
        else:
            example = f"{named.name}<{', '.join([*given, '...'])}>"
            message = f"the template needs a value for '{parameter.name}'; set function to {example}"
            raise MismatchError(message, "function")
    spelled = f"{qualified_name(template)}<{', '.join(given)}>"
    file = read(folder, source, f"const auto {_PROBE} = &::{spelled};\n")
    probe = next((found for found in file.declarations if found.name == _PROBE), None)
    names = (node for node in probe.walk() if node.kind == "DECL_REF_EXPR") if probe else ()
    function = next((node.target for node in names if node.name == template.name), None)
    if function is None or function.kind != "FUNCTION_DECL":
        errors = (error.message for error in file.errors if error.location.file != str(file.path))
        cause = next((text for text in errors if "undeclared" in text), "its template arguments do not fit")
        raise MismatchError(f"there is no {spelled} in {source}: {cause}", "function")
    return spelled, function
