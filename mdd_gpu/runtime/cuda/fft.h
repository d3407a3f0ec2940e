// Fourier transforms by cuFFT.
#pragma once

#include <cufft.h>

#include "buffers.h"
#include "complex_numbers.h"
#include "device_copy.h"

MDD_BEGIN_NAMESPACE
namespace fft {

inline void check(cufftResult result, const char *action, const char *step) {
    if (result == CUFFT_SUCCESS) return;
    const std::string cause = result == CUFFT_ALLOC_FAILED ? "out of memory" : "cuFFT's error " + std::to_string(result);
    throw std::runtime_error(std::string(action) + " '" + step + "' failed: " + cause);
}

// Its work area comes from the pool.
struct Plan {
    Plan(const char *step, Shape lengths, long long batch, cufftType type) {
        check(cufftCreate(&cufft), "starting cuFFT for", step);
        cufftResult result = cufftSetAutoAllocation(cufft, false);
        if (result == CUFFT_SUCCESS) {
            result = cufftMakePlanMany64(cufft, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1, 0, nullptr, 1,
                                         0, type, batch, &work_bytes);
        }
        if (result != CUFFT_SUCCESS) cufftDestroy(cufft);
        check(result, "planning", step);
    }
    Plan(const Plan &) = delete;
    ~Plan() { cufftDestroy(cufft); }

    cufftHandle cufft = 0;
    size_t work_bytes = 0;
};

constexpr cufftType type_of(const complex64 *, complex64 *) { return CUFFT_C2C; }
constexpr cufftType type_of(const float *, complex64 *) { return CUFFT_R2C; }
constexpr cufftType type_of(const complex64 *, float *) { return CUFFT_C2R; }
constexpr cufftType type_of(const complex128 *, complex128 *) { return CUFFT_Z2Z; }
constexpr cufftType type_of(const double *, complex128 *) { return CUFFT_D2Z; }
constexpr cufftType type_of(const complex128 *, double *) { return CUFFT_Z2D; }

inline cufftResult execute(cufftHandle plan, cufftType type, void *x, void *y, int direction) {
    using C = cufftComplex;
    using Z = cufftDoubleComplex;
    switch (type) {
    case CUFFT_C2C: return cufftExecC2C(plan, static_cast<C *>(x), static_cast<C *>(y), direction);
    case CUFFT_R2C: return cufftExecR2C(plan, static_cast<float *>(x), static_cast<C *>(y));
    case CUFFT_C2R: return cufftExecC2R(plan, static_cast<C *>(x), static_cast<float *>(y));
    case CUFFT_Z2Z: return cufftExecZ2Z(plan, static_cast<Z *>(x), static_cast<Z *>(y), direction);
    case CUFFT_D2Z: return cufftExecD2Z(plan, static_cast<double *>(x), static_cast<Z *>(y));
    default: return cufftExecZ2D(plan, static_cast<Z *>(x), static_cast<double *>(y));
    }
}

// Of each of a batch of arrays with these lengths, unscaled. It overwrites `x` if `y` is real.
template <typename In, typename Out>
void transform(Context &context, const char *step, const Shape &lengths, long long batch, const In *x, Out *y,
               bool is_inverse) {
    if (lengths.back() == 0) {  // real numbers have one bin even then
        const Shape others(lengths.begin(), lengths.end() - 1);
        return clear(context.stream, step, y, batch * byte_count<Out>(step, others));
    }
    const cufftType type = type_of(x, y);
    std::string key = std::string("cuFFT ") + step + " " + std::to_string(type) + " " + std::to_string(batch);
    for (const long long length : lengths) key += " " + std::to_string(length);
    const Plan &plan = context.kept<Plan>(key, step, lengths, batch, type);
    const DeviceBuffer<char> work_area(context, step, {static_cast<long long>(plan.work_bytes)});
    if (plan.work_bytes > 0) check(cufftSetWorkArea(plan.cufft, work_area.handle()), "giving memory to", step);
    check(cufftSetStream(plan.cufft, context.stream), "choosing the stream of", step);

    // Real numbers have to be aligned as complex ones are. A caller's array that is not goes through a copy.
    void *from = const_cast<In *>(x), *to = y;
    const auto is_askew = [](void *array) { return reinterpret_cast<uintptr_t>(array) % std::max(sizeof(In), sizeof(Out)) != 0; };
    const long long real_bytes = batch * byte_count<char>(step, lengths) * std::min(sizeof(In), sizeof(Out));
    const DeviceBuffer<char> aligned(context, step, {is_askew(from) || is_askew(to) ? real_bytes : 0});
    if (is_askew(from)) copy_within_device(context.stream, aligned.handle(), 0, from, 0, real_bytes);
    check(execute(plan.cufft, type, is_askew(from) ? aligned.handle() : from, is_askew(to) ? aligned.handle() : to,
                  is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD),
          "kernel", step);
    if (is_askew(to)) copy_within_device(context.stream, to, 0, aligned.handle(), 0, real_bytes);
    ++context.statistics.launches;
}

// Of a launcher's scratch memory.
template <typename In, typename Out>
void transform(Context &context, const char *step, const Shape &lengths, long long batch, const View<In> &x, Out *y,
               bool is_inverse) {
    transform(context, step, lengths, batch, static_cast<const In *>(x), y, is_inverse);
}

}  // namespace fft
MDD_END_NAMESPACE
