// The headers that all generated C++ reads.
#if __has_include(<emu/launch.h>)
#include <cuda_runtime.h>  // the emulator's
#endif

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
