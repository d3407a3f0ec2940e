"""What can only be settled about C++ once all files are read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from mdd_gpu.cfront.library import ON_BOTH_SIDES
from mdd_gpu.importer.source.cpp.nodes import (
    adopt,
    become,
    declarations,
    forget_nodes,
    is_simple,
    made,
    may_be_stored,
    mention,
    number,
    places_in,
)
from mdd_gpu.importer.source.cpp.sizes import Sizes
from mdd_gpu.importer.source.pragmas import Pragma
from mdd_gpu.importer.source.syntax import INT, VOID, Function, Node, Variable, callees, root_of

if TYPE_CHECKING:
    from mdd_gpu.importer.source.sources import Program

_LARGEST_VALUE = 64  # bytes
_COPYING = ("private", "firstprivate", "lastprivate", "linear", "copyin", "copyprivate", "reduction")


def simplify_references(program: Program) -> None:
    """A function that changes nothing outside itself cannot tell a `const T &` from a copy."""
    calls: dict[Function, list[Node]] = {}
    for node in program.nodes():
        if node.kind == "call" and node.function:
            node.name = node.function.name
            calls.setdefault(node.function, []).append(node)
    for function in sorted(calls, key=lambda function: len(callees(function.body))):
        if function.returns.kind == "pointer" and function.source.is_cpp:
            _drop_unused_result(function, calls[function])
        if any(given.is_reference for given in function.parameters) and _changes_nothing(function):
            for position, given in enumerate(function.parameters):
                if given.is_reference and all(position < len(call.children) for call in calls[function]):
                    _take_by_value(function, given, [call.children[position] for call in calls[function]])
    words = {word for file in program.files.values() for word in re.findall(r"\w+", file.text)}
    for function, own in calls.items():
        for call in (call for call in own if call.file.is_cpp and call.parent and call.is_statement):
            _name_temporaries(function, call, words)
    for function in program.functions:
        forget_nodes(function)


def _name_temporaries(function: Function, call: Node, words: set[str]) -> None:
    """In a loop, `a += b * c` becomes a block with a variable for `b * c`, so that it has an address."""
    around = [outer.kind for outer in call.ancestors()]
    is_in_head = call.parent and call.parent.kind == "for" and call.parent.children[3] is not call
    if (
        "for" not in around
        or around[0] == "binary"
        or is_in_head
        or any(part.has_effects() for part in call.children)
    ):
        return
    parts = []
    for given, argument in zip(function.parameters, call.children, strict=False):
        held = argument.children[0] if argument.kind == "address" else argument
        is_data = held.type.is_number or (held.type.kind == "struct" and not held.type.cpp)
        if (
            held.kind == "literal"
            and held is not argument
            and is_data
            and not may_be_stored(held.children[0])
        ):
            name = f"{given.name}_value"
            while name in words:
                name += "_"
            variable = Variable(name, replace(held.type, is_const=False))
            parts.append(declarations(variable, held.children[0], call))
            adopt(argument, [mention(variable, call)])
    if parts:
        inner = adopt(replace(call), call.children)
        become(call, made("block", VOID, call, *parts, inner, operator="implied"))


def _drop_unused_result(function: Function, calls: list[Node]) -> None:
    """Such as the `*this` of an operator `+=`, which a function of a kernel could not return."""
    uses = [
        call.parent
        for call in calls
        if call.parent and call.parent.kind == "index" and call.parent.is_statement
    ]
    returns = [node for node in function.body.walk() if node.kind == "return" and node.children]
    values = [node.children[0] for node in returns]
    if len(uses) == len(calls) and all(
        value.kind == "address" and is_simple(value.children[0]) for value in values
    ):
        function.returns = VOID
        for node in returns:
            node.kind, node.children = "empty" if node in function.body.children[-1:] else "return", []
        for use, call in zip(uses, calls, strict=True):
            call.type, use.converted = VOID, None
            become(use, call)
            calls[calls.index(call)] = use


def _changes_nothing(function: Function) -> bool:
    for node in (node for each in (function, *callees(function.body)) for node in each.body.walk()):
        changed = root_of(node.children[0]).variable if node.is_change else None
        if node.kind == "other" or (node.is_change and not (changed and not changed.is_lasting)):
            return False
        is_known = node.name in ON_BOTH_SIDES or node.name.startswith("__builtin_")
        is_pure = is_known and not any(given.type.is_address for given in node.children)
        if node.kind == "call" and not (node.function or is_pure):
            return False
    return not function.returns.is_address


def _take_by_value(function: Function, given: Variable, arguments: list[Node]) -> None:
    of = given.type.target
    uses = [node.parent for node in function.body.walk() if node.variable is given]
    if not (of and (of.is_number or (of.kind == "struct" and not of.cpp and of.size <= _LARGEST_VALUE))):
        return
    if any(member.is_address for _, member, _ in of.members):
        return
    for use in uses:
        if not (use and use.operator == "*" and use.kind == "index"):
            return
        while use.parent and use.parent.kind == "member":
            use = use.parent  # noqa: PLW2901
        if use.parent and use.parent.kind in ("address", "literal"):
            return
    given.type, given.is_reference = replace(of, is_const=False), False
    given.text = "(*this)" if given.text == "this" else ""
    for use in filter(None, uses):
        become(use, mention(given, use))
    for argument in arguments:
        value = argument.children[0] if argument.kind == "address" else None
        if value is None:
            pointer = replace(argument)
            become(pointer, pointer)
            value = made("index", of, argument, pointer, number(0, INT, argument), operator="*")
        elif value.kind == "literal" and value.children[0].kind != "list":
            value = value.children[0]
        argument.converted = given.type
        become(argument, value)


def finish_linking(program: Program) -> None:
    symbols = program.symbols
    for node in program.nodes():
        if node.kind == "address" and node.children[0].kind == "literal":
            for variable in filter(None, (root_of(place).variable for place in places_in(node.children[0]))):
                variable.is_addressed = variable.is_changed = True
    for function in program.functions:
        function.is_addressed |= function.name in symbols.named_in_templates
        if symbols.overloads_address:  # by which the calls and guards in host code would find their arrays
            function.obstacle = "the program overloads the unary operator &"
    for (_, name), variable in symbols.variables.items():
        if name in symbols.member_names or name in symbols.namesakes:  # which can hide it
            if all(source.is_cpp for source in variable.declared_at):
                variable.text = variable.spelled.replace(name, f"::{name}")
            else:
                variable.declared_at.clear()
    Sizes(program).resolve()
    _keep_early_loops(program)
    _keep_copying_constructs(program)


def _keep_early_loops(program: Program) -> None:
    """The run-time support has global objects too, and nothing orders them among the program's."""
    first = program.symbols.initializers
    early = [function for value in first for function in callees(value)]
    if any(node.kind == "call" and not node.name for value in first for node in value.walk()):
        for function in program.symbols.makers:
            early += [function, *callees(function.body)]
    for function in early:
        function.obstacle = function.obstacle or "its function may run before main starts, or after it ends"


