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

[[noreturn]] __attribute__((noinline)) void stop(const char *code, const char *cause) { report_and_exit(code, cause); }

EMU_INLINE const Image &image_of(unsigned long long handle, bool is_surface) {
    const Image *const image = find_image(handle, is_surface);
    if (!image) stop("use-after-free", words_for_no_image(is_surface));
    return *image;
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

// A channel of 8 or 16 bits.
__attribute__((noinline)) unsigned widened(const Image &image, const char *address) {
    const int bits = image.format.x;
    const unsigned raw = bits == 8 ? *reinterpret_cast<const unsigned char *>(address) : *reinterpret_cast<const unsigned short *>(address);
    if (image.format.f == cudaChannelFormatKindFloat) return bits_of_float(half_to_float(raw));
    const bool is_signed = image.format.f == cudaChannelFormatKindSigned;
    const int number = is_signed ? int(raw << (32 - bits)) >> (32 - bits) : int(raw), largest = (1 << (bits - is_signed)) - 1;
    return gives_floats(image) ? bits_of_float(std::max(float(number) / largest, -1.0f)) : number;
}

// Channels that the format lacks are 0.
template <typename Read>
EMU_INLINE Texel channels_of(const Image &image, Read read) {
    if (!image.format.y) return {read(0), 0, 0, 0};
    return image.format.z ? Texel{read(0), read(1), read(2), read(3)} : Texel{read(0), read(1), 0, 0};
}

EMU_INLINE Texel read_texel(const Image &image, long x, long y, long z, TexelWatcher watcher) {
    if (x == on_border || y == on_border || z == on_border) {
        return channels_of(image, [&](int channel) { return bits_of_float(image.reading.borderColor[channel]); });
    }
    const char *const address = image.address(x, y, z);
    if (watcher) watcher(address, image.texel_bytes);
    if (image.format.x == 32) return channels_of(image, [=](int channel) { return reinterpret_cast<const unsigned *>(address)[channel]; });
    return channels_of(image, [&](int channel) { return widened(image, address + channel * image.format.x / 8); });
}

// For an index beyond the edge. Only normalised coordinates wrap or mirror: others are clamped instead.
__attribute__((noinline)) long brought_inside(const Image &image, int axis, long index) {
    const long size = image.size[axis];
    const cudaTextureAddressMode mode = image.reading.addressMode[axis];
    if (mode == cudaAddressModeBorder) return on_border;
    if (mode == cudaAddressModeClamp || !image.reading.normalizedCoords) return index < 0 ? 0 : size - 1;
    const long period = mode == cudaAddressModeWrap ? size : 2 * size, rest = (index % period + period) % period;
    return rest < size ? rest : period - 1 - rest;
}

// Two texels in a row along an axis.
struct Neighbours {
    long first;
    long share;  // of the second, in 256ths

    EMU_INLINE long texel(const Image &image, int axis, int which) const {
        const long index = first + which;
        return size_t(index) < size_t(image.size[axis]) ? index : brought_inside(image, axis, index);
    }
    double weight(int which) const { return (which ? share : 256 - share) / 256.0; }
};

EMU_INLINE long round_down(double number) { return long(number) - (number < long(number)); }

EMU_INLINE Neighbours neighbours(const Image &image, int axis, float coordinate, bool is_linear) {
    constexpr double farthest = 1e15;
    double position = image.reading.normalizedCoords ? coordinate * float(image.size[axis]) : coordinate;
    if (!(fabs(position) < farthest)) position = position == position ? copysign(farthest, position) : 0;
    if (!is_linear) return {round_down(position), 0};
    const long steps = round_down((position - 0.5) * 256 + 0.5);
    return {steps >> 8, steps & 255};
}

// A texel with no share is not read.
__attribute__((noinline)) Texel blend(const Image &image, Neighbours x, Neighbours y, Neighbours z, TexelWatcher watcher) {
    double sums[4] = {};
    for (int k = 0; k <= (z.share > 0); ++k) {
        for (int j = 0; j <= (y.share > 0); ++j) {
            for (int i = 0; i <= (x.share > 0); ++i) {
                const double weight = x.weight(i) * y.weight(j) * z.weight(k);
                const Texel texel = read_texel(image, x.texel(image, 0, i), y.texel(image, 1, j), z.texel(image, 2, k), watcher);
                const unsigned bits[4] = {texel.x, texel.y, texel.z, texel.w};
                for (int channel = 0; channel < 4; ++channel) sums[channel] += weight * as_channel<float>(bits[channel]);
            }
        }
    }
    return channels_of(image, [&](int channel) { return bits_of_float(sums[channel]); });
}

// Turns a direction into normalised coordinates on the face that it points at.
EMU_INLINE int project(float &x, float &y, float z) {
    const float ax = fabsf(x), ay = fabsf(y), az = fabsf(z), longest = std::max({ax, ay, az});
    const int face = az == longest ? 4 + (z < 0) : ay == longest ? 2 + (y < 0) : x < 0;
    const float across[6] = {-z, z, x, x, x, -x}, down[6] = {-y, -y, z, -z, -y, -y};
    x = (across[face] / longest + 1) / 2;
    y = (down[face] / longest + 1) / 2;
    return face;
}

EMU_INLINE const Image &texture_to_sample(cudaTextureObject_t texture, bool is_cube, bool is_layered) {
    const Image &image = image_of(texture, false);
    if (image.resource.resType == cudaResourceTypeLinear) stop("wrong-memory", "only tex1Dfetch reads a texture over linear memory");
    if (is_cube != bool(image.array_flags & cudaArrayCubemap) || is_layered != bool(image.array_flags & cudaArrayLayered)) {
        stop("wrong-memory", "this fetch and its texture's array differ in being layered or a cubemap");
    }
    return image;
}

}  // namespace

