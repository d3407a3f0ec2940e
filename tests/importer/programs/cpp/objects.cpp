// Code that runs without being named must see the arrays as the loops left them.
#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

constexpr int n = 256;
static int cells[n], spare[n], length = 7;

struct Witness {
    ~Witness() { std::cout << "at its end " << cells[9] << '\n'; }
};
struct Snapshot {
    int seen = cells[9];
};
struct Counted {
    int value;
    Counted &operator=(const Counted &from) {
        value = from.value + ++length;
        return *this;
    }
};
struct Reading {
    operator int() const { return cells[3]; }
};
struct Plain {
    int value;
};
struct Shape {
    virtual int area(int side) const { return side; }
    virtual ~Shape() = default;
};
struct Square : Shape {
    int area(int side) const override { return side * side + cells[1]; }
};

class Signal {
public:
    explicit Signal(int size) : length(size), samples_(size) {}
    void ramp(int slope) {
        for (int i = 0; i < length; ++i) samples_[i] = slope * i + outside(); /* kernel */
    }
    int at(int i) const { return samples_[i]; }
    int &operator[](int i) { return samples_[i]; }
    static int outside() { return ::length; }

private:
    int length;
    std::vector<int> samples_;
};

struct Table {
    Table() {
        for (int i = 0; i < n; ++i) squares[i] = i * i; /* host */
    }
    int squares[n];
} table;

static void step(int by) {
    for (int i = 0; i < n; ++i) cells[i] += by + i; /* kernel */
}

static int first_seen(int value) {
    static const int first = value;
    return first;
}

static void in_a_thread(int *values) {
    for (int i = 0; i < n; ++i) values[i] += i; /* host */
}

static void hidden_calls() {
    const std::unique_ptr<Shape> shape = std::make_unique<Square>();
    const auto peek = [](int at) { return cells[at]; };
    for (int t = 0; t < 3; ++t) { step(t); Witness witness{}; step(1); }
    for (int t = 0; t < 3; ++t) { step(t); Snapshot snapshot; step(snapshot.seen % 5); }
    for (int t = 0; t < 3; ++t) { step(t); Plain plain{Reading{}}; step(plain.value % 5); }
    for (int t = 0; t < 3; ++t) { step(t); step(shape->area(t) % 5); }
    for (int t = 0; t < 3; ++t) { step(t); step(peek(t) % 5); }
    for (int t = 0; t < 3; ++t) { step(t); auto [a, b] = std::pair(cells[2], 1); step(a % 5 + b); }
    for (int t = 0; t < 3; ++t) { step(t); std::swap(cells[t], cells[9]); }
    for (int t = 0; t < 3; ++t) { step(t); if (t == 1) std::swap(cells[4], cells[9]); }
    for (int t = 0; t < 3; ++t) { step(t); if (int k = cells[5]; k > 0) step(k % 3); }

    for (int i = 0; i < n; ++i) cells[i] += first_seen(i + 5); /* host */
    std::vector<Counted> counted(n);
    for (int i = 0; i < n; ++i) counted[i] = Counted{i};     /* host */
    for (int i = 0; i < n; ++i) spare[i] = shape->area(i);   /* host */
    for (int i = 0; i < n; ++i) spare[i] += peek(i);         /* host */
    for (int i = 0; i < n; ++i) spare[i] += Snapshot().seen; /* host */
    for (int i = 0; i < 2; ++i) { Witness witness; spare[i]++; } /* host */
    std::cout << counted[9].value << ' ' << spare[1] << std::endl;
}

static void exceptions() {
    int i = 0;
    try {
        for (int t = 0; t < 9; ++t) {
            step(t);
            if (t == 4) throw std::runtime_error(R"(after "five" } steps)");
        }
    } catch (const std::exception &error) {
        std::cout << error.what() << ' ' << cells[7] << '\n';
    }
    std::vector<int> few(n - 1);
    try {
        for (i = 0; i < n; ++i) spare[i] = i; /* kernel */
        few.at(n) = 0;
        i = 0;
    } catch (const std::out_of_range &) {
        step(1);
        std::cout << i << ' ' << cells[7] << '\n';
    }
    try {
        for (int k = 0; k < n; ++k) few.at(k) = k; /* host */
    } catch (...) {
        std::cout << few[9] << '\n';
    }
}

