// Reads textures as "Texture Fetching" in NVIDIA's programming guide describes it, and finds places on surfaces.
//
// Texel i covers the coordinates from i to i + 1. Linear filtering blends the two along each axis whose centres are nearest:
//
//     texel      |   0   |   1   |   2   |
//     x = 1.25       '-----x-'                 (1 - a) * texel 0 + a * texel 1, where a = 0.75, in steps of 1/256
#include <algorithm>

#include "crash.h"
#include "textures.h"

namespace emu {
namespace {

constexpr long on_border = -1;

const Image &image_of(unsigned long long handle, bool is_surface) {
    if (handle - 1 < images.size() && !images[handle - 1].is_destroyed && images[handle - 1].is_surface == is_surface) return images[handle - 1];
    report_and_exit("use-after-free", text("use of a %s that was destroyed or never created", is_surface ? "surface" : "texture"));
}

unsigned bits_of_float(float value) { return __builtin_bit_cast(unsigned, value); }

float half_to_float(unsigned bits) {
    const unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent ? ldexpf(fraction + 1024, int(exponent) - 25) : ldexpf(fraction, -24);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

bool gives_floats(const Image &image) {
    return image.format.f == cudaChannelFormatKindFloat || image.reading.readMode == cudaReadModeNormalizedFloat;
}

unsigned read_channel(const Image &image, const char *address) {
    const int bits = image.format.x;
    if (bits == 32) return *reinterpret_cast<const unsigned *>(address);
    const unsigned raw = bits == 8 ? *reinterpret_cast<const unsigned char *>(address) : *reinterpret_cast<const unsigned short *>(address);
    if (image.format.f == cudaChannelFormatKindFloat) return bits_of_float(half_to_float(raw));
    const bool is_signed = image.format.f == cudaChannelFormatKindSigned;
    const int number = is_signed ? int(raw << (32 - bits)) >> (32 - bits) : int(raw), largest = (1 << (bits - is_signed)) - 1;
    return gives_floats(image) ? bits_of_float(std::max(float(number) / largest, -1.0f)) : number;
}

struct Channels {
    unsigned bits[4] = {};

    operator Texel() const { return {bits[0], bits[1], bits[2], bits[3]}; }
};

Channels read_texel(const Image &image, long x, long y, long z, TexelWatcher watcher) {
    const size_t channel_bytes = image.format.x / 8;
    Channels texel;
    if (x == on_border || y == on_border || z == on_border) {
        for (size_t channel = 0; channel * channel_bytes < image.texel_bytes; ++channel) texel.bits[channel] = bits_of_float(image.reading.borderColor[channel]);
        return texel;
    }
    const char *const address = image.address(x, y, z);
    if (watcher) watcher(address, image.texel_bytes);
    for (size_t channel = 0; channel * channel_bytes < image.texel_bytes; ++channel) texel.bits[channel] = read_channel(image, address + channel * channel_bytes);
    return texel;
}

// Only normalised coordinates wrap or mirror. Others are clamped instead.
long inside(const Image &image, int axis, long index) {
    const long size = image.size[axis];
    if (index >= 0 && index < size) return index;
    const cudaTextureAddressMode mode = image.reading.addressMode[axis];
    if (mode == cudaAddressModeBorder) return on_border;
    if (mode == cudaAddressModeClamp || !image.reading.normalizedCoords) return index < 0 ? 0 : size - 1;
    const long period = mode == cudaAddressModeWrap ? size : 2 * size, rest = (index % period + period) % period;
    return rest < size ? rest : period - 1 - rest;
}

// The two texels along an axis, and the share of the second.
struct Neighbours {
    long index[2];
    float share;
};

long round_down(double number) { return long(number) - (number < long(number)); }

Neighbours neighbours(const Image &image, int axis, float coordinate, bool is_linear) {
    const double scaled = image.reading.normalizedCoords ? coordinate * float(image.size[axis]) : coordinate;
    const double position = scaled == scaled ? std::clamp(scaled, -1e15, 1e15) : 0;
    if (!is_linear) return {{inside(image, axis, round_down(position)), 0}, 0};
    const long steps = round_down((position - 0.5) * 256 + 0.5), first = steps >> 8;
    return {{inside(image, axis, first), inside(image, axis, first + 1)}, (steps & 255) / 256.0f};
}

// A texel with no share is not read.
Channels blend(const Image &image, const Neighbours (&along)[3], TexelWatcher watcher) {
    const auto &[x, y, z] = along;
    if (!x.share && !y.share && !z.share) return read_texel(image, x.index[0], y.index[0], z.index[0], watcher);
    double sums[4] = {};
    for (int corner = 0; corner < 8; ++corner) {
        const int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
        const double weight = double(i ? x.share : 1 - x.share) * (j ? y.share : 1 - y.share) * (k ? z.share : 1 - z.share);
        if (weight == 0) continue;
        const Channels texel = read_texel(image, x.index[i], y.index[j], z.index[k], watcher);
        for (int channel = 0; channel < 4; ++channel) sums[channel] += weight * as_channel<float>(texel.bits[channel]);
    }
    Channels blended;
    for (int channel = 0; channel < 4; ++channel) blended.bits[channel] = bits_of_float(sums[channel]);
    return blended;
}

// Turns a direction into normalised coordinates on the face that it points at.
int project(float &x, float &y, float z) {
    const float ax = fabsf(x), ay = fabsf(y), az = fabsf(z), longest = std::max({ax, ay, az});
    const int face = az == longest ? 4 + (z < 0) : ay == longest ? 2 + (y < 0) : x < 0;
    const float across[6] = {-z, z, x, x, x, -x}, down[6] = {-y, -y, z, -z, -y, -y};
    x = (across[face] / longest + 1) / 2;
    y = (down[face] / longest + 1) / 2;
    return face;
}

const Image &texture_to_sample(cudaTextureObject_t texture, bool is_cube, bool is_layered) {
    const Image &image = image_of(texture, false);
    if (image.resource.resType == cudaResourceTypeLinear) report_and_exit("wrong-memory", "only tex1Dfetch reads a texture over linear memory");
    if (is_cube != bool(image.array_flags & cudaArrayCubemap) || is_layered != bool(image.array_flags & cudaArrayLayered)) {
        report_and_exit("wrong-memory", "this fetch and its texture's array differ in being layered or a cubemap");
    }
    return image;
}

}  // namespace

Texel fetch(cudaTextureObject_t texture, int index, TexelWatcher watcher) {
    const Image &image = image_of(texture, false);
    if (image.resource.resType != cudaResourceTypeLinear) report_and_exit("wrong-memory", "tex1Dfetch reads only a texture over linear memory");
    return index >= 0 && index < image.size[0] ? read_texel(image, index, 0, 0, watcher) : Channels();
}

Texel sample(cudaTextureObject_t texture, Geometry geometry, float x, float y, float z, int layer, TexelWatcher watcher) {
    const bool is_cube = geometry == Geometry::cube;
    const Image &image = texture_to_sample(texture, is_cube, layer != no_layer);
    const bool is_linear = image.reading.filterMode == cudaFilterModeLinear;
    long plane = std::clamp<long>(layer, 0, image.size[2] / (is_cube ? 6 : 1) - 1);
    if (is_cube) {
        plane = 6 * plane + project(x, y, z);
        if (!image.reading.normalizedCoords) x *= image.size[0], y *= image.size[1];
    }
    Neighbours along[3] = {neighbours(image, 0, x, is_linear), {}, {{plane, 0}, 0}};
    if (geometry != Geometry::line) along[1] = neighbours(image, 1, y, is_linear);
    if (geometry == Geometry::volume) along[2] = neighbours(image, 2, z, is_linear);
    return blend(image, along, watcher);
}

Texel gather(cudaTextureObject_t texture, float x, float y, int channel, TexelWatcher watcher) {
    const Image &image = texture_to_sample(texture, false, false);
    const Neighbours across = neighbours(image, 0, x, true), down = neighbours(image, 1, y, true);
    const auto at = [&](int i, int j) { return read_texel(image, across.index[i], down.index[j], 0, watcher).bits[channel & 3]; };
    return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
}

void *on_surface(cudaSurfaceObject_t surface, int x, int y, int z, size_t bytes, cudaSurfaceBoundaryMode mode) {
    const Image &image = image_of(surface, true);
    if (x % long(bytes)) {
        report_and_exit("misaligned", text("x = %d on a surface is no multiple of the value's %zu bytes; it counts bytes, not elements", x, bytes));
    }
    const long last = long(image.pitch / bytes * bytes) - long(bytes);
    if (x >= 0 && x <= last && y >= 0 && y < image.size[1] && z >= 0 && z < image.size[2]) return image.address(0, y, z) + x;
    if (mode == cudaBoundaryModeTrap) {
        report_and_exit("out-of-bounds", text("(%d, %d, %d) is out of bounds of a surface of %zu bytes by %ld by %ld", x, y, z, image.pitch,
                                              image.size[1], image.size[2]));
    }
    if (mode == cudaBoundaryModeZero || last < 0) return nullptr;
    return image.address(0, std::clamp<long>(y, 0, image.size[1] - 1), std::clamp<long>(z, 0, image.size[2] - 1)) + std::clamp<long>(x, 0, last);
}

}  // namespace emu
