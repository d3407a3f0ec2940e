"""What a kernel needs for its iterations' scratch arrays: slices of buffers, and copies that are kept."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mdd_gpu.importer.analysis.terms import Term

if TYPE_CHECKING:
    from mdd_gpu.importer.emit.kernels import KernelMaker


def add_slices(maker: KernelMaker, position: str, counts: Sequence[str]) -> None:
    """`position` is the iteration's number."""
    for array, elements in maker.nest.scratch.slices.items():
        name = maker.scope.name(array)
        buffer, length = maker.scope.fresh(f"{name}_slices"), maker.scalar(f"{name}_length", elements)
        maker.add_port(buffer, maker.definitions.type_name(array.type.leaf), "out", [*counts, length], None)
        maker.printer.homes[array] = (
            f"{buffer} + {f'({position})' if ' ' in position else position} * {length}"
        )


def kept_copies(maker: KernelMaker, counts: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines before the body and after it. The last iteration may leave some elements as they were."""
    nest, scope = maker.nest, maker.scope
    if not nest.scratch.kept:
        return [], []
    is_last = scope.fresh("is_last")
    ends = (f"{maker.indices[head]} + 1 == {count}" for head, count in zip(nest.heads, counts, strict=True))
    before = [
        f"const bool {is_last} = {' && '.join(ends)};  // whose scratch values the program may go on to use"
    ]
    after = []
    for array, writes in nest.scratch.kept.items():
        original = writes[0].array
        own, theirs = "&" * (not array.type.is_address) + scope.name(array), scope.name(original)
        elements = nest.scratch.slices.get(array) or Term.of(array.type.size // array.type.leaf.size)
        length = maker.scalar(f"{theirs}_length", elements)
        maker.made.shapes[original] = [elements]
        maker.add_array(original, "inout", [length])
        size = f"{length} * sizeof({maker.printer.type(array.type.leaf)})".removeprefix("1 * ")
        before.append(f"if ({is_last}) memcpy({own}, {theirs}, {size});")
        after.append(f"if ({is_last}) memcpy({theirs}, {own}, {size});")
    return before, after
