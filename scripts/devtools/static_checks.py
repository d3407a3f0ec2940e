"""Runs ruff on all code, and strict mypy on all but the tests."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from devtools import ROOT

STAGE = ROOT / "build/stage"
_MAPPED = ("examples", "metamodel", "templates", "ui")
_CACHES = shutil.ignore_patterns("__pycache__")


def stage_package(folder: Path) -> None:
    """Copies the package into `folder` as it is installed."""
    shutil.copytree(ROOT / "mdd_gpu", folder / "mdd_gpu", ignore=_CACHES)
    for name in _MAPPED:
        shutil.copytree(ROOT / name, folder / "mdd_gpu" / name, ignore=_CACHES)


def stage(folder: Path) -> None:
    """Lays the sources out as they are installed, because mypy and import-linter do not see the mapping."""
    shutil.rmtree(folder, ignore_errors=True)
    stage_package(folder)
    for name in ("scripts", "benchmarks"):
        shutil.copytree(ROOT / name, folder, ignore=_CACHES, dirs_exist_ok=True)
    for script in ("test", "gpu-check", "check-planner"):
        (folder / script).rename(folder / f"{script.replace('-', '_')}_script.py")
    for name in ("main.py", "pyproject.toml"):
        shutil.copy2(ROOT / name, folder)


def run_all() -> bool:
    stage(STAGE)
    commands = [
        (ROOT, ["ruff", "check"]),
        (ROOT, ["ruff", "format", "--check", "--quiet"]),
        (STAGE, ["mypy", "--cache-dir", str(ROOT / ".mypy_cache"), "."]),
    ]
    done = [subprocess.run([sys.executable, "-m", *words], cwd=cwd, check=False) for cwd, words in commands]
    return not any(each.returncode for each in done)
