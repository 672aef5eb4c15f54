/* The operation `loop`: its table, its passes and the values that it carries. */
#pragma once

#include "planned_step.h"

enum { LOOP_STEPS, LOOP_OVER, LOOP_TIMES, LOOP_START, LOOP_NEXT, LOOP_UNTIL, LOOP_SAVE_EVERY };
enum { DEEPEST_LOOP = 3, MOST_STUDY_PASSES = 100000 };

extern const operation loop_operation;

/* A carried value's, with just a result. */
extern const operation carried_operation;

/* Once it is planned. Fails beyond the limit for a study. */
int64_t pass_count(const planned_step *one);

/* Sets its variables. */
void enter_pass(planned_step *one, int64_t pass);

static inline value *carried_value(const loop *of, int index)
{
    return of->inside.carried[index].step.values[0];
}

/* Fails unless the carried value may become this one. Returns whether it must be float64 then. */
bool check_next(planned_step *one, int index, const value *next);
