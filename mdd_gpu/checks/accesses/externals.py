"""Lets the checks of subscripts read an external kernel, as the custom kernel that it is like."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from mdd_gpu.cfront.cuda_files import attributes, body_of, is_users, reached_from
from mdd_gpu.cfront.library import SYNCHRONIZING
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.accesses.scenes import Scene, scene_of
from mdd_gpu.checks.accesses.values import Value
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.own_code.arguments import ports_in
from mdd_gpu.ops.own_code.external import External, Number, Pointer

_TAKEN = "parameter "  # before the names of the function's own, which need not be the kernel's


class Likeness(NamedTuple):
    body: Syntax
    scene: Scene
    followed: frozenset[ir.Port]  # the ports of which all accesses are seen


def likeness_of(program: ir.Program, kernel: External, arguments: dict[str, ex.Expr]) -> Likeness | None:
    """None unless its block is constant."""
    function, block = (
        kernel.declaration,
        [size.value for size in kernel.block if isinstance(size, ex.Literal)],
    )
    if not function or not (body := body_of(function)) or len(block) < len(kernel.block):
        return None
    given = dict(zip(function.arguments, kernel.arguments, strict=True))
    passed = list(ports_in(kernel.arguments))
    ports = {
        taken.name: pointer.port
        for taken, pointer in given.items()
        if isinstance(pointer, Pointer) and pointer.port and passed.count(pointer.port) == 1
        if taken.type.target and taken.type.target.size == pointer.port.type.size
    }
    numbers = {
        taken.name: n.value for taken, n in given.items() if isinstance(n, Number) and taken.type.scalar
    }
    parameters = [ir.Parameter("", _TAKEN + name, "", ex.type_of(value)) for name, value in numbers.items()]
    values = {_TAKEN + name: ex.substitute(value, arguments) for name, value in numbers.items()}
    indices = tuple(f"{axis}-index" for axis in "zyx"[-len(block) :])
    custom = ir.CustomKernel(
        kernel.key,
        kernel.name,
        "",
        kernel.ports,
        tuple(parameters),
        kernel.range,
        indices,
        tuple(map(int, block)),
        False,
        (),
        "",
    )
    scene = scene_of(program, custom, arguments | values)
    known = dict(scene.scope)
    scope: dict[str, Value] = {name: known[port.name] for name, port in ports.items()}
    scope |= {name: known[_TAKEN + name] for name in numbers if _TAKEN + name in known}
    _label(body, {taken.identity for taken in given if taken.name in scope})
    called = {node.name for node in reached_from(body) if node.kind == "CALL_EXPR"}
    scene = replace(scene, scope=tuple(scope.items()), synchronizes=not SYNCHRONIZING.isdisjoint(called))
    return Likeness(body, scene, frozenset(ports.values()))


def _label(body: Syntax, in_scope: set[int]) -> None:
    """As the survey does for a model's bodies, but with the file's lines."""
    for node in body.walk():
        node.line, node.column = node.location.line, node.location.column
        if node.kind == "DECL_REF_EXPR" and (target := node.target):
            node.origin = (
                "scope" if target.identity in in_scope else "body" if is_users(target) else "library"
            )
        elif node.kind == "VAR_DECL" and "CUDASHARED_ATTR" in attributes(node):
            node.storage = "shared"
