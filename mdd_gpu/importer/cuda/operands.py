"""Gives the model's expression for a number, a dim3 or an address of the host code, where there is one."""

from __future__ import annotations

import re

from mdd_gpu.cfront.cuda_files import is_users
from mdd_gpu.cfront.effects import Uses
from mdd_gpu.cfront.syntax import CASTS, Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.model_types import scalar_of
from mdd_gpu.importer.cuda.sketch import ONE, ZERO, Local, Place, Shape, UndrawableError
from mdd_gpu.importer.cuda.variables import State
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.expressions.code import truth
from mdd_gpu.ir.expressions.nodes import COMPARISONS, PRECEDENCE
from mdd_gpu.ir.types import BOOL, INT64
from mdd_gpu.ops.launchers import formula

_EXACT = re.compile(r"f?(min|max)f?|(ceil|floor)f?")  # library functions that a model's expressions have
_NULLS = ("CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR")


class UnknownError(Exception):
    """Only C++ can work it out."""


def stripped(node: Syntax) -> Syntax:
    """Without parentheses and casts."""
    while (node := node.bare).kind in CASTS and node.children:
        node = node.children[-1]
    return node


def is_null(node: Syntax) -> bool:
    return stripped(node).kind in _NULLS or stripped(node).value == 0


def is_shape(of: CType) -> bool:
    return of.unqualified == "dim3"


def plus(a: ex.Expr, b: ex.Expr) -> ex.Expr:
    return a if b == ZERO else b if a == ZERO else formula("a + b", a=a, b=b)


