// Moves between every two splits, in a communicator that is not the world, and in messages of a few bytes.
#include <cstdio>

#include "mdd/ranks.h"

// Each number is that of its row in the whole array, and of its column.
static int value_at(const mdd::Split &split, const mdd::Part &part, long long at) {
    return static_cast<int>((part.origin + at / 2) % split.rows * 10 + at % 2);
}

static std::vector<int> own_rows(const mdd::Part &part) {
    std::vector<int> array(2 * part.held, -1);
    for (long long at = 0; at < 2 * part.count; ++at) array[2 * part.before + at] = (part.first + at / 2) * 10 + at % 2;
    return array;
}

static int faults_in(const std::vector<int> &array, const mdd::Split &split, const mdd::Part &part) {
    int faults = 0;
    for (long long at = 0; at < 2 * part.held; ++at) faults += array[at] != value_at(split, part, at);
    return faults;
}

static int faults_of(mdd::Ranks &ranks, long long rows) {
    const mdd::Split splits[] = {mdd::slabs(rows),           mdd::slabs(rows, 3),           mdd::copies(rows),
                                 mdd::periodic_slabs(rows, 5), mdd::staggered_slabs(rows, 2), mdd::on_first_rank(rows),
                                 mdd::red_black_slabs(rows, 2)};
    int faults = 0;
    for (const mdd::Split &from : splits) {
        std::vector<int> source = own_rows(ranks.part(from));
        for (const mdd::Split &to : splits) {
            std::vector<int> target(2 * ranks.part(to).held, -1);
            ranks.move<int>(source.data(), from, target.data(), to, {2});
            faults += faults_in(target, to, ranks.part(to));
        }
        ranks.exchange_halos<int>(source.data(), from, {2});
        faults += faults_in(source, from, ranks.part(from));
    }
    return faults;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, faults = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm group;
    MPI_Comm_split(MPI_COMM_WORLD, rank == 0, -rank, &group);
    {
        mdd::Ranks ranks(group);
        ranks.longest_message = 13;
        for (const long long rows : {0, 2, 7}) faults += faults_of(ranks, rows);
    }
    const mdd::Part last = mdd::part_of(mdd::slabs(3LL << 32, 1), 2, 3);
    faults += last.first != 2LL << 32 || last.held != (1LL << 32) + 1;
    std::printf("%d faults\n", faults);
    MPI_Finalize();
}
