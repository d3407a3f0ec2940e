"""Names what CUDA has and the emulator lacks. docs/emulator.md lists what it has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice, takewhile

from mdd_gpu import emulator
from mdd_gpu.cfront import nvidia
from mdd_gpu.cfront.builtins import BUILTINS
from mdd_gpu.emulator.declarations import Function
from mdd_gpu.emulator.preprocessed import Source
from mdd_gpu.emulator.registers import ASM, register_read
from mdd_gpu.support.diagnostics import Diagnostic

_OUTSIDE = "outside the CUDA that the emulator supports"
_HEADER = re.compile(
    r"(?:^|/)((?:thrust|cub|cuda|nv|cooperative_groups|nvtx3|crt)/(?!include/|targets/).*"
    r"|(?:cuda|cublas|cufft|curand|cusparse|cusolver|cudnn|cuComplex|npp|nvrtc|nvToolsExt|nccl|texture_)\w*\.h(?:pp)?|mma\.h)$"
)
_NAME = re.compile(
    r"(?:cuda|CUDA|cu[A-Z]|CU[a-z_]|__|make_|atomic[A-Z]|tex(?:[123]D|Cube|ture)|surf(?:[123]D|ace)"
    r"|wmma$|nvcuda$|cub$|cublas)"
)
# As gcc and clang word it.
_UNKNOWN = re.compile(
    r"'(?P<name>\w+)' (?:was not declared|has not been declared|does not name a type"
    r"|is not a member of (?P<scope>'\w+')|in namespace (?P<namespace>'\w+') does not name)"
    r"|(?:undeclared identifier|unknown type name|no template named|no arguments to) '(?P<other>\w+)'"
    r"|(?P<owner>'[^']+') has no member named '(?P<member>\w+)'"
    r"|no (?:member|type) named '(?P<part>\w+)' in (?P<whole>.*)"
)
_MISSING_HEADER = re.compile(r"^'?([^\s':]+)'?(?:: No such file| file not found)")
_HOST_TYPES = frozenset({"_Float16", "__bf16", "__fp16", "__float128", "_Float128"})
_IN_DEVICE_CODE = {
    **dict.fromkeys(ASM, "inline PTX (asm)"),
    **{name: f"'{name}' in device code" for name in ("malloc", "free", "new", "delete")},
}


def _header_message(header: str) -> str | None:
    match = _HEADER.search(header)
    return f"the header <{match[1]}> is {_OUTSIDE}" if match and not nvidia.is_usable(match[1]) else None


def _missing_header_message(header: str) -> str | None:
    """The emulator's own headers ask for `nvidia/NAME` where NVIDIA's is not installed."""
    if header.startswith("nvidia/") or (nvidia.is_usable(header) and not nvidia.has_cccl()):
        return f"NVIDIA's <{header.removeprefix('nvidia/')}> was not found; {nvidia.HOW_TO_GET}"
    return _header_message(header)


def refused_headers(source: Source) -> Iterator[Diagnostic]:
    """For a machine whose compiler finds NVIDIA's own."""
    for header, file, line in source.inclusions:
        if not header.startswith(str(emulator.INCLUDE)) and (message := _header_message(header)):
            yield Diagnostic("unsupported", message, file=file, line=line)


def refused_types(source: Source, functions: Iterable[Function]) -> Iterator[Diagnostic]:
    for function in functions:
        if function.body is not None and function.is_device_only:
            for index in range(function.start, source.partner[function.body]):
                if source[index] in _HOST_TYPES:
                    refusal = source.refusal(index, f"nvcc does not take {source[index]} in device code")
                    yield replace(refusal, code="build")


def refused_lambdas(source: Source, arguments: int) -> Iterator[Diagnostic]:
    """Those of the host among a launch's arguments, which open at this parenthesis."""
    for index in source.outermost(arguments + 1, source.partner.get(arguments, arguments)):
        if source[index - 1] not in ("(", ","):
            continue
        start = _value_of(source, index) if source[index + 1] in (",", ")") else index
        if source[start] == "[":
            head = takewhile(lambda word: word != "{", islice(source.words, start, None))
            if "__device__" not in head:
                message = "a kernel cannot take a lambda of the host; write __device__ after its captures"
                yield replace(source.refusal(index, message), code="wrong-side")


def _value_of(source: Source, use: int) -> int:
    """Where the value starts, if the last `auto name =` in scope declares this name."""
    index = use - 1
    while index > 0 and not (source[index] == source[use] and source[index + 1] == "="):
        index = min(index, source.partner.get(index, index)) - 1
    return index + 2 if source[index - 1] == "auto" else use


def refused_code(source: Source, functions: Iterable[Function]) -> Iterator[Diagnostic]:
    """What a C++ compiler would accept, with another meaning, or reject without naming it."""
    for function in functions:
        if function.body is None or not function.is_device_only:
            continue
        for index in range(function.body, source.partner[function.body]):
            what = _IN_DEVICE_CODE.get(source[index])
            is_placement = source[index] == "new" and source[index + 1] == "("
            is_variable = source[index] in ("malloc", "free") and source[index + 1] != "("
            if source.words[index : index + 3] == ["<"] * 3:
                what = "a launch from device code (dynamic parallelism)"
            if source[index] in ASM and register_read(source, index):
                continue
            if what and not (is_placement or is_variable or source[index - 1] in (".", "->")):
                yield source.refusal(index, f"{what} is {_OUTSIDE}")
    for index, word in enumerate(source.words):
        if word == "__cluster_dims__" or (word == "texture" and source[index + 1] == "<"):
            yield source.refusal(index, f"'{word}' is {_OUTSIDE}")


@cache
def _supported_names() -> set[str]:
    text = "".join(path.read_text() for path in emulator.INCLUDE.rglob("*.h"))
    return {word for word in re.findall(r"\w+", text) if _NAME.match(word)} | {row.name for row in BUILTINS}


def refusal_in(message: str) -> str | None:
    """Words for a compiler's error, if that is about a part of CUDA which the emulator lacks."""
    if header := _MISSING_HEADER.match(message):
        return _missing_header_message(header[1])
    if not (match := _UNKNOWN.search(message)):
        return None
    name = match["name"] or match["other"] or match["member"] or match["part"]
    scope = match["scope"] or match["namespace"] or match["owner"] or match["whole"] or ""
    if re.search(r"\bcg\b|cooperative_groups|\bcuda[A-Z]", scope):
        return f"'{name}' of {scope.removeprefix('namespace ')} is {_OUTSIDE}"
    if not _NAME.match(name) or name in _supported_names():
        return None
    newer = f"{name}_sync"
    return f"'{name}' is {_OUTSIDE}" + (f"; it has '{newer}'" if newer in _supported_names() else "")
