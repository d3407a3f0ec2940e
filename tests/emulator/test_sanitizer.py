"""Each planted fault is found on its line, alone, and its correct twin is silent."""

import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest

from mdd_gpu.build.watch import Watch
from mdd_gpu.cfront import nvidia
from mdd_gpu.run.emulating import build_program, run_program
from mdd_gpu.support import tools
from support.tools import need, nvcc

PLANTED = Path(__file__).with_name("planted")
SANITIZE, SAMPLE = Watch(sanitize=True), Watch(sample=True)
NEED_A_WATCHED_HOST = ("managed_unwritten", "managed", "host_function", "host_peek")


@pytest.fixture(autouse=True)
def two_devices(monkeypatch):
    monkeypatch.setenv("MDD_EMULATOR_DEVICES", "2")


def marks(file):
    """For each case: its code, its line, and the other line."""
    found, others = {}, {}
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if match := re.search(r"// (finds|above:|other) (.*)", line):
            for name, *code in map(str.split, match[2].split(", ")):
                if match[1] == "other":
                    others[name] = number
                else:
                    found[name] = (*code, number - (match[1] == "above:"))
    assert set(found) == set(re.findall(r"^CASE\((\w+)\)", file.read_text(), re.MULTILINE))
    return {name: (*place, others.get(name)) for name, place in found.items()}


CASES = {name: (file, *mark) for file in sorted(PLANTED.glob("*.cu")) for name, mark in marks(file).items()}


@cache
def built(file, watch, _compiler):
    return build_program([file], [], watch)


def findings(name, form, folder, watch=SANITIZE):
    file = CASES[name][0]
    program = built(file, watch, tools.find_cxx())
    return run_program(program, file, [name, form], watch, Path(tempfile.mkdtemp(dir=folder))).diagnostics


def check_case(name, folder, watch):
    file, code, line, other = CASES[name]
    assert findings(name, "twin", folder, watch) == ()
    if watch is SAMPLE and name in NEED_A_WATCHED_HOST:
        return
    found = findings(name, "bug", folder, watch)
    assert [(each.code, Path(each.file).name, each.line) for each in found] == [(code, file.name, line)], (
        found
    )
    assert other is None or f"at line {other}" in found[0].message
    assert (found[0].severity == "warning") == (code == "same-value-race")


def marked(name):
    """Thrust takes long to build."""
    return pytest.param(name, marks=[pytest.mark.slow] if CASES[name][0].stem == "libraries" else [])


@pytest.mark.parametrize("name", list(map(marked, CASES)))
@pytest.mark.parametrize("watch", [SANITIZE, SAMPLE], ids=["sanitized", "by default"])
def test_planted_faults(name, watch, tmp_path):
    check_case(name, tmp_path, watch)


@pytest.mark.slow
def test_planted_faults_with_clang(tmp_path, monkeypatch):
    need("clang++")
    monkeypatch.setenv("CXX", shutil.which("clang++"))
    for name in CASES.keys() - {"vector_load"}:  # clang does not check the alignment of a struct's copy
        check_case(name, tmp_path, SANITIZE)
        check_case(name, tmp_path, SAMPLE)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (
            "past_the_end",
            "block (3, 0, 0), thread (233, 0, 0) of fill: "
            "a write to out[1001] (global memory) is out of bounds: out has 1001 elements",
        ),
        (
            "barrier_is_per_block",
            "block (1, 0, 0), thread (0, 0, 0) of shift: a write to byte 128 of global memory",
        ),
        ("barrier_is_per_block", "by thread (31, 0, 0) of block (0, 0, 0)"),
        (
            "skipped_barrier",
            "only 16 of the block's 64 threads reach it, and thread (16, 0, 0) ends without it",
        ),
        ("tail_unwritten", "nothing has written the 4 bytes from byte 3996 of 4000"),
        ("wrapped_index", "a read of halo[-1] (shared memory) is out of bounds; the index is unsigned"),
        ("next_row", "square[4][1] (shared memory) is out of bounds: square has 4 rows of 4"),
        (
            "other_devices_memory",
            "out[0] (global memory) is in the memory of device 0, and the kernel runs on",
        ),
        ("other_devices_stream", "store is launched on device 1, but into a stream of device 0"),
        ("heap", "a write through a host pointer (out)"),
    ],
)
def test_the_words(name, message, tmp_path):
    assert message in findings(name, "bug", tmp_path)[0].message


@pytest.mark.parametrize("name", ["other_devices_memory", "other_device_indirectly"])
def test_devices_are_apart_with_no_sanitizer_too(name, tmp_path):
    assert findings(name, "twin", tmp_path, Watch()) == ()
    assert [(each.code, each.line) for each in findings(name, "bug", tmp_path, Watch())] == [CASES[name][1:3]]


@pytest.mark.slow
def test_the_programs_are_real_cuda(tmp_path):
    quiet = ["-w", "-Xcompiler=-w"]  # nvcc sees some of the faults
    nvcc(*quiet, *nvidia.curand_flags(), "-c", *sorted(PLANTED.glob("*.cu")), cwd=tmp_path)
    assert len(list(tmp_path.glob("*.o"))) == len(list(PLANTED.glob("*.cu")))
