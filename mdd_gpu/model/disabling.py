"""Steps that stay in the model, but are no part of the program."""

from __future__ import annotations

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import find_all, lineage, siblings


def is_disabled(element: mm.Element) -> bool:
    """Whether it is a disabled step, or inside one."""
    return any(isinstance(outer, mm.Step) and outer.disabled for outer in lineage(element))


def remove_disabled(application: mm.Application) -> None:
    """Takes out the disabled steps, and the kernels that only they launch."""
    launched_before = _launched(application)
    for step in find_all(application, mm.Step):
        if step.disabled:
            siblings(step).remove(step)
    for kernel in launched_before - _launched(application):
        application.kernels.remove(kernel)


def _launched(application: mm.Application) -> set[mm.Kernel]:
    launched = {launch.kernel for launch in find_all(application, mm.Launch)}
    return {kernel for kernel in application.kernels if kernel in launched}
