"""Checks the tasks that only the compiler reads in full, and the launches of the user's own code."""

from __future__ import annotations

from dataclasses import replace

from mdd_gpu.cfront.layouts import lies_alike
from mdd_gpu.cfront.library import FAIL
from mdd_gpu.checks.bodies.screening import screen
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Record
from mdd_gpu.ops.own_code import STREAM
from mdd_gpu.ops.own_code.signatures import read
from mdd_gpu.support import lexer

Task = ir.HostTask | ir.DeviceTask


def check_own_code(report: Report, program: ir.Program) -> ir.Program:
    """Returns the program with the facts of those tasks."""
    facts = dict(program.facts)
    for step in (step for routine in program.all_routines for step in ir.walk(routine.steps)):
        owner = step.kernel if isinstance(step, ir.Launch) else step
        if isinstance(step, ir.Launch) and isinstance(owner, ir.OwnCode):
            _check_memory(report, step)
        if isinstance(owner, ir.DeviceTask) or (isinstance(owner, ir.HostTask) and owner.includes):
            facts[owner.identity] = _check_task(report, program, owner)
    return replace(program, facts=facts)


def _check_memory(report: Report, launch: ir.Launch) -> None:
    for buffer in launch.buffers:
        if buffer.is_constant:
            message = f"'{buffer.name}' is in the model's constant memory, which your own code cannot reach"
            report.add(
                launch.key, "constant-memory", message, fix=report.setting(buffer.key, "memory", "default")
            )


def _check_task(report: Report, program: ir.Program, task: Task) -> ir.Facts:
    findings = screen(task.body, is_any_cpp=True)
    for problem in findings.problems:
        report.add(
            task.key, "body", problem.message, feature="body", body_line=problem.line, column=problem.column
        )
    words = {token.text for token in lexer.code_tokens(task.body)}
    names = {named.name for named in (*task.ports, *task.parameters)}
    if isinstance(task, ir.DeviceTask) and STREAM in names:
        message = f"'{STREAM}' is the CUDA stream here; give the port or parameter another name"
        report.add(task.key, "duplicate-name", message)
    for record in program.structs:
        if record.name in words or any(port.type is record for port in task.ports):
            _check_struct(report, task, record)
    return ir.Facts(
        empty=findings.empty,
        used=frozenset(words & names),
        calls=frozenset(f.identity for f in program.functions if not f.role and f.name in words),
        library=frozenset(words & {FAIL}),
        macros=findings.macros,
    )


def _check_struct(report: Report, task: Task, record: Record) -> None:
    """The task sees its file's struct of that name in place of the model's."""
    folder = report.document_of(task.key).folder
    for include in (include for include in task.includes if include.is_own):
        theirs = read(folder, include.name).records.get(record.name)
        if theirs and not lies_alike(theirs, theirs.type, record):
            message = f"the struct '{record.name}' of {include.name} has other fields than the model's"
            report.add(task.key, "signature", message, feature="includes")
