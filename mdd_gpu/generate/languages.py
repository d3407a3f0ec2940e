"""How the host languages spell expressions and types. Both give every expression the same value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar

from mdd_gpu.generate.filters import braces, python_tuple
from mdd_gpu.generate.naming import reserved_in_cpp, reserved_in_python
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.expressions.code import CodePrinter, CppPrinter, truth, working_type
from mdd_gpu.ir.expressions.nodes import PRECEDENCE
from mdd_gpu.ir.expressions.printing import ATOM, Printed
from mdd_gpu.ir.splits import Measure, Split
from mdd_gpu.ir.types import FLOAT64, INT64, Scalar


def _checked_shift(operator: str, operands: tuple[ex.Expr, ...]) -> str:
    """The runtime's function, for a shift that can fail."""
    if operator == ">>" and not isinstance(operands[1], ex.Literal):
        return "shift_right"
    return "shift_left" if operator == "<<" else ""


class HostLanguage(CodePrinter):
    """A printer for one scope. `names` maps the model's names to those in the code."""

    private_prefix: ClassVar[str]
    runtime: ClassVar[str]  # what stands before its names
    ranks_runtime: ClassVar[str]  # and before those for ranks

    @staticmethod
    def reserved(name: str) -> bool:
        raise NotImplementedError

    def __init__(self, names: Mapping[str, str] | None = None, parts: Callable[[Split], str] = str) -> None:
        """On ranks, `parts` gives the variable that has the rank's part."""
        self.names, self.parts = {} if names is None else names, parts

    def print(self, expression: ex.Expr) -> Printed:
        if isinstance(expression, Measure):
            return f"{self.parts(expression.split)}[{expression.axis}].{expression.function}", ATOM
        return super().print(expression)

    def variable(self, name: ex.Name) -> str:
        return self.names.get(name.name, name.name)

    def in_runtime(self, module: str, name: str) -> str:
        return f"{self.runtime}{module}{self.runtime.removeprefix('mdd')}{name}"

    def value(self, expression: ex.Expr, of: Scalar) -> str:
        """An expression that is passed as a value of a type."""
        return self.text(expression)

    def default(self, value: ex.Expr, of: Scalar) -> str:
        return self.text(value)

    def extent(self, expression: ex.Expr) -> str:
        return self.text(expression)

    def listed(self, texts: Iterable[str]) -> str:
        raise NotImplementedError

    def shape(self, extents: Iterable[ex.Expr]) -> str:
        return self.listed(map(self.extent, extents))

    def first_rows(self, array: str, length: ex.Expr) -> str:
        """A part of an array on the host, as an argument."""
        raise NotImplementedError

    def record(self, struct: str, members: Iterable[ex.Expr]) -> str:
        """A struct of the runtime's, whose members are all int64."""
        raise NotImplementedError

    def condition(self, expression: ex.Expr, *, joined: bool = False) -> str:
        """With `joined`, spelled so that it can stand beside `&&`."""
        return self.wrap(self.print(truth(expression)), PRECEDENCE["&&"] if joined else 0)


class Cpp(CppPrinter, HostLanguage):
    reserved = staticmethod(reserved_in_cpp)
    private_prefix = ""
    runtime = ranks_runtime = "mdd::"

    def name(self, name: ex.Name) -> str:
        return self.variable(name) + ("[0]" if name.is_buffer else "")

    def value(self, expression: ex.Expr, of: Scalar) -> str:
        if of.is_half and isinstance(expression, ex.Literal):
            return f"{of.c}({self.text(ex.Literal(of.shortest(of.rounded(expression.value))))})"
        if of.category == "float" and isinstance(expression, ex.Literal):
            return self.text(ex.Literal(of.shortest(expression.value))) + of.suffix
        return self.text(expression)

    def default(self, value: ex.Expr, of: Scalar) -> str:
        return self.value(value, of)

    def extent(self, expression: ex.Expr) -> str:
        """Spelled so that it can stand beside `<` or `+`."""
        return self.wrap(self.widened(expression, INT64), PRECEDENCE["+"])

    def listed(self, texts: Iterable[str]) -> str:
        return braces(texts)

    def first_rows(self, array: str, length: ex.Expr) -> str:
        return array

    def record(self, struct: str, members: Iterable[ex.Expr]) -> str:
        return f"mdd::{struct}{{{', '.join(map(self.text, members))}}}"

    def convert(self, conversion: ex.Convert) -> Printed:
        (operand,) = conversion.operands
        name = (f'"{conversion.target}"', ATOM)
        if conversion.is_checked and ex.may_overflow(conversion):
            function = "narrow_real" if conversion.type.is_narrow_real else f"narrow<{conversion.type.c}>"
            if conversion.type.is_half:
                return self.call(
                    f"mdd::narrow_real<{conversion.type.c}>", [self.widened(operand, FLOAT64), name]
                )
            return self.call(f"mdd::{function}", [self.print(operand), name])
        return super().convert(conversion)

    def apply(self, application: ex.Apply) -> Printed:
        name, result, first = application.function, ex.type_of(application), application.operands[0]
        if result.lane:
            return f"{result.c}{braces(self.value(lane, result.lane) for lane in application.operands)}", ATOM
        if name in ex.ELEMENTARY:
            reals = (self.widened(operand, FLOAT64) for operand in application.operands)
            return self.call("mdd::finite", [(f'"{name}"', ATOM), (f"std::{name}", ATOM), *reals])
        if ex.is_rounding(application):
            whole = self.call(f"std::{name}", [self.widened(first, FLOAT64)])
            return whole if application.stays_real else self.to_integer(whole, result)
        if name in ex.CASTS and result.category == "int" and ex.can_fail(application):
            is_real = ex.type_of(first).category == "float"
            return self.to_integer(self.widened(first, FLOAT64) if is_real else self.print(first), result)
        if name in ex.CASTS:
            return self.cast(application)
        working = FLOAT64 if name == "sqrt" else working_type(application.operands)
        function = {
            "min": f"std::min<{working.c}>",
            "max": f"std::max<{working.c}>",
            "abs": "std::abs",
            "sqrt": "std::sqrt",
            "ceil_div": "mdd::ceil_div",
        }[name]
        return self.call(function, [self.widened(operand, working) for operand in application.operands])

    def to_integer(self, value: Printed, to: Scalar) -> Printed:
        return self.call(f"mdd::to_integer<{to.c}>", [value, (f'"{to.name}"', ATOM)])

    def arithmetic(self, operator: str, operands: tuple[ex.Expr, ...], printed: list[Printed]) -> Printed:
        if function := _checked_shift(operator, operands):
            return self.call(f"mdd::{function}", printed)
        if (
            operator in ("/", "%")
            and working_type(operands) is INT64
            and not isinstance(operands[1], ex.Literal)
        ):
            return self.call("mdd::divide" if operator == "/" else "mdd::remainder", printed)
        return super().arithmetic(operator, operands, printed)


