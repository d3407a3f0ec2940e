import pytest

from support.tools import need

_SLOW = pytest.mark.slow
WAYS = [
    "cuda",
    "cuda plain",
    "cpu",
    "cpu plain",
    "opencl",
    pytest.param("pycuda", marks=_SLOW),
    pytest.param("pycuda plain", marks=_SLOW),
]


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    """A target, with its libraries or with the plain kernels."""
    target, _, plain = request.param.partition(" ")
    if target in ("pycuda", "opencl"):
        need(target)
    monkeypatch.setenv("MDD_WITH_LIBRARIES", "OFF" if plain else "AUTO")
    return target
