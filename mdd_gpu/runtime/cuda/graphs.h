// Loops that run as CUDA graphs.
#pragma once

#include "streams.h"

MDD_BEGIN_NAMESPACE

// Does `body` `count` times, mostly by replaying a graph of its launches. The graph has a multiple of
// `period` repetitions, after which all swapped buffers are back in their first memory.
template <typename Body>
void replay(Context &context, long long count, long long period, Body body) {
    const long long length = period * ceil_div(16, period);
    if (count > 2 * length) {
        body();  // allocates what the kernels need, which a graph cannot
        --count;
        context.wait();
        const Stream own;  // the default stream cannot be recorded
        const InStream inside(context, own);
        struct Graph {
            cudaGraph_t recorded = nullptr;
            cudaGraphExec_t ready = nullptr;
            ~Graph() {
                if (ready) cudaGraphExecDestroy(ready);
                if (recorded) cudaGraphDestroy(recorded);
            }
        } graph;
        const unsigned long long before = context.statistics.launches;
        MDD_CHECK(cudaStreamBeginCapture(own, cudaStreamCaptureModeThreadLocal));
        try {
            for (long long step = 0; step < length; ++step) body();
        } catch (...) {
            cudaStreamEndCapture(own, &graph.recorded);
            throw;
        }
        MDD_CHECK(cudaStreamEndCapture(own, &graph.recorded));
        MDD_CHECK(cudaGraphInstantiateWithFlags(&graph.ready, graph.recorded, 0));
        context.statistics.launches += (context.statistics.launches - before) * (count / length - 1);
        for (; count >= length; count -= length) MDD_CHECK(cudaGraphLaunch(graph.ready, own));
        context.wait();
    }
    for (; count > 0; --count) body();
}

MDD_END_NAMESPACE
