"""Selections across the slabs. Each rank selects from its own, and the ranks then close the gaps:

x        5 1 7 | 0 9 3 | 8 6 4        x > 4 keeps    5 7 | 9 | 8 6
kept     5 7 9 | 8 6 . | . . .        which is cut by its room, as any buffer is
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.moves import Join
from mdd_gpu.ops.select import Select
from mdd_gpu.passes.device_memory import with_buffers
from mdd_gpu.passes.ranks.moves import NewBuffer


def across_slabs(launch: ir.Launch, new: NewBuffer) -> Iterator[ir.Step]:
    """`launch` has the parts of its buffers, and their kernel."""
    kernel = launch.kernel
    assert isinstance(kernel, Select)
    bound, rooms = dict(zip(kernel.ports, launch.buffers, strict=True)), dict(launch.lengths)
    source = next(buffer for port, buffer in bound.items() if port.reads and port not in kernel.whole)
    room = ex.product(source.shape)
    own = {
        result: new(replace(result, shape=(room,), split=None, initializer=""), "own")
        for result in map(bound.__getitem__, kernel.kept)
    }
    local: ir.Launch = with_buffers(launch, own)
    yield replace(local, lengths=tuple((buffer, room) for buffer in own.values()))
    for port in kernel.kept:
        result = bound[port]
        accesses = ir.Access(own[result], ir.DEVICE), ir.Access(result, ir.DEVICE, reads=False, writes=True)
        subject, limit = f"port '{port.name}' of '{kernel.name}'", rooms.get(result, result.whole_shape[0])
        if limit != result.whole_shape[0]:
            limit = ex.Apply("min", (limit, result.whole_shape[0]))
        yield Join(launch.key, "", "", accesses, own[result], result, limit, subject)
    if kernel.count:
        length = bound[kernel.kept[0]].whole_in_use[0]
        yield ir.assigning(ir.Part(launch.key, "", ""), bound[kernel.count], length, (), [ir.HOST])
