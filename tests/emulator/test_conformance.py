import platform
import shutil
from pathlib import Path

import pytest

from mdd_gpu import emulator
from mdd_gpu.emulator.rewrite import rewrite
from mdd_gpu.run.compiling import build, emulated_job, runtime_jobs
from mdd_gpu.run.tools import require_cxx
from support.tools import need, nvcc, shell

SOURCE = Path(__file__).with_name("conformance.cu")
DONE = f"done {len(SOURCE.read_text().splitlines()) - 1}\n"  # the rewrite moves no line


def built(cxx, folder, flags=(), link_flags=()):
    jobs = [emulated_job(cxx, folder, SOURCE.name, {SOURCE.name: SOURCE.read_bytes()})]
    jobs += runtime_jobs(cxx, emulator.RUNTIME_SOURCES, ["-Wall", "-Wextra", "-Werror", *flags])
    return build(jobs, cxx, ["-ldl", *link_flags])


@pytest.mark.parametrize("flags", [[], ["-DEMU_PORTABLE_FIBERS"]], ids=["fast switch", "ucontext"])
def test_with_the_default_compiler(flags, tmp_path):
    assert shell(built(require_cxx(), tmp_path, flags)).stdout == DONE


def test_with_clang(tmp_path):
    need("clang++")
    assert shell(built((shutil.which("clang++"),), tmp_path)).stdout == DONE


def test_on_arm(tmp_path):
    if platform.machine() in ("aarch64", "arm64"):
        command = [built(require_cxx(), tmp_path)]
    else:
        need("aarch64-linux-gnu-g++", "qemu-aarch64")
        program = built((shutil.which("aarch64-linux-gnu-g++"),), tmp_path)
        command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program]
    assert shell(*command).stdout == DONE


def test_the_program_is_real_cuda(tmp_path):
    nvcc(SOURCE, "-o", tmp_path / "program")
    assert (tmp_path / "program").exists()


def test_the_rewrite_leaves_comments_strings_and_operators_alone():
    text = '// k<<<1, 1>>>()\nauto s = "k<<<1, 1>>>()";\n'
    text += "vector<vector<vector<int>>> v;\nfriend S &operator<<<T>(S &);\n"
    assert rewrite(text) == text
