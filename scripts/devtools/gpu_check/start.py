"""Checks mdd-gpu on this machine's NVIDIA GPU. It needs Python, nvcc with g++, and compute-sanitizer."""

# A bundle carries this file as run.py. It uses the standard library alone, and installs nothing.

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path


def unpack(bundle: Path, packages: Path) -> list[Path]:
    """The tool and the wheels. Returns the folders to import from."""
    for path in sorted((bundle / "packages").iterdir()):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(packages)
    return [packages, *packages.glob("*.data/p*lib")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", default="gpu-check.log", metavar="FILE", help="default: %(default)s")
    parser.add_argument(
        "--only", action="append", default=[], metavar="TEXT", help="a part of a check's name"
    )
    options = parser.parse_args()
    bundle = Path(__file__).resolve().parent
    wanted, found = (bundle / "python.txt").read_text(), sysconfig.get_config_var("SOABI")
    if wanted != found:
        sys.exit(f"error: this bundle is for {wanted}, not {found}; make it again with --python")
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as work:
        folders = unpack(bundle, Path(work, "packages"))
        command = [sys.executable, "-P", "-m", "devtools.gpu_check.runner"]
        return subprocess.run(
            [*command, bundle, work, options.log, *options.only],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))},
            check=False,
        ).returncode


if __name__ == "__main__":
    sys.exit(main())
