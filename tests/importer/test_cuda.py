from pathlib import Path

import numpy as np
import pytest

from mdd_gpu import metamodel as mm
from mdd_gpu.importer.imported import write
from mdd_gpu.importer.importing import import_program
from mdd_gpu.importer.source.sources import Options
from mdd_gpu.model.loading import load
from mdd_gpu.model.tree import find_all
from mdd_gpu.support.diagnostics import MddError
from support.running import run_model
from support.tools import mdd_gpu, slow

PROGRAMS = Path(__file__).with_name("cuda")
KERNEL = "#include <cstdio>\n#include <cstdlib>\n__global__ void k(float *x) { x[threadIdx.x] += 1; }\n"
QUICK = ("jacobi", "passes")


def imported(folder, text, **options):
    (folder / "p.cu").write_text(text)
    made = import_program([folder / "p.cu"], Options(**options))
    write(made, folder / "out")
    return made, load(folder / "out/p.mddgpu")


@pytest.mark.parametrize(
    "name",
    [*QUICK, *slow(*([path.stem] for path in sorted(PROGRAMS.glob("*.cu")) if path.stem not in QUICK))],
)
def test_the_drawn_program_prints_what_the_original_does(name, tmp_path):
    report = mdd_gpu("import", PROGRAMS / f"{name}.cu", "-o", tmp_path).stdout
    assert "1 routine" in report and "not drawn" not in report
    expected = mdd_gpu("emulate", PROGRAMS / f"{name}.cu", "--no-sanitize").stdout
    assert expected and mdd_gpu("run", tmp_path / f"{name}.mddgpu", "--device", "emulator").stdout == expected


def test_directions_sizes_and_needless_copies_are_found(tmp_path):
    made, model = imported(tmp_path, (PROGRAMS / "vector_add.cu").read_text())
    assert [(entry.line, entry.verdict) for entry in made.loops] == [
        (14, "kernel"), (23, "routine"), (39, "needless copy"), (46, "needless copy"),
    ]  # fmt: skip
    assert made.loops[0].reason == "add(in a, in b, out c)"
    (kernel,), (routine,) = model.application.kernels, model.application.routines
    assert (kernel.range, kernel.block, kernel.ports[0].shape) == ("n", "256", "n")
    assert [(parameter.name, parameter.default) for parameter in routine.parameters] == [("n", "1000")]
    assert [buffer.name for buffer in routine.buffers] == ["a", "b", "c"]
    assert find_all(routine, mm.Transfer)[0].doc == "Send the operands."


@pytest.mark.parametrize(
    ("statement", "direction"),
    [
        ("float y = x[0] + *(x + 1); (void)y;", "in"),
        ("float *row = x + 4; row[1] = 2;", "out"),
        ("float &cell = x[3]; cell = 2;", "out"),
        ("reinterpret_cast<float4 *>(x)[0] = make_float4(1, 2, 3, 4);", "out"),
        ("set(x + 1);", "out"),
        ("get(x);", "in"),
        ("atomicAdd(&x[1], 1);", "inout"),
        ("x[0]++;", "inout"),
        ("sincosf(1, x, x + 1);", "inout"),
        ("kept = x;", "inout"),
        ("[&] { x[0] = 1; }();", "out"),
        ("x[unknown(1)] = 2;", "inout"),
    ],
)
def test_a_direction_follows_from_the_accesses(tmp_path, statement, direction):
    helpers = "__device__ void set(float *p) { *p = 1; }\n__device__ float get(float *p) { return *p; }\n"
    made, _ = imported(
        tmp_path, f"{helpers}__device__ float *kept;\n__global__ void k(float *x) {{ {statement} }}"
    )
    assert made.loops[0].reason == f"k({direction} x)"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            'int n; scanf("%d", &n); float *d; cudaMalloc(&d, n); k<<<1, 1>>>(d);',
            "the size of 'd' is only known as it runs",
        ),
        ("struct { float *d; } s; cudaMalloc(&s.d, 4); k<<<1, 1>>>(s.d);", "'s.d' is no plain variable"),
        (
            'char a[2] = "a", *s = a; float *d; cudaMalloc(&d, 4); k<<<1, 1>>>(d); puts(s);',
            "no buffer can carry",
        ),
        (
            "float *d; cudaMalloc(&d, 4); for (int i = 0; i < 9; i++) { if (i) continue; k<<<1, 1>>>(d); }",
            "this jump",
        ),
        (
            "struct Log { ~Log() {} } log; float *d; cudaMalloc(&d, 4); k<<<1, 1>>>(d);",
            "the destructor of 'log'",
        ),
        ("float *d; cudaMalloc(&d, 4); nothing(d); k<<<1, 1>>>(d);", "could not be read"),
    ],
)
def test_what_cannot_be_drawn_is_named_and_the_kernels_stay(tmp_path, body, words):
    made, model = imported(tmp_path, f"{KERNEL}int main() {{\n{body}\n}}")
    (refusal,) = (entry for entry in made.loops if entry.verdict == "not drawn")
    assert refusal.line == 5 and words in refusal.reason
    assert ([kernel.name for kernel in model.application.kernels], len(model.application.routines)) == (
        ["k"],
        0,
    )


def test_a_host_function_becomes_a_routine_with_macros_and_headers(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/twice.h").write_text("__device__ float twice(float x) { return FACTOR * x; }")
    text = """#include <twice.h>
        __global__ void k(const float *x, float *y, int n) {
            if (threadIdx.x < n) y[threadIdx.x] = twice(x[threadIdx.x]);
        }
        void apply(const float *x, float *y, int n) {
            float *d_x, *d_y;
            cudaMalloc(&d_x, n * 4); cudaMalloc(&d_y, n * 4);
            cudaMemcpy(d_x, x, n * 4, cudaMemcpyHostToDevice);
            k<<<1, 32>>>(d_x, d_y, n);
            cudaMemcpy(y, d_y, n * 4, cudaMemcpyDeviceToHost);
        }"""
    _, model = imported(tmp_path, text, includes=[str(tmp_path / "include")], macros=["FACTOR=3"])
    assert run_model(model, x=np.arange(5, dtype=np.float32))["y"].tolist() == [0, 3, 6, 9, 12]


def test_a_string_keeps_bytes_that_are_no_utf8(tmp_path):
    text = f'{KERNEL}int main() {{ float *d; cudaMalloc(&d, 4); k<<<1, 1>>>(d); puts("gr\xf6\xdfe"); }}'
    (tmp_path / "p.cu").write_bytes(text.encode("latin-1"))
    assert rb'puts("gr\366\337e");' in import_program([tmp_path / "p.cu"], Options()).files[Path("p.mddgpu")]


def test_calls_between_files_are_drawn(tmp_path):
    (tmp_path / "k.cu").write_text(f"{KERNEL}void start(float *d) {{ k<<<1, 1>>>(d); }}")
    (tmp_path / "p.cu").write_text(
        "void start(float *);\nint main() { float *d; cudaMalloc(&d, 4); start(d); }"
    )
    assert (
        import_program([tmp_path / "p.cu", tmp_path / "k.cu"], Options()).report.summary
        == "1 kernel, 1 routine"
    )


def test_a_file_without_kernels_is_refused(tmp_path):
    with pytest.raises(MddError, match="nothing to import: it defines no __global__ function"):
        imported(tmp_path, "int main() {}")
