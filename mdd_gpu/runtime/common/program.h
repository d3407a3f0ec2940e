// The command line and the .npy files of a program that mdd-gpu generates. The library does not need this.
#pragma once

#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "buffers.h"

MDD_BEGIN_NAMESPACE

class Program;

struct Routine {
    std::string name;
    void (*run)(Program &);
    std::vector<const char *> parameters, inputs, outputs;
    std::vector<const char *> with_trial_data = {};  // inputs that are made up only if none is given
};

// Runs the routine that the arguments choose, and returns the exit status.
int run_program(const std::vector<Routine> &routines, int argc, char **argv);

// What comes before the data in a .npy file, padded to at least so many bytes.
std::string npy_header(const char *dtype, const Shape &shape, size_t least_bytes = 0);

// The end of a file's name, such as ".npy", in lower case.
std::string ending(const std::string &path);

// Whether a file is to hold only the values' bytes: "-", or a name that ends in .raw, .bin or .dat.
bool is_raw(const std::string &path);

struct Closer {
    void operator()(FILE *file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, Closer>;

File open_to_read(const std::string &path);

template <typename T, typename = void>
constexpr bool is_complex = false;
template <typename T>
constexpr bool is_complex<T, std::void_t<decltype(T().imag())>> = true;
// Halves count as real.
template <typename T>
constexpr bool is_number = is_complex<T> || std::is_convertible_v<T, float>;

// A value of an output that is shown, and not saved.
template <typename T>
std::string as_text(T value) {
    if constexpr (std::is_integral_v<T>) {
        return std::to_string(value);
    } else if constexpr (is_complex<T>) {
        return as_text(value.x) + (std::signbit(value.y) ? "" : "+") + as_text(value.y) + "j";
    } else {
        char digits[32];
        std::snprintf(digits, sizeof digits, "%.7g", static_cast<double>(value));
        return digits;
    }
}

// A file that grows as NAME.partial.ENDING, and takes its own name only when it is whole. So a failure
// never harms an older file. A device, a pipe and "-" are written directly.
class Draft {
public:
    explicit Draft(const std::string &path);
    Draft(const Draft &) = delete;
    ~Draft();  // removes it, unless it was committed or kept

    bool is_direct() const { return place_.empty(); }
    void write(const void *data, size_t bytes);
    void write_at_start(const std::string &header);
    void flush();
    void commit();
    void commit_without_items();  // fails if that would replace a file
    // After a failure: keeps its first bytes, and under its own name only if that is free.
    void keep(size_t bytes);

private:
    void require(bool succeeded) const;

    std::string label_, place_, partial_;
    FILE *file_ = nullptr;
};

class Program {
public:
    struct Input {
        std::string path;
        Shape shape;
        long data_offset = 0;
    };

    // Checks the file for an input, if there is one. Each of `sizes` that is not empty names the
    // parameter that is the extent of that axis.
    void open(const char *input, const char *dtype, const std::vector<const char *> &sizes);

    template <typename T>
    T parameter(const char *name) const {
        if constexpr (std::is_convertible_v<T, float>) {
            return parse_as<T>(name, text(name));
        } else {
            decltype(T::x) lanes[sizeof(T) / sizeof(T::x)];
            const std::vector<std::string> texts = lanes_of(name, std::size(lanes), is_complex<T>);
            for (size_t n = 0; n < texts.size(); ++n) lanes[n] = parse_as<decltype(T::x)>(name, texts[n]);
            T value;
            std::memcpy(static_cast<void *>(&value), lanes, sizeof value);
            return value;
        }
    }

    template <typename T>
    T parameter(const char *name, T fallback) const {
        return is_set(name) ? parameter<T>(name) : fallback;
    }

    template <typename T>
    void read(HostBuffer<T> &buffer) const {
        read_file(buffer.name(), buffer.shape(), buffer, buffer.bytes());
    }

    template <typename T>
    bool read_if_given(HostBuffer<T> &buffer) const {
        if (!has_file(buffer.name())) return false;
        read(buffer);
        return true;
    }

    // Saves an output if the arguments name a file for it, and otherwise prints how it begins.
    template <typename T>
    void write(const HostBuffer<T> &buffer, const char *dtype) const {
        if (write_file(buffer.name(), dtype, buffer.shape(), buffer, buffer.bytes())) return;
        std::vector<std::string> first;
        if constexpr (is_number<T>) {
            const T *values = buffer;
            for (size_t n = 0; n < buffer.bytes() / sizeof(T) && n < 8; ++n) first.push_back(as_text(values[n]));
        }
        print(buffer.name(), buffer.shape(), first);
    }

    void start_clock();
    void stop_clock();

    bool is_set(const char *parameter) const;
    bool has_file(const char *input) const;
    const Input &input_file(const char *input) const { return inputs_.at(input); }
    const std::string *output_file(const char *output) const;  // or null
    void check_shape(const char *input, const Shape &shape) const;
    void print(const char *name, const Shape &shape, const std::vector<std::string> &first) const;

    Context context{nullptr, Keep::in_loops};  // that the routine runs in

private:
    friend int run_program(const std::vector<Routine> &, int, char **);

    const Routine &parse(const std::vector<Routine> &routines, const std::vector<std::string> &words);
    void check_trial_data(const Routine &routine) const;
    void check_destinations() const;
    const std::string &text(const char *parameter) const;
    std::vector<std::string> lanes_of(const char *parameter, size_t count, bool is_complex) const;
    static bool truth(const char *parameter, const std::string &text);
    static double real(const char *parameter, const std::string &text);
    static long long integer(const char *parameter, const std::string &text);
    static unsigned long long natural(const char *parameter, const std::string &text);

    template <typename T>
    static T parse_as(const char *name, const std::string &text) {
        if constexpr (std::is_same_v<T, bool>) {
            return truth(name, text);
        } else if constexpr (!std::is_integral_v<T>) {
            const double value = real(name, text);
            if (std::isinf(static_cast<double>(static_cast<T>(value))) && !std::isinf(value)) {
                throw std::runtime_error(text + " does not fit the type of '" + name + "'");
            }
            return static_cast<T>(value);
        } else if constexpr (std::is_unsigned_v<T>) {
            return narrow<T>(natural(name, text), name);
        } else {
            return narrow<T>(integer(name, text), name);
        }
    }

    void read_file(const char *name, const Shape &shape, void *data, size_t bytes) const;
    bool write_file(const char *name, const char *dtype, const Shape &shape, const void *data,
                    size_t bytes) const;
    void write_statistics() const;

    std::map<std::string, std::string> settings_, outputs_;
    std::vector<std::string> initialized_;
    std::map<std::string, Input> inputs_;
    std::string statistics_path_;
    std::string device_;
    double seconds_ = 0;
};

MDD_END_NAMESPACE
