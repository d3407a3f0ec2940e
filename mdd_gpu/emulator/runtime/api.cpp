// Device memory, streams, events and errors.
#include <cuda_runtime.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <map>
#include <set>

struct CUstream_st {};

struct CUevent_st {
    bool is_timed, is_recorded;
    std::chrono::steady_clock::time_point time;
};

using emu::record;

namespace {

constexpr size_t guard_bytes = 1 << 20;

struct Allocation {
    size_t bytes;
    char *mapping;
    size_t mapped_bytes;
};

// Never destroyed, because destructors of the program's own globals may still free memory.
auto &allocations = *new std::map<const char *, Allocation>;
auto &pinned = *new std::set<void *>;
auto &streams = *new std::set<cudaStream_t>{nullptr};
auto &events = *new std::set<cudaEvent_t>;
size_t allocated_bytes = 0;
cudaError_t last_error = cudaSuccess;

size_t round_up(size_t number, size_t multiple) { return (number + multiple - 1) / multiple * multiple; }

// Whether these bytes lie inside one device allocation.
bool on_device(const void *pointer, size_t bytes) {
    const char *start = static_cast<const char *>(pointer);
    auto found = allocations.upper_bound(start);
    if (found == allocations.begin()) return false;
    --found;
    const size_t offset = start - found->first;
    return offset < found->second.bytes && bytes <= found->second.bytes - offset;
}

bool is_on(bool device, const void *pointer, size_t bytes) {
    return device ? on_device(pointer, bytes) : pointer && !on_device(pointer, 1);
}

cudaError_t require(bool holds, cudaError_t otherwise) { return holds ? cudaSuccess : record(otherwise); }

struct ErrorText {
    cudaError_t error;
    const char *name, *words;
};

ErrorText text_of(cudaError_t error) {
    static const ErrorText texts[] = {
        {cudaSuccess, "cudaSuccess", "no error"},
        {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
        {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
        {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
        {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
        {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
        {cudaErrorNotReady, "cudaErrorNotReady", "device not ready"},
    };
    for (const ErrorText &text : texts) {
        if (text.error == error) return text;
    }
    return {error, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

cudaError_t emu::record(cudaError_t error) { return last_error = error; }

const char *cudaGetErrorString(cudaError_t error) { return text_of(error).words; }
const char *cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count) { return *count = 1, cudaSuccess; }
cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
cudaError_t cudaSetDevice(int device) { return require(device == 0, cudaErrorInvalidDevice); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

// An allocation ends just before pages that trap, and starts with every bit set, which makes a NaN.
// CUDA aligns to 256 bytes. With MDD_EMULATOR_TIGHT it is 16, so that short overruns trap too.
cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    static const size_t alignment = getenv("MDD_EMULATOR_TIGHT") ? 16 : 256;
    static const size_t page = sysconf(_SC_PAGESIZE), capacity = page * sysconf(_SC_PHYS_PAGES) / 4 * 3;
    *pointer = nullptr;
    if (bytes == 0) return cudaSuccess;
    if (bytes > capacity - allocated_bytes) return record(cudaErrorMemoryAllocation);
    const size_t usable = round_up(bytes, page), mapped_bytes = usable + 2 * guard_bytes;
    void *const memory = mmap(nullptr, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED) return record(cudaErrorMemoryAllocation);
    char *const mapping = static_cast<char *>(memory);
    if (mprotect(mapping + guard_bytes, usable, PROT_READ | PROT_WRITE) != 0) {
        munmap(mapping, mapped_bytes);
        return record(cudaErrorMemoryAllocation);
    }
    memset(mapping + guard_bytes, 0xff, usable);
    char *const start = mapping + guard_bytes + usable - round_up(bytes, alignment);
    allocations[start] = {bytes, mapping, mapped_bytes};
    allocated_bytes += bytes;
    *pointer = start;
    return cudaSuccess;
}

cudaError_t cudaFree(void *pointer) {
    const auto found = allocations.find(static_cast<char *>(pointer));
    if (found == allocations.end()) return require(!pointer, cudaErrorInvalidValue);
    munmap(found->second.mapping, found->second.mapped_bytes);
    allocated_bytes -= found->second.bytes;
    allocations.erase(found);
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned) {
    if (posix_memalign(pointer, 256, bytes) != 0) return record(cudaErrorMemoryAllocation);
    pinned.insert(*pointer);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *pointer) {
    if (!pinned.erase(pointer)) return require(!pointer, cudaErrorInvalidValue);
    free(pointer);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    if (const cudaError_t error = cudaStreamQuery(stream)) return error;
    if (bytes == 0) return cudaSuccess;
    const bool inferred = kind == cudaMemcpyDefault, within = kind == cudaMemcpyDeviceToDevice;
    const bool to_device = inferred ? on_device(to, 1) : within || kind == cudaMemcpyHostToDevice;
    const bool from_device = inferred ? on_device(from, 1) : within || kind == cudaMemcpyDeviceToHost;
    if (!is_on(to_device, to, bytes) || !is_on(from_device, from, bytes)) {
        return record(cudaErrorInvalidValue);
    }
    memmove(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *pointer, int value, size_t bytes, cudaStream_t stream) {
    if (const cudaError_t error = cudaStreamQuery(stream)) return error;
    if (bytes == 0) return cudaSuccess;
    if (!on_device(pointer, bytes)) return record(cudaErrorInvalidValue);
    memset(pointer, value, bytes);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    streams.insert(*stream = new CUstream_st);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (!stream || !streams.erase(stream)) return record(cudaErrorInvalidResourceHandle);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return require(streams.count(stream), cudaErrorInvalidResourceHandle);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return require(streams.count(stream) && events.count(event), cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    events.insert(*event = new CUevent_st{!(flags & cudaEventDisableTiming), false, {}});
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    if (!events.erase(event)) return record(cudaErrorInvalidResourceHandle);
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (const cudaError_t error = cudaStreamWaitEvent(stream, event)) return error;
    event->is_recorded = true;
    event->time = std::chrono::steady_clock::now();
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return require(events.count(event), cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    for (const cudaEvent_t event : {start, end}) {
        if (!events.count(event) || !event->is_timed || !event->is_recorded) {
            return record(cudaErrorInvalidResourceHandle);
        }
    }
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return cudaSuccess;
}
