"""A short notation for models: `routine("f", "int64 n = 4; input float32 x[n] = i", launch(k, x="x"))`."""

import re
from functools import partial

from mdd_gpu import metamodel as mm
from mdd_gpu.checks import check
from mdd_gpu.metamodel import reflect
from mdd_gpu.model.loading import loads
from mdd_gpu.model.saving import dumps
from mdd_gpu.model.tree import find_all, walk

_DECLARATION = re.compile(r"(?:(\w+) )?(\w+) ([^\s\[]+)(?:\[(.*?)\])?(?: @(\w+))?(?: = (.*))?", re.DOTALL)


def _declarations(text):
    """Each as (qualifier, type, name, shape, memory, value)."""
    for part in text.split(";"):
        if part.strip():
            yield _DECLARATION.fullmatch(part.strip()).groups("")


def _literal(enum, name):
    return reflect.enums()[enum][name]


def _ports(text):
    return [
        mm.Port(name=name, type=type_, shape=shape, direction=_literal("Direction", kind))
        for kind, type_, name, shape, _, _ in _declarations(text)
        if kind not in ("", "shared")
    ]


def _parameters(text):
    return [
        mm.Parameter(name=n, type=t, default=value) for k, t, n, _, _, value in _declarations(text) if not k
    ]


def struct(name, fields):
    return mm.Struct(
        name=name, fields=[mm.Field(name=n, type=t, shape=s) for _, t, n, s, _, _ in _declarations(fields)]
    )


def _generic(types, takes):
    """`takes` is such as "T op(T, T); float32 f(int32)"."""
    signatures = (re.fullmatch(r"(\w+) (\w+)\((.*)\)", part.strip()) for part in takes.split(";") if part)
    ports = [mm.FunctionPort(name=each[2], returns=each[1], takes=each[3]) for each in signatures]
    return {"typeParameters": types, "functionPorts": ports}


def function(name, returns, parameters, body, types="", takes=""):
    declared = [
        mm.FunctionParameter(name=n, type=t, passing=_literal("Passing", kind or "value"))
        for kind, t, n, _, _, _ in _declarations(parameters)
    ]
    return mm.Function(name=name, returns=returns, parameters=declared, body=body, **_generic(types, takes))


def pattern(kind, name, members, body="", types="", takes="", **features):
    if "operator" in features:
        features["operator"] = _literal("Operator", features["operator"])
    ports, parameters = _ports(members), _parameters(members)
    return kind(
        name=name, ports=ports, parameters=parameters, body=body, **_generic(types, takes), **features
    )


map_ = partial(pattern, mm.Map)
select = partial(pattern, mm.Select)


def stencil(name, members, body="", strategy="", depth="", **features):
    made = pattern(mm.Stencil, name, members, body, **features)
    if strategy:
        made.schedules.append(mm.Schedule(strategy=_literal("Strategy", strategy), depth=str(depth)))
    return made


def reduce(name, of, body="", members="", **features):
    return pattern(mm.Reduce, name, f"in {of} x; out {of} y; {members}", body, **features)


def scan(name, of, body="", members="", **features):
    return pattern(mm.Scan, name, f"in {of} x; out {of} y; {members}", body, **features)


def plugs(definition, given):
    """Takes the functions out of `given`. One that takes functions itself is (function, {port: function})."""
    made = []
    for port in definition.functionPorts:
        if chosen := given.pop(port.name, None):
            plugged, inner = chosen if isinstance(chosen, tuple) else (chosen, {})
            made.append(mm.Plug(port=port, function=plugged, plugs=plugs(plugged, dict(inner))))
    return made


def kernel(name, members, body="", types="", takes="", **features):
    shared = [
        mm.SharedArray(name=n, type=t, shape=s)
        for k, t, n, s, _, _ in _declarations(members)
        if k == "shared"
    ]
    return mm.CustomKernel(
        name=name,
        ports=_ports(members),
        parameters=_parameters(members),
        shared=shared,
        body=body,
        **_generic(types, takes),
        **features,
    )


def _pending(element, **buffers):
    """Notes buffers by name. `routine` fills them in."""
    element.pending = buffers
    return element


