"""Programs that some tests need. Without one a test is skipped; in CI it fails."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mdd_gpu.build import mpi, native
from mdd_gpu.build.libraries import find_nvidia
from mdd_gpu.platforms.libraries import CUBLAS, CUFFT, CUSPARSE
from mdd_gpu.support.tools import cuda_home, find_nvcc

ROOT = Path(__file__).parents[2]
EMF_JARS = [Path(f"/usr/share/java/eclipse-emf-{name}.jar") for name in ("common", "ecore", "ecore-xmi")]


def need(*names):
    present = {
        "nvcc": find_nvcc,
        "pycuda": lambda: find_nvcc() and importlib.util.find_spec("pycuda"),
        "ml_dtypes": lambda: importlib.util.find_spec("ml_dtypes"),
        "mpi": mpi.find,
        "opencl": native.has_opencl,
        "emf": lambda: shutil.which("javac") and all(jar.exists() for jar in EMF_JARS),
    }
    for name in names:
        if not present.get(name, lambda name=name: shutil.which(name))():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def need_cuda_libraries():
    """They are too large for CI. Returns the flags that build with them."""
    need("nvcc")
    found = [find_nvidia(library.name, library.header, find_nvcc()) for library in (CUBLAS, CUFFT, CUSPARSE)]
    if not all(found):
        pytest.skip("the extra 'cuda-libraries' is not installed")
    return [flag for flags in found for flag in (*flags.compiling, *flags.linking)]


def slow(*cases):
    """Parameters that only `-m slow` tries."""
    return [pytest.param(*each, marks=pytest.mark.slow) for each in cases]


def shell(*command, status=0, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, timeout=240, **options)
    assert done.returncode == status, f"{words}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done


def mdd_gpu(*arguments, **options):
    done = shell(sys.executable, "-m", "mdd_gpu", *arguments, **options)
    assert "Traceback" not in done.stderr
    return done


def nvcc(*arguments, **options):
    """Compiles, and insists that there is no warning."""
    need("nvcc")
    flags = ["-std=c++17", "-arch=sm_90", "-Xcompiler=-Wall,-Wextra", f"-L{cuda_home(find_nvcc())}/lib"]
    done = shell(find_nvcc(), *flags, *arguments, **options)
    assert done.stdout + done.stderr == ""


def cuda_build_environment():
    """For CMake."""
    return {**os.environ, "CUDACXX": str(find_nvcc()), "CUDAARCHS": "90-real"}


def wine_environment():
    """Its prefix is large and slow to make, so it is kept."""
    need("wine")
    (ROOT / "build").mkdir(exist_ok=True)
    # NumPy needs more of the C library than wine has, and a Windows Python brings Microsoft's.
    settings = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b", "LC_ALL": "C.UTF-8"}
    return {"WINEPREFIX": str(ROOT / "build/wine"), **os.environ, **settings}
