#include "capacity.h"

#include <unwind.h>

#include <map>

#include "crash.h"
#include "scheduler.h"

namespace emu {

size_t stack_limit = 1024;

namespace {

struct SharedUse {
    void *inside;
    size_t static_bytes;
};

auto &shared_uses = *new std::map<Run, SharedUse>;
auto &allowed_bytes = *new std::map<const void *, size_t>;  // by the kernel's function
size_t printf_limit = 1 << 20;

std::string fault_of(const SharedUse &use, size_t dynamic_bytes) {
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

}  // namespace

std::string shared_memory_fault(const Code &compiled, void *inside, size_t dynamic_bytes) {
    return fault_of(shared_uses.try_emplace(compiled.run, SharedUse{inside, 0}).first->second, dynamic_bytes);
}

void count_static_shared(size_t bytes, size_t dynamic_bytes) {
    SharedUse &use = shared_uses.at(code->run);
    use.static_bytes += bytes;
    if (use.static_bytes > most_static_shared_bytes) {
        report_and_exit("limit", text("this brings the kernel's static shared memory to %zu bytes, and nvcc allows %zu; dynamic "
                                      "shared memory can be larger", use.static_bytes, most_static_shared_bytes));
    }
    if (const std::string fault = fault_of(use, dynamic_bytes); !fault.empty()) report_and_exit("invalid-launch", fault);
}

cudaError_t allow_shared_bytes(const void *function, int bytes) {
    if (bytes < 0 || size_t(bytes) > shared_capacity) return record(cudaErrorInvalidValue);
    allowed_bytes[function] = bytes;
    return cudaSuccess;
}

}  // namespace emu

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t bytes) {
    if (limit == cudaLimitStackSize && bytes > emu::most_local_bytes) return emu::record(cudaErrorInvalidValue);
    (limit == cudaLimitStackSize ? emu::stack_limit : emu::printf_limit) = bytes;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t *bytes, cudaLimit limit) {
    *bytes = limit == cudaLimitStackSize ? emu::stack_limit : emu::printf_limit;
    return cudaSuccess;
}
