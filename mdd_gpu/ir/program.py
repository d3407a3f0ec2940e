"""A model with its types, expressions and references resolved. Frozen, and free of pyecore.

Every `key` names the model element that a part came from. Parts compare by identity.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar
from typing import Literal as OneOf

from mdd_gpu.ir.expressions import Apply, Expr, Literal, Name, is_multiple, names_in
from mdd_gpu.ir.splits import Split
from mdd_gpu.ir.types import INT64, Given, Lanes, Record, Scalar, Type
from mdd_gpu.support import lexer
from mdd_gpu.support.diagnostics import Diagnostic, os_failure
from mdd_gpu.support.naming import snake_case

Side = OneOf["host", "device"]
HOST: Side = "host"
DEVICE: Side = "device"
SIDES = (DEVICE, HOST)
ZEROS = ("0", "0.0", "0.0f", "0.f", "0u", "false", "{}", "{0}")  # initialisers that only clear memory


def other(side: Side) -> Side:
    return HOST if side == DEVICE else DEVICE


@dataclass(frozen=True, eq=False)
class Part:
    key: str
    name: str
    doc: str

    @property
    def identity(self) -> str:
        """Unlike the key, it tells apart the parts that are made from one element."""
        return self.key


@dataclass(frozen=True, eq=False)
class Parameter(Part):
    type: Scalar
    default: Given | None = None

    @property
    def fallback(self) -> Expr | None:
        """Its default, as an expression."""
        if isinstance(self.default, Lanes):
            return Apply(self.type.name, tuple(map(Literal, self.default)))
        return None if self.default is None else Literal(self.default)

    @property
    def reference(self) -> Name:
        return Name(self.name, self.type)


@dataclass(frozen=True, eq=False)
class Constant(Part):
    """Expressions have its value in its place. A model's is a literal, and a routine's may use parameters."""

    type: Scalar
    value: Expr

    @property
    def reference(self) -> Name:
        return Name(self.name, self.type)

    @property
    def parameter(self) -> Parameter:
        """That hands a routine's constant to a host task or an initialiser."""
        return Parameter(self.key, self.name, self.doc, self.type)


@dataclass(frozen=True, eq=False)
class Array(Part):
    type: Type
    shape: tuple[Expr, ...]

    @property
    def constant_bytes(self) -> int | None:
        """The size, if no parameter changes it."""
        size = self.type.size
        for extent in self.shape:
            if not isinstance(extent, Literal):
                return None
            size *= int(extent.value)
        return size


@dataclass(frozen=True, eq=False)
class Port(Array):
    reads: bool
    writes: bool


@dataclass(frozen=True, eq=False)
class Buffer(Port):
    """To its routine's caller a buffer is a port: an input `reads`, an output `writes`."""

    memory: str
    indices: tuple[str, ...]
    initializer: str
    is_optional: bool = False
    constants: tuple[Constant, ...] = ()  # of its routine's, those that the initialiser mentions
    split: Split | None = None  # in a program for ranks, where `shape` is that of one rank's part
    stands_for: str = ""  # there, the name of the buffer that this is another part of

    @property
    def given_name(self) -> str:
        return self.stands_for or self.name

    @property
    def filling(self) -> str:
        """Tells apart the functions that run its initialiser."""
        return f"{self.key} {self.split.layout!r}" if self.split else self.key

    @property
    def whole_shape(self) -> tuple[Expr, ...]:
        cut = self.split.extents if self.split and self.shape else ()
        return *cut, *self.shape[len(cut) :]

    @property
    def initializer_names(self) -> set[str]:
        """Its words, and the parameters behind its constants."""
        behind = names_in(*(constant.value for constant in self.constants))
        return {token.text for token in lexer.code_tokens(self.initializer)} | {name.name for name in behind}

    @cached_property
    def length(self) -> Buffer:
        """For a counted buffer: how much of its first axis is in use. No routine lists it, and it is
        always on the host.
        """
        name = f"length({self.given_name})"
        return Buffer(self.key, name, "", INT64, (), False, self.writes, "default", (), "")

    @property
    def whole_in_use(self) -> tuple[Expr, ...]:
        """Of a counted buffer."""
        return Name(self.length.name, INT64, is_buffer=True), *self.whole_shape[1:]

    @property
    def shape_in_use(self) -> tuple[Expr, ...]:
        length = self.whole_in_use[0]
        return self.split.held_of(length) if self.split else length, *self.shape[1:]

    @property
    def has_trial_data(self) -> bool:
        """Whether it is an input whose initialiser is not to be mixed with real data unasked."""
        return self.reads and not self.is_optional and bool(self.initializer.strip())

    @property
    def is_temporary(self) -> bool:
        return not (self.reads or self.writes)

    @property
    def is_single_value(self) -> bool:
        """Whether expressions can use it."""
        return not self.shape and isinstance(self.type, Scalar) and not self.type.lane

    @property
    def reference(self) -> Name:
        """To a single value."""
        assert isinstance(self.type, Scalar)
        return Name(self.name, self.type, is_buffer=True)

    @property
    def is_constant(self) -> bool:
        return self.memory == "constant"

    @property
    def initializer_returns(self) -> bool:
        """Whether the initialiser is statements, not an expression."""
        return any(token.text == "return" for token in lexer.tokens(self.initializer))

    @property
    def starts_as_zero(self) -> bool:
        return self.initializer.strip() in ZEROS


