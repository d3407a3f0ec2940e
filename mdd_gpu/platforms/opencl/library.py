"""OpenCL's counterparts of the C and CUDA that bodies can use. Most come from `cfront.builtins`."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mdd_gpu.cfront.builtins import BUILTINS, overloads_of
from mdd_gpu.cfront.builtins.rows import Builtin, as_statements, special_functions
from mdd_gpu.ir.types import SCALARS, TYPES

_FENCES = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
EXTRA_ARGUMENTS = {"__syncthreads": _FENCES, "__threadfence_block": _FENCES}
FUNCTIONS = frozenset(row.opencl for row in BUILTINS if row.opencl)  # that a call may be turned into
_ONLY_CPP = re.compile(r"::|__builtin|__u?int128")
_CALL = re.compile(r"\b(\w+)\(")


_BLOCK_RANK = "(get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)"
# The members of a thread_block. No other group has a counterpart.
OF_BLOCK = {
    "sync": f"barrier({_FENCES})",
    "thread_rank": f"(uint)({_BLOCK_RANK})",
    **dict.fromkeys(
        ("size", "num_threads"), "(uint)(get_local_size(0) * get_local_size(1) * get_local_size(2))"
    ),
}
# Those that give a vector.
AXES_OF_BLOCK = {
    "thread_index": "get_local_id",
    "group_index": "get_group_id",
    **dict.fromkeys(("dim_threads", "group_dim"), "get_local_size"),
}

THREAD_VARIABLES = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}
_LIMITS = {8: "CHAR", 16: "SHRT", 32: "INT", 64: "LONG"}
_REALS = {scalar.opencl for scalar in SCALARS.values() if scalar.category == "float"}
WORDS = {
    **{f"{name}_t": scalar.opencl for name, scalar in SCALARS.items() if scalar.category == "int"},
    **{f"INT{bits}_MIN": f"{name}_MIN" for bits, name in _LIMITS.items()},
    **{f"{u}INT{bits}_MAX": f"{u}{name}_MAX" for u in ("", "U") for bits, name in _LIMITS.items()},
    **{"LLONG_MIN": "LONG_MIN", "LLONG_MAX": "LONG_MAX", "ULLONG_MAX": "ULONG_MAX"},
    **{"NULL": "0", "nullptr": "0", "constexpr": "const", "register": ""},
    **{"__restrict__": "restrict", "__restrict": "restrict", "__shared__": "__local"},
    **{"and": "&&", "or": "||", "not": "!", "uint": "uint", "ushort": "ushort"},
}


class Counterpart(NamedTuple):
    name: str
    casts_result: bool = False
    definitions: tuple[str, ...] = ()  # if OpenCL lacks it: of what it calls, and then its own


def counterpart(name: str, first: str, spaces: Sequence[str] = ()) -> Counterpart | None:
    """`first` is the type that the first parameter has or points to, in OpenCL's words, which tells overloads
    apart. `spaces` has the address space of each pointer that the call takes."""
    if name in ("memcpy", "memset") and spaces:
        return _byte_loop(name, spaces)
    overloads = overloads_of(name)
    if not overloads:
        return None
    row = next((row for row in overloads if _first_type(row) == first), overloads[-1])
    if row.alias and not row.opencl:
        return counterpart(row.alias, first, spaces)
    if row.opencl == "atomic_add" and first in _REALS:
        return _real_atomic_add(first, spaces[0])
    if row.opencl.startswith("atomic_") and first.endswith("long"):
        return Counterpart(row.opencl.replace("atomic", "atom"))
    if row.opencl:
        return Counterpart(row.opencl, row.opencl_casts)
    body = row.opencl_body or row.body
    return _defined(row, body, spaces) if body and not _ONLY_CPP.search(body) else None


def _in_opencl(text: str) -> str:
    text = re.sub(r"(?<=\d)(U?L)L", r"\1", text).replace("long long", "long")
    text = re.sub(
        r"\b[a-z]+[24]\b", lambda word: TYPES[word[0]].opencl if word[0] in TYPES else word[0], text
    )
    return re.sub(r"unsigned(?: (char|short|long))?\b", lambda match: f"u{match[1] or 'int'}", text)


def _first_type(row: Builtin) -> str:
    words = _in_opencl(row.parameters[0]).replace("*", " ").split() if row.parameters else [""]
    return next(word for word in words if word not in ("const", "signed"))


def _defined(row: Builtin, body: str, spaces: Sequence[str]) -> Counterpart:
    """A function has a copy for each overload, and for each choice of address spaces."""
    first = _first_type(row)
    name_parts = [
        "mdd",
        row.name.strip("_"),
        first.removeprefix("mdd_") if len(overloads_of(row.name)) > 1 else "",
    ]
    if any(spaces):
        name_parts += (space.strip("_") or "private" for space in spaces)
    name, places = "_".join(filter(None, name_parts)), iter(spaces)
    parameters = [f"{next(places)} {given}".lstrip() if "*" in given else given for given in row.parameters]
    earlier = [*_special_definitions(body)]

    def call(match: re.Match[str]) -> str:
        # OpenCL has the others under the same names.
        callee = counterpart(match[1], first) if match[1].startswith("__") else None
        earlier.extend(callee.definitions if callee else ())
        return f"{callee.name}(" if callee else match[0]

    statements = re.sub(r"\bW\b", row.returns, _CALL.sub(call, as_statements(body)))
    inside = f"\n{textwrap.indent(statements, '    ')}\n" if "\n" in statements else f" {statements} "
    definition = _in_opencl(f"{row.returns} {name}({', '.join(parameters)}) {{{inside}}}")
    return Counterpart(name, definitions=(*earlier, definition))


def _special_definitions(body: str) -> Iterator[str]:
    for name in _CALL.findall(body):
        if definition := special_functions().get(name):
            yield from _special_definitions(definition.partition("{")[2])
            yield definition


def _byte_loop(name: str, spaces: Sequence[str]) -> Counterpart:
    to, source = (f"{space} ".lstrip() for space in (spaces[0], spaces[-1]))
    given, value = "int value", "(uchar)value"
    if name == "memcpy":
        given, value = f"const {source}void *from", f"((const {source}uchar *)from)[at]"
    own = "_".join(["mdd", name, *(space.strip("_") or "private" for space in spaces)])
    definition = f"""{to}void *{own}({to}void *to, {given}, ulong bytes) {{
    for (ulong at = 0; at < bytes; ++at) (({to}uchar *)to)[at] = {value};
    return to;
}}"""
    return Counterpart(own, definitions=(definition,))


def _real_atomic_add(real: str, space: str) -> Counterpart:
    word, exchange = ("uint", "atomic_cmpxchg") if real == "float" else ("ulong", "atom_cmpxchg")
    name = f"atomic_add_{space.strip('_')}_{real}"
    definition = f"""{real} {name}({space} {real} *address, {real} value) {{
    for ({word} expected = 0, found;; expected = found) {{
        const {word} sum = as_{word}(as_{real}(expected) + value);
        found = {exchange}(({space} {word} *)address, expected, sum);
        if (found == expected) return as_{real}(found);
    }}
}}"""
    return Counterpart(name, definitions=(definition,))
