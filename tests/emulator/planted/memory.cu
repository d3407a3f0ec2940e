#include <vector>

#include "cases.h"

__global__ void fill(int *out, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = i;  // finds past_the_end out-of-bounds, freed use-after-free, heap host-pointer
}                           // above: static_array host-pointer, stack host-pointer, null out-of-bounds
CASE(past_the_end) { fill<<<4, 256>>>(zeros(1001), 1001 + bug); }

__global__ void peek(const int *in, int *out, long at) {
    *out = in[at];  // finds before_the_start out-of-bounds, far_away out-of-bounds, never_written uninitialized
}                   // above: constant_table host-pointer, copied_garbage uninitialized, wild out-of-bounds
CASE(before_the_start) { peek<<<1, 1>>>(zeros(8), zeros(1), -bug); }
CASE(far_away) { peek<<<1, 1>>>(zeros(8), zeros(1), bug ? 3000000 : 7); }
CASE(wild) { peek<<<1, 1>>>(zeros(8), zeros(1), bug ? -(1L << 40) : 7); }

__global__ void bytes(unsigned char *out, int n) {
    if (threadIdx.x < n) out[threadIdx.x] = 1;  // finds one_byte out-of-bounds
}
CASE(one_byte) { bytes<<<1, 32>>>(zeros<unsigned char>(13), 13 + bug); }

__global__ void two_tiles(int *out, int shift) {
    __shared__ int first[32], second[32];
    second[threadIdx.x] = 0;
    __syncthreads();
    first[threadIdx.x + shift] = 1;  // finds shared_past out-of-bounds, shared_before out-of-bounds
    out[threadIdx.x] = second[threadIdx.x] + first[threadIdx.x];
}
CASE(shared_past) { two_tiles<<<1, 32>>>(zeros(32), bug * 32); }
CASE(shared_before) { two_tiles<<<1, 32>>>(zeros(32), -bug); }

__global__ void sized(int *out) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = 1;  // finds dynamic_shared out-of-bounds
    out[threadIdx.x] = tile[threadIdx.x];
}
CASE(dynamic_shared) { sized<<<1, 32, bug ? 32 : 32 * sizeof(int)>>>(zeros(32)); }

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int spare[4];
__global__ void look_up(int at) {
    static int calls;
    const int primes[] = {2, 3, 5};
    static const int squares[] = {1, 4, 9};
    spare[0] = table[at] + ++calls + primes[at % 3] + squares[at % 3] + "text"[at % 4];  // finds constant out-of-bounds
}
CASE(constant) { look_up<<<1, 1>>>(3 + bug); }

__global__ void vector(float *values, int offset) {
    const float4 loaded = *reinterpret_cast<float4 *>(values + offset);  // finds vector_load misaligned
    values[0] = loaded.x;
}
CASE(vector_load) { vector<<<1, 1>>>(zeros<float>(16), bug ? 2 : 4); }

__global__ void packed(double *out, int offset) {
    extern __shared__ __align__(8) char raw[];
    double *const wide = reinterpret_cast<double *>(raw + offset);
    *wide = 1;  // finds shared_double misaligned
    *out = *wide;
}
CASE(shared_double) { packed<<<1, 1, 64>>>(zeros<double>(1), bug ? 4 : 8); }

__global__ void count_at(char *base, int offset) {
    atomicAdd(reinterpret_cast<int *>(base + offset), 1);  // finds odd_atomic misaligned
}
CASE(odd_atomic) { count_at<<<1, 1>>>(zeros<char>(16), bug ? 2 : 4); }

CASE(freed) {
    int *const old = zeros(64);
    cudaFree(old);  // other freed
    int *const fresh = zeros(64);
    fill<<<1, 64>>>(bug ? old : fresh, 64);
}

CASE(freed_twice) {
    int *const memory = zeros(4);
    cudaFree(memory);
    cudaFree(bug ? memory : nullptr);  // finds freed_twice use-after-free
}

CASE(wrong_free) {
    int *pinned;
    cudaMallocHost(&pinned, 4);
    bug ? cudaFree(pinned) : cudaFreeHost(pinned);  // finds wrong_free invalid-free
}

CASE(never_written) {
    int *memory;
    cudaMalloc(&memory, 40 * sizeof(int));
    cudaMemset(memory, 0, bug ? 40 : 40 * sizeof(int));
    peek<<<1, 1>>>(memory, zeros(1), 39);
}

CASE(copied_garbage) {
    int *source, *const target = zeros(8);
    cudaMalloc(&source, 32);
    fill<<<1, 4>>>(source, 4);
    cudaMemcpy(target, source, 32, cudaMemcpyDeviceToDevice);
    peek<<<1, 1>>>(target, zeros(1), bug ? 4 : 3);
}

CASE(tail_unwritten) {
    int *memory, host[1000];
    cudaMalloc(&memory, sizeof host);
    fill<<<4, 256>>>(memory, 1000 - bug);
    cudaMemcpy(host, memory, sizeof host, cudaMemcpyDeviceToHost);  // finds tail_unwritten uninitialized
}

