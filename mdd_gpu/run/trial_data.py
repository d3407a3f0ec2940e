"""Keeps data that an initialiser makes up for a trial from being mixed with real data unasked."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from mdd_gpu.ir import program as ir
from mdd_gpu.support import remedies
from mdd_gpu.support.diagnostics import Diagnostic, MddError, suggestion


def left_to_trial_data(routine: ir.Routine, given: Collection[str]) -> list[ir.Buffer]:
    """Nothing in a trial, which is a run with no given input."""
    return [
        buffer for buffer in routine.buffers if given and buffer.has_trial_data and buffer.name not in given
    ]


def refuse_forgotten(routine: ir.Routine, file: str, given: Collection[str], asked: Collection[str]) -> None:
    """`asked` names the inputs that the user wants from their initialisers."""
    problems = [
        Diagnostic("bad-input", message, file=file, element=part.key)
        for part, message in _mistakes(routine, given, asked)
    ]
    if problems:
        raise MddError(*problems)


def _mistakes(
    routine: ir.Routine, given: Collection[str], asked: Collection[str]
) -> Iterator[tuple[ir.Part, str]]:
    inputs = {buffer.name: buffer for buffer in routine.buffers if buffer.reads}
    for name in asked:
        if name not in inputs:
            yield routine, f"'{routine.name}' has no input '{name}'{suggestion(name, inputs)}"
        elif name in given:
            yield inputs[name], f"input '{name}' is given, and its initialiser is asked for too"
    for buffer in left_to_trial_data(routine, given):
        if buffer.name not in asked:
            give, make = remedies.input_for(buffer.name), remedies.initializer_for(buffer.name)
            remedy = f"use {give}, or {make} for its trial data"
            yield buffer, f"input '{buffer.name}' is not given, although others are; {remedy}"
