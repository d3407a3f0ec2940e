// Checks a launch and puts it in its stream.
#include <algorithm>
#include <optional>

#include "apart.h"
#include "capacity.h"
#include "crash.h"
#include "device.h"
#include "graphs.h"
#include "memory.h"
#include "observer.h"
#include "report.h"
#include "scheduler.h"
#include "streams.h"

namespace emu {

const Kernel *kernel = nullptr;
const Code *code = nullptr;
bool has_missed_fence = false;

namespace {

constexpr size_t most_parameter_bytes = 32764;

Launch *innermost = nullptr;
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

bool is_valid(const Launch &launch, const Kernel &called, const Code &compiled, void *inside) {
    const auto wrong = [&](cudaError_t error, const std::string &fault) {
        refuse(error, "invalid-launch", text("an invalid launch of %s: %s", called.name, fault.c_str()));
        return false;
    };
    const std::string fault = fault_of(launch.grid, launch.block);
    if (!fault.empty()) return wrong(cudaErrorInvalidConfiguration, fault);
    if (launch.block.x * launch.block.y * launch.block.z > called.most_threads) {
        return wrong(cudaErrorInvalidValue, text("the block %s has more threads than the %lld of __launch_bounds__",
                                                 triple(launch.block).c_str(), called.most_threads));
    }
    const std::string excess = shared_memory_fault(compiled, inside, launch.shared_bytes);
    return excess.empty() || wrong(cudaErrorInvalidValue, excess);
}

void start(const Kernel &called, const Code &compiled, dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    const Operation operation(stream, std::string("the launch of ") + called.name);
    if (operation.error || is_abandoned) return;
    for (const Pointer &pointer : called.pointers) {
        const Region *const region = region_at(pointer.address);
        if (!region || !region->has_no_address()) continue;
        notify(&Observer::misused, "host-pointer",
               text("%s of %s gets the host's address of %s; cudaGetSymbolAddress gives the device's", pointer.name,
                    called.name, region->name));
    }
    flush_printed();
    ++counters.launches;
    gridDim = grid;
    blockDim = block;
    resize_dynamic_shared(shared_bytes);
    kernel = &called;
    code = &compiled;
    std::optional<Arguments> hidden;
    if (has_host_pointers(called)) hide_host_pointers(called, hidden.emplace(compiled), compiled.body_bytes);
    unwatched_starter = {compiled.runs_one_thread ? compiled.run : nullptr, hidden ? hidden->data() : compiled.body};
    open_for_launch(called);
    run_blocks();
    close_after_launch();
    kernel = nullptr;
    if (is_abandoned) record(cudaErrorLaunchFailure);
}

}  // namespace

Launch::Launch(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
    : grid(grid), block(block), shared_bytes(shared_bytes), stream(stream), outer(innermost) {
    require_host();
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
    Launch *launch = innermost;
    while (launch && launch->is_taken) launch = launch->outer;
    if (!launch) report_and_exit("invalid-launch", text("the kernel %s is called without <<<>>>", called.name));
    launch->is_taken = true;
    if (compiled.body_bytes > most_parameter_bytes + 4) {  // which may end in padding
        report_and_exit("limit", text("the parameters of %s take %zu bytes, and nvcc allows %zu; pass a pointer to device memory",
                                      called.name, compiled.body_bytes, most_parameter_bytes));
    }
    if (!is_valid(*launch, called, compiled, __builtin_return_address(0))) return;
    if (!is_capturing(launch->stream)) {
        return start(called, compiled, launch->grid, launch->block, launch->shared_bytes, launch->stream);
    }
    Arguments body(compiled);
    const std::vector<Pointer> pointers(called.pointers.begin(), called.pointers.end());
    capture([=, kept = called, own = compiled, grid = launch->grid, block = launch->block,
             shared_bytes = launch->shared_bytes](cudaStream_t stream) mutable {
        kept.pointers = Pointers(pointers.data(), pointers.size());
        own.body = body.data();
        start(kept, own, grid, block, shared_bytes, stream);
    });
}

bool on_device() { return kernel; }

void fail(const char *cause) { report_and_exit("crash", cause); }

std::string triple(uint3 index) { return text("(%u, %u, %u)", index.x, index.y, index.z); }

std::string describe_thread() {
    return kernel ? "block " + triple(blockIdx) + ", thread " + triple(threadIdx) + " of " + kernel->name + ": " : "";
}

}  // namespace emu
