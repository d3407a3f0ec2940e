#include <atomic>

#include "cases.h"

constexpr int n = 256;
constexpr size_t bytes = n * sizeof(int);

__global__ void produce(int *out) {
    out[threadIdx.x] = 1;  // finds overwritten stream-race, pageable_upload stream-race
}
__global__ void consume(const int *in, int *out) {
    out[threadIdx.x] = in[threadIdx.x];  // finds no_wait stream-race, wait_too_early stream-race
}                                        // above: non_blocking stream-race, broken_chain stream-race

cudaStream_t stream(unsigned flags = cudaStreamDefault) {
    cudaStream_t made;
    cudaStreamCreateWithFlags(&made, flags);
    return made;
}

cudaEvent_t mark(cudaStream_t in) {
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event, in);
    return event;
}

int *pinned() {
    int *memory;
    cudaMallocHost(&memory, bytes);
    memset(memory, 0, bytes);
    return memory;
}

CASE(no_wait) {
    int *const data = zeros(n), *const out = zeros(n);
    const cudaStream_t a = stream(), b = stream();
    produce<<<1, n, 0, a>>>(data);  // other no_wait
    if (!bug) cudaStreamWaitEvent(b, mark(a));
    consume<<<1, n, 0, b>>>(data, out);
}

CASE(wait_too_early) {
    int *const data = zeros(n), *const out = zeros(n);
    const cudaStream_t a = stream(), b = stream();
    const cudaEvent_t event = mark(a);
    produce<<<1, n, 0, a>>>(data);  // other wait_too_early
    if (!bug) cudaEventRecord(event, a);
    cudaStreamWaitEvent(b, event);
    cudaEventRecord(event, a);
    consume<<<1, n, 0, b>>>(data, out);
}

CASE(broken_chain) {
    int *const data = zeros(n), *const out = zeros(n);
    const cudaStream_t a = stream(), b = stream(), c = stream();
    produce<<<1, n, 0, a>>>(data);  // other broken_chain
    cudaStreamWaitEvent(b, mark(a));
    cudaStreamSynchronize(bug ? c : b);
    consume<<<1, n, 0, c>>>(data, out);
}

// Two streams read. The writer waits for one of them only.
CASE(overwritten) {
    int *const data = zeros(n), *const first = zeros(n), *const second = zeros(n);
    const cudaStream_t a = stream(), b = stream();
    consume<<<1, n, 0, a>>>(data, first);  // other overwritten
    consume<<<1, n, 0, b>>>(data, second);
    if (!bug) cudaStreamWaitEvent(b, mark(a));
    produce<<<1, n, 0, b>>>(data);
}

CASE(non_blocking) {
    int *const data = zeros(n), *const out = zeros(n);
    const cudaStream_t a = stream(bug ? cudaStreamNonBlocking : cudaStreamDefault);
    cudaMemset(data, 1, bytes);  // other non_blocking
    consume<<<1, n, 0, a>>>(data, out);
}

CASE(pageable_upload) {
    int *const data = zeros(n), pageable[n] = {}, *const source = bug ? pageable : pinned();
    cudaMemcpy(data, source, bytes, cudaMemcpyHostToDevice);  // other pageable_upload
    produce<<<1, n, 0, stream(cudaStreamNonBlocking)>>>(data);
}

CASE(early_download) {
    int *const data = zeros(n), *const host = pinned();
    const cudaStream_t a = stream(), b = stream();
    produce<<<1, n, 0, a>>>(data);                                                   // other early_download
    cudaMemcpyAsync(host, data, bytes, cudaMemcpyDeviceToHost, bug ? b : nullptr);  // finds early_download stream-race
}

CASE(chunks) {
    char *const data = zeros<char>(100), *const host = reinterpret_cast<char *>(pinned());
    for (int chunk = 0; chunk < 3; ++chunk) {
        cudaMemcpyAsync(data + 33 * chunk, host, 33 + bug, cudaMemcpyHostToDevice, stream());  // finds chunks stream-race
    }
}

CASE(no_synchronize) {
    int *const host = pinned();
    const cudaStream_t a = stream();
    cudaMemcpyAsync(host, zeros(n), bytes, cudaMemcpyDeviceToHost, a);  // other no_synchronize
    if (!bug) cudaStreamSynchronize(a);
    printf("%d\n", host[5]);  // finds no_synchronize stream-race
}

