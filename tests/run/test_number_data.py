"""Halves, complex numbers and vectors on their way in and out."""

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from mdd_gpu.analysis.verifying import first_difference
from mdd_gpu.checks import check
from mdd_gpu.data import formats
from mdd_gpu.data.arrays import describe_array, dtype_of
from mdd_gpu.data.settings import parse_value
from mdd_gpu.ir.types import TYPES
from mdd_gpu.runtime.python import dlpack
from mdd_gpu.ui.data.measures import Summary, difference, field_in, fields_of
from support.running import generate, parsed
from support.texts import diagnostics
from support.tools import need, shell

SHIFT = """model shifts;
struct Ray { kind: int8; phase: complex128; }
map shift(
    inout z: complex64, inout p: float4, out h: float16, out ray: Ray, c: complex64, d: float4, s: float16,
) {
    z += c;
    p += d;
    h = s * p.x;
    ray = {1, z};
}
routine move(
    inout z: complex64[n], inout p: float4[n], out h: float16[n], out rays: Ray[n],
    c: complex64 = complex64(0, 1), d: float4 = 1, s: float16 = 0.5,
) {
    shift(z, p, h, rays, c, d, s);
}
"""
CALLER = r"""
#include <stdio.h>
#include "shifts_gpu_c.h"
int main(void) {
    static __attribute__((aligned(16))) shifts_gpu_float4 p[2] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    static __attribute__((aligned(16))) shifts_gpu_complex64 z[2] = {{1, 2}, {3, 4}};
    static __attribute__((aligned(16))) shifts_gpu_Ray rays[2];
    shifts_gpu_float16 h[2];
    shifts_gpu_context *context;
    shifts_gpu_move_parameters given = shifts_gpu_move_defaults();
    given.n = 2, given.d.w = 10;
    if (shifts_gpu_open(&context, NULL) || shifts_gpu_move_with(context, z, p, h, rays, &given)) return 1;
    printf("%g %g %x %g", z[1].y, p[1].w, h[0].bits, rays[1].phase.x);
    shifts_gpu_close(context);
}
"""


def buffer_of(declaration):
    need(*["ml_dtypes"] * ("bfloat16" in declaration))
    return check(parsed(f"routine r(inout x: {declaration}) {{}}")).require_ok().routines[0].buffers[0]


@pytest.mark.parametrize("ending", ["npy", "csv", "bin"])
@pytest.mark.parametrize("name", ["float16", "bfloat16", "complex64", "complex128", "float3", "uchar2"])
def test_a_file_gives_back_what_was_written(name, ending, tmp_path):
    buffer, row = buffer_of(f"{name}[n]"), TYPES[name]
    lanes = np.random.default_rng(0).normal(size=5 * row.lanes) * 50
    array = (
        lanes.astype(int if name == "uchar2" else float).astype(dtype_of(row.lane or row)).view(dtype_of(row))
    )
    np.save(tmp_path / "result.npy", array)
    formats.write(tmp_path / "result.npy", tmp_path / f"x.{ending}", print)
    found = formats.read(buffer, tmp_path / f"x.{ending}", print)
    assert found.dtype == array.dtype and found.tobytes() == array.tobytes()
    assert not first_difference(found, array, exactly=True)
    assert first_difference(found[::-1], array, exactly=False)


def test_a_table_has_complex_numbers_as_others_write_them(tmp_path):
    (tmp_path / "z.csv").write_text("signal\n (1.5e+00-2.0e+00j)\n3+4i\n-2j\n7\n")
    assert formats.read(buffer_of("complex64[n]"), tmp_path / "z.csv", print).tolist() == [
        1.5 - 2j,
        3 + 4j,
        -2j,
        7,
    ]


def test_a_picture_has_a_channel_for_each_lane(tmp_path):
    pixels = (
        np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8).view(dtype_of(TYPES["uchar4"]))[..., 0]
    )
    np.save(tmp_path / "result.npy", pixels)
    formats.write(tmp_path / "result.npy", tmp_path / "x.png", print)
    assert (formats.read(buffer_of("uchar4[h, w]"), tmp_path / "x.png", print) == pixels).all()
    with pytest.raises(MddError, match="a picture cannot hold complex numbers"):
        formats.check_output(buffer_of("complex64[h, w]"), (3, 5), tmp_path / "x.png")


