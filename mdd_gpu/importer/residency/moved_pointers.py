"""Finds the pointers that may have left their array by the time that a launch or a guard asks for it.

    one_based = MDD_MOVED(block, block - 1);
    relax(MDD_MOVED(u, &u[first]), n);

Such a pointer can lie in another array, so the run is told where it came from. Any offset may have either
sign. A pointer is followed through variables and calls, and counts once it is stored in memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.residency.touching import Touching
from mdd_gpu.importer.source.files import File
from mdd_gpu.importer.source.syntax import LOOPS, Function, Node, Variable

_Span = tuple[int, int]
_FOLLOWERS = (";", ",", ")", "]", "}", ":")  # of a whole expression


@dataclass(frozen=True)
class Move:
    file: File
    wrappings: tuple[tuple[_Span, str, str], ...]  # each with the texts for both of its ends


def _is_self_move(node: Node) -> bool:
    return node.type.kind == "pointer" and node.is_change and node.operator != "="


def _source_of(node: Node) -> Node | None:
    """The operand from whose address this one is worked out, with no look into memory."""
    operands = node.children
    if node.kind in ("index", "member"):
        is_address_taken = node.parent and _source_of(node.parent) is node
        is_place = node.parent and node.parent.kind in ("address", "member") and is_address_taken
        return operands[0] if node.type.kind == "array" or is_place else None
    if node.kind == "address" or (
        node.kind == "cast" and node.type.is_address and operands[0].type.is_address
    ):
        return operands[0]
    if node.kind == "binary" and node.operator in ("+", "-") and node.type.is_address:
        return next((operand for operand in operands if operand.type.is_address), None)
    return None


def _chain(top: Node) -> list[Node]:
    """Down to the pointer or array that it starts from."""
    chain = [top, top.children[0]] if _is_self_move(top) else [top]
    while not _is_self_move(top) and (source := _source_of(chain[-1])):
        chain.append(source)
    while len(chain) > 1 and not chain[-1].type.is_address:  # a struct, as in `grid.cells + k`
        chain.pop()
    return chain


def _steps(chain: Sequence[Node]) -> list[int | None]:
    """In elements, for each link that moves the pointer. None is not a constant."""
    steps: list[int | None] = []
    for link in chain[:-1]:
        sign = -1 if "-" in link.operator else 1
        if link.kind == "step":
            steps.append(sign)
        elif link.kind in ("index", "binary", "assign"):
            offset = next((operand for operand in link.children if operand.type.is_number), link)
            steps.append(sign * int(offset.value or 0) if offset.kind == "number" else None)
    return [step for step in steps if step != 0]


def _may_leave(chain: Sequence[Node]) -> bool:
    """A step of one element ends at most just behind the array."""
    steps, length = _steps(chain), chain[-1].type.length if chain[-1].type.kind == "array" else None
    if len(steps) != 1 or steps[0] is None:
        return bool(steps)
    return not 0 < steps[0] < max(length or 0, 2)


def _is_from_integer(node: Node) -> bool:
    value = node.children[0] if node.kind == "cast" and node.type.kind == "pointer" else None
    return bool(
        value and value.type.is_number and any(part.kind in ("name", "call") for part in value.walk())
    )


def _is_pure(node: Node) -> bool:
    return not any(part.is_change or part.kind in ("call", "other") for part in node.walk())


def _extent(node: Node) -> _Span | None:
    """Its text. That of one which ends in the argument of a macro goes on to the macro's end."""
    if not node.span or node.span[0] != node.start:
        return None
    file, (start, end) = node.file, node.span
    index = file.token_index(end)
    if file.word(index).isidentifier() and file.word(index + 1) == "(":
        end = file.tokens[file.after_brackets(index + 1) - 1].end
    return (start, end) if start < end else None


def _holds_only(span: _Span, node: Node, around: Node) -> bool:
    """Whether no macro puts other parts of `around` in this text."""
    own = {*node.walk(), *node.ancestors()}
    return not any(span[0] <= part.start < span[1] for part in around.walk() if part not in own)


