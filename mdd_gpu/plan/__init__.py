"""Decides what a checked program copies, allocates and launches. Every target spells the same plan."""

from mdd_gpu.plan.nodes import Copy, KernelUse, Plan, Procedure, Synchronize
from mdd_gpu.plan.passes import PASSES, make_plan

__all__ = ["PASSES", "Copy", "KernelUse", "Plan", "Procedure", "Synchronize", "make_plan"]
