"""Generated projects in the hands of the real tools."""

import sys

import pytest

from mdd_gpu.model.examples import example_path, example_paths
from mdd_gpu.model.loading import load
from mdd_gpu.support.tools import require_cxx
from support import showcase
from support.models import merged
from support.running import generate
from support.tools import cuda_build_environment, need, nvcc, shell

MODELS = {name: lambda name=name: load(example_path(name)) for name in example_paths()}
MODELS |= {make.__name__: make for make in showcase.SHOWCASE}


GROUPS = {
    "examples": lambda: merged({name: load(example_path(name)).application for name in example_paths()}),
    "showcase": lambda: merged(
        {make.__name__: make() for make in showcase.SHOWCASE if make is not showcase.awkward_names}
    ),
    "awkward_names": showcase.awkward_names,
}


@pytest.mark.parametrize("name", GROUPS)
def test_nvcc_compiles_without_warnings(name, tmp_path):
    files = generate(GROUPS[name](), "cuda", tmp_path).files
    # As one file, because nvcc takes seconds to start. The CMake test builds them apart.
    parts = (name for name in files if name.endswith(".cu") and name != "mdd/program.cu")
    (tmp_path / "all.cu").write_text("".join(f'#include "{part}"\n' for part in parts))
    nvcc("-c", "all.cu", cwd=tmp_path)
    assert (tmp_path / "all.o").stat().st_size > 0


def test_cmake_builds_the_project_inside_a_users_own(tmp_path):
    need("cmake", "nvcc")
    generate(showcase.with_host_sources(tmp_path), "cuda", tmp_path / "first")
    generate(load(example_path("custom_saxpy")), "cuda", tmp_path / "second")
    (tmp_path / "mine.cpp").write_text(
        '#include "test_gpu.h"\n#include "saxpy_gpu.h"\n'
        "int main(int argc, char **) {\n"
        "    if (argc > 1) saxpy_gpu::saxpy(nullptr, nullptr, nullptr, 0, 1);\n"
        "    int r;\n    test_gpu::f(&r);\n    return r;\n}\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(mine CXX)\n"
        "add_subdirectory(first)\nadd_subdirectory(second EXCLUDE_FROM_ALL)\n"
        "add_executable(mine mine.cpp)\ntarget_link_libraries(mine test_gpu saxpy_gpu)\n"
    )
    environment = cuda_build_environment()
    shell("cmake", "-B", "build", cwd=tmp_path, env=environment)
    built = shell("cmake", "--build", "build", cwd=tmp_path, env=environment)
    assert "warning" not in built.stdout + built.stderr
    shell(tmp_path / "build/mine", status=42)
    assert not (tmp_path / "build/first/run_test").exists()
    shell("cmake", "--build", "build", "--target", "run_test", cwd=tmp_path, env=environment)
    assert "outputs: r" in shell(tmp_path / "build/first/run_test", "--help").stdout


def test_generated_python_is_clean_and_typed(tmp_path):
    for name, make in MODELS.items():
        generate(make(), "pycuda", tmp_path / name)
    shell(
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--select=E9,F,W,B",
        "--ignore=F841,B007",
        tmp_path,
    )
    modules = [module for name in MODELS for module in (tmp_path / name).glob("*_gpu.py")]
    for number, module in enumerate(modules):
        module.rename(tmp_path / "saxpy" / f"module{number}.py")
    (tmp_path / "saxpy/main.py").unlink()
    for name in ("mdd/pipeline.py", "mdd/items.py"):
        (tmp_path / "sobel" / name).rename(tmp_path / "saxpy" / name)
    done = shell(
        sys.executable, "-m", "mypy", "--strict", "--ignore-missing-imports", ".", cwd=tmp_path / "saxpy"
    )
    assert "Success" in done.stdout


def test_pycuda_host_code_compiles_without_warnings(tmp_path):
    for make in (showcase.particles, showcase.skeletons, showcase.awkward_names):
        generate(make(), "pycuda", tmp_path)
        done = shell(
            *require_cxx(), "-std=c++17", "-Wall", "-Wextra", "-fsyntax-only", "host.cpp", cwd=tmp_path
        )
        assert done.stderr == ""
