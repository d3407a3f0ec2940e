"""A cached object is used only while every header that its compiler read is the same."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from mdd_gpu import Model
from mdd_gpu.build import compiling, nvrtc
from mdd_gpu.build.compiling import Job
from mdd_gpu.build.emulated import Unit, build_emulated
from mdd_gpu.support import tools
from support.tools import need, shell, slow

SITE = "a #site $dir"


@pytest.fixture
def gain(tmp_path, monkeypatch):
    """A header outside the project. Setting it keeps its size and its time."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / SITE).mkdir()
    header = tmp_path / SITE / "gain.h"

    def set_to(value):
        header.write_text(f"#define GAIN {value}\n")
        os.utime(header, (1, 1))

    return set_to


@pytest.mark.parametrize("compiler", ["c++", "clang++", "nvcc"])
def test_each_compiler_runs_again_only_when_what_it_read_changes(compiler, gain, tmp_path, monkeypatch):
    need(compiler)
    program = tools.find_nvcc() if compiler == "nvcc" else shutil.which(compiler)
    site, source = SITE, Path("a.cpp")
    text = b'#include "outer.h"\nint gain() { return GAIN; }\n'
    if compiler == "nvcc":  # which hands its arguments to a shell
        site, source = "a site", Path("a.cu")
        Path(site).symlink_to(SITE)
        text = (
            b'__global__ void k(int *x) {\n#ifdef __CUDA_ARCH__\n#include "outer.h"\n*x = GAIN;\n#endif\n}\n'
        )
    source.write_bytes(text)
    Path("outer.h").write_text("#include <gain.h>\n")
    job = Job((str(program),), (f"-I{tmp_path / site}",), source, (text,), tmp_path)
    objects = []
    for value in (2, 3):
        gain(value)
        objects.append(job())
    assert objects[0] != objects[1]
    gain(2)
    monkeypatch.setattr(compiling, "execute", None)
    assert job() == objects[0]


@pytest.mark.parametrize("source", ["a.cu", "a.c"])
@pytest.mark.parametrize("is_generated", [True, False])
def test_the_emulator(source, is_generated, gain, tmp_path):
    text = b"#include <gain.h>\nint main() { return GAIN; }\n"
    Path(source).write_bytes(text)
    unit = Unit(tmp_path, Path(source), (f"-I{SITE}",), (text,) if is_generated else ())
    for value in (2, 3):
        gain(value)
        shell(build_emulated(tools.require_cxx(), [unit]), status=value)


def test_another_search_path_or_a_new_header_earlier_on_it_counts(gain, tmp_path, monkeypatch):
    gain(2)
    Path("a.c").write_bytes(text := b"#include <gain.h>\nint main() { return GAIN; }\n")
    cxx = tools.require_cxx()

    def expect(value, *folders):
        monkeypatch.setenv("CPATH", os.pathsep.join(str(tmp_path / each) for each in folders))
        shell(compiling.build([Job(cxx, ("-xc",), Path("a.c"), (text,), tmp_path)], cxx), status=value)

    Path("first").mkdir()
    expect(2, "first", SITE)
    Path("first/gain.h").write_text("#define GAIN 3\n")
    expect(3, "first", SITE)
    expect(2, SITE, "first")


@pytest.mark.parametrize("any_target", ["cpu", *slow(("cuda",), ("opencl",), ("pycuda",))], indirect=True)
def test_a_run(any_target, gain, tmp_path):
    Path("mine.h").write_text(
        f'#include "{tmp_path / SITE}/gain.h"\ninline float gain() {{ return GAIN; }}\n'
    )
    model = Model.example("saxpy")
    model.application.hostSources.append("mine.h")
    next(each for each in model.application.routines[0].buffers if each.name == "y").initializer = "gain()"
    model.save("m.mddgpu")
    for value in (2, 3):
        gain(value)
        assert np.array_equal(model.run({"n": 2}, target=any_target)["z"], [value, 2 + value])


def test_kernels_with_headers_of_their_own_are_left_to_nvcc():
    assert nvrtc.is_self_contained(b"#include <math.h>\n")
    assert not nvrtc.is_self_contained(b'#include <math.h>\n # include "/site/gain.h"\n')
