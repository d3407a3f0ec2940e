"""Works out the expressions of a loop's body, and notes which elements they read and write."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from mdd_gpu.importer.analysis.byte_ranges import counters_over, without_casts
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.ranges import Ranges
from mdd_gpu.importer.analysis.statements import asserted, is_assertion
from mdd_gpu.importer.analysis.terms import (
    Atom,
    Condition,
    Term,
    equal,
    parameter,
    terms_in,
    unknown,
)
from mdd_gpu.importer.analysis.uses import Names
from mdd_gpu.importer.analysis.values import (
    UNSET,
    Access,
    Pointer,
    Value,
    calculated,
    check_alike,
    chosen_term,
    conjuncts,
    merged_value,
    type_worked_in,
)
from mdd_gpu.importer.source.syntax import (
    INT,
    CType,
    Function,
    Node,
    RefusedError,
    Variable,
)

_MOST_STEPS = 200_000
_MOST_TABLES = 4  # of pointers, on the way to an element


class Evaluation(ABC):
    def __init__(self, names: Names, private: Collection[Variable] = ()) -> None:
        """`private` are arrays and structs from outside of which each iteration has its own."""
        self.names, self.private = names, private
        self.values: dict[Variable, Value] = {}
        self.accesses: list[Access] = []
        self.ranges = Ranges()
        self.bases: dict[Variable, Variable | None] = {}  # what each pointer variable points into
        self.writing: set[Variable] = set()  # the pointer variables that something may be written through
        self.tables: dict[Variable, Variable] = {}  # of row pointers, by the variables that point into each
        self.windows: dict[Node, tuple[Head, Term, Atom]] = {}  # loops around a counter; see `window`
        self.counters: dict[Node, Atom] = {}  # of the inner loops whose iterations are known ahead
        self.operations = self.steps = 0
        self._counters: tuple[Atom, ...] = ()
        self._conditions: tuple[Condition, ...] = ()
        self._doubts: tuple[Condition, ...] = ()  # one for each jump that may have been taken
        self._rank = 0
        self._results: list[
            list[tuple[tuple[Condition, ...], Value]]
        ] = []  # of each function that is running

    def is_boxed(self, variable: Variable) -> bool:
        """Whether a single value from outside is treated as an array of one."""
        if variable in self.names.inner or variable in self.private or variable.type.is_address:
            return False
        return variable in self.names.addressed or (
            variable.type.kind == "struct" and variable not in self.names.changes
        )

    def read_variable(self, variable: Variable, node: Node) -> Value:
        is_own = variable in self.names.inner or variable in self.private
        if variable.type.kind == "array":
            return Pointer(None if is_own else variable)
        if variable.type.kind == "pointer":
            at_start = Pointer(None if is_own else variable)
            found = self.values.get(variable, at_start if self.names.is_invariant(variable) else UNSET)
            if found is UNSET or variable in self.names.addressed:
                raise RefusedError(
                    f"the pointer '{variable.name}' is carried from one iteration to the next",
                    node,
                    "index its array with the counter",
                )
            return found
        if variable.type.kind != "int":
            return None
        if variable.constant is not None:
            return Term.of(int(variable.constant))
        if self.names.is_invariant(variable):
            return parameter(variable)
        return unknown() if variable in self.names.addressed else self.values.setdefault(variable, unknown())

    def term(self, node: Node) -> Term:
        found = self.value(node)
        return found if isinstance(found, Term) else unknown()

    def value(self, node: Node) -> Value:
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise RefusedError("it is too large to analyse")
        if node.kind == "call" and node.used_as.name == "int32" and (extreme := self.whole_extreme(node)):
            return extreme
        return self.converted(self.plain_value(node), node.type, node.used_as, node)

    def plain_value(self, node: Node) -> Value:
        variable = self.names.of(node)
        if variable and not self.is_boxed(variable):
            return self.read_variable(variable, node)
        if variable or node.kind in ("index", "member"):
            return self.load(node)
        if node.kind == "number":
            return Term.of(int(node.value or 0)) if node.type.kind == "int" else None
        if node.is_change:
            return self.change(node)
        if node.kind == "address":
            if node.type.target and node.type.target.kind == "array" and self.names.of(node.children[0]):
                raise RefusedError("it takes the address of a whole array", node)
            return self.place(node.children[0])
        if node.kind == "cast":
            return self.cast(node)
        if node.kind == "choice":
            return self.choice(node)
        if node.kind == "call" and node.function:
            return self.call(node, node.function)
        if node.fills_memory:
            return self.fill(node)
        if is_assertion(node):
            for test in asserted(node):
                self.condition(test)
            return None
        if node.operator in ("!", "&&", "||", "<", ">", "<=", ">=", "==", "!="):
            return chosen_term(self.condition(node), Term.of(1), Term())
        self.operations += 10 if node.kind == "call" else node.type.kind == "float"
        operands = [self.value(each) for each in node.children]
        if node.kind == "unary" and node.operator in "+-" and isinstance(operands[0], Term):
            return operands[0] * (1 if node.operator == "+" else -1)
        if node.kind == "binary":
            return (
                operands[1]
                if node.operator == ","
                else self.arithmetic(node.operator, operands[0], operands[1], node)
            )
        if any(isinstance(each, Pointer) for each in operands) and node.kind != "call":
            raise RefusedError("it stores a pointer", node)
        return None

    def place(self, node: Node) -> Pointer:
        if variable := self.names.of(node):
            return Pointer(variable if self.is_boxed(variable) else None)
        return self.place_behind(node)

    def place_behind(self, node: Node) -> Pointer:
        """Of an element or a member, even if it is taken as a variable."""
        if node.kind == "member":
            inner = node.children[0]
            if inner.kind not in ("index", "member", "name"):
                self.value(inner)
                return Pointer(None)
            outer = self.place(inner)
            return replace(outer, members=(*outer.members, node.name))
        if node.kind == "literal" and node.file.is_cpp:
            reason = "it binds a reference to a temporary, or to the result of ?:, std::max or the like"
            raise RefusedError(reason, node, "put the value in a variable first")
        base = self.value(node.children[0]) if node.kind == "index" else None
        if not isinstance(base, Pointer):
            raise RefusedError("it uses a pointer whose array is not known", node)
        index = node.children[1]
        return base.moved(self.ranges.subscript(self.term(index), index.used_as))

    def load(self, node: Node) -> Value:
        place = self.place(node)
        if not node.type.is_address:
            self.note(node, place, reads=True, writes=False)
            return None
        tables = place.array.type.layers[1:-1] if place.array else []
        is_table = 0 < len(tables) <= _MOST_TABLES and all(each.kind == "pointer" for each in tables)
        if node.type.kind == "pointer" and (place.members or not is_table):
            what = (
                "stored in a struct"
                if place.members
                else "from a table of its own, or one that mixes pointers and arrays"
            )
            raise RefusedError(f"it follows a pointer {what}", node, "keep the values in one flat array")
        return place if place.members else replace(place, subscripts=(*place.subscripts, Term()))

    def note(self, node: Node, place: Pointer, *, reads: bool, writes: bool) -> None:
        if writes:
            self.writing.update(
                each
                for each, value in self.values.items()
                if isinstance(value, Pointer) and value.array is place.array
            )
        if place.array:
            known = tuple(each for each in self._conditions if all(term.is_known for term in terms_in(each)))
            is_certain = not self._doubts and len(known) == len(self._conditions)
            where = (place.array, place.subscripts, place.members)
            guards, is_in_callee = self._doubts + self._conditions, bool(self._results)
            self.accesses.append(
                Access(node, *where, reads, writes, self._counters, known, is_certain, is_in_callee, guards)
            )

    def fill(self, call: Node) -> Value:
        """memset and memcpy count as loops over the elements, in a called function."""
        target, source, length = call.children
        size = self.term(length)
        if call.name == "memset":
            self.value(source)
        for given in (source, target)[call.name == "memset" :]:
            pointer = without_casts(given)
            place = self.plain_value(pointer)
            if not isinstance(place, Pointer):
                raise RefusedError("it uses a pointer whose array is not known", call)
            counters = []
            if place.members:
                member = pointer.children[0] if pointer.kind == "address" else pointer
                if member.kind != "member" or not 0 < (size.constant or 0) <= member.type.size:
                    raise RefusedError(
                        f"it calls {call.name} on more or less than a member of a struct", call
                    )
                place = place if size.constant == member.type.size else place.moved(unknown())
            elif place.array:
                counters = counters_over(size, pointer.type, call)
                place = place.moved(Term.of(counters[0]))
                place = replace(place, subscripts=(*place.subscripts, *map(Term.of, counters[1:])))
            outer, self._counters = self._counters, (*self._counters, *counters)
            self._results.append([])
            self.note(pointer, place, reads=given is source, writes=given is target)
            self._results.pop()
            self._counters = outer
        return None

    def change(self, node: Node) -> Value:
        target, variable = node.children[0], self.names.of(node.children[0])
        amount = Term.of(1) if node.kind == "step" else self.value(node.children[1])
        sign = node.operator[-1] if node.kind == "step" else node.operator[:-1]
        self.operations += bool(sign) and target.type.kind == "float"
        if not variable or self.is_boxed(variable):
            if target.type.kind == "pointer":
                raise RefusedError("it stores a pointer", node)
            self.note(target, self.place(target), reads=bool(sign), writes=True)
            return None if sign else amount
        old = self.read_variable(variable, node) if sign else None
        new = self.arithmetic(sign, old, amount, node) if sign else amount
        if sign and isinstance(new, Term):
            new = self.converted(new, type_worked_in(node), target.type, node)
        self.assign(variable, new, node)
        return old if node.operator.startswith("x") else new

    def assign(self, variable: Variable, value: Value, node: Node) -> None:
        if variable.type.kind == "pointer":
            if not isinstance(value, Pointer) or (
                not self._results and self.bases.setdefault(variable, value.array) is not value.array
            ):
                raise RefusedError(f"the pointer '{variable.name}' does not stay within one array", node)
            if any(each.kind == "pointer" for each in variable.type.layers[1:]):
                self.note_table(variable, value.array, node)
            self.values[variable] = value
        elif variable.type.kind == "int":
            self.values[variable] = (
                value if isinstance(value, Term) and variable.type.size >= 4 else unknown()
            )

    def note_table(self, pointer: Variable, table: Variable | None, node: Node) -> None:
        """A parameter that gets several tables stands for itself, and comes with the lengths of its rows."""
        if table and self.tables.setdefault(pointer, table) is table:
            return
        if not table or node.kind != "call" or pointer in self.names.changes:
            reason = f"'{pointer.name}' stands for several tables of row pointers, or for a local one"
            raise RefusedError(reason, node, "use a pointer for each")
        self.tables[pointer] = pointer

    def choice(self, node: Node) -> Value:
        test = self.condition(node.children[0])
        first, second = self.branches(test, *node.children[1:])
        return merged_value(test, first, second, node)

    def condition(self, node: Node) -> Condition:
        sign = node.operator if node.kind in ("binary", "unary") and not self.names.of(node) else ""
        if sign == "!":
            return "not", self.condition(node.children[0])
        if sign in ("&&", "||"):
            first, before = self.condition(node.children[0]), dict(self.values)
            with self.assuming(first if sign == "&&" else ("not", first)):
                second = self.condition(node.children[1])
            self.merge(("ge", unknown()), self.values, before, node)
            return ("and" if sign == "&&" else "or"), first, second
        is_comparison = sign in ("<", ">", "<=", ">=", "==", "!=")
        a, b = map(self.value, node.children) if is_comparison else (self.value(node), Term())
        if isinstance(a, Pointer) or isinstance(b, Pointer):
            raise RefusedError("it tests a pointer", node)
        if a is None or b is None:
            return "ge", unknown()
        if (of := (node.children[0] if is_comparison else node).used_as).is_unsigned:
            a, b = self.ranges.value(a, of), self.ranges.value(b, of)
        gaps = {"<": b - a - 1, "<=": b - a, ">": a - b - 1, ">=": a - b}
        return ("ge", gaps[sign]) if sign in gaps else equal(a, b) if sign == "==" else ("not", equal(a, b))

    def call(self, node: Node, function: Function) -> Value:
        parameters, given_nodes = self.names.structs.parameters(function), self.names.structs.arguments(node)
        arguments = [self.value(each) for each in given_nodes]
        if function.returns.is_address:
            what = "a pointer or a reference" if function.source.is_cpp else "a pointer"
            raise RefusedError(f"{function.name} returns {what}", node)
        self._results.append([])
        for variable, argument, given in zip(parameters, arguments, given_nodes, strict=True):
            self.converted(argument, given.used_as, variable.type, given)
            self.assign(variable, argument, node)
        outer = self._conditions, self._doubts
        seen = len(self.accesses)
        self.statement(function.body)
        self.accesses[seen:] = [replace(access, call=node) for access in self.accesses[seen:]]
        *earlier, (_, result) = self._results[-1] or [((), None)]
        for conditions, value in reversed(earlier):
            test = conditions[len(outer[0])] if len(conditions) > len(outer[0]) else ("ge", unknown())
            for each in conditions[len(outer[0]) + 1 :]:
                test = "and", test, each
            result = merged_value(test, value, result, node)
        self._results.pop()
        self._conditions, self._doubts = outer
        return result

    def cast(self, node: Node) -> Value:
        operand = node.children[0]
        if node.type.name == "int32" and operand.kind == "call" and (extreme := self.whole_extreme(operand)):
            return extreme
        rows = [[each.length for each in of.layers[1:-1]] for of in (operand.used_as, node.type)]
        if node.lengths or (node.type.is_address and rows[0] != rows[1]):
            raise RefusedError("it converts a pointer to one with rows of another length", node)
        return self.converted(self.value(operand), operand.used_as, node.type, node)

    def whole_extreme(self, node: Node) -> Term | None:
        """`fmax(i - 1, 0)`, which is exact for ints. Nothing is worked out unless it has that form."""
        if not _is_whole(node):
            return None
        if node.kind != "call":
            found = self.plain_value(node)
            return found if isinstance(found, Term) else unknown()
        a, b = (self.whole_extreme(operand) or Term() for operand in node.children)
        return chosen_term(("ge", a - b if node.name == "fmax" else b - a), a, b)

    def converted(self, value: Value, source: CType, target: CType, node: Node) -> Value:
        """A signed value is exact, and an unsigned one congruent; see `ranges`."""
        if source.is_address or target.is_address:
            check_alike(source, target, node)
            return value
        if not isinstance(value, Term) or target.kind != "int":
            return None
        if source.is_unsigned and source.size < target.size:
            value = self.ranges.value(value, source)
        if value.constant is not None:
            return self.ranges.value(value, target)
        if target.size < 4:
            return None
        is_narrowed = source.size > target.size or (source.size == target.size and source.is_unsigned)
        return self.ranges.value(value, target) if is_narrowed and not target.is_unsigned else value

    def arithmetic(self, sign: str, a: Value, b: Value, node: Node) -> Value:
        if isinstance(a, Pointer) or isinstance(b, Pointer):
            pointer, amount = (a, b) if isinstance(a, Pointer) else (b, a)
            if not isinstance(pointer, Pointer) or isinstance(amount, Pointer):
                return None
            of = next((each.used_as for each in node.children if each.type.is_number), INT)
            return pointer.moved(self.ranges.subscript(amount or unknown(), of) * (1 if sign == "+" else -1))
        of = type_worked_in(node)
        if node.type.kind != "int" or of.kind != "int":
            return None
        a, b = a or unknown(), b or unknown()
        if node.kind == "assign" and node.type.is_unsigned and node.type.size < of.size:
            a = self.ranges.value(a, node.type)
        if sign in ("/", "%", ">>") and of.is_unsigned:
            a, b = self.ranges.value(a, of), self.ranges.value(b, of)
        result = calculated(sign, a, b, of)
        return self.ranges.value(result, of) if result and sign == "<<" and not of.is_unsigned else result

    @contextmanager
    def assuming(self, *conditions: Condition) -> Iterator[None]:
        outer = self._conditions
        self._conditions += tuple(part for each in conditions for part in conjuncts(each))
        yield
        self._conditions = outer

    def branches(self, test: Condition, *arms: Node) -> tuple[Value, Value]:
        before, ends, results = self.values, [], []
        for arm, holds in zip((*arms, None), (test, ("not", test)), strict=False):
            self.values = dict(before)
            with self.assuming(holds):
                results.append(self.statement(arm) if arm else None)
            ends.append(self.values)
        self.merge(test, ends[0], ends[1], arms[0])
        return results[0], results[1]

    def merge(
        self, test: Condition, first: dict[Variable, Value], second: dict[Variable, Value], node: Node
    ) -> None:
        changed = {each for each in first.keys() & second.keys() if first[each] is not second[each]}
        self.values = {each: value for each, value in first.items() if each in second}
        self.values |= {each: merged_value(test, first[each], second[each], node) for each in changed}

    @abstractmethod
    def statement(self, node: Node) -> Value:
        """Goes through it. An expression gives its value."""


def _is_whole(node: Node) -> bool:
    if node.kind != "call":
        return node.type.name == "int32"
    return node.name in ("fmin", "fmax") and not node.function and all(map(_is_whole, node.children))
