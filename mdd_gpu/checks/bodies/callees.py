"""Tells which function a name in a body means. C++ has deduced the types of a generic one."""

from __future__ import annotations

from collections.abc import Iterable

from mdd_gpu.checks.bodies.findings import Findings
from mdd_gpu.checks.inference import instantiate
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import SCALARS, Type


class Callees:
    def __init__(self, program: ir.Program) -> None:
        self.functions = {function.identity: function for function in program.functions}
        self.plain = {each.name: each for each in program.functions if not (each.role or each.template)}
        self.templates = {each.name: each for each in program.templates}
        self.types: dict[str, Type] = {scalar.c: scalar for scalar in SCALARS.values()}
        self.types |= {f"model::{struct.name}": struct for struct in program.structs}

    def unknown_type(self, spellings: Iterable[str]) -> str:
        return next((spelling for spelling in spellings if spelling not in self.types), "")

    def named(self, name: str, types: tuple[str, ...]) -> ir.Function:
        if not types:
            return self.plain[name]
        made = instantiate(self.templates[name], [self.types[each] for each in types])
        return self.functions.setdefault(made.identity, made)

    def called_in(self, findings: Findings) -> list[ir.Function]:
        calls = (
            (each.name, findings.generic_calls.get(each, ()))
            for each in findings.mentions
            if each.kind == "function"
        )
        return [
            self.named(name, types)
            for name, types in calls
            if name in (self.templates if types else self.plain) and not self.unknown_type(types)
        ]

    def with_instances(self, found: Iterable[Findings]) -> tuple[ir.Function, ...]:
        """The program's functions, and the uses of generic ones that these bodies add."""
        for findings in found:
            if findings.generic_calls:
                self.called_in(findings)
        return tuple(self.functions.values())
