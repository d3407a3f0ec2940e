"""Writes a launcher's host operations, with formulas in the models' own notation.

build = LauncherBuilder(labels=[count.name])
tiles = build.let("tiles", formula("ceil_div(n, 1024)", n=count))
build.add(host.Stop(formula("tiles <= 0", tiles=tiles)))
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir.types import INT64, Type
from mdd_gpu.platforms.libraries import Library
from mdd_gpu.support.naming import unique_name

ONE = ex.Literal(1)


@lru_cache(maxsize=4096)
def formula(text: str, **values: ex.Expr | int) -> ex.Expr:
    """With the values in place of its names, and with what is constant worked out."""
    given = {name: ex.Literal(value) if isinstance(value, int) else value for name, value in values.items()}
    return _without_ones(ex.simplify(ex.substitute(ex.parse(text), given)))


def _without_ones(expression: ex.Expr) -> ex.Expr:
    if not isinstance(expression, ex.Operation | ex.Apply):
        return expression
    operands = tuple(map(_without_ones, expression.operands))
    operator = expression.operator if isinstance(expression, ex.Operation) else expression.function
    if operator in ("*", "ceil_div") and operands[1] == ONE and ex.type_of(operands[0]) is INT64:
        return operands[0]
    if operator == "*" and operands[0] == ONE:
        return operands[1]
    return replace(expression, operands=operands)


def any_is_empty(extents: Iterable[ex.Expr]) -> ex.Expr:
    first, *others = (formula("extent <= 0", extent=extent) for extent in extents)
    for test in others:
        first = ex.Operation("||", (first, test))
    return first


def passed(variables: Iterable[host.Variable]) -> list[host.Argument]:
    """As parameters of a kernel under their own names."""
    return [host.Argument(variable, variable) for variable in variables]


class Labels:
    """Hands out labels that are unique, and clear of the names that a kind's templates spell."""

    def __init__(self, own_names: Iterable[str]) -> None:
        self.own_names = frozenset(own_names)
        self.taken = set(self.own_names)

    def label(self, wanted: str) -> str:
        label = unique_name(wanted, self.taken)
        self.taken.add(label)
        return label


class LauncherBuilder(Labels):
    def __init__(self, own_names: Iterable[str] = (), labels: Iterable[str] = ()) -> None:
        """`labels` have been handed out already."""
        super().__init__(own_names)
        self.taken.update(labels)
        self._operations: list[host.Operation] = []

    def add(self, *operations: host.Operation) -> None:
        self._operations += operations

    def number(self, wanted: str) -> ex.Name:
        return ex.Name(self.label(wanted), INT64)

    def let(self, wanted: str, value: ex.Expr, *, varies: bool = False) -> ex.Name:
        name = self.number(wanted)
        self.add(host.Let(name, value, varies))
        return name

    def scratch(self, owner: str, name: str, of: Type, *shape: ex.Expr) -> host.Array:
        """`owner` is the kernel's name in the model, and `name` a label or an own name."""
        array = host.Array(name, of, passing="owner")
        self.add(host.Allocate(array, shape, f"{owner} {name}"))
        return array

    @contextmanager
    def inside(self, block: Callable[[tuple[host.Operation, ...]], host.Operation]) -> Iterator[None]:
        """What is added in here becomes the body of a loop or a branch."""
        outer, self._operations = self._operations, []
        yield
        body, self._operations = tuple(self._operations), outer
        self.add(block(body))

    @contextmanager
    def unless_library(self, library: Library | None, *instead: host.Operation) -> Iterator[None]:
        """What is added in here is for projects without the library, and platforms that have none."""
        if library is None:
            yield
            return
        with self.inside(partial(host.WithLibrary, library.name, instead)):
            yield

    def finish(self, label: str, parameters: Iterable[host.Variable], code: object) -> host.Launcher:
        return host.Launcher(label, tuple(parameters), tuple(self._operations), code, self.own_names)


def loading(launcher: host.Launcher, arrays: int, positions: Iterable[int]) -> host.Launcher:
    """The launcher, taking pointers in place of some of its numbers, which it only hands on to its kernels.

    Its first parameters are `arrays`, which the pointers join. The positions count from there.
    """
    if not (numbers := [launcher.parameters[arrays + position] for position in positions]):
        return launcher
    labels = Labels([*launcher.own_names, *(variable.name for variable in launcher.variables)])
    pointers: dict[host.Value, host.Array] = {
        number: host.Array(labels.label(f"d_{number.name}"), number.type, writes=False) for number in numbers
    }

    def changed(operation: host.Operation) -> host.Operation:
        if isinstance(operation, host.For | host.While | host.If):
            return replace(operation, body=tuple(map(changed, operation.body)))
        if isinstance(operation, host.Start):
            given = (host.Argument(taken, pointers.get(value, value)) for taken, value in operation.arguments)
            return replace(operation, arguments=tuple(given))
        return operation

    others = (number for number in launcher.parameters[arrays:] if number not in pointers)
    return replace(
        launcher,
        parameters=(*launcher.parameters[:arrays], *pointers.values(), *others),
        operations=tuple(map(changed, launcher.operations)),
    )