def _bind(step, ports, parameters, given):
    for port in ports:
        if (name := given.pop(port.name, port.name)) is not None:
            step.bindings.append(_pending(mm.Binding(port=port), buffer=name))
    for parameter in parameters:
        if parameter.name in given:
            step.arguments.append(mm.Argument(parameter=parameter, value=str(given.pop(parameter.name))))
    assert not given, given
    return step


def launch(target, /, **given):
    """A port that is not given is bound to the buffer of its name, and one given as None is left unbound."""
    return _bind(mm.Launch(kernel=target, plugs=plugs(target, given)), target.ports, target.parameters, given)


def call(target, /, **given):
    interface = [buffer for buffer in target.buffers if buffer.role is not mm.Role.TEMPORARY]
    return _bind(mm.Call(routine=target), interface, target.parameters, given)


def task(name, ports, body="", /, **given):
    step = mm.HostTask(name=name, ports=_ports(ports), body=body)
    return _bind(step, step.ports, (), given)


def source_task(name, ports, body="", /, **given):
    step = mm.SourceTask(name=name, ports=_ports(ports), body=body)
    return _bind(step, step.ports, (), given)


def source(stream, item):
    return _pending(mm.Source(), stream=stream, item=item)


def sink(item, stream):
    return _pending(mm.Sink(), item=item, stream=stream)


def pipeline(*steps, **features):
    return mm.Pipeline(steps=steps, **features)


def transfer(buffer, to):
    return _pending(mm.Transfer(to=_literal("Side", to)), buffer=buffer)


def swap(first, second):
    return _pending(mm.Swap(), first=first, second=second)


def assign(buffer, value):
    return _pending(mm.Assign(value=str(value)), buffer=buffer)


def loop(*steps, **features):
    return mm.Loop(steps=steps, **features)


def branch(condition, then, otherwise=()):
    return mm.Branch(condition=condition, thenSteps=then, elseSteps=otherwise)


def routine(name, members, *steps, explicit=False):
    buffers = {
        name: mm.Buffer(
            name=name,
            type=type_,
            shape=shape,
            role=_literal("Role", role),
            memory=_literal("Memory", memory or "default"),
            initializer=value,
        )
        for role, type_, name, shape, memory, value in _declarations(members)
        if role
    }
    mode = mm.TransferMode.EXPLICIT if explicit else mm.TransferMode.INFERRED
    made = mm.Routine(
        name=name, transfers=mode, parameters=_parameters(members), buffers=buffers.values(), steps=steps
    )
    for element in walk(made):
        for feature, buffer in getattr(element, "pending", {}).items():
            setattr(element, feature, buffers[buffer])
    return made


def model(*parts, name="test", **features):
    """The kernels and routines that the parts launch and call come along."""
    application = mm.Application(name=name, **features)
    lists = {
        mm.Struct: "structs",
        mm.Function: "functions",
        **dict.fromkeys(reflect.concrete_classes("Kernel"), "kernels"),
        mm.Routine: "routines",
    }
    pending = list(parts)
    while pending:
        part = pending.pop(0)
        if part is not None and part.eContainer() is None:
            getattr(application, lists[type(part)]).append(part)
            pending += [step.kernel for step in find_all(part, mm.Launch)]
            pending += [plug.function for plug in find_all(part, mm.Plug)]
            pending += [step.routine for step in find_all(part, mm.Call)]
    return application


def merged(applications):
    """One model that takes the parts of all, and builds much faster than they do apart."""
    whole = mm.Application(name="all")
    for label, application in applications.items():
        for index, each in enumerate(application.routines):
            each.name = f"{label}_{index or 'first'}"
        for each in application.kernels:
            each.name = f"{each.name}_of_{label}"
        for clash in {each.name for each in application.functions} & {each.name for each in whole.functions}:
            for each in (*application.functions, *application.kernels):
                each.name, each.body = (
                    re.sub(rf"\b{clash}\b", f"{clash}_of_{label}", text) for text in (each.name, each.body)
                )
        for feature in ("constants", "structs", "functions", "kernels", "routines"):
            getattr(whole, feature).extend(list(getattr(application, feature)))
    return whole


def document(application, path=None):
    """As it is after saving and opening."""
    return loads(dumps(application), path)


def problems(*parts, **features):
    return check(document(model(*parts, **features))).diagnostics


def codes(*parts, **features):
    return [problem.code for problem in problems(*parts, **features)]
