// Loops in templates, and templates that loops call.
#include <cstdio>
#include <string>
#include <vector>

template <typename T, int Power>
T raised(const T &x) {
    T result = T();
    result += 1;
    for (int k = 0; k < Power; ++k) result *= x;
    return result;
}

template <typename T>
void add(std::vector<T> &to, const std::vector<T> &from) {
#pragma omp parallel for
    for (std::size_t i = 0; i < to.size(); ++i) to[i] += from[i]; /* kernel */
}

template <>
void add(std::vector<char> &to, const std::vector<char> &from) {
    for (std::size_t i = 0; i < to.size(); ++i) to[i] ^= from[i]; /* kernel */
}

template <int Shift, typename T>
T total(const T *values, int n) {
    T sum = 0;
    for (int i = 0; i < n; ++i) { /* kernel */
        if constexpr (Shift > 0) sum += values[i] << Shift;
        else sum += values[i];
    }
    return sum;
}

template <typename T>
void unused(T *values) {
    for (int i = 0; i < 100; ++i) values[i] = 0; /* host */
}

template <typename T>
class Field {
public:
    explicit Field(int n) : n_(n), values_(n) {}
    void fill(T step) {
        for (int i = 0; i < n_; ++i) values_[i] = step * i; /* kernel */
    }
    T last() const { return values_.back(); }

private:
    int n_;
    std::vector<T> values_;
};

int main() {
    const int n = 300;
    std::vector<double> reals(n), more(n, 0.25);
    std::vector<int> whole(n), ones(n, 1);
    for (int i = 0; i < n; ++i) { /* kernel */
        reals[i] = raised<double, 3>(i * 0.5) + raised<float, 2>(i);
        whole[i] = raised<int, 2>(i % 9);
    }
    add(reals, more);
    add(whole, ones);
    std::vector<char> letters(n, 'a'), flips(n, 3);
    add(letters, flips);
    std::vector<std::string> words(3, "ab");
    add(words, words);
    [&](auto zero) {  // an instance that no call names
        std::vector<decltype(zero)> few(n, 2), others(n, 5);
        add(few, others);
        std::printf("%d\n", few[7]);
    }(short());
    std::printf("%g %c %s\n", reals[77], letters[5], words[1].c_str());
    std::printf("%d %d\n", total<0>(whole.data(), n), total<2>(whole.data(), n));
    Field<float> narrow(n);
    Field<long> wide(n);
    narrow.fill(0.5f);
    wide.fill(1L << 40);
    std::printf("%g %ld\n", narrow.last(), wide.last());
    return 0;
}
