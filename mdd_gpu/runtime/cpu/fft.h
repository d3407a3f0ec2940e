// Fourier transforms by pocketfft.
#pragma once

#ifndef POCKETFFT_CACHE_SIZE
#define POCKETFFT_CACHE_SIZE 16  // plans
#endif
#include <pocketfft_hdronly.h>

#include "fft_axes.h"
#include "simd.h"

MDD_BEGIN_NAMESPACE
namespace fft {

// Of each of a batch of arrays with these lengths.
template <typename In, typename Out>
void transform(Context &context, const char *, const Shape &lengths, long long batch, const In *x, Out *y,
               bool is_inverse, const char *scale) {
    using Real = RealOf<In, Out>;
    using Complex = std::complex<Real>;
    ++context.statistics.launches;
    if (clear_if_empty(lengths, batch, y)) return;
    pocketfft::shape_t shape = {static_cast<size_t>(batch)}, axes;
    for (const long long length : lengths) axes.push_back(shape.size()), shape.push_back(length);
    const auto strides = [&](size_t bytes, bool is_half) {
        pocketfft::stride_t found(shape.size(), bytes);
        for (size_t axis = shape.size() - 1; axis > 0; --axis) {
            found[axis - 1] = found[axis] * (is_half && axis + 1 == shape.size() ? shape[axis] / 2 + 1 : shape[axis]);
        }
        return found;
    };
    const pocketfft::stride_t from = strides(sizeof(In), !has_two_parts<Out>);
    const pocketfft::stride_t to = strides(sizeof(Out), !has_two_parts<In>);
    const Real factor = factor_for(scale, lengths);
    const size_t threads = batch * byte_count<char>("a transform", lengths) < parallel_from ? 1 : most_threads();
    if constexpr (!has_two_parts<In>) {
        pocketfft::r2c(shape, from, to, axes, true, x, reinterpret_cast<Complex *>(y), factor, threads);
    } else if constexpr (!has_two_parts<Out>) {
        pocketfft::c2r(shape, from, to, axes, false, reinterpret_cast<const Complex *>(x), y, factor, threads);
    } else {
        pocketfft::c2c(shape, from, to, axes, !is_inverse, reinterpret_cast<const Complex *>(x),
                       reinterpret_cast<Complex *>(y), factor, threads);
    }
}

}  // namespace fft
MDD_END_NAMESPACE
