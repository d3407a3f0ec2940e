// What C++ does without its being written: promotions, constructors, destructors and captures.
#include <omp.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

namespace {
constexpr int n = 64;
double out[n];

void show(const char *name, double more = 0) {
    double sum = 0;
    for (double &value : out) sum = sum * 0.9 + value, value = 0;
    std::printf("%s %.17g %.17g\n", name, sum, more);
}

enum { middle = 32, parts = 7 };
enum Side { left, right };
enum Wide { far = 1L << 40 };
enum Fixed : unsigned { fixed = 5 };
enum Rank { best, worst };
bool operator<(Rank a, Rank b) { return int(a) > int(b); }

template <auto by> void subtract() {
    for (int i = 0; i < n; i++) out[i] += (i - by) / 3;
}
template <bool rises> int ramp() {
    const int line = __LINE__;
    for (int i = 0; i < n; i++) out[i] += rises ? i : -2 * i; /* kernel */
    return line;
}

void enums(Side side) {
    for (int i = 0; i < n; i++) out[i] = (i - middle) / parts + (left - side) + (i - 9 < side); /* kernel */
    for (int i = 0; i < n; i++) { /* kernel */
        int rest = -i;
        rest %= parts;
        out[i] += rest + (i - far) / 1e9 + (i - fixed) / 1e9;
    }
    for (int i = 0; i < n; i++) out[i] += std::min(Rank(i & 1), best); /* host */
    show("enums");
    subtract<9>(), subtract<9u>();
    show("templates", ramp<true>() + ramp<false>());
}

struct Bare {
    double x, y;
    Bare() = default;
    explicit Bare(double both) : x(both), y(both) {}
};
struct Unit {
    double x, y;
    Unit() : x(1), y(2) {}
    Unit(double first, double second) : x(first), y(second) {}
};

void constructors() {
    for (int i = 0; i < n; i++) { /* kernel */
        Bare zero{}, also = {};
        Unit both[2] = {Unit(), Unit(i, 3)};
        out[i] = zero.x + also.y + both[0].y + both[1].x;
    }
    for (int i = 0; i < n; i++) { /* host */
        Unit rest[2] = {Unit(i, 3)};
        out[i] += rest[1].y;
    }
    for (int i = 0; i < n; i++) { /* host */
        std::array<Unit, 2> all{};
        out[i] += all[1].y;
    }
    Unit own(5, 6);
#pragma omp parallel for private(own)
    for (int i = 0; i < n; i++) own.x = i, out[i] += own.x + own.y; /* host */
#pragma omp parallel for private(own)
    for (int i = 0; i < n; i++) { /* kernel */
        own = Unit(i, 4);
        out[i] += own.x * own.y;
    }
#pragma omp parallel for lastprivate(own)
    for (int i = 0; i < n; i++) out[i] += own.x = i; /* host */
    show("constructors", own.x + own.y);
}

namespace tally {
long sum;
}
struct Solver {
    double work = 3;
    long total = 0;
    void run() {
        long sum = 2;
#pragma omp parallel for private(work)
        for (int i = 0; i < n; i++) work = i, out[i] = work; /* host */
#pragma omp parallel for reduction(+ : total)
        for (int i = 0; i < n; i++) total += i; /* host */
#pragma omp parallel for reduction(+ : tally::sum)
        for (int i = 0; i < n; i++) tally::sum += i * sum; /* host */
        show("clauses", work + total + tally::sum);
    }
};

struct Reporter {
    double last = 0;
    ~Reporter() { show("destructor", last); }
};

void later_reads() {
    double captured[2] = {}, bound[2] = {};
    const auto peek = [&] { return captured[1]; };
    auto &[first, second] = bound;
    for (int i = 0; i < n; i++) captured[0] = captured[1] = i, out[i] = captured[i & 1]; /* kernel */
    for (int i = 0; i < n; i++) bound[0] = bound[1] = 2 * i, out[i] += bound[i & 1];     /* kernel */
    show("scratch", peek() + second);
    Reporter reporter;
    for (int i = 0; i < n; i++) reporter.last = i, out[i] = reporter.last;
}

struct Couple {
    float x, y;
};
struct Duo {
    float x, y;
};
struct Twins {
    float x, y;
};

void advance(float *cells) {
    for (int i = 0; i < n; i++) cells[i] += i; /* kernel */
}
float read_between(float *cells, const Couple *couple, const Duo *duo, const Twins *twins) {
    float sum = 0;
    for (int t = 0; t < 3; t++) {
        advance(cells);
        sum += couple->y;
        advance(cells);
        sum += duo->y;
        advance(cells);
        sum += twins->y;
    }
    return sum;
}

void other_types() {
    static union {
        float cells[n];
        Twins twins[n / 2];
    } both;
    const Couple *couple = [] { return reinterpret_cast<Couple *>(both.cells + 2); }();
    show("types", read_between(both.cells, couple, &reinterpret_cast<Duo &>(both.cells[4]), both.twins + 3));
}

struct Padded {
    float storage[n + 1] = {};
    float *cells = storage + 1;
    float edge = 1, *edges = &edge;
};
struct Range {
    float low, high;
};
struct Known {
    static inline Known *latest;
    float total;
    Known() : total(0) { latest = this; }
};

void widen(float *cells, int count) {
    for (int i = 0; i < count; i++) cells[i] *= 2; /* kernel */
}

void own_addresses() {
    Padded padded;
    Range range{1, 2};
    float *const high = &(range.*&Range::high);
    float sum = 0;
    for (int t = 0; t < 3; t++) {
        advance(padded.cells);
        sum += padded.storage[9];
        widen(padded.edges, 1);
        sum += padded.edge;
        widen(high, 1);
        sum += range.high;
    }
    Known known;
    for (int i = 0; i < n; i++) known.total = i, out[i] = known.total;
    show("addresses", sum + Known::latest->total);
}

long shares[2];
struct Share {
    long sum = 0;
    ~Share() { shares[omp_get_thread_num()] += sum; }
};
struct Worker {
    long sum;
    void gather() {
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) sum += i; /* host */
    }
};
void add_sizes(const std::vector<int> &common) {
#pragma omp for
    for (std::size_t i = 0; i < common.size(); i++) out[i] += common[i]; /* kernel */
}
struct Numbering {
    virtual void set(int &number) const { number = omp_get_thread_num(); }
};

