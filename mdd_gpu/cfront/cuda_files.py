"""Reads a user's CUDA file with libclang, against the emulator's headers, so that no toolkit is needed.

Those are not NVIDIA's, and the file may include libraries that are not here. So errors are to be expected in
host code, and only count where the reader needs that very code.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from mdd_gpu.cfront import nvidia
from mdd_gpu.cfront.headers import system_includes
from mdd_gpu.cfront.library import ARCHITECTURE
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.translation import Complaint, Translation

EMULATOR = Path(__file__).parents[1] / "emulator"
FLAGS = (
    *("-xcuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "-std=c++17", "-w", "-ferror-limit=0"),
    *("-U__CUDA_ARCH__", f"-D__CUDA_ARCH__={ARCHITECTURE}", f"-I{EMULATOR / 'include'}"),
    *("-include", str(EMULATOR / "sides.h")),
)
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
_FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE")
_RECORDS = ("STRUCT_DECL", "CLASS_DECL", "TYPEDEF_DECL", "TYPE_ALIAS_DECL")


def is_users(found: Syntax | Complaint) -> bool:
    if found.is_in_system_header or not (file := found.location.file):
        return False
    return not (Path(file).is_relative_to(EMULATOR) or file.startswith(nvidia.folders()))


def attributes(declaration: Syntax) -> set[str]:
    return {child.kind for child in declaration.children if child.kind.endswith("_ATTR")}


def is_kernel(declaration: Syntax) -> bool:
    return declaration.kind in _FUNCTIONS and "CUDAGLOBAL_ATTR" in attributes(declaration)


def is_device_variable(declaration: Syntax) -> bool:
    """clang marks a constant of the host's as `__constant__` too, but not visibly."""
    sides = attributes(declaration) if declaration.kind == "VAR_DECL" else set()
    return bool(sides & {"CUDACONSTANT_ATTR", "CUDADEVICE_ATTR"}) and "CUDASHARED_ATTR" not in sides


def body_of(function: Syntax) -> Syntax | None:
    children = (function.definition or function).children
    return next((child for child in children if child.kind == "COMPOUND_STMT"), None)


def qualified_name(declaration: Syntax) -> str:
    names = [declaration.name]
    outer = declaration.owner
    while outer and outer.kind != "TRANSLATION_UNIT":
        if outer.kind == "NAMESPACE" and outer.name:
            names.insert(0, outer.name)
        outer = outer.owner
    return "::".join(names)


def reached_from(root: Syntax) -> Iterator[Syntax]:
    """The nodes of some code, and of the user's functions that it names, at any depth."""
    pending, seen = [root], set[int]()
    while pending:
        for node in pending.pop().walk():
            yield node
            named = node.target if node.kind in ("DECL_REF_EXPR", "CALL_EXPR") else None
            if named and named.type.category == "function" and named.identity not in seen:
                seen.add(named.identity)
                if is_users(named) and (body := body_of(named)):
                    pending.append(body)


class CudaFile:
    def __init__(self, path: Path, flags: Sequence[str] = (), appended: str = "") -> None:
        """`appended` is read after the file's text."""
        self.path = path.absolute()
        words = [*FLAGS, *flags, *system_includes(), *nvidia.preprocessor_flags(), *nvidia.NVCC_MACROS]
        if appended:
            outer, words = self.path.with_name("after the file.cu"), [*words, "-include", str(self.path)]
            self.translation = Translation(str(outer), words, appended, keeps_going=True)
        else:
            self.translation = Translation(str(self.path), words, notes_skipped=True, keeps_going=True)

    @cached_property
    def declarations(self) -> list[Syntax]:
        """The user's, outside functions and structs."""

        def inside(scope: Syntax) -> Iterator[Syntax]:
            for declaration in filter(is_users, scope.children):
                yield from inside(declaration) if declaration.kind in _SCOPES else [declaration]

        return list(inside(self.translation.root))

    @cached_property
    def kernels(self) -> list[Syntax]:
        """Those that it defines, without the instances of templates."""
        return [
            function
            for function in self.declarations
            if is_kernel(function) and any(child.kind == "COMPOUND_STMT" for child in function.children)
            if function.kind == "FUNCTION_TEMPLATE" or not function.template_arguments
        ]

    @cached_property
    def variables(self) -> dict[str, Syntax]:
        """Those in the device's memory."""
        return {found.name: found for found in self.declarations if is_device_variable(found)}

    @cached_property
    def records(self) -> dict[str, Syntax]:
        """The structs that have a name outside all namespaces."""
        return {
            found.name: found
            for found in self.declarations
            if found.kind in _RECORDS and found.type.category == "record" and found.type.size
            if qualified_name(found) == found.name
        }

    @cached_property
    def errors(self) -> list[Complaint]:
        return [found for found in self.translation.complaints() if found.is_error and is_users(found)]

    @cached_property
    def has_unread_device_code(self) -> bool:
        """clang leaves a statement with an error out of its tree."""
        broken = (found for found in self.declarations if self.errors_in(found)) if self.errors else ()
        return any(
            node.kind in ("CUDAGLOBAL_ATTR", "CUDADEVICE_ATTR") for root in broken for node in root.walk()
        )

    def errors_in(self, node: Syntax) -> list[Complaint]:
        start, end = node.start, node.end
        return [
            error
            for error in self.errors
            if error.location.file == start.file and start.offset <= error.location.offset <= end.offset
        ]
