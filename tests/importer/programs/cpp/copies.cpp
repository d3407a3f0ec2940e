// A reference refers to the place itself, and a temporary is a copy, however alike the two are written.
#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

namespace {
constexpr int n = 64;
enum Level : int { low, high };
using Pair = std::array<double, 2>;

struct Point {
    double x, y;
    double grow() { return x += 1; }
    Point operator++(int) { return {x++, y}; }
    double sum() const { return x + y; }
    void operator+=(const Point &by) { x += by.x; }
};
struct Span {
    int from, to;
    Span(int first, int last) : from(first), to(last) {}
};
struct Bag {
    Pair items;
};
struct Field {
    std::vector<double> cells;
    double get(int i) const { return cells[i]; }
    double &at(int i) { return cells[i]; }
};

void update(double &to, const double &by) { to += 1, to *= by; }
void widen(long &to, const long long &by) { to += 1, to *= by; }
void lift(Level &level, const int &was, double &to) { level = high, to += was; }
void move(Point &to, const Point &by) { to.x += 1, to.y += by.x; }
void shift(Pair &to, const Pair &by) { to[0] += 1, to[1] += by[0]; }
void bump(double &value) { value += 1; }
double raise(double &value) { return value += 2, 0; }
double both(const double &first, double second) { return first + second; }
const double &same(const double &value) { return value; }
int next(int &k) { return k++; }
Point point(double x) { return {x, 2}; }
int first_of(int &one, int &other) { return Span{next(one), next(other)}.from; }
int shifted(int &one, const int &other) { return other << next(one); }
int apart(int &one, int &other) { return next(one) << next(other); }
int tallies[n];
int take(int i) { return tallies[i]++; }
int peek(int i) { return tallies[i]; }
}

