"""Cooperative groups in bodies."""

import numpy as np
import pytest

from devtools.gpu_check.cases import CASES, model_path
from mdd_gpu import metamodel as mm
from mdd_gpu.build import nvrtc
from mdd_gpu.model.loading import load
from mdd_gpu.support.diagnostics import MddError
from support.models import codes, kernel, launch, model, pattern, problems, routine
from support.running import generate, run_model
from support.tools import need, nvcc

BLOCK = "auto block = cg::this_thread_block();\n"
WARP = BLOCK + "auto warp = cg::tiled_partition<32>(block);\n"


def with_body(body, **features):
    work = kernel("work", "out int32 y[64]", body, **({"block": "64"} | features))
    return routine("f", "output int32 y[64]", launch(work))


@pytest.mark.parametrize("target", ["cuda", "cpu"])
def test_reductions_scans_shuffles_and_copies(target):
    (case,) = CASES["groups"]()
    found = run_model(load(model_path("groups")), target, **case.inputs)
    for name, values in case.expected.items():
        np.testing.assert_array_equal(found[name], values)


@pytest.mark.slow
def test_nvcc_compiles_them(tmp_path):
    generate(load(model_path("groups")), "cuda", tmp_path)
    nvcc("-Werror=all-warnings", "-c", "kernels.cu", cwd=tmp_path)


def test_nvrtc_compiles_them():
    if not nvrtc.is_installed():
        pytest.skip("needs NVRTC")
    source = nvrtc.with_runtime(generate(load(model_path("groups")), "pycuda").files)
    assert nvrtc.is_self_contained(source)
    cubin, log = nvrtc.compile_kernels(source, "sm_75", False)
    assert cubin, log


@pytest.mark.parametrize("target", ["opencl", pytest.param("pycuda", marks=pytest.mark.slow)])
def test_the_block(target):
    need(target)
    body = """namespace groups = cooperative_groups;
        __shared__ int tile[32];
        const groups::thread_block block = groups::this_thread_block();
        tile[block.thread_rank()] = block.group_index().x * block.size() + block.thread_index().x;
        block.sync();
        y[i] = tile[31 - cg::this_thread_block().thread_rank()];
        cg::sync(block);"""
    found = run_model(model(with_body(body, block="32")), target)["y"]
    np.testing.assert_array_equal(found, np.arange(64) ^ 31)


def test_opencl_has_no_tiles():
    with pytest.raises(MddError, match="no counterpart of 'cg::tiled_partition'"):
        generate(model(with_body(WARP + "y[i] = warp.shfl(1, 0);")), "opencl")


@pytest.mark.parametrize(
    "waiting", ["block.sync()", "cg::sync(warp)", "cg::reduce(warp, 1, cg::plus<int>())"]
)
def test_the_checks_know_what_waits(waiting):
    assert codes(with_body(f"{WARP}y[i] = warp.size(); {waiting};", range="60"))[0] == "barrier-under-guard"


def test_a_rank_waits_for_nobody():
    assert "barrier-under-guard" not in codes(with_body(WARP + "y[i] = warp.thread_rank();", range="60"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cg::this_grid().sync();", "blocks cannot wait for each other"),
        ("cg::reduce(block, 1, cg::plus<int>());", "no matching function"),
        ("cg::reduce(warp, 1.5f, cg::plus<int>());", "no matching function"),
        ("cg::tiled_partition<3>(block);", "no matching function"),
        ("struct { double parts[5]; } large = {}; warp.shfl(large, 0);", "no matching member function"),
    ],
)
def test_what_is_refused(text, words):
    (problem,) = problems(with_body(f"{WARP}{text}\ny[i] = warp.size();"))
    assert words in problem.message
    assert problem.body_line == 3


def test_a_pattern_has_no_groups():
    assert set(codes(pattern(mm.Map, "work", "out int32 y", BLOCK + "y = block.size();"))) == {"wrong-side"}
