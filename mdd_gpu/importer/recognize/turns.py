"""Writes out the turns of a time loop as plain nests, until the next turn would be the first again.

    for (t = 0; t < steps; t++) {                 for i  v[i] = u[i - 1] + u[i + 1];
        step(u, v, n);                     =>     for i  u[i] = v[i - 1] + v[i + 1];
        swap(&u, &v);
    }

The nests are copies. In them, each parameter, exchanged pointer or time level such as `t % 2` has given way
to what it holds, in terms of the variables as they are when the loop starts.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from mdd_gpu.importer.analysis.c_text import HostPrinter
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.terms import Term, operation, parameter
from mdd_gpu.importer.analysis.uses import PURE, Names, has_cleanup
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.updates import may_fail
from mdd_gpu.importer.source.syntax import INT, CType, Function, Node, RefusedError, Variable, callees

_MOST_TURNS = 3  # as for the three arrays of a wave
_PHASE = "phase"  # the operator of a number that stands for something which changes with the turn
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod},
    **{"^": operator.xor, "&": operator.and_, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, ">": operator.gt},
}
_OF_A_TEAM = (("parallel",), ("single",), ("master",), ("masked",))

Place = tuple[Variable | str | int, ...]  # a variable, and the members and elements that lead on from it


@dataclass(frozen=True, eq=False)
class WrittenOut:
    statement: Node  # a nest, or a call of memcpy
    original: Nest | None  # of a nest


@dataclass(frozen=True)
class RowLength:
    """A pointer is declared with this length of a row. That of what it is given must be the same."""

    length: Node
    argument: Node
    layer: int


def place_of(node: Node) -> Place | None:
    if node.kind == "name":
        return (node.variable,) if node.variable else None
    outer = place_of(node.children[0]) if node.kind in ("member", "index") else None
    if outer and node.kind == "member":
        return (*outer, node.name)
    index = node.children[1].value if outer and node.children[1].kind == "number" else None
    return (*outer, int(index)) if outer and index is not None else None


def without_casts(node: Node) -> Node:
    return without_casts(node.children[0]) if node.kind == "cast" else node


def joined(like: Node, children: Sequence[Node], **changes: object) -> Node:
    """A new node, which becomes the parent of these."""
    made = replace(like, children=list(children), parent=None, pragmas=())
    for name, value in changes.items():
        setattr(made, name, value)
    for child in children:
        child.parent = made
    return made


def duplicate(node: Node) -> Node:
    return joined(node, [duplicate(child) for child in node.children])


def number_at(place: Node, value: int, of: CType = INT, mark: str = "") -> Node:
    return Node("number", of, place.file, place.line, place.start, operator=mark, value=value)


def name_at(place: Node, variable: Variable) -> Node:
    return Node("name", variable.type, place.file, place.line, place.start, variable=variable)


def _are_alike(first: CType, second: CType) -> bool:
    """Whether the same subscripts fit both, if rows of a variable length turn out to be as long."""
    if len(first.layers) != len(second.layers) or first.leaf.name != second.leaf.name:
        return False
    pairs = zip(first.layers[1:], second.layers[1:], strict=True)
    return all(a.kind == b.kind and (a.length == b.length or None in (a.length, b.length)) for a, b in pairs)


class Turns:
    def __init__(self, names: Names, head: Head, nests: Mapping[Node, Nest]) -> None:
        """`nests` are the program's loops that run on the device."""
        self.names, self.head, self.nests = names, head, nests
        self.steps: list[WrittenOut] = []
        self.count = 0
        self.needs: list[Term] = []  # for the phases to start as they are taken to
        self.row_lengths: list[RowLength] = []
        self.has_branches = False
        self._values: dict[Place, Node] = {}
        self._read_first: dict[Place, Node] = {}  # each with what it is taken to hold at the start
        self._moduli: set[int] = set()
        self._expressions: dict[tuple[str, str], Variable] = {}
        self._running: list[Function] = []
        in_nests = {node for loop in nests.keys() & names.nodes for node in loop.walk()}
        self._of_nests = {
            variable for variable, changes in names.changes.items() if in_nests.intersection(changes)
        }
        while not self._is_back():
            if self.count == _MOST_TURNS:
                raise RefusedError("what its steps use does not come back to where it started")
            self._run(head.body)
            self.count += 1
        self._check_changes()

    @property
    def exchanged(self) -> list[Node]:
        """The pointers that a turn takes over from the one before."""
        carried = (start for place, start in self._read_first.items() if place in self._values)
        return [start for start in carried if start.type.is_address]

    def _is_back(self) -> bool:
        advance = self.count * self.head.step.offset
        return (
            self.count > 0
            and all(advance % modulus == 0 for modulus in self._moduli)
            and all(
                place_of(now) == place
                if start.type.is_address
                else now.kind == "number" and now.value == start.value
                for place, start in self._read_first.items()
                if (now := self._values.get(place))
            )
        )

    def _check_changes(self) -> None:
        """Whatever else a turn sets, it sets anew. So only the last turn, which is the user's, matters."""
        read_by_kernels = {
            node.variable
            for step in self.steps
            for function in callees(step.statement)
            for node in function.nodes
        }
        if self.head.variable in read_by_kernels:
            raise RefusedError(f"a called function uses its counter '{self.head.variable.name}'")
        for place in self._values:
            variable = place[0]
            assert isinstance(variable, Variable)
            is_hidden = place not in self._read_first and (len(place) > 1 or variable.may_be_aliased)
            if variable in read_by_kernels or (is_hidden and variable not in self.names.inner):
                raise RefusedError(f"a step changes '{variable.name}'")

    # Statements

    def _run(self, node: Node) -> None:
        for pragma in (
            pragma for pragma in node.pragmas if pragma.family == "omp" and node not in self.nests
        ):
            if pragma.words not in _OF_A_TEAM or pragma.arguments("firstprivate", "reduction", "filter"):
                raise RefusedError(f"it contains '{pragma}'", node)
        if node in self.nests:
            own = {variable: variable for variable in self.nests[node].names.changes}
            self.steps.append(WrittenOut(self._copy(node, own), self.nests[node]))
        elif node.kind in ("block", "declarations", "empty") or (node.kind, node.operator) == ("binary", ","):
            for child in node.children:
                self._run(child)
        elif node.kind == "declare" and node.variable and self._is_plain(node, node.variable):
            self._values.pop((node.variable,), None)
            if node.children:
                self._set(name_at(node, node.variable), self._value(node.children[0]))
        elif node.kind == "assign":
            self._assign(node)
        elif node.kind == "call" and node.function:
            self._call(node, node.function)
        elif node.kind == "call" and node.name == "memcpy":
            self.steps.append(WrittenOut(joined(node, [self._value(given) for given in node.children]), None))
        elif node.kind == "if" and (test := self._value(node.children[0])).operator == _PHASE:
            self.has_branches = True
            for arm in node.children[1:2] if test.value else node.children[2:]:
                self._run(arm)
        elif not (node.kind == "return" and not node.children and self._ends_its_function(node)):
            raise RefusedError("a step does more than stencils, swaps and copies", node)

    def _ends_its_function(self, node: Node) -> bool:
        return bool(self._running) and self._running[-1].body.children[-1] is node

    def _is_plain(self, declaration: Node, variable: Variable) -> bool:
        is_simple = variable.type.is_number or variable.type.kind == "pointer"
        is_static = variable.is_lasting and variable.constant is None
        return is_simple and not (
            is_static or declaration.lengths or has_cleanup(self.names.program, declaration)
        )

    def _assign(self, node: Node) -> None:
        target, value = node.children[0], self._value(node.children[1])
        if node.operator != "=":
            both = joined(node, [self._value(target), value], kind="binary", operator=node.operator[:-1])
            if (value := self._folded(both)).operator != _PHASE:
                raise RefusedError("a step does more than stencils, swaps and copies", node)
        self._set(self._place(target, {}), value)

    def _call(self, node: Node, function: Function) -> None:
        if (
            function in self._running
            or function.is_variadic
            or len(node.children) != len(function.parameters)
        ):
            raise RefusedError(f"it calls {function.name}, which is recursive or variadic", node)
        given = dict(zip(function.parameters, map(self._value, node.children), strict=True))
        for variable, value in given.items():
            self._set(name_at(node, variable), value)
        for variable, value in given.items():
            self._note_rows(variable.type, without_casts(value), function)
        self._running.append(function)
        self._run(function.body)
        self._running.pop()
        self._values = {
            place: value for place, value in self._values.items() if place[0] not in function.variables
        }

    def _note_rows(self, declared: CType, argument: Node, function: Function | None) -> None:
        for layer, (own, given) in enumerate(zip(declared.layers, argument.type.layers, strict=False)):
            if not layer or own.kind != "array" or (own.length and given.length):
                continue
            named = [v for v in (function.parameters if function else ()) if v.name == own.length_text]
            if own.length:
                self.row_lengths.append(
                    RowLength(number_at(argument, own.length), duplicate(argument), layer)
                )
            elif named:
                self.row_lengths.append(
                    RowLength(self._value(name_at(argument, named[0])), duplicate(argument), layer)
                )
            elif function or own.length_text != given.length_text:
                raise RefusedError(
                    f"the length {own.length_text} of a row is not a plain parameter", argument
                )

    def _set(self, target: Node, value: Node) -> None:
        place, variable = place_of(target), target.variable
        if variable in self._of_nests:
            return  # which set it again before they read it
        if place and target.type.kind == "pointer":
            self._values[place] = without_casts(value)
            if not any(variable in function.parameters for function in self.names.functions):
                self._note_rows(target.type, without_casts(value), None)
        elif place and variable and variable.type.is_number and not variable.may_be_aliased:
            self._values[place] = self._number(variable, value)
        else:
            raise RefusedError("a step changes an element on the host", target)

    def _number(self, variable: Variable, value: Node) -> Node:
        """A real number that no turn changes is left to the call, and keeps its name."""
        if value.operator == _PHASE and variable.type.kind in ("int", "bool") and value.value in (0, 1, 2, 3):
            return number_at(
                value,
                min(int(value.value), 1) if variable.type.kind == "bool" else int(value.value),
                variable.type,
                _PHASE,
            )
        if value.type.name != variable.type.name:
            value.converted = None
            value = Node("cast", variable.type, value.file, value.line, value.start, [value])
            value = joined(value, value.children)
        nodes, program = list(value.walk()), self.names.program
        used = [node.variable for node in nodes if node.variable]
        is_fixed = not any(node.kind in ("index", "member", "address") for node in nodes) and all(
            not (own.may_be_aliased or own is self.head.variable)
            and (own.storage == "expression" or program.visible(own.name, self.names.root) is own)
            for own in used
        )
        if variable.type.kind == "float" and value.children and is_fixed and not may_fail(value):
            text = f"({HostPrinter(self.names).text(value)})"
            key = variable.name, text
            return name_at(
                value,
                self._expressions.setdefault(key, Variable(variable.name, variable.type, "expression", text)),
            )
        if any(node.kind == "call" for node in nodes):
            raise RefusedError(f"a step works out '{variable.name}' on the host", value)
        return value

    # Expressions

    def _value(self, node: Node) -> Node:
        for part in node.walk():
            if (
                part.is_change
                or part.kind == "other"
                or (part.kind == "call" and (part.function or part.name not in PURE))
            ):
                raise RefusedError("a step does more than stencils, swaps and copies", part)
        return self._copy(node, {})

    def _copy(self, node: Node, own: dict[Variable, Variable]) -> Node:
        """`own` are the variables that a nest sets for itself. One that it declares gets a copy too."""
        if node.lengths:
            raise RefusedError("a step has an array whose length it works out", node)
        if node.kind == "declare" and node.variable:
            own[node.variable] = variable = replace(node.variable, derived={})
            variable.declaration = joined(
                node, [self._copy(child, own) for child in node.children], variable=variable
            )
            return variable.declaration
        if node.kind == "address":
            return joined(node, [self._place(node.children[0], own)])
        made = self._place(node, own)
        if node.variable not in own and (place := place_of(made)):
            made = self._read(place, made)
        made = self._folded(made)
        made.converted = node.converted
        return made

    def _place(self, node: Node, own: dict[Variable, Variable]) -> Node:
        """A copy in which only the parts are read."""
        made = joined(node, [self._copy(child, own) for child in node.children])
        if node.variable:
            made.variable = own.get(node.variable, node.variable)
        if made.kind == "index" and made.children[1].operator == _PHASE:
            made = joined(made, [made.children[0], number_at(made, int(made.children[1].value or 0))])
        is_undone = (
            made.kind == "index" and made.children[0].kind == "address" and made.children[1].value == 0
        )
        if is_undone and _are_alike(made.type, (inner := made.children[0].children[0]).type):
            return duplicate(inner)
        return made

    def _read(self, place: Place, mention: Node) -> Node:
        variable = mention.variable
        if variable in self._of_nests:
            raise RefusedError(f"one step uses the '{variable.name}' that another leaves", mention)
        if variable is self.head.variable and self.count:
            ahead = number_at(mention, self.count * self.head.step.offset, mention.type)
            return joined(
                mention, [duplicate(mention), ahead], kind="binary", operator="+", variable=None, name=""
            )
        if place not in self._values and variable is not self.head.variable:
            if mention.type.kind == "pointer":
                self._read_first.setdefault(place, duplicate(mention))
            elif variable and variable in self.names.changes:
                return duplicate(self._assumed(variable, mention))
        value = self._values.get(place)
        if (
            value
            and mention.type.is_address
            and mention.type.leaf.kind != "void"
            and not _are_alike(mention.type, value.type)
        ):
            raise RefusedError("a step takes an array for one of another type", mention)
        return duplicate(value) if value else mention

    def _assumed(self, variable: Variable, mention: Node) -> Node:
        """The `now` of `now = 1 - now` is taken to start as it is declared, which the call then tests."""
        if (
            variable.type.kind not in ("int", "bool")
            or variable.may_be_aliased
            or variable in self.names.inner
        ):
            raise RefusedError(f"a step changes '{variable.name}'", mention)
        if (variable,) not in self._read_first:
            declared = variable.declaration.children if variable.declaration else ()
            first = int(declared[0].value or 0) if declared else 0
            self._read_first[variable,] = number_at(mention, first, variable.type, _PHASE)
            self.needs += [parameter(variable) - first, parameter(variable) * -1 + first]
        return self._read_first[variable,]

    def _folded(self, node: Node) -> Node:
        """What follows from the phase alone becomes a number."""
        inner, sign = node.children, node.operator
        if node.kind == "choice" and inner[0].operator == _PHASE:
            arm = inner[1 if inner[0].value else 2]
            if arm.kind == "number" and node.type.kind == "int":
                return number_at(node, int(arm.value or 0), node.type, _PHASE)
            return duplicate(arm) if node.type.is_address or arm.type.name == node.type.name else node
        if node.kind not in ("binary", "unary") or node.type.kind not in ("int", "bool"):
            return node
        if sign in ("%", "&") and inner[1].kind == "number" and (phase := self._phase(node)) is not None:
            return number_at(node, phase, node.type, _PHASE)
        values = [
            part.value
            for part in inner
            if part.kind == "number" and isinstance(part.value, int) and 0 <= part.value < 1 << 15
        ]
        if len(values) < len(inner) or not any(part.operator == _PHASE for part in inner):
            return node
        if sign == "!":
            return number_at(node, int(not values[0]), node.type, _PHASE)
        if node.kind == "unary" or sign not in _OPERATIONS or (sign == "%" and not values[1]):
            return node
        result = int(_OPERATIONS[sign](*values))
        return number_at(node, result, node.type, _PHASE) if result >= 0 else node

    def _phase(self, node: Node) -> int | None:
        """The value of `(t + 1) % 2` or `t & 1` in this turn."""
        head, size = self.head, int(node.children[1].value or 0) + (node.operator == "&")
        ahead = self._beyond_counter(node.children[0])
        if ahead is None or head.step.offset < 0 or size not in ((2,) if node.operator == "&" else (2, 3)):
            return None
        first = head.first.constant or 0
        if first + ahead < 0:
            return None
        if head.first.constant is None:
            self.needs += [head.first, operation("%", head.first, Term.of(size)) * -1]
        self._moduli.add(size)
        return (first + ahead) % size

    def _beyond_counter(self, node: Node) -> int | None:
        """The 1 of `t + 1`."""
        if node.variable is self.head.variable:
            return 0
        if node.kind != "binary" or node.operator not in ("+", "-") or node.type.kind != "int":
            return None
        rest, amount = node.children
        if node.operator == "+" and rest.kind == "number":
            rest, amount = amount, rest
        ahead = self._beyond_counter(rest)
        if ahead is None or amount.kind != "number":
            return None
        return ahead + int(amount.value or 0) * (1 if node.operator == "+" else -1)
