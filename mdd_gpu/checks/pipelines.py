"""The rules for a pipeline's sources and sinks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.bindings import Binder
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.dataflow import Bits, Needs


def check_place(report: Report, step: mm.Step) -> bool:
    owner = step.eContainer()
    if not isinstance(owner, mm.Pipeline):
        report.add(step, "pipeline", "it must stand directly in a pipeline")
        return False
    earlier = list(owner.steps)[: owner.steps.index(step)]
    if isinstance(step, mm.SourceTask) and earlier:
        report.add(step, "pipeline", "it must be the first step of its pipeline")
    elif isinstance(step, mm.Source) and not all(isinstance(e, mm.Source | mm.SourceTask) for e in earlier):
        report.add(step, "pipeline", "a source must come before the other steps of its pipeline")
    return True


def resolve_terminal(binder: Binder, step: mm.Source | mm.Sink) -> ir.Step:
    is_source, part = isinstance(step, mm.Source), binder.values.part(step)
    stream, item = binder.buffer(step, "stream"), binder.buffer(step, "item")
    written = item if is_source else stream
    # It stands in for a step with an error, so that no further error follows.
    broken = ir.Step(
        *part, tuple(ir.Access(written, side, False, True) for side in ir.SIDES) if written else ()
    )
    if not check_place(binder.report, step) or stream is None or item is None or written is None:
        return broken
    if not stream.shape:
        message = f"'{stream.name}' is a single value, and a stream needs an axis for its items"
        binder.report.add(step, "rank-mismatch", message, feature="stream")
        return broken
    binder.check_writable(step, written, ir.HOST)
    row, words = replace(stream, shape=stream.shape[1:]), f"an item of '{stream.name}'"
    if not binder.check_alike(step, item, row, words):
        return broken
    requirements = tuple(binder.compare_extents(step, item, row.shape, words))
    access = ir.Access(item, ir.HOST, reads=not is_source, writes=is_source)
    return (ir.Source if is_source else ir.Sink)(*part, (access,), stream, item, requirements)


def stream_accesses(report: Report, steps: Sequence[ir.Step]) -> tuple[ir.Access, ...]:
    """What a pipeline with these steps does to the buffers that hold all items."""
    ends = [step for step in steps if isinstance(step, ir.Terminal)]
    written = ir.written_in(steps)
    touched = written | {access.buffer for access in ir.accesses_in(steps)}
    filled: set[ir.Buffer] = set()
    for step in ends:
        name = step.stream.name
        if isinstance(step, ir.Source) and step.stream in written:
            report.add(step.key, "pipeline", f"another step of the pipeline changes its stream '{name}'")
        elif isinstance(step, ir.Sink) and step.stream in touched | filled:
            report.add(step.key, "pipeline", f"another step of the pipeline uses its stream '{name}'")
        if isinstance(step, ir.Sink):
            filled.add(step.stream)
    return tuple(
        ir.Access(step.stream, ir.HOST, isinstance(step, ir.Source), isinstance(step, ir.Sink))
        for step in ends
    )


def check_last_item(report: Report, pipeline: ir.Pipeline, bits: Bits, needs: Needs) -> None:
    """A source that finds no item may have written a part of one."""
    for step in filter(ir.is_source, pipeline.steps):
        for buffer in (access.buffer for access in step.accesses if not access.reads):
            if needs.after[pipeline] & bits.both(buffer):
                message = f"'{buffer.name}' holds no item once the stream has ended, but is wanted after that"
                report.add(step.key, "pipeline", message)
