"""Steps that stay in the model, but are no part of the program."""

from __future__ import annotations

from collections.abc import Sequence

from mdd_gpu import metamodel as mm
from mdd_gpu.model.tree import find_all, lineage, siblings


def is_disabled(element: mm.Element) -> bool:
    """Whether it is a disabled step, or inside one."""
    return any(isinstance(outer, mm.Step) and outer.disabled for outer in lineage(element))


def remove_disabled(application: mm.Application, own: Sequence[mm.Routine]) -> None:
    """Takes out the disabled steps, with the kernels and the libraries' routines that only they run.

    `own` are the routines that are there for their own sake.
    """
    launched_before = _launched(application)
    for step in find_all(application, mm.Step):
        if step.disabled:
            siblings(step).remove(step)
    reached = list(own)
    for routine in reached:
        called = dict.fromkeys(call.routine for call in find_all(routine, mm.Call))
        reached += [callee for callee in called if callee and callee not in reached]
    for routine in set(application.routines).difference(reached):
        application.routines.remove(routine)
    for kernel in launched_before - _launched(application):
        application.kernels.remove(kernel)


def _launched(application: mm.Application) -> set[mm.Kernel]:
    launched = {launch.kernel for launch in find_all(application, mm.Launch)}
    return {kernel for kernel in application.kernels if kernel in launched}
