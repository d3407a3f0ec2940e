// The report that mdd-gpu reads: a JSON object a line, in the file that MDD_REPORT names.
#pragma once

#include <string>
#include <vector>

namespace emu {

// Code addresses, innermost first.
using Trace = std::vector<void *>;
Trace trace_here(int most_frames = 40);
// In a signal handler, where it came from. A trace then starts there.
extern __thread void *trapping_instruction;

// While a library's kernel runs, the trace of its launch. Every trace then ends with that.
extern const Trace *trace_of_launch;

std::string text(const char *format, ...) __attribute__((format(printf, 1, 2)));

// MDD_REPORT as it was when the program or library was loaded. Null if it was not set.
const char *report_file();

class Record {
public:
    explicit Record(const char *kind);
    Record &add(const char *name, const std::string &value);
    Record &add(const char *name, unsigned long long value);
    // Each frame is "<offset> <load address> <binary>".
    Record &add(const char *name, const Trace &trace);
    // With no report_file, to standard error.
    void write() const;

private:
    std::string line_;
};

}  // namespace emu
