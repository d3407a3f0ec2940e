"""Parses many bodies in one run of libclang, and remembers the results."""

from __future__ import annotations

import bisect
import os
import shlex
import subprocess
from collections.abc import Sequence
from functools import cache
from typing import Any

from clang import cindex

from mdd_gpu.cfront.library import prelude
from mdd_gpu.checks.bodies.findings import Findings, Problem
from mdd_gpu.checks.bodies.neighbourhood import read_neighbourhood
from mdd_gpu.checks.bodies.screening import screen
from mdd_gpu.checks.bodies.survey import Survey
from mdd_gpu.checks.bodies.syntax import Transcriber
from mdd_gpu.checks.bodies.units import Unit
from mdd_gpu.ir.program import HostSource
from mdd_gpu.ir.spelling import include
from mdd_gpu.support.diagnostics import Severity

_FILE = "bodies.cpp"
_FLAGS = (
    *("-xc++", "-std=c++17", "-ferror-limit=0", "-fspell-checking-limit=1000", "-Wall", "-Wextra"),
    *("-Wno-unused-parameter", "-Wno-unknown-pragmas", "-Wno-missing-braces", "-Wno-undefined-internal"),
    *("-Wno-unused-but-set-parameter", "-Werror=return-type", "-Werror=vla", "-Werror=cast-qual"),
    *("-Wtype-limits", "-Wimplicit-fallthrough", "-Werror=reorder-init-list"),
)
_MOST_REMEMBERED = 50_000
_remembered: dict[tuple[str, Unit], Findings] = {}


class HeaderError(Exception):
    """One of the user's headers does not compile."""


def parse(units: Sequence[Unit], context: str, headers: Sequence[HostSource] = ()) -> list[Findings]:
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.clear()
    known = {} if headers else _remembered  # a header can change at any time
    fresh = {unit: screen(unit.text) for unit in units if (context, unit) not in known}
    batch = {unit: found for unit, found in fresh.items() if not (found.empty or found.problems)}
    if batch:
        for unit in _parse_together(batch, context, headers):
            fresh[unit] = screen(unit.text)
            if _parse_together({unit: fresh[unit]}, context, headers) and not fresh[unit].problems:
                fresh[unit].problems.append(
                    Problem(1, 1, "its braces do not pair up once macros are expanded")
                )
    known.update({(context, unit): found for unit, found in fresh.items()})
    return [known[context, unit] for unit in units]


def syntax_tree(unit: Unit, context: str) -> tuple[Any, int]:
    """The function around a body that has no errors, and the byte at which the body starts."""
    head = f"{prelude(system_headers=False)}namespace model {{\n{context}"
    source = f"{head}{unit.source('__body')}}}\n"
    translation = cindex.Index.create().parse(
        _FILE, [*_FLAGS, "-nostdinc"], [(_FILE, source.encode(errors="replace"))]
    )
    *_, namespace = translation.cursor.get_children()
    *_, function = namespace.get_children()
    return function, len(source[: source.index("\n", len(head)) + 1].encode(errors="replace"))


def _parse_together(batch: dict[Unit, Findings], context: str, headers: Sequence[HostSource]) -> list[Unit]:
    """Fills in the findings. Returns the units that broken code before or in them kept from being seen."""
    head = prelude(system_headers=bool(headers)) + "".join(f"{include(header)}\n" for header in headers)
    pieces = [head, "namespace model {\n", context]
    context_line = head.count("\n") + 1
    line = context_line + 1 + context.count("\n")
    starts = []
    for index, (unit, found) in enumerate(batch.items()):
        pieces.append(unit.source(f"__body{index}") + "".join(f"#undef {name}\n" for name in found.macros))
        starts.append(line)
        line += pieces[-1].count("\n")
    source = "".join([*pieces, "}\n"]).encode(errors="replace")
    flags = [*_FLAGS, *system_includes()] if headers else [*_FLAGS, "-nostdinc"]
    flags += [f"-I{header.path.parents[header.name.count('/')]}" for header in headers[:1]]
    translation = cindex.Index.create().parse(_FILE, flags, [(_FILE, source)])

    units = list(batch)
    for diagnostic in translation.diagnostics:
        place = diagnostic.location
        severity: Severity = "error" if diagnostic.severity >= cindex.Diagnostic.Error else "warning"
        if not place.file or place.file.name != _FILE or place.line < starts[0]:
            if severity == "error" and headers:
                raise HeaderError(f"{place.file}:{place.line}: {diagnostic.spelling}")
            continue
        index = bisect.bisect_right(starts, place.line) - 1
        last_line = units[index].text.rstrip().count("\n") + 1
        body_line = min(max(place.line - starts[index], 1), last_line)
        batch[units[index]].problems.append(Problem(body_line, place.column, diagnostic.spelling, severity))

    *_, namespace = translation.cursor.get_children()
    functions = {cursor.spelling: cursor for cursor in namespace.get_children()}
    unseen = []
    transcriber = Transcriber()
    for index, (unit, start) in enumerate(zip(units, starts, strict=True)):
        function = functions.get(f"__body{index}")
        if function is None or function.extent.end.line != start + unit.text.count("\n") + 2:
            unseen.append(unit)
        else:
            Survey(batch[unit], _FILE, context_line, starts[0], start).visit(function, transcriber)
            if unit.fields and not any(each.severity == "error" for each in batch[unit].problems):
                read_neighbourhood(batch[unit], function, unit.fields, source, start)
    return unseen


@cache
def system_includes() -> list[str]:
    """Where the C++ compiler finds its headers. The libclang package brings none."""
    command = [*shlex.split(os.environ.get("CXX") or "c++"), "-xc++", "-E", "-v", os.devnull]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, env={**os.environ, "LC_ALL": "C"}
        )
    except OSError:
        raise HeaderError("reading the model's headers needs a C++ compiler") from None
    listing = done.stderr.partition("#include <...> search starts here:")[2].partition("End of search")[0]
    return [f"-isystem{line.strip()}" for line in listing.splitlines() if line.strip()]
