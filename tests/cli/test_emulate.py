import json
import re
from pathlib import Path

import pytest

from mdd_gpu.cfront import nvidia
from mdd_gpu.cli import main


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def emulate(capfd, text, *more, status=0):
    Path("p.cu").write_text(text)
    assert main(["emulate", "p.cu", *more]) == status
    return capfd.readouterr()


def test_several_files_headers_macros_arguments_and_statistics(capfd):
    Path("my include").mkdir()
    Path("my include/scale.cuh").write_text(
        "extern __device__ int offset;\ntemplate <int factor>\n"
        "__global__ void scale(int *x) {\n    x[threadIdx.x] = x[threadIdx.x] * factor + offset;\n}\n"
    )
    Path("offset.cu").write_text('#include "scale.cuh"\n__device__ int offset = 1;\n')
    Path("old.c").write_text("#include <stdlib.h>\nint number(char *new) { return atoi(new); }\n")
    text = """#include <iostream>
#include "scale.cuh"
extern "C" int number(char *);
int main(int, char **argv) {
    int host[2] = {3, 4}, *x;
    cudaMalloc(&x, 8);
    cudaMemcpy(x, host, 8, cudaMemcpyHostToDevice);
    scale<FACTOR><<<1, number(argv[1])>>>(x);
    cudaMemcpy(host, x, 4, cudaMemcpyDeviceToHost);
    std::cout << host[0] << argv[2] << std::endl;
}"""
    words = ["offset.cu", "old.c", "-I", "my include", "-DFACTOR=5", "--sanitize", "--stats", "s.json", "--"]
    assert emulate(capfd, text, *words, "2", "--stats").out == "16--stats\n"
    found = json.loads(Path("s.json").read_text())
    assert [
        found[name] for name in ("launches", "bytes_to_device", "bytes_to_host", "device_bytes_peak")
    ] == [1, 8, 4, 8]
    said = emulate(capfd, text, *words, "3", "", status=1).err
    assert "my include/scale.cuh:4: error[out-of-bounds]: block (0, 0, 0), thread (2, 0, 0) of scale" in said


def test_lanes_share_volatile_memory_in_step_as_old_textbooks_assume(capfd):
    text = """__global__ void sum() {
    volatile __shared__ int s[64];
    s[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x < 32) for (int step = 32; step; step /= 2) s[threadIdx.x] += s[threadIdx.x + step];
    if (threadIdx.x == 0) printf("%d\\n", s[0]);
}
int main() { sum<<<1, 64>>>(); cudaDeviceSynchronize(); }"""
    assert emulate(capfd, text, "--no-sanitize").out == "2016\n"
    assert "p.cu:5: error[race]" in emulate(capfd, text, status=1).err


def test_the_active_lanes_are_those_that_came_through_the_same_calls(capfd):
    text = """__device__ unsigned active() { return __activemask(); }
__global__ void k() {
    if (threadIdx.x % 2) printf("%x ", active()); else printf("%x ", active() << 8);
}
int main() { k<<<1, 4>>>(); cudaDeviceSynchronize(); }"""
    assert sorted(emulate(capfd, text).out.split()) == ["500", "500", "a", "a"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("#include <cudnn.h>", "the header <cudnn.h>"),
        ("#include <cuda/std/atomic>", "the header <cuda/std/atomic>"),
        ("#include <cuda_fp8.h>", "the header <cuda_fp8.h>"),
        ("cudaGraphNode_t graph;", "'cudaGraphNode_t'"),
        ("__global__ void k(int *x) { *x = __shfl_down(*x, 1); }", "it has '__shfl_down_sync'"),
        ("__global__ void k(float *x) { *x = tex2DLod<float>(0, 1, 2, 0); }", "'tex2DLod'"),
        ('__global__ void k() { asm volatile("exit;"); }', "inline PTX"),
        ("__global__ void k(int **x) { *x = (int *)malloc(4); }", "'malloc' in device code"),
        ("__global__ void k() { k<<<1, 1>>>(); }", "dynamic parallelism"),
        (
            "#include <cooperative_groups.h>\n__global__ void k() { cooperative_groups::this_cluster(); }",
            "'this_cluster'",
        ),
        ("int f(cudaDeviceProp p) { return p.clusterLaunch; }", "'clusterLaunch'"),
    ],
)
def test_what_is_outside_the_subset_is_refused_by_name(line, words, capfd):
    (said,) = emulate(capfd, f"// first\n{line}\nint main() {{}}\n", status=1).err.splitlines()
    assert said.startswith(f"p.cu:{2 + line.count(chr(10))}: error[unsupported]: ")
    assert words in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("__global__ void k() {\n  nonsense;\n}", "p.cu:2: error[build]: "),
        ("__global__ void k() {\n__shared__ int", "p.cu:2: error[build]: "),
        ("", "p.cu: error[build]: there is no function main"),
        ("int main() { return 3; }", "p.cu: error[run]: the program ended with status 3"),
        ("__global__ void k() {}\nint main() { k(); }", "p.cu:2: error[invalid-launch]"),
        (
            "__device__ int flag;\n__global__ void k() { while (!atomicOr(&flag, blockIdx.x)) {} }\n"
            "int main() { k<<<2, 1>>>(); }",
            "p.cu:2: error[deadlock]",
        ),
        (
            "#include <thread>\nint main() { std::thread([] { abort(); }).join(); }",
            "p.cu:2: error[crash]",
        ),
    ],
    ids=["typo", "cut short", "empty", "status", "no launch", "waits for a later block", "second thread"],
)
def test_failures(text, words, capfd):
    assert words in emulate(capfd, text, status=1).err


