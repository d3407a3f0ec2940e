"""What `check` finds in subscripts, and which out ports it proves to be written in full."""

import subprocess
import sys

import pytest

from mdd_gpu.checks import check
from mdd_gpu.ir import program as ir
from support.models import (
    branch,
    document,
    function,
    kernel,
    launch,
    map_,
    model,
    pipeline,
    problems,
    routine,
    source_task,
    stencil,
    struct,
    task,
)

LINE = "in float32 x[n]; inout float32 y[n]; inout float32 total; int64 m"
GRID = "in float32 x[ny, nx]; inout float32 y[ny, nx]"
SHARED = f"{LINE}; shared float32 s[256]"
STRIDE = "for (long long j = i; j < n; j += gridDim.x * blockDim.x)"


def line(body, members=LINE, **features):
    return kernel("k", members, body, **features)


def grid(body, **features):
    return kernel("k", GRID, body, **features)


def block(body):
    return line(f"const int t = threadIdx.x;\n{body}", SHARED, guard=False)


def on_host(body):
    return routine("f", "int64 n; inout float32 y[n]", task("t", "inout float32 y[n]", body))


def whole(body):
    return map_("k", "in float32 x[n]; out float32 y[n]", body, whole="x")


# fmt: off
FAULTS = [
    (line, "y[i] = x[i + 1] - x[i];", "out-of-bounds",
     "with n = 4, thread i = 3 reads x[4], but 'x' has 4 elements"),
    (line, "y[i] = x[i - 1];", "out-of-bounds", "thread i = 0 reads x[-1]"),
    (line, "y[i] = x[n - i];", "out-of-bounds", "thread i = 0 reads x[4]"),
    (line, "y[i] = x[2 * i];", "out-of-bounds", "thread i = 2 reads x[4]"),
    (line, "if (i == 0) return;\nconst int k = i + 1;\ny[i] = x[k];", "out-of-bounds", "line 3"),
    (line, "y[i] = i < n ? x[i + 1] : x[0];", "out-of-bounds", "x[4]"),
    (line, "if (i > 0 && x[i + 1] > 0) y[i] = 0;", "out-of-bounds", "x[4]"),
    (line, "for (int k = 0; k <= n; ++k) y[i] += x[k];", "out-of-bounds", "reads x[4] at k = 4"),
    (line, "for (int k = n; k > 0; k--) y[i] += x[k];", "out-of-bounds", "at k = 4"),
    (line, "const float *p = x + i;\ny[i] = p[1];", "out-of-bounds", "line 2"),
    (line, "y[i] = x[blockIdx.x * blockDim.x + threadIdx.x + 1];", "out-of-bounds", "x[4]"),
    (line, "total[i] = x[i];", "out-of-bounds", "writes total[1], but 'total' is a single value"),
    (line, "float a[8];\nfor (int k = 0; k <= 8; ++k) a[k] = k;\ny[i] = a[1];", "out-of-bounds", "a[8]"),
    (line, "float a[2][3] = {};\ny[i] = a[1][3];", "out-of-bounds", "element 6 of 'a'"),
    (lambda body: line(body, range="256"), f"{STRIDE} y[j] = x[j + 1];", "out-of-bounds", "at j = 3"),
    (grid, "y[i * nx + j] = x[(i + 1) * nx + j];", "out-of-bounds", "thread i = 3, j = 0 reads x[16]"),
    (grid, "y[i * nx + j] = x[i * nx + j + 1];", "out-of-bounds", "thread i = 3, j = 3 reads x[16]"),
    (grid, "y[i * nx + j] = x[i * nx + j - 1];", "out-of-bounds", "reads x[-1]"),
    (block, "s[t + 1] = 0;", "out-of-bounds", "writes s[256]"),
    (whole, "y = x[i + 1];", "out-of-bounds", "element i = 3 reads x[4]"),
    (on_host, "for (size_t k = 1; k <= size_t(n); ++k) y[k] = 0;", "out-of-bounds", "it writes y[4]"),
    (lambda body: function("f", "float32", "", body),
     "float a[2] = {};\nint k = 2;\nreturn a[k];", "out-of-bounds", "a[2]"),
    (lambda body: stencil("k", "inout float32 u[n]; in float32 w[3]", body, whole="w"),
     "for (int d = -1; d <= 1; ++d) u_next += w[d] * u(d);", "out-of-bounds", "w[-1]"),
    (line, "*total += x[i];", "race", "thread i = 0 changes 'total' and thread i = 1 changes 'total'"),
    (line, "*total = x[i];", "race", "'total'"),
    (line, "y[i / 2] = x[i];", "race", "thread i = 0 writes y[0] and thread i = 1 writes y[0]"),
    (line, "if (i + 1 < n) y[i] = y[i + 1];", "race",
     "thread i = 1 writes y[1] and thread i = 0 reads y[1]"),
    (line, "y[i] = y[n - 1 - i];", "race", "reads y["),
    (line, "if (i == 0) *total = 0;\natomicAdd(total, x[i]);", "race",
     "atomically changes 'total' on line 2"),
    (line, "for (int k = 0; k < n; ++k) y[k] += x[i];", "race", "y[0]"),
    (lambda body: line(body, range="256"), f"{STRIDE} *total += x[j];", "race", "'total'"),
    (grid, "y[i * nx] += x[i * nx + j];", "race", "y[0]"),
    (grid, "if (i > 0) y[i * nx + j] = y[(i - 1) * nx + j];", "race", "reads y[4]"),
    (block, "s[t] = t;\nif (i < n) y[i] = s[255 - t];", "race", "no __syncthreads()"),
    (block, "s[t] = t;\n__syncthreads();\nfor (int h = 128; h > 0; h /= 2) if (t < h) s[t] += s[t + h];",
     "race", "s["),
    (line, "int c = 0;\natomicAdd(&c, 1);\ny[i] = c;", "wrong-memory", "'c' is a local variable"),
    (line, "float a[2] = {};\natomicCAS((int *)(a + 1), 0, 1);", "wrong-memory", "'a' is a local"),
    (whole, "y = 0;\natomicAdd(&y, 1.0f);", "wrong-memory", "one element"),
    (block, "s[t] = 0;\nif (i < n) y[i] = __ldg(&s[t]);", "wrong-memory", "in shared memory"),
    (line, "y[i] = __ldg(y + i) + 1;", "wrong-memory", "which the kernel writes"),
]

