// After a fault in a kernel has been reported, a hand-written program goes on, and its calls fail as CUDA's would.
#pragma once

#include <cuda_runtime.h>

namespace emu {

// The error that every call which needs the device gives from now on.
extern cudaError_t sticky_error;
// Records and returns it, if there is one.
cudaError_t check_for_fault();

}  // namespace emu
