// The command line and the .npy files of a program that mdd-gpu generates.
#include "program.h"

#include <cctype>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <set>

#include "operating_system.h"

MDD_BEGIN_NAMESPACE
namespace {

namespace fs = std::filesystem;

struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

[[noreturn]] void fail(const std::string &message) { throw std::runtime_error(message); }

void write_all(const std::string &path, const std::string &head, const void *data, size_t bytes) {
    Draft draft(path);
    draft.write(head.data(), head.size());
    draft.write(data, bytes);
    draft.commit();
}

// The file that writing to `path` replaces, behind any links. Nothing for a device or a pipe.
std::string place_of(const std::string &path) {
    if (path == "-" || os::names_a_device(path)) return "";
    fs::path place = os::path_of(path);
    if (fs::is_directory(place) || !place.has_filename()) fail("cannot write " + path + ": it is a folder");
    if (fs::exists(place) && !fs::is_regular_file(place)) return "";
    while (fs::is_symlink(place)) place = place.parent_path() / fs::read_symlink(place);
    return os::name_of(fs::weakly_canonical(fs::absolute(place)));
}

std::string as_tuple(const Shape &shape) {
    std::string text;
    for (const long long extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
    return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

std::string joined(const std::vector<const char *> &names) {
    std::string text;
    for (const char *name : names) text += (text.empty() ? "" : ", ") + std::string(name);
    return text.empty() ? "none" : text;
}

std::string between(const std::string &text, const std::string &opening, const char *closing) {
    const size_t found = text.find(opening);
    if (found == std::string::npos) return "";
    const size_t start = found + opening.size();
    return text.substr(start, text.find(closing, start) - start);
}

// Reads the text that describes the array, and leaves the file at the data.
std::string read_npy_header(FILE *file, const std::string &path) {
    unsigned char start[12] = {};
    if (std::fread(start, 1, 10, file) != 10 || std::memcmp(start, "\x93NUMPY", 6) != 0 ||
        (start[6] > 1 && std::fread(start + 10, 1, 2, file) != 2) || start[11] != 0) {
        fail(path + " is not a .npy file");
    }
    std::string header(start[8] | start[9] << 8 | start[10] << 16, ' ');
    if (std::fread(header.data(), 1, header.size(), file) != header.size()) {
        fail(path + " is cut short");
    }
    return header;
}

void check_name(const std::string &name, const std::vector<const char *> &known, const char *kind) {
    if (std::find(known.begin(), known.end(), name) == known.end()) {
        fail(std::string("there is no ") + kind + " '" + name + "'; there are: " + joined(known));
    }
}

void print_help(const char *command, const std::vector<Routine> &routines) {
    std::printf(
        "usage: %s [--routine NAME] [--set PARAMETER=VALUE]... [--init INPUT]...\n"
        "       [--in INPUT=FILE.npy]... [--out OUTPUT=FILE.npy]... [--stats FILE.json]\n",
        command);
    for (const Routine &routine : routines) {
        std::printf("\n%s\n  parameters: %s\n  inputs: %s\n  outputs: %s\n", routine.name.c_str(),
                    joined(routine.parameters).c_str(), joined(routine.inputs).c_str(),
                    joined(routine.outputs).c_str());
    }
}

template <typename Parse>
auto parse_number(const char *name, const std::string &text, const char *kind, Parse parse) {
    char *end = nullptr;
    errno = 0;
    const auto value = parse(text.c_str(), &end);
    const bool overflowed = errno == ERANGE && std::is_integral_v<decltype(value)>;
    if (text.empty() || *end != '\0' || overflowed) {
        fail(std::string("'") + name + "' must be " + kind + ", not '" + text + "'");
    }
    return value;
}

double now() {
    const auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(time).count();
}

}  // namespace

File open_to_read(const std::string &path) {
    File file(os::open(path, "rb"));
    if (!file) fail("cannot open " + path + ": " + std::strerror(errno));
    return file;
}

std::string ending(const std::string &path) {
    std::string end = os::name_of(os::path_of(path).extension());
    for (char &each : end) each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
    return end;
}

bool is_raw(const std::string &path) {
    const std::string end = ending(path);
    return path == "-" || end == ".raw" || end == ".bin" || end == ".dat";
}

Draft::Draft(const std::string &path) : label_(path == "-" ? "to standard output" : path), place_(place_of(path)) {
    if (is_direct()) {
        file_ = path == "-" ? os::for_bytes(stdout) : os::open(path, "wb");
        require(file_ != nullptr);
        return;
    }
    const fs::path place = os::path_of(place_);
    if (fs::exists(place)) require(File(os::open(place_, "ab")) != nullptr);  // it may be read-only
    for (int number = 1; !file_; ++number) {
        const std::string mark = number == 1 ? "partial" : "partial" + std::to_string(number);
        partial_ = os::name_of(fs::path(place).replace_extension(mark) += place.extension());
        file_ = os::create(partial_);
        require(file_ || errno == EEXIST);
    }
    std::error_code none;  // there may be no older file, or no permissions on this disk
    if (const auto older = fs::status(place, none); !none) fs::permissions(os::path_of(partial_), older.permissions(), none);
}

Draft::~Draft() {
    if (file_ && file_ != stdout) std::fclose(file_);
    std::error_code ignored;
    if (!partial_.empty()) fs::remove(os::path_of(partial_), ignored);
}

void Draft::require(bool succeeded) const {
    if (!succeeded) fail("cannot write " + label_ + ": " + std::strerror(errno));
}

void Draft::write(const void *data, size_t bytes) { require(std::fwrite(data, 1, bytes, file_) == bytes); }

void Draft::write_at_start(const std::string &header) {
    require(std::fseek(file_, 0, SEEK_SET) == 0);
    write(header.data(), header.size());
    require(os::seek_to_end(file_));
}

void Draft::flush() { require(std::fflush(file_) == 0); }

void Draft::commit_without_items() {
    if (!is_direct() && fs::exists(os::path_of(place_))) fail(label_ + " is unchanged, because the stream had no items");
    commit();
}

void Draft::commit() {
    flush();
    if (is_direct()) return;
    if (fs::exists(os::path_of(place_))) require(os::write_to_disk(file_));
    require(std::fclose(std::exchange(file_, nullptr)) == 0);
    fs::rename(os::path_of(partial_), os::path_of(place_));
    partial_.clear();
}

void Draft::keep(size_t bytes) {
    if (partial_.empty()) return;
    if (file_) std::fclose(std::exchange(file_, nullptr));
    const std::string partial = std::exchange(partial_, "");
    fs::resize_file(os::path_of(partial), bytes);
    if (fs::exists(os::path_of(place_))) {
        std::fprintf(stderr, "%s is unchanged; the items that were finished are in %s\n", label_.c_str(), partial.c_str());
    } else {
        fs::rename(os::path_of(partial), os::path_of(place_));
    }
}

int run_program(const std::vector<Routine> &routines, int argc, char **argv) {
    if (argc > 1 && (!std::strcmp(argv[1], "--help") || !std::strcmp(argv[1], "-h"))) {
        print_help(argv[0], routines);
        return 0;
    }
    try {
        Program program;
        program.parse(routines, os::arguments(argc, argv)).run(program);
        program.write_statistics();
        return 0;
    } catch (const UsageError &error) {
        std::fprintf(stderr, "error: %s; see --help\n", error.what());
        return 2;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}

const Routine &Program::parse(const std::vector<Routine> &routines, const std::vector<std::string> &words) {
    if (routines.empty()) fail("the model has no routine");
    std::string chosen = routines.front().name;
    for (size_t i = 1; i < words.size(); i += 2) {
        const std::string option = words[i], value = i + 1 < words.size() ? words[i + 1] : "";
        const size_t equals = value.find('=');
        const std::string name = value.substr(0, equals), rest = value.substr(equals + 1);
        const bool is_pair = equals != std::string::npos;
        if (option == "--routine" && !value.empty()) {
            chosen = value;
        } else if (option == "--stats" && !value.empty()) {
            statistics_path_ = value;
        } else if (option == "--set" && is_pair) {
            settings_[name] = rest;
        } else if (option == "--in" && is_pair) {
            inputs_[name].path = rest;
        } else if (option == "--init" && !value.empty()) {
            initialized_.push_back(value);
        } else if (option == "--out" && is_pair) {
            outputs_[name] = rest;
        } else {
            throw UsageError("cannot use '" + option + (value.empty() ? "" : " ") + value + "'");
        }
    }
    for (const Routine &routine : routines) {
        if (routine.name != chosen) continue;
        for (const auto &each : settings_) check_name(each.first, routine.parameters, "parameter");
        for (const auto &each : inputs_) check_name(each.first, routine.inputs, "input");
        for (const auto &each : outputs_) check_name(each.first, routine.outputs, "output");
        check_trial_data(routine);
        check_destinations();
        return routine;
    }
    fail("there is no routine '" + chosen + "'; see --help");
}

// So that a forgotten input is not made up.
void Program::check_trial_data(const Routine &routine) const {
    for (const std::string &name : initialized_) {
        check_name(name, routine.inputs, "input");
        if (inputs_.count(name)) fail("input '" + name + "' is given, and its initialiser is asked for too");
    }
    for (const std::string name : routine.with_trial_data) {
        if (inputs_.empty() || inputs_.count(name) || std::count(initialized_.begin(), initialized_.end(), name)) continue;
        fail("input '" + name + "' is not given, although others are; use --in " + name + "=FILE.npy, or --init " + name +
             " for its trial data");
    }
}

// So that a long run is not lost to a typo.
void Program::check_destinations() const {
    std::set<std::string> places;
    const auto check = [&](const std::string &path) {
        const std::string place = place_of(path);
        if (place.empty()) return;
        if (!places.insert(place).second) fail("cannot write " + path + ": it is also the file for another result");
        const Draft trial(path);
    };
    for (const auto &each : outputs_) {
        const std::string &path = each.second, end = ending(path);
        if (!end.empty() && end != ".npy" && !is_raw(path) && !place_of(path).empty()) {
            fail("cannot write " + path + ": the name must end in .npy or, for raw bytes, .raw, .bin or .dat");
        }
        check(path);
    }
    if (statistics_path_.empty()) return;
    for (const auto &input : inputs_) {
        std::error_code none;
        if (!fs::equivalent(os::path_of(input.second.path), os::path_of(statistics_path_), none)) continue;
        fail("cannot write " + statistics_path_ + ": it is also an input");
    }
    check(statistics_path_);
}

void Program::open(const char *name, const char *dtype, const std::vector<const char *> &sizes) {
    if (!has_file(name)) return;
    Input &input = inputs_[name];
    const File file = open_to_read(input.path);
    const std::string header = read_npy_header(file.get(), input.path);
    input.data_offset = std::ftell(file.get());
    const std::string found = between(header, "'descr': ", ", 'fortran_order'");
    if (found != dtype) fail(input.path + " holds " + found + ", but '" + name + "' is " + dtype);
    if (between(header, "'fortran_order': ", ",") != "False") {
        fail(input.path + " is in Fortran order; save numpy.ascontiguousarray(array) instead");
    }
    const std::string extents = between(header, "'shape': (", ")");
    char *end = nullptr;
    for (const char *at = extents.c_str();; at = end + (*end == ',')) {
        const long long extent = std::strtoll(at, &end, 10);
        if (end == at) break;
        input.shape.push_back(extent);
    }
    if (input.shape.size() != sizes.size()) {
        fail(input.path + " has shape " + as_tuple(input.shape) + ", but '" + name + "' has rank " +
             std::to_string(sizes.size()));
    }
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (*sizes[axis]) settings_.emplace(sizes[axis], std::to_string(input.shape[axis]));
    }
}

bool Program::is_set(const char *parameter) const { return settings_.count(parameter) > 0; }

bool Program::has_file(const char *input) const { return inputs_.count(input) > 0; }

const std::string &Program::text(const char *parameter) const {
    if (!is_set(parameter)) fail(std::string("give a value with --set ") + parameter + "=VALUE");
    return settings_.at(parameter);
}

// They are separated by commas. One number serves all lanes of a vector, and a complex one may be 1+2j.
std::vector<std::string> Program::lanes_of(const char *parameter, size_t count, bool is_complex) const {
    const std::string &whole = text(parameter);
    std::vector<std::string> lanes(1);
    for (const char letter : whole) {
        if (letter == ',') lanes.emplace_back();
        else if (!std::strchr(" ()", letter)) lanes.back() += letter;
    }
    if (lanes.size() == 1 && is_complex) {
        const std::string only = lanes[0];
        if (only.empty() || !std::strchr("ij", only.back())) return {only, "0"};
        char *end = nullptr;
        std::strtod(only.c_str(), &end);
        const size_t cut = *end == '+' || *end == '-' ? end - only.c_str() : 0;
        return {cut ? only.substr(0, cut) : "0", only.substr(cut, only.size() - cut - 1)};
    }
    if (lanes.size() == 1) return std::vector<std::string>(count, lanes[0]);
    if (lanes.size() != count) {
        fail(std::string("'") + parameter + "' must be " + std::to_string(count) + " numbers, not '" + whole + "'");
    }
    return lanes;
}

bool Program::truth(const char *parameter, const std::string &text) {
    if (text == "true" || text == "1") return true;
    if (text == "false" || text == "0") return false;
    fail(std::string("'") + parameter + "' must be true or false, not '" + text + "'");
}

double Program::real(const char *parameter, const std::string &text) {
    return parse_number(parameter, text, "a number",
                        [](const char *at, char **end) { return std::strtod(at, end); });
}

long long Program::integer(const char *parameter, const std::string &text) {
    return parse_number(parameter, text, "an integer",
                        [](const char *at, char **end) { return std::strtoll(at, end, 10); });
}

unsigned long long Program::natural(const char *parameter, const std::string &text) {
    if (text.find('-') != std::string::npos) {
        fail(std::string("'") + parameter + "' must not be negative");
    }
    return parse_number(parameter, text, "an integer",
                        [](const char *at, char **end) { return std::strtoull(at, end, 10); });
}

const std::string *Program::output_file(const char *output) const {
    return outputs_.count(output) > 0 ? &outputs_.at(output) : nullptr;
}

void Program::check_shape(const char *name, const Shape &shape) const {
    const Input &input = inputs_.at(name);
    if (input.shape == shape) return;
    fail(input.path + " has shape " + as_tuple(input.shape) + ", but '" + name + "' needs " +
         as_tuple(shape));
}

void Program::read_file(const char *name, const Shape &shape, void *data, size_t bytes) const {
    if (!has_file(name)) fail(std::string("give the data with --in ") + name + "=FILE.npy");
    check_shape(name, shape);
    const Input &input = inputs_.at(name);
    const File file = open_to_read(input.path);
    if (std::fseek(file.get(), input.data_offset, SEEK_SET) != 0 ||
        std::fread(data, 1, bytes, file.get()) != bytes) {
        fail(input.path + " is cut short");
    }
}

std::string npy_header(const char *dtype, const Shape &shape, size_t least_bytes) {
    std::string header = std::string("{'descr': ") + dtype +
                         ", 'fortran_order': False, 'shape': " + as_tuple(shape) + ", }";
    // Format 2.0: 12 bytes come first, and the data starts at a multiple of 64.
    header.resize(std::max(least_bytes, (12 + header.size()) / 64 * 64 + 64) - 12, ' ');
    header.back() = '\n';
    std::string start("\x93NUMPY\x02\x00", 8);
    for (int byte = 0; byte < 4; ++byte) start.push_back(static_cast<char>(header.size() >> 8 * byte));
    return start + header;
}

bool Program::write_file(const char *name, const char *dtype, const Shape &shape, const void *data,
                         size_t bytes) const {
    if (!output_file(name)) return false;
    const std::string &path = *output_file(name);
    write_all(path, is_raw(path) ? "" : npy_header(dtype, shape), data, bytes);
    return true;
}

void Program::print(const char *name, const Shape &shape, const std::vector<std::string> &first) const {
    std::printf("%s%s =", name, shape.empty() ? "" : as_tuple(shape).c_str());
    for (const std::string &value : first) std::printf(" %s", value.c_str());
    std::puts(first.size() < byte_count<char>(name, shape) ? " ... (--out saves it)" : "");
}

void Program::start_clock() {
    device_ = start();  // which is no part of the routine's time
    seconds_ = -now();
}

void Program::stop_clock() { seconds_ += now(); }

void Program::write_statistics() const {
    if (statistics_path_.empty()) return;
    const Statistics &counters = context.statistics;
    char json[320];
    std::snprintf(json, sizeof json,
                  "{\"launches\": %llu, \"bytes_to_device\": %llu, \"bytes_to_host\": %llu, "
                  "\"device_allocations\": %llu, \"device_bytes_peak\": %llu, \"seconds\": %.9f",
                  counters.launches, counters.bytes_to_device, counters.bytes_to_host,
                  counters.device_allocations, counters.device_bytes_peak, seconds_);
    std::string device = device_;
    std::replace_if(device.begin(), device.end(), [](char each) { return each == '"' || each == '\\' || each < ' '; }, ' ');
    write_all(statistics_path_, json + (device.empty() ? "" : ", \"device\": \"" + device + '"') + "}\n", "", 0);
}

MDD_END_NAMESPACE
