# Generated from mddgpu.ecore by scripts/generate_metamodel.py. Do not edit.
from collections.abc import Iterable, Iterator
from typing import ClassVar, Generic, TypeVar, type_check_only

_T = TypeVar("_T")

# pyecore's `pop` and `del` corrupt a collection, so they are left out.
@type_check_only
class Many(Generic[_T]):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_T]: ...
    def __contains__(self, item: object) -> bool: ...
    def __getitem__(self, index: int) -> _T: ...
    def index(self, item: _T) -> int: ...
    def append(self, item: _T) -> None: ...
    def extend(self, items: Iterable[_T]) -> None: ...
    def insert(self, index: int, item: _T) -> None: ...
    def remove(self, item: _T) -> None: ...

class Direction:
    name: str
    IN: ClassVar[Direction]
    OUT: ClassVar[Direction]
    INOUT: ClassVar[Direction]

class Role:
    name: str
    INPUT: ClassVar[Role]
    OUTPUT: ClassVar[Role]
    INOUT: ClassVar[Role]
    TEMPORARY: ClassVar[Role]

class Memory:
    name: str
    DEFAULT: ClassVar[Memory]
    PINNED: ClassVar[Memory]
    CONSTANT: ClassVar[Memory]

class Side:
    name: str
    DEVICE: ClassVar[Side]
    HOST: ClassVar[Side]

class TransferMode:
    name: str
    INFERRED: ClassVar[TransferMode]
    EXPLICIT: ClassVar[TransferMode]

class Passing:
    name: str
    VALUE: ClassVar[Passing]
    READ: ClassVar[Passing]
    WRITE: ClassVar[Passing]

class Operator:
    name: str
    SUM: ClassVar[Operator]
    PRODUCT: ClassVar[Operator]
    MIN: ClassVar[Operator]
    MAX: ClassVar[Operator]
    BITAND: ClassVar[Operator]
    BITOR: ClassVar[Operator]
    BITXOR: ClassVar[Operator]

class Platform:
    name: str
    ALL: ClassVar[Platform]
    CUDA: ClassVar[Platform]
    OPENCL: ClassVar[Platform]
    CPU: ClassVar[Platform]

class EdgeKind:
    name: str
    FIXED: ClassVar[EdgeKind]
    CONSTANT: ClassVar[EdgeKind]
    CLAMPED: ClassVar[EdgeKind]
    MIRRORED: ClassVar[EdgeKind]
    PERIODIC: ClassVar[EdgeKind]
    SYMMETRIC: ClassVar[EdgeKind]
    ANTISYMMETRIC: ClassVar[EdgeKind]
    FLUX: ClassVar[EdgeKind]
    VALUE: ClassVar[EdgeKind]

class Strategy:
    name: str
    DIRECT: ClassVar[Strategy]
    TILE: ClassVar[Strategy]
    STREAMING: ClassVar[Strategy]
    TEMPORAL: ClassVar[Strategy]

class MatrixForm:
    name: str
    PLAIN: ClassVar[MatrixForm]
    TRANSPOSED: ClassVar[MatrixForm]
    ADJOINT: ClassVar[MatrixForm]

class Norm:
    name: str
    BACKWARD: ClassVar[Norm]
    ORTHO: ClassVar[Norm]
    FORWARD: ClassVar[Norm]

class Element:
    doc: str
    tags: Many[str]
    def eContainer(self) -> Element | None: ...

class Named(Element):
    name: str

class Typed(Named):
    type: str

class Array(Typed):
    shape: str

class Endpoint(Array): ...

class Application(Named):
    fastMath: bool
    hostSources: Many[str]
    deviceSources: Many[str]
    links: Many[str]
    programSources: Many[str]
    programHeaders: Many[str]
    imports: Many[Import]
    constants: Many[Constant]
    structs: Many[Struct]
    functions: Many[Function]
    kernels: Many[Kernel]
    routines: Many[Routine]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        fastMath: bool = ...,
        hostSources: Iterable[str] = ...,
        deviceSources: Iterable[str] = ...,
        links: Iterable[str] = ...,
        programSources: Iterable[str] = ...,
        programHeaders: Iterable[str] = ...,
        imports: Iterable[Import] = ...,
        constants: Iterable[Constant] = ...,
        structs: Iterable[Struct] = ...,
        functions: Iterable[Function] = ...,
        kernels: Iterable[Kernel] = ...,
        routines: Iterable[Routine] = ...,
    ) -> None: ...

class Import(Element):
    path: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        path: str = ...,
    ) -> None: ...

class Constant(Named):
    type: str
    value: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        type: str = ...,
        value: str = ...,
    ) -> None: ...

class Struct(Named):
    fields: Many[Field]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        fields: Iterable[Field] = ...,
    ) -> None: ...

class Field(Array):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        type: str = ...,
        shape: str = ...,
    ) -> None: ...

class Definition(Named):
    typeParameters: str
    functionPorts: Many[FunctionPort]

