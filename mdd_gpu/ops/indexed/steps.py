"""What the indexed steps share: their kernel, the checks of their ports, and the parts of their launchers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import INT64, SCALARS, UNKNOWN, Scalar, Type
from mdd_gpu.ops.launchers import ONE, formula
from mdd_gpu.ops.library_steps import ElementT, Shapes, StepBuilder, StepCode, given
from mdd_gpu.ops.operation import Binding, Operation, Setting
from mdd_gpu.platforms import Platform

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

Given = host.Array | host.Choice | ex.Expr
POSITION = SCALARS["uint32"]  # of an element, in scratch memory
# What the kernels that move structs declare, and so would hide a struct of that name.
_HIDING = frozenset(
    {
        "at",
        "from_keys",
        "from_values",
        "index",
        "indices",
        "items",
        "order",
        "source",
        "target",
        "winner",
        "winners",
    }
)


@dataclass(frozen=True, eq=False)
class Indexed(ir.LibraryStep):
    checks: bool = field(default=False, kw_only=True)  # whether a place outside its array fails the run

    @property
    def template(self) -> str:
        return "indexed"

    @property
    def waits_for(self) -> str:
        return "the check of its indices" if self.checks else ""


KernelT = TypeVar("KernelT", bound=Indexed)


def has_ports(resolver: KernelResolver, *wanted: tuple[str, str]) -> bool:
    """Each is wanted as its directions, such as "out or inout", and what it is for."""
    found = [port.direction.name.lower() for port in resolver.ports]
    pairs = zip(found, wanted, strict=False)
    if len(found) == len(wanted) and all(own in allowed.split() for own, (allowed, _) in pairs):
        return True
    listed = ", ".join(f"{purpose} ({allowed})" for allowed, purpose in wanted)
    resolver.refuse(f"a {resolver.kind} needs these ports, in this order: {listed}")
    return False


def in_words(element: mm.Kernel, form: str) -> str:
    """With the ports' names in the place of {0}, {1} and so on. Empty while the kernel lacks some."""
    skipping = "  // if in range" if getattr(element, "skipOutside", False) else ""
    try:
        return form.format(*(port.name for port in element.ports)) + skipping
    except IndexError:
        return ""


def _refuse_type(resolver: KernelResolver, port: ir.Port, reason: str) -> None:
    if port.type is not UNKNOWN:
        resolver.report.add(port.key, "pattern", f"it is {port.type.name}, but {reason}", feature="type")


def require_integers(resolver: KernelResolver, port: ir.Port, purpose: str, least_size: int = 1) -> None:
    if not (isinstance(port.type, Scalar) and port.type.category == "int" and port.type.size >= least_size):
        sizes = " of 32 or 64 bits" if least_size > 1 else ""
        _refuse_type(resolver, port, f"{purpose} are integers{sizes}")


def require_keys(resolver: KernelResolver, port: ir.Port) -> None:
    if not (isinstance(port.type, Scalar) and port.type.category in ("float", "int", "bool")):
        _refuse_type(resolver, port, "keys are real numbers or integers; make them in a map")


def require_same_type(resolver: KernelResolver, source: ir.Port, result: ir.Port) -> None:
    if result.type is not source.type and source.type is not UNKNOWN:
        _refuse_type(resolver, result, f"it gets elements of '{source.name}', which is {source.type.name}")


def axes_of(shapes: Shapes, port: ir.Port, stem: str) -> list[str]:
    """A name for each of its axes. It has one, if nothing tells."""
    rank = shapes.rank(port)
    return [stem] if rank in (None, 1) else [f"{stem}{axis}" for axis in range(rank or 0)]


def row_axes(shapes: Shapes, port: ir.Port, after: int = 1, stem: str = "columns") -> list[str]:
    """Names for its axes beyond the first ones, which make a row that goes as one."""
    count = (shapes.rank(port) or 0) - after
    return [stem] if count == 1 else [f"{stem}{axis}" for axis in range(count)]


@dataclass(frozen=True)
class Use(Generic[KernelT]):
    """A step that can fail has a launcher of its own, whose messages name it and its buffers."""

    kernel: KernelT
    names: tuple[str, ...]


