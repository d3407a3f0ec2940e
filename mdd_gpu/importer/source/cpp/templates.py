"""Gives each instance of a template's function a copy of its file, and a test that only it passes."""

from __future__ import annotations

import copy
import re

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.source.cpp.classes import RECORDS, qualified_name
from mdd_gpu.importer.source.files import File, Instance

_PARAMETERS = ("TEMPLATE_TYPE_PARAMETER", "TEMPLATE_NON_TYPE_PARAMETER", "TEMPLATE_TEMPLATE_PARAMETER")
# What can be named in any template.
_KNOWN = re.compile(
    r"(?:\b(?:const|unsigned|signed|bool|char|short|int|long|float|double|true|false|\d+[UL]*)\b"
    r"|std::(?:vector|array)|[-<>,*& ])+"
)


def is_instance(function: Syntax) -> bool:
    """An explicit specialisation has a text of its own, and so is none."""
    pattern = function.pattern
    pattern = pattern and (pattern.definition or pattern)
    return bool(pattern and pattern.children and pattern.children[-1].start == function.children[-1].start)


def file_for(function: Syntax, body: Syntax, file: File) -> File:
    """If no test can be written, the copy counts as a file that must not be changed."""
    tests, words = _tests(function)
    is_whole = file.text[body.start.offset : body.start.offset + 1] == "{"
    has_labels = any(part.kind == "LABEL_STMT" for part in body.walk())
    _ = file.tokens, file.macros  # for the copy to share
    made = copy.copy(file)
    made.is_compiled = False
    made.is_included |= not (tests and is_whole) or has_labels
    made.instance = Instance(file, body.start.offset, " && ".join(tests), words)
    return made


def _tests(function: Syntax) -> tuple[list[str], str]:
    pattern, owner = function.pattern, function.owner
    assert pattern
    assert owner
    is_in_template = owner.kind in RECORDS and owner.pattern is not None
    if is_in_template:
        spelled = owner.type.spelling
        arguments = spelled.removeprefix(qualified_name(owner))
        if (
            pattern.kind == "FUNCTION_TEMPLATE"
            or function.is_static_method
            or not _KNOWN.fullmatch(arguments)
        ):
            return [], spelled
        return [f"mdd_same<decltype(this), {'const ' * function.is_const_method}::{spelled} *>"], spelled
    parameters = [part for part in (pattern.definition or pattern).children if part.kind in _PARAMETERS]
    pairs = list(zip(parameters, function.template_values, strict=False))
    pairs = [(p, str(value != "0").lower() if p.type.category == "bool" else value) for p, value in pairs]
    words = ", ".join(f"{p.name} = {value}" for p, value in pairs if p.name and value)
    if len(pairs) < len(parameters) or not all(p.name and _KNOWN.fullmatch(value) for p, value in pairs):
        return [], words
    if any("auto" in re.findall(r"\w+", p.written_type) for p in parameters):  # 50 would pass for 50u
        return [], words
    return [
        f"mdd_same<{parameter.name}, {value}>"
        if parameter.kind == _PARAMETERS[0]
        else f"{parameter.name} == (decltype({parameter.name})){value}"
        for parameter, value in pairs
    ], words
