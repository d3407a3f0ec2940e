// cuRAND in kernels, and from the host.
#include <curand.h>
#include <curand_kernel.h>
#include <math.h>

#include "expect.h"

constexpr int n = 256;

__global__ void draw(unsigned *philox, unsigned *xorwow, float *mrg, unsigned *directions, float *quasi_normal) {
    const int i = threadIdx.x;
    curandStatePhilox4_32_10_t counted;
    curand_init(0, 0, i, &counted);
    philox[i] = curand(&counted);
    curandState usual;
    curand_init(7, i, 0, &usual);
    xorwow[i] = curand(&usual);
    curandStateMRG32k3a recursive;
    curand_init(7, i, 3, &recursive);
    mrg[i] = curand_uniform(&recursive);
    curandStateSobol32 quasi;
    curand_init(directions, i + 1, &quasi);
    quasi_normal[i] = curand_normal(&quasi);
}

template <typename T>
T *managed() {
    T *memory;
    cudaMallocManaged(&memory, n * sizeof(T));
    return memory;
}

float mean(const float *values) {
    float sum = 0;
    for (int i = 0; i < n; ++i) sum += values[i];
    return sum / n;
}

int main() {
    unsigned *philox = managed<unsigned>(), *xorwow = managed<unsigned>(), *directions = managed<unsigned>(), *made = managed<unsigned>();
    float *mrg = managed<float>(), *quasi_normal = managed<float>(), *normal = managed<float>();
    curandDirectionVectors32_t *vectors;
    EXPECT(curandGetDirectionVectors32(&vectors, CURAND_DIRECTION_VECTORS_32_JOEKUO6) == CURAND_STATUS_SUCCESS);
    cudaMemcpy(directions, vectors, sizeof *vectors, cudaMemcpyHostToDevice);
    draw<<<1, n>>>(philox, xorwow, mrg, directions, quasi_normal);

    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    curandGenerator_t generator;
    EXPECT(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_XORWOW) == CURAND_STATUS_SUCCESS);
    curandSetPseudoRandomGeneratorSeed(generator, 7);
    curandSetStream(generator, stream);
    EXPECT(curandGenerate(generator, made, n) == CURAND_STATUS_SUCCESS);
    EXPECT(curandGenerateNormal(generator, normal, n, 10, 1) == CURAND_STATUS_SUCCESS);
    EXPECT(curandGenerateNormal(generator, normal, 3, 0, 1) == CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    cudaDeviceSynchronize();

    EXPECT(philox[0] == 0x6627e8d5 && philox[3] == 0x9b00dbd8);  // Random123's answer for a key and a counter of 0
    EXPECT(memcmp(made, xorwow, n * sizeof *made) == 0);          // the generator's i-th number starts subsequence i
    EXPECT(fabsf(mean(mrg) - 0.5f) < 0.06f && fabsf(mean(normal) - 10) < 0.2f);
    EXPECT(fabsf(fabsf(quasi_normal[1]) - 0.67449f) < 1e-4f);  // a quartile
    EXPECT(curandDestroyGenerator(generator) == CURAND_STATUS_SUCCESS);
    printf("done %d\n", __LINE__);
}
