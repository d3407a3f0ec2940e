"""Compiles and starts kernels."""

from pathlib import Path
from typing import Any

import numpy as np
import pycuda.compiler
import pycuda.driver as cuda

from .arguments import Array, Triple
from .buffers import DeviceBuffer, as_bytes
from .context import Context
from .device import start_cuda

Argument = DeviceBuffer | Array | np.generic


def record(*members: int) -> Array:
    """A struct of int64, which pycuda passes by value."""
    return np.array(members, np.int64)


def _triple(sizes: tuple[int, ...]) -> Triple:
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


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
        grid: tuple[int, ...],
        block: tuple[int, ...],
        shared: int = 0,
        fixed_shared: int = 0,
    ) -> None:
        if grid[0] >= 2**31:
            raise ValueError(f"a range needs {grid[0]} blocks, which is more than 2^31; use larger blocks")
        if name not in self._functions:
            self._functions[name] = self.load().get_function(name)
        if shared:
            self._allow_shared_memory(name, fixed_shared, shared)
        if self._stack_bytes and cuda.Context.get_limit(cuda.limit.STACK_SIZE) < self._stack_bytes:
            cuda.Context.set_limit(cuda.limit.STACK_SIZE, self._stack_bytes)
        self._functions[name](
            *map(_for_cuda, arguments),
            grid=_triple(grid),
            block=_triple(block),
            shared=shared,
            stream=context.stream,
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
    if isinstance(value, DeviceBuffer):
        return value.pointer
    return np.uint8(value) if isinstance(value, np.bool_) else value  # pycuda packs no bool
