// Arrays, textures and surfaces. The values are worked out by hand from "Texture Fetching" in the programming guide.
#include <initializer_list>
#include <vector>

#include "expect.h"

using Floats = std::vector<float>;
enum Shape { fetched, line, plane, volume, layers, cube };

__global__ void look(float *out, cudaTextureObject_t texture, Shape shape, float x, float y, float z) {
    if (shape == fetched) *out = tex1Dfetch<float>(texture, int(x));
    if (shape == line) *out = tex1D<float>(texture, x);
    if (shape == plane) tex2D(out, texture, x, y);
    if (shape == volume) *out = tex3D<float>(texture, x, y, z);
    if (shape == layers) *out = tex2DLayered<float>(texture, x, y, int(z));
    if (shape == cube) *out = texCubemap<float>(texture, x, y, z);
}

__global__ void colours(float4 *scaled, cudaTextureObject_t as_floats, short2 *whole, cudaTextureObject_t as_integers) {
    *scaled = tex1Dfetch<float4>(as_floats, 0);
    *whole = tex1Dfetch<short2>(as_integers, 0);
}

__global__ void corners(float4 *out, cudaTextureObject_t texture) { *out = tex2Dgather<float4>(texture, 1, 1); }

__global__ void scale(cudaSurfaceObject_t surface) {
    const int x = threadIdx.x * sizeof(float), y = threadIdx.y;
    surf2Dwrite(10 * surf2Dread<float>(surface, x, y, cudaBoundaryModeZero), surface, x, y, cudaBoundaryModeZero);
}

__global__ void outside(float *out, cudaSurfaceObject_t surface) {
    *out = surf2Dread<float>(surface, 400, 9, cudaBoundaryModeClamp) + surf2Dread<float>(surface, -4, 0, cudaBoundaryModeZero);
}

