"""Prints expressions, with no more parentheses than a reader or a compiler's warnings want."""

from __future__ import annotations

import math

from mdd_gpu.importer.analysis.uses import BUILT_IN, Names
from mdd_gpu.importer.source.syntax import CType, Node, RefusedError, Variable
from mdd_gpu.ir.types import SCALARS

Printed = tuple[str, int]  # with how tightly it binds
_LEVELS = (",", "=", "?", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
ARGUMENT, UNARY, POSTFIX = BINDING["="], len(_LEVELS), len(_LEVELS) + 1


def wrapped(printed: Printed, least: int) -> str:
    return printed[0] if printed[1] >= least else f"({printed[0]})"


def number(value: float, of: CType) -> Printed:
    if of.is_complex:
        return f"{of.name}({value:g}, 0)", POSTFIX
    scalar = SCALARS[of.name]
    if scalar.category != "float":
        text = scalar.integer_literal(int(value)).replace("U", "u")
        return text, BINDING["-"] if " " in text else UNARY if value < 0 else POSTFIX
    text = repr(float(abs(value)))
    if not math.isfinite(value):
        text = ("" if scalar.is_narrow_real else "(double)") + ("NAN" if math.isnan(value) else "INFINITY")
    elif scalar.is_narrow_real:
        shortened = (float(f"{abs(value):.{digits}g}") for digits in range(1, 10))
        shortest = next(short for short in shortened if scalar.rounded(short) == scalar.rounded(abs(value)))
        text = f"{shortest!r}{scalar.suffix}"
    if math.copysign(1, value) < 0:
        return f"-{text}", UNARY
    return text, UNARY if text[0] == "(" else POSTFIX


class HostPrinter:
    """For arithmetic on numbers, with the user's own names."""

    def __init__(self, names: Names) -> None:
        self.names = names

    def text(self, node: Node, least: int = 0) -> str:
        return wrapped(self.print(node), least)

    def variable(self, variable: Variable) -> Printed:
        return variable.spelled, POSTFIX

    def type(self, of: CType) -> str:
        if not of.is_number:
            raise RefusedError(f"a kernel has no {of.name}")
        return of.name if of.is_complex else SCALARS[of.name].c

    def print(self, node: Node) -> Printed:
        if variable := self.names.of(node):
            return self.variable(variable)
        inner, sign = node.children, node.operator
        if node.kind == "number":
            self.type(node.type)
            return number(node.value or 0, node.type)
        if node.kind == "binary":
            level = BINDING[sign]
            # Compilers warn of bitwise operators, shifts and comparisons that rely on precedence.
            least = (
                BINDING["*"]
                if sign in ("|", "^", "&", "<<", ">>")
                else level + 2
                if sign in ("||", "==", "!=")
                else level
            )
            left = self.operand(
                inner[0], level if inner[0].operator == sign and sign not in ("==", "!=") else least
            )
            return f"{left}{' ' * (sign != ',')}{sign} {self.operand(inner[1], max(least, level + 1))}", level
        if node.kind == "assign":
            return f"{self.text(inner[0], UNARY)} {sign} {self.text(inner[1], ARGUMENT)}", ARGUMENT
        if node.kind == "choice":
            test, first, second = (
                self.text(each, BINDING["||" if each is not inner[2] else "?"]) for each in inner
            )
            return f"{test} ? {first} : {second}", BINDING["?"]
        if sign in ("x++", "x--"):
            return self.text(inner[0], POSTFIX) + sign[1:], POSTFIX
        if node.kind in ("unary", "step"):
            operand = self.text(inner[0], UNARY)
            return sign + (f"({operand})" if operand[0] == sign[-1] != "!" else operand), UNARY
        if node.kind == "cast" and node.type.is_complex:
            return f"{node.type.name}({self.text(inner[0], ARGUMENT)})", POSTFIX
        if node.kind == "cast":
            of = "void" if node.type.kind == "void" else self.type(node.type)
            return f"({of}){self.text(inner[0], UNARY)}", UNARY
        if node.kind == "call":
            return self.library_call(node)
        raise RefusedError("it has C that the importer does not translate", node)

    def operand(self, node: Node, least: int) -> str:
        """Compilers warn of a comparison that makes a signed value unsigned unasked."""
        is_compared = node.parent and BINDING.get(node.parent.operator) in (BINDING["=="], BINDING["<"])
        loses_sign = node.used_as.is_unsigned and node.type.kind == "int" and not node.type.is_unsigned
        if is_compared and loses_sign and node.kind != "number":
            return f"({self.type(node.used_as)}){self.text(node, UNARY)}"
        return self.text(node, least)

    def exactly(self, node: Node, of: CType) -> str:
        """With the conversion spelled out, because C++ would choose an overload or refuse to narrow."""
        if node.type.name == of.name or not of.is_number:
            return self.text(node, ARGUMENT)
        if (
            node.kind == "number"
            and not node.name
            and not of.is_complex
            and (of.kind == "float" or node.value == 0)
        ):
            return number(node.value or 0, of)[0]
        if of.is_complex:
            return f"{of.name}({self.text(node, ARGUMENT)})"
        return f"({self.type(of)}){self.text(node, UNARY)}"

    def library_call(self, node: Node) -> Printed:
        name = BUILT_IN.get(node.name, node.name) or self.type(node.type)
        if name.isupper():
            return number(math.inf if name == "INFINITY" else math.nan, node.type)
        return f"{name}({', '.join(self.exactly(each, each.used_as) for each in node.children)})", POSTFIX
