"""Tells which function a name in a body means. C++ has deduced the types of a generic one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import TYPES, Type

Call = tuple[str, tuple[str, ...]]  # a function's name, and its template arguments as C spells them


def instantiate(
    template: ir.Function, types: Sequence[Type], functions: Iterable[tuple[str, ir.Function]] = ()
) -> ir.Function:
    """One use of a function that has type parameters or function ports."""
    chosen = {variable: given for (_, variable), given in zip(template.choices.types, types, strict=True)}
    parameters = (replace(taken, type=chosen.get(taken.type, taken.type)) for taken in template.parameters)
    returns = template.returns and chosen.get(template.returns, template.returns)
    choices = ir.Choices(
        tuple((variable.name, given) for variable, given in chosen.items()), tuple(functions)
    )
    return replace(
        template, returns=returns, parameters=tuple(parameters), choices=choices, template=template
    )


class Callees:
    def __init__(self, program: ir.Program) -> None:
        self.functions = {function.identity: function for function in program.functions}
        plain = (function for function in program.functions if not (function.role or function.template))
        self.plain = {function.name: function for function in plain}
        self.templates = {template.name: template for template in program.templates}
        self.types: dict[str, Type] = {scalar.clang: scalar for scalar in TYPES.values()}
        self.types |= {f"model::{struct.name}": struct for struct in program.structs}

    def unknown_type(self, spellings: Iterable[str]) -> str:
        return next((spelling for spelling in spellings if spelling not in self.types), "")

    def named(self, name: str, types: tuple[str, ...]) -> ir.Function:
        if not types:
            return self.plain[name]
        made = instantiate(self.templates[name], [self.types[spelling] for spelling in types])
        return self.functions.setdefault(made.identity, made)

    def called_by(self, calls: Iterable[Call]) -> list[ir.Function]:
        """Calls with a mistake, which is reported elsewhere, are left out."""
        return [
            self.named(name, types)
            for name, types in calls
            if name in (self.templates if types else self.plain) and not self.unknown_type(types)
        ]

    def with_instances(self, calls: Iterable[Call]) -> tuple[ir.Function, ...]:
        """The program's functions, and the uses of generic ones that these calls add."""
        self.called_by(calls)
        return tuple(self.functions.values())