SOUND = [
    (line, "y[i] = i + 1 < n ? x[i + 1] : x[i];"),
    (line, "if (i == n - 1) return;\ny[i] = x[i + 1];"),
    (line, "if (i == 0 || x[i - 1] > 0) y[i] = 0;"),
    (line, "y[i] = x[min(i + 1, n - 1)] + x[max(i - 1, 0)] + x[(i + 1) % n];"),
    (line, "long long k = i + 1;\nif (k == n) k = 0;\ny[i] = x[k];"),
    (line, "long long k = i + 1;\nwhile (k >= n) k -= n;\ny[i] = x[k];"),
    (line, "long long k = i + 1;\nlong long *p = &k;\n*p -= 1;\ny[i] = x[k];"),
    (line, "long long k = i + 1;\nauto back = [&] { --k; };\nback();\ny[i] = x[k];"),
    (line, "long long k = i + 1;\n(x[i] > 0 ? k : k) -= 1;\ny[i] = x[k];"),
    (line, "if (i == n - 1) goto done;\ny[i] = x[i + 1];\ndone:;"),
    (line, "switch (i) { case 0: break; default: y[i] = x[i - 1]; }"),
    (line, "for (int k = 0; k <= n; ++k) { if (k == n) break; y[i] += x[k]; }"),
    (line, "for (int k = -1; k <= 1; ++k) { if (i + k < 0 || i + k >= n) continue; y[i] += x[i + k]; }"),
    (line, "for (int k = 0; k <= n && x[k] != 0; ++k) y[i] += x[k];"),
    (line, "if (size_t(i - 1) < size_t(n)) y[i] = x[i - 1];"),
    (line, "const unsigned k = i - 1;\ny[i] = x[k + 1u];"),
    (line, "const unsigned char k = i + 256;\ny[i] = x[k];"),
    (line, "y[i] = x[i + m] + x[3] + sizeof x[n];"),
    (line, "if (x[i] > 0) y[i] = x[i + 1];"),
    (line, "float a[3] = {};\nfor (int k = 0; k < n; ++k) a[k] = x[k];\ny[i] = a[0];"),
    (line, "float a[2][3] = {};\nfloat *p = a[0];\ny[i] = p[5];"),
    (line, "const float *end = &x[n];\ny[i] = end[-1];"),
    (line, "y[i] = ((const char *)x)[4 * i + 3];"),
    (line, "atomicAdd(total, x[i]);"),
    (line, "*total = 1;\ny[i / 2] = x[i / 2];"),
    (line, "if (x[i] == 7) *total = i;"),
    (line, "if (i % 2 == 0) y[i / 2] = x[i];"),
    (line, "if (i % 2 && i + 1 < n) y[i] = y[i - 1] + y[i + 1];"),
    (line, "if (i < n / 2) { const float t = y[i]; y[i] = y[n - 1 - i]; y[n - 1 - i] = t; }"),
    (line, "if (threadIdx.x == 0) *total = x[i];"),
    (line, "while (atomicCAS((int *)y, 0, 1)) {}\n*total += x[i];\natomicExch((int *)y, 0);"),
    (line, "y[i] = __ldg(&x[i]);"),
    (lambda body: line(body, range="1"), "*total += x[i];"),
    (grid, "if (i + 1 < ny) y[i * nx + j] = x[i * nx + j + 1];"),
    (grid, "y[j * ny + i] = x[i * nx + j];"),
    (block, "s[t] = t;\n__syncthreads();\nif (i < n) y[i] = s[255 - t];"),
    (block, "s[t] = t;\nfor (int h = 128; h > 0; h /= 2) { __syncthreads(); if (t < h) s[t] += s[t + h]; }"),
    (block, "for (int k = 0; k < 256; ++k) { if (t == k) s[0] = t; __syncthreads(); }"),
    (block, "s[t] = 0;\nif (threadIdx.x - 1 < 255) atomicAdd(&s[threadIdx.x - 1 + 1], 1.0f);"),
    (block, "if (i < n) y[i] = 1;\n__syncthreads();\nif (i < n && t > 0) atomicAdd(total, y[i - 1]);"),
    (on_host, 'if (n > 0) mdd_fail("no");\ny[n] = 0;'),
]
# fmt: on


