"""The whole of `mdd-gpu run` after an edit to a kernel's body, with warm caches and the default checks.

Each argument is the Python of another installation, which is timed in turn with this one.
"""

from __future__ import annotations

import itertools
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import medians

from mdd_gpu.model.examples import example_path

SETTINGS = {"custom_saxpy": "n=1000", "dot": "n=1000", "heat2d": "steps=8"}
_edits = itertools.count()


def edit_and_run(python: str, example: str, target: str, folder: Path) -> None:
    text = example_path(example).read_text(encoding="utf-8")
    edited = re.sub("<body>", f"<body>(void){next(_edits)}; ", text, count=1)
    (folder / "model.mddgpu").write_text(edited, encoding="utf-8")
    words = ["run", "model.mddgpu", "--target", target, "--set", SETTINGS[example]]
    words += ["--device", "emulator"] if target == "cuda" else []
    environment = {**os.environ, "MDD_GPU_CACHE": str(folder / "cache")}
    subprocess.run(
        [python, "-m", "mdd_gpu", *words], cwd=folder, env=environment, capture_output=True, check=True
    )


def main() -> None:
    pythons = [sys.executable, *sys.argv[1:]]
    print(f"{'seconds':<20}{'this':>8}{'others' if sys.argv[1:] else '':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for target, example in itertools.product(("cuda", "cpu"), SETTINGS):
            rivals = {
                python: partial(edit_and_run, python, example, target, Path(folder)) for python in pythons
            }
            row = "".join(f"{seconds:8.2f}" for seconds in medians(rivals, 3).values())
            print(f"{example + ', ' + target:<20}{row}", flush=True)


if __name__ == "__main__":
    main()
