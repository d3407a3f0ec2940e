"""Gathers CUDA files and the headers that they include, laid out so that one folder finds them all."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mdd_gpu.importer.source.sources import Options
from mdd_gpu.model.loading import read_bytes
from mdd_gpu.model.own_files import inclusions, is_plain_path, is_readable
from mdd_gpu.support.diagnostics import failure

_MACRO = re.compile(r"([A-Za-z_]\w*(?:\([\w, ]*\))?)(?:=([^\r\n]*))?", re.ASCII)


class Gathered(NamedTuple):
    contents: dict[str, bytes]  # by name in the model's folder
    originals: dict[str, Path]
    sources: list[str]  # the names for the files that were given


def gather(paths: Sequence[Path], options: Options) -> Gathered:
    given = list(dict.fromkeys(Path(os.path.normpath(path.absolute())) for path in paths))
    for path in paths:
        read_bytes(path)  # for its message
    beside, searched = (
        list(given),
        dict[Path, str](),
    )  # headers found from their user's folder, and through -I
    for user in (pending := list(given)):
        for name, is_quoted in inclusions(user):
            near = Path(os.path.normpath(user.parent / name))
            places = [near] * is_quoted + [
                Path(os.path.normpath(Path(folder, name).absolute())) for folder in options.includes
            ]
            found = next(filter(is_readable, places), None)
            if found is None or found in pending or Path(name).is_absolute():
                continue
            pending.append(found)
            if found == near and user not in searched:
                beside.append(found)
            else:
                searched[found] = (
                    os.path.normpath(Path(searched[user]).parent / name) if found == near else name
                )
    root = Path(os.path.commonpath([path.parent for path in beside]))
    names = {path: path.relative_to(root).as_posix() for path in beside} | searched
    for path in given:  # which nothing includes, so it can have another name
        names[path] = re.sub(r"[^\w ./+-]", "_", names[path])
    originals: dict[str, Path] = {}
    for path, name in names.items():
        if not is_plain_path(name):
            raise failure(
                "bad-input", f"it is included as '{name}', which cannot stand in a model's folder", path
            )
        if originals.setdefault(name, path) != path:
            raise failure("bad-input", f"it would have the same name as {originals[name]}", path)
    contents = {name: read_bytes(path) for name, path in originals.items()}
    sources = [_with_macros(names[path], options.macros, contents) for path in given]
    return Gathered(contents, originals, sources)


def _with_macros(name: str, macros: Sequence[str], contents: dict[str, bytes]) -> str:
    """A file that defines them and then includes the user's, which so keeps its lines."""
    if not macros:
        return name
    lines = ["// The macros that it was imported with."]
    for macro in macros:
        if not (match := _MACRO.fullmatch(macro)):
            raise failure("bad-input", f"'{macro}' is no macro; write -D NAME or -D NAME=VALUE")
        lines.append(f"#define {match[1]} {'1' if match[2] is None else match[2]}")
    path = Path(name)
    outer = path.with_stem(f"{path.stem}_configured").as_posix()
    contents[outer] = os.fsencode("\n".join([*lines, f'#include "{path.name}"\n']))
    return outer
