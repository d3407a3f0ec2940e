// Tells the routines where a C program's arrays are, and when the host needs them back. This header is C.
#pragma once

#include "offloading.h"

#ifdef __cplusplus
extern "C" {
#endif

void mdd_keep(void);
void mdd_release(void);
int mdd_on_host(void);  // returns 0
// The same, and the statistics count that this loop ran on the host: for this cause, or that which mdd_start found.
int mdd_refuse(const char *place, const char *cause);
int mdd_decline(const char *place);
void mdd_to_host(const void *value, long long bytes);  // as mdd_host_writes
// Ends the program with an error, unless the kernels for the loop at this place have left the line at 0.
void mdd_check_assertions(int *line, const char *place);

enum {
    MDD_WRITTEN = 1,
    MDD_CERTAIN = 2,   // the elements `low` and `high` are really used, and so exist
    MDD_ANYWHERE = 4,  // there are no such bounds
    MDD_ROWS = 8,      // it is a table of pointers to rows
    MDD_ANY_ROW = 16,
    MDD_VALUE = 32,    // it stays on the host, but must not overlap what is written
    MDD_BELOW = 64,    // the routine takes an origin, and so can use elements below the pointer
    MDD_AS_IMPORTED = 128,  // no kernel uses more of it than the loop did
    MDD_UP_TO = 256,        // the greatest of its `indices` is only an end
    MDD_ALIGNED = 512,  // it holds complex numbers, which a kernel wants aligned more strictly than C does
};

// Which pointers a loop follows of the tables that another table points to.
typedef struct {
    long long low, high;
    int is_anywhere;
    int is_exact;     // the routine takes just high + 1 of each table
    long long pitch;  // for the routine: how many it gets of each
} mdd_table;

// What a loop uses of an array.
typedef struct {
    const void *host;
    long long size;  // of an element
    long long low, high, low_row, high_row;
    long long known;   // the bytes that it has, if its type tells
    long long wanted;  // the elements that the routine takes, in all or in a row, if that is set
    int flags;
    int inner_tables;  // 1 for a double ***
    mdd_table tables[3];
    int may_be;  // the output, counted from 1, that this input may be the very same array as
    int indices;  // the array, counted from 1, whose elements are its indices, if there are no other bounds
    const char *name;
    // For the routine
    void *data;
    long long length, pitch;
    long long origin_row, origin;  // where in `data` the program's pointer points
} mdd_array;

// Whether that is so. The routine then reads a snapshot.
static inline int mdd_is_in_place(const mdd_array *arrays, int n) {
    const mdd_array *output = arrays[n].may_be && (arrays[n].flags & MDD_AS_IMPORTED) ? arrays + arrays[n].may_be - 1 : 0;
    return output && output->host == arrays[n].host && output->origin == arrays[n].origin;
}

typedef struct {
    double operations, parallel, launches;
} mdd_work;

// Returns 0 if the host is to run this call of the loop, which then has what it needs of the arrays.
int mdd_pays(mdd_loop *loop, mdd_work work, mdd_array *arrays, int count);

// Does mdd_keep. Or it returns 0, with all data on the host, if arrays overlap or their ends are not known.
int mdd_start(mdd_array *arrays, int count);

#ifdef __cplusplus
}
#endif
