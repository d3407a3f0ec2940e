"""A custom kernel: the user's CUDA body, which runs once for each index in its range."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.custom.lowering import KernelUse, lower_custom
from mdd_gpu.ops.custom.resolving import resolve_custom
from mdd_gpu.ops.operation import Binding, Operation, Setting

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver


class CustomOperation(Operation[mm.CustomKernel, KernelUse]):
    element, kernel = mm.CustomKernel, ir.CustomKernel

    def shaping_ports(self, element: mm.CustomKernel) -> list[mm.Port]:
        return []

    def resolve(self, resolver: KernelResolver, element: mm.CustomKernel) -> ir.CustomKernel:
        return resolve_custom(resolver, element)

    def bind(self, setting: Setting, step: ir.Step, *, is_batched: bool) -> Binding[KernelUse]:
        assert not is_batched
        assert isinstance(step, ir.Launch) and isinstance(step.kernel, ir.CustomKernel)
        buffers = tuple(buffer for buffer in step.buffers if not setting.is_constant(buffer))
        return Binding(KernelUse(step.kernel, setting.constant_ports(step)), buffers, step.arguments)

    def lower(self, setting: Setting, use: KernelUse) -> host.Launcher:
        return lower_custom(setting, use)