@dataclass(frozen=True, eq=False)
class FunctionParameter(Part):
    type: Type
    # As in the model. In a pattern: "constant" or "reference" for an element, "scalar", or "field".
    passing: str
    rank: int = 0  # of a field, which is read by calling it with an offset along each axis


@dataclass(frozen=True)
class Choices:
    """What one use of a generic definition has chosen."""

    types: tuple[tuple[str, Type], ...] = ()
    functions: tuple[tuple[str, Function], ...] = ()  # by function port
    rank: int | None = None  # of a pattern that takes any
    ranks: tuple[int | None, ...] = ()  # of the buffer at each port of a library step

    def __str__(self) -> str:
        return ", ".join(f"{name} = {each.name}" for name, each in (*self.types, *self.functions))


@dataclass(frozen=True, eq=False)
class Definition(Part):
    choices: Choices = field(default=Choices(), kw_only=True)

    @property
    def identity(self) -> str:
        types, functions = self.choices.types, self.choices.functions
        chosen = [*(each.name for _, each in types), *(each.identity for _, each in functions)]
        chosen += [] if self.choices.rank is None else [str(self.choices.rank)]
        chosen += map(str, self.choices.ranks)
        return f"{self.key}<{', '.join(chosen)}>" if chosen else self.key


@dataclass(frozen=True, eq=False)
class Function(Definition):
    """One of the model's, or else a `role` in a pattern, whose key it has."""

    returns: Type | None
    parameters: tuple[FunctionParameter, ...]
    body: str
    role: OneOf["", "element", "update", "edge", "operator", "identity", "widening", "rounding"] = ""
    feature: str = "body"  # that holds its text; empty for a ready operator
    template: Function | None = None  # the generic function that this is one use of
    is_expression: bool = False  # whether the body is only the value that it returns
    operator: str = ""  # the sign by which bodies can also call it

    @property
    def identity(self) -> str:
        return super().identity + (f" {self.role}" if self.role else "")


@dataclass(frozen=True, eq=False)
class Kernel(Definition):
    ports: tuple[Port, ...]
    parameters: tuple[Parameter, ...]  # those that the ports' shapes introduce, then the declared ones

    @property
    def kind(self) -> str:
        return snake_case(type(self).__name__)

    @property
    def functions(self) -> tuple[Function, ...]:
        """Those that hold its code."""
        return ()

    @property
    def vetting(self) -> Kernel | None:
        """That has to pass before it runs. It reads its first ports, and takes the same parameters."""
        return None

    @property
    def exchanged(self) -> tuple[Port, ...]:
        """The ports whose device memory a launch exchanges for a spare's."""
        return ()

    @property
    def cut(self) -> tuple[Port, ...]:
        """The out ports of which the data decides how much is filled."""
        return ()

    @property
    def waits_for(self) -> str:
        """Why the host waits for a launch; empty if it does not."""
        return "the length of its result" if self.cut else ""

    @property
    def host_expressions(self) -> tuple[Expr, ...]:
        """What the host works out from its parameters in order to launch it."""
        return tuple(extent for port in self.ports for extent in port.shape)

    @property
    def needs_scratch(self) -> bool:
        """Whether a launch takes device memory of its own."""
        return bool(self.exchanged)


