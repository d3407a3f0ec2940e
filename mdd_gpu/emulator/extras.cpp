// The part of the runtime that few programs use, and that is built only for those. Its functions are marked EMU_EXTRA.
// Link it after the runtime and before the program.
#include "runtime/fetches.cpp"

#ifndef __clang__
#pragma GCC optimize("O1")
#endif
#include "runtime/arrays.cpp"
#include "runtime/kernels.cpp"
#include "runtime/pools.cpp"
#include "runtime/textures.cpp"
