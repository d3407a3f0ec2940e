"""Turns what the bodies were found to do into diagnostics."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront import library
from mdd_gpu.cfront.builtins import groups
from mdd_gpu.cfront.callees import Callees
from mdd_gpu.cfront.headers import HeaderError
from mdd_gpu.cfront.library import sides_of
from mdd_gpu.cfront.reserved import name_problem
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.cfront.units import Body, bodies, context
from mdd_gpu.checks.bodies import device_headers, unknown_names
from mdd_gpu.checks.bodies.device import device_problems
from mdd_gpu.checks.bodies.findings import Findings, Problem
from mdd_gpu.checks.bodies.parser import parse
from mdd_gpu.checks.bodies.slips import chained_comparisons, in_plain_words
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Fix

_GENERATED_NAME = re.compile(r"model::| '__body\d+'")
_UNDECLARED = re.compile(r"use of undeclared identifier '(\w+)'")
_REDEFINED = re.compile(r"redefinition of '(\w+)'")
_WRITE_TO_CONST = ("read-only variable", "const-qualified type", "drops const", "no viable overloaded '='")


def survey_bodies(
    program: ir.Program, containing: str = ""
) -> tuple[dict[Body, Findings], HeaderError | None]:
    headers = [source for source in program.host_sources if source.is_header]
    everything = [body for body in bodies(program) if containing in body.unit.text]
    plain = [body for body in everything if not (headers and body.on_host)]
    with_headers = [body for body in everything if headers and body.on_host]
    declarations = context(program)
    found = dict(zip(plain, parse([body.unit for body in plain], declarations), strict=True))
    try:
        parsed = parse([body.unit for body in with_headers], declarations, headers)
        found.update(zip(with_headers, parsed, strict=True))
    except HeaderError as error:
        return found, error
    needing = _needing_device_headers(program, {body: found[body] for body in plain})
    try:
        parsed = parse([body.unit for body in needing], declarations, program.own.headers, on_device=True)
        found.update(zip(needing, parsed, strict=True))
    except HeaderError as error:
        return {body: findings for body, findings in found.items() if body not in needing}, DeviceHeaderError(
            error
        )
    return found, None


class DeviceHeaderError(HeaderError):
    pass


def _needing_device_headers(program: ir.Program, found: Mapping[Body, Findings]) -> list[Body]:
    """Those that cannot be read without them, or name one of their macros."""
    if not program.own.headers:
        return []
    macros = device_headers.macros_of([file for file in program.own.files if file.path.suffix != ".cu"])
    return [
        body
        for body, findings in found.items()
        if not body.on_host
        if any(problem.severity == "error" for problem in findings.problems)
        or any(token.text in macros for token in lexer.code_tokens(body.unit.text))
    ]


def check_bodies(report: Report, program: ir.Program) -> tuple[ir.Program, dict[str, Syntax]]:
    """Reports the problems in all bodies.

    Returns the program with its facts filled in and, by identity, the syntax of the bodies with no error.
    """
    found, header_error = survey_bodies(program)
    while True:  # the body of a new instance of a generic function may call for further ones
        calls = (call for findings in found.values() if findings.generic_calls for call in findings.calls)
        functions = Callees(program).with_instances(calls)
        if len(functions) <= len(program.functions):
            break
        program = replace(program, functions=functions)
        found, header_error = survey_bodies(program)
    if isinstance(header_error, DeviceHeaderError):
        report.add(report.document.application, "own-code", str(header_error), feature="deviceSources")
    elif header_error:
        report.add(report.document.application, "host-source", str(header_error), feature="hostSources")
    callees = Callees(program)
    facts = {body.owner.identity: _facts(callees, body, findings) for body, findings in found.items()}
    program = replace(program, facts=facts)
    by_owner = {body.owner: (body, findings) for body, findings in found.items()}
    syntax = {}
    for body, findings in found.items():
        problems = in_plain_words(body, report.elements[body.owner.key], findings.problems)
        for problem in problems:
            _report_problem(report, body, problem)
        for mention, types in findings.generic_calls.items():
            if cause := callees.unknown_type(types):
                message = f"'{mention.name}' is called with {cause}, which is no type of a model; use a cast"
                _report_problem(report, body, Problem(mention.line, mention.column, message))
        if findings.empty and body.unit.is_expression:
            report.add(body.owner.key, "body", "it has no value", feature=body.feature, body_line=1)
        if not findings.empty and not any(problem.severity == "error" for problem in problems):
            for problem in chained_comparisons(body.unit.text):
                _report_problem(report, body, problem)
            _check_out_ports(report, body, findings)
            _check_default_range(report, body)
            if findings.syntax:
                syntax[body.owner.identity] = findings.syntax
                _check_syntax(report, program, body, findings.syntax)
        reached = program.functions_reached([body.owner])
        called = [by_owner[function] for function in reached if function in by_owner]
        side = ir.HOST if body.on_host else ir.DEVICE
        # A function can run on either side, unless it needs both.
        if not isinstance(body.owner, ir.Function) or body.owner.role or not sides_of(program, body.owner):
            _check_library(report, body, side, [(body, findings), *called])
    return program, syntax


def _check_syntax(report: Report, program: ir.Program, body: Body, root: Syntax) -> None:
    is_for_host = isinstance(body.owner, ir.Function) and ir.DEVICE not in sides_of(program, body.owner)
    if not (body.on_host or is_for_host):
        for problem in device_problems(root):
            _report_problem(report, body, problem)
    if "/" not in body.unit.text or body.feature not in ("body", "initializer", "value"):
        return
    for node in root.walk():
        division = node.bare
        is_converted = node.kind == "UNEXPOSED_EXPR" and node.type.category == "real"
        if is_converted and division.sign == "/" and division.type.is_integer:
            top, bottom = (operand.bare.value for operand in division.children)
            if top is not None and (top == 1 if bottom is None else 0 < top < bottom):
                report.add(
                    body.owner.key,
                    "integer-division",
                    f"this divides integers, so the fraction is lost; write {top}.0f or {top}.0",
                    severity="warning",
                    feature=body.feature,
                    body_line=division.line,
                    column=division.column,
                )


def _facts(callees: Callees, body: Body, findings: Findings) -> ir.Facts:
    used = frozenset(mention.name for mention in findings.mentions if mention.kind == "local")
    plugged = body.owner.choices.functions if isinstance(body.owner, ir.Definition) else ()
    called = [*callees.called_by(findings.calls), *(function for name, function in plugged if name in used)]
    return ir.Facts(
        empty=findings.empty,
        used=used,
        calls=frozenset(function.identity for function in called),
        library=frozenset(findings.library),
        mixing=frozenset(findings.mixing),
        headers=frozenset(findings.headers),
        macros=findings.macros,
        shared_bytes=findings.shared_bytes,
        has_loop=findings.has_loop,
        truncates=findings.truncates,
        needs_own_headers=findings.needs_own_headers,
        neighbourhood=findings.neighbourhood,
    )


def _report_problem(report: Report, body: Body, problem: Problem) -> None:
    code, message = "body", _GENERATED_NAME.sub("", problem.message)
    severity = problem.severity
    fix: Fix | None = None
    line = body.unit.text.split("\n")[problem.line - 1].encode(errors="replace")
    column = len(line[: problem.column - 1].decode(errors="ignore")) + 1
    if any(words in message for words in _WRITE_TO_CONST) and (
        port := _input_written(body, problem.line, column)
    ):
        code, message = "write-to-input", f"it writes to '{port.name}', which is an in port"
        # With a result that is never written, the assignment is more likely the wrong way round.
        if not _is_reversed(body):
            fix = report.setting(port.key, "direction", "inout", f"Make {port.name} inout")
    elif (repeated := _REDEFINED.match(message)) and repeated[1] in dict(body.unit.declarations):
        message = f"'{repeated[1]}' is already declared for this body; use it, or pick another name"
    elif (unknown := _UNDECLARED.match(message)) and not name_problem(unknown[1]):
        message, fix = unknown_names.explain(report, body, unknown[1], message)
    elif body.unit.is_expression and ("comma operator" in message or "excess elements in scalar" in message):
        severity = "error"
        message = (
            "an initialiser gives one element; for a table write: const float t[] = {1, 2}; return t[i];"
        )
        if body.feature == "value":
            message = "an edge has one value; for each side or field, write an edge of its own"
    if not body.feature:  # a ready operator, whose types have been checked
        return
    if isinstance(body.owner, ir.Definition) and str(body.owner.choices):
        message += f" (with {body.owner.choices})"
    in_body = body.feature != "identity"
    report.add(
        body.owner.key,
        code,
        message if in_body else f"in identity: {message}",
        severity=severity,
        feature=body.feature,
        body_line=problem.line if in_body else 0,
        column=column if in_body else 0,
        fix=fix,
    )


def _is_reversed(body: Body) -> bool:
    """Whether an out port is named in the body, but never where a statement starts."""
    words = [";", *(token.text for token in lexer.code_tokens(body.unit.text) if token.text != "*")]
    starts = {word for before, word in pairwise(words) if before in (";", "{", "}", ")", "else")}
    return any(port.name in words and port.name not in starts for port in body.ports if not port.reads)


def _input_written(body: Body, line: int, column: int) -> ir.Port | None:
    """The in port that the statement at a place, which libclang found to write to a constant, starts with."""
    first = ""
    for token in lexer.code_tokens(body.unit.text.split("\n")[line - 1]):
        if token.text in (";", "{", "}", ")") and token.start < column - 1:
            first = ""
        elif token.kind == "name":
            first = first or token.text
        if first and token.start >= column - 1:
            break
    return next((port for port in body.ports if port.name == first and not port.writes), None)


def _check_out_ports(report: Report, body: Body, findings: Findings) -> None:
    for port in body.ports:
        if port.reads:
            continue
        touches = findings.touches.get(port.name)
        if not touches:
            report.add(port.key, "never-written", "the body never writes this out port", severity="warning")
        elif touches[0].kind == "reads":
            # In a loop, the read may be of what an earlier repetition wrote.
            certain = not touches[0].in_loop or all(touch.kind == "reads" for touch in touches)
            is_idle = any("result unused" in problem.message for problem in findings.problems)  # as y == x;
            fix = report.setting(port.key, "direction", "inout", f"Make {port.name} inout")
            report.add(
                body.owner.key,
                "read-before-write",
                f"it reads '{port.name}' before writing it, but an out port is only for writing",
                severity="error" if certain else "warning",
                feature="body",
                body_line=touches[0].line,
                fix=None if is_idle else fix,
            )


def _check_default_range(report: Report, body: Body) -> None:
    """A kernel that scatters or sums has the range of what it reads, and the default is of what it writes."""
    kernel, element = body.owner, report.elements[body.owner.key]
    if not (isinstance(kernel, ir.CustomKernel) and isinstance(element, mm.CustomKernel)):
        return
    if element.range.strip() or len(kernel.range) != 1:
        return
    words = [token.text for token in lexer.code_tokens(kernel.body)]
    subscripted = {
        words[n] for n in range(len(words)) if words[n + 1 : n + 4] == ["[", kernel.indices[0], "]"]
    }
    indexed = [port for port in kernel.ports if port.name in subscripted and len(port.shape) == 1]
    if indexed and not any(port.shape == kernel.range for port in indexed):
        default, meant = ex.show_list(kernel.range), ex.show_list(indexed[0].shape)
        message = f"its default range is {default}, but its index runs over '{indexed[0].name}'[{meant}]"
        fix = report.setting(kernel.key, "range", meant)
        report.add(kernel.key, "launch-shape", message, severity="warning", feature="range", fix=fix)


def _tests_its_indices(kernel: ir.CustomKernel) -> bool:
    """Without that, the threads that the guard held back would go beyond the arrays."""
    words = [token.text for token in lexer.code_tokens(kernel.body)]
    compared = {word for word, sign in pairwise(words) if sign in ("<", ">=")}
    return compared.issuperset(kernel.indices)


def _check_library(
    report: Report, root: Body, side: ir.Side, reached: Iterable[tuple[Body, Findings]]
) -> None:
    """Checks what a body that runs on `side` uses, itself or through the functions that it calls."""
    kernel = root.owner if isinstance(root.owner, ir.CustomKernel) else None
    is_pattern = isinstance(root.owner, ir.Function) and bool(root.owner.role)
    guard_matters = kernel is not None and bool(kernel.guarded_axes)
    for body, findings in reached:
        through = "" if body is root else f" (called from '{root.owner.name}')"
        if findings.needs_own_headers and side == ir.HOST:
            message = f"it needs the model's device headers, and runs on the host{through}"
            report.add(body.owner.key, "wrong-side", message, feature=body.feature)
        if findings.finds_block_in_header and kernel and len(kernel.range) > 1:
            message = f"pass blockIdx to the header's function: a large range is launched in parts{through}"
            report.add(body.owner.key, "wrong-side", message, feature=body.feature)
        for name, line in findings.library.items():
            problem = ""
            if library.side_of(name) not in (None, side):
                problem = (
                    f"'{name}' can be used only on the {ir.other(side)}, and this runs on the {side}{through}"
                )
            elif is_pattern and name in library.ABOUT_THREADS:
                problem = f"a pattern has no threads of its own, so '{name}' needs a custom kernel{through}"
            elif name in groups.OF_GRID:
                message = f"a model's blocks cannot wait for each other, so it has no {name}; use two kernels"
                report.add(body.owner.key, "body", message, feature=body.feature, body_line=line)
            elif kernel and name == "cg::group_index" and len(kernel.range) > 1:
                problem = (
                    f"use the kernel's blockIdx, and not {name}: a large range is launched in parts{through}"
                )
            elif kernel and name in library.GRID_VARIABLES and through and len(kernel.range) > 1:
                problem = f"pass {name} as a parameter: a large range is launched in parts{through}"
            elif kernel and name in library.SYNCHRONIZING and guard_matters:
                guard_matters = False
                fix = report.setting(kernel.key, "guard", "false", "Turn the guard off")
                report.add(
                    kernel.key,
                    "barrier-under-guard",
                    f"threads beyond the range return early and would miss {name}; "
                    "turn the guard off and test the indices in the body",
                    feature="body",
                    body_line=0 if through else line,
                    fix=fix if _tests_its_indices(kernel) else None,
                )
            if problem:
                report.add(body.owner.key, "wrong-side", problem, feature=body.feature, body_line=line)
