// min and max for bodies, as CUDA has them.
#pragma once

template <typename A, typename B, typename T = decltype(A() + B())>
T min(A a, B b) {
    return T(b) < T(a) || a != a ? T(b) : T(a);
}

template <typename A, typename B, typename T = decltype(A() + B())>
T max(A a, B b) {
    return T(b) > T(a) || a != a ? T(b) : T(a);
}
