"""Goes through the statements of a loop's body with symbolic values."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from mdd_gpu.importer.analysis.evaluation import Evaluation
from mdd_gpu.importer.analysis.liveness import is_live_after
from mdd_gpu.importer.analysis.loop_heads import Head, companions, read_head
from mdd_gpu.importer.analysis.statements import dead_arm
from mdd_gpu.importer.analysis.terms import (
    Atom,
    Term,
    unknown,
)
from mdd_gpu.importer.analysis.values import (
    Pointer,
    Value,
    conjuncts,
)
from mdd_gpu.importer.source.syntax import (
    INT,
    LOOPS,
    Node,
    RefusedError,
    Variable,
    jump_target,
)


class Execution(Evaluation):
    def head(self, loop: Node) -> Head:
        def value(node: Node, counter: Variable, standing: Term) -> Term:
            self.values[counter] = standing
            return self.term(node)

        return read_head(self.names, loop, value)

    def run(self, heads: Sequence[Head]) -> None:
        self._counters, self._rank = tuple(each.counter for each in heads), len(heads)
        self.values |= {each.variable: Term.of(each.counter) for each in heads}
        self.statement(heads[-1].body)

    def forget(self, statement: Node) -> None:
        """What a loop or a switch changes."""
        for variable, changes in self.names.changes.items():
            if variable in self.values and any(each.is_within(statement) for each in changes):
                old = self.values[variable]
                self.values[variable] = (
                    replace(old, subscripts=tuple(unknown() for _ in old.subscripts))
                    if isinstance(old, Pointer)
                    else unknown()
                )

    def statement(self, node: Node) -> Value:
        kind, inner = node.kind, node.children
        if node.parent and node is dead_arm(node.parent):
            return None
        if kind in ("block", "declarations"):
            self.block(inner)
        elif kind == "declare" and node.variable:
            self.values.pop(node.variable, None)
            if inner and node.variable.type.kind != "array":
                self.assign(node.variable, self.value(inner[0]), node)
            elif inner:
                self.value(inner[0])
        elif kind == "if":
            self.block([node])
        elif kind in (*LOOPS, "switch"):
            self.loop(node)
        elif kind in ("case", "default"):
            self.forget(next(each for each in node.ancestors() if each.kind == "switch"))
            self._doubts = (("ge", unknown()),)  # which it does not share with the other cases
            self.statement(inner[-1])
        elif kind == "return" and self._results:
            self._results[-1].append((self._conditions, self.value(inner[0]) if inner else None))
        elif kind not in ("break", "continue", "empty", "return"):
            return self.value(node)
        return None

    def block(self, statements: Sequence[Node]) -> None:
        """After `if (test) continue;` the rest of a block knows that the test has failed."""
        outer = self._conditions
        for node in statements:
            self._conditions = outer if node.kind in ("case", "default") else self._conditions
            if node.kind == "if":
                test = self.condition(node.children[0])
                self.branches(test, *node.children[1:])
                last = node.children[1].statements[-1:]
                if last and last[0].kind in ("break", "continue", "return"):
                    self._conditions += tuple(conjuncts(("not", test)))
                    if (
                        len(node.children[1].statements) == 1
                        and last[0].kind != "break"
                        and len(node.children) == 2
                        and self.is_outermost(node)
                    ):
                        continue
            else:
                self.statement(node)
            if any(_leaves(each, node) for each in node.walk()):
                self._doubts += (("ge", unknown()),)
        self._conditions = outer

    def is_outermost(self, node: Node) -> bool:
        """Whether the rest of its block is all that its jump skips."""
        owner = node.parent.parent if node.parent and node.parent.kind == "block" else node.parent
        return owner is None or (owner.kind in LOOPS and node.children[1].statements[0].kind == "continue")

    def window(self, head: Head) -> tuple[Term, Atom]:
        """A loop from `y - 1` to `y + 1` is taken as y plus a counter from -1 to 1, as a stencil needs it."""
        centre, first, step = head.first - head.first.offset, *head.loop.children[0:3:2]
        around = next(
            (each.variable for each in self._counters[: self._rank] if centre == Term.of(each)), None
        )
        if (
            self._results
            or not (around and self.names.program.visible(around.name, head.loop) is around)
            or (head.limit - centre).constant is None
            or head.step.constant != 1
            or head.variable.type.is_unsigned
            or (len(first.children) > 1 and first.operator != "=")
            or step.operator == ","
            or is_live_after(self.names.program, head.variable, head.loop)
        ):
            return Term(), head.counter
        offset = Variable(f"d{head.variable.name}", INT)
        counter = Atom("counter", offset, (head.first - centre, head.limit - centre, head.step))
        self.windows[head.loop] = head, centre, counter
        return centre, counter

    def loop(self, node: Node) -> None:
        outer = self._counters, self._doubts
        head = None
        if node.kind == "for":
            before, seen = dict(self.values), len(self.accesses)
            self.forget(node)
            with suppress(RefusedError):
                head = self.head(node)
            self.values = before
            del self.accesses[seen:]
            self.statement(node.children[0])
        at_start = dict(self.values)
        self.forget(node)
        arrays = {
            name: each.array
            for name, each in self.values.items()
            if isinstance(each, Pointer) and not (name.declaration and name.declaration.is_within(node))
            if name in self.names.changes
            and any(change.is_within(node) for change in self.names.changes[name])
        }
        body = node.children[0 if node.kind == "do" else -1]
        # Unsigned counters and steps that may be zero can do other things than a head says.
        is_simple = head and (not head.needs or (head.counter.direction > 0 and head.step.constant))
        if head and is_simple and self.ranges.ensure(each for each in head.needs if each.is_known):
            if node.children[2].kind != "empty":  # for what its test reads
                self.value(node.children[1])
            centre, counter = self.window(head)
            self._counters += (counter,)
            self.counters[node] = counter
            self.values[head.variable] = counted = centre + Term.of(counter)
            for variable, amount in companions(self.names, head).items():
                moved, start = (counted - head.first) * head.step * amount, at_start.get(variable)
                if start is not None:
                    self.values[variable] = (
                        start.moved(moved) if isinstance(start, Pointer) else start + moved
                    )
            if any(_leaves(each, body) and each.kind != "continue" for each in body.walk()):
                self._doubts += (("ge", unknown()),)
            with self.assuming(*[("ge", unknown())] * any(each.kind == "return" for each in body.walk())):
                self.statement(body)
            if node.children[2].operator == ",":
                self.value(node.children[2])
        else:
            with self.assuming(("ge", unknown())):
                for part in node.children[node.kind == "for" :]:
                    with self.assuming(
                        *[("ge", unknown())] * (part is not body)
                    ):  # which run in another order
                        self.statement(part)
                    self.forget(node)
        for name, value in self.values.items():
            if isinstance(value, Pointer) and arrays.get(name, value.array) is not value.array:
                raise RefusedError(f"the pointer '{name.name}' does not stay within one array", node)
        self.forget(node)
        self._counters, self._doubts = outer


def _leaves(jump: Node, statement: Node) -> bool:
    if jump.kind not in ("break", "continue"):
        return jump.kind == "return"
    target = jump_target(jump)
    return target is None or not target.is_within(statement)