def divided(size: ex.Expr, by: int) -> ex.Expr:
    """With the factor taken out, if it has that."""

    def exactly(part: ex.Expr) -> ex.Expr | None:
        if isinstance(part, ex.Literal):
            return ex.Literal(int(part.value) // by) if part.value % by == 0 else None
        if not isinstance(part, ex.Operation) or len(part.operands) != 2:
            return None
        (a, b), (left, right) = part.operands, map(exactly, part.operands)
        if part.operator == "*" and (left or right):
            return ex.product(factor for factor in ((a, right) if right else (left or a, b)) if factor != ONE)
        return (
            ex.Operation(part.operator, (left, right)) if part.operator in "+-" and left and right else None
        )

    return size if by == 1 else exactly(size) or formula("ceil_div(size, by)", size=size, by=by)


class Operands:
    def __init__(self, state: State) -> None:
        self.state = state
        self.done: set[int] = set()  # the calls that have been sketched. They have succeeded
        self._in_file: Uses | None = None

    def number(self, node: Syntax, wanted: str = "value") -> ex.Expr:
        """If need be, C++ works it out first."""
        try:
            expression = self.known(node, carries=True)
        except UnknownError:
            return self.from_cpp(node, self.state.printed(node), node.type, wanted)
        for local in self.state.sketch.locals:
            local.is_drawn |= any(
                name.is_buffer and name.name == local.name for name in ex.names_in(expression)
            )
        return expression

    def from_cpp(self, node: Syntax, text: str, of: CType, wanted: str) -> ex.Expr:
        if not (scalar := scalar_of(of)):
            raise UndrawableError(node, f"a model has no value of the type '{of.spelling}'")
        local = self.state.made_up(node, f"{wanted}_now", scalar)
        local.is_drawn = True
        self.state.keep(
            node, f"{local.name} = {text};", [node], own={local.name: local}, written=[local.name]
        )
        return ex.Name(local.name, scalar, is_buffer=True)

    def known(self, node: Syntax, *, carries: bool = False) -> ex.Expr:
        """With `carries`, it may use the variables that buffers carry."""
        try:
            return ex.simplify(self._translated(node, carries))
        except ex.ExpressionError:
            raise UnknownError from None

    def constant(self, node: Syntax) -> bool | None:
        """The outcome of a test, if that is always the same."""
        try:
            found = self.known(node)
        except UnknownError:
            return None
        return bool(found.value) if isinstance(found, ex.Literal) else None

    def _translated(self, node: Syntax, carries: bool) -> ex.Expr:
        children, kind = node.children, node.kind
        if result := self.state.results.get(node.identity):
            if not (carries and result.scalar):
                raise UnknownError
            return ex.Name(result.name, result.scalar, is_buffer=True)
        if node.identity in self.done:
            return ZERO
        if node.type.category == "pointer" or kind in _NULLS:  # as a truth value
            return self._is_set(node)
        if kind == "UNEXPOSED_EXPR" and not children and node.constant is not None:  # a default argument
            return ex.Literal(node.constant)
        if node.value is not None:
            return ex.Literal(bool(node.value) if node.type.category == "bool" else node.value)
        if kind == "DECL_REF_EXPR":
            return self._named(node, carries)
        if kind == "MEMBER_REF_EXPR" and children and is_shape(children[0].type):
            return getattr(self.shape(children[0], is_strict=True), node.name)  # type: ignore[no-any-return]
        if kind in ("UNEXPOSED_EXPR", "PAREN_EXPR", *CASTS) and children:
            return self._converted(self._translated(children[-1], carries), children[-1].type, node.type)
        if kind == "CALL_EXPR":
            return self._called(node, carries)
        if node.sign == "=" and children[1].bare.identity in self.done - self.state.results.keys():
            return ZERO
        if node.sign in ("&&", "||") or kind == "CONDITIONAL_OPERATOR":
            first = self.constant(children[0])
            if first is not None and kind == "CONDITIONAL_OPERATOR":
                return self._translated(children[1 if first else 2], carries)
            if first is (node.sign == "||"):
                return ex.Literal(first)
        sign = {"minus": "-", "": "?" * (kind == "CONDITIONAL_OPERATOR")}.get(node.sign, node.sign)
        if sign not in (*PRECEDENCE, "!") or (sign != "!" and self._compares_places(node)):
            raise UnknownError
        return self._as_in_c(
            ex.Operation(sign, tuple(self._translated(child, carries) for child in children)), node
        )

    def _is_set(self, pointer: Syntax) -> ex.Expr:
        if is_null(pointer) or self.state.held_by(stripped(pointer)) is sketch.NULL:
            return ex.Literal(False)
        if not self.place(pointer):
            raise UnknownError
        return ex.Literal(True)

    @staticmethod
    def _compares_places(node: Syntax) -> bool:
        pointers = [child for child in node.children if child.type.category == "pointer"]
        is_test = node.sign in ("==", "!=") and any(map(is_null, node.children))
        return bool(pointers) and not is_test

    def _named(self, node: Syntax, carries: bool) -> ex.Expr:
        held, variable = self.state.held_by(node), node.target
        if isinstance(held, ex.Expr):
            return held
        if isinstance(held, Local) and held.scalar and carries:
            return ex.Name(held.name, held.scalar, is_buffer=True)
        if held is None and variable and variable.constant is not None and variable.linkage:
            self._in_file = self._in_file or Uses(self.state.file.declarations)
            if variable.type.is_const or not self._in_file.on(variable).may_write:
                return ex.Literal(variable.constant)
        raise UnknownError

    def _called(self, node: Syntax, carries: bool) -> ex.Expr:
        function, arguments = node.target, node.arguments
        if function and function.kind == "CXX_METHOD" and node.name == "size" and node.children[0].children:
            place = self.state.held_by(node.children[0].children[0].bare)
            if isinstance(place, Place) and place.array.length:
                return place.array.length
        if not function or function.kind != "FUNCTION_DECL":
            raise UnknownError
        if not is_users(function) and (match := _EXACT.fullmatch(node.name)):
            operands = tuple(self._translated(argument, carries) for argument in arguments)
            return ex.Apply(match[1] or match[2], operands)
        # A function that only returns an expression, as iDivUp does.
        definition = function.definition
        statements = definition.children[-1].children if definition and is_users(definition) else []
        if (
            not definition
            or len(statements) != 1
            or statements[0].kind != "RETURN_STMT"
            or not statements[0].children
        ):
            raise UnknownError
        if any(taken.identity in self.state.values for taken in definition.arguments):  # recursion
            raise UnknownError
        given = [self._translated(argument, carries) for argument in arguments]
        outer = self.state.values
        self.state.values = outer | dict(
            zip((taken.identity for taken in definition.arguments), given, strict=False)
        )
        try:
            return self._translated(statements[0].children[0], carries)
        finally:
            self.state.values = outer

    def _converted(self, value: ex.Expr, source: CType, to: CType) -> ex.Expr:
        scalar, now = scalar_of(to), ex.type_of(value)
        if not scalar or (scalar.name not in ex.CASTS and scalar is not BOOL):
            raise UnknownError
        if scalar is BOOL:
            return truth(value)
        if source.unqualified == to.unqualified:
            return value
        if scalar.category == "int" and now.category == "int":
            return self._fitting(value, to, can_wrap=to.size < min(source.size, 4))
        return ex.Apply(scalar.name if scalar.category == "float" else INT64.name, (value,))

    def _as_in_c(self, operation: ex.Operation, node: Syntax) -> ex.Expr:
        """The model works in int64 and float64. A float64 that is rounded once more is what float gives."""
        if operation.operator in (*COMPARISONS, "!", "&&", "||"):
            return operation
        if node.type.category == "real":
            return ex.Apply("float32", (operation,)) if node.type.size == 4 else operation
        is_risky = (
            node.type.category == "unsigned" and node.type.size < 8 and operation.operator in ("*", "<<")
        )
        return self._fitting(operation, node.type, can_wrap=is_risky)

    def _fitting(self, value: ex.Expr, of: CType, *, can_wrap: bool) -> ex.Expr:
        """An integer that wraps for the program's own numbers is left to C++."""
        defaults = {name.name: default for name, default in self.state.sketch.parameters.items() if default}
        usual, scalar = ex.simplify(ex.substitute(value, defaults)), scalar_of(of)
        if not scalar or (not scalar.holds(usual.value) if isinstance(usual, ex.Literal) else can_wrap):
            raise UnknownError
        return value

    def shape(self, node: Syntax, *, is_strict: bool = False) -> Shape:
        """Unless it `is_strict`, C++ may work out its parts first."""
        node = stripped(node)
        held, given = self.state.held_by(node), node.arguments or node.children
        if isinstance(held, Shape):
            return held
        is_made = node.kind == "INIT_LIST_EXPR" or (node.target and node.target.kind == "CONSTRUCTOR")
        if is_made and len(given) == 1 and is_shape(given[0].type):
            return self.shape(given[0], is_strict=is_strict)
        if not is_shape(node.type):
            given, is_made = [node], True
        if is_made:
            parts = [part for part in given if part.location.file and part.kind != "TYPE_REF"]
            return Shape(*(self.known(part) if is_strict else self.number(part, "size") for part in parts))
        if is_strict:
            raise UnknownError
        fields = node.fields_of(node.type)
        return Shape(
            *(self.from_cpp(node, f"{self.state.printed(node)}.{f.name}", f.type, f.name) for f in fields)
        )

    def place(self, node: Syntax) -> Place | None:
        """Where an address is in one of the sketch's arrays."""
        node = stripped(node)
        children, held = node.children, self.state.held_by(node)
        if held is sketch.LOST:
            raise UndrawableError(node, f"'{node.name}' {sketch.LOST.what}")
        if isinstance(held, Place):
            return held
        if node.kind == "CALL_EXPR" and node.name == "data" and children[0].children:
            return self.place(children[0].children[0])
        if node.sign == "+" and children[0].type.category == "pointer":
            return self._further(children[0], children[1], node.type.target)
        element = children[0].bare if node.sign == "address" else None
        if element and (element.kind == "ARRAY_SUBSCRIPT_EXPR" or element.name == "operator[]"):
            base, index = element.arguments or element.children
            return self._further(base, index, element.type)
        return None

    def _further(self, base: Syntax, index: Syntax, element: CType | None) -> Place | None:
        if not (start := self.place(base)) or not element:
            return None
        try:
            steps = formula("index * size", index=self.known(index), size=element.size)
        except UnknownError:
            return None
        return Place(start.array, plus(start.offset, steps))


def count_of(start: ex.Expr, bound: ex.Expr, stride: ex.Expr, *, is_inclusive: bool) -> ex.Expr:
    """Of a loop that counts upwards."""
    end = plus(bound, ONE) if is_inclusive else bound
    span = end if start == ZERO else formula("end - start", end=end, start=start)
    return (
        bound
        if is_inclusive and start == stride == ONE
        else formula("ceil_div(span, stride)", span=span, stride=stride)
    )