class Builder(StepBuilder):
    def __init__(self, platform: Platform, use: Use[KernelT]) -> None:
        super().__init__(use.kernel, ())
        self.platform, self.kernel = platform, use.kernel
        self.step_name, *self.buffer_names = use.names
        self.types: dict[str, Type] = {}
        self.options: dict[str, bool | int | str] = {}

    def product(self, wanted: str, extents: Sequence[ex.Expr]) -> ex.Expr:
        return self.named(wanted, self.own(ex.product(extents)))

    def temporary(self, wanted: str, of: Type, length: ex.Expr) -> host.Array:
        return self.scratch(self.kernel.name, self.label(wanted), of, length)

    @contextmanager
    def only_if(self, condition: ex.Expr) -> Iterator[None]:
        with self.inside(partial(host.If, condition)):
            yield

    def start(self, entry: str, items: ex.Expr, **values: Given) -> None:
        """Starts a thread for each item, of which there are some. A `width` of 1 is left out."""
        if values.get("width") == ONE:
            del values["width"]
        arguments, threads = given(items=items, **values), self.platform.block_threads
        if self.platform.runs_on_host:
            self.add(host.Start(arguments, entry=entry))
        else:
            blocks = formula("ceil_div(items, threads)", items=items, threads=threads)
            self.add(host.Start(arguments, (blocks,), (ex.Literal(threads),), entry, "same_items"))

    def start_if_any(self, entry: str, items: ex.Expr, **values: Given) -> None:
        is_safe = self.platform.runs_on_host or (isinstance(items, ex.Literal) and items.value > 0)
        with nullcontext() if is_safe else self.only_if(formula("items > 0", items=items)):
            self.start(entry, items, **values)

    def width_of(self, port: ir.Port, after: int = 1) -> ex.Expr:
        """The elements in a row."""
        return self.product("row_length", port.shape[after:]) if port.shape[after:] else ONE

    def limit_positions(self, count: ex.Expr, of: Type = POSITION) -> None:
        """For elements whose positions, and their number, are held in a type."""
        assert isinstance(of, Scalar)
        if of.size < 8:
            arguments = (self.step_name, count, ex.Literal(of.bounds[1]))
            self.add(host.Invoke("indices", "require_at_most", arguments))

    @contextmanager
    def checking(self, function: str, size: ex.Expr, *ports: int) -> Iterator[dict[str, host.Array]]:
        """Gives the kernels inside a `fault` to note what is wrong, and then fails if they have.

        The ports are those of the places and of the array that they are for.
        """
        if not self.kernel.checks:
            yield {}
            return
        fault = self.temporary("fault", INT64, ex.Literal(3))
        self.add(host.Clear(fault))
        yield {"fault": fault}
        of = self.kernel.ports[ports[0]].type
        is_unsigned = ex.Literal(isinstance(of, Scalar) and of.is_unsigned)
        names = (self.buffer_names[port] for port in ports)
        self.add(host.Invoke("indices", function, (fault, is_unsigned, self.step_name, *names, size)))


class IndexedOperation(Operation[ElementT, Use[KernelT]]):
    def shaping_ports(self, element: ElementT) -> list[mm.Port]:
        return []

    def bind(self, setting: Setting, step: ir.Step, *, is_batched: bool) -> Binding[Use[KernelT]]:
        assert isinstance(step, ir.Launch) and isinstance(step.kernel, Indexed) and not is_batched
        names = [step.kernel.name]
        if step.kernel.checks:
            names = [step.name or step.kernel.name, *(buffer.name for buffer in step.buffers)]
        buffers = (*step.buffers, *(buffer.length for buffer in step.cut))
        return Binding(Use(step.kernel, tuple(names)), buffers, step.arguments)  # type: ignore[arg-type]

    def lower(self, setting: Setting, use: Use[KernelT]) -> host.Launcher:
        build = Builder(setting.platform, use)
        lengths = [
            ex.Name(build.label(f"{port.name}_length"), INT64, is_buffer=True) for port in use.kernel.cut
        ]
        self.launch(use.kernel, build, lengths)
        code = StepCode(use.kernel, build.types, build.options)
        launcher = build.finish(use.kernel.name, (*build.arrays, *lengths, *build.numbers.values()), code)
        return replace(launcher, own_names=_HIDING)

    @abstractmethod
    def launch(self, kernel: KernelT, build: Builder, lengths: Sequence[ex.Name]) -> None:
        """Adds the launcher's operations. `lengths` take those of the ports that it cuts."""