struct Padded {
    char tag;
    double value;
};
__global__ void fields(Padded *items, Padded *copies, int count) {
    if (threadIdx.x >= count) return;
    items[threadIdx.x].tag = 1;
    items[threadIdx.x].value = 2;
    copies[threadIdx.x] = items[threadIdx.x];
}
CASE(padding) {
    Padded *items, host[8];
    cudaMalloc(&items, sizeof host);
    fields<<<1, 8>>>(items, zeros<Padded>(8), 8 - bug);
    cudaMemcpy(host, items, sizeof host, cudaMemcpyDeviceToHost);  // finds padding uninitialized
}

struct __align__(16) Aligned {
    float x, y, z;
};
__global__ void without_padding(Aligned *points, int count) {
    if (threadIdx.x >= count) return;
    points[threadIdx.x].x = points[threadIdx.x].y = points[threadIdx.x].z = 1;
}
CASE(wide_padding) {
    Aligned *points, host[4];
    cudaMalloc(&points, sizeof host);
    without_padding<<<1, 4>>>(points, 4 - bug);
    cudaMemcpy(host, points, sizeof host, cudaMemcpyDeviceToHost);  // finds wide_padding uninitialized
}

__global__ void histogram(int *out, bool only_first_clears) {
    __shared__ int bins[4];
    if (threadIdx.x < 4 && !(only_first_clears && blockIdx.x > 0)) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x % 4], 1);  // finds stale_shared uninitialized
    __syncthreads();
    if (threadIdx.x < 4) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}
CASE(stale_shared) { histogram<<<2, 64>>>(zeros(4), bug); }

CASE(managed_unwritten) {
    int *memory;
    cudaMallocManaged(&memory, 8);
    sscanf("7", "%d", memory);
    printf("%d\n", memory[bug]);  // finds managed_unwritten uninitialized
}

CASE(heap) {
    std::vector<int> host(64);
    fill<<<1, 64>>>(bug ? host.data() : zeros(64), 64);
}

CASE(stack) {
    int host[64], *pinned;
    cudaMallocHost(&pinned, sizeof host);
    fill<<<1, 64>>>(bug ? host : pinned, 64);
}

CASE(static_array) {
    static int host[64];
    if (!bug) cudaHostRegister(host, sizeof host, cudaHostRegisterMapped);
    fill<<<1, 64>>>(host, 64);
}

CASE(constant_table) {
    static const int host[] = {1, 2, 3};
    peek<<<1, 1>>>(bug ? host : zeros(3), zeros(1), 0);
}

CASE(null) { fill<<<1, 64>>>(bug ? nullptr : zeros(64), 64); }

CASE(host_reads_device) {
    int *const device = zeros(4), host[4];
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", (bug ? device : host)[1]);  // finds host_reads_device device-pointer
}

CASE(host_copies_device) {
    int host[4] = {}, other[4];
    memcpy(bug ? zeros(4) : other, host, sizeof host);  // finds host_copies_device device-pointer
}

CASE(host_reads_symbol) {
    int host[4];
    cudaMemcpyFromSymbol(host, spare, sizeof host);
    printf("%d\n", (bug ? spare : host)[0]);  // finds host_reads_symbol device-pointer
}

CASE(wrong_direction) {
    int host[4] = {};
    cudaMemcpy(host, zeros(4), 16, bug ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost);  // finds wrong_direction host-pointer
}

CASE(long_copy) {
    int host[8] = {};
    cudaMemcpy(zeros(4), host, 16 + bug, cudaMemcpyHostToDevice);  // finds long_copy out-of-bounds
}

CASE(large_block) { fill<<<1, dim3(32, 32 + bug)>>>(nullptr, 0); }  // finds large_block invalid-launch
CASE(empty_grid) { fill<<<!bug, 32>>>(nullptr, 0); }                // finds empty_grid invalid-launch
CASE(much_shared) { fill<<<1, 1, 49152 + bug>>>(nullptr, 0); }      // finds much_shared invalid-launch

__global__ void __launch_bounds__(64) bounded() {}
CASE(bounds) { bounded<<<1, 64 + bug>>>(); }  // finds bounds invalid-launch

__global__ void by_reference(int &value) {
    value = 1;  // finds host_reference host-pointer
}
CASE(host_reference) {
    int host;
    by_reference<<<1, 1>>>(bug ? host : *zeros(1));
}

int *address_of_spare(bool as_the_host_sees_it) {
    void *address = spare;
    if (!as_the_host_sees_it) cudaGetSymbolAddress(&address, spare);
    return static_cast<int *>(address);
}
CASE(symbol_as_argument) { fill<<<1, 4>>>(address_of_spare(bug), 4); }  // finds symbol_as_argument host-pointer
CASE(symbol_in_copy) { cudaMemset(address_of_spare(bug), 0, 4); }       // finds symbol_in_copy host-pointer

__global__ void left_neighbour(int *out, unsigned back) {
    __shared__ int halo[4];
    halo[threadIdx.x] = 1;
    *out = halo[threadIdx.x - back];  // finds wrapped_index out-of-bounds
}
CASE(wrapped_index) { left_neighbour<<<1, 1>>>(zeros(1), bug); }

__global__ void corner(int row) {
    __shared__ int square[4][4];
    square[row][1] = 1;  // finds next_row out-of-bounds
}
CASE(next_row) { corner<<<1, 1>>>(3 + bug); }

CASE(plain_free) { free(bug ? zeros(1) : malloc(4)); }  // finds plain_free invalid-free