@dataclass(frozen=True)
class Window:
    """The parameters, by name, that place a rank's cells along one axis of the whole shape."""

    origin: str = ""  # what is added to the index, if any code uses that
    period: str = ""  # where that sum starts again at 0
    own: tuple[str, ...] = ()  # the first index for which a stencil's body runs, and the end; or else all

    @property
    def names(self) -> list[str]:
        return [name for name in (self.origin, self.period, *self.own) if name]


@dataclass(frozen=True, eq=False)
class Elementwise(Kernel):
    """It goes through elements of one shape, which all ports but the `whole` ones have."""

    shape: tuple[Expr, ...]
    whole: frozenset[Port]
    indices: tuple[str, ...]
    windows: tuple[Window, ...] = field(default=(), kw_only=True)  # on ranks, for the axes that are cut

    @property
    def window_names(self) -> set[str]:
        return {name for window in self.windows for name in window.names}

    def whole_index(self, axis: int, local: str, spelled: Callable[[str], str]) -> str:
        """As C, given the spelling of each parameter."""
        window = self.windows[axis] if axis < len(self.windows) else Window()
        shifted = f"{local} + {spelled(window.origin)}" if window.origin else local
        return f"({shifted}) % {spelled(window.period)}" if window.period else shifted


@dataclass(frozen=True, eq=False)
class Pattern(Elementwise):
    """Its code knows no threads and no neighbours. The kinds of pattern are in `ops`."""

    can_lead: ClassVar[bool] = False  # whether the next pattern can join its kernel
    can_follow: ClassVar[bool] = False  # whether it can join that of the patterns before it
    is_batchable: ClassVar[bool] = False  # whether one launch can do several items of a pipeline

    element: Function | None  # runs for each element; takes ports, then the parameters, then the indices
    # The `in` ports with no shape of their own, whose buffers are broadcast if they have to be.
    flexible: frozenset[Port] = field(default=frozenset(), kw_only=True)

    @property
    def functions(self) -> tuple[Function, ...]:
        return (self.element,) if self.element else ()

    @property
    def template(self) -> str:
        """That spells its kernels, in a platform's `ops`."""
        return self.kind


@dataclass(frozen=True, eq=False)
class LibraryStep(Kernel):
    """It has no code of the user's, and works on whole arrays. The kinds are in `ops`."""

    @property
    def template(self) -> str:
        """That spells its kernels, in a platform's `ops`."""
        return self.kind

    @property
    def host_expressions(self) -> tuple[Expr, ...]:
        return tuple(parameter.reference for parameter in self.parameters)

    @property
    def needs_scratch(self) -> bool:
        """A library's plans count: they serve one stream at a time."""
        return True


@dataclass(frozen=True)
class Schedule:
    strategy: str
    depth: int | None


@dataclass(frozen=True)
class Edge:
    """What a stencil reads beyond one side of one field."""

    kind: str
    function: Function | None = None  # gives its value, which is else 0. It takes `inner` first


@dataclass(frozen=True, eq=False)
class Stencil(Elementwise):
    """`update` takes the ports, with the new value after each inout one; then the parameters and indices."""

    update: Function
    shortfalls: Mapping[Port, tuple[int, ...]]  # by how much each field's extents are less than `shape`
    edges: Mapping[Port, tuple[tuple[Edge, Edge], ...]]  # of each field and axis: the low side, and the high
    mask: Port | None
    walls: Mapping[Port, Edge]  # of the fields that do not show what they hold in an obstacle
    is_red_black: bool
    outside: Mapping[Port, Expr]  # for each field that is read, and has a constant edge
    schedules: Mapping[str, Schedule]  # by platform, or for "all"

    @property
    def fields(self) -> tuple[Port, ...]:
        return tuple(port for port in self.ports if port not in self.whole)

    @property
    def functions(self) -> tuple[Function, ...]:
        sides = (edge for axes in self.edges.values() for pair in axes for edge in pair)
        given = (edge.function for edge in (*sides, *self.walls.values()) if edge.function)
        return self.update, *dict.fromkeys(given)

    @property
    def host_expressions(self) -> tuple[Expr, ...]:
        return *super().host_expressions, *self.outside.values()

    @property
    def exchanged(self) -> tuple[Port, ...]:
        """The fields whose result is the next step's input."""
        return tuple(port for port in self.ports if port.reads and port.writes)


