// Kernels that the program names by their address.
#include <map>

#include "capacity.h"
#include "contexts.h"
#include "threads.h"

namespace emu {
namespace {

auto &signatures = *new std::map<const void *, Signature>;

const Signature *signature_of(const void *kernel) {
    const auto found = signatures.find(kernel);
    return found == signatures.end() ? nullptr : &found->second;
}

// Only the kernel's own function knows its __launch_bounds__, and tells them when it is called.
int most_threads_of(const void *kernel) {
    alignas(64) static char zeros[32768];
    const Signature *const signature = signature_of(kernel);
    long long most_threads = 1024;
    if (!signature || !signature->takes_any_bytes) return most_threads;
    Launch query(1, 1);
    query.most_threads = &most_threads;
    signature->call(kernel, std::vector<void *>(signature->parameters, zeros).data());
    return most_threads;
}

}  // namespace

void list_kernel(const void *kernel, const Signature &signature) {
    const Lock lock;
    signatures[kernel] = signature;
}

cudaError_t launch_by_address(const void *kernel, const cudaLaunchConfig_t &shape, void **arguments, bool is_cooperative) {
    const Call call;
    if (!kernel) return record(cudaErrorInvalidDeviceFunction);
    const Signature *const signature = signature_of(kernel);
    if (!signature) lacks("the parameters of the kernel at this address; cast the kernel's name itself to void *");
    if (signature->parameters && !arguments) return record(cudaErrorInvalidValue);
    Launch launch(shape.gridDim, shape.blockDim, shape.dynamicSmemBytes, shape.stream);
    launch.is_cooperative = is_cooperative;
    for (unsigned index = 0; index < shape.numAttrs; ++index) {
        if (shape.attrs[index].id == cudaLaunchAttributeCooperative) launch.is_cooperative = shape.attrs[index].val.cooperative;
    }
    const cudaError_t earlier = cudaGetLastError();
    signature->call(kernel, arguments);
    const cudaError_t error = cudaPeekAtLastError();
    if (!error) record(earlier);
    return error;
}

cudaError_t attributes_of(const void *kernel, cudaFuncAttributes *attributes) {
    const Call call;
    if (!kernel) return record(cudaErrorInvalidDeviceFunction);
    const auto &allowed = current_context().program.allowed_shared_bytes;
    *attributes = {};
    attributes->sharedSizeBytes = static_shared_bytes_of(kernel);
    attributes->maxDynamicSharedSizeBytes = allowed.count(kernel) ? allowed.at(kernel) : most_static_shared_bytes - attributes->sharedSizeBytes;
    attributes->maxThreadsPerBlock = most_threads_of(kernel);
    attributes->numRegs = 32;  // the most that leaves room for all the threads that resident_blocks allows
    attributes->ptxVersion = attributes->binaryVersion = 90;
    attributes->preferredShmemCarveout = -1;
    return cudaSuccess;
}

}  // namespace emu
