/* The ranks' timers, side by side. */
#pragma once

#include "core/timers.h"

typedef struct {
    char name[32];
    double spread[3]; /* the least, mean and greatest seconds over the ranks */
} phase_time;

typedef struct {
    int count;
    phase_time phases[MOST_PHASES];
} phase_times;

/* Collective, and cannot fail. The expected phases come first, and then those that any rank has
 * entered. Their list ends with NULL, or where it is full. */
void gather_phase_times(const timers *clock, const char *const expected[MOST_PHASES],
                        phase_times *all);
