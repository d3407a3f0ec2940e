"""Prepares the kernel of a time step: a description for the engines in C++, or its text in OpenCL C."""

from mdd_gpu.generate.stencils.building import StencilBuilder

__all__ = ["StencilBuilder"]
