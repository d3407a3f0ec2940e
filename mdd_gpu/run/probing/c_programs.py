"""Taps in a routine that the model's C program calls, and so cannot have further parameters.

A routine with the old interface takes its place. That reads the choices from the environment, counts its
calls, and hands both to the tapped one, for which the calls are the outermost loop.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, Value
from mdd_gpu.run.probing.host_tasks import task_on

_VARIABLE = "MDD_{}"


def variables_for(choices: Mapping[str, Value]) -> dict[str, str]:
    return {_VARIABLE.format(name): str(value) for name, value in choices.items()}


def stand_in_for(routine: ir.Routine, tapped: ir.Routine) -> ir.Routine:
    *choices, counter = tapped.parameters[len(routine.parameters) :]
    bodies = {choice: f'*values = atoll(getenv("{_VARIABLE.format(choice.name)}"));' for choice in choices}
    bodies[counter] = "static long long calls = 0;\n*values = calls++;"
    values = [ir.Buffer(routine.key, p.name, "", INT64, (), False, False, "default", (), "") for p in bodies]
    tasks = [
        task_on(value, f"{value.name}_set", body, writes=True)
        for value, body in zip(values, bodies.values(), strict=True)
    ]
    accesses = [ir.Access(value, ir.HOST) for value in values]
    accesses += (
        ir.Access(buffer, side, buffer.reads, buffer.writes) for buffer, side in routine.homes.items()
    )
    givens: list[ir.Parameter | ir.Buffer] = [*routine.parameters, *values]
    arguments = tuple(given.reference for given in givens)
    call = ir.Call(routine.key, "", "", tuple(accesses), routine.interface, arguments, (), tapped)
    buffers = (*routine.interface, *values)
    return replace(routine, explicit=False, buffers=buffers, steps=(*tasks, call), counted=frozenset())
