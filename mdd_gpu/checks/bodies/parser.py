"""Parses many bodies in one run of libclang, and remembers the results."""

from __future__ import annotations

import bisect
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from mdd_gpu.cfront import numbers, nvidia
from mdd_gpu.cfront.headers import NO_HEADERS, HeaderError, empty_standard_headers, system_includes
from mdd_gpu.cfront.library import EVERYDAY_NAMES, prelude
from mdd_gpu.cfront.random_numbers import RANDOM_FUNCTIONS
from mdd_gpu.cfront.translation import Translation, many_nodes
from mdd_gpu.cfront.units import FILE, FLAGS, Unit
from mdd_gpu.checks.bodies import device_headers
from mdd_gpu.checks.bodies.findings import Findings, Problem
from mdd_gpu.checks.bodies.neighbourhood import read_neighbourhood
from mdd_gpu.checks.bodies.screening import screen
from mdd_gpu.checks.bodies.survey import Survey
from mdd_gpu.ir.program import HostSource
from mdd_gpu.ir.spelling import include
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Severity

_ABOUT_OVERLOADS = re.compile("overloaded function|no overload of")
_MOST_REMEMBERED = 50_000
_remembered: dict[tuple[str, Unit], Findings] = {}


def parse(
    units: Sequence[Unit], context: str, headers: Sequence[HostSource] = (), *, on_device: bool = False
) -> list[Findings]:
    if len(_remembered) > _MOST_REMEMBERED:
        _remembered.clear()
    known = {} if headers else _remembered  # a header can change at any time

    def screened(unit: Unit) -> Findings:
        return replace(screen(unit.text), needs_own_headers=on_device)

    fresh = {unit: screened(unit) for unit in units if (context, unit) not in known}
    batch = {unit: found for unit, found in fresh.items() if not (found.empty or found.problems)}
    if batch:
        for unit in _parse_together(batch, context, headers, on_device):
            fresh[unit] = screened(unit)
            if _parse_together({unit: fresh[unit]}, context, headers, on_device) and not fresh[unit].problems:
                message = "its braces do not pair up once macros are expanded"
                fresh[unit].problems.append(Problem(1, 1, message))
    known.update({(context, unit): found for unit, found in fresh.items()})
    return [known[context, unit] for unit in units]


def declared_by(headers: Sequence[HostSource], names: Sequence[str]) -> set[str]:
    """Those of the names that mean something after the headers, as a declaration or a macro."""
    head, flags = _preamble(headers)
    probes = (f"#ifndef {name}\nnamespace __probe {{ using ::{name}; }}\n#endif\n" for name in names)
    translation = Translation(FILE, [*flags, "-fno-spell-checking"], head + "".join(probes))
    failed = {
        complaint.location.line - head.count("\n")
        for complaint in translation.complaints()
        if complaint.is_error and complaint.location.file == FILE
    }
    is_read = bool(failed) or not any(complaint.is_error for complaint in translation.complaints())
    return {name for index, name in enumerate(names) if is_read and 3 * index + 2 not in failed}


def _words_in(headers: Sequence[HostSource]) -> set[str]:
    words: set[str] = set()
    for header in headers:
        with suppress(OSError):  # the parser reports it
            text = header.path.read_text(encoding="utf-8", errors="replace")
            words.update(token.text for token in lexer.code_tokens(text))
    return words


def _preamble(headers: Sequence[HostSource], on_device: bool = False) -> tuple[str, list[str]]:
    """The text before the model's own, and the flags to parse it with."""
    system = system_includes() if headers else []
    taken = RANDOM_FUNCTIONS & _words_in(headers)
    head = device_headers.prelude(taken) if on_device else prelude(system_headers=bool(system), taken=taken)
    head += "".join(f"{include(header)}\n" for header in headers)
    flags = [*FLAGS, *(system or NO_HEADERS), *(device_headers.flags() if on_device else ())]
    if headers and not system:
        flags.append(f"-isystem{empty_standard_headers()}")
    flags += [f"-I{header.path.parents[header.name.count('/')]}" for header in headers]
    return head, flags


def _as_undeclared(unit: Unit, problem: Problem) -> Problem:
    """One who writes `y0` and does not call it means a variable, and not the Bessel function."""
    declared = dict(unit.declarations)
    line = unit.text.split("\n")[problem.line - 1]
    for word in re.finditer(r"(?<![\w.>])(\w+)\b(?!\s*\()", line):
        if word[1] in EVERYDAY_NAMES and word[1] not in declared:
            return problem._replace(
                column=word.start() + 1, message=f"use of undeclared identifier '{word[1]}'"
            )
    return problem


@many_nodes()
def _parse_together(
    batch: dict[Unit, Findings], context: str, headers: Sequence[HostSource], on_device: bool
) -> list[Unit]:
    """Fills in the findings. Returns the units that broken code before or in them kept from being seen."""
    head, flags = _preamble(headers, on_device)
    texts = "".join([context, *(unit.source("") for unit in batch)])
    head += numbers.declarations(
        texts, "".join(header.content().decode(errors="replace") for header in headers)
    )
    pieces = [head, "namespace model {\n", context]
    context_line = head.count("\n") + 1
    line = context_line + 1 + context.count("\n")
    starts = []
    for index, (unit, found) in enumerate(batch.items()):
        pieces.append(unit.source(f"__body{index}") + "".join(f"#undef {name}\n" for name in found.macros))
        starts.append(line)
        line += pieces[-1].count("\n")
    source = "".join([*pieces, "}\n"])
    translation = Translation(FILE, flags, source)

    units = list(batch)
    for complaint in translation.complaints():
        place = complaint.location
        if place.file != FILE or place.line < starts[0]:
            is_nvidias = place.file.startswith(nvidia.folders())  # whose device code may need their compiler
            if complaint.is_error and headers and not is_nvidias:
                remedy = "" if system_includes() else "; to read the system's headers, install g++ or clang"
                raise HeaderError(f"{place.file}:{place.line}: {complaint.message}{remedy}")
            continue
        index = bisect.bisect_right(starts, place.line) - 1
        last_line = units[index].text.rstrip().count("\n") + 1
        body_line = min(max(place.line - starts[index], 1), last_line)
        severity: Severity = "error" if complaint.is_error else "warning"
        problem = Problem(body_line, place.column, complaint.message, severity)
        if any(_ABOUT_OVERLOADS.search(said.message) for said in (complaint, *complaint.notes)):
            problem = _as_undeclared(units[index], problem)
        batch[units[index]].problems.append(problem)

    namespaces = translation.root.children_of_kind("NAMESPACE")
    functions = {node.name: node for space in namespaces if space.name == "model" for node in space.children}
    encoded, unseen = source.encode(errors="replace"), []
    for index, ((unit, found), start) in enumerate(zip(batch.items(), starts, strict=True)):
        function = functions.get(f"__body{index}")
        if function is None or function.end.line != start + unit.text.count("\n") + 2:
            unseen.append(unit)
            continue
        found.syntax = function.children[-1]
        Survey(found, context_line, starts[0], start).visit(found.syntax)
        if unit.fields and not any(problem.severity == "error" for problem in found.problems):
            read_neighbourhood(found, function, unit.fields, encoded, start)
        found.syntax.detach()
    return unseen