@dataclass(frozen=True, eq=False)
class CustomKernel(Kernel):
    range: tuple[Expr, ...]
    indices: tuple[str, ...]
    block: tuple[int, ...]
    guard: bool
    shared: tuple[Array, ...]
    body: str

    feature: ClassVar[str] = "body"  # that holds its text; empty if the model has none

    @property
    def host_expressions(self) -> tuple[Expr, ...]:
        sizes = (extent for array in self.shared for extent in array.shape)
        return *super().host_expressions, *self.range, *sizes

    @property
    def guarded_axes(self) -> list[int]:
        """The axes along which threads can lie beyond the range, and have to return."""
        extents = zip(self.range, self.block, strict=True)
        return [axis for axis, pair in enumerate(extents) if self.guard and not is_multiple(*pair)]


@dataclass(frozen=True)
class Include:
    name: str
    is_own: bool  # in the model's folder, and not one of the compiler's

    @property
    def is_source(self) -> bool:
        """Whether it may define things, and so can be compiled only once."""
        return self.is_own and self.name.endswith(".cu")


@dataclass(frozen=True, eq=False)
class OwnCode(Kernel):
    """The user's host code starts its work, with the user's files. The kinds are in `ops.own_code`.

    It may keep state that the model does not show, so no two such launches change their order.
    """

    includes: tuple[Include, ...]

    @property
    def host_expressions(self) -> tuple[Expr, ...]:
        return tuple(parameter.reference for parameter in self.parameters)


@dataclass(frozen=True, eq=False)
class DeviceTask(OwnCode):
    body: str


@dataclass(frozen=True)
class Access:
    buffer: Buffer
    side: Side
    reads: bool = True
    writes: bool = False
    # Whether it reads only because it may write a part, and the other elements keep their values.
    keeps: bool = False


@dataclass(frozen=True)
class Requirement:
    """Two extents that have to be equal, and can only be compared at run time."""

    found: Expr
    wanted: Expr
    subject: str


@dataclass(frozen=True, eq=False)
class Step(Part):
    accesses: tuple[Access, ...]  # the step's own, without those of the steps inside it


@dataclass(frozen=True, eq=False)
class Invocation(Step):
    """`buffers` and `arguments` are in the order of the ports and parameters that they go to."""

    buffers: tuple[Buffer, ...]
    arguments: tuple[Expr, ...]
    requirements: tuple[Requirement, ...]
    counted: frozenset[Buffer] = field(default=frozenset(), kw_only=True)  # of its buffers
    # The lengths that counted buffers get before it runs, and the buffers that it may then shorten.
    lengths: tuple[tuple[Buffer, Expr], ...] = field(default=(), kw_only=True)
    cut: tuple[Buffer, ...] = field(default=(), kw_only=True)

    @property
    def port_accesses(self) -> tuple[Access, ...]:
        """One for each of its buffers. Those before them are to the single values in its arguments."""
        return self.accesses[len(self.accesses) - len(self.buffers) :]

    def keeps(self, buffer: Buffer) -> bool:
        return any(access.keeps and access.buffer is buffer for access in self.accesses)


@dataclass(frozen=True)
class Broadcast:
    """A port whose buffer may have fewer elements than the map goes through, and is then repeated."""

    port: Port
    # Along each axis of the map: None if the buffer has that extent. Else its own, which is that one or 1.
    extents: tuple[Expr | None, ...]


@dataclass(frozen=True, eq=False)
class Launch(Invocation):
    kernel: Kernel
    broadcasts: tuple[Broadcast, ...] = field(default=(), kw_only=True)

    @property
    def gathered(self) -> frozenset[Port]:
        """The ports of a pattern or a stencil that do not give each element one of its own."""
        assert isinstance(self.kernel, Elementwise)
        return self.kernel.whole | {broadcast.port for broadcast in self.broadcasts}

    @property
    def elements(self) -> tuple[Expr, ...]:
        """The shape that a pattern goes through."""
        bound = zip(self.kernel.ports, self.buffers, strict=True)
        first = next(buffer for port, buffer in bound if port not in self.gathered)
        return first.shape_in_use if first in self.counted else first.shape


