"""What templates see. Names and expressions are already spelled for the language that they land in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True, eq=False)
class Code:
    """Text that the user wrote. The `code` filter places it."""

    key: str
    feature: str
    text: str
    is_empty: bool = False
    macros: tuple[str, ...] = ()  # defined by the text, and to be undefined after it
    is_marked: bool = True  # whether an edit of it in the generated file can be brought back
    aliases: tuple[str, ...] = ()  # declarations for the type parameters and function ports that it uses
    is_expression: bool = False  # whether it is only the value that its function returns


@dataclass(frozen=True, eq=False)
class ElementType:
    name: str  # as in the model
    c: str
    opencl: str
    numpy: str  # an expression for the dtype
    numpy_scalar: str  # what goes into NDArray[...]
    python: str  # of a scalar
    npy_descr: str
    is_struct: bool
    is_plain: bool  # whether C itself has it
    is_half: bool
    in_c_header: str


@dataclass(frozen=True, eq=False)
class Variable:
    """A parameter of a generated function."""

    name: str
    type: ElementType
    declaration: str  # in C++
    is_array: bool = False
    is_used: bool = True
    on_device: bool = False
    stream: str = ""  # "source" or "sink", for a function that moves one item


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    doc: str
    type: ElementType
    shape: tuple[int, ...]
    declaration: str


@dataclass(frozen=True, eq=False)
class Struct:
    key: str
    name: str
    doc: str
    numpy: str
    fields: tuple[Field, ...]
    size: int  # in bytes
    in_c_header: str
    offsets: tuple[int, ...]  # of its fields, if NumPy or C may choose others
    gaps: tuple[int, ...]  # in that case, the bytes after each field


@dataclass(frozen=True, eq=False)
class Function:
    key: str
    name: str
    doc: str
    returns: str
    parameters: tuple[Variable, ...]
    body: Code
    on_host: bool
    on_device: bool
    needs_prototype: bool
    template: str = ""  # the line before a generic one
    operators: tuple[tuple[str, str], ...] = ()  # that call it: the head of each, and what it returns
    checked_fields: tuple[tuple[str, int], ...] = ()  # whose offsets the compiler can check, with their ranks
    needs_own_headers: bool = False


@dataclass(frozen=True, eq=False)
class Axis:
    """One axis of a kernel's range."""

    letter: str  # x, y or z
    index: str
    index_is_used: bool
    threads: int  # in a block
    extent: str  # inside the kernel
    host_extent: str  # inside the launcher
    first_block: str  # the kernel's parameter for where this launch starts; empty on x


@dataclass(frozen=True, eq=False)
class Shared:
    name: str
    doc: str
    type: ElementType
    is_used: bool
    declaration: str = ""  # of a static array
    start: str = ""  # where a dynamic one begins
    host_shape: tuple[str, ...] = ()  # of a dynamic one, inside the launcher


@dataclass(frozen=True, eq=False)
class Constant:
    """A buffer in constant memory."""

    key: str
    name: str
    doc: str
    type: ElementType
    length: int
    upload: str


@dataclass(frozen=True, eq=False)
class ConstantPort:
    name: str
    constant: Constant
    is_used: bool


@dataclass(frozen=True, eq=False)
class Argument:
    value: str
    parameter: Variable

    @property
    def exact(self) -> str:
        """In Python, for C code: NumPy's type tells a number's size."""
        of = self.parameter.type
        if self.parameter.is_array:
            return self.value
        return (
            f"{of.numpy}({self.value})"
            if of.numpy.startswith("np.")
            else f"mdd.exact({self.value}, {of.numpy})"
        )


@dataclass(frozen=True, eq=False)
class Load:
    """A number that a kernel reads from the device's memory as it starts."""

    variable: Variable
    pointer: str  # the kernel's parameter


