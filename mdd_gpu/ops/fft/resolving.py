"""Checks a transform's ports, and finds its lengths in their shapes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.types import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, UNKNOWN, Scalar, Type
from mdd_gpu.ops.launchers import formula
from mdd_gpu.ops.library_steps import Shapes

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

_COMPLEX_OF: dict[Type, Scalar] = {
    FLOAT32: COMPLEX64,
    FLOAT64: COMPLEX128,
    COMPLEX64: COMPLEX64,
    COMPLEX128: COMPLEX128,
}


@dataclass(frozen=True, eq=False)
class Fft(ir.LibraryStep):
    complex: Scalar
    batch: tuple[ex.Expr, ...]
    lengths: tuple[ex.Expr, ...]  # of the axes that are transformed; the last is that of the real numbers
    is_inverse: bool
    scale: str  # "1", "1/sqrt(n)" or "1/n", for n points

    @property
    def is_real(self) -> bool:
        return any(port.type is not self.complex for port in self.ports)


def resolve_fft(resolver: KernelResolver, element: mm.Fft) -> Fft | None:
    shapes = Shapes(resolver)
    if [(port.reads, port.writes) for port in shapes.ports] not in (
        [(True, False), (False, True)],
        [(True, True)],
    ):
        resolver.refuse("an fft has an in port and then an out port, or one inout port")
        return None
    values, spectrum = shapes.ports[0], shapes.ports[-1]
    if element.inverse:
        values, spectrum = spectrum, values
    count = _count_of_axes(resolver, element)
    if count is None or not _has_right_types(shapes, values, spectrum, is_inverse=element.inverse):
        return None
    ranked = ((port, rank) for port in shapes.ports if (rank := shapes.rank(port)) is not None)
    first, rank = next(ranked, (values, count))
    if rank < count:
        resolver.refuse(
            f"it transforms {count} {'axis' if count == 1 else 'axes'}, but '{first.name}' has {rank}", "axes"
        )
        return None
    batch = ["batch"] if rank == count + 1 else [f"batch{axis}" for axis in range(rank - count)]
    names = [*batch, *(["n"] if count == 1 else ["nz", "ny", "nx"][-count:])]
    if values.type in (FLOAT32, FLOAT64):
        for name, extent in zip(names[:-1], values.shape or spectrum.shape, strict=False):
            shapes.extents[name] = extent
        shapes.name_axes({values: names})
        *others, last = map(shapes.extent, names)
        shapes.require(spectrum, [*others, formula("n / 2 + 1", n=last)])
    else:
        shapes.name_axes(dict.fromkeys(shapes.ports, names))
    extents = tuple(map(shapes.extent, names))
    is_scaled = element.inverse == (element.norm is mm.Norm.BACKWARD)
    return Fft(
        *resolver.part,
        *shapes.members(),
        _COMPLEX_OF.get(spectrum.type, COMPLEX64),
        extents[:-count],
        extents[-count:],
        element.inverse,
        "1/sqrt(n)" if element.norm is mm.Norm.ORTHO else "1/n" if is_scaled else "1",
        choices=resolver.choices,
    )


def _count_of_axes(resolver: KernelResolver, element: mm.Fft) -> int | None:
    if not element.axes.strip():
        return 1
    count = resolver.values.expression(element, "axes", {})
    if isinstance(count, ex.Literal) and count.value in (1, 2, 3):
        return int(count.value)
    if ex.is_valid(count):
        resolver.refuse("axes is how many of the last axes are transformed: 1, 2 or 3", "axes")
    return None


def _has_right_types(shapes: Shapes, values: ir.Port, spectrum: ir.Port, *, is_inverse: bool) -> bool:
    if UNKNOWN in (values.type, spectrum.type):
        return True
    wanted = _COMPLEX_OF.get(values.type)
    if wanted is None:
        shapes.refuse_type(values, f"an fft takes {', '.join(of.name for of in _COMPLEX_OF)}")
    elif spectrum.type is wanted.lane and values.type is wanted:
        remedy = (
            "an inverse starts from a complex spectrum"
            if is_inverse
            else "only an inverse gives real numbers"
        )
        shapes.refuse_type(spectrum, remedy)
    elif spectrum.type is not wanted:
        shapes.refuse_type(spectrum, f"the spectrum of {values.type.name} is {wanted.name}")
    return spectrum.type is wanted
