"""What patterns do at the borders of their rows, tiles and spans: indices, short rows and fused scans."""

import functools
import math

import numpy as np
import pytest

from mdd_gpu.build.watch import Watch
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from mdd_gpu.run.emulating import build_program
from mdd_gpu.runtime.python.launches import divisor
from support.running import Runner, generate, parsed
from support.tools import need, shell, slow

# `seen` counts how often a fused map has run for an element.
MODEL = """model tiles format 2;

struct Line { scale: uint32; shift: uint32; steps: uint16; }

map mark(in x: int32[p, q, r], inout seen: int32, out y: int32) { y = x + 10007 * i + 101 * j + k; ++seen; }
map middle(in x: int32[p, q, r], out y: int32) { y = x + j; }
map weigh(in x: int32, in weight: int32, out y: int32) { y = x * weight; }
reduce all<T>(in x: T, out y: T);
reduce rows<T>(in x: T, out y: T) axis(-1);
reduce down(in x: int32, out y: int32) axis(0);
scan upto<T>(in x: T, out y: T);
scan along(in x: int32, out y: int32) axis(-1) exclusive;
scan inner(in x: int32, out y: int32) axis(1);
select diagonal(in x: int32[p, q, r], out kept: int32) { return (i + j + k) % 3 == 0; }
reduce composed(in x: Line, out y: Line) axis(-1) identity(`Line{1, 0, 0}`) {
    return Line{b.scale * a.scale, b.scale * a.shift + b.shift, (unsigned short)(a.steps + b.steps)};
}
scan composing(in x: Line, out y: Line) exclusive identity(`Line{1, 0, 0}`) {
    return Line{b.scale * a.scale, b.scale * a.shift + b.shift, (unsigned short)(a.steps + b.steps)};
}

routine indexed(in x: int32[p, q, r], in weight: int32[q, 1], inout seen: int32[p, q, r],
                out by_row: int32[p, q], out by_column: int32[q, r], out total: int32,
                out sums: int32[p, q, r], out row_sums: int32[p, q, r], out inner_sums: int32[p, q, r],
                out kept: int32[p * q * r], out shifted: int32[p, q, r]) {
    temp t: int32[p, q, r];
    mark(x, seen, t);
    rows(t, by_row);
    mark(x, seen, t);
    down(t, by_column);
    weigh(x, weight, t);
    all(t, total);
    mark(x, seen, t);
    upto(t, sums);
    mark(x, seen, t);
    along(t, row_sums);
    weigh(x, weight, t);
    inner(t, inner_sums);
    diagonal(x, kept);
    middle(x, shifted);
}

routine types(in bytes: uint8[m, n], in reals: float64[m, n], in lines: Line[m, n],
              out byte_rows: uint8[m], out real_rows: float64[m], out line_rows: Line[m],
              out byte_sums: uint8[m, n], out real_sums: float64[m, n], out line_sums: Line[m, n]) {
    rows(bytes, byte_rows);
    rows(reals, real_rows);
    composed(lines, line_rows);
    upto(bytes, byte_sums);
    upto(reals, real_sums);
    composing(lines, line_sums);
}
"""
LINE = np.dtype([("scale", "u4"), ("shift", "u4"), ("steps", "u2")], align=True)
# A target, and whether it runs under its sanitizer.
WAYS = [("cuda", True), ("opencl", False), ("cpu", False), *slow(("pycuda", False), ("opencl", True))]


@functools.cache
def runner(target, sanitize):
    if target in ("opencl", "pycuda"):
        need(target)
    if target == "opencl" and sanitize:
        need("oclgrind")
    return Runner(parsed(MODEL), target, sanitize=sanitize)


@pytest.mark.parametrize(("target", "sanitize"), WAYS)
def test_indices_and_fused_maps(target, sanitize):
    shapes = [(1, 1, 1), (5, 7, 3), (1301, 7, 1), (3, 2, 37), (7, 3, 513), (1, 3, 4099), (2, 0, 3), (2, 3, 0)]
    for shape in shapes:
        random = np.random.default_rng(0)
        x, weight = (random.integers(-99, 99, own, np.int32) for own in (shape, (shape[1], 1)))
        i, j, k = np.indices(shape)
        marked = x + 10007 * i + 101 * j + k
        expected = {
            "seen": np.full(shape, 4),
            "by_row": marked.sum(2),
            "by_column": marked.sum(0),
            "total": (x * weight).sum(),
            "sums": marked.cumsum().reshape(shape),
            "row_sums": marked.cumsum(2) - marked,
            "inner_sums": (x * weight).cumsum(1),
            "kept": x[(i + j + k) % 3 == 0],
            "shifted": x + j,
        }
        found = runner(target, sanitize)("indexed", x=x, weight=weight, seen=np.zeros(shape, np.int32))
        for name, array in expected.items():
            np.testing.assert_array_equal(found[name], array.astype(np.int32), f"{name} at {shape}")


