"""Which generated kernel a stencil's step runs, and with what."""

from __future__ import annotations

from dataclasses import dataclass

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Advance, launches_in
from mdd_gpu.ir.types import INT64
from mdd_gpu.ops.operation import Binding, Setting
from mdd_gpu.ops.stencil.overwriting import safe_in_place
from mdd_gpu.ops.stencil.strategies import Tiling, choose
from mdd_gpu.ops.stencil.time_step import Grid, Table, TimeStep, time_step_of


@dataclass(frozen=True)
class StencilUse:
    """One generated stencil kernel."""

    time_step: TimeStep
    tiling: Tiling
    is_repeated: bool  # whether its launcher takes a number of steps
    counter: str  # what the numbers that vary call the step
    constants: tuple[tuple[Grid | Table, ir.Buffer], ...]
    shares_spares: bool

    @property
    def kernel(self) -> ir.Stencil:
        """The first."""
        return self.time_step.stencils[0]

    @property
    def given(self) -> list[Grid | Table]:
        """The arrays that its launcher takes."""
        arrays = (array for array in self.time_step.arrays if array not in dict(self.constants))
        return [array for array in arrays if isinstance(array, Table) or array.is_loaded or array.is_stored]

    @property
    def spared(self) -> list[Grid]:
        """The grids whose results go to a spare. Rings need none, as they keep the halos of their tiles."""
        if self.tiling.engine == "rings":
            return []
        in_place = safe_in_place(self.time_step) if self.tiling.engine == "direct" else []
        return [grid for grid in self.time_step.grids if grid.is_exchanged and grid not in in_place]

    @property
    def sweeps(self) -> int:
        """The launches in a pass. A direct kernel takes one for each colour."""
        return len(self.time_step.stages) if self.tiling.engine == "direct" else 1

    @property
    def ingredients(self) -> list[ex.Name]:
        """What the launcher needs beside the counter, to work out the numbers that vary."""
        used = ex.names_in(*(number.varying for number in self.time_step.numbers))
        return [name for name in used if name.name != self.counter]


def bind_stencil(setting: Setting, step: ir.Step) -> Binding[StencilUse]:
    """The arguments are the extents, the steady numbers, the others' ingredients, and perhaps the steps."""
    advance = step if isinstance(step, Advance) else None
    counter, dropped = (advance.counter, advance.dropped) if advance else ("", frozenset())
    bound = time_step_of(setting, launches_in(step), counter, dropped, advance.folding if advance else None)
    time_step, obstacle = bound.time_step, advance.obstacle if advance else None
    arrays = list(zip(time_step.arrays, bound.buffers, strict=True))
    constants = tuple((array, buffer) for array, buffer in arrays if setting.is_constant(buffer))
    tiling = choose(setting.program, time_step, setting.platform, obstacle)
    use = StencilUse(
        time_step, tiling, obstacle == "", counter, constants, bool(advance and advance.shares_spares)
    )
    steady = (
        value for number, value in zip(time_step.numbers, bound.values, strict=True) if not number.varying
    )
    arguments = [*bound.extents, *steady, *use.ingredients]
    if advance and use.is_repeated:
        arguments.append(ex.convert(advance.steps, INT64, "steps"))
    buffers = tuple(buffer for _, buffer in arrays if not (setting.is_constant(buffer) or buffer in dropped))
    return Binding(use, buffers, tuple(arguments))