@dataclass(frozen=True, eq=False)
class Start:
    """Queues a kernel."""

    name: str  # the kernel's
    arguments: tuple[Argument, ...]  # one for each of its parameters
    blocks: tuple[str, ...]  # along x, y and z; of no matter if kernels run on the host
    threads: tuple[str, ...]  # in a block
    fit: str  # if a device takes only smaller blocks: refuse, same_items or same_groups
    loads: tuple[Load, ...] = ()
    shared_bytes: str = ""  # the dynamic shared memory of a stencil's block, if it has any
    entry: str = ""  # which of its launcher's kernels it is

    @property
    def types(self) -> Mapping[str, ElementType]:
        """Of the kernel's parameters, by name."""
        return {parameter.name: parameter.type for parameter in self.parameters}

    @property
    def parameters(self) -> tuple[Variable, ...]:
        return tuple(argument.parameter for argument in self.arguments)


@dataclass(frozen=True, eq=False)
class HostOperation:
    """A statement of a launcher. Its `kind` is remark, constant, variable, assign, stop, call, allocate,
    clear, swap, download, start, invoke, for, while, if or library.
    """

    kind: str
    name: str = ""  # of the number, array or counter that it acts on
    value: str = ""  # a number, a condition, the other array, the counter's end, a label, a call, or words
    type: ElementType | None = None  # of what it allocates
    shape: tuple[str, ...] = ()
    stride: int = 1  # of the counter
    body: tuple[HostOperation, ...] = ()
    start: Start | None = None
    arguments: tuple[str, ...] = ()  # of the runtime's function that it invokes, the context first
    otherwise: tuple[HostOperation, ...] = ()  # in place of the body, if the project lacks the library


@dataclass(frozen=True, eq=False)
class Borrowed:
    """An array of the caller's, on the device."""

    label: str
    pointer: str
    name: str  # of the buffer that is made of it
    type: ElementType
    shape: tuple[str, ...]
    is_output: bool


@dataclass(frozen=True, eq=False)
class Borrowing:
    """A function that takes the caller's device pointers, and passes them on as buffers."""

    parameters: tuple[Variable, ...]
    call: str  # the name for what borrows them
    alignment: int  # that kernels may rely on, in bytes
    arrays: tuple[Borrowed, ...]
    function: str  # that does the work; it takes the context first
    arguments: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Launcher:
    """The host function that runs a kernel."""

    name: str
    parameters: tuple[Variable, ...]
    operations: tuple[HostOperation, ...]
    starts: tuple[Start, ...]  # the first of each of its kernels
    records: tuple[str, ...]  # the runtime's structs that it passes
    on_pointers: Borrowing | None = None  # if it takes buffers, whose memory it exchanges

    @property
    def arguments(self) -> tuple[str, ...]:
        """One for each of its first kernel's parameters."""
        return tuple(argument.value for argument in self.starts[0].arguments)


@dataclass(frozen=True, eq=False)
class Kernel:
    kind: ClassVar[str] = "custom"
    key: str
    label: str  # the name in the model
    name: str
    doc: str
    parameters: tuple[Variable, ...]
    axes: tuple[Axis, ...]  # slowest first
    guards: tuple[Axis, ...]
    block_threads: int
    rebases_block_index: bool
    rebases_grid_size: bool
    constants: tuple[ConstantPort, ...]
    static_shared: tuple[Shared, ...]
    dynamic_shared: tuple[Shared, ...]
    fixed_shared_bytes: int  # of the static arrays, with those that the body and its functions declare
    shared_memory: str
    shared_bytes: str  # a name for the size of the dynamic ones, inside the launcher
    counters: tuple[str, ...]  # for each axis, a name that a loop in the launcher can have
    body: Code
    launcher: Launcher
    knows_threads: bool  # whether it depends on blocks and threads, and not only on its indices
    cooperates: bool  # whether its threads wait for each other


@dataclass(frozen=True, eq=False)
class Library:
    """Someone else's, which the project calls if it is there."""

    name: str
    title: str
    switch: str  # the macro that says so
    header: str
    is_header_only: bool


