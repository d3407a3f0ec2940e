// The processes that a launcher has started for one run, and how they end.
#include "job.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

MDD_BEGIN_NAMESPACE
namespace {

// Polls, and tells whether the request was done in time.
bool is_done_within(double seconds, MPI_Request &request) {
    int is_done = 0;
    for (const double end = MPI_Wtime() + seconds; !is_done && MPI_Wtime() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
    return is_done;
}

}  // namespace

Job::Job(int &argc, char **&argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &work_);
    MPI_Comm_dup(MPI_COMM_WORLD, &failures_);
    MPI_Comm_rank(work_, &rank_);
    MPI_Comm_size(work_, &size_);
    MPI_Comm node;
    MPI_Comm_split_type(work_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place_on_node_);
    MPI_Comm_size(node, &ranks_on_node_);
    MPI_Comm_free(&node);
}

Job::~Job() {
    MPI_Comm_free(&work_);
    MPI_Comm_free(&failures_);
    MPI_Finalize();
}

std::string Job::from_rank(int root, std::string text) const {
    int length = static_cast<int>(text.size());
    MPI_Bcast(&length, 1, MPI_INT, root, work_);
    text.resize(length);
    MPI_Bcast(text.data(), length, MPI_CHAR, root, work_);
    return text;
}

void Job::together(const std::function<void()> &work) const {
    int first_failed = size_;
    std::string message;
    try {
        work();
    } catch (const std::exception &error) {
        first_failed = rank_;
        message = error.what();
    }
    MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, work_);
    if (first_failed < size_) throw std::runtime_error(from_rank(first_failed, message));
}

void Job::on_first(const std::function<void()> &work) const {
    together([&] {
        if (rank_ == 0) work();
    });
}

void Job::report_failure(const std::string &message) const {
    MPI_Request all_failed;
    MPI_Ibarrier(failures_, &all_failed);
    if (is_done_within(0.5, all_failed)) {
        if (rank_ == 0) std::fprintf(stderr, "error: %s\n", message.c_str());
        return;
    }

    // The lowest rank that has failed speaks, and tells those above it to keep silent.
    MPI_Request request;
    for (int higher = rank_ + 1; higher < size_; ++higher) {
        MPI_Isend(nullptr, 0, MPI_CHAR, higher, 0, failures_, &request);
        MPI_Request_free(&request);
    }
    MPI_Irecv(nullptr, 0, MPI_CHAR, MPI_ANY_SOURCE, 0, failures_, &request);
    if (is_done_within(0.5, request)) std::this_thread::sleep_for(std::chrono::seconds(10));
    std::fprintf(stderr, "error: rank %d: %s\n", rank_, message.c_str());
    std::fflush(nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // a launcher drops what it has not passed on yet
    std::fclose(stderr);                                          // and MPI would add a message of its own
    MPI_Abort(MPI_COMM_WORLD, 1);
    std::_Exit(1);
}

MDD_END_NAMESPACE
