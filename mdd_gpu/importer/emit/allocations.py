"""Finds the allocations that need not be noted: those of linked structs, which no kernel can use."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import CType, Node


def _linked_struct(of: CType | None) -> str:
    """Its name, for a pointer to a struct that has pointers and no arrays."""
    target = of.target if of and of.kind == "pointer" else None
    kinds = {member.kind for _, member, _ in target.members} if target and target.kind == "struct" else set()
    return target.name if target and "pointer" in kinds and not kinds & {"array", "struct"} else ""


def _conversions(node: Node) -> Iterator[CType]:
    if node.converted:
        yield node.converted
    if node.parent and node.parent.kind == "cast":
        yield node.parent.type


def _is_null(node: Node) -> bool:
    return node.kind == "cast" and node.children[0].kind == "number"


def untracked_calls(program: Program, allocators: Collection[str]) -> list[Node]:
    """For each type, all calls that allocate or free it, or none: what was noted must also be forgotten."""
    calls: dict[str, list[Node]] = {}
    mixed: set[str] = set()  # the types whose blocks may come or go by other ways
    for node in program.nodes():
        types = [of for of in (node.type, *_conversions(node)) if of.kind == "pointer"]
        names = {_linked_struct(of) for of in types}
        call = node if node.kind == "call" and node.name in ("malloc", "calloc") else node.parent
        is_plain = call and call.kind == "call" and call.name in allocators and not call.function
        if call and is_plain and call.name in ("malloc", "calloc", "free") and len(names - {""}) == 1:
            [name] = names - {""}
            calls.setdefault(name, []).append(call)
            if not call.file.text.startswith(call.name, call.start) or call.file.is_included:
                mixed.add(name)
        elif (len(names) > 1 and not _is_null(node)) or (node.kind == "call" and not node.function):
            mixed |= names
    return [] if program.has_cpp else [call for name in calls.keys() - mixed for call in calls[name]]