@dataclass(frozen=True, eq=False)
class LibraryStep:
    key: str
    label: str
    doc: str
    kind: str
    functions: Mapping[str, str]  # the names of any that it has, by role, such as `operator`
    types: Mapping[str, ElementType]  # these two are its kind's own matter
    options: Mapping[str, bool | int | str]
    library: Library | None  # with which it needs none of its kernels
    launcher: Launcher

    @property
    def starts(self) -> Mapping[str, Start]:
        """By their entries."""
        return {start.entry: start for start in self.launcher.starts}


@dataclass(frozen=True, eq=False)
class Stream:
    """A buffer that a pattern goes through element by element."""

    name: str  # the pointer
    value: str  # the local variable for its elements
    type: ElementType
    loads: bool
    stores: bool

    @property
    def is_moved(self) -> bool:
        return self.loads or self.stores


@dataclass(frozen=True, eq=False)
class Operand:
    name: str
    is_element: bool = False
    is_written: bool = False


@dataclass(frozen=True, eq=False)
class Application:
    """A call of a pattern's code."""

    function: str
    operands: tuple[Operand, ...]
    result: str = ""  # the element that takes what it returns, if it is an initialiser

    def spelled(self, suffix: str = "", address: str = "") -> list[str]:
        """The operands, with `suffix` after each element and `address` before each that is written."""
        return [
            f"{address if operand.is_written else ''}{operand.name}{suffix if operand.is_element else ''}"
            for operand in self.operands
        ]


@dataclass(frozen=True, eq=False)
class Fold:
    """How a reduce or a scan combines. Its input is rows × length × columns; it goes along the length."""

    type: ElementType  # that it combines in
    source: Stream
    result: str
    result_type: ElementType
    widening: str  # in OpenCL C, the function from the source's type to `type`, if they differ
    rounding: str  # and that from `type` to the result's
    operator: Application  # of `left` and `right`
    identity: Application
    commutative: bool
    exclusive: bool
    rows: str
    length: str
    columns: str


@dataclass(frozen=True, eq=False)
class Pattern:
    """The kernels for maps, and perhaps a reduce, a scan or a select after them."""

    key: str
    label: str
    name: str
    doc: str
    kind: str  # map, reduce, scan or select
    parameters: tuple[Variable, ...]  # of its first kernel
    constants: tuple[ConstantPort, ...]
    extents: tuple[str, ...]
    count: str
    by_lines: bool  # whether indices follow from `line`, `along` and `across`, and not from the flat `at`
    coordinates: tuple[str, ...]  # which of those four are in use
    line_indices: tuple[tuple[str, str], ...]  # the names and values of those that follow from `line`
    indices: tuple[tuple[str, str], ...]  # and of the others that are used
    divisors: tuple[str, ...]  # the parameters that turn a division by an extent into a multiplication
    line_divisor: str  # the one of them with which a kernel that takes it gets `line` from `at`
    streams: tuple[Stream, ...]
    maps: tuple[Application, ...]
    last: Application | None  # the last pattern's body, if that returns a value
    inputs: tuple[Stream, ...]  # of the last pattern
    outputs: tuple[str, ...]  # the pointers for those of its ports that it cuts short
    fold: Fold | None
    width: int  # the elements that a CUDA thread moves at once
    rounds: int  # how many times `width` elements a thread holds, in a kernel that has tiles
    is_uneven: bool  # whether some elements may take much longer than others
    launcher: Launcher


@dataclass(frozen=True, eq=False)
class Grid:
    """A field of a stencil."""

    name: str  # the pointer that it is read through, and its member of a cell
    type: ElementType
    is_read: bool
    target: str  # the pointer that it is written through, if any
    outside: str  # the parameter with its value beyond a constant edge, if any
    offsets: tuple[tuple[int, ...], ...]  # that are read, and the cell itself


@dataclass(frozen=True, eq=False)
class GridAxis:
    letter: str  # z, y or x
    extent: str
    edge: str  # "mixed" if its sides or fields differ
    below: int  # how far the stencil reads
    above: int


