// Counts what a program sends to other ranks, through MPI's profiling interface. See ranks_counts.py.
#include <mpi.h>

long long sent[2];  // messages, and bytes

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks, MPI_Request *request) {
    int size;
    MPI_Type_size(type, &size);
    if (to != MPI_PROC_NULL) {
        sent[0] += 1;
        sent[1] += (long long)count * size;
    }
    return PMPI_Isend(data, count, type, to, tag, ranks, request);
}
