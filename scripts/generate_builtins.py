"""Writes the emulator's emu/math.h from the table of built-in functions."""

from __future__ import annotations

import re
import textwrap

from mdd_gpu import emulator
from mdd_gpu.cfront.builtins import BUILTINS
from mdd_gpu.cfront.builtins.rows import Builtin, as_statements, special_functions

TARGET = emulator.INCLUDE / "emu/math.h"
_HEAD = """\
// What CUDA adds to the C math library, and its intrinsics. The fast ones are computed at full precision.
// Written by mdd-gpu's scripts/generate_builtins.py.
//
// C libraries and programs may have functions of these names. As templates, ours give way to theirs.
#pragma once

#include <fenv.h>

namespace emu {

template <typename To, typename From>
To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <typename Integer>
Integer saturated(double whole) {
    constexpr Integer least = Integer(-1) < 0 ? Integer(1ULL << (8 * sizeof(Integer) - 1)) : 0, most = ~least;
    return whole <= double(least) ? least : whole >= double(most) ? most : Integer(whole);
}

// What is volatile is worked out between the two changes of mode, and not by the compiler.
template <typename Operation, typename... Operands>
auto rounded(int mode, Operation operation, volatile Operands... operands) {
    const int usual = fegetround();
    fesetround(mode);
    const volatile auto result = operation(operands...);
    fesetround(usual);
    return result;
}
"""


def _in_cpp(text: str) -> str:
    return re.sub(r"\bW\b", "double", text).replace("mdd_", "emu::")


def _definition(row: Builtin) -> str:
    if row.alias:
        return f"#define {row.name}(...) ::{row.alias}(__VA_ARGS__)"
    head = f"inline {row.declaration}"
    if row.mixes and not row.on_host and row.returns == "double":
        head = f"template <typename T>\ndouble {row.name}(T x)"
    elif not (row.on_host or row.name.startswith("__")):
        head = f"template <typename = void>\n{row.declaration}"
    body = _in_cpp(as_statements(row.body))
    if "\n" in body or len(head.rpartition("\n")[2] + body) > 115:
        return f"{head} {{\n{textwrap.indent(body, '    ')}\n}}"
    return f"{head} {{ {body} }}"


def header() -> str:
    special = (
        re.sub("^double", "inline double", text, flags=re.MULTILINE).replace("mdd_", "")
        for text in special_functions().values()
    )
    definitions = (_definition(row) for row in BUILTINS if row.body or row.alias)
    return "\n".join([_HEAD, "\n\n".join(special), "\n}  // namespace emu\n", *definitions, ""])


if __name__ == "__main__":
    TARGET.write_text(header(), encoding="ascii")
