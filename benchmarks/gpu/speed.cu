// Times the kernels and routines of speed.mdd, a device copy and CUB. Prints each name with its seconds.
// Each result is checked, and one that is not right also gets a line that starts with "wrong".
// The arguments are the sides of the 2D and the 3D grid. The vectors are as large as the former.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#if __has_include(<cub/cub.cuh>) && !defined(MDD_EMULATOR)  // which has only its sort
#define HAS_CUB
#include <cub/cub.cuh>
#endif

#include "kernels.h"
#include "measuring.h"

namespace speed_gpu {
__global__ void saxpy_kernel(const float *__restrict__ x, const float *__restrict__ y, float *__restrict__ z, long long n);
}

using namespace speed_gpu;

constexpr int steps = 48;
constexpr float alpha = 0.1f, courant = 0.5f;

// For work that writes `count` results. They start as NaN, so that nothing left by other work can pass.
template <typename Work, typename Expected>
void measure_and_check(const char *name, float *results, long long count, Work work, Expected expected) {
    MDD_CHECK(cudaMemset(results, 0xff, count * sizeof(float)));
    measure(name, work);
    compare(name, on_host(results, count).data(), count, expected);
}

void time_patterns(long long n) {
    const std::vector<float> xs = noise(n, 1), ys = noise(n, 2);
    Vector x(context, "x", {n}), y(context, "y", {n}), z(context, "z", {n});
    x.upload(xs.data());
    y.upload(ys.data());
    double total = 0;
    for (const float value : xs) total += value;
    const auto sum = [&](long long) { return total; };
    const auto running_sum = [&xs, so_far = 0.0](long long i) mutable { return so_far += xs[i]; };

    measure("copy", [&] { MDD_CHECK(cudaMemcpyAsync(z, x, n * sizeof(float), cudaMemcpyDeviceToDevice)); });
    measure_and_check("map", z, n, [&] { launch_saxpy(context, x, y, z, n); }, [&](long long i) { return 2 * xs[i] + ys[i]; });
    measure_and_check("reduce", z, 1, [&] { launch_sum(context, x, z, n); }, sum);
    measure_and_check("scan", z, n, [&] { launch_scan(context, x, z, n); }, running_sum);
    measure_and_check("chain", z, n, [&] { launch_add_square_shift(context, x, y, z, n); },
                      [&](long long i) { return (xs[i] + ys[i]) * (xs[i] + ys[i]) + 1; });
#ifdef HAS_CUB
    size_t bytes = 64 << 20;
    mdd::DeviceBuffer<char> scratch(context, "scratch", {static_cast<long long>(bytes)});
    const float *const from = x;
    float *const to = z;
    const int count = static_cast<int>(n);
    measure_and_check("cub_reduce", z, 1, [&] { MDD_CHECK(cub::DeviceReduce::Sum(scratch, bytes, from, to, count)); }, sum);
    measure_and_check("cub_scan", z, n, [&] { MDD_CHECK(cub::DeviceScan::InclusiveSum(scratch, bytes, from, to, count)); }, running_sum);
#endif
}

// One step of heat in the plainest way, on a square or cube of `count` cells.
__global__ void plain_heat(const float *u, float *next, long long side, long long count) {
    const long long at = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) return;
    float change = 0;
    for (long long stride = 1; stride < count; stride *= side) {
        const long long place = at / stride % side;
        if (place == 0 || place == side - 1) {
            next[at] = u[at];
            return;
        }
        change += u[at - stride] + u[at + stride] - 2 * u[at];
    }
    next[at] = u[at] + alpha * change;
}

template <typename Launch>
void time_heat(const char *name, long long side, long long count, Launch launch) {
    static_assert(steps % 2 == 0, "the plain steps must end in the first grid");
    const std::vector<float> start = noise(count, 3);
    Vector u(context, "u", {count}), plain(context, "plain", {count}), other(context, "other", {count});
    u.upload(start.data());
    plain.upload(start.data());
    launch(u);
    float *from = plain, *to = other;
    for (int step = 0; step < steps; ++step) {
        plain_heat<<<static_cast<unsigned>((count + 255) / 256), 256>>>(from, to, side, count);
        std::swap(from, to);
    }
    MDD_CHECK(cudaGetLastError());
    const std::vector<float> expected = on_host(plain, count);
    compare(name, on_host(u, count).data(), count, [&](long long i) { return expected[i]; }, 2e-5f);
    measure(name, [&] { launch(u); });
}

// The two halves of a step of fdtd2d in the plainest way, on a square. hx lacks a row, and hy a column.
__global__ void plain_magnetic(float *hx, float *hy, const float *ez, long long side) {
    const long long at = 1LL * blockIdx.x * blockDim.x + threadIdx.x, y = at / side, x = at % side;
    if (y < side - 1) hx[at] -= courant * (ez[at + side] - ez[at]);
    if (y < side && x < side - 1) hy[at - y] += courant * (ez[at + 1] - ez[at]);
}

