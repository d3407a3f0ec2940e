"""What a kernel has taken from the C text as a constant, as conditions for the host code to test.

The host files can be edited, and built with other macros or by another compiler. Kernels do not follow.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator

from mdd_gpu.importer.analysis.c_text import number
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.source.syntax import Node, Variable


def expectations(names: Names, arrays: Iterable[Variable]) -> list[str]:
    return list(dict.fromkeys([*_constants(names), *_sizes(names, arrays)]))


def _constants(names: Names) -> Iterator[str]:
    for node in (*names.own_nodes, *(node for each in names.functions for node in each.nodes)):
        variable = node.variable if node.kind == "name" else None
        is_named = node.kind == "number" and node.name and node.type.is_number
        if variable and variable.constant is not None and _is_visible(names, variable):
            yield f"{variable.spelled} == {number(variable.constant, variable.type)[0]}"
        elif is_named and math.isfinite(value := node.value or 0) and _means_the_same(names, node):
            yield f"{node.name} == {number(value, node.type)[0]}"


def _sizes(names: Names, arrays: Iterable[Variable]) -> Iterator[str]:
    """Of a whole array if its type tells, and else of its rows or elements."""
    for array in (each for each in arrays if _is_visible(names, each.root or each)):
        for depth, of in list(enumerate(array.type.layers))[array.is_ever_unsized :]:
            if of.size and of.kind != "pointer":
                yield f"sizeof {array.spelled}{'[0]' * depth} == {of.size}"
                break


def _is_visible(names: Names, variable: Variable) -> bool:
    return names.program.visible(variable.name, names.root) is variable


def _means_the_same(names: Names, constant: Node) -> bool:
    """Whether a macro or an enumerator is just before the loop what it is where it is used."""
    program, loop, file = names.program, names.root, names.root.file
    words = set(re.findall(r"\w+", " ".join(program.with_macros(constant.name))))
    if words & {"__LINE__", "__COUNTER__", *(each.name for each in names.inner)}:
        return False
    if constant.is_within(loop):
        end = file.statement_end(loop.start)
        return not re.search(r"\benum\b|#\s*(define|undef|include)", file.text[loop.start : end])
    function = program.function_of(constant)
    if function.source is not file or constant.name not in program.macros:
        return False
    is_earlier = (
        function.start < loop.start if constant.file is file else "#include" not in file.text[loop.start :]
    )
    is_undefined = re.compile(rf"#\s*undef\s+({'|'.join(words)})\b").match
    return is_earlier and not any(
        is_undefined(each.text) for home in program.files.values() for each in home.directives
    )
