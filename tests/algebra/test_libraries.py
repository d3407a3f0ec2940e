"""Choosing between a library and the plain kernels, the real libraries, and the emulator's stand-ins."""

import os
import re
import sys

import numpy as np
import pytest

from devtools.gpu_check.cases import model_path
from mdd_gpu import Model, emulator
from mdd_gpu.build.watch import Watch
from mdd_gpu.model.loading import load
from mdd_gpu.run.emulating import build_program, run_program
from mdd_gpu.support.diagnostics import MddError
from support.running import generate
from support.tools import ROOT, cuda_build_environment, need, need_cuda_libraries, nvcc, shell


def test_the_environment_forces_either_and_a_compiled_routine_says_which(monkeypatch):
    a = np.float32([[1, 2], [3, 4]])

    def taken():
        call = Model.example("gemm").compile(target="cpu")
        assert call({"a": a, "b": a})["c"].tolist() == [[7, 10], [15, 22]]
        return call.libraries

    assert taken() == {"blas": True}
    monkeypatch.setenv("MDD_WITH_LIBRARIES", "off")
    assert taken() == {"blas": False}
    monkeypatch.setenv("MDD_WITH_BLAS", "ON")
    assert taken() == {"blas": True}
    monkeypatch.setattr("mdd_gpu.build.libraries._find_blas", lambda **_: None)
    with pytest.raises(MddError, match=r"MDD_WITH_BLAS asks for BLAS, which is not there; pip install"):
        taken()
    monkeypatch.setenv("MDD_WITH_BLAS", "perhaps")
    with pytest.raises(MddError, match="must be ON, OFF or AUTO"):
        taken()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "choice", "said"),
    [
        ("cpu", "AUTO", "calls blas: .*openblas"),
        ("cpu", "OFF", "plain kernels in place of blas, as asked"),
        ("cuda", "ON", "calls cublas: .*calls cufft: .*calls cusparse: "),
        ("cuda", "OFF", "plain kernels in place of cublas"),
    ],
)
def test_cmake_builds_with_the_real_libraries_or_without(target, choice, said, tmp_path):
    need("cmake", "nvcc")
    if choice == "ON":
        need_cuda_libraries()
    generate(load(model_path("algebra")), target, tmp_path)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    options = {"cwd": tmp_path, "env": {**cuda_build_environment(), "PATH": path}}
    assert re.search(
        said, shell("cmake", "-B", "build", f"-DMDD_WITH_LIBRARIES={choice}", **options).stdout, re.S
    )
    built = shell("cmake", "--build", "build", **options)
    assert "warning" not in built.stdout + built.stderr
    assert "any_spectrum" in shell(tmp_path / "build/run_algebra", "--help").stdout  # so it finds them


@pytest.mark.slow
def test_the_stand_ins_have_nvidias_numbers_and_functions(tmp_path):
    flags = need_cuda_libraries()
    nvcc(ROOT / "tests/emulator/conformance/algebra.cu", *flags, "-o", tmp_path / "conformance")
    headers = ("library_types.h", "cublas_v2.h", "cufft.h", "cusparse.h")
    text = "".join((emulator.INCLUDE / header).read_text() for header in headers)
    lines = [f"#include <{header}>" for header in (*headers, "stdio.h", "typeinfo")] + ["int main() {"]
    lines += [f'printf("{name} %d\\n", int({name}));' for name in re.findall(r"\b(CU\w+) = ", text)]
    functions = re.findall(r"^cu\w+ (cu\w+)\(", text, re.MULTILINE)
    lines += [f"puts(typeid(&{name}).name());" for name in functions]
    (source := tmp_path / "numbers.cu").write_text("\n".join([*lines, "}"]))
    nvcc("-w", source, *flags, "-o", tmp_path / "real")
    assert len(functions) > 25
    assert shell(build_program([source], [], Watch())).stdout == shell(tmp_path / "real").stdout


MISUSE = """#include <cublas_v2.h>
int main() {
    float *a, *c, one = 1, zero = 0;
    cudaMalloc(&a, 16), cudaMalloc(&c, 16), cudaMemset(a, 0, 16), cudaDeviceSynchronize();
    cublasHandle_t handle;
    cublasCreate(&handle);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 3, a, 2, &zero, c, 2);
}
"""


def test_the_sanitizer_blames_the_line_that_calls_a_library(tmp_path):
    (source := tmp_path / "main.cu").write_text(MISUSE)
    watch = Watch(sanitize=True)
    found = run_program(build_program([source], [], watch), source, [], watch, tmp_path).diagnostics[0]
    assert (found.code, found.line) == ("out-of-bounds", 7), found
