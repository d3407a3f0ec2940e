"""Compiles and starts kernels."""

import importlib
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .arguments import Array, Triple
from .buffers import DeviceBuffer, as_bytes
from .context import Context
from .device import cuda, free_with, made_current, usual_context
from .number_types import alignment_of

# A struct of 64-bit members. They are passed one by one, since pycuda would not align a whole struct.
Record = tuple[np.generic, ...]
Argument = DeviceBuffer | Record | np.generic


def record(*members: int) -> Record:
    return tuple(map(np.int64, members))


def divisor(extent: int) -> Record:
    """The multiplier and the shift that divide by an extent, as divisor.h describes them."""
    by = max(int(extent), 1)
    shift = (by - 1).bit_length()
    return np.uint64(-(-(2 ** (63 + shift)) // by)), np.uint64(shift)


def _most_shared_bytes() -> int:
    device = cuda.Context.get_device()
    return int(device.get_attribute(cuda.device_attribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))


def shared_bytes_up_to(wanted: int) -> int:
    """For a kernel that can do with the 64 KiB which every card has. MDD_SHARED_KIB can ask for less."""
    if text := os.environ.get("MDD_SHARED_KIB"):
        if not text.isdecimal() or int(text) < 64:
            raise ValueError(f"MDD_SHARED_KIB is '{text}'; it must be a whole number of at least 64")
        wanted = min(wanted, int(text) * 1024)
    return min(wanted, _most_shared_bytes())


def _triple(sizes: tuple[int, ...]) -> Triple:
    x, y, z = (*sizes, 1, 1)[:3]
    return x, y, z


class Kernels:
    """A CUDA source file, compiled on first use, and loaded into each CUDA context that uses it."""

    def __init__(self, source: Path, fast_math: bool = False, stack_bytes: int = 0) -> None:
        self._source = source
        self._stack_bytes = stack_bytes  # for recursive functions, whose need the compiler cannot know
        self._options = ["-std=c++17", "-D_USE_MATH_DEFINES", *(["--use_fast_math"] if fast_math else [])]
        self._cubins: dict[str, bytes] = {}  # by architecture
        self._loaded: dict[
            Any, dict[str, Any]
        ] = {}  # by CUDA context: its functions, and under "" the module
        self._loading = threading.Lock()
        # A module has one constant memory, so the calls that use it take turns.
        self.constant_memory = threading.RLock()

    def compile(self, architecture: str) -> bytes:
        # pycuda compiles a copy in another folder, and nvcc's -I cannot take every folder's name.
        folder = self._source.absolute().parent.as_posix()
        text = self._source.read_text(encoding="utf-8")
        text = text.replace('\n#include "mdd/', f'\n#include "{folder}/mdd/')
        text = text.replace('\n#include "host_sources/', f'\n#include "{folder}/host_sources/')
        options = [*self._options, *([f"-I{folder}/host_sources"] if "/host_sources/" in text else [])]
        compiler = importlib.import_module("pycuda.compiler")
        return bytes(compiler.compile(text, options=options, no_extern_c=True, arch=architecture))

    def load(self, context: Any = None) -> dict[str, Any]:
        """Into a CUDA context, unless it is there already."""
        context = context or usual_context()
        if context not in self._loaded:
            with self._loading, made_current(context):
                architecture = "sm_{}{}".format(*cuda.Context.get_device().compute_capability())
                if architecture not in self._cubins:
                    self._cubins[architecture] = self.compile(architecture)
                if context not in self._loaded:
                    self._loaded[context] = {"": cuda.module_from_buffer(self._cubins[architecture])}
                    free_with(self, self._loaded[context])
        return self._loaded[context]

    def upload_constant(self, context: Context, name: str, host: Array) -> None:
        address, size = self.load(context.cuda)[""].get_global(name)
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
        functions = self.load(context.cuda)
        if name not in functions:
            functions[name] = functions[""].get_function(name)
        if shared:
            _allow_shared_memory(functions[name], name, fixed_shared, shared)
        if self._stack_bytes and cuda.Context.get_limit(cuda.limit.STACK_SIZE) < self._stack_bytes:
            cuda.Context.set_limit(cuda.limit.STACK_SIZE, self._stack_bytes)
        functions[name](
            *_packed(part for argument in arguments for part in _for_cuda(argument)),
            grid=_triple(grid),
            block=_triple(block),
            shared=shared,
            stream=context.stream,
        )
        context.statistics.launches += 1


def _allow_shared_memory(function: Any, name: str, fixed: int, sized: int) -> None:
    """A block gets 48 KiB, fixed and sized together, unless its kernel asks for more."""
    if fixed + sized <= 47 * 1024:  # which leaves room for padding
        return
    most = _most_shared_bytes()
    if fixed + sized > most:
        raise ValueError(
            f"{name} needs {fixed + sized} bytes of shared memory, and a block of this device has {most}"
        )
    function.set_attribute(cuda.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, sized)


def _packed(parts: Iterable[Any]) -> Iterator[Any]:
    """pycuda knows neither the halves nor how CUDA aligns lanes, so those go as padded bytes."""
    offset = 0
    for part in parts:
        dtype = part.dtype if isinstance(part, np.generic) else np.dtype(np.uintp)
        padding = -offset % alignment_of(dtype)
        offset += padding + dtype.itemsize
        if dtype.kind in "iuf" and dtype != np.float16:
            yield part
        else:
            yield np.void(bytes(padding) + part.tobytes())


def _for_cuda(value: Argument) -> Record:
    if isinstance(value, tuple):
        return value
    if isinstance(value, DeviceBuffer):
        return (value.pointer,)
    return (np.uint8(value) if isinstance(value, np.bool_) else value,)  # pycuda packs no bool
