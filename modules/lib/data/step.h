/* The life of a step: create it, fill in its given arguments, add its values, and then plan and run
 * it, once or again and again. */
#pragma once

#include "data/value.h"

bool step_create(step *made, const operation *op, int ranks);

/* The keys start with the operation's own, and must outlive the step. */
bool step_create_with_keys(step *made, const operation *op, const key *keys, int count, int ranks);

/* The values stay where they are until the step is freed. */
bool step_add_values(step *self);

/* Whether the shapes of all its inputs are known. */
bool step_can_be_planned(const step *self);

/* Not collective. Both start from the given arguments, and free the values of any earlier run. */
void step_reset(step *self);
bool step_plan(step *self);

/* Collective. Each run follows a plan. */
void step_run(step *self, context *run);

void step_drop_kept(step *self);
void step_free(step *self);