// CUDA has staged pageable memory when the call returns, and pinned memory it has not.
CASE(source_reused) {
    int pageable[n] = {}, *const host = bug ? pinned() : pageable;
    cudaMemcpyAsync(zeros(n), host, bytes, cudaMemcpyHostToDevice, stream());  // other source_reused
    host[0] = host[1] + 1;                                                     // finds source_reused stream-race
}

CASE(one_query) {
    int *const host = pinned();
    cudaMemcpyAsync(host, zeros(n), bytes, cudaMemcpyDeviceToHost);  // other one_query
    const cudaEvent_t done = mark(nullptr);
    while (cudaEventQuery(done) == cudaErrorNotReady && !bug) {}
    fwrite(host, 1, 4, tmpfile());  // finds one_query stream-race
}

CASE(managed) {
    int *data;
    cudaMallocManaged(&data, 2 * bytes);
    produce<<<1, n>>>(data);  // other managed
    data[n] = 1;
    if (!bug) cudaDeviceSynchronize();
    printf("%d\n", data[0]);  // finds managed stream-race
}

CASE(managed_pages) {
    int *data;
    cudaMallocManaged(&data, 4 << 12);
    produce<<<1, 1024>>>(data);  // other managed_pages
    fread(data + 1024, 1, 3 << 12, fopen("/dev/zero", "r")) == 3 << 12 || (abort(), 0);
    if (!bug) cudaDeviceSynchronize();
    data[1000] = 1;  // finds managed_pages stream-race
}

__global__ void offer(int *best) { atomicMax_system(best, 7); }
CASE(host_peek) {
    int *best;
    cudaMallocManaged(&best, sizeof(int));
    *best = 0;
    offer<<<1, 1>>>(best);   // other host_peek
    const int seen = *best;  // finds host_peek stream-race
    bug ? void(printf("%d\n", seen)) : void(__sync_bool_compare_and_swap(best, seen, 9));
}

void CUDART_CB show(void *values) {
    printf("%d\n", *static_cast<int *>(values));  // finds host_function stream-race
}
CASE(host_function) {
    int *const host = pinned();
    const cudaStream_t a = stream();
    cudaMemcpyAsync(host, zeros(n), bytes, cudaMemcpyDeviceToHost, a);  // other host_function
    cudaLaunchHostFunc(bug ? stream() : a, show, host);
}

// The flag tells the host that the copy is done, but only if it is set in the copy's stream.
CASE(told_by_host_function) {
    static std::atomic<bool> is_done;
    int *const host = pinned();
    const cudaStream_t a = stream();
    cudaMemcpyAsync(host, zeros(n), bytes, cudaMemcpyDeviceToHost, a);  // other told_by_host_function
    cudaLaunchHostFunc(bug ? stream() : a, [](void *) { is_done = true; }, nullptr);
    while (!is_done) continue;
    printf("%d\n", host[0]);  // finds told_by_host_function stream-race
}

__global__ void count(int *counter) {
    atomicAdd(counter, 1);  // finds shared_counter stream-race
}
CASE(shared_counter) {
    int *const counter = zeros(1);
    const cudaStream_t a = stream(), b = stream();
    bug ? produce<<<1, 1, 0, a>>>(counter) : count<<<1, 32, 0, a>>>(counter);  // other shared_counter
    count<<<1, 32, 0, b>>>(counter);
}

CASE(freed_in_stream) {
    int *data;
    const cudaStream_t a = stream();
    cudaMallocAsync(&data, bytes, a);
    produce<<<1, n, 0, a>>>(data);             // other freed_in_stream
    cudaFreeAsync(data, bug ? stream() : a);  // finds freed_in_stream stream-race
}

CASE(short_lived_streams) {
    int *const data = zeros(n), *const host = pinned();
    for (int round = 0; round < 50; ++round) {
        const cudaStream_t a = stream();
        cudaMemcpyAsync(data, host, bytes, cudaMemcpyHostToDevice, a);  // finds short_lived_streams stream-race
        if (!bug || round != 40) cudaStreamSynchronize(a);
        cudaStreamDestroy(a);
    }
}

CASE(early_timing) {
    const cudaEvent_t start = mark(nullptr);
    produce<<<1, n>>>(zeros(n));
    const cudaEvent_t end = mark(nullptr);
    if (!bug) cudaEventSynchronize(end);
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, end);  // finds early_timing stream-race
}
