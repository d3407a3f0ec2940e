// The command line and the files of a program that runs on several ranks. The library does not need this.
#pragma once

#include "checkpoints.h"
#include "program.h"
#include "ranks.h"

MDD_BEGIN_NAMESPACE

// Starts MPI, runs the routine that the arguments choose, and returns the exit status.
int run_on_ranks(const std::vector<Routine> &routines, int argc, char **argv);

struct RankedOptions;

// As Program, for buffers of which this rank has a part. Every rank makes the same calls.
class RankedProgram {
public:
    using Runner = void (*)(RankedProgram &);

    // For Routine::run. Only a routine that goes in stretches can save checkpoints.
    template <Runner run, bool has_stretches = false>
    static void runner(Program &plain) {
        enter(plain, run, has_stretches);
    }

    void open(const char *input, const char *dtype, const std::vector<const char *> &sizes);

    template <typename T>
    T parameter(const char *name) {
        return noted(name, plain_.parameter<T>(name));
    }

    template <typename T>
    T parameter(const char *name, T fallback) {
        return noted(name, plain_.parameter<T>(name, fallback));
    }

    // Says where a buffer's cells belong. It comes before all else that is done with the buffer.
    template <typename T>
    void place(const HostBuffer<T> &buffer, const char *dtype, const Part &part, const Shape &whole) {
        numbers_[buffer.name()] = shares_.size();
        shares_.push_back({dtype, whole, sizeof(T), part, reinterpret_cast<char *>(static_cast<T *>(buffer))});
    }

    // Keeps so much of the first axis.
    void shorten(const char *output, long long length) { share_of(output).whole[0] = length; }

    void read(const char *input);
    bool read_if_given(const char *input);

    // Saves an output if the arguments name a file for it, and otherwise prints how it begins.
    template <typename T>
    void write(const HostBuffer<T> &buffer) {
        if (write_file(buffer.name())) return;
        std::vector<std::string> first;
        if constexpr (is_number<T>) {
            T values[8];
            const size_t count = gather_start(buffer.name(), values, sizeof values) / sizeof(T);
            for (size_t n = 0; n < count; ++n) first.push_back(as_text(values[n]));
        }
        if (job_.rank() == 0) plain_.print(buffer.name(), share_of(buffer.name()).whole, first);
    }

    void start_clock();
    void stop_clock();

    // Fills every buffer from a checkpoint, if the arguments name one. `model` tells this model from others.
    bool resume(const char *model, const char *routine);
    long long first_turn() const { return turn_; }
    long long turns() const;  // of a stretch
    void end_stretch();       // saves a checkpoint

    Ranks context;  // that the routine runs in

private:
    RankedProgram(Program &plain, const Job &job, const RankedOptions &options);
    [[noreturn]] static void enter(Program &plain, Runner run, bool has_stretches);

    template <typename T>
    T noted(const char *parameter, T value) {
        identity_.push_back(parameter + (" = " + exact_text(value)));
        return value;
    }

    template <typename T>
    static std::string exact_text(const T &value) {
        char digits[32];
        if constexpr (std::is_integral_v<T>) {
            return std::to_string(value);
        } else if constexpr (std::is_convertible_v<T, float>) {
            std::snprintf(digits, sizeof digits, "%.*g", sizeof(T) > 4 ? 17 : 9, static_cast<double>(value));
            return digits;
        } else {
            decltype(T::x) lanes[sizeof(T) / sizeof(T::x)];
            std::memcpy(static_cast<void *>(lanes), &value, sizeof lanes);
            std::string text;
            for (const auto &lane : lanes) text += (text.empty() ? "" : ",") + exact_text(lane);
            return text;
        }
    }

    Share &share_of(const char *buffer) { return shares_[numbers_.at(buffer)]; }
    bool write_file(const char *output);
    size_t gather_start(const char *output, void *values, size_t most_bytes);
    void write_statistics() const;

    Program &plain_;
    const Job &job_;
    const RankedOptions &options_;
    std::vector<Share> shares_;
    std::map<std::string, size_t> numbers_;  // of the shares
    Identity identity_;
    long long turn_ = 0;
    std::string device_;
    double seconds_ = 0;
};

MDD_END_NAMESPACE
