// Saves a buffer each time that a run passes a tap. recording.py sets the variables and reads the files.
//
// Every stride-th pass gets a file of its own. When those take too much room, every other one is removed and
// the stride doubles. Any other pass replaces the one before it in the file "last", so a crash loses nothing.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include <initializer_list>

namespace mdd_probe {

using Numbers = std::initializer_list<long long>;

class Recorder {
public:
    explicit constexpr Recorder(int tap) : tap_(tap) {}

    void keep(const void *values, long long bytes, Numbers shape, Numbers iterations) {
        for (const long long extent : shape) bytes *= extent;
        largest_ = bytes > largest_ ? bytes : largest_;
        if (pass_ == 0) {
            most_frames_ = atoll(getenv("MDD_PROBE_FRAMES"));
            most_bytes_ = atoll(getenv("MDD_PROBE_BYTES"));
        }
        while (pass_ % stride_ == 0 && pass_ > 0 && !has_room()) thin_out();
        const bool is_kept = most_frames_ > 0 && pass_ % stride_ == 0;
        if (!is_kept && !last_) last_ = open(-1);
        FILE *const file = is_kept ? open(pass_) : last_;
        rewind(file);
        write(file, &pass_, sizeof pass_);
        for (const Numbers numbers : {shape, iterations}) {
            const long long count = numbers.size();
            write(file, &count, sizeof count);
            write(file, numbers.begin(), count * sizeof count);
        }
        write(file, values, bytes);
        if (is_kept ? fclose(file) : fflush(file)) fail();
        ++pass_;
        if (getenv("MDD_PROBE_ONCE")) {
            fflush(nullptr);
            _Exit(0);
        }
    }

private:
    bool has_room() const {
        const long long frames = pass_ / stride_ + 1;
        return frames <= most_frames_ && frames * largest_ <= most_bytes_;
    }

    void thin_out() {
        for (long long pass = stride_; pass < pass_; pass += 2 * stride_) remove(path_of(pass));
        stride_ *= 2;
    }

    const char *path_of(long long pass) {
        const char *const folder = getenv("MDD_PROBE_FOLDER");
        if (pass < 0) {
            snprintf(path_, sizeof path_, "%s/%d.last", folder, tap_);
        } else {
            snprintf(path_, sizeof path_, "%s/%d.%lld", folder, tap_, pass);
        }
        return path_;
    }

    FILE *open(long long pass) {
        FILE *const file = fopen(path_of(pass), "wb");
        if (!file) fail();
        return file;
    }

    void write(FILE *file, const void *data, size_t bytes) const {
        if (bytes && fwrite(data, 1, bytes, file) != bytes) fail();
    }

    [[noreturn]] void fail() const {
        perror("error: cannot save the values in the temporary folder");
        _Exit(1);
    }

    int tap_;
    long long pass_ = 0, stride_ = 1, largest_ = 0, most_frames_ = 0, most_bytes_ = 0;
    FILE *last_ = nullptr;
    char path_[4096] = {};
};

}  // namespace mdd_probe
