import subprocess

import pytest

from mdd_gpu.checks import check
from mdd_gpu.model.saving import dumps
from mdd_gpu.support.tools import find_nvcc
from support.models import document, function, kernel, launch, model, problems, routine, struct, task
from support.tools import need

PORTS = "in float32 x[n]; out float32 y[n]; in Point p[n]; float32 a"


def found_in(body, *more, **features):
    return problems(struct("Point", "float32 x"), kernel("k", PORTS, body, **features), *more)


@pytest.mark.parametrize(
    ("body", "code", "line", "words"),
    [
        ("y[i] = 0;\n\ny[i] += sqrtg(a);", "body", 3, "undeclared identifier 'sqrtg'"),
        ("// é\ny[i] = 0\ny[i] += 1;", "body", 2, "';' is missing"),
        ("y[i] = 0;\nx[i] = 1;", "write-to-input", 2, "'x', which is an in port"),
        ("y[i] = 0;\nif (x[i] > 0) p[i].x += 1;", "write-to-input", 2, "'p', which is an in port"),
        ("y[i] = 0;\np[i] = Point{1};", "write-to-input", 2, "'p', which is an in port"),
        ("y[i] = 0;\n((float *)x)[i] = 1;", "write-to-input", 2, "'x', which is an in port"),
        ("y[i] = 0;\na = 1;", "body", 2, "const"),
        ("int i = threadIdx.x;\ny[i] = 0;", "body", 1, "'i' is already declared"),
        ("\ny[i] = a * x[i] + y[i];", "read-before-write", 2, "reads 'y' before"),
        ("atomicAdd(&y[0], 1.0f);", "read-before-write", 1, "reads 'y' before"),
        ("if (a > 0) {\n    y[i] = 0;", "body", 1, "'{' is not closed"),
        ("y[i] = 0;\n} void other() {", "body", 2, "closes nothing"),
        ("y[i] = 0; /* open", "body", 1, "comment is not closed"),
        ("y[i] = 0; // ends \\", "body", 1, "backslash"),
        ('#include "/dev/zero"', "body", 1, "#include"),
        ("y[i] = 0;\n\f", "body", 2, "control character"),
        ("y[i] = 0;\n%> void other() <%", "body", 1, "braces"),
        ("extern __shared__ float s[];\ny[i] = s[0];", "body", 1, "dynamic shared memory"),
        ("y[i] = 0;\n__syncthreads();", "barrier-under-guard", 2, "turn the guard off"),
        ("y[i] = rand();", "wrong-side", 1, "only on the host"),
        ("y[i] = 0;\n// mdd:end", "body", 2, "markers"),
        ("y[i] = 0;\nthrow 1;", "wrong-side", 2, "'throw'"),
        ('y[i] = 0;\nasm("exit;");', "body", 2, "inline assembly"),
        ("__shared__ float s = 0;\ny[i] = s;", "body", 1, "cannot be initialised"),
        ("y[i] = 0;\n#if __CUDA_ARCH__ >= 600\nmissing();\n#endif", "body", 3, "a part of C and CUDA"),
        ("y[i] = 0;\nreturn 1;", "body", 2, "this body returns nothing"),
    ],
)
def test_errors_are_on_the_bodys_own_line(body, code, line, words):
    first = next(each for each in found_in(body) if each.severity == "error")
    assert (first.code, first.element, first.body_line) == (code, "kernel.k", line)
    assert words in first.message


def test_the_file_line_is_the_line_of_the_mistake():
    made = kernel("k", "out float32 y[n]", "y[i] = 0;\n\ny[i] += oops;")
    (found,) = problems(made)
    assert dumps(made.eContainer()).decode().splitlines()[found.line - 1] == "y[i] += oops;"
    assert found.column == 9


@pytest.mark.parametrize(
    "body",
    [
        'y[i] = 0; // x[i] = 1; __syncthreads();\nprintf("x[i] = %f }\\n", x[i]);',
        "y[i] = 0;\ny[i] += x[i];",
        "{ float x[1]; x[0] = 1; y[i] = x[0]; }",
        "float *row = y + i;\n*row = 1;",
        "#pragma unroll\nfor (int t = 0; t < 2; ++t) y[i] = sqrt(t) + pow(a, 2) + min(i, n - 1) + FLT_MAX;",
        "__shared__ Point s, t[2];\n__shared__ int k[2 * 2];\ny[i] = s.x + t[0].x + k[0];",
        "sincosf(a, &y[i], &y[i]);",
    ],
)
def test_correct_bodies_are_left_alone(body):
    assert found_in(body) == ()


def test_a_broken_body_does_not_disturb_its_neighbours():
    before = kernel("before", "out float32 y[n]", "#define OPEN <%\ny[i] = 0; OPEN")
    after = kernel("after", "out float32 y[n]", "y[i] = 0;\ny[i] = typo;")
    assert [(each.element, each.body_line) for each in problems(before, after)][-1] == ("kernel.after", 2)


