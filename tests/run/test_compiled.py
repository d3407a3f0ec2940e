"""Model.compile: routines in this process, specialised when they are called."""

import os
import sys

import numpy as np
import pytest

from mdd_gpu import MddError, Model
from mdd_gpu.build import compiling, nvrtc
from mdd_gpu.build.programs import emulated_driver, write_sources
from mdd_gpu.cfront.library import MACROS
from mdd_gpu.run import in_process
from support.models import call, function, launch, loop, map_, model, routine, swap
from support.running import generate
from support.tools import need, shell

X = np.linspace(-3, 5, 1001)


def applying():
    twice = function("twice", "T", "T v", "return 2 * v;", types="T")
    square = function("square", "T", "T v", "return v * v;", types="T")
    apply = map_("apply", "in T x; out T y; T add", "y = f(x) + add;", types="T", takes="T f(T)")
    inner = routine(
        "inner",
        "int64 n; float32 add; input float32 x[n]; output float32 y[n]",
        launch(apply, f=twice, add="add"),
    )
    members = "int64 n; float32 add = 0; inout float32 x[n]; temporary float32 y[n]"
    return Model(
        model(routine("f", members, loop(call(inner, add="add"), swap("x", "y"), count="2")), square)
    )


@pytest.mark.parametrize("target", ["cuda", "opencl", "cpu"])
def test_types_follow_the_arrays_and_functions_are_chosen_by_name_or_text(target):
    need(*["opencl"] * (target == "opencl"))
    f = applying().compile(target=target, device="emulator")
    given = X.copy()
    found = f({"x": given[::-1], "add": 0.1})["x"]
    assert (found.dtype, found.tolist()) == (X.dtype, (2 * (2 * X[::-1] + 0.1) + 0.1).tolist())
    assert (given == X).all()
    found = f({"x": [1, 2, 3]}, types={"x": np.int16}, functions={"f": "square"})["x"]
    assert (found.dtype, found.tolist()) == (np.int16, [1, 16, 81])
    assert f({"x": [1, 2]}, functions={"f": "return v - 10;"})["x"].tolist() == [-19, -18]
    assert f({"x": np.array([1.0])})["x"] == 4  # the first one is still itself
    assert "MDD_OPENCL_DEVICE" not in os.environ


def test_a_choice_is_compiled_once_and_then_comes_from_memory_or_disk(monkeypatch):
    first = Model.example("dot").compile(target="cpu")
    assert first({"x": X, "y": X})["result"] == pytest.approx(X @ X, 1e-14)
    monkeypatch.setattr(compiling, "execute", None)
    assert Model.example("dot").compile(target="cpu")({"x": X, "y": -X})["result"] == pytest.approx(-X @ X)
    monkeypatch.setattr(in_process, "render_to_run", None)
    assert first({"x": X[:2], "y": X[:2]})["result"] == pytest.approx(X[:2] @ X[:2])


@pytest.mark.parametrize(
    ("example", "arguments", "options", "words"),
    [
        ("dot", {"x": X, "y": X.astype("f4")}, {}, "needs one type for T"),
        ("custom_dot", {"x": X, "y": X}, {}, "'x' is float64, but port 'x' is float32"),
        ("dot", {"x": X.astype("f4")}, {}, "input 'y' is not given"),
        ("dot", {"x": [1], "y": [1, 2]}, {}, r"has shape \(2,\), but 'y' is \[n\] with n = 1"),
        ("dot", {"x": X.astype("m8[s]"), "y": [1]}, {}, "the array is timedelta64"),
        ("dot", {}, {"types": {"z": "int8"}}, "no buffer or parameter 'z'"),
        ("dot", {}, {"types": {"x": "real"}}, "unknown type 'real'"),
        ("julia", {}, {"functions": {"nxt": "quadratic"}}, "no function port 'nxt'.*next"),
        ("julia", {}, {"functions": {"next": "cubic"}}, "no function 'cubic'"),
        ("julia", {}, {"functions": {"next": "return w;"}}, "undeclared identifier 'w'"),
    ],
)
def test_bad_choices_are_explained(example, arguments, options, words):
    with pytest.raises(MddError, match=words):
        Model.example(example).compile(target="cpu")(arguments, **options)


def test_an_error_in_the_routine_is_raised():
    fill = map_("fill", "out int32 y; int32 v", "y = v;")
    f = Model(model(routine("f", "int64 d; output int32 y[2]", launch(fill, v="6 / d")))).compile(
        target="cpu"
    )
    assert f({"d": 2})["y"].tolist() == [3, 3]
    with pytest.raises(MddError, match="division by zero"):
        f({"d": 0})


def test_pycuda_gets_its_kernels_from_nvrtc(tmp_path):
    """Over the stand-in driver, which runs the same kernels on the emulator whatever cubin it is given."""
    need("pycuda")
    project = generate(Model.example("dot").application, "pycuda")
    write_sources(project, tmp_path)
    (tmp_path / "libcuda.so.1").symlink_to(emulated_driver(project, tmp_path))
    script = """import mdd_gpu, pycuda.compiler
pycuda.compiler.SourceModule = None
print(mdd_gpu.Model.example("dot").compile(target="pycuda")({"x": [1, 2], "y": [3, 4]})["result"])"""
    done = shell(sys.executable, "-c", script, env={**os.environ, "LD_LIBRARY_PATH": str(tmp_path)})
    assert done.stdout == "11.0\n"


def test_nvrtc_has_every_macro_with_the_value_that_c_gives_it(tmp_path):
    names = [name for name in MACROS if name not in ("NULL", "NAN", "assert(condition)")]
    prints = "".join(f'printf("%zu %La\\n", sizeof({name}), (long double){name});' for name in names)
    includes = "".join(
        f"#include <{each}.h>\n" for each in ("float", "limits", "math", "stdint", "stdio", "stdlib")
    )
    (tmp_path / "m.cpp").write_text(f"{includes}int main() {{ {prints} }}")
    shell("c++", "m.cpp", cwd=tmp_path)
    lines = (line.split() for line in shell(tmp_path / "a.out").stdout.splitlines())
    checks = "".join(
        f"static_assert(sizeof({name}) == {size}" + f" && 1.0 * {name} == {value}" * (value != "inf") + ");"
        for name, (size, value) in zip(names, lines, strict=True)
    )
    result = nvrtc.compile_kernels(f"{includes}{checks} __global__ void k() {{}}".encode(), "sm_90", False)
    assert result.cubin, result.log


def test_errors_cite_the_text_that_was_given():
    text = "model m format 2;\nmap f(in x, out y) { y = x % 2; }\n"
    text += "routine m(in x: int32[n], out y: int32[n]) { f(x, y); }"
    with pytest.raises(MddError, match="untitled:2:"):
        Model.parse(text.replace("x % 2", "z")).compile(target="cpu")
    with pytest.raises(MddError, match="untitled:3:48:"):
        Model.parse(text).compile(target="cpu")({"x": X}, types={"x": "float64", "y": "float64"})


def test_a_size_is_taken_from_an_extent_that_adds_to_it():
    text = """model m format 2; reduce_by_segment r(in o, in v, out t);
    routine m(in offsets: int32[q + 1], in v: int32[n], out t: int32[q]) { r(offsets, v, t); }"""
    given = {"offsets": np.int32([0, 1, 3]), "v": np.int32([1, 2, 4])}
    assert Model.parse(text).compile(target="cpu")(given)["t"].tolist() == [1, 6]
