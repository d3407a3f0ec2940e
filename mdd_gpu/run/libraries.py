"""Loads a routine of a generated project into this process."""

from __future__ import annotations

import ctypes
import importlib.util
import itertools
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import numpy as np

from mdd_gpu.build import nvrtc
from mdd_gpu.build.native import build_native
from mdd_gpu.build.programs import build_cuda, write_sources
from mdd_gpu.build.watch import Watch
from mdd_gpu.data.arrays import Array
from mdd_gpu.generate import Project
from mdd_gpu.generate import context as view
from mdd_gpu.ir.types import Value
from mdd_gpu.support import tools
from mdd_gpu.support.cache import cached
from mdd_gpu.support.diagnostics import failure

T = TypeVar("T")
# Takes the routine's buffers and lengths, and then its parameters. Returns what went wrong, if anything.
Entry = Callable[[Sequence[Array], Sequence[Value]], str]
_load_numbers: dict[Path, Iterator[int]] = defaultdict(itertools.count)

_ENTRY = """#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "{library}.h"

namespace mdd_entry {{

template <typename T>
static T argument(void *address) {{
    if constexpr (std::is_pointer_v<T>) return static_cast<T>(address);
    else return *static_cast<T *>(address);
}}

template <typename... T, size_t... n>
static void call(void (*routine)(T...), [[maybe_unused]] void **addresses, std::index_sequence<n...>) {{
    routine(argument<T>(addresses[n])...);
}}

extern "C" __attribute__((visibility("default"))) const char *mdd_call(void **addresses) {{
    static thread_local std::string message;
    try {{
        call(::{library}::{routine}, addresses, std::make_index_sequence<{count}>());
        return "";
    }} catch (const std::exception &error) {{
        return (message = error.what()).c_str();
    }}
}}

}}  // namespace mdd_entry
"""


@contextmanager
def restoring(table: MutableMapping[str, T], names: Iterable[str]) -> Iterator[None]:
    """Puts these entries back as they were."""
    before = {name: table.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value


def load_routine(project: Project, label: str, gpu: tools.Gpu | None, watch: Watch) -> Entry:
    routine = next(each for each in project.model.routines if each.label == label)
    with tempfile.TemporaryDirectory(prefix="mdd-gpu-") as scratch:
        if project.is_python:
            return _python_routine(project, routine, gpu, Path(scratch))
        return _library_routine(project, routine, gpu, Path(scratch), watch)


def _unloaded_copy(library: Path) -> Path:
    """A process loads a file only once, and a sanitizer's state must not be shared."""
    number = str(next(_load_numbers[library]))
    return cached(".so", [str(library), number], lambda copy: shutil.copy(library, copy))


def _library_routine(
    project: Project, routine: view.Routine, gpu: tools.Gpu | None, folder: Path, watch: Watch
) -> Entry:
    count, is_native = len(routine.procedure.parameters), not project.platform.needs_nvcc
    entry = _ENTRY.format(library=project.model.library, routine=routine.name, count=count)
    files = {
        name: text
        for name, text in project.files.items()
        if not name.startswith(("mdd/program.", "mdd/items."))
    }
    project = replace(project, files=files | {"main.cpp" if is_native else "main.cu": entry.encode()})
    write_sources(project, folder)
    path = (
        build_native(project, folder, as_library=True)
        if is_native
        else build_cuda(project, gpu, folder, watch, as_library=True)
    )
    function = ctypes.CDLL(str(_unloaded_copy(path) if watch.sample else path)).mdd_call
    function.restype = ctypes.c_char_p
    addresses, types = ctypes.c_void_p * count, [np.dtype(each.type.name) for each in routine.parameters]

    def call(arrays: Sequence[Array], values: Sequence[Value]) -> str:
        given = [*arrays, *map(np.array, values, types)]
        message: bytes = function(addresses(*(each.ctypes.data for each in given)))
        return message.decode(errors="replace")

    return call


def _import(name: str, folder: Path) -> ModuleType:
    """With a runtime of its own, and leaving no trace among the caller's modules."""

    def take_out() -> dict[str, ModuleType]:
        ours = [known for known in list(sys.modules) if known.partition(".")[0] in ("mdd", name)]
        return {known: sys.modules.pop(known) for known in ours}

    callers = take_out()
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(str(folder))
        take_out()
        sys.modules.update(callers)


def _python_routine(project: Project, routine: view.Routine, gpu: tools.Gpu | None, folder: Path) -> Entry:
    if gpu is None:
        raise failure(
            "bad-input", "here the target pycuda needs a GPU; the target cuda also has the emulator"
        )
    if importlib.util.find_spec("pycuda") is None:
        raise failure("missing-tool", f"the target pycuda needs pycuda; {tools.HOW_TO_GET_PYCUDA}")
    driver = importlib.import_module("pycuda.driver")
    write_sources(project, folder)
    module = _import(project.model.library, folder)
    source, fast_math = nvrtc.with_runtime(project.files), project.model.fast_math
    is_for_nvrtc = nvrtc.is_installed() and nvrtc.is_self_contained(source)
    module._kernels.load(nvrtc.cached_cubin(source, gpu.architecture, fast_math) if is_for_nvrtc else b"")
    if hasattr(module, "_host"):
        module._host.load()
    function = getattr(module, routine.procedure.inner_name)

    def call(arrays: Sequence[Array], values: Sequence[Value]) -> str:
        try:
            function(module.mdd.Context(keeps_memory=False), *arrays, *values)
        except (ValueError, RuntimeError, driver.Error) as error:
            return str(error)
        return ""

    return call
