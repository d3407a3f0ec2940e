// Saves the buffers of a routine between two turns of its time loop.
#include "checkpoints.h"

#include <sstream>

#include "operating_system.h"
#include "program.h"

MDD_BEGIN_NAMESPACE
namespace {

const std::string first_words = "turn = ";

std::string text_header(size_t length) { return npy_header("'|u1'", {static_cast<long long>(length)}); }
std::string header_of(const Share &share) { return npy_header(share.dtype.c_str(), share.whole); }

std::string read_text(const std::string &path) {
    const File file = open_to_read(path);
    const std::string shape = "'shape': (";
    std::string header = text_header(0), text;
    const bool has_header = std::fread(header.data(), 1, header.size(), file.get()) == header.size();
    if (const size_t found = header.find(shape); has_header && found != std::string::npos) {
        const size_t length = std::strtoull(&header[found + shape.size()], nullptr, 10);
        if (length < 1 << 24 && header == text_header(length)) text.resize(length);
    }
    if (std::fread(text.data(), 1, text.size(), file.get()) != text.size() || text.rfind(first_words, 0) != 0) {
        throw std::runtime_error(path + " is not a checkpoint");
    }
    return text;
}

// Returns the turn.
long long require_same(const std::string &path, const std::string &text, const Identity &identity) {
    std::istringstream lines(text);
    std::string line;
    std::getline(lines, line);
    const long long turn = std::strtoll(&line[first_words.size()], nullptr, 10);
    if (turn <= 0) throw std::runtime_error(path + " is not a checkpoint");
    for (const std::string &wanted : identity) {
        if (std::getline(lines, line) && line == wanted) continue;
        if (&wanted == &identity.front()) throw std::runtime_error(path + " is a checkpoint of another model or routine");
        throw std::runtime_error(path + " is a checkpoint with " + line + ", but this run has " + wanted);
    }
    return turn;
}

}  // namespace

void save_checkpoint(const Job &job, const std::string &path, long long turn, const Identity &identity,
                     const std::vector<Share> &shares) {
    std::string text = first_words + std::to_string(turn) + "\n";
    for (const std::string &line : identity) text += line + "\n";
    SharedDraft draft(job, path);
    draft.append(text_header(text.size()) + text);
    for (const Share &share : shares) {
        draft.append(header_of(share));
        draft.append(share);
    }
    draft.commit();
}

long long load_checkpoint(const Job &job, const std::string &path, const Identity &identity,
                          const std::vector<Share> &shares) {
    std::string text;
    job.on_first([&] { text = read_text(path); });
    text = job.from_rank(0, text);
    const long long turn = require_same(path, text, identity);
    SharedInput input(job, path);
    size_t start = text_header(text.size()).size() + text.size();
    for (const Share &share : shares) {
        start += header_of(share).size();
        input.read(start, share);
        start += share.whole_bytes();
    }
    return turn;
}

void require_room_for_checkpoint(const std::string &path) {
    if (std::filesystem::is_regular_file(os::path_of(path))) read_text(path);
}

MDD_END_NAMESPACE
