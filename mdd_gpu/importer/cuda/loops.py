"""Draws the loops of the host code, and the swaps that their pointers amount to."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mdd_gpu.cfront.effects import Uses
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.flow import counter_of, only_counts, statements_of
from mdd_gpu.importer.cuda.operands import UnknownError, count_of, plus
from mdd_gpu.importer.cuda.sketch import ONE, ZERO, Array, Local, Place, Step, UndrawableError, Value
from mdd_gpu.importer.cuda.variables import LeftToCppError
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import BOOL, INT64
from mdd_gpu.ops.launchers import formula

if TYPE_CHECKING:
    from mdd_gpu.importer.cuda.walking import Walker


class _Counting(NamedTuple):
    variable: Syntax
    start: ex.Expr
    stride: ex.Expr
    rounds: ex.Expr


class Loops:
    def __init__(self, walker: Walker) -> None:
        self.walker, self.state, self.operands = walker, walker.state, walker.operands

    def draw(self, node: Syntax, limit: int) -> None:
        is_last = node.kind == "DO_STMT"
        body = node.children[0 if is_last else -1]
        if is_last and self.operands.constant(node.children[1]) is False:  # as in a macro
            self.walker.statement(body, limit)
            return
        doc, self.state.doc, loop = self.state.doc, "", sketch.Loop(node, [])
        with self.state.block():
            if counting := self._counting(node):
                self._counted(loop, counting, body, limit)
            else:
                self._tested(loop, body, limit)
        if loop.steps:
            loop.doc = doc
            self.state.add(loop)

    def _counting(self, node: Syntax) -> _Counting | None:
        if not (counter := counter_of(node)):
            return None
        (variable, first), (_, test, step, body) = counter, node.children
        is_about = [
            part.children and part.children[0].bare.variable == variable.identity for part in (test, step)
        ]
        if not (
            all(is_about)
            and test.sign in ("<", "<=")
            and step.sign in ("++", "+=")
            and variable.type.is_integer
        ):
            return None
        if Uses([body]).on(variable).may_write or not (
            variable.owner and only_counts(variable.owner, variable)
        ):
            return None
        try:
            start, bound = self.operands.known(first), self.operands.known(test.children[1])
            stride = self.operands.known(step.children[1]) if step.sign == "+=" else ONE
        except UnknownError:
            return None
        if any(ex.type_of(part).category != "int" for part in (start, bound, stride)):
            return None
        return _Counting(
            variable, start, stride, count_of(start, bound, stride, is_inclusive=test.sign == "<=")
        )

    def _counted(self, loop: sketch.Loop, counting: _Counting, body: Syntax, limit: int) -> None:
        variable, outer = counting.variable, self.state.values.get(counting.variable.identity, sketch.UNSET)
        is_plain = (counting.start, counting.stride) == (ZERO, ONE)
        loop.count, loop.counter = (
            counting.rounds,
            self.state.free_name(variable.name if is_plain else "turn"),
        )
        turns = formula("turn * stride", turn=ex.Name(loop.counter, INT64), stride=counting.stride)
        self.state.bind(variable, plus(counting.start, turns))
        loop.steps = self.inside(
            loop.node, lambda: self._rounds(loop, *statements_of(body, limit), lambda: None)
        )
        self.state.bind(variable, outer)

    def _tested(self, loop: sketch.Loop, body: Syntax, limit: int) -> None:
        node, step = loop.node, None
        if node.kind == "FOR_STMT":
            if (counter := counter_of(node)) and isinstance(
                held := self.state.values.get(counter[0].identity), Local
            ):
                held.only_counts = False
            if len(node.children) != 4:
                raise UndrawableError(
                    node, "this for loop leaves out a part of its head; write it with while"
                )
            first, test, step, _ = node.children
            self._in_head(first)
        else:
            test = node.children[node.kind == "DO_STMT"]
        if self.walker.is_drawn(test):
            raise UndrawableError(test, "the test of this loop calls CUDA")
        going = self.state.made_up(node, "goes_on", BOOL)
        known = self._known_test(test) if node.kind != "DO_STMT" else None

        def test_again() -> None:
            if not known:
                going.is_drawn = True
                self.state.keep(
                    test,
                    f"{going.name} = {self.state.printed(test)};",
                    [test],
                    own={going.name: going},
                    written=[going.name],
                )

        def end_of_round() -> None:
            if step:
                self._in_head(step)
            test_again()

        flag = ex.Name(going.name, BOOL, is_buffer=True)
        if node.kind == "DO_STMT":
            self.state.add(sketch.Assign(node, going, ex.Literal(True)))
        else:
            test_again()
        loop.condition = known or flag
        loop.steps = self.inside(node, lambda: self._rounds(loop, *statements_of(body, limit), end_of_round))

    def _known_test(self, test: Syntax) -> ex.Expr | None:
        try:
            self.operands.known(test, carries=True)
        except UnknownError:
            return None
        return self.operands.number(test)

    def _in_head(self, part: Syntax) -> None:
        if part.kind == "DECL_STMT":
            self.walker.declarer.declare(part, None)
        elif not self.walker.expression(part):
            self.state.keep(part, f"{self.state.printed(part)};", [part])

    def _rounds(
        self, loop: sketch.Loop, statements: Sequence[Syntax], limit: int, finish: Callable[[], None]
    ) -> None:
        """What follows `if (...) { ...; break; }` becomes its else."""
        leaving = next((n for n, statement in enumerate(statements) if self._leaves(statement)), None)
        if leaving is None:
            self.walker.sequence(statements, limit)
            finish()
            return
        node = statements[leaving]
        self.walker.sequence(statements[:leaving], node.start.offset)
        if not loop.until:
            done = self.state.made_up(node, "is_done", BOOL)
            done.is_drawn, loop.until = True, ex.Name(done.name, BOOL, is_buffer=True)
            self.state.steps.insert(0, sketch.Assign(node, done, ex.Literal(False)))
        flag = next(
            local for local in self.state.sketch.locals if ex.Name(local.name, BOOL, True) == loop.until
        )
        *before, last = statements_of(node.children[1], limit)[0]

        def leave() -> None:
            self.walker.sequence(before, last.start.offset)
            self.state.add(sketch.Assign(last, flag, ex.Literal(True)))

        test = self.operands.number(node.children[0], "test")
        self.walker.branch(
            node, test, leave, lambda: self._rounds(loop, statements[leaving + 1 :], limit, finish)
        )

    @staticmethod
    def _leaves(statement: Syntax) -> bool:
        if statement.kind != "IF_STMT" or len(statement.children) != 2:
            return False
        return [last.kind for last in statements_of(statement.children[1], 0)[0][-1:]] == ["BREAK_STMT"]

    def inside(self, node: Syntax, walk: Callable[[], None]) -> list[Step]:
        """The steps of a loop or of one side of a branch, after which the variables hold what they did."""
        state, before, used_before = self.state, dict(self.state.values), self.state.used
        state.used = set()
        with state.nested() as steps, state.block():
            walk()
            changed = {
                key: state.values[key]
                for key, value in before.items()
                if state.values.get(key, value) != value
            }
            moves = self._moves(node, before, changed)
            for first, second in _swaps(moves):
                state.add(sketch.Swap(node, first, second))
        for key, value in before.items():
            is_stale = isinstance(value, Place) and value.array in moves and key not in changed
            if is_stale and key in state.used:
                raise UndrawableError(node, f"'{state.declarations[key].name}' {sketch.LOST.what}")
            if key in changed and isinstance(changed[key], Local):  # an event that was first recorded in here
                continue
            is_spent = key in changed and not isinstance(value, Place) and isinstance(changed[key], Place)
            state.values[key] = sketch.LOST if is_stale or is_spent else value
        state.used |= used_before
        return steps

    def _moves(self, node: Syntax, before: dict[int, Value], changed: dict[int, Value]) -> dict[Array, Array]:
        """For each array, the one whose contents it has to get."""
        moves: dict[Array, Array] = {}
        for key, now in changed.items():
            old, variable = before[key], self.state.declarations[key]
            if isinstance(old, Place) and isinstance(now, Place):
                _make_room(old.array, now.array)
                is_alike = old.array.type is now.array.type and old.array.length == now.array.length
                if (
                    not is_alike
                    or {old.offset, now.offset} != {ZERO}
                    or moves.setdefault(old.array, now.array) is not now.array
                ):
                    raise UndrawableError(
                        node, f"'{variable.name}' moves on in here, and not by a swap of like arrays"
                    )
            elif isinstance(old, Place):
                raise UndrawableError(node, f"'{variable.name}' stops pointing to its array in here")
            elif not isinstance(now, Place | Local) and not variable.type.unqualified.startswith("cudaError"):
                raise LeftToCppError(variable)
        if set(moves) != set(moves.values()):
            raise UndrawableError(node, "the pointers that change in here do not only change places")
        return moves


def _make_room(first: Array, second: Array) -> None:
    """Swapped buffers have one length. On the device, more than was asked for does no harm."""
    if (
        first.memory == second.memory == "device"
        and first.length
        and second.length
        and first.length != second.length
    ):
        first.length = second.length = formula("max(a, b)", a=first.length, b=second.length)


def _swaps(moves: dict[Array, Array]) -> Iterator[tuple[Array, Array]]:
    holds = {array: array for array in moves}
    for array, wanted in moves.items():
        other = next(holder for holder, contents in holds.items() if contents is wanted)
        if other is not array:
            yield array, other
            holds[array], holds[other] = wanted, holds[array]
