#include "arrays.h"

#include <set>

#include "device.h"
#include "memory.h"
#include "streams.h"
#include "threads.h"

size_t cudaArray::row_bytes() const { return extent.width * emu::texel_bytes(format); }

namespace emu {
namespace {

auto &arrays = *new std::set<cudaArray_const_t>;

bool is_shape(cudaExtent extent, unsigned flags) {
    const auto [width, height, depth] = extent;
    if (flags & cudaArrayCubemap) {
        const bool has_faces = flags & cudaArrayLayered ? depth > 0 && depth % 6 == 0 && depth <= 6 * 2046 : depth == 6;
        return has_faces && width == height && width <= 32768;
    }
    if (flags & cudaArrayLayered) return depth > 0 && depth <= 2048 && width <= 32768 && height <= 32768;
    if (depth) return height > 0 && width <= 16384 && height <= 16384 && depth <= 16384;
    return width <= 131072 && height <= 65536;
}

// Finds where a box starts in linear memory, and the bytes from one of its rows and planes to the next.
cudaError_t locate(const Corner &corner, cudaExtent bytes, char *&start, size_t &pitch, size_t &slice) {
    const auto [x, y, z] = corner.position;
    if (const cudaArray *const array = corner.array) {
        if (const cudaError_t error = check_array(array)) return error;
        const size_t row = array->row_bytes(), texel = texel_bytes(array->format);
        const bool fits_rows = bytes.height ? x + bytes.width <= row && y + bytes.height <= array->rows()
                                            : y * row + x + bytes.width <= row * array->rows();
        if (!fits_rows || z + bytes.depth > array->planes() || x % texel || bytes.width % texel) {
            return refuse(cudaErrorInvalidValue, "out-of-bounds", "a copy goes beyond its CUDA array, or takes a part of an element; "
                          "widths and offsets count bytes, except in cudaMemcpy3D");
        }
        start = array->start, pitch = row, slice = row * array->rows();
    } else {
        if (x + bytes.width > corner.memory.pitch) return record(cudaErrorInvalidPitchValue);
        if (bytes.depth > 1 && y + bytes.height > corner.memory.ysize) return record(cudaErrorInvalidValue);
        start = static_cast<char *>(corner.memory.ptr), pitch = corner.memory.pitch, slice = pitch * corner.memory.ysize;
    }
    if (start) start += z * slice + y * pitch + x;
    return cudaSuccess;
}

}  // namespace

size_t texel_bytes(const cudaChannelFormatDesc &format) {
    const int bits = format.x;
    const bool has_number = format.f == cudaChannelFormatKindFloat ? bits == 16 || bits == 32
                                                                   : unsigned(format.f) < cudaChannelFormatKindFloat && (bits == 8 || bits == 16 || bits == 32);
    const bool has_channels = format.z == format.w && (format.z ? format.y == bits && format.z == bits : format.y == bits || format.y == 0);
    return has_number && has_channels ? (bits + format.y + format.z + format.w) / 8 : 0;
}

// Resetting the device frees an array's memory too.
cudaError_t check_array(cudaArray_const_t array) {
    const Region *const region = arrays.count(array) ? region_at(array->start) : nullptr;
    return region && region->is_array && !region->is_freed ? cudaSuccess : bad_handle("a CUDA array");
}

cudaError_t copy_box(Corner to, Corner from, cudaExtent bytes, cudaMemcpyKind kind, cudaStream_t stream, bool is_async) {
    const Call call;
    if (bytes.width == 0 || bytes.depth == 0) return cudaSuccess;
    char *target, *source;
    Rows rows{bytes.width, bytes.height};
    rows.depth = bytes.depth;
    if (const cudaError_t error = locate(to, bytes, target, rows.to_pitch, rows.to_slice)) return error;
    if (const cudaError_t error = locate(from, bytes, source, rows.from_pitch, rows.from_slice)) return error;
    return copy(target, source, bytes.height ? rows : Rows{bytes.width}, kind, stream, is_async);
}

// Where an array takes part, the width counts its elements.
cudaError_t copy_box(const cudaMemcpy3DParms *box, cudaStream_t stream, bool is_async) {
    const Call call;
    if (!box || !box->srcArray == !box->srcPtr.ptr || !box->dstArray == !box->dstPtr.ptr) return record(cudaErrorInvalidValue);
    Corner to{box->dstArray, box->dstPtr, box->dstPos}, from{box->srcArray, box->srcPtr, box->srcPos};
    size_t element_bytes = 0;
    for (Corner *const corner : {&to, &from}) {
        if (!corner->array) continue;
        if (const cudaError_t error = check_array(corner->array)) return error;
        if (element_bytes && element_bytes != texel_bytes(corner->array->format)) return record(cudaErrorInvalidValue);
        element_bytes = texel_bytes(corner->array->format);
        corner->position.x *= element_bytes;
    }
    cudaExtent bytes = box->extent;
    if (element_bytes) bytes.width *= element_bytes;
    return bytes.height ? copy_box(to, from, bytes, box->kind, stream, is_async) : cudaSuccess;
}

cudaError_t fill_box(cudaPitchedPtr to, int value, cudaExtent bytes, cudaStream_t stream, bool is_async) {
    if (bytes.depth > 1 && bytes.height > to.ysize) return record(cudaErrorInvalidValue);
    return fill(to.ptr, value, {bytes.width, bytes.height, to.pitch, to.pitch, bytes.depth, to.pitch * to.ysize}, stream, is_async);
}

}  // namespace emu

using namespace emu;

cudaError_t cudaMalloc3DArray(cudaArray_t *made, const cudaChannelFormatDesc *format, cudaExtent extent, unsigned flags) {
    const Call call;
    if (!made || !format) return record(cudaErrorInvalidValue);
    if (!texel_bytes(*format)) return record(cudaErrorInvalidChannelDescriptor);
    if (extent.width == 0 || flags >= 2 * cudaArrayTextureGather || !is_shape(extent, flags)) return record(cudaErrorInvalidValue);
    cudaArray array{*format, extent, flags};
    if (const cudaError_t error = cudaMalloc(&array.start, array.row_bytes() * array.rows() * array.planes())) return error;
    region_at(array.start)->is_array = true;
    arrays.insert(*made = new cudaArray(array));
    return cudaSuccess;
}

// The handle is never deleted, so that no later array has its address.
cudaError_t cudaFreeArray(cudaArray_t array) {
    const Call call;
    if (!array) return cudaSuccess;
    if (const cudaError_t error = check_array(array)) return error;
    if (const cudaError_t error = cudaFree(array->start)) return error;
    arrays.erase(array);
    return cudaSuccess;
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *format, cudaExtent *extent, unsigned *flags, cudaArray_t array) {
    const Call call;
    if (const cudaError_t error = check_array(array)) return error;
    if (format) *format = array->format;
    if (extent) *extent = array->extent;
    if (flags) *flags = array->flags;
    return cudaSuccess;
}
