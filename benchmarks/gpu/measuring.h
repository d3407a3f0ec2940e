// Times work on the default stream, and checks its results.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "mdd/buffers.h"

constexpr int runs = 9;

template <typename Work>
double seconds(Work work) {
    cudaEvent_t start, stop;
    MDD_CHECK(cudaEventCreate(&start));
    MDD_CHECK(cudaEventCreate(&stop));
    float times[runs];
    work();
    for (float &milliseconds : times) {
        MDD_CHECK(cudaEventRecord(start));
        work();
        MDD_CHECK(cudaEventRecord(stop));
        MDD_CHECK(cudaEventSynchronize(stop));
        MDD_CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    }
    std::sort(times, times + runs);
    return times[runs / 2] / 1000;
}

template <typename Work>
void measure(const char *name, Work work) {
    std::printf("%s %g\n", name, seconds(work));
}

// It keeps scratch memory, so that no launcher allocates while it is timed.
mdd::Context &context = *new mdd::Context;

using Vector = mdd::DeviceBuffer<float>;

// Whole numbers from -3 to 3 with no pattern. Their sums stay small, and so are exact in any order.
std::vector<float> noise(long long count, unsigned long long state) {
    std::vector<float> values(count);
    for (float &value : values) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        value = static_cast<int>((state >> 32) * 7 >> 32) - 3;
    }
    return values;
}

// `expected` is asked for each index in turn.
template <typename Expected>
void compare(const char *name, const float *found, long long count, Expected expected, float tolerance = 0) {
    for (long long i = 0; i < count; ++i) {
        const float right = expected(i);
        if (std::fabs(found[i] - right) <= tolerance) continue;
        std::printf("wrong %s: element %lld is %.9g, not %.9g\n", name, i, found[i], right);
        return;
    }
}

std::vector<float> on_host(const float *device, long long count) {
    std::vector<float> values(count);
    MDD_CHECK(cudaMemcpy(values.data(), device, count * sizeof(float), cudaMemcpyDeviceToHost));
    return values;
}
