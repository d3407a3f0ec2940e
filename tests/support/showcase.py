"""Models that between them use every feature."""

import numpy as np

from mdd_gpu.ir.types import SCALARS
from support.models import (
    branch,
    call,
    document,
    function,
    kernel,
    launch,
    loop,
    model,
    routine,
    struct,
    swap,
    task,
)


def particles():
    move = kernel(
        "move",
        "inout Particle ps[n]; in Point wind",
        "ps[i].at = shifted(ps[i].at, *wind);\nps[i].trail[1][2] = ps[i].tag + is_even(i);",
    )
    return model(
        struct("Particle", "uint8 tag; Point at; int16 trail[2, 3]"),
        struct("Point", "float32 x; float64 y"),
        function("shifted", "Point", "Point p; Point by", "return {p.x + by.x, p.y + by.y};"),
        function("is_even", "bool", "int64 k", "return k == 0 || is_odd(k - 1);"),
        function("is_odd", "bool", "int64 k", "return k != 0 && is_even(k - 1);"),
        function("negate", "", "write Point p", "p->x = -p->x;"),
        routine(
            "f",
            "int64 n; inout Particle ps[n] @pinned; temporary Point wind = {0.5f, 2.0}",
            launch(move),
            task("flip", "inout Particle ps[n]", "negate(&ps[0].at);"),
        ),
    )


def every_scalar():
    ports = "; ".join(f"out {name} o_{name}; {name} p_{name}" for name in SCALARS)
    members = "; ".join(
        f"output {name} o_{name}; output {name} h_{name}; {name} p_{name}" for name in SCALARS
    )
    store = kernel("store", ports, "\n".join(f"*o_{name} = p_{name};" for name in SCALARS))
    on_host = task(
        "keep",
        "; ".join(f"out {name} h_{name}" for name in SCALARS),
        "\n".join(f"*h_{name} = p_{name};" for name in SCALARS),
    )
    return model(
        routine("f", members, launch(store, **{f"p_{name}": f"p_{name}" for name in SCALARS}), on_host)
    )


EXPRESSIONS = {
    "a / b": -3,
    "a % b": -1,
    "a / 2 + a % 2": -4,
    "ceil_div(a, b) * 10 + ceil_div(-a, b)": -26,
    "big * big": 4e18,
    "u - 5 < 0 ? 1 : 2": 1,
    "(b ? 1 : 2.5) / 2": 0.5,
    "(b ? 2000000000 : 1) * 4": 8e9,
    "max(b, 0.5) / 4": 0.5,
    "min(a, u) - abs(a)": -14,
    "a - (b - u) - -a": -13,
    "h * h": float(np.float32(0.1)) ** 2,
    "sqrt(b * 8) / b": 2,
    "!a || b > 1 && !(u == 3) ? 1 : 0": 0,
    "(a < b) == (b < u) ? 1 : 0": 1,
    "1.0 / (b - 2) > 1e300 ? 1 : 0": 1,
    "seen / 2": 20,
}


def arithmetic():
    put = kernel("put", "inout float64 r[n]; int32 at; float64 value", "r[at] = value;", range="1")
    members = (
        "int32 a = -7; int8 b = 2; uint32 u = 3; int32 big = 2000000000; float32 h = 0.1; "
        f"temporary uint8 seen = 41; output float64 r[{len(EXPRESSIONS)}] = 0"
    )
    return model(
        routine("f", members, *(launch(put, at=at, value=text) for at, text in enumerate(EXPRESSIONS)))
    )


def filters():
    weigh = kernel(
        "weigh", "in float32 w[taps]; in float32 x[n]; out float32 y[n]", "y[i] = x[i] * w[i % taps];"
    )
    inner = routine(
        "inner",
        "int64 n; input float32 w[2] @constant; input float32 x[n]; output float32 y[n]",
        launch(weigh),
    )
    return model(
        routine(
            "f",
            "int64 n; input float32 x[n]; output float32 y[n]; temporary float32 t[n]; "
            "temporary float32 w[3] @constant = i + 1; temporary float32 plain[2] = 10 + i",
            launch(weigh, y="t"),
            launch(weigh, w="plain", x="t"),
            call(inner, w="plain", x="y", y="t"),
            swap("t", "y"),
        )
    )


def shared_arrays():
    reverse = kernel(
        "reverse",
        "out float64 y[64]; int32 k; shared uint8 small[k]; "
        "shared float64 wide[max(k, 64)]; shared int16 mid[2, k]",
        "#define LAST 63\nsmall[i] = i; wide[i] = i + 0.5; mid[k + i] = 1000;\n__syncthreads();\n"
        "y[i] = small[LAST - i] + wide[LAST - i] + mid[k + LAST - i];",
        block="64",
    )
    other = kernel("other", "out int32 z", "const int LAST = 1;\n*z = LAST;")
    return model(routine("f", "int32 k = 65; output float64 y[64]", launch(reverse, k="k")), other)


