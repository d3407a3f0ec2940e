"""What an empty feature comes to, in the model's own terms. Properties shows it in place of the blank."""

from __future__ import annotations

from contextlib import suppress

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import TYPES
from mdd_gpu.model.libraries.uses import visible
from mdd_gpu.model.tree import enclosing, label, lineage
from mdd_gpu.ops import shaping_ports
from mdd_gpu.ops.custom.resolving import DEFAULT_BLOCKS
from mdd_gpu.ui.editing import connections, queries, scope

_FIXED = {
    (mm.Stencil, "edges"): "fixed",
    (mm.Stencil, "outside"): "0",
    (mm.Stencil, "mask"): "no obstacles",
    (mm.Edge, "sides"): "all",
    (mm.Edge, "fields"): "all",
    (mm.Schedule, "depth"): "by cost",
    (mm.Fold, "axis"): "all elements",
    (mm.Select, "count"): "no port",
    (mm.Elementwise, "whole"): "no port",
    (mm.Loop, "count"): "no limit",
    (mm.Loop, "condition"): "true",
    (mm.Loop, "until"): "false",
    (mm.Loop, "counter"): "none",
    (mm.Pipeline, "counter"): "none",
    (mm.Pipeline, "count"): "all items",
    (mm.Pipeline, "inFlight"): "one in each stage",
    (mm.Pipeline, "batch"): "as fill 256 KiB",
    (mm.Parameter, "default"): "none",
    (mm.Function, "returns"): "nothing",
    (mm.FunctionPort, "returns"): "nothing",
}


def inferred(element: mm.Element, feature: str, step: mm.Step | None = None) -> str:
    """For a kernel's parts, `step` is the launch that is meant. Empty if nothing is known."""
    if isinstance(element, mm.Array) and feature == "shape":
        return _shape(element, step) or "scalar"
    if isinstance(element, mm.Port | mm.Parameter) and feature == "type":
        return queries.chosen_type(step, element.type) if step and queries.has_open_type(element) else ""
    if getattr(element, feature) and feature in ("type", "returns"):
        return ""
    if isinstance(element, mm.CustomKernel) and feature == "range":
        return ", ".join(_range(element)) or "one thread"
    if isinstance(element, mm.CustomKernel) and feature == "block":
        return ", ".join(map(str, DEFAULT_BLOCKS[min(len(_range(element)), 3)])) or "1"
    if isinstance(element, mm.External) and feature in ("function", "arguments"):
        return element.name if feature == "function" else "by name"
    if feature == "indices":
        is_open = isinstance(element, mm.Elementwise) and step is not None
        rank = len(_elements(element, step)) if is_open else 0
        return ", ".join(scope.index_names(element, rank))
    if isinstance(element, mm.Constant) and feature == "type":
        return _type_of(element)
    if isinstance(element, mm.Fold) and feature == "identity":
        return "" if element.body.strip() else f"that of {element.operator.name}"
    if isinstance(element, mm.Step) and feature == "name":
        return label(element)
    return next(
        (text for (cls, name), text in _FIXED.items() if name == feature and isinstance(element, cls)), ""
    )


def argument(step: mm.Invocation, parameter: mm.Parameter) -> str:
    """What a parameter gets from a step that gives it no value."""
    for socket in queries.sockets(step):
        if isinstance(socket.port, mm.Endpoint):
            extents = queries.split_extents(socket.port.shape)
            if parameter.name in extents and (buffer := socket.buffer):
                given = queries.split_extents(buffer.shape)[extents.index(parameter.name) :]
                return f"{given[0]}, from {buffer.name}" if given else ""
    return f"{parameter.default}, the default" if parameter.default.strip() else "needs a value"


def _range(kernel: mm.CustomKernel) -> list[str]:
    if kernel.range.strip() or not len(kernel.ports):
        return queries.split_extents(kernel.range)
    extents = queries.split_extents(
        min(kernel.ports, key=lambda port: port.direction is mm.Direction.IN).shape
    )
    return extents if len(extents) <= 3 else [" * ".join(map(connections.as_operand, extents))]


def _elements(kernel: mm.Element, step: mm.Step | None) -> list[str]:
    """The extents that a launch of a pattern goes through."""
    assert isinstance(kernel, mm.Kernel)
    shaping = shaping_ports(kernel)
    connected = (socket.buffer for socket in queries.sockets(step) if socket.port in shaping) if step else ()
    return max((queries.split_extents(buffer.shape) for buffer in connected if buffer), key=len, default=[])


def _shape(array: mm.Array, step: mm.Step | None) -> str:
    if not queries.has_open_shape(array):
        return ""
    for socket in queries.sockets(step) if step else ():
        if socket.port is array and (buffer := socket.buffer):
            return buffer.shape
    kernel = array.eContainer()
    assert isinstance(kernel, mm.Kernel) and isinstance(array, mm.Port)
    elements = _elements(kernel, step)
    return ", ".join(connections.pattern_extents(kernel, array, elements)) if elements else "any"


def _type_of(constant: mm.Constant) -> str:
    application = enclosing(constant, mm.Application)
    known: list[mm.Named] = visible(application, "constants") if application else []
    for routine in lineage(constant):
        if isinstance(routine, mm.Routine):
            known += [*routine.parameters, *routine.constants]
    names: dict[str, ex.Expr] = {}
    for named in known:
        assert isinstance(named, mm.Parameter | mm.Constant)
        with suppress(ex.ExpressionError):
            found = TYPES.get(named.type.strip())
            if found is None and isinstance(named, mm.Constant):
                found = ex.type_of(ex.resolve(ex.parse(named.value), names))
            if found and named is constant:
                return found.name
            if found:
                names[named.name] = ex.Name(named.name, found)
    return ""
