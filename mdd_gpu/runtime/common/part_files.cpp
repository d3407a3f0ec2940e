// Files of which each rank reads and writes its own cells, through MPI-IO.
#include "part_files.h"

#include "operating_system.h"
#include "program.h"

MDD_BEGIN_NAMESPACE
namespace {

namespace fs = std::filesystem;

constexpr size_t most_bytes_at_once = 1 << 30;  // MPI counts with an int

void require(int status, const std::string &failure) {
    if (status == MPI_SUCCESS) return;
    if (errno == EFBIG || errno == ENOSPC)
        throw std::runtime_error(failure + ": " + std::strerror(errno));  // MPI is vaguer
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

// So that none has more bytes than MPI can count.
std::vector<Overlap> in_pieces(Overlap cells) {
    if (cells.from.has_no_gaps(cells.box) && cells.to.has_no_gaps(cells.box)) cells.box = {cells.box.bytes()};
    const auto [width, rows, planes] = cells.box;
    std::vector<Overlap> pieces;
    if (cells.box.bytes() == 0) return pieces;
    const ByteBox most = {most_bytes_at_once, std::max<size_t>(most_bytes_at_once / width, 1),
                          std::max<size_t>(most_bytes_at_once / (width * rows), 1)};
    for (size_t plane = 0; plane < planes; plane += most.planes) {
        for (size_t row = 0; row < rows; row += most.rows) {
            for (size_t byte = 0; byte < width; byte += most.width) {
                Overlap &piece = pieces.emplace_back(cells);
                piece.box = {std::min(width - byte, most.width), std::min(rows - row, most.rows),
                             std::min(planes - plane, most.planes)};
                piece.from.offset = cells.from.start_of(plane, row) + byte;
                piece.to.offset = cells.to.start_of(plane, row) + byte;
            }
        }
    }
    return pieces;
}

// The bytes of a box, from its corner on. MPI wants no empty type for a file.
class BoxType {
public:
    BoxType(const ByteBox &box, const Corner &corner) {
        MPI_Datatype plane;
        const int width = static_cast<int>(std::max<size_t>(box.width, 1));
        MPI_Type_create_hvector(static_cast<int>(box.rows), width, corner.row_pitch, MPI_BYTE, &plane);
        MPI_Type_create_hvector(static_cast<int>(box.planes), 1, corner.plane_pitch, plane, &type_);
        MPI_Type_commit(&type_);
        MPI_Type_free(&plane);
    }
    BoxType(const BoxType &) = delete;
    ~BoxType() { MPI_Type_free(&type_); }

    operator MPI_Datatype() const { return type_; }

private:
    MPI_Datatype type_;
};

// All ranks together, so that MPI can join their rows into long accesses. `call` is MPI's that reads or writes.
template <typename Data, typename Call>
void transfer(const Job &job, MPI_File file, size_t start, Data *data, const Overlap &cells, Call call,
              const std::string &failure) {
    std::vector<Overlap> pieces = in_pieces(cells);
    unsigned long long rounds = pieces.size();
    MPI_Allreduce(MPI_IN_PLACE, &rounds, 1, MPI_UNSIGNED_LONG_LONG, MPI_MAX, job.communicator());
    pieces.resize(rounds);
    for (const Overlap &piece : pieces) {
        const BoxType in_memory(piece.box, piece.from), in_file(piece.box, piece.to);
        job.together([&] {
            require(MPI_File_set_view(file, start + piece.to.offset, MPI_BYTE, in_file, "native", MPI_INFO_NULL),
                    failure);
        });
        job.together([&] {
            require(call(file, data + piece.from.offset, piece.box.width > 0, in_memory, MPI_STATUS_IGNORE), failure);
        });
    }
}

}  // namespace

Overlap Share::own() const {
    const Shape shape = whole.empty() ? Shape{1} : whole;
    const std::vector<Overlap> found = overlaps(part, part_of(copies(shape[0]), 0, 1), shape, element_bytes);
    return found.empty() ? Overlap{} : found[0];
}

SharedInput::SharedInput(const Job &job, const std::string &path) : job_(job), path_(path) {
    job_.together([&] {
        require(MPI_File_open(job_.communicator(), name_for_mpi(path_).c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &file_),
                "cannot open " + path_);
    });
}

void SharedInput::read(size_t start, const Share &share) {
    job_.together([&] {
        MPI_Offset length = 0;
        require(MPI_File_get_size(file_, &length), "cannot read " + path_);
        if (static_cast<size_t>(length) < start + share.whole_bytes())
            throw std::runtime_error(path_ + " is cut short");
    });
    transfer(job_, file_, start, share.data, share.own(), MPI_File_read_all, "cannot read " + path_);
}

SharedDraft::SharedDraft(const Job &job, const std::string &path) : job_(job), path_(path) {
    job_.on_first([&] { create(); });
    partial_ = job_.from_rank(0, partial_);
    try {
        job_.together([&] {
            require(MPI_File_open(job_.communicator(), name_for_mpi(partial_).c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL,
                                  &file_),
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
        if (File(os::create(name)))
            partial_ = name;
        else if (errno != EEXIST)
            throw std::runtime_error("cannot write " + path_ + ": " + std::strerror(errno));
    }
    std::error_code none;  // there may be no older file, or no permissions on this disk
    if (const auto older = fs::status(place, none); !none)
        fs::permissions(os::path_of(partial_), older.permissions(), none);
}

void SharedDraft::remove() const {
    std::error_code ignored;
    if (job_.rank() == 0 && !partial_.empty()) fs::remove(os::path_of(partial_), ignored);
}

void SharedDraft::write(const char *data, const Overlap &cells) {
    transfer(job_, file_, end_, data, cells, MPI_File_write_all, "cannot write " + path_);
}

void SharedDraft::append(const std::string &text) {
    write(text.data(), {{job_.rank() == 0 ? text.size() : 0}, {}, {}});
    end_ += text.size();
}

void SharedDraft::append(const Share &share) {
    write(share.data, share.is_copy(job_) ? Overlap{} : share.own());
    end_ += share.whole_bytes();
}

void SharedDraft::commit() {
    job_.together([&] { require(MPI_File_sync(file_), "cannot write " + path_); });
    job_.together([&] { require(MPI_File_close(&file_), "cannot write " + path_); });
    job_.on_first([&] { fs::rename(os::path_of(partial_), os::path_of(place_)); });
    partial_.clear();
}

MDD_END_NAMESPACE
