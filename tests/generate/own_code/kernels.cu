#include <cstdio>
#include <cuda_runtime.h>
#include <cuda_fp16.h>
#include <cuComplex.h>
#define n_max 16
#define dt 99  // which a parameter of the model hides
struct Particle { float x, v; int id; };
struct Matrix { int w, h; float *e; };
enum Mode { ADD, MUL };
__constant__ float weights[n_max];
__device__ int counter;
__global__ void saxpy(int n, float a, const float *__restrict__ x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
namespace lib {
template <typename T, int B, bool Neg = false>
__global__ void total(T *in, T *out, unsigned n) {
    extern __shared__ unsigned char raw[];
    T *s = reinterpret_cast<T *>(raw);
    unsigned i = blockIdx.x * B + threadIdx.x;
    s[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x == 0) { T t = 0; for (int k = 0; k < B; ++k) t += s[k]; atomicAdd(out, t); }
}
}
__device__ void push(Particle &p, float step) { p.x += p.v * step; }
__global__ void move(Particle *p, size_t n, float step) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) { push(p[i], step * weights[i % 4]); atomicAdd(&counter, 1); } }
__global__ void scale(Matrix m, Mode mode) { float &e = m.e[blockIdx.y * m.w + threadIdx.x]; e = mode == MUL ? e * 2 : e + 2; }
__global__ void twist(cuFloatComplex *z, cuFloatComplex by, __half *h, const float *unused) {
    z[threadIdx.x] = cuCmulf(z[threadIdx.x], by);
    h[threadIdx.x] = unused ? 0.0f : cuCrealf(z[threadIdx.x]);
}
__global__ void fill(int *x) { x[threadIdx.x] = 1; }
__global__ void fill(double *x) { x[threadIdx.x] = 2; }
int main() { printf("hello\n"); }
