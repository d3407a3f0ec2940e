"""Builds pycuda, which ships as source only, on a machine that has nvcc but may have no NVIDIA driver."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from mdd_gpu.emulator.libcuda import build_link_stub
from mdd_gpu.support.folders import cache_folder
from mdd_gpu.support.tools import cuda_home, require_cxx, require_nvcc

VERSION = "2026.1"


def _run(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout[-3000:]}{done.stderr[-3000:]}\nerror: {' '.join(words[:4])} failed")
    return done.stdout.strip()


def abi_of(python: str) -> str:
    """Such as cpython-312-x86_64-linux-gnu."""
    return _run(python, "-c", "import sysconfig; print(sysconfig.get_config_var('SOABI'))")


def wheel_for(python: str) -> Path:
    """The pycuda wheel for an interpreter. The first call takes about two minutes; it is then cached."""
    tag = abi_of(python)
    folder = cache_folder() / "pycuda" / f"{VERSION}-{tag}"
    if not any(folder.glob("*.whl")):
        print(f"Building pycuda {VERSION} for {tag}, once ...", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            built = _build(python, Path(scratch))
            folder.mkdir(parents=True, exist_ok=True)
            shutil.move(built, folder)
    return next(folder.glob("*.whl"))


def _build(python: str, work: Path) -> Path:
    home = cuda_home(require_nvcc())
    build_link_stub(require_cxx(), home / "include", work / "libcuda.so")
    _run(python, "-m", "pip", "download", "--no-deps", "--dest", work, f"pycuda=={VERSION}")
    with tarfile.open(next(work.glob("*.tar.gz"))) as archive:
        archive.extractall(work, filter="data")
    source = work / f"pycuda-{VERSION}"
    settings = {
        "CUDA_ROOT": str(home),
        "CUDA_ENABLE_CURAND": False,
        "CUDADRV_LIB_DIR": [str(work)],
        "CXXFLAGS": ["-g0", "-O1"],
    }
    (source / "siteconf.py").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    _run(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", work / "out", source)
    return next((work / "out").glob("*.whl"))
