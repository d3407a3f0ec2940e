"""The little of CuPy that benchmarks/gpu/rivals.py uses, on the CPU."""

import ctypes
import subprocess
import tempfile
from types import SimpleNamespace

import numpy as np

square = np.square
random = SimpleNamespace(random=np.random.default_rng(0).random)
_SOURCE = """
#define __global__
struct {{ int x, y, z; }} blockIdx, threadIdx;
{code}
extern "C" void launch(int gx, int gy, int gz, int bx, int by, int, float *u, float *next, int n) {{
    for (int b = 0; b < gx * gy * gz; ++b) for (int t = 0; t < bx * by; ++t) {{
        blockIdx = {{b % gx, b / gx % gy, b / gx / gy}}, threadIdx = {{t % bx, t / bx, 0}};
        {name}(u, next, n);
    }}
}}"""


class RawKernel:
    def __init__(self, code, name, options=()):
        with tempfile.TemporaryDirectory() as folder:
            command = ["c++", "-xc++", "-shared", "-fPIC", *options, "-", "-o", f"{folder}/kernel.so"]
            subprocess.run(command, input=_SOURCE.format(code=code, name=name), text=True, check=True)
            self.launch = ctypes.CDLL(f"{folder}/kernel.so").launch

    def __call__(self, grid, block, arguments):
        u, other, n = arguments
        self.launch(*grid, *block, u.ctypes, other.ctypes, int(n))
