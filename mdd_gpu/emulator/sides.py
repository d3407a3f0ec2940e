"""Refuses what a C++ compiler accepts and nvcc does not: uses across the line between host and device, and
arrays, types and statements that device code cannot have.

libclang reads the file as CUDA, against `sides.h`. That is not NVIDIA's header, so of its errors only those
about the line count. All others are the C++ compiler's to report.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from clang import cindex
from clang.cindex import CursorKind

from mdd_gpu import emulator
from mdd_gpu.cfront.library import ARCHITECTURE
from mdd_gpu.checks.bodies.parser import system_includes
from mdd_gpu.support.diagnostics import Diagnostic

_FLAGS = (
    *("-xcuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "-std=c++17", "-w", "-ferror-limit=0"),
    *("-U__CUDA_ARCH__", f"-D__CUDA_ARCH__={ARCHITECTURE}", f"-I{emulator.INCLUDE}"),
    *("-include", str(emulator.FOLDER / "sides.h")),
)
RELAXED_CONSTEXPR = "-D__CUDACC_RELAXED_CONSTEXPR__"  # as nvcc's --expt-relaxed-constexpr defines
# nvcc lets the device use what these headers of the C++ library declare.
_USABLE_HEADERS = {"cmath", "math.h", "std_abs.h", "move.h", "forward.h", "initializer_list"}
_BUILT_IN = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_SIDE = r"(__host__ __device__|__\w+__)"
_CALL_NOTE = re.compile(rf"call to {_SIDE} function from {_SIDE} function")
_REFERENCE = re.compile(rf"reference to {_SIDE} (function|variable) '(.+)' in {_SIDE} function")
# Kinds are compared as numbers, because the bindings raise on those that they do not know.
_FILE_SCOPES = {CursorKind.TRANSLATION_UNIT.value, CursorKind.NAMESPACE.value, CursorKind.LINKAGE_SPEC.value}
_SCOPES = _FILE_SCOPES | {CursorKind.STRUCT_DECL.value, CursorKind.CLASS_DECL.value}
_ON_DEVICE = {
    getattr(CursorKind, f"CUDA{word}_ATTR").value for word in ("GLOBAL", "DEVICE", "CONSTANT", "SHARED")
}
_IN_DEVICE_CODE = {
    "cannot use variable-length arrays": "device code cannot have a variable-length array",
    "cannot use 'throw'": "device code cannot throw",
    "cannot use 'try'": "device code cannot catch exceptions",
    "initialization is not supported for __shared__": "a __shared__ variable cannot have an initialiser",
    "dynamic initialization is not supported for": "a variable on the device needs a constant initialiser",
    "kernel function type": "a kernel must return void",
    "kernel function '": "a kernel cannot be a member function",
}


def refusals(file: Path, flags: Sequence[str]) -> list[Diagnostic]:
    """`flags` are the user's, for the preprocessor."""
    words = [*_FLAGS, *flags, *system_includes()]
    if RELAXED_CONSTEXPR not in flags:
        words += ["-Xclang", "-fno-cuda-host-device-constexpr"]
    translation = cindex.Index.create().parse(os.fsencode(file.absolute()), list(map(os.fsencode, words)))
    found = [*_refusals_in(translation), *_host_tables(translation.cursor)]
    by_line = {(refusal.file, refusal.line): refusal for refusal in reversed(found)}
    return [by_line[place] for place in sorted(by_line)]


def _refusals_in(translation: Any) -> Iterator[Diagnostic]:
    for error in translation.diagnostics:
        place = error.location
        if not _is_users(place):
            continue
        if found := _crossing(error):
            yield Diagnostic("wrong-side", found, file=place.file.name, line=place.line)
        for start, message in _IN_DEVICE_CODE.items():
            if error.spelling.startswith(start):
                yield Diagnostic("build", message, file=place.file.name, line=place.line)


def _host_tables(scope: Any) -> Iterator[Diagnostic]:
    """Constant arrays of the host that device code reads. Unlike nvcc, clang copies them to the device."""
    for declaration in scope.get_children():
        if not _is_users(declaration.location):
            continue
        if declaration._kind_id in _SCOPES:
            yield from _host_tables(declaration)
        elif (sides := _attributes(declaration)) & _ON_DEVICE and CursorKind.CUDAHOST_ATTR.value not in sides:
            yield from _tables_read(declaration)


def _attributes(declaration: Any) -> set[int]:
    return {child._kind_id for child in declaration.get_children()}


def _tables_read(root: Any) -> Iterator[Diagnostic]:
    pending = [root]
    while pending:
        cursor = pending.pop()
        if cursor._kind_id != CursorKind.CXX_UNARY_EXPR.value:  # sizeof reads nothing
            pending += cursor.get_children()
        if cursor._kind_id != CursorKind.DECL_REF_EXPR.value or not (table := cursor.referenced):
            continue
        is_global = table.semantic_parent is not None and table.semantic_parent._kind_id in _FILE_SCOPES
        is_array = table.type.get_canonical()._kind_id == cindex.TypeKind.CONSTANTARRAY.value
        if not (is_global and is_array) or _attributes(table) & _ON_DEVICE:
            continue
        if "constexpr" not in (token.spelling for token in itertools.islice(table.get_tokens(), 8)):
            message = f"'{table.spelling}' is the host's array, and device code uses it; mark it __constant__"
            yield Diagnostic("wrong-side", message, file=cursor.location.file.name, line=cursor.location.line)


def _is_users(place: Any) -> bool:
    if not place.file or place.is_in_system_header:
        return False
    return not Path(place.file.name).is_relative_to(emulator.FOLDER)


def _crossing(error: Any) -> str:
    """Words for an error, if that is about the line."""
    notes = list(error.children)
    if any(note.location.file and Path(note.location.file.name).name in _USABLE_HEADERS for note in notes):
        return ""
    if match := _REFERENCE.match(error.spelling):
        declared, kind, name, user = match.groups()
        # nvcc lets the host name a device variable, for the symbol calls.
        is_allowed = kind == "variable" and (name in _BUILT_IN or declared != "__host__")
        if is_allowed or name.startswith(("operator new", "operator delete")):
            return ""
        return _words(name, kind, declared, user)
    if error.spelling.startswith("no matching") and not _has_other_candidates(notes):
        match = next(filter(None, (_CALL_NOTE.search(note.spelling) for note in notes)), None)
        if match:
            return _words(error.spelling.split("'")[1], "function", *match.groups())
    return ""


def _has_other_candidates(notes: Sequence[Any]) -> bool:
    """Whether the call might fit a function of the right side, but for an error that only libclang sees."""
    ignored = (note for note in notes if note.spelling.startswith("candidate template ignored"))
    return any(
        not (_CALL_NOTE.search(note.spelling) or note.location.is_in_system_header) for note in ignored
    )


def _words(name: str, kind: str, declared: str, user: str) -> str:
    if declared == "__global__":
        return ""
    if declared != "__host__":
        return f"'{name}' is a __device__ function, and host code calls it"
    remedy = "mark it __device__, if it is yours" if kind == "function" else "pass it as a parameter"
    subject = "a kernel" if user == "__global__" else "device code"
    return f"'{name}' is a host {kind}, and {subject} uses it; {remedy}"
