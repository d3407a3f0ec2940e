"""What passes between the editor and its worker processes. Elements are named by their keys."""

from __future__ import annotations

import pickle
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mdd_gpu.ir.splits import Manner
from mdd_gpu.ir.timeline import Timeline
from mdd_gpu.run.profiles import Profile
from mdd_gpu.support.diagnostics import Diagnostic

if TYPE_CHECKING:
    from mdd_gpu.data.frames import Frame

HEADER = struct.Struct("<Q")  # the length of the pickle that follows
PROGRESS_MARK, DONE_MARK = "\x01", "\x02"


def framed(message: object) -> bytes:
    content = pickle.dumps(message)
    return HEADER.pack(len(content)) + content


@dataclass(frozen=True)
class Question:
    model: bytes
    path: Path | None
    target: str
    routine: str = ""
    kernel: str = ""  # whose registers and occupancy are wanted
    settings: Mapping[str, str] = field(default_factory=dict)
    template_drafts: Mapping[Path, str] = field(default_factory=dict)
    wants_origins: bool = False
    on_ranks: Manner | None = None


class TemplateLine(NamedTuple):
    template: str
    line: int
    block: str = ""
    macro: str = ""


Origin = tuple[TemplateLine, ...]  # of a generated line: where it was written, after the callers of that


class Ghost(NamedTuple):
    """An inferred copy. It comes before a step, or with no `before` at the end of the owner's list."""

    buffer: str
    to: str
    size: int | None
    owner: str
    feature: str
    before: str


class Edge(NamedTuple):
    """The top or bottom of a list of steps."""

    owner: str
    feature: str
    is_bottom: bool = False


class Mark(NamedTuple):
    """From this step, ghost or edge on, the buffer is up to date on these sides."""

    buffer: str
    at: str | Ghost | Edge  # the routine's key stands for its start
    sides: frozenset[str]


@dataclass(frozen=True)
class Traffic:
    ghosts: tuple[Ghost, ...] = ()
    marks: tuple[Mark, ...] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)  # the bytes of each buffer
    idle_transfers: tuple[str, ...] = ()  # Transfer steps that copy nothing
    counted: tuple[str, ...] = ()  # buffers whose length depends on the data


class Insight(NamedTuple):
    """How a pattern is run, and what comes of that or why."""

    title: str
    is_optimized: bool
    words: str
    cells: frozenset[tuple[int, ...]] = frozenset()  # a stencil's neighbourhood
    stages: tuple[tuple[str, str], ...] = ()  # of a pipeline: each one's label and kind
    joins: bool = False  # of a stencil: it is in one kernel with the step before it
    fused: tuple[str, ...] = ()  # of the last launch in a fused kernel: all of them
    unstored: tuple[str, ...] = ()  # and the buffers that they keep out of memory
    is_of_ranks: bool = False  # it says how the step is split


@dataclass(frozen=True)
class Figures:
    """A run's profile, in words, or its trace."""

    kernels: Mapping[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    transfers: Mapping[tuple[str, str], str] = field(default_factory=dict)  # by step or buffer, and side
    timeline: Timeline | None = None
    profile: Profile | None = None  # in numbers


@dataclass(frozen=True)
class Answer:
    diagnostics: tuple[Diagnostic, ...] = ()
    traffic: Traffic = Traffic()
    files: Mapping[str, bytes] = field(default_factory=dict)
    spans: Mapping[str, tuple[tuple[str, int, int], ...]] = field(
        default_factory=dict
    )  # key, first, last line
    resources: str = ""
    outputs: Mapping[str, str] = field(default_factory=dict)  # by template, the file that it makes
    origins: Mapping[str, tuple[Origin, ...]] = field(default_factory=dict)  # by file and line, if asked for
    figures: Figures = Figures()
    insights: Mapping[str, Insight] | None = None  # by launch; None while errors hide them
    timelines: Mapping[str, Timeline] = field(default_factory=dict)  # as planned, by routine
    layouts: Mapping[str, str] = field(default_factory=dict)  # on ranks, how each buffer is split


class ProbeOrder(NamedTuple):
    """A point in a run at which to record a buffer."""

    routine: str  # the name of the one that is run, or that the C program calls
    calls: tuple[str, ...]  # that lead on from there
    after: str  # empty for a routine's start
    buffer: str
    iterations: tuple[int | None, ...]  # of the loops around it, the outermost first; None is all


@dataclass(frozen=True)
class RunOrder:
    model: bytes
    path: Path | None
    target: str
    device: str
    routine: str
    settings: Mapping[str, str]
    inputs: Mapping[str, Path]
    sanitize: bool | None = None  # all, none, or as much as is quick
    profile: bool = False
    trace: bool = False
    arguments: tuple[str, ...] = ()  # for a C program
    initialize: tuple[str, ...] = ()  # inputs to take from their initialisers
    template_drafts: Mapping[Path, str] = field(default_factory=dict)
    probe: ProbeOrder | None = None
    is_quick: bool = False  # whether the last build will do, without the sanitizer's sample
    ranks: int | None = None  # a probe takes one process even so
    in_blocks: bool = False


@dataclass(frozen=True)
class RunReport:
    diagnostics: tuple[Diagnostic, ...] = ()
    device: str = ""  # empty if the run did not come to its end
    frames: Mapping[str, tuple[Frame, ...]] = field(default_factory=dict)  # by buffer
    statistics: Mapping[str, float] = field(default_factory=dict)
    figures: Figures = Figures()
    watched: str = ""  # how much of the run the emulator's sanitizer saw
    remark: str = ""  # about a probe's frames, or why it has none
