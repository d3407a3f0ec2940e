"""What it takes to read bodies together with the user's device headers.

Such a header may include anything, so here the emulator's headers and the system's stand where the prelude
does. That is slower, and so only for the bodies that need it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from mdd_gpu.cfront import nvidia
from mdd_gpu.cfront.builtins import groups
from mdd_gpu.cfront.builtins.rows import declared_name
from mdd_gpu.cfront.cuda_files import EMULATOR, is_users, qualified_name, reached_from
from mdd_gpu.cfront.library import ARCHITECTURE, GRID_VARIABLES, HOST_DECLARATIONS, side_of
from mdd_gpu.cfront.random_numbers import random_declarations
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.bodies.findings import Findings, Problem
from mdd_gpu.ir.program import HOST, HostSource

_DEFINE = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_OF_THE_HOST = frozenset(map(declared_name, HOST_DECLARATIONS))
_FREE = ("FUNCTION_DECL", "VAR_DECL")
_ON_DEVICE = '__attribute__((annotate("device")))'
_PRELUDE = f"""
#define __CUDA_ARCH__ {ARCHITECTURE}
#define __host__
#define __global__
#define __device__ {_ON_DEVICE}
#define __constant__ {_ON_DEVICE}
#define __managed__ {_ON_DEVICE}
#define __shared__ __attribute__((annotate("shared")))
#define __launch_bounds__(...)
#include <float.h>
#include <stdint.h>
#include <cuda_runtime.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
#define __noinline__
"""


def flags() -> list[str]:
    return [f"-I{EMULATOR / 'include'}", *nvidia.preprocessor_flags(), *nvidia.NVCC_MACROS]


def prelude(taken: frozenset[str]) -> str:
    return _PRELUDE + random_declarations(taken)


def macros_of(files: Sequence[HostSource]) -> set[str]:
    return {os.fsdecode(name) for file in files for name in _DEFINE.findall(file.content())}


def library_name(declaration: Syntax) -> str:
    """For one of the emulator's or the system's. Empty for one that the prelude of other bodies lacks."""
    name = declaration.name
    if (
        groups.PREFIX + name in groups.NAMES
        and "groups" in declaration.location.file.rpartition("/include/")[2]
    ):
        return groups.PREFIX + name
    is_known = side_of(name) != HOST or name in _OF_THE_HOST
    is_free = qualified_name(declaration) in (name, f"std::{name}") and declaration.kind in _FREE
    return name if is_known and is_free else ""


def _library_behind(declaration: Syntax) -> Iterator[str]:
    for node in reached_from(declaration.definition or declaration):
        if node.kind == "VAR_DECL" and node.storage == "shared":
            yield "__shared__"
        elif node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") and node.target and not is_users(node.target):
            yield library_name(node.target)


def note_use(findings: Findings, node: Syntax, declaration: Syntax) -> None:
    """Of something that a header of the user's declares."""
    is_function = declaration.type.category == "function"
    is_marked = any(
        child.name in ("device", "shared") for child in declaration.children if child.kind == "ANNOTATE_ATTR"
    )
    is_variable = declaration.kind == "VAR_DECL" and declaration.constant is None
    if declaration.kind == "VAR_DECL" and declaration.type.is_const:
        node.value = node.constant
    if (
        (is_variable or declaration.kind == "FUNCTION_DECL")
        and not is_marked
        and "constexpr" not in declaration.words(8)
    ):
        message = f"'{declaration.name}' is the host's; mark it __device__ in its header"
        findings.problems.append(Problem(node.line, node.column, message))
    for name in filter(None, _library_behind(declaration)) if is_function else ():
        findings.library.setdefault(name, node.line)
        findings.finds_block_in_header |= name in GRID_VARIABLES
