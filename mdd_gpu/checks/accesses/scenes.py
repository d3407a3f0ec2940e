"""What a body finds in scope at one step. Equal scenes give equal results, which are remembered."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from mdd_gpu.cfront.library import SYNCHRONIZING
from mdd_gpu.checks.accesses import terms
from mdd_gpu.checks.accesses.terms import Atom, Condition, Term, both
from mdd_gpu.checks.accesses.values import Array, Place, Pointer, Space, Value
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions.nodes import COMPARISONS, SHIFTS
from mdd_gpu.ir.spelling import next_name
from mdd_gpu.ops.stencil import geometry

Owner = ir.CustomKernel | ir.Pattern | ir.Stencil | ir.HostTask  # of a body that has ports
_LOCKING = frozenset(
    name + scope
    for name in ("atomicCAS", "atomicExch", "__threadfence")
    for scope in ("", "_block", "_system")
)


class Axis(NamedTuple):
    position: Atom  # the index along it
    extent: Term
    block: int = 1

    @property
    def block_index(self) -> Term:
        return terms.floor(self.position.term, self.block)

    @property
    def blocks(self) -> Term:
        return terms.floor(self.extent + (self.block - 1), self.block)


@dataclass(frozen=True)
class Scene:
    scope: tuple[tuple[str, Value], ...] = ()
    axes: tuple[Axis, ...] = ()
    threads: Condition = True  # the indices that the body runs for
    unit: str = ""  # what messages call one of those
    stride: Term | None = None  # the number of threads, if they lie along one axis
    synchronizes: bool = False
    may_lock: bool = False  # whether threads may have a way of their own to take turns
    is_source: bool = False

    def arrays(self) -> Iterator[Array]:
        for _, value in self.scope:
            if isinstance(value, Pointer | Place):
                yield (value.place if isinstance(value, Pointer) else value).array

    def builtin(self, name: str, letter: str) -> Term:
        """Such as `threadIdx.x`."""
        position = len(self.axes) - 1 - "xyz".index(letter)
        if position < 0:
            return Term.of(int(name.endswith("Dim")))
        axis = self.axes[position]
        if name.endswith("Dim"):
            return Term.of(axis.block) if name == "blockDim" else axis.blocks
        return axis.block_index if name == "blockIdx" else axis.position.term - axis.block_index * axis.block


@lru_cache(maxsize=4096)
def _term(expression: ex.Expr, naturals: frozenset[str]) -> Term:
    """A part that has no exact form is a symbol."""
    if isinstance(expression, ex.Literal):
        return Term.of(int(expression.value))
    if isinstance(expression, ex.Name):
        return terms.symbol(expression.name, is_natural=expression.name in naturals).term
    result = None
    if all(name.type.category == "int" for name in ex.names_in(expression)):
        result = _operation(expression, naturals)
    return result or terms.symbol(ex.show(expression)).term


def _operation(expression: ex.Operation | ex.Apply | ex.Convert, naturals: frozenset[str]) -> Term | None:
    if any(ex.type_of(part).category != "int" for part in (expression, *expression.operands)):
        return None
    first, *others = (_term(operand, naturals) for operand in expression.operands)
    if isinstance(expression, ex.Convert):
        return first
    sign = expression.operator if isinstance(expression, ex.Operation) else expression.function
    if len(others) != 1 or sign in COMPARISONS:
        return -first if sign == "-" else None
    if sign in SHIFTS:
        if (bits := others[0].constant) is None or not 0 <= bits < 64:
            return None
        return first * 2**bits if sign == "<<" else terms.floor(first, 2**bits)
    if sign == "ceil_div":
        size = others[0].constant or 0
        return terms.floor(first + (size - 1), size) if size > 0 else None
    return terms.arithmetic(sign, first, others[0])


def _factors(extent: ex.Expr) -> list[ex.Expr]:
    if isinstance(extent, ex.Operation) and extent.operator == "*":
        return [factor for operand in extent.operands for factor in _factors(operand)]
    return [extent]


class _Builder:
    def __init__(self, ports: Sequence[ir.Port], arguments: Mapping[str, ex.Expr]) -> None:
        self.arguments = arguments
        extents = (self.given(extent) for port in ports for extent in port.shape)
        self.naturals = frozenset(extent.name for extent in extents if isinstance(extent, ex.Name))

    def given(self, expression: ex.Expr) -> ex.Expr:
        given = ex.substitute(expression, self.arguments)
        while isinstance(given, ex.Convert):
            given = given.operands[0]
        return given

    def term(self, expression: ex.Expr) -> Term:
        return _term(self.given(expression), self.naturals)

    def pointer(self, array: ir.Array, space: Space) -> tuple[str, Value]:
        shape = tuple(self.term(factor) for extent in array.shape for factor in _factors(extent))
        if space == "shared" and array.constant_bytes is not None:
            return array.name, Place(Array(array.name, space, shape, len(array.shape) < 2))
        return array.name, Pointer(Place(Array(array.name, space, shape)))

    def scalars(self, parameters: Sequence[ir.Parameter]) -> list[tuple[str, Value]]:
        integers = (parameter for parameter in parameters if parameter.type.category == "int")
        return [(integer.name, self.term(integer.reference)) for integer in integers]

    def axes(self, names: Sequence[str], shape: Sequence[ex.Expr], block: Sequence[int]) -> tuple[Axis, ...]:
        return tuple(
            Axis(terms.variable(f"{name}#", is_natural=True), self.term(extent), threads)
            for name, extent, threads in zip(names, shape, block, strict=True)
        )


def interior(program: ir.Program, stencil: ir.Stencil, axes: Sequence[Axis]) -> Condition:
    """The cells that fixed edges leave to the body."""
    idle = geometry.combined(geometry.margins_of(program, stencil, stencil.shortfalls).values(), min)
    return both(
        *(
            both(terms.at_least(axis.position.term, low), terms.less(axis.position.term + high, axis.extent))
            for axis, (low, high) in zip(axes, idle, strict=True)
            if low or high
        )
    )


def scene_of(
    program: ir.Program,
    owner: Owner,
    arguments: Mapping[str, ex.Expr],
    constants: frozenset[ir.Port] = frozenset(),
) -> Scene:
    """A parameter with no argument stands for itself. `constants` are the ports in constant memory."""
    builder = _Builder(owner.ports, arguments)
    scope = builder.scalars(owner.parameters)
    for port in owner.ports:
        if not isinstance(owner, ir.Elementwise) or port in owner.whole:
            scope.append(builder.pointer(port, "constant" if port in constants else "port"))
        elif isinstance(owner, ir.Pattern) or port.writes:
            name = next_name(port.name) if isinstance(owner, ir.Stencil) and port.reads else port.name
            scope.append((name, Place(Array(name, "element", ()))))
    if isinstance(owner, ir.HostTask):
        return Scene(tuple(scope), is_source=owner.is_source)
    if isinstance(owner, ir.CustomKernel):
        axes = builder.axes(owner.indices, owner.range, owner.block)
    else:
        axes = builder.axes(owner.indices, owner.shape, [1] * len(owner.shape))
    scope += ((name, axis.position.term) for name, axis in zip(owner.indices, axes, strict=True))
    threads = both(*(terms.less(axis.position.term, axis.extent) for axis in axes))
    if isinstance(owner, ir.Pattern):
        return Scene(tuple(scope), axes, threads, "element")
    if isinstance(owner, ir.Stencil):
        return Scene(tuple(scope), axes, both(threads, interior(program, owner, axes)), "cell")
    scope += (builder.pointer(array, "shared") for array in owner.shared)
    counts = [axis.extent if owner.guard else axis.blocks * axis.block for axis in axes]
    library = program.library_of(owner)
    return Scene(
        tuple(scope),
        axes,
        both(*(terms.less(axis.position.term, count) for axis, count in zip(axes, counts, strict=True))),
        "thread",
        stride=counts[0] if len(counts) == 1 else None,
        synchronizes=not SYNCHRONIZING.isdisjoint(library),
        may_lock=not _LOCKING.isdisjoint(library) or "volatile" in owner.body,
    )
