"""What passes between the Verify and Tune panels and their process."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from mdd_gpu.support.diagnostics import Diagnostic
from mdd_gpu.ui.workers.messages import RunOrder

if TYPE_CHECKING:
    from mdd_gpu.ops.stencil.strategies import Tiling

CELL_BREAK = "\t"  # progress that has one is a finished row of the table


class Examination(NamedTuple):
    task: Literal["verify", "tune"]
    order: RunOrder


class Race(NamedTuple):
    """The ways to run one stencil, with the seconds that each took. The direct way comes first."""

    key: str
    timings: tuple[tuple[Tiling, float], ...]
    doc: str


@dataclass(frozen=True)
class Outcome:
    diagnostics: tuple[Diagnostic, ...] = ()
    remarks: tuple[str, ...] = ()
    sizes: tuple[tuple[str, str], ...] = ()  # that showed no fault, each with its verdict
    has_doubts: bool = False
    races: tuple[Race, ...] = ()
    platform: str = ""
