// What messages between ranks need of the device.
#pragma once

#include <array>

#include "boxes.h"
#include "device_copy.h"

MDD_BEGIN_NAMESPACE

inline bool mpi_reaches_device() { return false; }

// It does not wait.
inline void copy_box_within_device(Queue stream, cl_mem to, const Corner &to_corner, cl_mem from,
                                   const Corner &from_corner, const ByteBox &box) {
    if (box.rows * box.planes == 1)
        return copy_within_device(stream, to, to_corner.offset, from, from_corner.offset, box.width);
    using Triple = std::array<size_t, 3>;
    const Triple to_origin = {to_corner.offset, 0, 0}, from_origin = {from_corner.offset, 0, 0},
                 region = {box.width, box.rows, box.planes};
    check(clEnqueueCopyBufferRect(or_default(stream), from, to, from_origin.data(), to_origin.data(), region.data(),
                                  from_corner.row_pitch, from_corner.plane_pitch, to_corner.row_pitch,
                                  to_corner.plane_pitch, 0, nullptr, nullptr),
          "copying");
}

MDD_END_NAMESPACE
