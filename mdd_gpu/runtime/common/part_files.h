// Files of which each rank reads and writes its own cells, through MPI-IO. The library does not need this.
#pragma once

#include "boxes.h"
#include "job.h"

MDD_BEGIN_NAMESPACE

// What one rank has of an array, whose bytes are in C's order.
struct Share {
    std::string dtype;
    Shape whole;
    size_t element_bytes;
    Part part;
    char *data;

    size_t whole_bytes() const { return byte_count<char>("a buffer", whole) * element_bytes; }

    // The rank's own cells: from its array, to the whole.
    Overlap own() const;
    bool is_copy(const Job &job) const { return part.split.kind == Split::Kind::copies && job.rank() > 0; }
};

// Every rank makes all calls to these two, and they throw on all ranks or on none.

class SharedInput {
public:
    SharedInput(const Job &job, const std::string &path);
    SharedInput(const SharedInput &) = delete;
    ~SharedInput() { MPI_File_close(&file_); }

    // The whole array begins at the byte `start`.
    void read(size_t start, const Share &share);

private:
    const Job &job_;
    std::string path_;
    MPI_File file_;
};

// It grows as NAME.partial.ENDING, and takes its own name only when every rank has written its part.
class SharedDraft {
public:
    SharedDraft(const Job &job, const std::string &path);
    SharedDraft(const SharedDraft &) = delete;
    ~SharedDraft();  // removes it, unless it was committed

    void append(const std::string &text);
    void append(const Share &share);
    void commit();

private:
    void create();
    void write(const char *data, const Overlap &cells);
    void remove() const;

    const Job &job_;
    std::string path_, place_, partial_;
    MPI_File file_ = MPI_FILE_NULL;
    size_t end_ = 0;
};

MDD_END_NAMESPACE
