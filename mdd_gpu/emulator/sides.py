"""Refuses what a C++ compiler accepts and nvcc does not: uses across the line between host and device, and
arrays, types and statements that device code cannot have.

libclang reads the file as CUDA, against `sides.h`. That is not NVIDIA's header, so of its errors only those
about the line count. All others are the C++ compiler's to report.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mdd_gpu.cfront import nvidia
from mdd_gpu.cfront.cuda_files import FLAGS, attributes, is_users
from mdd_gpu.cfront.headers import system_includes
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.translation import Complaint, Translation
from mdd_gpu.support.diagnostics import Diagnostic

RELAXED_CONSTEXPR = "-D__CUDACC_RELAXED_CONSTEXPR__"  # as nvcc's --expt-relaxed-constexpr defines
# nvcc lets the device use what these headers of the C++ library declare.
_USABLE_HEADERS = {"cmath", "math.h", "std_abs.h", "move.h", "forward.h", "initializer_list"}
_SIDE = r"(__host__ __device__|__\w+__)"
_CALL_NOTE = re.compile(rf"call to {_SIDE} function from {_SIDE} function")
_REFERENCE = re.compile(rf"reference to {_SIDE} (function|variable) '(.+)' in {_SIDE} function")
_FILE_SCOPES = {"TRANSLATION_UNIT", "NAMESPACE", "LINKAGE_SPEC"}
_SCOPES = _FILE_SCOPES | {"STRUCT_DECL", "CLASS_DECL"}
_ON_DEVICE = {"CUDAGLOBAL_ATTR", "CUDADEVICE_ATTR", "CUDACONSTANT_ATTR", "CUDASHARED_ATTR"}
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
    words = [*FLAGS, *flags, *system_includes(), *nvidia.preprocessor_flags()]
    if RELAXED_CONSTEXPR not in flags:
        words += ["-Xclang", "-fno-cuda-host-device-constexpr"]
    translation = Translation(str(file.absolute()), words)
    found = [*_refusals_in(translation), *_host_tables(translation.root)]
    by_line = {(refusal.file, refusal.line): refusal for refusal in reversed(found)}
    return [by_line[place] for place in sorted(by_line)]


def _refusals_in(translation: Translation) -> Iterator[Diagnostic]:
    for error in filter(is_users, translation.complaints()):
        place = error.location
        if found := _crossing(error):
            yield Diagnostic("wrong-side", found, file=place.file, line=place.line)
        for start, message in _IN_DEVICE_CODE.items():
            if error.message.startswith(start):
                yield Diagnostic("build", message, file=place.file, line=place.line)


def _host_tables(scope: Syntax) -> Iterator[Diagnostic]:
    """Constant arrays of the host that device code reads. Unlike nvcc, clang copies them to the device."""
    for declaration in filter(is_users, scope.children):
        if declaration.kind in _SCOPES:
            yield from _host_tables(declaration)
        elif (sides := attributes(declaration)) & _ON_DEVICE and "CUDAHOST_ATTR" not in sides:
            yield from _tables_read(declaration)


def _tables_read(root: Syntax) -> Iterator[Diagnostic]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.kind != "CXX_UNARY_EXPR":  # sizeof reads nothing
            pending += node.children
        if node.kind != "DECL_REF_EXPR" or not (table := node.target) or table.type.length is None:
            continue
        is_global = table.owner is not None and table.owner.kind in _FILE_SCOPES
        if not is_global or attributes(table) & _ON_DEVICE:
            continue
        if "constexpr" not in table.words(8):
            message = f"'{table.name}' is the host's array, and device code uses it; mark it __constant__"
            yield Diagnostic("wrong-side", message, file=node.location.file, line=node.location.line)


def _crossing(error: Complaint) -> str:
    """Words for an error, if that is about the line."""
    notes = list(error.notes)
    if any(Path(note.location.file).name in _USABLE_HEADERS for note in notes):
        return ""
    if any(
        note.location.file.startswith(nvidia.folders()) for note in notes
    ):  # read as the host's, all of it
        return ""
    if match := _REFERENCE.match(error.message):
        declared, kind, name, user = match.groups()
        # nvcc lets the host name a device variable, for the symbol calls.
        is_allowed = kind == "variable" and declared != "__host__"
        if is_allowed or name.startswith(("operator new", "operator delete")):
            return ""
        return _words(name, kind, declared, user)
    if error.message.startswith("no matching") and not _has_other_candidates(notes):
        match = next(filter(None, (_CALL_NOTE.search(note.message) for note in notes)), None)
        if match:
            return _words(error.message.split("'")[1], "function", *match.groups())
    return ""


def _has_other_candidates(notes: Sequence[Complaint]) -> bool:
    """Whether the call might fit a function of the right side, but for an error that only libclang sees."""
    ignored = (note for note in notes if note.message.startswith("candidate template ignored"))
    return any(not (_CALL_NOTE.search(note.message) or note.is_in_system_header) for note in ignored)


def _words(name: str, kind: str, declared: str, user: str) -> str:
    if declared == "__global__":
        return ""
    if declared != "__host__":
        return f"'{name}' is a __device__ function, and host code calls it"
    remedy = "mark it __device__, if it is yours" if kind == "function" else "pass it as a parameter"
    subject = "a kernel" if user == "__global__" else "device code"
    return f"'{name}' is a host {kind}, and {subject} uses it; {remedy}"