Texel fetch(cudaTextureObject_t texture, int index, TexelWatcher watcher) {
    const Image &image = image_of(texture, false);
    if (image.resource.resType != cudaResourceTypeLinear) stop("wrong-memory", "tex1Dfetch reads only a texture over linear memory");
    return index >= 0 && index < image.size[0] ? read_texel(image, index, 0, 0, watcher) : Texel();
}

Texel sample(cudaTextureObject_t texture, Geometry geometry, float x, float y, float z, int layer, TexelWatcher watcher) {
    const bool is_cube = geometry == Geometry::cube;
    const Image &image = texture_to_sample(texture, is_cube, layer != no_layer);
    const bool is_linear = image.reading.filterMode == cudaFilterModeLinear;
    long plane = layer <= 0 ? 0 : std::min<long>(layer, (is_cube ? image.size[2] / 6 : image.size[2]) - 1);
    if (is_cube) {
        plane = 6 * plane + project(x, y, z);
        if (!image.reading.normalizedCoords) x *= image.size[0], y *= image.size[1];
    }
    const Neighbours across = neighbours(image, 0, x, is_linear);
    const Neighbours down = geometry == Geometry::line ? Neighbours{} : neighbours(image, 1, y, is_linear);
    const Neighbours deep = geometry == Geometry::volume ? neighbours(image, 2, z, is_linear) : Neighbours{plane, 0};
    if (across.share || down.share || deep.share) return blend(image, across, down, deep, watcher);
    return read_texel(image, across.texel(image, 0, 0), down.texel(image, 1, 0), deep.texel(image, 2, 0), watcher);
}

Texel gather(cudaTextureObject_t texture, float x, float y, int channel, TexelWatcher watcher) {
    const Image &image = texture_to_sample(texture, false, false);
    const Neighbours across = neighbours(image, 0, x, true), down = neighbours(image, 1, y, true);
    const auto at = [&](int i, int j) {
        const Texel texel = read_texel(image, across.texel(image, 0, i), down.texel(image, 1, j), 0, watcher);
        const unsigned bits[4] = {texel.x, texel.y, texel.z, texel.w};
        return bits[channel & 3];
    };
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
