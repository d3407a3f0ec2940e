// Decides for each call of an imported loop whether the device pays. This header is C, and all of the
// program's files include it.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// What the platform is taken to cost, in nanoseconds.
typedef struct {
    double host_operation;    // on one core
    double team;              // to start OpenMP's threads
    double first_launch;      // to start the threads of kernels
    double launch;
    double wait;              // for a result or a copy, however small
    double device_operation;  // in one thread
    double device_threads;    // that it takes to keep the device busy; 0 if these are the host's cores
    double scattered;         // how many times slower threads are if their elements lie far apart
    double byte;              // to or from the device
    const char *edited;       // the loops whose kernels are no longer what was imported, each between blanks
} mdd_costs;

enum {
    MDD_TEAM = 1,       // on the host, it has OpenMP's threads
    MDD_RESULT = 2,     // the host waits for a value
    MDD_SCATTERED = 4,
    MDD_FORCED = 8,     // the host might give another result
    MDD_SHORTCUT = 16,  // without it the loops inside it run, and these decide for themselves
    MDD_LIBRARY = 32,   // on the host's own cores, it gains only from `least_shared` iterations on
};

typedef struct {
    const char *name, *place;
    const mdd_costs *costs;
    int traits;
    // If the device is the host: the kernel's time on one core over the loop's, and how many iterations it
    // takes to use more cores
    double relative_time, least_shared;
    // Kept by the run
    double small;  // fewer operations do not pay for a launch
    unsigned long long on_host;
    int number;
} mdd_loop;

// Whether anything is on the device, or is being weighed for it. It changes only while one thread runs.
extern int mdd_is_watching;

// Spares a short loop the call that would send it to the host.
static inline int mdd_is_small(mdd_loop *loop, double operations) {
    if (mdd_is_watching || operations >= loop->small) return 0;
    ++loop->on_host;
    return 1;
}

// So that a compiler gives its registers to the loop behind the call, as it did before there was one.
#define MDD_RARE __attribute__((cold))

// Whether the loops that a running OpenMP team shares out can get to the device at all.
int mdd_may_offload(const mdd_costs *costs);

// The host is about to use these bytes, or for MDD_ALL any of the array that the pointer is in.
enum { MDD_ALL = -1 };
void mdd_hand_over(const void *place, long long bytes, int writes);

static inline void mdd_host_reads(const void *place, long long bytes) {
    if (mdd_is_watching) mdd_hand_over(place, bytes, 0);
}

static inline void mdd_host_writes(const void *place, long long bytes) {
    if (mdd_is_watching) mdd_hand_over(place, bytes, 1);
}

// The host has set these bytes, or they are no longer needed. MDD_ALL is for the allocation that starts there.
void mdd_discard(const void *place, long long bytes);

static inline void mdd_host_wrote(const void *place, long long bytes) {
    if (mdd_is_watching) mdd_discard(place, bytes);
}

typedef unsigned long long mdd_address;

// The moves at one place of a program that the run need not be told again, while `age` is mdd_age.
typedef struct {
    mdd_address least_from, from_count, least_to, to_count, age;
} mdd_told;
extern mdd_address mdd_age;  // every access is atomic
void mdd_note_move(mdd_told *told, mdd_address from, mdd_address to);

static inline void mdd_tell_move(mdd_told *told, mdd_address from, mdd_address to) {
    const mdd_address age = __atomic_load_n(&mdd_age, __ATOMIC_RELAXED);
    if (from - told->least_from >= told->from_count || to - told->least_to >= told->to_count || told->age != age)
        mdd_note_move(told, from, to);
}

#ifdef __cplusplus
#define MDD_AUTO auto
#else
#define MDD_AUTO __auto_type
#endif

// The value of its second argument: a pointer that is made from the first, and may have left its array. Where
// the first cannot be worked out twice it is 0, and MDD_FROM marks it inside the second.
#define MDD_MOVED(from, ...)                                      \
    (__extension__({                                              \
        static __thread mdd_told mdd_site;                        \
        mdd_address mdd_from = (mdd_address)(from);               \
        MDD_AUTO mdd_to = (__VA_ARGS__);                          \
        mdd_tell_move(&mdd_site, mdd_from, (mdd_address)mdd_to);  \
        mdd_to;                                                   \
    }))
#define MDD_FROM(...)                                             \
    (__extension__({                                              \
        MDD_AUTO mdd_first = (__VA_ARGS__);                       \
        mdd_from = (mdd_address)mdd_first;                        \
        mdd_first;                                                \
    }))

// The program also makes such pointers without telling.
void mdd_lose_track(void);

// Returns when all kernels are done, so that a clock can be read.
void mdd_wait(void);

// A variable that may be on the device when its block ends.
typedef struct {
    const void *place;
    long long bytes;
} mdd_local;

static inline void mdd_end_local(const mdd_local *local) { mdd_host_wrote(local->place, local->bytes); }
#define MDD_LOCAL(name) \
    __attribute__((cleanup(mdd_end_local), unused)) const mdd_local mdd_local_##name = {&name, sizeof name}

static inline double mdd_trips(long long count) { return count > 0 ? (double)count : 0; }
static inline long long mdd_min(long long a, long long b) { return a < b ? a : b; }
static inline long long mdd_max(long long a, long long b) { return a > b ? a : b; }
static inline long long mdd_divide(long long a, long long b) { return b ? a / b : 0; }
static inline long long mdd_remainder(long long a, long long b) { return b ? a % b : 0; }
static inline long long mdd_floord(long long a, long long b) { return a / b - (a % b < 0); }
static inline long long mdd_unsigned(long long a) { return a < 0 ? a + (1LL << 32) : a; }

#ifdef __cplusplus
}
#endif
