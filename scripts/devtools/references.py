"""What each example computes, in NumPy, and the inputs that it is tried with."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import numpy.typing as npt

from devtools import philox

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    settings: dict[str, float]
    inputs: dict[str, Array]
    expected: dict[str, Array]
    tolerance: float = 1e-5  # relative to the largest expected value
    # Whether a stencil takes its wide path: rows that are a multiple of four long, and a tile that is far
    # from every edge. gpu-check runs these under compute-sanitizer, as it does the first case.
    is_wide: bool = False


def difference(found: Array, expected: Array, tolerance: float) -> str:
    """Where two arrays first differ; empty if they agree. Integers have to be equal."""
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"is {found.dtype}{found.shape}, not {expected.dtype}{expected.shape}"
    if expected.dtype.kind in "fc":
        is_finite = np.isfinite(expected)
        with np.errstate(invalid="ignore"):
            agrees = abs(found - expected) <= tolerance * abs(expected[is_finite]).max(initial=0)
        agrees |= (found == expected) | (np.isnan(found) & np.isnan(expected))
    else:
        agrees = found == expected
    if agrees.all():
        return ""
    index = tuple(map(int, np.unravel_index(agrees.argmin(), agrees.shape)))
    return f"at {list(index)} is {found[index]}, not {expected[index]}"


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


def _tall_heat2d() -> Iterator[Case]:
    """The last has more rows than one grid has blocks for."""
    return _heat2d((65535 * 8 + 11, 3, 2))


def _heat2d(last: tuple[int, int, int] = (200, 348, 17)) -> Iterator[Case]:
    for ny, nx, steps in ((67, 131, 25), (5, 4, 0), (1, 1, 3), (0, 7, 2), last):
        start = _random(ny, nx)
        u = start.astype(float)
        for _ in range(steps):
            u[1:-1, 1:-1] += 0.2 * (
                u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
            )
        settings, expected = {"alpha": 0.2, "steps": steps}, {"u": u.astype(np.float32)}
        yield Case(f"{ny}x{nx}", settings, {"u": start}, expected, is_wide=nx == 348)


def _shifted(grid: Array, *offset: int, mode: Any = "wrap") -> Array:
    reach = max(map(abs, offset))
    padded: Array = np.pad(grid, reach, mode) if grid.size else grid
    return padded[tuple(slice(reach + by, reach + by + n) for by, n in zip(offset, grid.shape, strict=True))]


def _cross(grid: Array, distance: int = 1, mode: str = "wrap") -> Array:
    """The sum of the neighbours at this distance along each axis."""
    offsets = np.concatenate([np.eye(grid.ndim, dtype=int) * by for by in (-distance, distance)])
    total: Array = np.sum([_shifted(grid, *each, mode=mode) for each in offsets], axis=0)
    return total


def _heat3d() -> Iterator[Case]:
    for *shape, steps in ((26, 122, 124, 7), (3, 4, 5, 0), (1, 1, 1, 2), (5, 30, 61, 4)):
        start = _random(*shape)
        u = start.astype(float)
        for _ in range(steps):
            u[1:-1, 1:-1, 1:-1] += 0.1 * (_cross(u) - 6 * u)[1:-1, 1:-1, 1:-1]
        name, expected = "x".join(map(str, shape)), {"u": u.astype(np.float32)}
        yield Case(name, {"steps": steps}, {"u": start}, expected, is_wide=shape[-1] == 124)


def _channel() -> Iterator[Case]:
    for ny, nx, steps in ((67, 131, 25), (1, 1, 3), (5, 4, 0), (200, 348, 17)):
        start = _random(ny, nx)
        u = start.astype(float)
        for _ in range(steps):
            wide = np.hstack([np.full((ny, 1), 2.0), u, u[:, -1:] - 0.25])
            u = u + 0.2 * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + wide[:, :-2] + wide[:, 2:] - 4 * u)
        settings = {"alpha": 0.2, "hot": 2, "flux": -0.25, "steps": steps}
        yield Case(f"{ny}x{nx}", settings, {"u": start}, {"u": u.astype(np.float32)}, is_wide=nx == 348)


def _fdtd2d() -> Iterator[Case]:
    for ny, nx, steps in ((67, 131, 25), (2, 2, 3), (1, 5, 2), (5, 4, 0), (200, 348, 17)):
        inputs = {"ez": _random(ny, nx), "hx": _random(ny - 1, nx), "hy": _random(ny, nx - 1) / 2}
        ez, hx, hy = (field.astype(float) for field in inputs.values())
        for _ in range(steps):
            hx -= 0.5 * (ez[1:, :] - ez[:-1, :])
            hy += 0.5 * (ez[:, 1:] - ez[:, :-1])
            ez[1:-1, 1:-1] += 0.5 * ((hy[1:-1, 1:] - hy[1:-1, :-1]) - (hx[1:, 1:-1] - hx[:-1, 1:-1]))
        expected = {"ez": ez.astype("f4"), "hx": hx.astype("f4"), "hy": hy.astype("f4")}
        yield Case(f"{ny}x{nx}", {"c": 0.5, "steps": steps}, inputs, expected, is_wide=nx == 348)


def _cavity() -> Iterator[Case]:
    """The same differences in space, solved another way: by Newton's method for a stream function."""

    def velocities(stream: Array, n: int) -> tuple[Array, Array]:
        corners = np.pad(stream.reshape(n - 1, n - 1), 1)
        return np.diff(corners, axis=0) * n, -np.diff(corners, axis=1) * n

    def curl_of_force(stream: Array, n: int, reynolds: float) -> Array:
        u, v = velocities(stream, n)
        tall, wide = np.vstack([-u[:1], u, 2 - u[-1:]]), np.hstack([-v[:, :1], v, -v[:, -1:]])
        shear = (tall[1:] + tall[:-1]) * (wide[:, 1:] + wide[:, :-1]) / 4
        shear_x, shear_y = (
            shear - np.diff(field, axis=axis) * n / reynolds for axis, field in enumerate((tall, wide))
        )
        normal_x = (u[:, 1:] + u[:, :-1]) ** 2 / 4 - np.diff(u, axis=1) * n / reynolds
        normal_y = (v[1:] + v[:-1]) ** 2 / 4 - np.diff(v, axis=0) * n / reynolds
        force_x = np.diff(normal_x, axis=1) + np.diff(shear_x, axis=0)[:, 1:-1]
        force_y = np.diff(normal_y, axis=0) + np.diff(shear_y, axis=1)[1:-1]
        curl: Array = np.diff(force_y, axis=1) - np.diff(force_x, axis=0)
        return curl.ravel()

    for n, reynolds in ((8, 10), (5, 40)):
        stream = np.zeros((n - 1) ** 2)
        for _ in range(8):
            error = curl_of_force(stream, n, reynolds)
            slopes = [
                (curl_of_force(stream + 1e-7 * unit, n, reynolds) - error) * 1e7
                for unit in np.eye(len(stream))
            ]
            stream -= np.linalg.solve(np.transpose(slopes), error)
        u, v = (field.astype(np.float32) for field in velocities(stream, n))
        yield Case(f"n={n}", {"n": n, "reynolds": reynolds}, {}, {"u": u, "v": v}, 2e-3)


