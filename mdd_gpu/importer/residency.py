"""Finds the stretches of host code during which arrays can stay on the device.

The host must not touch such an array meanwhile. An access can touch what has its type, or a type that the
program converts such pointers from or to, or anything if that is a character type.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from mdd_gpu.importer.analysis.clauses import is_plain
from mdd_gpu.importer.analysis.dependence import has_row_pointers
from mdd_gpu.importer.analysis.teams import named_in, region_pragma
from mdd_gpu.importer.analysis.uses import PURE, has_cleanup
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LOOPS, CType, Node, Variable, jump_target, root_of

# These touch no memory but what their arguments point to, and return.
_SELF_CONTAINED = re.compile(
    r"f?printf|f?puts|f?putc(har)?|fflush|clock(_gettime)?|time|gettimeofday|omp_get_wtime|s?rand(om)?|[dl]rand48"
)
_COPYING = ("private", "firstprivate", "reduction", "copyin")


@dataclass
class Residency:
    stretches: list[Sequence[Node]] = field(default_factory=list)  # of neighbouring statements
    guarded: list[Node] = field(default_factory=list)  # statements in them that need the data back
    copies: list[Node] = field(default_factory=list)  # calls of memcpy in them


def _kinds(of: CType) -> set[str]:
    """Signed and unsigned can alias. A union is taken as characters, which can alias anything."""
    if of.kind == "other":
        return {"int8"}
    if of.kind == "array" and of.target:
        return _kinds(of.target)
    return (
        {of.name, *(kind for _, member, _ in of.members for kind in _kinds(member))}
        if of.members
        else {"pointer" if of.kind == "pointer" else of.name.removeprefix("u")}
    )


def _is_lent_temporary(node: Node) -> bool:
    """A compound literal or a returned struct, which is made anew in memory that a pointer may reach."""
    if node.kind != "literal" and not (node.kind == "call" and node.type.kind == "struct"):
        return False
    return node.type.kind == "array" or bool(node.parent and node.parent.kind in ("address", "member"))


def _conversions(program: Program) -> Iterator[set[str]]:
    """The kinds on both sides, wherever the program itself takes a pointer for one of another type."""
    for node in program.nodes():
        user = node.parent
        is_lent = (
            user and user.kind == "call" and not user.function and user.name and not user.type.is_address
        )
        is_freed = user and user.kind == "call" and user.name in ("free", "realloc", "memcpy", "memset")
        is_new = node.kind == "call" and not node.function and "alloc" in node.name
        if not node.type.is_address or is_new or (node.kind == "cast" and node.children[0].kind == "number"):
            continue
        types = [node.type]
        if node.converted and node.converted.is_address and not (is_lent or is_freed):
            types.append(node.converted)
        if user and user.kind == "cast" and user.type.is_address:
            types.append(user.type)
        if len({each.leaf.name for each in types}) > 1:
            yield {kind for each in types for kind in _kinds(each.leaf)}


class ResidencyFinder:
    def __init__(self, program: Program, offloads: Mapping[Node, Offload]) -> None:
        self.program, self.offloads, self.found = program, offloads, Residency()
        self.arrays = {each.root or each for offload in offloads.values() for each in offload.nest.arrays}
        arrays = [each for offload in offloads.values() for each in offload.nest.arrays]
        self.kinds = {kind for each in arrays for kind in _kinds(each.type.leaf)} | {
            "pointer" for each in arrays if has_row_pointers(each)
        }
        self.open_members = {each.spelled.replace(">", ".").rpartition(".")[2] for each in arrays}
        self.escaped: set[Variable | None] = set()  # arrays that a pointer may reach
        for node in program.nodes():
            user = node.parent.kind if node.parent else ""
            if node.kind == "member" and (user == "address" or node.type.kind == "array"):
                self.open_members.add(node.name)
            elif node.kind == "name" and node.type.kind == "array" and user != "index":
                self.escaped.add(node.variable)
        conversions = list(_conversions(program))
        while more := {kind for kinds in conversions if kinds & self.kinds for kind in kinds} - self.kinds:
            self.kinds |= more
        self._touches: dict[Node, bool] = {}
        self._launches: dict[Node, int] = {}
        # An exception that is caught would pass over the end of a stretch.
        self._may_guard = not program.symbols.catches and not any(
            self.launches(each.body) for each in program.functions if each.is_addressed
        )

    def find(self) -> Residency:
        for function in self.program.functions:
            if not (function.body.file.is_included or function.has_jumps):
                self.visit(function.body)
        return self.found

    def launches(self, node: Node) -> int:
        """0, 1, or 2 for more."""
        if node not in self._launches:
            self._launches[node] = 2  # for a recursion
            inner = [*node.children, *([node.function.body] if node.kind == "call" and node.function else [])]
            total = (
                1
                if node in self.offloads
                else sum(map(self.launches, inner)) * (2 if node.kind in LOOPS else 1)
            )
            self._launches[node] = min(total, 2)
        return self._launches[node]

    def may_alias(self, of: CType) -> bool:
        kinds = _kinds(of)
        return bool(kinds & self.kinds) or "int8" in kinds | self.kinds

    def is_reachable(self, variable: Variable) -> bool:
        return (
            variable.is_addressed or variable in self.escaped or variable in self.arrays
        ) and self.may_alias(variable.type)

    def touches(self, node: Node) -> bool:
        if node not in self._touches:
            self._touches[node] = True  # for a recursion
            self._touches[node] = node not in self.offloads and (
                self.touches_itself(node) or any(map(self.touches, (*self.parts(node), *node.lengths)))
            )
        return self._touches[node]

    def parts(self, node: Node) -> list[Node]:
        """Of a place, only what is worked out to find it."""
        if node.kind in ("member", "address") or (
            node.kind == "index" and node.children[0].type.kind == "array"
        ):
            inner = node.children[0]
            return [
                *(self.parts(inner) if inner.kind in ("member", "index", "name") else [inner]),
                *node.children[1:],
            ]
        return node.children

    def has_busy_clause(self, node: Node) -> bool:
        """The copies that a region's threads get are made by the host, and end with the region."""
        copies = named_in(self.program, node, *_COPYING) if region_pragma(node) else set()
        return any(each.type.kind != "pointer" and self.is_reachable(each) for each in copies) or not all(
            is_plain(self.program, each) for each in node.pragmas
        )

    def touches_itself(self, node: Node) -> bool:
        if self.has_busy_clause(node) or has_cleanup(self.program, node):
            return True
        if _is_lent_temporary(node) and self.may_alias(node.type):
            return True
        if node.kind == "call":
            return self.call_touches(node)
        if node.kind == "declare" and node.variable:  # its memory ends with its block
            return node.variable.type.kind != "pointer" and self.is_reachable(node.variable)
        if node.kind not in ("name", "index", "member") or node.type.kind in ("array", "function"):
            return node.kind == "other"
        root = root_of(node)
        if not root.variable and any(each.type.kind == "other" for each in node.walk()):
            return True
        if root.variable:
            return (
                self.is_reachable(root.variable)
                and (root.variable.is_addressed or root.type.kind != "pointer")
                and self.member_is_open(node)
            )
        return self.may_alias(node.type) and self.member_is_open(node)

    def member_is_open(self, node: Node) -> bool:
        if node.kind != "member" or node.children[0].type.kind != "struct":
            return True
        return (
            node.name in self.open_members
            or node.children[0].type.name in self.kinds
            or (self.member_is_open(node.children[0]) and node.children[0].kind == "member")
        )

    def call_touches(self, node: Node) -> bool:
        if function := node.function:
            return any(
                each.is_addressed and self.may_alias(each.type) for each in function.parameters
            ) or self.touches(function.body)
        pointers = [
            each
            for each in node.children
            if each.type.is_address and each.kind != "string" and "FILE" not in each.type.leaf.name
        ]
        is_known = node.name in PURE or _SELF_CONTAINED.fullmatch(node.name)
        return not is_known or any(self.may_alias(each.type.leaf) for each in pointers)

    def exceptions(self, node: Node, *, is_conditional: bool) -> list[Node] | None:
        """The statements in one that touch memory, if each is a memcpy or runs only now and then."""
        if not self.touches(node):
            return []
        if (
            node.kind == "call"
            and node.name == "memcpy"
            and node.file.text.startswith("memcpy", node.start)
            and not any(map(self.touches, node.children))
        ):
            return [node]
        if is_conditional and not self.launches(node):
            return [node] if self._may_guard and _is_delimited(node) and node.kind != "declarations" else None
        heads = {
            "if": node.children[:1],
            "for": node.children[:3],
            "while": node.children[:1],
            "do": node.children[1:],
            "block": [],
        }.get(node.kind)
        if (
            heads is None
            or self.has_busy_clause(node)
            or any(map(self.touches, heads))
            or any(
                each.starts_threads and not each.arguments("num_threads")
                for each in node.pragmas
                if not self.launches(node)
            )
        ):
            return None
        inner = [
            self.exceptions(
                each, is_conditional=node.kind == "if" or (is_conditional and node.kind == "block")
            )
            for each in node.children
            if each not in heads
        ]
        return None if None in inner else [each for found in inner for each in found or ()]

    def can_be_in_a_stretch(self, node: Node) -> bool:
        leaves = any(
            each.kind in ("return", "label")
            or (each.kind in ("break", "continue", "case", "default") and not _stays_in(each, node))
            for each in node.walk()
        )
        return (
            not leaves
            and _is_delimited(node)
            and (
                not self.touches(node)
                or (
                    node.kind in LOOPS
                    and self.launches(node) > 0
                    and self.exceptions(node, is_conditional=False) is not None
                )
            )
        )

    def visit(self, node: Node) -> None:
        if node in self.offloads or not self.launches(node):
            return
        runs = _runs(node)
        for can_be, group in itertools.groupby(runs, self.can_be_in_a_stretch):
            statements = list(group)
            active = [number for number, each in enumerate(statements) if self.launches(each)]
            if can_be and sum(map(self.launches, statements)) > 1:
                stretch = statements[active[0] : active[-1] + 1]
                self.found.stretches.append(stretch)
                for each in (
                    found
                    for statement in stretch
                    for found in self.exceptions(statement, is_conditional=False) or ()
                ):
                    (
                        self.found.copies
                        if each.name == "memcpy"
                        and not any(map(self.touches, each.children))
                        and each.file.text.startswith("memcpy", each.start)
                        else self.found.guarded
                    ).append(each)
            else:
                for each in statements:
                    self.visit(each)