@dataclass(frozen=True, eq=False)
class Stencil:
    kind: ClassVar[str] = "stencil"
    key: str
    label: str
    name: str
    doc: str
    strategy: str  # in words
    reason: str
    depth: int  # the most steps in one pass
    is_repeated: bool  # whether its launcher takes `steps`
    axes: tuple[GridAxis, ...]
    fields: tuple[Grid, ...]
    parameters: tuple[Variable, ...]  # of the kernel
    constants: tuple[ConstantPort, ...]
    function: str  # the update of the first stencil
    launcher: Launcher
    internals: Any  # how it is tiled; only for the built-in templates, and different in each release


@dataclass(frozen=True, eq=False)
class HostTask:
    key: str
    name: str
    doc: str
    parameters: tuple[Variable, ...]
    body: Code
    is_source: bool  # whether it returns a bool


@dataclass(frozen=True, eq=False)
class FileVariable:
    """A variable of the user's file on the device, for which a port stands."""

    name: str
    port: str
    shape: tuple[str, ...]
    is_written: bool


@dataclass(frozen=True, eq=False)
class ExternalLaunch:
    """The start of a `__global__` function of the user's."""

    function: str
    address: str  # of that very overload
    shape: str  # the variable that holds the next three
    blocks: tuple[str, ...]  # along x, y and z
    threads: tuple[str, ...]
    shared_bytes: str  # empty for none
    arguments: tuple[str, ...]
    variables: tuple[FileVariable, ...]


@dataclass(frozen=True, eq=False)
class OwnKernel:
    """An external kernel or a device task: a C function in a `Unit`, which the launcher calls."""

    kind: ClassVar[str] = "own"
    key: str
    label: str
    name: str  # of the C function
    doc: str
    parameters: tuple[Variable, ...]  # that follow the stream
    stream: str
    launcher: Launcher
    launch: ExternalLaunch | None  # of an external kernel
    body: Code | None  # of a device task
    waits: str  # if the body ignores the stream: the variable that waits for the device before and after it


@dataclass(frozen=True, eq=False)
class Unit:
    """A source that includes the user's files: one for each `.cu` file, and one for the other tasks."""

    name: str
    source: str  # the user's file that only this one includes, if any
    is_cuda: bool
    main: str  # the name that a `main` there gets
    includes: tuple[str, ...]  # lines, for the other files
    macros: frozenset[str]  # that the user's files define
    own_structs: frozenset[str]  # of the model's, those that the user's files define alike
    functions: tuple[Function, ...]  # that its tasks call
    externals: tuple[OwnKernel, ...]
    device_tasks: tuple[OwnKernel, ...]
    host_tasks: tuple[HostTask, ...]

    @property
    def file(self) -> str:
        return f"{self.name}.{'cu' if self.is_cuda else 'cpp'}"


@dataclass(frozen=True, eq=False)
class Initializer:
    """A C++ function that fills a buffer on the host."""

    key: str
    name: str
    type: ElementType
    parameters: tuple[Variable, ...]
    loops: tuple[tuple[str, str], ...]  # each index and its extent
    element: str
    body: Code
    is_statements: bool
    is_one_line: bool
    for_input: bool
    # On ranks, for each axis that is cut: the parameters for the first own index, the number of them, the
    # cells before them and, after the first axis, all that are held.
    part: tuple[tuple[str, ...], ...] = ()
    unowned: str = ""  # if it has to work out the other ranks' cells too: the variable that takes those


@dataclass(frozen=True, eq=False)
class Step:
    kind: ClassVar[str] = "synchronize"
    key: str
    doc: str


@dataclass(frozen=True, eq=False)
class Invoke(Step):
    """Calls a launcher or a routine or, `in_c`, a host task or an initialiser."""

    kind = "invoke"
    function: str
    arguments: tuple[Argument, ...]
    in_c: bool = False
    is_source: bool = False  # whether a result of false ends the pipeline
    stream: str = ""  # the label of what a source reads, if its pipeline reads several
    first_stream: str = ""  # for any but the first of those: the stream that had an item just before
    later_sources: tuple[Invoke, ...] = ()  # for the first: those that have to end when it does


