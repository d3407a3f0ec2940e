import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from mdd_gpu import emulator
from mdd_gpu.build.emulated import Unit, build_emulated
from mdd_gpu.build.watch import Watch
from mdd_gpu.cfront import nvidia
from mdd_gpu.run.emulating import AS_ON_A_GPU, build_program, run_program
from mdd_gpu.support.tools import require_cxx
from support.tools import need, nvcc, shell

FOLDER = Path(__file__).with_name("conformance")
PROGRAMS = sorted(FOLDER.glob("*.cu"))
PRINTED = {"language": "the host prints first\nkernel 1, hello\n"}
# These take long to build. The watched run with a twin covers both of their builds.
HEAVY = ("algebra", "curand", "radix_sort", "thrust")
STRICT = ["-Wall", "-Wextra", "-Werror"]


@pytest.fixture(autouse=True)
def three_devices(monkeypatch):
    monkeypatch.setenv("MDD_EMULATOR_DEVICES", "3")


def check_output(source, output):
    last_line = len(source.read_text().splitlines()) - 1  # the rewrite moves no line
    assert re.sub("shown: .*\n", "", output) == f"{PRINTED.get(source.stem, '')}done {last_line}\n"


def conforms(cxx, source, prefix=(), flags=()):
    program = build_emulated(cxx, [Unit(FOLDER, Path(source.name))], flags=flags)
    check_output(source, shell(*prefix, program, env={**os.environ, **AS_ON_A_GPU}).stdout)


def case(name, *more, is_slow):
    return pytest.param(name, *more, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize("name", [case(path.stem, is_slow=path.stem in HEAVY) for path in PROGRAMS])
def test_with_the_default_compiler(name):
    conforms(require_cxx(), FOLDER / f"{name}.cu")


@pytest.mark.parametrize(
    ("name", "manner"),
    [
        case(path.stem, manner, is_slow=path.stem in HEAVY and manner == "all")
        for path in PROGRAMS
        for manner in ("all", "auto")
        if path.stem not in ("errors", "faults")
    ],
)
def test_correct_programs_are_the_same_and_silent_when_watched(name, manner, tmp_path, capfd):
    watch = Watch(sanitize=True, profile=True) if manner == "all" else Watch(sample=True)
    source = FOLDER / f"{name}.cu"
    program = build_program([source], [], watch)
    assert run_program(program, source, ["no refused calls"], watch, tmp_path).diagnostics == ()
    check_output(source, capfd.readouterr().out)


def test_with_one_device(monkeypatch):
    monkeypatch.delenv("MDD_EMULATOR_DEVICES")
    conforms(require_cxx(), FOLDER / "devices.cu")


@pytest.mark.parametrize("name", ["kernels", "threads"])
def test_with_portable_fibers(name):
    conforms(require_cxx(), FOLDER / f"{name}.cu", flags=["-DEMU_PORTABLE_FIBERS"])


@pytest.mark.parametrize("name", [case(path.stem, is_slow=path.stem in HEAVY) for path in PROGRAMS])
def test_with_clang(name):
    need("clang++")
    conforms((shutil.which("clang++"),), FOLDER / f"{name}.cu")


def test_on_arm():
    if platform.machine() in ("aarch64", "arm64"):
        return conforms(require_cxx(), FOLDER / "kernels.cu")
    need("aarch64-linux-gnu-g++", "qemu-aarch64")
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    return conforms((shutil.which("aarch64-linux-gnu-g++"),), FOLDER / "kernels.cu", qemu)


def test_the_runtime_compiles_without_warnings():
    shell(
        *require_cxx(),
        *emulator.FLAGS,
        *STRICT,
        "-fsyntax-only",
        emulator.RUNTIME_SOURCE,
        emulator.EXTRAS_SOURCE,
        emulator.WATCH_SOURCE,
        emulator.DRIVER_SOURCE,
    )


@pytest.mark.slow
def test_the_programs_are_real_cuda(tmp_path):
    programs = [path for path in PROGRAMS if path.stem != "algebra"]  # for that see test_libraries.py
    nvcc("-c", *nvidia.curand_flags(), *programs, cwd=tmp_path)
    assert len(list(tmp_path.glob("*.o"))) == len(programs)


def test_numbers_and_error_texts_are_nvidias(tmp_path):
    """NVIDIA's runtime gives these without a GPU."""
    headers = "".join(path.read_text() for path in sorted(emulator.INCLUDE.glob("emu/*.h")))
    errors = re.findall(r"X\((cuda\w+),", headers)
    names = [f"cudaDevAttr{name}" for name in re.findall(r"X\(([A-Z]\w+),", headers)]
    names += re.findall(r"\b(cuda[A-Z]\w+) = -?\d", headers)
    for members in re.findall(r"enum cuda\w+ \{([^}(]*)\}", headers):
        names += re.findall(r"cuda\w+", members)
    lines = [f'printf("{name} %d\\n", int({name}));' for name in names + errors]
    lines += [f"puts(cudaGetErrorName({name})); puts(cudaGetErrorString({name}));" for name in errors]
    source = tmp_path / "numbers.cu"
    source.write_text("#include <stdio.h>\nint main() {\n" + "\n".join(lines) + "\n}\n")
    nvcc("-w", source, "-o", tmp_path / "real")
    assert len(names) > 80
    assert shell(build_program([source], [], Watch())).stdout == shell(tmp_path / "real").stdout
