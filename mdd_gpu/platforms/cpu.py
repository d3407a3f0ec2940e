"""The host's own cores, through OpenMP."""

from mdd_gpu.platforms.libraries import BLAS, POCKETFFT
from mdd_gpu.platforms.platform import Compiling, Costs, OffloadCosts, Platform

CPU = Platform(
    "cpu",
    "the CPU",
    # As on a server core with AVX-512.
    Costs(8.0, engines=("rings",), neighbour_read=1, cell_start=0),
    # A launch wakes the other cores, whose caches lack the data. Only rows that lie apart are copied.
    OffloadCosts(
        first_launch=10_000_000,
        launch=10_000,
        wait=0,
        device_operation=0,
        device_threads=0,
        scattered=1,
        byte=0.3,
    ),
    runs_on_host=True,
    libraries={"blas": BLAS, "fft": POCKETFFT},
    compiling=Compiling(
        kernel_flags=("-O3", "-fno-strict-aliasing", "-fno-math-errno"),
        exact_flags=("-ffp-contract=off",),
        fast_flags=("-funsafe-math-optimizations",),
        machine_flags=("-march=native", "-mprefer-vector-width=512"),
        uses_openmp=True,
    ),
)