def tall_grids():
    where = kernel(
        "where",
        "out int64 at[nz, ny, nx]",
        "at[(z * ny + y) * nx + x] = 1LL * (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;",
        indices="z, y, x",
        block="1, 1, 1",
    )
    return model(routine("f", "int64 nz; int64 ny; int64 nx; output int64 at[nz, ny, nx]", launch(where)))


def control():
    halve = kernel("halve", "inout int32 left", "*left /= 2;")
    note = "log[*used] = VALUE;\n++*used;"

    def noting(name, value):
        return task(
            name, "inout int64 log[size]; inout int64 used; in int32 left", note.replace("VALUE", value)
        )

    return model(
        routine(
            "f",
            "int32 start = 9; temporary int32 left = start; temporary int64 used = 0; "
            "output int64 log[12] = -1",
            loop(launch(halve), noting("a", "*left"), count="left / 4"),
            loop(launch(halve), noting("b", "100 + turn"), condition="left", counter="turn"),
            loop(
                loop(
                    branch("outer == inner", [noting("c", "200 + outer")], [noting("d", "300")]),
                    count="2",
                    counter="inner",
                ),
                count="2",
                counter="outer",
            ),
            loop(count="-1"),
            branch("start", []),
        )
    )


def with_host_sources(folder):
    (folder / "lib").mkdir()
    (folder / "lib/mine.h").write_text("#include <stddef.h>\nint triple(int value);\n")
    (folder / "lib/mine.c").write_text('#include "mine.h"\nint triple(int new) { return 3 * new; }\n')
    use = task("use", "out int32 r", "*r = triple(min(14, 20));")
    return document(
        model(routine("f", "output int32 r", use), hostSources=["lib/mine.h", "lib/mine.c"]),
        folder / "m.mddgpu",
    )


def awkward_names():
    """Keywords, macros and library functions of all three languages, and the generator's own names."""
    doc = 'ends in a backslash \\\n*/ """ {{ x }} ${y} ??/\n// mdd:end\nmdd:end\n#error no \\'
    first = kernel(
        "exp",
        "in float32 lambda[block]; out float32 grid[block]; float32 part; int32 first_block_y; int32 range",
        "grid[j] = exp(0.0f) * lambda[j] + part + first_block_y + range;",
        range="1, block",
        doc=doc,
    )
    second = kernel("class", "inout float32 self[np]; shared float32 shared_memory[np]", "self[i] += 1;")
    inner = routine("sqrt", "int64 None; inout float32 EOF[None]", launch(second, self="EOF"))
    main = routine(
        "main",
        "int64 step = 2; float32 program = 1; int32 min = 1; input float32 new[step] = sqrt(4.0f); "
        "output float32 d_new[step]; temporary float32 launch_exp[step]; temporary float32 mdd[step] = 0",
        loop(
            launch(
                first,
                **{"lambda": "new"},
                grid="launch_exp",
                part="program",
                first_block_y="min(min, 9)",
                range=3,
            ),
            count="1",
            doc=doc,
        ),
        swap("launch_exp", "d_new"),
        call(inner, EOF="d_new"),
        task(
            "printf",
            "inout float32 d_new[step]; in float32 x[step]",
            'printf("%s", "");\nd_new[0] += x[0];',
            x="mdd",
        ),
        task("2 é*/", ""),
    )
    main.doc = main.buffers[0].doc = doc
    return model(main, struct("Path", "int32 def"), name="../math coding: no \\", doc=doc)


def mixed_math():
    body = """y[i] = fmax(x[max(i - 1, 0)], 0) + sqrt(n) + fmin(x[i], 1.0) + root(i) + sqrt(x[0] * x[0]);
#if __CUDA_ARCH__ >= 600
y[i] += 100;
#endif"""
    clamp = task("clamp", "inout int64 c", "*c = min(*c, n) + first(c) + max(*c, 0);")
    members = "int64 n = 4; input float32 x[n] = i - 1; output float32 y[n]; output int64 c = 9"
    return model(
        function("root", "float64", "int64 k", "return sqrt(k * k) + pow(2.0f, 0);"),
        function("first", "int64", "read int64 p", "return *p;"),
        routine("f", members, launch(kernel("mix", "in float32 x[n]; out float32 y[n]", body)), clamp),
    )


def skeletons():
    empty = kernel(
        "empty", "in float32 x[m, n]; out float32 y[m, n]; int32 k; shared float32 tile[4]", "// later"
    )
    return model(
        function("helper", "float32", "float32 a; read int32 b", ""),
        kernel("bare", ""),
        kernel("unguarded", "in float32 x[n]", guard=False),
        routine(
            "f",
            "int64 n = 2; bool unused = true; input float32 x[n, n] = 1; output float32 y[n, n]",
            launch(empty, k=1),
            task("later", "in float32 y[n, n]"),
        ),
        routine("nothing", "int64 n; input float32 x[n]"),
    )


SHOWCASE = [
    particles,
    every_scalar,
    arithmetic,
    filters,
    shared_arrays,
    tall_grids,
    control,
    awkward_names,
    mixed_math,
    skeletons,
]
