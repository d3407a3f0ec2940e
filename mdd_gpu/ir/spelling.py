"""C++ declarations. Bodies are checked against the same ones that they are generated with."""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions import Literal, lanes_of
from mdd_gpu.ir.types import FLOAT32, Scalar, Type, Value

ENTRY_PREFIX = "mdd_run_"  # before a routine's name, in the calls of an imported C program


def pointer(port: ir.Port, name: str) -> str:
    return f"{'' if port.writes else 'const '}{port.type.c} *{name}"


def array(of: Type, name: str, shape: Iterable[int]) -> str:
    return f"{of.c} {name}" + "".join(f"[{extent}]" for extent in shape)


def constant_type(constant: ir.Constant) -> Scalar:
    """C++ cannot make a half while it compiles, and a float holds each exactly."""
    return FLOAT32 if constant.type.is_half else constant.type


def literal(constant: ir.Constant) -> str:
    """The value of a model's constant. One that has been reported as wrong is 1."""
    if (lane := constant.type.lane) and (lanes := lanes_of(constant.value)):
        return f"{{{', '.join(_number(value, lane) for value in lanes)}}}"
    return _number(
        constant.value.value if isinstance(constant.value, Literal) else 1, constant_type(constant)
    )


def _number(value: Value, of: Scalar) -> str:
    if of.category == "float":
        return f"{of.shortest(value)}{of.suffix}"
    if of.category == "bool":
        return str(value).lower()
    return str(value) if abs(value) < 2**31 else of.integer_literal(int(value))


def function_parameter(parameter: ir.FunctionParameter, name: str) -> str:
    if parameter.passing == "field":
        return f"{parameter.type.c} (&{name})({', '.join(['int'] * parameter.rank)})"
    form = {"value": "{} {}", "read": "const {} *{}", "write": "{} *{}"}
    form |= {"constant": "const {} {}", "scalar": "const {} {}", "reference": "{} &{}"}
    return form[parameter.passing].format(parameter.type.c, name)


def result(function: ir.Function) -> str:
    return function.returns.c if function.returns else "void"


def template_head(type_names: Iterable[str]) -> str:
    return f"template <{', '.join(f'typename {name}' for name in type_names)}>"


def aliases(choices: ir.Choices) -> list[str]:
    return [f"using {name} [[maybe_unused]] = {chosen.c};" for name, chosen in choices.types]


def include(header: ir.HostSource) -> str:
    line = f'#include "{header.name}"'
    return f'extern "C" {{\n{line}\n}}' if header.is_c else line


def next_name(field: str) -> str:
    """What the body calls the new value of an inout field."""
    return f"{field.rstrip('_')}_next"
