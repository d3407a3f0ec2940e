"""What is sure to exist at a place in a template, so that a name which an error suggests does."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Iterable, Iterator, Mapping

from jinja2 import nodes

from mdd_gpu.generate import context as view

# The variables that are defined, each with its type if that is known.
Scope = Mapping[str, object]


def scopes(tree: nodes.Template, ancestors: list[nodes.Template]) -> Iterator[tuple[nodes.Node, Scope]]:
    """Every node, with its scope. `ancestors` are the templates that the tree extends, the nearest first."""
    of_blocks: dict[str, Scope] = {}
    for ancestor in reversed(ancestors):
        found = _walk(ancestor.body, {"model": view.Model}, of_blocks)
        of_blocks |= {
            node.name: scope for node, scope in found if isinstance(node, nodes.Block) and node.scoped
        }
    return _walk(tree.body, {"model": view.Model}, of_blocks)


def attributes_of(node: nodes.Node, scope: Scope) -> list[str] | None:
    """Those of an expression's value. None unless it is known to be of one of the context's classes."""
    of = _type_of(node, scope)
    if not (isinstance(of, type) and dataclasses.is_dataclass(of)):
        return None
    return sorted({*typing.get_type_hints(of), *(name for name in dir(of) if not name.startswith("_"))})


def _walk(
    siblings: Iterable[nodes.Node], outer: Scope, of_blocks: Mapping[str, Scope]
) -> Iterator[tuple[nodes.Node, Scope]]:
    scope = outer
    for node in siblings:
        yield node, scope
        if isinstance(node, nodes.For):
            yield from _walk([node.iter, *node.else_], scope, of_blocks)
            item = _item_of(_type_of(node.iter, scope)) if isinstance(node.target, nodes.Name) else None
            inner = {**scope, **dict.fromkeys(_stored([node.target]), item), "loop": None}
            yield from _walk(node.iter_child_nodes(only=("test", "body")), inner, of_blocks)
            continue
        inner = dict(scope)
        if isinstance(node, nodes.Block):
            inner = {**(scope if node.scoped else {"model": view.Model}), **of_blocks.get(node.name, {})}
        elif isinstance(node, nodes.Macro | nodes.CallBlock):
            inner |= dict.fromkeys(_stored(node.args))
        elif isinstance(node, nodes.With):
            inner |= dict.fromkeys(_stored(node.targets))
        yield from _walk(node.iter_child_nodes(), inner, of_blocks)
        if isinstance(node, nodes.Assign | nodes.AssignBlock):
            scope = {**scope, **dict.fromkeys(_stored([node.target]))}
        elif isinstance(node, nodes.If):  # what it sets may or may not be defined afterwards
            scope = {**scope, **{name: None for name in _stored([node]) if name in scope}}
        elif isinstance(node, nodes.Macro | nodes.Import):
            scope = {**scope, node.name if isinstance(node, nodes.Macro) else node.target: None}


def _stored(roots: Iterable[nodes.Node]) -> list[str]:
    found = (node for root in roots for node in (root, *root.find_all(nodes.Name)))
    return [node.name for node in found if isinstance(node, nodes.Name) and node.ctx != "load"]


def _type_of(node: nodes.Node, scope: Scope) -> object:
    if isinstance(node, nodes.Name):
        return scope.get(node.name)
    if isinstance(node, nodes.Getattr) and dataclasses.is_dataclass(owner := _type_of(node.node, scope)):
        return typing.get_type_hints(owner).get(node.attr)
    if isinstance(node, nodes.Getitem) and not isinstance(node.arg, nodes.Slice):
        return _item_of(_type_of(node.node, scope))
    return None


def _item_of(sequence: object) -> object:
    arguments = typing.get_args(sequence)
    return arguments[0] if arguments[1:] == (...,) else None
