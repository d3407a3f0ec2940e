// The sanitizer and the profiler as one unit, so that the checks are inlined into the hooks.
// Link it after the runtime and before the program.
#include "watch/access.cpp"
#include "watch/addresses.cpp"
#include "watch/arrivals.cpp"
#include "watch/findings.cpp"
#include "watch/hazards.cpp"
#include "watch/host_atomics.cpp"
#include "watch/locals.cpp"
#include "watch/ordering.cpp"
#include "watch/pending.cpp"
#include "watch/profiler.cpp"
#include "watch/races.cpp"
#include "watch/sampling.cpp"
#include "watch/sanitizer.cpp"
#include "watch/shadow.cpp"
#include "watch/undefined.cpp"
#include "watch/unwritten.cpp"
#include "watch/warps.cpp"

#include "watch/hooks.cpp"  // last, because it starts the others
