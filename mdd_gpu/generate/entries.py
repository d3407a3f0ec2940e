"""Prepares the functions through which a model's C program calls its routines."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu.generate import context as view
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import launches_in
from mdd_gpu.ir.spelling import ENTRY_PREFIX

if TYPE_CHECKING:
    from mdd_gpu.generate.procedures import ProcedureBuilder


def build_entry(builder: ProcedureBuilder, callee: view.Procedure) -> view.Entry:
    """`builder` is that of the procedure which other routines would call."""
    procedure, symbols, routine = builder.procedure, builder.symbols, builder.routine
    steps = list(ir.walk(procedure.steps))
    exchanges = any(
        isinstance(step, ir.Swap | ir.Call) or any(launch.kernel.exchanged for launch in launches_in(step))
        for step in steps
    )
    parameters, residents, arguments = [], [], []
    for buffer, side in procedure.homes.items():
        name, of, const = (
            builder.names[buffer.name],
            symbols.type(buffer.type),
            "const " * (not buffer.writes),
        )
        parameters.append(view.Variable(name, of, f"{const}void *{name}", is_array=True))
        if side == ir.HOST:
            arguments.append(f"static_cast<{const}{of.c} *>({name})")
            continue
        arguments.append(builder.device_names[buffer])
        use = (buffer.reads, buffer.writes, exchanges and buffer.writes)
        residents.append(view.Resident(buffer.name, arguments[-1], name, of, builder.shape(buffer), use))
    scalars = [symbols.scalar(builder.names[each.name], each.type) for each in routine.parameters]
    needs_host = not symbols.platform.runs_on_host and any(
        buffer.shape and side == ir.HOST for buffer, side in procedure.homes.items()
    )
    return view.Entry(
        ENTRY_PREFIX + routine.name,
        (*parameters, *scalars),
        tuple(residents),
        needs_host,
        callee.inner_name,
        (symbols.context, *arguments, *(each.name for each in scalars)),
    )
