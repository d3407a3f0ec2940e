// Vectors, arrays, references and the functions of the standard library that a kernel can have.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <memory>
#include <vector>

#if __has_builtin(__builtin_expect)
#define EACH(i) for (int i = 0; i < mesh::cells; ++i)
#endif
#define ADD_IF_ODD(to, value) do { int whole = value; if (whole % 2) to += whole; } while (0)

namespace mesh {
constexpr int cells = 1'000;
constexpr double width = 2.0 / cells;
double damping = 0.5;
enum class Kind { calm, rough };

inline double weight(double x, double scale = 2) { return scale * x * damping; }
inline float weight(float x) { return x + 1; }
}  // namespace mesh

struct Point {
    double x, y;
    double norm() const { return std::sqrt(x * x + y * y); }
    void stretch(double by) { x *= by, y *= by; }
};
static Point operator+(const Point &a, const Point &b) { return {a.x + b.x, a.y + b.y}; }

struct Span {
    float low, high;
    Span() : high(1), low(-1) {}
    Span(float middle, const double &reach) : low(middle - reach) { high = low + 2 * reach; }
    Span operator*(float by) const { return Span(by * low, high); }
    Span &operator+=(const Span &other) {
        low += other.low, high += other.high;
        return *this;
    }
};

struct Grid {
    explicit Grid(const std::vector<double> &edge) : side(edge.size() / 50), cells(side * side) {}
    double &operator()(int y, int x) { return cells[y * side + x]; }
    double at(short y, int x) const { return cells[y * side + x]; }
    int rows() const { return side; }
    int side;
    std::vector<double> cells;
};

using Matrix = std::vector<std::vector<double>>;

static void add_to(double &sum, double value) { sum += value; }
static double squared(const double &x) { return x * x; }
static double wrapped(const std::vector<double> &values, std::size_t at) { return values[at % values.size()]; }

static void show(const char *name, const std::vector<double> &values) {
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) sum = sum * 0.5 + values[i]; /* host */
    std::printf("%s %.9g\n", name, sum);
}

static void scale(std::vector<double> &y, const std::vector<double> &x, const double &a) {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] = a * x[i] + y[i]; /* kernel */
}

static void count_above(const std::vector<double> &x, double limit, long &count) {
#pragma omp parallel for reduction(+ : count)
    for (int i = 0; i < static_cast<int>(x.size()); ++i) count += x[i] > limit; /* kernel */
}

static void look_up(const double *table, const int *at, double *to, int n) {
    for (int i = 0; i < n; ++i) to[i] = table[at[i]]; /* kernel */
}

static void heat(std::vector<double> &u, int n, int steps) {
    std::vector<double> next(u);
    for (int t = 0; t < steps; ++t) { /* host */
        for (int i = 1; i < n - 1; ++i) next[i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1]); /* kernel */
        std::swap(u, next);
    }
}

static Matrix product(const Matrix &a, const Matrix &b) {
    Matrix c(a.size(), std::vector<double>(b[0].size()));
    for (std::size_t i = 0; i < a.size(); ++i) /* kernel */
        for (std::size_t j = 0; j < b[0].size(); ++j)
            for (std::size_t k = 0; k < b.size(); ++k) c[i][j] += a[i][k] * b[k][j];
    return c;
}

int main() {
    using mesh::cells;
    std::vector<double> x(cells), y(cells, 1.0);
    for (int i = 0; i < cells; ++i) x[i] = mesh::weight(i * mesh::width) + mesh::weight(float(i % 7)); /* kernel */
    scale(y, x, 2.0);
    show("scaled", y);

    const mesh::Kind kind = std::rand() >= 0 ? mesh::Kind::rough : mesh::Kind::calm;
    bool is_clipped = y.size() > 3;
    for (auto i = 0u; i < x.size(); ++i) { /* kernel */
        const auto low = std::min(x[i], 4.0), high{std::max<double>(x[i], 3)};
        double &own = y[i];
        own = std::abs(low - high) + std::sqrt(i) + std::fabs(float(low)) + std::abs(int(i) - 9) + squared(low + 1);
        if (is_clipped && kind == mesh::Kind::rough && !std::isnan(own)) own = std::clamp(own, 20.0, 900.0);
        own += std::signbit(3 - x[i]) + 2 * std::signbit(-0.0f * i);
        add_to(own, wrapped(x, i + 5) + std::floor(static_cast<float>(high)));
    }
    show("mixed", y);

    double least = std::numeric_limits<double>::infinity();
    for (const double &value : y) least = std::min(least, value); /* kernel */
    for (double &value : y) value -= least;                       /* kernel */
    long count = 5;
    count_above(y, 100, count);
    std::printf("%g %ld\n", least, count);

    int *at = new int[cells];
    double *table = new double[8]{1, 2, 3, 4, 5, 6, 7, 8};
    for (int i = 0; i < cells; ++i) at[i] = i * i % 8; /* kernel */
    look_up(table, at, y.data(), cells);
    show("from new[]", y);
    look_up(x.data(), at, &y[0], cells);
    show("from data()", y);
    std::vector<double> small{3, 1, 4, 1, 5, 9, 2, 6};
    EACH(i) ADD_IF_ODD(y[i], small[at[i]]); /* kernel */
    delete[] at;
    delete[] table;
    heat(y, cells, 21);
    show("heat", y);

    std::array<double, 64> fixed{};
    const std::array<int, 3> factors = {2, 3, 5};
    for (std::size_t i = 0; i < fixed.size(); ++i) { /* kernel */
        std::array<double, 2> pair{x[i], y[i]};
        if (pair[0] < pair[1]) std::swap(pair[0], pair[1]);
        for (int factor : factors) fixed[i] += factor * pair[0] - pair[1];
    }
    show("array", {fixed.begin(), fixed.end()});

    std::vector<Point> points(200);
    for (int i = 0; i < 200; ++i) points[i] = Point{x[i], y[i]} + Point{1, 2}; /* kernel */
    for (auto &point : points) point.stretch(1 / point.norm());                /* kernel */
    for (int i = 0; i < 200; ++i) y[i] = (points[i] + points[0]).norm();       /* kernel */
    show("points", y);

    auto widths = std::make_unique<float[]>(cells);
    for (int i = 0; i < 200; ++i) { /* kernel */
        Span span = Span(i, 0.25) * 2;
        span += Span();
        widths[i] = std::min({span.high - span.low, 50.0f, float(x[i]) * 40});
    }
    Grid grid(x), turned(x);
    for (int i = 0; i < grid.rows(); ++i) /* kernel */
        for (int j = 0; j < grid.rows(); ++j) grid(i, j) = widths[i * j % 200] + i;
    for (int i = 0; i < grid.rows(); ++i) /* kernel */
        for (int j = 0; j < grid.rows(); ++j) turned(i, j) += grid.at(j, i);
    show("grid", turned.cells);

    Matrix a(24, std::vector<double>(20)), b(20, std::vector<double>(30, 0.5));
    for (std::size_t i = 0; i < a.size(); ++i) /* kernel */
        for (std::size_t j = 0; j < a[i].size(); ++j) a[i][j] = double(i) - j;
    Matrix c = product(a, b);
    for (auto &row : c) /* kernel */
        for (auto &value : row) value *= 3;
    show("product", c[5]);
    return 0;
}
