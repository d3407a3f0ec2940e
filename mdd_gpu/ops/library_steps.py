"""What library steps share: ports that are known by their order, shapes that the kind gives, and a launcher
that calls the platform's library or else plain kernels.

    launcher product(a, b, c, m, k, n)
        stop if m <= 0 || n <= 0
        if the project has cublas
            call blas.gemm("product", "N", "N", m, n, k, a, 0, b, 0, c, 1, false)
        else
            start kernel(a, b, c, m, n, k) on [ceil_div(m, 64) * ceil_div(n, 64)] blocks of [256]

The launcher has the user's names. The parameters of its kernels have those that the kind's templates spell.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, TypeVar

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, Type
from mdd_gpu.ops.launchers import LauncherBuilder, any_is_empty
from mdd_gpu.ops.operation import Binding, Operation, Setting

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

ElementT = TypeVar("ElementT", bound=mm.LibraryStep)
KernelT = TypeVar("KernelT", bound=ir.LibraryStep)


@dataclass(frozen=True)
class StepCode:
    """What the templates of a step's kernels get, besides their parameters."""

    kernel: ir.LibraryStep
    types: Mapping[str, Type] = field(default_factory=dict)
    options: Mapping[str, bool | int | str] = field(default_factory=dict)


class Shapes:
    """Gives each port the shape that its kind needs, or checks the one that it has.

    The kind names the axes. A port with a shape of its own says what they are; the rest become parameters.
    """

    def __init__(self, resolver: KernelResolver) -> None:
        self.resolver, self.ports = resolver, list(resolver.ports.values())
        self.extents: dict[str, ex.Expr] = {}
        self._hidden: list[ir.Parameter] = []
        self._shaped: dict[ir.Port, ir.Port] = {}

    def rank(self, port: ir.Port) -> int | None:
        """Its own, or that of its buffer. None if it has neither."""
        ranks = self.resolver.choices.ranks
        return len(port.shape) if port.shape or not ranks else ranks[self.ports.index(port)]

    def name_axes(self, axes: Mapping[ir.Port, Sequence[str]]) -> None:
        for port, names in axes.items():
            for name, extent in zip(names, port.shape, strict=False):
                self.extents.setdefault(name, extent)
        for port, names in axes.items():
            self.require(port, [self.extent(name) for name in names])

    def extent(self, name: str) -> ex.Expr:
        if name not in self.extents:
            self._hidden.append(self.resolver.hidden_extent(name))
            self.extents[name] = self._hidden[-1].reference
        return self.extents[name]

    def require(self, port: ir.Port, shape: Sequence[ex.Expr]) -> None:
        self._shaped[port] = replace(port, shape=tuple(shape))
        if not port.shape or not ex.is_valid(*port.shape, *shape):
            return
        pairs = zip(port.shape, shape, strict=False)
        if len(port.shape) != len(shape) or any(a != b and ex.difference(a, b) != 0 for a, b in pairs):
            found, wanted = ex.show_list(port.shape), ex.show_list(shape)
            message = f"it is [{found}], but the {self.resolver.kind} needs [{wanted}]"
            self.resolver.report.add(port.key, "shape-mismatch", message, feature="shape")
        else:
            self._shaped[port] = port  # whose own spelling may be what tells a parameter

    def refuse_type(self, port: ir.Port, because: str) -> None:
        message = f"it is {port.type.name}, but {because}"
        self.resolver.report.add(port.key, "type-mismatch", message, feature="type")

    def members(self) -> tuple[tuple[ir.Port, ...], tuple[ir.Parameter, ...]]:
        """The kernel's ports and parameters."""
        ports = tuple(self._shaped.get(port, port) for port in self.ports)
        used = ex.names_in(*(extent for port in (*ports, *self.ports) for extent in port.shape))
        for parameter in self.resolver.parameters:
            if parameter.reference not in used:
                message = f"a {self.resolver.kind} takes no parameters but those in the shapes of its ports"
                self.resolver.report.add(parameter.key, "pattern", message)
        return ports, (*self._hidden, *self.resolver.parameters)


class StepBuilder(LauncherBuilder):
    """For a launcher that takes a step's arrays, and then its parameters."""

    def __init__(self, kernel: ir.LibraryStep, own_names: Sequence[str]) -> None:
        super().__init__(own_names)
        self.arrays = [host.Array(self.label(port.name), port.type, port.writes) for port in kernel.ports]
        self.numbers = {
            given.name: ex.Name(self.label(given.name), given.type) for given in kernel.parameters
        }

    def own(self, expression: ex.Expr) -> ex.Expr:
        """An expression of the kernel's parameters, in the launcher's."""
        return ex.simplify(ex.substitute(expression, self.numbers))

    def stop_if_empty(self, *extents: ex.Expr) -> None:
        if open_ := [size for size in extents if not (isinstance(size, ex.Literal) and size.value > 0)]:
            self.add(host.Stop(any_is_empty(open_)))

    def named(self, wanted: str, value: ex.Expr) -> ex.Expr:
        return value if isinstance(value, ex.Name | ex.Literal) else self.let(wanted, value)


def given(**values: host.Array | host.Choice | ex.Expr | int) -> tuple[host.Argument, ...]:
    """As a kernel's arguments, by the names of its parameters. Numbers are int64."""
    arguments = []
    for name, value in values.items():
        if isinstance(value, host.Array | host.Choice):
            array = value.if_true if isinstance(value, host.Choice) else value
            arguments.append(host.Argument(replace(array, name=name, passing="pointer"), value))
        else:
            number = ex.Literal(value) if isinstance(value, int) else value
            arguments.append(host.Argument(ex.Name(name, INT64), number))
    return tuple(arguments)


class LibraryOperation(Operation[ElementT, KernelT]):
    own_names: ClassVar[tuple[str, ...]] = ()  # that its templates declare, if those could hide a struct

    def shaping_ports(self, element: ElementT) -> list[mm.Port]:
        return []

    def bind(self, setting: Setting, step: ir.Step, *, is_batched: bool) -> Binding[KernelT]:
        assert isinstance(step, ir.Launch) and not is_batched
        return Binding(step.kernel, step.buffers, step.arguments)  # type: ignore[arg-type]

    def lower(self, setting: Setting, use: KernelT) -> host.Launcher:
        build = StepBuilder(use, self.own_names)
        code = self.launch(setting, use, build)
        return build.finish(use.name, (*build.arrays, *build.numbers.values()), code)

    @abstractmethod
    def launch(self, setting: Setting, kernel: KernelT, build: StepBuilder) -> StepCode:
        """Adds the launcher's operations."""
