"""The things that the palette offers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mdd_gpu import metamodel as mm
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.libraries.paths import is_shipped, path_to
from mdd_gpu.model.libraries.uses import definitions, folder_of, libraries, library_of, with_libraries
from mdd_gpu.model.tree import describe
from mdd_gpu.ui.editing import library_steps, patterns, plugs, queries, streams, structure
from mdd_gpu.ui.editing.libraries import use_library
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction

_OFFERED = ("kernels", "routines", "functions")


@dataclass(frozen=True)
class Entry:
    group: str
    title: str
    help: str
    look: str  # which icon: device, host, buffer, control, plain, or a kind of kernel
    create: Callable[[Transaction, Slot], mm.Element]


def _kernel(edit: Transaction, slot: Slot) -> mm.Element:
    kernel = structure.add_member(edit, edit.application, "kernels")
    assert isinstance(kernel, mm.Kernel)
    return structure.add_step(edit, mm.Launch(kernel=kernel), slot)


def _library_step(make: Callable[[], mm.LibraryStep], edit: Transaction, slot: Slot) -> mm.Element:
    return patterns.add_launch(edit, slot, make())


def _host_task(edit: Transaction, slot: Slot) -> mm.Element:
    name = structure.free_name("host task", slot.owner)
    return structure.add_step(edit, mm.HostTask(name=name), slot)


def _device_task(edit: Transaction, slot: Slot) -> mm.Element:
    name = structure.free_name("device task", slot.owner)
    return structure.add_step(edit, mm.DeviceTask(name=name), slot)


def _external(edit: Transaction, slot: Slot) -> mm.Element:
    return patterns.add_launch(edit, slot, mm.External(name="my_kernel"))


def _buffer(role: mm.Role, edit: Transaction, slot: Slot) -> mm.Element:
    return structure.add_buffer(edit, queries.routine_of(slot.owner), role)


def _step(make: Callable[[], mm.Step], edit: Transaction, slot: Slot) -> mm.Element:
    return structure.add_step(edit, make(), slot)


def _in_routine(feature: str, edit: Transaction, slot: Slot) -> mm.Element:
    return structure.add_member(edit, queries.routine_of(slot.owner), feature)


def _in_application(feature: str, edit: Transaction, _slot: Slot) -> mm.Element:
    return structure.add_member(edit, edit.application, feature)


def entries(
    application: mm.Application, routine: mm.Routine | None, unused: Mapping[Path, mm.Application]
) -> Iterator[Entry]:
    """`unused` are models that become libraries of this one when something is taken from them."""
    yield Entry("Steps", "Kernel", reflect.doc("CustomKernel"), "device", _kernel)
    yield Entry("Steps", "Host task", reflect.doc("HostTask"), "host", _host_task)
    yield Entry("Steps", "External kernel", reflect.doc("External"), "External", _external)
    yield Entry("Steps", "Device task", reflect.doc("DeviceTask"), "DeviceTask", _device_task)
    plain_steps: list[Callable[[], mm.Step]] = [
        partial(mm.Loop, count="10"),
        partial(mm.Branch, condition="true"),
        mm.Assign,
        mm.Swap,
        mm.Transfer,
    ]
    for make in plain_steps:
        name = type(make()).__name__
        yield Entry("Steps", name, reflect.doc(name), "control", partial(_step, make))
    for title, help_text, create in patterns.palette():
        yield Entry("Patterns", title, help_text, "device", create)
    for title, make_kernel in library_steps.OFFERED.items():
        kind = type(make_kernel()).__name__
        yield Entry("Library steps", title, reflect.doc(kind), kind, partial(_library_step, make_kernel))
    yield Entry("Streams", "Pipeline", reflect.doc("Pipeline"), "control", streams.add_pipeline)
    snapshots = "A stencil in a time loop, whose grid is written every so many steps while the loop goes on."
    yield Entry("Streams", "Stencil with snapshots", snapshots, "device", streams.add_snapshots)
    yield Entry(
        "Streams", "Source", reflect.doc("Source"), "host", lambda *at: streams.add_source(mm.Source(), *at)
    )
    yield Entry(
        "Streams",
        "Source task",
        reflect.doc("SourceTask"),
        "host",
        lambda *at: streams.add_source(mm.SourceTask(name="produce"), *at),
    )
    yield Entry("Streams", "Sink", reflect.doc("Sink"), "host", partial(_step, mm.Sink))
    for name, role in reflect.enums()["Role"].items():
        yield Entry(
            "Data", f"{name.capitalize()} buffer", reflect.literal_doc(role), "buffer", partial(_buffer, role)
        )
    yield Entry("Data", "Parameter", reflect.doc("Parameter"), "plain", partial(_in_routine, "parameters"))
    yield Entry("Data", "Constant", reflect.doc("Constant"), "plain", partial(_in_application, "constants"))
    for name in ("Function", "Struct", "Routine"):
        yield Entry("More", name, reflect.doc(name), "plain", partial(_in_application, f"{name.lower()}s"))
    yield Entry("More", "Note", reflect.doc("Note"), "note", partial(_in_routine, "notes"))
    has_function_ports = any(
        kernel.functionPorts for model in with_libraries(application) for kernel in model.kernels
    )
    callers = _callers(application, routine)
    for definition in definitions(application, _OFFERED):
        if definition not in callers and (has_function_ports or not isinstance(definition, mm.Function)):
            yield _entry(definition, "In this model", "", has_function_ports)
    for library, path in libraries(application).items():
        if not is_shipped(library.file):  # which is under Patterns
            for definition in definitions(library.application, _OFFERED):
                yield _entry(definition, f"In {path}", f" from {path}", has_function_ports)
    for file, model in unused.items():
        path = path_to(file, folder_of(application))
        for definition in definitions(model, _OFFERED):
            entry = _entry(definition, f"Not used yet: {path}", f" from {path}", has_function_ports)
            yield replace(entry, create=partial(_from_file, file, definition, has_function_ports))


def _callers(application: mm.Application, routine: mm.Routine | None) -> set[mm.Routine]:
    """The routine and those that reach it, none of which it can call."""
    found = {routine} if routine else set()
    others = (other for other in application.routines if other is not routine)
    callees = {
        other: {step.routine for step in queries.steps_in(other) if isinstance(step, mm.Call)}
        for other in others
    }
    while fresh := {other for other, called in callees.items() if called & found} - found:
        found |= fresh
    return found


def _entry(definition: mm.Named, group: str, origin: str, can_plug: bool) -> Entry:
    create: Callable[[Transaction, Slot], mm.Element]
    if isinstance(definition, mm.Kernel):
        verb, look, create = "Launch", "device", partial(_step, partial(mm.Launch, kernel=definition))
    elif isinstance(definition, mm.Routine):
        verb, look, create = "Call", "control", partial(_step, partial(mm.Call, routine=definition))
    elif isinstance(definition, mm.Function) and can_plug:
        verb, look, create = "Plug in", "plain", partial(plugs.plug_near, definition)
    else:
        verb, look, create = "Use function", "plain", lambda _edit, _slot: definition
    return Entry(group, f"{verb} {definition.name}{origin}", definition.doc, look, create)


def _from_file(file: Path, seen: mm.Named, can_plug: bool, edit: Transaction, slot: Slot) -> mm.Element:
    """`seen` is the definition as the file had it when the palette was filled."""
    library = library_of(use_library(edit, file))
    assert library is not None
    for definition in definitions(library.application, (reflect.containing_feature(seen),)):
        if definition.name == seen.name:
            return _entry(definition, "", "", can_plug).create(edit, slot)
    raise RefusedError(f"{file.name} no longer has {describe(seen)}.")
