"""The pycuda target as a user imports it."""

import os
import sys

from mdd_gpu.build.programs import prepare
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
from support.running import generate
from support.tools import need, shell

SCRIPT = """
import array
import numpy as np, pytest
from heat2d_gpu import heat2d, mdd

u = np.zeros((3, 4), np.float32)
u[0] = 8
for given in (u, np.asfortranarray(u), u.astype(">f4"), u.tolist(), np.repeat(u, 2, axis=1)[:, ::2]):
    assert heat2d(given, alpha=0.25, steps=1).tolist() == [[8] * 4, [0, 2, 2, 0], [0] * 4]
assert not u[1:].any()
with pytest.raises(TypeError, match="'u' must be float32, not float64"):
    heat2d(np.zeros((3, 3)))
with pytest.raises(ValueError, match="'u' must have rank 2"):
    heat2d(u[0])
with pytest.raises(TypeError, match="'steps' must be an integer"):
    heat2d(u, steps=1.5)
for other in (memoryview(np.zeros((3, 3))), array.array("d", [0.5])):
    with pytest.raises(TypeError, match="must be float32, not float64"):
        heat2d(other)
assert heat2d(memoryview(u), steps=0).tolist() == heat2d(np.ma.array(u), steps=0).tolist() == u.tolist()
masked = np.ma.masked_equal(u, 8)
for lossy, cause in ((masked, "masked"), (list(masked), "masked"), (u * 1j, "real"), ([[1e300]], "hold")):
    with pytest.raises(ValueError, match=cause):
        heat2d(lossy)
with pytest.raises(ValueError, match="'x' is int32, and int32 cannot hold 0.9"):
    mdd.arguments.as_input("x", [1, 0.9], np.int32, 1)
with pytest.raises(TypeError, match="'alpha' must be float32"):
    heat2d(u, alpha=np.complex64(1j))
print("done")
"""


def test_arrays_in_and_out(tmp_path):
    need("pycuda")
    command = prepare(generate(load(example_path("heat2d")), "pycuda"), None, tmp_path)
    done = shell(sys.executable, "-c", SCRIPT, cwd=tmp_path, env={**os.environ, **command.environment})
    assert done.stdout == "done\n"
