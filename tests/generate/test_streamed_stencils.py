"""CUDA's streaming engine: its code for a GPU, its traffic, and its paths for smaller and older cards."""

import json
import re

import numpy as np
import pytest

from mdd_gpu import MddError, runtime
from mdd_gpu.build import nvrtc
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.support.tools import find_nvcc
from support.random_stencils import RandomStencil, faults_of
from support.random_time_steps import RandomTimeStep
from support.running import Runner, generate
from support.tools import mdd_gpu, need, shell, slow

# With a tile that is far from every edge; and with tiles that end at the grid's last cell, or one before it.
SIZES = {2: [(40, 372), (61, 131)], 3: [(12, 124, 128), (3, 64, 65)]}


def compiled(model, architecture, folder):
    """The log and the PTX."""
    need("nvcc")
    generate(model, folder=folder)
    words = ["-std=c++17", f"-arch={architecture}", "-Xptxas=-v", "-cubin", "--keep", "kernels.cu"]
    log = shell(find_nvcc(), *words, cwd=folder).stderr
    assert "warning" not in log
    return log, (folder / "kernels.ptx").read_text()


@pytest.mark.parametrize("name", ["heat2d", "heat3d", *slow(["fdtd2d"], ["wave"])])
def test_an_h100_spills_nothing_and_copies_asynchronously(name, tmp_path):
    log, ptx = compiled(load(example_path(name)), "sm_90", tmp_path)
    assert " 0 bytes stack frame, 0 bytes spill stores" in log
    assert "cp.async." in ptx
    assert "ld.global" not in ptx
    assert re.search(r"st\.global\S*\.v[24]\.", ptx)


@pytest.mark.slow
def test_a_long_time_step_keeps_its_planes_in_registers(tmp_path):
    log, _ = compiled(RandomTimeStep(5).document([("temporal", 2)]), "sm_90", tmp_path)
    assert re.findall(r"(\d+) bytes stack frame", log) == ["0"]


def test_the_oldest_card_loads_128_bits_into_registers(tmp_path):
    _, ptx = compiled(load(example_path("heat2d")), "sm_75", tmp_path)
    assert "cp.async" not in ptx
    assert re.search(r"ld\.global\S*\.v4\.", ptx)


@pytest.mark.parametrize("architecture", ["sm_90", *slow(["sm_75"])])
def test_nvrtc_needs_no_toolkit_for_the_copies(architecture):
    source = nvrtc.with_runtime(generate(load(example_path("wave")), "pycuda").files)
    assert nvrtc.is_self_contained(source)
    cubin, log = nvrtc.compile_kernels(source, architecture, False)
    assert cubin, log


def traffic(name, folder, **settings):
    sizes = [f"--set={setting}={value}" for setting, value in settings.items()]
    mdd_gpu("run", example_path(name), *sizes, "--device=emulator", "--profile", "--stats", folder / "stats")
    figures = json.loads((folder / "stats").read_text())
    (kernel,) = figures["kernels"]
    assert kernel["bank_conflicts"] == 0
    return figures["launches"], figures["global_bytes_read"], figures["global_bytes_written"]


def test_the_profile_shows_several_steps_for_one_pass_over_memory(tmp_path):
    """Four strips and four spans, with a halo of 8 on each side of each of the three cuts."""
    found = traffic("heat2d", tmp_path, ny=256, nx=448, steps=16)
    assert found == (2, 2 * 4 * (256 + 48) * (448 + 48), 2 * 4 * 256 * 448)


@pytest.mark.slow
def test_tiles_have_no_halo_at_a_bounded_edge(tmp_path):
    """So two tiles of 64 cover 120 cells."""
    assert traffic("heat3d", tmp_path, nz=8, ny=120, nx=120, steps=4) == (1, 4 * 8 * 128**2, 4 * 8 * 120**2)


def without_async_copies(folder):
    """A folder of templates."""
    (folder / "runtime/cuda").mkdir(parents=True)
    config = (runtime.FOLDER / "cuda/config.h").read_text()
    (folder / "runtime/cuda/config.h").write_text(f"{config}#define MDD_NO_ASYNC_COPIES\n")
    return folder


def test_a_card_with_little_shared_memory_has_the_bits_of_numpy(monkeypatch):
    """Under the sanitizer, which would find any use of more than was asked for."""
    monkeypatch.setenv("MDD_SHARED_KIB", "64")
    kernels = generate(RandomStencil.draw(6).document([("temporal", 2)])).files["kernels.cu"].decode()
    assert int(re.search(r"shared_bytes_up_to\((\d+)", kernels)[1]) > 64 << 10
    assert list(faults_of(6, "cuda", [("temporal", 2)], sizes={3: [(5, 64, 65)]})) == []


@pytest.mark.slow
@pytest.mark.parametrize("card", ["large", "small", "old"])
@pytest.mark.parametrize(
    ("target", "draw", "seed", "depth"),
    [
        ("cuda", RandomStencil.draw, 0, 4),
        ("cuda", RandomStencil.draw, 9, 2),
        ("cuda", RandomTimeStep, 51, 3),
        ("pycuda", RandomTimeStep, 36, 3),
    ],
)
def test_every_card_has_the_bits_of_numpy(card, target, draw, seed, depth, tmp_path, monkeypatch):
    need(*["pycuda"] * (target == "pycuda"))
    if card != "large":
        monkeypatch.setenv("MDD_SHARED_KIB", "64")
    templates = [without_async_copies(tmp_path)] if card == "old" else []
    assert list(faults_of(seed, target, [("temporal", depth)], draw, SIZES, templates)) == []


@pytest.mark.parametrize("target", ["cuda", *slow(["pycuda"])])
def test_less_shared_memory_than_any_card_has_is_refused(target, monkeypatch):
    need(*["pycuda"] * (target == "pycuda"))
    run = Runner(load(example_path("heat3d")), target)
    for value in ("48", "64k"):
        monkeypatch.setenv("MDD_SHARED_KIB", value)
        with pytest.raises(MddError, match=f"MDD_SHARED_KIB is '{value}'; it must be a whole number"):
            run("heat3d", u=np.zeros((2, 2, 2), np.float32))
