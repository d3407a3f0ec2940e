"""The code of the indexed steps under the real compilers, and with the real CUB."""

from pathlib import Path

import pytest

from mdd_gpu.build import nvrtc
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.support.tools import require_cxx
from support.running import generate
from support.tools import cuda_build_environment, need, nvcc, shell

MODEL = Path(__file__).with_name("indexed.mdd")
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("flags", [[], ["-DMDD_WITH_CUB"]], ids=["plain", "CUB"])
def test_nvcc_has_no_warning(flags, tmp_path):
    generate(load(MODEL), "cuda", tmp_path)
    nvcc(*flags, "-c", "kernels.cu", cwd=tmp_path)


def test_cmake_takes_cub_says_so_and_links(tmp_path):
    need("cmake", "nvcc")
    generate(load(example_path("sort_pairs")), "cuda", tmp_path)
    environment = cuda_build_environment()
    assert "sort_pairs_gpu calls cub" in shell("cmake", "-B", "build", cwd=tmp_path, env=environment).stdout
    shell("cmake", "--build", "build", cwd=tmp_path, env=environment)
    assert b"DeviceRadixSortOnesweepKernel" in (tmp_path / "build/run_sort_pairs").read_bytes()


def test_nvrtc_compiles_the_plain_kernels():
    pytest.importorskip("cuda.bindings.nvrtc")
    compiled = nvrtc.compile_kernels(
        nvrtc.with_runtime(generate(load(MODEL), "pycuda").files), "sm_90", False
    )
    assert compiled.cubin, compiled.log
    assert "warning" not in compiled.log


def test_the_cpus_code_has_no_warning(tmp_path):
    generate(load(MODEL), "cpu", tmp_path)
    flags = ["-std=c++17", "-fopenmp", "-Wall", "-Wextra", "-fsyntax-only"]
    assert shell(*require_cxx(), *flags, "kernels.cpp", cwd=tmp_path).stderr == ""
