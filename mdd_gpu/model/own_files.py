"""Finds the user's CUDA files that a model needs: those that it names, and what they include."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import find_all

CUDA_SUFFIXES = (".cu", ".cuh")
CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".CPP", ".C")
PROGRAM_SUFFIXES = (".c", *CPP_SUFFIXES)
_SEGMENT = re.compile(r"[\w+-][\w .+-]*")
_INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(["<])([^">\r\n]+)[">]', re.MULTILINE)


def is_plain_path(name: str) -> bool:
    return all(map(_SEGMENT.fullmatch, name.split("/")))


def is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def named_by(application: mm.Application) -> Iterator[str]:
    """A task's includes may also be the compiler's."""
    yield from application.deviceSources
    yield from (kernel.source for kernel in application.kernels if isinstance(kernel, mm.External))
    yield from (name for task in find_all(application, mm.HostTask) for name in task.includes)


def inclusions(path: Path) -> Iterator[tuple[str, bool]]:
    """What a file includes under any condition, and whether in quotes."""
    for opening, name in _INCLUDE.findall(path.read_bytes()):
        yield os.fsdecode(name), opening == b'"'


def with_included(folder: Path, names: Iterable[str]) -> list[str]:
    """Those that are there, by their paths from the folder, which may lead out of it."""
    found = [name for name in dict.fromkeys(map(str.strip, names)) if name and is_readable(folder / name)]
    for user in found:
        for name, is_quoted in inclusions(folder / user):
            beside = [posixpath.join(posixpath.dirname(user), name)] if is_quoted else []
            places = (posixpath.normpath(place) for place in (*beside, name) if not Path(place).is_absolute())
            included = next((place for place in places if is_readable(folder / place)), None)
            if included and included not in found:
                found.append(included)
    return found


def companions(application: mm.Application, folder: Path) -> list[str]:
    """All the user's files that the model needs inside its folder."""
    listed = (*application.hostSources, *application.programSources, *application.programHeaders)
    plain = filter(is_plain_path, map(str.strip, named_by(application)))
    return list(filter(is_plain_path, [*map(str.strip, listed), *with_included(folder, plain)]))
