// cuRAND's host API. NVIDIA's library makes the numbers, with the generators that it has for the host. They give the
// same sequences as those for the device, and the emulator then writes them to device memory in the generator's stream.
#pragma once
#pragma GCC system_header

#include <cuda_runtime.h>
#include <dlfcn.h>
#include <library_types.h>

#if defined(EMU_NVIDIA_CURAND_H) && defined(EMU_NVIDIA_LIBCURAND_SO_10)
#include EMU_NVIDIA_CURAND_H
#else
#include <nvidia/curand.h>  // fails, and the error says how to install it
#endif

struct curandGenerator_st {
    curandGenerator_t of_host;
    bool is_for_device;
    cudaStream_t stream = nullptr;
};

namespace emu::random {

inline void *find(const char *name) {
    static void *const library = dlopen(EMU_NVIDIA_LIBCURAND_SO_10, RTLD_LAZY | RTLD_LOCAL);
    if (!library) fail("NVIDIA's libcurand cannot be loaded");
    return dlsym(library, name);
}

#define EMU_NVIDIAS(name) reinterpret_cast<decltype(&name)>(emu::random::find(#name))

inline curandStatus_t create(curandGenerator_t *generator, curandRngType_t type, bool is_for_device) {
    curandGenerator_t of_host;
    const curandStatus_t status = EMU_NVIDIAS(curandCreateGeneratorHost)(&of_host, type);
    if (!status) *generator = new curandGenerator_st{of_host, is_for_device};
    return status;
}

template <typename Function, typename... Arguments>
curandStatus_t call(Function function, curandGenerator_t generator, Arguments... arguments) {
    return generator ? function(generator->of_host, arguments...) : CURAND_STATUS_NOT_INITIALIZED;
}

template <typename Function, typename T, typename... Arguments>
curandStatus_t generate(const char *name, Function function, curandGenerator_t generator, T *to, size_t count, Arguments... arguments) {
    if (!generator || !generator->is_for_device) return call(function, generator, to, count, arguments...);
    T *const numbers = static_cast<T *>(calloc(count + 1, sizeof(T)));
    curandStatus_t status = numbers ? function(generator->of_host, numbers, count, arguments...) : CURAND_STATUS_ALLOCATION_FAILED;
    if (!status && deliver(to, numbers, count * sizeof(T), generator->stream, name)) status = CURAND_STATUS_LAUNCH_FAILURE;
    free(numbers);
    return status;
}

}  // namespace emu::random

inline curandStatus_t curandCreateGenerator(curandGenerator_t *generator, curandRngType_t type) { return emu::random::create(generator, type, true); }
inline curandStatus_t curandCreateGeneratorHost(curandGenerator_t *generator, curandRngType_t type) {
    return emu::random::create(generator, type, false);
}
inline curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
    const curandStatus_t status = emu::random::call(EMU_NVIDIAS(curandDestroyGenerator), generator);
    delete generator;
    return status;
}
inline curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
    if (generator) generator->stream = stream;
    return generator ? CURAND_STATUS_SUCCESS : CURAND_STATUS_NOT_INITIALIZED;
}
inline curandStatus_t curandGenerateSeeds(curandGenerator_t generator) { return emu::random::call(EMU_NVIDIAS(curandGenerateSeeds), generator); }

#define EMU_SETTER(name, T) \
    inline curandStatus_t name(curandGenerator_t generator, T value) { return emu::random::call(EMU_NVIDIAS(name), generator, value); }
EMU_SETTER(curandSetPseudoRandomGeneratorSeed, unsigned long long)
EMU_SETTER(curandSetGeneratorOffset, unsigned long long)
EMU_SETTER(curandSetGeneratorOrdering, curandOrdering_t)
EMU_SETTER(curandSetQuasiRandomGeneratorDimensions, unsigned)
#undef EMU_SETTER

#define EMU_UNIFORM(name, T)                                                         \
    inline curandStatus_t name(curandGenerator_t generator, T *to, size_t count) {   \
        return emu::random::generate(#name, EMU_NVIDIAS(name), generator, to, count); \
    }
EMU_UNIFORM(curandGenerate, unsigned)
EMU_UNIFORM(curandGenerateLongLong, unsigned long long)
EMU_UNIFORM(curandGenerateUniform, float)
EMU_UNIFORM(curandGenerateUniformDouble, double)
#undef EMU_UNIFORM

#define EMU_NORMAL(name, T)                                                                             \
    inline curandStatus_t name(curandGenerator_t generator, T *to, size_t count, T mean, T deviation) { \
        return emu::random::generate(#name, EMU_NVIDIAS(name), generator, to, count, mean, deviation);  \
    }
EMU_NORMAL(curandGenerateNormal, float)
EMU_NORMAL(curandGenerateNormalDouble, double)
EMU_NORMAL(curandGenerateLogNormal, float)
EMU_NORMAL(curandGenerateLogNormalDouble, double)
#undef EMU_NORMAL

inline curandStatus_t curandGeneratePoisson(curandGenerator_t generator, unsigned *to, size_t count, double lambda) {
    return emu::random::generate("curandGeneratePoisson", EMU_NVIDIAS(curandGeneratePoisson), generator, to, count, lambda);
}

// These give tables in the host's memory.
inline curandStatus_t curandGetDirectionVectors32(curandDirectionVectors32_t *vectors[], curandDirectionVectorSet_t set) {
    return EMU_NVIDIAS(curandGetDirectionVectors32)(vectors, set);
}
inline curandStatus_t curandGetDirectionVectors64(curandDirectionVectors64_t *vectors[], curandDirectionVectorSet_t set) {
    return EMU_NVIDIAS(curandGetDirectionVectors64)(vectors, set);
}
inline curandStatus_t curandGetScrambleConstants32(unsigned **constants) { return EMU_NVIDIAS(curandGetScrambleConstants32)(constants); }
inline curandStatus_t curandGetScrambleConstants64(unsigned long long **constants) { return EMU_NVIDIAS(curandGetScrambleConstants64)(constants); }
inline curandStatus_t curandGetVersion(int *version) { return EMU_NVIDIAS(curandGetVersion)(version); }

#undef EMU_NVIDIAS
