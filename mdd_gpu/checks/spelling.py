"""C++ declarations. Bodies are checked against the same ones that they are generated with."""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu.checks import program as ir
from mdd_gpu.model.types import Type


def element(of: Type, side: ir.Side) -> str:
    """Host arrays use the fixed-width names for 64 bits, so that a caller's `int64_t *` needs no cast."""
    return f"{of.name}_t" if side == ir.HOST and of.name in ("int64", "uint64") else of.c


def pointer(port: ir.Port, name: str, side: ir.Side) -> str:
    return f"{'' if port.writes else 'const '}{element(port.type, side)} *{name}"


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
