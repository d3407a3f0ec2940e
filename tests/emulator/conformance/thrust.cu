// Thrust over device memory, against the C++ library on the host.
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "expect.h"

using Numbers = std::vector<int>;

Numbers on_host(const thrust::device_vector<int> &device) {
    Numbers host(device.size());
    thrust::copy(device.begin(), device.end(), host.begin());
    return host;
}

struct IsOdd {
    __device__ bool operator()(int x) const { return x % 2; }
};

struct Square {
    __host__ __device__ int operator()(int x) const { return x * x; }
};

struct AddTo {
    template <typename Pair>
    __device__ void operator()(Pair pair) const { thrust::get<0>(pair) += thrust::get<1>(pair); }
};

__global__ void negate(thrust::device_ptr<int> x) { x[threadIdx.x] = -x[threadIdx.x]; }

int main() {
    constexpr int n = 1000;
    Numbers given(n), wanted(n);
    for (int i = 0; i < n; ++i) given[i] = i * 7919 % 101;
    thrust::device_vector<int> x = given, y(n), order(n);
    EXPECT(on_host(y) == Numbers(n) && x[3] == given[3]);

    EXPECT(thrust::reduce(x.begin(), x.end(), 5) == std::accumulate(given.begin(), given.end(), 5));
    EXPECT(thrust::transform_reduce(x.begin(), x.end(), Square(), 0, thrust::plus<int>()) ==
           std::inner_product(given.begin(), given.end(), given.begin(), 0));
    EXPECT(thrust::max_element(x.begin(), x.end()) - x.begin() == std::max_element(given.begin(), given.end()) - given.begin());
    thrust::inclusive_scan(x.begin(), x.end(), y.begin());
    std::partial_sum(given.begin(), given.end(), wanted.begin());
    EXPECT(on_host(y) == wanted);
    y = x;
    thrust::exclusive_scan(y.begin(), y.end(), y.begin(), 0);
    EXPECT(y[0] == 0 && y.back() == wanted[n - 2]);

    y.erase(thrust::copy_if(x.begin(), x.end(), y.begin(), IsOdd()), y.end());
    wanted.erase(std::copy_if(given.begin(), given.end(), wanted.begin(), [](int each) { return each % 2; }), wanted.end());
    EXPECT(on_host(y) == wanted && thrust::count_if(x.begin(), x.end(), IsOdd()) == int(wanted.size()));

    thrust::sequence(order.begin(), order.end());
    thrust::stable_sort_by_key(x.begin(), x.end(), order.begin());
    wanted.resize(n);
    std::iota(wanted.begin(), wanted.end(), 0);
    std::stable_sort(wanted.begin(), wanted.end(), [&](int a, int b) { return given[a] < given[b]; });
    EXPECT(on_host(order) == wanted);
    EXPECT(thrust::unique(x.begin(), x.end()) - x.begin() == 101 && x[100] == 100);

    // Plain pointers, in a stream.
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    int *const raw = thrust::raw_pointer_cast(x.data());
    thrust::sort(thrust::cuda::par_nosync.on(stream), raw, raw + 4, thrust::greater<int>());
    negate<<<1, 4, 0, stream>>>(x.data());
    thrust::transform(thrust::cuda::par.on(stream), raw, raw + 2, raw, Square());
    x[2] = 7;
    const auto pairs = thrust::make_zip_iterator(x.begin(), x.begin() + 10);
    thrust::for_each(thrust::device, pairs, pairs + 4, AddTo());
    std::vector<double> widened(4);
    thrust::copy_n(x.begin(), 4, widened.begin());
    EXPECT(widened == std::vector<double>({19, 15, 19, 13}));
    printf("done %d\n", __LINE__);
}
