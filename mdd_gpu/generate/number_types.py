"""Finds which of the types that C lacks a model uses, and so which headers its files include."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from mdd_gpu.cfront import numbers
from mdd_gpu.generate import context as view
from mdd_gpu.generate.symbols import Symbols
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import Scalar, Type, rows_in


def _declared_types(program: ir.Program) -> Iterator[Type]:
    yield from program.structs
    yield from (constant.type for constant in program.constants)
    for function in (*program.functions, *program.templates):
        yield from (parameter.type for parameter in function.parameters)
        yield from (chosen for _, chosen in function.choices.types)
        yield from filter(None, [function.returns])
    for kernel in program.kernels:
        yield from (port.type for port in kernel.ports)
        yield from (parameter.type for parameter in kernel.parameters)
        yield from (chosen for _, chosen in kernel.choices.types)
        if isinstance(kernel, ir.CustomKernel):
            yield from (array.type for array in kernel.shared)
    for routine in program.all_routines:
        yield from (buffer.type for buffer in routine.buffers)
        yield from (parameter.type for parameter in routine.parameters)
        for step in ir.walk(routine.steps):
            if isinstance(step, ir.HostTask):
                yield from (parameter.type for parameter in step.parameters)
            for part in (part for whole in ir.expressions_of(step) for part in ex.parts_of(whole)):
                if isinstance(part, ex.Apply) and part.function in ex.CASTS:
                    yield ex.CASTS[part.function]


def _rows_of(program: ir.Program) -> list[Scalar]:
    """Those that the model's elements are declared with."""
    return list(dict.fromkeys(row for of in _declared_types(program) for row in rows_in(of) if row.header))


def _members_in_c(row: Scalar) -> str:
    names = ", ".join(member.name for member in row.members)
    return f"{row.lane.c} {names};" if row.lane else "unsigned short bits;"


def build_number_types(symbols: Symbols) -> tuple[view.NumberTypes, view.NumberTypes]:
    """For the public header, and for the bodies."""
    program = symbols.program
    taken = symbols.declared | {constant.name for constant in program.constants}
    taken |= set(symbols.routine_names.values())

    def including(wanted: Collection[str], rows: Collection[Scalar] = ()) -> view.NumberTypes:
        headers = tuple(header for header in numbers.HEADERS if header in wanted)
        aliases = (pair for header in headers for pair in numbers.ALIASES.get(header, {}).items())
        kept = tuple(alias for name, alias in aliases if name not in taken)
        in_c = tuple((symbols.type(row).in_c_header, _members_in_c(row)) for row in rows)
        return view.NumberTypes(headers, kept, in_c, symbols.platform.needs_nvcc)

    declared = _rows_of(program)
    public = {row.header for row in declared}
    used = {header for facts in program.facts.values() for header in facts.headers}
    if any(header.endswith(numbers.VECTORS) for header in public) and program.kernels:
        used.add(numbers.VECTOR_MATH)  # which sums and the rules for edges use
    return including(public, declared), including(used - public)
