// Faults through textures, surfaces and pools.
#include "cases.h"

cudaResourceDesc array_of_eight(bool is_filled = true) {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    const float values[8] = {};
    cudaResourceDesc resource = {};
    cudaMallocArray(&resource.res.array.array, &format, 8, 1, cudaArraySurfaceLoadStore);
    if (is_filled) cudaMemcpy2DToArray(resource.res.array.array, 0, 0, values, 32, 32, 1, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    return resource;
}

cudaTextureObject_t texture_of(cudaResourceDesc resource) {
    const cudaTextureDesc reading = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
    return texture;
}

cudaSurfaceObject_t surface_of(cudaResourceDesc resource) {
    cudaSurfaceObject_t surface;
    cudaCreateSurfaceObject(&surface, &resource);
    return surface;
}

__global__ void look(float *out, cudaTextureObject_t texture) {
    *out = tex2D<float>(texture, 3, 0);  // finds texel_unwritten uninitialized, array_freed use-after-free
}                                        // above: texture_destroyed use-after-free, texture_in_other_stream stream-race
CASE(texel_unwritten) { look<<<1, 1>>>(zeros<float>(1), texture_of(array_of_eight(!bug))); }

CASE(array_freed) {
    const cudaResourceDesc resource = array_of_eight();
    const cudaTextureObject_t texture = texture_of(resource);
    if (bug) cudaFreeArray(resource.res.array.array);  // other array_freed
    look<<<1, 1>>>(zeros<float>(1), texture);
}

CASE(texture_destroyed) {
    const cudaTextureObject_t texture = texture_of(array_of_eight());
    if (bug) cudaDestroyTextureObject(texture);
    look<<<1, 1>>>(zeros<float>(1), texture);
}

__global__ void paint(cudaSurfaceObject_t surface, int stride) {
    surf2Dwrite(float(threadIdx.x), surface, threadIdx.x * stride, 0);  // finds surface_race race, surface_edge out-of-bounds
}                                                                       // above: surface_in_elements misaligned
CASE(surface_race) { paint<<<1, 8>>>(surface_of(array_of_eight()), bug ? 0 : 4); }
CASE(surface_edge) { paint<<<1, 8 + bug>>>(surface_of(array_of_eight()), 4); }
CASE(surface_in_elements) { paint<<<1, 8>>>(surface_of(array_of_eight()), bug ? 1 : 4); }

cudaStream_t new_stream() {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    return stream;
}

CASE(texture_in_other_stream) {
    const cudaResourceDesc resource = array_of_eight();
    const cudaStream_t first = new_stream();
    float *const out = zeros<float>(1);
    paint<<<1, 8, 0, first>>>(surface_of(resource), 4);  // other texture_in_other_stream
    look<<<1, 1, 0, bug ? new_stream() : first>>>(out, texture_of(resource));
}

__global__ void read_back(float *out, cudaSurfaceObject_t surface, cudaTextureObject_t texture) {
    surf2Dwrite(1.0f, surface, 0, 0);    // other stale_texel
    *out = tex2D<float>(texture, 0, 0);  // finds stale_texel wrong-memory
}
CASE(stale_texel) {
    const cudaResourceDesc resource = array_of_eight();
    read_back<<<1, 1>>>(zeros<float>(1), surface_of(resource), texture_of(bug ? resource : array_of_eight()));
}

CASE(allocated_in_other_stream) {
    int *data;
    const cudaStream_t first = new_stream();
    cudaMallocAsync(&data, 4, first);                         // other allocated_in_other_stream
    cudaMemsetAsync(data, 0, 4, bug ? new_stream() : first);  // finds allocated_in_other_stream stream-race
}
