// What stands behind a library's C header: exceptions become a status and a message.
#pragma once

#include <cstring>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>

#include "call.h"

MDD_BEGIN_NAMESPACE

template <typename Opened>
struct CContext {
    std::optional<Opened> context;  // empty if it could not be opened
    std::string error;               // of the last call that failed
};

// Returns 0, or 1 for a bad argument, or 2 for any other error.
template <typename Action>
int status_of(std::string &error, Action action) noexcept {
    try {
        action();
        return 0;
    } catch (const std::invalid_argument &problem) {
        return error = problem.what(), 1;
    } catch (const std::exception &problem) {
        return error = problem.what(), 2;
    } catch (...) {
        return error = "host code threw something that is no std::exception", 2;
    }
}

template <typename Handle>
int open_from_c(Handle **handle, void *stream) noexcept {
    if (!handle) return 1;
    *handle = new (std::nothrow) Handle;
    return *handle ? status_of((*handle)->error, [&] { (*handle)->context.emplace(stream); }) : 2;
}

template <typename Opened, typename Action>
int call_from_c(CContext<Opened> *handle, Action action) noexcept {
    return handle && handle->context ? status_of(handle->error, [&] { action(*handle->context); }) : 1;
}

inline void require_host_array(const char *name, const void *array, Extents shape) {
    require_array(name, array, byte_count<char>(name, shape));
}

// A routine on host arrays expects its stream to be idle.
template <typename Opened, typename Action>
int call_on_host_from_c(CContext<Opened> *handle, Action action) noexcept {
    return call_from_c(handle, [&](CallersContext &context) {
        const Entered entered(context);
        context.wait();
        action(context);
    });
}

template <typename Opened>
const char *error_for_c(const CContext<Opened> *handle) noexcept {
    return handle ? handle->error.c_str() : "the context is a null pointer";
}

// C has structs of its own for complex numbers and vectors.
template <typename To, typename From>
To with_lanes_of(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(static_cast<void *>(&to), &from, sizeof to);
    return to;
}

MDD_END_NAMESPACE
