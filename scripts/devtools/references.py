"""What each example computes, in NumPy, and the inputs that it is tried with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    settings: dict[str, float]
    inputs: dict[str, Array]
    expected: dict[str, Array]
    tolerance: float = 1e-5  # relative to the largest expected value


def _random(*shape: int) -> Array:
    return np.random.default_rng(sum(shape)).random(shape, np.float32)


def _saxpy() -> Iterator[Case]:
    for n in (100_003, 0, 1):
        x, y = _random(n), _random(n)[::-1].copy()
        yield Case(f"n={n}", {"a": -1.5}, {"x": x, "y": y}, {"z": np.float32(-1.5) * x + y})


def _dot() -> Iterator[Case]:
    for n in (300_007, 0, 1):
        x, y = _random(n), _random(n)[::-1].copy()
        yield Case(f"n={n}", {}, {"x": x, "y": y}, {"result": np.array(x.astype(float) @ y, np.float32)})


def _heat2d() -> Iterator[Case]:
    # The last has more rows than one grid has blocks for.
    for ny, nx, steps in ((67, 131, 25), (5, 4, 0), (1, 1, 3), (0, 7, 2), (65535 * 8 + 11, 3, 2)):
        start = _random(ny, nx)
        u = start.astype(float)
        for _ in range(steps):
            u[1:-1, 1:-1] += 0.2 * (
                u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
            )
        yield Case(f"{ny}x{nx}", {"alpha": 0.2, "steps": steps}, {"u": start}, {"u": u.astype(np.float32)})


def _matmul() -> Iterator[Case]:
    for m, k, n in ((37, 53, 70), (1, 1, 1), (3, 0, 4), (0, 2, 5)):
        a, b = _random(m, k), _random(k, n)
        yield Case(f"{m}x{k}x{n}", {}, {"a": a, "b": b}, {"c": (a.astype(float) @ b).astype(np.float32)})


def _histogram() -> Iterator[Case]:
    for n, bins in ((200_001, 300), (0, 8), (1, 1)):
        values = _random(n) * 3 - 1
        counts = np.histogram(values[values < 1.5].astype(float), bins, (-0.5, 1.5))[0].astype(np.uint32)
        yield Case(f"n={n}", {"bins": bins, "low": -0.5, "high": 1.5}, {"values": values}, {"counts": counts})


def _conjugate_gradient() -> Iterator[Case]:
    for n in (777, 0, 1):
        b = _random(n).astype(float)
        matrix = 2.1 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
        yield Case(
            f"n={n}", {"shift": 0.1, "tolerance": 1e-10}, {"b": b}, {"x": np.linalg.solve(matrix, b)}, 1e-9
        )


# The first case of each is the typical one.
CASES: dict[str, Callable[[], Iterator[Case]]] = {
    "saxpy": _saxpy,
    "dot": _dot,
    "heat2d": _heat2d,
    "matmul": _matmul,
    "histogram": _histogram,
    "conjugate_gradient": _conjugate_gradient,
}
