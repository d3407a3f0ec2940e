// Structs, parts of arrays in streams, an array that the host keeps as it was, and a kernel that prints.
#include <cstdio>
#include <cstring>

struct Particle { float x, v; int bounces; };
struct Box { float low, high; };
const int N = 96, PARTS = 3;

__device__ void bounce(Particle &p, Box box) {
    if (p.x > box.high || p.x < box.low) p.v = -p.v, p.bounces++;
}

__global__ void advance(Particle *particles, Box box, float dt) {
    Particle &p = particles[blockIdx.x * blockDim.x + threadIdx.x];
    p.x += p.v * dt;
    bounce(p, box);
}

__global__ void count(const Particle *particles, long *total) {
    extern __shared__ int partial[];
    partial[threadIdx.x] = particles[threadIdx.x].bounces;
    __syncthreads();
    if (threadIdx.x != 0) return;
    *total = 0;
    for (int i = 0; i < blockDim.x; i++) *total += partial[i];
    printf("the device counts %ld\n", *total);
}

__global__ void never_started(short *data, size_t n, short by) {
    for (size_t i = threadIdx.x; i < n; i += blockDim.x) data[i] += by;
}

int main(void) {
    int i, steps = 7;
    float speed = 0.3f, dt = speed / 3;
    Particle start[N], *end, *d_particles;
    long total, *d_total;
    cudaStream_t streams[PARTS];
    cudaError_t err = cudaMallocHost((void **)&end, sizeof start);
    if (err != cudaSuccess) {
        printf("no memory: %s\n", cudaGetErrorString(err));
        return 1;
    }
    for (i = 0; i < N; i++) start[i] = {i / float(N), speed * (i % 5 - 2), 0};
    for (i = 0; i < PARTS; i++) cudaStreamCreate(&streams[i]);
    err = cudaMalloc(&d_particles, N * sizeof(Particle));
    if (cudaMalloc(&d_total, sizeof(long)) != cudaSuccess) return 1;
    cudaMemcpy(d_particles, start, sizeof(start), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    Box box = {0, 1};
    for (int t = 1; t <= steps; ++t) {
        advance<<<N / 32, 32>>>(d_particles, box, dt * t);
#ifdef VERBOSE
        printf("step\n");
#else
        if (t % 3 == 0) {
            count<<<1, N, N * sizeof(int)>>>(d_particles, d_total);
            cudaMemcpy(&total, d_total, sizeof(long), cudaMemcpyDeviceToHost);
            printf("step %d: %ld\n", t, total);
            box.high -= 0.1f;
        }
#endif
    }
    for (i = 0; i < PARTS; i++) {
        int first = i * (N / PARTS);
        cudaMemcpyAsync(end + first, &d_particles[first], N / PARTS * sizeof(Particle), cudaMemcpyDeviceToHost, streams[i]);
    }
    cudaDeviceSynchronize();
    for (i = 0; i < N; i += 19) printf("%g -> %g, %d\n", start[i].x, end[i].x, end[i].bounces);
    cudaFreeHost(end);
    return 0;
}
