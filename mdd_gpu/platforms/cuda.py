"""NVIDIA's GPUs from compute capability 7.5 on, and the emulator."""

from mdd_gpu.platforms.libraries import CUB, CUBLAS, CUFFT, CUSPARSE
from mdd_gpu.platforms.platform import Costs, Platform

CUDA = Platform(
    "cuda",
    "CUDA",
    # As on an H100.
    Costs(9.0, engines=("shared", "warps"), neighbour_read=4, cell_start=40, shared_bytes=48 << 10),
    has_constant_memory=True,
    has_graphs=True,
    has_warps=True,
    fuses_products=True,
    block_threads=256,
    limits_grids=True,
    maps_by_lines=False,
    libraries={"radix_sort": CUB, "blas": CUBLAS, "fft": CUFFT, "sparse": CUSPARSE},
)
