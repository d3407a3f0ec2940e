// Stands in for cuFFT, as NVIDIA documents it. Kernels do the work, so streams, graphs and the sanitizer see it.
//
// One reads the input into the work area, as whole complex arrays of doubles. One transforms those, and one writes
// the output. What NVIDIA leaves undefined comes out wrong here: a spectrum that is not symmetric gives other real
// numbers than NumPy's, and is overwritten with NaN in any case.
#include <cufft.h>

#include <mutex>
#include <vector>

#include "emu/numbers.h"

// In cufft.cpp, which nothing watches.
extern "C" void emu_fourier_transform(void *points, const long long (&n)[3], long long batch, int direction);

namespace {

using Wide = emu::numbers::Complex<double>;

// Where the elements of an input or an output lie.
struct Layout {
    long long rows, columns, stride, distance;  // the first two are the extents in memory of the last two axes

    EMU_INLINE long long at(long long array, long long z, long long y, long long x) const {
        return array * distance + ((z * rows + y) * columns + x) * stride;
    }
};

struct Sizes {
    long long n[3], batch;  // the first lengths are 1 if there are fewer axes

    EMU_INLINE long long points() const { return batch * n[0] * n[1] * n[2]; }
    EMU_INLINE long long bins() const { return n[2] / 2 + 1; }
};

struct Plan {
    bool is_destroyed = false, allocates = true, is_packed = true;
    cufftType type = cufftType(0);
    Sizes sizes = {};
    Layout in = {}, out = {};
    cudaStream_t stream = nullptr;
    void *work_area = nullptr, *own_memory = nullptr;
};

struct Position {
    EMU_INLINE Position(const Sizes &sizes, long long at)
        : x(at % sizes.n[2]), y(at / sizes.n[2] % sizes.n[1]), z(at / sizes.n[2] / sizes.n[1] % sizes.n[0]),
          array(at / sizes.n[2] / sizes.n[1] / sizes.n[0]) {}

    long long x, y, z, array;
};

template <typename T>
EMU_INLINE Wide wide(T value) { return {value.x, value.y}; }
EMU_INLINE Wide wide(float value) { return {value, 0}; }
EMU_INLINE Wide wide(double value) { return {value, 0}; }

template <typename In>
__global__ void cufftRead(const In *idata, Wide *workArea, Sizes sizes, Layout layout, bool is_half) {
    const long long at = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (at >= sizes.points()) return;
    const Position p(sizes, at);
    const long long *const n = sizes.n;
    if (!is_half || p.x < sizes.bins()) workArea[at] = wide(idata[layout.at(p.array, p.z, p.y, p.x)]);
    else workArea[at] = conjugate(wide(idata[layout.at(p.array, (n[0] - p.z) % n[0], (n[1] - p.y) % n[1], n[2] - p.x)]));
}

__global__ void cufftTransform(Wide *workArea, Sizes sizes, int direction) {
    emu_fourier_transform(workArea, sizes.n, sizes.batch, direction);
}

template <typename In>
__global__ void cufftOverwrite(In *idata, Sizes sizes, Layout layout) {
    const long long at = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    const Position p(sizes, at);
    if (at < sizes.points() && p.x < sizes.bins()) idata[layout.at(p.array, p.z, p.y, p.x)] = {NAN, NAN};
}

template <typename Out>
__global__ void cufftWrite(const Wide *workArea, Out *odata, Sizes sizes, Layout layout, bool is_half) {
    const long long at = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    const Position p(sizes, at);
    if (at >= sizes.points() || (is_half && p.x >= sizes.bins())) return;
    const Wide value = workArea[at];
    Out &target = odata[layout.at(p.array, p.z, p.y, p.x)];
    if constexpr (std::is_floating_point_v<Out>) target = value.re + value.im;
    else target = {decltype(Out::x)(value.re), decltype(Out::x)(value.im)};
}

// A handle is a place in here, plus 1.
Plan *find(cufftHandle handle, cufftHandle *added = nullptr) {
    static std::mutex &turns = *new std::mutex;
    static std::vector<Plan *> &plans = *new std::vector<Plan *>;
    const std::lock_guard<std::mutex> turn(turns);
    if (added) plans.push_back(new Plan), handle = *added = plans.size();
    return handle >= 1 && handle <= (int)plans.size() && !plans[handle - 1]->is_destroyed ? plans[handle - 1] : nullptr;
}

Layout packed(const Sizes &sizes, long long columns) { return {sizes.n[1], columns, 1, sizes.n[0] * sizes.n[1] * columns}; }

template <typename In, typename Out>
cufftResult execute(cufftHandle handle, cufftType type, In *idata, Out *odata, int direction) {
    constexpr bool from_real = std::is_floating_point_v<In>, to_real = std::is_floating_point_v<Out>;
    constexpr size_t alignment = sizeof(In) > sizeof(Out) ? sizeof(In) : sizeof(Out);
    const Plan *const plan = find(handle);
    if (!plan || plan->type != type) return CUFFT_INVALID_PLAN;
    if (!idata || !odata || (uintptr_t)idata % alignment || (uintptr_t)odata % alignment) return CUFFT_INVALID_VALUE;
    if (direction != CUFFT_FORWARD && direction != CUFFT_INVERSE) return CUFFT_INVALID_VALUE;
    if (!plan->work_area) return CUFFT_NO_WORKSPACE;
    const Sizes sizes = plan->sizes;
    Layout in = plan->in, out = plan->out;
    if (plan->is_packed) {  // in place, a real row is padded to the size of a complex one
        const long long real_row = (void *)idata == (void *)odata ? 2 * sizes.bins() : sizes.n[2];
        in = packed(sizes, from_real ? real_row : to_real ? sizes.bins() : sizes.n[2]);
        out = packed(sizes, to_real ? real_row : from_real ? sizes.bins() : sizes.n[2]);
    }
    Wide *const work = static_cast<Wide *>(plan->work_area);
    const unsigned blocks = (sizes.points() + 255) / 256;
    cufftRead<<<blocks, 256, 0, plan->stream>>>(idata, work, sizes, in, to_real);
    cufftTransform<<<1, 1, 0, plan->stream>>>(work, sizes, direction);
    if constexpr (to_real) cufftOverwrite<<<blocks, 256, 0, plan->stream>>>(idata, sizes, in);
    cufftWrite<<<blocks, 256, 0, plan->stream>>>(work, odata, sizes, out, from_real);
    return cudaPeekAtLastError() ? CUFFT_EXEC_FAILED : CUFFT_SUCCESS;
}

}  // namespace

