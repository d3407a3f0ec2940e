"""Plugging functions into function ports."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.names import usable_name
from mdd_gpu.model.tree import enclosing
from mdd_gpu.support.lexer import split_names
from mdd_gpu.ui.editing import queries
from mdd_gpu.ui.editing.queries import Slot
from mdd_gpu.ui.editing.transaction import RefusedError, Transaction


def _put(edit: Transaction, launch: mm.Launch, plug: mm.Plug) -> mm.Plug:
    if plug.port and (old := queries.plug_at(launch, plug.port)):
        edit.remove(old)
    return edit.add(launch, "plugs", plug)


def plug_alike(edit: Transaction, launch: mm.Launch, port: mm.FunctionPort, like: mm.Plug) -> mm.Plug:
    """The function of another plug, with the functions that it takes there."""

    def copied(plug: mm.Plug, into: mm.FunctionPort | None) -> mm.Plug:
        return mm.Plug(
            port=into, function=plug.function, plugs=[copied(each, each.port) for each in plug.plugs]
        )

    return _put(edit, launch, copied(like, port))


def plug_new_function(edit: Transaction, launch: mm.Launch, port: mm.FunctionPort) -> mm.Plug:
    """One that has the port's signature, and is as generic as that."""
    owner, takes = enclosing(port, mm.Definition), split_names(port.takes)
    open_types = [
        name for name in split_names(owner.typeParameters if owner else "") if name in (*takes, port.returns)
    ]
    names = (
        ["x"]
        if len(takes) == 1
        else [chr(ord("a") + number % 26) * (1 + number // 26) for number in range(len(takes))]
    )
    taken = [each.name for each in (*edit.application.functions, *edit.application.structs)]
    function = mm.Function(
        name=usable_name(f"my_{port.name}", taken),
        typeParameters=", ".join(open_types),
        returns=port.returns,
        parameters=[mm.FunctionParameter(name=name, type=of) for name, of in zip(names, takes, strict=True)],
        body=f"return {names[0]};" if takes[:1] == [port.returns] else "",
    )
    return _put(edit, launch, mm.Plug(port=port, function=edit.add(edit.application, "functions", function)))


def plug_near(function: mm.Function, edit: Transaction, slot: Slot) -> mm.Plug:
    """Into a step beside the slot: its first free function port, or else its first."""
    neighbours = list(getattr(slot.owner, slot.feature))[max(slot.position - 1, 0) : slot.position + 1]
    places = [(step, port) for step in neighbours for port in queries.function_ports(step)]
    if not places:
        raise RefusedError("Select a step whose kernel has a function port, or drop the function on one.")
    launch, port = min(places, key=lambda place: queries.plug_at(*place) is not None)
    return _put(edit, launch, mm.Plug(port=port, function=function))
