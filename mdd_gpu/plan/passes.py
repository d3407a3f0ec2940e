"""From a program to a plain plan, and the named optimisations from plan to plan."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from mdd_gpu.checks import program as ir
from mdd_gpu.plan.nodes import Plan, Procedure
from mdd_gpu.plan.procedures import lower, plan_procedure


@dataclass(frozen=True)
class Pass:
    name: str
    apply: Callable[[Plan], Plan]


def _hoist_copies(plan: Plan) -> Plan:
    """Places the copies again, now keeping data on the side where a loop works on it."""

    def hoisted(procedure: Procedure) -> Procedure:
        if not any(isinstance(step, ir.Loop | ir.Branch) for step in procedure.steps):
            return procedure
        return plan_procedure(procedure.routine, procedure.homes, hoist=True)

    return replace(plan, procedures=tuple(map(hoisted, plan.procedures)))


PASSES = (Pass("hoist-copies", _hoist_copies),)


def make_plan(program: ir.Program, passes: Iterable[Pass] = PASSES) -> Plan:
    plan = lower(program)
    for each in passes:
        plan = each.apply(plan)
    return plan