class Python(HostLanguage):
    """Scalars are Python's own numbers, which are exact for every type up to the moment they are passed."""

    reserved = staticmethod(reserved_in_python)
    private_prefix = "_"
    runtime, ranks_runtime = "mdd.", "mdd.ranks."

    def literal(self, literal: ex.Literal) -> str:
        return repr(literal.value)

    def name(self, name: ex.Name) -> str:
        return self.variable(name) + (".item()" if name.is_buffer else "")

    def value(self, expression: ex.Expr, of: Scalar) -> str:
        number = float(expression.value) if of.is_narrow_real and isinstance(expression, ex.Literal) else None
        if number is not None and of.rounded(number) != number:
            return repr(of.rounded(number)) if of.is_half else f"float({of.numpy}({self.text(expression)}))"
        return self.text(expression)

    def listed(self, texts: Iterable[str]) -> str:
        return python_tuple(texts)

    def first_rows(self, array: str, length: ex.Expr) -> str:
        return f"{array}[: {self.extent(length)}]"

    def record(self, struct: str, members: Iterable[ex.Expr]) -> str:
        return f"mdd.record({', '.join(map(self.text, members))})"

    def convert(self, conversion: ex.Convert) -> Printed:
        (operand,) = conversion.operands
        if conversion.type is FLOAT64:
            return self.call("float", [self.print(operand)])
        if not conversion.is_checked and conversion.type.is_half:
            return self.call("mdd.cast", [self.print(operand), (conversion.type.numpy, ATOM)])
        if not conversion.is_checked:
            return f"np.array({self.text(operand)}).astype({conversion.type.numpy}).item()", ATOM
        words = [(f'"{conversion.target}"', ATOM), self.print(operand), (conversion.type.numpy, ATOM)]
        return self.call("mdd.scalar", words)

    def apply(self, application: ex.Apply) -> Printed:
        name, printed = application.function, list(map(self.print, application.operands))
        quoted, result = (f'"{name}"', ATOM), (ex.type_of(application).numpy, ATOM)
        if name in ex.MAKERS and ex.MAKERS[name].category == "complex":
            return self.call("complex", printed)
        if name in ex.MAKERS:
            return python_tuple(text for text, _ in printed), ATOM
        if name in ex.ELEMENTARY:
            return self.call("mdd.finite", [quoted, *printed])
        if ex.is_rounding(application):
            whole = self.call("mdd.rounded", [quoted, *printed])
            return whole if application.stays_real else self.call("mdd.cast", [whole, result])
        if name in ex.CASTS:
            return (
                self.call("float", printed)
                if name == FLOAT64.name
                else self.call("mdd.cast", [*printed, result])
            )
        return self.call(f"mdd.{name}" if name in ("sqrt", "ceil_div") else name, printed)

    def spell(self, operator: str, operands: tuple[ex.Expr, ...]) -> Printed:
        printed = list(map(self.print, operands))
        if operator == "?":
            test, chosen, other = (self.wrap(part, PRECEDENCE["?"] + 1) for part in printed)
            return f"{chosen} if {test} else {other}", PRECEDENCE["?"]
        if function := _checked_shift(operator, operands):
            return self.call(f"mdd.{function}", printed)
        if operator == "!":
            return f"not {self.wrap(printed[0], ATOM)}", PRECEDENCE["=="]
        if operator in ("/", "%") and working_type(operands) is INT64:
            return self.call("mdd.divide" if operator == "/" else "mdd.remainder", printed)
        if operator == "/" and not isinstance(operands[1], ex.Literal):
            return self.call("mdd.ratio", printed)
        return self.join(operator, printed, {"&&": "and", "||": "or"}.get(operator, ""))


LANGUAGES: dict[str, type[HostLanguage]] = {"c++": Cpp, "python": Python}
