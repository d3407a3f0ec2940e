// Files of which each rank reads and writes its own rows, through MPI-IO.
#include "part_files.h"

#include "operating_system.h"
#include "program.h"

MDD_BEGIN_NAMESPACE
namespace {

namespace fs = std::filesystem;

constexpr size_t most_bytes_at_once = 1 << 30;  // MPI counts with an int

void require(int status, const std::string &failure) {
    if (status == MPI_SUCCESS) return;
    char cause[MPI_MAX_ERROR_STRING];
    int kind = 0, length = 0;
    MPI_Error_class(status, &kind);
    MPI_Error_string(kind, cause, &length);
    throw std::runtime_error(failure + ": " + cause);
}

// MPICH takes what comes before a colon for the name of a file system.
std::string name_for_mpi(const std::string &path) {
#if defined(MPICH) && !defined(_WIN32)
    if (path.find(':') != std::string::npos) return "ufs:" + path;
#endif
    return path;
}

// Calls `move(done, count, status)` for piece after piece. Returns false if one makes no headway.
template <typename Move>
bool move_in_pieces(size_t bytes, Move move) {
    for (size_t done = 0; done < bytes;) {
        MPI_Status status;
        move(done, static_cast<int>(std::min(bytes - done, most_bytes_at_once)), &status);
        int moved = 0;
        MPI_Get_count(&status, MPI_BYTE, &moved);
        if (moved <= 0) return false;
        done += moved;
    }
    return true;
}

}  // namespace

SharedInput::SharedInput(const Job &job, const std::string &path) : job_(job), path_(path) {
    job_.together([&] {
        require(MPI_File_open(job_.communicator(), name_for_mpi(path_).c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &file_),
                "cannot open " + path_);
    });
}

void SharedInput::read(size_t start, const Share &share) {
    job_.together([&] {
        const bool is_whole = move_in_pieces(share.bytes, [&](size_t done, int count, MPI_Status *status) {
            require(MPI_File_read_at(file_, start + share.offset + done, share.data + done, count, MPI_BYTE, status),
                    "cannot read " + path_);
        });
        if (!is_whole) throw std::runtime_error(path_ + " is cut short");
    });
}

SharedDraft::SharedDraft(const Job &job, const std::string &path) : job_(job), path_(path) {
    job_.on_first([&] { create(); });
    partial_ = job_.from_rank(0, partial_);
    try {
        job_.together([&] {
            require(MPI_File_open(job_.communicator(), name_for_mpi(partial_).c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file_),
                    "cannot write " + path_ + " from every rank");
        });
    } catch (...) {
        remove();
        throw;
    }
}

SharedDraft::~SharedDraft() {
    if (file_ != MPI_FILE_NULL) MPI_File_close(&file_);
    remove();
}

void SharedDraft::create() {
    fs::path place = os::path_of(path_);
    if (path_ == "-" || os::names_a_device(path_) || (fs::exists(place) && !fs::is_regular_file(place))) {
        throw std::runtime_error("cannot write " + path_ + ": ranks write only to plain files");
    }
    { const Draft trial(path_); }  // which tells why a file cannot be replaced
    while (fs::is_symlink(place)) place = place.parent_path() / fs::read_symlink(place);
    place = fs::absolute(place);
    place_ = os::name_of(place);
    for (int number = 1; partial_.empty(); ++number) {
        const std::string mark = number == 1 ? "partial" : "partial" + std::to_string(number);
        const std::string name = os::name_of(fs::path(place).replace_extension(mark) += place.extension());
        if (File(os::create(name))) partial_ = name;
        else if (errno != EEXIST) throw std::runtime_error("cannot write " + path_ + ": " + std::strerror(errno));
    }
    std::error_code none;  // there may be no older file, or no permissions on this disk
    if (const auto older = fs::status(place, none); !none) fs::permissions(os::path_of(partial_), older.permissions(), none);
}

void SharedDraft::remove() const {
    std::error_code ignored;
    if (job_.rank() == 0 && !partial_.empty()) fs::remove(os::path_of(partial_), ignored);
}

void SharedDraft::write(size_t start, const char *data, size_t bytes) {
    job_.together([&] {
        const bool is_whole = move_in_pieces(bytes, [&](size_t done, int count, MPI_Status *status) {
            require(MPI_File_write_at(file_, start + done, data + done, count, MPI_BYTE, status), "cannot write " + path_);
        });
        if (!is_whole) throw std::runtime_error("cannot write " + path_ + ": there is no room");
    });
}

void SharedDraft::append(const std::string &text) {
    write(end_, text.data(), job_.rank() == 0 ? text.size() : 0);
    end_ += text.size();
}

void SharedDraft::append(const Share &share) {
    write(end_ + share.offset, share.data, share.is_copy ? 0 : share.bytes);
    end_ += share.whole_bytes();
}

void SharedDraft::commit() {
    job_.together([&] { require(MPI_File_sync(file_), "cannot write " + path_); });
    job_.together([&] { require(MPI_File_close(&file_), "cannot write " + path_); });
    job_.on_first([&] { fs::rename(os::path_of(partial_), os::path_of(place_)); });
    partial_.clear();
}

MDD_END_NAMESPACE
