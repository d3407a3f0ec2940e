"""Checks the C code in a model with libclang, and learns what each body uses."""

from mdd_gpu.checks.bodies.rules import check_bodies, survey_bodies

__all__ = ["check_bodies", "survey_bodies"]
