"""What the host code was found to do, before its arrays become buffers and its other statements tasks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mdd_gpu.cfront.cuda_files import CudaFile
from mdd_gpu.cfront.syntax import Syntax
from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir.types import Scalar, Type

ZERO, ONE = ex.Literal(0), ex.Literal(1)


class UndrawableError(Exception):
    def __init__(self, node: Syntax, reason: str) -> None:
        super().__init__(reason)
        self.place = node.location


@dataclass(eq=False)
class Array:
    name: str
    type: Type
    length: ex.Expr | None  # None for an argument of the routine, until a copy tells it
    memory: Literal["host", "pinned", "device", "managed"]
    starts_as_zero: bool = False
    is_argument: bool = False

    @property
    def on_device(self) -> bool:
        return self.memory in ("device", "managed")

    @property
    def on_host(self) -> bool:
        return self.memory != "device"


# What a variable can hold. A number that the drawing knows is an `ex.Expr`.


class Place(NamedTuple):
    array: Array
    offset: ex.Expr = ZERO  # in bytes


class Shape(NamedTuple):
    """A dim3."""

    x: ex.Expr = ONE
    y: ex.Expr = ONE
    z: ex.Expr = ONE


@dataclass(eq=False)
class Local:
    """Only C++ works with it. If several steps do, a buffer carries it."""

    declaration: Syntax
    name: str  # of that buffer
    c: str
    scalar: Scalar | None  # else the buffer holds its bytes
    depth: int  # of the loops and branches around its declaration
    home: Passage | None = None  # whose text declares it
    users: list[Passage] = field(default_factory=list)
    is_drawn: bool = False  # whether an expression of the model uses it
    start: str = ""  # the value of a static one before the routine's first step
    only_counts: bool = False  # in loops that start by setting it, so that each can have its own

    @property
    def is_carried(self) -> bool:
        is_shared = len(self.users) > 1 or any(user.depth > self.depth for user in self.users)
        return self.is_drawn or (is_shared and not self.only_counts)


@dataclass(frozen=True)
class Opaque:
    what: str  # for messages


UNSET, NULL = Opaque("has no value yet"), Opaque("is null")
HANDLE = Opaque("is a stream or an event, which a model does not have")
ARGUMENTS = Opaque("holds the program's arguments")
LOST = Opaque("may point to either of two arrays that are swapped")

Value = ex.Expr | Place | Shape | Local | Opaque


@dataclass(eq=False)
class Step:
    node: Syntax
    doc: str = field(default="", kw_only=True)


class Seen(NamedTuple):
    declaration: Syntax | None  # None for what only text of ours names
    value: Value


@dataclass(eq=False)
class Passage(Step):
    """Statements that stay C++."""

    on_device: bool
    scope: object  # only statements of one block join
    depth: int
    lines: list[str] = field(default_factory=list)
    statements: list[Syntax] = field(default_factory=list)
    seen: dict[str, Seen] = field(default_factory=dict)  # by name
    written: set[str] = field(default_factory=set)  # by text of ours, which has no statements
    title: str = ""


@dataclass(eq=False)
class Copy(Step):
    """Either from device to device, or between all of an array on the host and a part of one there."""

    target: Place
    source: Place
    size: ex.Expr
    crosses: Literal["", "up", "down"]


@dataclass(eq=False)
class Clear(Step):
    array: Array


Given = Place | ex.Expr | None | list["Given"]  # None is a null pointer, and a list has a struct's fields


@dataclass(eq=False)
class Launch(Step):
    function: Syntax
    spelled: str  # with its template arguments
    grid: Shape
    block: Shape
    shared_bytes: ex.Expr
    arguments: list[Given]


@dataclass(eq=False)
class Swap(Step):
    first: Array
    second: Array


@dataclass(eq=False)
class Assign(Step):
    target: Local
    value: ex.Expr


@dataclass(eq=False)
class Loop(Step):
    steps: list[Step]
    count: ex.Expr | None = None
    counter: str = ""
    condition: ex.Expr | None = None
    until: ex.Expr | None = None


@dataclass(eq=False)
class Branch(Step):
    condition: ex.Expr
    then_steps: list[Step]
    else_steps: list[Step]


@dataclass
class Sketch:
    file: CudaFile
    function: Syntax
    steps: list[Step] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    locals: list[Local] = field(default_factory=list)
    parameters: dict[ex.Name, ex.Literal | None] = field(default_factory=dict)  # with their defaults
    names: set[str] = field(default_factory=set)  # of those, of the locals' buffers and of the counters


def walk(steps: list[Step]) -> list[Step]:
    found = []
    for step in steps:
        found.append(step)
        if isinstance(step, Loop):
            found += walk(step.steps)
        elif isinstance(step, Branch):
            found += walk(step.then_steps + step.else_steps)
    return found


def is_whole(place: Place, size: ex.Expr) -> bool:
    length = place.array.length
    room = ex.Operation("*", (length, ex.Literal(place.array.type.size))) if length else None
    return place.offset == ZERO and room is not None and ex.difference(room, size) == 0