@dataclass(frozen=True, eq=False)
class Assign(Step):
    """Sets a single value on the host."""

    kind = "assign"
    target: str
    value: str


@dataclass(frozen=True, eq=False)
class Copy(Step):
    kind = "copy"
    host: str
    device: str
    to_device: bool
    constant: Constant | None


@dataclass(frozen=True, eq=False)
class Zero(Step):
    kind = "zero"
    storage: str
    on_device: bool
    shape: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Swap(Step):
    kind = "swap"
    first: str
    second: str
    on_device: bool
    shape: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Require(Step):
    kind = "require"
    found: str
    wanted: str
    subject: str


@dataclass(frozen=True, eq=False)
class Loop(Step):
    kind = "loop"
    counter: str
    count: str
    count_variable: str  # set if the steps can change the count, which is to be worked out only once
    condition: str
    steps: tuple[Step, ...]
    period: int = 0  # if a graph replays it: after how many repetitions its swaps are undone


@dataclass(frozen=True, eq=False)
class Definition(Step):
    """Names the value of a constant, of the model or of a routine."""

    kind = "definition"
    name: str
    type: ElementType
    value: str


@dataclass(frozen=True, eq=False)
class Until(Step):
    """Leaves the loop, whose last step it is, if the condition holds."""

    kind = "until"
    condition: str


@dataclass(frozen=True, eq=False)
class Rows(Step):
    """Declares a function that reads or writes the next row of an array."""

    kind = "rows"
    function: str
    label: str
    array: str
    type: ElementType
    shape: tuple[str, ...]
    is_sink: bool


@dataclass(frozen=True, eq=False)
class Ring:
    """Memory for a buffer of several items of a pipeline."""

    key: str
    label: str
    name: str
    alias: str  # in a stage, for the item at hand
    type: ElementType
    shape: tuple[str, ...]
    on_device: bool
    pinned: bool
    has_one_slot: bool


@dataclass(frozen=True, eq=False)
class Stage:
    label: str
    name: str
    work: str  # host, upload, kernels or download
    counter: str  # if its steps use it
    rings: tuple[Ring, ...]  # whose aliases they use
    steps: tuple[Step, ...]
    wait: str  # how what comes next waits for it: "stream", "host", or not at all


@dataclass(frozen=True, eq=False)
class Pipeline(Step):
    kind = "pipeline"
    name: str
    item: str  # the parameter of each stage
    count: str  # empty for no limit
    in_flight: str
    batch: str  # empty to go by the items' size
    setup: tuple[Step, ...]
    rings: tuple[Ring, ...]
    stages: tuple[Stage, ...]


@dataclass(frozen=True, eq=False)
class Branch(Step):
    kind = "branch"
    condition: str
    then_steps: tuple[Step, ...]
    else_steps: tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Storage:
    """Memory that a function allocates for a buffer."""

    key: str
    label: str
    name: str
    type: ElementType
    shape: tuple[str, ...]
    on_device: bool
    pinned: bool
    owner: str = ""  # the storage whose memory it takes over, if it has none of its own


@dataclass(frozen=True, eq=False)
class Procedure:
    key: str
    name: str
    inner_name: (
        str  # of the function that takes a context first. If it is not `name`, that one makes a context
    )
    uses_context: bool
    doc: str
    is_public: bool
    parameters: tuple[Variable, ...]
    storage: tuple[Storage, ...]
    keeps_scratch: str  # the name for what makes the pool keep memory, if that pays
    streams: tuple[str, int] | None  # the name for its streams, and how many it uses
    steps: tuple[Step, ...]
    lock: str = ""  # if it uses constant memory, which calls take in turn: the name for its turn
    apart: str = ""  # on the CPU, the name for what keeps the caller's arrays from overlapping, if they could
    outputs: tuple[Storage, ...] = ()  # the caller's arrays that it keeps apart
    inputs: tuple[Storage, ...] = ()
    parts: tuple[tuple[str, str], ...] = ()  # on ranks, the name and the split of each part that it needs


