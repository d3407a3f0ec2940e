"""Decides what a checked program copies, allocates and launches. Every target spells the same plan."""

from mdd_gpu.passes.order import PASSES, in_one_memory, make_plan

__all__ = ["PASSES", "in_one_memory", "make_plan"]
