"""Which loops can be recorded as a CUDA graph."""

from __future__ import annotations

from collections import Counter

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.single_values import host_names, suits_device
from mdd_gpu.ir.vetting import holds_through, vetting_of


def graph_obstacle(routine: ir.Routine, loop: ir.Loop) -> str:
    """A graph repeats the same launches with the same arguments, and allocates nothing."""
    if loop.condition or loop.until:
        return "it tests a condition; put a loop with a count inside it"
    if not all(isinstance(step, ir.Launch | ir.Swap | ir.Assign) for step in loop.steps):
        return "it has steps other than launches, swaps and assignments"
    if resized := sorted(buffer.name for buffer in ir.resized_in(loop.steps, routine.counted)):
        return f"it sets the length of '{resized[0]}'"
    launches = [step for step in loop.steps if isinstance(step, ir.Launch)]
    if waiting := next((step.kernel for step in launches if step.kernel.waits_for), None):
        return f"the host waits in '{waiting.name}' for {waiting.waits_for}"
    if task := next((step.kernel for step in launches if isinstance(step.kernel, ir.DeviceTask)), None):
        return f"a replay would not run the host code of the device task '{task.name}'"
    for launch in launches:
        if (vetting := vetting_of(launch)) and not holds_through(vetting, loop):
            return f"it changes what '{launch.kernel.name}' checks, and the host waits for that check"
    changing = {buffer.name for buffer in ir.written_in(loop.steps)}
    for step in loop.steps:
        if isinstance(step, ir.Assign) and not suits_device(step):
            return f"only the host can work out the value of '{step.buffer.name}'"
        on_host = changing & host_names(step)
        for name in ex.names_in(*ir.expressions_of(step)):
            if name.name == loop.counter or name.name in on_host:
                user = "an assignment" if isinstance(step, ir.Assign) else "an argument"
                return f"{user} uses '{name.name}', which changes"
    uses = Counter(step.kernel.key for step in launches if step.kernel.needs_scratch)
    if twice := next((step.kernel for step in launches if uses[step.kernel.key] > 1), None):
        return f"it launches '{twice.name}' twice, which has memory of its own"
    return "" if launches else "it launches nothing"
