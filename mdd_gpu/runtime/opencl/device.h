// OpenCL as the rest of the runtime sees it: the device, queues and memory.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#include "min_max.h"
#include "sizes.h"

MDD_BEGIN_NAMESPACE

// The device is chosen on first use: the first GPU, or else the first of any kind. The variable
// MDD_OPENCL_DEVICE narrows that down: to "gpu" or "cpu", or by a part of a device's or platform's name.
std::string start();  // returns its name
void check(cl_int status, const char *action, const char *subject = nullptr);

using Queue = cl_command_queue;
Queue create_queue();
Queue or_default(Queue stream);  // null stands for the device's own
void synchronize(Queue stream);

// Memory. Copies and fills do not wait.

constexpr bool has_own_memory = true;
using Handle = cl_mem;
template <typename T>
using Pointer = cl_mem;  // as a kernel takes it

cl_mem allocate(const char *buffer, size_t bytes);
void deallocate(cl_mem memory);
inline void note_reuse(cl_mem) {}
void copy_to_device(Queue stream, const char *buffer, cl_mem to, size_t offset, const void *host, size_t bytes);
void copy_to_host(Queue stream, const char *buffer, void *host, cl_mem from, size_t offset, size_t bytes);
void clear(Queue stream, const char *buffer, cl_mem memory, size_t bytes);

MDD_END_NAMESPACE
