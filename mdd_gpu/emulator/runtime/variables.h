// Each module has its own __device__ and __constant__ variables, but compiled code knows one address for each.
//
// That address is the variable's home, and holds the value that the first device's program has. Every other module has a
// region of its own, which is what the host copies to and takes the address of. For a launch of such a module the two
// change contents, and the sanitizer's knowledge with them.
#pragma once

#include "apart.h"
#include "contexts.h"
#include "parking.h"

namespace emu {

// Where this module has the variable whose home, or whose place in any module, starts at this address.
// Null, with the error recorded, if no variable does.
Region *find_variable(Module &module, const void *address);
// Whether a launch has to bring this module's variables home.
bool has_own_variables(const Module &module);
// Before a launch, and again after it.
void exchange_variables(Module &module);
// Makes the arguments that point into the module's variables point into their homes.
void point_home(const Module &module, Arguments &arguments, size_t bytes, std::vector<Pointer> &pointers);
// They get their first values again, and give back the memory that is their own.
void reset_variables(Module &module);

// All __shared__ variables that kernels have reached so far, and the dynamic shared memory.
extern std::vector<Region *> &shared_regions;
void park_shared_memory(Parked &parked);

}  // namespace emu
