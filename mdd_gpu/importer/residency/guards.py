"""Writes the calls that bring back what a statement of the host uses, and leave all else on the device.

    residuals[step] = norm;        mdd_host_writes(&residuals[step], sizeof residuals[step]);
    save(file, u + 1, n);          mdd_host_reads(u, MDD_ALL);
    (*hook)();                     mdd_on_host();

A pointer is followed back, through assignments and calls, to those that exist before the statement. Which
array it is in is found when the program runs, so two names for one array are no danger, and neither is a
pointer outside its array; see `moved_pointers`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from mdd_gpu.importer.analysis.uses import has_cleanup
from mdd_gpu.importer.residency.touching import CLOCKS, Touching, is_lent_temporary
from mdd_gpu.importer.source.syntax import Function, Node, Variable, callees, root_of

EVERYTHING = "mdd_on_host();"
_WAIT = "mdd_wait();"  # so that a clock counts the kernels before it
_MOST = 8  # for one statement
_NEW = ("malloc", "calloc", "aligned_alloc")


class _UnknownError(Exception):
    """The statement may use any array."""


def _is_written(place: Node) -> bool:
    return bool(place.parent and place.parent.is_change and place.parent.children[0] is place)


class Guards:
    """For the parts of a statement, which launch nothing, as they are reached from its start."""

    def __init__(self, touching: Touching, statement: Node) -> None:
        self.touching, self.program, self.statement = touching, touching.program, statement
        functions = callees(statement)
        self.own_nodes = set(statement.walk())
        nodes = [*statement.walk(), *(node for function in functions for node in function.nodes)]
        declared = (node.variable for node in nodes if node.kind == "declare" and node.variable)
        self.inner = {variable for variable in declared if not variable.is_lasting}
        self.inner.update(parameter for function in functions for parameter in function.parameters)
        self.changed = {root_of(node.children[0]).variable for node in nodes if node.is_change}
        # Through a reference, a swap changes a vector that it does not name.
        self.moves_vectors = any(
            node.is_change and node.children[0].type.cpp in ("vector", "reference") for node in nodes
        )
        self.values: dict[Variable, list[Node]] = {}  # that pointers get
        self.stores_pointers = False  # in memory
        for node in nodes:
            self._note_values(node)

    def _note_values(self, node: Node) -> None:
        for variable, value in node.given_pointers():
            self.values.setdefault(variable, []).append(value)
        if node.kind == "call" and not node.function:
            lent = (
                each.type for each in node.children if each.type.is_address and not each.used_as.leaf.is_const
            )
            self.stores_pointers |= any(
                not (of.target and of.target.is_number) and "FILE" not in of.leaf.name for of in lent
            )
        elif node.is_change:
            target = node.children[0]
            is_plain = target.kind == "name" and target.type.kind == "pointer"
            self.stores_pointers |= not (target.type.is_number or is_plain)

    def before(self, parts: Sequence[Node]) -> list[str]:
        """The calls, in C."""
        if freed := self._freed():
            return [f"mdd_host_wrote({freed.spelled}, MDD_ALL);"]
        wanted: dict[str, bool] = {}  # whether it is written, by the arguments that name a piece of memory
        culprits = list(self._culprits(parts, set()))
        try:
            for node in culprits:
                for piece, writes in self._uses(node):
                    wanted[piece] = writes or wanted.get(piece, False)
        except _UnknownError:
            return [EVERYTHING]
        calls = [f"mdd_host_{'writes' if writes else 'reads'}({piece});" for piece, writes in wanted.items()]
        if any(
            node.kind == "call" and not node.function and CLOCKS.fullmatch(node.name) for node in culprits
        ):
            calls.append(_WAIT)
        return calls if len(calls) <= _MOST else [EVERYTHING]

    def _freed(self) -> Variable | None:
        """The `p` of a `free(p);`, whose values need not come back."""
        call = self.statement
        if call.kind != "call" or call.name != "free" or call.function or len(call.children) != 1:
            return None
        variable = call.children[0].variable if call.children[0].kind == "name" else None
        return variable if variable and self._can_name(variable) and not call.pragmas else None

    def after_storing(self, place: Node) -> str:
        """For a store that follows a launch, and so can have no guard before it. Empty if there is none."""
        if place.variable and place.kind == "name":
            return f"mdd_host_wrote(&{place.variable.spelled}, sizeof {place.variable.spelled});"
        text = self._element(place) if place.kind == "index" else ""
        return text and f"mdd_host_wrote(&{text}, sizeof {text});"

    def _culprits(self, parts: Iterable[Node], seen: set[Function]) -> Iterator[Node]:
        for node in (node for part in parts for node in self.touching.culprits(part)):
            yield node
            if node.kind == "call" and node.function and node.function not in seen:
                seen.add(node.function)
                yield from self._culprits([node.function.body], seen)

    def _uses(self, node: Node) -> Iterator[tuple[str, bool]]:
        if node.kind == "other" or self.touching.has_busy_clause(node) or has_cleanup(self.program, node):
            raise _UnknownError
        if node.kind == "call" and not node.function:
            if not self.touching.is_known(node):
                raise _UnknownError
            for pointer, writes in self.touching.lent_to(node):
                yield from ((piece, writes) for piece in self._behind(pointer, set()))
        elif node.kind in ("name", "index", "member"):
            element = node
            while element.kind == "member":
                element = element.children[0]
            text = self._element(element)
            pieces = [f"&{text}, sizeof {text}"] if text else self._holding(node, set())
            yield from ((piece, _is_written(node)) for piece in pieces)
        elif node.kind not in ("call", "declare") and not is_lent_temporary(node):  # whose memory is new
            raise _UnknownError

    # Single elements

    def _element(self, place: Node) -> str:
        """Its text, if that means the same before the statement."""
        statement, subscripts, base = self.statement, list[Node](), place
        while base.kind == "index" and (base is place or base.type.kind == "array"):
            subscripts, base = [*subscripts, base.children[1]], base.children[0]
        variable = base.variable
        if (
            not (subscripts and variable and base.kind == "name" and place in self.own_nodes)
            or statement.pragmas
        ):
            return ""
        parts = [base, *(node for subscript in subscripts for node in subscript.walk())]
        if not all(map(self._is_fixed, parts)) or variable.is_reference or place.type.is_volatile:
            return ""
        if place.operator == "*":
            is_plain = len(subscripts) == 1 and subscripts[0].value == 0 and not variable.type.cpp
            return f"*{variable.spelled}" if is_plain else ""
        file = place.file
        first = file.token_index(base.start)
        end = first + 1
        for _ in subscripts:
            if file.word(end) != "[":
                return ""
            end = file.after_brackets(end)
        text = file.text[base.start : file.tokens[end - 1].end]
        is_written_out = file.word(first) == variable.name and base.start >= statement.start
        is_written_out &= file.word(first - 1) not in ("::", ".", "->") and not set(text) & set("\n#")
        return text if is_written_out and text.isascii() else ""

    def _is_fixed(self, node: Node) -> bool:
        """Whether this part of a subscript can be worked out early, with the same result and no fault."""
        if node.kind == "name" and (variable := node.variable):
            is_set = variable.type.kind != "array" and (variable in self.changed or variable.is_addressed)
            is_set |= bool(variable.type.cpp) and self.moves_vectors
            return not is_set and self._can_name(variable)
        if node.operator in ("/", "%"):
            return node.children[1].kind == "number" and (node.children[1].value or 0) > 0
        return node.kind == "number" or (
            node.kind in ("binary", "unary") and node.operator in ("+", "-", "*")
        )

    # Whole arrays

    def _can_name(self, variable: Variable) -> bool:
        statement = self.statement
        if any(node.variable is variable for node in self.own_nodes):
            is_allowed = True
        else:  # C++ has private members, and OpenMP may ask for a list of all that a region uses
            pragmas = (pragma for node in statement.ancestors() for pragma in node.pragmas)
            is_allowed = not self.program.has_cpp and not any(each.arguments("default") for each in pragmas)
        return (
            is_allowed
            and variable not in self.inner
            and variable.storage != "thread"
            and not any(layer.is_volatile for layer in variable.type.layers)
            and self.program.visible(variable.name, statement) is variable
        )

    def _holding(self, place: Node, seen: set[Variable]) -> Iterator[str]:
        """The pieces of memory that a place may be in."""
        root = root_of(place)
        variable = root.variable if root.kind == "name" else None
        if root.kind == "index":
            yield from self._behind(root.children[0], seen)
        elif variable and variable.type.kind != "function" and self._can_name(variable):
            name = variable.spelled
            yield f"{name}, MDD_ALL" if variable.is_ever_unsized else f"&{name}, sizeof {name}"
        elif variable not in self.inner:
            raise _UnknownError

    def _behind(self, pointer: Node, seen: set[Variable]) -> Iterator[str]:
        """The same for what a pointer may point to."""
        kind, sign, operands = pointer.kind, pointer.operator, pointer.children
        if kind == "string" or (kind == "number" and not pointer.value):
            return
        if kind == "call" and not pointer.function and pointer.name in _NEW:
            return
        if pointer.type.kind == "array":
            yield from self._holding(pointer, seen)
        elif kind == "address":
            yield from self._holding(operands[0], seen)
        elif kind == "name" and pointer.variable and pointer.type.kind == "pointer":
            yield from self._values_of(pointer.variable, seen)
        elif kind == "member":
            yield from (f"{member}, MDD_ALL" for member in self._members(pointer, operands[0], set()))
        elif kind == "choice" or sign in ("=", ","):
            yield from (piece for operand in operands[1:] for piece in self._behind(operand, seen))
        elif kind in ("cast", "binary", "assign", "step") and pointer.type.is_address:
            yield from self._behind(
                next((each for each in operands if each.type.is_address), operands[0]), seen
            )
        else:
            raise _UnknownError

    def _values_of(self, variable: Variable, seen: set[Variable]) -> Iterator[str]:
        if variable in seen:
            return
        seen.add(variable)
        values, is_inner = self.values.get(variable, []), variable in self.inner
        if (variable.is_addressed and self.stores_pointers) or (
            variable.type.cpp and (values or is_inner or self.moves_vectors)
        ):
            raise _UnknownError
        if not is_inner:
            if not self._can_name(variable) or (values and not _has_a_value(variable)):
                raise _UnknownError
            if variable.type.cpp and not self.touching.passes_containers:  # and so declares how
                raise _UnknownError
            self.touching.guarded_pointers.add(variable)
            yield f"{variable.passed}, MDD_ALL"
        for value in values:
            yield from self._behind(value, seen)

    def _members(self, member: Node, holder: Node, seen: set[Variable]) -> Iterator[str]:
        """How a pointer in a struct, such as `grid->cells`, is reached from the statement."""
        is_declared = member in self.own_nodes or (
            member.file is self.statement.file and member.start < self.statement.start
        )
        if self.stores_pointers or self.program.has_cpp or not is_declared or holder.type.kind != "struct":
            raise _UnknownError
        if holder.kind == "name" and holder.variable and self._can_name(holder.variable):
            yield f"{holder.variable.spelled}.{member.name}"
        elif holder.kind == "index" and holder.operator == "*":
            yield from self._members_behind(member, holder.children[0], seen)
        else:
            raise _UnknownError

    def _members_behind(self, member: Node, pointer: Node, seen: set[Variable]) -> Iterator[str]:
        variable = pointer.variable if pointer.kind == "name" and pointer.type.kind == "pointer" else None
        if pointer.type.leaf.name != member.children[0].type.name:
            raise _UnknownError
        if pointer.kind == "address":
            yield from self._members(member, pointer.children[0], seen)
        elif variable and variable not in self.changed and variable in self.inner:
            values = [] if variable in seen else self.values.get(variable, [])
            for value in values:
                yield from self._members_behind(member, value, seen | {variable})
        elif (
            variable and variable not in self.changed and self._can_name(variable) and _has_a_value(variable)
        ):
            yield f"{variable.spelled} ? {variable.spelled}->{member.name} : 0"
        else:
            raise _UnknownError


def _has_a_value(variable: Variable) -> bool:
    """From the start of its life."""
    is_given = variable.is_lasting or variable.storage == "parameter"
    return is_given or bool(variable.declaration and variable.declaration.children)
