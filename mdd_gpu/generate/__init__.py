"""Spells a plan as source files, through the templates of a target."""

from mdd_gpu.generate.rendering import Project, render

__all__ = ["Project", "render"]
