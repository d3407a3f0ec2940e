"""C++ declarations. Bodies are checked against the same ones that they are generated with."""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu.checks import program as ir
from mdd_gpu.model.types import Type


def pointer(port: ir.Port, name: str) -> str:
    return f"{'' if port.writes else 'const '}{port.type.c} *{name}"


def array(of: Type, name: str, shape: Iterable[int]) -> str:
    return f"{of.c} {name}" + "".join(f"[{extent}]" for extent in shape)


def function_parameter(parameter: ir.FunctionParameter, name: str) -> str:
    form = {"value": "{} {}", "read": "const {} *{}", "write": "{} *{}"}[parameter.passing]
    return form.format(parameter.type.c, name)


def result(function: ir.Function) -> str:
    return function.returns.c if function.returns else "void"


def include(header: ir.HostSource) -> str:
    line = f'#include "{header.name}"'
    return f'extern "C" {{\n{line}\n}}' if header.is_c else line
