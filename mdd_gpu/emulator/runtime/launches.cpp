// Checks a launch and puts it in its stream.
#include <algorithm>
#include <optional>

#include "apart.h"
#include "capacity.h"
#include "capture.h"
#include "contexts.h"
#include "crash.h"
#include "device.h"
#include "faults.h"
#include "memory.h"
#include "observer.h"
#include "report.h"
#include "scheduler.h"
#include "streams.h"
#include "threads.h"
#include "variables.h"

namespace emu {

__thread const Kernel *kernel = nullptr;
const Code *code = nullptr;
Module *running_module = nullptr;
bool has_missed_fence = false;

namespace {

constexpr size_t most_parameter_bytes = 32764;

__thread Launch *innermost = nullptr;
const Twin *twins = nullptr;

// Empty if the shape is valid.
std::string fault_of(const dim3 &grid, const dim3 &block) {
    if (!grid.x || !grid.y || !grid.z) return "the grid " + triple(grid) + " is empty";
    if (!block.x || !block.y || !block.z) return "the block " + triple(block) + " is empty";
    if (grid.x > 0x7fffffff || grid.y > 65535 || grid.z > 65535) {
        return "the grid " + triple(grid) + " is larger than (2147483647, 65535, 65535)";
    }
    if (1.0 * block.x * block.y * block.z > max_threads) return "the block " + triple(block) + " has more than 1024 threads";
    return block.z > 64 ? "the block " + triple(block) + " has more than 64 threads along z" : "";
}

// Empty if all blocks can be resident at once.
std::string residency_fault(const Launch &launch) {
    int processors = 0;
    cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
    const int most = processors * resident_blocks(launch.block.x * launch.block.y * launch.block.z, launch.shared_bytes);
    if (1.0 * launch.grid.x * launch.grid.y * launch.grid.z <= most) return "";
    return text("the cooperative grid %s has more blocks than the %d that can be resident", triple(launch.grid).c_str(), most);
}

bool is_valid(const Launch &launch, const Stream &stream, const Kernel &called, const Code &compiled, void *inside) {
    const auto wrong = [&](cudaError_t error, const std::string &fault) {
        refuse(error, "invalid-launch", text("an invalid launch of %s: %s", called.name, fault.c_str()));
        return false;
    };
    if (const Context &context = launch.module->context; &stream.context != &context) {
        refuse(cudaErrorInvalidResourceHandle, "wrong-device",
               text("%s is launched on %s, but into a stream of %s", called.name, describe(context).c_str(),
                    describe_other(stream.context, context).c_str()));
        return false;
    }
    const std::string fault = fault_of(launch.grid, launch.block);
    if (!fault.empty()) return wrong(cudaErrorInvalidConfiguration, fault);
    if (launch.block.x * launch.block.y * launch.block.z > called.most_threads) {
        return wrong(cudaErrorInvalidValue, text("the block %s has more threads than the %lld of __launch_bounds__",
                                                 triple(launch.block).c_str(), called.most_threads));
    }
    if (const std::string crowd = launch.is_cooperative ? residency_fault(launch) : ""; !crowd.empty()) {
        return wrong(cudaErrorCooperativeLaunchTooLarge, crowd);
    }
    const std::string excess = shared_memory_fault(*launch.module, compiled, inside, launch.shared_bytes);
    return excess.empty() || wrong(cudaErrorInvalidValue, excess);
}

// What a launch asks for, which a graph keeps.
struct Request {
    Kernel called;
    Code compiled;
    Module &module;
    dim3 grid, block;
    size_t shared_bytes;
    bool is_cooperative;
};

// A request with its own copy of the arguments, which otherwise last only as long as the call.
struct KeptRequest {
    explicit KeptRequest(const Request &request)
        : request(request), body(request.compiled), pointers(request.called.pointers.begin(), request.called.pointers.end()) {}

    Request view() {
        Request own = request;
        own.called.pointers = Pointers(pointers.data(), pointers.size());
        own.compiled.body = body.data();
        return own;
    }