class MovedPointers:
    def __init__(self, touching: Touching, offloads: Sequence[Offload]) -> None:
        self.program, self.touching = touching.program, touching
        arrays = (array for offload in offloads for array in offload.nest.arrays.keys() - offload.pinned)
        self.asked = {*touching.guarded_pointers, *(array.root or array for array in arrays)}
        self.mentions: dict[Variable, list[Node]] = {}
        self.calls: dict[Function, list[Node]] = {}
        for node in self.program.nodes():
            if node.kind == "name" and node.variable:
                self.mentions.setdefault(node.variable, []).append(node)
            elif node.kind == "call" and node.function:
                self.calls.setdefault(node.function, []).append(node)

    def find(self) -> tuple[list[Move], list[Node]]:
        """The edits, and the moves for which the text has no place."""
        moves, unread = dict[Move, None](), self.program.symbols.unread_moves
        untold = [node for node in unread if self.touching.may_point_to_an_array(node.type)]
        for top, source in self._doubtful():
            if move := source and self._move(top, source):
                moves[move] = None  # a header is read once for each file that includes it
            else:
                untold.append(top)
        return list(moves), untold

    def _doubtful(self) -> Iterator[tuple[Node, Node | None]]:
        """Each with the pointer that it is made from."""
        for node in self.program.nodes():
            if not node.type.is_address:
                continue
            if _is_from_integer(node):
                casts = (part for part in node.walk() if part.kind == "cast" and part.type.is_number)
                sources = [cast.children[0] for cast in casts if cast.children[0].type.is_address]
                if self.touching.may_point_to_an_array(node.type) and self._is_asked_for(node, set()):
                    yield node, sources[0] if len(sources) == 1 else None
            elif _is_self_move(node) or self._ends_a_chain(node):
                chain = _chain(node)
                is_relevant = any(self.touching.may_point_to_an_array(link.type) for link in chain)
                if is_relevant and _may_leave(chain) and self._is_asked_for(node, set()):
                    yield node, chain[-1]

    def _ends_a_chain(self, node: Node) -> bool:
        """A reference is bound to something that exists, although the tree has an address for it."""
        is_bound = (node.kind == "address" and not node.span) or node.used_as.kind == "array"
        return not is_bound and not (node.parent and _source_of(node.parent) is node)

    # Where a pointer goes

    def _is_asked_for(self, value: Node, seen: set[Variable | Function]) -> bool:
        if value.is_change and self._is_kept_in(value.children[0], seen):
            return True
        user = value.parent
        if user is None or value.is_statement:
            return False
        if user.kind == "declare" and user.variable:
            return self._is_needed(user.variable, seen)
        if user.operator == "=":
            return value is user.children[1] and self._is_asked_for(user, seen)
        if user.kind == "call" and user.function:
            parameters = user.function.parameters[user.children.index(value) :]
            return not parameters or self._is_needed(parameters[0], seen)
        if user.kind == "call" and user.name:  # of a library, which may return it
            return user.type.is_address and self._is_asked_for(user, seen)
        if user.kind == "return":
            function = self.program.function_of(user)
            calls = () if function in seen else self.calls.get(function, ())
            seen.add(function)
            return function.is_addressed or any(self._is_asked_for(call, seen) for call in calls)
        if user.kind in ("call", "list", "other"):
            return True
        is_passed_on = user.type.is_address and user.kind not in ("index", "member")
        return (is_passed_on or _source_of(user) is value) and self._is_asked_for(user, seen)

    def _is_kept_in(self, place: Node, seen: set[Variable | Function]) -> bool:
        return self._is_needed(place.variable, seen) if place.kind == "name" and place.variable else True

    def _is_needed(self, variable: Variable, seen: set[Variable | Function]) -> bool:
        if variable in seen:
            return False
        seen.add(variable)
        if variable in self.asked or variable.is_addressed or variable.type.cpp == "reference":
            return True
        return any(self._is_asked_for(mention, seen) for mention in self.mentions.get(variable, ()))

    # The text

    def _move(self, top: Node, source: Node) -> Move | None:
        file, span = top.file, _extent(top)
        if not (span and self._can_wrap(top, span)):
            return None
        if file.instance and span[0] < file.instance.start:  # all instances share a member's initialiser
            if "*" in file.instance.arguments:  # where another may have an iterator
                return None
            file = file.instance.original
        inner = _extent(source)
        is_inside = inner and inner != span and span[0] <= inner[0] and inner[1] <= span[1]
        if not (inner and is_inside and _holds_only(inner, source, top)):
            inner = None
        text = self._repeated(source, inner)
        if text and top.operator == "x--":
            return Move(file, ((span, f"(MDD_MOVED({text}, {text} - 1), ", ")"),))
        if text:
            return Move(file, ((span, f"MDD_MOVED({text}, ", ")"),))
        if inner and not _is_self_move(top) and source.type.cpp not in ("vector", "array"):
            return Move(file, ((span, "MDD_MOVED(0, ", ")"), (inner, "MDD_FROM(", ")")))
        return None

    def _repeated(self, source: Node, span: _Span | None) -> str:
        """A text for the pointer that can be worked out once more."""
        variable = source.variable if source.kind == "name" else None
        if span and _is_pure(source):
            text = source.file.text[span[0] : span[1]]
        elif variable and not variable.text and self.program.visible(variable.name, source) is variable:
            return "" if source.type.cpp else variable.name.encode().decode("latin-1")
        else:
            return ""
        if set(text) & set("\n,"):
            return ""
        is_container = source.type.cpp in ("vector", "array") and not text.endswith(".data()")
        return f"&({text})[0]" if is_container else text

    def _can_wrap(self, top: Node, span: _Span) -> bool:
        """Whether that text is just this expression, in a place where code can run."""
        file, parent, path = top.file, top.parent, [top, *top.ancestors()]
        function = self.program.by_body.get(path[-1])
        if not (parent and function and function.body.file is file):
            return False
        if "constexpr" in file.text[function.start : function.body.start]:
            return False
        for inner, outer in zip([top, *path], path, strict=False):
            is_in_head = outer.kind in LOOPS and inner is not outer.children[-1]
            if outer.pragmas and (is_in_head or outer.is_change):  # which OpenMP wants in a certain form
                return False
            if outer.kind == "declare" and outer.variable and outer.variable.is_lasting:
                return False
        texts = self.program.with_macros(file.text[span[0] : span[1]])
        return (
            function.start <= span[0] < file.statement_end(function.body.start)
            and parent.start != span[0]
            and file.word(file.token_index(span[1])) in _FOLLOWERS
            and not any(";" in text for text in texts)
            and _holds_only(span, top, parent)
        )
