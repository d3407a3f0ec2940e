// Which of a node's devices a rank takes.
#pragma once

#include "devices.h"

MDD_BEGIN_NAMESPACE

// One of those that have the platform and the type of the device that start() chooses.
inline DeviceId device_for_rank(int place_on_node, int /* ranks_on_node */) {
    const char *const action = "choosing this rank's device";
    cl_device_id usual;
    cl_platform_id platform;
    cl_device_type type;
    cl_uint count = 0;
    check(clGetCommandQueueInfo(or_default(nullptr), CL_QUEUE_DEVICE, sizeof usual, &usual, nullptr), action);
    check(clGetDeviceInfo(usual, CL_DEVICE_PLATFORM, sizeof platform, &platform, nullptr), action);
    check(clGetDeviceInfo(usual, CL_DEVICE_TYPE, sizeof type, &type, nullptr), action);
    type &= ~static_cast<cl_device_type>(CL_DEVICE_TYPE_DEFAULT);
    check(clGetDeviceIDs(platform, type, 0, nullptr, &count), action);
    std::vector<cl_device_id> alike(count);
    check(clGetDeviceIDs(platform, type, count, alike.data(), nullptr), action);
    const size_t first = std::find(alike.begin(), alike.end(), usual) - alike.begin();
    const cl_device_id chosen = alike[(first + place_on_node) % count];
    if (chosen == usual) return device_of(nullptr);

    cl_int status;
    const cl_context context = clCreateContext(nullptr, 1, &chosen, nullptr, nullptr, &status);
    check(status, action);
    const Queue queue = clCreateCommandQueue(context, chosen, 0, &status);
    check(status, action);
    const DeviceId device = device_of(queue);
    clReleaseCommandQueue(queue);
    return device;
}

MDD_END_NAMESPACE
