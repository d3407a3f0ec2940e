"""Gives a map or a stencil a rank's rows, while its code goes on seeing the whole shape and its indices."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.splits import COPIES, Split
from mdd_gpu.ir.types import INT64
from mdd_gpu.ops.launchers import Labels


class _Needs(NamedTuple):
    is_shifted: bool
    is_periodic: bool
    is_guarded: bool


class LocalKernels:
    """Launches with the same needs share a kernel."""

    def __init__(self, program: ir.Program) -> None:
        self.program = program
        self._made: dict[tuple[ir.Elementwise, _Needs], ir.Elementwise] = {}

    def launch(self, launch: ir.Launch, *, is_guarded: bool = False) -> ir.Launch:
        """`launch` has the parts of its buffers already."""
        kernel = launch.kernel
        assert isinstance(kernel, ir.Elementwise)
        bound = zip(kernel.ports, launch.buffers, strict=True)
        split = next(buffer.split for port, buffer in bound if port not in launch.gathered)
        if not (kernel.shape and kernel.indices and split) or split.layout == COPIES:
            return launch
        taken = {given.name for code in kernel.functions for given in self.program.taken_parameters(code)}
        is_shifted = kernel.indices[0] in taken
        needs = _Needs(is_shifted, is_shifted and split.layout.kind == "periodic_slabs", is_guarded)
        if (kernel, needs) not in self._made:
            self._made[kernel, needs] = _local(kernel, needs)
        arguments = (*launch.arguments, *_arguments(split.grid, needs))
        return replace(launch, kernel=self._made[kernel, needs], arguments=arguments)


def _local(kernel: ir.Elementwise, needs: _Needs) -> ir.Elementwise:
    label = Labels([*(part.name for part in (*kernel.ports, *kernel.parameters)), *kernel.indices]).label
    window = ir.Window(
        label("first_row") if needs.is_shifted else "",
        label("all_rows") if needs.is_periodic else "",
        (label("own_begin"), label("own_end")) if needs.is_guarded else (),
    )
    names = filter(None, (window.origin, window.period, *window.own))
    parameters = (*kernel.parameters, *(ir.Parameter(kernel.key, name, "", INT64) for name in names))
    shape = (ex.Name(label("held_rows"), INT64), *kernel.shape[1:])
    return replace(kernel, shape=shape, parameters=parameters, window=window)


def _arguments(split: Split, needs: _Needs) -> list[ex.Expr]:
    arguments = [split.part("origin")] if needs.is_shifted else []
    if needs.is_periodic:
        arguments.append(ex.convert(split.rows, INT64, "an extent"))
    if needs.is_guarded:
        arguments += split.part("before"), ex.Operation("+", (split.part("before"), split.part("count")))
    return arguments
