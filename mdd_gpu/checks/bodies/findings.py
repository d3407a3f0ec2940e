"""What parsing one body gives. Lines and columns count from 1, within the body."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mdd_gpu.cfront.callees import Call
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.ir.program import Neighbourhood
from mdd_gpu.support.diagnostics import Severity


class Problem(NamedTuple):
    line: int
    column: int
    message: str
    severity: Severity = "error"


class Touch(NamedTuple):
    """A use of a pointer. One that `escapes` hands it on, so that what happens to the data is not known."""

    kind: Literal["reads", "writes", "escapes"]
    line: int
    in_loop: bool


class Mention(NamedTuple):
    """A name in the text that stands for something the model declares."""

    kind: Literal["local", "function", "struct", "field", "constant"]
    name: str  # a field is "Struct.field"
    line: int
    column: int


@dataclass
class Findings:
    empty: bool = False
    problems: list[Problem] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    library: dict[str, int] = field(default_factory=dict)  # the line of each name's first use
    touches: dict[str, list[Touch]] = field(default_factory=dict)  # in the order that they take effect
    mixing: set[str] = field(default_factory=set)  # library functions that are given mixed types
    headers: set[str] = field(default_factory=set)  # of the runtime, for the types that C lacks
    operators: list[str] = field(default_factory=list)  # the model's functions that it calls by their signs
    macros: tuple[str, ...] = ()
    shared_bytes: int = 0
    has_loop: bool = False
    truncates: bool = False
    needs_own_headers: bool = False  # the user's, for the device
    finds_block_in_header: bool = False  # whether a function of those reads blockIdx or gridDim
    syntax: Syntax | None = None
    neighbourhood: Neighbourhood = field(default_factory=Neighbourhood)
    generic_calls: dict[Mention, tuple[str, ...]] = field(default_factory=dict)  # the types, as C spells them

    @property
    def calls(self) -> list[Call]:
        """Of the model's functions."""
        functions = (mention for mention in self.mentions if mention.kind == "function")
        by_name = [(mention.name, self.generic_calls.get(mention, ())) for mention in functions]
        return [*by_name, *((name, ()) for name in self.operators)]
