/* The products that no BLAS takes, those of sparse or whole numbers, as formulas. */
#pragma once

#include "data/operation.h"

bool needs_formula(const step *self);

void plan_by_formula(step *self);
void run_by_formula(step *self);
void free_kept_formula(void *kept);
