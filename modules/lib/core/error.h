/* Failure is a state of the thread, not a return value. The first failure sticks; from then on
 * allocations give NULL and kernels do not launch, so a function may run to its next check. Ranks
 * learn of each other's failures in all_ok() of ranks/comm.h, which must come between anything
 * that can fail and the next communication. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

typedef enum {
    JOB_FINISHED = 0,
    STEP_FAILED = 1,
    BAD_INPUT = 2,
    JOB_STOPPED = 75,
} exit_code;

typedef struct {
    exit_code code;
    char message[2044];
} failure;

/* Records a failure, unless there is one already. Returns false. */
bool fail(exit_code code, const char *format, ...) PRINTF_LIKE(2);

/* Puts a place in front of the recorded failure's message, if there is a failure. */
void locate_failure(const char *format, ...) PRINTF_LIKE(1);

/* Whether this rank has failed. */
bool failed(void);
bool failed_with(exit_code code);

/* Such messages say "out of memory". A caller may have a way that needs less. */
bool ran_out_of_memory(void);

/* Returns the failure and clears it, so that work such as saving diagnostics can go on. */
failure take_failure(void);

/* For every thread at the end of a parallel region. Leaves any failure with the team's first. */
void share_failure_with_team(void);

/* Reinstates a failure from take_failure(). It replaces any that came after it. */
void restore_failure(const failure *earlier);