@pytest.mark.parametrize(("make", "body", "code", "words"), FAULTS, ids=[case[1] for case in FAULTS])
def test_certain_faults_are_errors(make, body, code, words):
    (found,) = (each for each in problems(make(body)) if each.code != "body")
    assert (found.code, found.severity) == (code, "error")
    assert words in found.message


@pytest.mark.parametrize(("make", "body"), SOUND, ids=[case[1] for case in SOUND])
def test_what_can_be_right_is_left_alone(make, body):
    assert [each for each in problems(make(body)) if each.code != "body" or each.severity == "error"] == []


def launched(body, size="n", default="", around=lambda step: step, **given):
    members = f"int64 n{default}; input float32 x[{size}]; inout float32 y[{size}]; inout float32 total"
    found = problems(routine("f", members, around(launch(line(body), **{"m": 0, **given}))))
    return [(each.code, each.severity) for each in found]


def test_a_launch_is_checked_with_its_own_arguments():
    assert launched("y[i] = x[i + m];") == []
    assert launched("y[i] = x[i + m];", m=1) == [("out-of-bounds", "error")]
    assert launched("*total += x[i];", size="1") == []
    assert launched("*total += x[i];", around=lambda step: branch("n == 1", [step])) == []
    assert launched("y[threadIdx.x] = x[i];", size="1000") == [("race", "error")]


def test_a_fault_at_the_default_sizes_is_a_warning():
    assert launched("y[threadIdx.x] = x[i];", default=" = 256") == []
    assert launched("y[threadIdx.x] = x[i];", default=" = 257") == [("race", "warning")]
    assert launched("if (x[i] > 0) total[i] = 1;") == [("out-of-bounds", "warning")]


def test_ldg_of_a_port_in_constant_memory():
    members = "input float32 x[4] @constant; output float32 y[4]"
    step = launch(kernel("k", "in float32 x[n]; out float32 y[n]", "y[i] = __ldg(x + i);"))
    assert [each.code for each in problems(routine("f", members, step))] == ["wrong-memory"]


