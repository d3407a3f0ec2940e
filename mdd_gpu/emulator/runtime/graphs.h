// Capturing a stream's work for a graph.
#pragma once

#include <cuda_runtime.h>

#include <functional>

namespace emu {

using Node = std::function<void(cudaStream_t)>;

bool is_capturing(cudaStream_t stream);
bool is_capturing_any();
cudaError_t capture(Node node);
// Ends the program if a capture is under way.
void refuse_while_capturing();

}  // namespace emu
