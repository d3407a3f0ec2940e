"""Goes through a host function as if it ran with no arguments and no CUDA call failed.

A statement that starts a kernel or moves its data is drawn, and so are the loops, branches and functions
around it. Any other stays C++. The checks after CUDA's calls vanish, since their tests are then constant.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from mdd_gpu.cfront.cuda_files import CudaFile, body_of, is_users, reached_from
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.calls import Calls, is_substantial
from mdd_gpu.importer.cuda.declaring import Declarer, is_vector, parameter_type
from mdd_gpu.importer.cuda.flow import LOOPS, jumps
from mdd_gpu.importer.cuda.loops import Loops
from mdd_gpu.importer.cuda.model_types import ModelTypes, scalar_of
from mdd_gpu.importer.cuda.operands import Operands, stripped
from mdd_gpu.importer.cuda.sketch import Array, Local, Place, Sketch, UndrawableError, Value
from mdd_gpu.importer.cuda.source_text import SourceText
from mdd_gpu.importer.cuda.variables import FixedError, LeftToCppError, State
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ops.own_code.arguments import pointee
from mdd_gpu.support import lexer

_MOST_CALLS_DEEP = 8


def sketch_of(file: CudaFile, types: ModelTypes, function: Syntax) -> Sketch:
    left_to_cpp, fixed, text = set[int](), set[int](), SourceText(file)
    handovers: set[tuple[int, int]] = set()
    while True:
        walker = Walker(
            state := State(file, types, Sketch(file, function), left_to_cpp, fixed), text, handovers
        )
        try:
            walker.routine(function)
        except FixedError as change:
            fixed |= change.identities
        except LeftToCppError as change:
            if (handover := walker.handover(change.identity)) and handover not in handovers:
                handovers.add(handover)
            elif change.identity not in left_to_cpp:
                left_to_cpp.add(change.identity)
            else:
                variable = state.declarations[change.identity]
                raise UndrawableError(
                    variable, f"'{variable.name}' changes in ways that are not followed"
                ) from None
        else:
            state.sketch.steps = state.steps
            return state.sketch


class Walker:
    def __init__(self, state: State, text: SourceText, handovers: set[tuple[int, int]]) -> None:
        """`handovers` are statements, each with a variable that is left to C++ from there on."""
        self.state, self.text, self.handovers = state, text, handovers
        self._entered: list[tuple[Syntax, int, dict[int, Value]]] = []  # statements, their depths and values
        self.operands = Operands(state)
        self.calls = Calls(state, self.operands)
        self.declarer = Declarer(state, self.operands, self.calls, text)
        self.loops = Loops(self)
        self._frames: list[Syntax] = []
        self._taken_apart: set[tuple[str, int]] = set()  # where the statements start whose parts are walked

    # Functions

    def routine(self, function: Syntax) -> None:
        for taken in function.arguments:
            if function.name == "main":
                self.state.bind(taken, sketch.ONE if taken.type.is_integer else sketch.ARGUMENTS)
            elif data := pointee(taken.type):
                array = Array(taken.name, self.state.types.of(taken, data), None, "host", is_argument=True)
                self.state.bind(taken, self.state.array(array))
            elif scalar := parameter_type(taken.type):
                self.state.sketch.parameters[name := ex.Name(self.state.free_name(taken.name), scalar)] = None
                self.state.bind(taken, name)
            else:
                raise UndrawableError(taken, f"a routine cannot take '{taken.written_type} {taken.name}'")
        self._body(function, ends_program=function.name == "main")

    def _body(self, function: Syntax, *, ends_program: bool) -> Local | None:
        """Returns what holds its result, unless that is always 0."""
        body = body_of(function)
        assert body
        for error in self.state.file.errors_in(body):
            problem = UndrawableError(body, f"this could not be read: {error.message}")
            problem.place = error.location
            raise problem
        self.declarer.enter(body)
        self._frames.append(function)
        statements = body.children
        last = statements[-1] if statements else None
        has_ending = last is not None and (last.kind == "RETURN_STMT" or last.bare.name == "exit")
        result = None
        with self.state.block():
            self.sequence(
                statements[: len(statements) - has_ending],
                last.start.offset if last and has_ending else body.end.offset - 1,
            )
            if last and has_ending:
                result = self._ending(last, ends_program=ends_program or last.kind != "RETURN_STMT")
        self._frames.pop()
        return result

    def _ending(self, last: Syntax, *, ends_program: bool) -> Local | None:
        if not (values := last.children if last.kind == "RETURN_STMT" else last.bare.arguments):
            return None
        self.perform(values[0])
        if self.operands.constant(values[0]) is False:
            return None
        function, value = self._frames[-1], self.state.printed(values[0])
        if ends_program:
            failing = 'mdd_fail("the program ends with status %d", status_);'
            self.state.keep(last, f"if (const int status_ = {value}) {failing}", values)
            return None
        if len(self._frames) == 1 or not (scalar := scalar_of(function.result_type)):
            raise UndrawableError(last, f"'{function.name}' returns a value, which a routine cannot")
        result = self.state.made_up(last, f"{function.name}_result", scalar)
        self.state.keep(
            last, f"{result.name} = {value};", values, own={result.name: result}, written=[result.name]
        )
        return result

    def _drawn_function(self, node: Syntax) -> Syntax | None:
        function = node.target if node.kind == "CALL_EXPR" and not self.calls.handler(node) else None
        if not function or not is_users(function) or not (body := body_of(function)):
            return None
        return (function.definition or function) if any(map(is_substantial, reached_from(body))) else None

    def _inline(self, call: Syntax) -> None:
        function = self._drawn_function(call)
        assert function
        if function.kind != "FUNCTION_DECL":
            raise UndrawableError(call, f"'{function.name}' uses the device, and is a method or a lambda")
        if len(self._frames) > _MOST_CALLS_DEEP or any(
            frame.identity == function.identity for frame in self._frames
        ):
            raise UndrawableError(call, f"'{function.name}' uses the device, and calls itself")
        before = set(self.state.values)
        with self.state.block():
            for taken, given in zip(function.arguments, call.arguments, strict=False):
                is_lent = (
                    taken.type.category == "reference"
                    and taken.type.target
                    and not taken.type.target.is_const
                )
                if is_lent and isinstance(held := self.state.held_by(given.bare), Local):
                    self.state.bind(taken, held)
                elif is_lent and not is_vector(taken.type.target or taken.type):
                    if (
                        given.bare.target
                        and self.state.held_by(given.bare) is not None
                        and not pointee(given.type)
                    ):
                        raise LeftToCppError(given.bare.target)
                    raise UndrawableError(
                        given, f"'{function.name}' may change its argument '{self.state.printed(given)}'"
                    )
                elif (value := self.declarer.value_for(taken, given)) is not None:
                    self.state.bind(taken, value)
                else:
                    self.declarer.as_local(taken, given)
            self.state.results.pop(call.identity, None)
            if result := self._body(function, ends_program=False):
                self.state.results[call.identity] = result
        for identity in set(self.state.values) - before:
            if not self.state.declarations[identity].linkage:
                del self.state.values[identity]

    # Statements

    def sequence(self, statements: Sequence[Syntax], end: int) -> None:
        for position, statement in enumerate(statements):
            self.statement(
                statement, statements[position + 1].start.offset if statements[position + 1 :] else end
            )

    def is_drawn(self, node: Syntax) -> bool:
        return any(
            (self.calls.handler(inner) or self._drawn_function(inner) or self._is_status_check(inner))
            for inner in node.walk()
            if inner.kind == "CALL_EXPR" and inner.identity not in self.operands.done
        )

    def _is_status_check(self, call: Syntax) -> bool:
        """A function of the user's that is given a status which is known to be success."""
        statuses = (given for given in call.arguments if given.type.unqualified.startswith("cudaError"))
        is_known = any(self.operands.constant(given) is False for given in statuses)
        return is_known and call.type.category == "void" and call.target is not None and is_users(call.target)

    def statement(self, node: Syntax, limit: int) -> None:
        start = node.start.file, node.start.offset
        is_in_macro = start in self._taken_apart or limit <= node.start.offset
        text = None if is_in_macro else self.text.statement(node, limit, self._frames[-1].name)
        heading = [] if is_in_macro else self.text.heading(node)
        self.operands.done -= {inner.identity for inner in node.walk()}
        if self.is_drawn(node) and not is_in_macro:
            self.state.doc = "\n".join(line.lstrip("/ ") for line in heading if line.startswith("//"))
        text = text and "\n".join([*heading, text])
        self._taken_apart.add(start)
        self._hand_over(node)
        self._entered.append((node, self.state.depth, dict(self.state.values)))
        is_done = self._drawn(node, limit, text)
        if not is_in_macro:
            self._taken_apart.discard(start)
            self.state.doc = ""
        if not is_done:
            self._keep(node, text)
        self._entered.pop()

    def handover(self, variable: int) -> tuple[int, int] | None:
        """For one that has sized an array, and so has to be known up to the statement that changes it."""
        around = (entry for entry in reversed(self._entered) if entry[1] == self.state.depths.get(variable))
        statement, _, values = next(around, (None, 0, {}))
        lengths = (ex.parts_of(array.length) for array in self.state.sketch.arrays if array.length)
        has_sized = values.get(variable) in [part for parts in lengths for part in parts]
        return (statement.identity, variable) if statement and has_sized else None

    def _hand_over(self, statement: Syntax) -> None:
        for variable in sorted(variable for at, variable in self.handovers if at == statement.identity):
            if isinstance(value := self.state.values.get(variable), ex.Expr):
                local = self.state.local(self.state.declarations[variable])
                local.is_drawn = True
                self.state.add(sketch.Assign(statement, local, value))

    def _drawn(self, node: Syntax, limit: int, text: str | None) -> bool:
        if node.kind == "NULL_STMT":
            return True
        if node.kind == "DECL_STMT":
            was_drawn = self.perform(node)
            self.declarer.declare(node, None if was_drawn else text)
            return True
        if node.kind == "IF_STMT":
            return self._branch(node, limit)
        if not node.kind.endswith("_STMT"):
            return self.expression(node)
        if not self._touches_the_drawing(node):
            return False
        if node.kind == "COMPOUND_STMT":
            is_macro = bool(node.children) and node.children[0].start == node.start
            with nullcontext() if is_macro else self.state.block():
                self.sequence(node.children, node.end.offset - 1)
        elif node.kind in LOOPS:
            self.loops.draw(node, limit)
        else:
            raise UndrawableError(
                node, "of the statements that hold others, only for, while, do and if are drawn"
            )
        return True

    def _touches_the_drawing(self, node: Syntax) -> bool:
        return self.is_drawn(node) or self._uses_device_memory(node) or self._is_known_check(node)

    def _is_known_check(self, node: Syntax) -> bool:
        """Such as a macro that tests a status."""
        mentioned = self.state.mentioned(node)
        return any(
            isinstance(held, ex.Literal) and variable.type.unqualified.startswith("cudaError")
            for variable, held in mentioned
        )

    def _uses_device_memory(self, node: Syntax) -> bool:
        return any(
            isinstance(held, Place) and not held.array.on_host for _, held in self.state.mentioned(node)
        )

    def perform(self, node: Syntax) -> bool:
        """Sketches the CUDA calls in an expression, and tells whether there were any."""
        if node.identity in self.operands.done or node.kind == "CXX_UNARY_EXPR":
            return False
        if handler := self.calls.handler(node):
            handler(node)
        elif self._drawn_function(node):
            self._inline(node)
        elif node.kind == "LAMBDA_EXPR" and self.is_drawn(node):
            raise UndrawableError(node, "a lambda uses the device")
        else:
            return self._perform_parts(node)
        self.operands.done.add(node.identity)
        return True

    def _perform_parts(self, node: Syntax) -> bool:
        if not (node.sign in ("&&", "||") or node.kind == "CONDITIONAL_OPERATOR"):
            was_drawn = any([self.perform(child) for child in node.children])  # noqa: C419
            if was_drawn and node.sign == "=":
                self.declarer.assign(node)
            return was_drawn
        was_drawn, (first, *others) = self.perform(node.children[0]), node.children
        if any(map(self.is_drawn, others)):
            if (outcome := self.operands.constant(first)) is None:
                raise UndrawableError(
                    node, "whether this CUDA call is made is only known as it runs; use an if"
                )
            chosen = (
                [others[not outcome]]
                if len(others) == 2
                else others
                if outcome == (node.sign == "&&")
                else []
            )
            was_drawn |= any(map(self.perform, chosen))
        return was_drawn

    def expression(self, node: Syntax) -> bool:
        """Whether nothing of it is left for C++."""
        was_drawn, plain = self.perform(node), stripped(node)
        if plain.identity in self.operands.done or self._is_status_check(plain) or self._is_release(plain):
            return True
        if (
            plain.kind == "CONDITIONAL_OPERATOR"
            and (outcome := self.operands.constant(plain.children[0])) is not None
        ):
            return stripped(plain.children[1 if outcome else 2]).value is not None or self._refuse_rest(
                node, was_drawn
            )
        if any(inner.identity in self.state.results for inner in node.walk()):
            self.state.keep(node, f"{self.state.printed(node)};", [node])
            return True
        if was_drawn and plain.sign == "=" and self.operands.constant(plain.children[1]) is False:
            if isinstance(self.state.held_by(plain.children[0].bare), Local | None):
                self.state.keep(
                    node,
                    f"{self.state.printed(plain.children[0])} = {{}};",
                    plain.children[:1],
                    written=[plain.children[0].bare.name],
                )
            return True
        return self._refuse_rest(node, was_drawn) or self.declarer.assign(plain) or self._swap(plain)

    @staticmethod
    def _refuse_rest(node: Syntax, was_drawn: bool) -> bool:
        if was_drawn:
            raise UndrawableError(node, "this does more with the result of a CUDA call than to test it")
        return False

    def _is_release(self, node: Syntax) -> bool:
        is_freed = node.kind == "CXX_DELETE_EXPR" or (node.kind == "CALL_EXPR" and node.name == "free")
        held = self.state.held_by(stripped(node.children[-1])) if is_freed else None
        return isinstance(held, Place) or held is sketch.LOST

    def _swap(self, node: Syntax) -> bool:
        names = [given.bare for given in node.arguments] if node.name == "swap" else []
        held = [self.state.held_by(name) for name in names if name.type.category == "pointer"]
        if len(held) != 2 or not all(isinstance(value, Place) for value in held):
            return False
        self.state.values[names[0].variable], self.state.values[names[1].variable] = held[1], held[0]  # type: ignore[assignment]
        return True

    def _branch(self, node: Syntax, limit: int) -> bool:
        test, *sides = node.children
        if len(sides) > 2 or test.kind in ("VAR_DECL", "DECL_STMT"):
            return self._refuse_rest(node, self.is_drawn(node))
        limits = [*(side.start.offset for side in sides[1:]), limit]
        was_drawn = self.perform(test)
        if (outcome := self.operands.constant(test)) is not None:
            for side, end in list(zip(sides, limits, strict=True))[not outcome :][:1]:
                self.statement(side, end)
            return True
        has_result = any(inner.identity in self.state.results for inner in test.walk())
        if not (
            has_result or self._refuse_rest(node, was_drawn) or any(map(self._touches_the_drawing, sides))
        ):
            return False
        arms = [
            lambda side=side, end=end: self.statement(side, end)
            for side, end in zip(sides, limits, strict=True)
        ]
        self.branch(node, self.operands.number(test, "test"), *arms)
        return True

    def branch(self, node: Syntax, condition: ex.Expr, *arms: Callable[[], None]) -> None:
        doc, self.state.doc = self.state.doc, ""
        then_steps, else_steps = [*(self.loops.inside(node, arm) for arm in arms), []][:2]
        if then_steps or else_steps:
            self.state.add(sketch.Branch(node, condition, then_steps, else_steps, doc=doc))

    def _keep(self, node: Syntax, text: str | None) -> None:
        if text is None:
            raise UndrawableError(node, "a macro mixes this with CUDA's calls")
        has_lambda = any(inner.kind == "LAMBDA_EXPR" for inner in node.walk())
        for jump in jumps(node):
            if jump.kind != "RETURN_STMT" or self._frames[-1].name != "main" or has_lambda:
                raise UndrawableError(
                    jump, "this jump leaves steps out, which only an if can do in a routine"
                )
            text = _as_exit(jump, text)
        title = ""
        if self._uses_device_memory(node):
            title = next((inner.name for inner in node.walk() if inner.kind == "CALL_EXPR"), "on the device")
        elif culprit := next((inner for inner in reached_from(node) if is_substantial(inner)), None):
            raise UndrawableError(culprit, f"{culprit.name} is not among the calls that are drawn")
        self.state.keep(node, text, [node], title=title, is_verbatim=True)


def _as_exit(jump: Syntax, text: str) -> str:
    """With the next `return` of main as what ends a program from a task."""
    tokens = lexer.code_tokens(text)
    words = [token.text for token in tokens]
    if "return" not in words:
        raise UndrawableError(jump, "this return is in a macro")
    word, end = tokens[words.index("return")], tokens[words.index(";", words.index("return"))].start
    return f"{text[: word.start]}exit({text[word.end : end].strip()}){text[end:]}"