def _life() -> Iterator[Case]:
    for height, width in ((90, 260), (3, 2)):
        start = cells = (_random(height, width) < 0.4).astype(np.uint8)
        for _ in range(9):
            around = sum(_shifted(cells, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx)
            cells = np.where(around == 2, cells, around == 3).astype(np.uint8)
        yield Case(
            f"{height}x{width}", {"steps": 9}, {"cells": start}, {"cells": cells}, is_wide=width == 260
        )


def _image_filter() -> Iterator[Case]:
    # These weights make every sum exact, and have no symmetry.
    weights = (np.arange(25, dtype=np.float32).reshape(5, 5) - 6) / 128
    for height, width in ((70, 268), (2, 3)):
        image = (_random(height, width) * 256).astype(np.uint8)
        parts = (
            each * _shifted(image, y - 2, x - 2, mode="reflect") for (y, x), each in np.ndenumerate(weights)
        )
        filtered = np.clip(sum(parts) + 0.5, 0, 255).astype(np.uint8)
        inputs: dict[str, Array] = {"image": image, "weights": weights}
        yield Case(f"{height}x{width}", {}, inputs, {"filtered": filtered}, is_wide=width == 268)


def _wave() -> Iterator[Case]:
    for ny, nx in ((45, 131), (3, 2), (40, 172)):
        inputs = dict(zip(("u", "before", "courant"), _random(3, ny, nx) / 2, strict=True))
        u, before, courant = (each.astype(float) for each in inputs.values())
        for _ in range(5):
            weights = enumerate((8 / 5, -1 / 5, 8 / 315, -1 / 560), 1)
            curvature = -205 / 36 * u + sum(each * _cross(u, d, "constant") for d, each in weights)
            u, before = 2 * u - before + courant**2 * curvature, u
        expected = {"u": u.astype("f4"), "before": before.astype("f4")}
        yield Case(f"{ny}x{nx}", {"steps": 5}, inputs, expected, is_wide=nx == 172)


def _gray_scott() -> Iterator[Case]:
    for ny, nx in ((80, 252), (1, 3)):
        inputs = dict(zip("uv", _random(2, ny, nx) / 2, strict=True))
        u, v = (each.astype(float) for each in inputs.values())
        for _ in range(13):
            du = 0.16 * (_cross(u) - 4 * u) - u * v * v + 0.035 * (1 - u)
            u, v = u + du, v + 0.08 * (_cross(v) - 4 * v) + u * v * v - 0.095 * v
        expected = {"u": u.astype("f4"), "v": v.astype("f4")}
        yield Case(f"{ny}x{nx}", {"steps": 13}, inputs, expected, is_wide=nx == 252)


def _laplace() -> Iterator[Case]:
    """A harmonic function is the solution for its own edges."""
    y, x = np.indices((14, 19), np.float32)
    exact = x * x - y * y
    start = exact.copy()
    start[1:-1, 1:-1] = 0
    yield Case("14x19", {"tolerance": 1e-4}, {"u": start}, {"u": exact}, 1e-4)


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


def _gemm(of: type[np.floating[Any]] = np.float32) -> Iterator[Case]:
    for m, k, n in ((67, 131, 45), (3, 0, 2), (0, 4, 5), (1, 1, 1)):
        a, b = (_random(m, k) - 0.5).astype(of), _random(k, n).astype(of)
        yield Case(
            f"m, k, n = {m, k, n}", {}, {"a": a, "b": b}, {"c": (a.astype(float) @ b).astype(np.float32)}
        )


def _spectrum() -> Iterator[Case]:
    for rows, n in ((19, 360), (3, 1009), (0, 8), (2, 1), (2, 4096)):
        x = (_random(rows, 2 * n) - np.float32(0.5)).view(np.complex64)
        yield Case(
            f"{rows}x{n}", {}, {"x": x}, {"y": np.fft.fft(x.astype(complex)).astype(np.complex64)}, 2e-6
        )


def _poisson() -> Iterator[Case]:
    """u is exp(sin x + cos y) less its mean, which is the square of the Bessel function I0 at 1."""
    for ny, nx, side in ((48, 40, 1.0), (37, 67, 2.5)):
        y, x = np.meshgrid(*(2 * np.pi * np.arange(n) / n for n in (ny, nx)), indexing="ij")
        u = np.exp(np.sin(x) + np.cos(y))
        f = (2 * np.pi / side) ** 2 * u * (np.sin(x) - np.cos(x) ** 2 + np.cos(y) - np.sin(y) ** 2)
        yield Case(f"{ny}x{nx}", {"side": side}, {"f": f}, {"u": u - np.i0(1) ** 2}, 1e-13)


def _prefix_sum() -> Iterator[Case]:
    for n in (300_007, 0, 1):
        x = (_random(n) * 2000 - 1000).astype(np.int32)
        yield Case(f"n={n}", {}, {"x": x}, {"y": np.cumsum(x, dtype=np.int32)})


def _select() -> Iterator[Case]:
    for n, threshold in ((300_007, 0.5), (5000, 2.0), (4097, -1.0), (0, 0.5)):
        x = _random(n)
        yield Case(f"n={n}", {"threshold": threshold}, {"x": x}, {"kept": x[x > threshold]})


def _julia() -> Iterator[Case]:
    # Few steps, because after many the last bit of a fused multiply-add changes the picture.
    for height, width in ((45, 67), (1, 1), (0, 3)):
        rows, columns = np.indices((height, width)) + 0.5
        z = (columns - width / 2 + 1j * (rows - height / 2)) * 3 / width
        shade = np.zeros((height, width))
        for _ in range(6):
            inside = abs(z) <= 2
            shade += np.where(inside, 1 - abs(z) ** 2 / 4, 0)
            z = np.where(inside, z * z + (-0.8 + 0.156j), z)
        settings = {"height": height, "width": width, "steps": 6}
        yield Case(f"{height}x{width}", {**settings}, {}, {"image": shade.astype(np.float32)}, 1e-4)


def _ray_tracer() -> Iterator[Case]:
    sphere = np.dtype([(name, "f4") for name in ("x", "y", "z", "radius", "shade")])
    for height, width, count in ((41, 59, 7), (2, 3, 0)):
        spheres = np.zeros(count, sphere)
        spheres.view("f4").reshape(count, 5)[:] = _random(count, 5) * (4, 3, 3, 0.6, 0.5) + (
            -2,
            -1.5,
            4,
            0.4,
            0.5,
        )
        rows, columns = np.indices((height, width)) + 0.5
        rays = np.stack([columns - width / 2, height / 2 - rows, np.full(rows.shape, width)], -1)
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        nearest, image = np.full(rows.shape, np.inf), np.zeros(rows.shape)
        for *centre, radius, shade in spheres.tolist():
            along = rays @ centre
            square = radius**2 - np.dot(centre, centre) + along**2
            distance = along - np.sqrt(np.maximum(square, 0))
            light = (rays * distance[..., None] - centre) / radius @ (-0.48, 0.6, -0.64)
            hit = (square > 0) & (distance > 0) & (distance < nearest)
            nearest, image = (
                np.where(hit, distance, nearest),
                np.where(hit, shade * (0.15 + 0.85 * light.clip(0)), image),
            )
        settings = {"height": height, "width": width}
        yield Case(
            f"{height}x{width}", {**settings}, {"spheres": spheres}, {"image": image.astype(np.float32)}, 2e-3
        )


def _nbody() -> Iterator[Case]:
    for n in (301, 1, 0):
        start, speed = _random(n, 3), _random(3, n).T.copy() - np.float32(0.5)
        position, velocity = start.astype(float), speed.astype(float)
        for _ in range(3):
            apart = position[None] - position[:, None]
            velocity += (
                0.01 * (apart / (((apart**2).sum(-1, keepdims=True) + 0.01) ** 1.5)).sum(1) / max(n, 1)
            )
            position += 0.01 * velocity
        expected = {"position": position.astype(np.float32), "velocity": velocity.astype(np.float32)}
        yield Case(f"n={n}", {"steps": 3}, {"position": start, "velocity": speed}, expected)


def _nearest_neighbour() -> Iterator[Case]:
    for m, n, dimensions in ((37, 1203, 3), (2, 1, 1), (0, 5, 2)):
        queries, points = _random(m, dimensions), _random(n, dimensions)
        nearest = ((queries[:, None].astype(float) - points) ** 2).sum(-1).argmin(1)
        yield Case(f"{m}x{n}", {}, {"queries": queries, "points": points}, {"nearest": nearest})


def _clamped(frames: Array, dy: int, dx: int) -> Array:
    rows, columns = (
        np.clip(np.arange(n) + by, 0, n - 1) for n, by in zip(frames.shape[1:], (dy, dx), strict=True)
    )
    return frames[:, rows][:, :, columns].astype(np.int32, order="C")


def _frames() -> Iterator[Array]:
    for shape in ((13, 37, 150), (1, 1, 1), (0, 3, 4), (2, 40, 260)):
        yield (_random(*shape) ** np.arange(1, shape[0] + 1)[:, None, None] * 256).astype(np.uint8)


def _sobel() -> Iterator[Case]:
    for frames in _frames():
        weights = ((-1, 1), (0, 2), (1, 1))
        gx = sum(weight * (_clamped(frames, at, 1) - _clamped(frames, at, -1)) for at, weight in weights)
        gy = sum(weight * (_clamped(frames, 1, at) - _clamped(frames, -1, at)) for at, weight in weights)
        edges = np.minimum(np.abs(gx) + np.abs(gy), 255).astype(np.uint8)
        is_wide = frames.shape[-1] == 260
        yield Case(f"{len(frames)} frames", {}, {"frames": frames}, {"edges": edges}, is_wide=is_wide)


def _bright_spots() -> Iterator[Case]:
    for frames in _frames():
        total = np.sum([_clamped(frames, dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)], 0)
        areas = (total > 9 * 100.5).sum((1, 2), np.int32)
        jumps = ((areas[1:] > 2 * areas[:-1]) | (2 * areas[1:] < areas[:-1])).sum(dtype=np.int32)
        yield Case(
            f"{len(frames)} frames",
            {"level": 100.5},
            {"frames": frames},
            {"areas": areas, "jumps": np.array(jumps)},
        )


def _lattice_boltzmann() -> Iterator[Case]:
    ways = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]  # the last is the first, backwards
    dy, dx = np.array(ways).T[..., None, None]
    weights = np.array([4 / 9, 1 / 9, 1 / 36])[abs(dy) + abs(dx)]

    def settled(density: Any, vy: Any, vx: Any) -> Any:
        along = dy * vy + dx * vx
        return weights * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * (vy**2 + vx**2))

    for ny, nx, count, steps in ((21, 50, 4, 7), (3, 2, 0, 1)):
        solid, frames = _random(ny, nx) < 0.1, np.zeros((count, ny, nx), np.float32)
        f = settled(np.ones((ny, nx)), 0, 0.08)
        for step in range(count * steps):
            f = np.array([np.roll(each, way, (0, 1)) for each, way in zip(f, ways, strict=True)])
            density = f.sum(0)
            vy, vx = (f * dy).sum(0) / density, (f * dx).sum(0) / density + 0.001 / 1.2
            frames[step // steps] = np.where(solid, 0, np.hypot(vy, vx))
            f = np.where(solid, f[::-1], f + 1.2 * (settled(density, vy, vx) - f))
        settings = {"frame_count": count, "steps": steps, "omega": 1.2, "push": 0.001}
        yield Case(f"{count} frames", settings, {"solid": solid.astype(np.uint8)}, {"frames": frames}, 1e-4)


def _noise() -> Iterator[Case]:
    for n, seed in ((10_007, 1), (0, 1), (5, 2**64 - 3)):
        at = np.arange(n)
        expected = {
            "uniform": philox.uniformf(seed, at),
            "normal": philox.normal(seed, at).astype(np.float32),
        }
        yield Case(f"n={n}", {"n": n, "seed": seed}, {}, expected)


def _option_price() -> Iterator[Case]:
    """By Black and Scholes. The tolerance is over three standard errors of each estimate."""
    below = NormalDist().cdf
    for spot, strike, rate, volatility, years in ((100, 100, 0.05, 0.2, 1), (42, 40, 0.1, 0.2, 0.5)):
        spread, forward = volatility * math.sqrt(years), spot * math.exp(rate * years)
        d = math.log(forward / strike) / spread - spread / 2
        mean = forward * below(d + spread) - strike * below(d)
        square = forward**2 * math.exp(spread**2) * below(d + 2 * spread)
        square += strike**2 * below(d) - 2 * strike * forward * below(d + spread)
        paths, discount = 100_003, math.exp(-rate * years)
        expected = {"price": mean, "standard_error": math.sqrt((square - mean**2) / paths)}
        yield Case(
            f"spot={spot}",
            {"spot": spot, "strike": strike, "rate": rate, "years": years, "paths": paths},
            {},
            {name: np.array(discount * value) for name, value in expected.items()},
            0.015,
        )


def _sort_pairs() -> Iterator[Case]:
    for n in (10_007, 0, 1):
        random = np.random.default_rng(0)
        keys = random.choice(np.array([*random.normal(size=500), 0, -0.0, np.nan, -np.nan, np.inf], "f"), n)
        values, order = random.integers(-(2**31), 2**31, n, np.int32), np.argsort(keys, kind="stable")
        expected = {"sorted_keys": keys[order], "sorted_values": values[order]}
        yield Case(f"n={n}", {}, {"keys": keys, "values": values}, expected, 0)


def _all_pairs(position: Array, box: float) -> tuple[Array, float]:
    """The forces and the potential energy."""
    away = position[:, None] - position
    away -= box * np.rint(away / box)
    r = np.linalg.norm(away, axis=-1)
    r[(r == 0) | (r > 2.5)] = 2.5
    push, potential = (48 / r**13 - 24 / r**7), 4 / r**12 - 4 / r**6
    end_push, end_potential = 48 / 2.5**13 - 24 / 2.5**7, 4 / 2.5**12 - 4 / 2.5**6
    force = (((push - end_push) / r)[..., None] * away).sum(1)
    return force, (potential - end_potential + (r - 2.5) * end_push).sum() / 2


def _molecular_dynamics() -> Iterator[Case]:
    """With no cells. The last case has no steps to go by: it expects the energy that it started with."""
    for side, box, steps in ((6, 10.3, 8), (3, 5.2, 3), (4, 7.6, 60)):
        random = np.random.default_rng(0)
        lattice = np.indices((side,) * 3).reshape(3, -1).T
        position = (lattice + random.uniform(-0.18, 0.18, lattice.shape)) * box / side
        velocity = random.normal(size=lattice.shape)
        inputs, settings = {"position": position, "velocity": velocity}, {"box": box, "steps": steps}
        force, potential = _all_pairs(position, box)
        first = np.array(potential + (velocity**2).sum() / 2)
        if steps > 10:
            yield Case("conserved energy", settings, inputs, {"energy": first}, 1e-4)
            continue
        for _ in range(steps):
            velocity = velocity + 0.001 * force
            position = (position + 0.002 * velocity) % box
            force, potential = _all_pairs(position, box)
            velocity = velocity + 0.001 * force
        energies = {"first_energy": first, "energy": np.array(potential + (velocity**2).sum() / 2)}
        yield Case(
            f"n={side**3}", settings, inputs, {"position": position, "velocity": velocity, **energies}, 1e-11
        )


# The first case of each is the typical one.
CASES: dict[str, Callable[[], Iterator[Case]]] = {
    "saxpy": _saxpy,
    "dot": _dot,
    "prefix_sum": _prefix_sum,
    "select": _select,
    "noise": _noise,
    "option_price": _option_price,
    "sort_pairs": _sort_pairs,
    "molecular_dynamics": _molecular_dynamics,
    "gemm": _gemm,
    "gemm_half": lambda: _gemm(np.float16),
    "spectrum": _spectrum,
    "poisson": _poisson,
    "julia": _julia,
    "ray_tracer": _ray_tracer,
    "matrix_product": _matmul,
    "nbody": _nbody,
    "nearest_neighbour": _nearest_neighbour,
    "custom_saxpy": _saxpy,
    "custom_dot": _dot,
    "heat2d": _heat2d,
    "heat3d": _heat3d,
    "channel": _channel,
    "fdtd2d": _fdtd2d,
    "cavity": _cavity,
    "life": _life,
    "image_filter": _image_filter,
    "wave": _wave,
    "gray_scott": _gray_scott,
    "laplace": _laplace,
    "sobel": _sobel,
    "bright_spots": _bright_spots,
    "lattice_boltzmann": _lattice_boltzmann,
    "custom_heat2d": _tall_heat2d,
    "matmul": _matmul,
    "histogram": _histogram,
    "conjugate_gradient": _conjugate_gradient,
}
