"""The parts of pipelines that the palette offers."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.ui.editing import connections, patterns, queries, structure
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import Transaction


def add_pipeline(edit: Transaction, slot: Slot) -> mm.Element:
    """With a source, a map and a sink, so that it runs as it is."""
    routine = queries.routine_of(slot.owner)
    pipeline = structure.add_step(edit, mm.Pipeline(), slot)
    inside = Slot(pipeline, "steps")
    source = structure.add_step(edit, mm.Source(), inside)
    stage = patterns.add_map(edit, inside)
    sink = structure.add_step(edit, mm.Sink(), inside)
    like = mm.Buffer(shape=structure.ensure_parameter(edit, routine, "n", "int64", "1000"))
    for name, own, terminal, port in (("item", "items", source, 0), ("result", "results", sink, 1)):
        item = structure.add_buffer(edit, routine, mm.Role.TEMPORARY, like)
        of_stream, of_item = queries.sockets(terminal)[:: -1 if port else 1]
        connections.connect(edit, of_item, item)
        connections.connect(edit, queries.sockets(stage)[port], item)
        for buffer, wanted in ((item, name), (connections.connect_new_buffer(edit, of_stream), own)):
            edit.set(
                buffer,
                "name",
                usable_name(wanted, structure.taken_names(routine)),
            )
    return pipeline


def add_snapshots(edit: Transaction, slot: Slot) -> mm.Element:
    """A stencil's time loop in a pipeline, which writes the grid after every so many steps."""
    routine = queries.routine_of(slot.owner)
    count = structure.ensure_parameter(edit, routine, "shots", "int64", "8")
    inside = Slot(structure.add_step(edit, mm.Pipeline(count=count), slot), "steps")
    launch = patterns.add_stencil(2, edit, inside)
    grid = queries.sockets(launch)[0].buffer
    assert grid is not None
    of_item, of_stream = queries.sockets(structure.add_step(edit, mm.Sink(), inside))
    connections.connect(edit, of_item, grid)
    name = usable_name("frames", structure.taken_names(routine))
    frames = mm.Buffer(name=name, role=mm.Role.OUTPUT, type=grid.type, shape=f"{count}, {grid.shape}")
    connections.connect(edit, of_stream, edit.add(routine, "buffers", frames))
    return launch


def add_source(step: mm.Source | mm.SourceTask, edit: Transaction, slot: Slot) -> mm.Element:
    """In a pipeline it goes to the front, where sources belong."""
    if isinstance(slot.owner, mm.Pipeline):
        leading = mm.Source | mm.SourceTask if isinstance(step, mm.Source) else ()
        slot = slot._replace(
            before=next((each for each in slot.owner.steps if not isinstance(each, leading)), None)
        )
    return structure.add_step(edit, step, slot)
