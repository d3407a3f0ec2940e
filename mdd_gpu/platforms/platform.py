"""The questions that other code may ask about a platform. It never asks for the name in order to decide."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from mdd_gpu.platforms.libraries import Library


@dataclass(frozen=True)
class Costs:
    """For choosing how to run a stencil. Times are in instructions."""

    balance: float  # how many instructions take as long as moving a byte
    engines: tuple[str, ...]  # the ways that its templates have, other than the direct one
    neighbour_read: int  # through the cache, with the arithmetic for its address
    cell_start: int  # of a direct update
    shared_bytes: int = 0  # that a block is sure to get


@dataclass(frozen=True)
class OffloadCosts:
    """For choosing where an imported loop runs, in nanoseconds; `runtime/common/offloading.h` explains each.

    These are assumptions about a large GPU behind PCIe 4, with pageable host memory. None is measured.
    """

    host_operation: float = 0.2
    team: float = 1500
    first_launch: float = 0  # a GPU has to be started for any gain at all, so that is left out
    launch: float = 5000
    wait: float = 10_000
    device_operation: float = 8
    device_threads: int = 8192
    scattered: float = 8
    byte: float = 0.08


@dataclass(frozen=True)
class Compiling:
    """How a C++ compiler builds a platform's project."""

    kernel_flags: tuple[str, ...] = ("-O2",)
    exact_flags: tuple[str, ...] = ()  # for kernels, unless the model asks for fast math
    fast_flags: tuple[str, ...] = ()
    machine_flags: tuple[str, ...] = ()  # for kernels, each if the compiler takes it
    uses_openmp: bool = False
    library: str = ""  # to link, which has to be installed
    library_header: str = ""
    how_to_get_library: str = ""
    embedded_source: str = ""  # a generated file that the program holds as text


@dataclass(frozen=True)
class Sanitizer:
    """A tool that runs a program and looks for faults."""

    command: tuple[str, ...]
    how_to_get: str


@dataclass(frozen=True, eq=False)
class Platform:
    name: str  # as in target.toml, and in a stencil's schedules
    title: str  # where a run takes place, unless nvcc or the emulator builds it
    costs: Costs
    offload_costs: OffloadCosts = OffloadCosts()

    # Kernels are loops in the host's own memory, so there are no copies, streams, blocks or waits.
    runs_on_host: bool = False
    has_constant_memory: bool = False
    has_graphs: bool = False
    has_warps: bool = False  # with shuffles and wide accesses; its blocks can also wait for earlier ones
    fuses_products: bool = False  # into the sums after them, which rounds once instead of twice
    may_lack_float64: bool = False
    block_threads: int = 128  # in a block of a pattern
    limits_grids: bool = False  # along y and z, so that a large range takes several launches
    maps_by_lines: bool = True  # so that a map's indices need no division

    translates_bodies: bool = False  # to a device language other than CUDA
    device_handle: str = ""  # the host's type for device memory, if that is no pointer
    needs_exact_arguments: bool = False  # since a launch copies their bytes, and converts nothing
    runtime_struct: Callable[[str], str] = field(default="mdd::{}".format)  # as a kernel's parameter
    reserves: Callable[[str], bool] = field(default=lambda _: False)  # a name in device code, beyond C++

    libraries: Mapping[str, Library] = field(default_factory=dict)  # by the runtime's module that calls each
    compiling: Compiling | None = None  # None for what nvcc or the emulator builds
    sanitizer: Sanitizer | None = None
    device_variable: str = ""  # of the environment, if its programs choose their own device

    @property
    def needs_nvcc(self) -> bool:
        """Or the emulator."""
        return self.compiling is None
