"""Makes the kernels of a matrix product: one that lays out each operand, the library step, and the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.analysis.dependence import flat_index, has_row_pointers
from mdd_gpu.importer.analysis.extents import count_of
from mdd_gpu.importer.analysis.loop_heads import Head
from mdd_gpu.importer.analysis.terms import Term, operation
from mdd_gpu.importer.emit.definitions import Definitions
from mdd_gpu.importer.emit.kernels import thread_order
from mdd_gpu.importer.emit.pieces import PieceMaker, iterations_of
from mdd_gpu.importer.emit.routines import Interface
from mdd_gpu.importer.recognize.nests import Nest
from mdd_gpu.importer.recognize.products import Operand, Product
from mdd_gpu.importer.source.syntax import Variable


class _OperandMaker(PieceMaker):
    """A map that writes the operand as a dense matrix."""

    def __init__(
        self, operand: Operand, sizes: Sequence[Term], buffer: str, definitions: Definitions, name: str
    ) -> None:
        super().__init__(operand.nest, definitions, name)
        self.operand, self.sizes, self.buffer = operand, sizes, buffer

    def map(self, elements: Sequence[Variable]) -> mm.Kernel:
        pairs = zip(self.nest.heads, self.sizes, strict=True)
        shape, port = (
            [self.term(f"{head.variable.name}_count", size) for head, size in pairs],
            self.scope.fresh("element"),
        )
        self.printer.replaced = {self.operand.slot: port}
        self.add_port(port, self.operand.slot.type.name, "out", shape, None).name = self.buffer
        body = self.body([])
        return mm.Map(
            indices=", ".join(self.indices.values()),
            body=body,
            whole=", ".join(self.add_whole_arrays(elements)),
        )


class _RestMaker(PieceMaker):
    def __init__(self, product: Product, buffer: str, definitions: Definitions, name: str) -> None:
        super().__init__(product.rest, definitions, name)
        self.product, self.buffer = product, buffer

    def custom(self) -> mm.Kernel:
        product, port = self.product, self.scope.fresh("product")
        (row, column), shape = self.indices.values(), self.counts(self.nest.heads)
        replaced = {product.slot: f"{port}[{row} * {shape[1]} + {column}]"}
        if product.has_summands in self.nest.body.walk():
            count = self.scalar(f"{product.head.variable.name}_count", iterations_of(product.head))
            replaced[product.has_summands] = f"{count} > 0"
        self.printer.replaced = replaced
        self.add_port(port, product.slot.type.name, "in", shape, None).name = self.buffer
        return super().custom()


def _dense_array(whole: Nest, operand: Operand) -> Variable | None:
    """The array that already is the matrix, if the loop has no other use for it."""
    nest, (outer, inner) = operand.nest, operand.nest.heads
    access = next((access for access in nest.run.accesses if access.node is operand.value), None)
    if not access or len(whole.arrays[access.array]) > 1 or access.members or has_row_pointers(access.array):
        return None
    position = Term.of(outer.counter) * count_of(inner.counter) + Term.of(inner.counter)
    is_dense = outer.is_plain and inner.is_plain and flat_index(nest.names, access) == position
    return access.array if is_dense else None


class ProductMaker:
    def __init__(
        self, whole: Nest, product: Product, definitions: Definitions, name: str, suffix: str
    ) -> None:
        """`suffix` tells its temporaries from those of other products in the routine."""
        self.whole, self.product, self.definitions, self.name, self.suffix = (
            whole,
            product,
            definitions,
            name + suffix,
            suffix,
        )
        self.type = product.slot.type.name

    def size(self, head: Head) -> Term:
        """No operand is read for a product that has no elements."""
        size = iterations_of(head)
        for axis in self.product.rest.heads if head.loop is self.product.head.loop else ():
            size = operation("choice", size, Term(), condition=("ge", count_of(axis.counter) - 1))
        return size

    def parts(self) -> Iterator[Interface]:
        for number, operands in enumerate(self.product.terms):
            tag = str(number + 1) * (len(self.product.terms) > 1)
            step, ports, buffers, forms = Interface(mm.Routine()), [], [], []
            for side, given in zip(("left", "right"), operands, strict=True):
                operand = replace(given, nest=replace(given.nest, heads=thread_order(given.nest)))
                heads, buffer = operand.nest.heads, f"{side}{tag}{self.suffix}"
                sizes, array = [self.size(head) for head in heads], _dense_array(self.whole, operand)
                if array:
                    step.shapes[array], buffer = sizes, array.name
                else:
                    yield _OperandMaker(
                        operand, sizes, buffer, self.definitions, f"{self.name}_{side}{tag}"
                    ).make()
                ports.append(mm.Port(name=side, type=self.type))
                buffers.append(step.buffer(ports[-1], self.shape(step, heads), array, buffer))
                is_plain = (heads[1].loop is self.product.head.loop) == (side == "left")
                forms.append(mm.MatrixForm.PLAIN if is_plain else mm.MatrixForm.TRANSPOSED)
            ports.append(
                mm.Port(
                    name="result",
                    type=self.type,
                    direction=mm.Direction.INOUT if number else mm.Direction.OUT,
                )
            )
            buffers.append(
                step.buffer(
                    ports[-1], self.shape(step, self.product.rest.heads), None, f"product{self.suffix}"
                )
            )
            kernel = mm.Matmul(name=f"{self.name}_product{tag}", ports=ports, left=forms[0], right=forms[1])
            step.routine.steps.append(step.launch(kernel, buffers))
            yield step
        yield _RestMaker(self.product, f"product{self.suffix}", self.definitions, self.name).make()

    def shape(self, step: Interface, heads: Sequence[Head]) -> str:
        extents = []
        for head in heads:
            size, name = self.size(head), f"{head.variable.name}_count"
            extents.append(step.parameter(name, "int64", size) if size.constant is None else str(size.offset))
        return ", ".join(extents)
