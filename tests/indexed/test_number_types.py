"""Halves as keys, and halves, complex numbers and vectors as values."""

import numpy as np
import pytest

from support.running import Runner, generate, parsed
from support.tools import need, nvcc

MODEL = """model numbers;
sort by_key(inout keys: float16, inout values: complex64);
sort by_truncated(in keys: bfloat16, out order: int32) descending permutation(order);
map truncate(in x: float16, out y: bfloat16) { y = (float)x; }
gather take(in index: int32, in table: float4, out taken: float4) skip_outside;
reduce_by_index add_halves(in index: int32, in values: float16, inout totals: float16);
reduce_by_key add_complex(in keys, in values, out distinct, out totals);
map spread(out x: float4) { x = make_float4(i, 1, 2, 3); }
map first(in x: float4, out y: float32) { y = x.x + x.w; }
routine r(inout keys: float16[n], inout values: complex64[n], in index: int32[n], inout totals: float16[2],
          out order: int32[n], out picked: float32[n], out distinct: float16[9], out sums: complex64[9]) {
    temp short_keys: bfloat16[n];
    temp ones: float16[n] = 1;
    temp table: float4[1];
    temp taken: float4[n];
    truncate(keys, short_keys);
    by_truncated(short_keys, order);
    add_complex(keys, values, distinct, sums);
    by_key(keys, values);
    add_halves(index, ones, totals);
    spread(table);
    take(index, table, taken);
    first(taken, picked);
}
"""


@pytest.mark.slow
def test_on_every_target(any_target):
    if any_target == "pycuda":
        need("ml_dtypes")
    random, n = np.random.default_rng(0), 9001
    keys = random.choice(np.array([-2, -0.0, 0, 0.5, 3, np.inf, np.nan, -np.nan], np.float16), n)
    values, index = (np.arange(n) % 7 + 1j).astype(np.complex64), (np.arange(n) % 9 == 0).astype(np.int32)
    run = Runner(parsed(MODEL), any_target, sanitize=None)
    found = run(keys=keys, values=values, index=index, totals=np.array([4, 3], np.float16))
    order, (distinct, groups) = np.argsort(keys, kind="stable"), np.unique(keys, return_inverse=True)
    assert found["keys"].tobytes() == keys[order].tobytes()
    assert np.array_equal(found["values"], values[order])
    assert np.array_equal(found["order"], np.argsort(-keys, kind="stable"))
    assert found["totals"].tolist() == [8004, 1004]
    assert np.array_equal(found["distinct"], distinct, equal_nan=True)
    assert found["sums"].tolist() == [values[groups == group].sum() for group in range(len(distinct))]
    assert np.array_equal(found["picked"], 3 * (index == 0))


@pytest.mark.slow
def test_the_real_cub_takes_them(tmp_path):
    generate(parsed(MODEL), "cuda", tmp_path)
    nvcc("-DMDD_WITH_CUB", "-c", "kernels.cu", cwd=tmp_path)
