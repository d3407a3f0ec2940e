"""Loads a routine of a generated Python project into this process, and calls it."""

from __future__ import annotations

import importlib.util
import itertools
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from mdd_gpu.build import nvrtc
from mdd_gpu.build.programs import write_sources
from mdd_gpu.generate import Project
from mdd_gpu.generate import context as view
from mdd_gpu.ir.types import Given
from mdd_gpu.run.libraries import RoutineError
from mdd_gpu.runtime.python.device_arrays import DeviceArray
from mdd_gpu.runtime.python.driver import Driver, installed_driver
from mdd_gpu.runtime.python.places import Slot
from mdd_gpu.support import tools
from mdd_gpu.support.diagnostics import failure

_numbers = itertools.count()


def _import(path: Path) -> ModuleType:
    """It leaves no trace among the caller's modules."""
    name = f"mdd_compiled_{next(_numbers)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        for known in [known for known in list(sys.modules) if known.partition(".")[0] == name]:
            del sys.modules[known]
    return module


class Module:
    """`folder` has to stay: another kind of device needs the kernels compiled again."""

    def __init__(self, project: Project, routine: view.Routine, gpu: tools.Gpu | None, folder: Path) -> None:
        if gpu is None:
            raise failure(
                "bad-input", "here the target pycuda needs a GPU; the target cuda also has the emulator"
            )
        if importlib.util.find_spec("pycuda") is None:
            raise failure("missing-tool", f"the target pycuda needs pycuda; {tools.HOW_TO_GET_PYCUDA}")
        write_sources(project, folder)
        module = _import(folder / f"{project.model.library}.py")
        source = nvrtc.with_runtime(project.files)
        if nvrtc.is_installed() and nvrtc.is_self_contained(source):
            module._kernels.compile = partial(nvrtc.cached_cubin, source, fast_math=project.model.fast_math)
        module._kernels.load()
        if hasattr(module, "_host"):
            module._host.load()
        self._routine, self._function = routine, getattr(module, routine.name)
        self._errors = ValueError, RuntimeError, module.mdd.device.cuda.Error

    @property
    def driver(self) -> Driver:
        return installed_driver()

    def run(
        self, slots: Sequence[Slot], values: Sequence[Given], stream: Any, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The module gets device arrays as they were `given`, and asks them for their streams itself."""
        assert self._routine.embedding
        read = (slot for slot in slots if slot.source is not None)
        inputs = [given[slot.name] if isinstance(slot.source, DeviceArray) else slot.source for slot in read]
        valued = zip(self._routine.parameters, values, strict=True)
        keywords: dict[str, Any] = {
            parameter.name: value for parameter, value in valued if not parameter.source
        }
        out = {slot.name: slot.given for slot in slots if slot.writes}
        keywords |= zip(self._routine.embedding.keywords, (out, stream), strict=True)
        try:
            results = self._function(*inputs, **keywords)
        except self._errors as error:
            raise RoutineError(str(error)) from None
        return dict(zip(out, [results] if len(out) == 1 else results or (), strict=True))
