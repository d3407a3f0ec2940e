// Makes each watched twin known to the runtime. This is apart from cuda_runtime.h because that may be
// precompiled, and gcc then forgets the priority.
#pragma once

#ifdef EMU_TWIN
namespace emu {
template <unsigned unit, typename Body>
__attribute__((init_priority(101))) const Twin Compiled<unit, Body>::twin(typeid(Compiled).name(), run_one);
}  // namespace emu
#endif
