"""Makes the folder that gpu-check runs. Projects and their data are made later, on the GPU machine."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from devtools import ROOT
from devtools.environment import CONSTRAINTS
from devtools.gpu_check.commands import IMPORTED, IMPORTED_CUDA
from devtools.pycuda_wheel import abi_of, wheel_for
from devtools.static_checks import stage_package
from mdd_gpu.build.watch import Watch
from mdd_gpu.run.emulating import AS_ON_A_GPU, build_program

MAX_BYTES = 54 << 20  # with a checkout, that is under 64 MiB
CONFORMANCE = ROOT / "tests/emulator/conformance"
_PARTS = ("packages", "conformance", "speed", "programs")
_CACHES = shutil.ignore_patterns("__pycache__")


def find_python(wanted: str) -> str:
    """Takes a program, or a version such as 3.12, which is looked for on PATH and among pyenv's."""
    from_pyenv = sorted(Path.home().glob(f".pyenv/versions/{Path(wanted).name}.*/bin/python"))
    for name in (wanted, f"python{wanted}", *map(str, from_pyenv)):
        if program := shutil.which(name):
            # pyenv puts programs on PATH that fail unless their version is the chosen one.
            done = subprocess.run([program, "-m", "pip", "--version"], capture_output=True, check=False)
            if done.returncode == 0:
                return program
    sys.exit(f"error: no Python '{wanted}' with pip was found; give its path")


def make_bundle(folder: Path, python: str) -> None:
    add_sources(folder, python)
    add_emulator_outputs(folder)
    add_wheels(folder, python)


def add_sources(folder: Path, python: str) -> None:
    """Starts a bundle for the version of `python`, in place of any that is there."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "python.txt").exists():
        sys.exit(f"error: {folder} holds files and is no bundle; name another folder")
    for name in _PARTS:
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir(parents=True)
    (folder / "python.txt").write_text(abi_of(python))
    shutil.copy(Path(__file__).with_name("start.py"), folder / "run.py")
    with tempfile.TemporaryDirectory() as scratch:
        stage_package(Path(scratch))
        shutil.copytree(ROOT / "scripts/devtools", Path(scratch, "devtools"), ignore=_CACHES)
        shutil.make_archive(str(folder / "packages/mdd_gpu"), "zip", scratch)
    shutil.copytree(CONFORMANCE, folder / "conformance", dirs_exist_ok=True)
    shutil.copytree(ROOT / "benchmarks/gpu", folder / "speed", ignore=_CACHES, dirs_exist_ok=True)
    for name in IMPORTED:
        shutil.copy(next(ROOT.glob(f"tests/importer/programs/*/{name}.c*")), folder / "programs")
    for name in IMPORTED_CUDA:
        shutil.copy(ROOT / f"tests/importer/cuda/{name}.cu", folder / "programs")


def add_emulator_outputs(folder: Path) -> None:
    """What each conformance program prints on the emulator."""
    for source in CONFORMANCE.glob("*.cu"):
        program = build_program([source], [], Watch())
        done = subprocess.run([program], capture_output=True, check=True, env={**os.environ, **AS_ON_A_GPU})
        (folder / "conformance" / f"{source.stem}.txt").write_bytes(done.stdout)


def add_wheels(folder: Path, python: str) -> None:
    """pycuda, and all that the checks need of the tool's, in the versions that the tests use."""
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    left_out = ("PySide6", "markdown-it-py", "pyqtgraph", "qtawesome", "scipy", "pillow")
    wanted = [str(wheel_for(python)), *(name for name in dependencies if not name.startswith(left_out))]
    options = ["--only-binary=:all:", "--constraint", str(CONSTRAINTS), "--dest", str(folder / "packages")]
    done = subprocess.run(
        [python, "-m", "pip", "download", *options, *wanted], capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{done.stderr}\nerror: pip could not download the wheels")


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
