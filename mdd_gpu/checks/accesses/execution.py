"""Goes through a body once, for all threads together, and lists its accesses.

A `for` loop that counts up or down to a bound, and that nothing leaves early, is gone through for all values
of its counter at once. Any other loop is gone through for its first round, and for more only while its
condition is a constant. So every access that is listed happens, but not every one that happens is listed;
each place in the text is listed at least once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.accesses import terms
from mdd_gpu.checks.accesses.evaluation import ENDING, Evaluator, key_of, target_of
from mdd_gpu.checks.accesses.scenes import Scene
from mdd_gpu.checks.accesses.terms import Atom, Condition, Term, Test, both, either, negated
from mdd_gpu.checks.accesses.values import UNKNOWN, Array, Place, Space, Trace, Value

_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")
_LABELS = ("CASE_STMT", "DEFAULT_STMT")
_FOLLOWED = ("bool", "signed", "unsigned", "real", "pointer")
_MOST_ROUNDS, _MOST_STATEMENTS = 10, 300  # up to which loops are unrolled


def execute(root: Syntax, scene: Scene) -> Trace | None:
    """None if the body nests too deep."""
    try:
        executor = _Executor(root, scene)
        executor.run(root)
    except RecursionError:
        return None
    return executor.trace


class _Loop(NamedTuple):
    whole: Syntax
    test: Syntax
    step: Syntax | None
    body: Syntax


class _Counting(NamedTuple):
    name: Syntax
    start: Term
    value: Term
    rounds: Condition
    strided: tuple[Atom, ...]


class _Executor(Evaluator):
    statements = 0
    has_label = False  # from a label on, nothing is known about how the code is reached

    def jumps(self, node: Syntax) -> set[str]:
        """The ways to leave a statement other than by its end."""
        if node.kind == "RETURN_STMT":
            return {"fail" if self.ends_stream(node) else "return"}
        found = set[str]().union(*map(self.jumps, node.children)) if node.kind != "LAMBDA_EXPR" else set()
        if node.kind in ("GOTO_STMT", "INDIRECT_GOTO_STMT", "CXX_THROW_EXPR"):
            found.add("return")
        elif node.kind in ("BREAK_STMT", "CONTINUE_STMT"):
            found.add("break" if node.kind == "BREAK_STMT" else "continue")
        elif node.kind == "CALL_EXPR" and (node.name in ENDING or node.name == "__assert"):
            found.add("fail")
        elif node.kind in _LOOPS or node.kind == "SWITCH_STMT":
            found -= {"break", "continue"} if node.kind in _LOOPS else {"break"}
        return found

    def ends_stream(self, node: Syntax) -> bool:
        return self.scene.is_source and bool(node.children) and node.children[0].bare.value == 0

    @contextmanager
    def region(self, node: Syntax, *, is_sample: bool) -> Iterator[None]:
        """Around a statement that has its own flow of control. Afterwards, what it assigns is not known."""
        saved = self.outer, self.written, self.is_sample, self.counters, self.strided, self.lockstep
        going, jumps = self.going, self.jumps(node)
        passed = self.unknown_test()  # that nothing jumps out of it
        if jumps == {"fail"}:
            self.trace.fails = either(self.trace.fails, both(self.outer, going, negated(passed)))
        # A counted loop that can fail is not sure to get to any one of its rounds.
        inside = both(going, passed) if "fail" in jumps else going
        self.outer, self.going, self.is_sample = both(self.outer, inside), True, self.is_sample or is_sample
        yield
        self.outer, self.written, self.is_sample, self.counters, self.strided, self.lockstep = saved
        self.going = both(going, passed) if jumps else going
        self.forget(node)

    def skip(self, node: Syntax) -> None:
        if not node.children:
            return
        with self.region(node, is_sample=True):
            self.forget(node)
            self.outer = False
            for child in node.children:
                self.dropped(self.run(child))
        self.phase += 1

    def run(self, node: Syntax) -> Value:
        self.statements += 1
        if self.has_label:
            self.going, self.is_sample = False, True
        kind, children = node.kind, node.children
        if kind in ("COMPOUND_STMT", "DECL_STMT", "UNEXPOSED_STMT"):
            for child in children:
                self.run(child)
        elif kind == "VAR_DECL":
            self.declare(node)
        elif kind == "IF_STMT":
            self.branch(node)
        elif kind in ("FOR_STMT", "WHILE_STMT", "DO_STMT"):
            self.loop(node)
        elif kind == "SWITCH_STMT":
            self.switch(node)
        elif kind == "RETURN_STMT":
            self.leave(node)
        elif kind in ("BREAK_STMT", "CONTINUE_STMT", "GOTO_STMT", "INDIRECT_GOTO_STMT", "CXX_THROW_EXPR"):
            self.skip(node)
            self.going = False
        elif kind == "LABEL_STMT" or kind in _LABELS:
            self.has_label, self.going, self.written = True, False, frozenset()
            self.skip(node)
        else:
            return self.evaluate(node)
        return UNKNOWN

    def leave(self, node: Syntax) -> None:
        if node.children and self.scene.is_source:
            self.fork(self.test(node.children[0]), lambda: UNKNOWN, self.fail)
        elif node.children:
            self.dropped(self.value(node.children[0]))
        self.going = False

    def declare(self, node: Syntax) -> None:
        of, start = node.type, node.children[-1] if node.has_initializer else None
        is_local = node.storage in ("local", "register")
        value: Value
        if of.category == "reference" and start:
            is_converted = not start.bare.type.is_like(start.type)
            found = self.evaluate(start if is_converted else start.bare)
            value = found if isinstance(found, Place) else self.dropped(found)
        elif of.category in _FOLLOWED and is_local and node.variable not in self.lent:
            value = self.value(start) if start else UNKNOWN
        else:
            if start:
                self.dropped(self.value(start))
            is_known = of.category == "array" or of.category in _FOLLOWED or of.size > 0
            shape = (Term.of(of.elements),) if of.category == "array" else () if is_known else None
            space: Space = "shared" if node.storage == "shared" else "local" if is_local else "static"
            value = Place(Array(node.name, space, shape, of.rank < 2, node.variable))
        self.variables[node.variable] = value

    def head(self, parts: Sequence[Syntax]) -> int | None:
        """The position of the condition, which C++ has converted to bool."""
        found = (
            position
            for position, part in enumerate(parts)
            if part.type.category == "bool" and part.kind != "VAR_DECL" and target_of(part) is None
        )
        return next(found, None)

    def branch(self, node: Syntax) -> None:
        position = self.head(node.children[:-1])
        if position is None or len(node.children) - position > 3:
            self.skip(node)
            return
        for part in node.children[:position]:
            self.run(part)
        test, (first, *second) = self.test(node.children[position]), node.children[position + 1 :]
        for condition, arm in zip((test, negated(test)), (first, *second), strict=False):
            if any(inner.sign or inner.kind == "CALL_EXPR" for inner in arm.walk()):
                self.note_arms(node, condition)

        def run(arms: Sequence[Syntax]) -> Value:
            for arm in arms:
                self.run(arm)
            return UNKNOWN

        self.fork(test, lambda: run([first]), lambda: run(second))

    def switch(self, node: Syntax) -> None:
        """Which case is taken is not followed, only that one is."""
        statements: list[Syntax] = []
        for statement in node.children[-1].children:
            statements.append(statement)
            while statements[-1].kind in _LABELS:
                statements.append(statements[-1].children[-1])
        labels = [statement for statement in statements if statement.kind in _LABELS]
        if len(node.children) != 2 or node.children[1].kind != "COMPOUND_STMT":
            self.skip(node)
            return
        self.value(node.children[0])
        matches = {label: self.unknown_test() for label in labels if label.kind == "CASE_STMT"}
        with self.region(node, is_sample=False):
            self.going, written = False, self.written
            for statement in statements:
                if statement.kind in _LABELS:
                    self.going = either(
                        self.going, matches.get(statement) or both(*map(negated, matches.values()))
                    )
                    self.written = written
                    self.forget(node)
                else:
                    self.run(statement)

    def loop(self, node: Syntax) -> None:
        *head, body = node.children if node.kind != "DO_STMT" else node.children[::-1]
        position = self.head(head)
        if position is None or len(head) - position > 2 or any(part.kind == "VAR_DECL" for part in head):
            self.skip(node)
            return
        for part in head[:position]:
            self.run(part)
        loop = _Loop(node, head[position], head[-1] if position + 1 < len(head) else None, body)
        jumps = self.jumps(body)
        counting = self.counting(loop) if jumps <= {"continue", "fail"} else None
        phase = self.phase
        with self.region(node, is_sample=counting is None):
            if counting:
                self.count(loop, counting)
            else:
                self.unroll(loop, 1 if jumps else _MOST_ROUNDS)
        if self.phase != phase:
            self.phase += 1

    def unroll(self, loop: _Loop, most_rounds: int) -> None:
        for number in range(most_rounds):
            goes_on = self.test(loop.test) if number or loop.whole.kind != "DO_STMT" else True
            if number and (goes_on is not True or self.statements > _MOST_STATEMENTS):
                return
            self.outer = both(self.outer, goes_on)
            self.run(loop.body)
            if loop.step:
                self.evaluate(loop.step)
        if loop.whole.kind == "DO_STMT":
            self.test(loop.test)

    def count(self, loop: _Loop, counting: _Counting) -> None:
        self.forget(loop.body)
        self.variables[key_of(counting.name)] = counting.value
        self.outer = both(self.outer, counting.rounds)
        self.counters += ((counting.name.name, counting.value),)
        self.strided += counting.strided
        if self.scene.synchronizes and any(inner.kind == "CALL_EXPR" for inner in loop.body.walk()):
            self.lockstep = both(self.lockstep, terms.equal(counting.value, counting.start))
        self.run(loop.body)

    def counting(self, loop: _Loop) -> _Counting | None:
        """What the counter goes through, if only the step changes it and the condition only bounds it."""
        name = loop.step and target_of(loop.step)
        if not (loop.step and name and loop.step.sign in ("++", "--", "+=", "-=")):
            return None
        key, start = key_of(name), self.variables.get(key_of(name))
        changed = {key_of(target) for target in filter(None, map(target_of, loop.body.walk()))}
        in_head = (inner for part in (loop.test, *loop.step.children) for inner in part.walk())
        if not isinstance(start, Term) or key in changed or any(map(target_of, in_head)):
            return None
        if name.type.size < 4 or not start.is_affine:
            return None
        # The head is worked out on trial, with all that the body assigns taken as unknown.
        variables, accesses, arms = dict(self.variables), len(self.trace.accesses), len(self.trace.arms)
        self.forget(loop.body)
        self.forget(loop.step)
        amount = self.value(loop.step.children[1]) if len(loop.step.children) > 1 else terms.ONE
        found = None
        if isinstance(amount, Term):
            found = self.rounds(loop, name, start, amount if "+" in loop.step.sign else -amount)
        self.variables = variables
        del self.trace.accesses[accesses:], self.trace.arms[arms:]
        return found

    def rounds(self, loop: _Loop, name: Syntax, start: Term, step: Term) -> _Counting | None:
        label, size = f"{name.name}#{next(self.numbers)}", step.constant
        strided: tuple[Atom, ...] = ()
        begun: Condition = True
        if step == self.scene.stride and start == self.scene.axes[0].position.term and not self.strided:
            counter = terms.variable(label, is_natural=True)
            value, strided, size = counter.term, (counter,), 1
        elif size in (1, -1):
            counter = terms.variable(label, is_natural=size == 1 and terms.is_natural(start))
            value = counter.term
            begun = terms.at_least((value - start) * size, 0)
        elif size:
            counter = terms.variable(label, is_natural=True)
            value, size = start + counter.term * size, 1
        else:
            return None
        self.variables[key_of(name)] = value
        goes_on = self.test(loop.test)
        for bound in terms.conjuncts(goes_on):
            if not (isinstance(bound, Test) and isinstance(bound.subject, Term)):
                return None
            slope = terms.margin(bound).coefficient((counter,))
            if slope * size > 0 or counter in terms.atoms_in(terms.margin(bound) - counter.term * slope):
                return None
        return _Counting(name, start, value, both(begun, goes_on), strided)