def test_what_a_function_uses_counts_for_its_callers():
    wait = function("wait", "", "", "__syncthreads();")
    assert [each.code for each in found_in("y[i] = 0; wait();", wait)] == ["barrier-under-guard"]
    wait = function("wait", "", "", "\n__syncthreads();")
    (found,) = problems(wait, routine("f", "", task("t", "", "wait();")))
    assert (found.code, found.element, found.body_line) == ("wrong-side", "function.wait", 2)


def test_functions_and_initialisers_are_checked():
    found = problems(
        function("g", "int32", "", "int a = 1;\n(void)a;"), routine("f", "int64 n; input int32 x[n] = j")
    )
    assert [(each.element, each.feature) for each in found] == [
        ("function.g", "body"),
        ("routine.f.x", "initializer"),
    ]


def test_compiler_warnings_are_warnings():
    assert [(each.severity, each.body_line) for each in found_in("y[i] = 0;\nint unused;")] == [
        ("warning", 2)
    ]


# Each builds with g++ or clang, and not with nvcc.
NOT_FOR_NVCC = [
    ("_Float16 h = x[i]; y[i] = h;", "does not take _Float16"),
    ("__fp16 h = x[i]; y[i] = h;", "does not take __fp16"),
    ("y[i] = x[i] * 2.0f16;", "a _Float16"),
    ("__float128 h = x[i]; y[i] = h * h;", "only on the host"),
    ("_BitInt(12) h = i; y[i] = h;", "_BitInt"),
    ("_Atomic(int) h = 1; y[i] = h;", "_Atomic"),
    ("y[i] = _Generic(x[i], float: 1, default: 2);", "_Generic"),
    ("typedef float v __attribute__((vector_size(8))); v h = {1, x[i]}; y[i] = h[1];", "only on the host"),
    ("thread_local int c = 0; y[i] = c;", "only on the host"),
    ("static float c = x[0]; y[i] = c;", "must start as a constant"),
    ("extern int g; y[i] = g;", "the host's 'g'"),
    ("extern float f(float); y[i] = f(1);", "the host's 'f'"),
    ("y[i] = __builtin_ctz(i);", "only on the host"),
    ("int c = 0; y[i] = __sync_fetch_and_add(&c, 1);", "only on the host"),
    ("void *q = &&end; goto *q; end: y[i] = 1;", "address of a label"),
    ("const uint3 *q = &threadIdx; y[i] = q->x;", "has no address"),
    ("float z[0]; y[i] = sizeof z;", "no elements"),
    ("struct S { int u, v; }; S s = {.v = 1, .u = 2}; y[i] = s.u;", "designators"),
    ("y[i] = __ldg((const float3 *)x).x;", "__ldg"),
]


@pytest.mark.parametrize(("body", "words"), NOT_FOR_NVCC)
def test_what_nvcc_rejects_is_refused(body, words):
    assert words in next(each for each in found_in(body) if each.severity == "error").message


def test_the_device_has_no_heap():
    assert "'new'" in found_in("y[i] = *new float(1);")[0].message


@pytest.mark.slow
@pytest.mark.parametrize("body", [body for body, _ in NOT_FOR_NVCC])
def test_nvcc_does_reject_it(body, tmp_path):
    need("nvcc")
    (tmp_path / "k.cu").write_text(f"__global__ void k(const float *x, float *y, long long i) {{ {body} }}")
    command = [find_nvcc(), "-std=c++17", "-arch=sm_80", "-cubin", "k.cu"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode


def test_local_variables_have_a_limit_on_the_device_only():
    body = "float u[70000]; u[0] = 1;\n{ float v[%d]; v[0] = u[0]; *y = v[0]; }"
    assert problems(kernel("k", "out float32 y", body % 60000)) == ()
    (found,) = problems(kernel("k", "out float32 y", body % 80000))
    assert (found.body_line, "600,000 bytes" in found.message) == (2, True)
    assert problems(routine("f", "output float32 y", task("t", "out float32 y", body % 80000))) == ()


def test_a_fraction_of_integers_in_a_body():
    assert [(each.code, each.body_line) for each in found_in("y[i] = i / 2;\ny[i] *= 1 / n;")] == [
        ("integer-division", 2)
    ]


def test_only_the_keyword_makes_a_variable_shared():
    body = "__align__(16) __shared__ float shared[4];\nfloat *p = shared;\np[0] = 1;\n*y = p[0];"
    made = model(routine("f", "output float32 y", launch(kernel("k", "out float32 y", body))))
    (facts,) = check(document(made)).require_ok().facts.values()
    assert facts.shared_bytes == 16
