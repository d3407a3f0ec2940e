"""Other people's libraries that generated code calls, if they are there when it is built."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    name: str  # NVIDIA's are in the file libNAME.so
    title: str
    how_to_get: str
    header: str = ""
    is_header_only: bool = False  # and so of no use to Python

    @property
    def switch(self) -> str:
        """The macro that says that a build has it; and the variable and CMake's option that force that."""
        return f"MDD_WITH_{self.name.upper()}"


_FROM_NVIDIA = "install the CUDA toolkit, or this package's extra 'cuda-libraries'"
CUBLAS = Library("cublas", "cuBLAS", _FROM_NVIDIA, "cublas_v2.h")
CUB = Library("cub", "CUB", "install the CUDA toolkit", "cub/cub.cuh", is_header_only=True)
CUFFT = Library("cufft", "cuFFT", _FROM_NVIDIA, "cufft.h")
CUSPARSE = Library("cusparse", "cuSPARSE", _FROM_NVIDIA, "cusparse.h")
POCKETFFT = Library(
    "pocketfft",
    "pocketfft",
    "put its header in a folder of CPATH",
    "pocketfft_hdronly.h",
    is_header_only=True,
)
BLAS = Library("blas", "BLAS", "pip install scipy-openblas32, or on Debian: apt install libopenblas-dev")

LIBRARIES = {library.name: library for library in (CUB, CUBLAS, CUFFT, CUSPARSE, BLAS, POCKETFFT)}

# Those of the CUDA toolkit that a model may link, each with a header that tells where the others are.
NVIDIAS = {
    "cublas": "cublas_v2.h",
    "cublasLt": "cublasLt.h",
    "cufft": "cufft.h",
    "curand": "curand.h",
    "cusolver": "cusolverDn.h",
    "cusparse": "cusparse.h",
    "nvrtc": "nvrtc.h",
}
