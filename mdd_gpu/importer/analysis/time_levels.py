"""Takes `u[now]` and `u[next]` as arrays of their own, where `u` holds the time levels of a field."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from mdd_gpu.importer.source.syntax import CType, Node, Variable

_MOST_LEVELS, _FEWEST_CELLS = 4, 32


def planes_of(
    variable: Variable, mentions: Sequence[Node], loop: Node, inner: Collection[Variable]
) -> dict[Variable, list[Node]]:
    """Empty unless every mention picks a level by an index that the loop does not change."""
    level = variable.type.target
    if not (level and level.target and 1 < (variable.type.length or 0) <= _MOST_LEVELS):
        return {}
    around = [pragma for each in (loop, *loop.ancestors()) for pragma in each.pragmas]
    if (
        (level.kind == "array" and level.size < _FEWEST_CELLS * level.leaf.size)
        or any(
            variable.name in each.names("private", "firstprivate", "lastprivate", "reduction")
            for each in around
        )
        or (variable.declaration and any(each.pragmas for each in variable.declaration.ancestors()))
    ):
        return {}
    changed = {each.children[0].variable for each in loop.walk() if each.is_change} | set(inner)
    of, found = CType("pointer", level.name, 8, target=level.target), dict[Variable, list[Node]]()
    for mention in mentions:
        place = mention.parent
        if not (place and place.kind == "index" and place.is_within(loop)):
            return {}
        index = place.children[1]
        if not all(map(_is_plain, index.walk())) or any(
            each.variable in changed for each in index.walk() if each.variable
        ):
            return {}
        word = index.variable.name if index.variable else index.name or _text(index)
        name = f"{variable.name}_{word if word.isalnum() else 'level'}"
        found.setdefault(variable.derive(name, of, "path", f"{variable.name}[{_text(index)}]"), []).append(
            place
        )
    return found


def _is_plain(node: Node) -> bool:
    """The call works it out even if the loop would not, so it must not divide by a variable."""
    if node.variable:
        return node.type.is_number and not node.variable.may_be_aliased
    if node.operator in ("/", "%") and not node.children[1].value:
        return False
    return (node.type.name == "int32" and node.kind in ("number", "unary", "binary")) or (
        node.type.kind == "int" and node.kind == "binary"
    )


def _text(node: Node) -> str:
    parts = [f"({_text(each)})" if each.children else _text(each) for each in node.children]
    if len(parts) == 2:
        return f" {node.operator} ".join(parts)
    return node.operator + parts[0] if parts else node.variable.name if node.variable else str(node.value)