@dataclass(frozen=True, eq=False)
class HostTask(Invocation):
    ports: tuple[Port, ...]
    parameters: tuple[Parameter, ...]
    body: str
    is_source: bool = False  # whether it returns false to end its pipeline
    includes: tuple[Include, ...] = ()  # with any, it is compiled as own code is


@dataclass(frozen=True, eq=False)
class Call(Invocation):
    routine: Routine


@dataclass(frozen=True, eq=False)
class Initialize(Step):
    """Gives a buffer its first contents, on the side of each access."""

    buffer: Buffer
    zero: bool
    launch: Launch | None = None  # of a map that does it, if the initialiser needs no host code


@dataclass(frozen=True, eq=False)
class Assign(Step):
    """Sets a single value, on the side of each access that writes."""

    buffer: Buffer
    value: Expr

    @property
    def sides(self) -> tuple[Side, ...]:
        return tuple(access.side for access in self.accesses if access.writes)

    @property
    def operands(self) -> tuple[Buffer, ...]:
        return tuple(dict.fromkeys(access.buffer for access in self.accesses if access.reads))


@dataclass(frozen=True, eq=False)
class Transfer(Step):
    buffer: Buffer
    to: Side


@dataclass(frozen=True, eq=False)
class Swap(Step):
    first: Buffer
    second: Buffer
    requirements: tuple[Requirement, ...]
    sides: tuple[Side, ...] = SIDES  # where the contents really have to move


@dataclass(frozen=True, eq=False)
class Until(Step):
    """Ends the loop whose key it has. It is always the last of its steps.

    So the loop is left in a state in which it could also repeat, and analyses need no further way out.
    """

    condition: Expr


@dataclass(frozen=True, eq=False)
class Loop(Step):
    """`accesses` are those of the count; `tested` are those of the condition, before each repetition."""

    count: Expr | None
    condition: Expr | None
    counter: str
    tested: tuple[Access, ...]
    steps: tuple[Step, ...]
    graph: bool = field(default=False, kw_only=True)

    @property
    def until(self) -> Expr | None:
        return self.steps[-1].condition if self.steps and isinstance(self.steps[-1], Until) else None

    @property
    def runs_at_least_once(self) -> bool:
        if self.count is None:
            return self.condition is None and self.until is not None
        return self.condition is None and isinstance(self.count, Literal) and self.count.value > 0


@dataclass(frozen=True, eq=False)
class Terminal(Step):
    """Moves one item of a pipeline. What it does to the `stream` is among the pipeline's accesses."""

    stream: Buffer
    item: Buffer
    requirements: tuple[Requirement, ...]


class Source(Terminal):
    pass


class Sink(Terminal):
    pass


@dataclass(frozen=True, eq=False)
class Pipeline(Loop):
    """A loop with no condition, which also ends when one of the sources at its start does."""

    in_flight: Expr | None
    batch: Expr | None

    @property
    def terminals(self) -> list[Terminal]:
        return [step for step in self.steps if isinstance(step, Terminal)]

    @property
    def runs_at_least_once(self) -> bool:
        return super().runs_at_least_once and not any(map(is_source, self.steps))

    def fills(self, stream: Buffer) -> bool:
        """Whether there is sure to be an item for each row of a buffer."""
        lengths = [
            step.stream.shape[0] if isinstance(step, Source) else None
            for step in self.steps
            if is_source(step)
        ]
        return all(each == stream.shape[0] for each in lengths + [self.count] * bool(self.count))


def with_until_last(steps: Iterable[Step]) -> tuple[Step, ...]:
    """For a pass that has added steps at the end of a loop."""
    return tuple(sorted(steps, key=lambda step: isinstance(step, Until)))


def is_source(step: Step) -> bool:
    return isinstance(step, Source) or (isinstance(step, HostTask) and step.is_source)


@dataclass(frozen=True, eq=False)
class Branch(Step):
    condition: Expr
    then_steps: tuple[Step, ...]
    else_steps: tuple[Step, ...]


@dataclass(frozen=True)
class Stretches:
    """Of a routine that does a part of its time loop. Its last two parameters say which, and its last
    output whether that was the end.
    """

    fingerprint: str  # that tells its checkpoints from another model's
    inputs: tuple[str, ...]  # the names of those that the model declares
    outputs: tuple[str, ...]
    note: str  # that names the loop