def _keep_copying_constructs(program: Program) -> None:
    for node in (node for function in program.functions for node in function.nodes if node.pragmas):
        for pragma in node.pragmas:
            if copied := next(_unusual_copies(program, node, pragma), None):
                reason = f"the pragma at line {pragma.line} gives each thread {copied}"
                program.symbols.obstacles[node] = reason
                for function in callees(node):
                    function.obstacle = function.obstacle or reason


def _unusual_copies(program: Program, node: Node, pragma: Pragma) -> Iterator[str]:
    """OpenMP copies all of a vector, and what a reference refers to, where the tree has only a pointer."""
    symbols = program.symbols
    for name in re.findall(r"\w*::[\w:]+", " ".join(pragma.arguments(*_COPYING))):
        yield f"a copy of '{name}'"
    is_method = any("this" in given.text for given in program.function_of(node).parameters[:1])
    for name in sorted(pragma.names(*_COPYING)):
        variable = program.visible(name, node)
        if is_method and name in symbols.member_names and (not variable or variable.storage == "global"):
            yield f"a copy of the member '{name}'"
        if not variable:
            yield from [f"a copy of '{name}'"] * (name in symbols.namesakes)
            continue
        of = variable.type
        is_reduced = name in pragma.names("reduction") and pragma.has("for")
        if variable.is_reference and is_reduced and pragma.starts_threads and of.layers[1].is_number:
            continue
        is_lent_array = of.kind == "pointer" and of.length is not None
        kinds = {layer.cpp for layer in of.layers}
        if variable.is_reference or is_lent_array or kinds & {"vector", "reference", "object"}:
            yield f"a copy of '{name}'"
        is_new = name in pragma.names("private", "lastprivate") and of.kind != "pointer"
        if is_new and of.leaf.is_constructed and not _is_assigned_first(variable, node, pragma):
            yield f"its own '{name}', which a constructor makes"


def _is_assigned_first(variable: Variable, construct: Node, pragma: Pragma) -> bool:
    """As a whole, so that nothing shows of what it started with."""
    mentions = [node for node in construct.walk() if node.variable is variable]
    first = mentions[0].parent if mentions else None
    if not (first and first.parent and variable.name in pragma.names("private")):
        return not mentions and variable.name in pragma.names("private")
    is_assigned = first.operator == "=" and first.children[0] is mentions[0] and first.parent.kind == "block"
    return is_assigned and all(
        use.is_within(first.parent) and not use.is_within(first) for use in mentions[1:]
    )
