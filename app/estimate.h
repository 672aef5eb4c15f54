/* The memory that a rank needs during each step, as far as the shapes are known before the job. */
#pragma once

#include "plan.h"

/* Sets each step's value_bytes. */
void estimate_memory(plan *job, int ranks);

/* Fails at the first step that surely cannot fit this rank's node. */
void check_memory(const plan *job);
