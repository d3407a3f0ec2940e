"""When the steps of a routine run, by a plan or by a trace."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class Span(NamedTuple):
    lane: str
    label: str
    key: str
    start: float
    end: float
    item: int = -1  # in a pipeline


@dataclass(frozen=True)
class Timeline:
    basis: str = ""  # words that say where the times come from
    spans: tuple[Span, ...] = ()
    waits: tuple[tuple[Span, Span], ...] = ()  # what is waited for, and what waits
    is_measured: bool = False  # if so, times are in microseconds
