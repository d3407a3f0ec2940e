"""The last pass: lowers each launch to host operations, for one platform."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Plan, Staged, launches_in
from mdd_gpu.ops import operation_of
from mdd_gpu.ops.custom.lowering import KernelUse, lower_custom
from mdd_gpu.ops.operation import Setting
from mdd_gpu.platforms import Platform


def lower_launches(plan: Plan, platform: Platform) -> Plan:
    """A custom kernel that nothing launches gets a launcher all the same, for the user's own code."""
    setting = Setting(plan.program, platform)
    steps = list(ir.walk(step for procedure in plan.procedures for step in procedure.steps))
    batched = {
        inner for step in steps if isinstance(step, Staged) and not step.unbatched for inner in step.steps
    }
    uses: dict[ir.Kernel, dict[Hashable, host.Launcher]] = {kernel: {} for kernel in plan.program.kernels}
    calls: dict[ir.Step, host.Call] = {}
    for step in filter(launches_in, steps):
        kernel = launches_in(step)[-1].kernel
        operation, known = operation_of(kernel), uses.setdefault(kernel, {})
        use, buffers, arguments = operation.bind(setting, step, is_batched=step in batched)
        if use not in known:
            known[use] = operation.lower(setting, use)
        calls[step] = host.Call(known[use], buffers, arguments)
    launchers: list[host.Launcher] = []
    for kernel, known in uses.items():
        launchers += known.values()
        if isinstance(kernel, ir.CustomKernel) and not known:
            launchers.append(lower_custom(setting, KernelUse(kernel)))
    return replace(plan, launchers=tuple(launchers), calls=calls)
