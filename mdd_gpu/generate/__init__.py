"""Spells a plan as source files, through the templates of a target."""

from mdd_gpu.generate.rendering import DEFAULT_TARGET, Project, render, target_names

__all__ = ["DEFAULT_TARGET", "Project", "render", "target_names"]
