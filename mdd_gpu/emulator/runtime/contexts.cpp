#include "contexts.h"

#include "crash.h"
#include "faults.h"
#include "memory.h"
#include "streams.h"
#include "threads.h"
#include "variables.h"

namespace emu {
namespace {

constexpr int most_devices = 16;

int devices_asked_for() {
    const char *const setting = getenv("MDD_EMULATOR_DEVICES");
    if (!setting || !*setting) return 1;
    char *end;
    const long count = strtol(setting, &end, 10);
    if (!*end && count >= 1 && count <= most_devices) return count;
    report_and_exit("bad-input", text("MDD_EMULATOR_DEVICES is '%s', and must be a number from 1 to %d", setting, most_devices));
}

}  // namespace

Context::Context(int device) : device(device), default_stream(new_stream(*this, true)) {}

int device_count() {
    static const int count = devices_asked_for();
    return count;
}

Context &primary_context(int device) {
    static Context *primaries[most_devices];
    if (!primaries[device]) primaries[device] = new Context(device);
    return *primaries[device];
}

Context &current_context() {
    std::vector<Context *> &stack = this_thread().contexts;
    if (stack.empty()) stack.push_back(&primary_context(0));
    return *stack.back();
}

void make_current(Context &context) {
    std::vector<Context *> &stack = this_thread().contexts;
    if (!stack.empty()) stack.pop_back();
    stack.push_back(&context);
}

void reset(Context &context) {
    wait_for(work_of(context));
    free_memory_of(context);
    destroy_streams_of(context);
    destroy_events_of(context);
    reset_variables(context.program);
    context.program.allowed_shared_bytes.clear();
    context.limits = {};
    context.peers = 0;
}

std::string describe(const Context &context) { return text("device %d", context.device); }

std::string describe_other(const Context &other, const Context &own) {
    return other.device == own.device ? "another context" : describe(other);
}

}  // namespace emu

using namespace emu;

cudaError_t cudaGetDeviceCount(int *count) {
    if (count) *count = device_count();
    return require(count, cudaErrorInvalidValue);
}

cudaError_t cudaGetDevice(int *device) {
    const Call call;
    if (device) *device = current_context().device;
    return require(device, cudaErrorInvalidValue);
}

cudaError_t cudaSetDevice(int device) {
    const Call call;
    if (!is_device(device)) return record(cudaErrorInvalidDevice);
    make_current(primary_context(device));
    return cudaSuccess;
}

cudaError_t cudaDeviceReset() {
    const Call call;
    if (const cudaError_t error = check_for_fault()) return error;
    reset(current_context());
    return record(cudaSuccess);
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
    *can = device != peer;
    return require(is_device(device) && is_device(peer), cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
    const Call call;
    Context &context = current_context();
    if (!is_device(peer) || peer == context.device) return record(cudaErrorInvalidDevice);
    if (context.peers >> peer & 1) return record(cudaErrorPeerAccessAlreadyEnabled);
    context.peers |= 1u << peer;
    return cudaSuccess;
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
    const Call call;
    Context &context = current_context();
    if (!is_device(peer)) return record(cudaErrorInvalidDevice);
    if (!(context.peers >> peer & 1)) return record(cudaErrorPeerAccessNotEnabled);
    context.peers &= ~(1u << peer);
    return cudaSuccess;
}
