"""Sort, gather, scatter, histogram and the reductions of groups, against NumPy on every target."""

import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from mdd_gpu.model.loading import load
from mdd_gpu.support.diagnostics import MddError
from support.on_device import DeviceRunner
from support.running import Runner
from support.tools import need, slow

MODEL = Path(__file__).with_name("indexed.mdd")
ITEM = np.dtype([("weight", "f8"), ("tag", "u1")], align=True)
SIZES = (0, 1, 17, 257, 1031)
# Both zeros, NaNs of both signs and of several payloads, infinities and the least number.
SPECIAL = np.array(
    [0, 1 << 31, 0x7FC00000, 0xFFC00000, 0x7FC00001, 0xFFC00002, 0x7F800000, 0xFF800000, 1], np.uint32
).view(np.float32)


@pytest.fixture(
    scope="module",
    params=["cuda", "cpu", *slow(["opencl"], ["cuda plain"], ["cuda device"], ["opencl device"], ["pycuda"])],
)
def run(request):
    target, _, manner = request.param.partition(" ")
    if target in ("pycuda", "opencl"):
        need(target)
    with mock.patch.dict(os.environ, MDD_WITH_CUB="OFF" if manner == "plain" else "AUTO"):
        yield (DeviceRunner if manner == "device" else Runner)(load(MODEL), target, sanitize=None)


@pytest.fixture
def random():
    return np.random.default_rng(1)


def same(found, expected):
    """Bit for bit."""
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    for name in found.dtype.names or [...]:
        assert found[name].tobytes() == expected[name].tobytes(), (found, expected)


def reals(random, *shape):
    keys = random.integers(-40, 40, shape).astype(np.float32) / 7
    return np.where(random.random(shape) < 0.2, random.choice(SPECIAL, shape), keys)


def items(random, *shape):
    made = np.zeros(shape, ITEM)
    made["weight"], made["tag"] = random.random(shape), random.integers(0, 256, shape)
    return made


def total_of(values):
    """As the manual groups a sum: in runs of 32, again and again."""
    while len(values) > 1:
        values = np.array([np.add.accumulate(values[at : at + 32])[-1] for at in range(0, len(values), 32)])
    return values[0] if len(values) else np.zeros(values.shape[1:], values.dtype)


def test_pairs_are_sorted_as_by_numpy(run, random):
    some = [np.full(40, SPECIAL[3]), np.array([2, SPECIAL[3], 1], "f"), np.array([2, np.nan, 1], "f")]
    for keys in [*(reals(random, n) for n in (*SIZES, 40_009)), *some, random.random(99, np.float32)]:
        found = run("sort_pairs", keys=keys, values=np.arange(len(keys), dtype=np.int32))
        for name, order in (
            ("up", np.argsort(keys, kind="stable")),
            ("down", np.argsort(-keys, kind="stable")),
        ):
            same(found[f"{name}_values"], order.astype(np.int32))
            same(found[name], keys[order])


def test_keys_of_other_types(run, random):
    for n in (16, 331):
        real, small = reals(random, n).astype(np.float64), random.integers(-128, 128, n, np.int8)
        large, truths = random.integers(0, 2**64, n, np.uint64), random.random(n) < 0.5
        found = run("sort_types", real=real, signed_=small, unsigned_=large, truths=truths)
        same(found["real"], real[np.argsort(real, kind="stable")])
        same(found["signed_"], np.sort(small)[::-1])
        same(found["unsigned_"], np.sort(large))
        same(found["order"], np.argsort(truths, kind="stable"))


def test_structs_and_rows_follow_their_keys(run, random):
    for n, width in ((0, 3), (101, 3), (33, 0)):
        keys, given, rows = random.integers(-300, 300, n, np.int16), items(random, n), reals(random, n, width)
        found, order = run("sort_many", keys=keys, items=given, rows=rows), np.argsort(keys, kind="stable")
        same(found["order"], order.astype(np.int32))
        same(found["items"], given[order])
        same(found["moved"], rows[order])


def test_each_line_is_sorted_by_itself(run, random):
    for shape in ((0, 5), (5, 0), (7, 1), (13, 11), (3, 67), (2, 256)):
        keys = reals(random, *shape)
        same(run("sort_lines", keys=keys)["order"], np.argsort(keys, kind="stable"))


def test_gather_and_scatter_in_which_the_last_stays(run, random):
    for shape, m in (((0, 3), 0), ((2, 0), 4), ((7, 13), 101), ((3, 2003), 37)):
        index, table, values = random.integers(0, max(m, 1), shape), items(random, m), items(random, *shape)
        found = run("move", index=index, table=table, values=values)
        same(found["taken"], table[index])
        for place, value in zip(index.flat, values.flat, strict=True):
            table[place] = value
        same(found["table"], table)


def test_rows_and_indices_that_are_skipped(run, random):
    for n, m, width in ((5, 0, 2), (0, 3, 2), (61, 43, 3)):
        index, table = random.integers(-5, 60, n, np.int8), reals(random, m, width)
        found, inside = run("move_rows", index=index, table=table), (index >= 0) & (index < m)
        taken, back = np.zeros((n, width), np.float32), np.zeros_like(table)
        taken[inside] = back[index[inside]] = table[index[inside]]
        same(found["taken"], taken)
        same(found["back"], back)


