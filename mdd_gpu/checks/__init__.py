"""Finds every problem in a model, and resolves the model into a frozen program for the planner."""

from mdd_gpu.checks.checker import Checked, check

__all__ = ["Checked", "check"]
