#include "capacity.h"

#include <unwind.h>

#include <map>

#include "capture.h"
#include "contexts.h"
#include "crash.h"
#include "scheduler.h"
#include "threads.h"

namespace emu {
namespace {

struct SharedUse {
    void *inside;
    size_t static_bytes;
};

auto &shared_uses = *new std::map<Run, SharedUse>;

std::string fault_of(const Module &module, const SharedUse &use, size_t dynamic_bytes) {
    const auto &allowed_bytes = module.allowed_shared_bytes;
    const size_t total = use.static_bytes + dynamic_bytes;
    if (total <= most_static_shared_bytes) return "";
    const auto allowed = allowed_bytes.find(_Unwind_FindEnclosingFunction(use.inside));
    const std::string asked = use.static_bytes ? text("%zu static and %zu dynamic bytes of shared memory", use.static_bytes, dynamic_bytes)
                                               : text("%zu bytes of shared memory", dynamic_bytes);
    if (total > shared_capacity) return asked + text(" are more than the %zu that a block can have", shared_capacity);
    if (allowed == allowed_bytes.end()) {
        return asked + text(" are more than %zu, unless cudaFuncSetAttribute allows this kernel more", most_static_shared_bytes);
    }
    return dynamic_bytes > allowed->second ? asked + text(" are more than the %zu that cudaFuncSetAttribute allows", allowed->second) : "";
}

size_t &current_limit(cudaLimit limit) {
    Limits &limits = current_context().limits;
    if (limit == cudaLimitPersistingL2CacheSize) return limits.persisting_bytes;
    return limit == cudaLimitStackSize ? limits.stack_bytes : limits.printf_bytes;
}

}  // namespace

std::string shared_memory_fault(const Module &module, const Code &compiled, void *inside, size_t dynamic_bytes) {
    return fault_of(module, shared_uses.try_emplace(compiled.run, SharedUse{inside, 0}).first->second, dynamic_bytes);
}

void count_static_shared(size_t bytes, size_t dynamic_bytes) {
    SharedUse &use = shared_uses.at(code->run);
    use.static_bytes += bytes;
    if (use.static_bytes > most_static_shared_bytes) {
        report_and_exit("limit", text("this brings the kernel's static shared memory to %zu bytes, and nvcc allows %zu; dynamic "
                                      "shared memory can be larger", use.static_bytes, most_static_shared_bytes));
    }
    if (const std::string fault = fault_of(*running_module, use, dynamic_bytes); !fault.empty()) report_and_exit("invalid-launch", fault);
}

size_t static_shared_bytes_of(const void *function) {
    for (const auto &[run, use] : shared_uses) {
        if (_Unwind_FindEnclosingFunction(use.inside) == function) return use.static_bytes;
    }
    return 0;
}

cudaError_t allow_shared_bytes(Module &module, const void *function, int bytes) {
    if (bytes < 0 || size_t(bytes) > shared_capacity) return record(cudaErrorInvalidValue);
    module.allowed_shared_bytes[function] = bytes;
    return cudaSuccess;
}

cudaError_t allow_shared_bytes(const void *function, int bytes) {
    const Call call;
    return allow_shared_bytes(current_context().program, function, bytes);
}

}  // namespace emu

using namespace emu;

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t bytes) {
    const Call call;
    if (limit == cudaLimitStackSize && bytes > most_local_bytes) return record(cudaErrorInvalidValue);
    if (const cudaError_t error = check_unsafe_call()) return error;
    current_limit(limit) = bytes;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *bytes, cudaLimit limit) {
    const Call call;
    *bytes = current_limit(limit);
    return cudaSuccess;
}
