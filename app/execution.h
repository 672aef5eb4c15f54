/* What it takes to run one step, at the top of a deck or in a loop. Every call is collective. */
#pragma once

#include "planned_step.h"

/* Computes the formulas that stand for its values, and plans it if it must be. */
bool prepare_step(planned_step *one, context *hooks);

/* Of any operation but a loop. */
void run_operation(planned_step *one, context *hooks);

/* Gives it the attribute `seconds`, and tests its expectation. */
void conclude_step(planned_step *one, context *hooks, double seconds);

/* Makes the value of one key. A failure is the owner's. */
bool prepare_operand(reading *key, planned_step *owner, context *hooks);
bool condition_holds(planned_step *condition, planned_step *owner, context *hooks);
