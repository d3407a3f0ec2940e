"""The ways in which a step can run on ranks, each with the layouts in which it needs its buffers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.splits import COPIES, Halo, Layout


class Use(NamedTuple):
    access: ir.Access
    layout: Layout


@dataclass(frozen=True)
class Task:
    step: ir.Invocation
    # "parts" needs no message but for halos. A reduction or a scan is "folded" across the parts.
    how: Literal["parts", "folded", "selected", "everywhere"]
    layouts: tuple[Layout, ...]  # for each of its buffers
    halos: tuple[Halo, ...] = ()
    is_guarded: bool = False  # whether a stencil's body is kept from the cells that would be wrong

    @property
    def uses(self) -> list[Use]:
        return list(map(Use, self.step.port_accesses, self.layouts))

    @property
    def on_rims(self) -> list[Task]:
        """Tables stay as they are."""
        count = 2 * sum(halo.depth > 0 for halo in self.halos)
        by_buffer = (
            [layout] * count if layout == COPIES else layout.rims(self.halos) for layout in self.layouts
        )
        return [replace(self, layouts=layouts) for layouts in zip(*by_buffer, strict=True)]

    @property
    def rim_uses(self) -> list[Use]:
        return [use for task in self.on_rims for use in task.uses if use.layout.side]


@dataclass(frozen=True)
class Gathered:
    """A step of any kind that the first rank runs as it is, with all that is inside it."""

    uses: tuple[Use, ...]
    reason: str


@dataclass(frozen=True)
class Dealt:
    """A pipeline that each rank runs as it is, on its own items."""

    uses: tuple[Use, ...]


@dataclass(frozen=True)
class TimeLoop:
    """A loop of stencils and maps that needs one exchange for several of its turns."""

    tasks: tuple[Task, ...]
    depth: int
    exchanged: tuple[ir.Buffer, ...]

    @property
    def uses(self) -> list[Use]:
        return [use for task in self.tasks for use in task.uses]

    @property
    def rim_uses(self) -> list[Use]:
        return [use for task in self.tasks for use in task.rim_uses]


Work = Task | Gathered | Dealt | TimeLoop


class CannotSplitError(Exception):
    """Says why."""


def require_read_only_tables(launch: ir.Launch) -> None:
    for port in launch.kernel.ports:
        if port.writes and port in launch.gathered:
            raise CannotSplitError(f"it writes all of '{port.name}'")