@pytest.mark.parametrize(
    ("body", "edges", "lines"),
    [
        ("if (i == 0) u_next = 100;\nelse u_next = u(-1, 0);", "fixed", [1]),
        ("u_next = u(0, 1);\nu_next = j < nx - 1 ? u_next : 5;", "fixed", [2]),
        ("u_next = u(-1, 0) + u(1, 0);\nif (i == 0 || i == ny - 1) u_next = 1;", "fixed", [2]),
        ("if (i == 0) u_next = 100;\nelse u_next = u(-1, 0);", "clamped, fixed", []),
        ("if (i == 0) u_next = 100;\nelse u_next = u(1, 0);", "fixed", []),
        ("if (i == 1 || u(-1, 0) > 0) u_next = 100;", "fixed", []),
        ("if (i == 0) return;\nu_next = u(-1, 0);", "fixed", []),
        ("if (i < 0) u_next = u(-1, 0);", "fixed", []),
    ],
)
def test_branches_that_fixed_edges_never_reach(body, edges, lines):
    found = problems(stencil("k", "inout float32 u[ny, nx]", body, edges=edges))
    assert [(each.code, each.body_line) for each in found] == [("unreachable", n) for n in lines]


@pytest.mark.parametrize(("edges", "severity"), [("", "error"), ("fixed", "warning")])
def test_such_a_branch_is_an_error_until_the_edges_are_chosen(edges, severity):
    body = "u_next = i == 0 ? 100 : u(-1);"
    assert [each.severity for each in problems(stencil("k", "inout float32 u[n]", body, edges=edges))] == [
        severity
    ]


def out(body, shape="n", **features):
    return launch(kernel("k", f"in float32 x[n]; out float32 y[{shape}]", body, **features))


def plane(body, **features):
    return launch(kernel("k", "in float32 x[n]; out float32 y[n, m]", body, **features), y="plane")


def element(body):
    return launch(map_("k", "in float32 x[n]; out float32 y[n]", body))


def record(body):
    return launch(map_("k", "out Point p", body))


def host(body):
    return task("t", "in float32 x[n]; out float32 y[n]", body)


def feed(body):
    return pipeline(source_task("t", "out float32 y[n]", body))


def strided(size, **features):
    return lambda body: out(body, range=size, **features)


