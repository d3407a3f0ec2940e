"""Prepares the functions that take the caller's device pointers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from mdd_gpu.generate import context as view
from mdd_gpu.generate.naming import identifier
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Copy, Plan, Procedure, Synchronize, launches_in
from mdd_gpu.support import lexer

if TYPE_CHECKING:
    from mdd_gpu.generate.procedures import ProcedureBuilder

_WIDEST_ACCESS = 16  # bytes


def alignment_for(program: ir.Program, kernels: Iterable[ir.Kernel]) -> int:
    """Our own code tests an address before a wide access. A body that casts a pointer may not."""
    bodies: list[ir.CustomKernel | ir.Function] = []
    for kernel in kernels:
        if isinstance(kernel, ir.OwnCode):
            return _WIDEST_ACCESS
        bodies += [kernel] if isinstance(kernel, ir.CustomKernel) else kernel.functions
    bodies += program.functions_reached(bodies)
    pairs = (pair for part in bodies for pair in pairwise(lexer.code_tokens(part.body)))
    casts = any(a.text == "reinterpret_cast" or (a.text in "*&" and b.text in ")>") for a, b in pairs)
    return _WIDEST_ACCESS if casts else 1


def build_embedding(plan: Plan, public: ProcedureBuilder, inner: Procedure, function: str) -> view.Embedding:
    """`public` is the builder of the routine's procedure for host arrays, whose names this shares."""
    symbols, routine = public.symbols, public.routine
    names = symbols.locals(symbols.language, {function, *public.names.values()})
    arrays = tuple(
        view.Borrowed(
            buffer.name,
            public.names[buffer.name],
            names.take(identifier(f"d_{buffer.name}", "d")),
            symbols.type(buffer.type),
            public.shape(buffer),
            buffer.writes,
        )
        for buffer in routine.interface
    )
    pointers = [symbols.pointer(public.names[buffer.name], buffer, ir.DEVICE) for buffer in routine.interface]
    others = [symbols.pointer(public.lengths.name(buffer), buffer.length, ir.HOST) for buffer in routine.cut]
    others += (symbols.scalar(public.names[scalar.name], scalar.type) for scalar in routine.parameters)
    steps = [step for procedure in plan.reached_from(inner) for step in ir.walk(procedure.steps)]
    borrowing = view.Borrowing(
        (*pointers, *others),
        names.take("call"),
        alignment_for(plan.program, {launch.kernel for step in steps for launch in launches_in(step)}),
        arrays,
        function,
        (*(array.name for array in arrays), *(other.name for other in others)),
    )
    in_c = {"on_device": symbols.in_c_header(routine.name, f"{routine.name}_routine")}
    for variant in ("with", "on_host", "parameters", "defaults"):
        in_c[variant] = symbols.in_c_header(f"{routine.name.rstrip('_')}_{variant}")
    struct = symbols.unhidden(identifier(f"{routine.name}_parameters", "my")) if routine.parameters else ""
    # An output is no argument in Python, so its name is free there.
    taken = {
        public.names[part.name] for part in (*routine.parameters, *(b for b in routine.interface if b.reads))
    }
    arguments = symbols.locals(symbols.language, taken)
    keywords = arguments.take("out", "gpu_out"), arguments.take("stream", "gpu_stream")
    waits = not symbols.platform.runs_on_host and any(map(_waits, steps))
    on_device, on_host = (tuple(_for_c(public, side)) for side in (ir.DEVICE, ir.HOST))
    return view.Embedding(
        borrowing, waits, struct, names.take("parameters"), keywords, in_c, on_device, on_host
    )


def _waits(step: ir.Step) -> bool:
    if isinstance(step, Copy):
        return not step.by_value
    return isinstance(step, ir.Pipeline | Synchronize) or any(
        launch.kernel.waits_for for launch in launches_in(step)
    )


def _for_c(public: ProcedureBuilder, side: ir.Side) -> Iterator[view.Argument]:
    """The routine's arrays and lengths. C has structs of its own, with the same layout."""
    symbols, routine = public.symbols, public.routine
    lengths = ((buffer.length, ir.HOST) for buffer in routine.cut)
    for buffer, where in (*((buffer, side) for buffer in routine.interface), *lengths):
        name, of, const = (
            public.names[buffer.name],
            symbols.type(buffer.type),
            "" if buffer.writes else "const ",
        )
        declaration, value = f"{const}{of.in_c_header} *{name}", name
        if where == ir.DEVICE and symbols.platform.device_handle:
            declaration = f"struct _{symbols.platform.device_handle} *{name}"
        elif not of.is_plain:
            scope = f"{symbols.library}::" if of.is_struct else ""
            value = f"reinterpret_cast<{const}{scope}{buffer.type.c} *>({name})"
        yield view.Argument(value, view.Variable(name, of, declaration, is_array=True))
