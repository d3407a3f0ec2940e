"""Changes a model to the types and functions that a caller chooses at run time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain

from mdd_gpu import metamodel as mm
from mdd_gpu.model.libraries.combining import needed_by
from mdd_gpu.model.libraries.uses import definitions, visible, with_libraries
from mdd_gpu.model.tree import enclosing, find_all
from mdd_gpu.support.diagnostics import failure, suggestion
from mdd_gpu.support.lexer import is_identifier, split_names
from mdd_gpu.support.naming import unique_name


def retype(routine: mm.Routine, types: Mapping[str, str]) -> None:
    """Gives buffers and parameters new types, and with them all else that has to have the same type."""
    members: dict[str, mm.Typed] = {each.name: each for each in (*routine.buffers, *routine.parameters)}
    for name in types:
        if name not in members:
            message = f"'{routine.name}' has no buffer or parameter '{name}'{suggestion(name, members)}"
            raise failure("bad-input", message)
    alike: dict[mm.Typed, list[mm.Typed]] = defaultdict(list)
    application = enclosing(routine, mm.Application)
    roots: list[mm.Element] = [*with_libraries(application)] if application else [routine]
    steps = (step for root in roots for step in find_all(root, mm.Step))
    for group in chain.from_iterable(map(type_groups, steps)):
        for each in group:
            alike[each] += group
    settled = {members[name]: chosen for name, chosen in types.items()}
    pending = [each for each, chosen in settled.items() if each.type != chosen]
    while pending:
        element = pending.pop()
        element.type = settled[element]
        for other in alike[element]:
            if other not in settled:  # a conflict is left for the checks to explain
                settled[other] = element.type
                pending.append(other)


def type_groups(step: mm.Step) -> Iterator[list[mm.Typed]]:
    """Things that must have one type because of the step itself."""
    routine = enclosing(step, mm.Routine)
    if isinstance(step, mm.Swap):
        yield [each for each in (step.first, step.second) if each]
    elif isinstance(step, mm.Assign):  # that copies a value
        for source in (*routine.buffers, *routine.parameters) if routine else ():
            if step.buffer and (source.name, source.type) == (step.value.strip(), step.buffer.type):
                yield [step.buffer, source]
    elif isinstance(step, mm.Invocation):
        parameters = {each.name: each for each in routine.parameters} if routine else {}
        pairs: list[tuple[mm.Typed | None, mm.Typed | None]] = [(b.port, b.buffer) for b in step.bindings]
        pairs += [(each.parameter, parameters.get(each.value.strip())) for each in step.arguments]
        connected = [(inner, outer) for inner, outer in pairs if inner and outer]
        if isinstance(step, mm.Call):
            yield from ([inner, outer] for inner, outer in connected if inner.type == outer.type)
        elif isinstance(step, mm.Launch) and step.kernel:
            for name in split_names(step.kernel.typeParameters):
                yield [outer for inner, outer in connected if inner.type.strip() == name]


def replug(application: mm.Application, functions: Mapping[str, str]) -> None:
    """By the name of a function port: a function of the model, or a new body for the one plugged in."""
    plugs: dict[str, list[mm.Plug]] = defaultdict(list)
    for definition in needed_by(application, definitions(application)):
        for plug in find_all(definition, mm.Plug):
            if plug.port:
                plugs[plug.port.name].append(plug)
    known = {each.name: each for each in visible(application, "functions") if isinstance(each, mm.Function)}
    for port, chosen in functions.items():
        if port not in plugs:
            raise failure("bad-input", f"there is no function port '{port}'{suggestion(port, plugs)}")
        if is_identifier(chosen) and chosen not in known:
            raise failure("bad-input", f"there is no function '{chosen}'{suggestion(chosen, known)}")
        named = known.get(chosen)
        copies: dict[tuple[mm.Application, mm.Function], mm.Function] = {}
        for plug in plugs[port]:
            model, function = enclosing(plug, mm.Application), named or plug.function
            # A library cannot refer to a function of its user, so it gets a copy of that too.
            if model and function and not (named and named.eContainer() in with_libraries(model)):
                if (model, function) not in copies:
                    taken = (each.name for user in with_libraries(application) for each in user.functions)
                    name, body = unique_name(f"chosen_{port}", taken), named.body if named else chosen
                    copies[model, function] = _with_body(model, function, name, body)
                function = copies[model, function]
            if function is not plug.function:
                plug.function = function
                for inner in list(plug.plugs):
                    plug.plugs.remove(inner)


def _with_body(application: mm.Application, like: mm.Function, name: str, body: str) -> mm.Function:
    made = mm.Function(
        name=name,
        typeParameters=like.typeParameters,
        returns=like.returns,
        parameters=[
            mm.FunctionParameter(name=p.name, type=p.type, passing=p.passing) for p in like.parameters
        ],
        body=body,
    )
    application.functions.append(made)
    return made
