// The processes that a launcher has started for one run, and how they end. The library does not need this.
#pragma once

#include <mpi.h>

#include <functional>
#include <stdexcept>
#include <string>

#include "config.h"

MDD_BEGIN_NAMESPACE

// MPI, for as long as this exists. Its messages never meet those of a routine.
class Job {
public:
    Job(int &argc, char **&argv);
    Job(const Job &) = delete;
    ~Job();

    int rank() const { return rank_; }
    int size() const { return size_; }
    int place_on_node() const { return place_on_node_; }
    int ranks_on_node() const { return ranks_on_node_; }
    MPI_Comm communicator() const { return work_; }

    // Every rank calls these three.
    std::string from_rank(int root, std::string text) const;
    void together(const std::function<void()> &work) const;  // if it throws on one rank, this throws on all
    void on_first(const std::function<void()> &work) const;  // the same, and only rank 0 does the work

    // For a rank that has failed. One of those prints its message. This returns only if all have failed,
    // and otherwise ends the job, since the others may be waiting for this one.
    void report_failure(const std::string &message) const;

private:
    MPI_Comm work_, failures_;
    int rank_, size_, place_on_node_, ranks_on_node_;
};

MDD_END_NAMESPACE
