"""Maps over halves and complex numbers on the target cpu, beside NumPy: 2^22 elements, in CPU time."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import medians

from mdd_gpu import Model

TEXT = """
map work(in x: TYPE, in y: TYPE, out z: TYPE) { z = x * y + x; }
routine r(in x: TYPE[n], in y: TYPE[n], out z: TYPE[n]) { work(x, y, z); }
"""


def compare(name: str) -> None:
    x, y, z = np.random.default_rng(1).random((3, 1 << 22)).astype(name)
    ours = Model.parse(TEXT.replace("TYPE", name)).compile(target="cpu")
    rivals: dict[str, Callable[[], Any]] = {
        "mdd-gpu": lambda: ours({"x": x, "y": y}, out={"z": z}),
        "numpy": lambda: np.add(np.multiply(x, y, out=z), x, out=z),
    }
    times = medians(rivals, 9, time.process_time)
    speed, ratio = len(x) / times["mdd-gpu"] / 1e6, times["numpy"] / times["mdd-gpu"]
    print(f"{name:<10}{speed:7.0f} million elements a second, {ratio:.1f} times NumPy")


if __name__ == "__main__":
    for type_name in ("float16", "complex64"):
        compare(type_name)