@dataclass(frozen=True, eq=False)
class Routine(Part):
    explicit: bool
    parameters: tuple[Parameter, ...]
    buffers: tuple[Buffer, ...]
    steps: tuple[Step, ...]
    # The side on which a Call hands over each buffer, and gets it back.
    homes: Mapping[Buffer, Side]
    # The buffers whose length depends on data. It starts as the declared one, and is never more.
    counted: frozenset[Buffer] = frozenset()
    constants: tuple[Constant, ...] = ()
    stretches: Stretches | None = None

    @property
    def cut(self) -> tuple[Buffer, ...]:
        """The results whose lengths its caller is told."""
        return tuple(buffer for buffer in self.interface if buffer in self.counted)

    @property
    def interface(self) -> tuple[Buffer, ...]:
        return tuple(buffer for buffer in self.buffers if not buffer.is_temporary)

    @cached_property
    def streamed(self) -> tuple[Buffer, ...]:
        """The inputs and outputs that are only wanted one item at a time, in the order of their steps."""
        ends = [each for step in self.steps if isinstance(step, Pipeline) for each in step.terminals]
        uses = Counter(access.buffer for access in accesses_in(self.steps)) if ends else Counter()
        uses.update(
            b for step in walk(self.steps) if isinstance(step, Swap) for b in (step.first, step.second)
        )
        return tuple(
            each.stream
            for each in ends
            if uses[each.stream] == 1
            and not each.stream.split
            and (each.stream.reads, each.stream.writes) == (isinstance(each, Source), isinstance(each, Sink))
        )

    @cached_property
    def open_lengths(self) -> frozenset[str]:
        """The parameters that do nothing but count the items of streamed buffers, and so need no value."""
        lengths = {each.shape[0].name for each in self.streamed if isinstance(each.shape[0], Name)}
        used = [extent for each in self.buffers for extent in each.shape[each in self.streamed :]]
        used += [each.shape[0] for each in self.streamed if not isinstance(each.shape[0], Name)]
        texts: list[str] = []
        for step in walk(self.steps) if lengths else ():
            used += expressions_of(step)
            texts += [step.body] if isinstance(step, HostTask) else []
        words = {token.text for text in texts for token in lexer.code_tokens(text)}
        words.update(*(buffer.initializer_names for buffer in self.buffers if not buffer.reads))
        return frozenset(lengths - words - {name.name for name in names_in(*used)})

    @property
    def sizes_from_inputs(self) -> dict[str, tuple[Buffer, int]]:
        """For each parameter that is by itself an extent of an input: the first such input and axis."""
        found: dict[str, tuple[Buffer, int]] = {}
        for buffer in self.buffers:
            for axis, extent in enumerate(buffer.whole_shape):
                if buffer.reads and isinstance(extent, Name):
                    found.setdefault(extent.name, (buffer, axis))
        return found


Offset = tuple[int, ...]


@dataclass(frozen=True)
class Neighbourhood:
    """What a stencil's body does for one cell."""

    offsets: Mapping[str, frozenset[Offset]] = field(default_factory=dict)  # by field
    operations: int = 0  # roughly, in machine instructions
    is_harmless: bool = True  # whether, calls aside, no values can make it crash or hang
    calls: Mapping[str, int] = field(default_factory=dict)  # by field, at how many places that can be reached


@dataclass(frozen=True)
class Facts:
    """What a body was found to use."""

    empty: bool = True
    used: frozenset[str] = frozenset()  # of the names that its element declares
    calls: frozenset[str] = frozenset()  # the identities of functions
    library: frozenset[str] = frozenset()  # names from C and CUDA
    mixing: frozenset[str] = frozenset()  # those of them that it gives integers or mixed types
    headers: frozenset[str] = frozenset()  # of the runtime, for the types that C lacks
    macros: tuple[str, ...] = ()  # that it defines
    shared_bytes: int = 0  # that it declares
    has_loop: bool = False
    truncates: bool = False  # whether it makes an integer of a real number
    needs_own_headers: bool = False  # the user's, for the device
    widens_reals: bool = False  # of an initialiser: whether it works in float64 for a buffer of another type
    neighbourhood: Neighbourhood = Neighbourhood()


