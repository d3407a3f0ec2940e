"""What the host code's variables hold at one point, and the steps that have been sketched up to there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from mdd_gpu.cfront.cuda_files import CudaFile, reached_from
from mdd_gpu.cfront.effects import Uses
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.checks.names import usable_name
from mdd_gpu.importer.cuda import sketch
from mdd_gpu.importer.cuda.flow import only_counts
from mdd_gpu.importer.cuda.model_types import ModelTypes, scalar_of
from mdd_gpu.importer.cuda.sketch import (
    Array,
    Local,
    Passage,
    Place,
    Seen,
    Sketch,
    Step,
    UndrawableError,
    Value,
)
from mdd_gpu.importer.cuda.source_text import printed_with
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import Scalar


class LeftToCppError(Exception):
    """A variable changes in a way that a drawing cannot follow. The walk starts again, and knows that."""

    def __init__(self, variable: Syntax) -> None:
        self.identity = variable.identity


class FixedError(Exception):
    """Variables that had become parameters are to keep their values. The walk starts again, as above."""

    def __init__(self, identities: Iterable[int]) -> None:
        self.identities = set(identities)


@dataclass
class State:
    file: CudaFile
    types: ModelTypes
    sketch: Sketch
    left_to_cpp: set[int]  # the identities of variables
    fixed: set[int]  # of those that do not become parameters
    parameters: dict[ex.Name, int] = field(default_factory=dict)  # of those that have
    values: dict[int, Value] = field(default_factory=dict)  # by identity
    declarations: dict[int, Syntax] = field(default_factory=dict)
    depths: dict[int, int] = field(default_factory=dict)  # at which they were declared
    results: dict[int, Local] = field(default_factory=dict)  # of the drawn calls of functions
    used: set[int] = field(default_factory=set)  # since it was last cleared
    steps: list[Step] = field(default_factory=list)  # of the innermost loop or branch
    depth: int = 0
    scope: object = None
    doc: str = ""  # for the next step

    def bind(self, variable: Syntax, value: Value) -> None:
        self.values[variable.identity], self.declarations[variable.identity] = value, variable
        self.depths.setdefault(variable.identity, self.depth)

    def printed(self, node: Syntax) -> str:
        return printed_with({call: result.name for call, result in self.results.items()}, node)

    def held_by(self, name: Syntax) -> Value | None:
        """None for anything but the name of a variable that is followed."""
        identity = name.variable if name.kind == "DECL_REF_EXPR" else 0
        self.used.add(identity)
        return self.values.get(identity)

    def mentioned(self, node: Syntax, *, in_sizeof: bool = False) -> Iterator[tuple[Syntax, Value]]:
        pending = [node]
        while pending:
            if (value := self.held_by(node := pending.pop())) is not None:
                yield self.declarations[node.variable], value
            if node.identity not in self.results and (in_sizeof or node.kind != "CXX_UNARY_EXPR"):
                pending += reversed(node.children)

    def free_name(self, wanted: str) -> str:
        name = usable_name(
            wanted, [*self.sketch.names, *(record.name for record in self.types.records.values())]
        )
        self.sketch.names.add(name)
        return name

    def local(self, variable: Syntax, home: Passage | None = None) -> Local:
        of = variable.type
        scalar = scalar_of(of) if of.category != "enum" else None
        made = Local(variable, self.free_name(variable.name), of.spelling, scalar, self.depth, home)
        made.only_counts = (
            home is None and variable.owner is not None and only_counts(variable.owner, variable)
        )
        made.users += filter(None, [home])
        self.sketch.locals.append(made)
        self.bind(variable, made)
        return made

    def made_up(self, near: Syntax, wanted: str, scalar: Scalar) -> Local:
        made = Local(near, self.free_name(wanted), scalar.c, scalar, self.depth)
        self.sketch.locals.append(made)
        return made

    def array(self, made: Array) -> Place:
        self.sketch.arrays.append(made)
        return Place(made)

    def add(self, step: Step) -> None:
        step.doc, self.doc = step.doc or self.doc, ""
        self.steps.append(step)

    @contextmanager
    def nested(self) -> Iterator[list[Step]]:
        """For the steps of a loop or of one side of a branch."""
        outer, self.steps = self.steps, []
        self.depth += 1
        yield self.steps
        self.steps = outer
        self.depth -= 1

    @contextmanager
    def block(self) -> Iterator[None]:
        outer, self.scope = self.scope, object()
        yield
        self.scope = outer

    def keep(
        self,
        near: Syntax,
        text: str,
        statements: Iterable[Syntax] = (),
        *,
        own: Mapping[str, Value] | None = None,
        written: Iterable[str] = (),
        title: str = "",
        is_verbatim: bool = False,
    ) -> Passage:
        """Adds C++ to the passage at hand, or starts one. `own` are the names that only the text has.

        With a title it is for the device. Unless it `is_verbatim`, each sizeof has become a number.
        """
        statements = list(statements)
        seen = {name: Seen(None, value) for name, value in (own or {}).items()}
        seen |= {
            variable.name: Seen(variable, value)
            for node in statements
            for variable, value in self.mentioned(node, in_sizeof=is_verbatim)
        }
        results = (self.results.get(node.identity) for root in statements for node in root.walk())
        seen |= {result.name: Seen(None, result) for result in filter(None, results)}
        self._check(near, statements, seen.values(), on_device=bool(title))
        last = self.steps[-1] if self.steps else None
        can_join = isinstance(last, Passage) and last.scope is self.scope and not (title or last.on_device)
        if (
            isinstance(last, Passage)
            and can_join
            and all(last.seen.get(n, s).value == s.value for n, s in seen.items())
        ):
            passage = last
        else:
            self.add(passage := Passage(near, bool(title), self.scope, self.depth, title=title))
        passage.lines.append(text)
        passage.statements += statements
        passage.seen |= seen
        passage.written.update(written)
        for _, value in seen.values():
            if isinstance(value, Local) and passage not in value.users:
                value.users.append(passage)
        return passage

    def _check(
        self, near: Syntax, statements: list[Syntax], seen: Iterable[Seen], *, on_device: bool
    ) -> None:
        uses, direct = Uses(statements), {node.identity for root in statements for node in root.walk()}
        for variable, value in seen:
            name = variable.name if variable else ""
            is_array = isinstance(value, Place) and variable and variable.type.category != "pointer"
            is_fixed = is_array or isinstance(value, Local) or value in (sketch.ARGUMENTS, sketch.HANDLE)
            if variable and not is_fixed and uses.on(variable).may_write:
                if not (isinstance(value, Place) and value.array.on_device):
                    raise LeftToCppError(variable)
                raise UndrawableError(near, f"the device pointer '{name}' changes here")
            if value in (sketch.HANDLE, sketch.LOST):
                assert isinstance(value, sketch.Opaque)
                raise UndrawableError(near, f"'{name}' {value.what}")
            is_elsewhere = isinstance(value, Place) and not (
                value.array.on_device if on_device else value.array.on_host
            )
            if is_elsewhere or (on_device and isinstance(value, Local)):
                raise UndrawableError(
                    near, f"this works with device memory and the host's variables at once, as '{name}'"
                )
        for node in (
            node for root in statements for node in reached_from(root) if node.identity not in direct
        ):
            is_array = node.kind == "DECL_REF_EXPR" and isinstance(self.values.get(node.variable), Place)
            if is_array and self.declarations[node.variable].linkage:
                raise UndrawableError(
                    node, f"a function that stays C++ uses the global pointer '{node.name}'"
                )

    def is_steady(self, *expressions: ex.Expr) -> bool:
        """Whether only the routine's parameters are in them."""
        return all(name in self.sketch.parameters for name in ex.names_in(*expressions))