    Request request;
    Arguments body;
    std::vector<Pointer> pointers;
};

void execute(const Request &request) {
    const Kernel &called = request.called;
    const Code &compiled = request.compiled;
    flush_printed();
    ++counters.launches;
    gridDim = request.grid;
    blockDim = request.block;
    resize_dynamic_shared(request.shared_bytes);
    kernel = &called;
    code = &compiled;
    running_module = &request.module;
    std::optional<Arguments> hidden;
    if (has_foreign_pointers(called)) hide_foreign_pointers(called, hidden.emplace(compiled), compiled.body_bytes);
    unwatched_starter = {compiled.runs_one_thread ? compiled.run : nullptr, hidden ? hidden->data() : compiled.body};
    const Trace launched_at = called.is_librarys ? trace_here() : Trace();
    if (called.is_librarys) trace_of_launch = &launched_at;
    open_for_launch(called);
    run_blocks(request.is_cooperative);
    close_after_launch();
    kernel = nullptr;
    trace_of_launch = nullptr;
    if (is_abandoned && !sticky_error) record(cudaErrorLaunchFailure);
}

void start(const Request &request, Stream &stream) {
    const Operation operation(stream, std::string("the launch of ") + request.called.name);
    if (is_abandoned) return;
    for (const Pointer &pointer : request.called.pointers) {
        const Region *const region = region_at(pointer.address);
        if (!region || !region->has_no_address()) continue;
        notify(&Observer::misused, "host-pointer",
               text("%s of %s gets the host's address of %s; cudaGetSymbolAddress gives the device's", pointer.name,
                    request.called.name, region->name));
    }
    if (!has_own_variables(request.module)) return execute(request);
    KeptRequest moved(request);
    exchange_variables(request.module);
    point_home(request.module, moved.body, request.compiled.body_bytes, moved.pointers);
    execute(moved.view());
    exchange_variables(request.module);
}

}  // namespace

Launch::Launch(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
    : grid(grid), block(block), shared_bytes(shared_bytes), stream(stream), outer(innermost) {
    const Call call;
    innermost = this;
}

Launch::~Launch() { innermost = outer; }

Twin::Twin(const char *identity, Run run_thread) : identity(identity), run_thread(run_thread), next(twins) { twins = this; }

Run twin_of(const Code &compiled) {
    const Twin *twin = twins;
    while (twin && strcmp(twin->identity, compiled.identity) != 0) twin = twin->next;
    return twin ? twin->run_thread : nullptr;
}

void run_grid(const Kernel &called, const Code &compiled) {
    const Call call;
    Launch *launch = innermost;
    while (launch && launch->is_taken) launch = launch->outer;
    if (!launch) report_and_exit("invalid-launch", text("the kernel %s is called without <<<>>>", called.name));
    launch->is_taken = true;
    if (launch->most_threads) return void(*launch->most_threads = called.most_threads);
    if (compiled.body_bytes > most_parameter_bytes + 4) {  // which may end in padding
        report_and_exit("limit", text("the parameters of %s take %zu bytes, and nvcc allows %zu; pass a pointer to device memory",
                                      called.name, compiled.body_bytes, most_parameter_bytes));
    }
    if (!launch->module) launch->module = &current_context().program;
    Stream *stream;
    if (open_stream(launch->stream, stream)) return;
    if (!is_valid(*launch, *stream, called, compiled, __builtin_return_address(0))) {
        if (stream->capture) stream->capture->is_invalidated = true;
        return;
    }
    const Request request{called, compiled, *launch->module, launch->grid, launch->block, launch->shared_bytes, launch->is_cooperative};
    if (!stream->capture) return start(request, *stream);
    add_node(*stream, [kept = KeptRequest(request)](Stream &later) mutable { start(kept.view(), later); });
}

bool on_device() { return kernel; }

void fail(const char *cause) { report_and_exit("crash", cause); }

void lacks(const char *what) { report_and_exit("unsupported", text("the emulator does not have %s", what)); }

std::string triple(uint3 index) { return text("(%u, %u, %u)", index.x, index.y, index.z); }

std::string describe_thread() {
    return kernel ? "block " + triple(blockIdx) + ", thread " + triple(threadIdx) + " of " + kernel->name + ": " : "";
}

}  // namespace emu
