// The report goes to the file that MDD_CRASH_REPORT names, or else to standard error: a line with the
// cause, then for each frame "frame <offset> <load address> <binary>", which mdd-gpu turns into lines.
#include "crash.h"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#else
static int backtrace(void **, int) { return 0; }
#endif
#ifdef __APPLE__
#include <sys/ucontext.h>
#else
#include <elf.h>
#include <ucontext.h>
#endif

void (*emu::describe_thread)(char *, size_t) = nullptr;

namespace {

constexpr int crash_status = 70;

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

void write_frame(FILE *report, uintptr_t address) {
    Dl_info binary;
    if (!dladdr(reinterpret_cast<void *>(address), &binary)) return;
    uintptr_t base = reinterpret_cast<uintptr_t>(binary.dli_fbase);
#ifndef __APPLE__
    if (static_cast<const Elf64_Ehdr *>(binary.dli_fbase)->e_type == ET_EXEC) base = 0;
#endif
    std::fprintf(report, "frame %zx %zx %s\n", size_t(address - base), size_t(base), binary.dli_fname);
    std::fflush(report);
}

// Not safe in a signal handler by the letter, but the program is lost anyway. If this crashes too,
// the default action ends it, and what was flushed is kept.
[[noreturn]] void report(const char *cause, uintptr_t fault) {
    alarm(10);  // in case the crash left a lock of the C library held
    const char *path = std::getenv("MDD_CRASH_REPORT");
    FILE *file = path ? std::fopen(path, "w") : nullptr;
    if (!file) file = stderr;
    char thread[256] = "";
    if (emu::describe_thread) emu::describe_thread(thread, sizeof thread);
    std::fprintf(file, "%s%s\n", cause, thread);
    write_frame(file, fault);
    std::fflush(nullptr);
    void *frames[32];
    const int depth = backtrace(frames, 32);
    // A return address is just past its call.
    for (int i = 0; i < depth; ++i) write_frame(file, reinterpret_cast<uintptr_t>(frames[i]) - 1);
    _exit(crash_status);
}

void on_signal(int number, siginfo_t *, void *context) {
    const char *cause = number == SIGFPE    ? "integer division by zero"
                        : number == SIGABRT ? "a failed assertion, or abort()"
                        : number == SIGILL || number == SIGTRAP
                            ? "code with undefined behaviour"
                            : "a memory access out of bounds or misaligned";
    report(cause, program_counter(static_cast<ucontext_t *>(context)));
}

__attribute__((constructor)) void install() {
    static char stack[256 << 10];  // the crash may be a stack overflow
    stack_t alternate = {};
    alternate.ss_sp = stack;
    alternate.ss_size = sizeof stack;
    sigaltstack(&alternate, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (const int number : fatal) sigaction(number, &action, nullptr);
}

}  // namespace

void emu::report_and_exit(const char *cause) { report(cause, 0); }
