/* The steps with no name that a deck's formulas become. Each has the formula as its first key. */
#pragma once

#include "data/operation.h"

extern const operation compute_operation, condition_operation;

/* A condition's one fact. NaN and a missing value do not hold. */
#define CONDITION_HOLDS "holds"

/* Collective, after a run of one that runs again. Its comparisons, as in "131 < 7". */
phrase condition_numbers(step *condition);
