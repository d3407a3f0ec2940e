"""Gives a project the files of the runtime that it includes or imports, in the folder `mdd`.

A header brings the source of the same name. `#include "mdd/pipeline.h"` on the platform `cpu` gives

    mdd/pipeline.h, mdd/pipeline.cpp    runtime/common has them
    mdd/streams.h, mdd/buffers.h ...    which they include
    mdd/events.h, mdd/device.h ...      from runtime/cpu, which is searched first

A template folder replaces one with a file of the same path, such as `runtime/common/pool.h`.

Every project has its own copy, and several may meet in one program. Copies with the same inner namespace are
one runtime: their headers have the same guards, and the linker takes either's code. So a project whose
templates change the runtime gets another inner namespace, such as `cuda_0_1_0_5be1c07a`.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mdd_gpu import runtime
from mdd_gpu.generate.filters import BORROWABLE
from mdd_gpu.generate.manifest import read_if_there
from mdd_gpu.platforms import Platform
from mdd_gpu.targets import BUILT_IN

PREFIX = "mdd/"  # of their names in a project
_SUPPORT = "mdd_support.h"  # the one file of the runtime that a template writes
_USED = re.compile(
    rb'^[ \t]*#[ \t]*include[ \t]*"mdd/([\w./]+)"|^include\(mdd/([\w.]+)\)'
    rb'|(?:^import (?:\w+\.)?|import_module\("\.)mdd(?:\.(\w+))?\b',
    re.MULTILINE,
)
_USED_INSIDE = re.compile(
    rb'^[ \t]*#[ \t]*include[ \t]*"([\w./]+)"|_LIST_DIR}/([\w.]+)|^from \.(\w+) import', re.MULTILINE
)
_INNER_NAMESPACE = re.compile(rb"(?<=inline namespace )\w+")
_ONCE = re.compile(rb"^#pragma once\b", re.MULTILINE)
_COMMENT_LINE = re.compile(rb"^\s*//.*\n", re.MULTILINE)


def built_in() -> dict[str, Path]:
    """By the path that a replacement has in a template folder."""
    paths = sorted(path for path in runtime.FOLDER.glob("*/*.*") if path.parent.name != "__pycache__")
    return {path.relative_to(runtime.FOLDER.parent).as_posix(): path for path in paths}


def _available(platform: Platform, folders: Sequence[Path]) -> dict[str, Path]:
    """By the name that includes or imports them. On the host, CUDA's threads are the emulator's."""
    emulator = runtime.FOLDER.with_name("emulator")
    found = {name.partition("/")[2]: emulator / name for name in BORROWABLE}
    for part in ("python", "common", platform.name):
        for root in (runtime.FOLDER.parent, *folders):
            found |= {path.name: path for path in (root / "runtime" / part).glob("*.*")}
    return found


def _names_in(content: bytes, pattern: re.Pattern[bytes]) -> Iterator[str]:
    for header, script, module in pattern.findall(content):
        if header:
            yield header.decode()
            yield header.decode().removesuffix(".h") + ".cpp"
        elif script:
            yield script.decode()
        else:
            yield from ("__init__.py", f"{module.decode()}.py")


def _support_templates(folders: Sequence[Path]) -> set[bytes | None]:
    return {read_if_there(path) for folder in folders for path in folder.glob(f"*/{_SUPPORT}.j2")}


def _variant(files: Mapping[str, bytes], platform: Platform, folders: Sequence[Path]) -> bytes:
    """What the inner namespace ends in. It depends on the templates, and not on the model."""
    usual = _available(platform, ())
    changes = [
        content
        for name, path in sorted(_available(platform, folders).items())
        if path != usual.get(name) and not name.endswith((".py", ".cmake"))
        if (content := read_if_there(path)) and (name not in usual or content != usual[name].read_bytes())
    ]
    if _SUPPORT in files and _support_templates(folders) - _support_templates([BUILT_IN]):
        changes.append(_COMMENT_LINE.sub(b"", files[_SUPPORT]))  # a banner may name the model
    if not changes:
        return b""
    text = b"\0".join(changes).replace(b"\r\n", b"\n")
    return b"_" + hashlib.sha256(text).hexdigest()[:8].encode()


def _guarded(name: str, content: bytes, namespace: bytes) -> bytes:
    """`#pragma once` would let the copies of two projects both in."""
    guard = re.sub(rb"\W", b"_", b"mdd_%s_%s" % (namespace, name.encode())).upper()
    content, count = _ONCE.subn(b"#ifndef %s\n#define %s" % (guard, guard), content, count=1)
    return content + b"\n#endif  // %s\n" % guard if count else content


def needed_by(files: Mapping[str, bytes], platform: Platform, folders: Sequence[Path]) -> dict[str, bytes]:
    """By their names in the project. Sources end in `.cu` where nvcc is to build them."""
    available = _available(platform, folders)
    pending = [name for content in files.values() for name in _names_in(content, _USED)]
    found: dict[str, bytes] = {}
    while pending:
        name = pending.pop()
        if name in available and name not in found:
            found[name] = read_if_there(available[name]) or b""
            folder = name.rpartition("/")[0]
            inside = _names_in(found[name], _USED_INSIDE)
            pending += (
                f"{folder}/{other}" if f"{folder}/{other}" in available else other for other in inside
            )
    if usual := _INNER_NAMESPACE.search(found.get("config.h", b"")):
        namespace = usual[0] + _variant(files, platform, folders)
        found["config.h"] = _INNER_NAMESPACE.sub(namespace, found["config.h"])
        found = {name: _guarded(name, content, namespace) for name, content in found.items()}
    suffix = ".cu" if platform.needs_nvcc else ".cpp"
    return {PREFIX + re.sub(r"\.cpp$", suffix, name): found[name] for name in sorted(found)}