class FunctionPort(Named):
    takes: str
    returns: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        takes: str = ...,
        returns: str = ...,
    ) -> None: ...

class Function(Definition):
    returns: str
    operator: str
    parameters: Many[FunctionParameter]
    body: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        returns: str = ...,
        operator: str = ...,
        parameters: Iterable[FunctionParameter] = ...,
        body: str = ...,
    ) -> None: ...

class FunctionParameter(Typed):
    passing: Passing
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        type: str = ...,
        passing: Passing = ...,
    ) -> None: ...

class Parameter(Typed):
    default: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        type: str = ...,
        default: str = ...,
    ) -> None: ...

class Port(Endpoint):
    direction: Direction
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        type: str = ...,
        shape: str = ...,
        direction: Direction = ...,
    ) -> None: ...

class Kernel(Definition):
    ports: Many[Port]
    parameters: Many[Parameter]

class CustomKernel(Kernel):
    range: str
    indices: str
    block: str
    guard: bool
    shared: Many[SharedArray]
    body: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        range: str = ...,
        indices: str = ...,
        block: str = ...,
        guard: bool = ...,
        shared: Iterable[SharedArray] = ...,
        body: str = ...,
    ) -> None: ...

class Elementwise(Kernel):
    whole: str
    indices: str
    body: str

class Map(Elementwise):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        whole: str = ...,
        indices: str = ...,
        body: str = ...,
    ) -> None: ...

class Select(Elementwise):
    count: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        whole: str = ...,
        indices: str = ...,
        body: str = ...,
        count: str = ...,
    ) -> None: ...

class Stencil(Elementwise):
    edges: str
    outside: str
    mask: str
    redBlack: bool
    edgeRules: Many[Edge]
    schedules: Many[Schedule]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        whole: str = ...,
        indices: str = ...,
        body: str = ...,
        edges: str = ...,
        outside: str = ...,
        mask: str = ...,
        redBlack: bool = ...,
        edgeRules: Iterable[Edge] = ...,
        schedules: Iterable[Schedule] = ...,
    ) -> None: ...

class Edge(Element):
    kind: EdgeKind
    value: str
    sides: str
    fields: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        kind: EdgeKind = ...,
        value: str = ...,
        sides: str = ...,
        fields: str = ...,
    ) -> None: ...

class Schedule(Element):
    platform: Platform
    strategy: Strategy
    depth: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        platform: Platform = ...,
        strategy: Strategy = ...,
        depth: str = ...,
    ) -> None: ...

class Fold(Kernel):
    operator: Operator
    identity: str
    commutative: bool
    body: str
    axis: str

class Reduce(Fold):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        operator: Operator = ...,
        identity: str = ...,
        commutative: bool = ...,
        body: str = ...,
        axis: str = ...,
    ) -> None: ...

class Scan(Fold):
    exclusive: bool
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        operator: Operator = ...,
        identity: str = ...,
        commutative: bool = ...,
        body: str = ...,
        axis: str = ...,
        exclusive: bool = ...,
    ) -> None: ...

class LibraryStep(Kernel): ...

class Sort(LibraryStep):
    descending: bool
    permutation: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        descending: bool = ...,
        permutation: str = ...,
    ) -> None: ...

class Gather(LibraryStep):
    skipOutside: bool
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        skipOutside: bool = ...,
    ) -> None: ...

class Scatter(LibraryStep):
    skipOutside: bool
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        skipOutside: bool = ...,
    ) -> None: ...

class Histogram(LibraryStep):
    skipOutside: bool
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        skipOutside: bool = ...,
    ) -> None: ...

class Grouping(LibraryStep):
    operator: Operator

class ReduceByIndex(Grouping):
    skipOutside: bool
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        operator: Operator = ...,
        skipOutside: bool = ...,
    ) -> None: ...

class ReduceByKey(Grouping):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        operator: Operator = ...,
    ) -> None: ...

class ReduceBySegment(Grouping):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        operator: Operator = ...,
    ) -> None: ...

class Fft(LibraryStep):
    axes: str
    inverse: bool
    norm: Norm
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        axes: str = ...,
        inverse: bool = ...,
        norm: Norm = ...,
    ) -> None: ...

class Spmv(LibraryStep):
    checked: bool
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        checked: bool = ...,
    ) -> None: ...

class Matmul(LibraryStep):
    left: MatrixForm
    right: MatrixForm
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        left: MatrixForm = ...,
        right: MatrixForm = ...,
    ) -> None: ...

class External(Kernel):
    source: str
    function: str
    range: str
    grid: str
    block: str
    sharedBytes: str
    arguments: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        typeParameters: str = ...,
        functionPorts: Iterable[FunctionPort] = ...,
        ports: Iterable[Port] = ...,
        parameters: Iterable[Parameter] = ...,
        source: str = ...,
        function: str = ...,
        range: str = ...,
        grid: str = ...,
        block: str = ...,
        sharedBytes: str = ...,
        arguments: str = ...,
    ) -> None: ...