def composed(lines):
    """Of none, of the first, of the first two ..."""
    results = [(1, 0, 0)]
    for scale, shift, steps in lines.tolist():
        before = results[-1]
        results.append((scale * before[0] % 2**32, (scale * before[1] + shift) % 2**32, before[2] + steps))
    return results


@pytest.mark.parametrize(("target", "sanitize"), WAYS)
def test_rows_of_narrow_wide_and_ordered_types(target, sanitize):
    for shape in ((2051, 2), (300, 17), (41, 129), (5, 512), (5, 1024), (4, 1025), (2, 17_001)):
        random = np.random.default_rng(1)
        small = random.integers(0, 256, shape, np.uint8)
        reals = random.integers(-(2**35), 2**35, shape).astype(np.float64)  # so that every sum is exact
        lines = np.ones(shape, LINE)
        lines["scale"], lines["shift"] = random.integers(0, 2**32, (2, *shape), np.uint32) | 1
        found = runner(target, sanitize)("types", bytes=small, reals=reals, lines=lines)
        assert np.array_equal(found["byte_rows"], small.sum(1, np.uint8)), shape
        assert np.array_equal(found["real_rows"], reals.sum(1)), shape
        assert found["line_rows"].tolist() == [composed(row)[-1] for row in lines], shape
        assert np.array_equal(found["byte_sums"].ravel(), small.cumsum(dtype=np.uint8)), shape
        assert np.array_equal(found["real_sums"].ravel(), reals.cumsum()), shape
        assert found["line_sums"].ravel().tolist() == composed(lines.ravel())[:-1], shape


@pytest.mark.parametrize("target", ["cuda", "opencl", "cpu"])
def test_equal_rows_have_equal_sums_wherever_they_start(target):
    for length in (7, 101, 2049):
        row = np.random.default_rng(2).standard_normal(length)
        reals = np.tile(row, (9, 1))
        given = {"bytes": np.ones(reals.shape, np.uint8), "lines": np.ones(reals.shape, LINE)}
        (only,) = set(runner(target, target == "cuda")("types", reals=reals, **given)["real_rows"])
        assert only == pytest.approx(math.fsum(row), abs=1e-12)


def run_with_runtime(folder, source, watch):
    generate(load(example_path("prefix_sum")), "cuda", folder)
    (folder / "test.cu").write_text(f'#include <cstdio>\n#include "mdd/scan.cuh"\n{source}')
    return shell(build_program([folder / "test.cu"], [], watch)).stdout


def test_quotients_are_exact_up_to_63_bits(tmp_path):
    extents = sorted({2**bits + step for bits in range(1, 63) for step in (-1, 0, 1)} | {1000, 2**63 - 1})
    source = """
__global__ void divide(long long extent, mdd::Divisor by) {
    const long long most = ~0ULL >> 1, last = most / extent * extent;
    for (const long long n : {0LL, extent - 1, extent, last - 1, last, most, most / 3}) {
        if (mdd::quotient(n, by) != n / extent) printf("wrong: %lld / %lld\\n", n, extent);
    }
}
int main() {
    for (const long long extent : {EXTENTS}) {
        const mdd::Divisor by = mdd::divisor(extent);
        divide<<<1, 1>>>(extent, by);
        cudaDeviceSynchronize();
        printf("[%llu, %llu]\\n", by.multiplier, by.shift);
    }
}""".replace("EXTENTS", ", ".join(f"{extent}LL" for extent in extents))
    said = run_with_runtime(tmp_path, source, Watch())
    assert said.splitlines() == [str(list(map(int, divisor(extent)))) for extent in extents]


def test_look_back_keeps_the_order_over_three_levels(tmp_path):
    """Each warp's total is a range of numbers, and two combine only if they meet."""
    source = """
struct Range { int begin, end; };
constexpr int tiles = 2117;
__managed__ mdd::Mail mailboxes[1 + (tiles + tiles / 31) * 2];
__managed__ int right;
__global__ void look() {
    const auto join = [](Range a, Range b) {
        if (a.begin == a.end || b.begin == b.end) return a.begin == a.end ? b : a;
        return a.end == b.begin ? Range{a.begin, b.end} : Range{-9, -1};
    };
    const unsigned tile = mdd::take_tile(mailboxes);
    const int warp = tile * mdd::block_warps + threadIdx.x / 32;
    const Range before = mdd::look_back(mailboxes, tile, Range{warp, warp + 1}, Range{0, 0}, join);
    if (before.begin == 0 && before.end == warp) atomicAdd(&right, 1);
}
int main() {
    look<<<tiles, mdd::block_threads>>>();
    cudaDeviceSynchronize();
    printf("%d\\n", right);
}"""
    assert run_with_runtime(tmp_path, source, Watch(sanitize=True)) == f"{2117 * 256}\n"