def test_what_nvcc_refuses_is_refused_on_its_line(capfd):
    text = """#include <algorithm>
#include <cmath>
#include <cstdlib>
int counter;
const float table[2] = {1, 2};
float twice(float x) { return 2 * x; }
template <typename T> T same(T x) { return x; }
__device__ float thrice(float x) { return 3 * x; }
__host__ __device__ float only_on_the_host(float x) { return twice(x); }
__host__ __device__ float on_both(float x) { return twice(x); }  // wrong-side
template <typename T> __global__ void generic(T *x) { x[threadIdx.x] = same(*x); }  // wrong-side
__global__ void kernel(float *x, int n) {
    x[0] = std::sqrt(x[1]) + abs(n) + thrice(sizeof table) + on_both(1);
    x[1] = twice(1);  // wrong-side
    x[2] = rand();  // wrong-side
    x[2] = std::max(x[0], x[1]);  // wrong-side
    for (int each : {1, 2}) x[2] = std::move(each) + std::isnan(x[0]) + std::pow(x[0], n);
    x[3] = counter;  // wrong-side
    x[4] = table[n];  // wrong-side
    float sized[n];  // build
    __shared__ int set = 0;  // build
}
struct Solver { __global__ void step() {} };  // build
int main() {
    generic<<<1, 1>>>(&counter);
    return only_on_the_host(1) + thrice(1);  // wrong-side
}"""
    marked = [(number, line.partition("// ")[2]) for number, line in enumerate(text.splitlines(), 1)]
    said = emulate(capfd, text, "--no-sanitize", status=1).err
    assert re.findall(r"p.cu:(\d+): error\[(.*)\]: ", said) == [(str(n), code) for n, code in marked if code]


def test_constexpr_functions_can_be_allowed_as_in_nvcc(capfd):
    text = """#include <algorithm>
__global__ void k(int x) { printf("%d", std::max(x, 1)); }
int main() { k<<<1, 1>>>(2); }"""
    assert emulate(capfd, text, "--expt-relaxed-constexpr").out == "2"


def test_a_kernel_takes_only_lambdas_of_the_device(capfd):
    text = """template <typename F> __global__ void k(F f) { f(); }
int main() {
    auto of_host = [] {};
    auto of_device = [=] __device__() {};
    k<<<1, 1>>>(of_host);
    k<<<1, 1>>>(of_device);
    k<<<1, 1>>>([]() {});
    k<<<1, 1>>>([] __host__ __device__() {});
}"""
    assert re.findall(r"p.cu:(\d+): error\[wrong-side\]", emulate(capfd, text, status=1).err) == ["5", "7"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "struct Large { char a[32772]; };\n__global__ void k(Large large = {}) { printf(large.a); }",
            "3: error[limit]",
        ),
        ("__global__ void k() {\n__shared__ char a[40000];\n__shared__ char b[10000];}", "3: error[limit]"),
        (
            "__constant__ char a[40000];\n__constant__ char b[30000];\n__global__ void k() {}",
            "2: error[limit]",
        ),
        ("__global__ void k() {\nchar a[300000];\nchar b[300000];}", "3: error[limit]"),
        ("__global__ void k() {\n__float128 wide; }", "2: error[build]"),
    ],
    ids=["parameters", "shared", "constant", "local", "type"],
)
def test_what_does_not_fit_a_gpu(text, words, capfd):
    assert f"p.cu:{words}" in emulate(capfd, text + "\nint main() { k<<<1, 1>>>(); }", status=1).err


