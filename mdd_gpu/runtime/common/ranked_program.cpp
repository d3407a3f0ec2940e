// The command line and the files of a program that runs on several ranks.
//
// run_program reads the usual options. Rank 0 goes first, so that a mistake in them is reported once.
#include "ranked_program.h"

#include <climits>

#include "node_device.h"
#include "operating_system.h"

MDD_BEGIN_NAMESPACE

// What a ranked program takes from the command line for itself.
struct RankedOptions {
    std::string checkpoint, resume, statistics;
    long long checkpoint_every = 0;
    std::vector<std::string> results;  // the files of --out and --stats
    std::vector<char *> usual;         // the words for run_program
};

namespace {

namespace fs = std::filesystem;

// Leaves run_program, which would print an error on every rank.
struct Ended {
    int status;
};

// What run_on_ranks has for a routine's runner.
const Job *current_job = nullptr;
const RankedOptions *current_options = nullptr;

[[noreturn]] void fail(const std::string &message) { throw std::runtime_error(message); }

// Only rank 0 hears of the results' files, since run_program tries them out.
RankedOptions parse_options(int argc, char **argv, bool is_first) {
    RankedOptions options;
    options.usual.push_back(argv[0]);
    for (int i = 1; i < argc; i += 2) {
        const std::string option = argv[i], value = i + 1 < argc ? argv[i + 1] : "";
        const std::string file = value.substr(value.find('=') + 1);
        if (option == "--checkpoint" && !value.empty()) {
            options.checkpoint = value;
        } else if (option == "--resume" && !value.empty()) {
            options.resume = value;
        } else if (option == "--checkpoint-every") {
            char *end = nullptr;
            options.checkpoint_every = std::strtoll(value.c_str(), &end, 10);
            if (*end || options.checkpoint_every < 1) fail(option + " takes a number of turns, not '" + value + "'");
        } else {
            const bool is_result = option == "--out" || option == "--stats";
            if (option == "--stats") options.statistics = value;
            if (is_result) options.results.push_back(option == "--out" ? file : value);
            if (is_first || !is_result)
                options.usual.insert(options.usual.end(), argv + i, argv + std::min(i + 2, argc));
        }
    }
    if (options.checkpoint.empty() != (options.checkpoint_every == 0))
        fail("--checkpoint and --checkpoint-every go together");
    return options;
}

bool is_same_file(const std::string &first, const std::string &second) {
    const auto place = [](const std::string &path) { return fs::weakly_canonical(fs::absolute(os::path_of(path))); };
    return !first.empty() && !second.empty() && place(first) == place(second);
}

// So that a long run is not lost to a file that only some ranks can reach.
void check_destinations(const Job &job, const RankedOptions &options) {
    for (const std::string &path : options.results) {
        job.on_first([&] {
            const bool is_checkpoint = is_same_file(path, options.checkpoint) || is_same_file(path, options.resume);
            if (is_checkpoint) fail("cannot write " + path + ": it is also the checkpoint");
        });
        if (path != options.statistics) SharedDraft trial(job, path);
    }
    if (options.checkpoint.empty()) return;
    job.on_first([&] { require_room_for_checkpoint(options.checkpoint); });
    SharedDraft trial(job, options.checkpoint);
}

}  // namespace

int run_on_ranks(const std::vector<Routine> &routines, int argc, char **argv) {
    const Job job(argc, argv);
    try {
        RankedOptions options = parse_options(argc, argv, job.rank() == 0);
        current_job = &job;
        current_options = &options;
        if (job.rank() > 0) {
            const std::string status = job.from_rank(0, "");
            if (!status.empty()) return std::stoi(status);
        }
        const int status = run_program(routines, static_cast<int>(options.usual.size()), options.usual.data());
        // It has not come to a routine.
        if (job.rank() > 0) fail("the ranks were given different arguments");
        if (status == 0)
            std::puts(
                "\nWith checkpoints, it also takes [--checkpoint FILE --checkpoint-every TURNS] [--resume FILE].");
        return std::stoi(job.from_rank(0, std::to_string(status)));
    } catch (const Ended &ended) {
        return ended.status;
    } catch (const std::exception &error) {
        job.report_failure(error.what());
        return 1;
    }
}

RankedProgram::RankedProgram(Program &plain, const Job &job, const RankedOptions &options)
    : context(MPI_COMM_WORLD, nullptr, Keep::in_loops), plain_(plain), job_(job), options_(options) {}

void RankedProgram::enter(Program &plain, Runner run, bool has_stretches) {
    const Job &job = *current_job;
    const RankedOptions &options = *current_options;
    if (job.rank() == 0) job.from_rank(0, "");  // the others may go on
    // These outlive a failure's report, because ending them may wait for other ranks.
    std::optional<OnDevice> device;
    std::unique_ptr<RankedProgram> program;
    try {
        const bool has_checkpoints = !options.checkpoint.empty() || !options.resume.empty();
        if (has_checkpoints && !has_stretches)
            fail("this routine was not generated with --checkpoints, or has no time loop");
        check_destinations(job, options);
        job.together([&] { device.emplace(device_for_rank(job.place_on_node(), job.ranks_on_node())); });
        program.reset(new RankedProgram(plain, job, options));
        run(*program);
        program->write_statistics();
    } catch (const std::exception &error) {
        job.report_failure(error.what());
        throw Ended{1};
    }
    throw Ended{0};
}

