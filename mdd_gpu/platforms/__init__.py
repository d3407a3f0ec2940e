"""What differs between the machines that device code is prepared for."""

from mdd_gpu.platforms.cpu import CPU
from mdd_gpu.platforms.cuda import CUDA
from mdd_gpu.platforms.opencl import OPENCL
from mdd_gpu.platforms.platform import Platform

PLATFORMS = {platform.name: platform for platform in (CUDA, OPENCL, CPU)}

__all__ = ["CPU", "CUDA", "OPENCL", "PLATFORMS", "Platform"]
