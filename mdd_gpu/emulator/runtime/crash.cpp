#include "crash.h"

#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

#ifdef __APPLE__
#include <sys/ucontext.h>
#else
#include <ucontext.h>
#endif

std::string (*emu::last_words)() = nullptr;
bool (*emu::on_fault)(const char *, bool) = nullptr;
void (*emu::before_report)() = nullptr;
void (*emu::instead_of_exit)() = nullptr;
void (*emu::after_report)(const char *, int) = nullptr;
bool emu::is_trial = false;

#ifndef __APPLE__
// A generated program with a pipeline defines this. The result is negative outside of one.
extern "C" __attribute__((weak)) long long mdd_current_item();
#endif

namespace {

constexpr int crash_status = 70;
constexpr size_t signal_stack_bytes = 256 << 10;

uintptr_t program_counter([[maybe_unused]] const ucontext_t *context) {
#if defined(__APPLE__) && defined(__x86_64__)
    return context->uc_mcontext->__ss.__rip;
#elif defined(__APPLE__) && defined(__aarch64__)
    return context->uc_mcontext->__ss.__pc;
#elif defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
    return 0;
#endif
}

// False where the processor does not say.
bool was_writing([[maybe_unused]] const ucontext_t *context) {
#if defined(__linux__) && defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_ERR] & 2;
#else
    return false;
#endif
}

__thread bool is_reporting = false;
std::atomic<bool> is_any_reporting = false, goes_on_after_report = false;

// Not safe in a signal handler by the letter, but the program is lost anyway. If this crashes too,
// the default action ends it, and what was flushed is kept.
[[noreturn]] void report(const char *code, const std::string &cause, const emu::Trace &other = {}, int signal_number = 0) {
    if (emu::is_trial) _exit(crash_status);
    if (emu::before_report) emu::before_report();
    if (goes_on_after_report) emu::exit_after_report();
    const bool was_reporting = std::exchange(is_reporting, true);
    alarm(10);  // in case the crash left a lock of the C library held
    std::string thread = emu::last_words ? emu::last_words() : "";
    while (!was_reporting && is_any_reporting.exchange(true)) usleep(1000);  // of threads that crash together, the first speaks
#ifndef __APPLE__
    if (mdd_current_item && mdd_current_item() >= 0) thread = emu::text("item %lld: ", mdd_current_item()) + thread;
#endif
    std::fflush(nullptr);
    emu::Record("finding").add("code", code).add("message", thread + cause).add("here", emu::trace_here()).add("other", other).write();
    alarm(0);
    is_reporting = false;
    if (emu::after_report) {
        goes_on_after_report = true;
        emu::after_report(code, signal_number);
    }
    if (emu::instead_of_exit) {
        is_any_reporting = false;
        emu::instead_of_exit();
    }
    _exit(crash_status);
}

void on_signal(int number, siginfo_t *details, void *erased) {
    const ucontext_t *const context = static_cast<ucontext_t *>(erased);
    const bool is_fault = number == SIGSEGV || number == SIGBUS;
    void *const outer = std::exchange(emu::trapping_instruction, reinterpret_cast<void *>(program_counter(context)));
    if (is_fault && !(outer && is_reporting) && emu::on_fault && emu::on_fault(static_cast<const char *>(details->si_addr), was_writing(context))) {
        emu::trapping_instruction = outer;
        return;
    }
    if (is_reporting) return void(signal(number, SIG_DFL));
    emu::instead_of_exit = nullptr;
    report("crash", is_fault            ? "a memory access out of bounds or misaligned"
                    : number == SIGFPE  ? "integer division by zero"
                    : number == SIGABRT ? "a failed assertion, or abort()"
                                        : "code with undefined behaviour",
           {}, number);
}

__attribute__((constructor)) void install() {
    emu::add_signal_stack();
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (const int number : fatal) sigaction(number, &action, nullptr);
}

}  // namespace

void *emu::add_signal_stack() {
    stack_t stack = {};
    if (sigaltstack(nullptr, &stack) != 0 || (!(stack.ss_flags & SS_DISABLE) && stack.ss_size >= signal_stack_bytes)) return nullptr;
    stack.ss_sp = std::malloc(signal_stack_bytes);
    stack.ss_size = signal_stack_bytes;
    stack.ss_flags = 0;
    if (stack.ss_sp) sigaltstack(&stack, nullptr);
    return stack.ss_sp;
}

void emu::remove_signal_stack(void *memory) {
    stack_t none = {};
    none.ss_flags = SS_DISABLE;
    none.ss_size = signal_stack_bytes;  // macOS checks it even so
    if (memory && sigaltstack(&none, nullptr) == 0) std::free(memory);
}

void emu::exit_after_report() {
    std::fflush(nullptr);
    _exit(crash_status);
}

void emu::report_and_exit(const char *code, const std::string &cause, const Trace &other) {
    report(code, cause, other);
}
