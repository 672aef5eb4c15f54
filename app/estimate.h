/* The memory that a job will need, from its plan. */
#pragma once

#include "planned_step.h"

/* Gives each step of a scope its `value_bytes`. */
void estimate_memory(scope *of);

/* The most that a rank holds for a loop in its present pass. */
double estimate_loop(loop *of);

/* Fails if a step cannot fit this node. */
void check_memory(const scope *top);
