"""Resolves the type names and expressions in a model's attributes, and reports the wrong ones."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from mdd_gpu import metamodel as mm
from mdd_gpu.cfront.reserved import name_problem
from mdd_gpu.checks.constants import resolve_constants
from mdd_gpu.checks.ordering import dependency_order
from mdd_gpu.checks.report import Report
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, TYPES, UNKNOWN, Given, Member, Record, Scalar, Type
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Fix, closest, suggestion
from mdd_gpu.support.naming import unique_name

Scope = Mapping[str, ex.Expr]
MAX_RANK = 8
DEFAULT_INDICES = ("i", "j", "k", "l", "p", "q", "r", "s")
_C_SPELLINGS = {scalar.c: scalar.name for scalar in TYPES.values() if scalar.c != scalar.name} | {
    **{"unsigned": "uint32", "half": "float16"},
    **{"cuComplex": "complex64", "cuFloatComplex": "complex64", "cuDoubleComplex": "complex128"},
}


class Values:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.structs: dict[str, Record] = {}
        self._chosen: Mapping[str, Type] = {}
        self._declared = {struct.name: struct for struct in reversed([*report.document.application.structs])}
        self.constants: dict[str, ir.Constant] = {}
        self.constants = resolve_constants(self, report.document.application.constants, {})
        contained = {
            struct: [self._declared[field.type] for field in struct.fields if field.type in self._declared]
            for struct in report.document.application.structs
        }
        for struct in dependency_order(report, contained, "contains itself"):
            record = self._record(struct)
            if self._declared[struct.name] is struct:
                self.structs[struct.name] = record

    @property
    def struct_names(self) -> Collection[str]:
        return self._declared.keys()

    def with_constants(self, scope: Scope) -> Scope:
        """The model's, unless the scope hides them."""
        return {**ir.values_of(self.constants.values()), **scope} if self.constants else scope

    def part(self, element: mm.Named) -> tuple[str, str, str]:
        """The fields that every part of a program starts with."""
        return self.report.keys[element], element.name, element.doc

    def _record(self, struct: mm.Struct) -> Record:
        if not struct.fields:
            self.report.add(struct, "incomplete", "it needs at least one field")
        members = []
        for field in struct.fields:
            extents = self.extents(field, "shape", {}, least=1)
            shape = tuple(int(size.value) if isinstance(size, ex.Literal) else 1 for size in extents)
            members.append(Member(field.name, self.type(field), shape, field.doc))
        return Record(self.report.keys[struct], struct.name, tuple(members), struct.doc)

    @contextmanager
    def choosing(self, types: Iterable[tuple[str, Type]]) -> Iterator[None]:
        """In here, type parameters stand for these types."""
        outer, self._chosen = self._chosen, dict(types)
        yield
        self._chosen = outer

    def type(self, element: mm.Element, feature: str = "type", name: str | None = None) -> Type:
        """The type that a feature names; or `name`, if that is only a part of the feature."""
        is_whole, name = name is None, getattr(element, feature).strip() if name is None else name
        if name in self._chosen:
            return self._chosen[name]
        if name in TYPES and not (TYPES[name].header and name in self._declared):  # a struct may be float3
            return TYPES[name]
        if name in self._declared:
            return self.structs.get(name, UNKNOWN)
        known = [*TYPES, *self._declared, *self._chosen]
        meant = _C_SPELLINGS.get(name) or closest(name, known)
        # int128 is no misspelling of int8.
        is_as_wide = name in _C_SPELLINGS or [*filter(str.isdigit, name)] == [
            *filter(str.isdigit, meant or "")
        ]
        fix = self.report.setting(element, feature, meant) if meant and is_whole and is_as_wide else None
        message = f"unknown type '{name}'{suggestion(meant or name, known)}"
        self.report.add(element, "unknown-type", message, feature=feature, fix=fix)
        return UNKNOWN

    def _wrong(self, element: mm.Element, feature: str, cause: object, fix: Fix | None = None) -> ex.Expr:
        text = getattr(element, feature)
        shown = text if len(text) < 60 else text[:57] + "..."
        self.report.add(element, "expression", f"in {feature} '{shown}': {cause}", feature=feature, fix=fix)
        return ex.INVALID

    def expression(
        self, element: mm.Element, feature: str, scope: Scope, wanted: Scalar | None = None, target: str = ""
    ) -> ex.Expr:
        """One expression; with `wanted`, as a value of that type for what messages call `target`."""
        try:
            expression = ex.resolve(ex.parse(getattr(element, feature)), self.with_constants(scope))
            expression = ex.with_checked_signs(expression) if ex.is_valid(expression) else expression
            expression = ex.convert(expression, wanted, target or feature) if wanted else expression
        except ex.ExpressionError as error:
            return self._wrong(element, feature, error)
        # A constant with no type may serve as a real number anywhere, also in a body.
        is_real = wanted.category == "float" if wanted else isinstance(element, mm.Constant)
        self.check_divisions(element, feature, scope, [is_real])
        return expression

    def check_divisions(self, element: mm.Element, feature: str, scope: Scope, reals: Sequence[bool]) -> None:
        """For a feature whose expressions resolve. `reals` says which are used as real numbers."""
        if "/" not in (text := getattr(element, feature)):
            return
        parsed, visible = ex.parse_list(text), self.with_constants(scope)
        meanings = {name.name: ex.with_meanings(name, visible) for name in ex.names_in(*parsed)}
        if not ex.is_valid(*meanings.values()):
            return
        names = {name: ex.Name(name, ex.type_of(meaning)) for name, meaning in meanings.items()}
        typed = [ex.substitute(expression, names) for expression in parsed]
        found: list[ex.Operation] = []
        meant = ex.show_list(
            ex.with_real_divisions(expression, found, meanings, is_real=is_real)
            for expression, is_real in zip(typed, reals, strict=False)
        )
        if found:
            worst = max(found, key=ex.is_nearly_always_zero)
            is_open = isinstance(element, mm.Constant) and not element.type.strip()
            remedy = f"write {meant}" + ", or give the constant the type int64" * is_open
            self.report.add(
                element,
                "integer-division",
                f"in {feature}: '{ex.show(worst)}' divides integers, so the fraction is lost; {remedy}",
                severity="error" if ex.is_nearly_always_zero(worst) else "warning",
                feature=feature,
                fix=self.report.setting(element, feature, meant, f"Write {meant}"),
            )

    def extents(self, element: mm.Element, feature: str, scope: Scope, least: int = 0) -> tuple[ex.Expr, ...]:
        try:
            parsed = ex.parse_list(getattr(element, feature))
        except ex.ExpressionError as error:
            return (self._wrong(element, feature, error),)
        if len(parsed) > MAX_RANK:
            return (self._wrong(element, feature, f"there are at most {MAX_RANK} axes"),)
        return tuple(self._extent(element, feature, extent, scope, least) for extent in parsed)

    def _extent(
        self, element: mm.Element, feature: str, parsed: ex.Expr, scope: Scope, least: int
    ) -> ex.Expr:
        try:
            extent = ex.resolve(parsed, self.with_constants(scope))
        except ex.UnknownNameError as error:
            if not scope and not isinstance(element, mm.Buffer | mm.Port | mm.SharedArray):
                return self._wrong(element, feature, f"'{error.name}' is not a constant")
            fix = None
            if isinstance(element, mm.Buffer) and not name_problem(error.name):
                fix = Fix(
                    f"Add the parameter {error.name}",
                    "declare",
                    self.report.keys[element],
                    error.name,
                    "int64",
                )
            return self._wrong(element, feature, error, fix)
        except ex.ExpressionError as error:
            return self._wrong(element, feature, error)
        if ex.is_valid(extent) and ex.type_of(extent).category != "int":
            return self._wrong(element, feature, f"'{ex.show(parsed)}' is not an integer")
        if isinstance(extent, ex.Literal) and not least <= extent.value <= INT64.bounds[1]:
            return self._wrong(element, feature, f"an extent must be at least {least}, and fit int64")
        return extent

    def parameter(self, parameter: mm.Parameter) -> ir.Parameter:
        scalar = self.type(parameter)
        if not isinstance(scalar, Scalar):
            message = "a parameter is a scalar; put a struct in a buffer with no shape"
            self.report.add(parameter, "type-mismatch", message, feature="type")
            scalar = UNKNOWN
        default: Given | None = None
        if parameter.default.strip():
            value = self.expression(parameter, "default", {}, scalar, parameter.name)
            default = value.value if isinstance(value, ex.Literal) else ex.lanes_of(value) or 0
        return ir.Parameter(*self.part(parameter), scalar, default)

    def ports(
        self, ports: Iterable[mm.Port], known: Scope, taken: set[str]
    ) -> tuple[tuple[ir.Port, ...], tuple[ir.Parameter, ...]]:
        """Ports, and a parameter for each name that is by itself an extent and is not `known`."""
        introduced: dict[str, ir.Parameter] = {}
        for port in ports:
            for name in bare_names(port.shape):
                if name not in self.with_constants(known) and name not in introduced:
                    self.declare(port, "shape", name, taken)
                    introduced[name] = ir.Parameter(self.report.keys[port], name, "", INT64)
        scope = {**known, **ir.scope_of(introduced.values())}
        resolved = tuple(
            ir.Port(
                *self.part(port),
                self.type(port),
                self.extents(port, "shape", scope),
                reads=port.direction is not mm.Direction.OUT,
                writes=port.direction is not mm.Direction.IN,
            )
            for port in ports
        )
        return resolved, tuple(introduced.values())

    def declare(self, element: mm.Element, feature: str, name: str, taken: set[str]) -> None:
        """Checks a name that a feature introduces into a body's scope, and adds it to `taken`."""
        if problem := name_problem(name, self._declared):
            self.report.add(element, problem[0], f"in {feature}: {problem[1]}", feature=feature)
        elif name in taken:
            message = f"'{name}' in {feature} is already the name of something else here"
            self.report.add(element, "duplicate-name", message, feature=feature)
        taken.add(name)

    def indices(
        self, element: mm.CustomKernel | mm.Elementwise | mm.Buffer, rank: int, body: str, taken: set[str]
    ) -> tuple[str, ...]:
        names = lexer.split_names(element.indices)
        if names and len(names) != rank:
            message = f"it has {rank} {'axis' if rank == 1 else 'axes'}, but indices names {len(names)}"
            self.report.add(element, "rank-mismatch", message, feature="indices")
        if not names:  # a default name does not hide a constant unnoticed
            taken |= self.constants.keys() & set(DEFAULT_INDICES[:rank])
        mentioned = {token.text for token in lexer.tokens(body)} if taken & set(DEFAULT_INDICES) else set()
        # A default name that is taken is a mistake only if the body could mean either.
        names += [
            name if name in mentioned else unique_name(name, [*taken, *names])
            for name in DEFAULT_INDICES[len(names) : rank]
        ]
        for name in names:
            self.declare(element, "indices", name, taken)
        return tuple(names[:rank])


def bare_names(shape: str) -> list[str]:
    try:
        return [extent.name for extent in ex.parse_list(shape) if isinstance(extent, ex.Name)]
    except ex.ExpressionError:
        return []
