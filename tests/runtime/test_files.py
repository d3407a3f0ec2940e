"""The runtime's files by themselves, and how they get into a project."""

import json
import re
from pathlib import Path

import pytest

from mdd_gpu import __version__, emulator, runtime
from mdd_gpu.build import mpi
from mdd_gpu.cli import main
from mdd_gpu.emulator.rewrite import WATCHED_WORDS
from mdd_gpu.generate.manifest import MANIFEST, file_digest
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.platforms import PLATFORMS
from mdd_gpu.platforms.libraries import LIBRARIES
from mdd_gpu.support.tools import require_cxx
from support.running import generate
from support.tools import need, nvcc, shell

WARNINGS = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas"]


def headers_of(platform):
    common = [path for path in (runtime.FOLDER / "common").glob("*.h") if path.name != "min_max.h"]
    if platform == "cuda":  # NVIDIA's are slow to read, and test_number_types.py has nvcc build ours
        common = [path for path in common if path.name != "half.h"]
    if platform == "opencl":  # its stencils are OpenCL C
        common = [path for path in common if not path.name.startswith("stencil")]
    # Those for a library that may be absent are built in tests/algebra.
    optional = [f"#include <{library.header}>" for library in LIBRARIES.values()]
    own = (runtime.FOLDER / platform).glob("*.*h")
    return sorted(
        [*common, *(path for path in own if not any(line in path.read_text() for line in optional))]
    )


def compile_alone(platform, headers, folder):
    (folder / "all.cu").write_text("".join(f'#include "{path}"\n' for path in headers))
    paths = [f"-I{runtime.FOLDER / part}" for part in (platform, "common")]
    need("mpi")
    paths += mpi.require().compiling
    if platform == "cuda":
        nvcc(*paths, "-c", "all.cu", cwd=folder)
    else:
        need(*(["opencl"] if platform == "opencl" else []))
        words = [*WARNINGS, *paths, f"-I{emulator.INCLUDE}", "-fsyntax-only", "-xc++", "all.cu"]
        assert shell(*require_cxx(), *words, cwd=folder).stderr == ""


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_headers_compile_with_no_model(platform, tmp_path):
    compile_alone(platform, headers_of(platform), tmp_path)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_no_header_hides_a_common_one(platform):
    """A project has both kinds in one folder."""
    own, common = (
        {path.name for path in (runtime.FOLDER / part).glob("*.*h")} for part in (platform, "common")
    )
    assert own
    assert not own & common


@pytest.mark.slow
@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_header_includes_what_it_needs(platform, tmp_path):
    for header in headers_of(platform):
        compile_alone(platform, [header], tmp_path)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_inner_namespace_names_the_platform_and_version(platform):
    wanted = f"inline namespace {platform}_{__version__.replace('.', '_')} "
    assert wanted in (runtime.FOLDER / platform / "config.h").read_text()


def test_a_project_has_its_own_files_on_top_and_only_the_runtime_that_it_needs():
    plain, summing = (set(generate(load(example_path(name))).files) for name in ("custom_saxpy", "dot"))
    assert {name for name in plain if not name.startswith("mdd/")} == {
        *("CMakeLists.txt", "README.md", "saxpy_gpu.h", "saxpy_gpu_c.h", "mdd_support.h"),
        *("kernels.h", "kernels.cu", "routines.cu", "main.cu"),
    }
    assert "mdd/reduce.cuh" in summing - plain
    assert not [name for name in summing if "scan" in name or "stencil" in name or "pipeline" in name]


def test_files_of_an_earlier_generation_are_removed(tmp_path):
    generate(load(example_path("prefix_sum")), "cuda", tmp_path)
    manifest = json.loads((tmp_path / MANIFEST).read_text())
    manifest["files"]["mdd_program.cu"] = [file_digest(b"old")]
    (tmp_path / MANIFEST).write_text(json.dumps(manifest))
    (tmp_path / "mdd_program.cu").write_bytes(b"old")
    wanted = generate(load(example_path("dot")), "cuda", tmp_path).files
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")} == {*wanted, MANIFEST}


def test_a_template_folder_replaces_one_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["templates", "eject", "runtime/common/pool.h", "-o", "ours"]) == 0
    ours = Path("ours/runtime/common/pool.h")
    ours.write_text(ours.read_text().replace("64 << 20", "1 << 30"))
    words = ["generate", str(example_path("dot")), "-o", "out", "--templates", "ours"]
    assert main(words) == 0
    assert "1 << 30" in Path("out/mdd/pool.h").read_text()
    ours.rename(ours.with_name("pools.h"))
    assert main(words) == 1
    assert "no file of the runtime; did you mean 'runtime/common/pool.h'" in capsys.readouterr().err


def test_libraries_for_two_platforms_share_a_program(tmp_path):
    need("opencl")
    generate(load(example_path("dot")), "cpu", tmp_path / "first")
    kernels = generate(load(example_path("saxpy")), "opencl", tmp_path / "second").files["kernels.cl"]
    (tmp_path / "second/kernels_cl.h").write_text("".join(f"{byte}," for byte in kernels))
    for name, more in (("first", []), ("second", ["mdd/device.cpp"])):
        parts = ["kernels.cpp", "routines.cpp", *more]
        (tmp_path / f"{name}.cpp").write_text("".join(f'#include "{name}/{part}"\n' for part in parts))
    (tmp_path / "main.cpp").write_text("""#include <stdio.h>
#include "first/dot_gpu.h"
#include "second/saxpy_gpu.h"
int main() {
    float x[] = {1, 2}, y[] = {3, 4}, z[2], product;
    saxpy_gpu::saxpy(x, y, z, 2, 10);
    dot_gpu::dot(x, z, &product, 2);
    printf("%g", product);
}""")
    shell(*require_cxx(), "-std=c++17", "-c", "first.cpp", "second.cpp", "main.cpp", cwd=tmp_path)
    for order in (["first.o", "second.o"], ["second.o", "first.o"]):  # unoptimised, so they share inlines
        shell(*require_cxx(), "main.o", *order, "-lOpenCL", cwd=tmp_path)
        assert shell(tmp_path / "a.out").stdout == "61"


def test_no_file_makes_the_emulator_build_a_whole_program_as_watched():
    """That is many times slower. look_back.cuh hides its word from the emulator."""
    word = re.compile(rf"^(?:(?!//).)*\b(?:{'|'.join(WATCHED_WORDS)})\b", re.MULTILINE)
    paths = (path for part in ("common", "cuda") for path in (runtime.FOLDER / part).rglob("*.*"))
    assert [path.name for path in paths if word.search(path.read_text())] == ["look_back.cuh"]