void RankedProgram::open(const char *input, const char *dtype, const std::vector<const char *> &sizes) {
    if (!plain_.has_file(input)) return;
    job_.together([&] {
        const std::string &path = plain_.input_file(input).path;
        if (path == "-" || (fs::exists(os::path_of(path)) && !fs::is_regular_file(os::path_of(path)))) {
            fail("cannot read " + path + ": ranks read only plain .npy files");
        }
        plain_.open(input, dtype, sizes);
    });
}

void RankedProgram::read(const char *input) {
    if (!plain_.has_file(input)) fail(std::string("give the data with --in ") + input + "=FILE.npy");
    plain_.check_shape(input, share_of(input).whole);
    const Program::Input &file = plain_.input_file(input);
    SharedInput(job_, file.path).read(file.data_offset, share_of(input));
}

bool RankedProgram::read_if_given(const char *input) {
    if (plain_.has_file(input)) read(input);
    return plain_.has_file(input);
}

bool RankedProgram::write_file(const char *output) {
    const std::string *const named = plain_.output_file(output);
    const std::string path = job_.from_rank(0, named ? *named : "");
    if (path.empty()) return false;
    const Share &share = share_of(output);
    SharedDraft draft(job_, path);
    if (!is_raw(path)) draft.append(npy_header(share.dtype.c_str(), share.whole));
    draft.append(share);
    draft.commit();
    return true;
}

// Returns how many bytes there are.
size_t RankedProgram::gather_start(const char *output, void *values, size_t most_bytes) {
    const Share &share = share_of(output);
    std::memset(values, 0, most_bytes);
    const auto [box, from, to] = share.is_copy(job_) ? Overlap{} : share.own();
    for (size_t plane = 0; plane < box.planes && box.width > 0 && to.start_of(plane, 0) < most_bytes; ++plane) {
        for (size_t row = 0, at; row < box.rows && (at = to.start_of(plane, row)) < most_bytes; ++row) {
            std::memcpy(static_cast<char *>(values) + at, share.data + from.start_of(plane, row),
                        std::min(box.width, most_bytes - at));
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(most_bytes), MPI_BYTE, MPI_BOR, job_.communicator());
    return std::min(most_bytes, share.whole_bytes());
}

void RankedProgram::start_clock() {
    job_.together([&] { device_ = start(); });  // which is no part of the routine's time
    seconds_ = -MPI_Wtime();
}

void RankedProgram::stop_clock() { seconds_ += MPI_Wtime(); }

bool RankedProgram::resume(const char *model, const char *routine) {
    identity_.insert(identity_.begin(), {std::string("model = ") + model, std::string("routine = ") + routine});
    if (options_.resume.empty()) return false;
    turn_ = load_checkpoint(job_, options_.resume, identity_, shares_);
    return true;
}

long long RankedProgram::turns() const { return options_.checkpoint.empty() ? LLONG_MAX : options_.checkpoint_every; }

void RankedProgram::end_stretch() {
    turn_ += turns();
    save_checkpoint(job_, options_.checkpoint, turn_, identity_, shares_);
}

void RankedProgram::write_statistics() const {
    if (options_.statistics.empty()) return;
    const Statistics &own = context.statistics;
    const std::pair<const char *, unsigned long long> summed[] = {
        {"launches", own.launches},           {"bytes_to_device", own.bytes_to_device},
        {"bytes_to_host", own.bytes_to_host}, {"device_allocations", own.device_allocations},
        {"messages", context.messages},       {"bytes_between_ranks", context.bytes_between_ranks},
    };
    const auto over_ranks = [&](auto value, MPI_Datatype type, MPI_Op operation) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, operation, job_.communicator());
        return value;
    };
    std::string json = "{\"ranks\": " + std::to_string(job_.size());
    const auto add = [&](const char *name, const std::string &value) {
        json += std::string(", \"") + name + "\": " + value;
    };
    for (const auto &[name, count] : summed)
        add(name, std::to_string(over_ranks(count, MPI_UNSIGNED_LONG_LONG, MPI_SUM)));
    add("device_bytes_peak", std::to_string(over_ranks(own.device_bytes_peak, MPI_UNSIGNED_LONG_LONG, MPI_MAX)));
    add("seconds", exact_text(over_ranks(seconds_, MPI_DOUBLE, MPI_MAX)));
    std::string device = device_;
    std::replace_if(
        device.begin(), device.end(), [](char each) { return each == '"' || each == '\\' || each < ' '; }, ' ');
    if (!device.empty()) add("device", '"' + device + '"');
    json += "}\n";
    job_.on_first([&] {
        Draft draft(options_.statistics);
        draft.write(json.data(), json.size());
        draft.commit();
    });
}

MDD_END_NAMESPACE
