"""Works out what the type parameters of one use stand for."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.checks.functions import type_parameters
from mdd_gpu.checks.report import Report
from mdd_gpu.ir.types import UNKNOWN, Type
from mdd_gpu.model.tree import describe


class Inference:
    """For one use of `generic`. The first thing that says what a parameter is decides."""

    def __init__(self, report: Report, generic: mm.Definition) -> None:
        self.report = report
        self.generic = generic
        self.names = type_parameters(generic)
        self.types: dict[str, Type] = {}
        self.failed = False
        self._because: dict[str, str] = {}

    def learn(self, name: str, found: Type, because: str, about: mm.Element) -> None:
        """`because` is such as "buffer 'x' at port 'a'"."""
        known = self.types.setdefault(name, found)
        first = self._because.setdefault(name, because)
        if known is not found and UNKNOWN not in (known, found) and not self.failed:
            self.failed = True
            message = (
                f"{describe(self.generic)} needs one type for {name}, "
                f"but {first} makes it {known.name} and {because} makes it {found.name}"
            )
            self.report.add(about, "type-mismatch", message)

    def chosen(self, about: mm.Element, *, is_connected: bool = True) -> tuple[tuple[str, Type], ...]:
        """What is left open is reported, unless a missing connection explains it."""
        for name in self.names:
            if name not in self.types and is_connected:
                message = f"nothing that is connected tells which type {name} of {describe(self.generic)} is"
                self.report.add(about, "type-mismatch", message)
        return tuple((name, self.types.get(name, UNKNOWN)) for name in self.names)
