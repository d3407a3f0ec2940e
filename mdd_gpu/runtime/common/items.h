// Files and pipes that a program reads and writes item by item. The library does not need this.
#pragma once

#include <functional>
#include <optional>

#include "pipeline.h"
#include "program.h"

MDD_BEGIN_NAMESPACE

// From here on, Ctrl-C lets a running pipeline finish the items under way. Another one ends the program.
void stop_pipelines_on_interrupt();

// As Program::open. A raw file has nothing to check.
void open_items(Program &program, const char *input, const char *dtype, const std::vector<const char *> &sizes);

// A raw file tells no shape, and a default would only be a guess. So these parameters must have been set.
void require_item_sizes(const Program &program, const char *input, const std::vector<const char *> &sizes);

class ItemFile {
public:
    // With a negative `count`, the file ends where it ends.
    ItemFile(const Program &program, const char *name, const Shape &shape, size_t item_bytes, long long count);

    bool read(void *item);
    bool read(bool *item);  // refuses bytes other than 0 and 1

private:
    size_t take(char *to, size_t bytes);

    std::string path_;
    File owned_;  // null for standard input
    FILE *file_;
    bool is_raw_;
    size_t item_bytes_;
    long long count_, next_ = 0;
    std::vector<char> held_;  // read ahead, from `start_` on
    size_t start_ = 0;
};

template <typename T>
class Reader {
public:
    // `length` names the parameter that is the first extent, if only the stream needs it.
    Reader(const Program &program, const char *name, const Shape &shape, const char *length)
        : name_(name), shape_(shape) {
        if (!program.has_file(name)) return;
        const size_t bytes = byte_count<T>(name, Shape(shape.begin() + 1, shape.end()));
        file_ = std::make_shared<ItemFile>(program, name, shape, bytes, *length && !program.is_set(length) ? -1 : shape[0]);
    }

    // Without a file: an array of zeros for all items, which are then read from there.
    T *array() { return array_.emplace(name_, shape_); }

    // The file is closed with the function, so that an output can then replace it, on Windows too.
    operator std::function<bool(T *)>() {
        if (array_) return read_rows<T>(name_, *array_, shape_);
        if (!file_) throw std::runtime_error(std::string("give the data with --in ") + name_ + "=FILE");
        return [file = std::move(file_)](T *item) { return file->read(item); };
    }

private:
    const char *name_;
    Shape shape_;
    std::shared_ptr<ItemFile> file_;
    std::optional<HostBuffer<T>> array_;
};

// After each batch its draft is a valid file, so that what was finished outlasts even a crash.
class OutputFile {
public:
    OutputFile(const std::string &path, const char *dtype, const Shape &item, size_t item_bytes);
    ~OutputFile();  // keeps the finished items, if it was not committed

    void write(const void *item);
    void flush();
    void commit();

private:
    Draft draft_;
    const char *dtype_;
    Shape shape_;  // so far
    size_t item_bytes_, header_bytes_ = 0;
    long long flushed_ = 0;  // items
    bool is_sound_ = true;   // whether no write has failed, and it is not committed
};

template <typename T>
class Writer {
public:
    Writer(const Program &program, const char *name, const char *dtype, const Shape &item)
        : program_(program), name_(name), shape_(item), bytes_(byte_count<T>(name, item)) {
        shape_.insert(shape_.begin(), 0);
        if (const std::string *const path = program.output_file(name)) file_.emplace(*path, dtype, item, bytes_);
    }

    operator std::function<void(const T *)>() {
        return [this](const T *item) { write(item); };
    }

    // Prints how the output begins, if it has no file.
    void finish() { file_ ? file_->commit() : program_.print(name_, shape_, first_); }

private:
    void write(const T *item) {
        if (file_) file_->write(item);
        ++shape_[0];
        if (file_ && current_item()->ends_batch) file_->flush();
        if constexpr (is_number<T>) {
            for (size_t n = 0; n < bytes_ / sizeof(T) && first_.size() < 8; ++n) first_.push_back(as_text(item[n]));
        }
    }

    const Program &program_;
    const char *name_;
    Shape shape_;  // so far
    size_t bytes_;
    std::optional<OutputFile> file_;
    std::vector<std::string> first_;
};

MDD_END_NAMESPACE
