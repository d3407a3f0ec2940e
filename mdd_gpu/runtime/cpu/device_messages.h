// What messages between ranks need of the device, whose memory is the host's.
#pragma once

#include "boxes.h"
#include "device.h"

MDD_BEGIN_NAMESPACE

inline bool mpi_reaches_device() { return true; }

inline void copy_box_within_device(Queue, Handle to, const Corner &to_corner, Handle from, const Corner &from_corner,
                                   const ByteBox &box) {
    copy_box_on_host(static_cast<char *>(to), to_corner, static_cast<char *>(from), from_corner, box);
}

MDD_END_NAMESPACE
