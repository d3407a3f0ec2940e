"""Works out the expressions of a body, and notes their accesses. `execution.py` adds the statements."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from mdd_gpu.cfront.builtins import groups
from mdd_gpu.cfront.library import FAIL, SYNCHRONIZING, THREAD_VARIABLES
from mdd_gpu.cfront.syntax import CASTS, Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.checks.accesses import terms
from mdd_gpu.checks.accesses.scenes import Scene
from mdd_gpu.checks.accesses.terms import ZERO, Atom, Condition, Junction, Term, Test, both, either, negated
from mdd_gpu.checks.accesses.values import (
    UNKNOWN,
    Access,
    Arm,
    Data,
    ItemsRead,
    Kind,
    Place,
    Pointer,
    Trace,
    Value,
    fitted,
    made_from,
)
from mdd_gpu.ir.expressions.nodes import COMPARISONS

ENDING = frozenset({FAIL, "exit", "abort", "__trap", "__assert_fail"})
_WARP_SIZE = 32
Key = str | int  # of a variable


def key_of(name: Syntax) -> Key:
    return name.name if name.origin == "scope" else name.variable


def target_of(node: Syntax) -> Syntax | None:
    """The name that an operator assigns to."""
    if node.kind != "COMPOUND_ASSIGNMENT_OPERATOR" and node.sign not in ("=", "++", "--"):
        return None
    target = node.children[0]
    while target.kind == "PAREN_EXPR":
        target = target.children[0]
    return target if target.kind == "DECL_REF_EXPR" else None


def _lent(root: Syntax) -> Iterator[Key]:
    """The variables that are used other than by reading or assigning them, and so can change unseen."""
    pending = [(root, False)]
    while pending:
        node, is_plain = pending.pop()
        if node.kind == "LAMBDA_EXPR":
            yield from (key_of(inner) for inner in node.walk() if inner.kind == "DECL_REF_EXPR")
        elif node.kind == "DECL_REF_EXPR" and not is_plain:
            yield key_of(node)
        elif node.kind in ("PAREN_EXPR", "CONDITIONAL_OPERATOR"):
            pending += ((child, is_plain) for child in node.children)
        else:
            is_read = node.kind in ("UNEXPOSED_EXPR", "CXX_UNARY_EXPR")
            is_assigned = target_of(node) is not None
            pending += ((child, is_read or (is_assigned and not n)) for n, child in enumerate(node.children))


class Evaluator:
    """The code at hand is sure to run where `outer` and `going` both hold; it may run elsewhere too.

    `outer` is what leads to the innermost branch or loop, and `going` that nothing in it has jumped.
    An integer, truth value or pointer that is only read and assigned is followed in `variables`. Any other
    variable is a place in memory.
    """

    def __init__(self, root: Syntax, scene: Scene) -> None:
        self.scene, self.trace = scene, Trace()
        self.outer: Condition = True
        self.going: Condition = True
        self.counters: tuple[tuple[str, Term], ...] = ()
        self.strided: tuple[Atom, ...] = ()
        self.phase = 0
        self.lockstep: Condition = True
        self.written: frozenset[Place] = frozenset()  # by this thread, on every path to here
        self.is_sample = False  # whether the variables hold only what one of several rounds sees
        self.numbers = itertools.count()
        self.lent = set(_lent(root))
        self.variables: dict[Key, Value] = dict(scene.scope)
        for name, value in scene.scope:
            if isinstance(value, Pointer) and name in self.lent:
                self.variables[name] = self.dropped(value)

    def skip(self, node: Syntax) -> None:
        """Goes through something that is not understood."""
        raise NotImplementedError

    def unknown_test(self) -> Test:
        return Test(f"#{next(self.numbers)}")

    def note(self, kind: Kind, place: Place, value: Value = UNKNOWN) -> None:
        if place.array.space in ("static", "local") and place.offset == ZERO:
            return
        is_own = place.offset is not None and not (self.is_sample and place.array.space != "element")
        wholes = (Place(place.array, place.offset, place.members[:n]) for n in range(len(place.members)))
        is_own = is_own and not self.written.isdisjoint([place, *wholes])
        self.trace.accesses.append(
            Access(
                kind,
                place,
                both(self.outer, self.going),
                self.counters,
                self.strided,
                self.phase,
                self.lockstep,
                kind != "writes" and not (is_own and kind != "escapes"),
                made_from(value).sources,
            )
        )
        if kind == "writes" and place.offset is not None:
            self.written |= {place}

    def dropped(self, value: Value) -> Data:
        """For a value that is not followed any further."""
        if isinstance(value, Pointer | Place):
            self.note("escapes", (value.place if isinstance(value, Pointer) else value).anywhere())
        return made_from(value)

    def fail(self) -> Value:
        self.trace.fails = either(self.trace.fails, both(self.outer, self.going))
        self.going = False
        return UNKNOWN

    def fork(self, test: Condition, first: Callable[[], Value], second: Callable[[], Value]) -> Value:
        outer, going, variables, written = self.outer, self.going, self.variables, self.written
        ends = []
        for condition, arm in ((test, first), (negated(test), second)):
            self.outer, self.going = both(outer, going, condition), True
            self.variables, self.written = dict(variables), written
            ends.append((arm(), self.going, self.variables, self.written))
        (a, a_goes, a_variables, a_written), (b, b_goes, b_variables, b_written) = ends
        self.outer, self.written = outer, a_written & b_written
        self.going = both(going, either(negated(test), a_goes), either(test, b_goes))
        chosen = test if a_goes is not False and b_goes is not False else a_goes is not False
        self.variables = {key: self.merged(chosen, a_variables[key], b_variables[key]) for key in variables}
        return self.merged(test, a, b)

    def merged(self, test: Condition, a: Value, b: Value) -> Value:
        if a == b:
            return a
        if isinstance(a, Term) and isinstance(b, Term):
            return terms.choice(test, a, b) or UNKNOWN
        if isinstance(test, bool) and not isinstance(b if test else a, Pointer | Place):
            return a if test else b
        self.dropped(a)
        self.dropped(b)
        return UNKNOWN

    def test(self, node: Syntax) -> Condition:
        return self.truth(self.value(node))

    def truth(self, value: Value) -> Condition:
        if isinstance(value, bool | Test | Junction):
            return value
        return negated(terms.equal(value, 0)) if isinstance(value, Term) else self.unknown_test()

    def value(self, node: Syntax) -> Value:
        """Of an expression whose place, if it has one, is read."""
        while node.kind == "PAREN_EXPR":
            node = node.children[0]
        if node.kind == "CONDITIONAL_OPERATOR":
            return self.conditional(node, self.value)
        found = self.evaluate(node)
        if not isinstance(found, Place):
            return found
        return Pointer(found) if node.type.category == "array" else self.load(found)

    def load(self, place: Place) -> Data:
        self.note("reads", place)
        return made_from(place.offset or UNKNOWN)

    def converted(self, value: Value, of: CType) -> Value:
        if of.category == "bool":
            return self.truth(value)
        if of.is_integer and isinstance(value, bool | Test | Junction):
            return terms.choice(value, terms.ONE, ZERO) or UNKNOWN
        if of.is_integer and isinstance(value, Term | ItemsRead):
            return fitted(value, of) if isinstance(value, Term) else value
        return value if isinstance(value, Pointer) and of.category == "pointer" else self.dropped(value)

    def evaluate(self, node: Syntax) -> Value:
        kind, children = node.kind, node.children
        if node.value is not None:
            is_number = isinstance(node.value, int)
            return self.converted(Term.of(int(node.value)), node.type) if is_number else UNKNOWN
        if kind == "UNEXPOSED_EXPR" and len(children) == 1:
            return self.converted(self.value(children[0]), node.type)
        if kind == "PAREN_EXPR":
            return self.evaluate(children[0])
        if kind in CASTS and children:
            found = self.evaluate(children[-1])
            return self.converted(
                Pointer(found.place.anywhere()) if isinstance(found, Pointer) else found, node.type
            )
        if kind == "DECL_REF_EXPR":
            return self.named(node)
        if kind == "ARRAY_SUBSCRIPT_EXPR":
            moved = self.moved(self.value(children[0]), self.value(children[1]), node.type.elements)
            return moved.place if isinstance(moved, Pointer) else UNKNOWN
        if kind == "MEMBER_REF_EXPR" and children:
            return self.member(node)
        if kind == "CONDITIONAL_OPERATOR":
            return self.conditional(node, lambda arm: self.dropped(self.evaluate(arm)))
        if kind == "CALL_EXPR":
            return self.call(node)
        if kind == "INIT_LIST_EXPR":
            return made_from(*(self.dropped(self.evaluate(child)) for child in children))
        if kind == "COMPOUND_ASSIGNMENT_OPERATOR" or node.sign in ("=", "++", "--"):
            return self.assignment(node)
        if node.sign:
            return self.unary(node) if len(children) == 1 else self.binary(node)
        self.skip(node)
        return UNKNOWN

    def named(self, node: Syntax) -> Value:
        if node.origin == "library" and node.name == "warpSize":
            return Term.of(_WARP_SIZE)
        found = self.variables.get(key_of(node), UNKNOWN)
        if isinstance(found, Pointer):
            return Pointer(replace(found.place, line=node.line, column=node.column))
        return replace(found, line=node.line, column=node.column) if isinstance(found, Place) else found

    def moved(self, pointer: Value, distance: Value, count: int) -> Value:
        """A pointer plus a number of objects, each of `count` elements."""
        if not isinstance(pointer, Pointer):
            return made_from(pointer, self.dropped(distance))
        place = pointer.place
        if place.offset is None or not isinstance(distance, Term):
            return Pointer(place.anywhere())
        if place.members:
            return Pointer(replace(place, inner=place.inner + distance * count))
        return Pointer(replace(place, offset=place.offset + distance * count))

    def member(self, node: Syntax) -> Value:
        owner = node.children[0].bare
        if owner.origin == "library" and owner.name in THREAD_VARIABLES:
            return self.scene.builtin(owner.name, node.name) if self.scene.unit == "thread" else UNKNOWN
        found = self.evaluate(node.children[0])
        place = found.place if isinstance(found, Pointer) else found
        if not isinstance(place, Place):
            return made_from(place)
        # The members of the elements of a member are not told apart.
        if place.inner != ZERO or (place.members and owner.kind != "MEMBER_REF_EXPR"):
            return place.anywhere()
        return replace(place, members=(*place.members, node.name))

    def conditional(self, node: Syntax, arm: Callable[[Syntax], Value]) -> Value:
        test, first, second = self.test(node.children[0]), *node.children[1:]
        self.note_arms(node, test, negated(test))
        return self.fork(test, lambda: arm(first), lambda: arm(second))

    def note_arms(self, node: Syntax, *conditions: Condition) -> None:
        if not self.is_sample:
            self.trace.arms += (Arm(condition, node.line, node.column) for condition in conditions)

    def assignment(self, node: Syntax) -> Value:
        given = self.value(node.children[1]) if len(node.children) > 1 else terms.ONE
        target = self.evaluate(node.children[0])
        if isinstance(target, Place):
            self.note("writes" if node.sign == "=" else "updates", target, self.dropped(given))
            return UNKNOWN
        name = target_of(node)
        if name is None or key_of(name) not in self.variables:
            self.forget(node)
            return self.dropped(given)
        if node.sign != "=":
            sign = node.sign[:-1]
            # Unlike a sum, a quotient depends on the type that it is worked out in.
            is_mixed = sign in ("/", "%") and node.type.category != node.children[1].type.category
            given = UNKNOWN if is_mixed else self.operation(sign, target, given, node.type)
        self.variables[key_of(name)] = given
        return target if node.is_postfix else given

    def forget(self, node: Syntax) -> None:
        """Stops following the variables that are assigned in a part of the body."""
        for name in filter(None, map(target_of, node.walk())):
            old = self.variables.get(key_of(name))
            if old is not None and not isinstance(old, Place):
                self.dropped(old)
                self.variables[key_of(name)] = UNKNOWN

    def unary(self, node: Syntax) -> Value:
        if node.sign == "address":
            found = self.evaluate(node.children[0])
            return Pointer(found) if isinstance(found, Place) else UNKNOWN
        found = self.value(node.children[0])
        if node.sign == "dereference":
            return found.place if isinstance(found, Pointer) else UNKNOWN
        if node.sign == "!":
            return negated(self.truth(found))
        if isinstance(found, Term):
            return fitted({"plus": found, "minus": -found, "~": -found - 1}[node.sign], node.type)
        return self.dropped(found)

    def binary(self, node: Syntax) -> Value:
        left, right = node.children
        if node.sign == ",":
            self.evaluate(left)
            return self.evaluate(right)
        if node.sign in ("&&", "||"):
            tests = [self.test(left)]

            def go_on() -> Value:
                tests.append(self.test(right))
                return UNKNOWN

            self.fork(tests[0] if node.sign == "&&" else negated(tests[0]), go_on, lambda: UNKNOWN)
            return terms.joined(node.sign == "&&", tests)
        a, b = self.value(left), self.value(right)
        if node.sign not in COMPARISONS:
            return self.operation(node.sign, a, b, node.type)
        if isinstance(a, ItemsRead) and a.wanted == b and node.sign in ("==", ">=", "!=", "<"):
            return a.is_complete if node.sign in ("==", ">=") else negated(a.is_complete)
        if isinstance(a, Term) and isinstance(b, Term):
            return terms.compared(node.sign, a, b)
        return self.unknown_test()

    def operation(self, sign: str, a: Value, b: Value, of: CType) -> Value:
        if of.category == "pointer":
            if sign == "-":
                return self.moved(a, -b if isinstance(b, Term) else b, of.elements)
            return self.moved(b, a, of.elements) if isinstance(b, Pointer) else self.moved(a, b, of.elements)
        if isinstance(a, Term) and isinstance(b, Term) and (result := terms.arithmetic(sign, a, b)):
            return self.converted(result, of)
        return made_from(a, b)

    def call(self, node: Syntax) -> Value:
        callee = node.callee
        if callee is None:
            return self.member_call(node)
        given = [self.evaluate(child) for child in node.children[1:]]
        is_library = callee.origin == "library"
        if is_library and (result := self.library_call(node, given)) is not None:
            return result
        result = made_from(*map(self.dropped, given))
        waits = callee.name in SYNCHRONIZING or (is_library and groups.PREFIX + callee.name in SYNCHRONIZING)
        if waits or (self.scene.synchronizes and not is_library):
            self.phase += 1
            return UNKNOWN
        return result

    def member_call(self, node: Syntax) -> Value:
        """A constructor, an operator, a method or a lambda."""
        children = node.children
        if node.name == "operator=" and len(children) == 3:
            given, target = self.value(children[2]), self.evaluate(children[0])
            if isinstance(target, Place):
                self.note("writes", target, given)
            return UNKNOWN
        is_copy = len(children) == 1 and node.type.is_like(children[0].type)
        if is_copy and children[0].kind != "MEMBER_REF_EXPR":
            return self.dropped(self.value(children[0]))
        for child in children:
            self.dropped(self.evaluate(child))
        self.phase += 1
        return UNKNOWN

    def library_call(self, node: Syntax, given: list[Value]) -> Value | None:
        """None if nothing is known about the function."""
        name, first = node.name, given[0] if given else UNKNOWN
        if name in ENDING or name == "__assert":
            holds = name == "__assert" and self.truth(first)
            self.fork(holds, lambda: UNKNOWN, self.fail)
            return UNKNOWN
        if name in ("min", "max") and node.type.is_integer:
            a, b = (self.converted(value, node.type) for value in given)
            return self.operation(name, a, b, node.type)
        if not isinstance(first, Pointer):
            return None
        if name == "__ldg" or name.startswith("atomic"):
            self.trace.intrinsics.append((name, first.place))
            if name == "__ldg":
                return self.load(first.place)
            self.note("atomic", first.place)
            return UNKNOWN
        if name in ("memset", "memcpy", "memmove") and len(given) == 3:
            self.dropped(given[1])
            self.fill(node, first.place, given[2], True)
            return UNKNOWN
        if name == "fread" and len(given) == 4 and isinstance(given[1], Term) and isinstance(given[2], Term):
            result = ItemsRead(given[2], self.unknown_test())
            self.fill(node, first.place, given[1] * given[2], result.is_complete)
            return result
        return None

    def fill(self, call: Syntax, start: Place, length: Value, condition: Condition) -> None:
        """Notes that a call writes so many bytes through its first argument, if a condition holds."""
        size = call.children[1].bare.type.element_size
        if not (isinstance(length, Term) and size and start.offset is not None and not start.members):
            self.note("writes", start.anywhere())
            return
        count, rest = length.split(Term.of(size))
        position = terms.variable(f"#{next(self.numbers)}", is_natural=True).term
        outer, written = self.outer, self.written
        self.outer = both(outer, condition, rest == ZERO, terms.less(position, count))
        self.note("writes", replace(start, offset=start.offset + position))
        self.outer, self.written = outer, written
