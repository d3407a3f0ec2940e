"""Places the launches that vet a kernel's data, such as the indices of a sparse matrix.

The host waits for each, so it goes before the outermost loop that leaves that data as it is:

    repeat { spmv(a, p, q); ... }      ->      check(a); repeat { spmv(a, p, q); ... }
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir


def vetting_of(step: ir.Step) -> ir.Launch | None:
    if not (isinstance(step, ir.Launch) and (kernel := step.kernel.vetting)):
        return None
    buffers = step.buffers[: len(kernel.ports)]
    accesses = tuple(
        used for used in step.accesses if used.buffer in buffers or used.buffer not in step.buffers
    )
    counted = step.counted & {*buffers}
    return replace(
        step, name="", doc="", kernel=kernel, buffers=buffers, accesses=accesses, counted=counted, lengths=()
    )


def holds_through(vetting: ir.Launch, loop: ir.Loop) -> bool:
    changing = ir.written_in([loop])
    names = ex.names_in(*ir.expressions_of(vetting))
    lengths = {buffer.length.name for buffer in ir.resized_in(loop.steps, changing)}
    return changing.isdisjoint(access.buffer for access in vetting.accesses) and not any(
        name.name == loop.counter or name.name in lengths for name in names
    )


def with_vettings(steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
    added: dict[ir.Launch, None] = {}

    def block(steps: Iterable[ir.Step]) -> tuple[ir.Step, ...]:
        done: list[ir.Step] = []
        valid: list[ir.Launch] = []

        def add(vetting: ir.Launch) -> None:
            if not any(_is_same(vetting, earlier) for earlier in valid):
                added[vetting] = None
                valid.append(vetting)
                done.append(vetting)

        for step in steps:
            if vetting := vetting_of(step):
                add(vetting)
                done.append(step)
            elif not any(map(vetting_of, ir.walk([step]))):
                done.append(step)
            elif isinstance(step, ir.Loop):
                inner = block(step.steps)
                early = [vetting for vetting in added if vetting in inner and holds_through(vetting, step)]
                for vetting in early:  # the editor draws it, and the copies for it, by its key
                    add(replace(vetting, key=step.key))
                done.append(replace(step, steps=tuple(kept for kept in inner if kept not in early)))
            else:
                assert isinstance(step, ir.Branch)
                done.append(
                    replace(step, then_steps=block(step.then_steps), else_steps=block(step.else_steps))
                )
            changed = ir.written_in([step])
            valid[:] = [
                kept
                for kept in valid
                if changed.isdisjoint(kept.buffers)
                and not any(n.is_buffer for n in ex.names_in(*kept.arguments))
            ]
        return tuple(done)

    return block(steps)


def _is_same(first: ir.Launch, second: ir.Launch) -> bool:
    def signature(launch: ir.Launch) -> object:
        compared = [(need.found, need.wanted) for need in launch.requirements]
        return launch.kernel, launch.buffers, launch.arguments, compared

    return signature(first) == signature(second)
