// What messages between ranks need of the device.
#pragma once

#include <mpi.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <cstdlib>

#include "boxes.h"
#include "device_copy.h"

MDD_BEGIN_NAMESPACE

// MDD_CUDA_AWARE_MPI, as 0 or 1, overrules what the MPI says of itself. No MPI knows an emulator's memory.
inline bool mpi_reaches_device() {
    if (const char *const said = std::getenv("MDD_CUDA_AWARE_MPI")) return std::string(said) == "1";
    int is_aware = 0;
#if defined(MDD_EMULATOR)
#elif defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT  // Open MPI
    is_aware = MPIX_Query_cuda_support();
#elif defined(MPIX_GPU_SUPPORT_CUDA)                               // MPICH and its kin
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_aware);
#endif
    return is_aware;
}

// It does not wait.
inline void copy_box_within_device(Queue stream, Handle to, const Corner &to_corner, Handle from,
                                   const Corner &from_corner, const ByteBox &box) {
    constexpr size_t widest_pitch = 0x7fffffff;
    if (box.rows * box.planes == 1 || std::max(to_corner.row_pitch, from_corner.row_pitch) > widest_pitch) {
        for (size_t plane = 0; plane < box.planes; ++plane) {
            for (size_t row = 0; row < box.rows; ++row) {
                copy_within_device(stream, to, to_corner.start_of(plane, row), from, from_corner.start_of(plane, row),
                                   box.width);
            }
        }
        return;
    }
    const auto pitched = [&](Handle array, const Corner &corner) {
        return make_cudaPitchedPtr(at_offset(array, corner.offset), corner.row_pitch, box.width,
                                   corner.plane_pitch / corner.row_pitch);
    };
    cudaMemcpy3DParms copy = {};
    copy.dstPtr = pitched(to, to_corner);
    copy.srcPtr = pitched(from, from_corner);
    copy.extent = make_cudaExtent(box.width, box.rows, box.planes);
    copy.kind = cudaMemcpyDeviceToDevice;
    MDD_CHECK(cudaMemcpy3DAsync(&copy, stream));
}

MDD_END_NAMESPACE