def _runs(node: Node) -> list[Node]:
    """The statements directly in one. The arms of an if are no neighbours, so a blank stands between them."""
    if node.kind == "block":
        return node.children
    inner = (
        [
            each
            for each in node.children
            if each.is_statement and (node.kind != "for" or each is node.children[3])
        ]
        if node.kind in (*LOOPS, "if", "switch", "case", "default")
        else []
    )
    return (
        inner
        if len(inner) < 2
        else [inner[0], Node("return", node.type, node.file, node.line, node.start), inner[1]]
    )


def _stays_in(jump: Node, statement: Node) -> bool:
    target = (
        jump_target(jump)
        if jump.kind in ("break", "continue")
        else next((each for each in jump.ancestors() if each.kind == "switch"), None)
    )
    return target is not None and target.is_within(statement)


def _is_delimited(node: Node) -> bool:
    """Whether the text shows where it starts and ends."""
    file, parent = node.file, node.parent
    end, siblings = file.statement_end(node.start), parent.children if parent else []
    if (
        parent is None
        or parent.start == node.start
        or (node.kind == "block" and not node.is_braced and file.word(file.token_index(node.start)) == ")")
        or parent.file is not file
        or not all(each.file is file and each.start < end for each in node.walk())
    ):
        return False
    position = siblings.index(node)
    earlier = max(
        (each.start for sibling in siblings[max(position - 1, 0) : position] for each in sibling.walk()),
        default=-1,
    )
    return earlier < node.start and all(each.start >= end for each in siblings[position + 1 : position + 2])
