"""Finds the stretches of host code during which arrays stay on the device, and the guards that they need.

A stretch goes from the first launch of a block to its last, through all that these call. A statement in it
that may touch an array gets guards before it. One that cannot be guarded ends the stretch, and so does one
with memory that may be on the device when its life ends, unless the device can be told of that end.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from mdd_gpu.importer.analysis.teams import Teams
from mdd_gpu.importer.analysis.uses import has_cleanup
from mdd_gpu.importer.emit.offloads import Offload
from mdd_gpu.importer.residency.guards import EVERYTHING, Guards
from mdd_gpu.importer.residency.touching import Touching, is_lent_temporary
from mdd_gpu.importer.source.sources import Program
from mdd_gpu.importer.source.syntax import LOOPS, Function, Node, callees, jump_target

_LABELS = ("case", "default")


@dataclass(frozen=True)
class Insertion:
    """`copy` makes a memcpy that of the runtime, and `test` stands in a loop's test."""

    where: Literal["before", "after", "test", "copy"]
    node: Node
    text: str = ""


@dataclass
class Residency:
    stretches: list[Sequence[Node]] = field(default_factory=list)  # of neighbouring statements
    insertions: list[Insertion] = field(default_factory=list)


class _UnguardableError(Exception):
    pass


class ResidencyFinder:
    def __init__(self, program: Program, offloads: Mapping[Node, Offload], teams: Teams) -> None:
        self.program, self.offloads, self.teams = program, offloads, teams
        self.touching = Touching(program, offloads)
        self.launches, self.touches = self.touching.launches, self.touching.touches
        self._stretches: list[Sequence[Node]] = []
        self._plans: dict[Node, list[Insertion] | None] = {}
        # Unknown code might launch, or pass over the end of a stretch.
        self._may_run_unknown_code = not (
            program.symbols.catches
            or any("longjmp" in name for name in program.library_calls)
            or any(self.launches(each.body) for each in program.functions if each.is_addressed)
        )

    def find(self) -> Residency:
        for function in filter(_can_edit, self.program.functions):
            self._visit(function.body)
        needless = self._always_in_a_stretch()
        stretches = [each for each in self._stretches if self.program.function_of(each[0]) not in needless]
        insertions = (each for stretch in stretches for each in self._in_turn(stretch, outlive=True))
        return Residency(stretches, list(dict.fromkeys(insertions)))

    def _always_in_a_stretch(self) -> set[Function]:
        inside = {node for stretch in self._stretches for statement in stretch for node in statement.walk()}
        called = {each for stretch in self._stretches for statement in stretch for each in callees(statement)}
        inside.update(node for function in called for node in function.nodes)
        outside = {
            node.function for node in self.program.nodes() if node.kind == "call" and node not in inside
        }
        return {function for function in called if function not in outside and not function.is_addressed}

    def _visit(self, node: Node) -> None:
        if node in self.offloads or not self.launches(node):
            return
        for can_be, group in itertools.groupby(_runs(node), self._can_be_in_a_stretch):
            statements = list(group)
            active = [number for number, each in enumerate(statements) if self.launches(each)]
            if can_be and sum(map(self.launches, statements)) > 1:
                self._stretches.append(statements[active[0] : active[-1] + 1])
            else:
                for each in statements:
                    self._visit(each)

    def _can_be_in_a_stretch(self, node: Node) -> bool:
        leaves = any(
            each.kind in ("return", "label")
            or (each.kind in ("break", "continue", "case", "default") and not _stays_in(each, node))
            for each in node.walk()
        )
        return not leaves and _is_delimited(node) and self._plan(node) is not None

    # What a statement needs while arrays are on the device

    def _plan(self, node: Node) -> list[Insertion] | None:
        if node not in self._plans:
            self._plans[node] = None  # for a recursion
            try:
                if node.kind in _LABELS:  # a guard before one would be passed over
                    self._plans[node] = self._of_labelled(node.children[-1])
                elif self.touches(node):
                    self._plans[node] = (
                        self._around_launches(node) if self.launches(node) else self._on_host(node)
                    )
                else:
                    self._plans[node] = []
            except _UnguardableError:
                pass
        return self._plans[node]

    def _needs(self, node: Node) -> list[Insertion]:
        if (plan := self._plan(node)) is None:
            raise _UnguardableError
        return plan

    def _in_turn(self, statements: Sequence[Node], *, outlive: bool = False) -> list[Insertion]:
        """`outlive` says that their variables last longer than the stretch."""
        found: list[Insertion] = []
        is_home = False  # whether all has come back since the last launch
        for number, node in enumerate(statements):
            is_home &= not self.launches(node) and node.kind not in _LABELS
            if not is_home:
                found += self._needs(node)
                is_home = not self.launches(node) and Insertion("before", node, EVERYTHING) in self._needs(
                    node
                )
            if not outlive and (made := list(self._made_by(node))):
                is_at_risk = any(map(self.touching.fills_device, statements[number:]))
                found += (self._ending(node, each) for each in made if is_at_risk)
        return found

    def _made_by(self, node: Node, *, is_declared: bool = False) -> Iterator[Node]:
        """The variables and temporaries in it that a kernel may get, and that can last to its block's end."""
        if node.is_braced or node.kind in (*LOOPS, "if", "switch") or not self.touches(node):
            return
        if node.kind == "declare" and node.variable:
            is_declared = not node.variable.type.is_number
            is_made = not node.variable.is_lasting and self.touching.touches_itself(node)
        else:  # C++ ends a temporary with its expression, unless a variable refers to it
            is_made = is_lent_temporary(node) and self.touching.may_alias(node.type)
            is_made &= is_declared or not node.file.is_cpp
        if is_made:
            yield node
        for child in node.children:
            yield from self._made_by(child, is_declared=is_declared)

    def _ending(self, statement: Node, made: Node) -> Insertion:
        """The device must forget it when its block ends. That can only be said of a plain variable."""
        is_plain = made.kind == "declare" and made.parent is statement and statement.kind == "declarations"
        if not (is_plain and made.variable and _is_delimited(statement)):
            raise _UnguardableError
        if has_cleanup(self.program, made) or self.launches(statement):
            raise _UnguardableError
        return Insertion("after", statement, f"MDD_LOCAL({made.variable.name});")

    def _check_head(self, statement: Node, head: Sequence[Node]) -> None:
        """What the head of an if or a loop makes lasts through its body, and gets no `MDD_LOCAL`."""
        if any(any(self._made_by(part)) for part in head) and self.touching.fills_device(statement):
            raise _UnguardableError

    def _guards(self, statement: Node, parts: Sequence[Node]) -> list[str]:
        guards = Guards(self.touching, statement).before(parts) if any(map(self.touches, parts)) else []
        if EVERYTHING in guards and not self._may_run_unknown_code:
            raise _UnguardableError
        return guards

    def _before(self, statement: Node, parts: Sequence[Node]) -> list[Insertion]:
        guards = self._guards(statement, parts)
        if guards and not _is_delimited(statement):
            raise _UnguardableError
        return [Insertion("before", statement, "\n".join(guards))] if guards else []

    def _on_host(self, node: Node) -> list[Insertion]:
        """Guards go where they run least often: outside a loop, and inside an if."""
        if self.touching.can_copy_on_device(node):
            return [Insertion("copy", node)]
        if not node.pragmas and (node.is_braced or node.kind == "if"):
            try:
                return self._by_parts(node)
            except _UnguardableError:
                pass
        return self._before(node, [node])

    def _by_parts(self, node: Node) -> list[Insertion]:
        if node.kind == "block":
            return self._in_turn(node.children)
        test, *arms = node.children
        self._check_head(node, [test])
        first = self._of_expression(test) if self.launches(test) else self._before(node, [test])
        return [*first, *(each for arm in arms for each in self._needs(arm))]

    def _around_launches(self, node: Node) -> list[Insertion]:
        if self.touching.has_busy_clause(node):
            raise _UnguardableError
        if node.is_braced or node.kind == "if":
            return self._by_parts(node)
        if node.kind in LOOPS:
            return self._of_loop(node)
        if node.kind == "switch":
            return self._of_switch(node)
        if node.kind in ("block", "label"):
            raise _UnguardableError
        return self._of_expression(node, statement=node)

    def _of_switch(self, switch: Node) -> list[Insertion]:
        test, body = switch.children[0], switch.children[-1]
        labels = (node for node in body.walk() if node.kind in _LABELS and not _stays_in(node, body))
        if not body.is_braced or any(
            each.parent is not body and each.parent.kind not in _LABELS for each in labels if each.parent
        ):
            raise _UnguardableError
        self._check_head(switch, [test])
        inside = self._in_turn(body.children)
        if any(
            each.node.parent is body and each.node.kind == "declarations" and each.where == "after"
            for each in inside
        ):
            raise _UnguardableError  # a later label would jump past its MDD_LOCAL
        return [
            *(self._of_expression(test) if self.launches(test) else self._before(switch, [test])),
            *inside,
        ]

    def _of_labelled(self, statement: Node) -> list[Insertion]:
        if statement.kind == "declarations" and self.touches(statement):  # which braces would end
            raise _UnguardableError
        return self._needs(statement)

    def _of_loop(self, loop: Node) -> list[Insertion]:
        body = loop.children[0 if loop.kind == "do" else -1]
        test = loop.children[0 if loop.kind == "while" else 1]
        self._check_head(loop, [part for part in loop.children if part is not body])
        found = list(self._needs(body))
        for head in (each for each in loop.children if each is not body and self.touches(each)):
            if self.launches(head):
                found += self._of_expression(head)
            elif head is test and test.kind != "declarations" and start_of_test(loop) is not None:
                found += (Insertion("test", loop, guard) for guard in self._guards(test, [test]))
            elif loop.kind == "for" and head is loop.children[0]:
                found += self._before(loop, [head])
            else:
                raise _UnguardableError
        return found

    def _of_expression(self, node: Node, statement: Node | None = None) -> list[Insertion]:
        """A whole statement may also touch arrays in the arguments of its call, and store the result."""
        calls = [each for each in node.walk() if each.function and self.launches(each.function.body)]
        found = [each for call in calls if call.function for each in self._of_function(call.function)]
        others = [
            each for each in self.touching.culprits(node) if each not in calls or is_lent_temporary(each)
        ]
        if statement:
            others = [each for each in others if each.kind != "declare" or has_cleanup(self.program, each)]
        if not others:
            return found
        if not statement or len(calls) != 1 or any(map(is_lent_temporary, others)):
            raise _UnguardableError
        later = [each for each in others if not each.is_within(calls[0])]
        if later:
            is_store = statement.operator == "=" and later == statement.children[:1]
            text = Guards(self.touching, statement).after_storing(later[0]) if is_store else ""
            if not (text and _is_delimited(statement)) or statement.pragmas or self.teams.running(statement):
                raise _UnguardableError
            found.append(Insertion("after", statement, text))
        return [*self._before(statement, calls[0].children), *found]

    def _of_function(self, function: Function) -> list[Insertion]:
        takes_stack = any(node.kind == "call" and "alloca" in node.name for node in function.nodes)
        if takes_stack or self.touching.lends_a_parameter(function):
            raise _UnguardableError
        if self.touches(function.body) and not _can_edit(function):
            raise _UnguardableError
        return self._needs(function.body)


def _can_edit(function: Function) -> bool:
    return not (function.body.file.is_included or function.has_jumps)


def start_of_test(loop: Node) -> int | None:
    """In the text of a for or while loop, unless a macro makes its head."""
    file, index = loop.file, loop.file.token_index(loop.start)
    if (loop.kind, file.word(index), file.word(index + 1)) == ("while", "while", "("):
        return file.tokens[index + 2].start
    semicolons = file.semicolons(loop.start) if loop.kind == "for" and not loop.pragmas else []
    return file.tokens[file.token_index(semicolons[0]) + 1].start if len(semicolons) == 2 else None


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
