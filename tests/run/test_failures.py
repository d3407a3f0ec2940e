"""Crashes and compiler errors name the element and the line of its body."""

import os

import pytest

from mdd_gpu.checks import check
from mdd_gpu.model.saving import dumps
from mdd_gpu.run.runner import Request, choose_gpu, run
from mdd_gpu.support import cache, tools
from mdd_gpu.support.diagnostics import MddError
from support.models import document, function, kernel, launch, model, routine, task
from support.running import run_model
from support.tools import need

PEEK = ("peek", "float32", "read float32 p; int64 at", "// far away\nreturn p[at];")


def with_kernel(body, **features):
    faulty = kernel("faulty", "out float32 z[n]", body, **features)
    return model(function(*PEEK), routine("f", "int64 n = 1000; output float32 z[n]", launch(faulty)))


def with_task(body):
    return model(
        routine("f", "int64 n = 1000; output float32 z[n]", task("faulty", "out float32 z[n]", body))
    )


def failure_of(application, target="cuda"):
    with pytest.raises(MddError) as caught:
        run_model(application, target)
    (diagnostic,) = caught.value.diagnostics
    return diagnostic


def test_an_overrun_by_one_names_line_and_thread(target):
    application = with_kernel("z[i] = 1;\nif (i == 999)\n    z[i + 1] = 2;")
    found = failure_of(application, target)
    assert (found.code, found.element, found.body_line) == ("crash", "kernel.faulty", 3)
    assert "block (3, 0, 0), thread (231, 0, 0)" in found.message
    assert dumps(application).decode().splitlines()[found.line - 1] == "    z[i + 1] = 2;"


@pytest.mark.parametrize(
    ("application", "element", "line", "words"),
    [
        (with_kernel("z[i] = peek(z, n * n * n);"), "function.peek", 2, "out of bounds"),
        (
            with_kernel("z[i] = 0;\n__syncthreads();\nassert(i < 5);", guard=False, range="256"),
            "kernel.faulty",
            3,
            "assertion",
        ),
        (
            with_kernel("if (i % 2) __syncthreads();\nelse z[i] = __shfl_sync(~0u, 1, 0);", range="256"),
            "kernel.faulty",
            2,
            "deadlock",
        ),
        (with_task("z[0] = 0;\nz[(n + int(z[0])) << 30] = 1;"), "routine.f.faulty", 2, "out of bounds"),
    ],
    ids=["in a function", "assertion after a barrier", "deadlock", "host task"],
)
def test_crashes(application, element, line, words):
    found = failure_of(application)
    assert (found.element, found.body_line) == (element, line)
    assert found.code == ("deadlock" if words == "deadlock" else "crash")
    assert words in found.message


def test_a_compiler_error_that_the_checks_cannot_see(target):
    found = failure_of(with_kernel("z[i] = 0;\n#ifndef __clang_major__\nnonsense;\n#endif"), target)
    assert (found.code, found.element, found.body_line) == ("build", "kernel.faulty", 3)


def test_host_code_that_exits_early():
    assert "before the routine was done" in failure_of(with_task("z[0] = 0;\nexit(0);")).message


def test_a_buffer_too_large_for_the_machine():
    with pytest.raises(MddError, match="no room for the 40000000000000 bytes of 'z'"):
        run_model(with_kernel("z[i] = 0;"), n=10**13)


@pytest.fixture
def pretend_gpu(monkeypatch):
    need("nvcc")
    monkeypatch.setattr(tools, "find_gpu", lambda: tools.Gpu("Test card", "sm_90"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def run_on_gpu(application, folder):
    opened = document(application)
    with pytest.raises(MddError) as caught:
        run(opened, check(opened).require_ok(), Request(device="auto"), folder)
    return caught.value.diagnostics[0]


@pytest.mark.usefixtures("pretend_gpu")
def test_with_a_gpu_nvcc_builds_the_program_and_cuda_errors_are_reported(tmp_path):
    found = run_on_gpu(with_kernel("z[i] = 0;"), tmp_path)
    assert found.code == "run"
    assert "cudaFree(nullptr) failed" in found.message


@pytest.mark.usefixtures("pretend_gpu")
def test_nvcc_errors_name_the_body_line(tmp_path):
    found = run_on_gpu(with_kernel("z[i] = 0;\n#ifdef __CUDACC__\nnonsense;\n#endif"), tmp_path)
    assert (found.code, found.element, found.body_line) == ("build", "kernel.faulty", 3)


def test_auto_says_why_it_takes_the_emulator(monkeypatch):
    monkeypatch.setattr(tools, "find_gpu", lambda: tools.Gpu("Test card", "sm_90"))
    monkeypatch.setattr(tools, "find_nvcc", lambda: None)
    gpu, words = choose_gpu("auto")
    assert gpu is None
    assert "Test card needs nvcc" in words


def test_the_cache_builds_once_and_drops_the_oldest(tmp_path, monkeypatch):
    monkeypatch.setenv("MDD_GPU_CACHE", str(tmp_path))
    old = cache.cached(".o", ["a"], lambda path: path.write_text("old"))
    assert cache.cached(".o", ["a"], lambda path: path.write_text("again")).read_text() == "old"
    new = cache.cached(".o", ["b"], lambda path: path.write_text("new"))
    os.utime(old, (0, 0))
    cache.prune(most_bytes=4)
    assert (old.exists(), new.exists()) == (False, True)
