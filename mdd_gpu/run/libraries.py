"""Loads a routine of a generated C++ project into this process, and calls it."""

from __future__ import annotations

import ctypes
import itertools
import shutil
import struct
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mdd_gpu.build.native import build_native
from mdd_gpu.build.programs import build_cuda, write_sources
from mdd_gpu.build.watch import Watch
from mdd_gpu.data.arrays import Array, dtype_of
from mdd_gpu.generate import Project
from mdd_gpu.generate import context as view
from mdd_gpu.ir.types import TYPES, Given, Lanes, Scalar
from mdd_gpu.runtime.python.calls import Kept
from mdd_gpu.runtime.python.device_arrays import DeviceArray
from mdd_gpu.runtime.python.driver import Driver, Gpu, installed_driver
from mdd_gpu.runtime.python.number_types import exact
from mdd_gpu.runtime.python.places import Slot, device_arrays_in, gpu_of, run_on_device, run_on_host
from mdd_gpu.support import tools
from mdd_gpu.support.cache import cached

_load_numbers: dict[Path, Iterator[int]] = defaultdict(itertools.count)

_ON_HOST = """#include <stdexcept>
#include <string>

#include "{library}.h"

#define MDD_EXPORT extern "C" __attribute__((visibility("default")))

namespace mdd_entry {{

struct Address {{
    void *value;
    template <typename T>
    operator T *() const {{ return static_cast<T *>(value); }}
}};

struct Arguments {{ {members} }};

template <typename Action>
static const char *failure_of(Action action) {{
    static thread_local std::string message;
    try {{
        return action(), nullptr;
    }} catch (const std::exception &error) {{
        return (message = error.what()).c_str();
    }}
}}

MDD_EXPORT const char *mdd_on_host(const Arguments *given) {{
    return failure_of([&] {{ ::{library}::{routine}({arguments}); }});
}}

}}  // namespace mdd_entry
"""
_ON_DEVICE = """
namespace mdd_entry {{

using Context = ::{library}::{context};

MDD_EXPORT const char *mdd_open(Context **context, void *stream) {{
    return failure_of([&] {{ *context = new Context(stream); }});
}}

MDD_EXPORT void mdd_close(Context *context) {{ delete context; }}

MDD_EXPORT const char *mdd_on_device(Context *context, const Arguments *given) {{
    return failure_of([&] {{ ::{library}::{routine}({with_context}); }});
}}

}}  // namespace mdd_entry
"""


class RoutineError(Exception):
    """What the generated code has thrown."""


def require_success(message: bytes | None) -> None:
    if message is not None:
        raise RoutineError(message.decode(errors="replace"))


def _entry(model: view.Model, routine: view.Routine) -> str:
    types = ["Address" if taken.is_array else taken.type.c for taken in routine.procedure.parameters]
    arguments = [f"given->a{number}" for number in range(len(types))]
    return (_ON_HOST + (_ON_DEVICE if routine.embedding else "")).format(
        library=model.library,
        context=model.context_class,
        routine=routine.name,
        members=" ".join(f"{of} a{number};" for number, of in enumerate(types)),
        arguments=", ".join(arguments),
        with_context=", ".join(["*context", *arguments]),
    )


def _packer(parameters: Sequence[view.Variable]) -> Callable[..., bytes]:
    """Of `Arguments`. "=" refuses a number that is too large for a float, but adds no padding."""
    types = [TYPES["uint64" if parameter.is_array else parameter.type.name] for parameter in parameters]
    codes = "="
    for of in types:
        codes += "x" * (-struct.calcsize(codes) % of.alignment) + (of.code or f"{of.size}s")
    pack = struct.Struct(codes).pack
    if all(of.code for of in types):
        return pack
    return lambda *values: pack(*map(_packable, values, types))


def _packable(value: Given, of: Scalar) -> object:
    if of.lane and isinstance(value, Lanes):
        return struct.pack(f"={of.lanes}{of.lane.code}", *value)
    return exact(value, dtype_of(of)).tobytes() if of.is_half else value


def _unloaded_copy(library: Path) -> Path:
    """A process loads a file only once, and a sanitizer's state must not be shared."""
    number = str(next(_load_numbers[library]))
    return cached(".so", [str(library), number], lambda copy: shutil.copy(library, copy))


def _build(
    project: Project, routine: view.Routine, gpu: tools.Gpu | None, folder: Path, watch: Watch
) -> Path:
    files = {
        name: text
        for name, text in project.files.items()
        if not name.startswith(("mdd/program.", "mdd/items."))
    }
    files["main.cu" if project.platform.needs_nvcc else "main.cpp"] = _entry(project.model, routine).encode()
    project = replace(project, files=files)
    write_sources(project, folder)
    if project.platform.needs_nvcc:
        return build_cuda(project, gpu, folder, watch, as_library=True)
    return build_native(project, folder, as_library=True)


class _Context:
    """The library's, for one stream."""

    def __init__(self, library: ctypes.CDLL, gpu: Gpu, stream: int) -> None:
        self.handle = handle = ctypes.c_void_p()
        require_success(library.mdd_open(ctypes.byref(handle), ctypes.c_void_p(stream)))
        weakref.finalize(self, gpu.clean_up, lambda: library.mdd_close(handle)).atexit = False


class Library:
    """`on_host` takes what `pack` makes of the addresses of the arrays and lengths, and of the parameters."""

    def __init__(
        self, project: Project, routine: view.Routine, gpu: tools.Gpu | None, folder: Path, watch: Watch
    ) -> None:
        path = _build(project, routine, gpu, folder, watch)
        self._library = library = ctypes.CDLL(str(_unloaded_copy(path) if watch.sample else path))
        self._routine, self._is_emulated, self._contexts = routine, gpu is None, Kept()
        for name in ("mdd_on_host", "mdd_open", "mdd_on_device")[: 3 if routine.embedding else 1]:
            getattr(library, name).restype = ctypes.c_char_p
        self.on_host, self.pack = library.mdd_on_host, _packer(routine.procedure.parameters)

    @cached_property
    def driver(self) -> Driver:
        """An emulator's is in the library."""
        return Driver(self._library) if self._is_emulated else installed_driver()

    def run(
        self, slots: Sequence[Slot], values: Sequence[Given], stream: Any, _: Mapping[str, Any]
    ) -> dict[str, Any]:
        lengths = {buffer.label: np.zeros((), np.int64) for buffer in self._routine.buffers if buffer.length}
        rest = [*(length.ctypes.data for length in lengths.values()), *values]
        if device_arrays_in(slots):
            self._run_on_device(slots, rest, stream)
        else:

            def call(arrays: list[Array]) -> None:
                require_success(self.on_host(self.pack(*(array.ctypes.data for array in arrays), *rest)))

            run_on_host(slots, call, lambda slot: np.empty(slot.shape, slot.dtype))
        found = {name: length.item() for name, length in lengths.items()}
        return {slot.name: slot.result(found.get(slot.name)) for slot in slots if slot.writes}

    def _run_on_device(self, slots: Sequence[Slot], rest: Sequence[Given], stream: Any) -> None:
        gpu = gpu_of(slots, self.driver)

        def queue(arrays: list[DeviceArray], handle: int) -> None:
            context = self._contexts.get((gpu.context, handle), lambda: _Context(self._library, gpu, handle))
            packed = self.pack(*(array.pointer for array in arrays), *rest)
            require_success(self._library.mdd_on_device(context.handle, packed))

        run_on_device(slots, queue, gpu, stream, alignment=1)  # the library sees to that
