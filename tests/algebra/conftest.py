import pytest

from support.tools import need, slow

# The examples cover BLAS, and the plain kernels of a GPU on OpenCL.
WAYS = ["cuda", "cpu plain", *slow(("cuda plain",), ("cpu",), ("opencl",), ("pycuda",), ("pycuda plain",))]


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    """A target, with its libraries or with the plain kernels."""
    target, _, plain = request.param.partition(" ")
    if target in ("pycuda", "opencl"):
        need(target)
    monkeypatch.setenv("MDD_WITH_LIBRARIES", "OFF" if plain else "AUTO")
    return target
