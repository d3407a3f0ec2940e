"""The sparse matrices among a routine's inputs, each of which a run can take whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.spmv.resolving import Spmv
from mdd_gpu.support.matrices import matrices_among


def matrices_of(routine: ir.Routine) -> dict[str, tuple[ir.Buffer, ...]]:
    """The starts, columns and values, by the name of the matrix."""
    inputs = {buffer.name: buffer for buffer in routine.buffers if buffer.reads and len(buffer.shape) == 1}
    taken = {named.name for named in (*routine.buffers, *routine.parameters)}
    found = matrices_among(inputs).items()
    return {name: tuple(inputs[part] for part in parts) for name, parts in found if name not in taken}


def with_parts(routine: ir.Routine, names: Iterable[str]) -> list[str]:
    """The names of buffers, for names that may be those of matrices."""
    parts = {name: [buffer.name for buffer in buffers] for name, buffers in matrices_of(routine).items()}
    return [part for name in names for part in parts.get(name, [name])]


def vectors_of(routine: ir.Routine, columns: ir.Buffer) -> Iterator[ir.Buffer]:
    """The routine's buffers that a matrix is multiplied with, also in the routines that it calls."""
    for step in ir.walk(routine.steps):
        if isinstance(step, ir.Launch) and isinstance(step.kernel, Spmv) and step.buffers[1] is columns:
            yield step.buffers[3]
        elif isinstance(step, ir.Call):
            outer = dict(zip(step.routine.interface, step.buffers, strict=True))
            inner = (port for port, buffer in outer.items() if buffer is columns)
            yield from (outer[x] for port in inner for x in vectors_of(step.routine, port) if x in outer)


def solved(extent: ex.Expr, length: int) -> tuple[ex.Name, int] | None:
    """The parameter and its value, for an extent such as `n + 1`."""
    names = list(ex.names_in(extent))
    gap = ex.difference(extent, names[0]) if len(names) == 1 else None
    return None if gap is None or length < gap else (names[0], length - int(gap))
