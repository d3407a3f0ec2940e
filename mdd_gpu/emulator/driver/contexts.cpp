// Devices, and each thread's stack of contexts.
#include "calls.h"

namespace emu::driver {
namespace {

bool is_started = false;
// Of every context that has been handed out. One with no users is destroyed, though a primary one can be retained again.
auto &users = *new std::map<const Context *, int>;

bool is_primary(const Context *context) { return context == &primary_context(context->device); }
bool is_alive(const Context *context) { return users.count(context) && users[context] > 0; }
bool can_be_current(const Context *context) { return is_alive(context) || (users.count(context) && is_primary(context)); }

Context *top_context() { return this_thread().contexts.empty() ? nullptr : this_thread().contexts.back(); }

Result check_device(int device) {
    if (const Result error = check_started()) return error;
    return is_device(device) ? cudaSuccess : cudaErrorInvalidDevice;
}

void destroy_contents(Context &context) {
    reset(context);
    unload_modules_of(context);
}

}  // namespace

Result check_started() { return is_started ? cudaSuccess : cudaErrorInitializationError; }

Result check_context() {
    if (const Result error = check_started()) return error;
    if (!top_context()) return invalid_context;
    return is_alive(top_context()) ? cudaSuccess : cudaErrorContextIsDestroyed;
}

extern "C" {

Result cuGetErrorString(Result error, const char **text) {
    return give(text, error == cudaErrorNotSupported ? "the emulator does not support this call" : cudaGetErrorString(error));
}

Result cuInit(unsigned flags) {
    EMU_REQUIRE(flags ? invalid_value : cudaSuccess);
    is_started = true;
    return cudaSuccess;
}

Result cuDriverGetVersion(int *version) { return cudaDriverGetVersion(version); }

Result cuDeviceGetCount(int *count) {
    EMU_REQUIRE_START;
    return cudaGetDeviceCount(count);
}

Result cuDeviceGet(int *device, int ordinal) {
    EMU_REQUIRE(check_device(ordinal));
    return give(device, ordinal);
}

Result cuDeviceGetName(char *name, int room, int device) {
    EMU_REQUIRE(check_device(device));
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, device);
    snprintf(name, room, "%s", properties.name);
    return cudaSuccess;
}

Result cuDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    EMU_REQUIRE_START;
    return cudaDeviceGetAttribute(value, attribute, device);
}

Result cuDeviceComputeCapability(int *major, int *minor, int device) {
    EMU_REQUIRE(cuDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, device));
    return cuDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, device);
}

Result cuDeviceCanAccessPeer(int *can, int device, int peer) {
    EMU_REQUIRE_START;
    const Result result = cudaDeviceCanAccessPeer(can, device, peer);
    *can = 0;  // only the runtime API has the calls that enable it
    return result;
}

Result cuDevicePrimaryCtxRetain(Context **context, int device) {
    EMU_REQUIRE(check_device(device));
    ++users[&primary_context(device)];
    return give(context, &primary_context(device));
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
    EMU_REQUIRE(check_device(device));
    Context &context = primary_context(device);
    if (!is_alive(&context)) return invalid_context;
    if (--users[&context] == 0) destroy_contents(context);
    return cudaSuccess;
}

Result cuCtxCreate_v2(Context **context, unsigned, int device) {
    EMU_REQUIRE(check_device(device));
    Context *const made = this_thread().contexts.emplace_back(new Context(device));
    users[made] = 1;
    return give(context, made);
}

Result cuCtxCreate_v4(Context **context, const void *, unsigned flags, int device) { return cuCtxCreate_v2(context, flags, device); }

Result cuCtxDestroy_v2(Context *context) {
    EMU_REQUIRE_START;
    if (!is_alive(context) || is_primary(context)) return invalid_context;
    users[context] = 0;
    destroy_contents(*context);
    if (top_context() == context) this_thread().contexts.pop_back();
    return cudaSuccess;
}

Result cuCtxAttach(Context **context, unsigned) {
    EMU_REQUIRE_CONTEXT;
    ++users[top_context()];
    return give(context, top_context());
}

// pycuda lets go of a primary context in this way too.
Result cuCtxDetach(Context *context) {
    EMU_REQUIRE_CONTEXT;
    if (context != top_context()) return invalid_context;
    if (--users[context] > 0) return cudaSuccess;
    destroy_contents(*context);
    this_thread().contexts.pop_back();
    return cudaSuccess;
}

Result cuCtxPushCurrent_v2(Context *context) {
    EMU_REQUIRE_START;
    if (!can_be_current(context)) return invalid_context;
    this_thread().contexts.push_back(context);
    return cudaSuccess;
}

Result cuCtxPopCurrent_v2(Context **context) {
    EMU_REQUIRE_START;
    if (!top_context()) return invalid_context;
    give(context, top_context());
    this_thread().contexts.pop_back();
    return cudaSuccess;
}

Result cuCtxSetCurrent(Context *context) {
    EMU_REQUIRE_START;
    if (!context) return top_context() ? cuCtxPopCurrent_v2(nullptr) : cudaSuccess;
    if (!can_be_current(context)) return invalid_context;
    make_current(*context);
    return cudaSuccess;
}

Result cuCtxGetCurrent(Context **context) {
    EMU_REQUIRE_START;
    return give(context, top_context());
}

Result cuCtxGetDevice(int *device) EMU_IN_CONTEXT(cudaGetDevice(device))
Result cuCtxSynchronize() EMU_IN_CONTEXT(cudaDeviceSynchronize())
Result cuCtxGetLimit(size_t *bytes, cudaLimit limit) EMU_IN_CONTEXT(cudaDeviceGetLimit(bytes, limit))
Result cuCtxSetLimit(cudaLimit limit, size_t bytes) EMU_IN_CONTEXT(cudaDeviceSetLimit(limit, bytes))

}  // extern "C"

}  // namespace emu::driver