__global__ void plain_electric(const float *hx, const float *hy, float *ez, long long side) {
    const long long at = 1LL * blockIdx.x * blockDim.x + threadIdx.x, y = at / side, x = at % side;
    if (y == 0 || y >= side - 1 || x == 0 || x == side - 1) return;
    ez[at] += courant * ((hy[at - y] - hy[at - y - 1]) - (hx[at] - hx[at - side]));
}

void time_fdtd(long long side) {
    const long long count = side * side, faces = count - side;
    const std::vector<float> start = noise(count + 2, 6);
    Vector hx(context, "hx", {faces}), hy(context, "hy", {faces}), ez(context, "ez", {count});
    const auto begin = [&] { hx.upload(&start[0]), hy.upload(&start[1]), ez.upload(&start[2]); };
    const auto launch = [&] { launch_magnetic_electric(context, hx, hy, ez, side, side, courant, /* outside */ 0, steps); };

    begin();
    const unsigned blocks = static_cast<unsigned>((count + 255) / 256);
    for (int step = 0; step < steps; ++step) {
        plain_magnetic<<<blocks, 256>>>(hx, hy, ez, side);
        plain_electric<<<blocks, 256>>>(hx, hy, ez, side);
    }
    MDD_CHECK(cudaGetLastError());
    const std::vector<float> expected[] = {on_host(hx, faces), on_host(hy, faces), on_host(ez, count)};

    begin();
    launch();
    const std::vector<float> *right = expected;
    for (const Vector *field : {&hx, &hy, &ez}) {
        compare("fdtd2d", on_host(*field, right->size()).data(), right->size(), [&](long long i) { return (*right)[i]; }, 1e-4f);
        ++right;
    }
    measure("fdtd2d", launch);
}

// The pipeline's host stages do next to nothing. Its time is that of many items less that of a few, so
// that pinning the rings does not count.
void time_pipeline(long long length) {
    const long long items = 64;
    Vector x(context, "x", {length}), z(context, "z", {length});
    mdd::HostBuffer<float> pinned("pinned", {length}, mdd::Memory::pinned);
    mdd::fill_with_zeros(pinned, {length});
    const auto for_each_item = [&](const char *name, auto work) {
        measure(name, [&] {
            for (int item = 0; item < items; ++item) work();
        });
    };
    for_each_item("upload", [&] { x.start_upload(pinned, pinned.bytes()); });
    for_each_item("compute", [&] { launch_stamp(context, x, z, length, 0); });
    for_each_item("download", [&] { z.start_download(pinned, pinned.bytes()); });
    for (const int in_flight : {5, 1}) {
        const char *const name = in_flight > 1 ? "pipeline" : "one_stream";
        const auto time_for = [&](long long count) {
            float total = 0;
            const double taken = seconds([&] { pipelined(&total, length, count, in_flight); });
            compare(name, &total, 1, [&](long long) { return (count - 1) * count * (2 * count - 1) / 6; });  // of the squares
            return taken;
        };
        std::printf("%s %g\n", name, (time_for(5 * items) - time_for(items)) / 4);
    }
}

// What a routine on device memory costs beyond its launch. The vectors are so short that the host sets the pace.
void time_call(long long calls) {
    const long long n = 16;
    const std::vector<float> xs = noise(n, 5);
    Vector x(context, "x", {n}), z(context, "z", {n});
    x.upload(xs.data());
    Context own;
    const auto repeated = [&](const char *name, auto work) {
        const auto all = [&] {
            for (long long call = 0; call < calls; ++call) work();
        };
        measure_and_check(name, z, n, all, [&](long long i) { return 3 * xs[i]; });
    };
    repeated("call", [&] { saxpy(own, x, x, z, n); });
    repeated("bare_launch", [&] { saxpy_kernel<<<1, 256>>>(x, x, z, n); });
}

// `routine` adds 1 at each turn.
void time_loop(const char *name, long long n, long long turns, void (*routine)(float *, long long, long long)) {
    const std::vector<float> start = noise(n, 4);
    std::vector<float> x = start;
    measure(name, [&] { routine(x.data(), n, turns); });
    compare(name, x.data(), n, [&](long long i) { return start[i] + (runs + 1) * turns; });
}

int main(int, char **words) {
    const long long side2d = std::atoll(words[1]), side3d = std::atoll(words[2]), n = side2d * side2d;
    time_patterns(n);
    time_heat("heat2d", side2d, n, [&](Vector &u) { launch_heat2d(context, u, side2d, side2d, alpha, steps); });
    time_heat("heat3d", side3d, side3d * side3d * side3d,
              [&](Vector &u) { launch_heat3d(context, u, side3d, side3d, side3d, alpha, steps); });
    time_fdtd(side2d);
    time_pipeline(n / 64);
    time_call(side3d * 8);
    time_loop("graph", side2d / 16, side3d * 8, with_graph);
    time_loop("no_graph", side2d / 16, side3d * 8, without_graph);
}
