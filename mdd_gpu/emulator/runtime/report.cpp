#include "report.h"

#include <dlfcn.h>

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#else
static int backtrace(void **, int) { return 0; }
#endif
#ifndef __APPLE__
#include <elf.h>
#endif

namespace emu {
namespace {

std::string quoted(const std::string &value) {
    std::string result = "\"";
    for (const unsigned char each : value) {
        result += each < ' ' || each == '"' || each == '\\' ? text("\\u%04x", each) : std::string(1, each);
    }
    return result + '"';
}

}  // namespace

__thread void *trapping_instruction = nullptr;
const Trace *trace_of_launch = nullptr;

Trace trace_here(int most_frames) {
    Trace trace(most_frames);
    trace.resize(backtrace(trace.data(), most_frames));
    for (void *&frame : trace) frame = static_cast<char *>(frame) - 1;  // a return address is past its call
    if (trapping_instruction) trace.insert(trace.begin(), trapping_instruction);
    if (trace_of_launch) trace.insert(trace.end(), trace_of_launch->begin(), trace_of_launch->end());
    return trace;
}

std::string text(const char *format, ...) {
    char buffer[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(buffer, sizeof buffer, format, arguments);
    va_end(arguments);
    return buffer;
}

const char *report_file() {
    static const char *const path = std::getenv("MDD_REPORT") ? strdup(std::getenv("MDD_REPORT")) : nullptr;
    return path;
}

__attribute__((constructor)) static void note_report_file() { report_file(); }

Record::Record(const char *kind) : line_("{\"kind\": " + quoted(kind)) {}

Record &Record::add(const char *name, const std::string &value) {
    line_ += ", " + quoted(name) + ": " + quoted(value);
    return *this;
}

Record &Record::add(const char *name, unsigned long long value) {
    line_ += text(", \"%s\": %llu", name, value);
    return *this;
}

Record &Record::add(const char *name, const Trace &trace) {
    std::string frames;
    for (void *const address : trace) {
        Dl_info binary;
        if (!dladdr(address, &binary)) continue;
        uintptr_t base = reinterpret_cast<uintptr_t>(binary.dli_fbase);
#ifndef __APPLE__
        if (static_cast<const Elf64_Ehdr *>(binary.dli_fbase)->e_type == ET_EXEC) base = 0;
#endif
        const size_t offset = reinterpret_cast<uintptr_t>(address) - base;
        frames += (frames.empty() ? "" : ", ") + quoted(text("%zx %zx %s", offset, size_t(base), binary.dli_fname));
    }
    line_ += ", " + quoted(name) + ": [" + frames + "]";
    return *this;
}

void Record::write() const {
    FILE *const named = report_file() ? std::fopen(report_file(), "a") : nullptr;
    std::fprintf(named ? named : stderr, "%s}\n", line_.c_str());
    if (named) std::fclose(named);
}

}  // namespace emu
