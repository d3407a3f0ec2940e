// The runtime as one unit, which builds several times faster than its parts do one by one.
// Link it before the program, whose globals may already use it.
#include "runtime/fibers.cpp"

#include "runtime/apart.cpp"
#include "runtime/capacity.cpp"
#include "runtime/copies.cpp"
#include "runtime/crash.cpp"
#include "runtime/device.cpp"
#include "runtime/graphs.cpp"
#include "runtime/host_buffers.cpp"
#include "runtime/launches.cpp"
#include "runtime/memory.cpp"
#include "runtime/report.cpp"
#include "runtime/scheduler.cpp"
#include "runtime/streams.cpp"
#include "runtime/variables.cpp"
