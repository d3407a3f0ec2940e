// What the starts of your own kernels and device tasks need.
#pragma once

#include <cuda_runtime.h>

#include <cstring>
#include <exception>
#include <initializer_list>
#include <type_traits>

#include "arithmetic.h"

MDD_BEGIN_NAMESPACE

inline void require_success(cudaError_t status, const std::string &subject) {
    if (status != cudaSuccess) throw std::runtime_error(subject + ": " + cudaGetErrorString(status));
}

// The grid and the block of a launch. Each list goes along x, y and z.
struct LaunchShape {
    LaunchShape(const char *kernel, std::initializer_list<long long> blocks, std::initializer_list<long long> threads)
        : name(kernel), grid(sizes(kernel, "grid", blocks)), block(sizes(kernel, "block", threads)) {}

    bool is_empty() const { return grid.x == 0 || grid.y == 0 || grid.z == 0; }

    // A block gets 48 KiB, with its kernel's fixed arrays, unless that asks for more.
    template <typename... Parameters>
    void add_shared_memory(void (*function)(Parameters...), long long bytes) {
        const std::string subject = std::string("kernel '") + name + "' with " + std::to_string(bytes) + " shared bytes";
        cudaFuncAttributes known;
        require_success(cudaFuncGetAttributes(&known, function), subject);
        if (bytes < 0 || bytes > known.maxDynamicSharedSizeBytes) {
            const int wanted = narrow<int>(bytes, "shared_bytes");
            require_success(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, wanted), subject);
        }
        shared = static_cast<size_t>(bytes);
    }

    const char *name;
    dim3 grid, block;
    size_t shared = 0;

private:
    static dim3 sizes(const char *kernel, const char *what, std::initializer_list<long long> given) {
        unsigned found[] = {1, 1, 1}, axis = 0;
        for (const long long size : given) {
            if (size < 0 || size > (axis ? 65535 : INT32_MAX)) {
                throw std::invalid_argument(std::string("kernel '") + kernel + "': a " + what + " cannot have " +
                                            std::to_string(size) + " along " + "xyz"[axis]);
            }
            found[axis++] = static_cast<unsigned>(size);
        }
        return dim3(found[0], found[1], found[2]);
    }
};

// For a complex number or a vector that your file has a type of its own for.
template <typename To, typename From>
To same_bytes(const From &value) {
    static_assert(sizeof(To) == sizeof(From));
    To result;
    std::memcpy(static_cast<void *>(&result), &value, sizeof result);
    return result;
}

// The part of a variable on the device that a port stands for. Its bytes are the product of the extents.
template <typename Variable>
class FileVariable {
public:
    FileVariable(const char *name, Variable &variable, std::initializer_list<long long> extents)
        : name_(name), variable_(variable) {
        for (const long long extent : extents) bytes_ *= static_cast<size_t>(extent);
        if (bytes_ <= sizeof(Variable)) return;
        throw std::invalid_argument("'" + name_ + "' has " + std::to_string(sizeof(Variable)) +
                                    " bytes in its file, but its port has " + std::to_string(bytes_));
    }

    void copy_from(const void *port, cudaStream_t stream) const {
        if (bytes_ == 0) return;
        require_success(cudaMemcpyToSymbolAsync(variable_, port, bytes_, 0, cudaMemcpyDeviceToDevice, stream), name_);
    }

    void copy_to(void *port, cudaStream_t stream) const {
        if (bytes_ == 0) return;
        require_success(cudaMemcpyFromSymbolAsync(port, variable_, bytes_, 0, cudaMemcpyDeviceToDevice, stream), name_);
    }

private:
    std::string name_;
    Variable &variable_;
    size_t bytes_ = 1;
};

// Around code that may use any stream: it starts when `stream` is idle, and ends when the device is.
struct WaitAround {
    explicit WaitAround(cudaStream_t stream) { require_success(cudaStreamSynchronize(stream), "before a device task"); }
    ~WaitAround() { cudaDeviceSynchronize(); }  // an error shows in the check that follows
};

// For a caller that cannot ask CUDA's runtime itself: throws at the end of its scope if a call has failed.
struct CheckAtEnd {
    const char *kernel;
    ~CheckAtEnd() noexcept(false) {
        const cudaError_t status = cudaGetLastError();
        if (!std::uncaught_exceptions()) require_success(status, std::string("kernel '") + kernel + "'");
    }
};

MDD_END_NAMESPACE