@dataclass(frozen=True, eq=False)
class Parameter:
    label: str
    name: str
    doc: str
    type: ElementType
    default: str
    source: tuple[str, int] | None  # the input and the axis that it is the extent of


@dataclass(frozen=True, eq=False)
class Buffer:
    key: str
    label: str
    name: str
    doc: str
    type: ElementType
    shape: tuple[str, ...]
    summary: str  # such as "input float32[ny, nx]"
    size_labels: tuple[str, ...]  # for each axis the parameter that it is, or nothing
    is_input: bool
    is_output: bool
    pinned: bool
    starts_as_zero: bool
    initialize: Invoke | None
    stream: str  # if it goes item by item: the function for that
    open_length: str  # the label of its first extent, if only streams have that
    item_sizes: tuple[str, ...]  # the labels of the parameters in its other extents
    has_trial_data: bool  # an input with an initialiser, and not optional
    length: Storage | None  # if its length depends on the data: the single value that takes it
    whole_shape: tuple[str, ...] = ()  # on ranks, `shape` is that of one rank's part
    split: str = ""  # on ranks, its `mdd::Split`
    part: str = ""  # and the variable that has its `mdd::Part`


@dataclass(frozen=True, eq=False)
class Resident:
    """An array of a C program's, on the device."""

    label: str
    name: str
    host: str
    type: ElementType
    shape: tuple[str, ...]
    use: tuple[bool, bool, bool]  # whether it is read, written, and perhaps swapped


@dataclass(frozen=True, eq=False)
class Entry:
    """The function through which a C program calls a routine."""

    name: str
    parameters: tuple[Variable, ...]
    residents: tuple[Resident, ...]
    needs_host: bool  # whether it takes an array that has to be up to date there
    function: str
    arguments: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Embedding:
    """A routine as a program with device memory of its own sees it."""

    on_device: Borrowing
    waits: bool  # whether the host needs a value from the device, or sends it an array
    struct: str  # for its parameters by name; empty if it has none
    by_name: str  # a variable of that struct
    keywords: tuple[str, str]  # in Python, the names of `out` and `stream`
    in_c: Mapping[str, str]  # the names in the C header: on_device, with, on_host, parameters and defaults
    # What those functions take before the parameters, and how they pass it on.
    c_device_arrays: tuple[Argument, ...]
    c_host_arrays: tuple[Argument, ...]


@dataclass(frozen=True, eq=False)
class Stretches:
    """For checkpoints. The last two parameters are the first turn and the most turns of a call, and the
    last buffer tells whether the time loop has ended.
    """

    fingerprint: str  # of the model
    inputs: tuple[str, ...]  # the labels of those that the model declares; the others carry its state
    outputs: tuple[str, ...]
    note: str  # that names the loop


@dataclass(frozen=True, eq=False)
class Routine:
    """A routine as its callers see it."""

    key: str
    label: str
    name: str
    doc: str
    runner: str  # the function of the main program that runs it
    program_variable: str
    parameters: tuple[Parameter, ...]
    buffers: tuple[Buffer, ...]
    procedure: Procedure
    streaming: Procedure | None  # takes a function for each buffer that goes item by item
    entry: Entry | None = None  # if the model has a C program
    embedding: Embedding | None = None  # left out of what only `run` builds
    stretches: Stretches | None = None  # if it does its time loop a part at a time
    parts: tuple[tuple[str, str], ...] = ()  # on ranks, the name and the split of each part of its buffers


@dataclass(frozen=True, eq=False)
class OpenCl:
    """What differs in OpenCL C. There, the bodies and parameters of kernels are translated too."""

    types: tuple[str, ...]  # the definitions of the halves, complex numbers and vectors that it lacks
    structs: tuple[Struct, ...]
    functions: tuple[Function, ...]
    helpers: tuple[str, ...]  # the constants in use, and what stands in for functions of CUDA's
    needs_float64: bool
    needs_atomics64: bool