def test_histograms_of_few_bins_and_of_many(run, random):
    for n, m, k in ((0, 3, 0), (1031, 7, 0), (40_009, 4096, 5), (1031, 5003, 4097)):
        bins, more = random.integers(0, m, n, np.int32), random.integers(0, 9, k, np.int32)
        found = run("histograms", bins=bins, more=more, m=m)
        same(found["counts"], np.bincount(bins, minlength=m))
        same(found["more"], more + np.bincount(bins, minlength=m)[:k].astype(np.int32))


def test_sums_by_index_have_the_same_bits_everywhere(run, random):
    for n, m, k in ((0, 0, 0), (0, 3, 2), (257, 300, 290), (5003, 4, 3)):
        index, values = (random.random(n) ** 3 * m).astype(np.int32), random.normal(size=n).astype(np.float32)
        rows, most = (random.integers(-99, 99, (length, 2), np.int32) for length in (n, k))
        found = run("by_index", index=index, values=values, rows=rows, most=most, m=m)
        same(found["totals"], np.array([total_of(values[index == place]) for place in range(m)], np.float32))
        np.maximum.at(most, index[index < k], rows[index < k])
        same(found["most"], most)


def test_sums_by_key(run, random):
    for n in (*SIZES, 9001):
        keys, values = reals(random, n), random.normal(size=n).astype(np.float32)
        found = run("by_keys", keys=keys, values=values, room=90)
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        first = [np.flatnonzero(groups == group)[0] for group in range(len(first))]
        same(found["distinct"], keys[first])
        same(found["totals"], np.array([total_of(values[groups == groups[at]]) for at in first], np.float32))
    with pytest.raises(
        MddError, match="'distinct' of 'add_by' needs a length of 5, but its shape allows 0 to 4"
    ):
        run("by_keys", keys=np.arange(5, dtype="f"), values=np.ones(5, "f"), room=4)


def test_sums_of_segments(run, random):
    edges = [0, 1, 31, 32, 33, 0, 64, 65, 1023, 1024, 1025, 2, 33_000, 5]
    for lengths, before, after in (
        ([], 0, 0),
        ([], 40, 0),
        ([32], 0, 0),
        (edges, 0, 0),
        (edges[::-1], 45, 70),
    ):
        offsets = np.cumsum([before, *lengths])
        values = random.normal(size=(offsets[-1] + after, 2)).astype(np.float32)
        totals = [
            total_of(values[end - length : end]) for length, end in zip(lengths, offsets[1:], strict=True)
        ]
        same(
            run("by_segment", offsets=offsets, values=values)["totals"], np.array(totals, "f").reshape(-1, 2)
        )


def test_what_is_out_of_range_is_an_error_that_names_it(run, random):
    ones = np.ones(3, np.int32)
    for wrong in (-1, 3, 2**32):
        message = (
            f"step 'take': element 1 of 'index' is {wrong}, which is no index of 'table', whose length is 3"
        )
        with pytest.raises(MddError, match=message):
            run("move", index=np.array([[0, wrong]]), table=items(random, 3), values=items(random, 1, 2))
    with pytest.raises(MddError, match=f"step 'second': element 2 of 'index' is {2**64 - 1}, "):
        run("unsigned_index", index=np.array([0, 1, 2**64 - 1], np.uint64), table=ones, values=ones)
    for m in (0, 5, 5000):
        with pytest.raises(MddError, match=f"step 'count': element 0 of 'bins' is {m}, .* 'counts'"):
            run("histograms", bins=ones[:1] * m, more=ones, m=m)
    with pytest.raises(MddError, match="step 'add_at': element 0 of 'index' is 1, "):
        run("by_index", index=ones[:1], values=np.ones(1, "f"), rows=ones[None], most=ones[None], m=1)
    for offsets, words in (
        ([0, 3, 2], "2 of 'offsets' is 2"),
        ([0, 5, 4], "1 of 'offsets' is 5"),
        ([-1], "is -1"),
    ):
        with pytest.raises(MddError, match=f"{words}, but offsets must not fall, and lie from 0 to 4"):
            run("by_segment", offsets=np.array(offsets), values=np.ones((4, 1), "f"))


def test_on_what_a_select_has_kept(run, random):
    table = random.integers(0, 99, 23, np.int32)
    for x in (random.integers(-23, 23, 101, np.int32), np.zeros(5, np.int32)):
        found, kept = run("counted", x=x, table=table), np.sort(x[x > 0])
        same(found["kept"], kept)
        same(found["taken"], table[kept])
        same(found["counts"], np.bincount(kept, minlength=23))


def test_in_a_graph(run, random):
    x, (counts, most) = random.integers(0, 23, 37, np.int32), np.zeros((2, 20), np.int32)
    found = run("in_a_graph", x=x, counts=counts, most=most, steps=35)
    for _ in range(35):
        x = np.sort((x * 5 + np.arange(37, dtype=np.int32)) % 23)
        np.add.at(counts, x[x < 20], 1)
        most[x[x < 20]] = counts[x[x < 20]]
    for name, expected in (("x", x), ("counts", counts), ("most", most)):
        same(found[name], expected)


def test_in_a_pipeline(run, random):
    rows, table = random.integers(0, 23, (5, 41), np.int32), random.integers(0, 99, 23, np.int32)
    same(run("in_a_pipeline", rows=rows, table=table)["results"], table[np.sort(rows)])
    rows[3, 7] = 23
    with pytest.raises(MddError, match="element 40 of 'row' is 23"):
        run("in_a_pipeline", rows=rows, table=table)
