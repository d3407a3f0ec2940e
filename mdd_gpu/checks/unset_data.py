"""What to do about a buffer that is read before anything has written it.

Zeros would always silence the check. They are offered only for what a step or a loop builds up, and only if
the program can get anywhere from there.
"""

from __future__ import annotations

from contextlib import suppress

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Needs
from mdd_gpu.model.disabling import is_disabled
from mdd_gpu.model.tree import describe, lineage, references
from mdd_gpu.support.diagnostics import Fix


def remedy(report: Report, routine: ir.Routine, reader: ir.Step, buffer: ir.Buffer) -> tuple[str, Fix | None]:
    """The end of the message, and the fix if one is safe."""
    zeros = report.setting(buffer.key, "initializer", "{}", f"Start {buffer.name} as zeros")
    if disabled := _disabled_writer(report, routine, buffer):
        fix = report.setting(disabled, "disabled", "false", f"Enable {describe(disabled)}")
        return f"; {describe(disabled)} is disabled", fix
    if buffer not in ir.written_in(routine.steps):
        fix = report.setting(buffer.key, "role", "input", f"Make {buffer.name} an input")
        return "", fix if buffer.is_temporary else None
    if isinstance(reader, ir.Loop) and any(name.name == buffer.name for name in ex.names_in(reader.count)):
        return "; give it a first value", None
    if isinstance(reader, ir.Loop) and buffer in ir.written_in(reader.steps):
        if _is_set_afresh(routine, reader, buffer) and not isinstance(reader, ir.Pipeline):
            title = "Test after each repetition, not before"
            return "; the loop only works it out later", Fix(title, "test_after", reader.key)
        return "; give it a first value", zeros if _starts_from_zero(routine, reader, buffer) else None
    loops = (step for step in ir.walk(routine.steps) if isinstance(step, ir.Loop))
    around = [loop for loop in loops if reader in ir.walk(loop.steps)]
    if buffer not in ir.written_in([reader, *around]) or (isinstance(reader, ir.Branch) and not around):
        return "; the step that writes it comes later", None
    return ("; give it a first value", None) if _multiplies(reader, buffer) else ("", zeros)


def _disabled_writer(report: Report, routine: ir.Routine, buffer: ir.Buffer) -> mm.Step | None:
    """The outermost disabled step around one that would write the buffer."""
    wanted = report.original(buffer.key)
    for element, feature in references(report.original(routine.key)):
        if (
            getattr(element, feature.name) is wanted
            and _writes(element, feature.name)
            and is_disabled(element)
        ):
            return [step for step in lineage(element) if isinstance(step, mm.Step) and step.disabled][-1]
    return None


def _writes(element: mm.Element, feature: str) -> bool:
    if isinstance(element, mm.Binding) and feature == "buffer":
        port = element.port
        if isinstance(port, mm.Port):
            return port.direction is mm.Direction.OUT
        return isinstance(port, mm.Buffer) and port.role is mm.Role.OUTPUT
    return isinstance(element, mm.Assign) or (type(element), feature) in (
        (mm.Source, "item"),
        (mm.Sink, "stream"),
    )


def _is_set_afresh(routine: ir.Routine, loop: ir.Loop, buffer: ir.Buffer) -> bool:
    """Whether each repetition writes it without needing what it held."""
    bits = Bits(routine.buffers)
    test = ir.Step("", "", "", (ir.Access(buffer, ir.HOST),))
    return not Needs(bits, [*loop.steps, test], {}, explicit=False).at_start & bits.both(buffer)


def _starts_from_zero(routine: ir.Routine, loop: ir.Loop, buffer: ir.Buffer) -> bool:
    """Whether the loop's condition then holds, for the usual parameters."""
    values = {given.name: 1 if given.default is None else given.default for given in routine.parameters}
    with suppress(ex.ExpressionError):
        return bool(
            loop.condition and ex.evaluate(loop.condition, {**values, loop.counter: 0, buffer.name: 0})
        )
    return False


def _multiplies(step: ir.Step, buffer: ir.Buffer) -> bool:
    """Whether zero would be a divisor, or a factor of the buffer's own next value."""
    is_own = isinstance(step, ir.Assign) and step.buffer is buffer
    for expression in ir.expressions_of(step):
        value = expression.operands[0] if isinstance(expression, ex.Convert) else expression
        for part in ex.parts_of(value):
            if isinstance(part, ex.Operation) and part.operator in ("*", "/", "%"):
                operands = [getattr(operand, "name", "") for operand in part.operands]
                is_divisor = part.operator != "*" and operands[1] == buffer.name
                if is_divisor or (is_own and part is value and buffer.name in operands):
                    return True
    return False
