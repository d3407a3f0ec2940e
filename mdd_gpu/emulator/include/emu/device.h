// The devices, which have the limits of compute capability 9.0.
#pragma once

// The attribute, its number, the property and its value. The rates and counts describe no real card.
#define EMU_ATTRIBUTES(X)                                                          \
    X(MaxThreadsPerBlock, 1, maxThreadsPerBlock, 1024)                             \
    X(MaxBlockDimX, 2, maxThreadsDim[0], 1024)                                     \
    X(MaxBlockDimY, 3, maxThreadsDim[1], 1024)                                     \
    X(MaxBlockDimZ, 4, maxThreadsDim[2], 64)                                       \
    X(MaxGridDimX, 5, maxGridSize[0], 2147483647)                                  \
    X(MaxGridDimY, 6, maxGridSize[1], 65535)                                       \
    X(MaxGridDimZ, 7, maxGridSize[2], 65535)                                       \
    X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock, 48 << 10)                     \
    X(TotalConstantMemory, 9, totalConstMem, 64 << 10)                             \
    X(WarpSize, 10, warpSize, 32)                                                  \
    X(MaxPitch, 11, memPitch, 2147483647)                                          \
    X(MaxRegistersPerBlock, 12, regsPerBlock, 65536)                               \
    X(ClockRate, 13, clockRate, 1000)                                              \
    X(TextureAlignment, 14, textureAlignment, 512)                                 \
    X(GpuOverlap, 15, deviceOverlap, 1)                                            \
    X(MultiProcessorCount, 16, multiProcessorCount, 4)                             \
    X(KernelExecTimeout, 17, kernelExecTimeoutEnabled, 0)                          \
    X(Integrated, 18, integrated, 0)                                               \
    X(CanMapHostMemory, 19, canMapHostMemory, 1)                                   \
    X(ComputeMode, 20, computeMode, 0)                                             \
    X(MaxTexture1DWidth, 21, maxTexture1D, 131072)                                 \
    X(MaxTexture2DWidth, 22, maxTexture2D[0], 131072)                              \
    X(MaxTexture2DHeight, 23, maxTexture2D[1], 65536)                              \
    X(MaxTexture3DWidth, 24, maxTexture3D[0], 16384)                               \
    X(MaxTexture3DHeight, 25, maxTexture3D[1], 16384)                              \
    X(MaxTexture3DDepth, 26, maxTexture3D[2], 16384)                               \
    X(ConcurrentKernels, 31, concurrentKernels, 1)                                 \
    X(EccEnabled, 32, ECCEnabled, 0)                                               \
    X(PciBusId, 33, pciBusID, 0)                                                   \
    X(PciDeviceId, 34, pciDeviceID, 0)                                             \
    X(TccDriver, 35, tccDriver, 0)                                                 \
    X(MemoryClockRate, 36, memoryClockRate, 1000)                                  \
    X(GlobalMemoryBusWidth, 37, memoryBusWidth, 64)                                \
    X(L2CacheSize, 38, l2CacheSize, 1 << 20)                                       \
    X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor, 2048)          \
    X(AsyncEngineCount, 40, asyncEngineCount, 2)                                   \
    X(UnifiedAddressing, 41, unifiedAddressing, 1)                                 \
    X(PciDomainId, 50, pciDomainID, 0)                                             \
    X(TexturePitchAlignment, 51, texturePitchAlignment, 32)                        \
    X(ComputeCapabilityMajor, 75, major, 9)                                        \
    X(ComputeCapabilityMinor, 76, minor, 0)                                        \
    X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor, 228 << 10) \
    X(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor, 65536)             \
    X(ManagedMemory, 83, managedMemory, 1)                                         \
    X(PageableMemoryAccess, 88, pageableMemoryAccess, 0)                           \
    X(ConcurrentManagedAccess, 89, concurrentManagedAccess, 1)                     \
    X(CooperativeLaunch, 95, cooperativeLaunch, 1)                                 \
    X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin, 227 << 10)         \
    X(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor, 32)             \
    X(MaxPersistingL2CacheSize, 108, persistingL2CacheMaxSize, 512 << 10)          \
    X(MaxAccessPolicyWindowSize, 109, accessPolicyMaxWindowSize, 128 << 20)        \
    X(MemoryPoolsSupported, 115, memoryPoolsSupported, 1)

#define EMU_ENUMERATOR(name, number, property, value) cudaDevAttr##name = number,
enum cudaDeviceAttr { EMU_ATTRIBUTES(EMU_ENUMERATOR) };
#undef EMU_ENUMERATOR

// With the members that CUDA 13 dropped, because textbooks print them.
struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock, totalConstMem, memPitch, textureAlignment;
    size_t sharedMemPerMultiprocessor, sharedMemPerBlockOptin, texturePitchAlignment;
    int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], warpSize, regsPerBlock, regsPerMultiprocessor;
    int major, minor, multiProcessorCount, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
    int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, pciBusID, pciDeviceID;
    int deviceOverlap, kernelExecTimeoutEnabled, integrated, canMapHostMemory, computeMode, concurrentKernels;
    int ECCEnabled, asyncEngineCount, unifiedAddressing, managedMemory, pageableMemoryAccess;
    int concurrentManagedAccess, cooperativeLaunch, memoryPoolsSupported, tccDriver, pciDomainID;
    int maxTexture1D, maxTexture2D[2], maxTexture3D[3], persistingL2CacheMaxSize, accessPolicyMaxWindowSize;
};

enum cudaComputeMode { cudaComputeModeDefault = 0, cudaComputeModeProhibited = 2 };
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual };
enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitPersistingL2CacheSize = 6 };
enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
    cudaFuncAttributePreferredSharedMemoryCarveout = 9,
};
constexpr unsigned cudaDeviceScheduleAuto = 0, cudaDeviceScheduleSpin = 1, cudaDeviceScheduleYield = 2;
constexpr unsigned cudaDeviceScheduleBlockingSync = 4, cudaDeviceBlockingSync = 4, cudaDeviceMapHost = 8;

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceReset();
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t bytes);
cudaError_t cudaDeviceGetLimit(size_t *bytes, cudaLimit limit);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer);
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags);
cudaError_t cudaDeviceDisablePeerAccess(int peer);

// One of the totals so far, such as "waits" or "bytes_within_device". It has C's linkage, for tests in any language.
extern "C" __attribute__((visibility("default"))) unsigned long long mdd_emulator_total(const char *name);

inline cudaError_t cudaChooseDevice(int *device, const cudaDeviceProp *) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int *version) { return *version = CUDART_VERSION, cudaSuccess; }
inline cudaError_t cudaRuntimeGetVersion(int *version) { return cudaDriverGetVersion(version); }

// These change only a GPU's speed or capacity.
inline cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaProfilerStart() { return cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return cudaSuccess; }
template <typename Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel, cudaFuncCache) { return cudaSuccess; }
