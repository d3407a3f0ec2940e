// Makes the MPI one that reaches the emulator's device memory, and takes no other. As in a real one, its copies
// do not wait for the caller's streams.
#include <cuda_runtime.h>
#include <mpi.h>

#include <cstdlib>
#include <list>
#include <vector>

struct Message {
    void *target;
    std::vector<char> bytes;
};
static std::list<Message> under_way;

static void copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    static cudaStream_t stream = nullptr;
    if (!stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaPointerAttributes place;
    cudaPointerGetAttributes(&place, kind == cudaMemcpyDeviceToHost ? from : to);
    if (bytes > 0 && place.type != cudaMemoryTypeDevice) std::abort();
    if (cudaMemcpyAsync(to, from, bytes, kind, stream) || cudaStreamSynchronize(stream)) std::abort();
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm group, MPI_Request *request) {
    std::vector<char> &bytes = under_way.emplace_back(Message{nullptr, std::vector<char>(count)}).bytes;
    copy(bytes.data(), data, count, cudaMemcpyDeviceToHost);
    return PMPI_Isend(bytes.data(), count, type, peer, tag, group, request);
}

int MPI_Irecv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm group, MPI_Request *request) {
    return PMPI_Irecv(under_way.emplace_back(Message{data, std::vector<char>(count)}).bytes.data(), count, type, peer, tag, group, request);
}

int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses) {
    const int status = PMPI_Waitall(count, requests, statuses);
    for (const auto &[target, bytes] : under_way) {
        if (target) copy(target, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
    }
    under_way.clear();
    return status;
}

int MPI_Allgatherv(const void *own, int count, MPI_Datatype own_type, void *data, const int *counts, const int *starts,
                   MPI_Datatype type, MPI_Comm group) {
    int rank = 0, size = 0;
    MPI_Comm_rank(group, &rank);
    MPI_Comm_size(group, &size);
    size_t total = 0;
    for (int peer = 0; peer < size; ++peer) total += counts[peer];
    std::vector<char> whole(total);
    copy(whole.data() + starts[rank], static_cast<char *>(data) + starts[rank], counts[rank], cudaMemcpyDeviceToHost);
    const int status = PMPI_Allgatherv(own, count, own_type, whole.data(), counts, starts, type, group);
    copy(data, whole.data(), total, cudaMemcpyHostToDevice);
    return status;
}