void threads() {
    const Numbering numbering;
    long slots[2] = {};
    Worker workers[2] = {};
    const std::vector<int> common(n, 1);
    const std::vector<std::vector<int>> rows{{1}, {2, 3}};
#pragma omp parallel num_threads(2)
    {
        int captured = 0, lent = 0;
        [&] { captured = omp_get_thread_num(); }();
        numbering.set(lent);
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) out[i] += captured; /* host */
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) out[i] += 2 * lent; /* host */
        long part = 0;
        const auto squared = [&] { return part * part; };
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) part += i; /* host */
        shares[omp_get_thread_num()] = squared();
        Share share;
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) share.sum += i; /* host */
        long &slot = slots[omp_get_thread_num()];
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) slot += i; /* host */
        workers[omp_get_thread_num()].gather();
        std::vector<int> uneven(omp_get_thread_num() + 1);
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) out[i] += 4 * uneven.size(); /* host */
        const int count = uneven.size();
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) out[i] += 8 * count; /* host */
        const int me = omp_get_thread_num(), length = rows[me].size();
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) out[i] += 16 * length; /* host */
        int odd = 0, even = 0;
        (me ? odd : even) = 1;
#pragma omp for schedule(static)
        for (int i = 0; i < n; i++) out[i] += 32 * odd; /* host */
        add_sizes(common);
    }
    show("threads", shares[0] + 3 * shares[1] + 5 * slots[1] + 7 * workers[1].sum);
}
}  // namespace

int main() {
    enums(right);
    constructors();
    Solver().run();
    later_reads();
    other_types();
    own_addresses();
    threads();
}
