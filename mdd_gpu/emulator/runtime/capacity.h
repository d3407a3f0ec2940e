// The limits on shared memory and on a thread's stack, which a program can raise.
#pragma once

#include <cuda_runtime.h>

#include <string>

namespace emu {

constexpr size_t shared_capacity = 227 << 10;

// Why a kernel cannot have this much dynamic shared memory, beside the static that it is known to have. Empty if it can.
// `inside` is an instruction of the kernel's function.
std::string shared_memory_fault(const Module &module, const Code &code, void *inside, size_t dynamic_bytes);
// A kernel's shared variables become known as its first thread passes them. Ends the program if there are too many.
void count_static_shared(size_t bytes, size_t dynamic_bytes);
// As far as its launches have shown.
size_t static_shared_bytes_of(const void *function);
cudaError_t allow_shared_bytes(Module &module, const void *function, int bytes);

}  // namespace emu
