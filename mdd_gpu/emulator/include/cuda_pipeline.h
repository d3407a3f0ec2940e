// Of NVIDIA's header of this name, the emulator has the primitives.
#include <cuda_pipeline_primitives.h>