def test_values_as_text():
    assert parse_value("1e-3-2i", TYPES["complex128"]) == (1e-3, -2)
    assert parse_value("7", TYPES["int3"]) == (7, 7, 7)
    for text, name, cause in [
        ("65520", "float16", "does not fit float16"),
        ("1,2", "float3", "must be 3 numbers"),
        ("1,300", "uchar2", "does not fit uint8"),
        ("1+", "complex64", "not a complex number"),
    ]:
        with pytest.raises(ValueError, match=cause):
            parse_value(text, TYPES[name])
    tenths = np.array([0.1, 3], dtype_of(buffer_of("bfloat16").type))
    assert describe_array("x", "bfloat16", tenths) == "x: bfloat16[2] = [0.1, 3]"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("routine r(c: complex64, out x: float32) { x = c * 2; }", "which only a body can"),
        ("routine r(out z: complex64) { z = 1; }", "'z' is complex64, and only a scalar can be assigned"),
        ("routine r(c: float3 = float2(1, 2)) {}", "is float2, but 'c' is float3"),
        ("routine r(c: float3 = float3(1, 2)) {}", "float3 takes three values"),
        ("routine r(s: float16 = 70000) {}", "70000 does not fit float16"),
        ("routine r(in x: half[2]) {}", "did you mean 'float16'"),
        ("reduce m(in x: complex64, out y: complex64) operator(max);", "max does not combine complex64"),
        ("map m(in z: complex64, out y: complex64) { y += z; }", "reads 'y' before writing it"),
        ("map m(out h: float16) { h = {}; }", "deleted operator '='"),
        ("map m(in z: complex64, out y: float32) { y = z; }", "incompatible type"),
        ("map m(inout v: int2) { v = v * 0.5f; }", "invalid operands"),
        ("routine r(inout h: float16[1]) { task t(inout h) { h[0] = hexp(h[0]); } }", "only on the device"),
    ],
)
def test_mistakes(text, words):
    (error,) = (found for found in diagnostics(parsed(text).application) if found.severity == "error")
    assert words in error.message


def test_opencl_names_what_it_lacks():
    text = "map m(inout h: float16) { h = __hfma(h, h, h); } routine r(inout h: float16[2]) { m(h); }"
    with pytest.raises(MddError, match=r"OpenCL 1\.2 has no counterpart of '__hfma'"):
        generate(parsed(text), "opencl")


def test_a_model_may_have_its_own_things_of_these_names():
    text = """struct complex64 { re: float32; im: float32; }
    function half(x: float32) -> float32 { return x / 2; }
    function polar(z: complex64) -> float32 { return half(z.im); }
    routine r(out x: float32[1] = polar({1, 3})) {}"""
    assert Model.parse(text).run(target="cpu")["x"] == [1.5]


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=pytest.mark.slow)])
def test_a_compiled_model_takes_lanes_as_a_last_axis(target):
    call, p = Model.parse(SHIFT).compile(target=target), np.arange(8, dtype=np.float32).reshape(2, 4)
    arguments = {"z": [1j, 2], "p": p, "c": 1 - 1j, "d": (1, 2, 3, 4), "s": 0.1}
    for _ in range(2):
        found = call(arguments, out={"p": (moved := np.empty_like(p))})
        assert found["z"].tolist() == found["rays"]["phase"].tolist() == [1, 3 - 1j]
        assert (moved == p + np.arange(1, 5)).all()
        assert (found["h"] == (np.float16(0.1) * moved[:, 0]).astype(np.float16)).all()
    if target == "cuda":
        on_device = call(call.to_device(arguments))["p"]
        shared = dlpack.memory_of(on_device, None)
        assert (shared.shape, shared.dtype) == (p.shape, p.dtype)
        assert (
            call({**arguments, "p": on_device.with_elements(p.dtype, p.shape)})["p"].get()["w"] == [11, 15]
        ).all()


def test_bfloat16_passes_through_dlpack():
    array = np.arange(4).astype(dtype_of(buffer_of("bfloat16").type))

    class Foreign:
        def __dlpack__(self, **_):
            return dlpack.capsule_of(
                dlpack.Memory(array.ctypes.data, (4,), array.dtype, None, False, array), 0, None
            )

    found = dlpack.memory_of(Foreign(), None).as_array()
    assert found.dtype == array.dtype and found.tolist() == [0, 1, 2, 3]


def test_from_c(tmp_path):
    need("gcc", "g++")
    generate(parsed(SHIFT), "cpu", tmp_path)
    (tmp_path / "caller.c").write_text(CALLER)
    shell("gcc", "-std=c99", "-Wall", "-Werror", "-c", "caller.c", cwd=tmp_path)
    warnings = ("-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas")
    shell("g++", "-std=c++17", *warnings, "caller.o", "kernels.cpp", "routines.cpp", cwd=tmp_path)
    assert shell(tmp_path / "a.out").stdout == "5 18 3c00 3"


def test_the_viewer_shows_parts_of_complex_numbers_and_values_of_bfloat16():
    z = np.array([3 + 4j, -1], np.complex64)
    assert [field_in(z, field).tolist() for field in fields_of(z.dtype)][::2] == [[5, 1], [3, -1]]
    assert difference(z, z.conj()).tolist() == [8j, 0]
    values = np.array([1.5, np.nan, -2], dtype_of(buffer_of("bfloat16").type))
    assert Summary.of(field_in(values, ())).words == "-2 to 1.5, mean -0.25, 1 NaN"
