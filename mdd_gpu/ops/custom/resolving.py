"""Resolves a custom kernel: its range, block and shared arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver
    from mdd_gpu.checks.values import Scope, Values

DEFAULT_BLOCKS = {0: (), 1: (256,), 2: (8, 32), 3: (2, 4, 32)}


def resolve_custom(resolver: KernelResolver, kernel: mm.CustomKernel) -> ir.CustomKernel:
    values, ports, scope = resolver.values, tuple(resolver.ports.values()), ir.scope_of(resolver.parameters)
    threads = _range(values, kernel, ports, scope)
    shared = tuple(
        ir.Array(*values.part(array), values.type(array), values.extents(array, "shape", scope, least=1))
        for array in kernel.shared
    )
    return ir.CustomKernel(
        *resolver.part,
        ports=ports,
        parameters=resolver.parameters,
        range=threads,
        indices=values.indices(kernel, len(threads), kernel.body, resolver.taken),
        block=_block(values, kernel, len(threads)),
        guard=kernel.guard,
        shared=shared,
        body=kernel.body,
        choices=resolver.choices,
    )


def _range(
    values: Values, kernel: mm.CustomKernel, ports: tuple[ir.Port, ...], scope: Scope
) -> tuple[ex.Expr, ...]:
    if not kernel.range.strip():
        port = next((port for port in ports if port.writes), next(iter(ports), None))
        shape = port.shape if port else ()
        return shape if len(shape) <= 3 else (ex.product(shape),)
    threads = values.extents(kernel, "range", scope)
    if len(threads) > 3:
        message = f"its range has {len(threads)} axes, but a grid has at most three"
        values.report.add(kernel, "launch-shape", message, feature="range")
    return threads[:3]


def _block(values: Values, kernel: mm.CustomKernel, rank: int) -> tuple[int, ...]:
    extents = values.extents(kernel, "block", {}, least=1)
    block = tuple(int(extent.value) for extent in extents if isinstance(extent, ex.Literal))
    if not extents or len(block) < len(extents):
        return DEFAULT_BLOCKS[rank]
    if len(block) != rank:
        message = f"its block and its range must have as many axes, but have {len(block)} and {rank}"
        values.report.add(kernel, "launch-shape", message, feature="block")
        return DEFAULT_BLOCKS[rank]
    return block
