"""What templates see. Names and expressions are already spelled for the language that they land in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, eq=False)
class Code:
    """Text that the user wrote. The `code` filter places it."""

    key: str
    feature: str
    text: str
    is_empty: bool = False
    macros: tuple[str, ...] = ()  # defined by the text, and to be undefined after it


@dataclass(frozen=True, eq=False)
class ElementType:
    name: str  # as in the model
    c: str
    numpy: str  # an expression for the dtype
    numpy_scalar: str  # what goes into NDArray[...]
    python: str  # of a scalar
    npy_descr: str
    is_struct: bool


@dataclass(frozen=True, eq=False)
class Variable:
    """A parameter of a generated function."""

    name: str
    type: ElementType
    declaration: str  # in C++
    is_array: bool = False
    is_used: bool = True
    on_device: bool = False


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
    host_shape: tuple[str, ...] = ()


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
class Launcher:
    name: str
    parameters: tuple[Variable, ...]
    arguments: tuple[str, ...]  # one for each of the kernel's parameters
    block: str  # the names of its local variables
    grid: str
    shared_bytes: str


@dataclass(frozen=True, eq=False)
class Kernel:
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
    shared_memory: str
    body: Code
    launcher: Launcher


@dataclass(frozen=True, eq=False)
class HostTask:
    key: str
    name: str
    doc: str
    parameters: tuple[Variable, ...]
    body: Code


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


@dataclass(frozen=True, eq=False)
class Argument:
    value: str
    parameter: Variable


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


@dataclass(frozen=True, eq=False)
class Procedure:
    key: str
    name: str
    doc: str
    is_public: bool
    parameters: tuple[Variable, ...]
    storage: tuple[Storage, ...]
    keeps_scratch: str  # the name for a workspace, if it needs one
    steps: tuple[Step, ...]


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


@dataclass(frozen=True, eq=False)
class Model:
    key: str
    label: str
    stem: str  # the label as an identifier
    tags: Mapping[str, Mapping[str, str]]  # by key; the `tags` filter reads them
    library: str  # the namespace, the header and the Python module
    doc: str
    fast_math: bool
    includes: tuple[str, ...]
    c_sources: tuple[str, ...]
    cpp_sources: tuple[str, ...]
    structs: tuple[Struct, ...]
    overloads: tuple[tuple[str, int], ...]  # library functions that get mixed types, and their arity
    functions: tuple[Function, ...]
    constants: tuple[Constant, ...]
    kernels: tuple[Kernel, ...]
    host_tasks: tuple[HostTask, ...]
    initializers: tuple[Initializer, ...]
    procedures: tuple[Procedure, ...]  # each after those that it calls
    routines: tuple[Routine, ...]