template <typename T>
T *on_device(std::initializer_list<T> values) {
    T *memory;
    cudaMalloc(&memory, values.size() * sizeof(T));
    cudaMemcpy(memory, values.begin(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return memory;
}

template <typename T>
T taken(T *device) {
    T value;
    cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

float *result;
const cudaChannelFormatDesc one_float = cudaCreateChannelDesc<float>();

float at(cudaTextureObject_t texture, Shape shape, float x, float y = 0, float z = 0) {
    look<<<1, 1>>>(result, texture, shape, x, y, z);
    return taken(result);
}

// Its elements count up from 1.
cudaResourceDesc counting(size_t width, size_t height, size_t depth, unsigned flags = 0) {
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    EXPECT(cudaMalloc3DArray(&resource.res.array.array, &one_float, make_cudaExtent(width, height, depth), flags) == cudaSuccess);
    Floats values(width * (height ? height : 1) * (depth ? depth : 1));
    for (size_t i = 0; i < values.size(); ++i) values[i] = i + 1;
    cudaMemcpy3DParms box = {};
    box.extent = make_cudaExtent(width, height ? height : 1, depth ? depth : 1);
    box.srcPtr = make_cudaPitchedPtr(values.data(), width * sizeof(float), width, box.extent.height);
    box.dstArray = resource.res.array.array;
    box.kind = cudaMemcpyHostToDevice;
    EXPECT(cudaMemcpy3D(&box) == cudaSuccess);
    return resource;
}

cudaResourceDesc linear(void *memory, cudaChannelFormatDesc format, size_t bytes) {
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {memory, format, bytes};
    return resource;
}

cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureFilterMode filter = cudaFilterModePoint,
                               cudaTextureAddressMode edge = cudaAddressModeClamp, bool is_normalised = false,
                               cudaTextureReadMode mode = cudaReadModeElementType) {
    cudaTextureDesc reading = {};
    reading.addressMode[0] = reading.addressMode[1] = reading.addressMode[2] = edge;
    reading.filterMode = filter, reading.normalizedCoords = is_normalised, reading.readMode = mode, reading.borderColor[0] = 9;
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
    return texture;
}

int main(int count, char **) {
    cudaMalloc(&result, 4 * sizeof(float));
    const cudaResourceDesc four = counting(4, 0, 0);
    const auto clamped = texture_of(four), wrapped = texture_of(four, cudaFilterModePoint, cudaAddressModeWrap, true);
    const auto mirrored = texture_of(four, cudaFilterModePoint, cudaAddressModeMirror, true);
    EXPECT(at(clamped, line, 1.99f) == 2 && at(clamped, line, -3) == 1 && at(clamped, line, 1e9f) == 4);
    EXPECT(at(wrapped, line, 1.3f) == 2 && at(wrapped, line, -0.1f) == 4);
    EXPECT(at(mirrored, line, 1.3f) == 3 && at(mirrored, line, -0.1f) == 1);
    EXPECT(at(texture_of(four, cudaFilterModePoint, cudaAddressModeBorder), line, 4.5f) == 9);

    const auto smooth = texture_of(four, cudaFilterModeLinear);
    EXPECT(at(smooth, line, 1.25f) == 1.75f && at(smooth, line, 0.1f) == 1);
    EXPECT(at(smooth, line, 0.5f + 77.1f / 256) == 1 + 77.0f / 256);  // the share has 8 bits
    EXPECT(at(texture_of(four, cudaFilterModeLinear, cudaAddressModeWrap, true), line, 0) == 2.5f);

    const cudaResourceDesc square = counting(2, 2, 0, cudaArraySurfaceLoadStore);
    EXPECT(at(texture_of(square, cudaFilterModeLinear), plane, 1, 0.75f) == 2);
    EXPECT(at(texture_of(counting(2, 2, 2), cudaFilterModeLinear), volume, 1, 1, 1) == 4.5f);
    const auto stack = texture_of(counting(2, 2, 3, cudaArrayLayered), cudaFilterModeLinear);
    EXPECT(at(stack, layers, 1, 1, 1) == 6.5f && at(stack, layers, 0.5f, 0.5f, 2) == 9);
    const auto sky = texture_of(counting(2, 2, 6, cudaArrayCubemap), cudaFilterModePoint, cudaAddressModeClamp, true);
    EXPECT(at(sky, cube, 2, 1, -1) == 2 && at(sky, cube, -2, 1, -1) == 5 && at(sky, cube, 1, 2, -1) == 10);
    EXPECT(at(sky, cube, 1, -2, -1) == 16 && at(sky, cube, 1, -1, 2) == 20 && at(sky, cube, 1, -1, -2) == 23);
    float4 *const four_results = reinterpret_cast<float4 *>(result);
    corners<<<1, 1>>>(four_results, texture_of(counting(2, 2, 0, cudaArrayTextureGather)));
    const float4 gathered = taken(four_results);
    EXPECT(gathered.x == 3 && gathered.y == 4 && gathered.z == 2 && gathered.w == 1);

    // Over linear memory.
    const auto flat = texture_of(linear(on_device({5.0f, 6.0f}), one_float, 8));
    EXPECT(at(flat, fetched, 1) == 6 && at(flat, fetched, 2) == 0);
    const auto bytes = linear(on_device<signed char>({127, -127, -128, 0}), cudaCreateChannelDesc<char4>(), 4);
    const auto shorts = linear(on_device<short>({-7, 300}), cudaCreateChannelDesc<short2>(), 4);
    short2 *whole;
    cudaMalloc(&whole, sizeof *whole);
    colours<<<1, 1>>>(four_results, texture_of(bytes, cudaFilterModePoint, cudaAddressModeClamp, false, cudaReadModeNormalizedFloat), whole,
                      texture_of(shorts));
    const float4 colour = taken(four_results);
    EXPECT(colour.x == 1 && colour.y == -1 && colour.z == -1 && colour.w == 0 && taken(whole).x == -7 && taken(whole).y == 300);
    EXPECT(at(texture_of(linear(on_device<unsigned short>({0xc100}), cudaCreateChannelDescHalf(), 2)), fetched, 0) == -2.5f);

    // The second plane's second column of an array, into pitched memory.
    cudaMemcpy3DParms box = {};
    cudaMalloc3D(&box.dstPtr, make_cudaExtent(2 * sizeof(float), 2, 1));
    cudaMemset3D(box.dstPtr, 0, make_cudaExtent(2 * sizeof(float), 2, 1));
    box.srcArray = counting(2, 2, 2).res.array.array;
    box.srcPos = make_cudaPos(1, 0, 1), box.dstPos = make_cudaPos(sizeof(float), 0, 0), box.extent = make_cudaExtent(1, 2, 1);
    box.kind = cudaMemcpyDeviceToDevice;
    EXPECT(cudaMemcpy3DAsync(&box) == cudaSuccess);
    cudaResourceDesc pitched = {};
    pitched.resType = cudaResourceTypePitch2D;
    pitched.res.pitch2D = {box.dstPtr.ptr, one_float, 2, 2, box.dstPtr.pitch};
    EXPECT(at(texture_of(pitched), plane, 1, 1) == 8 && at(texture_of(pitched, cudaFilterModeLinear), plane, 1, 1) == 3.5f);

    cudaSurfaceObject_t surface;
    EXPECT(cudaCreateSurfaceObject(&surface, &square) == cudaSuccess);
    scale<<<1, dim3(3, 3)>>>(surface);
    Floats scaled(4);
    cudaMemcpy2DFromArray(scaled.data(), 8, square.res.array.array, 0, 0, 8, 2, cudaMemcpyDeviceToHost);
    outside<<<1, 1>>>(result, surface);
    EXPECT(scaled == Floats({10, 20, 30, 40}) && taken(result) == 40 && cudaGetLastError() == cudaSuccess);

    cudaArray_t array;
    const cudaChannelFormatDesc integers = cudaCreateChannelDesc<int>(), uneven = {32, 8, 0, 0, cudaChannelFormatKindSigned};
    REFUSED(cudaMallocArray(&array, &uneven, 4));
    REFUSED(cudaMalloc3DArray(&array, &integers, make_cudaExtent(4, 2, 6), cudaArrayCubemap));
    cudaResourceDesc of_integers = {};
    cudaMallocArray(&of_integers.res.array.array, &integers, 4);
    REFUSED((texture_of(of_integers, cudaFilterModeLinear), cudaGetLastError()));
    if (count == 1) REFUSED(cudaMemcpy2DToArray(square.res.array.array, 4, 0, scaled.data(), 8, 8, 1, cudaMemcpyHostToDevice));
    EXPECT(!cudaDestroySurfaceObject(surface) && !cudaDestroyTextureObject(smooth) && !cudaFreeArray(square.res.array.array));
    printf("done %d\n", __LINE__);
}