class SharedArray(Array):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        type: str = ...,
        shape: str = ...,
    ) -> None: ...

class Routine(Named):
    transfers: TransferMode
    parameters: Many[Parameter]
    constants: Many[Constant]
    buffers: Many[Buffer]
    steps: Many[Step]
    notes: Many[Note]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        transfers: TransferMode = ...,
        parameters: Iterable[Parameter] = ...,
        constants: Iterable[Constant] = ...,
        buffers: Iterable[Buffer] = ...,
        steps: Iterable[Step] = ...,
        notes: Iterable[Note] = ...,
    ) -> None: ...

class Note(Element):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
    ) -> None: ...

class Buffer(Endpoint):
    role: Role
    memory: Memory
    indices: str
    initializer: str
    optional: bool
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        type: str = ...,
        shape: str = ...,
        role: Role = ...,
        memory: Memory = ...,
        indices: str = ...,
        initializer: str = ...,
        optional: bool = ...,
    ) -> None: ...

class Step(Named):
    disabled: bool

class BoundStep(Step):
    bindings: Many[Binding]

class Invocation(BoundStep):
    arguments: Many[Argument]

class Plug(Element):
    port: FunctionPort | None
    function: Function | None
    plugs: Many[Plug]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        port: FunctionPort | None = ...,
        function: Function | None = ...,
        plugs: Iterable[Plug] = ...,
    ) -> None: ...

class Binding(Element):
    port: Endpoint | None
    buffer: Buffer | None
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        port: Endpoint | None = ...,
        buffer: Buffer | None = ...,
    ) -> None: ...

class Argument(Element):
    parameter: Parameter | None
    value: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        parameter: Parameter | None = ...,
        value: str = ...,
    ) -> None: ...

class Launch(Invocation):
    kernel: Kernel | None
    plugs: Many[Plug]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        bindings: Iterable[Binding] = ...,
        arguments: Iterable[Argument] = ...,
        kernel: Kernel | None = ...,
        plugs: Iterable[Plug] = ...,
    ) -> None: ...

class Call(Invocation):
    routine: Routine | None
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        bindings: Iterable[Binding] = ...,
        arguments: Iterable[Argument] = ...,
        routine: Routine | None = ...,
    ) -> None: ...

class HostTask(BoundStep):
    ports: Many[Port]
    includes: Many[str]
    body: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        bindings: Iterable[Binding] = ...,
        ports: Iterable[Port] = ...,
        includes: Iterable[str] = ...,
        body: str = ...,
    ) -> None: ...

class Transfer(Step):
    buffer: Buffer | None
    to: Side
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        buffer: Buffer | None = ...,
        to: Side = ...,
    ) -> None: ...

class Swap(Step):
    first: Buffer | None
    second: Buffer | None
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        first: Buffer | None = ...,
        second: Buffer | None = ...,
    ) -> None: ...

class Assign(Step):
    buffer: Buffer | None
    value: str
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        buffer: Buffer | None = ...,
        value: str = ...,
    ) -> None: ...

class Loop(Step):
    count: str
    condition: str
    until: str
    counter: str
    graph: bool
    steps: Many[Step]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        count: str = ...,
        condition: str = ...,
        until: str = ...,
        counter: str = ...,
        graph: bool = ...,
        steps: Iterable[Step] = ...,
    ) -> None: ...

class Pipeline(Step):
    count: str
    counter: str
    inFlight: str
    batch: str
    steps: Many[Step]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        count: str = ...,
        counter: str = ...,
        inFlight: str = ...,
        batch: str = ...,
        steps: Iterable[Step] = ...,
    ) -> None: ...

class Source(Step):
    stream: Buffer | None
    item: Buffer | None
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        stream: Buffer | None = ...,
        item: Buffer | None = ...,
    ) -> None: ...

class DeviceTask(HostTask):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        bindings: Iterable[Binding] = ...,
        ports: Iterable[Port] = ...,
        includes: Iterable[str] = ...,
        body: str = ...,
    ) -> None: ...

class SourceTask(HostTask):
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        bindings: Iterable[Binding] = ...,
        ports: Iterable[Port] = ...,
        includes: Iterable[str] = ...,
        body: str = ...,
    ) -> None: ...

class Sink(Step):
    item: Buffer | None
    stream: Buffer | None
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        item: Buffer | None = ...,
        stream: Buffer | None = ...,
    ) -> None: ...

class Branch(Step):
    condition: str
    thenSteps: Many[Step]
    elseSteps: Many[Step]
    def __init__(
        self,
        *,
        doc: str = ...,
        tags: Iterable[str] = ...,
        name: str = ...,
        disabled: bool = ...,
        condition: str = ...,
        thenSteps: Iterable[Step] = ...,
        elseSteps: Iterable[Step] = ...,
    ) -> None: ...
