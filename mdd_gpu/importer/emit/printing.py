"""Prints a loop's body, and the functions that it calls, as bodies of a model."""

from __future__ import annotations

from collections.abc import Iterator

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.c_text import ARGUMENT, BINDING
from mdd_gpu.importer.analysis.statements import asserted, dead_arm, is_assertion
from mdd_gpu.importer.analysis.terms import Term, spelled
from mdd_gpu.importer.emit.comments import comment_lines, prose
from mdd_gpu.importer.emit.expressions import ExpressionPrinter
from mdd_gpu.importer.source.syntax import (
    INT,
    CType,
    Function,
    Node,
    RefusedError,
    Variable,
    jump_target,
)

_PAD = "    "
FAILED = Variable("failed_line", CType("pointer", "int32", 8, target=INT))  # of an assertion


class Printer(ExpressionPrinter):
    def function(self, function: Function) -> tuple[str, list[Variable]]:
        if function not in self.functions:
            own = Printer(self.nest, self.definitions, self.functions)
            declared = [own.parameter(each) for each in self.names.structs.parameters(function)]
            own.returns = function.returns
            lines = own.lines(function.body)
            outer = [each for each in own.scope.used if each not in self.names.inner]
            made = mm.Function(
                doc=prose(function.body.file.comments_before(function.start)),
                returns=""
                if function.returns.kind == "void"
                else self.definitions.type_name(function.returns),
                parameters=[*declared, *map(own.parameter, outer)],
                body="\n".join([*own.scope.constant_lines, *lines]),
            )
            self.functions[function] = self.definitions.function(function.name, made), outer
        return self.functions[function]

    def parameter(self, variable: Variable) -> mm.FunctionParameter:
        made = mm.FunctionParameter(
            name=self.scope.name(variable), type=self.definitions.type_name(variable.type.leaf)
        )
        if variable.type.is_address or self.nest.run.is_boxed(variable):
            is_written = variable in (FAILED, *self.nest.run.writing, *self.nest.run.private) or (
                variable in self.nest.arrays and self.nest.is_written(variable)
            )
            made.passing = (
                mm.Passing.WRITE if is_written and not variable.type.leaf.is_const else mm.Passing.READ
            )
        return made

    # Statements

    def lines(self, body: Node, since: int | None = None) -> list[str]:
        """Without the outer braces. `since` is where its comments begin."""
        self._position = body.start if since is None else since
        found: list[str] = []
        if body.parent and body is dead_arm(body.parent):
            self._position = max(self._position, body.file.statement_end(body.start))
            return ["// What stood here can never run."]
        for node in body.children if body.kind == "block" else [body]:
            self.add(found, node)
        if body.file.text[body.start] == "{" or since is not None:
            end = body.file.statement_end(body.start)
            self.add_comments(
                found, body, end if body.kind == "block" else (body.file.text + "\n").index("\n", end)
            )
        return found

    def add_comments(self, lines: list[str], node: Node, until: int) -> None:
        for comment in node.file.comments(self._position, until):
            first, *rest = comment_lines(comment)
            follows_code = node.file.text[node.file.line_start(comment.start) : comment.start].strip()
            if lines and follows_code and not rest and "//" not in lines[-1]:
                lines[-1] += f"  {first}"
            else:
                lines += [first, *rest]
        self._position = max(self._position, until)

    def add(self, lines: list[str], node: Node) -> None:
        self.add_comments(lines, node, node.start)
        if node not in self.dropped:
            lines += self.statement(node)

    def nested(self, head: str, body: Node) -> list[str]:
        inner = self.lines(body, self._position if body.kind == "block" else None)
        if (
            body.kind != "block"
            and len(inner) == 1
            and len(head + inner[0]) < 90
            and not inner[0].startswith("//")
            and body.kind not in ("if", "for", "while")
        ):
            return [f"{head} {inner[0]}"]
        return [f"{head} {{".lstrip(), *(_PAD + line for line in inner), "}"]

    def statement(self, node: Node) -> Iterator[str]:
        kind, inner = node.kind, node.children
        if node in self.rewritten:
            yield from self.rewritten[node]()
        elif node in self.nest.atomics:
            yield self.atomic(self.nest.atomics[node])
        elif is_assertion(node):
            yield from self.assertion(node)
        elif kind == "if" and len(inner) == 2 and dead_arm(node):
            self.lines(inner[1], self._position)  # which skips its comments
        elif kind == "declarations":
            yield from (f"{each};" for each in self.declarations(node))
        elif kind == "block":
            yield from self.nested("", node)
        elif kind == "if":
            yield from self.branches(node)
        elif self.spells_windows and node in self.nest.run.windows:
            yield from self.window(node)
        elif kind == "for":
            first = (
                self.declarations(inner[0]) if inner[0].kind == "declarations" else [self.optional(inner[0])]
            )
            if len(first) != 1:
                raise RefusedError("the head of a loop declares variables of several types", node)
            yield from self.nested(
                f"for ({first[0]}; {self.optional(inner[1])}; {self.optional(inner[2])})", inner[3]
            )
        elif kind in ("while", "switch"):
            yield from self.nested(f"{kind} ({self.test(inner[0])})", inner[1])
        elif kind == "do":
            *first, last = self.nested("do", inner[0])
            yield from (*first, f"{last} while ({self.test(inner[1])});")
        elif kind in ("case", "default"):
            if len(inner) > 2:
                raise RefusedError("a case has a range", node)
            yield f"case {self.text(inner[0])}:" if kind == "case" else "default:"
            yield from self.statement(inner[-1])
        elif kind == "continue" and self.leaves_by_return and jump_target(node) is self.nest.heads[-1].loop:
            yield "return;"
        elif kind in ("break", "continue", "return", "empty"):
            yield " ".join([kind.replace("empty", ""), *map(self.text, inner)]) + ";"
        else:
            yield f"{self.text(node)};"
            yield from (f"{each};" for each in self.marks.get(node, ()))

    def assertion(self, node: Node) -> list[str]:
        """OpenCL has no assert, so the host is told the line."""
        tests = " && ".join(self.text(test, BINDING["&&"]) for test in asserted(node))
        if not tests:
            return []
        of = self.returns
        result = "" if of.kind == "void" else " 0" if of.is_number else f" {self.type(of)}{{}}"
        noted = f"atomicMax({self.scope.name(FAILED)}, {node.line});"
        return [f"if (!({tests})) {{  // assert", _PAD + noted, f"{_PAD}return{result};", "}"]

    def window(self, loop: Node) -> list[str]:
        """With a counter of its own between constants, from which the checks read the neighbourhood."""
        head, centre, counter = self.nest.run.windows[loop]
        offset, (first, last, _) = spelled(Term.of(counter), self.scope.name), counter.operands
        was_used = self.scope.used.pop(head.variable, None)
        inner = self.lines(head.body, self._position if head.body.kind == "block" else None)
        if head.variable in self.scope.used:
            declared = f"const {self.type(head.variable.type)} " * (head.variable in self.names.inner)
            value = f"{spelled(centre, self.scope.name)} + {offset}"
            inner.insert(0, f"{declared}{self.scope.name(head.variable)} = {value};")
        self.scope.used |= {head.variable: was_used} if was_used else {}
        opening = f"for (int {offset} = {first.offset}; {offset} <= {last.offset}; {offset}++) {{"
        return [opening, *(_PAD + line for line in inner), "}"]

    def optional(self, node: Node) -> str:
        return "" if node.kind == "empty" else self.text(node)

    def test(self, node: Node) -> str:
        return self.text(node, ARGUMENT + 1)

    def branches(self, node: Node) -> list[str]:
        test, then, *otherwise = node.children
        head = f"if ({self.test(test)})"
        if not otherwise:
            return self.nested(head, then)
        first = [
            f"{head} {{",
            *(_PAD + line for line in self.lines(then, self._position if then.kind == "block" else None)),
        ]
        if (
            otherwise[0].kind == "if"
            and otherwise[0] not in self.nest.atomics
            and otherwise[0] not in self.dropped
            and otherwise[0] is not dead_arm(node)
        ):
            start, *rest = self.branches(otherwise[0])
            return [*first, f"}} else {start}", *rest]
        return [
            *first,
            "} else {",
            *(
                _PAD + line
                for line in self.lines(otherwise[0], self._position if otherwise[0].kind == "block" else None)
            ),
            "}",
        ]
