"""Stencil: works out each cell of a grid from its neighbours."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.operation import Binding, Operation, Setting, ports_not_whole
from mdd_gpu.ops.stencil.lowering import lower_stencil
from mdd_gpu.ops.stencil.resolving import resolve_stencil
from mdd_gpu.ops.stencil.uses import StencilUse, bind_stencil

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver


class StencilOperation(Operation[mm.Stencil, StencilUse]):
    element, kernel = mm.Stencil, ir.Stencil

    def shaping_ports(self, element: mm.Stencil) -> list[mm.Port]:
        return ports_not_whole(element)

    def resolve(self, resolver: KernelResolver, element: mm.Stencil) -> ir.Stencil | None:
        return resolve_stencil(resolver, element)

    def bind(self, setting: Setting, step: ir.Step, *, is_batched: bool) -> Binding[StencilUse]:
        assert not is_batched
        return bind_stencil(setting, step)

    def lower(self, setting: Setting, use: StencilUse) -> host.Launcher:
        return lower_stencil(setting, use)