# fmt: off
COVERAGE = [
    (out, "y[i] = 1;", True),
    (out, "y[n - 1 - i] = 1;", True),
    (out, "if (x[i] > 0) y[i] = 1; else if (x[i] < 0) y[i] = 2; else y[i] = 3;", True),
    (out, "if (x[i] > 0) { y[i] = 1; return; }\ny[i] = 2;", True),
    (out, "if (i == 0) y[0] = 0;\nif (i + 1 < n) y[i + 1] = 1;", True),
    (out, "y[i] = 0;\nwhile (y[i] < x[i]) y[i] += 1;", True),
    (out, "float &own = y[i];\nown = 1;", True),
    (out, "assert(x[i] > 0);\ny[i] = 1;", True),
    (strided("ceil_div(n, 2)"), "y[2 * i] = 0;\nif (2 * i + 1 < n) y[2 * i + 1] = 1;", True),
    (strided("n", guard=False), "if (i < n) y[i] = 1;", True),
    (strided("1024"), f"{STRIDE} y[j] = 1;", True),
    (strided("min(n, 4096)", guard=False), f"{STRIDE} y[j] = 1;", True),
    (strided("n * 256"), "if (threadIdx.x == 0) y[blockIdx.x] = 1;", True),
    (plane, "y[i * m + j] = 1;", True),
    (lambda body: plane(body, range="n * m"), "y[i / m * m + i % m] = 1;", True),
    (lambda body: plane(body, range="n"), "for (int k = 0; k < m; ++k) y[i * m + k] = 1;", True),
    (element, "y = x > 0 ? 1 : 2;", True),
    (element, "switch (int(x)) { case 0: case 1: y = 1; break; default: y = 2; }", True),
    (element, "do { if (x > 0) { y = 1; continue; } y = 2; } while (0);", True),
    (element, "if (x > 0) { y = 1; y += x; } else y = 2;", True),
    (element, "if (i > 0) y = 1; else y = 2;", True),
    (record, "p = {};", True),
    (record, "p.a = 1;\nfor (int k = 0; k < 3; ++k) p.b[k] = k;", True),
    (host, "for (size_t k = 0; k < size_t(n); k++) y[k] = x[k];", True),
    (host, "int k;\nfor (k = n - 1; k >= 0; --k) { y[k] = 0; y[k] += 1; }", True),
    (host, "memcpy(y, x, n * sizeof *y);", True),
    (host, 'for (int k = 0; k < n; ++k) { if (x[k] < 0) mdd_fail("no"); y[k] = 1; }', True),
    (feed, "return fread(y, sizeof(float), n, stdin) == size_t(n);", True),
    (feed, "for (int k = 0; k < n; ++k) { if (feof(stdin)) return false; y[k] = fgetc(stdin); }", True),
    (out, "if (x[i] > 0) y[i] = 1;", False),
    (out, "if (i > 0) y[i] = 1;", False),
    (out, "if (x[i] > 0) return;\ny[i] = 1;", False),
    (out, "y[int(x[i])] = 1;", False),
    (out, "if (x[i] > 0) y[i] = 1;\ny[i] = y[i] + 1;", False),
    (out, "*(char *)&y[i] = 1;", False),
    (out, "for (int k = 0; k < x[i]; ++k) y[i] = k;", False),
    (out, "if (x[i] > 0) goto end;\ny[i] = 1;\nend:;", False),
    (out, "(void)y;", False),
    (lambda body: launch(kernel("k", "out float32 y[n]; int64 m", body, range="m"), m="m"),
     "if (i < n) y[i] = 1;", False),
    (strided("1000"), f"{STRIDE} y[j] = 1;", False),
    (strided("1024"), f"if (threadIdx.x > 0) {STRIDE} y[j] = 1;", False),
    (strided("1024"), f"if (x[i] > 0) {STRIDE} y[j] = 1;", False),
    (plane, "if (j > 0) y[i * m + j] = 1;", False),
    (element, "if (x > 0) y = 1;", False),
    (element, "if (i > 0) y = 1;", False),
    (element, "switch (int(x)) { case 0: y = 1; break; case 1: y = 2; }", False),
    (element, "x > 0 && (y = 1);", False),
    (record, "p.a = 1;", False),
    (record, "p.a = 1;\np.b[0] = p.b[1] = 2;", False),
    (host, "for (int k = 0; k < n; k += 2) y[k] = 1;", False),
    (host, "for (int k = 0; k < n; ++k) { if (x[k] < 0) break; y[k] = 1; }", False),
    (host, "for (int k = 0; k < n; ++k) { y[k] = 1; ++k; }", False),
    (host, "for (int k = 0; k < n; ++k) { y[k] = 1; if (k + 1 < n && y[k + 1] > 0) puts(\"old\"); }", False),
    (host, "memset(y, 0, n);", False),
    (feed, "return fread(y, sizeof(float), n, stdin) > 0;", False),
]
# fmt: on


@pytest.mark.parametrize(("make", "body", "is_whole"), COVERAGE, ids=[case[1] for case in COVERAGE])
def test_old_values_are_kept_unless_all_are_overwritten(make, body, is_whole):
    step = make(body)
    members = "int64 n; int64 m; input float32 x[n]; temporary float32 y[n] = 7; "
    members += "inout float32 plane[n, m]; inout Point p[n]"
    made = model(struct("Point", "float32 a; float32 b[3]"), routine("f", members, step))
    (checked,) = check(document(made)).require_ok().routines
    assert any(access.keeps for access in ir.accesses_in(checked.steps)) != is_whole


def test_the_examples_keep_nothing_and_the_plain_ones_need_no_isl():
    script = """
import sys
from mdd_gpu.checks import check
from mdd_gpu.ir import program as ir
from mdd_gpu.model.examples import example_path
from mdd_gpu.model.loading import load
strided = example_path("molecular_dynamics")  # that force[3 * i + axis] is all of it takes isl
for path in sorted(strided.parent.glob("*.mddgpu"), key=lambda path: path == strided):
    checked = check(load(path))
    assert checked.diagnostics == (), checked.diagnostics
    assert not any(a.keeps for each in checked.program.routines for a in ir.accesses_in(each.steps)), path
    assert path == strided or "islpy" not in sys.modules, path
"""
    subprocess.run([sys.executable, "-c", script], check=True)
