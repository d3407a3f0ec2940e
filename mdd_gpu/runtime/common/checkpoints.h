// Saves the buffers of a routine between two turns of its time loop. The library does not need this.
//
// A checkpoint is one .npy array after another: first a text, and then the whole of each buffer. So it does not
// depend on the number of ranks. The text has a line for each of these:
//
//     turn = 4000
//     model = 5be1c07a...
//     routine = heat2d
//     ny = 4096        and the other parameters
#pragma once

#include <vector>

#include "part_files.h"

MDD_BEGIN_NAMESPACE

// The lines after the first, which have to be the same when a run resumes.
using Identity = std::vector<std::string>;

// Every rank calls these.
void save_checkpoint(const Job &job, const std::string &path, long long turn, const Identity &identity,
                     const std::vector<Share> &shares);
// Returns the turn.
long long load_checkpoint(const Job &job, const std::string &path, const Identity &identity,
                          const std::vector<Share> &shares);

// Throws if there is a file that is no checkpoint, which saving would replace.
void require_room_for_checkpoint(const std::string &path);

MDD_END_NAMESPACE