@dataclass(frozen=True)
class HostSource:
    name: str  # the relative path, as in the model
    path: Path
    is_c: bool

    def content(self) -> bytes:
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise os_failure("read", self.path, error) from None

    @property
    def is_header(self) -> bool:
        return self.path.suffix in (".h", ".hpp")


@dataclass(frozen=True)
class OwnFiles:
    """The user's CUDA files, and the libraries that they need."""

    files: tuple[HostSource, ...] = ()  # all that the model names, with what those include
    headers: tuple[HostSource, ...] = ()  # that bodies on the device see
    sources: tuple[HostSource, ...] = ()  # to compile, whether or not a kernel or a task names them
    links: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    doc: str
    fast_math: bool
    host_sources: tuple[HostSource, ...]
    program_sources: tuple[HostSource, ...]  # of a C program that calls the routines
    program_headers: tuple[HostSource, ...]
    structs: tuple[Record, ...]  # each after those that it contains
    templates: tuple[Function, ...]  # the generic functions that bodies can call
    functions: tuple[Function, ...]  # of a generic function or kernel, one for each distinct use
    kernels: tuple[Kernel, ...]
    routines: tuple[Routine, ...]  # the public ones
    tags: Mapping[str, Mapping[str, str]]  # by the key of each element that has any
    # Gives a problem that a later stage finds with an element its file and line.
    locate: Callable[[str, Diagnostic], Diagnostic]
    facts: Mapping[str, Facts] = field(default_factory=dict)  # by the identity of a body's part
    constants: tuple[Constant, ...] = ()
    own: OwnFiles = OwnFiles()
    is_ranked: bool = False  # whether it is what one of several ranks does
    edited_loops: tuple[str, ...] = ()  # of an imported program, whose routines have changed since

    @property
    def user_files(self) -> tuple[HostSource, ...]:
        return *self.host_sources, *self.program_sources, *self.program_headers, *self.own.files

    @cached_property
    def all_routines(self) -> tuple[Routine, ...]:
        """With those of libraries, which are only called."""
        reached = list(self.routines)
        for routine in reached:
            callees = dict.fromkeys(step.routine for step in walk(routine.steps) if isinstance(step, Call))
            reached += [callee for callee in callees if callee not in reached]
        return tuple(reached)

    def facts_of(self, part: Part) -> Facts:
        return self.facts.get(part.identity, Facts())

    def taken_parameters(self, function: Function) -> list[FunctionParameter]:
        """A pattern's code is given only the scalars that it uses; a skeleton gets all."""
        facts = self.facts_of(function)
        return [
            given
            for given in function.parameters
            if given.passing != "scalar" or facts.empty or given.name in facts.used
        ]

    @cached_property
    def _by_identity(self) -> dict[str, Function]:
        return {function.identity: function for function in self.functions}

    def functions_reached(self, parts: Iterable[Part]) -> list[Function]:
        """The functions that bodies call, at any depth. Without recursion, each follows its callees."""
        seen: set[str] = set()
        reached: list[Function] = []

        def visit(part: Part) -> None:
            for identity in sorted(self.facts_of(part).calls):
                if identity not in seen and (function := self._by_identity.get(identity)):
                    seen.add(identity)
                    visit(function)
                    reached.append(function)

        for part in parts:
            visit(part)
        return reached

    def needs_own_headers(self, part: Part) -> bool:
        return any(self.facts_of(each).needs_own_headers for each in (part, *self.functions_reached([part])))

    def library_of(self, part: Part) -> set[str]:
        """The names from C and CUDA that a body uses, itself or through functions."""
        return {
            name for each in (part, *self.functions_reached([part])) for name in self.facts_of(each).library
        }


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Steps and the steps inside them, in program order."""
    for step in steps:
        yield step
        if isinstance(step, Loop):
            yield from walk(step.steps)
        elif isinstance(step, Branch):
            yield from walk(step.then_steps + step.else_steps)


def expressions_of(step: Step) -> list[Expr]:
    """Those that the step itself works out. Of a host task's, only the extents: the rest is its scope."""
    found: list[Expr | None] = []
    if isinstance(step, Invocation | Swap | Terminal):
        found += (extent for each in step.requirements for extent in (each.found, each.wanted))
    if isinstance(step, HostTask):
        found += (
            value
            for each, value in zip(step.parameters, step.arguments, strict=True)
            if value != each.reference
        )
    elif isinstance(step, Invocation):
        found += step.arguments
    if isinstance(step, Invocation):
        found += (length for _, length in step.lengths)
    found += [step.value] if isinstance(step, Assign) else []
    found += [step.condition] if isinstance(step, Loop | Branch | Until) else []
    found += [step.count] if isinstance(step, Loop) else []
    found += [step.in_flight, step.batch] if isinstance(step, Pipeline) else []
    return [each for each in found if each]