static void shifted(std::vector<int> &to, const std::vector<int> &from) {
    for (int i = 1; i < n; ++i) to[i] = from[i - 1] + 1; /* declines */
}

static void raised(int *values, const int &by) {
    for (int i = 0; i < n; ++i) values[i] += by; /* declines */
}

static void references() {
    std::vector<int> values(n, 1), scratch(2);
    shifted(values, values);
    raised(values.data(), values[9]);
    int last = 0, &alias = last;
    for (int i = 0; i < n; ++i) spare[i] = last = values[i]; /* kernel */
    std::cout << alias << '\n';
#pragma omp parallel for firstprivate(scratch)
    for (int i = 0; i < n; ++i) { /* host */
        scratch[0] = i;
        spare[i] = scratch[0];
    }
    int low = 0, high = 0;
    for (int i = 0; i < n; ++i) spare[i] += ++(i % 2 ? low : high); /* host */
    std::vector<std::vector<int>> ragged(40);
    for (int i = 0; i < 40; ++i) ragged[i].assign(i, 1); /* host */
    for (std::size_t i = 0; i < ragged.size(); ++i)
        for (std::size_t j = 0; j < ragged[i].size(); ++j) spare[i] += ragged[i][j];
    std::vector<bool> flags(n);
    for (int i = 0; i < n; ++i) flags[i] = i % 3; /* host */
    std::map<int, int> seen;
    for (int value : values) seen[value % 3]++;                             /* host */
    for (const auto &[key, times] : seen) std::cout << key << times << ' '; /* host */
    std::cout << scratch[0] << ' ' << std::accumulate(spare, spare + n, 0) << ' ' << flags[4] << '\n';
}

using Row = std::array<int, 40>;

static void doubled(const Row &row) {
    for (int i = 0; i < 40; ++i) spare[i] = 2 * row[i]; /* kernel */
}

static Row row_of(int k) { return {k, k, k}; }
static void in_a_condition(int k) { if (Row row{k, k, k}; k) doubled(row); }
static void in_a_switch(int k) { switch (Row row{k, k, k}; k) { default: doubled(row); } }
static void bound(int k) { const Row &row = Row{k, k, k}; doubled(row); }
static void bound_to_a_list(int k) { const Row &row = {k, k, k}; doubled(row); }
static void bound_to_a_result(int k) { const Row &row = row_of(k); doubled(row); }
static void given_a_list(int k) { doubled({k, k, k}); }

// The next call's array lies where the last one's did.
static void lifetimes() {
    for (int k = 1; k < 4; ++k) { bound(k); cells[k] = spare[2]; }               /* host */
    for (int k = 4; k < 7; ++k) { bound_to_a_list(k); cells[k] = spare[2]; }     /* host */
    for (int k = 7; k < 10; ++k) { bound_to_a_result(k); cells[k] = spare[2]; }  /* host */
    for (int k = 10; k < 13; ++k) { given_a_list(k); cells[k] = spare[2]; }      /* host */
    for (int k = 13; k < 16; ++k) { in_a_condition(k); cells[k] = spare[2]; }    /* host */
    for (int k = 16; k < 19; ++k) { in_a_switch(k); cells[k] = spare[2]; }       /* host */
    std::cout << std::accumulate(cells + 1, cells + 19, 0) << '\n';
}

int main() {
    const auto start = std::chrono::steady_clock::now();
    hidden_calls();
    exceptions();
    references();
    lifetimes();
    Signal signal(n);
    signal.ramp(3);
    std::thread first(in_a_thread, cells), second([] {
        for (int i = 0; i < n; ++i) spare[i] = table.squares[i]; /* host */
    });
    first.join(), second.join();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << signal.at(9) << ' ' << signal[4] << ' ' << cells[9] << ' ' << spare[9] << ' ' << (taken.count() >= 0) << '\n';
    return 0;
}
