"""Tells which host code may touch an array that is on the device.

An access can touch what has its type, or a type that the program converts such pointers from or to, or
anything if that is a character type.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from mdd_gpu.importer.analysis.clauses import is_plain
from mdd_gpu.importer.analysis.dependence import has_row_pointers
from mdd_gpu.importer.analysis.teams import named_in, region_pragma
from mdd_gpu.importer.analysis.uses import PURE, has_cleanup
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LOOPS, CType, Function, Node, Variable, root_of

# These touch no memory but what their arguments point to.
_ONLY_READS = re.compile(
    r"f?printf|f?puts|f?putc(har)?|fflush|fwrite|fopen|fclose|str(len|n?cmp)|ato[ifl]|memcmp"
)
_MAY_WRITE = re.compile(
    r"s?rand(om)?|[dls]rand48|omp_get_(\w+_threads|thread_num)|mem(set|cpy|move)|sn?printf|[fs]?scanf|fread|"
    r"[cm]alloc|aligned_alloc|free|abort|__assert_fail"
)
CLOCKS = re.compile(r"clock(_gettime)?|time|gettimeofday|omp_get_wtime")
_OPENS_MEMORY = {"fmemopen", "open_memstream", "fopencookie"}  # as a file, which then may be an array
_COPYING = ("private", "firstprivate", "lastprivate", "reduction", "copyin")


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


def is_lent_temporary(node: Node) -> bool:
    """A value that no variable holds, such as a compound literal, in memory that a pointer may reach."""
    user, of = node.parent, node.type
    if node.kind in ("name", "index", "member", "string", "declare") or user is None:
        return False
    if user.kind == "declare" and user.variable:  # which then holds it, unless that only points to it
        return of.kind == "array" and user.variable.type.kind == "pointer"
    if node.kind == "list" and user.kind in ("list", "literal") and user.type.kind != "pointer":
        return any(member.kind == "pointer" and member.cpp for _, member, _ in user.type.members)
    if of.kind == "array" or (node.kind in ("call", "other") and of.cpp in ("vector", "array", "object")):
        return True
    return (node.kind == "literal" or of.kind in ("struct", "other")) and user.kind in ("address", "member")


def _conversions(program: Program) -> Iterator[set[str]]:
    """The kinds on both sides, wherever the program itself takes memory for that of another type."""
    for pun in program.symbols.puns:
        if len({each.leaf.name for each in pun}) > 1:
            yield {kind for each in pun for kind in _kinds(each.leaf)}
    unions: dict[str, set[str]] = {}
    for node in program.nodes():
        if node.kind == "member" and node.children[0].type.kind == "other":
            unions.setdefault(node.children[0].type.name, set()).update(_kinds(node.type))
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
    yield from unions.values()


class Touching:
    def __init__(self, program: Program, offloads: Mapping[Node, Offload]) -> None:
        self.program, self.offloads = program, offloads
        self.arrays = {each.root or each for offload in offloads.values() for each in offload.nest.arrays}
        arrays = [each for offload in offloads.values() for each in offload.nest.arrays]
        self.kinds = {kind for each in arrays for kind in _kinds(each.type.leaf)} | {
            "pointer" for each in arrays if has_row_pointers(each)
        }
        self.open_members = {each.spelled.replace(">", ".").rpartition(".")[2] for each in arrays}
        self.open_members |= program.symbols.lent_members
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
        self.guarded_pointers = set[Variable]()  # whose array a guard asks for
        self._touches: dict[Node, bool] = {}
        self._launches: dict[Node, int] = {}
        self.passes_containers = any(each.type.cpp in ("vector", "array") for each in arrays)
        self._exit_runs_code = (
            program.has_cpp
            or bool(program.library_calls & {"atexit", "on_exit"})
            or any("destructor" in file.text for file in program.files.values())
        )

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

    def may_point_to_an_array(self, pointer: CType) -> bool:
        """Of a launch. A pointer to characters can only have come to that by a conversion."""
        return bool(_kinds(pointer.leaf) & self.kinds)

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
        is_around_launches = node.pragmas and node not in self.offloads and self.launches(node)
        copies = named_in(self.program, node, *_COPYING) if region_pragma(node) or is_around_launches else ()
        return any(each.type.kind != "pointer" and self.is_reachable(each) for each in copies) or not all(
            is_plain(self.program, each) for each in node.pragmas
        )

    def touches_itself(self, node: Node) -> bool:
        if self.has_busy_clause(node) or has_cleanup(self.program, node):
            return True
        if is_lent_temporary(node) and self.may_alias(node.type):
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
            return self.lends_a_parameter(function) or self.touches(function.body)
        return not self.is_known(node) or bool(CLOCKS.fullmatch(node.name) or self.lent_to(node))

    def lends_a_parameter(self, function: Function) -> bool:
        held = (each for each in function.parameters if each.is_addressed or each.type.kind != "pointer")
        return any(map(self.is_reachable, held))

    def can_copy_on_device(self, node: Node) -> bool:
        """Such a memcpy can leave either side there, so both must be of the types whose uses get guards."""
        is_copy = node.kind == "call" and node.name == "memcpy" and not node.function
        return (
            is_copy
            and node.file.text.startswith("memcpy", node.start)
            and not any(map(self.touches, node.children))
            and all(_kinds(side.type.leaf) <= self.kinds for side in node.children[:2])
        )

    def fills_device(self, node: Node) -> bool:
        """Whether it can put memory there."""
        return bool(self.launches(node)) or any(map(self.can_copy_on_device, node.walk()))

    def is_known(self, call: Node) -> bool:
        """Of a library's function: whether it touches only what its arguments point to."""
        if self.program.library_calls & _OPENS_MEMORY and call.name not in PURE:
            return False
        return (
            call.name in PURE
            or (call.name == "exit" and not self._exit_runs_code)
            or any(names.fullmatch(call.name) for names in (_ONLY_READS, _MAY_WRITE, CLOCKS))
        )

    def lent_to(self, call: Node) -> list[tuple[Node, bool]]:
        """The pointers through which such a function may reach an array, and whether it may write there."""
        counts = any(  # as %n does
            each.type.is_address and each.type.leaf.kind == "int" and each.type.leaf.spelling != "char"
            for each in call.children
        )
        only_reads = bool(_ONLY_READS.fullmatch(call.name)) and not (counts and "printf" in call.name)
        takes_texts = only_reads and call.name not in ("fwrite", "memcmp") and "int8" not in self.kinds
        return [
            (each, not (only_reads or each.used_as.leaf.is_const))
            for each in call.children
            if each.type.is_address and each.kind != "string" and "FILE" not in each.type.leaf.name
            if self.may_alias(each.type.leaf) and not takes_texts
        ]

    def culprits(self, node: Node) -> Iterator[Node]:
        """The parts of it that touch an array themselves, or call a function that does."""
        if self.touches(node):
            if self.touches_itself(node):
                yield node
            for part in (*self.parts(node), *node.lengths):
                yield from self.culprits(part)
