// Launches and queries that name a kernel by its address.
#pragma once

enum cudaAccessProperty { cudaAccessPropertyNormal, cudaAccessPropertyStreaming, cudaAccessPropertyPersisting };
enum cudaLaunchAttributeID {
    cudaLaunchAttributeIgnore = 0,
    cudaLaunchAttributeAccessPolicyWindow = 1,
    cudaLaunchAttributeCooperative = 2,
    cudaLaunchAttributePriority = 8,
};

struct cudaAccessPolicyWindow {
    void *base_ptr;
    size_t num_bytes;
    float hitRatio;
    cudaAccessProperty hitProp, missProp;
};

union cudaLaunchAttributeValue {
    cudaAccessPolicyWindow accessPolicyWindow;
    int cooperative, priority;
};

struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    cudaLaunchAttributeValue val;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes, preferredShmemCarveout;
};

// What stays in a GPU's cache changes only its speed.
using cudaStreamAttrID = cudaLaunchAttributeID;
using cudaStreamAttrValue = cudaLaunchAttributeValue;
constexpr cudaStreamAttrID cudaStreamAttributeAccessPolicyWindow = cudaLaunchAttributeAccessPolicyWindow;
inline cudaError_t cudaStreamSetAttribute(cudaStream_t, cudaStreamAttrID, const cudaStreamAttrValue *) { return cudaSuccess; }
inline cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }

namespace emu {

// How to call a kernel with the address of each argument.
struct Signature {
    void (*call)(const void *kernel, void **arguments);
    size_t parameters;
    bool takes_any_bytes;  // no constructor runs to pass them
};

template <typename... Parameters>
struct Caller {
    // Braces fix the order in which the arguments are taken.
    Caller(const void *kernel, Parameters &...values) {
        reinterpret_cast<void (*)(Parameters...)>(const_cast<void *>(kernel))(static_cast<Parameters>(values)...);
    }
    static void call(const void *kernel, [[maybe_unused]] void **arguments) {
        Caller{kernel, *static_cast<std::remove_reference_t<Parameters> *>(*arguments++)...};
    }
};

EMU_EXTRA void list_kernel(const void *kernel, const Signature &signature);

// The rewrite puts this around what a program casts to `void *`, if that may be a kernel.
template <typename... Parameters>
auto listed(void (*kernel)(Parameters...)) {
    const Signature signature{Caller<Parameters...>::call, sizeof...(Parameters), (std::is_trivially_copyable_v<Parameters> && ...)};
    if (!on_device()) list_kernel(reinterpret_cast<const void *>(kernel), signature);
    return kernel;
}
template <typename T>
T listed(T other) { return other; }

// A kernel, as a pointer to a function or to void.
struct KernelAddress {
    KernelAddress(const void *address) : address(address) {}
    template <typename... Parameters>
    KernelAddress(void (*kernel)(Parameters...)) : address(reinterpret_cast<const void *>(listed(kernel))) {}

    const void *address;
};

EMU_EXTRA cudaError_t launch_by_address(const void *kernel, const cudaLaunchConfig_t &shape, void **arguments, bool is_cooperative = false);
EMU_EXTRA cudaError_t attributes_of(const void *kernel, cudaFuncAttributes *attributes);
cudaError_t allow_shared_bytes(const void *kernel, int bytes);
int resident_blocks(int threads, size_t shared_bytes);

template <typename... Parameters>
cudaError_t launch_with_values(void (*kernel)(Parameters...), const cudaLaunchConfig_t &shape, std::common_type_t<Parameters>... values) {
    void *arguments[] = {address_of(values)..., nullptr};
    return launch_by_address(KernelAddress(kernel).address, shape, arguments);
}

}  // namespace emu

// These take the kernel's own type, because a template's instance converts to nothing else.
template <typename Kernel>
cudaError_t cudaLaunchKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
    return emu::launch_by_address(emu::KernelAddress(kernel).address, {grid, block, shared_bytes, stream, nullptr, 0}, arguments);
}

template <typename Kernel>
cudaError_t cudaLaunchCooperativeKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
    return emu::launch_by_address(emu::KernelAddress(kernel).address, {grid, block, shared_bytes, stream, nullptr, 0}, arguments, true);
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *shape, void (*kernel)(Parameters...), Arguments &&...arguments) {
    return emu::launch_with_values(kernel, *shape, static_cast<Arguments &&>(arguments)...);
}

inline cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *shape, const void *kernel, void **arguments) {
    return emu::launch_by_address(kernel, *shape, arguments);
}

template <typename Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *kernel) {
    return emu::attributes_of(emu::KernelAddress(kernel).address, attributes);
}

template <typename Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute attribute, int value) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    return emu::allow_shared_bytes(reinterpret_cast<const void *>(kernel), value);
}

template <typename Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel, int threads, size_t shared_bytes) {
    *blocks = emu::resident_blocks(threads, shared_bytes);
    return emu::require(threads > 0, cudaErrorInvalidValue);
}

template <typename Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *blocks, int *threads, Kernel *kernel, size_t shared_bytes = 0, int most_threads = 0) {
    cudaFuncAttributes attributes;
    if (const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel)) return error;
    *threads = most_threads > 0 && most_threads < attributes.maxThreadsPerBlock ? most_threads : attributes.maxThreadsPerBlock;
    cudaDeviceGetAttribute(blocks, cudaDevAttrMultiProcessorCount, 0);
    *blocks *= emu::resident_blocks(*threads, shared_bytes);
    return cudaSuccess;
}