def accesses_in(steps: Iterable[Step]) -> Iterator[Access]:
    for step in walk(steps):
        yield from step.accesses
        if isinstance(step, Loop):
            yield from step.tested


def written_in(steps: Iterable[Step]) -> set[Buffer]:
    written: set[Buffer] = set()
    for step in walk(steps):
        written.update(access.buffer for access in step.accesses if access.writes)
        if isinstance(step, Swap):
            written.update((step.first, step.second))
    return written


def resized_in(steps: Iterable[Step], counted: Container[Buffer]) -> set[Buffer]:
    """The buffers whose length the steps may change."""
    resized: set[Buffer] = set()
    for step in walk(steps):
        if isinstance(step, Invocation):
            resized.update(step.cut, dict(step.lengths))
        elif isinstance(step, Swap) and step.first in counted:
            resized.update((step.first, step.second))
    return resized


def first_sides(steps: Iterable[Step]) -> dict[Buffer, Side]:
    """The side on which each buffer is first touched."""
    found: dict[Buffer, Side] = {}
    for access in accesses_in(steps):
        found.setdefault(access.buffer, access.side)
    return found


def initializing(buffer: Buffer, sides: Iterable[Side], *, zero: bool) -> Initialize:
    accesses = tuple(Access(buffer, side, reads=False, writes=True) for side in sides)
    return Initialize(buffer.key, "", "", accesses, buffer, zero)


def assigning(
    part: Part, buffer: Buffer, value: Expr, operands: Iterable[Buffer], sides: Collection[Side]
) -> Assign:
    reads = (Access(operand, side) for operand in operands for side in sides)
    writes = (Access(buffer, side, reads=False, writes=True) for side in sides)
    return Assign(part.key, part.name, part.doc, (*reads, *writes), buffer, value)


def map_steps(steps: Iterable[Step], change: Callable[[Step], Iterable[Step]]) -> tuple[Step, ...]:
    """With what `change` makes of each step that holds no others, at any depth."""
    changed: list[Step] = []
    for step in steps:
        if isinstance(step, Loop):
            changed.append(replace(step, steps=map_steps(step.steps, change)))
        elif isinstance(step, Branch):
            then, otherwise = map_steps(step.then_steps, change), map_steps(step.else_steps, change)
            changed.append(replace(step, then_steps=then, else_steps=otherwise))
        else:
            changed += change(step)
    return tuple(changed)


def with_steps(program: Program, change: Callable[[Step], Step]) -> Program:
    """With what `change` makes of each step that holds no others. Calls lead to the changed routines."""

    def changed_step(step: Step) -> list[Step]:
        return [change(replace(step, routine=changed(step.routine)) if isinstance(step, Call) else step)]

    @cache
    def changed(routine: Routine) -> Routine:
        return replace(routine, steps=map_steps(routine.steps, changed_step))

    return replace(program, routines=tuple(map(changed, program.routines)))


def host_reads(buffers: Mapping[str, Buffer], *expressions: Expr | None) -> tuple[Access, ...]:
    """Lengths are not among them: they are never anywhere else."""
    return tuple(
        Access(buffers[name.name], HOST)
        for name in names_in(*expressions)
        if name.is_buffer and name.name in buffers
    )


def scope_of(parameters: Iterable[Parameter]) -> dict[str, Name]:
    return {parameter.name: parameter.reference for parameter in parameters}


def values_of(constants: Iterable[Constant]) -> dict[str, Expr]:
    return {constant.name: constant.value for constant in constants}


def fixed_shared_bytes(program: Program, kernel: CustomKernel) -> int:
    bodies = [kernel, *program.functions_reached([kernel])]
    drawn = sum(array.constant_bytes or 0 for array in kernel.shared)
    return drawn + sum(program.facts_of(body).shared_bytes for body in bodies)
