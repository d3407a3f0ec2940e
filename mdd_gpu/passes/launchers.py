"""The last pass: lowers each launch to host operations, for one platform."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace

from mdd_gpu.ir import expressions as ex
from mdd_gpu.ir import host
from mdd_gpu.ir import program as ir
from mdd_gpu.ir.plan import Advance, Plan, Staged, launches_in, runs_kernel
from mdd_gpu.ops import operation_of
from mdd_gpu.ops.assign import launch_of
from mdd_gpu.ops.custom.lowering import KernelUse, lower_custom
from mdd_gpu.ops.launchers import loading
from mdd_gpu.ops.operation import Setting
from mdd_gpu.platforms import Platform


def lower_launches(plan: Plan, platform: Platform) -> Plan:
    """A custom kernel that nothing launches gets a launcher all the same, for the user's own code."""
    steps = list(ir.walk(step for procedure in plan.procedures for step in procedure.steps))
    setting, assignments = _assignments(Setting(plan.program, platform), steps)
    batched = {
        inner for step in steps if isinstance(step, Staged) and not step.unbatched for inner in step.steps
    }
    uses: dict[ir.Kernel, dict[Hashable, host.Launcher]] = {kernel: {} for kernel in plan.program.kernels}
    calls: dict[ir.Step, host.Call] = {}
    for step in filter(runs_kernel, steps):
        launching = assignments.get(step, step)
        kernel = (step.leader if isinstance(step, Advance) else launches_in(launching)[-1]).kernel
        operation, known = operation_of(kernel), uses.setdefault(kernel, {})
        use, buffers, arguments = operation.bind(setting, launching, is_batched=step in batched)
        loaded = {position: value for position, value in enumerate(arguments) if ex.is_loaded(value)}
        if (key := (use, tuple(loaded))) not in known:
            known[key] = loading(operation.lower(setting, use), len(buffers), loaded)
        by_name = {
            access.buffer.name: access.buffer for launch in launches_in(step) for access in launch.accesses
        }
        calls[step] = host.Call(
            known[key],
            (*buffers, *(by_name[value.name] for value in loaded.values())),
            tuple(value for value in arguments if not ex.is_loaded(value)),
        )
    launchers: list[host.Launcher] = []
    for kernel, known in uses.items():
        launchers += known.values()
        if isinstance(kernel, ir.CustomKernel) and not known:
            launchers.append(lower_custom(setting, KernelUse(kernel)))
    return replace(plan, program=setting.program, launchers=tuple(launchers), calls=calls)


def _assignments(setting: Setting, steps: Iterable[ir.Step]) -> tuple[Setting, dict[ir.Step, ir.Launch]]:
    """A launch for each assignment on the device, and the setting with their kernels. Equal ones share."""
    kernels: dict[str, ir.Kernel] = {}
    facts = dict(setting.program.facts)
    launches: dict[ir.Step, ir.Launch] = {}
    for step in steps:
        if isinstance(step, ir.Assign) and runs_kernel(step):
            launch, found = launch_of(setting, step)
            facts[launch.kernel.identity] = found
            launches[step] = replace(launch, kernel=kernels.setdefault(launch.kernel.identity, launch.kernel))
    program = replace(setting.program, kernels=(*setting.program.kernels, *kernels.values()), facts=facts)
    return replace(setting, program=program), launches
