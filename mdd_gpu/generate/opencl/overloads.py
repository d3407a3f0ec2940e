"""Turns the calls that C++ hides into plain ones: constructors, conversions and operators.

y = a * h + 1;          y = mdd_float32_to_float16(mdd_multiply_float32_float16(a, h) + 1);
p += q;                 mdd_add_to_private(&p, q);          if the model's `add` is the + of their struct
"""

from __future__ import annotations

from collections.abc import Callable

from mdd_gpu.cfront import numbers, operators
from mdd_gpu.cfront.edits import Span, TokenEdits
from mdd_gpu.cfront.syntax import CASTS, Syntax
from mdd_gpu.cfront.types import CType
from mdd_gpu.generate.opencl.number_types import Helpers, NoCounterpartError, row_of, zero
from mdd_gpu.ir.types import FLOAT32, Scalar


def _is_added(of: CType) -> bool:
    row = row_of(of)
    return bool(row and row.header)


def _rows(*types: CType) -> list[Scalar]:
    if None in (rows := [row_of(of) for of in types]):
        raise NoCounterpartError(types[rows.index(None)].unqualified)
    return [row for row in rows if row]


class Overloads:
    def __init__(
        self,
        edits: TokenEdits,
        helpers: Helpers,
        spelled: Callable[[CType], str],
        space_of: Callable[[Syntax], str],
        function_named: Callable[[str], str],
    ) -> None:
        self.edits, self.helpers, self.spelled = edits, helpers, spelled
        self.space_of, self.function_named = space_of, function_named
        self.variables: set[int | None] = set()  # the tokens that name one where it is declared

    def edit(self, node: Syntax, span: Span) -> bool:
        """Whether the node is one of these. Raises NoCounterpartError."""
        edits, target = self.edits, node.target
        if node.kind == "VAR_DECL":
            self.variables.add(edits.name_token(node))
        elif node.kind == "TYPE_REF" and _is_added(node.type):
            edits.new.setdefault(span[1], self.spelled(node.type))
            return True
        elif node.kind == "TYPE_REF" and node.type.unqualified in ("__half2", "__nv_bfloat162"):
            raise NoCounterpartError(node.type.unqualified)
        elif node.kind in CASTS and _is_added(node.type):  # a constructor inside, or braces, do the work
            operand = node.children[-1]
            if operand.kind != "INIT_LIST_EXPR" and (inner := edits.span(operand)) and inner != span:
                self.keep_only(inner, span)
                edits.wrap(inner, "(", ")")
            return True
        elif node.kind == "CALL_EXPR" and target:
            return self.call(node, span, target)
        return False

    def call(self, node: Syntax, span: Span, target: Syntax) -> bool:
        is_ours = bool(numbers.header_of(target.name, target.location.file, is_member=False))
        if target.kind == "CONSTRUCTOR" and _is_added(node.type):
            self.construction(node, span)
        elif target.kind == "CONVERSION_FUNCTION" and is_ours:
            source, to = _rows(node.children[0].children[0].type, node.type)
            self.edits.wrap(span, f"{self.helpers.conversion(source, to)}(", ")")
        elif target.kind == "CXX_METHOD" and is_ours and target.name in ("real", "imag"):
            self.edits.new |= {
                span[1] - 2: "x" if target.name == "real" else "y",
                span[1] - 1: "",
                span[1]: "",
            }
        elif target.kind != "FUNCTION_DECL":
            return False
        elif operators.is_operator(target.name):
            self.operator(node, span, target)
        elif is_ours and not (target.name.startswith("make_") and _is_added(node.type)):
            result, *taken = _rows(node.type, *(given.type for given in node.children[1:]))
            self.blank(range(span[0], self.edits.words.index("(", span[0])))
            self.edits.new[span[0]] = self.helpers.operation(target.name, taken, result)
        else:
            return False
        return True

    def blank(self, tokens: range) -> None:
        self.edits.new |= dict.fromkeys(tokens, "")

    def keep_only(self, inner: Span, outer: Span) -> None:
        self.blank(range(outer[0], inner[0]))
        self.blank(range(inner[1] + 1, outer[1] + 1))

    def construction(self, node: Syntax, span: Span) -> None:
        edits, (first, last) = self.edits, span
        given = [child for child in node.children if child.is_code]
        result, *taken = _rows(node.type, *(argument.type for argument in given))
        places = list(filter(None, map(edits.span, given)))
        if len(places) < len(given):
            raise NoCounterpartError("a macro that is part of a value")
        if first in self.variables:
            if first == last:
                return
            edits.after[first] += " = "
            first += 1
        if not given:
            self.blank(range(first, last))
            edits.new[last] = zero(result)
            return
        inner = places[0][0], places[-1][1]
        self.keep_only(inner, (first, last))
        if taken != [result]:
            edits.wrap(inner, f"{self.helpers.construction(taken, result)}(", ")")
        elif inner != span:
            edits.wrap(inner, "(", ")")

    def operator(self, node: Syntax, span: Span, target: Syntax) -> None:
        edits, sign = self.edits, target.name.removeprefix("operator")
        name = next(
            child for child in node.children if child.bare.name == target.name and not child.bare.children
        )
        operands = [child for child in node.children if child is not name]
        if (written := edits.span(name)) is None:
            raise NoCounterpartError("an operator in a macro")
        is_counting = sign in ("++", "--")
        is_update = is_counting or operators.is_update(sign)
        space = self.space_of(operands[0])
        if function := operators.function_of(target):
            callee = self.of_model(function, sign, target, space)
        elif is_counting:
            (left,) = _rows(operands[0].type)
            callee = self.helpers.update(sign[0], left, FLOAT32, space, gives_old=len(operands) == 2)
        elif is_update:
            left, right = _rows(*(operand.type for operand in operands))
            callee = self.helpers.update(sign[:-1], left, right, space)
        else:
            result, *taken = _rows(node.type, *(operand.type for operand in operands))
            callee = self.helpers.operation(sign, taken, result)
        edits.wrap(span, f"{callee}({'&' if is_update else ''}", ", 1)" if is_counting else ")")
        self.blank(range(written[0], written[1] + 1))
        if len(operands) == 2 and not is_counting:
            edits.new[written[0]] = ","
            edits.joined.add(written[0])

    def of_model(self, function: operators.Meaning, sign: str, target: Syntax, space: str) -> str:
        callee = self.function_named(function.name)
        if not function.is_derived:
            return callee
        if sign == "!=":
            return f"!{callee}"
        reference, second = (parameter.type for parameter in target.parameters)
        left, right = self.spelled(reference.target or reference), self.spelled(second)
        name = f"mdd_{callee}_to_{space.strip('_') or 'private'}"
        head = f"{left} {name}({f'{space} {left}'.lstrip()} *a, {right} b)"
        self.helpers.definitions[
            f"{left} {callee}({left}, {right});\n{head} {{ return *a = {callee}(*a, b); }}"
        ] = None
        return name
