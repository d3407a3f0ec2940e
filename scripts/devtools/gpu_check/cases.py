"""The models that gpu-check runs, and their cases: the examples, and what only a real GPU can get wrong."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from devtools import philox, references
from devtools.references import Case
from mdd_gpu.model.examples import example_paths


def _long_scan() -> Iterator[Case]:
    """Over 2,400 tiles: far more than run at once, so blocks look back over others that are running."""
    yield from references.CASES["prefix_sum"]()
    x = np.random.default_rng(0).integers(-1000, 1001, 20_000_003, np.int32)
    yield Case(f"n={len(x)}", {}, {"x": x}, {"y": np.cumsum(x, dtype=np.int32)})


def _long_selection() -> Iterator[Case]:
    yield from references.CASES["select"]()
    x = np.random.default_rng(0).random(20_000_003, np.float32)
    yield Case(f"n={len(x)}", {"threshold": 0.75}, {"x": x}, {"kept": x[x > 0.75]})


def _large_shared() -> Iterator[Case]:
    """40 KiB are fixed. In all, the first has 56 KiB, and the second stays under 48."""
    x = np.arange(1024, dtype=np.float32)
    for room in (4096, 256):
        y = x.reshape(-1, 256)[:, ::-1] + (room - 1 - np.arange(256, dtype=np.float32))
        yield Case(f"room={room}", {"room": room}, {"x": x}, {"y": y.ravel()}, 0)


def _recursion() -> Iterator[Case]:
    walks = [0]
    for depth in range(1, 201):
        walks.append((walks[-1] + depth * (walks[-1] % 8) + 1) % 1000)
    yield Case("depth=200", {}, {"x": np.arange(201, dtype=np.int32)}, {"y": np.array(walks, np.int32)})


def _partial_write() -> Iterator[Case]:
    x, z = np.random.default_rng(0).uniform(-1, 1, (2, 10_007)).astype(np.float32)
    expected = {"y": np.where(x > 0, x, np.float32(7)), "z": np.where(x < 0, x, z)}
    yield Case(f"n={len(x)}", {}, {"x": x, "z": z}, expected, 0)


def _graph_loop() -> Iterator[Case]:
    """Replays with turns left over, replays with none left, and too few turns for a graph."""
    x = np.random.default_rng(0).integers(0, 10**6, 1003, np.int32)
    for steps in (100, 49, 5):
        yield Case(f"steps={steps}", {"steps": steps}, {"x": x}, {"x": np.roll(x, -steps) + np.int32(steps)})


def _single_values() -> Iterator[Case]:
    """The recurrence is chaotic, so one fused multiplication and addition would change all that follows."""
    for steps in (100, 3):
        level, y = 0.3, np.arange(1003, dtype=np.float32) % 7
        for _ in range(steps):
            level = 3.9 * level - 3.9 * level * level
            y = y + np.float32(1.0 / level)
        expected = {"y": y, "level": np.array(level), "turns": np.array(steps, np.int32)}
        yield Case(f"steps={steps}", {"steps": steps}, {}, expected, 0)


def _expressions() -> Iterator[Case]:
    """Lines of one span and of several, and a row of weights that is broadcast along one axis or both."""
    for ny, nx, m in ((70, 2101, 2101), (1500, 3, 1), (5, 7, 7)):
        random = np.random.default_rng(0)
        x, weights = (random.integers(-9, 10, shape, np.int32) for shape in ((ny, nx), (m,)))
        sums = (x * weights + 3 * math.ceil(math.log2(nx))).cumsum(1).cumsum(0).astype(np.int32)
        turns = 1
        while (sums := sums >> 1).max() >= 8:
            turns += 1
        expected = {"sums": sums, "turns": np.array(turns, np.int32)}
        yield Case(f"ny={ny}, nx={nx}", {}, {"x": x, "weights": weights}, expected, 0)


def _tiles() -> Iterator[Case]:
    """The last has over 1,024 tiles, so that blocks look back through three levels."""
    for shape in ((3001, 7), (41, 1000), (2, 9001), (260_003, 17)):
        x = np.random.default_rng(0).integers(-1000, 1001, shape, np.int32)
        i, j = np.indices(shape)
        sums = (x * np.int64(4294967311) + (i - j)).cumsum().reshape(shape)
        yield Case(f"m, n = {shape}", {}, {"x": x}, {"sums": sums, "row_sums": x.sum(1, np.int32)})


def _obstacles() -> Iterator[Case]:
    for shape in ((67, 131), (200, 372)):
        random = np.random.default_rng(0)
        start, solid = random.integers(0, 1000, shape, np.uint32), random.random(shape) < 0.1
        u, change, walls = start, np.zeros_like(start), np.pad(solid, 1, "edge")
        for turn, colour in np.ndindex(7, 2):
            wide, new = np.pad(u, 1, "edge"), np.zeros_like(u)
            wide[:, 0] = turn
            for weight, y, x in ((1, 0, 1), (2, 2, 1), (1, 1, 0), (3, 1, 2)):
                near = slice(y, y + shape[0]), slice(x, x + shape[1])
                new += weight * np.where(walls[near], u, wide[near])
            changes = (np.indices(shape).sum(0) % 2 == colour) & ~solid
            u, change = np.where(changes, new, u), np.where(changes, new ^ u, change)
        expected = {"u": u, "residual": np.array(change.sum(dtype=np.uint32))}
        yield Case(f"ny, nx = {shape}", {}, {"u": start, "solid": solid}, expected)


def _groups() -> Iterator[Case]:
    x = np.random.default_rng(0).permutation(256).astype(np.float32) - 100
    warps = x.reshape(-1, 32)
    alike = np.where(warps > 0, (warps > 0).cumsum(1), (warps <= 0).cumsum(1)).ravel() - 1
    expected = {
        "sums": warps.sum(1).repeat(32),
        "best": (x.reshape(-1, 8).argmax(1) + np.arange(0, 256, 8)).repeat(8).astype(np.int32),
        "ranks": (1000 * alike + np.arange(256) % 64 * 2).astype(np.int32),
        "mirrored": x.reshape(-1, 128)[:, ::-1].ravel(),
    }
    yield Case("n=256", {}, {"x": x}, expected, 0)


def _to_bfloat16(values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """As float32, so that the bundle needs no ml_dtypes."""
    bits = values.astype(np.float32).view(np.uint32)
    rounded: np.ndarray[Any, Any] = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return rounded.view(np.float32)


def _number_types() -> Iterator[Case]:
    """All is exact, or rounds in one way."""
    for n in (10_007, 8):
        random, float4 = np.random.default_rng(0), np.dtype([(lane, "f4") for lane in "xyzw"])
        a, b = (random.integers(0, 512, (2, n)) / 256).astype(np.float16)
        psi = start = (random.integers(-9, 10, (n, 2)) @ np.array([1, 1j])).astype(np.complex64)
        for _ in range(5):
            psi = psi + np.complex64(1j) * (np.roll(psi, 1) + np.roll(psi, -1))
        p = random.random((n, 4), np.float32) * 3
        expected = {
            "chain": (a * b + a) / np.float16(0.7),
            "coarse": _to_bfloat16(_to_bfloat16(_to_bfloat16(a) * _to_bfloat16(b)) + 1),
            "total": np.array(a.sum(dtype=np.float32)),
            "psi": psi,
            "p": np.maximum(2 * p, np.arange(1, 5, dtype=np.float32)).view(float4)[:, 0],
        }
        yield Case(f"n={n}", {}, {"a": a, "b": b, "psi": start, "p": p.view(float4)[:, 0]}, expected, 0)


def _algebra() -> Iterator[Case]:
    """Even lengths with a replayed graph, and primes. The loop's steps keep the length of z."""
    random = np.random.default_rng(0)

    def draw(*shape: int) -> references.Array:
        return random.standard_normal((*shape, 2)).view(complex)[..., 0]

    for s, m, n, k, length, steps in ((3, 4, 6, 20, 24, 50), (1, 3, 11, 131, 67, 2)):
        a, b, c = (draw(*shape).astype(np.complex64) for shape in ((s, k, m), (n, k), (s, m, n)))
        h, values = random.integers(0, 9, (k, k)).astype(np.float16), draw(s, m, n, k).real.astype(np.float32)
        any_spectrum, q, z = draw(m, n, k // 2 + 1), np.linalg.qr(draw(length, length))[0], draw(length)
        columns, phases = random.permutation(length), np.exp(1j * draw(length).real)
        inputs: dict[str, references.Array] = {
            "a": a,
            "b": b,
            "c": c,
            "h": h,
            "values": values,
            "any_spectrum": any_spectrum,
            "q": q,
            "z": z,
        }
        inputs |= {"p_starts": np.arange(length + 1), "p_columns": columns, "p_values": phases}
        for _ in range(steps):
            z = q @ np.fft.ifft(phases * z[columns], norm="ortho")
        expected = {
            "c": c + a.conj().swapaxes(1, 2) @ b.T,
            "squared": (h.astype(float) @ h).astype(np.float16),
            "spectrum": np.fft.rfftn(values, axes=(1, 2, 3), norm="ortho").astype(np.complex64),
            "real": np.fft.irfftn(any_spectrum, (m, n, k), (0, 1, 2)),
            "z": z,
        }
        yield Case(f"k={k}", {"length": length, "steps": steps}, inputs, expected)


def _indexed() -> Iterator[Case]:
    """With few bins and with many. The values are whole, so that their sums are exact in any order."""
    for n, m in ((3001, 7), (300_007, 5003)):
        random, at = np.random.default_rng(0), np.arange(n)
        keys = random.choice(np.array([*range(-99, 99), -0.0, np.nan, -np.nan], np.float32), n)
        values, lines = (
            random.integers(-9, 10, n).astype(np.float32),
            random.integers(-99, 99, (5, 1009), np.int16),
        )
        offsets, index = np.array([0, 1, 40, 1100, n]), philox.integer(0, m, 5, at)
        counts, sums = np.bincount(index), np.bincount(index, values).astype(np.float32)
        last = np.zeros(m, np.int64)
        np.maximum.at(last, index, at)
        expected = {
            "uniform": philox.uniform(5, at, 2),
            "order": np.argsort(-keys, kind="stable"),
            "lines": np.sort(lines),
            "counts": counts,
            "taken": counts[index],
            "last": philox.bits(5, last, 1),
            "sums": sums,
            "distinct": np.arange(m, dtype=np.int32),
            "totals": sums,
            "peaks": np.maximum.reduceat(values, offsets[:-1]),
        }
        yield Case(
            f"n={n}",
            {"m": m},
            {"keys": keys, "values": values, "offsets": offsets, "lines": lines},
            expected,
            0,
        )


CASES: dict[str, Callable[[], Iterator[Case]]] = {
    **references.CASES,
    "prefix_sum": _long_scan,
    "select": _long_selection,
    "large_shared": _large_shared,
    "recursion": _recursion,
    "partial_write": _partial_write,
    "graph_loop": _graph_loop,
    "single_values": _single_values,
    "expressions": _expressions,
    "indexed": _indexed,
    "tiles": _tiles,
    "groups": _groups,
    "obstacles": _obstacles,
    "number_types": _number_types,
    "algebra": _algebra,
}


def model_path(name: str) -> Path:
    return example_paths().get(name, Path(__file__).with_name("models") / f"{name}.mddgpu")
