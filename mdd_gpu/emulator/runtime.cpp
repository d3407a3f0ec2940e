// The runtime as one unit, which builds several times faster than its parts do one by one.
// Link it before the program, whose globals may already use it.
#include "runtime/async_copies.cpp"
#include "runtime/fibers.cpp"
#include "runtime/scheduler.cpp"

// The rest is not on the path of a kernel's threads, and so is built quickly.
#ifndef __clang__
#pragma GCC optimize("O1")
#endif
#include "runtime/apart.cpp"
#include "runtime/capacity.cpp"
#include "runtime/capture.cpp"
#include "runtime/contexts.cpp"
#include "runtime/copies.cpp"
#include "runtime/cores.cpp"
#include "runtime/crash.cpp"
#include "runtime/device.cpp"
#include "runtime/events.cpp"
#include "runtime/faults.cpp"
#include "runtime/graphs.cpp"
#include "runtime/host_buffers.cpp"
#include "runtime/launches.cpp"
#include "runtime/memory.cpp"
#include "runtime/report.cpp"
#include "runtime/streams.cpp"
#include "runtime/threads.cpp"
#include "runtime/variables.cpp"
