"""The user's own code: a kernel in a CUDA file, and a device task.

Either becomes a C function that takes the stream, the ports and the parameters, and is compiled together with
the user's files. The launcher only calls it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdd_gpu import metamodel as mm
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ops.launchers import LauncherBuilder, passed
from mdd_gpu.ops.operation import Binding, Operation, Setting
from mdd_gpu.ops.own_code.resolving import resolve_external

if TYPE_CHECKING:
    from mdd_gpu.checks.kernels import KernelResolver

STREAM = "stream"  # as a device task's body knows it


class OwnCodeOperation(Operation[mm.External, ir.OwnCode]):
    """A device task is a step, which the routine's checks resolve."""

    element, kernel = mm.External, ir.OwnCode

    def shaping_ports(self, element: mm.External) -> list[mm.Port]:
        return []

    def resolve(self, resolver: KernelResolver, element: mm.External) -> ir.OwnCode:
        return resolve_external(resolver, element)

    def bind(self, setting: Setting, step: ir.Step, *, is_batched: bool) -> Binding[ir.OwnCode]:
        assert isinstance(step, ir.Launch) and isinstance(step.kernel, ir.OwnCode) and not is_batched
        return Binding(step.kernel, step.buffers, step.arguments)

    def lower(self, setting: Setting, use: ir.OwnCode) -> host.Launcher:
        parameters: list[host.Variable] = [
            host.Array(port.name, port.type, port.writes) for port in use.ports
        ]
        parameters += (parameter.reference for parameter in use.parameters)
        build = LauncherBuilder(labels=(parameter.name for parameter in parameters))
        build.add(host.Start(tuple(passed(parameters))))
        return build.finish(use.name or "device task", parameters, use)
