"""Gives a pattern or a stencil a rank's cells, while its code still sees the whole shape and its indices."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.splits import COPIES, Halo, Split
from mdd_gpu.ir.types import INT64
from mdd_gpu.ops.launchers import Labels


class _Needs(NamedTuple):
    """Along one axis."""

    is_shifted: bool
    is_periodic: bool
    is_guarded: bool


class LocalKernels:
    """Launches with the same needs share a kernel. So do a part and its rims."""

    def __init__(self, program: ir.Program) -> None:
        self.program = program
        self._made: dict[tuple[ir.Elementwise, tuple[_Needs, ...]], ir.Elementwise] = {}

    def launch(
        self, launch: ir.Launch, halos: tuple[Halo, ...] = (), *, is_guarded: bool = False
    ) -> ir.Launch:
        """`launch` has the parts of its buffers already, or their rims."""
        kernel = launch.kernel
        assert isinstance(kernel, ir.Elementwise)
        bound = zip(kernel.ports, launch.buffers, strict=True)
        split = next(buffer.split for port, buffer in bound if port not in launch.gathered and buffer.split)
        if not (kernel.shape and kernel.indices) or split.layout == COPIES:
            return launch
        taken = {given.name for code in kernel.functions for given in self.program.taken_parameters(code)}
        along = zip(kernel.indices, halos or [Halo(0, False)] * len(split.extents), strict=False)
        needs = tuple(
            _Needs(index in taken, index in taken and halo.is_periodic, is_guarded and halo.depth > 0)
            for index, halo in along
        )
        if (kernel, needs) not in self._made:
            self._made[kernel, needs] = _local(kernel, needs)
        arguments = (*launch.arguments, *_arguments(split.grid, halos, needs))
        return replace(launch, kernel=self._made[kernel, needs], arguments=arguments)


def _local(kernel: ir.Elementwise, needs: tuple[_Needs, ...]) -> ir.Elementwise:
    label = Labels([*(part.name for part in (*kernel.ports, *kernel.parameters)), *kernel.indices]).label
    windows, shape = [], list(kernel.shape)
    for axis, need in enumerate(needs):
        cell = ("plane", "row", "column")[axis - len(needs)] if len(needs) > 1 else "row"
        shape[axis] = ex.Name(label(f"held_{cell}s"), INT64)
        windows.append(
            ir.Window(
                label(f"first_{cell}") if need.is_shifted else "",
                label(f"all_{cell}s") if need.is_periodic else "",
                (label(f"own_{cell}s_begin"), label(f"own_{cell}s_end")) if need.is_guarded else (),
            )
        )
    added = (ir.Parameter(kernel.key, name, "", INT64) for window in windows for name in window.names)
    return replace(
        kernel, shape=tuple(shape), parameters=(*kernel.parameters, *added), windows=tuple(windows)
    )


def _arguments(split: Split, halos: tuple[Halo, ...], needs: tuple[_Needs, ...]) -> list[ex.Expr]:
    """A guarded body runs for what a rim owns, or in a part for its interior."""
    owner, arguments = replace(split, layout=replace(split.layout, halos=halos)), []
    for axis, need in enumerate(needs):
        if need.is_shifted:
            arguments.append(split.part("origin", axis))
        if need.is_periodic:
            arguments.append(ex.convert(split.extents[axis], INT64, "an extent"))
        if need.is_guarded:
            before = owner.part("before", axis)
            arguments += before, ex.Operation("+", (before, owner.part("count", axis)))
    return arguments