extern "C" {

const bool mdd_stands_in_for_cufft = true;

cufftResult cufftCreate(cufftHandle *handle) { return handle && find(0, handle) ? CUFFT_SUCCESS : CUFFT_INVALID_VALUE; }

cufftResult cufftDestroy(cufftHandle handle) {
    Plan *const plan = find(handle);
    if (!plan) return CUFFT_INVALID_PLAN;
    if (plan->own_memory) cudaFree(plan->own_memory);
    plan->is_destroyed = true;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int autoAllocate) {
    Plan *const plan = find(handle);
    if (plan) plan->allocates = autoAllocate;
    return plan ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *workArea) {
    Plan *const plan = find(handle);
    if (plan) plan->work_area = workArea;
    return plan ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
    Plan *const plan = find(handle);
    if (plan) plan->stream = stream;
    return plan ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long *n, long long *inembed, long long istride,
                                long long idist, long long *onembed, long long ostride, long long odist, cufftType type,
                                long long batch, size_t *workSize) {
    Plan *const plan = find(handle);
    if (!plan || plan->type) return CUFFT_INVALID_PLAN;
    if (!n || !workSize) return CUFFT_INVALID_VALUE;
    if (rank < 1 || rank > 3 || batch < 1) return CUFFT_INVALID_SIZE;
    plan->sizes = {{1, 1, 1}, batch};
    for (int axis = 0; axis < rank; ++axis) {
        if (n[axis] < 1) return CUFFT_INVALID_SIZE;
        plan->sizes.n[3 - rank + axis] = n[axis];
    }
    if (inembed && onembed) {  // or else the strides and distances are ignored
        plan->is_packed = false;
        plan->in = {rank == 3 ? inembed[1] : 1, inembed[rank - 1], istride, idist};
        plan->out = {rank == 3 ? onembed[1] : 1, onembed[rank - 1], ostride, odist};
    }
    *workSize = plan->sizes.points() * sizeof(Wide);
    if (plan->allocates && cudaMalloc(&plan->own_memory, *workSize)) return cudaGetLastError(), CUFFT_ALLOC_FAILED;
    plan->work_area = plan->own_memory;
    plan->type = type;
    return CUFFT_SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *idata, cufftComplex *odata, int direction) {
    return execute(plan, CUFFT_C2C, idata, odata, direction);
}
cufftResult cufftExecR2C(cufftHandle plan, cufftReal *idata, cufftComplex *odata) {
    return execute(plan, CUFFT_R2C, idata, odata, CUFFT_FORWARD);
}
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex *idata, cufftReal *odata) {
    return execute(plan, CUFFT_C2R, idata, odata, CUFFT_INVERSE);
}
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex *idata, cufftDoubleComplex *odata, int direction) {
    return execute(plan, CUFFT_Z2Z, idata, odata, direction);
}
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal *idata, cufftDoubleComplex *odata) {
    return execute(plan, CUFFT_D2Z, idata, odata, CUFFT_FORWARD);
}
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex *idata, cufftDoubleReal *odata) {
    return execute(plan, CUFFT_Z2D, idata, odata, CUFFT_INVERSE);
}

}  // extern "C"
