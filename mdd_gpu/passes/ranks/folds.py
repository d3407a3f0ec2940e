"""Reductions and scans across the parts, from the kernels that one rank has, and so with any operator.

Each rank reduces its part, and all get all those totals, in the order of the ranks. A reduction reduces them.
A scan scans them, and puts the total of the earlier ranks into the row before its slab:

    x        1 2 | 3 4 | 5 6        totals 3 7 11        scanned on each rank    1 2 | 3 3 4 | 10 5 6
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import cache

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Route
from mdd_gpu.ir.splits import COPIES, SIZE, SLABS, Split
from mdd_gpu.ops.fold.kernels import Fold, Reduce, Scan
from mdd_gpu.ops.launchers import ONE
from mdd_gpu.passes.ranks.moves import NewBuffer, moving, part_of, route, split_of

_A_ROW_EACH = Split(SLABS, (SIZE,))


class Folds:
    def __init__(self) -> None:
        self._total, self._exclusive = cache(_total), cache(_exclusive)

    def across_parts(self, launch: ir.Launch, new: NewBuffer) -> Iterator[ir.Step]:
        """`launch` has the parts of its buffers."""
        kernel = launch.kernel
        assert isinstance(kernel, Fold)
        source, result = (launch.buffers[kernel.ports.index(port)] for port in (kernel.source, kernel.result))
        row = source.shape[1:] if kernel.axis == 0 else (ONE,) * (len(source.shape) - 1)
        plain = replace(result, initializer="", split=None)
        total = new(replace(plain, shape=row if kernel.axis == 0 else ()), "total")
        totals = new(replace(plain, shape=(SIZE, *row)), "totals")
        on_all = Split(COPIES, (SIZE,))
        yield replace(_on(launch, self._total(kernel), source, total), lengths=())
        yield moving([Route(total, _A_ROW_EACH, totals, on_all, totals.shape)], ir.DEVICE)
        launch = replace(launch, doc="", requirements=())
        if not isinstance(kernel, Scan):
            yield _on(launch, kernel, totals, result)
            return
        carries, carried = new(totals, "scanned"), new(part_of(source, split_of(result).layout), "carried")
        yield replace(_on(launch, self._exclusive(kernel), totals, carries), lengths=())
        is_counted = source in launch.counted
        copying = moving([route(source, carried, is_counted=is_counted)], ir.DEVICE)
        yield replace(copying, action="copy_own")
        # This takes a rank's own row of a copy, so the first rank can leave it out.
        carry = moving([Route(carries, on_all, carried, _A_ROW_EACH, totals.shape)], ir.DEVICE, "copy_own")
        has_room = ex.Operation(">", (split_of(carried).part("before"), ex.Literal(0)))
        yield ir.Branch(launch.key, "", "", (), has_room, (carry,), ())
        counted = launch.counted | {carried} if is_counted else launch.counted
        yield _on(replace(launch, counted=counted), kernel, carried, result)


def _total(kernel: Fold) -> Fold:
    if isinstance(kernel, Reduce):
        return kernel
    result = replace(kernel.result, shape=kernel.result.shape[1:])
    ports = tuple(result if port is kernel.result else port for port in kernel.ports)
    shared = {field.name: getattr(kernel, field.name) for field in fields(Reduce)}
    named = replace(Reduce(**shared), name=f"{kernel.name}_total", doc="")
    return replace(named, ports=ports, result=result, whole=frozenset([result]))


def _exclusive(kernel: Scan) -> Scan:
    return (
        kernel if kernel.exclusive else replace(kernel, name=f"{kernel.name}_carry", doc="", exclusive=True)
    )


def _on(launch: ir.Launch, kernel: Fold, source: ir.Buffer, result: ir.Buffer) -> ir.Launch:
    """Its arguments go on reading the single values that they did."""
    values = launch.accesses[: len(launch.accesses) - len(launch.buffers)]
    handed = [
        ir.Access(source, ir.DEVICE) if port is kernel.source else ir.Access(result, ir.DEVICE, False, True)
        for port in kernel.ports
    ]
    buffers = tuple(access.buffer for access in handed)
    return replace(launch, kernel=kernel, buffers=buffers, accesses=(*values, *handed))
