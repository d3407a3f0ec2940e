"""What an undeclared name in a body was probably meant to be.

Only where that is a value from outside is there a fix. A parameter in the place of a misspelt name, an index
or a variable would compile, and compute something else.
"""

from __future__ import annotations

from itertools import accumulate

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.units import Body
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import FLOAT64, Scalar
from mdd_gpu.model.tree import enclosing, find_all, lineage
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Fix, closest

_INDICES = ("i", "j", "k")


def explain(report: Report, body: Body, name: str, message: str) -> tuple[str, Fix | None]:
    """`message` is clang's."""
    element, declared = report.elements[body.owner.key], dict(body.unit.declarations)
    words = ["", *(token.text for token in lexer.code_tokens(body.unit.text)), "", ""]
    uses = [words[index - 1 : index + 3] for index, word in enumerate(words) if word == name]
    followers = {after for _, _, after, _ in uses}
    is_assigned = any(
        after == "=" or after + beyond in ("+=", "-=", "*=", "/=", "++", "--") for _, _, after, beyond in uses
    )
    outside = _value_outside(report, element, name)
    if any(function.name == name for function in report.document.application.functions):
        return f"'{name}' takes functions; to call it, plug it into a function port", None
    if cause := _about_port(element, name, outside):
        return cause, None
    is_subscript = any((before, after) == ("[", "]") for before, _, after, _ in uses)
    is_index = name in ("i", "j") or (is_subscript and (name == "k" or "did you mean" not in message))
    if is_index and not outside and not isinstance(element, mm.Function):
        return f"{message}; {_about_indices(body, declared)}", None
    is_misspelt = "did you mean" in message and not outside
    if not outside and not is_misspelt and (meant := closest(name, declared)):
        message += f"; did you mean '{meant}'?"
        is_misspelt = len(name) > 2  # dx is close to x, and is yet another name
    if "(" in followers:
        hint = "bodies can call the model's functions, and a part of C and CUDA: see docs/models.md"
        return f"{message} ({hint})", None
    if is_misspelt or followers & {"[", ".", "->", "::"}:
        return message, None
    if is_assigned:
        return f"{message}; a variable needs a type where it is first set, as in float {name} = ...;", None
    if not outside and _is_in_a_subscript(words, name):
        return message, None
    return message, Fix(
        f"Add the parameter {name}", "declare", body.owner.key, name, _type_for(body, outside)
    )


def _is_in_a_subscript(words: list[str], name: str) -> bool:
    depths = accumulate((word == "[") - (word == "]") for word in words)
    return any(word == name and depth > 0 for word, depth in zip(words, depths, strict=True))


def _value_outside(report: Report, element: mm.Element, name: str) -> mm.Element | None:
    """What has the name in a routine that runs the body."""
    users: list[mm.Element] = [element]
    if isinstance(element, mm.Kernel):
        users = [step for step in find_all(report.document.application, mm.Launch) if step.kernel is element]
    for user in users:
        for loop in lineage(user):
            if isinstance(loop, mm.Loop | mm.Pipeline) and loop.counter.strip() == name:
                return loop
        if routine := enclosing(user, mm.Routine):
            members: list[mm.Named] = [*routine.parameters, *routine.constants, *routine.buffers]
            for named in members:
                if named.name == name:
                    return named
    return None


def _about_port(element: mm.Element, name: str, outside: mm.Element | None) -> str:
    ports = [port.name for port in element.ports] if isinstance(element, mm.Kernel) else []
    if isinstance(element, mm.Fold) and name in ports:
        return f"the body does not see '{name}': it combines two values, as in return a + b;"
    if isinstance(element, mm.Select) and name in ports:
        return f"the body does not write '{name}': it returns whether to keep an element, as in return x > 0;"
    if isinstance(element, mm.Stencil) and name.removesuffix("_next") in ports:
        return f"only an inout field has a _next; write {name.removesuffix('_next')} = ...; to an out port"
    if isinstance(outside, mm.Buffer) and isinstance(element, mm.Buffer):
        return f"an initialiser cannot read the buffer '{name}'; fill this one with a step"
    if isinstance(outside, mm.Buffer) and (outside.shape.strip() or isinstance(element, mm.HostTask)):
        return f"'{name}' is a buffer of the routine; add a port for it, and connect that"
    return ""


def _about_indices(body: Body, declared: dict[str, str]) -> str:
    if isinstance(body.owner, ir.HostTask):
        return "a host task runs once, so it needs a loop of its own: for (int i = 0; i < n; ++i)"
    if isinstance(body.owner, ir.CustomKernel) and not body.owner.range:
        return "the kernel has one thread and no index until it is given a range"
    if isinstance(body.owner, ir.CustomKernel | ir.Buffer):
        indices = list(body.owner.indices)
    else:
        indices = [index for index in _INDICES if index in declared]
    return f"there is an index for each axis, here {' and '.join(indices) or 'none'}"


def _type_for(body: Body, outside: mm.Element | None) -> str:
    """One that loses nothing of the value, or of what it is used with."""
    if isinstance(outside, mm.Loop | mm.Pipeline):
        return "int64"
    if isinstance(outside, mm.Typed | mm.Constant) and outside.type.strip():
        return outside.type.strip()
    types = [array.type for array in ([body.owner] if isinstance(body.owner, ir.Buffer) else body.ports)]
    if FLOAT64 in types or any("double" in declaration for _, declaration in body.unit.declarations):
        return "float64"
    is_integral = types and all(isinstance(of, Scalar) and of.category == "int" for of in types)
    if outside:  # a constant with no type
        return "int64" if is_integral else "float64"
    return "int64" if is_integral else "float32"