@dataclass(frozen=True, eq=False)
class NumberTypes:
    """What a file needs for the types that C lacks."""

    headers: tuple[str, ...]  # of the runtime
    aliases: tuple[str, ...]  # declarations for the model's namespace
    in_c_header: tuple[tuple[str, str], ...]  # the name and the members of a struct for each type
    from_toolkit: bool  # whether CUDA's own types are to be taken


@dataclass(frozen=True, eq=False)
class Model:
    key: str
    label: str
    stem: str  # the label as an identifier
    tags: Mapping[str, Mapping[str, str]]  # by key; the `tags` filter reads them
    library: str  # the namespace, the header and the Python module
    context: str  # the name of the `Context` that procedures and launchers take first
    doc: str
    fast_math: bool
    includes: tuple[str, ...]
    c_sources: tuple[str, ...]
    cpp_sources: tuple[str, ...]
    program_sources: tuple[str, ...]  # of a C program that has its own main
    program_folders: tuple[str, ...]  # with its headers
    program_uses_openmp: bool
    program_is_plain_c: bool  # and the model links no library of its own choice
    offload_costs: Mapping[str, float]  # by which that program chooses where a loop runs
    edited_loops: tuple[str, ...]  # of that program, which always run as kernels
    definitions: tuple[Definition, ...]  # its named constants
    public_types: NumberTypes  # for those that the model's elements are declared with
    body_types: NumberTypes  # for the further ones that bodies use
    structs: tuple[Struct, ...]
    overloads: tuple[tuple[str, int], ...]  # library functions that get mixed types, and their arity
    functions: tuple[Function, ...]
    constants: tuple[Constant, ...]
    kernels: tuple[Kernel, ...]  # the custom ones
    patterns: tuple[Pattern, ...]
    stencils: tuple[Stencil, ...]
    library_steps: tuple[LibraryStep, ...]
    libraries: tuple[Library, ...]  # that those call
    modules: Mapping[
        str, Library | None
    ]  # of the runtime, that launchers invoke; and the library that each needs
    device_names: frozenset[str]  # of CUDA's own, those that the bodies use
    random_functions: tuple[str, ...]  # of mdd/random.h, those that the bodies use
    device_headers: tuple[str, ...]  # of CUDA's, those that they need
    can_fail: bool  # whether host code calls mdd_fail
    truncates: bool  # whether a body makes an integer of a real number
    stack_bytes: int  # that a thread is to have for recursion; 0 if no kernel recurses
    uses_streams: bool
    uses_pipelines: bool
    uses_graphs: bool
    opencl: OpenCl | None  # for that platform
    host_tasks: tuple[HostTask, ...]
    initializers: tuple[Initializer, ...]
    procedures: tuple[Procedure, ...]  # each after those that it calls
    routines: tuple[Routine, ...]
    context_class: str  # that callers with device memory make; empty in what only `run` builds
    constant_turns: str  # the mutex for constant memory, if there is any
    helpers: tuple[str, ...]  # the runtime's headers for sending single values and copying rows, if needed
    own_kernels: tuple[OwnKernel, ...] = ()
    units: tuple[Unit, ...] = ()
    unit: Unit | None = None  # for a template whose file has `{unit}` in its name
    own_headers: tuple[str, ...] = ()  # of the user's, for the device. Only the kernels' file includes them
    own_functions: tuple[Function, ...] = ()  # that need those, and so are not among `functions`
    has_own_files: bool = False  # for CUDA code of the user's, in `host_sources`
    links: tuple[str, ...] = ()  # the names of libraries
    nvidia_links: tuple[tuple[str, str], ...] = ()  # those of the CUDA toolkit, each with a header
    is_ranked: bool = False  # whether routines take a communicator and each rank's parts
    communicator: str = ""  # what they call it
    rank_notes: tuple[str, ...] = ()  # on what is not split over the ranks, and on the loops with checkpoints

    @property
    def all_kernels(self) -> tuple[Kernel | Pattern | Stencil | LibraryStep | OwnKernel, ...]:
        return *self.kernels, *self.patterns, *self.stencils, *self.library_steps, *self.own_kernels
