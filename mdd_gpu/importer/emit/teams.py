"""The C with which the first thread of an OpenMP team calls a loop's function for all of them."""

DECLARATIONS = """/* All threads of a team meet, the first makes the call, and each gets its result. */
#define MDD_FOR_TEAM(call) (mdd_team_goes_on() ? 0 : mdd_team_result(mdd_team_leads() ? (call) : 0))
int mdd_team_goes_on(void), mdd_team_leads(void), mdd_team_size(void), mdd_team_level(void);
long long mdd_team_result(long long result);
void mdd_team_keep(void), mdd_team_release(void);
"""
DEFINITIONS = """#ifdef _OPENMP
#include <omp.h>
#define MDD_OPENMP(call, otherwise) (call)
#else
#define MDD_OPENMP(call, otherwise) (otherwise)
#endif

static int levels_of_the_program;

int mdd_team_size(void) { return MDD_OPENMP(omp_get_num_threads(), 1); }
int mdd_team_level(void) { return MDD_OPENMP(omp_get_level(), 0); }

/* Whether the threads need not meet, as no loop of theirs goes to the device. */
int mdd_team_goes_on(void) { return (mdd_team_level() > 1 || !mdd_may_offload(&costs)) && !mdd_on_host(); }

int mdd_team_leads(void) {
#pragma omp barrier
    if (MDD_OPENMP(omp_get_thread_num(), 0) != 0) return 0;
    levels_of_the_program = MDD_OPENMP(omp_get_max_active_levels(), 0);
    MDD_OPENMP(omp_set_max_active_levels(2), (void)0); /* a kernel for the cpu has threads of its own */
    return 1;
}

long long mdd_team_result(long long result) {
    static long long shared;
#pragma omp master
    {
        shared = result;
        MDD_OPENMP(omp_set_max_active_levels(levels_of_the_program), (void)0);
    }
#pragma omp barrier
    return shared;
}

static void for_team(void (*call)(void)) {
    if (mdd_team_goes_on()) return;
    if (mdd_team_leads()) call();
    mdd_team_result(0);
}

void mdd_team_keep(void) { for_team(mdd_keep); }
void mdd_team_release(void) { for_team(mdd_release); }"""
