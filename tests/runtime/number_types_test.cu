// The runtime's number types beside NVIDIA's headers, std::complex, and a user's own operators. Host code only.
#include <cuComplex.h>
#include <cuda_runtime.h>

#include <complex>
#include <cstdio>

#include "complex_numbers.h"
#include "half.h"
#include "vector_math.h"

// As a header like helper_math.h has them. These give other results, to show which is taken.
inline __host__ __device__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x + 100, 0, 0); }
inline __host__ __device__ float dot(float3, float3) { return -1; }
inline __host__ __device__ float3 fabs(float3) { return {7, 7, 7}; }

// Every conversion and operator of one kind of half, as one number.
template <typename H, typename FromBits, typename Convert>
unsigned long long digest(FromBits from_bits, Convert directed) {
    unsigned long long sum = 0;
    const auto add = [&](double value) {
        unsigned long long bits = 0;
        if (value == value) memcpy(&bits, &value, sizeof bits);
        sum = (sum ^ bits ^ bits >> 40) * 1099511628211;
    };
    for (unsigned bits = 0; bits < 65536; ++bits) {
        const H a = from_bits(bits), b = from_bits(bits * 40503 >> 3);
        const long long large = (bits * 2654435761ULL) << bits % 16;
        const float near = float(a) * 1.0007f;
        for (const H value : {a + b, a - b, a * b, a / b, H(near), H(near * 1.00001), H(large), H(int(bits))}) add(value);
        add(a < b), add(short(a)), add(unsigned(a));
        directed(near, add);
    }
    return sum;
}

int main() {
    printf("%llx ", digest<__half>(__ushort_as_half, [](float x, auto add) {
               add(__float2half_rz(x)), add(__float2half_rd(x)), add(__float2half_ru(x));
           }));
    printf("%llx\n", digest<__nv_bfloat16>(__ushort_as_bfloat16, [](float x, auto add) {
               add(__float2bfloat16_rz(x)), add(__float2bfloat16_rd(x)), add(__float2bfloat16_ru(x));
           }));

    const mdd::complex64 z = cuCmulf(mdd::complex64(1, 2), make_cuComplex(3, 4));
    const std::complex<double> standard = mdd::complex128(z) + mdd::complex128(std::complex<double>(1, 1));
    const float3 v{1, -2, 3};
    printf("%g %g %g %g %g %g\n", standard.real(), standard.imag(), (v + v).x, dot(v, v), fabs(v).y, (v - 2 * v).y);
}
