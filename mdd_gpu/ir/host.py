"""Host operations: what the host does to run one generated kernel, whatever its kind.

The last pass gives each launch of a plan a `Launcher`. Templates print its operations, and decide nothing.

    launcher running_sum(values, totals, n)
        let tiles = ceil_div(n, 4096)
        stop if tiles <= 0
        allocate flags: int32[tiles + 1]
        clear flags
        start kernel(flags, values, totals, n) on [tiles] blocks of [256]

Names are labels: unique in their launcher, but not yet fitted to a language.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, assert_never

from mdd_gpu.ir import program as ir
from mdd_gpu.ir.expressions import Expr, Name, names_in
from mdd_gpu.ir.types import Type


@dataclass(frozen=True)
class Array:
    """A launcher's parameter, its scratch memory, or a kernel's parameter."""

    name: str
    type: Type
    writes: bool = True
    # An owner is a buffer whose memory can be exchanged for that of another.
    passing: Literal["pointer", "owner"] = "pointer"
    is_mailbox: bool = False  # whether running blocks talk through it, which forbids `restrict`


@dataclass(frozen=True)
class Choice:
    """One of two arrays."""

    condition: Expr
    if_true: Array
    if_false: Array


@dataclass(frozen=True)
class Record:
    """A kernel's parameter that is a struct of the runtime's. All its members have 64 bits."""

    name: str
    struct: str
    maker: str = ""  # the runtime's function that makes it of the values, if those are not its members


Variable = Array | Name
Value = Array | Choice | Expr | tuple[Expr, ...]  # the last is for a record


class Argument(NamedTuple):
    """A kernel's signature is that of the arguments that it is started with."""

    parameter: Variable | Record
    value: Value

    @property
    def loaded(self) -> Name | None:
        """A number that the kernel is given the address of, and reads as it starts."""
        return self.parameter if isinstance(self.parameter, Name) and isinstance(self.value, Array) else None


@dataclass(frozen=True)
class Remark:
    text: str


@dataclass(frozen=True)
class Let:
    name: Name
    value: Expr
    varies: bool = False


@dataclass(frozen=True)
class Assign:
    name: Name
    value: Expr


@dataclass(frozen=True)
class Stop:
    """Leaves the launcher if the condition holds."""

    condition: Expr


@dataclass(frozen=True)
class Limit:
    """Fails if a length is more than there is room for."""

    length: Expr
    room: Expr
    subject: str


@dataclass(frozen=True)
class Allocate:
    """Device memory from the pool, until the launcher ends."""

    array: Array
    shape: tuple[Expr, ...]
    label: str  # in the pool and in messages


@dataclass(frozen=True)
class AskShared:
    """Sets a number to the bytes of shared memory that are wanted, or to as many as a block can have."""

    name: Name
    wanted: int


@dataclass(frozen=True)
class Clear:
    array: Array


@dataclass(frozen=True)
class Swap:
    first: Array
    second: Array


@dataclass(frozen=True)
class Download:
    """Waits for the device, and copies scratch memory to where the host can read it."""

    source: Array
    target: Variable


Fit = Literal["refuse", "same_items", "same_groups"]


@dataclass(frozen=True)
class Start:
    """Queues a kernel. Where kernels run on the host, they share out their own work and have no blocks."""

    arguments: tuple[Argument, ...]
    blocks: tuple[Expr, ...] = ()  # along x, y and z; all are positive
    threads: tuple[Expr, ...] = ()  # in a block
    entry: str = ""  # which kernel, if the launcher has several
    fit: Fit = "refuse"  # if the device has only smaller blocks: whether to use more, or each thread for more
    shared_bytes: Name | None = None  # that a block gets, from AskShared


@dataclass(frozen=True)
class Invoke:
    """Calls a function of the runtime, which takes the context first and queues its work in that stream.

    The module `blas` is `mdd/blas.h` with the namespace `mdd::blas`, and in Python `mdd/blas.py`.
    """

    module: str
    function: str
    arguments: tuple[Array | Choice | Expr | tuple[Expr, ...] | str, ...]  # a tuple is passed as a shape