def test_host_and_device_memory_are_apart_even_unwatched(capfd):
    text = """__global__ void k(int *x, int *unused) {
    *x = 1;
}
int main(int count, char **) {
    int host, *device;
    cudaMalloc(&device, 4);
    k<<<1, 1>>>(count == 2 ? &host : device, &host);
    cudaDeviceSynchronize();
    return count == 3 ? *device : 0;
}"""
    assert "sanitizer" not in emulate(capfd, text, "--no-sanitize").err
    assert "p.cu:2: error[host-pointer]" in emulate(capfd, text, "--no-sanitize", "--", "a", status=1).err
    assert (
        "p.cu:9: error[device-pointer]" in emulate(capfd, text, "--no-sanitize", "--", "a", "b", status=1).err
    )


@pytest.mark.parametrize("header", ["thrust/sort.h", "curand.h"])
def test_a_missing_header_of_nvidias_is_named_with_its_remedy(header, capfd, monkeypatch):
    monkeypatch.setattr(nvidia, "_installed", dict)
    said = emulate(capfd, f"\n#include <{header}>\nint main() {{}}", status=1).err
    assert f"NVIDIA's <{header}> was not found; install this package's extra 'headers'" in said


def test_a_fault_is_reported_and_the_program_gets_its_error(capfd):
    text = """__global__ void k(int *x) {
    x[100000] = 1;
}
int main(int count, char **) {
    int *x, done = 0;
    cudaMalloc(&x, 4);
    k<<<1, 1>>>(x);
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    while (count > 1 && !done) cudaMemcpy(&done, x, 4, cudaMemcpyDeviceToHost);
    abort();
}"""
    for words in ([], ["--", "and never checks"]):
        printed = emulate(capfd, text, *words, status=1)
        assert printed.out == "cudaErrorIllegalAddress\n"
        assert re.findall(r"p.cu.*: error\[.*\]", printed.err)[0].startswith("p.cu:2: error[out-of-bounds]")
        assert printed.err.count(" error[") == 1


def test_openmp_threads_share_the_device(capfd):
    text = """#include <omp.h>
__global__ void k(int *x, int part) { atomicAdd(x, part); }
int main() {
    int *x, sum;
    cudaMalloc(&x, 4);
    cudaMemset(x, 0, 4);
#pragma omp parallel num_threads(3)
    k<<<1, 1>>>(x, 1 << omp_get_thread_num());
    cudaMemcpy(&sum, x, 4, cudaMemcpyDeviceToHost);
    printf("%d", sum);
}"""
    assert emulate(capfd, text).out == "7"


def test_a_matrix_times_a_vector_in_cublas(capfd):
    text = """#include <cublas_v2.h>
int main() {
    float *a, one = 1, zero = 0;
    cudaMallocManaged(&a, 64);
    for (int i = 0; i < 16; ++i) a[i] = i;
    cublasHandle_t handle;
    cublasCreate(&handle);
    cublasSgemv(handle, CUBLAS_OP_N, 2, 3, &one, a, 2, a + 1, 2, &zero, a + 8, 1);
    cublasSgemv(handle, CUBLAS_OP_T, 2, 3, &one, a, 2, a + 6, 1, &zero, a + 10, 2);
    cudaDeviceSynchronize();
    printf("%g %g, %g %g %g", a[8], a[9], a[10], a[12], a[14]);
}"""
    assert emulate(capfd, text, "--no-sanitize").out == "26 35, 7 33 59"


def test_event_times_are_marked_as_the_emulators(capfd):
    text = """int main() { cudaEvent_t e; float t; cudaEventCreate(&e); cudaEventRecord(e);
    return cudaEventElapsedTime(&t, e, e); }"""
    assert "say nothing about a GPU" in emulate(capfd, text).err


def test_statistics_never_replace_a_source(capfd):
    assert "it is also a source file" in emulate(capfd, "int main() {}", "--stats", "p.cu", status=1).err
    assert main(["emulate", "absent.cu"]) == 1
    assert "absent.cu: error[file]" in capfd.readouterr().err
