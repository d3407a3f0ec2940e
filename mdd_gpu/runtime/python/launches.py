"""Launch shapes, and the kernels that take them."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pycuda.compiler
import pycuda.driver as cuda

from .arguments import Array, Triple
from .arithmetic import ceil_div
from .buffers import DeviceBuffer, as_bytes
from .context import Context
from .device import start_cuda


class GridPart(NamedTuple):
    grid: Triple
    first_y: int  # in blocks
    first_z: int


def split_grid(block: Triple, nx: int = 1, ny: int = 1, nz: int = 1) -> Iterator[GridPart]:
    """The launches that cover nx by ny by nz threads: one, unless y or z needs over 65,535 blocks."""
    if min(nx, ny, nz) <= 0:
        return
    limit = 65535
    all_x, all_y, all_z = map(ceil_div, (nx, ny, nz), block)
    if max(all_x, all_y, all_z) >= 2**31:
        raise ValueError(f"a range of {max(nx, ny, nz)} needs more than 2^31 blocks; use larger blocks")
    for z, y in itertools.product(range(0, all_z, limit), range(0, all_y, limit)):
        yield GridPart((all_x, min(limit, all_y - y), min(limit, all_z - z)), y, z)


class Pass(NamedTuple):
    """One launch of a reduction, as pass.h describes it."""

    rows: int
    length: int
    columns: int
    span: int
    spans: int
    source: int
    target: int


def plan_passes(rows: int, length: int, columns: int, step: int) -> tuple[list[Pass], int]:
    """The passes, and how many partial results they have. They depend on the sizes alone."""
    passes: list[Pass] = []
    source = 0
    while rows > 0 and columns > 0:
        size = rows * length * columns
        steps = 8 if length <= 8 * step else size // (8192 * step)
        span = min(max(steps, 4 if columns > 1 else 1), 8) * step
        spans = max(ceil_div(length, span), 1)
        end = source + size if passes else 0
        passes.append(Pass(rows, length, columns, span, spans, source, end if spans > 1 else 0))
        if spans == 1:
            return passes, end
        source, length = end, spans
    return passes, 0


def plan_tiles(size: Triple, useful: Triple, wanted: int) -> tuple[int, int]:
    """How many tiles a stencil has, and their span along z: the longest that leaves about `wanted`."""
    if min(size) <= 0:
        return 0, 0
    across = ceil_div(size[1], useful[1]) * ceil_div(size[2], useful[2])
    span = max(useful[0], ceil_div(size[0], ceil_div(wanted, across)) if wanted else 0)
    return across * ceil_div(size[0], span), span


Argument = DeviceBuffer | Pass | np.generic


class Kernels:
    """A CUDA source file, compiled on first use."""

    def __init__(self, source: Path, fast_math: bool = False, stack_bytes: int = 0) -> None:
        self._source = source
        self._stack_bytes = stack_bytes  # for recursive functions, whose need the compiler cannot know
        self._options = ["-std=c++17", *(["--use_fast_math"] if fast_math else [])]
        self._module: Any = None
        self._functions: dict[str, Any] = {}

    def load(self, cubin: bytes = b"") -> Any:
        """A `cubin` is the source, compiled already."""
        if self._module is None and cubin:
            start_cuda()
            self._module = cuda.module_from_buffer(cubin)
        elif self._module is None:
            start_cuda()
            # pycuda compiles a copy in another folder, and nvcc's -I cannot take every folder's name.
            folder = self._source.absolute().parent.as_posix()
            text = self._source.read_text(encoding="utf-8")
            text = text.replace('\n#include "mdd/', f'\n#include "{folder}/mdd/')
            self._module = pycuda.compiler.SourceModule(text, options=self._options, no_extern_c=True)
        return self._module

    def upload_constant(self, context: Context, name: str, host: Array) -> None:
        address, size = self.load().get_global(name)
        cuda.memcpy_htod_async(address, as_bytes(host), context.stream)
        context.wait()
        context.statistics.bytes_to_device += size

    def launch(
        self,
        context: Context,
        name: str,
        *arguments: Argument,
        grid: Triple,
        block: Triple,
        shared: int = 0,
        fixed_shared: int = 0,
    ) -> None:
        if name not in self._functions:
            self._functions[name] = self.load().get_function(name)
        if shared:
            self._allow_shared_memory(name, fixed_shared, shared)
        if self._stack_bytes and cuda.Context.get_limit(cuda.limit.STACK_SIZE) < self._stack_bytes:
            cuda.Context.set_limit(cuda.limit.STACK_SIZE, self._stack_bytes)
        self._functions[name](
            *map(_for_cuda, arguments), grid=grid, block=block, shared=shared, stream=context.stream
        )
        context.statistics.launches += 1

    def _allow_shared_memory(self, name: str, fixed: int, sized: int) -> None:
        """A block gets 48 KiB, fixed and sized together, unless its kernel asks for more."""
        if fixed + sized <= 47 * 1024:  # which leaves room for padding
            return
        most = cuda.Context.get_device().get_attribute(
            cuda.device_attribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        )
        if fixed + sized > most:
            raise ValueError(
                f"{name} needs {fixed + sized} bytes of shared memory, and a block of this device has {most}"
            )
        self._functions[name].set_attribute(cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, sized)


def _for_cuda(value: Argument) -> Array | np.generic:
    if isinstance(value, Pass):
        return np.array(value, np.int64)  # which pycuda passes by value
    if isinstance(value, DeviceBuffer):
        return value.pointer
    return np.uint8(value) if isinstance(value, np.bool_) else value  # pycuda packs no bool
