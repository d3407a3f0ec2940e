// Error codes, with CUDA's numbers and texts.
#pragma once

#define EMU_ERRORS(X)                                                                                      \
    X(cudaSuccess, 0, "no error")                                                                          \
    X(cudaErrorInvalidValue, 1, "invalid argument")                                                        \
    X(cudaErrorMemoryAllocation, 2, "out of memory")                                                       \
    X(cudaErrorInitializationError, 3, "initialization error")                                             \
    X(cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                                  \
    X(cudaErrorInvalidPitchValue, 12, "invalid pitch argument")                                            \
    X(cudaErrorInvalidSymbol, 13, "invalid device symbol")                                                 \
    X(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy")                            \
    X(cudaErrorInsufficientDriver, 35, "CUDA driver version is insufficient for CUDA runtime version")     \
    X(cudaErrorNoDevice, 100, "no CUDA-capable device is detected")                                        \
    X(cudaErrorInvalidDevice, 101, "invalid device ordinal")                                               \
    X(cudaErrorDeviceUninitialized, 201, "invalid device context")                                         \
    X(cudaErrorPeerAccessUnsupported, 217, "peer access is not supported between these two devices")       \
    X(cudaErrorInvalidResourceHandle, 400, "invalid resource handle")                                      \
    X(cudaErrorIllegalState, 401, "the operation cannot be performed in the present state")                \
    X(cudaErrorSymbolNotFound, 500, "named symbol not found")                                              \
    X(cudaErrorNotReady, 600, "device not ready")                                                          \
    X(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered")                            \
    X(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch")                       \
    X(cudaErrorContextIsDestroyed, 709, "context is destroyed")                                            \
    X(cudaErrorAssert, 710, "device-side assert triggered")                                                \
    X(cudaErrorHostMemoryAlreadyRegistered, 712, "part or all of the requested memory range is already mapped") \
    X(cudaErrorHostMemoryNotRegistered, 713, "pointer does not correspond to a registered memory region")  \
    X(cudaErrorLaunchFailure, 719, "unspecified launch failure")                                           \
    X(cudaErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch")                    \
    X(cudaErrorNotSupported, 801, "operation not supported")                                               \
    X(cudaErrorStreamCaptureUnsupported, 900, "operation not permitted when stream is capturing")          \
    X(cudaErrorStreamCaptureInvalidated, 901, "operation failed due to a previous error during capture")   \
    X(cudaErrorStreamCaptureMerge, 902, "operation would result in a merge of separate capture sequences") \
    X(cudaErrorStreamCaptureUnmatched, 903, "capture was not ended in the same stream as it began")        \
    X(cudaErrorStreamCaptureUnjoined, 904, "capturing stream has unjoined work")                           \
    X(cudaErrorStreamCaptureIsolation, 905, "dependency created on uncaptured work in another stream")     \
    X(cudaErrorStreamCaptureImplicit, 906, "operation would make the legacy stream depend on a capturing blocking stream") \
    X(cudaErrorCapturedEvent, 907, "operation not permitted on an event last recorded in a capturing stream") \
    X(cudaErrorStreamCaptureWrongThread, 908, "attempt to terminate a thread-local capture sequence from another thread") \
    X(cudaErrorUnknown, 999, "unknown error")

#define EMU_ENUMERATOR(name, number, text) name = number,
enum cudaError { EMU_ERRORS(EMU_ENUMERATOR) };
#undef EMU_ENUMERATOR
using cudaError_t = cudaError;

const char *cudaGetErrorString(cudaError_t error);
const char *cudaGetErrorName(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();

namespace emu {
// Notes an error for cudaGetLastError, and returns it.
cudaError_t record(cudaError_t error);
inline cudaError_t require(bool holds, cudaError_t otherwise) { return holds ? cudaSuccess : record(otherwise); }
}  // namespace emu