@dataclass(frozen=True)
class For:
    """The counter goes from 0 to below `end`."""

    counter: Name
    end: Expr
    stride: int
    body: tuple[Operation, ...]


@dataclass(frozen=True)
class While:
    condition: Expr
    body: tuple[Operation, ...]


@dataclass(frozen=True)
class If:
    condition: Expr
    body: tuple[Operation, ...]


@dataclass(frozen=True)
class WithLibrary:
    """Does `body` if the project has a library. C++ learns that when it is built, and Python as it runs."""

    library: str
    body: tuple[Operation, ...]
    otherwise: tuple[Operation, ...]


_Statement = Remark | Let | Assign | Stop | Limit | Allocate | AskShared | Clear | Swap | Download | Start
Operation = _Statement | Invoke | For | While | If | WithLibrary


def blocks_of(operation: Operation) -> tuple[tuple[Operation, ...], ...]:
    """The operations inside it, scope by scope."""
    if isinstance(operation, WithLibrary):
        return operation.body, operation.otherwise
    return (operation.body,) if isinstance(operation, For | While | If) else ()


def walk(operations: Iterable[Operation]) -> Iterator[Operation]:
    for operation in operations:
        yield operation
        for block in blocks_of(operation):
            yield from walk(block)


def declared_by(operation: Operation) -> Variable | None:
    match operation:
        case Let() | AskShared():
            return operation.name
        case Allocate():
            return operation.array
        case For():
            return operation.counter
    return None


def used_by(operation: Operation) -> list[Variable]:
    """Without what the operations inside it use."""
    values: list[Value]
    match operation:
        case Remark() | AskShared() | WithLibrary():
            values = []
        case Let():
            values = [operation.value]
        case Assign():
            values = [operation.name, operation.value]
        case Stop() | While() | If():
            values = [operation.condition]
        case Limit():
            values = [operation.length, operation.room]
        case Allocate():
            values = [operation.shape]
        case Clear():
            values = [operation.array]
        case Swap():
            values = [operation.first, operation.second]
        case Download():
            values = [operation.source, operation.target]
        case Start():
            values = [operation.blocks, operation.threads, *(given.value for given in operation.arguments)]
            values += filter(None, [operation.shared_bytes])
        case Invoke():
            values = [given for given in operation.arguments if not isinstance(given, str)]
        case For():
            values = [operation.end]
        case _:
            assert_never(operation)
    return [variable for value in values for variable in _variables_in(value)]


def _variables_in(value: Value) -> Iterable[Variable]:
    match value:
        case Array():
            return [value]
        case Choice():
            return [*names_in(value.condition), value.if_true, value.if_false]
        case tuple():
            return names_in(*value)
    return names_in(value)


@dataclass(frozen=True, eq=False)
class Launcher:
    label: str  # for people
    parameters: tuple[Variable, ...]
    operations: tuple[Operation, ...]
    code: object  # what its kernels are generated from, which is its kind's own matter
    own_names: frozenset[str]  # that its kind's templates spell, and so cannot change

    @property
    def entries(self) -> dict[str, Start]:
        """The first start of each kernel."""
        found: dict[str, Start] = {}
        for operation in walk(self.operations):
            if isinstance(operation, Start):
                found.setdefault(operation.entry, operation)
        return found

    @property
    def variables(self) -> list[Variable]:
        """Its parameters, the numbers that its kernels load, and then all that it declares."""
        loaded = dict.fromkeys(given.loaded for start in self.entries.values() for given in start.arguments)
        return [*self.parameters, *filter(None, [*loaded, *map(declared_by, walk(self.operations))])]


class Call(NamedTuple):
    """What a step gives its launcher: the arrays, and then the numbers."""

    launcher: Launcher
    buffers: tuple[ir.Buffer, ...]
    arguments: tuple[Expr, ...]