int main() {
    Field f{std::vector<double>(n, 1.5)};
    std::vector<double> a(n, 3), b(n, 1), out(n);
    std::vector<Point> p(n, Point{1, 2}), q(n, Point{3, 4});
    std::vector<Bag> bags(n);
    std::vector<long> wide(n, 2);
    const auto show = [&] {
        for (int at : {4, 5})
            std::printf("%g %g %g %g %g %g %g %g %ld\n", f.cells[at], a[at], b[at], out[at], p[at].x, p[at].y, q[at].x,
                        bags[at].items[0], wide[at]);
    };

    // Copies
    for (int i = 0; i < n; i++) update(f.cells[i], f.get(i));       /* kernel */
    for (int i = 0; i < n; i++) update(f.at(i), same(f.get(i)));    /* kernel */
    for (int i = 0; i < n; i++) update(a[i], std::max({a[i], b[i]})); /* kernel */
    for (int i = 0; i < n; i++) update(b[i], i % 2 ? b[i] : 2.0);   /* kernel */
    for (int i = 0; i < n; i++) update(out[i], point(i).x);         /* kernel */
    for (int i = 0; i < n; i++) widen(wide[i], wide[i]);            /* kernel */
    for (int i = 0; i < n; i++) move(p[i], Point(p[i]));            /* kernel */
    for (int i = 0; i < n; i++) update(p[i].x, Point(p[i]).x);      /* kernel */
    for (int i = 0; i < n; i++) { Point(p[i]) += q[i]; out[i]++; }  /* kernel */
    for (int i = 0; i < n; i++) out[i] += Point(p[i]).sum() + double(f.get(i)); /* kernel */
    for (int i = 0; i < n; i++) { Level level = low; lift(level, level, out[i]); } /* kernel */
    show();
    for (int i = 0; i < n; i++) out[i] += Point(p[i]).grow();       /* host */
    for (Point &each : p) out[0] += static_cast<Point>(each).grow(); /* host */
    for (int i = 0; i < n; i++) (Point(p[i])) = q[i];               /* host */
    for (int i = 0; i < n; i++) Bag(bags[i]).items[0] = 7;          /* host */
    for (int i = 0; i < n; i++) { Pair two{1, 2}; shift(two, Pair{two}); out[i] += two[1]; } /* host */
    for (int i = 0; i < n; i++) { const double &old = f.get(i); f.at(i) = 0; out[i] += old; } /* host */
    show();

    for (int i = 0; i < n; i++) out[i] += p[i]++.x;                 /* kernel */
    for (int i = 0; i < n; i++) std::swap(p[i], q[i]);              /* kernel */
    show();

    // An integer has no negative zero
    for (int i = 0; i < n; i++) f.cells[i] = int(-1 / (a[i] + 2));  /* kernel */
    show();

    // References
    for (int i = 0; i < n; i++) update(f.at(i), same(f.at(i)));     /* kernel */
    for (int i = 0; i < n; i++) out[i] += (i % 2 ? p[i] : q[i]).sum() + (i % 3 ? p[i] : q[i]).y; /* kernel */
    for (int i = 0; i < n; i++) out[i] += both(a[i], raise(a[i]));  /* host */
    for (int i = 0; i < n; i++) out[i] += std::max(a[i], raise(a[i])); /* host */
    for (int i = 0; i < n; i++) update(a[i], std::max(a[i], b[i])); /* host */
    for (int i = 0; i < n; i++) update(b[i], (out[i]++, b[i]));     /* host */
    for (int i = 0; i < n; i++) update(b[i], ++b[i]);               /* host */
    for (int i = 0; i < n; i++) bump(i % 2 ? a[i] : b[i]);          /* host */
    for (int i = 0; i < n; i++) bump((i % 2 ? p[i] : q[i]).x);      /* host */
    for (int i = 0; i < n; i++) (i % 2 ? p[i] : q[i]).grow();       /* host */
    for (int i = 0; i < n; i++) (i % 2 ? p[i] : q[0]).x += 1;       /* host */
    for (int i = 0; i < n; i++) (p[i] = q[i]).y += 1;               /* host */
    for (int i = 0; i < n; i++) (i % 2 ? bags[i] : bags[4]).items[0] += 1; /* host */
    for (int i = 0; i < n - 1; i++) { double *at = &a[i], *const &also = at; at++; out[i] += *also + i; } /* host */
    for (int i = 0; i < n - 1; i++) { double *at = &a[i], *&also = at; also++; out[i] += *at + i; } /* host */
    show();

    // The order of operands
    for (int i = 0; i < n; i++) { int k = i; k = next(k) + 2; out[i] = k; } /* kernel */
    for (int i = 0; i < n; i++) { int k = 0; Span s{next(k), next(k)}; out[i] += s.from; } /* host */
    for (int i = 0; i < n; i++) { int k = 0, two[2] = {}; two[k] = k++ + 5; out[i] += two[1]; } /* host */
    for (int i = 0; i < n; i++) { int k = 1; out[i] += next(k) << next(k); } /* host */
    show();

    // Two names for one variable
    for (int i = 0; i < n; i++) { int k = 0, &r = k; Span s{next(k), next(r)}; out[i] += s.from; } /* host */
    for (int i = 0; i < n; i++) { int k = 0, &r = k, &t = r; Span s{t++, r++}; out[i] += s.from; } /* host */
    for (int i = 0; i < n; i++) { int k = 0, *at = &k; Span s{k++, *at}; out[i] += s.to; } /* host */
    for (int i = 0; i < n; i++) { int k = 0, j = 0, *at = &j; at = &k; Span s{k, ++*at}; out[i] += s.from; } /* host */
    for (int i = 0; i < n; i++) { int k = 0, j = 0; Span s{next(*(i % 2 ? &j : &k)), k}; out[i] += s.to; } /* host */
    for (int i = 0; i < n; i++) { int k = 3; out[i] += first_of(k, k); } /* host */
    for (int i = 0; i < n; i++) { int k = 3; out[i] += shifted(k, k); } /* host */
    for (int i = 0; i < n; i++) { double &r = a[i]; out[i] += both(a[i], raise(r)); } /* host */
    for (double &each : a) each += both(each, raise(each)); /* host */
    for (int i = 0; i < n; i++) { Span s{take(i), peek(i)}; out[i] += s.to; } /* host */
    for (int i = 0; i < n; i++) { int k = 3, j = 1; out[i] += apart(k, j); } /* kernel */
    for (int i = 0; i < n; i++) { int k = 0, j = 5, &r = j; Span s{next(k), next(r)}; out[i] += s.to; } /* kernel */
    show();
    return 0;
}
