#include "faults.h"

#include <signal.h>
#include <unistd.h>

#include "crash.h"
#include "scheduler.h"

namespace emu {

cudaError_t sticky_error = cudaSuccess;

namespace {

// A program that checks nothing may wait for ever for what its kernel was to do.
constexpr unsigned most_failed_calls = 1000, most_seconds_after = 10;

// cudaSuccess for a finding that is no fault on a GPU, such as a deadlock. The program ends there.
cudaError_t error_for(const std::string &code, int signal_number) {
    if (signal_number == SIGABRT) return cudaErrorAssert;
    if (signal_number) return signal_number == SIGSEGV || signal_number == SIGBUS ? cudaErrorIllegalAddress : cudaSuccess;
    if (code == "misaligned") return cudaErrorMisalignedAddress;
    if (code == "crash") return cudaErrorLaunchFailure;
    const bool is_address = code == "out-of-bounds" || code == "use-after-free" || code == "host-pointer" || code == "wrong-device";
    return is_address ? cudaErrorIllegalAddress : cudaSuccess;
}

void go_on_with_error(const char *code, int signal_number) {
    if (!kernel || !(sticky_error = error_for(code, signal_number))) return;
    signal(SIGALRM, [](int) { exit_after_report(); });
    alarm(most_seconds_after);
    trapping_instruction = nullptr;
    abandon_launch();
}

const bool goes_on = getenv("MDD_EMULATOR_GO_ON") && (after_report = go_on_with_error);

}  // namespace

cudaError_t check_for_fault() {
    static unsigned failed_calls = 0;
    if (!sticky_error) return cudaSuccess;
    if (++failed_calls > most_failed_calls) exit_after_report();
    return record(sticky_error);
}

}  // namespace emu
