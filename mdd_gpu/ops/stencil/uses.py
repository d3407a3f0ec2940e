"""Which generated kernel a stencil's step runs, and with what."""

from __future__ import annotations

from dataclasses import dataclass

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Advance, launches_in
from mdd_gpu.ir.types import INT64
from mdd_gpu.ops.operation import Binding, Setting
from mdd_gpu.ops.stencil.strategies import Tiling, choose


@dataclass(frozen=True)
class StencilUse:
    """One generated stencil kernel."""

    kernel: ir.Stencil
    tiling: Tiling
    is_repeated: bool  # whether its launcher takes a number of steps
    constants: tuple[tuple[ir.Port, ir.Buffer], ...]
    scalars: tuple[ir.Parameter, ...]  # those that the update uses, other than the extents


def bind_stencil(setting: Setting, step: ir.Step) -> Binding[StencilUse]:
    """The arguments are the extents, the scalars, the values outside, and perhaps the steps."""
    (launch,) = launches_in(step)
    kernel = launch.kernel
    assert isinstance(kernel, ir.Stencil)
    values = {taken.name: value for taken, value in zip(kernel.parameters, launch.arguments, strict=True)}
    used = {taken.name for taken in setting.program.taken_parameters(kernel.update)}
    scalars = tuple(p for p in kernel.parameters if p.name in used and p.reference not in kernel.shape)
    arguments = [ex.convert(extent, INT64, "an extent") for extent in launch.elements]
    arguments += (values[scalar.name] for scalar in scalars)
    arguments += (ex.substitute(value, values) for value in kernel.outside.values())
    obstacle = None
    if isinstance(step, Advance) and not (obstacle := step.obstacle):
        arguments.append(ex.convert(step.steps, INT64, "steps"))
    tiling = choose(setting.program, kernel, setting.platform, obstacle)
    use = StencilUse(kernel, tiling, obstacle == "", setting.constant_ports(launch), scalars)
    buffers = tuple(buffer for buffer in launch.buffers if not setting.is_constant(buffer))
    return Binding(use, buffers, tuple(arguments))
