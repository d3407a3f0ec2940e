// Moves between every two splits, in a communicator that is not the world, and in messages of a few bytes.
#include <cstdio>

#include "mdd/ranks.h"

using mdd::Cut;

// Calls `visit(place in the rank's array, number in the whole, whether it is the rank's own)`.
template <typename Visit>
static size_t for_held(const mdd::Part &part, const mdd::Shape &shape, Visit visit) {
    std::vector<mdd::Portion> along = part.portions;
    while (along.size() < shape.size()) along.push_back({0, shape[along.size()], 0, shape[along.size()]});
    size_t cells = 1;
    for (const mdd::Portion &portion : along) cells *= portion.held;
    for (size_t at = 0; at < cells; ++at) {
        long long rest = at, number = 0, stride = 1;
        bool is_own = true;
        for (size_t axis = shape.size(); axis-- > 0; rest /= along[axis].held, stride *= shape[axis]) {
            const long long index = rest % along[axis].held;
            number += (along[axis].origin + index) % shape[axis] * stride;
            is_own &= index >= along[axis].before && index < along[axis].before + along[axis].count;
        }
        visit(at, static_cast<int>(number), is_own);
    }
    return cells;
}

static std::vector<int> own_cells(const mdd::Part &part, const mdd::Shape &shape) {
    std::vector<int> array;
    for_held(part, shape, [&](size_t, int number, bool is_own) { array.push_back(is_own ? number : -1); });
    return array;
}

static int faults_of(mdd::Ranks &ranks, const mdd::Shape &shape) {
    const long long rows = shape[0];
    const mdd::Shape plane = {rows, shape[1]}, space = {rows, shape[1], shape[2]};
    const std::vector<mdd::Halo> halos = {mdd::halo(2), mdd::periodic_halo(5), mdd::halo(1)};
    const std::vector<mdd::Split> owning = {
        mdd::slabs(rows), mdd::slabs(rows, Cut::staggered | Cut::even), mdd::copies(rows), mdd::on_first_rank(rows),
        mdd::blocks(plane), mdd::blocks(space, {Cut::padded, Cut::preceded, Cut::staggered})};
    std::vector<mdd::Split> holding = owning;
    holding.push_back(mdd::slabs(rows).low_rim(0, {mdd::periodic_halo(9)}));
    for (size_t axis = 0; axis < 3; ++axis) holding.push_back(mdd::blocks(space).high_rim(axis, halos));
    int faults = 0, turn = 0;
    for (const mdd::Split &from : owning) {
        for (const mdd::Split &to : holding) {
            const mdd::Part had = ranks.part(from), wanted = ranks.part(to);
            const std::vector<int> own = own_cells(had, shape);
            std::vector<int> held(own_cells(wanted, shape).size(), -1);
            mdd::DeviceBuffer<int> source(ranks, "source", {static_cast<long long>(own.size())});
            mdd::DeviceBuffer<int> target(ranks, "target", {static_cast<long long>(held.size())});
            source.upload(own.data());
            const mdd::Move move(source, had, target, wanted, shape);
            if (++turn % 3) {
                ranks.move(move);
            } else {
                ranks.start_moves(move);
                source.fill_with_zeros();
                ranks.finish_moves();
            }
            target.download(held.data());
            for_held(wanted, shape, [&](size_t at, int number, bool) { faults += held[at] != number; });
        }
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
        ranks.longest_message = 101;
        for (const mdd::Shape &shape : {mdd::Shape{0, 2, 2, 2}, {2, 1, 1, 2}, {7, 6, 2, 1}, {2, 5, 6, 2}}) {
            faults += faults_of(ranks, shape);
        }
    }
    const mdd::Portion last = mdd::part_of(mdd::slabs(3LL << 32, Cut::padded), 2, 3)[0];
    faults += last.first != 2LL << 32 || last.held != (1LL << 32) + 1;
    faults += mdd::grid_of(mdd::blocks({100, 100, 100}), 12) != std::vector{3, 2, 2};
    faults += mdd::grid_of(mdd::blocks({10, 1000}), 8) != std::vector{1, 8};
    std::printf("%d faults\n", faults);
    MPI_Finalize();
}
