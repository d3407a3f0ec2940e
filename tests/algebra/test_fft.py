"""Fourier transforms against NumPy, with the libraries and with the plain kernels."""

import numpy as np
import pytest

from support.running import Runner, parsed

MODEL = """
fft forward(in x, out y);
fft real(in x, out y) axes(2) norm(ortho);
fft back(in x, out y) axes(3) inverse;
fft undo(inout x) inverse;

routine lines(in x: complex64[rows, n], out y: complex64[rows, n]) { forward(x, y); }
routine plane(in x: float32[ny, nx], out y: complex64[ny, nx / 2 + 1]) { real(x, y); }
routine volumes(in x: complex128[s, nz, ny, nx / 2 + 1], out y: float64[s, nz, ny, nx],
                out kept: complex128[s, nz, ny, nx / 2 + 1]) {
    back(x, y);
    keep(x, kept);
}
routine in_place(inout x: complex64[n]) { undo(x); }

map keep(in x, out y) { y = x; }
"""


def draw(random, of, *shape):
    real, imaginary = random.standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(of).kind == "c" else real).astype(of)


def assert_close(found, expected):
    """Within a few roundings of the typical value."""
    assert found.shape == expected.shape
    typical = np.sqrt(np.mean(abs(expected) ** 2)) if expected.size else 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=40 * np.finfo(found.dtype).eps * typical)


def test_transforms_match_numpy(way):
    run, random = Runner(parsed(MODEL), way, sanitize=way.endswith("cuda")), np.random.default_rng(0)
    for rows, n in [(3, 840), (19, 67), (17, 2 * 11 * 13), (1, 1), (0, 4)]:
        x = draw(random, "c8", rows, n)
        assert_close(run("lines", x=x)["y"], np.fft.fft(x.astype("c16")))
    assert run("lines", x=draw(random, "c8", 2, 0))["y"].shape == (2, 0)
    x = draw(random, "f4", 11, 18)
    assert_close(run("plane", x=x)["y"], np.fft.rfft2(x.astype("f8"), norm="ortho"))
    assert run("plane", x=draw(random, "f4", 2, 0))["y"].tolist() == [[0], [0]]
    for shape in [(2, 3, 4, 6), (1, 2, 11, 5)]:  # the spectra are not those of any real numbers
        x = draw(random, "c16", *shape[:3], shape[3] // 2 + 1)
        found = run("volumes", x=x, nx=shape[3])
        assert_close(found["y"], np.fft.irfftn(x, shape[1:], (1, 2, 3)))
        np.testing.assert_array_equal(found["kept"], x)
    for nx in (2, 8, 11):  # what NumPy ignores has no effect, whatever it is
        x = draw(random, "c16", 1, 1, 1, nx // 2 + 1)
        x.imag[..., 0] = 1e30
        assert_close(run("volumes", x=x, nx=nx)["y"], np.fft.irfft(x, nx))
    x = draw(random, "c8", 257)
    assert_close(run("in_place", x=x)["x"], np.fft.ifft(x.astype("c16")))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_random_transforms_match_numpy(way, seed):
    random, lines, cases = np.random.default_rng(seed), [], []
    for number, name in enumerate(["fftn", "ifftn", "rfftn", "irfftn"] * 3):
        real, complex_ = [("float32", "complex64"), ("float64", "complex128")][random.integers(2)]
        count, norm = number // 4 + 1, random.choice(["backward", "ortho", "forward"])
        axes = [f"n{axis}" for axis in range(count + random.integers(3))]
        values = f"{real if 'r' in name else complex_}[{', '.join(axes)}]"
        spectrum = f"{complex_}[{', '.join(axes)}{' / 2 + 1' if 'r' in name else ''}]"
        x, y = (spectrum, values) if name[0] == "i" else (values, spectrum)
        lines += [
            f"fft f{number}(in x, out y) axes({count}) norm({norm}) {'inverse' * (name[0] == 'i')};",
            f"routine r{number}(in x: {x}, out y: {y}) {{ f{number}(x, y); }}",
        ]
        cases.append((name, x.partition("[")[0], count, axes, norm))
    run = Runner(parsed("\n".join(lines)), way, sanitize=way.endswith("cuda"))
    for number, (name, of, count, axes, norm) in list(enumerate(cases)) * 2:
        lengths = [[1, 2, 49, 61, 64, 211, 360, 1009], [1, 2, 9, 13, 16, 67], [1, 2, 3, 8, 11]][count - 1]
        shape = [*random.integers(1, 4, len(axes) - count), *random.choice(lengths, count)]
        x = draw(random, of, *shape[:-1], shape[-1] // 2 + 1 if name == "irfftn" else shape[-1])
        wide = x.astype("f8" if name == "rfftn" else "c16")
        expected = getattr(np.fft, name)(wide, shape[-count:], range(-count, 0), norm)
        assert_close(run(f"r{number}", x=x, **{axes[-1]: shape[-1]})["y"], expected)
