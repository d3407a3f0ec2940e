#include "graphs.h"

#include <utility>
#include <vector>

#include "crash.h"
#include "device.h"

struct CUgraph_st {
    std::vector<emu::Node> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

namespace emu {
namespace {

cudaStream_t captured = nullptr;
cudaGraph_t growing = nullptr;

}  // namespace

bool is_capturing(cudaStream_t stream) { return growing && stream == captured; }

bool is_capturing_any() { return growing; }

cudaError_t capture(Node node) {
    growing->nodes.push_back(std::move(node));
    return cudaSuccess;
}

void refuse_while_capturing() {
    if (!growing) return;
    report_and_exit("unsupported", "while a stream is captured, the emulator takes only launches, copies and fills in it");
}

}  // namespace emu

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    emu::require_host();
    if (!stream || stream == cudaStreamLegacy) return emu::record(cudaErrorStreamCaptureUnsupported);
    emu::refuse_while_capturing();
    emu::captured = stream;
    emu::growing = new CUgraph_st;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    if (!emu::is_capturing(stream)) return emu::record(cudaErrorIllegalState);
    *graph = std::exchange(emu::growing, nullptr);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long) {
    if (graph) *ready = new CUgraphExec_st{*graph};
    return emu::require(graph, cudaErrorInvalidValue);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    if (!ready) return emu::record(cudaErrorInvalidValue);
    for (const emu::Node &node : ready->nodes) node(stream);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
    delete ready;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    delete graph;
    return cudaSuccess;
}
