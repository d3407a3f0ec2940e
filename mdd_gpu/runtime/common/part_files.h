// Files of which each rank reads and writes its own rows, through MPI-IO. The library does not need this.
#pragma once

#include "job.h"
#include "sizes.h"

MDD_BEGIN_NAMESPACE

// What one rank has of an array, whose bytes are in C's order.
struct Share {
    std::string dtype;
    Shape whole;
    size_t element_bytes;
    size_t offset, bytes;  // within the whole
    char *data;
    bool is_copy;  // of what rank 0 has

    size_t whole_bytes() const { return byte_count<char>("a buffer", whole) * element_bytes; }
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

// It grows as NAME.partial.ENDING, and takes its own name only when every rank has written its rows.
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
    void write(size_t start, const char *data, size_t bytes);
    void remove() const;

    const Job &job_;
    std::string path_, place_, partial_;
    MPI_File file_ = MPI_FILE_NULL;
    size_t end_ = 0;
};

MDD_END_NAMESPACE
