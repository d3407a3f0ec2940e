"""Prepares pipelines, and the two faces of a routine that streams."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from mdd_gpu.generate import context as view
from mdd_gpu.generate.languages import Cpp
from mdd_gpu.generate.naming import identifier
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Copy, Place, Stage, Staged, own_accesses
from mdd_gpu.ops.sweeps import ITEMS
from mdd_gpu.passes.pipelines import slots_of, stage_label, stages_of

if TYPE_CHECKING:
    from mdd_gpu.generate.procedures import ProcedureBuilder


class PipelineBuilder:
    """For the pipelines of one procedure."""

    def __init__(self, outer: ProcedureBuilder) -> None:
        self.outer = outer
        self.rows: dict[str, str] = {}  # by the key of a source or sink whose buffer is an array
        self.names: dict[object, str] = {}

    def name(self, wanted: str, depth: int = 0) -> str:
        """Each pipeline has a scope, so they can share names, unless one is inside another."""
        if (wanted, depth) not in self.names:
            self.names[wanted, depth] = self.outer.locals.take(identifier(wanted, "my"))
        return self.names[wanted, depth]

    def function(self, step: ir.Terminal) -> str:
        """What a source or a sink calls."""
        return self.rows.get(step.key) or self.stream_function(step.stream)

    def stream_function(self, stream: ir.Buffer) -> str:
        return self.name(f"{'read' if stream.reads else 'write'}_{stream.name}")

    def stream_parameter(self, stream: ir.Buffer) -> view.Variable:
        name, of = self.stream_function(stream), self.outer.symbols.type(stream.type)
        signature = f"bool({of.c} *)" if stream.reads else f"void(const {of.c} *)"
        role = "source" if stream.reads else "sink"
        return view.Variable(name, of, f"const std::function<{signature}> &{name}", stream=role)

    def over_rows(self, pipeline: ir.Pipeline, step: ir.Terminal, function: str) -> Iterator[view.Step]:
        """Makes the function of a source or sink whose buffer is an array."""
        outer, stream, is_sink = self.outer, step.stream, isinstance(step, ir.Sink)
        array, shape = outer.names[stream.name], outer.shape(stream)
        is_read = any(each.stream is stream and each is not step for each in pipeline.terminals)
        if is_sink and not (is_read or pipeline.fills(stream)):
            yield view.Zero(step.key, "", array, False, shape)
        yield view.Rows(
            step.key, "", function, stream.name, array, outer.symbols.type(stream.type), shape, is_sink
        )

    def with_arrays(self, streaming: view.Procedure, name: str) -> view.Procedure:
        """The usual function for a routine, which hands the rows of its arrays to the one that streams."""
        outer = self.outer
        outer.used_scalars.update(each.name for each in outer.routine.parameters)
        steps = [
            built
            for pipeline in outer.procedure.steps
            if isinstance(pipeline, ir.Pipeline)
            for step in pipeline.terminals
            if step.stream in outer.procedure.streamed
            for built in self.over_rows(pipeline, step, self.function(step))
        ]
        arguments = tuple(view.Argument(each.name, each) for each in streaming.parameters)
        steps.append(view.Invoke(streaming.key, "", streaming.inner_name, (outer.context, *arguments)))
        parameters = tuple(replace(each, is_used=True) for each in outer.parameters(()))
        return replace(
            streaming,
            name=name,
            inner_name=outer.inner_names[name],
            uses_context=True,
            parameters=parameters,
            storage=(),
            keeps_scratch="",
            streams=None,
            steps=tuple(steps),
        )

    def build(self, pipeline: ir.Pipeline, depth: int) -> view.Pipeline:
        outer = self.outer
        level = sum(
            pipeline in ir.walk(each.steps)
            for each in ir.walk(outer.procedure.steps)
            if isinstance(each, ir.Pipeline)
        )
        stages, places = stages_of(pipeline)
        setup: list[view.Step] = []
        for step in pipeline.terminals:
            setup += outer.requirements(step)
            if step.stream not in outer.procedure.streamed:
                verb = "read" if isinstance(step, ir.Source) else "write"
                self.rows[step.key] = outer.locals.take(identifier(f"{verb}_{step.stream.name}", "my"))
                setup += self.over_rows(pipeline, step, self.rows[step.key])
        copied = {
            step.buffer
            for stage in stages
            if stage.kind != "kernels"
            for step in stage.steps
            if isinstance(step, Copy)
        }
        rings = {
            place: self.ring(place, level, for_all, place[0] in copied) for place, for_all in places.items()
        }
        item = self.name("item", level)
        is_batched = isinstance(pipeline, Staged) and not pipeline.unbatched
        if is_batched:
            outer.names[ITEMS.name] = f"{item}.{'count' if outer.symbols.language is Cpp else 'length'}"
        waits = [*(stage.wait for stage in stages[1:]), "" if stages[-1].kind == "host" else "host"]
        built = tuple(
            self.stage(
                pipeline, stage, rings, item, "" if outer.symbols.platform.runs_on_host else wait, depth
            )
            for stage, wait in zip(stages, waits, strict=True)
        )
        numbers = (pipeline.count, slots_of(pipeline), pipeline.batch if is_batched else ex.Literal(1))
        count, slots, batch = (outer.printer.extent(outer.note(each)) if each else "" for each in numbers)
        return view.Pipeline(
            pipeline.key,
            pipeline.doc,
            self.name("pipeline", level),
            item,
            count,
            slots,
            batch,
            tuple(setup),
            tuple(rings.values()),
            built,
        )

    def ring(self, place: Place, level: int, for_all: bool, is_copied: bool) -> view.Ring:
        outer, (buffer, side) = self.outer, place
        alias = outer.storage_name(buffer, side)
        return view.Ring(
            buffer.key,
            buffer.name,
            self.name(f"{alias}_ring", level),
            alias,
            outer.symbols.type(buffer.type),
            outer.shape(buffer),
            on_device=side == ir.DEVICE,
            pinned=side == ir.HOST and is_copied,
            has_one_slot=not for_all,
        )

    def stage(
        self,
        pipeline: ir.Pipeline,
        stage: Stage,
        rings: dict[Place, view.Ring],
        item: str,
        wait: str,
        depth: int,
    ) -> view.Stage:
        outer, label = self.outer, stage_label(stage)
        function = self.name(f"{identifier(label, 'my')[:40]}_stage")
        if stage.kind in ("upload", "download"):
            return view.Stage(
                label, function, stage.kind, "", (), tuple(self.copies(stage, rings, item)), wait
            )
        used_before, outer.used_scalars = outer.used_scalars, set()
        steps = _ending_together(outer.steps(stage.steps, depth), pipeline)
        counter = outer.names[pipeline.counter] if pipeline.counter in outer.used_scalars else ""
        outer.used_scalars |= used_before
        touched = {(each.buffer, each.side) for each in _accesses(stage.steps)}
        own = tuple(ring for place, ring in rings.items() if place in touched)
        return view.Stage(label, function, stage.kind, counter, own, steps, wait)

    def copies(self, stage: Stage, rings: dict[Place, view.Ring], item: str) -> Iterator[view.Step]:
        for step in stage.steps:
            assert isinstance(step, Copy)
            device, host = (rings[step.buffer, side].name for side in ir.SIDES)
            yield from self.outer.traced(
                step, [self.outer.helper(step, f"{device}.{stage.kind}", host, item)]
            )


def _ending_together(steps: tuple[view.Step, ...], pipeline: ir.Pipeline) -> tuple[view.Step, ...]:
    """Tells each of several sources about the others, so that none is cut off unnoticed."""
    labels = {each.key: each.stream.name for each in pipeline.steps if isinstance(each, ir.Source)}
    reads = [
        each for each in steps if isinstance(each, view.Invoke) and each.is_source and each.key in labels
    ]
    if len(reads) < 2:
        return steps
    first, *later = (replace(each, stream=labels[each.key]) for each in reads)
    linked = [
        replace(first, later_sources=tuple(later)),
        *(replace(each, first_stream=first.stream) for each in later),
    ]
    replacements: dict[view.Step, view.Step] = dict(zip(reads, linked, strict=True))
    return tuple(replacements.get(each, each) for each in steps)


def _accesses(steps: Iterable[ir.Step]) -> Iterator[ir.Access]:
    return (each for step in ir.walk(steps) for each in own_accesses(step))
