"""What the checks say of a library step that cannot work."""

import pytest

from mdd_gpu import Model
from mdd_gpu.support.diagnostics import MddError

PRODUCT, FFT = "matmul k(in a, in b, out c)", "fft k(in a, out c)"
SPMV = "spmv k(in s, in j, in v, in x, out y)"
MATRIX = "in s: int32[5], in j: int32[9], in v: float32[9]"


@pytest.mark.parametrize(
    ("kernel", "members", "words"),
    [
        (PRODUCT, "in a: float32[2, 3], in b: float32[4, 5], out c: float32[2, 5]", "axis 0 of 'b' is 4"),
        (PRODUCT, "in a: int32[2, 2], in b: int32[2, 2], out c: int32[2, 2]", "real or complex numbers"),
        (PRODUCT, "in a: float32[2], in b: float64[2], out c: float32", "one type for both"),
        (PRODUCT, "in a: float16[2], in b: float16[2], out c: float64", "float16 or float32"),
        (PRODUCT, "in a: float32, in b: float32[2], out c: float32[2]", "use a map"),
        (PRODUCT, "in a: float32[2, 2, 2, 2], in b: float32[2, 2, 2], out c: float32[2]", "same batch"),
        (PRODUCT, "in a: float32[2] memory(constant), in b: float32[2], out c: float32", "constant memory"),
        ("matmul k(in a, out c)", "in a: float32[2], out c: float32", "two in ports"),
        (
            "matmul k(in a: float32[m, n], in b: float32[n, m], out c: float32[m, n])",
            "in a: float32[2, 2], in b: float32[2, 2], out c: float32[2, 2]",
            "it is [m, n], but the matmul needs [m, m]",
        ),
        (FFT, "in a: float32[8], out c: complex64[8]", "is 8, but port 'c' needs 5"),
        (FFT, "in a: float32[8], out c: float32[8]", "the spectrum of float32 is complex64"),
        (FFT, "in a: complex64[5], out c: float32[8]", "only an inverse gives real numbers"),
        (FFT, "in a: float16[8], out c: complex64[5]", "an fft takes float32"),
        (f"{FFT} axes(2)", "in a: complex64[8], out c: complex64[8]", "2 axes, but 'a' has 1"),
        (f"{FFT} axes(4)", "in a: complex64[8], out c: complex64[8]", "1, 2 or 3"),
        (SPMV, f"{MATRIX}, in x: float32[3], out y: float32[5]", "'s' is 5, but port 's' needs 6"),
        (SPMV, f"{MATRIX}, in x: float64[3], out y: float32[4]", "'v' is float32"),
    ],
)
def test_one_mistake_gives_one_message(kernel, members, words):
    names = [member.split()[1].rstrip(":") for member in members.split(", ") if ":" in member]
    found = Model.parse(f"{kernel}; routine r({members}) {{ k({', '.join(names)}); }}").check()
    assert [words in problem.message for problem in found] == [True], found


def test_a_body_is_not_dropped_in_silence():
    with pytest.raises(MddError, match="'fft' takes no body"):
        Model.parse("fft k(inout z) { z = 0; }")


def test_a_shuffle_of_doubles_is_no_mistake_beside_halves():
    body = "x[i] += __shfl_down_sync(~0u, x[i], 1) + h[i];"
    assert (
        Model.parse(f"kernel k(inout x: float64[32], in h: float16[32]) block(32) {{ {body} }}").check() == []
    )
