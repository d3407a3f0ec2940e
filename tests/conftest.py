import os
from pathlib import Path

import pytest

from support.tools import need

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["MDD_OFFLOAD"] = "always"  # the programs of the tests are too small to pay
os.environ.setdefault("MDD_GPU_CACHE", str(Path(__file__).parents[1] / "build/test-cache"))
os.environ.setdefault("PYCUDA_CACHE_DIR", os.environ["MDD_GPU_CACHE"])
os.environ.setdefault("POCL_CACHE_DIR", os.environ["MDD_GPU_CACHE"] + "/pocl")


@pytest.fixture(params=["cuda", "pycuda"])
def target(request):
    if request.param == "pycuda":
        need("pycuda")
    return request.param


@pytest.fixture(params=["cuda", "pycuda", "opencl", "cpu"])
def any_target(request):
    if request.param in ("pycuda", "opencl"):
        need(request.param)
    return request.param
